// SPDX-License-Identifier: MIT
/*
 * Hopper's tensor cores do not add as IEEE 754 does. One step takes up to 16 exact products and the
 * accumulator, and finds the greatest exponent among them. That of a product is the sum of its
 * factors' exponents. Each term is cut off 25 bits below it, and the terms are added exactly. The
 * sum is rounded toward zero for .f32, and to nearest for .f16.
 *
 * For mma, sm_90 has no 8-bit floating-point unit. Such operands become .f16, take two steps that
 * start from zero, and C is added last. Doubles are a chain of fused multiply-adds.
 */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "firmware/cpu/ptx/runtime/matrix_vector.h"

enum {
	MAX_COLUMNS = 16,
	MAX_DEPTH = 128,
	MAX_FLOAT_DEPTH = 64,
	DOUBLE_BIAS = 1023
};

/*
 * For each stored element of a row of A, its place along K. A sparse row keeps two units out of
 * each four, and has two bits of metadata for each. A unit is a byte, or 16 bits of wider types.
 */
static void find_places(const struct matrix_product *p, u32 row, u32 count, u8 *places)
{
	u32 bits = element_bits(p->form.a_type), unit_bits = bits < 16 ? 8 : 16;
	u32 lanes = p->form.depth * LINE_BYTES / unit_bits;
	const u32 *words = &p->metadata[row % MATRIX_LINES * 4 + p->form.selector * lanes];
	u32 half = row / MATRIX_LINES;

	for (u32 i = 0; i < count; i++) {
		u32 unit = i * bits / unit_bits, choice;

		if (!p->form.sparse) {
			places[i] = i;
			continue;
		}
		if (unit_bits == 16)
			choice = words[unit / 8] >> (16 * half + unit % 8 * 2);
		else
			choice = words[unit / 16 * 2 + half] >> (unit % 16 * 2);
		places[i] = ((unit / 2 * 4 + choice % 4) * unit_bits + i * bits % unit_bits) / bits;
	}
}

/* Store eight numbers from element @at on. A NaN becomes the card's. */
INLINE void encode(enum ptx_type type, u8 *operand, u32 at, __m256 numbers)
{
	numbers = _mm256_blendv_ps(numbers, (__m256)_mm256_set1_epi32(INT32_MAX),
				   _mm256_cmp_ps(numbers, numbers, _CMP_UNORD_Q));
	if (type == PTX_F16)
		_mm_storeu_si128((__m128i *)(operand + 2 * at),
				 _mm256_cvtps_ph(numbers, _MM_FROUND_TO_NEAREST_INT));
	else
		_mm256_storeu_ps((float *)operand + at, numbers);
}

INLINE __m256d powers_of_two(__m128i exponents)
{
	return (__m256d)((_mm256_cvtepi32_epi64(exponents) + DOUBLE_BIAS) << 52);
}

/* For powers of two. */
INLINE __m256d inverse(__m256d powers)
{
	return (__m256d)(((s64)2 * DOUBLE_BIAS << 52) - (__m256i)powers);
}

INLINE __m256d cut(__m256d numbers)
{
	return _mm256_round_pd(numbers, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

/* Round to the precision of @type. A zero is always positive. */
INLINE __m128 round_sum(enum ptx_type type, __m256d sum)
{
	__m256d unit = _mm256_and_pd(sum, _mm256_set1_pd(INFINITY));

	unit = _mm256_max_pd(unit, _mm256_set1_pd(type == PTX_F32 ? 0x1p-126 : 0x1p-14));
	unit = _mm256_min_pd(unit, _mm256_set1_pd(0x1p128)) * (type == PTX_F32 ? 0x1p-23 : 0x1p-10);
	sum *= inverse(unit);
	if (type == PTX_F32)
		return _mm256_cvtpd_ps(cut(sum) * unit + 0.0);
	sum = _mm256_round_pd(sum, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC) * unit + 0.0;
	return _mm_cvtph_ps(_mm_cvtps_ph(_mm256_cvtpd_ps(sum), _MM_FROUND_TO_NEAREST_INT));
}

/* A factor's elements, in the order of its blocks. */
struct decoded {
	double numbers[MAX_ELEMENTS];
	s32 exponents[MAX_ELEMENTS];
};

/* Eight columns of B, at one place along K. */
struct b_row {
	__m256d numbers[2];
	ints exponents;
};

/* One product in a row's sum: where its factors are, from the row's start in A and in B. */
struct term {
	u16 a, b;
};

VECTOR_CODE static void decode_all(enum ptx_type type, const u8 *operand, u32 count,
				   struct decoded *to)
{
	assert(count && count <= MAX_ELEMENTS);
	for (u32 at = 0; at < count; at += 8) {
		__m256 numbers = decode(type, operand, at);

		_mm256_storeu_pd(&to->numbers[at],
				 _mm256_cvtps_pd(_mm256_castps256_ps128(numbers)));
		_mm256_storeu_pd(&to->numbers[at + 4],
				 _mm256_cvtps_pd(_mm256_extractf128_ps(numbers, 1)));
		_mm256_storeu_si256((__m256i *)&to->exponents[at], exponents_of(type, numbers));
	}
}

/* Transpose each block of B. The rows of the first eight columns come first. */
VECTOR_CODE static void decode_b(const struct matrix_product *p, u32 per_line, struct b_row *rows)
{
	u32 blocks = p->form.column_blocks * p->form.depth << p->form.sparse;
	struct decoded b;

	decode_all(p->form.b_type, p->b, blocks * MATRIX_LINES * per_line, &b);
	for (u32 block = 0, at = 0; block < blocks; block++, rows += per_line) {
		for (u32 column = 0; column < MATRIX_LINES; column++) {
			for (u32 k = 0; k < per_line; k++, at++) {
				((double *)rows[k].numbers)[column] = b.numbers[at];
				((s32 *)&rows[k].exponents)[column] = b.exponents[at];
			}
		}
	}
}

static void list_terms(const struct matrix_product *p, u32 row, u32 per_line, struct term *terms)
{
	u32 part_size = matrix_a_block(p->form.row_blocks, p->form.depth, 0, 1) * MATRIX_LINES;
	u32 count = per_line * p->form.depth;
	u8 places[MAX_DEPTH];

	find_places(p, row, count, places);
	for (u32 part = 0, k = 0; part < p->form.depth; part++) {
		for (u32 i = 0; i < per_line; i++, k++) {
			/* The first step over bytes takes the low half of each register. */
			u32 at = per_line == LINE_BYTES ?
					 k / 2 % 2 * count / 2 + k / 4 * 2 + k % 2 :
					 k;

			terms[at] = (struct term){ part * part_size * per_line + i, places[k] };
		}
	}
}

/* One step for eight columns of the row of A that starts at element @start. */
INLINE __m256 accumulate(const struct decoded *a, u32 start, const struct b_row *b,
			 const struct term *terms, u32 count, enum ptx_type type, __m256 c)
{
	__m256i top = _mm256_set1_epi32(type == PTX_F32 ? -133 : -21);
	__m256d units[2], scales[2], sums[2];

	top = _mm256_max_epi32(top, exponents_of(type, c));
	for (const struct term *t = terms; t < terms + count; t++)
		top = _mm256_max_epi32(top,
				       (__m256i)(b[t->b].exponents + a->exponents[start + t->a]));
	top = (__m256i)((ints)top - KEPT_BITS);
	units[0] = powers_of_two(_mm256_castsi256_si128(top));
	units[1] = powers_of_two(_mm256_extracti128_si256(top, 1));
	scales[0] = inverse(units[0]);
	scales[1] = inverse(units[1]);
	sums[0] = cut(_mm256_cvtps_pd(_mm256_castps256_ps128(c)) * scales[0]);
	sums[1] = cut(_mm256_cvtps_pd(_mm256_extractf128_ps(c, 1)) * scales[1]);
	for (const struct term *t = terms; t < terms + count; t++) {
		sums[0] += cut(b[t->b].numbers[0] * a->numbers[start + t->a] * scales[0]);
		sums[1] += cut(b[t->b].numbers[1] * a->numbers[start + t->a] * scales[1]);
	}
	return _mm256_set_m128(round_sum(type, sums[1] * units[1]),
			       round_sum(type, sums[0] * units[0]));
}

VECTOR_CODE static void multiply_floats(struct matrix_product *p)
{
	const struct matrix_product_form form = p->form;
	u32 per_line = 8 * LINE_BYTES / element_bits(form.a_type), depth = per_line * form.depth;
	u32 rows = MATRIX_LINES * form.row_blocks, count = depth / form.steps;
	enum ptx_type type = form.c_type == form.d_type ? form.c_type : PTX_F32;
	bool adds_c_last = per_line == LINE_BYTES;
	struct b_row b[MAX_FLOAT_DEPTH];
	struct term terms[MAX_FLOAT_DEPTH] = { 0 };
	struct decoded a;

	decode_all(form.a_type, p->a, rows * depth, &a);
	decode_b(p, per_line, b);
	for (u32 row = 0; row < rows; row++) {
		u32 start = (a_line(p, row, 0, LINE_BYTES) - p->a) / LINE_BYTES * per_line;

		if (form.sparse || !row)
			list_terms(p, row, per_line, terms);
		for (u32 block = 0; block < form.column_blocks; block++) {
			u32 at = c_index(p, row, MATRIX_LINES * block);
			__m256 c = decode(form.c_type, p->c, at), sum = c;

			if (adds_c_last)
				sum = _mm256_setzero_ps();
			for (u32 first = 0; first < depth; first += count)
				sum = accumulate(&a, start, b + block * depth, terms + first, count,
						 type, sum);
			if (adds_c_last)
				sum += c;
			encode(form.d_type, p->d, at, sum);
		}
	}
}

INLINE void decode_integers(enum ptx_type type, const u8 *line, short *to)
{
	for (u32 i = 0; i < LINE_BYTES; i++) {
		signed char byte = line[i];

		if (type == PTX_S8 || type == PTX_U8) {
			to[i] = type == PTX_S8 ? byte : line[i];
		} else {
			to[2 * i] =
				type == PTX_S4 ? (signed char)(line[i] << 4) >> 4 : line[i] & 15;
			to[2 * i + 1] = type == PTX_S4 ? byte >> 4 : line[i] >> 4;
		}
	}
}

VECTOR_CODE static void multiply_integers(struct matrix_product *p)
{
	const struct matrix_product_form form = p->form;
	u32 per_line = 8 * LINE_BYTES / element_bits(form.a_type), stored = per_line * form.depth;
	u32 columns = MATRIX_LINES * form.column_blocks, depth = stored << form.sparse;
	short a[MAX_DEPTH] = { 0 }, b[MAX_COLUMNS][MAX_DEPTH] = { 0 }, kept[MAX_DEPTH] = { 0 };
	u8 places[MAX_DEPTH];

	for (u32 column = 0; column < columns; column++)
		for (u32 part = 0; part < depth / per_line; part++)
			decode_integers(form.b_type, b_line(p, column, part, LINE_BYTES),
					&b[column][part * per_line]);
	for (u32 row = 0; row < MATRIX_LINES * form.row_blocks; row++) {
		for (u32 part = 0; part < form.depth; part++)
			decode_integers(form.a_type, a_line(p, row, part, LINE_BYTES),
					(form.sparse ? kept : a) + part * per_line);
		if (form.sparse) {
			find_places(p, row, stored, places);
			memset(a, 0, sizeof(a));
			for (u32 i = 0; i < stored; i++)
				a[places[i]] += kept[i];
		}
		for (u32 column = 0; column < columns; column++) {
			s64 sum = ((s32 *)p->c)[c_index(p, row, column)];

			for (u32 first = 0; first < depth; first += LINE_BYTES) {
				s32 part = 0;

				for (u32 i = 0; i < LINE_BYTES; i++)
					part += (a + first)[i] * (b[column] + first)[i];
				sum += part;
			}
			if (form.saturate && sum != (s32)sum)
				sum = sum < 0 ? INT32_MIN : INT32_MAX;
			((u32 *)p->d)[c_index(p, row, column)] = sum;
		}
	}
}

VECTOR_CODE static void multiply_bits(struct matrix_product *p)
{
	for (u32 row = 0; row < MATRIX_LINES * p->form.row_blocks; row++) {
		for (u32 column = 0; column < MATRIX_LINES; column++) {
			u32 sum = ((u32 *)p->c)[c_index(p, row, column)];

			for (u32 i = 0; i < 2u * p->form.depth; i++) {
				u64 a = ((const u64 *)a_line(p, row, i / 2, LINE_BYTES))[i % 2];
				u64 b = ((const u64 *)b_line(p, column, i / 2, LINE_BYTES))[i % 2];

				sum += __builtin_popcountll(p->form.exclusive_or ? a ^ b : a & b);
			}
			((u32 *)p->d)[c_index(p, row, column)] = sum;
		}
	}
}

void ptx_matrix_multiply(const struct matrix_product_form *form, u8 *d, const u8 *a, const u8 *b,
			 const u8 *c, const u32 *metadata)
{
	struct matrix_product *product = &(struct matrix_product){ *form, d, a, b, c, metadata };

	if (matrix_multiply_dense(product))
		return;
	if (form->a_type == PTX_B1)
		multiply_bits(product);
	else if (form->c_type == PTX_S32)
		multiply_integers(product);
	else
		multiply_floats(product);
}

/* Element @k of line @line, in a factor of the quads that @lane is in. */
INLINE float quad_factor(const u8 *operand, u32 lane, u32 line, u32 k, bool across)
{
	u32 holder = (lane & 12) + line / 4 * 16 + (across ? k : line % 4);

	return _cvtsh_ss(((const u16 *)operand)[4 * holder + (across ? line % 4 : k)]);
}

/* The card has no tensor core for these either. It adds exact products as floats, in this order. */
VECTOR_CODE static float quad_sum(const struct matrix_product *p, u32 lane, u32 index)
{
	bool wide = p->form.d_type == PTX_F32;
	u32 row = lane / 16 * 4 + (wide ? (lane & 1) + (index & 2) : lane % 4);
	u32 column = wide ? (index & 5) + (lane & 2) : index;
	float terms[4], c;

	for (u32 k = 0; k < 4; k++)
		terms[k] = quad_factor(p->a, lane, row, k, p->form.a_by_column) *
			   quad_factor(p->b, lane, column, k, p->form.b_by_row);
	if (p->form.c_type == PTX_F32)
		c = ((const float *)p->c)[8 * lane + index];
	else
		c = _cvtsh_ss(((const u16 *)p->c)[8 * ((lane & 28) + row % 4) + column]);
	if (wide)
		return 0.0f + terms[0] + terms[1] + terms[2] + terms[3] + c;
	return c + (terms[0] + terms[1]) + (terms[2] + terms[3]);
}

VECTOR_CODE void ptx_matrix_multiply_quads(const struct matrix_product_form *form, u8 *d,
					   const u8 *a, const u8 *b, const u8 *c,
					   const u32 *metadata)
{
	const struct matrix_product *product =
		&(struct matrix_product){ *form, d, a, b, c, metadata };

	for (u32 lane = 0; lane < MATRIX_LANES; lane++) {
		float sums[8];

		for (u32 i = 0; i < ARRAY_SIZE(sums); i++)
			sums[i] = quad_sum(product, lane, i);
		encode(product->form.d_type, product->d, 8 * lane, _mm256_loadu_ps(sums));
	}
}
