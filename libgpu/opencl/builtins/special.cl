// SPDX-License-Identifier: MIT
/* Hyperbolic and error functions, and a gamma function within the specification's bound. */
#include "real.h"

UNARY(float, tanh)
{
	float size = fabs(x), square = x * x;
	float small =
		POLYNOMIAL4(square, -0.333326221f, 0.133135259f, -0.0522312969f, 0.015640704f);
	float large = reciprocal(__nvvm_ex2_approx_ftz_f(size * (2 * M_LOG2E_F)) + 1);

	return with_sign(size < 0.6f ? fma(small * square, size, size) : fma(large, -2.0f, 1.0f),
			 x);
}

UNARY(double, tanh)
{
	double grown = expm1(fabs(x) > 20 ? 40 : 2 * fabs(x));

	return with_sign(grown / (grown + 2), x);
}

/* From here on, 1 is nothing beside a square. */
#define LARGE 0x1p30f

#define DEFINE_AREAS(T, ...)                                                             \
	UNARY(T, asinh)                                                                  \
	{                                                                                \
		T size = fabs(x), more = size * reciprocal(1 + sqrt(fma(x, x, (T)1)));   \
		T area = log1p(size > LARGE ? size - 1 : fma(size, more, size));         \
                                                                                         \
		return with_sign(size > LARGE ? area + (T)M_LN2 : area, x);              \
	}                                                                                \
	UNARY(T, acosh)                                                                  \
	{                                                                                \
		T area = log1p(x - 1 + (x > LARGE ? 0 : sqrt(fma(x, x, (T) - 1))));      \
                                                                                         \
		return x < 1 ? NAN : x > LARGE ? area + (T)M_LN2 : area;                 \
	}                                                                                \
	UNARY(T, atanh)                                                                  \
	{                                                                                \
		return with_sign(log1p(quotient(2 * fabs(x), 1 - fabs(x))) * (T)0.5, x); \
	}
EACH_REAL(DEFINE_AREAS)

/* erfc(x) e^(x^2) (1 + 2 x), in (x - 4) / (x + 4), up to where erfc(x) underflows. */
HELPER float scaled_erfc(float t)
{
	return POLYNOMIAL10(t, 1.23299503f, -0.139620528f, 0.0153825097f, 0.068074815f,
			    -0.101099104f, 0.0939315036f, -0.0658296049f, 0.036724776f,
			    -0.0177349038f, 0.00460351445f);
}

HELPER double scaled_erfc(double t)
{
	double tail = POLYNOMIAL10(
		t, -0.00019925657847632148, 0.00015062573837285406, -2.4398917153665706e-05,
		-1.12323425606321e-05, 5.707283228489271e-06, 3.104608870181641e-07,
		-8.190803148450041e-07, 5.829586025103651e-08, 1.018155763923159e-07,
		POLYNOMIAL2(t, -9.229782964906569e-09, -8.827824139476265e-09));

	return POLYNOMIAL10(t, 1.2329951186255526, -0.13962111684056264, 0.015379652102606434,
			    0.06809705425471074, -0.10103906603559304, 0.09373283499772478,
			    -0.0663303658271374, 0.03716751554600587, -0.01619773389628393,
			    POLYNOMIAL3(t, 0.005031969925454691, -0.0007577743135517262, tail));
}

#define DEFINE_ERFC(T, end)                                                          \
	UNARY(T, erfc)                                                               \
	{                                                                            \
		T size = fabs(x) > end ? end : fabs(x), square = size * size;        \
		T rest = scaled_erfc(fma(2 * size, reciprocal(size + 4), (T) - 1)) * \
			 reciprocal(fma(size, (T)2, (T)1));                          \
                                                                                     \
		/* Make up for the rounding of the square. */                        \
		rest = fma(rest, fma(-size, size, square), rest) * exp(-square);     \
		return x < 0 ? 2 - rest : rest;                                      \
	}
DEFINE_ERFC(float, 10.1f)
DEFINE_ERFC(double, 27.3)

UNARY(double, erf)
{
	double square = x * x;

	if (square > 1)
		return with_sign(1 - erfc(fabs(x)), x);
	return x * POLYNOMIAL10(square, 1.1283791670955126, -0.37612638903183543,
				0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
				-0.0008548325975389692, 0.00012055294904839707,
				-1.492473690741966e-05, 1.6447424703317362e-06,
				POLYNOMIAL3(square, -1.6208483801871705e-07, 1.3720064546777686e-08,
					    -7.795898827002142e-10));
}

UNARY(float, erf)
{
	float square = x * x, size = fmin(fabs(x), 4.0f);
	float small = POLYNOMIAL6(square, 1.12837911f, -0.376123101f, 0.112801515f, -0.026711693f,
				  0.00491872709f, -0.000563797948f);
	float log2_erfc = POLYNOMIAL5(size, -0.0148480125f, -1.57285285f, -0.999249101f,
				      -0.0901267305f, 0.0086582629f);

	return square > 1 ? with_sign(1 - __nvvm_ex2_approx_ftz_f(log2_erfc), x) : small * x;
}

/* From here on, Stirling's series is as good as a double. */
#define STIRLING_START 12
/* Beyond this, the gamma function overflows, and at minus this it underflows. */
#define GAMMA_END 190
#define SQRT_2_PI 0x1.40d931ff62706p+1

/* The gamma function of a positive @x is the result times @factor, and over @divisor. */
HELPER double stirling(double x, double *factor, double *divisor)
{
	double steps = fmax(ceil(STIRLING_START - x), 0.0), y = x + steps, series;

	*divisor = 1;
	for (int i = 0; i < (int)steps; i++)
		*divisor *= x + i;
	series = POLYNOMIAL7(1 / (y * y), 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188,
			     -691.0 / 360360, 1.0 / 156) /
		 y;
	/* Make up for the rounding of y. */
	series = fma(x - (y - steps), log(y), series);
	*factor = pow(y, fma(y, 0.5, -0.25));
	return *factor * exp(-y) * exp(series) * SQRT_2_PI;
}

/* libclc's is exp(lgamma(x)), which is hundreds of units off for a large x. */
UNARY(double, tgamma)
{
	double factor, divisor, gamma;

	if (!(fabs(x) > 0x1p-60))
		return 1 / x;
	if (x < 0 && x == trunc(x))
		return NAN;
	gamma = stirling(fmin(fabs(x), GAMMA_END), &factor, &divisor);
	if (x < 0)
		return -M_PI * divisor / (x * sinpi(x)) / gamma / factor;
	gamma = gamma / divisor * factor;
	/* Factorials are exact while their error is less than 1. */
	return x == trunc(x) ? rint(gamma) : gamma;
}

UNARY(float, tgamma)
{
	return tgamma((double)x);
}

/* libclc's leave the quiet bit clear, so a code of 0 gives an infinity. */
EACH_VECTOR(MAP_X, double, nan, nan, ulong)
BUILTIN double nan(ulong code)
{
	return as_double(code | as_ulong((double)NAN));
}
