// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/kernels.h"

#define KERNEL extern "C" __global__ void

KERNEL advance_ptx(KERNEL_PARAMETERS);

static __device__ u32 thread_index(void)
{
	return blockIdx.x * blockDim.x + threadIdx.x;
}

/* A chain of these gives the right word only if each sees the one before. */
KERNEL advance(KERNEL_PARAMETERS)
{
	*out = *out * a + b;
}

KERNEL write_line(KERNEL_PARAMETERS)
{
	for (u32 i = thread_index(); i < n; i += gridDim.x * blockDim.x)
		out[i] = a * i + b;
}

/* Counts the right words, not the wrong ones, so a kernel that never ran is noticed. */
KERNEL count_line(KERNEL_PARAMETERS)
{
	u32 count = 0;

	for (u32 i = thread_index(); i < n; i += gridDim.x * blockDim.x)
		count += in[i] == a * i + b;
	atomicAdd(out, count);
}

/* Each thread reads what a block at the grid's other end wrote. */
KERNEL reverse(KERNEL_PARAMETERS)
{
	out[thread_index()] = in[n - 1 - thread_index()] + 1;
}

KERNEL axpy(KERNEL_PARAMETERS)
{
	out[thread_index()] += a * in[thread_index()];
}

/*
 * Dependent loads from a table of n words that holds the line i + b. Only more resident warps
 * hide their latency, and how many fit depends on the driver's split of L1 and shared memory.
 */
KERNEL chase(KERNEL_PARAMETERS)
{
	u32 x = thread_index();

	for (u32 i = 0; i < a; i++)
		x = (x & -n) + in[x & (n - 1)];
	out[thread_index()] = x;
}

/* With odd a and b both loops visit every word, in an order that the compiler cannot know. */
KERNEL spill(KERNEL_PARAMETERS)
{
	u32 words[SPILL_WORDS], sum = 0;

#pragma unroll 8
	for (u32 i = 0; i < SPILL_WORDS; i++)
		words[i * a % SPILL_WORDS] = thread_index() + i;
#pragma unroll 8
	for (u32 i = 0; i < SPILL_WORDS; i++)
		sum += words[i * b % SPILL_WORDS];
	out[thread_index()] = sum;
}

/* Threads swap a counter through shared memory, an even number of times. */
KERNEL relay(KERNEL_PARAMETERS)
{
	extern __shared__ u32 rows[][BLOCK];
	u32 x = thread_index();

	for (u32 i = 0; i < n; i++) {
		rows[i % RELAY_ROWS][threadIdx.x] = x;
		__syncthreads();
		x = rows[i % RELAY_ROWS][BLOCK - 1 - threadIdx.x] + 1;
	}
	out[thread_index()] = x;
}

KERNEL iterate(KERNEL_PARAMETERS)
{
	u32 x = *out;

#pragma unroll 1
	for (u32 i = 0; i < n; i++)
		x = x * a + b;
	*out = x;
}

/* One Jacobi step of Laplace's equation on an n by n plate whose edge is fixed. */
KERNEL relax(KERNEL_PARAMETERS)
{
	const float *old = (const float *)in;
	u32 i = thread_index(), x = i % n, y = i / n;

	if (x && y && x < n - 1 && y < n - 1)
		((float *)out)[i] = (old[i - 1] + old[i + 1] + old[i - n] + old[i + n]) * 0.25f;
}

/* The largest difference between two plates of n points that lie one after the other. */
KERNEL residual(KERNEL_PARAMETERS)
{
	const float *plates = (const float *)in;
	u32 i = thread_index();
	u32 most = __reduce_max_sync(~0u, __float_as_uint(fabsf(plates[i] - plates[n + i])));

	if (threadIdx.x % warpSize == 0)
		atomicMax(out, most);
}

/* Does nothing for n nanoseconds, and then counts that. */
KERNEL doze(KERNEL_PARAMETERS)
{
	u64 start, now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
	do
		asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
	while (now - start < n);
	++*out;
}

#define KERNEL_ADDRESS(name) name,

static void (*const kernels[])(KERNEL_PARAMETERS) = { KERNELS(KERNEL_ADDRESS) advance_ptx };

const void *kernel_stub(enum kernel kernel)
{
	return (const void *)kernels[kernel];
}

void launch_with_chevrons(const struct launch *l, void *stream)
{
	/* clang-format off */
	kernels[l->kernel]<<<l->grid, l->block, l->shared, (cudaStream_t)stream>>>(
		l->out, l->in, l->n, l->a, l->b);
	/* clang-format on */
}
