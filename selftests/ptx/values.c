// SPDX-License-Identifier: MIT
/*
 * Operand values. Over the threads of a launch, an instruction's first two operands take every
 * pair of edge values, then its first three take every triple of the leading edge values, and
 * then all are random. The random operands of a thread share a range of exponents, and often end
 * in zeros or ones, so that sums cancel and roundings tie.
 *
 * A matrix instruction mixes a whole warp's operands, and one NaN would hide all else. So its
 * kinds choose a range for each warp, and few of the ranges have edge values.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/harness.h"
#include "selftests/ptx/forms.h"

enum {
	EDGES = 48,
	LEADING_EDGES = 12,
	PAIRS = EDGES * EDGES,
	TRIPLES = LEADING_EDGES * LEADING_EDGES * LEADING_EDGES
};

/* What one value is made from. */
struct draw {
	const struct kind *kind;
	int edge; /* negative for a random value */
	u64 shared, warp_shared; /* random, and the same for all operands of the thread or warp */
	u64 state;
};

struct kind {
	u8 size, element_bits;
	u64 (*element)(struct draw *draw);
	struct float_format format;
};

static unsigned int below(struct draw *draw, unsigned int limit)
{
	return test_random(&draw->state) % limit;
}

static u64 ones(unsigned int count)
{
	return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static u64 random_bits(struct draw *draw)
{
	return test_random(&draw->state);
}

/* Random bits, of which the low ones are often all zeros or all ones. */
static u64 rounding_bits(struct draw *draw, unsigned int bits)
{
	u64 value = random_bits(draw) & ones(bits), low = ones(below(draw, bits + 1));

	switch (below(draw, 8)) {
	case 0 ... 2:
		return value & ~low;
	case 3:
		return value | low;
	case 4:
		return (value & ~low) | 1;
	default:
		return value;
	}
}

static u64 integer(struct draw *draw)
{
	unsigned int bits = draw->kind->element_bits;
	u64 top = UINT64_C(1) << (bits - 1), half = UINT64_C(1) << bits / 2, value;
	const u64 edges[EDGES / 2] = {
		0,	  1,	     top - 1,	 top - 2,    half,	 2,
		3,	  7,	     127,	 128,	     255,	 256,
		32767,	  32768,     65519,	 65535,	     half - 1,	 0x7fffff,
		0x800000, 0x1000001, 0x7fffffff, 0x80000000, 0xffffffff, top / 2,
	};

	if (draw->edge >= 0)
		return draw->edge & 1 ? ~edges[draw->edge / 2] : edges[draw->edge / 2];
	if (draw->shared % 3 == 0)
		return random_bits(draw);
	value = rounding_bits(draw, 1 + below(draw, bits));
	return below(draw, 4) ? value : -value;
}

static u64 packed_integer(struct draw *draw)
{
	static const u8 bytes[] = { 0, 0xff, 0x7f, 0x80, 1, 0xfe };

	return draw->shared & 1 ? bytes[below(draw, sizeof(bytes))] : random_bits(draw);
}

static u64 bit_count(struct draw *draw)
{
	static const u32 edges[] = { 0,	 1,  31, 32, 33,  63,  64,  8,	   255,	       256,
				     16, 15, 17, 65, 127, 257, 288, 65536, 0x80000000, 0xffffffff };

	return draw->edge >= 0 && draw->edge < (int)ARRAY_SIZE(edges) ?
		       edges[draw->edge] :
		       below(draw, draw->shared & 1 ? 33 : 70);
}

static u64 bit_position(struct draw *draw)
{
	return below(draw, 32);
}

static u64 signed_offset(struct draw *draw)
{
	return draw->shared & 1 ? below(draw, 9) - 4 : below(draw, 69) - 34;
}

static u64 predicate(struct draw *draw)
{
	return below(draw, 2);
}

/* Sparsity metadata: two rising positions out of four, or one position out of two. */
static u64 two_of_four(struct draw *draw)
{
	return (const u8[]){ 0x4, 0x8, 0xc, 0x9, 0xd, 0xe }[below(draw, 6)];
}

static u64 one_of_two(struct draw *draw)
{
	return below(draw, 2) ? 0x4 : 0xe;
}

static int bias_of(const struct float_format *format)
{
	return ones(format->exponent_bits - 1);
}

/* A finite magnitude. An exponent below the format's range gives a subnormal number or zero. */
static u64 magnitude(const struct float_format *format, int exponent, u64 fraction)
{
	int field = exponent + bias_of(format), bits = format->fraction_bits;

	if (field < 1)
		return (fraction | UINT64_C(1) << bits) >> min_u64(1 - field, 63);
	return min_u64(field, 2 * bias_of(format)) << bits | fraction;
}

static u64 with_sign(const struct float_format *format, u64 value, bool negative)
{
	return value | (u64)negative << (format->exponent_bits + format->fraction_bits);
}

static u64 float_edge(const struct float_format *format, unsigned int edge)
{
	u64 all = ones(format->fraction_bits), half = all / 2 + 1;
	u64 infinity = ones(format->exponent_bits) << format->fraction_bits;
	const u64 edges[EDGES / 2] = {
		0,
		magnitude(format, 0, 0),
		infinity,
		infinity | half | 1, /* a quiet NaN */
		all + 1, /* the least normal number */
		magnitude(format, -1, all),
		1,
		all,
		all + 2,
		infinity - 1,
		infinity | 2, /* a signalling NaN */
		magnitude(format, 0, 1),
		magnitude(format, 0, half),
		magnitude(format, -1, 0),
		magnitude(format, -1, all - 1),
		magnitude(format, 1, 0),
		magnitude(format, 1, half / 2),
		magnitude(format, -(int)format->fraction_bits - 1, 0),
		magnitude(format, 15, all & ~(all >> 11)),
		magnitude(format, 31, 0),
		magnitude(format, 32, 0),
		magnitude(format, 63, 0),
		magnitude(format, 64, 0),
		magnitude(format, bias_of(format), 0),
	};

	return with_sign(format, edges[edge / 2], edge & 1);
}

static u64 float_between(struct draw *draw, int low, int high)
{
	const struct float_format *format = &draw->kind->format;
	int exponent = low + (int)below(draw, high - low + 1);
	u64 value = magnitude(format, exponent, rounding_bits(draw, format->fraction_bits));

	return with_sign(format, value, below(draw, 2));
}

static u64 floating(struct draw *draw)
{
	const struct float_format *format = &draw->kind->format;
	int bias = bias_of(format), bits = format->fraction_bits;
	const int ranges[][2] = {
		{ -1, 1 },
		{ -4, 8 },
		{ -bits - 2, 1 },
		{ -2, bias < 65 ? bias : 65 }, /* conversion to integers */
		{ -27, 17 }, /* and to each narrower format */
		{ -151, -124 },
		{ 125, 128 },
		{ -bias - bits, 3 - bias },
		{ -(bias + bits) / 2, 1 - bias / 2 }, /* products that underflow */
		{ bias / 2 - 1, bias / 2 + 1 },
	};
	unsigned int range = draw->shared % (ARRAY_SIZE(ranges) + 2);

	if (draw->edge >= 0)
		return float_edge(format, draw->edge);
	if (range >= ARRAY_SIZE(ranges))
		return random_bits(draw);
	return float_between(draw, ranges[range][0], ranges[range][1]);
}

static u64 matrix_element(struct draw *draw)
{
	const struct float_format *format = &draw->kind->format;
	int bias = bias_of(format), bits = format->fraction_bits;
	const struct {
		int low, high;
		unsigned int zeros, edges; /* in 64 */
	} ranges[] = {
		{ 0, 0, 0, 0 },
		{ -2, 2, 0, 0 },
		{ -6, 6, 0, 0 },
		{ -14, 7, 8, 0 },
		{ -8, 8, 40, 0 },
		{ -14, 14, 52, 0 },
		{ -bias - bits, 4 - bias, 8, 0 },
		{ -bias - bits, 2, 40, 0 },
		{ -(bias + bits) / 2 - 8, -bias / 2, 32, 0 },
		{ bias / 2 - 3, bias / 2 + 1, 16, 0 },
		{ -bias - bits, bias, 32, 0 },
		{ -2, 2, 16, 2 },
		{ -2, 2, 60, 1 },
	};
	unsigned int range = draw->warp_shared % ARRAY_SIZE(ranges), choice = below(draw, 64);

	if (choice < ranges[range].zeros)
		return with_sign(format, 0, below(draw, 2));
	if (choice < ranges[range].zeros + ranges[range].edges)
		return below(draw, 8) ? float_edge(format, below(draw, LEADING_EDGES)) : UINT64_MAX;
	return float_between(draw, ranges[range].low, ranges[range].high);
}

/* clang-format off */
static const struct kind kinds[128] = {
	['p'] = { 2, 16, predicate },
	['s'] = { 2, 16, integer },
	['r'] = { 4, 32, integer },
	['l'] = { 8, 64, integer },
	['u'] = { 4, 32, random_bits },
	['v'] = { 4, 8, packed_integer },
	['n'] = { 4, 32, bit_count },
	['k'] = { 4, 32, bit_position },
	['j'] = { 4, 32, signed_offset },
	['h'] = { 2, 16, floating, { 5, 10 } },		/* f16 */
	['H'] = { 4, 16, floating, { 5, 10 } },		/* f16x2 */
	['b'] = { 2, 16, floating, { 8, 7 } },		/* bf16 */
	['B'] = { 4, 16, floating, { 8, 7 } },		/* bf16x2 */
	['f'] = { 4, 32, floating, { 8, 23 } },
	['d'] = { 8, 64, floating, { 11, 52 } },
	['x'] = { 4, 16, matrix_element, { 5, 10 } },
	['y'] = { 4, 16, matrix_element, { 8, 7 } },
	['z'] = { 4, 32, matrix_element, { 8, 23 } },
	['w'] = { 8, 64, matrix_element, { 11, 52 } },
	['e'] = { 4, 8, matrix_element, { 4, 3 } },
	['g'] = { 4, 8, matrix_element, { 5, 2 } },
	['m'] = { 4, 4, two_of_four },
	['t'] = { 4, 4, one_of_two },
};
/* clang-format on */

unsigned int kind_size(char kind)
{
	CHECK(kinds[(int)kind].size);
	return kinds[(int)kind].size;
}

const struct float_format *kind_format(char kind)
{
	return kinds[(int)kind].format.exponent_bits ? &kinds[(int)kind].format : NULL;
}

double float_decode(const struct float_format *format, u64 bits)
{
	int width = format->fraction_bits, field = bits >> width & ones(format->exponent_bits);
	u64 fraction = bits & ones(width);
	double value;

	if (field == (int)ones(format->exponent_bits))
		value = fraction ? NAN : INFINITY;
	else if (field)
		value = ldexp(fraction + ones(width) + 1, field - bias_of(format) - width);
	else
		value = ldexp(fraction, 1 - bias_of(format) - width);
	return bits >> (width + format->exponent_bits) & 1 ? -value : value;
}

static int edge_of(unsigned int thread, unsigned int position)
{
	if (thread < PAIRS)
		return position > 1 ? -1 : (int)((position ? thread / EDGES : thread) % EDGES);
	thread -= PAIRS;
	if (thread >= TRIPLES || position > 2)
		return -1;
	while (position--)
		thread /= LEADING_EDGES;
	return thread % LEADING_EDGES;
}

static u64 value_of(char kind, unsigned int position, unsigned int thread)
{
	struct draw draw = {
		.kind = &kinds[(int)kind],
		.edge = edge_of(thread, position),
		.shared = test_random(&(u64){ thread }),
		.warp_shared = thread / 32,
		.state = (u64)kind << 48 | (u64)position << 32 | thread,
	};
	unsigned int bits = draw.kind->element_bits;
	u64 value = 0;

	for (unsigned int at = 0; at < 8u * draw.kind->size; at += bits) {
		value |= (draw.kind->element(&draw) & ones(bits)) << at;
		if (draw.edge >= 0)
			draw.edge = (draw.edge + 5) % EDGES;
	}
	return value;
}

void *kind_values(char kind, unsigned int position)
{
	static void *cache[ARRAY_SIZE(kinds)][MAX_OPERANDS];
	void **values = &cache[(int)kind][position];
	size_t size = kind_size(kind);

	if (*values)
		return *values;
	*values = calloc(MAX_THREADS, sizeof(u64));
	CHECK(*values);
	for (unsigned int thread = 0; thread < MAX_THREADS; thread++)
		memcpy((char *)*values + size * thread, &(u64){ value_of(kind, position, thread) },
		       size);
	return *values;
}

u64 column_value(const struct column *column, unsigned int thread)
{
	switch (kinds[(int)column->kind].size) {
	case 2:
		return ((u16 *)column->values)[thread];
	case 4:
		return ((u32 *)column->values)[thread];
	default:
		return ((u64 *)column->values)[thread];
	}
}
