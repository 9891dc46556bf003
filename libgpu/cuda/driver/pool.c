// SPDX-License-Identifier: MIT
/*
 * Stream-ordered pools. All of a context's memory comes from libgpu's one heap, so a pool is only
 * its settings and its account. An allocation's tag is its pool's place in the table, plus one.
 */
#include <pthread.h>
#include <string.h>

#include "libgpu/cuda/driver/driver.h"

enum {
	MAX_POOLS = 1024
};

struct CUmemPoolHandle_st {
	bool live;
	CUdevice device;
	u64 values[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
	u64 limit; /* 0 for none */
};

#define VALUE(pool, name) ((pool)->values[CU_MEMPOOL_ATTR_##name])

/* The first ones are the devices' default pools. */
static struct CUmemPoolHandle_st pools[MAX_POOLS];
static CUmemoryPool chosen[MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void renew_lock(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, renew_lock);
}

static CUmemoryPool start_locked(CUmemoryPool pool, CUdevice device, u64 limit)
{
	*pool = (struct CUmemPoolHandle_st){ .live = true, .device = device, .limit = limit };
	VALUE(pool, REUSE_FOLLOW_EVENT_DEPENDENCIES) = VALUE(pool, REUSE_ALLOW_OPPORTUNISTIC) =
		VALUE(pool, REUSE_ALLOW_INTERNAL_DEPENDENCIES) = 1;
	return pool;
}

static CUresult check_pool(CUmemoryPool pool)
{
	uintptr_t offset = (uintptr_t)pool - (uintptr_t)pools;

	TRY(check_initialized());
	if (offset >= sizeof(pools) || offset % sizeof(pools[0]) || !pool->live)
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
	TRY(device_check(device));
	pthread_mutex_lock(&lock);
	if (!pools[device].live)
		start_locked(&pools[device], device, 0);
	pthread_mutex_unlock(&lock);
	return answer(pool, &pools[device]);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
	TRY(device_check(device));
	return chosen[device] ? answer(pool, chosen[device]) :
				cuDeviceGetDefaultMemPool(pool, device);
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
	TRY(device_check(device) ?: check_pool(pool));
	if (pool->device != device)
		return CUDA_ERROR_INVALID_VALUE;
	chosen[device] = pool;
	return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *result, const CUmemPoolProps *props)
{
	CUmemoryPool pool = &pools[MAX_DEVICES];

	TRY(check_initialized());
	if (!result || !props || props->allocType == CU_MEM_ALLOCATION_TYPE_INVALID)
		return CUDA_ERROR_INVALID_VALUE;
	if (props->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || props->handleTypes ||
	    props->usage || props->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
		return heddle_unsupported("a pool of anything but the process's own device memory");
	if (device_check(props->location.id))
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	/* A destroyed pool keeps its place until its last allocation is freed. */
	while (pool < pools + MAX_POOLS && (pool->live || VALUE(pool, USED_MEM_CURRENT)))
		pool++;
	*result = pool < pools + MAX_POOLS ?
			  start_locked(pool, props->location.id, props->maxSize) :
			  NULL;
	pthread_mutex_unlock(&lock);
	return *result ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
	TRY(check_pool(pool));
	if (pool < pools + MAX_DEVICES)
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	if (chosen[pool->device] == pool)
		chosen[pool->device] = NULL;
	pool->live = false;
	pthread_mutex_unlock(&lock);
	return CUDA_SUCCESS;
}

static CUresult check_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value)
{
	TRY(check_pool(pool));
	return value && attribute && attribute < ARRAY_SIZE(pool->values) ?
		       CUDA_SUCCESS :
		       CUDA_ERROR_INVALID_VALUE;
}

static size_t size_of(CUmemPool_attribute attribute)
{
	return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(u64);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
	TRY(check_attribute(pool, attribute, value));
	pthread_mutex_lock(&lock);
	memcpy(value, &pool->values[attribute], size_of(attribute));
	pthread_mutex_unlock(&lock);
	return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
	bool mark = attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH ||
		    attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
	u64 number = 0;

	TRY(check_attribute(pool, attribute, value));
	memcpy(&number, value, size_of(attribute));
	/* A high-water mark can only be reset, and what is in use cannot be set. */
	if (attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && (!mark || number))
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	pool->values[attribute] = mark ? VALUE(pool, USED_MEM_CURRENT) : number;
	pthread_mutex_unlock(&lock);
	return CUDA_SUCCESS;
}

/* A pool keeps nothing itself, so this empties the caches that stand in for it. */
CUresult cuMemPoolTrimTo(CUmemoryPool pool, __unused size_t keep)
{
	TRY(check_pool(pool));
	gpu_memory_trim();
	return CUDA_SUCCESS;
}

/* False, with no change, if that would pass the pool's limit. */
static bool account(CUmemoryPool pool, s64 change)
{
	bool fits;
	u64 used;

	pthread_mutex_lock(&lock);
	used = VALUE(pool, USED_MEM_CURRENT) + change;
	fits = !pool->limit || used <= pool->limit;
	if (fits) {
		VALUE(pool, USED_MEM_CURRENT) = VALUE(pool, RESERVED_MEM_CURRENT) = used;
		VALUE(pool, USED_MEM_HIGH) = max_u64(VALUE(pool, USED_MEM_HIGH), used);
		VALUE(pool, RESERVED_MEM_HIGH) = max_u64(VALUE(pool, RESERVED_MEM_HIGH), used);
	}
	pthread_mutex_unlock(&lock);
	return fits;
}

CUmemoryPool pool_of(const gpu_memory_info *info)
{
	return info->kind == GPU_MEMORY_DEVICE && info->tag && info->tag <= MAX_POOLS ?
		       &pools[info->tag - 1] :
		       NULL;
}

void pool_note_free(const gpu_memory_info *info)
{
	if (pool_of(info))
		account(pool_of(info), -(s64)info->size);
}

/* With no @pool, from the one that the stream's device has now. */
static CUresult allocate(CUdeviceptr *pointer, size_t size, CUmemoryPool pool, CUstream handle)
{
	gpu_stream_info info;
	gpu_stream *stream;
	CUcontext context;
	void *memory;

	TRY(stream_get(handle, &stream) ?: result_of(gpu_stream_describe(stream, &info)));
	context = context_of(info.context);
	if (!context)
		return CUDA_ERROR_INVALID_CONTEXT;
	TRY(pool ? check_pool(pool) : cuDeviceGetMemPool(&pool, context->device));
	if (pool->device != context->device)
		return heddle_unsupported("allocating from another device's pool");
	if (!size || !pointer)
		return answer(pointer, 0);
	TRY(result_of(gpu_stream_alloc(stream, size, &memory)));
	/* The memory is then the graph's, and not the pool's. */
	if (stream_is_captured(stream))
		return answer(pointer, (CUdeviceptr)memory);
	if (!account(pool, size)) {
		gpu_stream_free(stream, memory);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	*pointer = (CUdeviceptr)memory;
	return result_of(gpu_memory_set_tag(memory, pool - pools + 1));
}

static CUresult release(CUdeviceptr pointer, CUstream handle)
{
	gpu_memory_info info;
	gpu_stream *stream;

	TRY(stream_get(handle, &stream));
	if (!pointer)
		return CUDA_SUCCESS;
	TRY(result_of(gpu_memory_describe((void *)pointer, &info) ?:
			      gpu_stream_free(stream, (void *)pointer)));
	pool_note_free(&info);
	return CUDA_SUCCESS;
}

DRIVER_TWINS(cuMemAllocAsync, _ptsz, (CUdeviceptr * pointer, size_t size, CUstream stream),
	     allocate(pointer, size, NULL, or_default(stream)))
DRIVER_TWINS(cuMemAllocFromPoolAsync, _ptsz,
	     (CUdeviceptr * pointer, size_t size, CUmemoryPool pool, CUstream stream),
	     check_pool(pool) ?: allocate(pointer, size, pool, or_default(stream)))
DRIVER_TWINS(cuMemFreeAsync, _ptsz, (CUdeviceptr pointer, CUstream stream),
	     release(pointer, or_default(stream)))
