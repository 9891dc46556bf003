/* SPDX-License-Identifier: MIT */
/*
 * The instructions that compute values. table.c names the function for each.
 *
 * Where the manual leaves a result open, such as a quotient by zero or the bits of a NaN, they give
 * what an H100 does. selftests/ptx holds the card's results.
 */
#ifndef FIRMWARE_CPU_PTX_ISA_ISA_H
#define FIRMWARE_CPU_PTX_ISA_ISA_H

#include "firmware/cpu/ptx/isa/ir.h"

/* Sets of types. */
#define TYPE(name) (UINT64_C(1) << PTX_##name)
#define BIT_TYPES (TYPE(B16) | TYPE(B32) | TYPE(B64))
#define SIGNED_TYPES (TYPE(S16) | TYPE(S32) | TYPE(S64))
#define INT_TYPES (SIGNED_TYPES | TYPE(U16) | TYPE(U32) | TYPE(U64))
#define INT32_TYPES (TYPE(S32) | TYPE(U32))
#define WORD_TYPES (INT32_TYPES | TYPE(S64) | TYPE(U64))
#define PACKED_INT_TYPES (TYPE(S16X2) | TYPE(U16X2))
#define F16_TYPES (TYPE(F16) | TYPE(F16X2))
#define BF16_TYPES (TYPE(BF16) | TYPE(BF16X2))
#define HALF_TYPES (F16_TYPES | BF16_TYPES)
#define IEEE_TYPES (TYPE(F32) | TYPE(F64))
#define FLOAT_TYPES (HALF_TYPES | IEEE_TYPES)
#define PACKED_TYPES (PACKED_INT_TYPES | TYPE(F16X2) | TYPE(BF16X2) | TYPE(E4M3X2) | TYPE(E5M2X2))

static inline bool type_in(enum ptx_type type, u64 set)
{
	return set >> type & 1;
}

static inline bool type_is_signed(enum ptx_type type)
{
	return ptx_types[type].kind == 's';
}

static inline u32 type_bits(enum ptx_type type)
{
	return ptx_types[type].bits;
}

/* Type @index of an instruction that must have @count types. Always one of @allowed. */
static inline enum ptx_type isa_type_at(struct ptx_lower *l, u32 index, u32 count, u64 allowed)
{
	if (l->insn->type_count == count && type_in(l->insn->types[index], allowed))
		return l->insn->types[index];
	ptx_reject(l);
	return __builtin_ctzll(allowed);
}

static inline enum ptx_type isa_type(struct ptx_lower *l, u64 allowed)
{
	return isa_type_at(l, 0, 1, allowed);
}

/* Like ptx_pick(), for a list of which the instruction must have one. */
static inline u32 isa_require(struct ptx_lower *l, const char *list)
{
	int choice = ptx_pick(l, list);

	if (choice >= 0)
		return choice;
	ptx_reject(l);
	return 0;
}

/* Like ptx_get() and ptx_set(), with a lane for each half of a packed type. */
static inline ir_value isa_get(struct ptx_lower *l, u32 operand, enum ptx_type type)
{
	ir_value value = ptx_get(l, operand, type);

	return type_in(type, PACKED_TYPES) ? ir_unpack(l, value) : value;
}

static inline void isa_set(struct ptx_lower *l, enum ptx_type type, ir_value value)
{
	ptx_set(l, type, ir_cast(l, value, ptx_llvm_type(l, type)));
}

/* The operation of a row whose function serves several. */
enum isa_operation {
	ISA_ADD,
	ISA_SUB,
	ISA_MUL,
	ISA_DIV,
	ISA_MAD,
	ISA_SQRT,
	ISA_RCP,
	ISA_REM,
	ISA_MIN,
	ISA_MAX,
	ISA_ABS,
	ISA_NEG,
	ISA_RSQRT,
	ISA_SIN,
	ISA_COS,
	ISA_LG2,
	ISA_EX2,
	ISA_TANH,
	ISA_AND,
	ISA_OR,
	ISA_XOR,
	ISA_SHL,
	ISA_SHR,
	ISA_ABSDIFF,
	ISA_AVERAGE,
	ISA_SET,
};

static inline enum isa_operation isa_operation(const struct ptx_lower *l)
{
	return l->insn->op->arg;
}

/* integer.c */
void isa_int_add(struct ptx_lower *l);
void isa_int_multiply(struct ptx_lower *l);
void isa_multiply24(struct ptx_lower *l);
void isa_int_divide(struct ptx_lower *l);
void isa_int_min_max(struct ptx_lower *l);
void isa_int_sign(struct ptx_lower *l);
void isa_sad(struct ptx_lower *l);
void isa_dot_product(struct ptx_lower *l);

/* bits.c */
ir_value isa_combine(struct ptx_lower *l, enum isa_operation operation, ir_value a, ir_value b);
void isa_logic(struct ptx_lower *l);
void isa_not(struct ptx_lower *l);
void isa_cnot(struct ptx_lower *l);
void isa_lop3(struct ptx_lower *l);
void isa_shift(struct ptx_lower *l);
void isa_shf(struct ptx_lower *l);
void isa_popc(struct ptx_lower *l);
void isa_clz(struct ptx_lower *l);
void isa_brev(struct ptx_lower *l);
void isa_bfind(struct ptx_lower *l);
void isa_fns(struct ptx_lower *l);
void isa_bfe(struct ptx_lower *l);
void isa_bfi(struct ptx_lower *l);
void isa_szext(struct ptx_lower *l);
void isa_bmsk(struct ptx_lower *l);
void isa_prmt(struct ptx_lower *l);

/* compare.c */
LLVMIntPredicate isa_int_comparison(struct ptx_lower *l, bool is_signed);
void isa_setp(struct ptx_lower *l);
void isa_set_value(struct ptx_lower *l);
void isa_selp(struct ptx_lower *l);
void isa_slct(struct ptx_lower *l);
void isa_testp(struct ptx_lower *l);

/* float.c */
void isa_float_arithmetic(struct ptx_lower *l);
void isa_float_min_max(struct ptx_lower *l);
void isa_float_sign(struct ptx_lower *l);
void isa_copysign(struct ptx_lower *l);

/* approximate.c */
void isa_approximate(struct ptx_lower *l);

/* convert.c */
void isa_cvt(struct ptx_lower *l);

/* video.c */
void isa_video(struct ptx_lower *l);
void isa_video2(struct ptx_lower *l);
void isa_video4(struct ptx_lower *l);
void isa_vmad(struct ptx_lower *l);

#endif
