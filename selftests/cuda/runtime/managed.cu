// SPDX-License-Identifier: MIT
#include "selftests/cuda/support.h"

__managed__ int total = 3;
__managed__ int counts[4];
__device__ int plain = 10;
__constant__ int factor = 2;

__global__ void accumulate(int *word)
{
	total += plain * factor + *word;
	counts[1]++;
	*word = total;
}

TEST(managed_memory_and_variables_are_shared_with_the_host)
{
	cudaMemLocation device = { cudaMemLocationTypeDevice, 0 };
	cudaPointerAttributes attributes;
	int *word, value = 100;

	CHECK_EQ(total, 3);
	OK(cudaMallocManaged(&word, sizeof(int)));
	*word = 4;
	OK(cudaMemAdvise(word, sizeof(int), cudaMemAdviseSetPreferredLocation, device));
	OK(cudaMemPrefetchAsync(word, sizeof(int), device, 0));
	accumulate<<<1, 1>>>(word);
	OK(cudaDeviceSynchronize());
	CHECK(total == 27 && *word == 27 && counts[0] == 0 && counts[1] == 1);

	OK(cudaMemcpyToSymbol(total, &value, sizeof(value)));
	OK(cudaMemset(word, 0, sizeof(int)));
	accumulate<<<1, 1>>>(word);
	OK(cudaMemcpy(&value, word, sizeof(value), cudaMemcpyDeviceToHost));
	CHECK_EQ(value, 120);

	OK(cudaPointerGetAttributes(&attributes, word));
	EXPECT(attributes.type, cudaMemoryTypeManaged);
	EXPECT(attributes.hostPointer, word);
	EXPECT(attributes.devicePointer, word);
	EXPECT(cudaMallocManaged(&word, sizeof(int), 0), cudaErrorInvalidValue);
	OK(cudaFree(attributes.devicePointer));
}

TEST(first_managed_flag_is_clear_after_a_large_copy)
{
	static char input[32 << 20];
	char *device, *flag;

	OK(cudaMalloc(&device, sizeof(input)));
	OK(cudaMemcpy(device, memset(input, 1, sizeof(input)), sizeof(input), cudaMemcpyDefault));
	OK(cudaMallocManaged(&flag, 1));
	CHECK_EQ(*flag, 0);
}
