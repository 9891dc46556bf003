// SPDX-License-Identifier: MIT
/* What a pointer points to. */
#include <string.h>

#include "libgpu/cuda/driver/driver.h"

static CUresult describe(const void *pointer, gpu_memory_info *info)
{
	TRY(check_initialized());
	return gpu_memory_describe(pointer, info) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static bool is_pinned(const gpu_memory_info *info)
{
	return info->kind == GPU_MEMORY_HOST || info->kind == GPU_MEMORY_REGISTERED;
}

static CUresult describe_host(const void *pointer, gpu_memory_info *info)
{
	TRY(describe(pointer, info));
	return is_pinned(info) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* What kernels use for @pointer, or 0. */
static CUdeviceptr device_address(const gpu_memory_info *info, CUdeviceptr pointer)
{
	if (!info->device_base)
		return 0;
	return (CUdeviceptr)info->device_base + (pointer - (CUdeviceptr)info->base);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *device, void *host, unsigned int flags)
{
	gpu_memory_info info;

	TRY(describe_host(host, &info));
	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	if (!info.device_base)
		return heddle_unsupported("a device pointer to memory that could not be pinned");
	return answer(device, device_address(&info, (CUdeviceptr)host));
}

CUresult cuMemHostGetFlags(unsigned int *flags, void *host)
{
	gpu_memory_info info;

	TRY(describe_host(host, &info));
	return answer(flags, info.tag | (info.device_base ? CU_MEMHOSTALLOC_DEVICEMAP : 0));
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr pointer)
{
	gpu_memory_info info;

	if (describe((void *)pointer, &info))
		return check_initialized() ?: CUDA_ERROR_NOT_FOUND;
	if (base)
		*base = (CUdeviceptr)info.base;
	if (size)
		*size = info.size;
	return CUDA_SUCCESS;
}

/* An @info of zeros stands for memory that CUDA does not know, and gives the default values. */
static CUresult get_attribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer,
			      const gpu_memory_info *info)
{
	CUcontext context = info->context ? context_of(info->context) : NULL;
	bool on_host = info->kind != GPU_MEMORY_DEVICE, known = info->context;

	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		return answer((CUcontext *)data, context);
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		return answer((unsigned int *)data, is_pinned(info) ?
							    CU_MEMORYTYPE_HOST :
							    (known ? CU_MEMORYTYPE_DEVICE : 0));
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		return answer((CUdeviceptr *)data, device_address(info, pointer));
	case CU_POINTER_ATTRIBUTE_HOST_POINTER:
		return answer((void **)data, on_host || !known ? (void *)pointer : NULL);
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		return answer((int *)data, context ? context->device : CU_DEVICE_INVALID);
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		return answer((void **)data, info->base);
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		return answer((size_t *)data, info->size);
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
		return answer((unsigned int *)data, info->kind == GPU_MEMORY_MANAGED);
	/* CUDA calls these booleans. One byte is right for a bool, and for an int set to 0. */
	case CU_POINTER_ATTRIBUTE_MAPPED:
		return answer((bool *)data, known);
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
	case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
	case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
		return answer((bool *)data, false);
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		return answer((CUmemoryPool *)data, pool_of(info));
	default:
		if (attribute < 1 || attribute > CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE)
			return CUDA_ERROR_INVALID_VALUE;
		tell_once("pointer attribute %d is not supported", attribute);
		return CUDA_ERROR_NOT_SUPPORTED;
	}
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
	gpu_memory_info info;

	TRY(describe((void *)pointer, &info));
	if ((attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && info.kind == GPU_MEMORY_DEVICE) ||
	    (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && !info.device_base))
		return CUDA_ERROR_INVALID_VALUE;
	return get_attribute(data, attribute, pointer, &info);
}

CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute *attributes, void **data,
				CUdeviceptr pointer)
{
	gpu_memory_info info;

	TRY(check_initialized());
	if (!count || !attributes || !data)
		return CUDA_ERROR_INVALID_VALUE;
	if (gpu_memory_describe((void *)pointer, &info))
		memset(&info, 0, sizeof(info));
	for (unsigned int i = 0; i < count; i++)
		TRY(get_attribute(data[i], attributes[i], pointer, &info));
	return CUDA_SUCCESS;
}
