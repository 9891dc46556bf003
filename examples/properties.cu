// SPDX-License-Identifier: MIT
/* Ask the runtime about each device. */
#include "check.h"

int main()
{
	int count;

	CHECK(cudaGetDeviceCount(&count));
	for (int device = 0; device < count; device++) {
		size_t free_bytes, total_bytes;
		cudaDeviceProp properties;
		int multiprocessors;

		CHECK(cudaGetDeviceProperties(&properties, device));
		CHECK(cudaSetDevice(device));
		CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
		printf("Device %d: %s\n", device, properties.name);
		printf("  compute capability %d.%d\n", properties.major, properties.minor);
		printf("  %d multiprocessors\n", properties.multiProcessorCount);
		printf("  %zu of %zu MiB free\n", free_bytes >> 20, total_bytes >> 20);
		printf("  blocks of up to %d threads, in warps of %d\n",
		       properties.maxThreadsPerBlock, properties.warpSize);
		printf("  %zu KiB of shared memory for a block\n",
		       properties.sharedMemPerBlock >> 10);

		/* One property alone is cheaper to ask for, and must be the same. */
		CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
					     device));
		if (multiprocessors < 1 || multiprocessors != properties.multiProcessorCount ||
		    total_bytes != properties.totalGlobalMem || free_bytes > total_bytes) {
			fputs("the device's properties disagree with each other\n", stderr);
			return 1;
		}
	}
	return 0;
}
