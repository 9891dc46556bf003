// SPDX-License-Identifier: MIT
/* The PTX manual's error bounds for approximate instructions, against the host's long double. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "selftests/ptx/forms.h"

/* A result may be off by the sum of these. */
struct bound {
	double ulps, relative, absolute;
};

static long double reciprocal(long double a)
{
	return 1 / a;
}

static long double reciprocal_root(long double a)
{
	return 1 / sqrtl(a);
}

/* The first row whose two texts are in a form's name applies. With no function, it divides. */
static const struct rule {
	const char *opcode, *type;
	long double (*function)(long double a);
	struct bound bound;
	double limit; /* if not 0, the row is only for operands of a smaller magnitude */
} rules[] = {
	{ "div.", ".f32", NULL, { .ulps = 2 }, 0 },
	{ "rcp.", ".f32", reciprocal, { .ulps = 1 }, 0 },
	{ "rsqrt.", ".f32", reciprocal_root, { .relative = 0x1.125fcp-23 /* 2^-22.9 */ }, 0 },
	{ "sqrt.", ".f32", sqrtl, { .relative = 0x1p-23 }, 0 },
	{ "sin.", ".f32", sinl, { .absolute = 0x1.6a09ep-21 /* 2^-20.5 */ }, 2 * M_PI },
	{ "sin.", ".f32", sinl, { .absolute = 0x1.3b2c4p-15 /* 2^-14.7 */ }, 100 * M_PI },
	{ "sin.", ".f32", sinl, { .absolute = 2 }, 0 },
	{ "cos.", ".f32", cosl, { .absolute = 0x1.6a09ep-21 }, 2 * M_PI },
	{ "cos.", ".f32", cosl, { .absolute = 0x1.3b2c4p-15 }, 100 * M_PI },
	{ "cos.", ".f32", cosl, { .absolute = 2 }, 0 },
	{ "lg2.", ".f32", log2l, { .relative = 0x1p-22 }, 0.5 },
	{ "lg2.", ".f32", log2l, { .absolute = 0x1p-22 }, 2 },
	{ "lg2.", ".f32", log2l, { .relative = 0x1p-22 }, 0 },
	{ "ex2.", ".f32", exp2l, { .ulps = 2.5 /* 2 from the rounded result */ }, 0 },
	{ "ex2.", ".f16", exp2l, { .relative = 0x1.125fcp-10 /* 2^-9.9 */ }, 0 },
	{ "ex2.", ".bf16", exp2l, { .relative = 0x1p-7 }, 0 },
	{ "tanh.", ".f32", tanhl, { .relative = 0x1p-11 }, 0 },
	{ "tanh.", ".f16", tanhl, { .absolute = 0x1.02514p-11 /* 2^-10.987 */ }, 0 },
	{ "tanh.", ".bf16", tanhl, { .absolute = 0x1.001p-8 /* the card just exceeds 2^-8 */ }, 0 },
	/* The manual gives no bound for these. The first two have 20 bits of fraction. */
	{ "rcp.", ".ftz.f64", reciprocal, { .relative = 0x1p-19 }, 0 },
	{ "rsqrt.", ".ftz.f64", reciprocal_root, { .relative = 0x1p-19 }, 0 },
	{ "rsqrt.", ".f64", reciprocal_root, { .ulps = 2 }, 0 },
};

bool form_is_approximate(const struct form *form)
{
	return strstr(form->name, ".approx") || strstr(form->name, "div.full");
}

static const struct rule *rule_for(const struct form *form, double a)
{
	const struct rule *rule = rules;

	while (strncmp(form->name, rule->opcode, strlen(rule->opcode)) != 0 ||
	       !strstr(form->name, rule->type) || (rule->limit && !(fabs(a) < rule->limit)))
		rule++;
	return rule;
}

static double least_normal(const struct float_format *format)
{
	return float_decode(format, UINT64_C(1) << format->fraction_bits);
}

static bool is_close(const struct float_format *format, const struct bound *bound, bool ftz,
		     long double got, long double want)
{
	long double least = least_normal(format), overflow = 4 / least, size, allowed;

	if (isnan(want) || isnan(got))
		return isnan(want) && isnan(got);
	if (ftz && got != 0 && fabsl(got) < least)
		return false;
	got = fminl(fmaxl(got, -overflow), overflow);
	want = fminl(fmaxl(want, -overflow), overflow);
	size = fmaxl(fabsl(want), least);
	allowed = bound->ulps * ldexpl(1, ilogbl(size) - (int)format->fraction_bits) +
		  bound->relative * size + bound->absolute;
	if (ftz && got == 0)
		allowed += least;
	return fabsl(got - want) <= allowed;
}

static double element(const struct column *column, unsigned int thread, unsigned int at, bool ftz)
{
	const struct float_format *format = kind_format(column->kind);
	u64 bits = column_value(column, thread) >> at;
	double value;

	if (ftz && column->kind == 'd')
		bits &= ~(u64)UINT32_MAX;
	value = float_decode(format, bits);
	return ftz && fabs(value) < least_normal(format) ? copysign(0, value) : value;
}

static bool is_special(double a)
{
	return a == 0 || isinf(a);
}

static bool element_passes(const struct form *form, unsigned int thread, unsigned int at)
{
	bool ftz = strstr(form->name, ".ftz");
	double a = element(&form->inputs[0], thread, at, ftz), b = 1;
	double got = element(&form->outputs[0], thread, at, false);
	const struct rule *rule = rule_for(form, a);
	long double want;

	if (!rule->function) {
		b = element(&form->inputs[1], thread, at, ftz);
		if (strstr(form->name, ".approx") && fabs(b) > 0x1p126)
			b *= INFINITY;
	}
	want = rule->function ? rule->function(a) : (long double)a / b;
	/* Results for zeros and infinities are exact, and have the right sign. */
	if ((is_special(a) || is_special(b)) && !isnan(want) ?
		    got == want && !signbit(got) == !signbit(want) :
		    is_close(kind_format(form->outputs[0].kind), &rule->bound, ftz, got, want))
		return true;
	printf("# %s: %a and %a give %a, not %a\n", form->name, a, b, got, (double)want);
	return false;
}

bool form_is_within_bound(const struct form *form)
{
	const struct float_format *format = kind_format(form->outputs[0].kind);
	unsigned int width = 1 + format->exponent_bits + format->fraction_bits;

	for (unsigned int thread = 0; thread < form->threads; thread++)
		for (unsigned int at = 0; at < 8 * kind_size(form->outputs[0].kind); at += width)
			if (!element_passes(form, thread, at))
				return false;
	return true;
}
