// SPDX-License-Identifier: MIT
/* Graphs, their edges, and user objects. */
#include "libgpu/cuda/driver/graph.h"

#define OBJECT(handle) ((gpu_object *)(handle))

CUresult graph_check_edges(const CUgraphEdgeData *edges, size_t count)
{
	static const CUgraphEdgeData plain;

	for (size_t i = 0; edges && i < count; i++)
		if (memcmp(&edges[i], &plain, sizeof(plain)) != 0)
			return heddle_unsupported("a programmatic edge in a graph");
	return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned int flags)
{
	TRY(check_initialized());
	return flags ? CUDA_ERROR_INVALID_VALUE :
		       graph_result(gpu_graph_create((gpu_graph **)graph));
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
	return graph_result(gpu_graph_clone(GRAPH(graph), (gpu_graph **)clone));
}

CUresult cuGraphDestroy(CUgraph graph)
{
	return graph_result(gpu_graph_destroy(GRAPH(graph)));
}

CUresult cuGraphDestroyNode(CUgraphNode node)
{
	return graph_result(gpu_node_destroy(NODE(node)));
}

CUresult cuGraphNodeFindInClone(CUgraphNode *node, CUgraphNode original, CUgraph clone)
{
	return graph_result(gpu_graph_find(GRAPH(clone), NODE(original), (gpu_node **)node));
}

/* The flags ask for more detail, in a form that CUDA leaves open. */
CUresult cuGraphDebugDotPrint(CUgraph graph, const char *path, __unused unsigned int flags)
{
	return graph_result(gpu_graph_write_dot(GRAPH(graph), path));
}

/* A list for the caller, who gives its room in *@count, or no array to learn its length. */
struct listing {
	CUgraphNode *first, *second;
	CUgraphEdgeData *edges;
	size_t *count, found;
};

static void store(struct listing *listing, size_t i, gpu_node *first, gpu_node *second)
{
	listing->first[i] = (CUgraphNode)first;
	if (listing->second)
		listing->second[i] = (CUgraphNode)second;
	if (listing->edges)
		listing->edges[i] = (CUgraphEdgeData){ 0 };
}

static void list(struct listing *listing, gpu_node *first, gpu_node *second)
{
	if (listing->first && listing->count && listing->found < *listing->count)
		store(listing, listing->found, first, second);
	listing->found++;
}

static CUresult finish(struct listing *listing)
{
	if (!listing->count || (listing->edges && !listing->first))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = listing->found; listing->first && i < *listing->count; i++)
		store(listing, i, NULL, NULL);
	if (!listing->first || listing->found < *listing->count)
		*listing->count = listing->found;
	return CUDA_SUCCESS;
}

static CUresult list_all(gpu_nodes nodes, struct listing listing)
{
	for (size_t i = 0; i < nodes.count; i++)
		list(&listing, nodes.at[i], NULL);
	return finish(&listing);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *to, size_t *count)
{
	gpu_nodes nodes;

	TRY(graph_result(gpu_graph_nodes(GRAPH(graph), &nodes)));
	return list_all(nodes, (struct listing){ to, .count = count });
}

/* The edges, or else the roots. */
static CUresult list_structure(CUgraph graph, struct listing listing, bool edges)
{
	gpu_node_info info;
	gpu_nodes nodes;

	TRY(graph_result(gpu_graph_nodes(GRAPH(graph), &nodes)));
	for (size_t i = 0; i < nodes.count; i++) {
		TRY(graph_result(gpu_node_describe(nodes.at[i], &info)));
		for (size_t j = 0; edges && j < info.after.count; j++)
			list(&listing, info.after.at[j], nodes.at[i]);
		if (!edges && !info.after.count)
			list(&listing, nodes.at[i], NULL);
	}
	return finish(&listing);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *to, size_t *count)
{
	return list_structure(graph, (struct listing){ to, .count = count }, false);
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
			    CUgraphEdgeData *edges, size_t *count)
{
	if (!from != !to)
		return CUDA_ERROR_INVALID_VALUE;
	return list_structure(graph, (struct listing){ from, to, edges, count, 0 }, true);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
	return cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

#define NEIGHBOURS(name, side)                                                             \
	CUresult name##_v2(CUgraphNode node, CUgraphNode *to, CUgraphEdgeData *edges,      \
			   size_t *count)                                                  \
	{                                                                                  \
		gpu_node_info info;                                                        \
		TRY(graph_result(gpu_node_describe(NODE(node), &info)));                   \
		return list_all(info.side, (struct listing){ to, NULL, edges, count, 0 }); \
	}                                                                                  \
	CUresult name(CUgraphNode node, CUgraphNode *to, size_t *count)                    \
	{                                                                                  \
		return name##_v2(node, to, NULL, count);                                   \
	}

NEIGHBOURS(cuGraphNodeGetDependencies, after)
NEIGHBOURS(cuGraphNodeGetDependentNodes, before)

#define CHANGE_EDGES(name, change)                                                                 \
	CUresult name##_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,          \
			   const CUgraphEdgeData *edges, size_t count)                             \
	{                                                                                          \
		TRY(graph_check_edges(edges, count));                                              \
		return graph_result(change(GRAPH(graph), NODES(from, count), NODES(to, count)));   \
	}                                                                                          \
	CUresult name(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) \
	{                                                                                          \
		return name##_v2(graph, from, to, NULL, count);                                    \
	}

CHANGE_EDGES(cuGraphAddDependencies, gpu_graph_link)
CHANGE_EDGES(cuGraphRemoveDependencies, gpu_graph_unlink)

CUresult cuUserObjectCreate(CUuserObject *object, void *data, CUhostFn destroy, unsigned int count,
			    unsigned int flags)
{
	if (flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
		return CUDA_ERROR_INVALID_VALUE;
	return graph_result(gpu_object_create(destroy, data, count, (gpu_object **)object));
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned int count)
{
	return graph_result(gpu_object_retain(OBJECT(object), count));
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned int count)
{
	return graph_result(gpu_object_release(OBJECT(object), count));
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned int count,
				 unsigned int flags)
{
	gpu_status status;

	if (flags & ~CU_GRAPH_USER_OBJECT_MOVE)
		return CUDA_ERROR_INVALID_VALUE;
	if (!flags)
		TRY(cuUserObjectRetain(object, count));
	status = gpu_graph_adopt(GRAPH(graph), OBJECT(object), count);
	if (status && !flags)
		gpu_object_release(OBJECT(object), count);
	return graph_result(status);
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned int count)
{
	return graph_result(gpu_graph_release(GRAPH(graph), OBJECT(object), count));
}
