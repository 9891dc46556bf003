/* SPDX-License-Identifier: MIT */
/*
 * The PTX compiler's model.
 *
 * Gangs. A block's threads run in gangs of consecutive ones, with a thread in each vector lane. A
 * gang is a warp if the kernel can tell; otherwise it has from 1 to 64 lanes, whichever plan.c
 * expects to be fastest. A wide gang spans several vector registers, which hides latency.
 *
 * The graph. A kernel and all that it calls become one control-flow graph (flatten.c, calls.c):
 * most calls are inlined, and the rest jump, with a stack in local memory. Its loops are made
 * reducible and its blocks are ordered so that only a loop's latch jumps back (loops.c). It is in
 * SSA form, and a value leaves a loop only through a phi (ssa.c).
 *
 * Divergence. A gang always runs the earliest block that any of its lanes has reached, under a
 * mask, so lanes meet again as soon as they can. A block's frontier is the set of blocks at which
 * other lanes may be waiting meanwhile (flow.c). A branch on a uniform value with no frontier in
 * its way is an ordinary branch. Instructions compute all lanes, and only a phi in a block where
 * lanes can wait needs a blend.
 *
 * Shapes. A value is varying, which takes a vector, or affine: a scalar base plus a constant for
 * each lane, with a base for each of up to 8 equal segments of the gang (shape.c). Uniform values,
 * thread indices, and addresses in a two-dimensional block are all affine. They cost scalar
 * instructions, and accesses through them become plain vector loads and stores (emit_memory.c).
 * Code is made for one shape of block, which is what makes the constants known. Other accesses are
 * simplified (address.c) and tested at run time before they become gathers (emit_gather.c).
 *
 * Waiting. If every barrier has an empty frontier and nothing else can make a thread wait, the code
 * between barriers becomes a loop over the gangs, and only live values are kept (emit_kernel.c).
 * Otherwise each warp is a fiber, which splits when only some of its lanes must wait: at a barrier,
 * for the members of a shuffle, or in a loop that polls memory (runtime/fiber.c).
 *
 * Confinement. Every address that a kernel computes is reduced to the arena (runtime/run.h), and
 * nothing else that it computes is ever used as a host address or a jump's target.
 */
#ifndef FIRMWARE_CPU_PTX_COMPILER_H
#define FIRMWARE_CPU_PTX_COMPILER_H

#include "firmware/cpu/ptx/runtime/abi.h"
#include "firmware/cpu/ptx/source.h"

#define MAX_LANES 64
#define MAX_BASES 8
#define MAX_REGIONS 64
#define ROW_BYTES 16 /* what a lane reads at once, where lanes are apart */

struct shape {
	enum {
		SHAPE_UNKNOWN,
		SHAPE_AFFINE,
		SHAPE_VARYING
	} kind;
	u32 bases; /* 0 if they are known to be zero */
	u32 align; /* each base has this many low zero bits, */
	u64 bound; /* and is no greater than this */
	s64 offsets[MAX_LANES]; /* sign-extended from the value's size */
};

struct value {
	enum ptx_type type;
	struct node *node; /* NULL for a register that was never written */
	struct value *same; /* what replaces it */
	struct shape shape;
	bool used;
	bool crosses; /* it is used outside its block */
	bool exact; /* it reaches something other than an address */
	bool scattered; /* it depends on data that each lane loaded */
	bool strided; /* it depends on a lane's number times something unknown or large */
	bool sweeps; /* it depends on the size of the grid, as the index of a grid-stride loop does
		      */
	u32 mark;
	bool loose, observed; /* it may be the wrong NaN; its bits can be seen */
	u64 regions; /* those that begin with it live */
	struct value *slot_owner; /* whose place it shares between regions */
	u64 slot_regions;
	LLVMValueRef parts[MAX_BASES], homes[MAX_BASES], slots[MAX_BASES];
};

/* What shape.c knows of an instruction. */
enum algebra {
	ALG_NONE,
	ALG_COPY,
	ALG_CONVERT,
	ALG_ADD,
	ALG_SUB,
	ALG_MUL,
	ALG_SHL,
	ALG_SHR,
	ALG_AND,
	ALG_OR,
	ALG_XOR,
	ALG_DIV,
	ALG_REM,
	ALG_COMPARE,
	ALG_SELECT,
};

/* An affine result's bases come from running the instruction on scalars. These say which. */
enum recipe {
	RECIPE_FIRST, /* each segment's first lane */
	RECIPE_HIGHEST, /* each segment's lane with the highest offset */
	RECIPE_BASES, /* the operands' bases, plus the node's @bias */
};

struct node {
	struct ptx_insn insn;
	struct decoded decoded;
	struct block *block;
	/*
	 * One for each atom, NULL unless that is a register, and then an access's index. A phi has
	 * its result, and then one for each predecessor.
	 */
	struct value **values;
	u32 count;
	enum algebra algebra;
	enum recipe recipe;
	s64 bias[2];
	u32 step; /* an access's bytes from one element of a vector to the next */
	u32 scale; /* an access adds its index times this to its address, */
	bool signed_index;
	bool deferred; /* an atomic addition that nothing in the kernel can observe */
	/* A load that also does those of the elements after its own, in order; and what one of
	 * those got. */
	VEC(struct node *) group;
	struct node *leader;
	LLVMValueRef loaded;
	bool live;
};

struct loop {
	struct loop *parent;
	struct block *header, *latch;
	u32 depth;
	bool polls;
	LLVMValueRef turns, last_mask;
};

struct block {
	VEC(struct node *) phis, nodes;
	/* NULL is an exit. With two, the last node is a branch, and the first is taken if true. */
	struct block *next[2];
	u32 next_count;
	VEC(struct block *) preds, frontier;
	struct loop *loop;
	u32 order, mark;
	u32 region; /* if it follows a barrier, the number of the region that it begins */
	u64 regions; /* those that it is in */
	bool resumes;
	bool reaches_barrier, reaches_meeting; /* the latter, without passing a barrier */
	bool diverges; /* its branch */
	bool waited_at; /* it is in some frontier */
	bool intact; /* all of the gang's threads run it together */
	LLVMBasicBlockRef body, check;
	LLVMValueRef waiting;
};

typedef VEC(struct block *) block_list;

struct register_info {
	enum ptx_type type;
	bool fixed; /* written once, at the kernel's entry */
	bool lasting; /* it may be live from one block to another */
	const struct block *block;
};

struct graph {
	struct pool *pool;
	const struct source *source;
	const struct function *kernel;
	struct ptx_variant variant;
	struct reach reach;
	struct map opcodes;
	bool avx512;
	u32 lanes;
	u32 threads; /* 0 if the block's shape is not known */
	u32 local_stride, frame_start;
	VEC(struct local *) locals; /* of a watched kernel */
	u32 node_count, mark;
	VEC(struct register_info) registers;
	block_list blocks; /* the first is the entry */
	VEC(struct loop *) loops;
	VEC(struct value *) values;
	VEC(struct block *) regions; /* their first blocks */
	bool fibers;
	bool splits; /* a fiber may come to have only some of its warp's lanes */
};

static inline bool graph_is_watched(const struct graph *g)
{
	return g->variant.flags & PTX_VARIANT_WATCHED;
}

static inline bool node_writes(const struct node *node, u32 index)
{
	if (node->decoded.kind == KIND_PHI)
		return !index;
	return index < node->insn.atom_count && node->insn.atoms[index].written;
}

/* Declares @item as each value that @node reads, or writes, with its position in item##_index. */
#define for_each_value(item, node, writes)                                       \
	for (u32 item##_index = 0; item##_index < (node)->count; item##_index++) \
		for (struct value *item = (node)->values[item##_index];          \
		     item && node_writes(node, item##_index) == (writes); item = NULL)
#define for_each_input(item, node) for_each_value(item, node, false)
#define for_each_result(item, node) for_each_value(item, node, true)

static inline struct value *node_value(const struct node *node, u32 operand)
{
	return node->values[node->insn.operands[operand].first];
}

static inline struct node *block_last(const struct block *block)
{
	return block->nodes.count ? block->nodes.at[block->nodes.count - 1] : NULL;
}

static inline bool node_accesses(const struct node *node)
{
	return node->decoded.kind >= KIND_LOAD && node->decoded.kind <= KIND_ATOMIC;
}

/* The operand that holds an access's address. */
static inline u32 address_operand(const struct node *node)
{
	return node->insn.operands[0].form != PTX_ADDRESS;
}

/* Whether it may have to wait for other lanes of its warp. */
static inline bool node_meets(const struct node *node)
{
	return node->decoded.members >= 0 || (node->insn.flags & PTX_OP_WARP);
}

static inline bool loop_contains(const struct loop *loop, const struct block *block)
{
	return !loop || (block->order >= loop->header->order && block->order <= loop->latch->order);
}

/* Whether its branch can leave @loop. */
static inline bool block_leaves(const struct block *block, const struct loop *loop)
{
	return !block->next[0] || !block->next[1] || !loop_contains(loop, block->next[0]) ||
	       !loop_contains(loop, block->next[1]);
}

/* Its phis, and then its other nodes. */
static inline struct node *block_node(const struct block *block, u32 index)
{
	return index < block->phis.count ? block->phis.at[index] :
					   block->nodes.at[index - block->phis.count];
}

/* An access's index if it has one, or else its address. */
static inline struct value *node_varying_address(const struct node *node)
{
	return node->values[node->count - 1] ?: node_value(node, address_operand(node));
}

static inline u32 value_bits(const struct value *value)
{
	return ptx_types[value->type].bits;
}

static inline bool value_varies(const struct value *value)
{
	return value->shape.kind == SHAPE_VARYING;
}

/* How many LLVM values stand for it. */
static inline u32 value_parts(const struct value *value)
{
	return value_varies(value) ? 1 : value->shape.bases;
}

static inline u32 graph_most_gangs(const struct graph *g)
{
	return div_round_up(g->threads ?: PTX_MAX_WARPS * 32, g->lanes);
}

/* graph.c: building. The atoms of a made-up instruction are one to an operand. */
struct block *graph_block(struct graph *g);
struct ptx_atom graph_register(struct graph *g, enum ptx_type type);
struct node *graph_append(struct graph *g, struct block *block, const struct ptx_insn *insn);
struct node *graph_make(struct graph *g, struct block *block, const char *opcode,
			const struct ptx_atom *atoms, u32 count);
struct node *graph_internal(struct graph *g, struct block *block, enum kind kind, u32 mode,
			    const struct ptx_atom *atoms, u32 count);
/* A load or a store of local memory. */
void graph_access(struct graph *g, struct block *block, bool store, enum ptx_type type,
		  struct ptx_atom data, struct ptx_atom base, s64 offset);
void graph_jump(struct block *from, struct block *to);
void graph_branch(struct graph *g, struct block *from, struct ptx_atom condition,
		  struct block *taken, struct block *other);
/* Go to @to if @selector equals @value. Returns the block for when it does not. */
struct block *graph_case(struct graph *g, struct block *from, struct ptx_atom selector, u64 value,
			 struct block *to);

#define ATOMS(...) \
	(struct ptx_atom[]){ __VA_ARGS__ }, ARRAY_SIZE(((struct ptx_atom[]){ __VA_ARGS__ }))
#define MAKE(g, block, opcode, ...) graph_make(g, block, opcode, ATOMS(__VA_ARGS__))
/* Gives a new register of @type, which holds the result. */
#define COMPUTE(g, block, type, opcode, ...) \
	insn_result(MAKE(g, block, opcode, graph_register(g, type), __VA_ARGS__))

static inline struct ptx_atom insn_result(const struct node *node)
{
	struct ptx_atom atom = node->insn.atoms[0];

	atom.written = false;
	return atom;
}

static inline struct ptx_atom integer(u64 value)
{
	return (struct ptx_atom){ .kind = PTX_INTEGER, .bits = value };
}

/* The passes, in order. */
void graph_flatten(struct graph *g);
void graph_order(struct graph *g);
void graph_to_ssa(struct graph *g);
void graph_trace_uses(struct graph *g);
void graph_find_flow(struct graph *g);
void graph_split_addresses(struct graph *g);
void graph_defer_sums(struct graph *g);
void graph_plan_waiting(struct graph *g);
/* Runs all of the above, with the best size of gang. */
void graph_plan(struct graph *g);

/* ssa.c: drop what has no effect, and set the values' @used and @crosses. */
void graph_sweep(struct graph *g);

/* flow.c: the earliest of @a, @b and the frontier of @block, or NULL. */
struct block *block_first_of(const struct block *block, struct block *a, struct block *b);

/* uses.c: whether a loose NaN in that input must be made canonical first. */
bool node_observes(const struct node *node, u32 index);

/* watch.c: put gaps between the variables in shared memory. */
void watch_spread_shared(struct graph *g);

/* regions.c */
struct value *value_slot_owner(struct value *value);

/* shape.c */
/* Whether the shapes of its results changed. */
bool shape_update(struct graph *g, struct node *node);
/* The fewest segments in each of which all lanes are equal, or 0 if that is too many. */
u32 shape_pieces(const struct graph *g, const struct shape *shape);
u32 shape_highest_lane(const struct shape *shape, u32 first, u32 count);
/* Whether an operand is the same constant in all lanes. */
bool operand_constant(const struct graph *g, const struct node *node, u32 operand, s64 *constant);
/* Whether each lane is one more than the last, without wrapping as signed or as unsigned. */
bool operand_is_run(const struct graph *g, const struct node *node, u32 operand);
bool operand_uniform(const struct graph *g, const struct node *node, u32 operand);

static inline bool value_uniform(const struct graph *g, const struct value *value)
{
	return shape_pieces(g, &value->shape) == 1;
}

#endif
