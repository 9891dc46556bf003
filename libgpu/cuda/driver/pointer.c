// SPDX-License-Identifier: MIT
/* What a pointer points to. */
#include <string.h>

#include "libgpu/cuda/driver/memory.h"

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

/* Whether @pointer is the address for kernels of registered memory that has two. */
static bool is_alias(const gpu_memory_info *info, CUdeviceptr pointer)
{
	return info->size && pointer - (CUdeviceptr)info->base >= info->size;
}

static char *base_of(const gpu_memory_info *info, CUdeviceptr pointer)
{
	return is_alias(info, pointer) ? info->device_base : info->base;
}

/* @pointer, moved to the same offset from @base; or 0 if there is no such base. */
static CUdeviceptr rebase(const gpu_memory_info *info, CUdeviceptr pointer, const void *base)
{
	return base ? (CUdeviceptr)base + (pointer - (CUdeviceptr)base_of(info, pointer)) : 0;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *device, void *host, unsigned int flags)
{
	gpu_memory_info info;

	TRY(describe_host(host, &info));
	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	/* It was not registered for kernels. tinygrad asks all the same, and only copies. */
	if (!info.device_base && !(info.tag & CU_MEMHOSTREGISTER_DEVICEMAP))
		return answer(device, (CUdeviceptr)host);
	if (!info.device_base)
		return heddle_unsupported("a device pointer to memory that could not be pinned");
	return answer(device, rebase(&info, (CUdeviceptr)host, info.device_base));
}

CUresult cuMemHostGetFlags(unsigned int *flags, void *host)
{
	gpu_memory_info info;

	TRY(describe_host(host, &info));
	return answer(flags, (info.tag & TAG_HOST_FLAGS) |
				     (info.device_base ? CU_MEMHOSTALLOC_DEVICEMAP : 0));
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr pointer)
{
	gpu_memory_info info;

	if (describe((void *)pointer, &info))
		return check_initialized() ?: CUDA_ERROR_NOT_FOUND;
	if (base)
		*base = (CUdeviceptr)base_of(&info, pointer);
	if (size)
		*size = info.size;
	return CUDA_SUCCESS;
}

static CUresult get_detail(void *data, CUpointer_attribute attribute, CUdeviceptr pointer,
			   const gpu_memory_info *info)
{
	bool mapping = info->size && !info->context;
	gpu_memory_details it = { 0 };
	CUmemoryPool pool = pool_of(info);

	if (info->size)
		TRY(result_of(gpu_memory_inspect(
			(void *)pointer, current_context ? current_context->gpu : NULL, &it)));
	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		return answer((int *)data,
			      info->size ? device_of_index(it.device) : CU_DEVICE_INVALID);
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		return answer((void **)data, mapping ? it.range_base : base_of(info, pointer));
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		return answer((size_t *)data, it.range_size);
	case CU_POINTER_ATTRIBUTE_BUFFER_ID:
		return answer((u64 *)data, it.id);
	case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
		return answer((u64 *)data, it.pages_id);
	case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
		return answer((void **)data, it.pages_base);
	case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
		return answer((size_t *)data, it.pages_size);
	case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
		return answer((unsigned int *)data, it.access);
	case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
		return answer((unsigned int *)data,
			      (mapping && it.exportable) || (pool && pool->handle_types) ?
				      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR :
				      0);
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
		return answer((bool *)data, it.exportable && !it.imported && !mapping && !pool);
	case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
		return heddle_unsupported("a pointer's tokens for other kernel drivers");
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

/* An @info of zeros stands for memory that CUDA does not know, and gives the default values. */
static CUresult get_attribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer,
			      const gpu_memory_info *info)
{
	CUcontext context = info->context ? context_of(info->context) : NULL;
	bool on_host = info->kind != GPU_MEMORY_DEVICE, known = info->size;

	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		return answer((CUcontext *)data, context);
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		return answer((unsigned int *)data, is_pinned(info) ?
							    CU_MEMORYTYPE_HOST :
							    (known ? CU_MEMORYTYPE_DEVICE : 0));
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		return answer((CUdeviceptr *)data, rebase(info, pointer, info->device_base));
	case CU_POINTER_ATTRIBUTE_HOST_POINTER:
		return answer((CUdeviceptr *)data,
			      known ? rebase(info, pointer, on_host ? info->base : NULL) : pointer);
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		return context ? answer((int *)data, context->device) :
				 get_detail(data, attribute, pointer, info);
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
		return answer((unsigned int *)data, info->kind == GPU_MEMORY_MANAGED);
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		return answer((CUmemoryPool *)data, pool_of(info));
	/* CUDA calls these booleans. One byte is right for a bool, and for an int set to 0. */
	case CU_POINTER_ATTRIBUTE_MAPPED:
		return answer((bool *)data, known);
	case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
		return answer((bool *)data, info->tag & TAG_SYNC_MEMOPS);
	case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
	case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
		return answer((bool *)data, false);
	default:
		return get_detail(data, attribute, pointer, info);
	}
}

/* It matters only to other devices' DMA, which no memory here is open to. */
CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
			       CUdeviceptr pointer)
{
	gpu_memory_info info;

	TRY(describe((void *)pointer, &info));
	if (!value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
		return CUDA_ERROR_INVALID_VALUE;
	if (!info.context)
		return CUDA_ERROR_NOT_SUPPORTED;
	return result_of(
		gpu_memory_set_tag(info.base, (info.tag & ~TAG_SYNC_MEMOPS) |
						      (*(const u8 *)value ? TAG_SYNC_MEMOPS : 0)));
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
