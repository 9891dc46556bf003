// SPDX-License-Identifier: MIT
/*
 * Floating-point arithmetic with exact results.
 *
 * The 16-bit formats are computed in float, which has more than twice their precision, so rounding
 * a sum or a product a second time does no harm. A fused multiply-add is rounded to odd first.
 *
 * With .ftz the card flushes a result that would be subnormal even if it were rounded at full
 * precision. So it also flushes some that gradual underflow rounds up to the least normal number.
 */
#include <string.h>

#include "firmware/cpu/ptx/isa/number.h"

#define FTZ_TYPES (TYPE(F32) | F16_TYPES)

static bool has_ftz(struct ptx_lower *l, enum ptx_type type)
{
	return type_in(type, FTZ_TYPES) && ptx_has(l, "ftz");
}

static void set_number(struct ptx_lower *l, enum ptx_type type, ir_value number)
{
	isa_set(l, type, number_narrow(l, number, number_format(type), ROUND_NEAREST));
}

/* Whether a factor is the NaN that marks a tensor's element as out of bounds. */
static ir_value is_out_of_bounds(struct ptx_lower *l, u32 operand, enum ptx_type type)
{
	return ir_icmp_k(l, EQ, ir_and_k(l, isa_get(l, operand, type), 0x7fff), 0x7ff7);
}

static void half_arithmetic(struct ptx_lower *l, enum ptx_type type, enum isa_operation operation)
{
	bool ftz = has_ftz(l, type), fused = operation == ISA_MAD;
	ir_value operands[3], result;

	if (!ptx_has(l, "rn") && fused)
		ptx_reject(l);
	for (u32 i = 0; i < 2u + fused; i++)
		operands[i] = number_get(l, 1 + i, type, ftz);
	result = number_compute(l, operation, operands, fused ? ROUND_ODD : ROUND_NEAREST);
	if (ftz)
		result = number_flush_below(l, result, result,
					    number_least_normal(PTX_F16) * (1 - 0x1p-12));
	if (fused && ptx_has(l, "oob"))
		result = ir_select(
			l, ir_or(l, is_out_of_bounds(l, 1, type), is_out_of_bounds(l, 2, type)),
			ir_real(result, 0), result);
	if (type_in(type, F16_TYPES) && ptx_has(l, "sat"))
		result = number_saturate(l, result);
	else if (fused && ptx_has(l, "relu"))
		result = number_relu(l, result);
	set_number(l, type, result);
}

/* Twice a result has full precision where the result itself may have lost its last bit. */
static ir_value flush_result(struct ptx_lower *l, enum isa_operation operation, ir_value *operands,
			     enum rounding mode, ir_value result)
{
	if (operation == ISA_SQRT)
		return result;
	if (operation == ISA_ADD || operation == ISA_SUB)
		return number_flush(l, result, PTX_F32);
	operands[0] = ir_fadd(l, operands[0], operands[0]);
	if (operation == ISA_MAD)
		operands[2] = ir_fadd(l, operands[2], operands[2]);
	return number_flush_below(l, result, number_compute(l, operation, operands, mode),
				  2 * number_least_normal(PTX_F32));
}

static void ieee_arithmetic(struct ptx_lower *l, enum ptx_type type, enum isa_operation operation)
{
	bool ftz = has_ftz(l, type), simple = operation <= ISA_MUL;
	u32 count = operation == ISA_MAD ? 3 : operation <= ISA_DIV ? 2 : 1;
	int mode = ptx_pick(l, ROUNDINGS);
	ir_value operands[3] = { 0 }, result;

	/* Old PTX gives mad no rounding. */
	if (mode < 0 && !simple && strcmp(l->insn->op->name, "mad") != 0) {
		isa_approximate(l);
		return;
	}
	mode = mode < 0 ? ROUND_NEAREST : mode;
	for (u32 i = 0; i < count; i++)
		operands[i] = number_get_for_cpu(l, 1 + i, type, ftz);
	if (operation == ISA_RCP) {
		ptx_has(l, "ftz"); /* NVIDIA's compiler allows it on a double, and ignores it */
		operation = ISA_DIV;
		operands[1] = operands[0];
		operands[0] = ir_real(operands[1], 1);
	}
	result = number_compute(l, operation, operands, mode);
	if (ftz && !l->flushing)
		result = flush_result(l, operation, operands, mode, result);
	if (type == PTX_F32 && (simple || operation == ISA_MAD) && ptx_has(l, "sat"))
		result = number_saturate(l, result);
	ptx_set(l, type, result);
}

/* add, sub, mul, div, mad, fma, rcp and sqrt. */
void isa_float_arithmetic(struct ptx_lower *l)
{
	enum isa_operation operation = isa_operation(l);
	bool has_halves = operation <= ISA_MUL || operation == ISA_MAD;
	enum ptx_type type = isa_type(l, has_halves ? FLOAT_TYPES : IEEE_TYPES);

	if (type_in(type, HALF_TYPES))
		half_arithmetic(l, type, operation);
	else
		ieee_arithmetic(l, type, operation);
}

/* Whether @b is a constant for which x86's instruction alone gives the result. */
static bool settles_alone(ir_value b, bool is_max)
{
	ir_value known = ir_known(b);
	LLVMBool inexact;
	double value;

	if (!known)
		return false;
	value = LLVMConstRealGetDouble(known, &inexact);
	return value == 0 ? !!__builtin_signbit(value) != is_max : !__builtin_isnan(value);
}

/* The same number, but never a signalling NaN. Arithmetic makes none. */
static ir_value quiet(struct ptx_lower *l, ir_value a)
{
	LLVMOpcode opcode = LLVMIsAInstruction(a) ? LLVMGetInstructionOpcode(a) : 0;
	size_t length;

	if (opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
	    (opcode == LLVMCall &&
	     !strncmp(LLVMGetValueName2(LLVMGetCalledValue(a), &length), "llvm.fma.", 9)))
		return a;
	return ir_fadd(l, a, ir_fence(l, ir_real(a, -0.0)));
}

/* AVX-512's vrange is PTX's min and max, except for signalling NaNs. */
static ir_value range(struct ptx_lower *l, ir_value a, ir_value b, bool is_max)
{
	const u32 sign_of_result = 4, current_rounding = 4;
	struct ir_native function = { .intrinsic = ir_width(a) == 32 ?
							   "llvm.x86.avx512.mask.range.ps.512" :
							   "llvm.x86.avx512.mask.range.pd.512",
				      .vectors = 2 };
	LLVMTypeRef whole = LLVMVectorType(LLVMGetElementType(LLVMTypeOf(a)), 512 / ir_width(a));

	a = quiet(l, a);
	b = quiet(l, b);
	return ir_native(l, &function,
			 IR_ARGS(a, b, ir_immediate(l, 32, sign_of_result | is_max),
				 LLVMConstNull(whole), ir_immediate(l, 512 / ir_width(a), -1),
				 ir_immediate(l, 32, current_rounding)));
}

/* x86 gives the second operand if one is a NaN, or if both are zeros. PTX gives the better one. */
static ir_value min_max(struct ptx_lower *l, ir_value a, ir_value b, bool is_max)
{
	ir_value (*plain)(struct ptx_lower *, ir_value, ir_value) = is_max ? ir_fmax : ir_fmin;
	ir_value result, zero;

	if (settles_alone(a, is_max))
		return plain(l, b, a);
	if (settles_alone(b, is_max))
		return plain(l, a, b);
	if (l->avx512 && ir_lanes(a) > 1)
		return range(l, a, b, is_max);
	zero = (is_max ? ir_and : ir_or)(l, ir_bits(l, a), ir_bits(l, b));
	result = plain(l, a, b);
	result = ir_select(l, ir_fcmp(l, OEQ, a, b), ir_float(l, zero), result);
	return ir_select(l, ir_is_nan(l, b), a, result);
}

void isa_float_min_max(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, FLOAT_TYPES);
	bool ftz = has_ftz(l, type), is_max = isa_operation(l) == ISA_MAX;
	ir_value a = number_get(l, 1, type, ftz), b = number_get(l, 2, type, ftz), result;

	if (type != PTX_F64 && ptx_has(l, "xorsign")) {
		ir_value sign = ir_float(l, ir_xor(l, ir_bits(l, a), ir_bits(l, b)));

		isa_require(l, "abs");
		result = min_max(l, ir_fabs(l, a), ir_fabs(l, b), is_max);
		result = ir_call(l, "llvm.copysign", result, sign);
	} else {
		result = min_max(l, a, b, is_max);
	}
	if (type != PTX_F64 && ptx_has(l, "NaN"))
		result = ir_select(l, ir_fcmp(l, UNO, a, b), ir_real(a, __builtin_nan("")), result);
	set_number(l, type, result);
}

/*
 * The card does these by subtraction, which leaves the sign of a double's NaN as it is. The fence
 * stops LLVM from turning that back into a change of the sign bit.
 */
static ir_value double_sign(struct ptx_lower *l, ir_value a, bool is_abs)
{
	ir_value zero = ir_fence(l, ir_real(a, is_abs ? 0.0 : -0.0));
	ir_value opposite = ir_fsub(l, zero, a);

	return is_abs ? ir_fmax(l, a, opposite) : opposite;
}

void isa_float_sign(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, FLOAT_TYPES);
	bool is_abs = isa_operation(l) == ISA_ABS;
	ir_value a = number_get(l, 1, type, has_ftz(l, type));

	if (type == PTX_F64)
		ptx_set(l, type, double_sign(l, a, is_abs));
	else
		set_number(l, type, is_abs ? ir_fabs(l, a) : ir_fneg(l, a));
}

void isa_copysign(struct ptx_lower *l)
{
	enum ptx_type type = isa_type(l, IEEE_TYPES);
	ir_value sign = ptx_get(l, 1, type);

	ptx_set(l, type, ir_call(l, "llvm.copysign", ptx_get(l, 2, type), sign));
}
