// SPDX-License-Identifier: MIT
/*
 * Loops, and the order of blocks.
 *
 * The strongly connected components of the graph, taken in topological order, are its outer loops.
 * Each gets a preheader, a header, and a latch that has the only edge back. If it had several
 * entries, its new header chooses among them by a register. Without that edge its blocks are then
 * ordered in the same way. So a loop's blocks are consecutive, and all other edges go forward.
 */
#include "firmware/cpu/ptx/compiler.h"

#define MAX_LOOP_DEPTH 100

/* Past blocks that only jump. A branch to the final return thus becomes an exit. */
static struct block *skip_empty(struct block *block)
{
	for (u32 i = 0; block && !block->nodes.count && !block->resumes && i < 64; i++)
		block = block->next[0];
	return block;
}

static void simplify(struct graph *g)
{
	vec_for_each(block, &g->blocks) {
		for (u32 i = 0; i < block->next_count; i++)
			block->next[i] = skip_empty(block->next[i]);
		if (block->next_count == 2 && block->next[0] == block->next[1]) {
			block->next_count = 1;
			block->nodes.count--;
		}
	}
}

static void find_preds(struct graph *g, struct block **blocks, u32 count)
{
	u32 mark = ++g->mark;

	for (u32 i = 0; i < count; i++) {
		blocks[i]->preds.count = 0;
		blocks[i]->mark = mark;
	}
	for (u32 i = 0; i < count; i++) {
		for (u32 j = 0; j < blocks[i]->next_count; j++) {
			struct block *next = blocks[i]->next[j];

			if (next && next->mark == mark)
				vec_push(g->pool, &next->preds, blocks[i]);
		}
	}
}

static void find_waits(struct graph *g)
{
	block_list barriers = {}, meetings = {};

	find_preds(g, g->blocks.at, g->blocks.count);
	vec_for_each(block, &g->blocks) {
		vec_for_each(node, &block->nodes) {
			block->reaches_barrier |= node->decoded.kind == KIND_BARRIER;
			block->reaches_meeting |= node_meets(node);
		}
		if (block->reaches_barrier)
			vec_push(g->pool, &barriers, block);
		if (block->reaches_meeting)
			vec_push(g->pool, &meetings, block);
	}
	vec_for_each(block, &barriers) {
		vec_for_each(pred, &block->preds) {
			if (!pred->reaches_barrier)
				vec_push(g->pool, &barriers, pred);
			pred->reaches_barrier = true;
		}
	}
	vec_for_each(block, &meetings) {
		vec_for_each(pred, &block->preds) {
			if (block->resumes || pred->reaches_meeting)
				continue;
			vec_push(g->pool, &meetings, pred);
			pred->reaches_meeting = true;
		}
	}
}

static u32 waits(const struct block *block)
{
	return block ? 2 * block->reaches_barrier + block->reaches_meeting : 0;
}

/*
 * The blocks with the current mark that @first reaches, in postorder. A path on which threads never
 * wait is visited last, so that it runs first and is not left waiting itself.
 */
static block_list postorder(struct graph *g, struct block *first)
{
	u32 unvisited = g->mark, visited = ++g->mark;
	block_list stack = {}, order = {};

	first->mark = visited;
	vec_push(g->pool, &stack, first);
	while (stack.count) {
		struct block *top = stack.at[stack.count - 1], *found = NULL;
		bool swap = top->next_count == 2 && waits(top->next[1]) > waits(top->next[0]);

		for (u32 i = 0; i < top->next_count && !found; i++)
			if (top->next[i ^ swap] && top->next[i ^ swap]->mark == unvisited)
				found = top->next[i ^ swap];
		if (found) {
			found->mark = visited;
			vec_push(g->pool, &stack, found);
		} else {
			vec_push(g->pool, &order, top);
			stack.count--;
		}
	}
	return order;
}

static struct block *new_block(struct graph *g, const struct block *like)
{
	struct block *block = graph_block(g);

	block->reaches_barrier = like->reaches_barrier;
	block->reaches_meeting = like->reaches_meeting;
	return block;
}

static void place(struct graph *g, block_list *order, struct block *block, struct loop *loop)
{
	block->order = order->count;
	block->loop = loop;
	vec_push(g->pool, order, block);
}

static void order_blocks(struct graph *g, block_list *order, block_list *blocks,
			 struct block *first, struct loop *loop);

static void order_loop(struct graph *g, block_list *order, block_list *blocks, struct loop *parent)
{
	struct loop *loop = pool_new(g->pool, struct loop, 1);
	struct block *preheader = new_block(g, blocks->at[0]), *at;
	struct ptx_atom selector = graph_register(g, PTX_B32);
	block_list entries = {};
	u32 mark = ++g->mark;

	loop->parent = parent;
	loop->depth = parent ? parent->depth + 1 : 1;
	if (loop->depth > MAX_LOOP_DEPTH)
		pool_fail(g->pool, -ENOTSUP, "its loops are nested too deeply: the limit is %d",
			  MAX_LOOP_DEPTH);
	vec_push(g->pool, &g->loops, loop);
	vec_for_each(block, blocks)
		block->mark = mark;
	vec_for_each(block, blocks) {
		bool entered = false;

		vec_for_each(pred, &block->preds)
			entered |= pred->mark != mark;
		if (entered)
			vec_push(g->pool, &entries, block);
	}
	loop->latch = new_block(g, preheader);
	at = loop->header = new_block(g, preheader);
	vec_push(g->pool, blocks, loop->header);
	vec_for_each(entry, &entries) {
		vec_for_each(pred, &entry->preds) {
			struct block *to = pred->mark == mark ? loop->latch : preheader;

			if (entries.count > 1) {
				struct block *choice = new_block(g, preheader);

				MAKE(g, choice, "mov.b32", selector, integer(entry_index));
				graph_jump(choice, to);
				if (to == preheader)
					place(g, order, choice, parent);
				else
					vec_push(g->pool, blocks, choice);
				to = choice;
			}
			pred->next[pred->next[0] != entry] = to;
		}
		if (entry_index + 1 == entries.count) {
			graph_jump(at, entry);
		} else {
			at = graph_case(g, at, selector, entry_index, entry);
			at->reaches_barrier = preheader->reaches_barrier;
			at->reaches_meeting = preheader->reaches_meeting;
			vec_push(g->pool, blocks, at);
		}
	}
	graph_jump(preheader, loop->header);
	graph_jump(loop->latch, loop->header);
	place(g, order, preheader, parent);
	order_blocks(g, order, blocks, loop->header, loop);
	place(g, order, loop->latch, loop);
}

static void order_blocks(struct graph *g, block_list *order, block_list *blocks,
			 struct block *first, struct loop *loop)
{
	VEC(block_list) components = {};
	block_list found;
	u32 free_mark;

	g->mark++;
	vec_for_each(block, blocks)
		block->mark = g->mark;
	found = postorder(g, first);
	find_preds(g, found.at, found.count);
	free_mark = g->mark++;
	for (u32 i = found.count; i--;) {
		block_list component = {};

		if (found.at[i]->mark != free_mark)
			continue;
		found.at[i]->mark = g->mark;
		vec_push(g->pool, &component, found.at[i]);
		vec_for_each(block, &component) {
			vec_for_each(pred, &block->preds) {
				if (pred->mark == free_mark)
					vec_push(g->pool, &component, pred);
				pred->mark = g->mark;
			}
		}
		vec_push(g->pool, &components, component);
	}
	for (u32 i = 0; i < components.count; i++) {
		struct block *block = components.at[i].at[0];

		if (components.at[i].count > 1 || block->next[0] == block ||
		    (block->next_count == 2 && block->next[1] == block))
			order_loop(g, order, &components.at[i], loop);
		else
			place(g, order, block, loop);
	}
}

void graph_order(struct graph *g)
{
	block_list order = {}, all;

	simplify(g);
	find_waits(g);
	all = g->blocks;
	order_blocks(g, &order, &all, g->blocks.at[0], NULL);
	g->blocks = order;
	find_preds(g, order.at, order.count);
}
