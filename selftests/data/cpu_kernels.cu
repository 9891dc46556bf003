// SPDX-License-Identifier: MIT
/* Kernels for the software GPU alone: some never end, and some rely on how it schedules blocks. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>

/* They all take the same parameters. */
#define KERNEL(name) extern "C" __global__ void name(volatile uint64_t *data, uint64_t value)

__device__ uint64_t table[4] = { 10, 20, 30 };
__device__ uint64_t *into_table = &table[1];
__constant__ uint64_t factor = 3;

static __device__ uint64_t add(volatile uint64_t *data, uint64_t value)
{
	return atomicAdd((unsigned long long *)data, value);
}

KERNEL(append_digit)
{
	*data = *data * 10 + value;
}

KERNEL(number_threads)
{
	uint64_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
	uint64_t index = block * blockDim.x + threadIdx.x;

	data[index] = data[index] + index + value;
}

KERNEL(read_variables)
{
	*data = into_table[value] * factor;
}

/* Counts itself in data[0], and waits until data[1] reaches @value. */
KERNEL(wait_for_flag)
{
	add(data, 1);
	while (data[1] < value)
		;
}

KERNEL(wait_for_all_blocks)
{
	add(data, 1);
	while (*data < gridDim.x)
		;
}

KERNEL(wait_for_earlier_block)
{
	while (!data[blockIdx.x])
		;
	data[blockIdx.x + 1] = data[blockIdx.x] + 1;
}

KERNEL(use_local)
{
	volatile uint64_t local[64];

	for (int i = 0; i < 64; i++)
		local[i] = i;
	*data = local[value];
}

static __device__ __noinline__ uint64_t descend(uint64_t depth)
{
	volatile uint64_t frame[8];

	frame[depth % 8] = depth;
	return depth ? descend(depth - 1) + frame[depth % 8] : 0;
}

KERNEL(recurse)
{
	*data = descend(value);
}

KERNEL(trap_in_block)
{
	if (blockIdx.x == value)
		__trap();
}

KERNEL(assert_below)
{
	assert(threadIdx.x < value);
	add(data, 1);
}

/* Counts the threads whose allocation was theirs alone. */
KERNEL(use_heap)
{
	uint64_t size = 1 + value * threadIdx.x;
	volatile uint8_t *bytes = (uint8_t *)malloc(size);

	if (bytes) {
		bytes[0] = threadIdx.x;
		bytes[size - 1] = threadIdx.x;
	}
	__syncthreads();
	if (bytes && bytes[0] == threadIdx.x && bytes[size - 1] == threadIdx.x)
		add(data, 1);
	free((void *)bytes);
}

KERNEL(free_pointer)
{
	free((void *)value);
}

KERNEL(print_formats)
{
	*data = printf("%d|%5u|%-4x|%lld|%hhd|%+.2f|%e|%c|%s|%.2s|%*d|%p|%%|%s\n", -1, 2u, 255,
		       -(1ll << 40), 257, 1.5f, 1e100, 'x', "text", "text", 3, 7, (void *)16,
		       (char *)value);
}

KERNEL(print_text)
{
	printf((const char *)data, value, value);
}

KERNEL(print_index)
{
	printf("%*u\n", (int)value, blockIdx.x * blockDim.x + threadIdx.x);
}
