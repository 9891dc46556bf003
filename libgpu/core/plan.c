// SPDX-License-Identifier: MIT
#include "libgpu/core/plan.h"

#include <stdlib.h>

#define UNFINISHED UINT32_MAX

static void measure(gpu_graph *graph, u64 *steps, u64 *edges)
{
	*steps += 1;
	*edges += !graph_nodes(graph)->count;
	for (u32 i = 0; i < graph->nodes.count; i++) {
		const gpu_node *node = graph->nodes.at[i];

		*steps += 1;
		*edges += (node->after.count ?: 1) + !node->before.count;
		if (node->work->what.type == GPU_WORK_BRANCH) {
			*steps += node->child_count;
			*edges += node->child_count;
		}
		for (u32 j = 0; j < node->child_count; j++)
			measure(node->children[j], steps, edges);
	}
}

static u32 add_step(struct plan *plan, gpu_node *node)
{
	plan->steps[plan->step_count] = (struct step){ .work = node ? work_get(node->work) : NULL,
						       .node_id = node ? node->id : 0,
						       .first_edge = plan->edge_count };
	plan->nodes[plan->step_count] = node;
	return plan->step_count++;
}

/* To the newest step. */
static void add_edge(struct plan *plan, u32 from)
{
	plan->edges[plan->edge_count++] = plan->step_count - 1 - from;
	plan->steps[plan->step_count - 1].edge_count++;
}

static gpu_status cycle(void)
{
	return diag(GPU_ERROR_INVALID_VALUE, "the graph has a cycle");
}

static gpu_status add_graph(struct plan *plan, const gpu_graph *graph, u32 entry);

static gpu_status add_bodies(struct plan *plan, const gpu_node *node, u32 branch)
{
	gpu_status status = GPU_OK;

	for (u32 i = 0; i < node->child_count && !status; i++) {
		u32 entry = add_step(plan, NULL);

		add_edge(plan, entry - 1);
		status = add_graph(plan, node->children[i], entry);
	}
	plan->steps[branch].length = plan->step_count - 1 - branch;
	for (u32 i = branch; i < plan->step_count && !status; i++)
		if (step_type(&plan->steps[i]) == GPU_WORK_ALLOC ||
		    step_type(&plan->steps[i]) == GPU_WORK_FREE)
			status = diag(GPU_ERROR_INVALID_VALUE, "a body cannot have memory nodes");
	return status;
}

static gpu_status add_node(struct plan *plan, gpu_node *node, u32 entry)
{
	u32 step = add_step(plan, node);
	gpu_status status;

	for (u32 i = 0; i < node->after.count; i++)
		add_edge(plan, node->after.at[i]->step);
	if (!node->after.count)
		add_edge(plan, entry);
	if (node->work->what.type == GPU_WORK_BRANCH)
		status = add_bodies(plan, node, step);
	else
		status = node->children ? add_graph(plan, *node->children, step) : GPU_OK;
	node->step = plan->step_count - 1;
	return status;
}

static gpu_node *visit(gpu_node *node, gpu_node *from, u64 walk)
{
	node->walk = walk;
	node->partner = from;
	node->cursor = 0;
	node->step = UNFINISHED;
	return node;
}

/* Depth first, which keeps a chain's steps together. Chains are too long for recursion. */
static gpu_status add_with_ancestors(struct plan *plan, gpu_node *leaf, u32 entry, u64 walk)
{
	gpu_status status = GPU_OK;

	for (gpu_node *node = visit(leaf, NULL, walk); node && !status;) {
		gpu_node *parent;

		if (node->cursor == node->after.count) {
			status = add_node(plan, node, entry);
			node = node->partner;
			continue;
		}
		parent = node->after.at[node->cursor++];
		if (parent->walk != walk)
			node = visit(parent, node, walk);
		else if (parent->step == UNFINISHED)
			status = cycle();
	}
	return status;
}

static gpu_status add_graph(struct plan *plan, const gpu_graph *graph, u32 entry)
{
	gpu_status status = holdings_share(&plan->holdings, graph->holdings);
	const struct node_list *nodes = &graph->nodes;
	u64 walk = graph_new_walk();

	plan->is_exclusive |= graph->is_exclusive;
	for (u32 i = 0; i < nodes->count && !status; i++)
		if (!nodes->at[i]->before.count)
			status = add_with_ancestors(plan, nodes->at[i], entry, walk);
	if (status)
		return status;
	plan->steps[entry].length = add_step(plan, NULL) - entry;
	for (u32 i = 0; i < nodes->count; i++) {
		if (nodes->at[i]->walk != walk)
			return cycle();
		if (!nodes->at[i]->before.count)
			add_edge(plan, nodes->at[i]->step);
	}
	if (!nodes->count)
		add_edge(plan, entry);
	return GPU_OK;
}

gpu_status plan_create(struct plan *plan, gpu_graph *graph)
{
	gpu_status status = handle_check(&graph_pool, graph);
	u64 steps = 1, edges = 0;

	*plan = (struct plan){ 0 };
	if (status)
		return status;
	measure(graph, &steps, &edges);
	plan->steps = reallocarray(NULL, steps, sizeof(*plan->steps));
	plan->nodes = reallocarray(NULL, steps, sizeof(void *));
	plan->edges = edges < UINT32_MAX ? reallocarray(NULL, edges, sizeof(u32)) : NULL;
	if (!plan->steps || !plan->nodes || !plan->edges)
		return status_no_memory();
	return add_graph(plan, graph, add_step(plan, NULL));
}

gpu_status plan_slice(struct plan *slice, const struct plan *plan, const struct step *first)
{
	const struct step *last = first + first->length;
	u32 start = first[1].first_edge, edges = last->first_edge + last->edge_count - start;

	*slice = (struct plan){ .steps = calloc(first->length + 1, sizeof(*first)),
				.edges = calloc(edges, sizeof(u32)),
				.step_count = 0,
				.edge_count = edges };
	if (!slice->steps || !slice->edges)
		return status_no_memory();
	memcpy(slice->edges, &plan->edges[start], edges * sizeof(u32));
	slice->steps[slice->step_count++].length = first->length;
	for (const struct step *step = first + 1; step <= last; step++)
		slice->steps[slice->step_count++] =
			(struct step){ .work = step->work ? work_get(step->work) : NULL,
				       .first_edge = step->first_edge - start,
				       .edge_count = step->edge_count,
				       .length = step->length,
				       .disabled = step->disabled };
	return GPU_OK;
}

void plan_free(struct plan *plan)
{
	for (u32 i = 0; i < plan->step_count; i++)
		work_put(plan->steps[i].work);
	holdings_release(plan->holdings);
	free(plan->steps);
	free(plan->nodes);
	free(plan->edges);
}

/* For each lane, the last of its steps that is sure to have finished, plus one. */
struct clock {
	u32 lanes[MAX_LANES];
};

static void merge(struct clock *clock, const struct clock *other)
{
	for (int lane = 0; lane < MAX_LANES; lane++)
		if (clock->lanes[lane] < other->lanes[lane])
			clock->lanes[lane] = other->lanes[lane];
}

/*
 * Best is a lane that a parent has just used, as that needs no semaphore. Next is any whose steps
 * this one waits for anyway, as an unused one is. Failing that, the one that has rested longest.
 */
static u8 choose_lane(const struct plan *plan, const struct step *step, const struct clock *clock,
		      const struct clock *ends)
{
	u8 best = MAX_LANES, oldest = 0;

	/* Programs leave out the edge from the kernel that sets a condition, as NVIDIA's sample
	 * does. */
	if (step_hidden(step) && step_parent(plan, step, 0)->length)
		return step[-1].lane;
	for (u32 i = 0; i < step->edge_count; i++) {
		const struct step *parent = step_parent(plan, step, i);

		if (ends->lanes[parent->lane] == parent - plan->steps + 1 && parent->lane < best)
			best = parent->lane;
	}
	for (u8 lane = 0; lane < MAX_LANES && best == MAX_LANES; lane++) {
		if (clock->lanes[lane] == ends->lanes[lane])
			best = lane;
		if (ends->lanes[lane] < ends->lanes[oldest])
			oldest = lane;
	}
	return best == MAX_LANES ? oldest : best;
}

/* The first step and the last are on lane 0, which is the stream that the graph is launched on. */
gpu_status plan_assign_lanes(struct plan *plan)
{
	struct clock *clocks = calloc(plan->step_count, sizeof(*clocks)), ends = { 0 };

	if (!clocks)
		return status_no_memory();
	for (u32 i = 0; i < plan->step_count; i++) {
		struct step *step = &plan->steps[i];
		const u32 *edges = &plan->edges[step->first_edge];

		for (u32 j = 0; j < step->edge_count; j++)
			merge(&clocks[i], &clocks[i - edges[j]]);
		if (i + 1 < plan->step_count)
			step->lane = choose_lane(plan, step, &clocks[i], &ends);
		plan->lane_count = max_u64(plan->lane_count, step->lane + 1);
		for (u32 j = 0; j < step->edge_count; j++)
			if (plan->steps[i - edges[j]].lane != step->lane)
				step->waits = plan->steps[i - edges[j]].awaited = true;
		/* What waits for a branch has an edge from the last step of its bodies. */
		if (step_hidden(step)) {
			clocks[i + step->length] = clocks[i];
			step[step->length].lane = step->lane;
			i += step->length;
		}
		ends.lanes[step->lane] = clocks[i].lanes[step->lane] = i + 1;
	}
	free(clocks);
	return GPU_OK;
}

static bool have_same_edges(const struct plan *a_plan, const struct step *a,
			    const struct plan *b_plan, const struct step *b)
{
	return a->edge_count == b->edge_count &&
	       !memcmp(&a_plan->edges[a->first_edge], &b_plan->edges[b->first_edge],
		       a->edge_count * sizeof(u32));
}

gpu_mismatch plan_compare(const struct plan *plan, const struct step *first,
			  const struct plan *other)
{
	if (first->length != other->steps->length)
		return (gpu_mismatch){ GPU_MISMATCH_SHAPE, NULL };
	for (u32 i = 1; i <= first->length; i++) {
		const struct step *old = &first[i], *new = &other->steps[i];

		if (!have_same_edges(plan, old, other, new) || old->length != new->length ||
		    !old->work != !new->work)
			return (gpu_mismatch){ GPU_MISMATCH_SHAPE, other->nodes[i] };
		if (step_type(old) != step_type(new))
			return (gpu_mismatch){ GPU_MISMATCH_TYPE, other->nodes[i] };
		if (step_type(old) == GPU_WORK_LAUNCH &&
		    old->work->what.launch.context != new->work->what.launch.context)
			return (gpu_mismatch){ GPU_MISMATCH_CONTEXT, other->nodes[i] };
	}
	return (gpu_mismatch){ GPU_MISMATCH_NONE, NULL };
}
