// SPDX-License-Identifier: MIT
/* Choosing the size of a gang: the kernel is analysed as warps, and again if another size is
 * better. */
#include "firmware/cpu/ptx/compiler.h"

/* With fewer nodes than this for each gather, a loop over ragged rows is faster one lane at a time.
 */
#define NODES_PER_GATHER 12
/* Beyond this many vector instructions, a wider gang mostly costs time to compile. */
#define MAX_VECTOR_NODES 2400
#define SCATTERED_NODES 30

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
	graph_defer_sums(g);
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

/* What a stretch of blocks costs. */
struct load {
	u32 nodes;
	u32 gathers; /* accesses to global memory that no test can make plain */
	u32 words,
		carried; /* the most varying words that it keeps at once, and from turn to turn */
	bool strided; /* each lane walks along a row of its own */
	bool ragged; /* each lane's number of turns was loaded beforehand */
};

static u32 words_of(const struct value *value)
{
	return value_varies(value) && value->type != PTX_PRED ?
		       div_round_up(value_bits(value), 32) :
		       0;
}

static bool is_between(const struct value *value, u32 first, u32 last)
{
	return value->node && value->node->block->order >= first &&
	       value->node->block->order <= last;
}

/* Walks backward. What comes from outside can stay in memory, so it counts half. */
static u32 count_words(struct graph *g, u32 first, u32 last)
{
	u32 mark = ++g->mark, live = 0, most = 0, outside = 0;

	vec_for_each(phi, &g->blocks.at[first]->phis) {
		struct value *carried = phi->values[phi->count - 1];

		live += carried->mark == mark ? 0 : words_of(carried);
		carried->mark = mark;
	}
	for (u32 i = last + 1; i-- > first;) {
		const struct block *block = g->blocks.at[i];

		for (u32 j = block->phis.count + block->nodes.count; j--;) {
			const struct node *node = block_node(block, j);

			most = max_u64(most, live);
			for_each_result(result, node)
				live -= result->mark == mark ? min_u64(live, words_of(result)) : 0;
			for_each_input(input, node) {
				if (input->mark != mark)
					*(is_between(input, first, last) ? &live : &outside) +=
						words_of(input);
				input->mark = mark;
			}
		}
	}
	return most + outside / 2;
}

/* Whether it depends on what is loaded within those blocks. */
static bool follows_loads(struct graph *g, struct value *value, u32 first, u32 last)
{
	VEC(struct value *) found = {};

	value->mark = ++g->mark;
	vec_push(g->pool, &found, value);
	vec_for_each(next, &found) {
		if (!is_between(next, first, last))
			continue;
		if (node_accesses(next->node) &&
		    !(next->node->decoded.kind == KIND_LOAD &&
		      !is_between(node_value(next->node, 1), first, last) && !next->node->scale))
			return true;
		for_each_input(input, next->node) {
			if (input->mark != g->mark)
				vec_push(g->pool, &found, input);
			input->mark = g->mark;
		}
	}
	return false;
}

static struct load measure(struct graph *g, u32 first, u32 last)
{
	struct load load = { .words = count_words(g, first, last) };

	vec_for_each(phi, &g->blocks.at[first]->phis)
		load.carried += words_of(phi->values[0]);
	for (u32 i = first; i <= last; i++) {
		const struct block *block = g->blocks.at[i];

		vec_for_each(node, &block->nodes) {
			const struct value *address;

			load.nodes++;
			if (!node_accesses(node) || node->decoded.space > SPACE_CONST)
				continue;
			address = node_varying_address(node);
			load.gathers += address->scattered;
			load.strided |= address->strided;
		}
		if (block->diverges && block->loop && block_leaves(block, block->loop)) {
			struct value *condition = block_last(block)->values[0];

			load.ragged |=
				condition->scattered && !follows_loads(g, condition, first, last);
		}
	}
	return load;
}

static u64 loop_weight(const struct graph *g, const struct loop *loop)
{
	u64 nodes = 0;

	for (u32 i = loop->header->order; i <= loop->latch->order; i++)
		nodes += g->blocks.at[i]->loop == loop ? g->blocks.at[i]->nodes.count : 0;
	return nodes << 2 * min_u64(loop->depth, 16);
}

/* The weightiest loop, with the registers of any that comes near it; or else the whole kernel. */
static struct load measure_hottest(struct graph *g)
{
	const struct loop *hottest = NULL;
	struct load load;
	u64 most = 0;

	vec_for_each(loop, &g->loops) {
		hottest = loop_weight(g, loop) > most ? loop : hottest;
		most = max_u64(most, loop_weight(g, loop));
	}
	if (!hottest)
		return measure(g, 0, g->blocks.count - 1);
	load = measure(g, hottest->header->order, hottest->latch->order);
	vec_for_each(loop, &g->loops) {
		if (loop_weight(g, loop) >= most / 2) {
			struct load other = measure(g, loop->header->order, loop->latch->order);

			load.words = max_u64(load.words, other.words);
			load.carried = max_u64(load.carried, other.carried);
		}
	}
	return load;
}

/* An access that is not a plain vector takes many instructions. */
static u32 code_size(const struct graph *g)
{
	u32 size = g->node_count;

	vec_for_each(block, &g->blocks) {
		vec_for_each(node, &block->nodes) {
			const struct value *address =
				node_accesses(node) ? node_varying_address(node) : NULL;

			if (address && !value_uniform(g, address) &&
			    (value_varies(address) || node->group.count ||
			     node->insn.atom_count > 2))
				size += SCATTERED_NODES;
		}
	}
	return size;
}

static u32 choose_lanes(struct graph *g)
{
	u32 native = g->avx512 ? 16 : 8, registers = g->avx512 ? 32 : 16, lanes = 4 * native,
	    size = code_size(g);
	struct load load;

	if (g->fibers || sees_warps(g))
		return 32;
	load = measure_hottest(g);
	if (g->threads == 1 || (load.ragged && load.nodes < NODES_PER_GATHER * load.gathers))
		return 1;
	if (load.ragged || (load.strided && g->loops.count))
		return native;
	while (lanes > native && (load.words * (lanes / native) > registers * 3 / 2 ||
				  load.carried * (lanes / native) > registers * 3 / 4 ||
				  size * (lanes / native) > MAX_VECTOR_NODES ||
				  align_up(g->threads, lanes) > g->threads + g->threads / 8))
		lanes /= 2;
	return lanes;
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
