// SPDX-License-Identifier: MIT
/* The module that the driver API's tests load. */

__device__ int bias = 7;

extern "C" __global__ void affine(char tag, int *out, short factor)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	out[i] = tag + i * factor + bias;
}
