// SPDX-License-Identifier: MIT
/* Kernels for the tests in selftests/api. */
#include <assert.h>
#include <stdint.h>

#define KERNEL extern "C" __global__ void

__device__ uint32_t counter = 40;
__constant__ uint32_t table[4] = { 2, 3, 5, 7 };

static __device__ uint32_t thread_index(void)
{
	return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ uint64_t nanoseconds(void)
{
	uint64_t time;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
	return time;
}

/* Steps do not commute, so the result shows their order. */
KERNEL step(uint32_t *data, uint32_t add)
{
	data[thread_index()] = data[thread_index()] * 3 + add;
}

/* Each thread reads what a thread far away, on another SM, wrote in the launch before. */
KERNEL rotate(uint32_t *to, const uint32_t *from, uint32_t count, uint32_t by)
{
	to[thread_index()] = from[(thread_index() + by) % count] + 1;
}

KERNEL shape(uint32_t *out)
{
	uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
	uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;

	out[block * blockDim.x * blockDim.y * blockDim.z + thread] = block << 16 | thread;
}

KERNEL use_variables(uint32_t *out, uint32_t index)
{
	*out = ++counter * table[index];
}

KERNEL reverse(uint32_t *out, uint32_t words)
{
	extern __shared__ uint32_t shared[];

	for (uint32_t i = threadIdx.x; i < words; i += blockDim.x)
		shared[i] = i;
	__syncthreads();
	for (uint32_t i = threadIdx.x; i < words; i += blockDim.x)
		out[i] = shared[words - 1 - i];
}

template <uint32_t words> static __device__ void use_stack(uint32_t *data)
{
	volatile uint32_t stack[words];

#pragma unroll 1
	for (uint32_t i = 0; i < words; i++)
		stack[i] = thread_index() + i;
	data[thread_index()] += stack[data[thread_index()] % words];
}

KERNEL small_stack(uint32_t *data)
{
	use_stack<32>(data);
}

KERNEL large_stack(uint32_t *data)
{
	use_stack<512>(data);
}

struct many {
	uint32_t words[8000];
};

KERNEL many_params(uint32_t *out, char small, const __grid_constant__ many params)
{
	out[thread_index()] = params.words[thread_index()] + small;
}

/* Copies *flag to *seen once it is set, or after half a second. */
KERNEL await(volatile uint32_t *flag, volatile uint32_t *seen)
{
	for (uint64_t start = nanoseconds(); !*flag && nanoseconds() - start < 500000000;)
		;
	*seen = *flag;
}

KERNEL delay(uint32_t microseconds)
{
	for (uint64_t start = nanoseconds(); nanoseconds() - start < microseconds * 1000ull;)
		;
}

/* Each block counts itself, and then takes a while unless *stop is set. */
KERNEL linger(uint32_t *started, const volatile uint32_t *stop)
{
	if (threadIdx.x)
		return;
	atomicAdd(started, 1);
	for (uint64_t start = nanoseconds(); !*stop && nanoseconds() - start < 2000000;)
		;
}

KERNEL __launch_bounds__(64) bounded(uint32_t *out)
{
	*out = 1;
}

KERNEL fail_assert(uint32_t value)
{
	assert(value == 0);
}

/* Counts the launches that have a cooperative workspace. */
extern "C" __global__ void count_cooperative(unsigned int *count)
{
	unsigned int high, low;

	asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
	*count += high || low;
}
