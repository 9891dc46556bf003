// SPDX-License-Identifier: MIT
/* Managed memory. The CPU and kernels may always share it, so attaching it changes nothing. */
#include <string.h>

#include "libgpu/cuda/driver/memory.h"

CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t size, unsigned int flags)
{
	const gpu_device_info *device;
	CUcontext context;

	TRY(context_get(&context));
	if (!pointer || !size || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
		return CUDA_ERROR_INVALID_VALUE;
	TRY(device_describe(context->device, &device));
	TRY(result_of(gpu_alloc_with(context->gpu, GPU_MEMORY_MANAGED, size, GPU_ALLOC_PORTABLE,
				     (void **)pointer)));
	/* Programs count on a new flag to be 0, and pinned memory may have staged a copy. */
	if (!device->pages_managed_memory && size <= 64 * KiB)
		memset((void *)*pointer, 0, size);
	return CUDA_SUCCESS;
}

static CUresult check_managed(CUdeviceptr pointer, size_t size)
{
	gpu_memory_info info;

	TRY(check_initialized());
	if (gpu_memory_describe((void *)pointer, &info) || info.kind != GPU_MEMORY_MANAGED ||
	    !range_fits(pointer - (CUdeviceptr)info.base, size, info.size))
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

static CUresult attach(CUstream handle, CUdeviceptr pointer, size_t size, unsigned int flags)
{
	gpu_stream_info info;
	gpu_stream *stream;

	TRY(stream_get(handle, &stream));
	TRY(result_of(gpu_stream_describe(stream, &info)));
	if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST &&
	    (flags != CU_MEM_ATTACH_SINGLE || handle == CU_STREAM_LEGACY))
		return CUDA_ERROR_INVALID_VALUE;
	return check_managed(pointer, size);
}

DRIVER_TWINS(cuStreamAttachMemAsync, _ptsz,
	     (CUstream stream, CUdeviceptr pointer, size_t size, unsigned int flags),
	     attach(or_default(stream), pointer, size, flags))
