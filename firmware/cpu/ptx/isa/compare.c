// SPDX-License-Identifier: MIT
/* Comparison and selection. */
#include <math.h>

#include "firmware/cpu/ptx/isa/number.h"

#define COMPARED_TYPES (BIT_TYPES | INT_TYPES | FLOAT_TYPES)
#define SELECTED_TYPES (BIT_TYPES | INT_TYPES | IEEE_TYPES)

LLVMIntPredicate isa_int_comparison(struct ptx_lower *l, bool is_signed)
{
	static const LLVMIntPredicate tests[][2] = {
		{ LLVMIntEQ, LLVMIntEQ },   { LLVMIntNE, LLVMIntNE },	{ LLVMIntULT, LLVMIntSLT },
		{ LLVMIntULE, LLVMIntSLE }, { LLVMIntUGT, LLVMIntSGT }, { LLVMIntUGE, LLVMIntSGE },
	};
	int by_size = is_signed ? -1 : ptx_pick(l, "lo ls hi hs");

	return tests[by_size >= 0 ? 2u + by_size : isa_require(l, "eq ne lt le gt ge")][is_signed];
}

/* Compare operands 1 and 2. A packed type has a result for each half. */
static u32 compare(struct ptx_lower *l, enum ptx_type type, ir_value results[2])
{
	static const LLVMRealPredicate tests[] = {
		LLVMRealOEQ, LLVMRealONE, LLVMRealOLT, LLVMRealOLE, LLVMRealOGT,
		LLVMRealOGE, LLVMRealUEQ, LLVMRealUNE, LLVMRealULT, LLVMRealULE,
		LLVMRealUGT, LLVMRealUGE, LLVMRealORD, LLVMRealUNO,
	};
	ir_value a, b, mask;
	u32 test;
	bool ftz;

	if (!type_in(type, FLOAT_TYPES)) {
		a = ptx_get(l, 1, type);
		b = ptx_get(l, 2, type);
		results[0] = LLVMBuildICmp(l->builder, isa_int_comparison(l, type_is_signed(type)),
					   a, b, "");
		return 1;
	}
	test = isa_require(l, "eq ne lt le gt ge equ neu ltu leu gtu geu num nan");
	ftz = type_in(type, TYPE(F32) | F16_TYPES) && ptx_has(l, "ftz");
	a = number_get_for_cpu(l, 1, type, ftz);
	b = number_get_for_cpu(l, 2, type, ftz);
	/* LLVM could make this and a selp into a maximum, which would flush what it chose. */
	if (l->flushing)
		a = ir_fence(l, a);
	results[0] = LLVMBuildFCmp(l->builder, tests[test], a, b, "");
	if (!type_in(type, PACKED_TYPES))
		return 1;
	mask = ir_pack(l, ir_resize(l, results[0], 16, true));
	results[0] = ir_icmp_k(l, NE, ir_and_k(l, mask, 1), 0);
	results[1] = ir_icmp_k(l, SLT, mask, 0);
	return 2;
}

/* Apply .and, .or or .xor with operand 3. */
static void combine(struct ptx_lower *l, ir_value *results, u32 count)
{
	int operation = ptx_pick(l, "and or xor");

	for (u32 i = 0; operation >= 0 && i < count; i++)
		results[i] =
			isa_combine(l, ISA_AND + operation, results[i], ptx_get(l, 3, PTX_PRED));
}

void isa_setp(struct ptx_lower *l)
{
	u32 parts = ptx_parts(l, 0) == 2 ? 2 : 1;
	ir_value results[2];

	if (compare(l, isa_type(l, COMPARED_TYPES), results) < parts)
		results[1] = ir_not(l, results[0]);
	combine(l, results, parts);
	for (u32 i = 0; i < parts; i++)
		ptx_set_part(l, i, PTX_PRED, results[i]);
}

void isa_set_value(struct ptx_lower *l)
{
	static const u32 ones[PTX_TYPE_COUNT] = {
		[PTX_F16] = 0x3c00,	   [PTX_F16X2] = 0x3c003c00, [PTX_BF16] = 0x3f80,
		[PTX_BF16X2] = 0x3f803f80, [PTX_F32] = 0x3f800000,
	};
	enum ptx_type type =
		isa_type_at(l, 0, 2, INT32_TYPES | TYPE(U16) | TYPE(S16) | HALF_TYPES | TYPE(F32));
	ir_value results[2], mask;
	u32 count = compare(l, isa_type_at(l, 1, 2, COMPARED_TYPES), results);

	combine(l, results, count);
	mask = ir_resize(l, results[0], type_bits(type), true);
	if (count == 2)
		mask = ir_merge(l, ir_int(mask, 0xffff), mask,
				ir_resize(l, results[1], type_bits(type), true));
	isa_set(l, type, ones[type] ? ir_and_k(l, mask, ones[type]) : mask);
}

static void select_operand(struct ptx_lower *l, enum ptx_type type, ir_value first)
{
	ir_value a = ptx_get(l, 1, type), b = ptx_get(l, 2, type);

	ptx_set(l, type, ir_select(l, first, a, b));
}

void isa_selp(struct ptx_lower *l)
{
	select_operand(l, isa_type(l, SELECTED_TYPES), ptx_get(l, 3, PTX_PRED));
}

void isa_slct(struct ptx_lower *l)
{
	enum ptx_type type = isa_type_at(l, 0, 2, SELECTED_TYPES);

	if (isa_type_at(l, 1, 2, TYPE(S32) | TYPE(F32)) == PTX_S32)
		select_operand(l, type, ir_icmp_k(l, SGE, ptx_get(l, 3, PTX_S32), 0));
	else
		select_operand(l, type,
			       ir_fcmp_k(l, OGE, number_get(l, 3, PTX_F32, ptx_has(l, "ftz")), 0));
}

void isa_testp(struct ptx_lower *l)
{
	static const LLVMRealPredicate against_infinity[] = { LLVMRealOLT, LLVMRealOEQ, LLVMRealORD,
							      LLVMRealUNO };
	enum ptx_type type = isa_type(l, IEEE_TYPES);
	ir_value size = ir_fabs(l, ptx_get(l, 1, type)), subnormal;
	int test = ptx_pick(l, "finite infinite number notanumber");

	if (test >= 0) {
		ptx_set(l, PTX_PRED, ir_compare_real(l, against_infinity[test], size, INFINITY));
		return;
	}
	subnormal = ir_fcmp_k(l, OLT, size, number_least_normal(type));
	subnormal = ir_and(l, subnormal, ir_fcmp_k(l, OGT, size, 0));
	/* Zero counts as normal. */
	if (isa_require(l, "subnormal normal"))
		ptx_set(l, PTX_PRED, ir_xor(l, subnormal, ir_fcmp_k(l, OLT, size, INFINITY)));
	else
		ptx_set(l, PTX_PRED, subnormal);
}
