// SPDX-License-Identifier: MIT
/* Calls that query, configure or wait for one context. */
#include "libgpu/cuda/driver/driver.h"

enum {
	CONTEXT_API_VERSION = 3020 /* that of every context with 64-bit pointers */
};

CUresult named_or_current(CUcontext *context)
{
	if (!*context)
		return context_get(context);
	TRY(context_check(*context));
	return (*context)->gpu ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxSynchronize_v2(CUcontext context)
{
	return named_or_current(&context) ?:
		       result_of(gpu_capture_guard(context->gpu) ?: gpu_context_wait(context->gpu));
}

CUresult cuCtxSynchronize(void)
{
	return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
	return named_or_current(&context) ?: answer(device, context->device);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
	return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
	return named_or_current(&context) ?: answer(id, context->id);
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned int *version)
{
	return named_or_current(&context) ?: answer(version, CONTEXT_API_VERSION);
}

CUresult cuCtxGetFlags(unsigned int *flags)
{
	CUcontext context;

	return context_get(&context) ?: answer(flags, context->flags);
}

CUresult cuCtxSetFlags(unsigned int flags)
{
	CUcontext context;

	TRY(context_get(&context) ?: context_check_flags(flags));
	context->flags = flags;
	return CUDA_SUCCESS;
}

static CUresult check_limit(CUlimit limit)
{
	if (limit >= CU_LIMIT_MAX)
		return CUDA_ERROR_INVALID_VALUE;
	return limit <= CU_LIMIT_MALLOC_HEAP_SIZE || limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE ?
		       CUDA_SUCCESS :
		       CUDA_ERROR_UNSUPPORTED_LIMIT;
}

static gpu_limit native_limit(CUlimit limit)
{
	return limit == CU_LIMIT_MALLOC_HEAP_SIZE ? GPU_LIMIT_MALLOC_HEAP : GPU_LIMIT_PRINTF_BUFFER;
}

static CUresult limit_result(gpu_status status)
{
	return status == GPU_ERROR_NOT_SUPPORTED ? CUDA_ERROR_UNSUPPORTED_LIMIT : result_of(status);
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
	CUcontext context;

	TRY(context_get(&context) ?: check_limit(limit));
	if (!value)
		return CUDA_ERROR_INVALID_VALUE;
	if (limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE)
		return answer(value, 0);
	if (limit == CU_LIMIT_STACK_SIZE)
		return result_of(gpu_context_stack_size(context->gpu, value));
	return limit_result(gpu_context_limit(context->gpu, native_limit(limit), value));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
	CUcontext context;

	TRY(context_get(&context) ?: check_limit(limit));
	/* CUDA lets this one be clamped, and the device's attributes give 0 as its most. */
	if (limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE)
		return CUDA_SUCCESS;
	if (limit == CU_LIMIT_STACK_SIZE)
		return result_of(gpu_context_set_stack_size(context->gpu, value));
	return limit_result(gpu_context_set_limit(context->gpu, native_limit(limit), value));
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *config)
{
	CUcontext context;

	return context_get(&context) ?: answer(config, context->cache_config);
}

/* CUDA defines this as a preference. libgpu sizes the cache for each launch. */
CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
	CUcontext context;

	TRY(context_get(&context));
	if (config > CU_FUNC_CACHE_PREFER_EQUAL)
		return CUDA_ERROR_INVALID_VALUE;
	context->cache_config = config;
	return CUDA_SUCCESS;
}

/* The banks of shared memory have one width, so CUDA defines choosing another to do nothing. */
CUresult cuCtxGetSharedMemConfig(CUsharedconfig *config)
{
	CUcontext context;

	return context_get(&context) ?: answer(config, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config)
{
	if (config > CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE)
		return CUDA_ERROR_INVALID_VALUE;
	return cuCtxGetSharedMemConfig(&config);
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig config)
{
	return cuFuncLoad(function) ?: cuCtxSetSharedMemConfig(config);
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
	CUcontext context;

	TRY(context_get(&context));
	if (least)
		*least = 0;
	if (greatest)
		*greatest = -GPU_PRIORITY_MAX;
	return CUDA_SUCCESS;
}

/* With no profiler attached, CUDA defines these two to do nothing. */
CUresult cuProfilerStart(void)
{
	CUcontext context;

	return context_get(&context);
}

CUresult cuProfilerStop(void)
{
	return cuProfilerStart();
}
