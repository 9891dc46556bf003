// SPDX-License-Identifier: MIT
/* Trigonometry in single precision: a reduction of the range, and a minimax polynomial. */
#include "builtins.h"

/* Added to a small number, it leaves the nearest integer in its low bits. */
#define ROUNDER 0x1.8p23f
/* Up to here, three floats hold enough of pi for every angle. */
#define MODERATE 0x1p16f

/* The bits of 1 / (2 pi), from 32 places before the point. */
static const global uint turns_per_radian[] = { 0,	    0x28be60db, 0x9391054a, 0x7f09d5f4,
						0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea };

/* Whole turns make no difference, so the exponent picks the 96 bits that matter. */
HELPER float reduce_huge(float x, uint *quadrant)
{
	uint place = (as_uint(x) >> 23 & 0xff) - (127 + 23 - 32), word[3];
	ulong mantissa = (as_uint(x) & 0x7fffff) | 0x800000, turn;
	const global uint *bits = turns_per_radian + place / 32;

	for (int i = 0; i < 3; i++)
		word[i] = upsample(bits[i], bits[i + 1]) << place % 32 >> 32;
	turn = (mantissa * word[0] << 32) + mantissa * word[1] + (mantissa * word[2] >> 32);
	turn = x < 0 ? -turn : turn;
	*quadrant = (turn + (1ul << 61)) >> 62;
	/* The constant is pi / 2, with 62 places. */
	return isinf(x) ? NAN : mul_hi(as_long(turn << 2), 0x6487ed5110b4611al) * 0x1p-62f;
}

/* What is left of @x, within pi / 4, beyond the quarter turns in the low bits of @quadrant. */
HELPER float reduce(float x, uint *quadrant)
{
	float rounded = fma(x, M_2_PI_F, ROUNDER), whole = rounded - ROUNDER;

	if (__builtin_expect(fabs(x) > MODERATE, 0))
		return reduce_huge(x, quadrant);
	*quadrant = as_uint(rounded);
	/* A zero keeps its sign only if every product added to it is negative. */
	return fma(whole, -0x1.84698ap-48f,
		   fma(whole, -0x1.4442dp-24f, fma(whole, -0x1.921fb4p0f, x)));
}

HELPER float sine(float rest, uint quadrant)
{
	float square = rest * rest;
	float odd =
		POLYNOMIAL4(square, 1.0f, -0.166666538f, 0.00833209604f, -0.000195056287f) * rest;
	float even =
		POLYNOMIAL5(square, 1.0f, -0.5f, 0.0416666418f, -0.00138871418f, 2.44142211e-05f);

	return as_float(as_uint(quadrant & 1 ? even : odd) ^ (quadrant & 2) << 30);
}

UNARY(float, sin)
{
	uint quadrant;
	float rest;

	if (__heddle_relaxes_math())
		return native_sin(x);
	rest = reduce(x, &quadrant);
	return sine(rest, quadrant);
}

UNARY(float, cos)
{
	uint quadrant;
	float rest;

	if (__heddle_relaxes_math())
		return native_cos(x);
	rest = reduce(x, &quadrant);
	return sine(rest, quadrant + 1);
}

UNARY(float, tan)
{
	uint quadrant;
	float rest, square, tangent;

	if (__heddle_relaxes_math())
		return native_tan(x);
	rest = reduce(x, &quadrant);
	square = rest * rest;
	tangent = POLYNOMIAL6(square, 0.33333075f, 0.133408323f, 0.0532486401f, 0.0249938685f,
			      0.00223841425f, 0.00989547465f);
	tangent = fma(tangent * square, rest, rest);
	return quadrant & 1 ? __nvvm_rcp_approx_ftz_f(-tangent) : tangent;
}

HELPER float sine_and_cosine(float x, float *cosine)
{
	uint quadrant;
	float rest;

	if (__heddle_relaxes_math()) {
		*cosine = native_cos(x);
		return native_sin(x);
	}
	rest = reduce(x, &quadrant);
	*cosine = sine(rest, quadrant + 1);
	return sine(rest, quadrant);
}

#define SINCOS_ELEMENT(element, f) (sines element = f(x element, &cosine), all element = cosine)
#define DEFINE_SINCOS(space, n)                                      \
	BUILTIN float##n sincos(float##n x, space float##n *cosines) \
	{                                                            \
		float##n sines, all;                                 \
		float cosine;                                        \
                                                                     \
		ELEMENTS##n(SINCOS_ELEMENT, sine_and_cosine);        \
		*cosines = all;                                      \
		return sines;                                        \
	}
#define DEFINE_ALL_SINCOS(n, ...) EACH_SPACE(DEFINE_SINCOS, n)
EACH_WIDTH(DEFINE_ALL_SINCOS)

/* Up to here, an arc sine is a polynomial. Beyond, it comes from that of half its complement. */
#define ARC_LIMIT 0.57f

/* The arc sine of @size, or beyond the limit half its arc cosine. */
HELPER float arc(float size)
{
	float square = fma(size, -0.5f, 0.5f);
	float inverse = __nvvm_rsqrt_approx_ftz_f(square + FLT_MIN), root = square * inverse;
	float x = size > ARC_LIMIT ? fma(fma(-root, root, square), 0.5f * inverse, root) : size;

	square = x * x;
	return fma(POLYNOMIAL5(square, 0.166670844f, 0.074826993f, 0.0469397493f, 0.0174772236f,
			       0.0526524708f) *
			   square,
		   x, x);
}

UNARY(float, asin)
{
	float angle = arc(fabs(x));

	return with_sign(fabs(x) > ARC_LIMIT ? fma(angle, -2.0f, M_PI_2_F) : angle, x);
}

UNARY(float, acos)
{
	float angle = with_sign(arc(fabs(x)), x);

	return fabs(x) > ARC_LIMIT ? fma(angle, 2.0f, x < 0 ? M_PI_F : 0) : M_PI_2_F - angle;
}

UNARY(float, atan)
{
	float size = fabs(x) > 1 ? __nvvm_rcp_approx_ftz_f(fabs(x)) : fabs(x), square = size * size;
	float angle = POLYNOMIAL8(square, -0.333331674f, 0.199941456f, -0.142142639f, 0.106791176f,
				  -0.0758090168f, 0.043556951f, -0.0165831335f, 0.00297505828f);

	angle = fma(angle * square, size, size);
	return with_sign(fabs(x) > 1 ? M_PI_2_F - angle : angle, x);
}
