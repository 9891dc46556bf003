// SPDX-License-Identifier: MIT
/*
 * The video instructions. Each extends parts of its operands, computes on them without overflow,
 * may saturate, and then merges the result into a third operand or combines it with that.
 *
 * Hopper has no scalar ones in hardware, and NVIDIA's compiler emulates them in ways that depart
 * from the manual when a result overflows. These follow the card; the comments say where.
 */
#include <string.h>

#include "firmware/cpu/ptx/isa/isa.h"

struct video {
	enum isa_operation operation;
	bool to_signed, a_signed, b_signed, sat, wrap;
	LLVMIntPredicate comparison;
};

/* The bits that a scalar instruction's selector names. */
struct part {
	u32 at, width;
};

static bool is_shift(const struct video *v)
{
	return v->operation == ISA_SHL || v->operation == ISA_SHR;
}

static struct video decode(struct ptx_lower *l)
{
	struct video v = { .operation = isa_operation(l) };
	u32 count = v.operation == ISA_SET ? 2 : 3;

	v.a_signed = type_is_signed(isa_type_at(l, count - 2, count, INT32_TYPES));
	v.b_signed = type_is_signed(isa_type_at(l, count - 1, count, INT32_TYPES));
	if (v.operation == ISA_SET) {
		v.comparison = isa_int_comparison(l, true);
		v.to_signed = v.a_signed;
		return v;
	}
	v.to_signed = type_is_signed(isa_type_at(l, 0, count, INT32_TYPES));
	v.sat = ptx_has(l, "sat");
	if (is_shift(&v))
		v.wrap = isa_require(l, "clamp wrap");
	return v;
}

static const struct ptx_atom *atom_of(struct ptx_lower *l, u32 operand)
{
	static const struct ptx_atom none;

	return ptx_parts(l, operand) ? &l->insn->atoms[l->insn->operands[operand].first] : &none;
}

static struct part part_of(struct ptx_lower *l, u32 operand)
{
	const char *selector = atom_of(l, operand)->selector;
	u32 width;

	if (!selector)
		return (struct part){ 0, 32 };
	width = selector[0] == 'b' ? 8 : 16;
	if (strlen(selector) == 2 && strchr("bh", selector[0]) &&
	    (u32)(selector[1] - '0') < 32 / width)
		return (struct part){ (selector[1] - '0') * width, width };
	ptx_reject(l);
	return (struct part){ 0, 32 };
}

static ir_value get_part(struct ptx_lower *l, u32 operand, bool is_signed)
{
	struct part part = part_of(l, operand);

	return ir_field(l, ptx_get(l, operand, PTX_B32), part.at, part.width, is_signed);
}

static ir_value compute(struct ptx_lower *l, const struct video *v, ir_value a, ir_value b)
{
	switch (v->operation) {
	case ISA_ADD:
		return ir_add(l, a, b);
	case ISA_SUB:
		return ir_sub(l, a, b);
	case ISA_ABSDIFF:
		return ir_abs(l, ir_sub(l, a, b));
	case ISA_MIN:
		return ir_min(l, a, b, true);
	case ISA_MAX:
		return ir_max(l, a, b, true);
	case ISA_AVERAGE:
		a = ir_add(l, a, b);
		a = ir_add(l, a, ir_resize(l, ir_icmp_k(l, SGE, a, 0), ir_width(a), false));
		return ir_ashr_k(l, a, 1);
	case ISA_SET:
		return ir_resize(l, LLVMBuildICmp(l->builder, v->comparison, a, b, ""), ir_width(a),
				 false);
	default:
		b = v->wrap ? ir_and_k(l, b, 31) : ir_min(l, b, ir_int(b, 32), false);
		return (v->operation == ISA_SHL ? ir_shl : ir_ashr)(l, a, b);
	}
}

static ir_value merge(struct ptx_lower *l, ir_value value, struct part part, ir_value c)
{
	u32 mask = UINT32_MAX >> (32 - part.width) << part.at;

	return ir_merge(l, ir_int(c, mask), ir_shl_k(l, value, part.at), c);
}

static ir_value saturate(struct ptx_lower *l, const struct video *v, ir_value a, u32 width)
{
	/* A shift keeps 34 bits, and is limited to a whole word even if only part is used. */
	if (is_shift(v))
		return ir_clamp(l, ir_field(l, a, 0, 34, true), true, 32, v->to_signed);
	/* For part of a word, a negative result counts as too large. */
	if (width < 32)
		return ir_clamp(l, a, false, width, v->to_signed);
	/* An unsigned word has no upper limit. */
	return v->to_signed ? ir_clamp(l, a, true, 32, true) : ir_max(l, a, ir_int(a, 0), true);
}

/* .add, .min or .max with operand 3. Sums and saturated shifts are signed words to these. */
static ir_value combine(struct ptx_lower *l, const struct video *v, ir_value a)
{
	static ir_value (*const extremes[])(struct ptx_lower *, ir_value, ir_value,
					    bool) = { ir_min, ir_max };
	int second = ptx_pick(l, "min max add");
	ir_value c;

	if (second < 0)
		return a;
	c = ir_resize(l, ptx_get(l, 3, PTX_B32), 64, v->to_signed);
	if (v->operation == ISA_ADD || v->operation == ISA_SUB || (v->sat && is_shift(v)))
		a = ir_field(l, a, 0, 32, true);
	return second < 2 ? extremes[second](l, a, c, v->to_signed) : ir_add(l, a, c);
}

void isa_video(struct ptx_lower *l)
{
	struct video v = decode(l);
	struct part to = part_of(l, 0);
	ir_value a = ir_resize(l, get_part(l, 1, v.a_signed), 64, v.a_signed);
	ir_value b = ir_resize(l, get_part(l, 2, v.b_signed), 64, v.b_signed);
	ir_value result = compute(l, &v, a, b);

	if (v.sat)
		result = saturate(l, &v, result, to.width);
	if (to.width == 32) {
		ptx_set(l, PTX_B32, ir_resize(l, combine(l, &v, result), 32, false));
		return;
	}
	/* For .h1, it is the result's upper half that is merged. */
	result = ir_resize(l, to.width == 16 ? ir_lshr_k(l, result, to.at) : result, 32, false);
	ptx_set(l, PTX_B32, merge(l, result, to, ptx_get(l, 3, PTX_B32)));
}

/* Whole words count as signed here, whatever their type. */
void isa_vmad(struct ptx_lower *l)
{
	struct video v = decode(l);
	bool negate_product = atom_of(l, 1)->negate != atom_of(l, 2)->negate;
	bool negate_c = atom_of(l, 3)->negate, plus_one = ptx_has(l, "po");
	bool is_signed = v.a_signed || v.b_signed || negate_product || negate_c;
	int scale = ptx_pick(l, "shr7 shr15");
	ir_value a = ir_resize(l, get_part(l, 1, v.a_signed), 64, true);
	ir_value b = ir_resize(l, get_part(l, 2, v.b_signed), 64, true);
	ir_value c = ir_resize(l, ptx_get(l, 3, PTX_B32), 64, true), result = ir_mul(l, a, b);

	if (negate_product + negate_c + plus_one > 1)
		ptx_reject(l);
	result = negate_product ? ir_sub(l, c, result) : (negate_c ? ir_sub : ir_add)(l, result, c);
	result = ir_add_k(l, result, plus_one);
	if (scale >= 0)
		result = ir_shr(l, result, ir_int(result, scale ? 15 : 7), is_signed);
	if (v.sat)
		result = ir_clamp(l, result, true, 32, is_signed);
	ptx_set(l, PTX_B32, ir_resize(l, result, 32, false));
}

/* The digits of a selector such as "b3210", or @otherwise. Each is below @limit. */
static const char *digits_of(struct ptx_lower *l, u32 operand, u32 width, u32 limit,
			     const char *otherwise)
{
	const char *selector = atom_of(l, operand)->selector;
	bool valid = selector && *selector == (width == 8 ? 'b' : 'h') && selector[1];

	if (!selector)
		return otherwise;
	for (const char *digit = selector + 1; valid && *digit; digit++)
		valid = (u32)(*digit - '0') < limit;
	/* A source names all of its parts. */
	if (valid && (!operand || strlen(selector + 1) == 32 / width))
		return selector + 1;
	ptx_reject(l);
	return otherwise;
}

static void simd(struct ptx_lower *l, u32 width, const char *first, const char *second)
{
	struct video v = decode(l);
	u32 count = 32 / width;
	const char *mask = digits_of(l, 0, width, count, first);
	const char *picks[2] = { digits_of(l, 1, width, 2 * count, first),
				 digits_of(l, 2, width, 2 * count, second) };
	ir_value words[2] = { ptx_get(l, 1, PTX_B32), ptx_get(l, 2, PTX_B32) };
	ir_value result = ptx_get(l, 3, PTX_B32);
	bool accumulate = !v.sat && ptx_has(l, "add");

	for (; *mask; mask++) {
		u32 index = *mask - '0';
		ir_value parts[2], value;

		for (u32 i = 0; i < 2; i++) {
			u32 pick = picks[i][count - 1 - index] - '0';

			parts[i] = ir_field(l, words[pick >= count], pick % count * width, width,
					    i ? v.b_signed : v.a_signed);
		}
		value = compute(l, &v, parts[0], parts[1]);
		if (v.sat)
			value = ir_clamp(l, value, true, width, v.to_signed);
		result = accumulate ?
				 ir_add(l, result, value) :
				 merge(l, value, (struct part){ index * width, width }, result);
	}
	ptx_set(l, PTX_B32, result);
}

void isa_video2(struct ptx_lower *l)
{
	simd(l, 16, "10", "32");
}

void isa_video4(struct ptx_lower *l)
{
	simd(l, 8, "3210", "7654");
}
