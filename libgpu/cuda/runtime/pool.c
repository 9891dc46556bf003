// SPDX-License-Identifier: MIT
/* Stream-ordered pools. The runtime's handles and properties are the driver's. */
#include "libgpu/cuda/runtime/runtime.h"

static_assert(sizeof(struct cudaMemPoolProps) == sizeof(CUmemPoolProps),
	      "one is cast to the other");

FORWARD(cudaDeviceGetDefaultMemPool, (cudaMemPool_t * pool, int device),
	cuDeviceGetDefaultMemPool(pool, device))
FORWARD(cudaDeviceGetMemPool, (cudaMemPool_t * pool, int device), cuDeviceGetMemPool(pool, device))
FORWARD(cudaDeviceSetMemPool, (int device, cudaMemPool_t pool), cuDeviceSetMemPool(device, pool))
FORWARD(cudaMemPoolCreate, (cudaMemPool_t * pool, const struct cudaMemPoolProps *props),
	cuMemPoolCreate(pool, (const CUmemPoolProps *)props))
FORWARD(cudaMemPoolDestroy, (cudaMemPool_t pool), cuMemPoolDestroy(pool))
FORWARD(cudaMemPoolTrimTo, (cudaMemPool_t pool, size_t keep), cuMemPoolTrimTo(pool, keep))
FORWARD(cudaMemPoolGetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value),
	cuMemPoolGetAttribute(pool, (CUmemPool_attribute)attribute, value))
FORWARD(cudaMemPoolSetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value),
	cuMemPoolSetAttribute(pool, (CUmemPool_attribute)attribute, value))

FORWARD_TWINS(cudaMallocAsync, _ptsz, (void **pointer, size_t size, cudaStream_t stream),
	      cuMemAllocAsync((CUdeviceptr *)pointer, size, or_default(stream)))
FORWARD_TWINS(cudaMallocFromPoolAsync, _ptsz,
	      (void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream),
	      cuMemAllocFromPoolAsync((CUdeviceptr *)pointer, size, pool, or_default(stream)))
FORWARD_TWINS(cudaFreeAsync, _ptsz, (void *pointer, cudaStream_t stream),
	      cuMemFreeAsync((CUdeviceptr)pointer, or_default(stream)))

FORWARD(cudaMemPoolSetAccess,
	(cudaMemPool_t pool, const struct cudaMemAccessDesc *list, size_t count),
	cuMemPoolSetAccess(pool, (const CUmemAccessDesc *)list, count))
FORWARD(cudaMemPoolGetAccess,
	(enum cudaMemAccessFlags * flags, cudaMemPool_t pool, struct cudaMemLocation *location),
	cuMemPoolGetAccess((CUmemAccess_flags *)flags, pool, (CUmemLocation *)location))
FORWARD(cudaMemGetDefaultMemPool,
	(cudaMemPool_t * pool, struct cudaMemLocation *location, enum cudaMemAllocationType type),
	cuMemGetDefaultMemPool(pool, (CUmemLocation *)location, (CUmemAllocationType)type))
FORWARD(cudaMemGetMemPool,
	(cudaMemPool_t * pool, struct cudaMemLocation *location, enum cudaMemAllocationType type),
	cuMemGetMemPool(pool, (CUmemLocation *)location, (CUmemAllocationType)type))
FORWARD(cudaMemSetMemPool,
	(struct cudaMemLocation * location, enum cudaMemAllocationType type, cudaMemPool_t pool),
	cuMemSetMemPool((CUmemLocation *)location, (CUmemAllocationType)type, pool))

FORWARD(cudaMemPoolExportToShareableHandle,
	(void *fd, cudaMemPool_t pool, enum cudaMemAllocationHandleType type, unsigned int flags),
	cuMemPoolExportToShareableHandle(fd, pool, (CUmemAllocationHandleType)type, flags))
FORWARD(cudaMemPoolImportFromShareableHandle,
	(cudaMemPool_t * pool, void *fd, enum cudaMemAllocationHandleType type, unsigned int flags),
	cuMemPoolImportFromShareableHandle(pool, fd, (CUmemAllocationHandleType)type, flags))
FORWARD(cudaMemPoolExportPointer, (struct cudaMemPoolPtrExportData * data, void *pointer),
	cuMemPoolExportPointer((CUmemPoolPtrExportData *)data, (CUdeviceptr)pointer))
FORWARD(cudaMemPoolImportPointer,
	(void **pointer, cudaMemPool_t pool, struct cudaMemPoolPtrExportData *data),
	cuMemPoolImportPointer((CUdeviceptr *)pointer, pool, (CUmemPoolPtrExportData *)data))
