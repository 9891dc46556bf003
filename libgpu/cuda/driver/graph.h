/* SPDX-License-Identifier: MIT */
/*
 * What libcuda's files on graphs share. A CUgraph is a gpu_graph, a CUgraphNode a gpu_node, a
 * CUgraphExec a gpu_exec, and a CUuserObject a gpu_object.
 */
#ifndef LIBGPU_CUDA_DRIVER_GRAPH_H
#define LIBGPU_CUDA_DRIVER_GRAPH_H

#include "libgpu/cuda/driver/driver.h"

#define GRAPH(handle) ((gpu_graph *)(handle))
#define NODE(handle) ((gpu_node *)(handle))
#define EXEC(handle) ((gpu_exec *)(handle))
#define NODES(array, count) ((gpu_nodes){ (gpu_node *const *)(array), count })

/* CUDA calls a bad graph or node an invalid value. */
static inline CUresult graph_result(gpu_status status)
{
	return status == GPU_ERROR_INVALID_HANDLE ? CUDA_ERROR_INVALID_VALUE : result_of(status);
}

/* Every edge is a full dependency, which is what all zeros mean. @edges may be NULL. */
CUresult graph_check_edges(const CUgraphEdgeData *edges, size_t count);

#endif
