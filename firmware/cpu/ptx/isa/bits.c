// SPDX-License-Identifier: MIT
/* Logic, shifts and bit fields. */
#include "firmware/cpu/ptx/isa/isa.h"

#define BIT_WORD_TYPES (TYPE(B32) | TYPE(B64))

ir_value isa_combine(struct ptx_lower *l, enum isa_operation operation, ir_value a, ir_value b)
{
	return (operation == ISA_AND ? ir_and : operation == ISA_OR ? ir_or : ir_xor)(l, a, b);
}

void isa_logic(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, BIT_TYPES | TYPE(PRED));
	ir_value a = ptx_get(l, 1, type), b = ptx_get(l, 2, type);

	ptx_set(l, type, isa_combine(l, isa_operation(l), a, b));
}

void isa_not(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, BIT_TYPES | TYPE(PRED));

	ptx_set(l, type, ir_not(l, ptx_get(l, 1, type)));
}

void isa_cnot(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, BIT_TYPES);
	ir_value is_zero = ir_icmp_k(l, EQ, ptx_get(l, 1, type), 0);

	ptx_set(l, type, ir_resize(l, is_zero, type_bits(type), false));
}

/* The function of @count inputs that has this truth table. The first input is the highest. */
static ir_value truth_table(struct ptx_lower *l, u32 table, const ir_value *inputs, u32 count)
{
	u32 half, low, high;
	ir_value changes;

	if (!count)
		return ptx_constant(l, PTX_B32, table ? UINT32_MAX : 0);
	half = 1 << (count - 1);
	low = table & ((1 << half) - 1);
	high = table >> half;
	changes = ir_and(l, inputs[0], truth_table(l, low ^ high, inputs + 1, count - 1));
	return ir_xor(l, changes, truth_table(l, low, inputs + 1, count - 1));
}

void isa_lop3(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, TYPE(B32));
	ir_value inputs[3], table = ir_known(ptx_get(l, 4, type)), result;
	int combine = ptx_pick(l, "and or");

	for (u32 i = 0; i < 3; i++)
		inputs[i] = ptx_get(l, 1 + i, type);
	if (!table)
		ptx_reject(l);
	result = truth_table(l, table ? (u8)LLVMConstIntGetZExtValue(table) : 0, inputs, 3);
	ptx_set_part(l, 0, type, result);
	if (combine >= 0)
		ptx_set_part(l, 1, PTX_PRED,
			     isa_combine(l, ISA_AND + combine, ir_icmp_k(l, NE, result, 0),
					 ptx_get(l, 5, PTX_PRED)));
}

/* A shift by any unsigned @count of 32 bits or more. AVX2 has these as single instructions. */
static ir_value shift(struct ptx_lower *l, ir_value a, ir_value count, bool left, bool is_signed)
{
	u32 width = ir_width(a);
	ir_value in_range, known = ir_known(count);

	if (known && LLVMConstIntGetZExtValue(known) < width) {
		count = ir_resize(l, count, width, false);
		return left ? ir_shl(l, a, count) : ir_shr(l, a, count, is_signed);
	}
	if (width < 32) {
		a = shift(l, ir_resize(l, a, 32, is_signed), count, left, is_signed);
		return ir_resize(l, a, width, false);
	}
	count = ir_resize(l, count, width, false);
	if (is_signed)
		return ir_ashr(l, a, ir_min(l, count, ir_int(count, width - 1), false));
	in_range = ir_icmp_k(l, ULT, count, width);
	return ir_select(l, in_range, (left ? ir_shl : ir_lshr)(l, a, count), ir_int(a, 0));
}

static ir_value low_mask(struct ptx_lower *l, ir_value like, ir_value count)
{
	return ir_not(l, shift(l, ir_int(like, -1), count, true, false));
}

void isa_shift(struct ptx_lower *l)
{
	bool left = isa_operation(l) == ISA_SHL;
	enum ptx_type type = isa_type(l, left ? BIT_TYPES : BIT_TYPES | INT_TYPES);
	ir_value a = ptx_get(l, 1, type), count = ptx_get(l, 2, PTX_U32);

	ptx_set(l, type, shift(l, a, count, left, type_is_signed(type)));
}

void isa_shf(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, TYPE(B32));
	bool right = isa_require(l, "l r"), clamp = isa_require(l, "wrap clamp");
	ir_value low = ptx_get(l, 1, type), high = ptx_get(l, 2, type), count = ptx_get(l, 3, type);
	ir_value result = ir_call(l, right ? "llvm.fshr" : "llvm.fshl", high, low, count);

	if (clamp)
		result = ir_select(l, ir_icmp_k(l, ULT, count, 32), result, right ? high : low);
	ptx_set(l, type, result);
}

static ir_value count_ones(struct ptx_lower *l, ir_value a)
{
	return ir_resize(l, ir_call(l, "llvm.ctpop", a), 32, false);
}

static ir_value leading_zeros(struct ptx_lower *l, ir_value a)
{
	return ir_resize(l, ir_call(l, "llvm.ctlz", a, ir_immediate(l, 1, false)), 32, false);
}

void isa_popc(struct ptx_lower *l)
{
	ptx_set(l, PTX_U32, count_ones(l, ptx_get(l, 1, isa_type(l, BIT_WORD_TYPES))));
}

void isa_clz(struct ptx_lower *l)
{
	ptx_set(l, PTX_U32, leading_zeros(l, ptx_get(l, 1, isa_type(l, BIT_WORD_TYPES))));
}

void isa_brev(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, BIT_WORD_TYPES);

	ptx_set(l, type, ir_call(l, "llvm.bitreverse", ptx_get(l, 1, type)));
}

void isa_bfind(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, WORD_TYPES);
	ir_value a = ptx_get(l, 1, type), zeros;
	u32 top = type_bits(type) - 1;

	if (type_is_signed(type))
		a = ir_xor(l, a, ir_ashr_k(l, a, top));
	zeros = leading_zeros(l, a);
	if (ptx_has(l, "shiftamt"))
		ptx_set(l, PTX_U32,
			ir_select(l, ir_icmp_k(l, UGT, zeros, top), ir_int(zeros, -1), zeros));
	else
		ptx_set(l, PTX_U32, ir_sub(l, ir_int(zeros, top), zeros));
}

/* A search downward is one upward in the reversed mask. Each step halves the range. */
void isa_fns(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, TYPE(B32));
	ir_value mask = ptx_get(l, 1, type), base = ir_and_k(l, ptx_get(l, 2, type), 31);
	ir_value offset = ptx_get(l, 3, type), down = ir_icmp_k(l, SLT, offset, 0);
	ir_value flip = ir_and_k(l, ir_ashr_k(l, offset, 31), 31), at = ir_int(mask, 0);
	ir_value wanted = ir_max(l, ir_abs(l, offset), ir_int(mask, 1), false);
	ir_value range =
		ir_select(l, ir_icmp_k(l, EQ, offset, 0), ir_int(mask, 1), ir_int(mask, -1));

	mask = ir_select(l, down, ir_call(l, "llvm.bitreverse", mask), mask);
	mask = ir_and(l, mask, ir_shl(l, range, ir_xor(l, base, flip)));
	for (u32 step = 16; step; step /= 2) {
		ir_value next = ir_add_k(l, at, step);
		ir_value passed = count_ones(l, ir_and(l, mask, low_mask(l, mask, next)));

		at = ir_select(l, ir_icmp(l, ULT, passed, wanted), next, at);
	}
	ptx_set(l, type,
		ir_select(l, ir_icmp(l, ULT, count_ones(l, mask), wanted), ir_int(at, -1),
			  ir_xor(l, at, flip)));
}

/* The low @length bits, extended. None at all give 0. */
static ir_value extend(struct ptx_lower *l, ir_value a, ir_value length, bool is_signed)
{
	ir_value mask = low_mask(l, a, length), sign;

	a = ir_and(l, a, mask);
	if (!is_signed)
		return a;
	sign = ir_xor(l, mask, ir_lshr_k(l, mask, 1));
	return ir_sub(l, ir_xor(l, a, sign), sign);
}

/* A field's position or length. The card takes a byte of it only for a 32-bit instruction. */
static ir_value get_extent(struct ptx_lower *l, u32 operand, enum ptx_type type)
{
	ir_value extent = ptx_get(l, operand, PTX_U32);

	return type_bits(type) == 32 ? ir_and_k(l, extent, 0xff) : extent;
}

void isa_bfe(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, WORD_TYPES);
	bool is_signed = type_is_signed(type);
	ir_value a = ptx_get(l, 1, type);

	a = shift(l, a, get_extent(l, 2, type), false, is_signed);
	ptx_set(l, type, extend(l, a, get_extent(l, 3, type), is_signed));
}

void isa_bfi(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, BIT_WORD_TYPES);
	ir_value a = ptx_get(l, 1, type), b = ptx_get(l, 2, type), at = get_extent(l, 3, type);
	ir_value mask = shift(l, low_mask(l, a, get_extent(l, 4, type)), at, true, false);

	ptx_set(l, type, ir_merge(l, mask, shift(l, a, at, true, false), b));
}

static ir_value get_count(struct ptx_lower *l, u32 operand, bool wrap)
{
	ir_value count = ptx_get(l, operand, PTX_U32);

	return wrap ? ir_and_k(l, count, 31) : count;
}

void isa_szext(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, INT32_TYPES);
	ir_value length = get_count(l, 2, isa_require(l, "clamp wrap"));

	ptx_set(l, type, extend(l, ptx_get(l, 1, type), length, type_is_signed(type)));
}

void isa_bmsk(struct ptx_lower *l)
{
	bool wrap = isa_require(l, "clamp wrap");
	ir_value at = get_count(l, 1, wrap), length = get_count(l, 2, wrap);

	ptx_set(l, isa_type(l, TYPE(B32)), shift(l, low_mask(l, at, length), at, true, false));
}

void isa_prmt(struct ptx_lower *l)
{
	/* For each mode, the selectors that its four values stand for, from the right. */
	static const u64 modes[] = { 0x6543543243213210, 0x0123701267015670, 0x3333222211110000,
				     0x3333322232113210, 0x3210221011100000, 0x3232101032321010 };
	enum ptx_type type = isa_type(l, TYPE(B32));
	ir_value a = ptx_get(l, 1, type), b = ptx_get(l, 2, type), selectors = ptx_get(l, 3, type);
	int mode = ptx_pick(l, "f4e b4e rc8 ecl ecr rc16");
	ir_value result = ir_int(a, 0);

	if (mode >= 0) {
		ir_value upper = ir_icmp_k(l, NE, ir_and_k(l, selectors, 2), 0);
		ir_value pair =
			ir_select(l, upper, ir_int(a, modes[mode] >> 32), ir_int(a, modes[mode]));

		selectors = ir_lshr(l, pair, ir_shl_k(l, ir_and_k(l, selectors, 1), 4));
	}
	for (u32 at = 0; at < 32; at += 8) {
		ir_value selector = ir_lshr_k(l, selectors, at / 2);
		ir_value word = ir_select(l, ir_icmp_k(l, NE, ir_and_k(l, selector, 4), 0), b, a);
		ir_value byte = ir_lshr(l, word, ir_shl_k(l, ir_and_k(l, selector, 3), 3));

		byte = ir_select(l, ir_icmp_k(l, NE, ir_and_k(l, selector, 8), 0),
				 ir_field(l, byte, 7, 1, true), byte);
		result = ir_or(l, result, ir_shl_k(l, ir_and_k(l, byte, 0xff), at));
	}
	ptx_set(l, type, result);
}
