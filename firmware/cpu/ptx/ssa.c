// SPDX-License-Identifier: MIT
/*
 * SSA form. A register that a block reads before writing gets a phi at the nearest join or loop
 * exit above it. Then copies, and phis with only one distinct input, are replaced by that input.
 * A phi at a loop's exit stays, since lanes that leave at different times keep different values.
 */
#include "firmware/cpu/ptx/compiler.h"

struct builder {
	struct graph *g;
	struct map written,
		entering; /* by block and register: its value at the end, and the start */
	VEC(struct node *) phis;
	struct value *undefined[PTX_TYPE_COUNT];
};

static u64 key(const struct block *block, u32 index)
{
	return (u64)block->order << 32 | index;
}

static struct value *new_value(struct graph *g, enum ptx_type type, struct node *node)
{
	struct value *value = pool_new(g->pool, struct value, 1);

	value->type = type;
	value->node = node;
	vec_push(g->pool, &g->values, value);
	return value;
}

static struct value *value_entering(struct builder *b, struct block *block, u32 index)
{
	enum ptx_type type = b->g->registers.at[index].type;
	struct pool *pool = b->g->pool;
	struct value *value;
	struct node *phi;

	while (block->preds.count == 1 && loop_contains(block->preds.at[0]->loop, block)) {
		block = block->preds.at[0];
		value = map_get(&b->written, key(block, index), NULL, 0);
		if (value)
			return value;
	}
	if (!block->preds.count) {
		if (!b->undefined[type]) {
			b->undefined[type] = new_value(b->g, type, NULL);
			b->undefined[type]->shape =
				(struct shape){ .kind = SHAPE_AFFINE, .align = 64 };
		}
		return b->undefined[type];
	}
	value = map_get(&b->entering, key(block, index), NULL, 0);
	if (value)
		return value;
	phi = pool_new(pool, struct node, 1);
	phi->decoded = (struct decoded){ .kind = KIND_PHI, .mode = index, .members = -1 };
	phi->block = block;
	phi->count = 1 + block->preds.count;
	phi->values = pool_new(pool, struct value *, phi->count);
	phi->values[0] = new_value(b->g, type, phi);
	map_put(pool, &b->entering, key(block, index), NULL, 0, phi->values[0]);
	vec_push(pool, &block->phis, phi);
	vec_push(pool, &b->phis, phi);
	return phi->values[0];
}

static struct value *value_now(struct builder *b, struct block *block, u32 index)
{
	return map_get(&b->written, key(block, index), NULL, 0) ?: value_entering(b, block, index);
}

/* Blocks are in an order in which those that a walk upward passes have been renamed. */
static void rename_node(struct builder *b, struct node *node)
{
	const struct ptx_insn *insn = &node->insn;

	for (u32 i = 0; i < insn->atom_count; i++)
		if (insn->atoms[i].kind == PTX_REGISTER && !insn->atoms[i].written)
			node->values[i] = value_now(b, node->block, insn->atoms[i].index);
	for (u32 i = 0; i < insn->atom_count; i++) {
		const struct ptx_atom *atom = &insn->atoms[i];

		if (atom->kind != PTX_REGISTER || !atom->written)
			continue;
		node->values[i] = new_value(b->g, atom->type, node);
		if (node->algebra == ALG_COPY && node->values[1] &&
		    value_bits(node->values[1]) == value_bits(node->values[0]))
			node->values[0]->same = node->values[1];
		map_put(b->g->pool, &b->written, key(node->block, atom->index), NULL, 0,
			node->values[i]);
	}
}

static struct value *resolve(struct value *value)
{
	struct value *root = value;

	while (root->same)
		root = root->same;
	if (value != root)
		value->same = root;
	return root;
}

static bool drop_if_trivial(struct node *phi)
{
	struct value *only = NULL;

	if (phi->values[0]->same)
		return false;
	for_each_input(input, phi) {
		struct value *value = resolve(input);

		if (value != phi->values[0] && only && value != only)
			return false;
		if (value != phi->values[0])
			only = value;
	}
	if (!only || (only->node && !loop_contains(only->node->block->loop, phi->block)))
		return false;
	phi->values[0]->same = only;
	return true;
}

/* A register may now be read as another type of its size. */
static void resolve_inputs(struct node *node)
{
	for_each_input(input, node) {
		node->values[input_index] = resolve(input);
		if (input_index < node->insn.atom_count)
			node->insn.atoms[input_index].type = resolve(input)->type;
	}
}

void graph_to_ssa(struct graph *g)
{
	struct builder b = { .g = g };

	vec_for_each(block, &g->blocks)
		vec_for_each(node, &block->nodes)
			rename_node(&b, node);
	vec_for_each(phi, &b.phis)
		vec_for_each(pred, &phi->block->preds)
			phi->values[1 + pred_index] = value_now(&b, pred, phi->decoded.mode);
	for (bool changed = true; changed;) {
		changed = false;
		vec_for_each(block, &g->blocks)
			vec_for_each(phi, &block->phis)
				changed |= drop_if_trivial(phi);
	}
	vec_for_each(phi, &b.phis)
		resolve_inputs(phi);
	vec_for_each(block, &g->blocks)
		vec_for_each(node, &block->nodes)
			resolve_inputs(node);
	graph_sweep(g);
}

static void keep_live(struct node **nodes, u32 *count)
{
	u32 kept = 0;

	for (u32 i = 0; i < *count; i++) {
		if (nodes[i]->live)
			nodes[kept++] = nodes[i];
		nodes[i]->live = false;
	}
	*count = kept;
}

void graph_sweep(struct graph *g)
{
	VEC(struct node *) live = {};
	u32 kept = 0;

	vec_for_each(value, &g->values)
		value->used = value->crosses = false;
	vec_for_each(block, &g->blocks) {
		vec_for_each(node, &block->nodes) {
			node->live = (node->insn.flags & PTX_OP_EFFECT) || node->decoded.ordered ||
				     node_meets(node);
			if (node->live)
				vec_push(g->pool, &live, node);
		}
	}
	vec_for_each(node, &live) {
		bool is_phi = node->decoded.kind == KIND_PHI;

		for_each_input(input, node) {
			input->used = true;
			if (!input->node)
				continue;
			input->crosses |= input->node->decoded.kind == KIND_PHI ||
					  input->node->block !=
						  (is_phi ? node->block->preds.at[input_index - 1] :
							    node->block);
			if (!input->node->live)
				vec_push(g->pool, &live, input->node);
			input->node->live = true;
		}
	}
	vec_for_each(value, &g->values)
		if (value->node && value->node->live)
			g->values.at[kept++] = value;
	g->values.count = kept;
	g->node_count = live.count;
	vec_for_each(block, &g->blocks) {
		keep_live(block->phis.at, &block->phis.count);
		keep_live(block->nodes.at, &block->nodes.count);
	}
}
