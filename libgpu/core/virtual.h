/* SPDX-License-Identifier: MIT */
/* Reservations, and the mappings in them. The caller holds no lock but a context's. */
#ifndef LIBGPU_CORE_VIRTUAL_H
#define LIBGPU_CORE_VIRTUAL_H

#include "libgpu/core/memory.h"

/*
 * Find a context that has @access to all of the range, @context if possible. For a pointer outside
 * all reservations, this succeeds and leaves @place alone.
 */
gpu_status virtual_locate(const void *pointer, size_t size, gpu_context *context, gpu_access access,
			  struct place *place);

/* False if @pointer is in no mapping. Either result may be NULL. */
bool virtual_describe(const void *pointer, gpu_context *context, gpu_memory_info *info,
		      gpu_memory_details *details);

bool virtual_is_reserved(const void *pointer);

/* Why a kernel of @context might fault at @address, to follow it in a sentence; or NULL. */
const char *virtual_explain(gpu_context *context, u64 address);

/* Mapped memory is of no one context, so a stream that has @access should use its own. */
static inline gpu_status place_for(gpu_context *context, struct place *place, size_t size,
				   gpu_access access)
{
	if (!place->buffer || place->buffer->kind != BUFFER_MAPPED)
		return GPU_OK;
	return virtual_locate((void *)place->address, size, context, access, place);
}

static inline gpu_status places_for(gpu_context *context, struct place *to, struct place *from,
				    size_t size)
{
	return place_for(context, to, size, GPU_ACCESS_READ_WRITE) ?:
		       place_for(context, from, size, GPU_ACCESS_READ);
}

void virtual_disown(void);

#endif
