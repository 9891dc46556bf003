// SPDX-License-Identifier: MIT
/*
 * Varying addresses. One of the form base + index * scale, with a uniform base and a 32-bit index,
 * is given to its access in those parts, which saves all arithmetic on 64-bit vectors.
 */
#include "firmware/cpu/ptx/compiler.h"

/* An index of any value times this stays within the arena's guard. */
#define MAX_SCALE 8
#define MAX_SIGNED_SCALE 16

static struct value *strip_scale(const struct graph *g, struct value *value, u64 *scale)
{
	const struct node *node = value->node;
	s64 factor;

	*scale = 1;
	if ((node->algebra != ALG_MUL && node->algebra != ALG_SHL) || !node->values[1] ||
	    !operand_constant(g, node, 2, &factor) || factor < 1 || factor > MAX_SIGNED_SCALE)
		return value;
	*scale = node->algebra == ALG_MUL ? (u64)factor : UINT64_C(1) << factor;
	return node->values[1];
}

static void split_address(struct graph *g, struct node *node)
{
	u32 operand = address_operand(node), atom = node->insn.operands[operand].first;
	struct value *rest = node->values[atom], *base = NULL;
	u64 offset = node->insn.operands[operand].offset, scale;
	struct ptx_operand *operands;
	const struct node *extend;

	if (!value_varies(rest) || node->decoded.space > SPACE_CONST)
		return;
	while (rest->node->algebra == ALG_ADD && value_bits(rest) == 64) {
		const struct node *sum = rest->node;
		u32 side = operand_uniform(g, sum, 1) ? 1 : 2;
		s64 constant;

		if (operand_constant(g, sum, side, &constant))
			offset += constant;
		else if (operand_uniform(g, sum, side) && !base)
			base = sum->values[side];
		else
			return;
		rest = sum->values[3 - side];
	}
	extend = strip_scale(g, rest, &scale)->node;
	if (!base || extend->algebra != ALG_CONVERT ||
	    ptx_types[extend->insn.types[0]].bits != 64 ||
	    ptx_types[extend->insn.types[1]].bits != 32 ||
	    scale > (extend->insn.types[1] == PTX_S32 ? MAX_SIGNED_SCALE : MAX_SCALE))
		return;
	operands = pool_copy(g->pool, node->insn.operands,
			     node->insn.operand_count * sizeof(*operands));
	operands[operand].offset = offset;
	node->insn.operands = operands;
	node->values[atom] = base;
	node->values[node->count - 1] = extend->values[1];
	node->scale = scale;
	node->signed_index = extend->insn.types[1] == PTX_S32;
}

static bool trace_scattered(const struct node *node)
{
	bool scattered = node_accesses(node), changed = false;

	for_each_input(input, node)
		scattered |= input->scattered;
	for_each_result(result, node) {
		changed |= scattered && value_varies(result) && !result->scattered;
		result->scattered |= scattered && value_varies(result);
	}
	return changed;
}

void graph_split_addresses(struct graph *g)
{
	for (bool changed = true; changed;) {
		changed = false;
		vec_for_each(value, &g->values)
			changed |= trace_scattered(value->node);
	}
	vec_for_each(block, &g->blocks)
		vec_for_each(node, &block->nodes)
			if (node_accesses(node))
				split_address(g, node);
	graph_sweep(g);
}
