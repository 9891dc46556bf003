/* SPDX-License-Identifier: MIT */
/* What memory.c shares with its neighbours. The caller holds the context's lock. */
#ifndef LIBGPU_CORE_ALLOCATION_H
#define LIBGPU_CORE_ALLOCATION_H

#include <stdatomic.h>

#include "libgpu/core/memory.h"

struct allocation {
	gpu_memory_info info;
	struct list link; /* in the context's list, under its lock */
	struct block block; /* for registered memory, only the buffer, if it is pinned */
	u64 id;
	struct share *share; /* NULL unless it was exported or imported */
	bool owned, imported;
	bool solitary; /* it counts in the context's number of those */
	atomic_bool advised; /* its pages may hold advice */
	bool inherited; /* earlier work in its stream may still use the block */
};

/* The one that holds @pointer, or NULL. It needs no lock, unless that is being freed. */
struct allocation *allocation_find(const void *pointer);

/* From @model's context, kind, size, block and flags. Takes the block, also when it fails. */
gpu_status allocation_publish(const struct allocation *model, void **pointer);
void allocation_destroy(struct allocation *allocation);

/* For register.c: put it in the table, and tell the checker of it. */
gpu_status allocation_enter(struct allocation *allocation);
gpu_status allocation_announce(const struct allocation *allocation);
/* Under LOCK_ALLOCATIONS: let its device_base find it too. */
bool allocation_add_alias_locked(struct allocation *allocation);
/*
 * These two take the locks that they need. Take the allocation that starts at @pointer out of the
 * table, if it is of the sort given, and then free it.
 */
struct allocation *allocation_withdraw(const void *pointer, bool registered, bool owned);
void allocation_release(struct allocation *allocation);

/* From register.c. */
void registration_unpin(gpu_context *context, struct buffer *buffer);
void registrations_disown(void);

/* From export.c: whether a small allocation should get pages of its own, in case it is exported. */
bool export_is_likely(const gpu_context *context);
bool export_is_possible(const struct allocation *allocation);
/* A block with a buffer from buffer_share_host(). */
gpu_status export_alloc_host(gpu_context *context, int fd, u64 size, struct block *block);
void export_end(struct allocation *allocation);

#endif
