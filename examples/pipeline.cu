// SPDX-License-Identifier: MIT
/* Overlap copies in, kernels and copies out, on four streams. `heddle trace` shows how well. */
#include "check.h"

/* Work that the compiler cannot shorten. */
template <int steps> __host__ __device__ unsigned int advance(unsigned int state)
{
	for (int i = 0; i < steps; i++)
		state = (state ^ state >> 15) * 1664525 + 1013904223;
	return state;
}

template <int steps> __global__ void scramble(unsigned int *words)
{
	unsigned int *word = &words[blockIdx.x * blockDim.x + threadIdx.x];

	*word = advance<steps>(*word);
}

int main()
{
	const int parts = 4, rounds = 3, steps = 512, count = 1 << 18, threads = 256;
	const size_t size = count * sizeof(unsigned int);
	unsigned int *host, *device;
	cudaStream_t streams[parts];

	CHECK(cudaMallocHost(&host, parts * size));
	CHECK(cudaMalloc(&device, parts * size));
	for (cudaStream_t &stream : streams)
		CHECK(cudaStreamCreate(&stream));
	for (int i = 0; i < parts * count; i++)
		host[i] = i % 1000;

	for (int round = 0; round < rounds; round++) {
		for (int part = 0; part < parts; part++) {
			unsigned int *here = host + part * count, *there = device + part * count;

			CHECK(cudaMemcpyAsync(there, here, size, cudaMemcpyDefault, streams[part]));
			scramble<steps><<<count / threads, threads, 0, streams[part]>>>(there);
			CHECK(cudaMemcpyAsync(here, there, size, cudaMemcpyDefault, streams[part]));
		}
		CHECK(cudaDeviceSynchronize());
	}

	for (int i = 0; i < parts * count; i++) {
		if (host[i] != (i < 1000 ? advance<rounds * steps>(i) : host[i % 1000])) {
			fprintf(stderr, "word %d is wrong\n", i);
			return 1;
		}
	}
	printf("All %d words are right.\n", parts * count);
	return 0;
}
