// SPDX-License-Identifier: MIT
/* Kernels for api/texture.c. */

extern "C" __global__ void sample(cudaTextureObject_t texture, float x, float y, float4 *result)
{
	*result = tex2D<float4>(texture, x, y);
}

extern "C" __global__ void fetch(cudaTextureObject_t texture, int x, int4 *result)
{
	*result = tex1Dfetch<int4>(texture, x);
}

/* Each thread stores its place. */
extern "C" __global__ void number_line(cudaSurfaceObject_t surface)
{
	surf1Dwrite(threadIdx.x, surface, threadIdx.x * sizeof(int), cudaBoundaryModeZero);
}

extern "C" __global__ void number_plane(cudaSurfaceObject_t surface)
{
	surf2Dwrite(blockIdx.x << 16 | threadIdx.x, surface, threadIdx.x * sizeof(int), blockIdx.x,
		    cudaBoundaryModeZero);
}
