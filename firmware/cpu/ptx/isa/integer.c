// SPDX-License-Identifier: MIT
/* Integer arithmetic. */
#include "firmware/cpu/ptx/isa/isa.h"

enum product_part {
	LOW,
	HIGH,
	WIDE
};

/* Whether the instruction reads or writes the carry flag. */
static bool in_carry_chain(struct ptx_lower *l, enum ptx_type type)
{
	if (!ptx_has(l, "cc") && !(l->insn->op->flags & PTX_OP_CARRY))
		return false;
	if (!type_in(type, WORD_TYPES))
		ptx_reject(l);
	return true;
}

/* The card subtracts by adding the complement, so its flag is then the opposite of a borrow. */
static ir_value add_in_chain(struct ptx_lower *l, ir_value a, ir_value b, bool subtract)
{
	ir_value carry = ptx_constant(l, PTX_PRED, subtract), sum;

	if (l->insn->op->flags & PTX_OP_CARRY)
		carry = ptx_get_carry(l);
	sum = ir_add(l, a, subtract ? ir_not(l, b) : b);
	sum = ir_add(l, sum, ir_resize(l, carry, ir_width(a), false));
	ptx_set_carry(l, ir_select(l, carry, ir_icmp(l, ULE, sum, a), ir_icmp(l, ULT, sum, a)));
	return sum;
}

void isa_int_add(struct ptx_lower *l)
{
	bool subtract = isa_operation(l) == ISA_SUB;
	enum ptx_type type = isa_type(l, subtract ? INT_TYPES : INT_TYPES | PACKED_INT_TYPES);
	ir_value a = isa_get(l, 1, type), b = isa_get(l, 2, type);

	if (in_carry_chain(l, type) && !l->rejected)
		isa_set(l, type, add_in_chain(l, a, b, subtract));
	else if (type == PTX_S32 && ptx_has(l, "sat"))
		isa_set(l, type, ir_call(l, subtract ? "llvm.ssub.sat" : "llvm.sadd.sat", a, b));
	else
		isa_set(l, type, subtract ? ir_sub(l, a, b) : ir_add(l, a, b));
}

static ir_value wide_product(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed)
{
	u32 width = 2 * ir_width(a);

	return ir_mul(l, ir_resize(l, a, width, is_signed), ir_resize(l, b, width, is_signed));
}

/* No vector instruction makes 128 bits, so this takes four products of halves. */
static ir_value high_product_by_halves(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed)
{
	ir_value a0 = ir_and_k(l, a, UINT32_MAX), a1 = ir_lshr_k(l, a, 32);
	ir_value b0 = ir_and_k(l, b, UINT32_MAX), b1 = ir_lshr_k(l, b, 32);
	ir_value first = ir_add(l, ir_mul(l, a1, b0), ir_lshr_k(l, ir_mul(l, a0, b0), 32));
	ir_value second = ir_add(l, ir_mul(l, a0, b1), ir_and_k(l, first, UINT32_MAX));
	ir_value high = ir_add(l, ir_mul(l, a1, b1), ir_lshr_k(l, first, 32));

	high = ir_add(l, high, ir_lshr_k(l, second, 32));
	if (!is_signed)
		return high;
	high = ir_sub(l, high, ir_and(l, ir_ashr_k(l, a, 63), b));
	return ir_sub(l, high, ir_and(l, ir_ashr_k(l, b, 63), a));
}

static ir_value high_product(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed)
{
	u32 width = ir_width(a);

	if (width == 64 && l->lanes > 1)
		return high_product_by_halves(l, a, b, is_signed);
	return ir_resize(l, ir_lshr_k(l, wide_product(l, a, b, is_signed), width), width, false);
}

static void set_product(struct ptx_lower *l, enum ptx_type type, enum product_part part,
			ir_value product)
{
	ir_value c;

	if (isa_operation(l) == ISA_MUL) {
		ptx_set(l, type, product);
		return;
	}
	c = ptx_get(l, 3, type);
	if (part != WIDE && in_carry_chain(l, type))
		ptx_set(l, type, add_in_chain(l, product, c, false));
	else if (part == HIGH && type == PTX_S32 && ptx_has(l, "sat"))
		ptx_set(l, type, ir_call(l, "llvm.sadd.sat", product, c));
	else
		ptx_set(l, type, ir_add(l, product, c));
}

void isa_int_multiply(struct ptx_lower *l)
{
	static const u8 wider[] = {
		[PTX_U16] = PTX_U32, [PTX_S16] = PTX_S32, [PTX_U32] = PTX_U64, [PTX_S32] = PTX_S64
	};
	enum product_part part = isa_require(l, "lo hi wide");
	enum ptx_type type =
		isa_type(l, part == WIDE ? INT_TYPES & ~(TYPE(S64) | TYPE(U64)) : INT_TYPES);
	ir_value a = ptx_get(l, 1, type), b = ptx_get(l, 2, type);

	if (part == LOW)
		set_product(l, type, part, ir_mul(l, a, b));
	else if (part == HIGH)
		set_product(l, type, part, high_product(l, a, b, type_is_signed(type)));
	else
		set_product(l, wider[type], part, wide_product(l, a, b, type_is_signed(type)));
}

void isa_multiply24(struct ptx_lower *l)
{
	enum product_part part = isa_require(l, "lo hi");
	enum ptx_type type = isa_type(l, INT32_TYPES);
	bool is_signed = type_is_signed(type);
	ir_value a = ir_field(l, ptx_get(l, 1, type), 0, 24, is_signed);
	ir_value b = ir_field(l, ptx_get(l, 2, type), 0, 24, is_signed);

	if (part == LOW)
		set_product(l, type, part, ir_mul(l, a, b));
	else
		set_product(l, type, part,
			    high_product(l, ir_shl_k(l, a, 8), ir_shl_k(l, b, 8), is_signed));
}

/*
 * No vector instruction divides integers. A reciprocal of the divisor serves, and can leave a loop
 * that does not change it. This one is too large by enough to cover its rounding, and by too
 * little to reach the next integer.
 */
static ir_value quotient32(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed)
{
	ir_value divisor = ir_int_to_float(l, b, 64, is_signed);
	ir_value reciprocal = ir_fdiv(l, ir_real(divisor, 1 + 0x1p-40), divisor);
	ir_value quotient = ir_fmul(l, ir_int_to_float(l, a, 64, is_signed), reciprocal);

	return ir_float_to_int(l, quotient, ir_width(a), is_signed);
}

/* This reciprocal is too small, so two rounds leave a remainder of less than two divisors. */
static ir_value quotient64(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed)
{
	ir_value rest = is_signed ? ir_abs(l, a) : a, size = is_signed ? ir_abs(l, b) : b;
	ir_value divisor = ir_int_to_float(l, size, 64, false), quotient = ir_int(a, 0);
	ir_value reciprocal = ir_fdiv(l, ir_real(divisor, 1 - 0x1p-49), divisor);

	for (int round = 0; round < 2; round++) {
		ir_value part = ir_fmul(l, ir_int_to_float(l, rest, 64, false), reciprocal);

		part = ir_float_to_int(l, part, 64, false);
		quotient = ir_add(l, quotient, part);
		rest = ir_sub(l, rest, ir_mul(l, part, size));
	}
	quotient = ir_add(l, quotient, ir_resize(l, ir_icmp(l, UGE, rest, size), 64, false));
	if (!is_signed)
		return quotient;
	return ir_select(l, ir_icmp_k(l, SLT, ir_xor(l, a, b), 0), ir_neg(l, quotient), quotient);
}

void isa_int_divide(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, INT_TYPES);
	bool is_signed = type_is_signed(type), remainder = isa_operation(l) == ISA_REM;
	ir_value a = ptx_get(l, 1, type), b = ptx_get(l, 2, type), result;
	/* A CPU traps on a divisor of 0, and may on one of -1. By 0 the card gives all ones. */
	ir_value traps =
		is_signed ? ir_icmp_k(l, ULT, ir_add_k(l, b, 1), 2) : ir_icmp_k(l, EQ, b, 0);
	ir_value instead = remainder ? ir_not(l, b) : ir_or(l, ir_neg(l, a), ir_not(l, b));

	if (l->lanes == 1 || ir_known(b) || (ir_width(a) == 64 && !l->avx512)) {
		static const LLVMOpcode opcodes[2][2] = { { LLVMUDiv, LLVMSDiv },
							  { LLVMURem, LLVMSRem } };

		result = LLVMBuildBinOp(l->builder, opcodes[remainder][is_signed], a,
					ir_select(l, traps, ir_int(b, 1), b), "");
	} else {
		result = (ir_width(a) == 64 ? quotient64 : quotient32)(l, a, b, is_signed);
		if (remainder)
			result = ir_sub(l, a, ir_mul(l, result, b));
	}
	ptx_set(l, type, ir_select(l, traps, is_signed ? instead : ir_int(a, -1), result));
}

void isa_int_min_max(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, INT_TYPES | PACKED_INT_TYPES);
	ir_value a = isa_get(l, 1, type), b = isa_get(l, 2, type);
	ir_value result =
		(isa_operation(l) == ISA_MIN ? ir_min : ir_max)(l, a, b, type_is_signed(type));

	if (type_in(type, TYPE(S32) | TYPE(S16X2)) && ptx_has(l, "relu"))
		result = ir_max(l, result, ir_int(result, 0), true);
	isa_set(l, type, result);
}

void isa_int_sign(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, SIGNED_TYPES);
	ir_value a = ptx_get(l, 1, type);

	ptx_set(l, type, isa_operation(l) == ISA_ABS ? ir_abs(l, a) : ir_neg(l, a));
}

void isa_sad(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, INT_TYPES);
	bool is_signed = type_is_signed(type);
	ir_value a = ptx_get(l, 1, type), b = ptx_get(l, 2, type);
	ir_value distance = ir_sub(l, ir_max(l, a, b, is_signed), ir_min(l, a, b, is_signed));

	ptx_set(l, type, ir_add(l, distance, ptx_get(l, 3, type)));
}

/* dp2a and dp4a. */
void isa_dot_product(struct ptx_lower *l)
{
	u32 count = l->insn->op->arg, width = 32 / count;
	u32 first = count == 2 ? 16 * isa_require(l, "lo hi") : 0;
	enum ptx_type a_type = isa_type_at(l, 0, 2, INT32_TYPES);
	enum ptx_type b_type = isa_type_at(l, 1, 2, INT32_TYPES);
	ir_value a = ptx_get(l, 1, a_type), b = ptx_get(l, 2, b_type), sum = ptx_get(l, 3, PTX_S32);

	for (u32 i = 0; i < count; i++) {
		ir_value x = ir_field(l, a, i * width, width, type_is_signed(a_type));
		ir_value y = ir_field(l, b, first + i * 8, 8, type_is_signed(b_type));

		sum = ir_add(l, sum, ir_mul(l, x, y));
	}
	ptx_set(l, PTX_S32, sum);
}
