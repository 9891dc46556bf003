// SPDX-License-Identifier: MIT
/* Graphs, their edges, and user objects. */
#include "libgpu/cuda/driver/graph.h"

#define OBJECT(handle) ((gpu_object *)(handle))

static unsigned int tag_of(const CUgraphEdgeData *edge)
{
	return edge->from_port | edge->type << 8;
}

CUresult graph_check_edges(const CUgraphNode *from, const CUgraphEdgeData *edges, size_t count)
{
	static const u8 zeros[sizeof(edges->reserved)];
	gpu_work work;

	for (size_t i = 0; from && edges && i < count; i++) {
		const CUgraphEdgeData *edge = &edges[i];

		if (edge->from_port > CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER || edge->to_port ||
		    edge->type > CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC ||
		    memcmp(edge->reserved, zeros, sizeof(zeros)) != 0)
			return CUDA_ERROR_INVALID_VALUE;
		if (tag_of(edge))
			TRY(graph_node_work(from[i], GPU_WORK_LAUNCH, &work));
	}
	return CUDA_SUCCESS;
}

CUresult graph_tag_edges(const CUgraphNode *from, const CUgraphNode *to, size_t to_step,
			 const CUgraphEdgeData *edges, size_t count)
{
	for (size_t i = 0; edges && i < count; i++)
		if (tag_of(&edges[i]))
			TRY(graph_result(gpu_edge_set_tag(NODE(from[i]), NODE(to[i * to_step]),
							  tag_of(&edges[i]))));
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
	bool is_lossy; /* an edge has data, for which the caller gave no array */
};

static void store(struct listing *listing, size_t i, gpu_node *first, gpu_node *second,
		  unsigned int tag)
{
	listing->first[i] = (CUgraphNode)first;
	if (listing->second)
		listing->second[i] = (CUgraphNode)second;
	if (listing->edges)
		listing->edges[i] = (CUgraphEdgeData){ .from_port = tag, .type = tag >> 8 };
	else
		listing->is_lossy |= tag;
}

static void list(struct listing *listing, gpu_node *first, gpu_node *second, unsigned int tag)
{
	if (listing->first && listing->count && listing->found < *listing->count)
		store(listing, listing->found, first, second, tag);
	listing->found++;
}

static CUresult finish(struct listing *listing)
{
	if (!listing->count || (listing->edges && !listing->first))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = listing->found; listing->first && i < *listing->count; i++)
		store(listing, i, NULL, NULL, 0);
	if (!listing->first || listing->found < *listing->count)
		*listing->count = listing->found;
	return listing->is_lossy ? CUDA_ERROR_LOSSY_QUERY : CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *to, size_t *count)
{
	struct listing listing = { to, .count = count };
	gpu_nodes nodes;

	TRY(graph_result(gpu_graph_nodes(GRAPH(graph), &nodes)));
	for (size_t i = 0; i < nodes.count; i++)
		list(&listing, nodes.at[i], NULL, 0);
	return finish(&listing);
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
			list(&listing, info.after.at[j], nodes.at[i],
			     gpu_edge_tag(info.after.at[j], nodes.at[i]));
		if (!edges && !info.after.count)
			list(&listing, nodes.at[i], NULL, 0);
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
	return list_structure(graph, (struct listing){ from, to, edges, .count = count }, true);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
	return cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

static CUresult list_neighbours(gpu_node *node, struct listing listing, bool earlier)
{
	gpu_node_info info;
	gpu_nodes nodes;

	TRY(graph_result(gpu_node_describe(node, &info)));
	nodes = earlier ? info.after : info.before;
	for (size_t i = 0; i < nodes.count; i++)
		list(&listing, nodes.at[i], NULL,
		     earlier ? gpu_edge_tag(nodes.at[i], node) : gpu_edge_tag(node, nodes.at[i]));
	return finish(&listing);
}

#define NEIGHBOURS(name, earlier)                                                                  \
	CUresult name##_v2(CUgraphNode node, CUgraphNode *to, CUgraphEdgeData *edges,              \
			   size_t *count)                                                          \
	{                                                                                          \
		return list_neighbours(                                                            \
			NODE(node), (struct listing){ to, NULL, edges, .count = count }, earlier); \
	}                                                                                          \
	CUresult name(CUgraphNode node, CUgraphNode *to, size_t *count)                            \
	{                                                                                          \
		return name##_v2(node, to, NULL, count);                                           \
	}

NEIGHBOURS(cuGraphNodeGetDependencies, true)
NEIGHBOURS(cuGraphNodeGetDependentNodes, false)

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				size_t count)
{
	return graph_result(gpu_graph_link(GRAPH(graph), NODES(from, count), NODES(to, count)));
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				   const CUgraphEdgeData *edges, size_t count)
{
	TRY(graph_check_edges(from, edges, count) ?:
						    cuGraphAddDependencies(graph, from, to, count));
	return graph_tag_edges(from, to, 1, edges, count);
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				      const CUgraphEdgeData *edges, size_t count)
{
	for (size_t i = 0; from && to && i < count; i++)
		if (gpu_edge_tag(NODE(from[i]), NODE(to[i])) != (edges ? tag_of(&edges[i]) : 0))
			return CUDA_ERROR_INVALID_VALUE;
	return graph_result(gpu_graph_unlink(GRAPH(graph), NODES(from, count), NODES(to, count)));
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				   size_t count)
{
	return cuGraphRemoveDependencies_v2(graph, from, to, NULL, count);
}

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
