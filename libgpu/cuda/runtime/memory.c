// SPDX-License-Identifier: MIT
/* Allocation, registration and pointer attributes. */
#include <string.h>

#include "libgpu/cuda/runtime/runtime.h"

/* Unlike the driver API, the runtime answers a request for no bytes with NULL. */
static CUresult allocate_nothing(void **pointer)
{
	if (!pointer)
		return CUDA_ERROR_INVALID_VALUE;
	*pointer = NULL;
	return cuMemFree_v2(0);
}

static CUresult allocate_rows(void **pointer, size_t *pitch, size_t width, size_t height)
{
	if (width && height)
		return cuMemAllocPitch_v2((CUdeviceptr *)pointer, pitch, width, height,
					  sizeof(int));
	if (!pitch)
		return CUDA_ERROR_INVALID_VALUE;
	*pitch = 0;
	return allocate_nothing(pointer);
}

FORWARD(cudaMalloc, (void **pointer, size_t size),
	size ? cuMemAlloc_v2((CUdeviceptr *)pointer, size) : allocate_nothing(pointer))
FORWARD(cudaMallocPitch, (void **pointer, size_t *pitch, size_t width, size_t height),
	allocate_rows(pointer, pitch, width, height))
FORWARD(cudaFree, (void *pointer), cuMemFree_v2((CUdeviceptr)pointer))
FORWARD(cudaMemGetInfo, (size_t *free_bytes, size_t *total_bytes),
	cuMemGetInfo_v2(free_bytes, total_bytes))

FORWARD(cudaHostAlloc, (void **pointer, size_t size, unsigned int flags),
	size ? cuMemHostAlloc(pointer, size, flags) : allocate_nothing(pointer))
FORWARD(cudaMallocHost, (void **pointer, size_t size),
	size ? cuMemAllocHost_v2(pointer, size) : allocate_nothing(pointer))
FORWARD(cudaFreeHost, (void *pointer), cuMemFreeHost(pointer))
FORWARD(cudaHostRegister, (void *pointer, size_t size, unsigned int flags),
	cuMemHostRegister_v2(pointer, size, flags))
FORWARD(cudaHostUnregister, (void *pointer), cuMemHostUnregister(pointer))
FORWARD(cudaHostGetDevicePointer, (void **device, void *host, unsigned int flags),
	cuMemHostGetDevicePointer_v2((CUdeviceptr *)device, host, flags))
FORWARD(cudaHostGetFlags, (unsigned int *flags, void *host), cuMemHostGetFlags(flags, host))

static CUmemLocation location_of(struct cudaMemLocation location)
{
	return (CUmemLocation){ .type = (CUmemLocationType)location.type, .id = location.id };
}

FORWARD(cudaMallocManaged, (void **pointer, size_t size, unsigned int flags),
	size ? cuMemAllocManaged((CUdeviceptr *)pointer, size, flags) : allocate_nothing(pointer))
FORWARD_TWINS(cudaMemPrefetchAsync, _ptsz,
	      (const void *pointer, size_t size, struct cudaMemLocation to, unsigned int flags,
	       cudaStream_t stream),
	      cuMemPrefetchAsync_v2((CUdeviceptr)pointer, size, location_of(to), flags,
				    or_default(stream)))
FORWARD(cudaMemAdvise,
	(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
	 struct cudaMemLocation where),
	cuMemAdvise_v2((CUdeviceptr)pointer, size, (CUmem_advise)advice, location_of(where)))
FORWARD(cudaMemRangeGetAttribute,
	(void *data, size_t data_size, enum cudaMemRangeAttribute attribute, const void *pointer,
	 size_t size),
	cuMemRangeGetAttribute(data, data_size, (CUmem_range_attribute)attribute,
			       (CUdeviceptr)pointer, size))
FORWARD(cudaMemRangeGetAttributes,
	(void **data, size_t *sizes, enum cudaMemRangeAttribute *attributes, size_t count,
	 const void *pointer, size_t size),
	cuMemRangeGetAttributes(data, sizes, (CUmem_range_attribute *)attributes, count,
				(CUdeviceptr)pointer, size))

#define PREFETCH_BATCH(name)                                                                   \
	FORWARD_TWINS(cuda##name, _ptsz,                                                       \
		      (void **pointers, size_t *sizes, size_t count,                           \
		       struct cudaMemLocation *places, size_t *firsts, size_t place_count,     \
		       unsigned long long flags, cudaStream_t stream),                         \
		      cu##name((CUdeviceptr *)pointers, sizes, count, (CUmemLocation *)places, \
			       firsts, place_count, flags, or_default(stream)))

PREFETCH_BATCH(MemPrefetchBatchAsync)
PREFETCH_BATCH(MemDiscardAndPrefetchBatchAsync)
FORWARD_TWINS(cudaMemDiscardBatchAsync, _ptsz,
	      (void **pointers, size_t *sizes, size_t count, unsigned long long flags,
	       cudaStream_t stream),
	      cuMemDiscardBatchAsync((CUdeviceptr *)pointers, sizes, count, flags,
				     or_default(stream)))
FORWARD_TWINS(cudaStreamAttachMemAsync, _ptsz,
	      (cudaStream_t stream, void *pointer, size_t size, unsigned int flags),
	      cuStreamAttachMemAsync(or_default(stream), (CUdeviceptr)pointer, size, flags))

static CUresult get_attributes(struct cudaPointerAttributes *to, const void *pointer)
{
	CUpointer_attribute names[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
					CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
					CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
					CU_POINTER_ATTRIBUTE_HOST_POINTER,
					CU_POINTER_ATTRIBUTE_IS_MANAGED };
	unsigned int managed = 0;
	CUresult result;

	if (!to)
		return CUDA_ERROR_INVALID_VALUE;
	memset(to, 0, sizeof(*to));
	result = cuPointerGetAttributes(ARRAY_SIZE(names), names,
					(void *[]){ &to->type, &to->device, &to->devicePointer,
						    &to->hostPointer, &managed },
					(CUdeviceptr)pointer);
	if (managed)
		to->type = cudaMemoryTypeManaged;
	return result;
}

FORWARD(cudaPointerGetAttributes, (struct cudaPointerAttributes * attributes, const void *pointer),
	get_attributes(attributes, pointer))
FORWARD(cudaGetSymbolAddress, (void **address, const void *symbol),
	registry_variable(symbol, (CUdeviceptr *)address, NULL))
FORWARD(cudaGetSymbolSize, (size_t *size, const void *symbol),
	registry_variable(symbol, NULL, size))

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
						   enum cudaChannelFormatKind kind)
{
	return (struct cudaChannelFormatDesc){ x, y, z, w, kind };
}
