/* SPDX-License-Identifier: MIT */
/*
 * From a planned graph to LLVM IR. What outlives a block is kept in stack variables, which LLVM
 * turns back into SSA form over the order in which blocks really run.
 */
#ifndef FIRMWARE_CPU_PTX_EMIT_H
#define FIRMWARE_CPU_PTX_EMIT_H

#include <llvm-c/Target.h>

#include "firmware/cpu/ptx/compiler.h"

struct ptx_emitter {
	struct ptx_lower l;
	struct graph *g;
	LLVMBuilderRef b, entry; /* the latter builds what is done once, at the function's entry */
	LLVMTypeRef i1, i8, i32, i64, ptr, none, mask_type;
	LLVMValueRef function, context, arena;
	LLVMValueRef windows[SPACE_PARAM + 1]; /* generic addresses */
	LLVMValueRef window_pointers[SPACE_PARAM + 1];
	LLVMValueRef gang; /* an i64 */
	LLVMValueRef mask; /* of the current block, which always has a lane */
	LLVMValueRef mask_variable, tally, next_tally;
	LLVMBasicBlockRef gang_exit;
	u32 region;
	struct block *block;
	struct map scratch;
	u32 scratch_count, prefetch_count;
	struct watcher *watcher;
	struct fragments *fragments;
	/* emit_kernel.c */
	LLVMValueRef positions, masks, anyone_waits;
	LLVMBasicBlockRef gang_end;
};

/* build.c: shorthand. */
static inline LLVMValueRef op(struct ptx_emitter *e, LLVMOpcode opcode, LLVMValueRef a,
			      LLVMValueRef b)
{
	return LLVMBuildBinOp(e->b, opcode, a, b, "");
}

static inline LLVMValueRef compare(struct ptx_emitter *e, LLVMIntPredicate predicate,
				   LLVMValueRef a, LLVMValueRef b)
{
	return LLVMBuildICmp(e->b, predicate, a, b, "");
}

static inline LLVMValueRef choose(struct ptx_emitter *e, LLVMValueRef condition, LLVMValueRef a,
				  LLVMValueRef b)
{
	return LLVMBuildSelect(e->b, condition, a, b, "");
}

static inline LLVMValueRef i64(struct ptx_emitter *e, u64 value)
{
	return LLVMConstInt(e->i64, value, false);
}

static inline LLVMValueRef get(struct ptx_emitter *e, LLVMValueRef variable)
{
	return LLVMBuildLoad2(e->b, LLVMGetAllocatedType(variable), variable, "");
}

static inline void set(struct ptx_emitter *e, LLVMValueRef variable, LLVMValueRef value)
{
	LLVMBuildStore(e->b, value, variable);
}

static inline void move_to(struct ptx_emitter *e, LLVMBasicBlockRef block)
{
	LLVMPositionBuilderAtEnd(e->b, block);
}

LLVMTypeRef scalar_type(struct ptx_emitter *e, enum ptx_type type);
LLVMTypeRef integer_type(struct ptx_emitter *e, u32 bits);
/* @scalar, in as many lanes as @value has. */
LLVMTypeRef type_like(LLVMValueRef value, LLVMTypeRef scalar);
LLVMValueRef constant_like(LLVMValueRef value, u64 bits);
LLVMValueRef constant_vector(LLVMTypeRef type, const s64 *values, u32 count);
/* 0, @step, 2 * @step and so on. */
LLVMValueRef ramp(LLVMTypeRef type, s64 step, u32 count);
/* An operation with a constant. */
LLVMValueRef op_with(struct ptx_emitter *e, LLVMOpcode opcode, LLVMValueRef a, u64 bits);
LLVMValueRef compare_with(struct ptx_emitter *e, LLVMIntPredicate predicate, LLVMValueRef a,
			  u64 bits);
LLVMValueRef resize(struct ptx_emitter *e, LLVMValueRef value, LLVMTypeRef scalar, bool is_signed);
LLVMValueRef recast(struct ptx_emitter *e, LLVMValueRef value, LLVMTypeRef scalar);
LLVMValueRef splat(struct ptx_emitter *e, LLVMValueRef scalar, u32 count);
/* @picks index @a and then @b, which may be NULL. */
LLVMValueRef shuffle(struct ptx_emitter *e, LLVMValueRef a, LLVMValueRef b, const s64 *picks,
		     u32 count);
LLVMValueRef slice(struct ptx_emitter *e, LLVMValueRef vector, u32 first, u32 count);
/* Overwrites @vectors, whose @count is a power of two. */
LLVMValueRef concatenate(struct ptx_emitter *e, LLVMValueRef *vectors, u32 count);
LLVMValueRef extract(struct ptx_emitter *e, LLVMValueRef vector, u32 lane);
/* A vector of predicates as an i64. */
LLVMValueRef mask_bits(struct ptx_emitter *e, LLVMValueRef mask);
LLVMValueRef bits_mask(struct ptx_emitter *e, LLVMValueRef bits, u32 count);
LLVMValueRef any_lane(struct ptx_emitter *e, LLVMValueRef mask);
bool is_all_ones(LLVMValueRef mask);

LLVMValueRef offset_by(struct ptx_emitter *e, LLVMValueRef pointer, LLVMValueRef bytes);
LLVMValueRef element_at(struct ptx_emitter *e, LLVMTypeRef type, LLVMValueRef array,
			LLVMValueRef index);
/* Of unknown alignment. */
LLVMValueRef load(struct ptx_emitter *e, LLVMTypeRef type, LLVMValueRef pointer);
LLVMValueRef store(struct ptx_emitter *e, LLVMValueRef pointer, LLVMValueRef value);
LLVMValueRef invariant(struct ptx_emitter *e, LLVMValueRef load);
LLVMValueRef variable(struct ptx_emitter *e, LLVMTypeRef type);
/* Copy to scratch space, and return where. */
LLVMValueRef spill(struct ptx_emitter *e, LLVMValueRef value);
void compiler_fence(struct ptx_emitter *e);

LLVMBasicBlockRef new_block(struct ptx_emitter *e);
/* Branch, and go on in @to. */
void go_on_in(struct ptx_emitter *e, LLVMBasicBlockRef to);
/* An empty phi, and an input for one from the current block. */
LLVMValueRef phi_in(struct ptx_emitter *e, LLVMBasicBlockRef block, LLVMTypeRef type);
void phi_take(struct ptx_emitter *e, LLVMValueRef phi, LLVMValueRef value);
/* Go to @to if @condition holds, which may be @rare, and otherwise on in a new block. */
void leave_if(struct ptx_emitter *e, LLVMValueRef condition, LLVMBasicBlockRef to, bool rare);

/* @types are those that the intrinsic is overloaded on. */
LLVMValueRef intrinsic(struct ptx_emitter *e, const char *name, LLVMTypeRef *types, u32 type_count,
		       LLVMValueRef *args, u32 count);
#define LIST(type, ...) (type[]){ __VA_ARGS__ }, ARRAY_SIZE(((type[]){ __VA_ARGS__ }))
#define TYPES(...) LIST(LLVMTypeRef, __VA_ARGS__)
#define VALUES(...) LIST(LLVMValueRef, __VA_ARGS__)
/* Call the run-time library with the context and these. */
#define RUNTIME(e, name, ...) ptx_call(&(e)->l, #name, (e)->i64, VALUES((e)->context, __VA_ARGS__))
LLVMValueRef count_bits(struct ptx_emitter *e, LLVMValueRef bits);
LLVMValueRef lowest_bit(struct ptx_emitter *e, LLVMValueRef bits);

/* A loop over the lanes in a mask that has at least one. */
struct lane_loop {
	LLVMValueRef rest, lane;
	LLVMBasicBlockRef head;
};

struct lane_loop lanes_begin(struct ptx_emitter *e, LLVMValueRef mask);
void lanes_end(struct ptx_emitter *e, const struct lane_loop *loop);

/* emit_value.c */
LLVMTypeRef part_type(struct ptx_emitter *e, const struct value *value);
LLVMValueRef value_home(struct ptx_emitter *e, struct value *value, u32 part);
LLVMValueRef value_slot(struct ptx_emitter *e, struct value *value, u32 part);
/* As an integer: the base of an affine value's segment at @lane, or NULL if that is zero. */
LLVMValueRef value_base(struct ptx_emitter *e, struct value *value, u32 lane);
LLVMValueRef value_lane(struct ptx_emitter *e, struct value *value, u32 lane);
/* A scalar if a gang has one lane. */
LLVMValueRef value_vector(struct ptx_emitter *e, struct value *value);
/* The bits of a float, with the card's NaN in place of any other. */
LLVMValueRef canonical_nan(struct ptx_emitter *e, LLVMValueRef bits);
LLVMValueRef node_input(struct ptx_emitter *e, const struct node *node, u32 index, int lane);
#define ALL_LANES (-1)
/* An operand of at most 64 bits that is uniform, as an i64. */
LLVMValueRef uniform_operand(struct ptx_emitter *e, const struct node *node, u32 operand);
/* Set up e->l with all of a node's inputs but its address, and afterwards take its results. */
void node_begin(struct ptx_emitter *e, const struct node *node, int lane);
void node_end(struct ptx_emitter *e, const struct node *node, u32 part);
void emit_node(struct ptx_emitter *e, struct node *node);
#define CONTEXT(e, field) offset_by(e, (e)->context, i64(e, offsetof(struct ptx_context, field)))

/* emit_memory.c */
/* Where a varying access goes: each lane to @base + @index * @scale. */
struct spread {
	LLVMValueRef base, index;
	u32 scale;
	bool is_signed, scattered;
};

/* The host pointer for one lane of an access with an affine address. */
LLVMValueRef access_pointer(struct ptx_emitter *e, const struct node *node, u32 lane);
bool access_is_uniform(const struct graph *g, const struct node *node);
struct spread access_spread(struct ptx_emitter *e, const struct node *node);
/* @index is a lane of the spread's, or all of it. */
LLVMValueRef spread_pointer(struct ptx_emitter *e, const struct spread *spread, LLVMValueRef index);
void emit_access(struct ptx_emitter *e, struct node *node);

/* emit_atomic.c: @mode is an ATOM_ one. */
LLVMValueRef combine_integers(struct ptx_emitter *e, u32 mode, bool is_signed, LLVMValueRef a,
			      LLVMValueRef b);
LLVMValueRef reduction_identity(LLVMValueRef like, u32 mode, bool is_signed);
LLVMValueRef reduce_lanes(struct ptx_emitter *e, u32 mode, bool is_signed, LLVMValueRef vector,
			  LLVMValueRef mask);
void emit_atomic(struct ptx_emitter *e, struct node *node);

/* watch.c: comes before the node's own code. */
void emit_watch(struct ptx_emitter *e, const struct node *node);

/* emit_texture.c */
void emit_texture(struct ptx_emitter *e, struct node *node);

/* emit_warp.c */
void emit_warp(struct ptx_emitter *e, struct node *node);

/* emit_fragment.c */
void fragments_begin_block(struct ptx_emitter *e);

/* emit_flow.c */
/* Go on in a fiber that has only the current block's lanes. */
void emit_isolate(struct ptx_emitter *e);
void emit_region_blocks(struct ptx_emitter *e);

/* emit_kernel.c */
void emit_arrival(struct ptx_emitter *e, const struct block *resume);
void emit_kernel(struct graph *g, LLVMContextRef context, LLVMModuleRef module,
		 LLVMBuilderRef builders[2]);

#endif
