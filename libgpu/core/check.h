/* SPDX-License-Identifier: MIT */
/*
 * The core's part in `heddle run --check`. The device sees only slabs, so each context keeps a
 * table of its allocations in GPU memory (struct heddle_check), leaves a red zone after each, and
 * holds freed ones back from reuse. The caller holds the context's lock, unless a call says
 * otherwise.
 */
#ifndef LIBGPU_CORE_CHECK_H
#define LIBGPU_CORE_CHECK_H

#include "libgpu/core/heap.h"
#include "uapi/heddle_code.h"

/* The path of a pipe. Each finding is one write to it, of text that ends in a NUL. */
#define CHECK_VARIABLE "HEDDLE_CHECK_PIPE"

struct check {
	struct buffer *table; /* NULL unless the context is checked */
	struct list quarantine; /* oldest first */
	u64 quarantined_bytes, quarantined_vram, quarantined_count;
};

gpu_status check_open(gpu_context *context);
void check_close(gpu_context *context);

/* The size of block for an allocation of @size. */
static inline u64 check_pad(const struct check *check, u64 size)
{
	if (!check->table || size > INT64_MAX)
		return size;
	return size + min_u64(max_u64(size, 4 * KiB), MiB);
}

/* These do nothing for a context that is not checked. */
gpu_status check_add(gpu_context *context, struct heddle_region region);
void check_forget(gpu_context *context, u64 start, u64 size);
void check_empty_quarantine(gpu_context *context);

/* Another context's memory comes or goes, as one region. The caller holds only LOCK_LOANS. */
void check_note_loan_locked(gpu_context *context, u64 start, u64 size, bool lent);

/* In place of garbage_add_block(), for the allocation at the start of @block. */
void check_free(gpu_context *context, struct block *block);
/* The same in stream order, and without the lock. */
void check_free_on(gpu_context *context, gpu_stream *stream, struct block *block);

/* Pass a finding from the console on. No lock is needed. */
void check_report(const char *text);

#endif
