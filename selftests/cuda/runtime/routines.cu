// SPDX-License-Identifier: MIT
/* printf, assert, malloc and free in kernels. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftests/cuda/support.h"

/* What a wait writes to @stream. */
static char *text_of_wait(FILE *stream, cudaError_t expected)
{
	static char text[1 << 16];
	int saved = dup(fileno(stream));
	FILE *file = tmpfile();
	cudaError_t error;

	fflush(stream);
	dup2(fileno(file), fileno(stream));
	error = cudaDeviceSynchronize();
	fflush(stream);
	dup2(saved, fileno(stream));
	CHECK_EQ(error, expected);
	rewind(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

#define CHECK_HOLDS(text, part)                                   \
	do {                                                      \
		if (!strstr(text, part))                          \
			FAIL("\"%s\" is not in: %s", part, text); \
	} while (0)

/* The values that live across the call show that it keeps the caller's registers and stack. */
__global__ void print_between(int *out, int step)
{
	volatile int local[4];
	int kept[24];

	for (int i = 0; i < 24; i++)
		kept[i] = ((volatile int *)out)[i];
	local[step % 4] = step;
	if (threadIdx.x % 2)
		printf("<%d %s %.2f %lld>\n", threadIdx.x, "odd", step / 4.0, -1ll << 40);
	__syncthreads();
	for (int i = 0; threadIdx.x == 1 && i < 24; i++)
		out[i] = kept[23 - i] + local[step % 4];
}

TEST(printf_reaches_stdout_at_a_wait)
{
	int *out;
	char *text;

	OK(cudaMallocHost(&out, 24 * sizeof(*out)));
	for (int i = 0; i < 24; i++)
		out[i] = i * i;
	OK(cudaFuncSetCacheConfig(print_between, cudaFuncCachePreferNone));
	OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 6 << 20));
	print_between<<<1, 4>>>(out, 5);
	text = text_of_wait(stdout, cudaSuccess);
	CHECK_HOLDS(text, "<1 odd 1.25 -1099511627776>\n");
	CHECK_HOLDS(text, "<3 odd 1.25 -1099511627776>\n");
	CHECK_EQ(strlen(text), 56);
	for (int i = 0; i < 24; i++)
		CHECK_EQ(out[i], (23 - i) * (23 - i) + 5);
}

__global__ void assert_not(unsigned int thread)
{
	assert(threadIdx.y != thread);
}

TEST(assert_names_each_thread_that_failed)
{
	char *text;

	assert_not<<<1, dim3(1, 70)>>>(70);
	OK(cudaDeviceSynchronize());
	assert_not<<<dim3(1, 1, 2), dim3(1, 70)>>>(69);
	text = text_of_wait(stderr, cudaErrorAssert);
	CHECK_HOLDS(text, "routines.cu:");
	CHECK_HOLDS(text, ": void assert_not(unsigned int): block: [0,0,0], thread: [0,69,0] "
			  "Assertion `threadIdx.y != thread` failed.\n");
	CHECK_HOLDS(text, "block: [0,0,1], thread: [0,69,0]");
}

struct tally {
	unsigned int made, wrong;
};

/* Each round frees or replaces a thread's allocation, once it has checked it. */
__global__ void churn(unsigned int **owned, unsigned int round, bool allocate, tally *tally)
{
	unsigned int id = blockIdx.x * blockDim.x + threadIdx.x, *words = owned[id];
	unsigned int count = 1 + (id * 7 + round * 13) % (id % 64 ? 40 : 900);

	if (allocate && words && (id + round) % 3 == 0)
		return;
	for (unsigned int i = 1; words && i <= words[0]; i++)
		if (words[i] != id + i)
			atomicAdd(&tally->wrong, 1);
	free(words);
	words = owned[id] = allocate ? (unsigned int *)malloc((count + 1) * sizeof(*words)) : NULL;
	if (allocate)
		atomicAdd(words && (size_t)words % 16 == 0 ? &tally->made : &tally->wrong, 1);
	for (unsigned int i = 0; words && i <= count; i++)
		words[i] = i ? id + i : count;
}

__global__ void can_allocate(size_t size, tally *tally)
{
	char *bytes = (char *)malloc(size);

	tally->made = bytes != NULL;
	if (bytes)
		((volatile char *)bytes)[size - 1] = 1;
	free(bytes);
}

static tally read_tally(const tally *from)
{
	tally counts;

	OK(cudaMemcpy(&counts, from, sizeof(counts), cudaMemcpyDefault));
	return counts;
}

TEST(kernels_share_a_heap)
{
	const unsigned int threads = 64 * 256;
	unsigned int **owned;
	tally *counts;
	size_t size;

	OK(cudaMalloc(&owned, threads * sizeof(*owned)));
	OK(cudaMemset(owned, 0, threads * sizeof(*owned)));
	OK(cudaMalloc(&counts, sizeof(*counts)));
	OK(cudaMemset(counts, 0, sizeof(*counts)));
	/* The limit can change after the module has been loaded. */
	assert_not<<<1, 1>>>(1);
	OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
	OK(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
	CHECK_EQ(size, 32 << 20);
	for (unsigned int round = 0; round <= 8; round++)
		churn<<<64, 256>>>(owned, round, round < 8, counts);
	CHECK_EQ(read_tally(counts).wrong, 0);
	CHECK(read_tally(counts).made > 5 * threads);
	can_allocate<<<1, 1>>>(20 << 20, counts);
	CHECK_EQ(read_tally(counts).made, 1);
	can_allocate<<<1, 1>>>(64ull << 30, counts);
	CHECK_EQ(read_tally(counts).made, 0);
}
