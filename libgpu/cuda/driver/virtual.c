// SPDX-License-Identifier: MIT
/* Virtual memory. A CUmemGenericAllocationHandle is a gpu_pages. None of this needs a context. */
#include "libgpu/cuda/driver/memory.h"

/* CUDA has no code of its own for a bad handle of this kind. */
static CUresult outcome(gpu_status status)
{
	return status == GPU_ERROR_INVALID_HANDLE ? CUDA_ERROR_INVALID_VALUE : result_of(status);
}

#define STARTED(call) (check_initialized() ?: outcome(call))

static CUresult check_location(CUmemLocation location)
{
	TRY(check_initialized());
	if (location_is_host(location))
		return heddle_unsupported("virtual memory in the host");
	if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
		return CUDA_ERROR_INVALID_VALUE;
	return device_check(location.id);
}

/* Compression and RDMA are requests, and the pages' properties say that they were not granted. */
static CUresult check_properties(const CUmemAllocationProp *properties)
{
	if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
	    properties->win32HandleMetaData)
		return check_initialized() ?: CUDA_ERROR_INVALID_VALUE;
	TRY(check_location(properties->location));
	if (properties->requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
		return CUDA_ERROR_NOT_SUPPORTED;
	return properties->allocFlags.usage ? heddle_unsupported("pages with a special usage") :
					      CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
				       CUmemAllocationGranularity_flags option)
{
	TRY(check_initialized());
	if (!properties || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
		return CUDA_ERROR_INVALID_VALUE;
	return answer(granularity, GPU_PAGE_SIZE);
}

CUresult cuMemAddressReserve(CUdeviceptr *pointer, size_t size, size_t alignment, CUdeviceptr hint,
			     unsigned long long flags)
{
	return flags ? CUDA_ERROR_INVALID_VALUE :
		       STARTED(gpu_address_reserve(size, alignment, (void *)hint,
						   (void **)pointer));
}

CUresult cuMemAddressFree(CUdeviceptr pointer, size_t size)
{
	return STARTED(gpu_address_free((void *)pointer, size));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
		     const CUmemAllocationProp *properties, unsigned long long flags)
{
	TRY(flags ? CUDA_ERROR_INVALID_VALUE : check_properties(properties));
	return outcome(gpu_pages_create(device_index(properties->location.id), size,
					properties->requestedHandleTypes ? GPU_ALLOC_EXPORTABLE : 0,
					(gpu_pages **)handle));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
	return STARTED(gpu_pages_release((gpu_pages *)handle));
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *pointer)
{
	return STARTED(gpu_pages_at(pointer, (gpu_pages **)handle));
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
						CUmemGenericAllocationHandle handle)
{
	gpu_pages_info info;

	TRY(STARTED(gpu_pages_describe((gpu_pages *)handle, &info)));
	return answer(
		properties,
		((CUmemAllocationProp){
			.type = CU_MEM_ALLOCATION_TYPE_PINNED,
			.requestedHandleTypes =
				info.exportable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : 0,
			.location = DEVICE_LOCATION(device_of_index(info.device)),
		}));
}

CUresult cuMemMap(CUdeviceptr pointer, size_t size, size_t offset,
		  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
	return flags ? CUDA_ERROR_INVALID_VALUE :
		       STARTED(gpu_map((void *)pointer, size, (gpu_pages *)handle, offset));
}

CUresult cuMemUnmap(CUdeviceptr pointer, size_t size)
{
	return STARTED(gpu_unmap((void *)pointer, size));
}

CUresult cuMemSetAccess(CUdeviceptr pointer, size_t size, const CUmemAccessDesc *list, size_t count)
{
	if (!list || !count)
		return check_initialized() ?: CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < count; i++)
		TRY(check_location(list[i].location));
	for (size_t i = 0; i < count; i++)
		TRY(outcome(gpu_set_access((void *)pointer, size, device_index(list[i].location.id),
					   (gpu_access)list[i].flags)));
	return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
			CUdeviceptr pointer)
{
	gpu_access access;

	TRY(location ? check_location(*location) : CUDA_ERROR_INVALID_VALUE);
	TRY(outcome(gpu_get_access((void *)pointer, device_index(location->id), &access)));
	return answer(flags, access);
}

CUresult cuMemExportToShareableHandle(void *fd, CUmemGenericAllocationHandle handle,
				      CUmemAllocationHandleType type, unsigned long long flags)
{
	if (flags || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
		return CUDA_ERROR_INVALID_VALUE;
	return STARTED(gpu_pages_export((gpu_pages *)handle, fd));
}

/* Several devices may be able to take the pages, so the current one is asked first. */
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *fd,
					CUmemAllocationHandleType type)
{
	CUdevice first = current_context ? current_context->device : 0;
	gpu_status status = GPU_ERROR_INVALID_VALUE;
	int count;

	TRY(cuDeviceGetCount(&count));
	if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
		return type ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE;
	for (int i = 0; i < count && status == GPU_ERROR_INVALID_VALUE; i++)
		status = gpu_pages_import(device_index((first + i) % count), (intptr_t)fd,
					  (gpu_pages **)handle);
	return outcome(status);
}
