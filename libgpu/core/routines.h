/* SPDX-License-Identifier: MIT */
/* printf(), assert(), malloc() and free() for machine code: the host's side of routines.cu. */
#ifndef LIBGPU_CORE_ROUTINES_H
#define LIBGPU_CORE_ROUTINES_H

#include <stdatomic.h>

#include "libgpu/core/heap.h"
#include "libgpu/loader/program.h"

/* Under the context's load_lock, except to read atomics. All zeros until a module needs them. */
struct routines {
	const struct program *program;
	bool console_set;
	unsigned int faults; /* the context's count when the console was last set */
	struct block heap;
	atomic_size_t heap_size; /* or 0 for the default */
	atomic_bool heap_used; /* a kernel that may allocate has been launched */
};

/* Make a routine ready to be called. The caller holds the context's load_lock, and no other. */
gpu_status routines_get(gpu_context *context, enum program_routine_id id,
			struct program_routine *routine);

size_t routines_heap_size(const gpu_context *context);

/* The caller of these holds no lock. A fault may have left records unfinished. */
gpu_status routines_recover(gpu_context *context);
gpu_status routines_follow_ring(gpu_context *context);
gpu_status routines_resize_heap(gpu_context *context, size_t size);

#endif
