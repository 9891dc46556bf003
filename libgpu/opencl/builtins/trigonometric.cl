// SPDX-License-Identifier: MIT
/* Trigonometry: a reduction of the range, and a polynomial. */
#include "real.h"

/* The bits of 1 / (2 pi), from 32 places before the point. */
static const global uint turns_per_radian[] = {
	0,	    0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410,
	0x7f9458ea, 0xf7aef158, 0x6dc91b8e, 0x909374b8, 0x01924bba, 0x82746487, 0x3f877ac7,
	0x2c4a69cf, 0xba208d7d, 0x4baed121, 0x3a671c09, 0xad17df90, 0x4e64758e, 0x60d4ce7d,
	0x272117e2, 0xef7e4a0e, 0xc7fe25ff, 0xf7816603, 0xfbcbc462, 0xd6829b47, 0xdb4d9fb3,
	0xc9f2c26d, 0xd3d18fd9, 0xa797fa8b, 0x5d49eeb1, 0xfaf97c5e, 0xcf41ce7d, 0xe294a4ba,
	0x9afed7ec, 0x47e35742, 0x1580cc11, 0xbf1edaea
};

/*
 * Whole turns make no difference. So of those bits, a mantissa that is an integer times 2^@exponent
 * needs only a few words, and this gives each.
 */
HELPER uint turn_word(uint exponent, uint word)
{
	const global uint *bits = turns_per_radian + (exponent + 32) / 32 + word;

	return upsample(bits[0], bits[1]) << exponent % 32 >> 32;
}

HELPER float reduce_huge(float x, uint *quadrant)
{
	uint exponent = (as_uint(x) >> 23 & 0xff) - (127 + 23);
	ulong mantissa = (as_uint(x) & 0x7fffff) | 0x800000;
	ulong turn = (mantissa * turn_word(exponent, 0) << 32) + mantissa * turn_word(exponent, 1) +
		     (mantissa * turn_word(exponent, 2) >> 32);

	turn = x < 0 ? -turn : turn;
	*quadrant = (turn + (1ul << 61)) >> 62;
	/* The constant is pi / 2, with 62 places. */
	return isinf(x) ? NAN : mul_hi(as_long(turn << 2), 0x6487ed5110b4611al) * 0x1p-62f;
}

#define PI_2_LOW 0x1.1a62633145c06p-54

HELPER double reduce_huge(double x, uint *quadrant)
{
	uint exponent = (as_ulong(x) >> 52 & 0x7ff) - (1023 + 52);
	unsigned __int128 mantissa = (as_ulong(x) << 12 >> 12) | 1ul << 52, turn;
	ulong bits[3];
	double high, low;
	long top;

#pragma unroll
	for (int i = 0; i < 3; i++)
		bits[i] = upsample(turn_word(exponent, 2 * i), turn_word(exponent, 2 * i + 1));
	turn = (mantissa * bits[0] << 64) + mantissa * bits[1] + (mantissa * bits[2] >> 64);
	turn = x < 0 ? -turn : turn;
	*quadrant = ((ulong)(turn >> 64) + (1ul << 61)) >> 62;
	/* In units of 2^-63 quarter turns. */
	top = as_long((ulong)(turn >> 62)) >> 1;
	high = top;
	low = fma((ulong)(turn << 1), 0x1p-64, top - (long)high);
	return isinf(x) ? NAN : fma(high, M_PI_2, fma(high, PI_2_LOW, low * M_PI_2)) * 0x1p-63;
}

/*
 * What is left of @x, within pi / 4, beyond the quarter turns in the low bits of @quadrant. For a
 * moderate angle, three numbers hold enough of pi. All are positive, so a zero keeps its sign.
 */
HELPER float reduce(float x, uint *quadrant)
{
	float rounded = fma(x, M_2_PI_F, ROUNDER), whole = rounded - ROUNDER;

	if (__builtin_expect(fabs(x) > 0x1p16f, 0))
		return reduce_huge(x, quadrant);
	*quadrant = as_uint(rounded);
	return fma(whole, -0x1.84698ap-48f,
		   fma(whole, -0x1.4442dp-24f, fma(whole, -0x1.921fb4p0f, x)));
}

HELPER double reduce(double x, uint *quadrant)
{
	double rounded = fma(x, M_2_PI, 0x1.8p52), whole = rounded - 0x1.8p52;

	if (__builtin_expect(fabs(x) > 0x1p31, 0))
		return reduce_huge(x, quadrant);
	*quadrant = as_ulong(rounded);
	return fma(whole, -0x1.c1cd129024e09p-107, fma(whole, -PI_2_LOW, fma(whole, -M_PI_2, x)));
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

HELPER double sine(double rest, uint quadrant)
{
	double square = rest * rest;
	double odd = POLYNOMIAL6(square, -0.16666666666666666, 0.008333333333330948,
				 -0.0001984126983675712, 2.755731610179909e-06,
				 -2.5051131688000297e-08, 1.5918117983848815e-10);
	double even = POLYNOMIAL8(square, 1.0, -0.5, 0.041666666666666664, -0.0013888888888887398,
				  2.4801587298764778e-05, -2.7557317271258515e-07,
				  2.0876146170183976e-09, -1.1382625349447592e-11);

	odd = copysign(fma(odd * square, rest, rest), rest);
	return as_double(as_ulong(quadrant & 1 ? even : odd) ^ (ulong)(quadrant & 2) << 62);
}

/* The sine of @x and some more @quarters of a turn. */
HELPER float turned_sine(float x, uint quarters)
{
	uint quadrant;
	float rest;

	if (__heddle_relaxes_math())
		return quarters ? native_cos(x) : native_sin(x);
	rest = reduce(x, &quadrant);
	return sine(rest, quadrant + quarters);
}

HELPER double turned_sine(double x, uint quarters)
{
	uint quadrant;
	double rest = reduce(x, &quadrant);

	return sine(rest, quadrant + quarters);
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
	return quadrant & 1 ? reciprocal(-tangent) : tangent;
}

UNARY(double, tan)
{
	uint quadrant;
	double rest = reduce(x, &quadrant);

	return sine(rest, quadrant) / sine(rest, quadrant + 1);
}

#define DEFINE_SINES(T, ...)                                                                \
	UNARY(T, sin)                                                                       \
	{                                                                                   \
		return turned_sine(x, 0);                                                   \
	}                                                                                   \
	UNARY(T, cos)                                                                       \
	{                                                                                   \
		return turned_sine(x, 1);                                                   \
	}                                                                                   \
	HELPER T sine_and_cosine(T x, T *cosine)                                            \
	{                                                                                   \
		uint quadrant;                                                              \
		T rest;                                                                     \
                                                                                            \
		if (sizeof(T) == sizeof(float) && __heddle_relaxes_math()) {                \
			*cosine = cos(x);                                                   \
			return sin(x);                                                      \
		}                                                                           \
		rest = reduce(x, &quadrant);                                                \
		*cosine = sine(rest, quadrant + 1);                                         \
		return sine(rest, quadrant);                                                \
	}                                                                                   \
	HELPER T turned_sinpi(T x, uint quarters)                                           \
	{                                                                                   \
		T within_1 = fma(rint(x * (T)0.5), (T) - 2, x), whole = rint(2 * within_1); \
                                                                                            \
		return sine(fma(whole, (T) - 0.5, within_1) * (T)M_PI,                      \
			    convert_int_sat(whole) + quarters);                             \
	}                                                                                   \
	UNARY(T, sinpi)                                                                     \
	{                                                                                   \
		T value = turned_sinpi(x, 0);                                               \
                                                                                            \
		return value == 0 ? with_sign((T)0, x) : value;                             \
	}                                                                                   \
	UNARY(T, cospi)                                                                     \
	{                                                                                   \
		return turned_sinpi(x, 1) + 0;                                              \
	}                                                                                   \
	UNARY(T, tanpi)                                                                     \
	{                                                                                   \
		return quotient(sinpi(x), cospi(x));                                        \
	}
EACH_REAL(DEFINE_SINES)

#define SINCOS_ELEMENT(element, f) (sines element = f(x element, &cosine), all element = cosine)
#define DEFINE_SINCOS(space, n, T)                            \
	BUILTIN T##n sincos(T##n x, space T##n *cosines)      \
	{                                                     \
		T##n sines, all;                              \
		T cosine;                                     \
                                                              \
		ELEMENTS##n(SINCOS_ELEMENT, sine_and_cosine); \
		*cosines = all;                               \
		return sines;                                 \
	}
#define DEFINE_ALL_SINCOS(n, T) EACH_SPACE(DEFINE_SINCOS, n, T)
EACH_WIDTH(DEFINE_ALL_SINCOS, float)
EACH_WIDTH(DEFINE_ALL_SINCOS, double)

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

HELPER double arc(double size)
{
	double x = size > ARC_LIMIT ? sqrt(fma(size, -0.5, 0.5)) : size, square = x * x;
	double tail = POLYNOMIAL5(square, 0.014491383152554245, -0.013929277118406577,
				  0.05558186478720855, -0.06390326830621093, 0.05418593029229083);

	tail = POLYNOMIAL10(square, 0.1666666666666666, 0.07500000000006549, 0.04464285712980956,
			    0.030381945464919048, 0.022372117596949896, 0.017353770717982626,
			    0.013949117063831703, 0.011717503562771361, 0.0085559089522008, tail);
	return fma(tail * square, x, x);
}

/* (atan(x) - x) / x^3, up to 1. */
HELPER float atan_tail(float square)
{
	return POLYNOMIAL8(square, -0.333331674f, 0.199941456f, -0.142142639f, 0.106791176f,
			   -0.0758090168f, 0.043556951f, -0.0165831335f, 0.00297505828f);
}

HELPER double atan_tail(double square)
{
	double tail =
		POLYNOMIAL10(square, 0.04705209153071265, -0.04165211802350559, 0.03536066107263382,
			     -0.027590832895856107, 0.01880522404364234, -0.01059534604369583,
			     0.004642163938026353, -0.0014627303082646208, 0.00029221739308086863,
			     -2.7633793313601145e-05);

	return POLYNOMIAL10(square, -0.33333333333333315, 0.1999999999998641, -0.14285714284072867,
			    0.11111111032045885, -0.0909090706749639, 0.07692275905014771,
			    -0.06666332509211019, 0.05879865489802981, -0.05249518584337663, tail);
}

#define DEFINE_ARCS(T, ...)                                                                        \
	UNARY(T, asin)                                                                             \
	{                                                                                          \
		T angle = arc(fabs(x));                                                            \
                                                                                                   \
		return with_sign(fabs(x) > ARC_LIMIT ? fma(angle, (T) - 2, (T)M_PI_2) : angle, x); \
	}                                                                                          \
	UNARY(T, acos)                                                                             \
	{                                                                                          \
		T angle = with_sign(arc(fabs(x)), x);                                              \
                                                                                                   \
		return fabs(x) > ARC_LIMIT ? fma(angle, (T)2, x < 0 ? (T)M_PI : 0) :               \
					     (T)M_PI_2 - angle;                                    \
	}                                                                                          \
	/* The angle of a slope up to 1, or if it is @steep, of its reciprocal. */                 \
	HELPER T incline(T slope, bool steep)                                                      \
	{                                                                                          \
		T square = slope * slope, angle = fma(atan_tail(square) * square, slope, slope);   \
                                                                                                   \
		return steep ? (T)M_PI_2 - angle : angle;                                          \
	}                                                                                          \
	UNARY(T, atan)                                                                             \
	{                                                                                          \
		T size = fabs(x);                                                                  \
                                                                                                   \
		return with_sign(                                                                  \
			incline(size > 1 ? reciprocal(fmin(size, (T)0x1p60)) : size, size > 1),    \
			x);                                                                        \
	}                                                                                          \
	/* As in all of these, x is the first argument. */                                         \
	BINARY(T, atan2)                                                                           \
	{                                                                                          \
		T rise = fabs(x), run = fabs(y);                                                   \
		bool steep = rise > run;                                                           \
		T slope = quotient(steep ? run : rise, steep ? rise : run);                        \
		T angle = incline(rise == run ? (T)(rise > 0) : slope, steep);                     \
                                                                                                   \
		return with_sign(signbit(y) ? (T)M_PI - angle : angle, x);                         \
	}
EACH_REAL(DEFINE_ARCS)

/* The products are exact where the specification says so. libclc's acospi() loses a NaN. */
#define DEFINE_IN_HALF_TURNS(T, name)       \
	UNARY(T, name##pi)                  \
	{                                   \
		return name(x) * (T)M_1_PI; \
	}
#define DEFINE_HALF_TURNS(T, ...)               \
	DEFINE_IN_HALF_TURNS(T, asin)           \
	DEFINE_IN_HALF_TURNS(T, acos)           \
	DEFINE_IN_HALF_TURNS(T, atan)           \
	BINARY(T, atan2pi)                      \
	{                                       \
		return atan2(x, y) * (T)M_1_PI; \
	}
EACH_REAL(DEFINE_HALF_TURNS)
