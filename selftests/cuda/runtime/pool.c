// SPDX-License-Identifier: MIT
#include <cuda_runtime_api.h>

#include "selftests/cuda/support.h"

static uint64_t pool_value(cudaMemPool_t pool, enum cudaMemPoolAttr attribute)
{
	uint64_t value = 0;

	OK(cudaMemPoolGetAttribute(pool, attribute, &value));
	return value;
}

TEST(a_stream_reuses_what_it_has_freed_and_others_do_not)
{
	void *first, *second, *others;
	cudaStream_t stream, other;
	unsigned char *results;
	int gate = 0;

	OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
	OK(cudaMallocHost((void **)&results, 2));
	OK(cudaMallocAsync(&first, 4096, stream));
	OK(cudaMemsetAsync(first, 1, 4096, stream));
	OK(cudaLaunchHostFunc(stream, gate_wait, &gate));
	OK(cudaMemcpyAsync(results, first, 1, cudaMemcpyDeviceToHost, stream));
	OK(cudaFreeAsync(first, stream));
	OK(cudaMallocAsync(&others, 4096, other));
	OK(cudaMemsetAsync(others, 9, 4096, other));
	OK(cudaMallocAsync(&second, 4096, stream));
	OK(cudaMemsetAsync(second, 2, 4096, stream));
	OK(cudaMemcpyAsync(results + 1, second, 1, cudaMemcpyDeviceToHost, stream));
	gate_open(&gate);
	OK(cudaDeviceSynchronize());
	CHECK(second == first && others != first && results[0] == 1 && results[1] == 2);
}

TEST(pools_keep_their_own_accounts)
{
	struct cudaMemPoolProps props = { .allocType = cudaMemAllocationTypePinned,
					  .location = { .type = cudaMemLocationTypeDevice } };
	cudaMemPool_t pool, current, standard;
	uint64_t threshold = 1 << 20;
	void *a, *b;

	OK(cudaDeviceGetDefaultMemPool(&standard, 0));
	OK(cudaMemPoolCreate(&pool, &props));
	OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
	EXPECT(pool_value(pool, cudaMemPoolAttrReleaseThreshold), threshold);
	OK(cudaMallocFromPoolAsync(&a, 4096, pool, NULL));
	OK(cudaDeviceSetMemPool(0, pool));
	OK(cudaMallocAsync(&b, 8192, NULL));
	EXPECT(pool_value(pool, cudaMemPoolAttrUsedMemCurrent), 12288);
	EXPECT(pool_value(standard, cudaMemPoolAttrUsedMemCurrent), 0);
	OK(cudaFreeAsync(a, NULL));
	OK(cudaFreeAsync(b, NULL));
	OK(cudaDeviceSynchronize());
	EXPECT(pool_value(pool, cudaMemPoolAttrUsedMemCurrent), 0);
	EXPECT(pool_value(pool, cudaMemPoolAttrUsedMemHigh), 12288);
	OK(cudaMemPoolTrimTo(pool, 0));
	OK(cudaMemPoolDestroy(pool));
	OK(cudaDeviceGetMemPool(&current, 0));
	EXPECT(current, standard);
	EXPECT(cudaMemPoolDestroy(standard), cudaErrorInvalidValue);
}
