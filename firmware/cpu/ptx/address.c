// SPDX-License-Identifier: MIT
/*
 * Making accesses cheaper. A varying address of the form base + index * scale, with a uniform base
 * and a 32-bit index, is given to its access in those parts, which saves all arithmetic on 64-bit
 * vectors. Loads of neighbouring elements are grouped. Atomic additions that nothing can see before
 * the kernel ends are summed privately, so that cores do not fight over the counters.
 */
#include "firmware/cpu/ptx/compiler.h"

/* An index of any value times this stays within the arena's guard. */
#define MAX_SCALE 8
#define MAX_SIGNED_SCALE 16
#define MAX_LOOKAHEAD 200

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

/* The type of at most 32 bits that a 64-bit value was widened from, if it was. */
static enum ptx_type extended_from(const struct value *value)
{
	const struct node *node = value->node;
	enum ptx_type type;

	if (!node || value_bits(value) != 64 ||
	    (node->algebra != ALG_CONVERT && node->decoded.kind != KIND_LOAD))
		return PTX_NO_TYPE;
	type = node->insn.types[node->algebra == ALG_CONVERT];
	return ptx_types[type].bits <= 32 && ptx_types[type].kind != 'f' ? type : PTX_NO_TYPE;
}

static void split_address(struct graph *g, struct node *node)
{
	u32 operand = address_operand(node), atom = node->insn.operands[operand].first;
	struct value *rest = node->values[atom], *base = NULL, *index;
	u64 offset = node->insn.operands[operand].offset, scale;
	struct ptx_operand *operands;
	enum ptx_type type;
	bool is_signed;

	if ((!value_varies(rest) && g->lanes > 1) || !rest->node ||
	    node->decoded.space > SPACE_CONST)
		return;
	while (rest && rest->node && rest->node->algebra == ALG_ADD && value_bits(rest) == 64) {
		const struct node *sum = rest->node;
		u32 side = operand_uniform(g, sum, 1) && !operand_constant(g, sum, 2, &(s64){ 0 }) ?
				   1 :
				   2;
		s64 constant;

		if (operand_constant(g, sum, side, &constant))
			offset += constant;
		else if (operand_uniform(g, sum, side) && !base)
			base = sum->values[side];
		else
			return;
		rest = sum->values[3 - side];
	}
	if (!base || !rest || !rest->node)
		return;
	index = strip_scale(g, rest, &scale);
	type = extended_from(index);
	is_signed = type != PTX_U32 && type != PTX_B32;
	if (!type || scale > (is_signed ? MAX_SIGNED_SCALE : MAX_SCALE))
		return;
	if (index->node->algebra == ALG_CONVERT && ptx_types[type].bits == 32 &&
	    index->node->values[1])
		index = index->node->values[1];
	operands = pool_copy(g->pool, node->insn.operands,
			     node->insn.operand_count * sizeof(*operands));
	operands[operand].offset = offset;
	node->insn.operands = operands;
	node->values[atom] = base;
	node->values[node->count - 1] = index;
	node->scale = scale;
	node->signed_index = is_signed;
}

/* Whether neighbouring lanes are a cache line or more apart, or may well be. */
static bool spreads_lanes(const struct graph *g, const struct value *value)
{
	const struct node *node = value->node;

	if (!value_varies(value))
		return g->lanes > 1 && value_bits(value) == 64 &&
		       (u64)value->shape.offsets[1] - value->shape.offsets[0] + 63 > 2 * 63;
	return node->algebra == ALG_MUL && node->values[1] && node->values[2] &&
	       !value_varies(node->values[1]) && !value_varies(node->values[2]);
}

static bool trace(const struct graph *g, struct value *value)
{
	const struct node *node = value->node;
	bool scattered = node_accesses(node), strided = spreads_lanes(g, value);
	bool sweeps = node->decoded.kind == KIND_SPECIAL && node->decoded.mode == SPECIAL_NCTAID,
	     changed;

	for_each_input(input, node) {
		scattered |= input->scattered;
		strided |= input->strided && !node_accesses(node);
		sweeps |= input->sweeps && !node_accesses(node);
	}
	scattered &= value_varies(value);
	changed = scattered != value->scattered || strided != value->strided ||
		  sweeps != value->sweeps;
	value->scattered = scattered;
	value->strided = strided;
	value->sweeps = sweeps;
	return changed;
}

static s64 offset_of(const struct node *load)
{
	return load->insn.operands[1].offset;
}

static bool is_plain_load(const struct node *node)
{
	return node->decoded.kind == KIND_LOAD && !node->decoded.ordered && !node->leader &&
	       node->insn.operands[0].count == 1 && node->values[0] &&
	       value_varies(node->values[0]) &&
	       node->step == ptx_types[node->insn.types[0]].bits / 8u;
}

/* A later load of the element at @offset from the same address, with no store that could change it
 * first. */
static struct node *find_neighbour(const struct block *block, u32 index, s64 offset)
{
	const struct node *first = block->nodes.at[index];

	for (u32 i = index + 1; i < min_u64(block->nodes.count, index + MAX_LOOKAHEAD); i++) {
		struct node *node = block->nodes.at[i];
		enum space space = node->decoded.space;

		if (is_plain_load(node) && offset_of(node) == offset && node->step == first->step &&
		    space == first->decoded.space && node_value(node, 1) == node_value(first, 1) &&
		    node_varying_address(node) == node_varying_address(first) &&
		    node->scale == first->scale && node->signed_index == first->signed_index)
			return node;
		if (node->decoded.ordered ||
		    ((node->insn.flags & PTX_OP_EFFECT) &&
		     (node->decoded.kind != KIND_STORE || !space || !first->decoded.space ||
		      space == first->decoded.space)))
			break;
	}
	return NULL;
}

/* Where lanes are apart, each reads several neighbouring elements for the price of one. */
static void group_loads(struct graph *g, const struct block *block, u32 index)
{
	struct node *first = block->nodes.at[index], *next;
	const struct value *address;
	s64 step = first->step, offset, distance;

	if (!is_plain_load(first) || step < 4 || step > 8)
		return;
	address = node_varying_address(first);
	distance = (u64)address->shape.offsets[1] - address->shape.offsets[0];
	if (!value_varies(address) && distance >= -step && distance <= step)
		return;
	offset = offset_of(first);
	if (offset < INT32_MIN || offset > INT32_MAX)
		return;
	for (u32 before = 1;
	     before < ROW_BYTES / step && find_neighbour(block, index, offset - step); before++)
		offset -= step;
	for (; first->group.count < ROW_BYTES / step; offset += step) {
		next = offset == offset_of(first) ? first : find_neighbour(block, index, offset);
		if (!next)
			break;
		vec_push(g->pool, &first->group, next);
	}
	if (first->group.count < 2)
		first->group.count = 0;
	vec_for_each(member, &first->group)
		member->leader = first;
}

void graph_split_addresses(struct graph *g)
{
	for (bool changed = true; changed;) {
		changed = false;
		vec_for_each(value, &g->values)
			changed |= trace(g, value);
	}
	vec_for_each(block, &g->blocks)
		vec_for_each(node, &block->nodes)
			if (node_accesses(node))
				split_address(g, node);
	graph_sweep(g);
	vec_for_each(block, &g->blocks)
		for (u32 i = 0; i < block->nodes.count; i++)
			group_loads(g, block, i);
}

static bool is_plain_sum(const struct node *node)
{
	return node->decoded.kind == KIND_ATOMIC && node->decoded.space == SPACE_GLOBAL &&
	       node->decoded.mode == ATOM_ADD &&
	       (node->insn.types[0] == PTX_U32 || node->insn.types[0] == PTX_S32) &&
	       !(address_operand(node) && node->values[0] && node->values[0]->used);
}

/* A barrier may release warps that wait at another one, anywhere in the kernel. */
static bool could_see_sums(const struct node *node)
{
	if (node->decoded.kind == KIND_SERVICE || node->decoded.kind == KIND_BARRIER ||
	    (node->insn.flags & PTX_OP_WARP))
		return true;
	return node_accesses(node) && node->decoded.space <= SPACE_GLOBAL && !is_plain_sum(node) &&
	       !insn_has(&node->insn, "nc");
}

/* Whether a later block could be waiting for a sum. */
static bool may_signal(const struct graph *g)
{
	vec_for_each(block, &g->blocks)
		vec_for_each(node, &block->nodes)
			if (node->decoded.kind == KIND_FENCE ||
			    (node_accesses(node) && node->decoded.space <= SPACE_GLOBAL &&
			     (node->decoded.kind == KIND_ATOMIC ? !is_plain_sum(node) :
								  node->decoded.ordered)))
				return true;
	return false;
}

/* Blocks are taken from the last, so whatever can come after a node has been seen, but for loops.
 */
void graph_defer_sums(struct graph *g)
{
	if (g->fibers || may_signal(g))
		return;
	for (u32 i = g->blocks.count; i--;) {
		const struct block *block = g->blocks.at[i];
		const struct loop *outermost = block->loop;

		while (outermost && outermost->parent)
			outermost = outermost->parent;
		for (u32 j = i;
		     outermost && block == outermost->latch && j >= outermost->header->order; j--)
			vec_for_each(node, &g->blocks.at[j]->nodes)
				if (could_see_sums(node))
					return;
		for (u32 j = block->nodes.count; j--;) {
			struct node *node = block->nodes.at[j];

			if (could_see_sums(node))
				return;
			node->deferred = is_plain_sum(node) && !node->decoded.ordered;
		}
	}
}
