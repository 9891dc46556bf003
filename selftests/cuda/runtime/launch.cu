// SPDX-License-Identifier: MIT
/* Kernels and variables that nvcc registers. */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

#include "selftests/cuda/support.h"

struct wide {
	char letter;
	double number;
	int tail[40];
};

__constant__ int weights[4] = { 1, 2, 3, 4 };
__device__ int weighted;

__global__ void add(int *to, int amount)
{
	atomicAdd(to, amount);
}

__global__ void write_positions(int *out, char base, wide extra, short step)
{
	int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
	int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
	int i = block * blockDim.x * blockDim.y * blockDim.z + thread;

	out[i] = base + i * step + extra.letter + (int)extra.number + extra.tail[39];
}

__global__ void __launch_bounds__(256) reverse(int *data, int spacing)
{
	extern __shared__ int dynamic[];
	__shared__ int fixed[256];

	dynamic[threadIdx.x * spacing] = data[threadIdx.x];
	fixed[threadIdx.x] = 1000;
	__syncthreads();
	data[threadIdx.x] = dynamic[(255 - threadIdx.x) * spacing] + fixed[255 - threadIdx.x];
}

__global__ void weigh(void)
{
	weighted += weights[0] + 10 * weights[1] + 100 * weights[2] + 1000 * weights[3];
}

static int *zeros(size_t count)
{
	int *memory;

	OK(cudaMalloc(&memory, count * sizeof(int)));
	OK(cudaMemset(memory, 0, count * sizeof(int)));
	return memory;
}

static int read_int(const int *from)
{
	int value;

	OK(cudaMemcpy(&value, from, sizeof(value), cudaMemcpyDeviceToHost));
	return value;
}

static int add_and_return(int *to, int amount)
{
	add<<<1, 1>>>(to, amount);
	return amount;
}

TEST(launches_carry_shape_and_arguments)
{
	const int count = 2 * 3 * 4 * 5 * 6 * 7;
	int *out = zeros(count), *sum = zeros(1), amount = 1000;
	static int result[count];
	void *args[] = { &sum, &amount };
	cudaFunction_t function;
	wide extra = { 10, 200.5, {} };

	extra.tail[39] = 3000;
	write_positions<<<dim3(2, 3, 4), dim3(5, 6, 7)>>>(out, 1, extra, -2);
	OK(cudaGetLastError());
	OK(cudaMemcpy(result, out, sizeof(result), cudaMemcpyDeviceToHost));
	for (int i = 0; i < count; i++)
		CHECK_EQ(result[i], 3211 - 2 * i);

	add<<<2, 3>>>(sum, add_and_return(sum, 1));
	EXPECT(read_int(sum), 7);
	OK(cudaLaunchKernel((void *)add, 1, 2, args, 0, NULL));
	EXPECT(read_int(sum), 2007);
	OK(cudaGetFuncBySymbol(&function, (void *)add));
	OK(cuLaunchKernel(function, 1, 1, 1, 3, 1, 1, 0, NULL, args, NULL));
	EXPECT(read_int(sum), 5007);
}

/* CUDA documents cudaErrorInvalidConfiguration, and NVIDIA's runtime also gives the other. */
static bool is_refused(void)
{
	cudaError_t error = cudaGetLastError();

	return error == cudaErrorInvalidConfiguration || error == cudaErrorInvalidValue;
}

TEST(impossible_launches_are_refused)
{
	const dim3 grids[] = { 0, { 1, 0 }, { 1, 1, 0 }, 1U << 31, { 1, 65536 }, { 1, 1, 65536 } };
	const dim3 blocks[] = { 0, { 1, 0 }, { 1, 1, 0 }, 1025, { 33, 32 }, { 1, 1, 65 } };
	int *sum = zeros(256);

	for (int i = 0; i < 6; i++) {
		add<<<grids[i], 1>>>(sum, 1);
		CHECK(is_refused());
		add<<<1, blocks[i]>>>(sum, 1);
		CHECK(is_refused());
	}
	reverse<<<1, 257, 2048>>>(sum, 1);
	CHECK(is_refused());
	add<<<1, 1, (48 << 10) + 1>>>(sum, 1);
	EXPECT(cudaGetLastError(), cudaErrorInvalidValue);
	EXPECT(cudaLaunchKernel(NULL, 1, 1, NULL, 0, NULL), cudaErrorInvalidDeviceFunction);
	add<<<1, 1>>>(sum, 5);
	EXPECT(read_int(sum), 5);
}

TEST(kernels_have_attributes_and_occupancy)
{
	int *data = zeros(256), blocks, grid, threads, sm_count;
	cudaFuncAttributes attributes;
	size_t offset, size;

	OK(cudaFuncGetAttributes(&attributes, reverse));
	EXPECT(attributes.sharedSizeBytes, 1024);
	EXPECT(attributes.maxThreadsPerBlock, 256);
	EXPECT(attributes.maxDynamicSharedSizeBytes, 47 << 10);
	EXPECT(attributes.preferredShmemCarveout, -1);
	EXPECT(attributes.ptxVersion, 90);
	CHECK(attributes.numRegs > 0);
	OK(cudaFuncGetParamInfo((void *)write_positions, 2, &offset, &size));
	EXPECT(offset, 16);
	EXPECT(size, sizeof(wide));

	OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 32, 0));
	EXPECT(blocks, 32);
	OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 640, 0));
	EXPECT(blocks, 3);
	OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, 40 << 10));
	EXPECT(blocks, 5);
	OK(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
	OK(cudaOccupancyMaxPotentialBlockSize(&grid, &threads, add));
	EXPECT(threads, 1024);
	EXPECT(grid, 2 * sm_count);

	EXPECT(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize,
				    227 << 10),
	       cudaErrorInvalidValue);
	EXPECT(cudaGetLastError(), cudaErrorInvalidValue);
	OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10));
	OK(cudaFuncSetCacheConfig(reverse, cudaFuncCachePreferL1));
	add<<<1, 1>>>(data + 255, 7);
	reverse<<<1, 256, 200 << 10>>>(data, 200);
	OK(cudaGetLastError());
	EXPECT(read_int(data), 1007);
	EXPECT(read_int(data + 255), 1000);
}

TEST(variables_are_reached_by_symbol_and_start_anew_after_a_reset)
{
	int value = 9, *address;
	size_t size;

	weigh<<<1, 1>>>();
	OK(cudaMemcpyToSymbol(weights, &value, sizeof(value), sizeof(int)));
	weigh<<<1, 1>>>();
	OK(cudaMemcpyFromSymbol(&value, weighted, sizeof(value)));
	EXPECT(value, 4321 + 4391);
	OK(cudaGetSymbolAddress((void **)&address, weighted));
	EXPECT(read_int(address), 4321 + 4391);
	OK(cudaGetSymbolSize(&size, weights));
	EXPECT(size, sizeof(weights));

	EXPECT(cudaMemcpyToSymbol(weights, &value, 4, 13), cudaErrorInvalidValue);
	EXPECT(cudaMemcpyToSymbol(weights, &value, 4, 0, cudaMemcpyDeviceToHost),
	       cudaErrorInvalidMemcpyDirection);
	EXPECT(cudaGetSymbolSize(&size, (const void *)"weights"), cudaErrorInvalidSymbol);

	OK(cudaDeviceReset());
	weigh<<<1, 1>>>();
	OK(cudaMemcpyFromSymbolAsync(&value, weighted, sizeof(value)));
	OK(cudaDeviceSynchronize());
	EXPECT(value, 4321);
}

TEST(kernels_reach_pinned_memory_with_no_further_call)
{
	int *host;

	OK(cudaMallocHost(&host, sizeof(int)));
	*host = 0;
	for (int i = 0; i < 100; i++)
		write_positions<<<1, 1>>>(host, i == 99, {}, 0);
	OK(cudaGetLastError());
	gate_wait(host);
}

static void *add_many(void *sum)
{
	for (int i = 0; i < 500; i++)
		add<<<1, 2, 0, i % 50 ? cudaStreamPerThread : NULL>>>((int *)sum, 1);
	OK(cudaGetLastError());
	return NULL;
}

TEST(threads_launch_at_once)
{
	pthread_t threads[4];
	int *sum = zeros(1);

	for (pthread_t &thread : threads)
		OK(pthread_create(&thread, NULL, add_many, sum));
	for (pthread_t &thread : threads)
		OK(pthread_join(thread, NULL));
	OK(cudaDeviceSynchronize());
	EXPECT(read_int(sum), 4 * 500 * 2);
}

TEST(a_library_with_kernels_can_be_loaded_again)
{
	for (int i = 1; i <= 3; i++) {
		void *library = dlopen(test_data_path("cuda_plugin.so"), RTLD_NOW);

		CHECK(library);
		EXPECT(((int (*)(int))dlsym(library, "plugin_add"))(i), 100 + i);
		OK(dlclose(library));
	}
}

TEST(a_fault_is_sticky)
{
	int *sum = zeros(1), value;
	void *memory;

	add<<<1, 1>>>(NULL, 1);
	EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
	EXPECT(cudaGetLastError(), cudaErrorIllegalAddress);
	add<<<1, 1>>>(sum, 1);
	EXPECT(cudaGetLastError(), cudaErrorIllegalAddress);
	EXPECT(cudaMemcpy(&value, sum, 4, cudaMemcpyDeviceToHost), cudaErrorIllegalAddress);
	EXPECT(cudaStreamQuery(NULL), cudaErrorIllegalAddress);
	EXPECT(cudaMalloc(&memory, 64), cudaErrorIllegalAddress);
	EXPECT(cudaFree(sum), cudaErrorIllegalAddress);
}
