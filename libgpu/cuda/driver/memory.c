// SPDX-License-Identifier: MIT
/* Allocation and registration. */
#include "libgpu/cuda/driver/memory.h"

static CUresult allocate(gpu_memory_kind kind, size_t size, void **pointer)
{
	CUcontext context;

	TRY(context_get(&context));
	if (!pointer || !size)
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_capture_guard(NULL) ?: gpu_alloc(context->gpu, kind, size, pointer));
}

CUresult memory_drop(const gpu_memory_info *info)
{
	if (info->kind == GPU_MEMORY_MANAGED)
		advice_forget(info);
	if (gpu_free(info->base) && gpu_memory_close(info->base))
		return CUDA_ERROR_INVALID_VALUE;
	pool_note_free(info);
	return CUDA_SUCCESS;
}

/* Programs rely on a free to wait for earlier work, and to report its fault. */
static CUresult release(gpu_memory_kind kind, void *pointer)
{
	gpu_memory_info info;
	CUcontext context;

	if (!pointer)
		return context_get(&context) ?: result_of(gpu_context_status(context->gpu));
	if (gpu_memory_describe(pointer, &info) || info.base != pointer || !info.context ||
	    (info.kind == GPU_MEMORY_MANAGED || pool_of(&info) ? GPU_MEMORY_DEVICE : info.kind) !=
		    kind)
		return check_initialized() ?: CUDA_ERROR_INVALID_VALUE;
	TRY(result_of(gpu_capture_guard(NULL)));
	TRY(result_of(gpu_context_wait(info.context) ?: gpu_memory_wait_for_peers(pointer)));
	return memory_drop(&info);
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t size)
{
	return allocate(GPU_MEMORY_DEVICE, size, (void **)pointer);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *pointer, size_t *pitch, size_t width, size_t height,
			    unsigned int element_size)
{
	size_t row = align_up(width, PITCH_ALIGNMENT), size;

	if (!pitch || (element_size != 4 && element_size != 8 && element_size != 16))
		return CUDA_ERROR_INVALID_VALUE;
	if (row < width || __builtin_mul_overflow(row, height, &size))
		return CUDA_ERROR_OUT_OF_MEMORY;
	return cuMemAlloc_v2(pointer, size) ?: answer(pitch, row);
}

CUresult cuMemFree_v2(CUdeviceptr pointer)
{
	return release(GPU_MEMORY_DEVICE, (void *)pointer);
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
	CUcontext context;
	size_t unwanted;

	TRY(context_get(&context));
	return result_of(
		gpu_memory_usage(context->gpu, free_bytes ?: &unwanted, total_bytes ?: &unwanted));
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned int flags)
{
	if (flags &
	    ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED))
		return CUDA_ERROR_INVALID_VALUE;
	TRY(allocate(GPU_MEMORY_HOST, size, pointer));
	return flags ? result_of(gpu_memory_set_tag(*pointer, flags)) : CUDA_SUCCESS;
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size)
{
	return cuMemHostAlloc(pointer, size, 0);
}

CUresult cuMemFreeHost(void *pointer)
{
	return release(GPU_MEMORY_HOST, pointer);
}

CUresult cuMemHostRegister_v2(void *pointer, size_t size, unsigned int flags)
{
	const unsigned int known = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
	const unsigned int lacking = CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY;
	CUcontext context;

	TRY(context_get(&context));
	if (!pointer || !size || flags & ~(known | lacking))
		return CUDA_ERROR_INVALID_VALUE;
	if (flags & lacking)
		return heddle_unsupported("registering read-only or I/O memory");
	TRY(result_of(gpu_host_register(context->gpu, pointer, size)));
	return result_of(gpu_memory_set_tag(pointer, flags));
}
OLDER_NAME(cuMemHostRegister, cuMemHostRegister_v2);

CUresult cuMemHostUnregister(void *pointer)
{
	gpu_memory_info info;

	TRY(check_initialized());
	if (!gpu_memory_describe(pointer, &info) && info.kind == GPU_MEMORY_REGISTERED)
		TRY(result_of(gpu_memory_wait_for_peers(pointer)));
	return pointer ? result_of(gpu_host_unregister(pointer)) : CUDA_ERROR_INVALID_VALUE;
}
