/* SPDX-License-Identifier: MIT */
/*
 * A plan is a graph as an array of steps, each of which comes after those that it waits for. Every
 * graph, and every child in its place, lies between a step that enters it and one that leaves it.
 * A branch is followed by its bodies, each such a graph, and all that counts as its one step.
 * The order follows from the edges alone, so graphs of one shape give plans that pair up.
 */
#ifndef LIBGPU_CORE_PLAN_H
#define LIBGPU_CORE_PLAN_H

#include "libgpu/core/graph.h"

/* Branches run on this many streams at most, which is as many as can have a channel each. */
#define MAX_LANES 7

struct step {
	struct work *work; /* NULL for a step that leaves, or that enters the top graph */
	u64 node_id;
	u32 first_edge, edge_count;
	u32 length; /* for a step that enters: how many follow it, up to the one that leaves */
	u8 lane;
	bool waits, awaited; /* for a step on another lane, and by one */

	/* The exec's own. */
	bool disabled;
	u64 changed_at; /* the number of launches before its work last changed */
	u64 value; /* on its lane's timeline, if it is awaited */
	struct replay *replay;
	struct branch *branch;
};

struct plan {
	struct step *steps;
	u32 *edges; /* each is a distance back from its step */
	gpu_node **nodes; /* of each step, for as long as LOCK_GRAPHS stays held */
	u32 step_count, edge_count, lane_count;
	struct holding *holdings;
	bool is_exclusive; /* one of its graphs is */
};

static inline gpu_work_type step_type(const struct step *step)
{
	return step->work ? step->work->what.type : GPU_WORK_EMPTY;
}

/* How many of the steps after it are not for its exec to run. */
static inline u32 step_hidden(const struct step *step)
{
	return step_type(step) == GPU_WORK_BRANCH ? step->length : 0;
}

static inline const struct step *step_parent(const struct plan *plan, const struct step *step,
					     u32 edge)
{
	return step - plan->edges[step->first_edge + edge];
}

/* These two need LOCK_GRAPHS. The plan must be freed even after an error. */
gpu_status plan_create(struct plan *plan, gpu_graph *graph);
void plan_free(struct plan *plan);

/* Copy the graph that @first enters, with no holdings. */
gpu_status plan_slice(struct plan *slice, const struct plan *plan, const struct step *first);

gpu_status plan_assign_lanes(struct plan *plan);

/* Compare all of @other with the graph that @first enters. This needs @other's nodes. */
gpu_mismatch plan_compare(const struct plan *plan, const struct step *first,
			  const struct plan *other);

#endif
