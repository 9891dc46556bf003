// SPDX-License-Identifier: MIT
/* A library that brings a kernel and a variable of its own. */

__device__ int total = 100;

__global__ void add_to_total(int amount)
{
	total += amount;
}

/* Returns the new total, or -1. */
extern "C" int plugin_add(int amount)
{
	int result;

	add_to_total<<<1, 1>>>(amount);
	return cudaMemcpyFromSymbol(&result, total, sizeof(result)) ? -1 : result;
}
