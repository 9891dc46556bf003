/* SPDX-License-Identifier: MIT */
/*
 * What libcuda's files on graphs share. A CUgraph is a gpu_graph, a CUgraphNode a gpu_node, a
 * CUgraphExec a gpu_exec, and a CUuserObject a gpu_object.
 */
#ifndef LIBGPU_CUDA_DRIVER_GRAPH_H
#define LIBGPU_CUDA_DRIVER_GRAPH_H

#include <string.h>

#include "libgpu/cuda/driver/driver.h"

#define GRAPH(handle) ((gpu_graph *)(handle))
#define NODE(handle) ((gpu_node *)(handle))
#define EXEC(handle) ((gpu_exec *)(handle))
#define NODES(array, count) ((gpu_nodes){ (gpu_node *const *)(array), count })

/* CUDA calls a bad graph or node an invalid value. */
static inline CUresult graph_result(gpu_status status)
{
	return result_of(status == GPU_ERROR_INVALID_HANDLE ? GPU_ERROR_INVALID_VALUE : status);
}

/*
 * Edge data lets a kernel start before the one that it follows has ended, which CUDA does not
 * promise. So every edge is a full dependency, and its data is only kept, as its tag.
 * @from and @edges have @count elements. @to has too, unless @to_step is 0. @edges may be NULL.
 */
CUresult graph_check_edges(const CUgraphNode *from, const CUgraphEdgeData *edges, size_t count);
CUresult graph_tag_edges(const CUgraphNode *from, const CUgraphNode *to, size_t to_step,
			 const CUgraphEdgeData *edges, size_t count);

/* Give the node that a launch has just made, if it was captured, the launch's other attributes. */
CUresult graph_note_launch(CUstream handle, const CUlaunchConfig *config);

/* The work of a node, which must be of @type. */
CUresult graph_node_work(CUgraphNode node, gpu_work_type type, gpu_work *work);

/* What a kernel node's attributes set, and its parameters do not. */
static inline void graph_copy_shape_attributes(gpu_shape *to, const gpu_shape *from)
{
	memcpy(to->cluster, from->cluster, sizeof(to->cluster));
	to->flags = from->flags;
}

enum {
	MAX_WORDS = 256
};

/* Work, with room for what it points to. */
struct node_work {
	gpu_work what;
	gpu_word words[MAX_WORDS];
};

CUresult graph_alloc_work(const CUDA_MEM_ALLOC_NODE_PARAMS *params, gpu_work *work);
CUresult graph_words_work(const CUDA_BATCH_MEM_OP_NODE_PARAMS *params, struct node_work *work);

#endif
