// SPDX-License-Identifier: MIT
/*
 * Stream-ordered pools. All of a context's memory comes from libgpu's one heap, so a pool is only
 * its settings and its account.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "libgpu/cuda/driver/memory.h"

/* Each place has a default pool of pinned memory and one of managed memory. */
enum {
	HOST_PLACE = MAX_DEVICES,
	NO_PLACE,
	PLACES,
	DEFAULT_POOLS = 2 * PLACES,
	MAX_POOLS = 1024
};

#define VALUE(pool, name) ((pool)->values[CU_MEMPOOL_ATTR_##name])

/* The first ones are the default pools. */
static struct CUmemPoolHandle_st pools[MAX_POOLS];
static CUmemoryPool chosen[DEFAULT_POOLS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void renew_lock(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, renew_lock);
}

static CUmemoryPool start_locked(CUmemoryPool pool, const struct CUmemPoolHandle_st *model)
{
	*pool = *model;
	pool->live = true;
	VALUE(pool, REUSE_FOLLOW_EVENT_DEPENDENCIES) = VALUE(pool, REUSE_ALLOW_OPPORTUNISTIC) =
		VALUE(pool, REUSE_ALLOW_INTERNAL_DEPENDENCIES) = 1;
	return pool;
}

CUresult pool_check(CUmemoryPool pool)
{
	TRY(check_initialized());
	if (!is_in_table(pool, pools) || !pool->live)
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

static CUresult read_place(const CUmemLocation *location, CUmemAllocationType type,
			   struct CUmemPoolHandle_st *model)
{
	bool managed = type == CU_MEM_ALLOCATION_TYPE_MANAGED;

	TRY(check_initialized());
	if (!location || (!managed && type != CU_MEM_ALLOCATION_TYPE_PINNED))
		return CUDA_ERROR_INVALID_VALUE;
	*model = (struct CUmemPoolHandle_st){ .kind = GPU_MEMORY_MANAGED, .location = *location };
	if (!managed)
		model->kind = location_is_host(*location) ? GPU_MEMORY_HOST : GPU_MEMORY_DEVICE;
	if (location->type == CU_MEM_LOCATION_TYPE_DEVICE)
		return device_check(location->id) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
	return location_is_host(*location) || (managed && !location->type) ?
		       CUDA_SUCCESS :
		       CUDA_ERROR_INVALID_VALUE;
}

/* Of the default pool of the same sort. */
static size_t index_of(const struct CUmemPoolHandle_st *pool)
{
	size_t place = pool->location.type ? HOST_PLACE : NO_PLACE;

	if (pool->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
		place = pool->location.id;
	return place + (pool->kind == GPU_MEMORY_MANAGED ? PLACES : 0);
}

static CUresult get_pool(CUmemoryPool *result, const CUmemLocation *location,
			 CUmemAllocationType type, bool current)
{
	struct CUmemPoolHandle_st model;
	CUmemoryPool pool;

	TRY(read_place(location, type, &model));
	pthread_mutex_lock(&lock);
	pool = current && chosen[index_of(&model)] ? chosen[index_of(&model)] :
						     &pools[index_of(&model)];
	if (!pool->live)
		start_locked(pool, &model);
	pthread_mutex_unlock(&lock);
	return answer(result, pool);
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location,
				CUmemAllocationType type)
{
	return get_pool(pool, location, type, false);
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
	return get_pool(pool, location, type, true);
}

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool)
{
	struct CUmemPoolHandle_st model;

	TRY(read_place(location, type, &model) ?: pool_check(pool));
	if (index_of(pool) != index_of(&model) || pool->imported)
		return CUDA_ERROR_INVALID_VALUE;
	chosen[index_of(pool)] = pool;
	return CUDA_SUCCESS;
}

#define VRAM_OF(device) &DEVICE_LOCATION(device), CU_MEM_ALLOCATION_TYPE_PINNED

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
	return device_check(device) ?: cuMemGetDefaultMemPool(pool, VRAM_OF(device));
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
	return device_check(device) ?: cuMemGetMemPool(pool, VRAM_OF(device));
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
	return device_check(device) ?: cuMemSetMemPool(VRAM_OF(device), pool);
}

CUresult pool_create(const struct CUmemPoolHandle_st *model, CUmemoryPool *result)
{
	CUmemoryPool pool = &pools[DEFAULT_POOLS];

	if (!result)
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	/* A destroyed pool keeps its place until its last allocation is freed. */
	while (pool < pools + MAX_POOLS && (pool->live || VALUE(pool, USED_MEM_CURRENT)))
		pool++;
	*result = pool < pools + MAX_POOLS ? start_locked(pool, model) : NULL;
	pthread_mutex_unlock(&lock);
	return *result ? CUDA_SUCCESS : past_limit(MAX_POOLS, "memory pools");
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *props)
{
	struct CUmemPoolHandle_st model;

	TRY(props ? read_place(&props->location, props->allocType, &model) :
		    CUDA_ERROR_INVALID_VALUE);
	if (props->usage || props->handleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (props->handleTypes &&
	    (model.kind == GPU_MEMORY_MANAGED || model.location.type == CU_MEM_LOCATION_TYPE_HOST))
		return CUDA_ERROR_INVALID_VALUE;
	model.limit = align_up(props->maxSize, GPU_PAGE_SIZE);
	model.handle_types = props->handleTypes;
	if (model.handle_types && getentropy(&model.key, sizeof(model.key)))
		return CUDA_ERROR_OPERATING_SYSTEM;
	return pool_create(&model, pool);
}

/* A device reaches all of another's VRAM or none of it. Other kinds of memory it always reaches. */
static CUresult set_guest(CUmemoryPool pool, CUdevice guest, bool on)
{
	u64 bit = UINT64_C(1) << guest;
	gpu_status status = GPU_OK;

	if (on == !!(pool->guests & bit))
		return CUDA_SUCCESS;
	if (pool->kind == GPU_MEMORY_DEVICE)
		status = gpu_device_reach(device_index(guest), device_index(pool->location.id), on);
	if (!status)
		__atomic_xor_fetch(&pool->guests, bit, __ATOMIC_RELAXED);
	return status == GPU_ERROR_NOT_SUPPORTED ? CUDA_ERROR_INVALID_DEVICE : result_of(status);
}

static bool is_home(CUmemoryPool pool, CUmemLocation location)
{
	if (pool->kind == GPU_MEMORY_DEVICE)
		return location.type == pool->location.type && location.id == pool->location.id;
	return pool->kind == GPU_MEMORY_MANAGED || location_is_host(location);
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *list, size_t count)
{
	TRY(count && !list ? CUDA_ERROR_INVALID_VALUE : pool_check(pool));
	for (const CUmemAccessDesc *it = list; it < list + count; it++) {
		if (it->flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
			return heddle_unsupported("read-only access to a pool");
		if (it->flags && it->flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
			return CUDA_ERROR_INVALID_VALUE;
		if (is_home(pool, it->location))
			TRY(it->flags ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE);
		else if (it->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
			return CUDA_ERROR_INVALID_VALUE;
		else
			TRY(device_check(it->location.id) ?:
				    set_guest(pool, it->location.id, it->flags));
	}
	return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
	bool guest = false;

	TRY(location ? pool_check(pool) : CUDA_ERROR_INVALID_VALUE);
	if (!location_is_host(*location)) {
		if (location->type != CU_MEM_LOCATION_TYPE_DEVICE || device_check(location->id))
			return CUDA_ERROR_INVALID_VALUE;
		guest = pool->guests >> location->id & 1;
	}
	return answer(flags, guest || is_home(pool, *location) ?
				     CU_MEM_ACCESS_FLAGS_PROT_READWRITE :
				     CU_MEM_ACCESS_FLAGS_PROT_NONE);
}

/* Drops the lock. A destroyed pool keeps its guests until its last allocation is freed. */
static void unlock_and_retire(CUmemoryPool pool)
{
	struct CUmemPoolHandle_st last;
	bool ends = !pool->live && !VALUE(pool, USED_MEM_CURRENT);

	if (ends) {
		last = *pool;
		pool->guests = 0;
	}
	pthread_mutex_unlock(&lock);
	for (CUdevice guest = 0; ends && guest < MAX_DEVICES; guest++)
		set_guest(&last, guest, false);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
	TRY(pool_check(pool));
	if (pool < pools + DEFAULT_POOLS)
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	if (chosen[index_of(pool)] == pool)
		chosen[index_of(pool)] = NULL;
	pool->live = false;
	unlock_and_retire(pool);
	return CUDA_SUCCESS;
}

static CUresult check_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value)
{
	TRY(pool_check(pool));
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
	TRY(pool_check(pool));
	gpu_memory_trim();
	return CUDA_SUCCESS;
}

/* False, with no change, if that would pass the pool's limit or there is no memory. */
static bool account(CUmemoryPool pool, CUcontext context, s64 change)
{
	bool fits;
	u64 used;

	pthread_mutex_lock(&lock);
	used = VALUE(pool, USED_MEM_CURRENT) + change;
	context->pool_use = context->pool_use ?: calloc(MAX_POOLS, sizeof(*context->pool_use));
	fits = context->pool_use && (!pool->limit || used <= pool->limit);
	if (fits) {
		context->pool_use[pool - pools] += change;
		VALUE(pool, USED_MEM_CURRENT) = VALUE(pool, RESERVED_MEM_CURRENT) = used;
		VALUE(pool, USED_MEM_HIGH) = max_u64(VALUE(pool, USED_MEM_HIGH), used);
		VALUE(pool, RESERVED_MEM_HIGH) = max_u64(VALUE(pool, RESERVED_MEM_HIGH), used);
	}
	unlock_and_retire(pool);
	return fits;
}

bool pool_adopt(CUmemoryPool pool, CUcontext context, const void *pointer, size_t size)
{
	if (!account(pool, context, size))
		return false;
	gpu_memory_set_tag(pointer, (pool - pools + 1) << TAG_POOL_SHIFT);
	return true;
}

CUmemoryPool pool_of(const gpu_memory_info *info)
{
	unsigned int number = info->tag >> TAG_POOL_SHIFT;

	return number && number <= MAX_POOLS ? &pools[number - 1] : NULL;
}

void pool_note_free(const gpu_memory_info *info)
{
	CUcontext context = pool_of(info) ? context_of(info->context) : NULL;

	if (context)
		account(pool_of(info), context, -(s64)info->size);
}

void pools_forget_context(CUcontext context)
{
	for (size_t i = 0; context->pool_use && i < MAX_POOLS; i++)
		if (context->pool_use[i])
			account(&pools[i], context, -(s64)context->pool_use[i]);
}

CUresult pool_context(CUmemoryPool pool, CUcontext *context)
{
	bool vram = pool->kind == GPU_MEMORY_DEVICE;
	CUcontext current = current_context;

	if (*context && (!vram || pool->location.id == (*context)->device))
		return (*context)->gpu ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
	TRY(heddle_use_primary(vram ? pool->location.id : 0));
	*context = current_context;
	current_context = current;
	return CUDA_SUCCESS;
}

/* Memory that is there at once is there in any stream's order. *@context becomes its owner. */
static CUresult take(CUmemoryPool pool, CUcontext *context, gpu_stream *stream, size_t size,
		     void **memory)
{
	unsigned int flags = GPU_ALLOC_PORTABLE | (pool->handle_types ? GPU_ALLOC_EXPORTABLE : 0);

	if (pool->kind == GPU_MEMORY_DEVICE && pool->location.id == (*context)->device &&
	    !pool->handle_types)
		return result_of(gpu_stream_alloc(stream, size, memory));
	TRY(pool_context(pool, context));
	if (stream_is_captured(stream) && pool->handle_types)
		return heddle_unsupported("capturing an allocation that can be exported");
	if (stream_is_captured(stream))
		return graph_capture_allocation(stream, (*context)->gpu, pool->kind, size, memory);
	return result_of(gpu_alloc_with((*context)->gpu, pool->kind, size, flags, memory));
}

/* With no @pool, from the one that the stream's device has now. */
static CUresult allocate(CUdeviceptr *pointer, size_t size, CUmemoryPool pool, CUstream handle)
{
	gpu_stream_info info;
	gpu_stream *stream;
	CUcontext context;
	void *memory = NULL;

	TRY(stream_get(handle, &stream) ?: result_of(gpu_stream_describe(stream, &info)));
	context = context_of(info.context);
	if (!context)
		return CUDA_ERROR_INVALID_CONTEXT;
	TRY(pool ? pool_check(pool) : cuDeviceGetMemPool(&pool, context->device));
	if (pool->imported)
		return CUDA_ERROR_INVALID_VALUE;
	if (!size || !pointer)
		return answer(pointer, 0);
	TRY(take(pool, &context, stream, size, &memory));
	/* In a capture, the memory is the graph's and not the pool's. */
	if (stream_is_captured(stream) || pool_adopt(pool, context, memory, size))
		return answer(pointer, (CUdeviceptr)memory);
	if (gpu_stream_free(stream, memory))
		gpu_free(memory);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

/* A free allows for all the work of the memory's own context, but for no other's. */
static CUresult release_otherwise(gpu_stream *stream, const gpu_memory_info *info)
{
	gpu_stream_info user;

	TRY(result_of(gpu_stream_describe(stream, &user)));
	if (!info->context || (info->kind != GPU_MEMORY_DEVICE && !pool_of(info)))
		return CUDA_ERROR_INVALID_VALUE;
	if (user.context != info->context)
		TRY(result_of(gpu_stream_wait(stream)));
	return memory_drop(info);
}

static CUresult release(CUdeviceptr pointer, CUstream handle)
{
	gpu_memory_info info;
	gpu_stream *stream;
	gpu_status status;

	TRY(stream_get(handle, &stream));
	if (!pointer)
		return CUDA_SUCCESS;
	if (gpu_memory_describe((void *)pointer, &info) || (CUdeviceptr)info.base != pointer)
		return CUDA_ERROR_INVALID_VALUE;
	status = gpu_stream_free(stream, info.base);
	if (status == GPU_ERROR_INVALID_VALUE && !stream_is_captured(stream))
		return release_otherwise(stream, &info);
	TRY(result_of(status));
	pool_note_free(&info);
	return CUDA_SUCCESS;
}

DRIVER_TWINS(cuMemAllocAsync, _ptsz, (CUdeviceptr * pointer, size_t size, CUstream stream),
	     allocate(pointer, size, NULL, or_default(stream)))
DRIVER_TWINS(cuMemAllocFromPoolAsync, _ptsz,
	     (CUdeviceptr * pointer, size_t size, CUmemoryPool pool, CUstream stream),
	     pool_check(pool) ?: allocate(pointer, size, pool, or_default(stream)))
DRIVER_TWINS(cuMemFreeAsync, _ptsz, (CUdeviceptr pointer, CUstream stream),
	     release(pointer, or_default(stream)))
