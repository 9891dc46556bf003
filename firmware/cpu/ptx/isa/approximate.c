// SPDX-License-Identifier: MIT
/*
 * The instructions that the manual defines only up to an error bound. Each is a range reduction and
 * a minimax polynomial, or the CPU's own division or square root. They meet the bound and give the
 * manual's special cases, but their last bits may differ from the card's, and between CPUs.
 */
#include <math.h>

#include "firmware/cpu/ptx/isa/number.h"

/* Added to a small float, it leaves the nearest integer in the low bits. */
#define INTEGER_MAGIC 0x1.8p23

/* Immediates of AVX-512's instructions. */
enum {
	CURRENT_ROUNDING = 4,
	NEAREST_QUIETLY = 8,
	MANTISSA_AROUND_1 = 3, /* in [0.75, 1.5) */
	NAN_IF_NEGATIVE = 8,
	NO_IMMEDIATE = -1
};

#define polynomial(l, x, terms) horner(l, x, terms, ARRAY_SIZE(terms))

static ir_value horner(struct ptx_lower *l, ir_value x, const float *terms, u32 count)
{
	ir_value sum = ir_real(x, terms[--count]);

	while (count--)
		sum = ir_fma(l, sum, x, ir_real(x, terms[count]));
	return sum;
}

/* A unary AVX-512 instruction. LLVM has these only with a mask and a value for masked lanes. */
static ir_value avx512_unary(struct ptx_lower *l, const char *name, ir_value a, int immediate,
			     bool takes_rounding)
{
	ir_value args[5] = { a };
	u32 count = 1;

	if (immediate != NO_IMMEDIATE)
		args[count++] = ir_immediate(l, 32, immediate);
	args[count++] = LLVMConstNull(LLVMVectorType(LLVMFloatTypeInContext(l->context), 16));
	args[count++] = ir_immediate(l, 16, 0xffff);
	if (takes_rounding)
		args[count++] = ir_immediate(l, 32, CURRENT_ROUNDING);
	return ir_native(l, &(struct ir_native){ .intrinsic = name, .vectors = 1 }, args, count);
}

static ir_value reciprocal(struct ptx_lower *l, ir_value a)
{
	return ir_fdiv(l, ir_real(a, 1), a);
}

static ir_value reciprocal_root(struct ptx_lower *l, ir_value a)
{
	ir_value guess, error;

	if (!l->avx512 || ir_width(a) == 64)
		return reciprocal(l, ir_call(l, "llvm.sqrt", a));
	/* One step of Newton's method. For 0 and infinity the guess is right and the step is NaN.
	 */
	guess = avx512_unary(l, "llvm.x86.avx512.rsqrt14.ps.512", a, NO_IMMEDIATE, false);
	error = ir_fma(l, ir_fmul(l, a, guess), guess, ir_real(a, -1));
	return ir_select(l, ir_is_nan(l, error), guess,
			 ir_fma(l, ir_fmul_k(l, guess, -0.5), error, guess));
}

/* 2^n, for an integer n in the low bits of @bits. */
static ir_value power_of_two(struct ptx_lower *l, ir_value bits)
{
	return ir_float(l, ir_shl_k(l, ir_add_k(l, bits, 127), 23));
}

static ir_value exponential(struct ptx_lower *l, ir_value a)
{
	/* 2^x on [-0.5, 0.5], to within 2e-9. */
	static const float terms[] = { 1,
				       0.693147182f,
				       0.240226477f,
				       0.0555033237f,
				       0.00961843692f,
				       0.00133988808f,
				       0.000153533809f };
	static const struct ir_native scale = { .intrinsic = "llvm.x86.avx512.mask.scalef.ps.512",
						.vectors = 3 };
	ir_value rest, whole, half;

	if (l->avx512) {
		rest = avx512_unary(l, "llvm.x86.avx512.mask.reduce.ps.512", a, NEAREST_QUIETLY,
				    true);
		return ir_native(l, &scale,
				 IR_ARGS(polynomial(l, rest, terms), ir_fsub(l, a, rest), a,
					 ir_immediate(l, 16, 0xffff),
					 ir_immediate(l, 32, CURRENT_ROUNDING)));
	}
	/* In this order, the limits let a NaN through. Two factors reach beyond the normal range.
	 */
	a = ir_fmin(l, ir_real(a, 129), ir_fmax(l, ir_real(a, -151), a));
	whole = ir_fadd_k(l, a, INTEGER_MAGIC);
	rest = ir_fsub(l, a, ir_fsub_k(l, whole, INTEGER_MAGIC));
	whole = ir_bits(l, whole);
	half = ir_lshr_k(l, whole, 1);
	a = ir_fmul(l, polynomial(l, rest, terms), power_of_two(l, half));
	return ir_fmul(l, a, power_of_two(l, ir_sub(l, whole, half)));
}

/* Split @a into a mantissa in [0.75, 1.5) and an exponent, which carries the special cases. */
static ir_value split(struct ptx_lower *l, ir_value a, bool ftz, ir_value *exponent)
{
	static const char get_exponent[] = "llvm.x86.avx512.mask.getexp.ps.512";
	ir_value subnormal, bits, whole, special;

	if (l->avx512) {
		ir_value mantissa = avx512_unary(l, "llvm.x86.avx512.mask.getmant.ps.512", a,
						 MANTISSA_AROUND_1 | NAN_IF_NEGATIVE, true);

		*exponent = ir_fsub(l, avx512_unary(l, get_exponent, a, NO_IMMEDIATE, true),
				    avx512_unary(l, get_exponent, mantissa, NO_IMMEDIATE, true));
		return mantissa;
	}
	subnormal = ftz ? ir_int(ir_is_nan(l, a), 0) :
			  ir_fcmp_k(l, OLT, a, number_least_normal(PTX_F32));
	bits = ir_bits(l, ir_select(l, subnormal, ir_fmul_k(l, a, 0x1p24), a));
	whole = ir_ashr_k(l, ir_sub(l, bits, ir_bits(l, ir_real(a, 0.75))), 23);
	bits = ir_sub(l, bits, ir_shl_k(l, whole, 23));
	whole = ir_sub(l, whole, ir_select(l, subnormal, ir_int(whole, 24), ir_int(whole, 0)));

	special = ir_select(l, ir_fcmp_k(l, OLT, a, 0), ir_real(a, NAN), a);
	special = ir_select(l, ir_fcmp_k(l, OEQ, a, 0), ir_real(a, -INFINITY), special);
	*exponent = ir_select(l, ir_fcmp_k(l, OLT, ir_fabs(l, special), INFINITY),
			      ir_int_to_float(l, whole, 32, true), special);
	return ir_float(l, bits);
}

static ir_value logarithm(struct ptx_lower *l, ir_value a, bool ftz)
{
	/* log2(1 + x) / x on [-0.25, 0.5], which leaves an error of 5e-8 in the logarithm. */
	static const float terms[] = { 1.44269586f,  -0.7213521f,  0.48080191f,	 -0.360260934f,
				       0.290806293f, -0.25194332f, 0.201282725f, -0.0908798203f };
	ir_value exponent, x = ir_fsub_k(l, split(l, a, ftz, &exponent), 1);

	return ir_fma(l, polynomial(l, x, terms), x, exponent);
}

/* Counted in half turns, an angle of any size leaves a rest in [-0.5, 0.5] and a sign. */
static ir_value sine(struct ptx_lower *l, ir_value a, bool cosine)
{
	/* In x squared: sin(pi x) / x and cos(pi x). */
	static const float odd[] = { 3.14159250f, -5.16770792f, 2.55004382f, -0.59809053f,
				     0.0772603005f };
	static const float even[] = { 1, -4.93479538f, 4.05845118f, -1.3320936f, 0.220079944f };
	ir_value turns = ir_fmul_k(l, a, M_1_PI), whole = ir_call(l, "llvm.roundeven", turns);
	ir_value sign = ir_shl_k(l, ir_bits(l, ir_fadd_k(l, whole, INTEGER_MAGIC)), 31);
	/* Adding zero keeps the sign of sin(-0). */
	ir_value x = ir_fsub(l, turns, cosine ? whole : ir_fadd_k(l, whole, 0));
	ir_value square = ir_fmul(l, x, x);
	ir_value result =
		cosine ? polynomial(l, square, even) : ir_fmul(l, polynomial(l, square, odd), x);

	return ir_float(l, ir_xor(l, ir_bits(l, result), sign));
}

static ir_value hyperbolic_tangent(struct ptx_lower *l, ir_value a)
{
	/* The limit keeps the exponential from underflowing, which is slow. */
	ir_value size = ir_fmin(l, ir_real(a, 10), ir_fabs(l, a));
	ir_value e = exponential(l, ir_fmul_k(l, size, -2 * M_LOG2E));
	ir_value ratio = ir_fdiv(l, ir_fsub(l, ir_real(a, 1), e), ir_fadd_k(l, e, 1));

	return ir_select(l, ir_fcmp_k(l, OLT, size, 0x1p-8), a,
			 ir_call(l, "llvm.copysign", ratio, a));
}

static ir_value quotient(struct ptx_lower *l, ir_value a, ir_value b, bool full)
{
	/* Without .full, a divisor whose reciprocal is subnormal acts as infinity. */
	if (!full)
		b = ir_select(l, ir_fcmp_k(l, OGT, ir_fabs(l, b), 0x1p126),
			      ir_fmul_k(l, b, INFINITY), b);
	return ir_fdiv(l, a, b);
}

/* These see and give only a double's upper half. */
static ir_value gross(struct ptx_lower *l, ir_value a, bool root)
{
	const u64 upper = (u64)UINT32_MAX << 32;
	ir_value bits;

	a = number_flush(l, ir_float(l, ir_and_k(l, ir_bits(l, a), upper)), PTX_F64);
	a = root ? reciprocal_root(l, a) : number_flush(l, reciprocal(l, a), PTX_F64);
	bits = ir_bits(l, a);
	bits = ir_select(l, ir_is_nan(l, a), ir_int(bits, INT64_MAX), bits);
	return ir_float(l, ir_and_k(l, bits, upper));
}

static ir_value approximate(struct ptx_lower *l, enum ptx_type type, bool ftz, bool full)
{
	enum isa_operation operation = isa_operation(l);
	/* A subnormal operand makes no difference to these two. */
	ir_value a =
		number_get_for_cpu(l, 1, type, ftz && operation != ISA_EX2 && operation != ISA_COS);

	switch (operation) {
	case ISA_DIV:
		a = quotient(l, a, number_get_for_cpu(l, 2, type, ftz), full);
		break;
	case ISA_RCP:
		a = reciprocal(l, a);
		break;
	case ISA_EX2:
		/* Infinity is as quick to compute with as any number, and a subnormal is not. */
		if (ftz && !l->flushing)
			a = ir_select(l, ir_fcmp_k(l, OLT, a, -126), ir_real(a, -INFINITY), a);
		return exponential(l, a);
	case ISA_SQRT:
		return ir_call(l, "llvm.sqrt", a);
	case ISA_RSQRT:
		return reciprocal_root(l, a);
	case ISA_LG2:
		return logarithm(l, a, ftz);
	case ISA_TANH:
		return hyperbolic_tangent(l, a);
	default:
		return sine(l, a, operation == ISA_COS);
	}
	return ftz && !l->flushing ? number_flush(l, a, PTX_F32) : a;
}

void isa_approximate(struct ptx_lower *l)
{
	static const u64 more_types[] = { [ISA_RCP] = TYPE(F64),
					  [ISA_RSQRT] = TYPE(F64),
					  [ISA_EX2] = HALF_TYPES,
					  [ISA_TANH] = HALF_TYPES };
	enum isa_operation operation = isa_operation(l);
	enum ptx_type type = isa_type(l, TYPE(F32) | more_types[operation]);
	bool full = isa_require(l, operation == ISA_DIV ? "approx full" : "approx");
	bool ftz = operation != ISA_TANH && !type_in(type, F16_TYPES) && ptx_has(l, "ftz");
	ir_value result;

	if (operation == ISA_MAD || (type == PTX_F64 && operation == ISA_RCP && !ftz))
		ptx_reject(l);
	if (type == PTX_F64 && ftz)
		result = gross(l, ptx_get(l, 1, type), operation == ISA_RSQRT);
	else
		result = approximate(l, type, ftz, full);
	isa_set(l, type, number_narrow(l, result, number_format(type), ROUND_NEAREST));
}
