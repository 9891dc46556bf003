// SPDX-License-Identifier: MIT
#include "libgpu/core/graph_memory.h"

#include <search.h>
#include <stdlib.h>

#include "libgpu/core/context.h"

enum {
	/* How many of its ancestors a new allocation looks at for memory that they have freed. */
	REUSE_HORIZON = 256
};

static void *by_address;
static struct list in_use = LIST_INIT(in_use), dead = LIST_INIT(dead);
static atomic_size_t lot_count;

static int compare_lots(const void *left, const void *right)
{
	const struct lot *a = left, *b = right;

	return (a->base > b->base) - (a->base < b->base);
}

static struct lot *find(const void *pointer)
{
	struct lot **found =
		tfind(&(struct lot){ .base = (void *)pointer }, &by_address, compare_lots);

	return found ? *found : NULL;
}

static bool is_dead(const struct lot *lot)
{
	return !lot->holders && !lot->is_live;
}

/* After a change to what keeps it. */
static void refile(struct lot *lot)
{
	list_remove(&lot->link);
	if (lot->context)
		list_append(is_dead(lot) ? &dead : &in_use, &lot->link);
	else if (!lot->holders)
		free(lot);
}

static void count(const struct lot *lot, s64 sign)
{
	gpu_graph_usage *usage = &lot->context->device->graph_usage;

	if (!lot->is_condition)
		usage->current += sign * lot->size;
	usage->peak = max_u64(usage->peak, usage->current);
}

static void forget(struct lot *lot)
{
	tdelete(lot, &by_address, compare_lots);
	lot_count--;
	count(lot, -1);
	lot->context = NULL;
	refile(lot);
}

static void let_go(void *data)
{
	struct lot *lot = data;

	lot->holders--;
	refile(lot);
}

static gpu_status hold(gpu_graph *graph, struct lot *lot)
{
	gpu_status status = holdings_add(&graph->holdings, let_go, lot);

	if (status)
		return status;
	lot->holders++;
	refile(lot);
	graph->is_exclusive = true;
	return GPU_OK;
}

/* Lets go of the lock for a while. The lot is dead until something holds it. */
static gpu_status create(struct lot model, struct lot **result)
{
	struct lot *lot = malloc(sizeof(*lot));
	gpu_status status;

	if (!lot)
		return status_no_memory();
	*lot = model;
	graphs_unlock(GPU_OK);
	graph_memory_collect(lot->context);
	status = gpu_alloc(lot->context, lot->kind, lot->size, &lot->base);
	graphs_lock();
	if (!status && !tsearch(lot, &by_address, compare_lots)) {
		graphs_unlock(GPU_OK);
		gpu_free(lot->base);
		graphs_lock();
		status = status_no_memory();
	}
	if (status) {
		free(lot);
		return status;
	}
	list_append(&dead, &lot->link);
	lot_count++;
	count(lot, 1);
	*result = lot;
	return GPU_OK;
}

gpu_status graph_memory_supply(struct work *work)
{
	return create((struct lot){ .context = work->what.memory.context,
				    .kind = work->what.memory.kind,
				    .size = work->what.memory.size },
		      &work->lot);
}

/* One that is more than twice as large is left for an allocation that needs it. */
static bool can_reuse(const gpu_node *node, const gpu_work *what)
{
	const struct lot *lot = node->work->lot;

	return lot && lot->freed_by == node->id && lot->context == what->memory.context &&
	       lot->kind == what->memory.kind && lot->size >= what->memory.size &&
	       lot->size / 2 <= what->memory.size;
}

/* Breadth first, so the nearest is taken. */
static struct lot *find_freed(gpu_nodes after, const gpu_work *what)
{
	gpu_node *queue[REUSE_HORIZON];
	u64 walk = graph_new_walk();
	size_t length = 0;

	for (size_t next = 0;; next++) {
		for (size_t i = 0; i < min_u64(after.count, REUSE_HORIZON); i++) {
			if (after.at[i]->walk == walk || length == REUSE_HORIZON)
				continue;
			after.at[i]->walk = walk;
			queue[length++] = after.at[i];
		}
		if (next == length)
			return NULL;
		if (can_reuse(queue[next], what))
			return queue[next]->work->lot;
		after = node_list_view(&queue[next]->after);
	}
}

static gpu_status bind_allocation(gpu_graph *graph, struct work *work, gpu_nodes after)
{
	work->lot = work->lot ?: find_freed(after, &work->what);
	if (!work->lot)
		return GPU_NOT_READY;
	work->lot->graph_id = graph->id;
	work->what.memory.pointer = work->lot->base;
	return GPU_OK;
}

static gpu_status bind_free(const gpu_graph *graph, struct work *work)
{
	struct lot *lot = work->lot = find(work->what.memory.pointer);

	if (!lot || lot->is_condition || is_dead(lot))
		return diag(GPU_ERROR_INVALID_VALUE, "%p is not a graph's allocation",
			    work->what.memory.pointer);
	if (lot->freed_by || (lot->is_freed_elsewhere && lot->graph_id == graph->id))
		return diag(GPU_ERROR_INVALID_VALUE, "a node frees %p already", lot->base);
	return GPU_OK;
}

static gpu_status bind_condition(const gpu_graph *graph, struct work *work)
{
	struct lot *lot = work->lot = find(work->what.branch.condition);

	for (; lot && lot->is_condition && graph; graph = graph->parent)
		if (lot->graph_id == graph->id)
			return GPU_OK;
	return diag(GPU_ERROR_INVALID_VALUE, "the condition is not of this graph or one around it");
}

gpu_status graph_memory_bind(gpu_graph *graph, struct work *work, gpu_nodes after)
{
	gpu_work_type type = work->what.type;

	if (type == GPU_WORK_BRANCH)
		return bind_condition(graph, work) ?: hold(graph, work->lot);
	if (type != GPU_WORK_ALLOC && type != GPU_WORK_FREE)
		return GPU_OK;
	if (graph->parent)
		return diag(GPU_ERROR_NOT_SUPPORTED,
			    "a graph that belongs to a node cannot gain memory nodes");
	return (type == GPU_WORK_ALLOC ? bind_allocation(graph, work, after) : bind_free(graph, work)) ?:
		       hold(graph, work->lot);
}

void graph_memory_commit(const gpu_node *node)
{
	struct lot *lot = node->work->lot;

	if (!lot || lot->is_condition)
		return;
	node->graph->has_memory = true;
	if (node->work->what.type == GPU_WORK_ALLOC)
		lot->freed_by = 0;
	else if (lot->graph_id == node->graph->id)
		lot->freed_by = node->id;
	else
		lot->is_freed_elsewhere = true;
}

gpu_status gpu_graph_add_condition(gpu_graph *graph, gpu_context *context, const uint32_t *initial,
				   uint32_t **condition)
{
	gpu_status status = condition ? handle_check(&graph_pool, graph) : status_null("condition");
	struct lot *lot;

	if (status)
		return status;
	graphs_lock();
	status = create((struct lot){ .context = context,
				      .kind = GPU_MEMORY_HOST,
				      .size = sizeof(u32),
				      .graph_id = graph->id,
				      .is_condition = true,
				      .has_initial = initial,
				      .initial = initial ? *initial : 0 },
			&lot);
	if (status)
		return graphs_unlock(status);
	*condition = lot->base;
	**condition = lot->initial;
	return graphs_unlock(hold(graph, lot));
}

#define for_each_memory_step(step, plan)                                                         \
	for (const struct step *step = (plan)->steps; step < (plan)->steps + (plan)->step_count; \
	     step++)                                                                             \
		if (step_type(step) == GPU_WORK_ALLOC || step_type(step) == GPU_WORK_FREE)

static gpu_status rehearse(const struct plan *plan, bool frees_first)
{
	for_each_memory_step(step, plan)
		step->work->lot->would_be_live = step->work->lot->is_live;
	for_each_memory_step(step, plan) {
		bool allocates = step_type(step) == GPU_WORK_ALLOC;
		struct lot *lot = step->work->lot;

		if (!lot->context)
			return diag(GPU_ERROR_INVALID_HANDLE,
				    "the graph's memory has lost its context");
		if (lot->would_be_live == allocates && !(allocates && frees_first))
			return diag(GPU_ERROR_INVALID_VALUE, "the graph would %s %p twice",
				    allocates ? "allocate" : "free", lot->base);
		lot->would_be_live = allocates;
	}
	return GPU_OK;
}

gpu_status graph_memory_launch(const struct plan *plan, bool frees_first)
{
	gpu_status status;

	graphs_lock();
	status = rehearse(plan, frees_first);
	if (!status)
		for_each_memory_step(step, plan)
			step->work->lot->is_live = step->work->lot->would_be_live;
	return graphs_unlock(status);
}

bool graph_memory_free(const void *pointer, gpu_status *status)
{
	struct lot *lot;

	if (!atomic_load_explicit(&lot_count, memory_order_relaxed))
		return false;
	graphs_lock();
	lot = find(pointer);
	if (lot && lot->is_live) {
		lot->is_live = false;
		refile(lot);
		*status = GPU_OK;
	} else if (lot) {
		*status = diag(GPU_ERROR_INVALID_VALUE,
			       "%p is a graph's, and no launch has left it allocated", pointer);
	}
	graphs_unlock(GPU_OK);
	return lot;
}

static void *take_dead(const gpu_context *context)
{
	void *base = NULL;

	graphs_lock();
	list_for_each(struct lot, lot, &dead, link) {
		if (lot->context != context)
			continue;
		base = lot->base;
		forget(lot);
		break;
	}
	graphs_unlock(GPU_OK);
	return base;
}

void graph_memory_collect(gpu_context *context)
{
	for (void *base; lot_count && (base = take_dead(context));)
		gpu_free(base);
}

static void orphan(struct list *lots, const gpu_context *context)
{
	list_for_each(struct lot, lot, lots, link)
		if (lot->context == context)
			forget(lot);
}

void graph_memory_orphan(const gpu_context *context)
{
	graphs_lock();
	orphan(&in_use, context);
	orphan(&dead, context);
	graphs_unlock(GPU_OK);
}

void graph_memory_disown(void)
{
	by_address = NULL;
	list_init(&in_use);
	list_init(&dead);
	lot_count = 0;
}

gpu_status gpu_graph_memory_usage(unsigned int index, bool reset_peak, gpu_graph_usage *usage)
{
	struct device *device;
	gpu_status status = usage ? device_get(index, &device) : status_null("usage");

	if (status)
		return status;
	graphs_lock();
	if (reset_peak)
		device->graph_usage.peak = device->graph_usage.current;
	*usage = device->graph_usage;
	return graphs_unlock(GPU_OK);
}
