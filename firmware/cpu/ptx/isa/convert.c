// SPDX-License-Identifier: MIT
/* cvt. A floating-point source becomes a number, exactly, and is rounded once from there. */
#include <math.h>

#include "firmware/cpu/ptx/isa/number.h"

#define ALL_INT_TYPES (INT_TYPES | TYPE(S8) | TYPE(U8))
#define BYTE_FLOAT_TYPES (TYPE(E4M3X2) | TYPE(E5M2X2))
#define SOURCE_TYPES (ALL_INT_TYPES | FLOAT_TYPES | BYTE_FLOAT_TYPES)
#define INTEGER_ROUNDINGS "rni rzi rmi rpi"

struct conversion {
	enum ptx_type to, from;
	bool ftz, sat;
};

static ir_value round_to_integer(struct ptx_lower *l, ir_value a, enum rounding mode)
{
	static const char *const names[] = { "llvm.roundeven", "llvm.trunc", "llvm.floor",
					     "llvm.ceil" };

	return ir_call(l, names[mode], a);
}

static void int_from_int(struct ptx_lower *l, const struct conversion *c)
{
	bool is_signed = type_is_signed(c->from);
	ir_value a = ptx_get(l, 1, c->from);
	u32 width = type_bits(c->to);

	if (c->sat) {
		a = ir_resize(l, a, max_u64(width, ir_width(a)), is_signed);
		a = ir_clamp(l, a, is_signed, width, type_is_signed(c->to));
	}
	ptx_set(l, c->to, ir_resize(l, a, width, is_signed));
}

static void int_from_float(struct ptx_lower *l, const struct conversion *c)
{
	bool is_signed = type_is_signed(c->to);
	u32 width = type_bits(c->to);
	u64 top = UINT64_C(1) << (width - 1), nan = c->from == PTX_F64 || width == 64 ? top : 0;
	double limit = is_signed ? (double)top : 2.0 * top;
	enum rounding mode = isa_require(l, INTEGER_ROUNDINGS);
	/* A subnormal number is 0 in the other two modes anyway. */
	ir_value a = number_get(l, 1, c->from, c->ftz && mode >= ROUND_DOWN), result;

	l->flags |= PTX_OP_ANY_NAN;
	if (mode != ROUND_ZERO)
		a = round_to_integer(l, a, mode);
	result = ir_float_to_int(l, ir_fmax(l, a, ir_real(a, is_signed ? -limit : 0)), width,
				 is_signed);
	result = ir_select(l, ir_fcmp_k(l, OGE, a, limit),
			   ir_int(result, is_signed ? top - 1 : UINT64_MAX), result);
	/* So far, a NaN gives the least integer. */
	if (nan != (is_signed ? top : 0))
		result = ir_select(l, ir_is_nan(l, a), ir_int(result, nan), result);
	ptx_set(l, c->to, result);
}

/* A number that rounds to the result as the integer does. */
static ir_value number_from_int(struct ptx_lower *l, const struct conversion *c, enum rounding mode)
{
	bool is_signed = type_is_signed(c->from);
	ir_value a = ptx_get(l, 1, c->from), high, low;

	if (mode == ROUND_NEAREST && type_in(c->to, IEEE_TYPES))
		return ir_int_to_float(l, a, type_bits(c->to), is_signed);
	/* What a float cannot hold exactly is far beyond the range of f16. */
	if (c->to == PTX_F16 || (c->to != PTX_F64 && ir_width(a) <= 16))
		return ir_int_to_float(l, a, 32, is_signed);
	if (ir_width(a) <= 32)
		return ir_int_to_float(l, a, 64, is_signed);
	high = ir_int_to_float(l, ir_resize(l, ir_lshr_k(l, a, 32), 32, false), 64, is_signed);
	low = ir_int_to_float(l, ir_resize(l, a, 32, false), 64, false);
	return number_compute(l, ISA_ADD, (ir_value[]){ ir_fmul_k(l, high, 0x1p32), low },
			      c->to == PTX_F64 ? mode : ROUND_ODD);
}

static void float_from_int(struct ptx_lower *l, const struct conversion *c)
{
	enum rounding mode = isa_require(l, ROUNDINGS);
	ir_value a = number_from_int(l, c, mode);

	isa_set(l, c->to, number_narrow(l, c->sat ? number_saturate(l, a) : a, c->to, mode));
}

/* Round to nearest with ties away from zero. The card does it on the bits, even those of a NaN. */
static void tf32_away(struct ptx_lower *l)
{
	const u32 last_place = 1 << 13;
	ir_value a = ptx_get(l, 1, PTX_F32), bits = ir_bits(l, a);

	bits = ir_select(l, ir_fcmp_k(l, OLT, ir_fabs(l, a), INFINITY),
			 ir_add_k(l, bits, last_place / 2), bits);
	bits = ir_and_k(l, bits, -last_place);
	if (ptx_has(l, "satfinite"))
		bits = ir_select(l, ir_fcmp_k(l, OLT, ir_fabs(l, ir_float(l, bits)), INFINITY),
				 bits, ir_sub_k(l, bits, last_place));
	ptx_set(l, PTX_TF32, bits);
}

/* Whether the card copies or converts a NaN's payload, where it could have made its own NaN. */
static bool keeps_payload(const struct conversion *c, bool whole)
{
	if (c->from == PTX_F64 || c->to == PTX_F64)
		return !c->ftz || c->from == PTX_F64;
	return c->to == PTX_F32 && c->from != PTX_F16 && !whole && !c->ftz && !c->sat;
}

/* The modifiers that only the formats of machine learning have. */
static ir_value limit(struct ptx_lower *l, ir_value a, enum ptx_type to, bool relu, bool finite)
{
	double greatest = number_greatest(number_format(to));

	if (relu)
		a = number_relu(l, a);
	if (finite)
		a = ir_fmin(l, ir_real(a, greatest), ir_fmax(l, ir_real(a, -greatest), a));
	return a;
}

static void to_packed_or_limited(struct ptx_lower *l, const struct conversion *c, bool relu,
				 bool finite)
{
	bool is_byte = type_in(c->to, BYTE_FLOAT_TYPES), packed = type_in(c->to, PACKED_TYPES);
	enum rounding mode = isa_require(l, is_byte ? "rn" : "rn rz");
	u32 count = packed && c->from == PTX_F32 ? 2 : 1, width = type_bits(c->to);
	u64 sources = TYPE(F32) | (is_byte ? TYPE(F16X2) : 0) |
		      (c->to == PTX_F16X2 ? BYTE_FLOAT_TYPES : 0);
	ir_value result = NULL;

	if (!type_in(c->from, sources) || type_in(c->to, IEEE_TYPES) || (is_byte && !finite) ||
	    c->ftz || c->sat) {
		ptx_reject(l);
		return;
	}
	l->flags |= PTX_OP_ANY_NAN;
	/* Of two floats, the first makes the upper half. */
	for (u32 i = 0; i < count; i++) {
		ir_value a = limit(l, number_get(l, 1 + i, c->from, false), c->to, relu, finite);

		a = number_narrow(l, a, number_format(c->to), mode);
		if (count == 2)
			a = ir_resize(l, a, width, false);
		result = i ? ir_or(l, ir_shl_k(l, result, width / 2), a) : a;
	}
	isa_set(l, c->to, result);
}

static void float_from_float(struct ptx_lower *l, const struct conversion *c)
{
	int whole = c->to == c->from ? ptx_pick(l, INTEGER_ROUNDINGS) : -1;
	bool may_round = c->from == PTX_BF16 || type_bits(c->to) <= type_bits(c->from);
	int picked = may_round && c->to != c->from ? ptx_pick(l, ROUNDINGS) : -1;
	enum rounding mode = picked < 0 ? ROUND_NEAREST : picked;
	/* The card does not flush on the way to f16. */
	bool flushes = c->ftz && c->to != PTX_F16 && type_in(c->from, TYPE(F32) | TYPE(BF16));
	ir_value a = number_get(l, 1, c->from, flushes), result;

	if (picked < 0 && type_bits(c->to) < type_bits(c->from))
		ptx_reject(l);
	if (whole >= 0)
		a = round_to_integer(l, a, whole);
	if (c->sat)
		a = number_saturate(l, a);
	if (!keeps_payload(c, whole >= 0))
		l->flags |= PTX_OP_ANY_NAN | PTX_OP_LOOSE_NAN;
	if (c->to == PTX_F64 && flushes)
		a = ir_select(l, ir_is_nan(l, a), ir_float(l, ptx_constant(l, PTX_B32, INT32_MAX)),
			      a);
	if (c->to == PTX_F64)
		a = ir_fresize(l, a, 64);
	result = number_narrow(l, a, c->to, mode);

	/* As in arithmetic, a result is flushed if it would be subnormal at full precision. */
	if (c->ftz && c->from == PTX_F64) {
		ir_value twice = ir_float(l, number_narrow(l, ir_fadd(l, a, a), c->to, mode));

		result = number_flush_below(l, ir_float(l, result), twice,
					    2 * number_least_normal(PTX_F32));
	}
	isa_set(l, c->to, result);
}

/* cvt.pack: two saturated integers, under what is left of a third operand. */
static void pack(struct ptx_lower *l)
{
	u32 count = l->insn->type_count == 3 ? 3 : 2;
	enum ptx_type type = isa_type_at(l, 0, count,
					 count == 2 ? TYPE(U16) | TYPE(S16) :
						      TYPE(U8) | TYPE(S8) | TYPE(U4) | TYPE(S4) |
							      TYPE(U2) | TYPE(S2));
	enum ptx_type from = isa_type_at(l, 1, count, TYPE(S32));
	ir_value result = count == 3 ? ptx_get(l, 3, isa_type_at(l, 2, 3, TYPE(B32))) :
				       ptx_constant(l, PTX_B32, 0);
	u32 width = type_bits(type);

	isa_require(l, "sat");
	for (u32 operand = 1; operand <= 2; operand++) {
		ir_value a =
			ir_clamp(l, ptx_get(l, operand, from), true, width, type_is_signed(type));

		result = ir_or(l, ir_shl_k(l, result, width), ir_field(l, a, 0, width, false));
	}
	ptx_set(l, PTX_B32, result);
}

static void convert(struct ptx_lower *l, const struct conversion *c)
{
	bool to_int = type_in(c->to, ALL_INT_TYPES), from_int = type_in(c->from, ALL_INT_TYPES);
	bool relu = ptx_has(l, "relu"), finite = ptx_has(l, "satfinite");

	if (relu || finite || type_in(c->to, PACKED_TYPES | TYPE(TF32)) ||
	    type_in(c->from, PACKED_TYPES)) {
		if (to_int || type_in(c->from, PACKED_TYPES) > type_in(c->to, PACKED_TYPES))
			ptx_reject(l);
		else
			to_packed_or_limited(l, c, relu, finite);
	} else if (to_int) {
		(from_int ? int_from_int : int_from_float)(l, c);
	} else {
		(from_int ? float_from_int : float_from_float)(l, c);
	}
}

void isa_cvt(struct ptx_lower *l)
{
	struct conversion c;

	if (ptx_has(l, "pack")) {
		pack(l);
		return;
	}
	c.to = isa_type_at(l, 0, 2, SOURCE_TYPES | TYPE(TF32));
	c.from = isa_type_at(l, 1, 2, SOURCE_TYPES);
	if (c.to == PTX_TF32 && c.from == PTX_F32 && ptx_has(l, "rna")) {
		tf32_away(l);
		return;
	}
	c.ftz = (c.to == PTX_F32 || c.from == PTX_F32) && ptx_has(l, "ftz");
	c.sat = ptx_has(l, "sat");
	convert(l, &c);
}
