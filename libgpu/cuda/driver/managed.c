// SPDX-License-Identifier: MIT
/* Managed memory. The CPU and kernels may always use it together, so attaching it changes nothing.
 */
#include "libgpu/cuda/driver/driver.h"

CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t size, unsigned int flags)
{
	CUcontext context;

	TRY(context_get(&context));
	if (!pointer || !size || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_alloc(context->gpu, GPU_MEMORY_MANAGED, size, (void **)pointer));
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

static CUresult prefetch(CUstream handle, CUdeviceptr pointer, size_t size, CUmemLocation to,
			 unsigned int flags)
{
	bool to_device = to.type == CU_MEM_LOCATION_TYPE_DEVICE;
	gpu_stream *stream;

	TRY(stream_get(handle, &stream));
	if (flags || to.type < CU_MEM_LOCATION_TYPE_DEVICE ||
	    to.type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
		return CUDA_ERROR_INVALID_VALUE;
	if (to_device)
		TRY(device_check(to.id));
	return result_of(gpu_prefetch(stream, (void *)pointer, size,
				      to_device ? GPU_MEMORY_DEVICE : GPU_MEMORY_HOST));
}

static CUmemLocation location_of(CUdevice device)
{
	return (CUmemLocation){ device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST :
							  CU_MEM_LOCATION_TYPE_DEVICE,
				device };
}

DRIVER_TWINS(cuMemPrefetchAsync_v2, _ptsz,
	     (CUdeviceptr pointer, size_t size, CUmemLocation to, unsigned int flags,
	      CUstream stream),
	     prefetch(or_default(stream), pointer, size, to, flags))
DRIVER_TWINS(cuMemPrefetchAsync, _ptsz,
	     (CUdeviceptr pointer, size_t size, CUdevice to, CUstream stream),
	     prefetch(or_default(stream), pointer, size, location_of(to), 0))

/* Advice may only change speed, and here it does not. */
CUresult cuMemAdvise_v2(CUdeviceptr pointer, size_t size, CUmem_advise advice,
			__unused CUmemLocation where)
{
	if (!size || advice < CU_MEM_ADVISE_SET_READ_MOSTLY ||
	    advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
		return CUDA_ERROR_INVALID_VALUE;
	return check_managed(pointer, size);
}

CUresult cuMemAdvise(CUdeviceptr pointer, size_t size, CUmem_advise advice, CUdevice where)
{
	return cuMemAdvise_v2(pointer, size, advice, location_of(where));
}
