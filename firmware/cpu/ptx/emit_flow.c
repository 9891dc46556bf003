// SPDX-License-Identifier: MIT
/*
 * Control flow within a region. A block at which lanes can wait has a mask of those that do, and
 * is entered through a check that skips it when there are none.
 */
#include "firmware/cpu/ptx/emit.h"

/* Turns of a polling loop in which no lane left it, before others get to run. */
#define PATIENCE 8
#define CHEAP_NODES 4

static bool in_region(const struct ptx_emitter *e, const struct block *block)
{
	return block->regions >> e->region & 1;
}

/* Where to look for lanes next, starting from @block. */
static LLVMBasicBlockRef check_from(struct ptx_emitter *e, const struct block *block)
{
	while (block && !(in_region(e, block) && block->waited_at))
		block = block_first_of(block, NULL, NULL);
	return block ? block->check : e->gang_exit;
}

static bool waits_at(const struct block *block, const struct block *target)
{
	vec_for_each(waiter, &block->frontier)
		if (waiter == target)
			return true;
	return false;
}

static void set_phis(struct ptx_emitter *e, struct block *to, LLVMValueRef mask)
{
	LLVMValueRef *values = pool_new(e->g->pool, LLVMValueRef, to->phis.count * MAX_BASES);
	u32 index = 0, count = 0;

	vec_for_each(pred, &to->preds)
		index = pred == e->block ? pred_index + 1 : index;
	vec_for_each(phi, &to->phis) {
		struct value *result = phi->values[0];

		for (u32 part = 0; part < value_parts(result); part++) {
			int lane = value_varies(result) ?
					   ALL_LANES :
					   (int)(part * e->g->lanes / result->shape.bases);
			LLVMValueRef value = recast(e, node_input(e, phi, index, lane),
						    scalar_type(e, result->type));

			if (waits_at(e->block, to))
				value = choose(e, mask, value, get(e, value_home(e, result, part)));
			values[count++] = value;
		}
	}
	count = 0;
	vec_for_each(phi, &to->phis)
		for (u32 part = 0; part < value_parts(phi->values[0]); part++)
			set(e, value_home(e, phi->values[0], part), values[count++]);
}

static void leave_waiting(struct ptx_emitter *e, struct block *to, LLVMValueRef mask)
{
	if (!to)
		return;
	set_phis(e, to, mask);
	set(e, to->waiting,
	    waits_at(e->block, to) ? op(e, LLVMOr, get(e, to->waiting), mask) : mask);
}

/* Send the lanes of @mask, of which there are some, to @to. Others may just have gone to @other. */
static void take_edge(struct ptx_emitter *e, struct block *to, LLVMValueRef mask,
		      struct block *other)
{
	struct block *first = block_first_of(e->block, to, other);

	if (to && to->resumes && !e->g->fibers) {
		emit_arrival(e, to);
	} else if (to && to == first && !waits_at(e->block, to)) {
		set_phis(e, to, mask);
		set(e, e->mask_variable, mask);
		LLVMBuildBr(e->b, to->body);
	} else {
		leave_waiting(e, to, mask);
		LLVMBuildBr(e->b, check_from(e, first));
	}
}

/* A few instructions with no effect, on the way to @join, cost less than a test for lanes. */
static bool is_cheap_side(const struct block *side, const struct block *join)
{
	if (side->waited_at || side->next_count > 1 || side->next[0] != join || !join ||
	    side->nodes.count > CHEAP_NODES)
		return false;
	vec_for_each(node, &side->nodes)
		if (node->decoded.kind != KIND_VALUE || node_meets(node))
			return false;
	return !side->resumes && !(side->loop && side == side->loop->latch);
}

static void emit_branch(struct ptx_emitter *e, struct block *block)
{
	struct value *condition = block_last(block)->values[0];
	LLVMBasicBlockRef other = new_block(e);
	LLVMValueRef masks[2];
	u32 near;

	if (!block->diverges) {
		leave_if(e, condition ? value_lane(e, condition, 0) : LLVMConstNull(e->i1), other,
			 false);
		take_edge(e, block->next[1], e->mask, NULL);
		move_to(e, other);
		take_edge(e, block->next[0], e->mask, NULL);
		return;
	}
	masks[0] = value_vector(e, condition);
	masks[1] = op(e, LLVMAnd, e->mask, LLVMBuildNot(e->b, masks[0], ""));
	masks[0] = op(e, LLVMAnd, e->mask, masks[0]);
	near = !block->next[0] || (block->next[1] && block->next[1]->order < block->next[0]->order);
	leave_waiting(e, block->next[!near], masks[!near]);
	leave_if(e,
		 is_cheap_side(block->next[near], block->next[!near]) ? LLVMConstAllOnes(e->i1) :
									any_lane(e, masks[near]),
		 other, false);
	LLVMBuildBr(e->b, check_from(e, block_first_of(block, block->next[!near], NULL)));
	move_to(e, other);
	take_edge(e, block->next[near], masks[near], block->next[!near]);
}

void emit_isolate(struct ptx_emitter *e)
{
	LLVMValueRef others = LLVMConstNull(e->mask_type), own = mask_bits(e, e->mask), kept;
	LLVMBasicBlockRef alone;

	if (!e->block->frontier.count)
		return;
	alone = new_block(e);
	vec_for_each(waiter, &e->block->frontier)
		others = op(e, LLVMOr, others, get(e, waiter->waiting));
	leave_if(e, LLVMBuildNot(e->b, any_lane(e, others), ""), alone, false);
	kept = RUNTIME(e, ptx_rt_split, own, mask_bits(e, others));
	leave_if(e, compare(e, LLVMIntNE, kept, own), check_from(e, e->block->frontier.at[0]),
		 false);
	vec_for_each(waiter, &e->block->frontier)
		set(e, waiter->waiting, LLVMConstNull(e->mask_type));
	go_on_in(e, alone);
}

static void emit_patience(struct ptx_emitter *e, struct loop *loop)
{
	LLVMValueRef mask = mask_bits(e, e->mask);
	LLVMValueRef turns = choose(e, compare(e, LLVMIntEQ, get(e, loop->last_mask), mask),
				    op_with(e, LLVMAdd, get(e, loop->turns), 1), i64(e, 0));
	LLVMBasicBlockRef stuck = new_block(e), after = new_block(e);

	set(e, loop->turns, turns);
	set(e, loop->last_mask, mask);
	compiler_fence(e);
	leave_if(e, compare_with(e, LLVMIntUGE, turns, PATIENCE), stuck, true);
	LLVMBuildBr(e->b, after);
	move_to(e, stuck);
	set(e, loop->turns, i64(e, 0));
	emit_isolate(e);
	RUNTIME(e, ptx_rt_yield, mask);
	go_on_in(e, after);
}

/* A block that is skipped leaves its values unset, and those of the last turn must not seem live.
 */
static void forget_values(struct ptx_emitter *e, const struct node *node)
{
	for_each_result(result, node)
		for (u32 part = 0; result->crosses && part < value_parts(result); part++)
			set(e, value_home(e, result, part), LLVMGetUndef(part_type(e, result)));
}

static void forget_block(struct ptx_emitter *e, const struct block *block, bool phis)
{
	for (u32 i = 0; phis && i < block->phis.count; i++)
		forget_values(e, block->phis.at[i]);
	/* With no lanes elsewhere it is not skipped, and LLVM is quick with a single store. */
	if (!block->frontier.count)
		return;
	vec_for_each(node, &block->nodes)
		forget_values(e, node);
}

static void emit_block(struct ptx_emitter *e, struct block *block)
{
	struct loop *loop = block->loop;

	e->block = block;
	fragments_begin_block(e);
	if (block->waited_at) {
		LLVMValueRef mask;

		move_to(e, block->check);
		mask = get(e, block->waiting);
		set(e, block->waiting, LLVMConstNull(e->mask_type));
		set(e, e->mask_variable, mask);
		if (block->intact)
			LLVMBuildBr(e->b, block->body);
		else
			LLVMBuildCondBr(e->b, any_lane(e, mask), block->body,
					check_from(e, block_first_of(block, NULL, NULL)));
	}
	move_to(e, block->body);
	e->mask = block->intact ? LLVMConstAllOnes(e->mask_type) : get(e, e->mask_variable);
	for (u32 i = block->order; loop && block == loop->header && i <= loop->latch->order; i++)
		if (e->g->blocks.at[i]->loop == loop && in_region(e, e->g->blocks.at[i]))
			forget_block(e, e->g->blocks.at[i], i != block->order);
	vec_for_each(node, &block->nodes)
		emit_node(e, node);
	if (loop && loop->polls && block == loop->latch)
		emit_patience(e, loop);
	if (block->next_count == 2) {
		emit_branch(e, block);
		return;
	}
	loop = block->next[0] ? block->next[0]->loop : NULL;
	if (loop && loop->polls && block->next[0] == loop->header && block != loop->latch) {
		loop->turns = variable(e, e->i64);
		loop->last_mask = variable(e, e->i64);
		set(e, loop->turns, i64(e, 0));
		set(e, loop->last_mask, i64(e, 0));
	}
	take_edge(e, block->next[0], e->mask, NULL);
}

void emit_region_blocks(struct ptx_emitter *e)
{
	struct graph *g = e->g;

	vec_for_each(block, &g->blocks) {
		if (!in_region(e, block))
			continue;
		block->body = new_block(e);
		forget_block(e, block, true);
		if (!block->waited_at)
			continue;
		block->check = new_block(e);
		block->waiting = variable(e, e->mask_type);
		set(e, block->waiting, LLVMConstNull(e->mask_type));
	}
	vec_for_each(value, &g->values)
		if ((value->regions >> e->region & 1) && in_region(e, value->node->block))
			for (u32 part = 0; part < value_parts(value); part++)
				set(e, value_home(e, value, part),
				    load(e, part_type(e, value), value_slot(e, value, part)));
	LLVMBuildBr(e->b, g->regions.at[e->region]->body);
	vec_for_each(block, &g->blocks)
		if (in_region(e, block))
			emit_block(e, block);
}
