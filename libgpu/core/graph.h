/* SPDX-License-Identifier: MIT */
/*
 * Graphs, their nodes and all captures are under the one LOCK_GRAPHS, which is never held for
 * longer than it takes to walk a graph. The functions here need it.
 */
#ifndef LIBGPU_CORE_GRAPH_H
#define LIBGPU_CORE_GRAPH_H

#include "libgpu/core/object.h"
#include "libgpu/core/process.h"
#include "libgpu/core/work.h"

/* In the order of adding. All zeros is an empty one. */
struct node_list {
	gpu_node **at;
	u32 count, capacity;
};

struct gpu_node {
	struct handle handle;
	gpu_graph *graph;
	u64 id, original_id; /* never reused */
	struct work *work;
	gpu_graph *child;
	struct node_list after, before;

	/* For whoever walks the graph. The rest is valid only if @walk is that walk's number. */
	u64 walk;
	gpu_node *partner;
	u32 cursor, step;
};

struct gpu_graph {
	struct handle handle;
	struct node_list nodes;
	struct holding *holdings;
	bool is_child, is_captured;
};

extern struct handle_pool graph_pool, node_pool;

static inline void graphs_lock(void)
{
	process_lock(LOCK_GRAPHS);
}

static inline gpu_status graphs_unlock(gpu_status status)
{
	process_unlock(LOCK_GRAPHS);
	return status;
}

static inline gpu_nodes node_list_view(const struct node_list *list)
{
	return (gpu_nodes){ list->at, list->count };
}

/* Append those of @nodes that the list lacks: all of them, or none. */
gpu_status node_list_merge(struct node_list *list, gpu_nodes nodes);

/* A number that no walk has had. */
u64 graph_new_walk(void);

/* Whether they are all nodes of @graph, and none is there twice. */
gpu_status graph_check_nodes(const gpu_graph *graph, gpu_nodes nodes);

/* The node takes a reference of its own to @work. @after has been checked. */
gpu_status graph_add(gpu_graph *graph, struct work *work, gpu_nodes after, gpu_node **node);
void graph_destroy(gpu_graph *graph);

/* In the child of a fork. */
void graphs_disown(void);

#endif
