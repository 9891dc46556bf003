// SPDX-License-Identifier: MIT
/* A dot product: each block adds up its threads' parts in shared memory. */
#include <vector>

#include "check.h"

const int THREADS = 256; /* a power of two */

__global__ void dot(double *result, const float *a, const float *b, int count)
{
	__shared__ double parts[THREADS];
	double part = 0;

	for (int i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS)
		part += a[i] * b[i];
	parts[threadIdx.x] = part;

	for (int half = THREADS / 2; half; half /= 2) {
		__syncthreads();
		if (threadIdx.x < half)
			parts[threadIdx.x] += parts[threadIdx.x + half];
	}
	if (threadIdx.x == 0)
		atomicAdd(result, parts[0]);
}

int main()
{
	const int count = 1000003, blocks = 128;
	const size_t size = count * sizeof(float);
	std::vector<float> a(count), b(count);
	double result, expected = 0, *device_result;
	float *device_a, *device_b;

	/* With whole numbers nothing is rounded, so any order of adding gives the same sum. */
	for (int i = 0; i < count; i++) {
		a[i] = i % 1000;
		b[i] = i % 13 + 1;
		expected += a[i] * b[i];
	}
	CHECK(cudaMalloc(&device_a, size));
	CHECK(cudaMalloc(&device_b, size));
	CHECK(cudaMalloc(&device_result, sizeof(result)));
	CHECK(cudaMemcpy(device_a, a.data(), size, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpy(device_b, b.data(), size, cudaMemcpyHostToDevice));
	CHECK(cudaMemset(device_result, 0, sizeof(result)));
	dot<<<blocks, THREADS>>>(device_result, device_a, device_b, count);
	CHECK(cudaGetLastError());
	CHECK(cudaMemcpy(&result, device_result, sizeof(result), cudaMemcpyDeviceToHost));
	CHECK(cudaFree(device_a));
	CHECK(cudaFree(device_b));
	CHECK(cudaFree(device_result));

	if (result != expected) {
		fprintf(stderr, "the dot product is %.0f, not %.0f\n", result, expected);
		return 1;
	}
	printf("The dot product is %.0f, as on the host.\n", result);
	return 0;
}
