// SPDX-License-Identifier: MIT
#include "libgpu/core/handle.h"

#include <string.h>
#include <sys/mman.h>

#include "libgpu/core/process.h"

/* This many freed handles stay unused, so that a stale one is likely to be caught. */
enum {
	QUARANTINE = 16
};

static struct handle *take_locked(struct handle_pool *pool)
{
	struct handle *handle = pool->oldest_free;

	if (pool->free_count > QUARANTINE) {
		pool->oldest_free = handle->next_free;
		pool->free_count--;
		return memset(handle, 0, (size_t)1 << pool->shift);
	}
	if (!pool->base) {
		char *base = mmap(NULL, pool->capacity << pool->shift, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (base == MAP_FAILED)
			return diag(NULL, "cannot map the table of %ss: %m", pool->noun);
		madvise(base, pool->capacity << pool->shift, MADV_NOHUGEPAGE);
		pool->base = base;
	}
	if (pool->used == pool->capacity)
		return diag(NULL, "a process can have at most %zu %ss", pool->capacity, pool->noun);
	return (struct handle *)(pool->base + (pool->used++ << pool->shift));
}

void *handle_new(struct handle_pool *pool)
{
	struct handle *handle;

	process_lock(LOCK_HANDLES);
	handle = take_locked(pool);
	process_unlock(LOCK_HANDLES);
	return handle;
}

void handle_delete(struct handle_pool *pool, struct handle *handle)
{
	handle_set_live(handle, false);
	process_lock(LOCK_HANDLES);
	if (pool->free_count++)
		pool->newest_free->next_free = handle;
	else
		pool->oldest_free = handle;
	pool->newest_free = handle;
	process_unlock(LOCK_HANDLES);
}

void handle_pool_disown(struct handle_pool *pool)
{
	pool->first = pool->used;
	pool->free_count = 0;
}
