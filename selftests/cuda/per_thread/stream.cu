// SPDX-License-Identifier: MIT
/* A program compiled with --default-stream per-thread, which uses the _ptsz and _ptds calls. */
#include <cuda.h>

#include "selftests/cuda/support.h"

__global__ void increment(int *value)
{
	++*value;
}

static void use_default_stream(void *device)
{
	int value = 40;

	OK(cudaMemset(device, 0, sizeof(value)));
	OK(cudaMemcpy(device, &value, sizeof(value), cudaMemcpyHostToDevice));
	increment<<<1, 1>>>((int *)device);
	OK(cudaStreamSynchronize(NULL));
	increment<<<1, 1>>>((int *)device);
	OK(cuMemcpyDtoH(&value, (CUdeviceptr)device, sizeof(value)));
	EXPECT(value, 42);
}

TEST(each_thread_has_its_own_default_stream)
{
	unsigned long long null_id, own_id, legacy_id;
	void *device;
	int gate = 0;

	OK(cudaStreamGetId(NULL, &null_id));
	OK(cudaStreamGetId(cudaStreamPerThread, &own_id));
	OK(cudaStreamGetId(cudaStreamLegacy, &legacy_id));
	CHECK(null_id == own_id && null_id != legacy_id);

	OK(cudaMalloc(&device, sizeof(int)));
	use_default_stream(device);
	OK(cudaLaunchHostFunc(NULL, gate_wait, &gate));
	on_thread(use_default_stream, device);
	EXPECT(cudaStreamQuery(NULL), cudaErrorNotReady);
	gate_open(&gate);
	OK(cudaStreamSynchronize(NULL));

	OK(cudaDeviceReset());
	OK(cudaMalloc(&device, sizeof(int)));
	use_default_stream(device);
}
