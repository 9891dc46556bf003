// SPDX-License-Identifier: MIT
/*
 * Matrix instructions take their operands from memory and leave their results there. The last
 * results are kept in a ring, and an instruction that follows in straight-line code reads them in
 * place. The loads that would make registers of them are then unused, and so an unrolled product
 * becomes a list of calls.
 */
#include "firmware/cpu/ptx/emit.h"
#include "firmware/cpu/ptx/runtime/matrix.h"

#define RING_SIZE 32

struct fragments {
	const struct block *block; /* the last that was begun */
	u32 next;
	struct kept {
		const struct node *node;
		u32 count, layout;
		LLVMValueRef place;
	} ring[RING_SIZE];
};

void fragments_begin_block(struct ptx_emitter *e)
{
	const struct block *block = e->block;
	struct fragments *f = e->fragments;

	if (!f)
		return;
	/* Other gangs use the same stack during a barrier, unless each is a fiber. */
	if (block->preds.count != 1 || block->preds.at[0] != f->block ||
	    block->order != f->block->order + 1 || (block->resumes && !e->g->fibers)) {
		for (u32 i = 0; i < RING_SIZE; i++)
			f->ring[i].node = NULL;
		f->next = 0;
	}
	f->block = block;
}

static const struct node *current_node(const struct ptx_lower *l)
{
	return container_of(l->insn, struct node, insn);
}

LLVMValueRef ptx_keep_fragment(struct ptx_lower *l, u32 count, u32 layout)
{
	struct ptx_emitter *e = l->emitter;
	struct kept *kept;

	if (!e)
		return ptx_scratch(l, MATRIX_BYTES);
	e->fragments = e->fragments ?: pool_new(e->g->pool, struct fragments, 1);
	e->fragments->block = e->block;
	kept = &e->fragments->ring[e->fragments->next++ % RING_SIZE];
	if (!kept->place) {
		kept->place = variable(e, LLVMArrayType2(e->i8, MATRIX_BYTES));
		LLVMSetAlignment(kept->place, 64);
	}
	kept->node = current_node(l);
	kept->count = count;
	kept->layout = layout;
	return kept->place;
}

/* Whether @count values are, in order, those that @kept has from register @first on. */
static bool holds_at(const struct kept *kept, u32 first, struct value *const *values, u32 count)
{
	for (u32 i = 0; i < count; i++)
		if (!values[i] || values[i] != kept->node->values[first + i])
			return false;
	return true;
}

LLVMValueRef ptx_find_fragment(struct ptx_lower *l, u32 operand, u32 count, u32 layout, u32 *first)
{
	const struct fragments *f = l->emitter ? l->emitter->fragments : NULL;
	struct value *const *values;

	if (!f || ptx_parts(l, operand) < count)
		return NULL;
	values = current_node(l)->values + l->insn->operands[operand].first;
	for (const struct kept *kept = f->ring; kept < f->ring + RING_SIZE; kept++) {
		if (!kept->node || kept->layout != layout)
			continue;
		for (*first = 0; *first + count <= kept->count; *first += count)
			if (holds_at(kept, *first, values, count))
				return kept->place;
	}
	return NULL;
}
