// SPDX-License-Identifier: MIT
/* Both variables land in one section. */
__managed__ int everyones = 3;
__device__ int own = 4;

extern "C" __global__ void add(void)
{
	everyones += own;
}
