// SPDX-License-Identifier: MIT
/* Facts that spread along uses and do not depend on shapes: see the flags of struct value. */
#include "firmware/cpu/ptx/compiler.h"

static bool raise_flag(bool *flag, bool value)
{
	bool changed = value && !*flag;

	*flag |= value;
	return changed;
}

static bool is_address(const struct node *node, u32 index)
{
	return node_accesses(node) && index == node->insn.operands[address_operand(node)].first;
}

/*
 * Whether an error in an operand stays a plain offset in the result. Subtracting a register could
 * bring a lane that wrapped back within bounds, as in x - (x & -4096).
 */
static bool is_linear(const struct node *node, u32 index)
{
	enum algebra algebra = node->algebra;

	return node->decoded.kind == KIND_PHI || algebra == ALG_COPY || algebra == ALG_ADD ||
	       algebra == ALG_MUL || (algebra == ALG_SUB && !node->values[2]) ||
	       (algebra == ALG_SHL && index == 1);
}

static bool passes_bits(const struct node *node, u32 index)
{
	return node->decoded.kind == KIND_PHI || (node->algebra == ALG_SELECT && index < 3);
}

bool node_observes(const struct node *node, u32 index)
{
	if (passes_bits(node, index))
		return node->values[0]->observed && !node->values[0]->loose;
	for (u32 i = 0; i < node->insn.type_count; i++)
		if (node->insn.types[i] == PTX_F32)
			return !(node->insn.flags & PTX_OP_ANY_NAN);
	return true;
}

static bool trace_back(const struct node *node)
{
	bool changed = false;

	for_each_input(input, node) {
		changed |= raise_flag(&input->exact, is_linear(node, input_index) ?
							     node->values[0]->exact :
							     !is_address(node, input_index));
		changed |= raise_flag(&input->observed, passes_bits(node, input_index) ?
								node->values[0]->observed :
								node_observes(node, input_index));
	}
	return changed;
}

static bool is_float_constant(const struct node *node, u32 index)
{
	return (constant_bits(&node->insn.atoms[index], node->insn.types[0]) & INT32_MAX) <=
	       0x7f800000;
}

/* Whether making its NaNs canonical cannot change what the card would give. */
static bool may_canonicalize(const struct value *value)
{
	const struct node *node = value->node;

	return value->loose || !node ||
	       (node->algebra == ALG_COPY && !node->values[1] && is_float_constant(node, 1));
}

/* A phi or a choice starts out loose, and stays so only if all that it can pass on is. */
static bool trace_loose(const struct node *node)
{
	struct value *result = node->values[0];
	bool any = false, all = true;

	if (!passes_bits(node, 0) || !result->loose)
		return false;
	for (u32 i = 1; i < node->count && passes_bits(node, i); i++) {
		any |= node->values[i] && node->values[i]->loose;
		all &= node->values[i] ? may_canonicalize(node->values[i]) :
					 is_float_constant(node, i);
	}
	result->loose = any && all;
	return !result->loose;
}

static bool reads_counter(const struct node *node)
{
	const struct ptx_atom *addend = insn_atom(&node->insn, address_operand(node) + 1);

	return node->decoded.mode == ATOM_INC ||
	       (node->decoded.mode == ATOM_ADD && addend->kind != PTX_REGISTER && addend->bits);
}

/* What is known of a loop, while values that depend on other threads are marked. */
struct polling {
	u32 atomics, accesses;
	u32 spaces; /* a bit for each that such a value was stored in */
	bool fenced;
	bool steered; /* such a value decides a branch */
};

/* Which of a thread's and its block's own spaces an access may reach. */
static u32 private_spaces(const struct node *node)
{
	u32 both = 1u << SPACE_SHARED | 1u << SPACE_LOCAL;

	return node->decoded.space == SPACE_GENERIC ? both : both & 1u << node->decoded.space;
}

static bool is_polled(const struct graph *g, const struct polling *p, const struct node *node)
{
	for_each_input(input, node)
		if (input->mark == g->mark)
			return true;
	switch (node->decoded.kind) {
	case KIND_ATOMIC:
		/* A lone counter in a loop that does other work hands out that work. */
		return p->atomics > 1 || p->accesses == 1 || !reads_counter(node);
	case KIND_LOAD:
		return (p->spaces & private_spaces(node)) ||
		       (node->decoded.space <= SPACE_SHARED &&
			(node->decoded.ordered || p->fenced || insn_has(&node->insn, "cg")));
	case KIND_STORE:
		return p->steered;
	case KIND_PHI:
		return p->steered && node->block != node->block->loop->header;
	default:
		return false;
	}
}

/* Whether the loop's end may wait on what another thread does. */
static bool loop_polls(struct graph *g, const struct loop *loop)
{
	struct block **blocks = &g->blocks.at[loop->header->order];
	u32 count = loop->latch->order - loop->header->order + 1;
	struct polling p = {};
	bool changed = true;

	for (u32 i = 0; i < count; i++) {
		vec_for_each(node, &blocks[i]->nodes) {
			p.fenced |= node->decoded.kind == KIND_FENCE;
			p.atomics += node->decoded.kind == KIND_ATOMIC;
			p.accesses += node_accesses(node) && node->decoded.space <= SPACE_SHARED;
		}
	}
	for (g->mark++; changed;) {
		changed = false;
		for (u32 i = 0; i < count; i++) {
			const struct block *block = blocks[i];

			for (u32 j = 0; j < block->phis.count + block->nodes.count; j++) {
				const struct node *node = block_node(block, j);

				if (!is_polled(g, &p, node))
					continue;
				for_each_result(result, node) {
					changed |= result->mark != g->mark;
					result->mark = g->mark;
				}
				if (node->decoded.kind == KIND_STORE) {
					changed |= !!(private_spaces(node) & ~p.spaces);
					p.spaces |= private_spaces(node);
				}
				if (node->decoded.kind != KIND_BRANCH)
					continue;
				changed |= raise_flag(&p.steered, true);
				if (block_leaves(block, loop))
					return true;
			}
		}
	}
	return false;
}

void graph_trace_uses(struct graph *g)
{
	vec_for_each(value, &g->values) {
		const struct node *node = value->node;

		value->loose = value_bits(value) == 32 &&
			       (passes_bits(node, 0) || ((node->insn.flags & PTX_OP_LOOSE_NAN) &&
							 node->insn.types[0] == PTX_F32));
	}
	for (bool changed = true; changed;) {
		changed = false;
		for (u32 i = g->blocks.count; i--;) {
			const struct block *block = g->blocks.at[i];

			for (u32 j = block->nodes.count; j--;)
				changed |= trace_back(block->nodes.at[j]) |
					   trace_loose(block->nodes.at[j]);
			vec_for_each(phi, &block->phis)
				changed |= trace_back(phi) | trace_loose(phi);
		}
	}
	vec_for_each(loop, &g->loops)
		loop->polls = loop_polls(g, loop);
}
