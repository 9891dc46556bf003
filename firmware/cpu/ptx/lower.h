/* SPDX-License-Identifier: MIT */
/*
 * Lowering one instruction to LLVM IR.
 *
 * An instruction's function reads its operands, builds straight-line code and sets its results. It
 * sees values of @lanes lanes: plain scalars when that is 1, or else vectors. It never sees masks
 * or guards. Inactive lanes hold arbitrary bits, so nothing may trap or give poison for any input.
 *
 * The same function checks the instruction when a module loads, in a run whose code is thrown
 * away. The instruction is refused if it calls ptx_reject(), leaves a modifier or an operand
 * unread or a result unset, or asks for an operand that is missing or too narrow. After a refusal
 * the calls below still return values of the right type, so the function can simply go on.
 */
#ifndef FIRMWARE_CPU_PTX_LOWER_H
#define FIRMWARE_CPU_PTX_LOWER_H

#include <llvm-c/Core.h>

#include "firmware/cpu/ptx/insn.h"

static inline bool is_vector(LLVMValueRef value)
{
	return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

static inline LLVMTypeRef element_type(LLVMValueRef value)
{
	return is_vector(value) ? LLVMGetElementType(LLVMTypeOf(value)) : LLVMTypeOf(value);
}

struct ptx_emitter;

struct ptx_lower {
	LLVMContextRef context;
	LLVMModuleRef module;
	LLVMBuilderRef builder;
	const struct ptx_insn *insn;
	u32 lanes;
	u32 flags; /* the op's. A function may add the NaN flags for the forms that have them. */
	bool avx512; /* F, VL, BW and DQ; otherwise AVX2, FMA and F16C */
	bool flushing; /* the CPU flushes subnormal numbers: see isa/flush.c */

	/* The rest belongs to the calls below. */
	struct ptx_emitter *emitter;
	LLVMValueRef values[PTX_MAX_ATOMS];
	u32 modifiers_read, operands_read;
	bool rejected;
};

enum ptx_op_flags {
	/* It reads the carry flag. Any instruction with .cc writes it. */
	PTX_OP_CARRY = 1 << 0,
	/* The whole warp executes it together: @lanes is 32, and all of them hold operands. */
	PTX_OP_WARP = 1 << 1,
	/* It touches memory or has some other effect, so it is never moved or dropped. */
	PTX_OP_EFFECT = 1 << 2,
	/* Its result does not depend on which NaN an .f32 operand is. */
	PTX_OP_ANY_NAN = 1 << 3,
	/* An .f32 result may be any NaN. It becomes 0x7fffffff wherever its bits can be seen. */
	PTX_OP_LOOSE_NAN = 1 << 4,
	/* Its first operand is not a result, though it is not an address. */
	PTX_OP_NO_RESULT = 1 << 5,
	/* With PTX_OP_WARP: all lanes must give the same address and stride. */
	PTX_OP_ONE_ADDRESS = 1 << 15,
};

struct ptx_op {
	const char *name; /* up to the first dot */
	void (*lower)(struct ptx_lower *l);
	u32 flags;
	u32 arg; /* for a function that serves several rows */
};

/* The instructions that only compute values, and the matrix ones. A row of zeros ends each. */
extern const struct ptx_op ptx_value_ops[], ptx_matrix_ops[];

void ptx_reject(struct ptx_lower *l);

/* Whether the instruction has the modifier, which then counts as read. */
bool ptx_has(struct ptx_lower *l, const char *modifier);
/* The position in a list such as "rn rz rm rp" of its first unread modifier there, or -1. */
int ptx_pick(struct ptx_lower *l, const char *list);

/* In each lane, a float for .f32, a double for .f64, and for all others an integer of that size. */
LLVMTypeRef ptx_llvm_type(struct ptx_lower *l, enum ptx_type type);
/* A constant of that type with @bits in each lane. */
LLVMValueRef ptx_constant(struct ptx_lower *l, enum ptx_type type, u64 bits);

/* How many parts an operand has: 2 for d|p, 4 for {a, b, c, d}, 0 if there is no such operand. */
u32 ptx_parts(struct ptx_lower *l, u32 operand);
/* Operands count from 0, results included. A wider register is truncated, and ! is applied. */
LLVMValueRef ptx_get_part(struct ptx_lower *l, u32 operand, u32 part, enum ptx_type type);
LLVMValueRef ptx_get(struct ptx_lower *l, u32 operand, enum ptx_type type);
/* Set a part of operand 0. @value has @type's size, and is extended as @type is signed or not. */
void ptx_set_part(struct ptx_lower *l, u32 part, enum ptx_type type, LLVMValueRef value);
void ptx_set(struct ptx_lower *l, enum ptx_type type, LLVMValueRef value);
/* As a .pred. Setting it does nothing unless the instruction has .cc. */
LLVMValueRef ptx_get_carry(struct ptx_lower *l);
void ptx_set_carry(struct ptx_lower *l, LLVMValueRef carry);

/* An operand such as [a + 8], as a .u64. */
LLVMValueRef ptx_get_address(struct ptx_lower *l, u32 operand);
/*
 * The host pointer for an i64 address, or a vector of them for a vector, in the state space that
 * the instruction names. It may be used with offsets of less than 4 GiB.
 */
LLVMValueRef ptx_pointer(struct ptx_lower *l, LLVMValueRef address);

/* Comes before a matrix is moved, with each row's address. Only a watched kernel acts on it. */
void ptx_watch_matrix(struct ptx_lower *l, LLVMValueRef addresses, LLVMValueRef form);
/* Space for the first @count results, which the instruction fills in some @layout and then leaves
 * alone. */
LLVMValueRef ptx_keep_fragment(struct ptx_lower *l, u32 count, u32 layout);
/* Such space that holds an operand's first @count parts, from its part *@first on; or NULL. */
LLVMValueRef ptx_find_fragment(struct ptx_lower *l, u32 operand, u32 count, u32 layout, u32 *first);

/* Call an LLVM intrinsic by its full name, or a function that ptx_runtime_symbol() has. */
LLVMValueRef ptx_call(struct ptx_lower *l, const char *name, LLVMTypeRef result, LLVMValueRef *args,
		      u32 count);
/* The address of the module's constant called @name, which is made from @value if it is new. */
LLVMValueRef ptx_named_constant(struct ptx_lower *l, const char *name, LLVMValueRef value);
/* Stack space, aligned to 64 bytes, that lasts for this instruction. */
LLVMValueRef ptx_scratch(struct ptx_lower *l, u32 size);

#endif
