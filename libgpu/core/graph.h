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
	u32 skipped; /* the room before @at, which only removals make */
};

struct gpu_node {
	struct handle handle;
	gpu_graph *graph;
	u64 id, original_id; /* never reused */
	struct work *work;
	gpu_graph **children; /* a child graph, or the bodies of a branch */
	u32 child_count, index;
	struct node_list after, before;
	struct note *note;
	void *tags; /* a tree */

	/* For whoever walks the graph. The rest is valid only if @walk is that walk's number. */
	u64 walk;
	gpu_node *partner;
	u32 cursor, step;
};

struct gpu_graph {
	struct handle handle;
	u64 id;
	struct node_list nodes; /* removals leave holes: see graph_nodes() */
	struct holding *holdings;
	gpu_graph *parent;
	gpu_exec *exec; /* its newest, which may be gone */
	bool has_holes, has_memory;
	bool is_exclusive; /* it holds a lot, which two graphs or execs must not use at once */
	bool is_captured, is_abandoned; /* its parent has gone, so the capture's end destroys it */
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

/* Append all of @nodes, or none. Then squeezing keeps the first of each, and merging does both. */
gpu_status node_list_append(struct node_list *list, gpu_nodes nodes);
void node_list_squeeze(struct node_list *list);
gpu_status node_list_merge(struct node_list *list, gpu_nodes nodes);

/* A number that no walk has had. */
u64 graph_new_walk(void);

/* Whether they are all nodes of @graph, and none is there twice. */
gpu_status graph_check_nodes(const gpu_graph *graph, gpu_nodes nodes);

/* Oldest first, and with no holes. */
const struct node_list *graph_nodes(gpu_graph *graph);
bool graph_has_edge(const gpu_node *from, const gpu_node *to);

/*
 * The node takes a reference of its own to @work. @after has been checked. For GPU_NOT_READY, see
 * graph_memory_bind().
 */
gpu_status graph_add(gpu_graph *graph, struct work *work, gpu_nodes after, gpu_node **node);
void graph_destroy(gpu_graph *graph);

/* From graph_notes.c. */
void notes_forget_edge(const gpu_node *from, gpu_node *to);
gpu_status notes_copy_to_partner(const gpu_node *node);
void notes_free(gpu_node *node);

/* In the child of a fork. */
void graphs_disown(void);

#endif
