/* SPDX-License-Identifier: MIT */
/*
 * Public handles are pointers into one array per type, which is never unmapped. So any pointer
 * can be checked in a few instructions, with no lock and no risk of a crash.
 */
#ifndef LIBGPU_CORE_HANDLE_H
#define LIBGPU_CORE_HANDLE_H

#include <stdatomic.h>

#include "libgpu/core/status.h"

/* The first member of each object. */
struct handle {
	atomic_bool live;
	struct handle *next_free;
};

struct handle_pool {
	const char *noun;
	unsigned int shift; /* log2 of an element's size */
	size_t capacity;
	char *_Atomic base;
	size_t first; /* earlier elements were a parent process's */
	atomic_size_t used;
	struct handle *oldest_free, *newest_free;
	size_t free_count;
};

#define HANDLE_POOL(type, name, most) \
	{ .noun = (name), .shift = 64 - __builtin_clzl(sizeof(type) - 1), .capacity = (most) }

/* A zeroed object that is not live yet, or NULL with a message. */
void *handle_new(struct handle_pool *pool);
void handle_delete(struct handle_pool *pool, struct handle *handle);

/* In the child of a fork: make every handle invalid for good. */
void handle_pool_disown(struct handle_pool *pool);

static inline void handle_set_live(struct handle *handle, bool live)
{
	atomic_store_explicit(&handle->live, live, memory_order_release);
}

/* Small, and unique among the pool's objects. */
static inline size_t handle_index(const struct handle_pool *pool, const void *pointer)
{
	return ((uintptr_t)pointer - (uintptr_t)pool->base) >> pool->shift;
}

static inline gpu_status handle_check(const struct handle_pool *pool, const void *pointer)
{
	size_t index = handle_index(pool, pointer);

	if (index >= pool->first && index < pool->used &&
	    pointer == pool->base + (index << pool->shift) && ((struct handle *)pointer)->live)
		return GPU_OK;
	return diag(GPU_ERROR_INVALID_HANDLE, "%p is not a %s of this process", pointer,
		    pool->noun);
}

#endif
