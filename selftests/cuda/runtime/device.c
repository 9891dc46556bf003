// SPDX-License-Identifier: MIT
/* Devices, errors, and the runtime's use of the driver's contexts. */
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <string.h>

#include "selftests/cuda/support.h"

static int attribute(enum cudaDeviceAttr name)
{
	int value;

	OK(cudaDeviceGetAttribute(&value, name, 0));
	return value;
}

TEST(devices_are_described_without_a_context)
{
	struct cudaDeviceProp properties;
	int count, value, active;
	unsigned int flags;
	char bus_id[16];

	OK(cudaRuntimeGetVersion(&value));
	EXPECT(value, CUDART_VERSION);
	OK(cudaDriverGetVersion(&value));
	CHECK(value >= CUDART_VERSION);
	OK(cudaGetDeviceCount(&count));
	OK(cudaGetDevice(&value));
	EXPECT(value, 0);

	OK(cudaGetDeviceProperties(&properties, 0));
	CHECK(*properties.name && properties.totalGlobalMem && properties.multiProcessorCount);
	EXPECT(properties.major, 9);
	EXPECT(properties.warpSize, 32);
	EXPECT(properties.maxThreadsDim[2], 64);
	EXPECT(properties.maxGridSize[0], INT32_MAX);
	EXPECT(properties.maxGridSize[1], 65535);
	EXPECT(properties.sharedMemPerBlock, 48 << 10);
	EXPECT(properties.sharedMemPerBlockOptin, 227 << 10);
	EXPECT(properties.sharedMemPerMultiprocessor, 228 << 10);
	EXPECT(properties.totalConstMem, 64 << 10);
	EXPECT(properties.regsPerBlock, 64 << 10);
	EXPECT(properties.unifiedAddressing, 1);
	EXPECT(properties.multiProcessorCount, attribute(cudaDevAttrMultiProcessorCount));
	EXPECT(properties.l2CacheSize, attribute(cudaDevAttrL2CacheSize));

	OK(cudaDeviceGetPCIBusId(bus_id, sizeof(bus_id), 0));
	value = -1;
	OK(cudaDeviceGetByPCIBusId(&value, bus_id));
	EXPECT(value, 0);

	EXPECT(cudaGetDeviceProperties(&properties, count), cudaErrorInvalidDevice);
	EXPECT(cudaGetDeviceProperties(NULL, 0), cudaErrorInvalidValue);
	EXPECT(cudaDeviceGetAttribute(&value, 9999, 0), cudaErrorInvalidValue);
	EXPECT(cudaSetDevice(count), cudaErrorInvalidDevice);
	EXPECT(cudaSetDevice(-1), cudaErrorInvalidDevice);
	OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
	EXPECT(active, 0);
}

static void expect_no_error(void *data)
{
	(void)data;
	EXPECT(cudaPeekAtLastError(), cudaSuccess);
}

TEST(the_last_error_belongs_to_its_thread_until_it_is_read)
{
	int count;

	EXPECT(cudaSetDevice(-1), cudaErrorInvalidDevice);
	OK(cudaGetDeviceCount(&count));
	on_thread(expect_no_error, NULL);
	EXPECT(cudaPeekAtLastError(), cudaErrorInvalidDevice);
	EXPECT(cudaGetLastError(), cudaErrorInvalidDevice);
	EXPECT(cudaGetLastError(), cudaSuccess);

	OK(strcmp(cudaGetErrorName(cudaSuccess), "cudaSuccess"));
	OK(strcmp(cudaGetErrorName(cudaErrorIllegalAddress), "cudaErrorIllegalAddress"));
	OK(strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
	OK(strcmp(cudaGetErrorString(12345), "unrecognized error code"));
}

TEST(settings_last_until_a_reset)
{
	struct cudaPointerAttributes attributes;
	enum cudaFuncCache cache;
	unsigned int flags;
	size_t stack;
	void *memory;

	OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
	OK(cudaMalloc(&memory, 64));
	OK(cudaGetDeviceFlags(&flags));
	EXPECT(flags, cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
	EXPECT(cudaSetDeviceFlags(1U << 20), cudaErrorInvalidValue);
	OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
	OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
	EXPECT(stack, 2048);
	OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
	OK(cudaDeviceGetCacheConfig(&cache));
	EXPECT(cache, cudaFuncCachePreferL1);
	OK(cudaProfilerStart());
	OK(cudaProfilerStop());

	OK(cudaDeviceReset());
	OK(cudaPointerGetAttributes(&attributes, memory));
	EXPECT(attributes.type, cudaMemoryTypeUnregistered);
	OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
	EXPECT(stack, 1024);
}

static CUcontext context_of_new_memory(void)
{
	CUcontext context;
	void *memory;

	OK(cudaMalloc(&memory, 64));
	OK(cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, (CUdeviceptr)memory));
	OK(cuMemFree((CUdeviceptr)memory));
	return context;
}

static void expect_context(void *context)
{
	CHECK(context_of_new_memory() == context);
}

TEST(the_runtime_uses_the_current_context_or_else_the_primary)
{
	CUcontext primary, created, current;

	OK(cudaFree(NULL));
	OK(cuCtxGetCurrent(&current));
	OK(cuDevicePrimaryCtxRetain(&primary, 0));
	CHECK(current == primary);
	OK(cuDevicePrimaryCtxRelease(0));

	OK(cuCtxCreate(&created, NULL, 0, 0));
	expect_context(created);
	on_thread(expect_context, primary);
	OK(cudaSetDevice(0));
	expect_context(primary);
}
