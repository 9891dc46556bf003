/* SPDX-License-Identifier: MIT */
/* What a node does, checked and copied. It never changes, so graphs and execs share it. */
#ifndef LIBGPU_CORE_WORK_H
#define LIBGPU_CORE_WORK_H

#include <gpu/graph.h>
#include <stdatomic.h>

#include "libgpu/core/command.h"

struct work {
	atomic_size_t references;
	gpu_work what; /* a child graph or a body is its node's, and is not here */
	bool takes_graph;
	struct lot *lot; /* set as it gets its node, and held by the graph: see graph_memory.h */

	/* A launch, as a stream records it. */
	struct launch launch;
	u32 data_size;
	alignas(8) u8 data[];
};

/* The caller holds no lock. */
gpu_status work_create(const gpu_work *what, struct work **work);

static inline struct work *work_get(struct work *work)
{
	atomic_fetch_add_explicit(&work->references, 1, memory_order_relaxed);
	return work;
}

/* Does nothing for NULL. */
void work_put(struct work *work);

/* Fails unless a node with the @old work may be given the @new. */
gpu_status work_check_change(const struct work *old, const struct work *new);

/* Whether both are launches, and the same one. */
bool work_is_same_launch(const struct work *a, const struct work *b);

/* Fails if a launch's kernel has been unloaded. The caller holds the lock of the work's context. */
gpu_status work_check_kernel(const struct work *work);

#endif
