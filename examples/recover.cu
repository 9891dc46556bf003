// SPDX-License-Identifier: MIT
/* One kernel stores out of bounds. The program recovers, and its memory is as it was. */
#include <gpu/cuda.h>

#include <chrono>

#include "check.h"

__global__ void add(int *words, size_t index, int value)
{
	words[index] += value;
}

int main(void)
{
	int *words, result = 0;

	CHECK(cudaMalloc(&words, sizeof(int)));
	CHECK(cudaMemset(words, 0, sizeof(int)));
	add<<<1, 1>>>(words, 0, 40);
	add<<<1, 1>>>(words, 1 << 28, 1);
	printf("The second kernel: %s.\n", cudaGetErrorString(cudaDeviceSynchronize()));
	if (!cuHeddleCtxRecover) {
		puts("Only Heddle can recover: use heddle run.");
		return 1;
	}

	auto start = std::chrono::steady_clock::now();

	CHECK((cudaError_t)cuHeddleCtxRecover(NULL));
	add<<<1, 1>>>(words, 0, 2);
	CHECK(cudaMemcpy(&result, words, sizeof(int), cudaMemcpyDeviceToHost));

	std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

	printf("Recovered in %.1f ms, and the sum is %d.\n", time.count(), result);
	return result != 42;
}
