// SPDX-License-Identifier: MIT
/*
 * Usage: bugs [CASE 0|1]
 * Runs one case, with its bug or as its clean twin: the same code, with BUG being 1 or 0. It exits
 * 0 in both. With no arguments, it lists the cases and what a report of each must say. A comment
 * with a case's name marks each line that the report must give.
 */
#include <cooperative_groups.h>
#include <mma.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

enum {
	WORDS = 256, /* in the allocation that each kernel gets, all zero */
	THREADS = 128,
	BLOCKS = 3
};

struct test_case {
	const char *name, *report;
	void (*run)(int *data, int bug);
};

static std::vector<test_case> cases;

#define HOST_CASE(name, report)                                                             \
	static void run_##name(int *data, int bug);                                         \
	static bool name##_listed = (cases.push_back({ #name, report, run_##name }), true); \
	static void run_##name(int *data, int bug)

#define CASE(name, report)                                 \
	__global__ void name(int *data, int bug);          \
	HOST_CASE(name, report)                            \
	{                                                  \
		name<<<BLOCKS, THREADS, 512>>>(data, bug); \
	}                                                  \
	__global__ void name(int *data, int bug)

#define TID ((int)threadIdx.x)
/* One thread of one block has the bug, where a case says no more. */
#define BUG (blockIdx.x == 1 && TID == 37 ? bug : 0)

/* The compiler cannot tell what space the result is in. */
template <typename T> __device__ T *opaque(T *pointer)
{
	asm volatile("" : "+l"(pointer));
	return pointer;
}

#include "accesses.cuh"
#include "races.cuh"

int main(int argc, char **argv)
{
	int *data;

	for (const test_case &test : cases) {
		if (argc != 3) {
			printf("%s %s\n", test.name, test.report);
		} else if (!strcmp(test.name, argv[1])) {
			if (cudaMalloc(&data, WORDS * sizeof(int)) ||
			    cudaMemset(data, 0, WORDS * sizeof(int)))
				return 2;
			test.run(data, atoi(argv[2]));
			printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
			return 0;
		}
	}
	return argc == 3 ? 2 : 0;
}
