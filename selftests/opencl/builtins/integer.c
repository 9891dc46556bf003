// SPDX-License-Identifier: MIT
/* Integer functions and conversions, where they are not libclc's. */
#include <fenv.h>
#include <limits.h>
#include <math.h>

#include "selftests/opencl/builtins/builtins.h"

enum {
	COUNT = 4096
};

/* Small, huge, or next to a limit. */
static s64 random_integer(u64 *seed)
{
	u64 choice = test_random(seed);
	s64 value = (s64)test_random(seed) >> choice % 64;

	return choice & 64 ? value : (s64)((UINT64_C(1) << (choice & 128 ? 31 : 63)) + value % 2);
}

static const char functions[] =
	SOURCE(kernel void test(global long *xs, global long *ys, global long8 *out) {
		size_t i = get_global_id(0);
		long x = xs[i], y = ys[i];

		out[i] = (long8)(mad_hi(x, y, x), mul_hi((ulong)x, (ulong)y),
				 mad_hi((short)x, (short)y, (short)3), ctz((char2)x).y, ctz(x),
				 sub_sat((int)x, (int)y), rotate((uint)x, (uint)y),
				 mad24((int)x % 4096, (int)y % 4096, 7));
	});

TEST(integer_functions)
{
	static s64 xs[COUNT], ys[COUNT], out[COUNT][8];
	u64 seed = 1;

	for (size_t i = 0; i < COUNT; i++) {
		xs[i] = i % 16 ? random_integer(&seed) : 0;
		ys[i] = random_integer(&seed);
	}
	start();
	RUN(build_program(functions, VERSION_3), "test", COUNT, 0, DATA(xs), DATA(ys), DATA(out));
	for (size_t i = 0; i < COUNT; i++) {
		s64 x = xs[i], y = ys[i];

		CHECK_EQ(out[i][0], (u64)((__int128)x * y >> 64) + x);
		CHECK_EQ(out[i][1], (unsigned __int128)(u64)x * (u64)y >> 64);
		CHECK_EQ(out[i][2], ((short)x * (short)y >> 16) + 3);
		CHECK_EQ(out[i][3], __builtin_ctzg((u8)x, 8));
		CHECK_EQ(out[i][4], __builtin_ctzg((u64)x, 64));
		CHECK_EQ(out[i][5], fmin(fmax((double)(int)x - (int)y, INT_MIN), INT_MAX));
		CHECK_EQ(out[i][6], (u32)(((u64)(u32)x << 32 | (u32)x) << (y & 31) >> 32));
		CHECK_EQ(out[i][7], (int)x % 4096 * ((int)y % 4096) + 7);
	}
}

static long double saturated(long double x, long double least, long double most)
{
	return isnan(x) ? 0 : fminl(fmaxl(nearbyintl(x), least), most);
}

/* libgcc rounds as the floating-point environment says. */
static float half_of(double x)
{
	volatile _Float16 half = x;

	return half;
}

static const char conversions[] = SOURCE(
	kernel void test(global double *reals, global long *integers, global long4 *to_integers,
			 global float2 *to_floats, global half *halves, global float4 *loaded) {
		size_t i = get_global_id(0);
		double x = reals[i];

		to_integers[i] =
			(long4)(IN(convert_char_sat)((float)x), IN(convert_uint2_sat)((double2)x).y,
				IN(convert_long_sat)((float)x), IN(convert_ulong_sat)(x));
		to_floats[i] = (float2)(IN(convert_float)(x), IN(convert_float)(integers[i]));
		IN(vstore_half)(x, 4 * i + 3, halves);
		IN(vstorea_half3)((float3)(1, 2, x), i, halves);
		loaded[i] = vloada_half4(i, halves);
	});

static void check_conversions(const char *suffix, int mode)
{
	static const double edges[] = { NAN,	INFINITY, -INFINITY, 0x1p63,  -0x1p63, 0x1p64,
					0x1p32, 127.5,	  65520,     0x1p-25, -0.0 };
	static double reals[COUNT];
	static s64 integers[COUNT], to_integers[COUNT][4];
	static float narrow[COUNT], to_floats[COUNT][2], loaded[COUNT][4];
	static u16 halves[COUNT][4];
	u64 seed = 1;

	for (size_t i = 0; i < COUNT; i++) {
		integers[i] = random_integer(&seed);
		reals[i] = i < ARRAY_SIZE(edges) ? edges[i] :
						   ldexp(random_integer(&seed), 1 - (int)(i % 64));
		narrow[i] = reals[i];
	}
	start();
	RUN(build_program(format("#define IN(f) f##%s\n%s", suffix, conversions), ""), "test",
	    COUNT, 0, DATA(reals), DATA(integers), DATA(to_integers), DATA(to_floats), DATA(halves),
	    DATA(loaded));
	fesetround(mode);
	for (size_t i = 0; i < COUNT; i++) {
		volatile double x = reals[i];
		volatile s64 integer = integers[i];
		const float got[] = { to_floats[i][0], loaded[i][2], loaded[i][3] };
		const float want[] = { x, half_of(narrow[i]), half_of(x) };

		CHECK_EQ(to_integers[i][0], saturated(narrow[i], -128, 127));
		CHECK_EQ(to_integers[i][1], saturated(x, 0, UINT32_MAX));
		CHECK_EQ(to_integers[i][2], saturated(narrow[i], INT64_MIN, INT64_MAX));
		CHECK_EQ(to_integers[i][3], (u64)saturated(x, 0, UINT64_MAX));
		CHECK(to_floats[i][1] == (float)integer);
		CHECK(loaded[i][0] == 1 && loaded[i][1] == 2);
		for (size_t j = 0; j < ARRAY_SIZE(got); j++)
			if (isnan(want[j]) ? !isnan(got[j]) : got[j] != want[j])
				FAIL("conversion %zu of %a gave %a, not %a", j, x, got[j], want[j]);
	}
}

TEST(conversions_to_nearest)
{
	check_conversions("_rte", FE_TONEAREST);
}

TEST(conversions_to_zero)
{
	check_conversions("_rtz", FE_TOWARDZERO);
}

TEST(conversions_upward)
{
	check_conversions("_rtp", FE_UPWARD);
}

TEST(conversions_downward)
{
	check_conversions("_rtn", FE_DOWNWARD);
}
