// SPDX-License-Identifier: MIT
/* The least that a CUDA program can do: launch a kernel, and wait for it. */
#include "check.h"

__global__ void empty()
{
}

int main()
{
	empty<<<1, 1>>>();
	CHECK(cudaGetLastError());
	CHECK(cudaDeviceSynchronize());

	/* A launch returns nothing, so one that the device cannot run shows as the last error. */
	empty<<<1, 4096>>>();
	if (cudaGetLastError() == cudaSuccess) {
		fputs("a block of 4096 threads was not refused\n", stderr);
		return 1;
	}
	puts("The empty kernel ran.");
	return 0;
}
