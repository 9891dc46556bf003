// SPDX-License-Identifier: MIT
/* Activation functions without branches, and a gamma function within the specification's bound. */
#include "builtins.h"

UNARY(float, tanh)
{
	float size = fabs(x), square = x * x;
	float small =
		POLYNOMIAL4(square, -0.333326221f, 0.133135259f, -0.0522312969f, 0.015640704f);
	float large = __nvvm_rcp_approx_ftz_f(__nvvm_ex2_approx_ftz_f(size * (2 * M_LOG2E_F)) + 1);

	return with_sign(size < 0.6f ? fma(small * square, size, size) : fma(large, -2.0f, 1.0f),
			 x);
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
