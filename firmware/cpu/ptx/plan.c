// SPDX-License-Identifier: MIT
/* Choosing the size of a gang: the kernel is analysed as warps, and again if another size is
 * better. */
#include <stdlib.h>

#include "firmware/cpu/ptx/compiler.h"

static void analyse(struct graph *g, u32 lanes)
{
	*g = (struct graph){ .pool = g->pool,
			     .source = g->source,
			     .kernel = g->kernel,
			     .variant = g->variant,
			     .reach = g->reach,
			     .avx512 = g->avx512,
			     .threads = g->threads,
			     .lanes = lanes };
	graph_flatten(g);
	graph_order(g);
	graph_to_ssa(g);
	graph_trace_uses(g);
	graph_find_flow(g);
	if (!graph_is_watched(g))
		graph_split_addresses(g);
	graph_plan_waiting(g);
}

/* Older code counts on a warp's volatile accesses to shared memory being in step. */
static bool sees_warps(const struct graph *g)
{
	vec_for_each(block, &g->blocks) {
		vec_for_each(node, &block->nodes) {
			enum kind kind = node->decoded.kind;

			if ((kind >= KIND_SYNC_WARP && kind <= KIND_ACTIVEMASK) ||
			    node_meets(node) ||
			    (kind == KIND_LOAD && node->decoded.ordered &&
			     node->decoded.space != SPACE_GLOBAL))
				return true;
		}
	}
	return false;
}

static u32 choose_lanes(const struct graph *g)
{
	if (g->fibers || sees_warps(g))
		return 32;
	if (getenv("LANES"))
		return atoi(getenv("LANES"));
	return 32;
}

void graph_plan(struct graph *g)
{
	u32 lanes;

	analyse(g, 32);
	lanes = graph_is_watched(g) ? 32 : choose_lanes(g);
	if (lanes == 32)
		return;
	analyse(g, lanes);
	if (g->fibers)
		analyse(g, 32);
}
