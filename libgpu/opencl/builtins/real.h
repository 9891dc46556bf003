/* SPDX-License-Identifier: MIT */
/* What the maths functions share. Their polynomials are minimax fits, or near to it. */
#ifndef LIBGPU_OPENCL_BUILTINS_REAL_H
#define LIBGPU_OPENCL_BUILTINS_REAL_H

#include "builtins.h"

/* Added to a small float, it leaves the nearest integer in its low bits. */
#define ROUNDER 0x1.8p23f

/* One of the card's approximate instructions, flushing if the rest of the program does. */
#define APPROXIMATE(op, ...)                                                      \
	(__heddle_flushes_denormals() ? __nvvm_##op##_approx_ftz_f(__VA_ARGS__) : \
					__nvvm_##op##_approx_f(__VA_ARGS__))

/* copysign() for a @size that is not negative, in one instruction. */
HELPER float with_sign(float size, float sign)
{
	return as_float(as_uint(size) | (as_uint(sign) & as_uint(-0.0f)));
}

HELPER double with_sign(double size, double sign)
{
	return as_double(as_ulong(size) | (as_ulong(sign) & as_ulong(-0.0)));
}

/* Within a unit in the last place, if @x and the result are normal. */
HELPER float reciprocal(float x)
{
	return __nvvm_rcp_approx_ftz_f(x);
}

HELPER double reciprocal(double x)
{
	double guess = __nvvm_rcp_approx_ftz_d(x), error = fma(-guess, x, 1.0);

	return fma(fma(error, error, error), guess, guess);
}

/* Within two units for any operands. What `/` does to floats depends on the build's options. */
HELPER float quotient(float x, float y)
{
	float result;

	__asm__("div.full.f32 %0, %1, %2;" : "=f"(result) : "f"(x), "f"(y));
	return result;
}

HELPER double quotient(double x, double y)
{
	return x / y;
}

/* 2^n, which must be a normal number. */
#define POWER_OF_2_float(n) as_float((uint)((n) + FLT_MAX_EXP - 1) << (FLT_MANT_DIG - 1))
#define POWER_OF_2_double(n) as_double((ulong)((n) + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1))

/* Horner's rule. The terms begin with the constant one, and the last may be a polynomial. */
#define POLYNOMIAL2(x, a, b) fma(b, x, a)
#define POLYNOMIAL3(x, a, ...) fma(POLYNOMIAL2(x, __VA_ARGS__), x, a)
#define POLYNOMIAL4(x, a, ...) fma(POLYNOMIAL3(x, __VA_ARGS__), x, a)
#define POLYNOMIAL5(x, a, ...) fma(POLYNOMIAL4(x, __VA_ARGS__), x, a)
#define POLYNOMIAL6(x, a, ...) fma(POLYNOMIAL5(x, __VA_ARGS__), x, a)
#define POLYNOMIAL7(x, a, ...) fma(POLYNOMIAL6(x, __VA_ARGS__), x, a)
#define POLYNOMIAL8(x, a, ...) fma(POLYNOMIAL7(x, __VA_ARGS__), x, a)
#define POLYNOMIAL9(x, a, ...) fma(POLYNOMIAL8(x, __VA_ARGS__), x, a)
#define POLYNOMIAL10(x, a, ...) fma(POLYNOMIAL9(x, __VA_ARGS__), x, a)

#endif
