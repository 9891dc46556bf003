// SPDX-License-Identifier: MIT
/*
 * Compiled code runs with the CPU's default rounding, to nearest. For a conversion, other modes
 * come from that result: compare it with the exact value, and step to its neighbour if it went
 * the wrong way. For arithmetic, AVX-512 takes a mode in the instruction, and AVX2 has to change
 * the control register around it.
 */
#include "firmware/cpu/ptx/isa/number.h"

#include <float.h>
#include <stdio.h>

static const struct {
	double least_normal, greatest;
	u32 fraction_bits;
} formats[PTX_TYPE_COUNT] = {
	[PTX_E4M3] = { 0x1p-6, 448, 3 },	   [PTX_E5M2] = { 0x1p-14, 57344, 2 },
	[PTX_F16] = { 0x1p-14, 65504, 10 },	   [PTX_BF16] = { FLT_MIN, 0x1.fep127, 7 },
	[PTX_TF32] = { FLT_MIN, 0x1.ffcp127, 10 }, [PTX_F32] = { FLT_MIN, FLT_MAX, 23 },
	[PTX_F64] = { DBL_MIN, DBL_MAX, 52 },
};

enum ptx_type number_format(enum ptx_type type)
{
	static const u8 halves[PTX_TYPE_COUNT] = { [PTX_F16X2] = PTX_F16,
						   [PTX_BF16X2] = PTX_BF16,
						   [PTX_E4M3X2] = PTX_E4M3,
						   [PTX_E5M2X2] = PTX_E5M2 };

	return halves[type] ?: type;
}

double number_least_normal(enum ptx_type format)
{
	return formats[format].least_normal;
}

double number_greatest(enum ptx_type format)
{
	return formats[format].greatest;
}

static u64 sign_bit(ir_value a)
{
	return UINT64_C(1) << (ir_width(a) - 1);
}

/* Both 8-bit formats are the top of an f16: e5m2 as it is, and e4m3 scaled by 2^-8. */
static ir_value widen_byte(struct ptx_lower *l, ir_value bits, enum ptx_type format)
{
	ir_value half = ir_shl_k(l, ir_resize(l, bits, 16, false), 8), number;

	if (format == PTX_E5M2)
		return number_widen(l, half, PTX_F16);
	number = number_widen(l, ir_and_k(l, ir_ashr_k(l, half, 1), 0xbfff), PTX_F16);
	return ir_select(l, ir_icmp_k(l, EQ, ir_and_k(l, bits, 0x7f), 0x7f),
			 ir_real(number, __builtin_nan("")), ir_fmul_k(l, number, 0x1p8));
}

ir_value number_widen(struct ptx_lower *l, ir_value value, enum ptx_type format)
{
	switch (format) {
	case PTX_E4M3:
	case PTX_E5M2:
		return widen_byte(l, value, format);
	case PTX_F16:
		value = ir_fresize(l, ir_float(l, value), 32);
		/* Unfenced, LLVM compares the halves themselves, and does so one lane at a time. */
		return LLVMIsConstant(value) ? value : ir_fence(l, value);
	case PTX_BF16:
		return ir_float(l, ir_shl_k(l, ir_resize(l, value, 32, false), 16));
	default:
		return ir_float(l, value);
	}
}

ir_value number_get(struct ptx_lower *l, u32 operand, enum ptx_type type, bool ftz)
{
	ir_value number = number_widen(l, isa_get(l, operand, type), number_format(type));

	return ftz ? number_flush(l, number, number_format(type)) : number;
}

ir_value number_get_for_cpu(struct ptx_lower *l, u32 operand, enum ptx_type type, bool ftz)
{
	ir_value number;

	if (!ftz || !l->flushing || type != PTX_F32)
		return number_get(l, operand, type, ftz);
	/* LLVM would drop a multiplication by 1, and with it the flush. */
	number = ptx_get(l, operand, type);
	return LLVMIsConstant(number) ? ir_fence(l, number) : number;
}

/* Correct the bits of a nearest result, whose magnitude is @larger or @smaller than the exact. */
static ir_value step(struct ptx_lower *l, ir_value bits, ir_value larger, ir_value smaller,
		     enum rounding mode)
{
	u32 width = ir_width(bits);
	ir_value inward = ir_sub(l, bits, ir_resize(l, larger, width, false)), outward, negative;

	if (mode == ROUND_ZERO)
		return inward;
	if (mode == ROUND_ODD)
		return ir_or(l, inward, ir_resize(l, ir_or(l, larger, smaller), width, false));
	outward = ir_add(l, bits, ir_resize(l, smaller, width, false));
	negative = ir_icmp_k(l, SLT, bits, 0);
	return mode == ROUND_DOWN ? ir_select(l, negative, outward, inward) :
				    ir_select(l, negative, inward, outward);
}

/* Round a float to nearest by its bits. The lowest @dropped of the result are left over. */
static ir_value round_bits(struct ptx_lower *l, ir_value a, u32 dropped)
{
	ir_value bits = ir_bits(l, a), odd = ir_field(l, bits, dropped, 1, false);

	return ir_add(l, ir_add_k(l, bits, (1 << (dropped - 1)) - 1), odd);
}

/* Adding a large power of two rounds to its last place, and so handles subnormal results too. */
static ir_value nearest_byte(struct ptx_lower *l, ir_value a, enum ptx_type format)
{
	ir_value size = ir_fabs(l, a), sign = ir_and_k(l, ir_lshr_k(l, ir_bits(l, a), 24), 0x80);
	ir_value power = ir_fmax(l, size, ir_real(a, formats[format].least_normal)), half;

	power = ir_float(l, ir_and_k(l, ir_bits(l, power), 0x7f800000));
	power = ir_fmul_k(l, power, 1 << (23 - formats[format].fraction_bits));
	size = ir_fsub(l, ir_fadd(l, size, power), power);
	if (format == PTX_E4M3)
		size = ir_fmul_k(l, size, 0x1p-8);
	half = ir_lshr_k(l, ir_bits(l, ir_fresize(l, size, 16)),
			 10 - formats[format].fraction_bits);
	return ir_or(l, ir_resize(l, half, 8, false), ir_resize(l, sign, 8, false));
}

static ir_value nearest(struct ptx_lower *l, ir_value a, enum ptx_type format)
{
	switch (format) {
	case PTX_E4M3:
	case PTX_E5M2:
		return nearest_byte(l, a, format);
	case PTX_BF16:
		return ir_resize(l, ir_lshr_k(l, round_bits(l, a, 16), 16), 16, false);
	default:
		return ir_bits(l, ir_fresize(l, a, type_bits(format)));
	}
}

static ir_value narrow_tf32(struct ptx_lower *l, ir_value a, enum rounding mode)
{
	ir_value bits = mode == ROUND_NEAREST ? round_bits(l, a, 13) : ir_bits(l, a);

	bits = ir_select(l, ir_is_nan(l, a), ir_int(bits, INT32_MAX), bits);
	return ir_and_k(l, bits, -(1 << 13));
}

ir_value number_narrow(struct ptx_lower *l, ir_value a, enum ptx_type format, enum rounding mode)
{
	bool is_double = ir_width(a) == 64;
	ir_value bits, nan;

	if (format == PTX_TF32)
		return narrow_tf32(l, a, mode);
	if (type_bits(format) == ir_width(a))
		return ir_bits(l, a);
	if (is_double && format != PTX_F32)
		a = ir_float(l, number_narrow(l, a, PTX_F32, ROUND_ODD));
	bits = nearest(l, a, format);
	if (mode != ROUND_NEAREST) {
		ir_value result = ir_fresize(l, number_widen(l, bits, format), ir_width(a));
		ir_value got = ir_fabs(l, result), exact = ir_fabs(l, a);

		bits = step(l, bits, ir_fcmp(l, OGT, got, exact), ir_fcmp(l, OLT, got, exact),
			    mode);
	}

	/* A double's NaN keeps the top of its payload, as it does on x86. */
	if (is_double && format != PTX_BF16)
		return bits;
	nan = is_double ? ir_resize(l, ir_lshr_k(l, ir_bits(l, a), 16), 16, false) :
			  ir_int(bits, sign_bit(bits) - 1);
	return ir_select(l, ir_is_nan(l, a), nan, bits);
}

static const struct {
	u32 count;
	LLVMOpcode opcode;
	const char *generic, *intrinsic, *mnemonic, *operands, *constraints;
} operations[] = {
	[ISA_ADD] = { 2, LLVMFAdd, NULL, "add", "vadd", "$2, $1, $0", "=x,x,x,r,r" },
	[ISA_SUB] = { 2, LLVMFSub, NULL, "sub", "vsub", "$2, $1, $0", "=x,x,x,r,r" },
	[ISA_MUL] = { 2, LLVMFMul, NULL, "mul", "vmul", "$2, $1, $0", "=x,x,x,r,r" },
	[ISA_DIV] = { 2, LLVMFDiv, NULL, "div", "vdiv", "$2, $1, $0", "=x,x,x,r,r" },
	[ISA_MAD] = { 3, 0, "llvm.fma", "vfmadd", "vfmadd213", "$3, $2, $0", "=x,0,x,x,r,r" },
	[ISA_SQRT] = { 1, 0, "llvm.sqrt", "sqrt", "vsqrt", "$1, $0", "=x,x,r,r" },
};

static const u8 x86_roundings[] = { [ROUND_DOWN] = 1, [ROUND_UP] = 2, [ROUND_ZERO] = 3 };

ir_value number_control_word(struct ptx_lower *l, bool flushing, enum rounding mode)
{
	/* All exceptions are masked. Their flags are set already, since changing those is slow. */
	const u32 normal = 0x1fbf, flush_results = 0x8000, flush_operands = 0x40;
	u32 word = normal | x86_roundings[mode] << 13 | flushing * (flush_results | flush_operands);
	char name[32];

	snprintf(name, sizeof(name), "isa.control.%x", word);
	return ptx_named_constant(l, name, ir_immediate(l, 32, word));
}

static ir_value compute_directed(struct ptx_lower *l, enum isa_operation operation,
				 const ir_value *operands, enum rounding mode)
{
	const char *suffix = ir_width(operands[0]) == 32 ? "ps" : "pd";
	u32 count = operations[operation].count, no_exceptions = 8;
	struct ir_native function = { .vectors = count };
	ir_value args[5];
	char text[96];

	for (u32 i = 0; i < count; i++)
		args[i] = operands[i];
	if (l->avx512) {
		snprintf(text, sizeof(text), "llvm.x86.avx512.%s.%s.512",
			 operations[operation].intrinsic, suffix);
		function.intrinsic = text;
		args[count++] = ir_immediate(l, 32, x86_roundings[mode] | no_exceptions);
	} else {
		snprintf(text, sizeof(text), "vldmxcsr ($%u); %s%s %s; vldmxcsr ($%u)", count + 1,
			 operations[operation].mnemonic, suffix, operations[operation].operands,
			 count + 2);
		function.assembly = text;
		function.constraints = operations[operation].constraints;
		args[count++] = number_control_word(l, l->flushing, mode);
		args[count++] = number_control_word(l, l->flushing, ROUND_NEAREST);
	}
	return ir_native(l, &function, args, count);
}

ir_value number_compute(struct ptx_lower *l, enum isa_operation operation, ir_value *operands,
			enum rounding mode)
{
	if (mode == ROUND_ODD) {
		ir_value down = compute_directed(l, operation, operands, ROUND_DOWN);
		ir_value up = compute_directed(l, operation, operands, ROUND_UP);

		return ir_select(l, ir_icmp_k(l, NE, ir_and_k(l, ir_bits(l, down), 1), 0), down,
				 up);
	}
	if (mode != ROUND_NEAREST)
		return compute_directed(l, operation, operands, mode);
	if (operations[operation].generic)
		return ir_intrinsic(l, operations[operation].generic, operands,
				    operations[operation].count);
	return LLVMBuildBinOp(l->builder, operations[operation].opcode, operands[0], operands[1],
			      "");
}

static ir_value zero_where(struct ptx_lower *l, ir_value test, ir_value a)
{
	ir_value bits = ir_bits(l, a);

	return ir_float(l, ir_select(l, test, ir_and_k(l, bits, sign_bit(a)), bits));
}

ir_value number_flush_below(struct ptx_lower *l, ir_value a, ir_value gauge, double limit)
{
	return zero_where(l, ir_fcmp_k(l, OLT, ir_fabs(l, gauge), limit), a);
}

ir_value number_flush(struct ptx_lower *l, ir_value a, enum ptx_type format)
{
	if (formats[format].least_normal != FLT_MIN)
		return number_flush_below(l, a, a, formats[format].least_normal);
	return zero_where(l, ir_icmp_k(l, EQ, ir_and_k(l, ir_bits(l, a), 0x7f800000), 0), a);
}

ir_value number_saturate(struct ptx_lower *l, ir_value a)
{
	return ir_fmin(l, ir_fmax(l, a, ir_real(a, 0)), ir_real(a, 1));
}

ir_value number_relu(struct ptx_lower *l, ir_value a)
{
	return ir_select(l, ir_fcmp_k(l, UGT, a, 0), a, ir_real(a, 0));
}
