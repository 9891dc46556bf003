/* SPDX-License-Identifier: MIT */
/* The user's allocations, in one table for the process, since addresses are unique in it. */
#ifndef LIBGPU_CORE_MEMORY_H
#define LIBGPU_CORE_MEMORY_H

#include "libgpu/core/heap.h"

/* One end of a copy. */
struct place {
	gpu_context *context; /* NULL for memory that libgpu does not know */
	struct buffer *buffer; /* NULL if the GPU cannot reach it */
	u64 address; /* for that context's GPU */
	char *cpu; /* NULL for VRAM */
};

static inline struct place place_at(struct place place, u64 offset)
{
	place.address += offset;
	place.cpu = place.cpu ? place.cpu + offset : NULL;
	return place;
}

/* The copy engine and the front end must stay out of such memory. */
static inline bool place_is_paged(struct place place)
{
	return place.buffer && place.buffer->kind == BUFFER_PAGED;
}

/* Refuses ranges that are partly outside an allocation, or in one that was freed. */
gpu_status memory_locate(const void *pointer, size_t size, struct place *place);

/*
 * The allocation that kernels see closest to @address, or NULL if there is none. @owned tells
 * whether it is from memory_alloc_owned().
 */
const gpu_memory_info *memory_nearest_locked(gpu_context *context, u64 address, bool *owned);

/* Memory that copies can name, but that only memory_free_owned_locked() frees. */
gpu_status memory_alloc_owned(gpu_context *context, gpu_memory_kind kind, size_t size,
			      void **pointer);
/* The same for managed memory that lies in a memfd. The caller keeps @fd. */
gpu_status memory_map_owned(gpu_context *context, int fd, size_t size, void **pointer);
void memory_free_owned_locked(void *pointer);

/* Free all the allocations of a context that has no work. */
void memory_free_all_locked(gpu_context *context);

/* For gpu_memory_details. */
u64 memory_new_id(void);

/* From now on, kernels may write host memory. */
void memory_note_host_use(gpu_context *context);

void allocations_disown(void);

#endif
