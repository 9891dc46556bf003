// SPDX-License-Identifier: MIT
/*
 * Frontiers and shapes, which depend on each other: a branch on a varying value leaves lanes
 * waiting, and a phi where lanes wait varies. Both start hopeful and grow until nothing changes.
 */
#include "firmware/cpu/ptx/compiler.h"

/* After this many rounds every phi is taken to vary, which ends the matter. */
#define MAX_ROUNDS 200

static bool add_waiter(struct graph *g, struct block *block, struct block *waiter)
{
	u32 at = block->frontier.count;

	while (at && block->frontier.at[at - 1]->order > waiter->order)
		at--;
	if (at && block->frontier.at[at - 1] == waiter)
		return false;
	vec_push(g->pool, &block->frontier, waiter);
	memmove(&block->frontier.at[at + 1], &block->frontier.at[at],
		(block->frontier.count - 1 - at) * sizeof(waiter));
	block->frontier.at[at] = waiter;
	waiter->waited_at = true;
	return true;
}

struct block *block_first_of(const struct block *block, struct block *a, struct block *b)
{
	struct block *choices[] = { a, b, block->frontier.count ? block->frontier.at[0] : NULL };
	struct block *first = NULL;

	for (u32 i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i] && (!first || choices[i]->order < first->order))
			first = choices[i];
	return first;
}

/* After @block, lanes are at @a, at @b and in its frontier. The earliest of those goes next. */
static bool hand_on(struct graph *g, const struct block *block, struct block *a, struct block *b)
{
	struct block *first = block_first_of(block, a, b);
	bool changed = false;

	vec_for_each(waiter, &block->frontier)
		if (waiter != first)
			changed |= add_waiter(g, first, waiter);
	if (a && a != first)
		changed |= add_waiter(g, first, a);
	if (b && b != first)
		changed |= add_waiter(g, first, b);
	return changed;
}

static bool update_block(struct graph *g, struct block *block)
{
	bool changed = false;

	vec_for_each(phi, &block->phis)
		changed |= shape_update(g, phi);
	vec_for_each(node, &block->nodes)
		changed |= shape_update(g, node);
	if (block->next_count == 2) {
		block->diverges |= !operand_uniform(g, block_last(block), 0);
		changed |= hand_on(g, block, block->next[1], NULL);
	}
	if (block->diverges)
		changed |= hand_on(g, block, block->next[0], block->next[1]);
	return hand_on(g, block, block->next[0], NULL) | hand_on(g, block, NULL, NULL) | changed;
}

/* Until some lanes can exit without the others, a block with no frontier has them all. */
static void find_intact(struct graph *g)
{
	u32 first_loss = g->threads && g->threads % g->lanes == 0 ? UINT32_MAX : 0;

	vec_for_each(block, &g->blocks) {
		bool exits = !block->next[0] || (block->next_count == 2 && !block->next[1]);
		u32 order = block->order + 1;

		for (const struct loop *loop = block->loop; loop; loop = loop->parent)
			order = loop->header->order;
		if (exits && (block->diverges || block->frontier.count))
			first_loss = min_u64(first_loss, order);
	}
	vec_for_each(block, &g->blocks)
		block->intact =
			g->lanes == 1 || (block->order < first_loss && !block->frontier.count);
}

void graph_find_flow(struct graph *g)
{
	bool changed = true;

	for (u32 round = 0; changed; round++) {
		changed = false;
		vec_for_each(block, &g->blocks) {
			if (round == MAX_ROUNDS && g->lanes > 1)
				vec_for_each(phi, &block->phis)
					phi->values[0]->shape.kind = SHAPE_VARYING;
			changed |= update_block(g, block);
		}
	}
	find_intact(g);
}
