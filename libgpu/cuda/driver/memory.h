/* SPDX-License-Identifier: MIT */
/* What libcuda's files about memory share. */
#ifndef LIBGPU_CUDA_DRIVER_MEMORY_H
#define LIBGPU_CUDA_DRIVER_MEMORY_H

#include <gpu/memory.h>

#include "libgpu/cuda/driver/driver.h"

/* An allocation's tag. */
enum {
	TAG_HOST_FLAGS = 0xf, /* those that it was allocated or registered with */
	TAG_SYNC_MEMOPS = 0x10,
	TAG_POOL_SHIFT = 5, /* the rest is its pool's place in the table, plus one */
};

/* The program's number for one of libgpu's devices, or CU_DEVICE_INVALID if it is hidden. */
CUdevice device_of_index(unsigned int index);

/* Free or close an allocation, and drop what libcuda knows of it. Does not wait. */
CUresult memory_drop(const gpu_memory_info *info);

#define DEVICE_LOCATION(device) \
	((CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = (device) })

bool location_is_host(CUmemLocation location);
/* Whether @firsts cuts a list of @count into @runs parts, none of them empty. */
bool batch_runs_are_valid(const size_t *firsts, size_t runs, size_t count);
void advice_forget(const gpu_memory_info *info);

/* A pool. Its place in the table is never freed, so a stale handle is safe to read. */
struct CUmemPoolHandle_st {
	bool live, imported;
	gpu_memory_kind kind;
	CUmemLocation location;
	u64 values[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
	u64 limit; /* 0 for none */
	u64 guests; /* the other devices that were given access */
	CUmemAllocationHandleType handle_types;
	gpu_pass key; /* if it has any of those: see share.c */
};

CUresult pool_check(CUmemoryPool pool);
/* A new pool with @model's settings. */
CUresult pool_create(const struct CUmemPoolHandle_st *model, CUmemoryPool *pool);
/* Replace @context, which may be NULL, with a primary one if it cannot own the pool's memory. */
CUresult pool_context(CUmemoryPool pool, CUcontext *context);
/* Count an allocation as the pool's. False, with no change, if that would pass its limit. */
bool pool_adopt(CUmemoryPool pool, CUcontext context, const void *pointer, size_t size);

#endif
