/* SPDX-License-Identifier: MIT */
/*
 * Things that are freed, but that recorded work may still use. Each stream that might holds the
 * thing until its timeline passes; the last to let go releases it. The caller holds the lock.
 */
#ifndef LIBGPU_CORE_GARBAGE_H
#define LIBGPU_CORE_GARBAGE_H

#include "libgpu/core/heap.h"

struct dump {
	size_t count;
	size_t skipped; /* calls of garbage_collect_lazily() */
	struct garbage *newest; /* of those that all streams hold */
	u64 epoch; /* that one waits for the work of the epochs up to this */
};

/* Free @block after the work recorded so far on @stream, or on every stream if that is NULL. */
void garbage_add_block(gpu_context *context, gpu_stream *stream, struct block *block);

/* Call @release after the work recorded so far on every stream. */
void garbage_add(gpu_context *context, void (*release)(gpu_context *context, void *data),
		 void *data);

/* Take back VRAM that only @stream still holds, for its own later work. */
bool garbage_take_block(gpu_stream *stream, u64 size, struct block *block);

/* Release what @stream has finished with. */
void garbage_collect_stream(gpu_stream *stream);

/* The same for all streams, which also leaves only those with work in the busy list. */
void garbage_collect(gpu_context *context);
/* The same, but among many busy streams only so often that a call takes constant time. */
void garbage_collect_lazily(gpu_context *context);

#endif
