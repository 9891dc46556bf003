// SPDX-License-Identifier: MIT
/*
 * How a kernel's threads wait. A region is all that can be reached from the entry, or from one
 * barrier, without passing another; a block may be in several. If regions will do, this finds the
 * values that each one starts with. Otherwise the kernel needs fibers.
 */
#include "firmware/cpu/ptx/compiler.h"

/* The most that regions may enlarge a kernel, by sharing blocks. */
#define MAX_GROWTH 3
#define FREE_NODES 2000

/* Whether some of a warp's lanes may have to wait here, while others go on. */
static bool may_split(const struct block *block)
{
	vec_for_each(node, &block->nodes) {
		if (node->decoded.kind == KIND_BARRIER && block->frontier.count)
			return true;
		vec_for_each(waiter, &block->frontier)
			if (waiter->reaches_meeting && node_meets(node))
				return true;
	}
	return block->loop && block->loop->polls;
}

static bool has_partial_barrier(const struct graph *g, const struct block *block)
{
	vec_for_each(node, &block->nodes) {
		s64 threads;

		if (node->decoded.kind == KIND_BARRIER &&
		    (node->decoded.mode == BARRIER_ARRIVE ||
		     !operand_constant(g, node, 1, &threads) || threads))
			return true;
	}
	return false;
}

/* Returns the size of its nodes. */
static u32 mark_region(struct graph *g, u32 region)
{
	block_list blocks = {};
	u32 size = 0;

	g->regions.at[region]->regions |= UINT64_C(1) << region;
	vec_push(g->pool, &blocks, g->regions.at[region]);
	vec_for_each(block, &blocks) {
		size += block->nodes.count;
		for (u32 i = 0; i < block->next_count; i++) {
			struct block *next = block->next[i];

			if (!next || next->resumes || (next->regions >> region & 1))
				continue;
			next->regions |= UINT64_C(1) << region;
			vec_push(g->pool, &blocks, next);
		}
	}
	return size;
}

static bool find_regions(struct graph *g)
{
	u32 size = 0;

	vec_for_each(block, &g->blocks) {
		if (has_partial_barrier(g, block))
			return false;
		if (block->order && !block->resumes)
			continue;
		block->region = g->regions.count;
		vec_push(g->pool, &g->regions, block);
	}
	if (g->regions.count > MAX_REGIONS)
		return false;
	for (u32 i = 0; i < g->regions.count; i++)
		size += mark_region(g, i);
	return size <= MAX_GROWTH * g->node_count + FREE_NODES;
}

/* Walk up from a use to the definition, noting the barriers in between. */
static void mark_live(struct graph *g, block_list *stack, struct value *value, struct block *block)
{
	if (!value->node || !value_parts(value) || block == value->node->block)
		return;
	block->mark = ++g->mark;
	vec_push(g->pool, stack, block);
	while (stack->count) {
		block = stack->at[--stack->count];
		if (block->resumes)
			value->regions |= UINT64_C(1) << block->region;
		vec_for_each(pred, &block->preds) {
			if (pred->mark != g->mark && pred != value->node->block)
				vec_push(g->pool, stack, pred);
			pred->mark = g->mark;
		}
	}
}

struct value *value_slot_owner(struct value *value)
{
	while (value->slot_owner)
		value = value->slot_owner;
	return value;
}

/* A phi shares a place with an input that is never saved with it, which makes the copy free. */
static void share_slots(struct node *phi)
{
	for_each_input(input, phi) {
		struct value *a = value_slot_owner(phi->values[0]), *b = value_slot_owner(input);

		if (a == b || !b->node ||
		    ((a->regions | a->slot_regions) & (b->regions | b->slot_regions)) ||
		    a->type != b->type || a->shape.kind != b->shape.kind ||
		    a->shape.bases != b->shape.bases)
			continue;
		a->slot_regions |= b->regions | b->slot_regions;
		b->slot_owner = a;
	}
}

/* Returns the bytes that a block saves. */
static u64 find_saved(struct graph *g)
{
	block_list stack = {};
	u64 size = 0;

	vec_for_each(block, &g->blocks) {
		vec_for_each(phi, &block->phis)
			for_each_input(input, phi)
				mark_live(g, &stack, input, block->preds.at[input_index - 1]);
		vec_for_each(node, &block->nodes)
			for_each_input(input, node)
				mark_live(g, &stack, input, block);
	}
	vec_for_each(block, &g->blocks)
		vec_for_each(phi, &block->phis)
			share_slots(phi);
	vec_for_each(value, &g->values)
		if (value->regions)
			size += (value_varies(value) ? g->lanes : value->shape.bases) *
				div_round_up(value_bits(value), 8);
	return size * graph_most_gangs(g);
}

void graph_plan_waiting(struct graph *g)
{
	vec_for_each(block, &g->blocks)
		g->splits |= may_split(block);
	g->fibers = g->splits || !find_regions(g) ||
		    (g->regions.count > 1 && find_saved(g) > PTX_SAVE_LIMIT);
	if (!g->fibers)
		return;
	g->regions.count = 0;
	vec_push(g->pool, &g->regions, g->blocks.at[0]);
	vec_for_each(value, &g->values)
		value->regions = 0;
	vec_for_each(block, &g->blocks) {
		block->regions = 1;
		block->intact &= !g->splits;
	}
}
