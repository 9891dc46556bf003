// SPDX-License-Identifier: MIT
/* Functions that scale by powers of 2: exact results, and roots that must not overflow. */
#include "real.h"

/* Only the last factor can round a result that is not zero. */
#define DEFINE_LDEXP(T, limit)                                                                     \
	BUILTIN T ldexp(T x, int n)                                                                \
	{                                                                                          \
		int last = clamp(n, -limit, limit), rest = clamp(n - last, -2 * limit, 2 * limit); \
                                                                                                   \
		return x * POWER_OF_2_##T(rest >> 1) * POWER_OF_2_##T(rest - (rest >> 1)) *        \
		       POWER_OF_2_##T(last);                                                       \
	}                                                                                          \
	EACH_VECTOR(DEFINE_VECTOR_LDEXP, T)
#define DEFINE_VECTOR_LDEXP(n, T)                  \
	MAP_XY(n, T, ldexp, ldexp, T, int)         \
	BUILTIN T##n ldexp(T##n x, int exponent)   \
	{                                          \
		return ldexp(x, (int##n)exponent); \
	}
DEFINE_LDEXP(float, (1 - FLT_MIN_EXP))
DEFINE_LDEXP(double, (1 - DBL_MIN_EXP))

#define FREXP_ELEMENT(element, f) (fractions element = f(x element, &one), all element = one)
#define DEFINE_FREXP(space, n, T)                           \
	BUILTIN T##n frexp(T##n x, space int##n *exponents) \
	{                                                   \
		T##n fractions;                             \
		int##n all;                                 \
		int one;                                    \
                                                            \
		ELEMENTS##n(FREXP_ELEMENT, frexp);          \
		*exponents = all;                           \
		return fractions;                           \
	}
/* libclc's vector forms count on fabs() to clear a NaN's sign, which abs.f64 does not. */
#define DEFINE_ALL_FREXP(n, T) EACH_SPACE(DEFINE_FREXP, n, T)
EACH_VECTOR(DEFINE_ALL_FREXP, double)

/* Long division in digits of @base. libclc's finds one bit at a time. */
#define DEFINE_FMOD(T, base)                                                      \
	BINARY(T, fmod)                                                           \
	{                                                                         \
		T rest = fabs(x), step = fabs(y);                                 \
                                                                                  \
		if (!(rest < INFINITY && step > 0))                               \
			return NAN;                                               \
		while (step < rest * (1 / base))                                  \
			step *= base;                                             \
		for (; rest >= fabs(y); step *= 1 / base) {                       \
			T nearest = fma(-rint(quotient(rest, step)), step, rest); \
                                                                                  \
			if (rest >= step)                                         \
				rest = nearest < 0 ? nearest + step : nearest;    \
		}                                                                 \
		return with_sign(rest, x);                                        \
	}
DEFINE_FMOD(float, 0x1p20f)
DEFINE_FMOD(double, 0x1p48)

/* The quotient's low bits that remquo() gives. */
#define QUOTIENTS 128

#define REMQUO_ELEMENT(element, f) \
	(rests element = f(x element, y element, &one), all element = one)
#define DEFINE_REMQUO(space, n, T)                                   \
	BUILTIN T##n remquo(T##n x, T##n y, space int##n *quotients) \
	{                                                            \
		T##n rests;                                          \
		int##n all;                                          \
		int one;                                             \
                                                                     \
		ELEMENTS##n(REMQUO_ELEMENT, divide_nearest);         \
		*quotients = all;                                    \
		return rests;                                        \
	}
#define DEFINE_ALL_REMQUO(n, T) EACH_SPACE(DEFINE_REMQUO, n, T)

/* The first guess at the quotient may be out by one. libclc flushes subnormal floats here. */
#define DEFINE_REMAINDER(T, ...)                                                      \
	HELPER T divide_nearest(T x, T y, int *low_bits)                              \
	{                                                                             \
		T step = fabs(y), rest = fmod(fabs(x), QUOTIENTS * step);             \
		int times = convert_int_sat_rte(quotient(rest, step));                \
                                                                                      \
		rest = times ? fma((T) - times, step, rest) : rest;                   \
		if (2 * fabs(rest) > step || (2 * fabs(rest) == step && times & 1)) { \
			times += rest < 0 ? -1 : 1;                                   \
			rest -= with_sign(step, rest);                                \
		}                                                                     \
		*low_bits = (signbit(x) == signbit(y) ? times : -times) % QUOTIENTS;  \
		return signbit(x) ? -rest : rest;                                     \
	}                                                                             \
	BINARY(T, remainder)                                                          \
	{                                                                             \
		int unused;                                                           \
                                                                                      \
		return divide_nearest(x, y, &unused);                                 \
	}                                                                             \
	EACH_WIDTH(DEFINE_ALL_REMQUO, T)
EACH_REAL(DEFINE_REMAINDER)

/* A cube root to about 20 bits, of a positive number. */
HELPER float rough_cbrt(float x)
{
	return __nvvm_ex2_approx_ftz_f(__nvvm_lg2_approx_f(x) * (1.0f / 3));
}

/* One step of Newton's method. Only 0 and infinity are their own doubles. */
UNARY(float, cbrt)
{
	float root = rough_cbrt(fabs(x));

	root = fma(fma(reciprocal(root * root), fabs(x), -root), 1.0f / 3, root);
	return x + x == x ? x : with_sign(root, x);
}

/* One step of Halley's. */
UNARY(double, cbrt)
{
	bool tiny = fabs(x) < DBL_MIN;
	double size = fabs(x) * (tiny ? 0x1p54 : 1), root;
	int third = as_uint2(size).hi / (3 << 20) - (DBL_MAX_EXP - 1) / 3;

	size = as_double(as_ulong(size) - ((ulong)(3 * third) << 52));
	root = rough_cbrt((float)size);
	root = fma(fma(-root * root, root, size),
		   root * reciprocal(fma(2 * root * root, root, size)), root);
	return !(fabs(x) < INFINITY) || x == 0 ?
		       x :
		       with_sign(root * POWER_OF_2_double(third - (tiny ? 18 : 0)), x);
}

/* The largest element's size, leaving out NaN. */
#define DEFINE_LARGEST(T, ...)                          \
	HELPER T largest(T##2 p)                        \
	{                                               \
		return fmax(fabs(p.x), fabs(p.y));      \
	}                                               \
	HELPER T largest(T##3 p)                        \
	{                                               \
		return fmax(largest(p.xy), fabs(p.z));  \
	}                                               \
	HELPER T largest(T##4 p)                        \
	{                                               \
		return fmax(largest(p.xyz), fabs(p.w)); \
	}
EACH_REAL(DEFINE_LARGEST)

/* A power of 2 near @size, and its @inverse. Dropping two bits of the exponent keeps both normal.
 */
#define DEFINE_UNIT(T, Bits, least)                                                       \
	HELPER T unit_near(T size, T *inverse)                                            \
	{                                                                                 \
		Bits one = as_##Bits(least);                                              \
		Bits bits = (as_##Bits(size) & (as_##Bits((T)INFINITY) - 3 * one)) + one; \
                                                                                          \
		*inverse = as_##T(2 * as_##Bits((T)1) - bits);                            \
		return as_##T(bits);                                                      \
	}
DEFINE_UNIT(float, uint, FLT_MIN)
DEFINE_UNIT(double, ulong, DBL_MIN)

#define DEFINE_GEOMETRY(n, T)                                              \
	BUILTIN T length(T##n p)                                           \
	{                                                                  \
		T inverse, unit = unit_near(largest(p), &inverse);         \
                                                                           \
		return sqrt(dot(p * inverse, p * inverse)) * unit;         \
	}                                                                  \
	BUILTIN T distance(T##n p, T##n q)                                 \
	{                                                                  \
		return length(p - q);                                      \
	}                                                                  \
	BUILTIN T##n normalize(T##n p)                                     \
	{                                                                  \
		T inverse, square, size = largest(p);                      \
                                                                           \
		unit_near(size, &inverse);                                 \
		if (__builtin_expect(isinf(size), 0))                      \
			p = select(p * 0, copysign((T##n)1, p), isinf(p)); \
		else                                                       \
			p *= inverse;                                      \
		square = dot(p, p);                                        \
		return p * (square == 0 ? 1 : rsqrt(square));              \
	}
#define DEFINE_LENGTHS(T, ...)                                                         \
	DEFINE_GEOMETRY(2, T)                                                          \
	DEFINE_GEOMETRY(3, T)                                                          \
	DEFINE_GEOMETRY(4, T)                                                          \
	BINARY(T, hypot)                                                               \
	{                                                                              \
		return isinf(largest((T##2)(x, y))) ? INFINITY : length((T##2)(x, y)); \
	}
EACH_REAL(DEFINE_LENGTHS)
