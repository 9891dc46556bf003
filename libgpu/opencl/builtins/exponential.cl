// SPDX-License-Identifier: MIT
/*
 * Exponentials, logarithms and powers without tables or branches: libclc's tables cost a load from
 * a different address in each thread.
 */
#include "real.h"

/* Each constant is the sum of its parts. */
#define LOG2_E_LOW 0x1.4ae0cp-26f
#define LOG2_10_HIGH 0x1.a934fp+1f
#define LOG2_10_LOW 0x1.2f346ep-24f
#define LN2_LOW 0x1.abc9e3b39803fp-56
#define LOG10_2_HIGH 0x1.34413509f79ffp-2
#define LOG10_2_LOW -0x1.9dc1da994fd21p-59

/* The integer nearest to x y, within the exponents of normal floats, and 2 to that power. */
HELPER float nearest_exponent(float x, float y, float *power)
{
	float biased = clamp(fma(x, y, ROUNDER + 127), ROUNDER + 1, ROUNDER + 254);

	*power = as_float(as_uint(biased) << 23);
	return biased - (ROUNDER + 127);
}

/* 2^(x (high + low)) factor. Beyond the normal range, what is left over overflows or underflows. */
HELPER float scaled_exp2(float x, float high, float low, float factor)
{
	float power, whole = nearest_exponent(x, high, &power);

	return __nvvm_ex2_approx_ftz_f(fma(x, low, fma(x, high, -whole))) * (power * factor);
}

UNARY(float, exp)
{
	return __heddle_relaxes_math() ? native_exp(x) : scaled_exp2(x, M_LOG2E_F, LOG2_E_LOW, 1);
}

UNARY(float, exp10)
{
	return __heddle_relaxes_math() ? native_exp10(x) :
					 scaled_exp2(x, LOG2_10_HIGH, LOG2_10_LOW, 1);
}

/*
 * Split @x into a mantissa between the roots of 1/2 and 2, and an exponent. If @x is not positive
 * and finite, the exponent is its logarithm. That test is on bits: LLVM would merge comparisons of
 * floats into a test of the class, which takes a dozen instructions.
 */
HELPER float split(float x, float *exponent)
{
	bool tiny = x < FLT_MIN;
	uint bits = as_uint(tiny ? x * 0x1p23f : x);
	uint whole = (bits - as_uint(M_SQRT1_2_F)) & 0xff800000;
	float special = x == 0 ? -INFINITY : fma(x, INFINITY, INFINITY);

	*exponent = fma(as_int(whole), 0x1p-23f, tiny ? -23.0f : 0.0f);
	*exponent = bits - 1 < as_uint(FLT_MAX) ? *exponent : special;
	return as_float(bits - whole);
}

HELPER double split(double x, double *exponent)
{
	bool tiny = x < DBL_MIN;
	uint2 bits = as_uint2(tiny ? x * 0x1p54 : x);
	int whole = as_int(bits.hi - as_uint2(M_SQRT1_2).hi) >> 20;
	double special = x == 0 ? -INFINITY : fma(x, (double)INFINITY, (double)INFINITY);

	*exponent = bits.hi - 1 < as_uint2(DBL_MAX).hi ? whole - (tiny ? 54 : 0) : special;
	bits.hi -= (uint)whole << 20;
	return as_double(bits);
}

/* ln(1 + f), for a mantissa less 1. */
HELPER float log_near_1(float f)
{
	float rest = POLYNOMIAL8(f, -0.499999911f, 0.333339512f, -0.250017881f, 0.199620694f,
				 -0.165699184f, 0.149174049f, -0.143107817f, 0.0874006823f);

	return fma(rest * f, f, f);
}

/* The logarithm of @x in the base that gives @of_e for e, and @of_2 for 2. */
HELPER float logarithm(float x, float of_e, float of_2)
{
	float exponent, f = split(x, &exponent) - 1;

	return fma(exponent, of_2, log_near_1(f) * of_e);
}

UNARY(float, log)
{
	return __heddle_relaxes_math() ? native_log(x) : logarithm(x, 1, M_LN2_F);
}

UNARY(float, log2)
{
	return __heddle_relaxes_math() ? native_log2(x) : logarithm(x, M_LOG2E_F, 1);
}

UNARY(float, log10)
{
	return logarithm(x, M_LOG10E_F, LOG10_2_HIGH);
}

/* log2(x) as a sum of two floats, from the series of atanh((m - 1) / (m + 1)). */
HELPER float precise_log2(float x, float *low)
{
	float exponent, f = split(x, &exponent) - 1;
	float inverse = reciprocal(f + 2);
	float u = f * inverse, square = u * u;
	float u_low = fma(-u, f, fma(-2.0f, u, f)) * inverse;
	float rest = POLYNOMIAL3(square, 0.96179831f, 0.576750576f, 0.43103987f) * square;
	float high = fma(u, 2 * M_LOG2E_F, exponent), sum;

	*low = fma(u, 2 * M_LOG2E_F, exponent - high);
	*low = fma(u_low, fma(rest, 3.0f, 2 * M_LOG2E_F), *low);
	*low = fma(u, rest, fma(u, 2 * LOG2_E_LOW, *low));
	sum = high + *low;
	*low -= sum - high;
	return isinf(exponent) ? exponent : sum;
}

/* x^(y + y_low) for an @x that is not negative. 0^0, 1^inf and inf^0 are no number. */
HELPER float power_of_size(float x, float y, float y_low)
{
	float low, high, power, whole, rest;

	if (__heddle_relaxes_math())
		return native_powr(x, y);
	high = precise_log2(x, &low);
	whole = nearest_exponent(high, y, &power);
	rest = fma(high, y, -whole);
	if (fabs(rest) < 128)
		rest = fma(low, y, y_low == 0 ? rest : fma(high, y_low, rest));
	return __nvvm_ex2_approx_ftz_f(rest) * power;
}

BINARY(float, powr)
{
	return power_of_size(x, y, 0);
}

BINARY(float, pow)
{
	float size = power_of_size(fabs(x), y, 0);
	bool odd = fabs(fma(trunc(y * 0.5f), -2.0f, y)) == 1;
	bool negative = as_uint(x) - as_uint(-0.0f) - 1 < as_uint(FLT_MAX);

	size = with_sign(size, odd ? x : 0);
	size = (negative & (y != trunc(y))) ? NAN : size;
	return ((x == 1) | (y == 0) | ((x == -1) & isinf(y))) ? 1 : size;
}

EACH_VECTOR(MAP_XY, float, pown, pown, float, int)
BUILTIN float pown(float x, int n)
{
	float size = power_of_size(fabs(x), n, n - convert_int_sat((float)n));

	return n ? with_sign(size, n & 1 ? x : 0) : 1;
}

EACH_VECTOR(MAP_XY, float, rootn, rootn, float, int)
BUILTIN float rootn(float x, int n)
{
	float y = reciprocal((float)n), size = power_of_size(fabs(x), y, fma(-y, n, 1.0f) * y);

	return n & 1 ? with_sign(size, x) : n == 0 || x < 0 ? NAN : size;
}

/* (e^x - 1 - x) / x^2, for @x within ln(2) / 2. */
HELPER double exp_tail(double x)
{
	return POLYNOMIAL10(x, 0.5000000000000013, 0.16666666666666688, 0.041666666666511316,
			    0.008333333333313727, 0.0013888888947984383, 0.00019841269904175468,
			    2.4801489006878585e-05, 2.7557227482423946e-06, 2.7631598326501836e-07,
			    2.5114475139686025e-08);
}

/* e^rest 2^exponent. Two factors reach beyond the normal range. */
HELPER double scaled_exp(double rest, double exponent)
{
	int whole = __nvvm_d2i_rn(exponent);
	uint first = whole >> 1;
	uint2 bits = as_uint2(fma(fma(exp_tail(rest), rest, 1.0), rest, 1.0));

	bits.hi += first << 20;
	return as_double(bits) * as_double((uint2)(0, (whole - first + 1023) << 20));
}

/* What is left of @x beyond @whole times ln(2). */
HELPER double reduce(double x, double *whole)
{
	*whole = rint(x * M_LOG2E);
	return fma(*whole, -LN2_LOW, fma(*whole, -M_LN2, x));
}

/* @value, unless @x is beyond @limit, where an exponential is 0 or infinite. */
HELPER double exp_or(double x, double limit, double value)
{
	return fabs(x) < limit ? value : x < 0 ? 0 : x + INFINITY;
}

UNARY(double, exp)
{
	double whole, rest = reduce(x, &whole);

	return exp_or(x, 750, scaled_exp(rest, whole));
}

UNARY(double, expm1)
{
	double whole, rest = reduce(x, &whole), small = fma(exp_tail(rest) * rest, rest, rest);
	/* Half the power is finite wherever the result is. */
	double half_power = POWER_OF_2_double(__nvvm_d2i_rn(whole) - 1);
	double large = 2 * fma(small, half_power, half_power - 0.5);

	if (x > -40 && x < 710)
		return whole == 0 ? copysign(small, x) : large;
	return x < 0 ? -1 : x + INFINITY;
}

UNARY(double, exp2)
{
	double whole = rint(x);

	return exp_or(x, 1080, scaled_exp((x - whole) * M_LN2, whole));
}

UNARY(double, exp10)
{
	double whole = rint(x * (1 / LOG10_2_HIGH));
	double rest = fma(whole, -LOG10_2_LOW, fma(whole, -LOG10_2_HIGH, x));

	return exp_or(x, 330, scaled_exp(rest * M_LN10, whole));
}

/* ln(1 + f), for a mantissa less 1. */
HELPER double log_near_1(double f)
{
	double u = f * reciprocal(f + 2), square = u * u;
	double rest = POLYNOMIAL7(square, 0.6666666666666735, 0.3999999999940986,
				  0.2857142874349598, 0.2222219845484234, 0.1818357073387164,
				  0.15313879856497595, 0.14797725558852584);

	/* 2 u is f - u f, which keeps the quotient's error out of the leading term. */
	return fma(u, fma(rest, square, -f), f);
}

HELPER double logarithm(double x, double of_e, double of_2)
{
	double exponent, f = split(x, &exponent) - 1;

	return fma(exponent, of_2, log_near_1(f) * of_e);
}

UNARY(double, log)
{
	return logarithm(x, 1, M_LN2);
}

UNARY(double, log2)
{
	return logarithm(x, M_LOG2E, 1);
}

UNARY(double, log10)
{
	return logarithm(x, M_LOG10E, LOG10_2_HIGH);
}

/* The power of 2 that 1 + x is near divides both terms, so that their sum is rounded only once. */
#define DEFINE_LOG1P(T, Bits)                                                                 \
	UNARY(T, log1p)                                                                       \
	{                                                                                     \
		T exponent, mantissa = split(1 + x, &exponent);                               \
		Bits shift = as_##Bits(1 + x) - as_##Bits(mantissa);                          \
		T scaled = as_##T(as_##Bits(x) - shift);                                      \
		T offset = fma(as_##T(as_##Bits((T)4) - shift), (T)0.25, (T) - 1);            \
		T f = scaled + offset, sum = fma(exponent, (T)M_LN2, log_near_1(f));          \
                                                                                              \
		/* With a double's ln(2), the roundings could come to more than the bound. */ \
		if (sizeof(T) == sizeof(double))                                              \
			sum += fma(exponent, (T)LN2_LOW, scaled - (f - offset));              \
		return isfinite(exponent) ? copysign(sum, x) : exponent;                      \
	}
DEFINE_LOG1P(float, uint)
DEFINE_LOG1P(double, ulong)

/* e^x / 4, for an @x that is not negative. It is finite wherever cosh(x) is. */
HELPER float quarter_exp(float x)
{
	return scaled_exp2(x, M_LOG2E_F, LOG2_E_LOW, 0.25f);
}

HELPER double quarter_exp(double x)
{
	double whole, rest = reduce(x > 710.6 ? 710.6 : x, &whole);

	return scaled_exp(rest, whole - 2);
}

/* (sinh(x) - x) / x^3, up to 1. */
HELPER float sinh_tail(float square)
{
	return POLYNOMIAL3(square, 0.166666761f, 0.00833176263f, 0.000202588853f);
}

HELPER double sinh_tail(double square)
{
	return POLYNOMIAL7(square, 0.16666666666666666, 0.008333333333333299,
			   0.00019841269841324198, 2.7557319191381816e-06, 2.5052117695907823e-08,
			   1.6057679623801638e-10, 7.746178593018827e-13);
}

#define DEFINE_HYPERBOLIC(T, ...)                                                                  \
	UNARY(T, cosh)                                                                             \
	{                                                                                          \
		T quarter = quarter_exp(fabs(x));                                                  \
                                                                                                   \
		return fma(quarter, (T)2, reciprocal(quarter) * (T)0.125);                         \
	}                                                                                          \
	UNARY(T, sinh)                                                                             \
	{                                                                                          \
		T size = fabs(x), quarter = quarter_exp(size);                                     \
                                                                                                   \
		return with_sign(size < 1 ? fma(sinh_tail(x * x) * (x * x), size, size) :          \
					    fma(quarter, (T)2, reciprocal(quarter) * (T) - 0.125), \
				 x);                                                               \
	}
EACH_REAL(DEFINE_HYPERBOLIC)
