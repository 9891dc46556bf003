// SPDX-License-Identifier: MIT
/* Maths that is one instruction of the card's, or nearly. */
#include "real.h"

#define LOG10_2 (M_LN2 / M_LN10)

/* X(name, value) */
#define FLOAT_FUNCTIONS(X)                                                              \
	X(sqrt, __heddle_rounds_roots() ? __builtin_sqrtf(x) : native_sqrt(x))          \
	X(rsqrt, APPROXIMATE(rsqrt, x))                                                 \
	X(exp2, APPROXIMATE(ex2, x))                                                    \
	X(native_sqrt, APPROXIMATE(sqrt, x))                                            \
	X(native_rsqrt, rsqrt(x))                                                       \
	X(native_recip, native_divide(1.0f, x))                                         \
	X(native_sin, APPROXIMATE(sin, x))                                              \
	X(native_cos, APPROXIMATE(cos, x))                                              \
	X(native_tan, native_divide(native_sin(x), native_cos(x)))                      \
	X(native_exp2, exp2(x))                                                         \
	X(native_exp, exp2((float)(1 / M_LN2) * x))                                     \
	X(native_exp10, exp2((float)(1 / LOG10_2) * x))                                 \
	X(native_log2, APPROXIMATE(lg2, x))                                             \
	X(native_log, native_log2(x) * M_LN2_F)                                         \
	X(native_log10, native_log2(x) * (float)LOG10_2)                                \
	X(half_sqrt, native_sqrt(x))                                                    \
	X(half_rsqrt, rsqrt(x))                                                         \
	X(half_exp2, exp2(x))                                                           \
	X(half_exp, native_exp(x))                                                      \
	X(half_exp10, native_exp10(x))                                                  \
	/* The instructions' error is absolute, and near a root too large for these. */ \
	X(half_sin, sin(x))                                                             \
	X(half_cos, cos(x))                                                             \
	X(half_tan, tan(x))                                                             \
	X(half_log, log(x))                                                             \
	X(half_log2, log2(x))                                                           \
	X(half_log10, log10(x))

#define DEFINE_FLOAT(name, value) \
	UNARY(float, name)        \
	{                         \
		return value;     \
	}
FLOAT_FUNCTIONS(DEFINE_FLOAT)

BINARY(float, native_divide)
{
	return APPROXIMATE(div, x, y);
}

BINARY(float, native_powr)
{
	return exp2(y * native_log2(x));
}

BINARY(float, half_powr)
{
	return powr(x, y);
}

UNARY(double, sqrt)
{
	return __builtin_sqrt(x);
}

/* In spite of its name, this instruction is good to the last bit or two. */
UNARY(double, rsqrt)
{
	return __nvvm_rsqrt_approx_d(x);
}

/* libclc compares and selects. Y is the type of the limits: a vector, or its element. */
#define DEFINE_LIMITS(T, Y)                        \
	BUILTIN T min(T x, Y y)                    \
	{                                          \
		return fmin(x, y);                 \
	}                                          \
	BUILTIN T max(T x, Y y)                    \
	{                                          \
		return fmax(x, y);                 \
	}                                          \
	BUILTIN T clamp(T x, Y least, Y most)      \
	{                                          \
		return fmin(fmax(x, least), most); \
	}
#define DEFINE_VECTOR_LIMITS(n, T) DEFINE_LIMITS(T##n, T##n) DEFINE_LIMITS(T##n, T)
#define DEFINE_ALL_LIMITS(T, ...) DEFINE_LIMITS(T, T) EACH_VECTOR(DEFINE_VECTOR_LIMITS, T)
EACH_REAL(DEFINE_ALL_LIMITS)

#define DEFINE_SMOOTHSTEP(n, T)                             \
	BUILTIN T##n smoothstep(T from, T to, T##n x)       \
	{                                                   \
		return smoothstep((T##n)from, (T##n)to, x); \
	}
EACH_VECTOR(DEFINE_SMOOTHSTEP, double)

#define DEFINE_FAST_GEOMETRY(T)                               \
	BUILTIN float fast_length(T p)                        \
	{                                                     \
		return native_sqrt(dot(p, p));                \
	}                                                     \
	BUILTIN float fast_distance(T p, T q)                 \
	{                                                     \
		return fast_length(p - q);                    \
	}                                                     \
	BUILTIN T fast_normalize(T p)                         \
	{                                                     \
		float square = dot(p, p);                     \
                                                              \
		return p * (square == 0 ? 1 : rsqrt(square)); \
	}
DEFINE_FAST_GEOMETRY(float2)
DEFINE_FAST_GEOMETRY(float3)
DEFINE_FAST_GEOMETRY(float4)
