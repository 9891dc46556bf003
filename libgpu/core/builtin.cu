// SPDX-License-Identifier: MIT
/*
 * Copies and fills within VRAM, where the copy engines reach a twentieth of the memory's speed.
 * Each thread writes one aligned vector. The first threads also write the bytes at either end.
 */
#include <stdint.h>

#include "libgpu/core/array_end.h"

struct span {
	uint64_t thread, head, vectors, tail;

	__device__ span(const char *to, uint64_t size)
	{
		thread = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
		head = min(size, -(uint64_t)to % sizeof(uint4));
		vectors = (size - head) / sizeof(uint4);
		tail = head + vectors * sizeof(uint4);
	}
};

static __device__ uint4 load(const char *from)
{
	const uint32_t *word = (const uint32_t *)((uint64_t)from & -sizeof(uint32_t));
	uint32_t shift = (uint64_t)from % sizeof(uint32_t) * 8;

	if ((uint64_t)from % sizeof(uint4) == 0)
		return *(const uint4 *)from;
	return make_uint4(__funnelshift_r(word[0], word[1], shift),
			  __funnelshift_r(word[1], word[2], shift),
			  __funnelshift_r(word[2], word[3], shift),
			  __funnelshift_r(word[3], shift ? word[4] : 0, shift));
}

static __device__ void copy(char *to, uint64_t size, const char *from)
{
	span s(to, size);
	uint64_t at = s.head + s.thread * sizeof(uint4);

	if (s.thread < s.vectors)
		*(uint4 *)(to + at) = load(from + at);
	if (s.thread < s.head)
		to[s.thread] = from[s.thread];
	if (s.tail + s.thread < size)
		to[s.tail + s.thread] = from[s.tail + s.thread];
}

/* As with the copy engine, the CPU sees one copy's bytes before those of the next. */
static __device__ void download(char *to, uint64_t size, const char *from)
{
	copy(to, size, from);
	__threadfence_system();
}

static __device__ void fill_byte(char *to, uint64_t pattern)
{
	*to = pattern >> (uint64_t)to % sizeof(pattern) * 8;
}

static __device__ void fill(char *to, uint64_t size, uint64_t pattern)
{
	span s(to, size);

	if (s.thread < s.vectors)
		((ulonglong2 *)(to + s.head))[s.thread] = make_ulonglong2(pattern, pattern);
	if (s.thread < s.head)
		fill_byte(to + s.thread, pattern);
	if (s.tail + s.thread < size)
		fill_byte(to + s.tail + s.thread, pattern);
}

/* The kernel for one row, and one in which a block's and the grid's y go over rows. */
#define KERNELS(name, type)                                                                   \
	extern "C" __global__ void heddle_##name(char *to, uint64_t size, type source)        \
	{                                                                                     \
		name(to, size, source);                                                       \
	}                                                                                     \
	extern "C" __global__ void heddle_##name##_rows(char *to, uint64_t size, type source, \
							uint32_t rows, uint32_t to_pitch,     \
							uint32_t from_pitch)                  \
	{                                                                                     \
		for (uint64_t row = blockIdx.y * blockDim.y + threadIdx.y; row < rows;        \
		     row += gridDim.y * blockDim.y)                                           \
			name(to + row * to_pitch, size, source + row * from_pitch);           \
	}

KERNELS(copy, const char *)
KERNELS(download, const char *)
KERNELS(fill, uint64_t)

/* To or from an array. Each thread copies @unit bytes, to which everything is aligned. */
extern "C" __global__ void heddle_copy_tiles(array_end to, array_end from, uint32_t width,
					     uint32_t rows, uint32_t unit)
{
	uint32_t x = (blockIdx.x * blockDim.x + threadIdx.x) * unit;
	uint32_t y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
	uint64_t target = hopper_image_at(&to.image, to.x + x, to.y + y, to.z + z);
	uint64_t source = hopper_image_at(&from.image, from.x + x, from.y + y, from.z + z);

	if (x >= width || y >= rows)
		return;
	if (unit == sizeof(uint4))
		*(uint4 *)target = *(const uint4 *)source;
	else if (unit == sizeof(uint64_t))
		*(uint64_t *)target = *(const uint64_t *)source;
	else if (unit == sizeof(uint32_t))
		*(uint32_t *)target = *(const uint32_t *)source;
	else if (unit == sizeof(uint16_t))
		*(uint16_t *)target = *(const uint16_t *)source;
	else
		*(uint8_t *)target = *(const uint8_t *)source;
}
