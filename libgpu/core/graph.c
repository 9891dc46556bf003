// SPDX-License-Identifier: MIT
#include "libgpu/core/graph.h"

#include <stdlib.h>

#include "libgpu/core/exec.h"
#include "libgpu/core/graph_capture.h"

enum {
	MAX_GRAPHS = 1 << 22,
	MAX_NODES = 1 << 24,
};

struct handle_pool graph_pool = HANDLE_POOL(gpu_graph, "graph", MAX_GRAPHS);
struct handle_pool node_pool = HANDLE_POOL(gpu_node, "graph node", MAX_NODES);
static u64 last_id, last_walk;

static bool reserve(struct node_list *list, size_t more)
{
	size_t capacity = 2 * (size_t)list->count + more;
	gpu_node **at;

	if (more <= list->capacity - list->count)
		return true;
	at = reallocarray(list->at, capacity, sizeof(void *));
	if (at) {
		list->at = at;
		list->capacity = capacity;
	}
	return at;
}

/* There is room for it. */
static void append(struct node_list *list, gpu_node *node)
{
	list->at[list->count++] = node;
}

/* From the end, where recent nodes are. Returns the count if it is not there. */
static u32 position(const struct node_list *list, const gpu_node *node)
{
	for (u32 i = list->count; i--;)
		if (list->at[i] == node)
			return i;
	return list->count;
}

static void withdraw(struct node_list *list, const gpu_node *node)
{
	u32 i = position(list, node);

	if (i < list->count)
		memmove(&list->at[i], &list->at[i + 1], (--list->count - i) * sizeof(void *));
}

u64 graph_new_walk(void)
{
	return ++last_walk;
}

gpu_status node_list_merge(struct node_list *list, gpu_nodes nodes)
{
	u64 walk = graph_new_walk();

	/* The user may pass back part of the list itself, which growing would move. */
	if (nodes.at >= list->at && nodes.at + nodes.count <= list->at + list->count)
		return GPU_OK;
	if (!reserve(list, nodes.count))
		return status_no_memory();
	for (u32 i = 0; i < list->count; i++)
		list->at[i]->walk = walk;
	for (size_t i = 0; i < nodes.count; i++)
		if (nodes.at[i]->walk != walk)
			append(list, nodes.at[i]);
	return GPU_OK;
}

static gpu_status check_member(const gpu_graph *graph, const gpu_node *node)
{
	if (!handle_check(&node_pool, node) && node->graph == graph)
		return GPU_OK;
	return diag(GPU_ERROR_INVALID_VALUE, "%p is not a node of the graph", node);
}

gpu_status graph_check_nodes(const gpu_graph *graph, gpu_nodes nodes)
{
	u64 walk = graph_new_walk();

	if (nodes.count && !nodes.at)
		return status_null("the list of nodes");
	for (size_t i = 0; i < nodes.count; i++) {
		gpu_status status = check_member(graph, nodes.at[i]);

		if (status)
			return status;
		if (nodes.at[i]->walk == walk)
			return diag(GPU_ERROR_INVALID_VALUE, "a node is in the list twice");
		nodes.at[i]->walk = walk;
	}
	return GPU_OK;
}

static gpu_status link_nodes(gpu_node *from, gpu_node *to)
{
	if (!reserve(&from->before, 1) || !reserve(&to->after, 1))
		return status_no_memory();
	append(&from->before, to);
	append(&to->after, from);
	return GPU_OK;
}

static void unlink_nodes(gpu_node *from, gpu_node *to)
{
	withdraw(&from->before, to);
	withdraw(&to->after, from);
}

static void free_node(gpu_node *node)
{
	if (node->child)
		graph_destroy(node->child);
	work_put(node->work);
	free(node->after.at);
	free(node->before.at);
	handle_delete(&node_pool, &node->handle);
}

static void remove_node(gpu_node *node)
{
	for (u32 i = 0; i < node->after.count; i++)
		withdraw(&node->after.at[i]->before, node);
	for (u32 i = 0; i < node->before.count; i++)
		withdraw(&node->before.at[i]->after, node);
	withdraw(&node->graph->nodes, node);
	free_node(node);
}

void graph_destroy(gpu_graph *graph)
{
	for (u32 i = 0; i < graph->nodes.count; i++)
		free_node(graph->nodes.at[i]);
	free(graph->nodes.at);
	holdings_release(graph->holdings);
	handle_delete(&graph_pool, &graph->handle);
}

static gpu_status clone_graph(const gpu_graph *graph, gpu_graph **result);

static gpu_status clone_child(const gpu_graph *graph, gpu_graph **child)
{
	gpu_status status = handle_check(&graph_pool, graph) ?: clone_graph(graph, child);

	if (!status)
		(*child)->is_child = true;
	return status;
}

/* @child matters only if the work is a graph. It may be @graph itself, so it is cloned first. */
static gpu_status new_node(gpu_graph *graph, struct work *work, const gpu_graph *child,
			   gpu_node **result)
{
	gpu_node *node = handle_new(&node_pool);
	gpu_status status = GPU_OK;

	if (!node)
		return GPU_ERROR_OUT_OF_MEMORY;
	if (work->what.type == GPU_WORK_GRAPH)
		status = clone_child(child, &node->child);
	if (status || !reserve(&graph->nodes, 1)) {
		free_node(node);
		return status ?: status_no_memory();
	}
	node->graph = graph;
	node->id = ++last_id;
	node->work = work_get(work);
	append(&graph->nodes, node);
	handle_set_live(&node->handle, true);
	*result = node;
	return GPU_OK;
}

/* @after may be a list of this graph's, so it is copied before any of those grows. */
gpu_status graph_add(gpu_graph *graph, struct work *work, gpu_nodes after, gpu_node **result)
{
	struct node_list parents = { 0 };
	gpu_status status = node_list_merge(&parents, after);

	for (u32 i = 0; i < parents.count && !status; i++)
		if (!reserve(&parents.at[i]->before, 1))
			status = status_no_memory();
	status = status ?: new_node(graph, work, work->what.graph, result);
	if (status) {
		free(parents.at);
		return status;
	}
	(*result)->after = parents;
	for (u32 i = 0; i < parents.count; i++)
		append(&parents.at[i]->before, *result);
	return GPU_OK;
}

static gpu_status clone_nodes(const gpu_graph *graph, gpu_graph *clone)
{
	gpu_status status = GPU_OK;

	for (u32 i = 0; i < graph->nodes.count; i++) {
		gpu_node *node = graph->nodes.at[i];

		status = new_node(clone, node->work, node->child, &node->partner);
		if (status)
			return status;
		node->partner->original_id = node->id;
	}
	for (u32 i = 0; i < graph->nodes.count; i++) {
		const gpu_node *node = graph->nodes.at[i];

		for (u32 j = 0; j < node->after.count && !status; j++)
			status = link_nodes(node->after.at[j]->partner, node->partner);
	}
	return status;
}

static gpu_status clone_graph(const gpu_graph *graph, gpu_graph **result)
{
	gpu_graph *clone;
	gpu_status status = gpu_graph_create(&clone);

	if (status)
		return status;
	status = clone_nodes(graph, clone) ?: holdings_share(&clone->holdings, graph->holdings);
	if (status)
		graph_destroy(clone);
	else
		*result = clone;
	return status;
}

gpu_status gpu_graph_create(gpu_graph **graph)
{
	if (!graph)
		return status_null("graph");
	*graph = handle_new(&graph_pool);
	if (!*graph)
		return GPU_ERROR_OUT_OF_MEMORY;
	handle_set_live(&(*graph)->handle, true);
	return GPU_OK;
}

gpu_status gpu_graph_clone(gpu_graph *graph, gpu_graph **clone)
{
	if (!clone)
		return status_null("clone");
	graphs_lock();
	return graphs_unlock(handle_check(&graph_pool, graph) ?: clone_graph(graph, clone));
}

/* Streams and events in the capture point to its nodes. */
static gpu_status check_not_captured(const gpu_graph *graph)
{
	return graph->is_captured ? diag(GPU_ERROR_STATE, "the graph is being captured") : GPU_OK;
}

gpu_status gpu_graph_destroy(gpu_graph *graph)
{
	gpu_status status;

	graphs_lock();
	status = handle_check(&graph_pool, graph) ?: check_not_captured(graph);
	if (!status && graph->is_child)
		status = diag(GPU_ERROR_INVALID_VALUE, "the graph belongs to a node");
	if (!status)
		graph_destroy(graph);
	return graphs_unlock(status);
}

gpu_status gpu_graph_add(gpu_graph *graph, const gpu_work *what, gpu_nodes after, gpu_node **result)
{
	struct work *work;
	gpu_status status = work_create(what, &work);
	gpu_node *node;

	if (status)
		return status;
	graphs_lock();
	status = handle_check(&graph_pool, graph) ?: graph_check_nodes(graph, after);
	status = status ?: graph_add(graph, work, after, &node);
	if (!status && result)
		*result = node;
	work_put(work);
	return graphs_unlock(status);
}

static gpu_status check_edge(const gpu_graph *graph, gpu_node *from, gpu_node *to, bool exists)
{
	gpu_status status = check_member(graph, from) ?: check_member(graph, to);

	if (!status && (from == to || (position(&to->after, from) < to->after.count) != exists))
		return diag(GPU_ERROR_INVALID_VALUE, "%s",
			    exists ? "there is no such edge" :
				     "the edge is there already, or leads back to its own node");
	return status;
}

static gpu_status check_edges(const gpu_graph *graph, gpu_nodes from, gpu_nodes to)
{
	if (from.count != to.count || (from.count && (!from.at || !to.at)))
		return diag(GPU_ERROR_INVALID_VALUE, "each edge needs two nodes");
	return handle_check(&graph_pool, graph);
}

/* The lists may be the graph's own, which change as edges do. */
static gpu_status change_edges(gpu_graph *graph, gpu_nodes from, gpu_nodes to, bool add)
{
	gpu_status status = check_edges(graph, from, to);
	struct {
		gpu_node *from, *to;
	} *edges = status ? NULL : calloc(from.count + 1, sizeof(*edges));
	size_t i;

	if (!edges)
		return status ?: status_no_memory();
	for (i = 0; i < from.count && !status; i++) {
		edges[i].from = from.at[i];
		edges[i].to = to.at[i];
		status = check_edge(graph, from.at[i], to.at[i], !add);
	}
	for (i = 0; i < from.count && !status; i += !status) {
		if (add)
			status = check_edge(graph, edges[i].from, edges[i].to, false) ?:
					 link_nodes(edges[i].from, edges[i].to);
		else
			unlink_nodes(edges[i].from, edges[i].to);
	}
	while (status && i--)
		unlink_nodes(edges[i].from, edges[i].to);
	free(edges);
	return status;
}

gpu_status gpu_graph_link(gpu_graph *graph, gpu_nodes from, gpu_nodes to)
{
	graphs_lock();
	return graphs_unlock(change_edges(graph, from, to, true));
}

gpu_status gpu_graph_unlink(gpu_graph *graph, gpu_nodes from, gpu_nodes to)
{
	graphs_lock();
	return graphs_unlock(change_edges(graph, from, to, false));
}

gpu_status gpu_graph_nodes(gpu_graph *graph, gpu_nodes *nodes)
{
	gpu_status status;

	graphs_lock();
	status = nodes ? handle_check(&graph_pool, graph) : status_null("nodes");
	if (!status)
		*nodes = node_list_view(&graph->nodes);
	return graphs_unlock(status);
}

static gpu_status find(const gpu_graph *clone, const gpu_node *original, gpu_node **node)
{
	for (u32 i = 0; i < clone->nodes.count; i++) {
		if (clone->nodes.at[i]->original_id == original->id) {
			*node = clone->nodes.at[i];
			return GPU_OK;
		}
	}
	return diag(GPU_ERROR_INVALID_VALUE, "the graph has no copy of that node");
}

gpu_status gpu_graph_find(gpu_graph *clone, gpu_node *original, gpu_node **node)
{
	gpu_status status;

	if (!node)
		return status_null("node");
	graphs_lock();
	status = handle_check(&graph_pool, clone) ?: handle_check(&node_pool, original);
	return graphs_unlock(status ?: find(clone, original, node));
}

gpu_status gpu_node_describe(gpu_node *node, gpu_node_info *info)
{
	gpu_status status;

	graphs_lock();
	status = info ? handle_check(&node_pool, node) : status_null("info");
	if (!status) {
		*info = (gpu_node_info){ node->graph, node->work->what,
					 node_list_view(&node->after),
					 node_list_view(&node->before) };
		if (node->child)
			info->work.graph = node->child;
	}
	return graphs_unlock(status);
}

static gpu_status set_work(gpu_node *node, struct work *work)
{
	gpu_graph *old = node->child;

	if (work->what.type != node->work->what.type)
		return diag(GPU_ERROR_INVALID_VALUE, "a node cannot change its type");
	if (old) {
		gpu_status status = clone_child(work->what.graph, &node->child);

		if (status)
			return status;
		graph_destroy(old);
	}
	work_put(node->work);
	node->work = work_get(work);
	return GPU_OK;
}

gpu_status gpu_node_set(gpu_node *node, const gpu_work *what)
{
	struct work *work;
	gpu_status status = work_create(what, &work);

	if (status)
		return status;
	graphs_lock();
	status = handle_check(&node_pool, node) ?: set_work(node, work);
	work_put(work);
	return graphs_unlock(status);
}

gpu_status gpu_node_destroy(gpu_node *node)
{
	gpu_status status;

	graphs_lock();
	status = handle_check(&node_pool, node) ?: check_not_captured(node->graph);
	if (!status)
		remove_node(node);
	return graphs_unlock(status);
}

void graphs_disown(void)
{
	handle_pool_disown(&graph_pool);
	handle_pool_disown(&node_pool);
	handle_pool_disown(&object_pool);
	handle_pool_disown(&exec_pool);
	graph_captures_disown();
}
