/* SPDX-License-Identifier: MIT */
/*
 * A context has one heap for each kind of buffer. Small blocks are pieces of slabs, and a large
 * one is a buffer of its own. Buffers that fall empty go to a cache, which is capped, and trimmed
 * when they stay unused or memory is short. The caller holds the context's lock.
 */
#ifndef LIBGPU_CORE_HEAP_H
#define LIBGPU_CORE_HEAP_H

#include "libgpu/core/buffer.h"

struct heap {
	struct range_pool pieces;
	u64 slab_bytes;
	struct list cache; /* newest first */
	u64 cached_bytes;
	unsigned int cached_count;
};

struct block {
	struct buffer *buffer; /* NULL for no block */
	struct range *piece; /* NULL if the block has the buffer to itself */
	u64 address;
	char *cpu; /* NULL if the CPU cannot reach it */
};

void heaps_init(gpu_context *context);

gpu_status heap_alloc(gpu_context *context, enum buffer_kind kind, u64 size, struct block *block);

/* Whether heap_alloc() might have given @block for this request. */
bool heap_block_suits(const struct block *block, enum buffer_kind kind, u64 size);

/* Give @block all of its buffer, for good, unless another block is in that. */
bool heap_isolate(gpu_context *context, struct block *block);

/* The GPU must have finished with the block. Does nothing for no block. */
void heap_free(gpu_context *context, struct block *block);

/* Destroy the cached buffers that have been unused since @time. True if others remain. */
bool heaps_trim(gpu_context *context, u64 time);

#endif
