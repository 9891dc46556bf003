// SPDX-License-Identifier: MIT
/* Add two vectors, with one thread for each element. */
#include <vector>

#include "check.h"

__global__ void add(float *sum, const float *a, const float *b, int count)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < count)
		sum[i] = a[i] + b[i];
}

int main()
{
	const int count = 1000003, threads = 256;
	const size_t size = count * sizeof(float);
	std::vector<float> a(count), b(count), sum(count);
	float *device_a, *device_b, *device_sum;

	for (int i = 0; i < count; i++) {
		a[i] = i;
		b[i] = 1 + i % 7 * 0.25f;
	}
	CHECK(cudaMalloc(&device_a, size));
	CHECK(cudaMalloc(&device_b, size));
	CHECK(cudaMalloc(&device_sum, size));
	CHECK(cudaMemcpy(device_a, a.data(), size, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpy(device_b, b.data(), size, cudaMemcpyHostToDevice));
	add<<<(count + threads - 1) / threads, threads>>>(device_sum, device_a, device_b, count);
	CHECK(cudaGetLastError());
	CHECK(cudaMemcpy(sum.data(), device_sum, size, cudaMemcpyDeviceToHost));
	CHECK(cudaFree(device_a));
	CHECK(cudaFree(device_b));
	CHECK(cudaFree(device_sum));

	for (int i = 0; i < count; i++) {
		if (sum[i] != a[i] + b[i]) {
			fprintf(stderr, "element %d is %f, not %f\n", i, sum[i], a[i] + b[i]);
			return 1;
		}
	}
	printf("All %d sums are right.\n", count);
	return 0;
}
