// SPDX-License-Identifier: MIT
#include "libgpu/core/graph.h"

#include <stdlib.h>

#include "libgpu/core/exec.h"
#include "libgpu/core/graph_capture.h"
#include "libgpu/core/graph_memory.h"

enum {
	MAX_GRAPHS = 1 << 22,
	MAX_NODES = 1 << 24,
};

struct handle_pool graph_pool = HANDLE_POOL(gpu_graph, "graph", MAX_GRAPHS);
struct handle_pool node_pool = HANDLE_POOL(gpu_node, "graph node", MAX_NODES);
static u64 last_id, last_walk;
static _Atomic u64 last_graph_id;

static bool reserve(struct node_list *list, size_t more)
{
	size_t capacity = max_u64(2 * (size_t)list->count + more, list->skipped + list->count);
	gpu_node **at;

	if (more <= list->capacity - list->count)
		return true;
	at = reallocarray(list->at - list->skipped, capacity, sizeof(void *));
	if (at) {
		list->at = memmove(at, at + list->skipped, list->count * sizeof(void *));
		list->capacity = capacity;
		list->skipped = 0;
	}
	return at;
}

/* There is room for it. */
static void append(struct node_list *list, gpu_node *node)
{
	list->at[list->count++] = node;
}

/*
 * Programs take nodes apart oldest or newest first, so these two work from the nearer end.
 * Returns the count if the node is not there.
 */
static u32 position(const struct node_list *list, const gpu_node *node)
{
	for (u32 low = 0, high = list->count; low < high--; low++) {
		if (list->at[high] == node)
			return high;
		if (list->at[low] == node)
			return low;
	}
	return list->count;
}

static void withdraw(struct node_list *list, const gpu_node *node)
{
	u32 i = position(list, node);

	if (i == list->count)
		return;
	if (i >= --list->count / 2) {
		memmove(&list->at[i], &list->at[i + 1], (list->count - i) * sizeof(void *));
		return;
	}
	list->at = memmove(list->at + 1, list->at, i * sizeof(void *));
	list->capacity--;
	list->skipped++;
}

const struct node_list *graph_nodes(gpu_graph *graph)
{
	struct node_list *nodes = &graph->nodes;
	u32 count = nodes->count;

	if (!graph->has_holes)
		return nodes;
	graph->has_holes = false;
	nodes->count = 0;
	for (u32 i = 0; i < count; i++) {
		if (!nodes->at[i])
			continue;
		nodes->at[i]->index = nodes->count;
		append(nodes, nodes->at[i]);
	}
	return nodes;
}

/* One end may have very many edges. */
bool graph_has_edge(const gpu_node *from, const gpu_node *to)
{
	if (from->before.count < to->after.count)
		return position(&from->before, to) < from->before.count;
	return position(&to->after, from) < to->after.count;
}

u64 graph_new_walk(void)
{
	return ++last_walk;
}

gpu_status node_list_append(struct node_list *list, gpu_nodes nodes)
{
	/* The user may pass back part of the list itself, which growing would move. */
	if (nodes.at >= list->at && nodes.at + nodes.count <= list->at + list->count)
		return GPU_OK;
	if (!reserve(list, nodes.count))
		return status_no_memory();
	for (size_t i = 0; i < nodes.count; i++)
		append(list, nodes.at[i]);
	return GPU_OK;
}

void node_list_squeeze(struct node_list *list)
{
	u64 walk = graph_new_walk();
	u32 count = list->count;

	list->count = 0;
	for (u32 i = 0; i < count; i++) {
		if (list->at[i]->walk != walk)
			append(list, list->at[i]);
		list->at[i]->walk = walk;
	}
}

gpu_status node_list_merge(struct node_list *list, gpu_nodes nodes)
{
	gpu_status status = node_list_append(list, nodes);

	node_list_squeeze(list);
	return status;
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
	notes_forget_edge(from, to);
}

static void destroy_children(gpu_graph **children, u32 count)
{
	for (u32 i = 0; i < count; i++)
		graph_destroy(children[i]);
	free(children);
}

static void free_node(gpu_node *node)
{
	destroy_children(node->children, node->child_count);
	notes_free(node);
	work_put(node->work);
	free(node->after.at - node->after.skipped);
	free(node->before.at - node->before.skipped);
	handle_delete(&node_pool, &node->handle);
}

static void remove_node(gpu_node *node)
{
	while (node->after.count)
		unlink_nodes(node->after.at[node->after.count - 1], node);
	while (node->before.count)
		unlink_nodes(node, node->before.at[node->before.count - 1]);
	node->graph->nodes.at[node->index] = NULL;
	node->graph->has_holes = true;
	free_node(node);
}

void graph_destroy(gpu_graph *graph)
{
	graph->parent = NULL;
	graph->is_abandoned = graph->is_captured;
	if (graph->is_abandoned)
		return;
	for (u32 i = 0; i < graph_nodes(graph)->count; i++)
		free_node(graph->nodes.at[i]);
	free(graph->nodes.at);
	holdings_release(graph->holdings);
	handle_delete(&graph_pool, &graph->handle);
}

static gpu_status clone_graph(gpu_graph *graph, gpu_graph **result);

static gpu_status take_graph(const gpu_graph *parent, gpu_graph *graph, gpu_graph **child)
{
	while (parent->parent)
		parent = parent->parent;
	if (graph == parent || graph->parent || graph->is_captured)
		return diag(GPU_ERROR_INVALID_VALUE, "the graph is in use, so no node can take it");
	*child = graph;
	return GPU_OK;
}

static gpu_status make_child(gpu_graph *parent, const struct work *work, gpu_graph *model,
			     gpu_graph **child)
{
	if (work->what.type == GPU_WORK_BRANCH)
		return gpu_graph_create(child);
	return handle_check(&graph_pool, model) ?:
		       work->takes_graph	? take_graph(parent, model, child) :
						  clone_graph(model, child);
}

/* Replaces any that the node has, unless it fails. @model matters only if the work is a graph. */
static gpu_status make_children(gpu_node *node, struct work *work, gpu_graph *model)
{
	u32 count = work->what.type == GPU_WORK_BRANCH ? work->what.branch.count :
							 work->what.type == GPU_WORK_GRAPH;
	gpu_graph **children;

	if (!count)
		return GPU_OK;
	children = calloc(count, sizeof(void *));
	if (!children)
		return status_no_memory();
	for (u32 i = 0; i < count; i++) {
		gpu_status status = make_child(node->graph, work, model, &children[i]);

		if (status) {
			destroy_children(children, i);
			return status;
		}
		children[i]->parent = node->graph;
	}
	/* A clone of this node shares the work, and clones the graph. */
	if (work->takes_graph)
		work->takes_graph = false;
	destroy_children(node->children, node->child_count);
	node->children = children;
	node->child_count = count;
	return GPU_OK;
}

/* @model may be @graph itself, so it is cloned before that has the node. */
static gpu_status new_node(gpu_graph *graph, struct work *work, gpu_graph *model, gpu_node **result)
{
	gpu_node *node = handle_new(&node_pool);
	gpu_status status;
	size_t room = 1;

	if (!node)
		return GPU_ERROR_OUT_OF_MEMORY;
	node->graph = graph;
	if (graph->nodes.count == graph->nodes.capacity)
		room += graph_nodes(graph)->count / 2;
	status = reserve(&graph->nodes, room) ? make_children(node, work, model) :
						status_no_memory();
	if (status) {
		free_node(node);
		return status;
	}
	node->id = ++last_id;
	node->work = work_get(work);
	node->index = graph->nodes.count;
	append(&graph->nodes, node);
	handle_set_live(&node->handle, true);
	*result = node;
	return GPU_OK;
}

/* @after may be a list of this graph's, so it is copied before any of those grows. */
gpu_status graph_add(gpu_graph *graph, struct work *work, gpu_nodes after, gpu_node **result)
{
	struct node_list parents = { 0 };
	gpu_status status =
		graph_memory_bind(graph, work, after) ?: node_list_merge(&parents, after);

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
	graph_memory_commit(*result);
	return GPU_OK;
}

static gpu_status clone_nodes(gpu_graph *graph, gpu_graph *clone)
{
	const struct node_list *nodes = graph_nodes(graph);
	gpu_status status = GPU_OK;

	for (u32 i = 0; i < nodes->count; i++) {
		gpu_node *node = nodes->at[i];

		status = new_node(clone, node->work, node->children ? *node->children : NULL,
				  &node->partner);
		if (status)
			return status;
		node->partner->original_id = node->id;
	}
	for (u32 i = 0; i < nodes->count && !status; i++) {
		const gpu_node *node = nodes->at[i];

		for (u32 j = 0; j < node->after.count && !status; j++)
			status = link_nodes(node->after.at[j]->partner, node->partner);
		status = status ?: notes_copy_to_partner(node);
	}
	return status;
}

static gpu_status clone_graph(gpu_graph *graph, gpu_graph **result)
{
	gpu_graph *clone;
	gpu_status status;

	if (graph->is_exclusive)
		return diag(GPU_ERROR_NOT_SUPPORTED,
			    "a graph with memory nodes or conditions cannot be cloned");
	status = gpu_graph_create(&clone);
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
	(*graph)->id = ++last_graph_id;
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

/* An allocation may rely on the edges from a node that frees the same memory. */
static gpu_status check_may_shrink(const gpu_graph *graph)
{
	return graph->has_memory ? diag(GPU_ERROR_NOT_SUPPORTED,
					"a graph with memory nodes cannot lose nodes or edges") :
				   GPU_OK;
}

gpu_status gpu_graph_destroy(gpu_graph *graph)
{
	gpu_status status;

	graphs_lock();
	status = handle_check(&graph_pool, graph) ?: check_not_captured(graph);
	if (!status && graph->parent)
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
	do {
		status = handle_check(&graph_pool, graph) ?: graph_check_nodes(graph, after);
		status = status ?: graph_add(graph, work, after, &node);
	} while (status == GPU_NOT_READY && !(status = graph_memory_supply(work)));
	if (!status && result)
		*result = node;
	work_put(work);
	return graphs_unlock(status);
}

static gpu_status check_edge(const gpu_graph *graph, gpu_node *from, gpu_node *to, bool exists)
{
	gpu_status status = check_member(graph, from) ?: check_member(graph, to);

	if (!status && (from == to || graph_has_edge(from, to) != exists))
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
	gpu_status status = check_edges(graph, from, to) ?: add ? GPU_OK : check_may_shrink(graph);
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
		*nodes = node_list_view(graph_nodes(graph));
	return graphs_unlock(status);
}

/* Copies are in the order of their originals, and come before the nodes that were added since. */
static int compare_originals(const void *key, const void *element)
{
	u64 wanted = *(const u64 *)key,
	    id = (*(gpu_node *const *)element)->original_id ?: UINT64_MAX;

	return (wanted > id) - (wanted < id);
}

static gpu_status find(gpu_graph *clone, const gpu_node *original, gpu_node **node)
{
	const struct node_list *nodes = graph_nodes(clone);
	gpu_node **found = nodes->count ? bsearch(&original->id, nodes->at, nodes->count,
						  sizeof(void *), compare_originals) :
					  NULL;

	if (!found)
		return diag(GPU_ERROR_INVALID_VALUE, "the graph has no copy of that node");
	*node = *found;
	return GPU_OK;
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
		if (info->work.type == GPU_WORK_GRAPH)
			info->work.graph = *node->children;
		else if (info->work.type == GPU_WORK_BRANCH)
			info->work.branch.bodies = node->children;
	}
	return graphs_unlock(status);
}

static gpu_status set_work(gpu_node *node, struct work *work)
{
	gpu_status status =
		work_check_change(node->work, work) ?: make_children(node, work, work->what.graph);

	if (status)
		return status;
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
	status = status ?: check_may_shrink(node->graph);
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
	graph_memory_disown();
}
