// SPDX-License-Identifier: MIT
/* Initialisation, contexts, memory and entry points in the driver API. */
#include <cuda.h>
#include <string.h>

#include "selftests/cuda/support.h"

static CUcontext current(void)
{
	CUcontext context;

	OK(cuCtxGetCurrent(&context));
	return context;
}

TEST(calls_need_init_and_a_context)
{
	const char *text;
	CUdeviceptr memory;
	CUdevice device;
	int count;

	EXPECT(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
	EXPECT(cuMemAlloc(&memory, 64), CUDA_ERROR_NOT_INITIALIZED);
	OK(cuGetErrorName(CUDA_ERROR_NOT_READY, &text));
	OK(strcmp(text, "CUDA_ERROR_NOT_READY"));
	OK(cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &text));
	OK(strcmp(text, "invalid argument"));
	EXPECT(cuGetErrorString(12345, &text), CUDA_ERROR_INVALID_VALUE);

	EXPECT(cuInit(1), CUDA_ERROR_INVALID_VALUE);
	OK(cuInit(0));
	OK(cuDeviceGetCount(&count));
	EXPECT(cuDeviceGet(&device, count), CUDA_ERROR_INVALID_DEVICE);
	EXPECT(current(), NULL);
	EXPECT(cuMemAlloc(&memory, 64), CUDA_ERROR_INVALID_CONTEXT);
	EXPECT(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
	EXPECT(cuCtxPopCurrent(NULL), CUDA_ERROR_INVALID_CONTEXT);
}

static void destroy_elsewhere(void *context)
{
	EXPECT(current(), NULL);
	OK(cuCtxDestroy(context));
}

TEST(contexts_form_a_stack_on_each_thread)
{
	CUcontext first, second, found;
	unsigned int flags;
	CUstream stream;

	OK(cuInit(0));
	OK(cuCtxCreate(&first, NULL, CU_CTX_SCHED_YIELD, 0));
	OK(cuCtxGetFlags(&flags));
	EXPECT(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_YIELD);
	OK(cuStreamCreate(&stream, 0));
	OK(cuCtxCreate(&second, NULL, 0, 0));
	EXPECT(current(), second);
	OK(cuStreamGetCtx(stream, &found));
	EXPECT(found, first);

	OK(cuCtxPopCurrent(&found));
	EXPECT(found, second);
	EXPECT(current(), first);
	OK(cuCtxPushCurrent(first));
	OK(cuCtxSetCurrent(second));
	OK(cuCtxDestroy(second));
	EXPECT(current(), first);

	on_thread(destroy_elsewhere, first);
	EXPECT(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
	OK(cuCtxSetCurrent(NULL));
	EXPECT(current(), NULL);
}

static bool primary_is_active(void)
{
	unsigned int flags;
	int active;

	OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
	return active;
}

TEST(the_primary_context_is_counted)
{
	CUcontext primary, again;

	OK(cuInit(0));
	CHECK(!primary_is_active());
	OK(cuDevicePrimaryCtxRetain(&primary, 0));
	OK(cuDevicePrimaryCtxRetain(&again, 0));
	EXPECT(again, primary);
	EXPECT(current(), NULL);
	OK(cuDevicePrimaryCtxRelease(0));
	CHECK(primary_is_active());
	OK(cuDevicePrimaryCtxRelease(0));
	CHECK(!primary_is_active());
	EXPECT(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(memory_is_filled_copied_and_described)
{
	const uint8_t want[12] = { 1, 2, 3, 4, 5, 6, 5, 6, 1, 7, 3, 4 };
	CUdeviceptr memory, copy, base;
	unsigned int type;
	CUcontext context;
	uint8_t got[12];
	size_t size;

	OK(cuInit(0));
	OK(cuCtxCreate(&context, NULL, 0, 0));
	OK(cuMemAlloc(&memory, 1000));
	OK(cuMemAlloc(&copy, 12));
	OK(cuMemsetD32(memory, 0x04030201, 250));
	OK(cuMemsetD16Async(memory + 4, 0x0605, 2, NULL));
	OK(cuMemsetD8(memory + 9, 7, 1));
	OK(cuMemcpyDtoD(copy, memory, 12));
	OK(cuMemcpy((CUdeviceptr)got, copy, 12));
	OK(memcmp(got, want, 12));
	EXPECT(cuMemsetD32(memory + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
	EXPECT(cuMemAlloc(&base, 0), CUDA_ERROR_INVALID_VALUE);

	OK(cuMemGetAddressRange(&base, &size, memory + 999));
	EXPECT(base, memory);
	EXPECT(size, 1000);
	OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
	EXPECT(type, CU_MEMORYTYPE_DEVICE);
	EXPECT(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)got),
	       CUDA_ERROR_INVALID_VALUE);
}

static void *look_up(const char *name, int version, int flags, int outcome)
{
	CUdriverProcAddressQueryResult got;
	void *address;

	OK(cuGetProcAddress(name, &address, version, flags, &got));
	EXPECT(got, outcome);
	return address;
}

TEST(entry_points_are_found_by_name_and_version)
{
	const int found = CU_GET_PROC_ADDRESS_SUCCESS;
	const int per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
	CUresult (*create_v2)(CUcontext *, unsigned int, CUdevice);
	__typeof__(cuStreamGetId) *get_id;
	unsigned long long id, own_id;
	CUcontext context = NULL;
	void *address;

	OK(cuInit(0));
	create_v2 = look_up("cuCtxCreate", 11000, 0, found);
	OK(create_v2(&context, 0, 0));
	EXPECT(current(), context);
	get_id = look_up("cuStreamGetId", CUDA_VERSION, per_thread, found);
	OK(get_id(NULL, &id));
	OK(cuStreamGetId(CU_STREAM_PER_THREAD, &own_id));
	EXPECT(id, own_id);

	CHECK(look_up("cuGraphLaunch", CUDA_VERSION, 0, found));
	CHECK(!look_up("cuGraphLaunch", 9000, 0, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));
	CHECK(!look_up("malloc", CUDA_VERSION, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
	EXPECT(cuGetProcAddress("cuInit", &address, 99000, 0, NULL), CUDA_ERROR_INVALID_VALUE);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

TEST(context_lasts_until_its_last_user_detaches)
{
	CUcontext context, attached;
	CUdeviceptr memory;

	OK(cuInit(0));
	OK(cuCtxCreate(&context, NULL, 0, 0));
	OK(cuCtxAttach(&attached, 0));
	CHECK(attached == context);
	OK(cuCtxDetach(context));
	OK(cuMemAlloc(&memory, 64));
	OK(cuCtxDetach(context));
	EXPECT(current(), NULL);
}

TEST(old_properties_are_the_attributes)
{
	CUdevprop properties;
	int clock;

	OK(cuInit(0));
	OK(cuDeviceGetProperties(&properties, 0));
	OK(cuDeviceGetAttribute(&clock, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 0));
	EXPECT(properties.clockRate, clock);
	EXPECT(properties.maxThreadsDim[2], 64);
	EXPECT(properties.SIMDWidth, 32);
	EXPECT(properties.textureAlign, 512);
}
