/* SPDX-License-Identifier: MIT */
/*
 * The PTX compiler's tests. Most write a thread's work once, for the host and the device, and
 * require the same results from both.
 */
#ifndef SELFTESTS_COMPILER_SUPPORT_H
#define SELFTESTS_COMPILER_SUPPORT_H

#include <cuda_runtime.h>
#include <string.h>

#include <initializer_list>

#include "selftests/harness.h"

#define BOTH __host__ __device__
#define OK(call) CHECK_EQ(call, cudaSuccess)
#define DATA_WORDS 65536

/* Zeroed memory that both sides reach. */
template <typename T> static T *zeros(size_t count)
{
	T *pointer;

	OK(cudaMallocHost(&pointer, count * sizeof(T)));
	return (T *)memset((void *)pointer, 0, count * sizeof(T));
}

static inline unsigned *random_words(size_t count)
{
	unsigned *words = zeros<unsigned>(count);
	uint64_t seed = 1;

	for (size_t i = 0; i < count; i++)
		words[i] = test_random(&seed);
	return words;
}

static inline void finish(void)
{
	OK(cudaGetLastError());
	OK(cudaDeviceSynchronize());
}

static inline __device__ unsigned thread_rank(void)
{
	return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

/* A thread's result, from its number in the grid and DATA_WORDS random words. */
typedef unsigned thread_function(unsigned id, const unsigned *data);

template <thread_function function> __global__ void apply(const unsigned *data, unsigned *out)
{
	unsigned id = blockIdx.x * blockDim.x + threadIdx.x;

	out[id] = function(id, data);
}

/* With blocks of whole warps, and with blocks that end in a part of one. */
template <thread_function function> static void matches_host(void)
{
	const unsigned *data = random_words(DATA_WORDS);

	for (unsigned threads : { 128, 77 }) {
		unsigned *out = zeros<unsigned>(5 * threads + 1);

		apply<function><<<5, threads>>>(data, out);
		finish();
		for (unsigned id = 0; id < 5 * threads; id++)
			if (out[id] != function(id, data))
				FAIL("thread %u in blocks of %u gave %u, not %u", id, threads,
				     out[id], function(id, data));
		CHECK_EQ(out[5 * threads], 0);
	}
}

/* Defines a test, and begins the function that it runs on both sides. */
#define THREAD_TEST(name)                                             \
	static BOTH unsigned name(unsigned id, const unsigned *data); \
	TEST(name)                                                    \
	{                                                             \
		matches_host<name>();                                 \
	}                                                             \
	static BOTH unsigned name(unsigned id, const unsigned *data)

#endif
