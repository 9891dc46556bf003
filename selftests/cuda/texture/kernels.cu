// SPDX-License-Identifier: MIT
#include "selftests/cuda/texture/fixture.h"

#define FORMS(form, name, ...)                             \
	case form:                                         \
		return name<float4>(texture, __VA_ARGS__); \
	case form + LEVEL:                                 \
		return name##Lod<float4>(texture, __VA_ARGS__, query.level)

/* Gradients in three dimensions call the driver, which only NVIDIA's serves on a real GPU. */
static __device__ float4 read_texture(cudaTextureObject_t texture, int form, struct query query)
{
	float2 dx = { query.dx[0], query.dx[1] }, dy = { query.dy[0], query.dy[1] };
	float x = query.at[0], y = query.at[1], z = query.at[2];

	switch (form) {
		FORMS(LINE, tex1D, x);
		FORMS(PLANE, tex2D, x, y);
		FORMS(VOLUME, tex3D, x, y, z);
		FORMS(LINES, tex1DLayered, x, query.layer);
		FORMS(PLANES, tex2DLayered, x, y, query.layer);
		FORMS(CUBE, texCubemap, x, y, z);
		FORMS(CUBES, texCubemapLayered, x, y, z, query.layer);
	case PLANE + GRADIENTS:
		return tex2DGrad<float4>(texture, x, y, dx, dy);
	case FETCH:
		return tex1Dfetch<float4>(texture, (int)x);
	default:
		return tex2Dgather<float4>(texture, x, y, 1);
	}
}

static __global__ void size_kernel(cudaTextureObject_t texture, float4 *result)
{
	float4 sizes;

	asm("txq.width.b32 %0, [%4]; txq.height.b32 %1, [%4]; txq.depth.b32 %2, [%4];"
	    "txq.normalized_coords.b32 %3, [%4];"
	    : "=f"(sizes.x), "=f"(sizes.y), "=f"(sizes.z), "=f"(sizes.w)
	    : "l"(texture));
	*result = sizes;
}

static __global__ void sample_kernel(cudaTextureObject_t texture, int form,
				     const struct query *queries, float4 *results, size_t count)
{
	size_t i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < count)
		results[i] = read_texture(texture, form, queries[i]);
}

void sample(cudaTextureObject_t texture, int form, const struct query *queries,
	    union texel *results, size_t count)
{
	struct query *in;
	float4 *out;

	OK(cudaMalloc(&in, count * sizeof(*in)));
	OK(cudaMalloc(&out, count * sizeof(*out)));
	OK(cudaMemcpy(in, queries, count * sizeof(*in), cudaMemcpyDefault));
	if (form == SIZES)
		size_kernel<<<1, 1>>>(texture, out);
	else
		sample_kernel<<<(count + 63) / 64, 64>>>(texture, form, in, out, count);
	OK(cudaGetLastError());
	OK(cudaMemcpy(results, out, count * sizeof(*out), cudaMemcpyDefault));
	OK(cudaFree(in));
	OK(cudaFree(out));
}

#define INCREMENT(form, name, ...)                                                            \
	case form:                                                                            \
		name##write(name##read<int>(surface, __VA_ARGS__) + 1, surface, __VA_ARGS__); \
		break

static __global__ void increment_kernel(cudaSurfaceObject_t surface, int form, size_t width)
{
	int x = (blockIdx.x * blockDim.x + threadIdx.x) * sizeof(int), y = blockIdx.y,
	    z = blockIdx.z;

	if (x >= width * sizeof(int))
		return;
	switch (form) {
		INCREMENT(LINE, surf1D, x);
		INCREMENT(PLANE, surf2D, x, y);
		INCREMENT(VOLUME, surf3D, x, y, z);
		INCREMENT(LINES, surf1DLayered, x, z);
		INCREMENT(PLANES, surf2DLayered, x, y, z);
		INCREMENT(CUBE, surfCubemap, x, y, z);
		INCREMENT(CUBES, surfCubemapLayered, x, y, z);
	}
}

void increment(cudaSurfaceObject_t surface, int form, struct cudaExtent size, cudaStream_t stream)
{
	dim3 grid((size.width + 31) / 32, size.height ?: 1, size.depth ?: 1);

	increment_kernel<<<grid, 32, 0, stream>>>(surface, form, size.width);
	OK(cudaGetLastError());
}

template <class T, cudaSurfaceBoundaryMode mode>
static __device__ void invert_as(cudaSurfaceObject_t surface, int x, int y, union texel *result)
{
	T value = surf2Dread<T>(surface, x * (int)sizeof(T), y, mode);

	memcpy(result, &value, sizeof(T));
	for (size_t i = 0; i < sizeof(T); i++)
		((char *)&value)[i] ^= 0xff;
	surf2Dwrite(value, surface, x * (int)sizeof(T), y, mode);
}

template <cudaSurfaceBoundaryMode mode>
static __global__ void invert_kernel(cudaSurfaceObject_t surface, int x, int y, int size,
				     union texel *result)
{
	if (size == 1)
		invert_as<unsigned char, mode>(surface, x, y, result);
	else if (size == 2)
		invert_as<uchar2, mode>(surface, x, y, result);
	else if (size == 4)
		invert_as<float, mode>(surface, x, y, result);
	else if (size == 8)
		invert_as<short4, mode>(surface, x, y, result);
	else
		invert_as<uint4, mode>(surface, x, y, result);
}

union texel invert(cudaSurfaceObject_t surface, int x, int y, int size, bool clamp)
{
	union texel *out, result;

	OK(cudaMalloc(&out, sizeof(*out)));
	OK(cudaMemset(out, 0, sizeof(*out)));
	if (clamp)
		invert_kernel<cudaBoundaryModeClamp><<<1, 1>>>(surface, x, y, size, out);
	else
		invert_kernel<cudaBoundaryModeZero><<<1, 1>>>(surface, x, y, size, out);
	OK(cudaMemcpy(&result, out, sizeof(result), cudaMemcpyDefault));
	OK(cudaFree(out));
	return result;
}
