/* SPDX-License-Identifier: MIT */
/*
 * Memory that graphs own: their allocations, and the conditions of their branches.
 *
 * A lot is real memory from the moment that its node is added, so launches only keep the books. It
 * is held by each graph and exec that names it, and it is live from a launch that allocates it
 * until something frees it. With neither it is dead, and goes back at the next trim or the next
 * allocation for a graph. LOCK_GRAPHS guards all lots.
 */
#ifndef LIBGPU_CORE_GRAPH_MEMORY_H
#define LIBGPU_CORE_GRAPH_MEMORY_H

#include "libgpu/core/plan.h"
#include "libgpu/util/list.h"

struct lot {
	void *base;
	size_t size;
	gpu_memory_kind kind;
	gpu_context *context; /* NULL once that is destroyed, and the memory with it */
	struct list link;
	u64 graph_id, holders;

	bool is_live, would_be_live;
	u64 freed_by; /* the id of the node in its own graph that frees it last, or 0 */
	bool is_freed_elsewhere;

	bool is_condition, has_initial;
	u32 initial;
};

/*
 * Give @work its lot, if it needs one, and make @graph hold that. For an allocation, GPU_NOT_READY
 * asks for graph_memory_supply(), which lets go of the lock for a while, and then another try.
 */
gpu_status graph_memory_bind(gpu_graph *graph, struct work *work, gpu_nodes after);
gpu_status graph_memory_supply(struct work *work);
/* Once the work has its node. */
void graph_memory_commit(const gpu_node *node);

/* The rest take LOCK_GRAPHS themselves. */

/* Keep the books for a launch, unless it would allocate or free something twice. */
gpu_status graph_memory_launch(const struct plan *plan, bool frees_first);

/* For gpu_free() and its kin. False if @pointer is no graph's, or else the result is in @status. */
bool graph_memory_free(const void *pointer, gpu_status *status);

/* Give back the context's dead lots. The caller does not hold its lock. */
void graph_memory_collect(gpu_context *context);

/* For a context that is being destroyed, and in the child of a fork. */
void graph_memory_orphan(const gpu_context *context);
void graph_memory_disown(void);

#endif
