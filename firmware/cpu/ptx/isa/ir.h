/* SPDX-License-Identifier: MIT */
/*
 * Short spellings of LLVM's builder calls. They take their types from their operands, so the same
 * code serves a scalar, a vector of lanes, and a vector with two packed halves for each lane.
 */
#ifndef FIRMWARE_CPU_PTX_ISA_IR_H
#define FIRMWARE_CPU_PTX_ISA_IR_H

#include "firmware/cpu/ptx/lower.h"

typedef LLVMValueRef ir_value;

u32 ir_lanes(ir_value value);
/* The size of one element. */
u32 ir_width(ir_value value);

/* Constants of the same type as @like. */
ir_value ir_int(ir_value like, u64 value);
ir_value ir_real(ir_value like, double value);
/* Whether @value is a constant, and the same in all lanes. If so, gives that one element. */
ir_value ir_known(ir_value value);

/* ir_NAME() takes two values, and ir_NAME_k() a value and a number. */
#define IR_BINARY(name, Build, number, constant)                                        \
	static inline ir_value ir_##name(struct ptx_lower *l, ir_value a, ir_value b)   \
	{                                                                               \
		return LLVMBuild##Build(l->builder, a, b, "");                          \
	}                                                                               \
	static inline ir_value ir_##name##_k(struct ptx_lower *l, ir_value a, number b) \
	{                                                                               \
		return ir_##name(l, a, constant(a, b));                                 \
	}

IR_BINARY(add, Add, u64, ir_int)
IR_BINARY(sub, Sub, u64, ir_int)
IR_BINARY(mul, Mul, u64, ir_int)
IR_BINARY(and, And, u64, ir_int)
IR_BINARY(or, Or, u64, ir_int)
IR_BINARY(xor, Xor, u64, ir_int)
IR_BINARY(shl, Shl, u64, ir_int)
IR_BINARY(lshr, LShr, u64, ir_int)
IR_BINARY(ashr, AShr, u64, ir_int)
IR_BINARY(fadd, FAdd, double, ir_real)
IR_BINARY(fsub, FSub, double, ir_real)
IR_BINARY(fmul, FMul, double, ir_real)
IR_BINARY(fdiv, FDiv, double, ir_real)

#define ir_not(l, a) LLVMBuildNot((l)->builder, a, "")
#define ir_neg(l, a) LLVMBuildNeg((l)->builder, a, "")
#define ir_fneg(l, a) LLVMBuildFNeg((l)->builder, a, "")
#define ir_cast(l, a, type) LLVMBuildBitCast((l)->builder, a, type, "")
#define ir_select(l, test, a, b) LLVMBuildSelect((l)->builder, test, a, b, "")
#define ir_icmp(l, test, a, b) LLVMBuildICmp((l)->builder, LLVMInt##test, a, b, "")
#define ir_fcmp(l, test, a, b) LLVMBuildFCmp((l)->builder, LLVMReal##test, a, b, "")
#define ir_icmp_k(l, test, a, b) ir_compare_int(l, LLVMInt##test, a, b)
#define ir_fcmp_k(l, test, a, b) ir_compare_real(l, LLVMReal##test, a, b)
#define ir_is_nan(l, a) ir_fcmp_k(l, UNO, a, 0)
ir_value ir_compare_int(struct ptx_lower *l, LLVMIntPredicate test, ir_value a, u64 b);
ir_value ir_compare_real(struct ptx_lower *l, LLVMRealPredicate test, ir_value a, double b);

/* An intrinsic, such as "llvm.fabs", with the type of its first operand. */
#define IR_ARGS(...) (ir_value[]){ __VA_ARGS__ }, ARRAY_SIZE(((ir_value[]){ __VA_ARGS__ }))
#define ir_call(l, name, ...) ir_intrinsic(l, name, IR_ARGS(__VA_ARGS__))
#define ir_fabs(l, a) ir_call(l, "llvm.fabs", a)
/* The same number, which the optimiser cannot see through. It costs no instruction. */
#define ir_fence(l, a) ir_call(l, "llvm.arithmetic.fence", a)
#define ir_fma(l, a, b, c) ir_call(l, "llvm.fma", a, b, c)
ir_value ir_intrinsic(struct ptx_lower *l, const char *name, ir_value *args, u32 count);

/* The same bits as integers or as floating-point numbers. */
ir_value ir_bits(struct ptx_lower *l, ir_value a);
ir_value ir_float(struct ptx_lower *l, ir_value a);
/* The same number at another width. */
ir_value ir_resize(struct ptx_lower *l, ir_value a, u32 width, bool is_signed);
ir_value ir_fresize(struct ptx_lower *l, ir_value a, u32 width);
ir_value ir_int_to_float(struct ptx_lower *l, ir_value a, u32 width, bool is_signed);
/* Rounds toward zero. A result out of range is poison, which a select must discard. */
ir_value ir_float_to_int(struct ptx_lower *l, ir_value a, u32 width, bool is_signed);

ir_value ir_shr(struct ptx_lower *l, ir_value a, ir_value count, bool is_signed);
ir_value ir_min(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed);
ir_value ir_max(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed);
ir_value ir_abs(struct ptx_lower *l, ir_value a);
/* Limit @a to the range of an integer of @width bits, at most as wide as @a. */
ir_value ir_clamp(struct ptx_lower *l, ir_value a, bool is_signed, u32 width, bool to_signed);
/* The @width bits from bit @at, extended in place. */
ir_value ir_field(struct ptx_lower *l, ir_value a, u32 at, u32 width, bool is_signed);
/* @a where @mask has ones, and @b elsewhere. */
ir_value ir_merge(struct ptx_lower *l, ir_value mask, ir_value a, ir_value b);
/* As x86 has them: @b, unless @a is less or greater. */
ir_value ir_fmin(struct ptx_lower *l, ir_value a, ir_value b);
ir_value ir_fmax(struct ptx_lower *l, ir_value a, ir_value b);

/* Each lane's two halves as lanes of their own, and the reverse. */
ir_value ir_unpack(struct ptx_lower *l, ir_value a);
ir_value ir_pack(struct ptx_lower *l, ir_value a);
/* Lane i is lane @picks[i] of @a followed by @b, which may be NULL. */
ir_value ir_shuffle(struct ptx_lower *l, ir_value a, ir_value b, const u32 *picks, u32 count);

/*
 * Call a function that works on one of the CPU's vector registers, as often as the lanes need. The
 * first @vectors arguments and the result all have the same type.
 */
struct ir_native {
	const char *intrinsic; /* or else: */
	const char *assembly, *constraints;
	u32 vectors;
};

ir_value ir_native(struct ptx_lower *l, const struct ir_native *function, ir_value *args,
		   u32 count);
ir_value ir_immediate(struct ptx_lower *l, u32 width, u64 value);

#endif
