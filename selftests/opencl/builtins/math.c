// SPDX-License-Identifier: MIT
/* Maths, within the specification's bounds of the host's long double, with its special cases. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "selftests/opencl/builtins/builtins.h"

#ifndef COUNT
#define COUNT 16384
#endif

typedef long double real;

static real sin_pi(real x)
{
	real rest = remainderl(x, 2);

	rest = fabsl(rest) > 0.5L ? copysignl(1, rest) - rest : rest;
	return rest == 0 ? copysignl(0, x) : sinl(rest * M_PIl);
}

static real cos_pi(real x)
{
	return sin_pi(0.5L - fabsl(remainderl(x, 2)));
}

static real power_r(real x, real y)
{
	return x == 0 || isinf(x) ? exp2l(y * log2l(fabsl(x)) + (x < 0 ? NAN : 0)) :
	       x < 0 || isnan(x + y) || (x == 1 && isinf(y)) ? NAN :
							       powl(x, y);
}

static real root_n(real x, int n)
{
	return n % 2	   ? copysignl(powl(fabsl(x), 1.0L / n), x) :
	       !n || x < 0 ? NAN :
			     powl(x, 1.0L / n);
}

static int low_quotient(real x, real y)
{
	int bits = 0;

	remquol(x, y, &bits);
	return bits % 8;
}

static real fraction_and_exponent(real x)
{
	int exponent = 0;
	real fraction = frexpl(x, &exponent);

	return fraction + exponent;
}

static real unit_x(real x, real y)
{
	if (isinf(x) || isinf(y))
		return unit_x(isinf(x) ? copysignl(1, x) : x * 0, isinf(y) ? 1 : y * 0);
	return x == 0 && y == 0 ? x : x / hypotl(x, y);
}

/* X(name, in OpenCL C, on the host, the units by which it may be off). Half a unit is exact. */
#define PLAIN(X, name, bound) X(name, name(x), name##l(x), bound)
#define FUNCTIONS(X)                                                       \
	PLAIN(X, acos, 4)                                                  \
	PLAIN(X, acosh, 4)                                                 \
	PLAIN(X, asin, 4)                                                  \
	PLAIN(X, asinh, 4)                                                 \
	PLAIN(X, atan, 5)                                                  \
	PLAIN(X, atanh, 5)                                                 \
	PLAIN(X, cbrt, 2)                                                  \
	PLAIN(X, cos, 4)                                                   \
	PLAIN(X, cosh, 4)                                                  \
	PLAIN(X, erf, 16)                                                  \
	PLAIN(X, erfc, 16)                                                 \
	PLAIN(X, exp, 3)                                                   \
	PLAIN(X, exp2, 3)                                                  \
	PLAIN(X, exp10, 3)                                                 \
	PLAIN(X, expm1, 3)                                                 \
	PLAIN(X, log, 3)                                                   \
	PLAIN(X, log2, 3)                                                  \
	PLAIN(X, log10, 3)                                                 \
	PLAIN(X, log1p, 2)                                                 \
	PLAIN(X, sin, 4)                                                   \
	PLAIN(X, sinh, 4)                                                  \
	PLAIN(X, sqrt, 3)                                                  \
	PLAIN(X, tan, 5)                                                   \
	PLAIN(X, tanh, 5)                                                  \
	PLAIN(X, tgamma, 16)                                               \
	X(rsqrt, rsqrt(x), 1 / sqrtl(x), 2)                                \
	X(sinpi, sinpi(x), sin_pi(x), 4)                                   \
	X(cospi, cospi(x), cos_pi(x), 4)                                   \
	X(tanpi, tanpi(x), sin_pi(x) / cos_pi(x), 6)                       \
	X(acospi, acospi(x), acosl(x) / M_PIl, 5)                          \
	X(atan2pi, atan2pi(x, y), atan2l(x, y) / M_PIl, 6)                 \
	X(remainder, remainder(x, y), remainderl(x, y), 0.5)               \
	X(remquo, (remquo(x, y, &n), n % 8), low_quotient(x, y), 0)        \
	X(pown, pown(x, n), powl(x, n), 16)                                \
	X(rootn, rootn(x, n), root_n(x, n), 16)                            \
	X(sincos, (sincos(x, &y), y), cosl(x), 4)                          \
	X(atan2, atan2(x, y), atan2l(x, y), 6)                             \
	X(fmod, fmod(x, y), fmodl(x, y), 0.5)                              \
	X(hypot, hypot(x, y), hypotl(x, y), 4)                             \
	X(pow, pow(x, y), powl(x, y), 16)                                  \
	X(powr, powr(x, y), power_r(x, y), 16)                             \
	X(frexp, ({                                                        \
		  int2 e;                                                  \
		  frexp((T2)x, &e).y + e.y;                                \
	  }),                                                              \
	  fraction_and_exponent(x), 0.5)                                   \
	X(ldexp, ldexp(x, n), ldexpl(x, n), 0.5)                           \
	X(length, length((T4)(x, y, y, x)), sqrtl(2 * (x * x + y * y)), 4) \
	X(normalize, normalize((T2)(x, y)).x, unit_x(x, y), 4)             \
	X(vector, atan2((T3)(0, 0, x), (T3)(1, 1, y)).z, atan2l(x, y), 6)

#define REFERENCE(name, expression, value, bound)                                      \
	static real reference_##name(__unused real x, __unused real y, __unused int n) \
	{                                                                              \
		return value;                                                          \
	}
FUNCTIONS(REFERENCE)

static const struct function {
	const char *name;
	real (*reference)(real x, real y, int n);
	double bound;
} functions[] = {
#define ROW(name, expression, value, bound) { #name, reference_##name, bound },
	FUNCTIONS(ROW)
};

#define KERNEL(name, expression, ...)                                                             \
	"kernel void test_" #name "(global T *xs, global T *ys, global int *ns, global T *out) {" \
	"size_t i = get_global_id(0); T x = xs[i], y = ys[i]; int n = ns[i];"                     \
	"out[i] = " #expression "; }\n"

struct type {
	const char *name;
	size_t size;
	int digits, least_exponent;
	real most;
};

static const struct type float_type = { "float", sizeof(float), FLT_MANT_DIG, FLT_MIN_EXP,
					FLT_MAX };
static const struct type double_type = { "double", sizeof(double), DBL_MANT_DIG, DBL_MIN_EXP,
					 DBL_MAX };

static union numbers {
	float f[COUNT];
	double d[COUNT];
} xs, ys, results;
static int ns[COUNT];

static real get(const struct type *type, const union numbers *from, size_t i)
{
	return type == &float_type ? from->f[i] : from->d[i];
}

static void put(const struct type *type, union numbers *to, size_t i, real value)
{
	if (type == &float_type)
		to->f[i] = value;
	else
		to->d[i] = value;
}

/* Of any size, moderate, next to 1, or where exponentials overflow. */
static real random_real(const struct type *type, u64 *seed)
{
	real fraction = (s64)test_random(seed) * 0x1p-63L;
	u64 choice = test_random(seed), number = choice / 8;

	switch (choice % 8) {
	case 0:
	case 1:
		return ldexpl(fraction,
			      (int)(number % (2 * (type->digits - type->least_exponent))) +
				      type->least_exponent - type->digits);
	case 2:
		return 1 + ldexpl(fraction, -(int)(number % type->digits));
	case 3:
		return fraction * (type->digits - type->least_exponent);
	case 4:
		return ldexpl(fraction, (int)(number % 80) - 40);
	default:
		return ldexpl(fraction, number % 5);
	}
}

static void make_inputs(const struct type *type)
{
	const real least = ldexpl(1, type->least_exponent - 1), limit = logl(type->most);
	const real edges[] = { 0,
			       ldexpl(least, 1 - type->digits),
			       least / 3,
			       least,
			       0.5,
			       1,
			       1.5,
			       2,
			       3,
			       M_PI_2l,
			       M_PIl,
			       limit,
			       limit + 0.69L,
			       0x1p24 - 1,
			       0x1p53 - 1,
			       0x1.6ac5b262ca1ffp849L /* the double nearest to a right angle */,
			       type->most,
			       INFINITY,
			       NAN };
	const size_t count = 2 * ARRAY_SIZE(edges);
	u64 seed = 1;

	for (size_t i = 0; i < COUNT; i++) {
		size_t a = i % count, b = i / count;

		put(type, &xs, i,
		    b < count ? edges[a / 2] * (a % 2 ? -1 : 1) : random_real(type, &seed));
		put(type, &ys, i,
		    b < count ? edges[b / 2] * (b % 2 ? -1 : 1) : random_real(type, &seed));
		ns[i] = (int)test_random(&seed) >> (i % 8 ? 20 + i % 5 : 0);
	}
}

static double units_off(const struct type *type, real got, real want)
{
	int exponent =
		want == 0 ? type->least_exponent : ilogbl(fminl(fabsl(want), type->most)) + 1;
	real beyond = ldexpl(1, ilogbl(type->most) + 1);

	if (isnan(got) || isnan(want))
		return isnan(got) && isnan(want) ? 0 : INFINITY;
	if (want == 0 && got == 0 && !signbit(got) != !signbit(want))
		return INFINITY;
	got = fminl(fmaxl(got, -beyond), beyond);
	want = fminl(fmaxl(want, -beyond), beyond);
	return ldexpl(fabsl(got - want), type->digits - (int)fmax(exponent, type->least_exponent));
}

static cl_program build_for(const struct type *type, const char *source, const char *options)
{
	start();
	make_inputs(type);
	return build_program(source, format("-DT=%s -DT2=%s2 -DT3=%s3 -DT4=%s4 %s", type->name,
					    type->name, type->name, type->name, options));
}

static void run_function(cl_program program, const char *name)
{
	memset(&results, 0x55, sizeof(results));
	RUN(program, format("test_%s", name), COUNT, 0, DATA(xs), DATA(ys), DATA(ns),
	    DATA(results));
}

static void check_functions(const struct type *type)
{
	cl_program program = build_for(type, FUNCTIONS(KERNEL), "");
	int wrong = 0;

	for (const struct function *f = functions; f < functions + ARRAY_SIZE(functions); f++) {
		double worst = 0;
		size_t at = 0;

		run_function(program, f->name);
		for (size_t i = 0; i < COUNT; i++) {
			double error = units_off(
				type, get(type, &results, i),
				f->reference(get(type, &xs, i), get(type, &ys, i), ns[i]));

			at = error > worst ? i : at;
			worst = fmax(error, worst);
		}
		wrong += worst > f->bound;
		printf("# %s %s: %.2f of %g ulp%s, with %La for %La, %La, %d\n", type->name,
		       f->name, worst, f->bound, worst > f->bound ? " (WRONG)" : "",
		       get(type, &results, at), get(type, &xs, at), get(type, &ys, at), ns[at]);
	}
	CHECK_EQ(wrong, 0);
}

TEST(float_maths)
{
	check_functions(&float_type);
}

TEST(double_maths)
{
	check_functions(&double_type);
}

TEST(roots_are_exact_on_request)
{
	const char *source = KERNEL(root, sqrt(x));

	run_function(build_for(&float_type, source, "-cl-fp32-correctly-rounded-divide-sqrt"),
		     "root");
	for (size_t i = 0; i < COUNT; i++)
		CHECK(units_off(&float_type, results.f[i], sqrtf(xs.f[i])) == 0);
}

/* X(name, in OpenCL C, on the host), for operands between 1/8 and 4. */
#define QUICK(X, name, arguments, value)                 \
	X(native_##name, native_##name arguments, value) \
	X(half_##name, half_##name arguments, value)
#define QUICK_FUNCTIONS(X)                                                                \
	QUICK(X, cos, (x), cosl(x))                                                       \
	QUICK(X, divide, (x, y), x / y)                                                   \
	QUICK(X, exp, (x), expl(x))                                                       \
	QUICK(X, exp2, (x), exp2l(x))                                                     \
	QUICK(X, exp10, (x), exp10l(x))                                                   \
	QUICK(X, log, (x), logl(x))                                                       \
	QUICK(X, log2, (x), log2l(x))                                                     \
	QUICK(X, log10, (x), log10l(x))                                                   \
	QUICK(X, powr, (x, y), powl(x, y))                                                \
	QUICK(X, recip, (x), 1 / x)                                                       \
	QUICK(X, rsqrt, (x), 1 / sqrtl(x))                                                \
	QUICK(X, sin, (x), sinl(x))                                                       \
	QUICK(X, sqrt, (x), sqrtl(x))                                                     \
	QUICK(X, tan, (x / 4), tanl(x / 4))                                               \
	X(relaxed, sin(x) * exp(y) + log(x) * pow(x, y) + cos(y),                         \
	  sinl(x) * expl(y) + logl(x) * powl(x, y) + cosl(y))                             \
	X(relaxed_double, sin(x * 1e6) * exp((double)y), sinl((double)x * 1e6) * expl(y)) \
	X(fast_length, fast_length((T2)(x, y)), hypotl(x, y))                             \
	X(fast_normalize, fast_normalize((T2)(x, y)).x, x / hypotl(x, y))

TEST(quick_maths)
{
	cl_program program =
		build_for(&float_type, QUICK_FUNCTIONS(KERNEL), "-cl-fast-relaxed-math");
	u64 seed = 1;

	for (size_t i = 0; i < COUNT; i++) {
		xs.f[i] = 0.125 + test_random(&seed) % 3875 / 1000.0;
		ys.f[i] = 0.125 + test_random(&seed) % 3875 / 1000.0;
	}
#define CHECK_QUICK(name, expression, value)                                        \
	run_function(program, #name);                                               \
	for (size_t i = 0; i < COUNT; i++) {                                        \
		__unused real x = xs.f[i], y = ys.f[i], want = value;               \
                                                                                    \
		if (!(fabsl(results.f[i] - want) < 1e-4 * fmaxl(1, fabsl(want))))   \
			FAIL(#name " gave %g for %Lg and %Lg", results.f[i], x, y); \
	}
	QUICK_FUNCTIONS(CHECK_QUICK)
}
