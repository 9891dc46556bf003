// SPDX-License-Identifier: MIT
/* The workloads that compare.sh runs on the host and in guests. Each checks its result. */
#include <algorithm>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/util/util.h"

#define MUST(call)                                                            \
	do {                                                                  \
		cudaError_t error_ = (call);                                  \
		if (error_)                                                   \
			errx(1, "%s: %s", #call, cudaGetErrorString(error_)); \
	} while (0)

#define SECOND UINT64_C(1000000000)
#define BLOCK 256

__global__ void step(uint4 *words)
{
	uint4 *mine = words + blockIdx.x * blockDim.x + threadIdx.x, old = *mine;

	*mine = { old.x + 1, old.y + 1, old.z + 1, old.w + 1 };
}

static uint4 *words;
static u64 size, steps;

static void prepare(u64 bytes)
{
	size = bytes;
	MUST(cudaMalloc(&words, size));
	MUST(cudaMemset(words, 0, size));
}

static void enqueue(u64 count)
{
	for (u64 i = 0; i < count; i++, steps++)
		step<<<size / sizeof(*words) / BLOCK, BLOCK>>>(words);
}

static void launch(u64 count)
{
	enqueue(count);
	MUST(cudaDeviceSynchronize());
}

static void check(void)
{
	unsigned int last;

	MUST(cudaMemcpy(&last, (char *)words + size - sizeof(last), sizeof(last),
			cudaMemcpyDefault));
	if (last != steps)
		errx(1, "%u of %lu kernels ran", last, steps);
}

template <typename Work> static double median_seconds(Work work)
{
	u64 times[9];

	for (u64 &time : times) {
		time = now_ns();
		work();
		time = now_ns() - time;
	}
	std::sort(times, times + ARRAY_SIZE(times));
	return (double)times[ARRAY_SIZE(times) / 2] / SECOND;
}

/* By the GPU's clock, with work queued ahead so that it does not wait for the CPU. */
static double gpu_seconds(u64 count)
{
	cudaEvent_t start, end;
	float milliseconds;

	MUST(cudaEventCreate(&start));
	MUST(cudaEventCreate(&end));
	enqueue(count);
	MUST(cudaEventRecord(start));
	enqueue(count);
	MUST(cudaEventRecord(end));
	MUST(cudaEventSynchronize(end));
	MUST(cudaEventElapsedTime(&milliseconds, start, end));
	return milliseconds / 1000;
}

static void throughput(void)
{
	const u64 batch = 32, part = 256 * MiB;
	char *pinned, *last;

	prepare(GiB);
	/* Let the GPU's clocks rise. */
	launch(16 * batch);
	printf("kernels/s-by-events %.1f\n", 4 * batch / gpu_seconds(4 * batch));
	printf("kernels/s %.1f\n", batch / median_seconds([&] { launch(batch); }));

	MUST(cudaMallocHost(&pinned, part));
	last = (char *)words + size - part;
	for (bool in : { false, true }) {
		double seconds = median_seconds([&] {
			MUST(cudaMemcpy(in ? last : pinned, in ? pinned : last, part,
					cudaMemcpyDefault));
		});

		printf("GB/s-%s %.2f\n", in ? "in" : "out", part / seconds / 1e9);
		/* The check then sees what went out and came back. */
		if (!in)
			launch(1), steps--;
	}
}

/* Work for six seconds and count the middle two, when a guest started with this one works too. */
static void busy(void)
{
	u64 start, counted[2], at[2];

	prepare(GiB);
	launch(1);
	start = now_ns();
	for (u64 phase = 0; phase < 3; phase++) {
		while (now_ns() - start < (phase + 1) * 2 * SECOND)
			launch(64);
		if (phase < 2)
			counted[phase] = steps, at[phase] = now_ns();
	}
	printf("kernels/s %.1f\n", (double)(counted[1] - counted[0]) * SECOND / (at[1] - at[0]));
}

static void allocate(u64 count)
{
	void *memory;

	for (u64 i = 0; i <= count; i++) {
		MUST(cudaMalloc(&memory, 64 * MiB));
		MUST(cudaFree(memory));
	}
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "throughput")) {
		throughput();
	} else if (argc == 2 && !strcmp(argv[1], "busy")) {
		busy();
	} else if (argc == 4 && !strcmp(argv[1], "repeat")) {
		prepare(BLOCK * sizeof(*words));
		launch(1 + atol(argv[2]));
		allocate(atol(argv[3]));
	} else {
		errx(2, "usage: throughput | busy | repeat LAUNCHES ALLOCATIONS");
	}
	check();
	return 0;
}
