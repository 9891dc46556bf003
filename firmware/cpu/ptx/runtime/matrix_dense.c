// SPDX-License-Identifier: MIT
/*
 * The products that programs spend their time in: dense ones of doubles, of bytes, and of floats
 * with sums in .f32. B is transposed once, so that a vector holds a row's eight columns of D.
 *
 * The results are those that matrix.c describes. It works in doubles, for their range. While all
 * exponents are moderate a product is exact as a float, and the cut terms add up in integers.
 */
#include "firmware/cpu/ptx/runtime/matrix_vector.h"

enum {
	LINE_WORDS = LINE_BYTES / sizeof(u32),
	MAX_FACTOR_EXPONENT = 50,
	MAX_SUM_EXPONENT = 2 * MAX_FACTOR_EXPONENT,
	DROPPED_BITS = 52 - 23, /* of a double that becomes a float */
};

/* Word @i of each of a block's lines goes to @words[@i]. */
INLINE void transpose_words(const u8 *block, __m256i words[LINE_WORDS])
{
	const __m128i *lines = (const __m128i *)block;
	__m256i pairs[4], zipped[4];

#pragma GCC unroll 4
	for (u32 i = 0; i < 4; i++)
		pairs[i] = _mm256_loadu2_m128i(lines + i + 4, lines + i);
	zipped[0] = _mm256_unpacklo_epi32(pairs[0], pairs[1]);
	zipped[1] = _mm256_unpacklo_epi32(pairs[2], pairs[3]);
	zipped[2] = _mm256_unpackhi_epi32(pairs[0], pairs[1]);
	zipped[3] = _mm256_unpackhi_epi32(pairs[2], pairs[3]);
	words[0] = _mm256_unpacklo_epi64(zipped[0], zipped[1]);
	words[1] = _mm256_unpackhi_epi64(zipped[0], zipped[1]);
	words[2] = _mm256_unpacklo_epi64(zipped[2], zipped[3]);
	words[3] = _mm256_unpackhi_epi64(zipped[2], zipped[3]);
}

/* The low halves of eight words, and then their high ones. */
INLINE __m256i part_halves(__m256i words)
{
	const __m128i picks = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);

	return _mm256_permute4x64_epi64(_mm256_shuffle_epi8(words, _mm256_set_m128i(picks, picks)),
					_MM_SHUFFLE(3, 1, 2, 0));
}

struct factor {
	__m256 numbers[MAX_ELEMENTS / 8];
	ints exponents[MAX_ELEMENTS / 8];
};

/* Gives the exponents, and raises @extreme to the size of those that are not a zero's. */
INLINE ints measure(enum ptx_type type, __m256 numbers, __m256i *extreme)
{
	__m256i exponents = exponents_of(type, numbers);

	*extreme =
		_mm256_max_epi32(*extreme, _mm256_abs_epi32(exponents) & (__m256i)(numbers != 0));
	return (ints)exponents;
}

INLINE bool is_within(__m256i extreme, s32 limit)
{
	return !_mm256_movemask_epi8((__m256i)((ints)extreme > limit));
}

/* A keeps its order. B gets a vector for each place along K, for each eight columns in turn. */
INLINE bool decode_factors(const struct matrix_product *p, enum ptx_type type, struct factor *a,
			   struct factor *b)
{
	u32 per_word = 32 / element_bits(type), per_block = LINE_WORDS * per_word;
	__m256i extreme = _mm256_setzero_si256(), words[LINE_WORDS];

	for (u32 i = 0; i < p->form.row_blocks * p->form.depth * per_block; i++) {
		a->numbers[i] = decode(type, p->a, 8 * i);
		a->exponents[i] = measure(type, a->numbers[i], &extreme);
	}
	for (u32 block = 0, at = 0; block < p->form.column_blocks * p->form.depth; block++) {
		transpose_words(p->b + block * MATRIX_LINES * LINE_BYTES, words);
		for (u32 i = 0; i < LINE_WORDS && per_word > 1; i++)
			words[i] = part_halves(words[i]);
		for (u32 i = 0; i < per_block; i++, at++) {
			b->numbers[at] = decode(type, (const u8 *)words, 8 * i);
			b->exponents[at] = measure(type, b->numbers[at], &extreme);
		}
	}
	return is_within(extreme, MAX_FACTOR_EXPONENT);
}

INLINE __m128 add_toward_zero(__m128i a, __m128i b)
{
	__m256d sum = _mm256_cvtepi32_pd(a) + _mm256_cvtepi32_pd(b);

	return _mm256_cvtpd_ps((__m256d)((__m256i)sum & -(1ll << DROPPED_BITS)));
}

/* One step: @count terms, of which each @per_line lie together in A, @a_step elements apart. */
INLINE __m256 accumulate(const struct factor *a, u32 a_at, u32 a_step, u32 per_line,
			 const struct factor *b, u32 b_at, u32 count, __m256 c, __m256i *extreme)
{
	const float *numbers = (const float *)a->numbers + a_at;
	const s32 *exponents = (const s32 *)a->exponents + a_at;
	__m256i tops[2] = { (__m256i)measure(PTX_F32, c, extreme),
			    _mm256_set1_epi32(-MAX_SUM_EXPONENT) };
	ints top, sums[2] = {}; /* one would overflow */
	__m256 scale;

#pragma GCC unroll 16
	for (u32 k = 0; k < count; k++)
		tops[k % 2] = _mm256_max_epi32(
			tops[k % 2], (__m256i)(b->exponents[b_at + k] +
					       exponents[k / per_line * a_step + k % per_line]));
	top = (ints)_mm256_max_epi32(tops[0], tops[1]) - KEPT_BITS;
	scale = (__m256)((FLOAT_BIAS - top) << 23);
	sums[0] = (ints)_mm256_cvttps_epi32(c * scale);
#pragma GCC unroll 16
	for (u32 k = 0; k < count; k++)
		sums[k % 2] += (ints)_mm256_cvttps_epi32(
			b->numbers[b_at + k] * numbers[k / per_line * a_step + k % per_line] *
			scale);
	return _mm256_set_m128(add_toward_zero(_mm256_extracti128_si256((__m256i)sums[0], 1),
					       _mm256_extracti128_si256((__m256i)sums[1], 1)),
			       add_toward_zero(_mm256_castsi256_si128((__m256i)sums[0]),
					       _mm256_castsi256_si128((__m256i)sums[1]))) *
	       (__m256)((FLOAT_BIAS + top) << 23);
}

/* Each step takes @parts blocks along K. */
INLINE bool multiply_floats(const struct matrix_product *p, enum ptx_type type, u32 parts)
{
	const struct matrix_product_form form = p->form;
	u32 per_line = 8 * LINE_BYTES / element_bits(type);
	u32 a_step = matrix_a_block(form.row_blocks, form.depth, 0, 1) * MATRIX_LINES * per_line;
	__m256i extreme = _mm256_setzero_si256();
	struct factor a, b;

	if (!decode_factors(p, type, &a, &b))
		return false;
	for (u32 row = 0; row < MATRIX_LINES * form.row_blocks; row++) {
		u32 start = (a_line(p, row, 0, LINE_BYTES) - p->a) / LINE_BYTES * per_line;

		for (u32 block = 0; block < form.column_blocks; block++) {
			u32 at = c_index(p, row, MATRIX_LINES * block);
			__m256 sum = decode(PTX_F32, p->c, at);

			for (u32 part = 0; part < form.depth; part += parts)
				sum = accumulate(&a, start + part * a_step, a_step, per_line, &b,
						 (block * form.depth + part) * per_line,
						 parts * per_line, sum, &extreme);
			_mm256_storeu_ps((float *)p->d + at, sum);
		}
	}
	return is_within(extreme, MAX_SUM_EXPONENT);
}

INLINE bool multiply_in_steps(const struct matrix_product *p, enum ptx_type type)
{
	return p->form.depth == p->form.steps ? multiply_floats(p, type, 1) :
						multiply_floats(p, type, 2);
}

/* Of each 16 bits, the low byte or the high one. */
INLINE __m256i widen_byte(enum ptx_type type, __m256i pairs, bool high)
{
	pairs = high ? pairs : _mm256_slli_epi16(pairs, 8);
	return type == PTX_S8 ? _mm256_srai_epi16(pairs, 8) : _mm256_srli_epi16(pairs, 8);
}

VECTOR_CODE static void multiply_bytes(const struct matrix_product *p)
{
	const struct matrix_product_form form = p->form;
	__m256i a[2][MATRIX_BLOCKS * LINE_WORDS] = {}, b[2][MATRIX_BLOCKS * LINE_WORDS];

	for (u32 i = 0; i < form.row_blocks * form.depth * LINE_WORDS; i++)
		for (u32 high = 0; high < 2; high++)
			a[high][i] = widen_byte(
				form.a_type, _mm256_loadu_si256((const __m256i *)p->a + i), high);
	for (u32 block = 0; block < form.column_blocks * form.depth; block++) {
		__m256i words[LINE_WORDS];

		transpose_words(p->b + block * MATRIX_LINES * LINE_BYTES, words);
		for (u32 i = 0; i < LINE_WORDS; i++)
			for (u32 high = 0; high < 2; high++)
				b[high][block * LINE_WORDS + i] =
					widen_byte(form.b_type, words[i], high);
	}
	for (u32 row = 0; row < MATRIX_LINES * form.row_blocks; row++) {
		for (u32 block = 0; block < form.column_blocks; block++) {
			u32 at = c_index(p, row, MATRIX_LINES * block);
			__m256i sum = (__m256i)decode(PTX_F32, p->c, at);

			for (u32 part = 0; part < form.depth; part++) {
				u32 from_a =
					(a_line(p, row, part, LINE_BYTES) - p->a) / sizeof(u32);
				u32 from_b = (block * form.depth + part) * LINE_WORDS;

#pragma GCC unroll 8
				for (u32 i = 0; i < 2 * LINE_WORDS; i++)
					sum = _mm256_add_epi32(
						sum,
						_mm256_madd_epi16(
							b[i % 2][from_b + i / 2],
							_mm256_set1_epi32((
								(s32 *)a[i % 2])[from_a + i / 2])));
			}
			_mm256_storeu_ps((float *)p->d + at, (__m256)sum);
		}
	}
}

/* Four of B's lines of four doubles. */
INLINE void transpose_doubles(const double *lines, __m256d rows[4])
{
#pragma GCC unroll 2
	for (u32 k = 0; k < 4; k += 2) {
		__m256d even = _mm256_loadu2_m128d(lines + 8 + k, lines + k);
		__m256d odd = _mm256_loadu2_m128d(lines + 12 + k, lines + 4 + k);

		rows[k] = _mm256_unpacklo_pd(even, odd);
		rows[k + 1] = _mm256_unpackhi_pd(even, odd);
	}
}

/* Not inlined, so that all of it stays within the change of rounding mode. */
VECTOR_CODE static __attribute__((noinline)) void multiply_doubles(const struct matrix_product *p)
{
	const u32 line_bytes = 4 * sizeof(double);

	for (u32 part = 0; part < p->form.depth; part++) {
		const double *c = (const double *)(part ? p->d : p->c);
		double *d = (double *)p->d;
		__m256d b[2][4];

		transpose_doubles((const double *)b_line(p, 0, part, line_bytes), b[0]);
		transpose_doubles((const double *)b_line(p, 4, part, line_bytes), b[1]);
		for (u32 block = 0, blocks = p->form.row_blocks; block < blocks; block++) {
			const double *a =
				(const double *)a_line(p, MATRIX_LINES * block, part, line_bytes);

#pragma GCC unroll 16
			for (u32 half = 0; half < 2 * MATRIX_LINES; half++, c += 4, d += 4) {
				__m256d sum = _mm256_loadu_pd(c);

#pragma GCC unroll 4
				for (u32 k = 0; k < 4; k++)
					sum = _mm256_fmadd_pd(_mm256_set1_pd(a[half / 2 * 4 + k]),
							      b[half % 2][k], sum);
				_mm256_storeu_pd(d, sum);
			}
		}
	}
}

static void round_doubles(const struct matrix_product *p)
{
	unsigned int control = _mm_getcsr();

	_mm_setcsr(control | p->form.x86_rounding << 13);
	multiply_doubles(p);
	_mm_setcsr(control);
}

VECTOR_CODE bool matrix_multiply_dense(const struct matrix_product *p)
{
	const struct matrix_product_form *form = &p->form;
	bool wide = form->c_type == PTX_F32 && form->d_type == PTX_F32;

	if (form->sparse || form->saturate)
		return false;
	switch (form->a_type) {
	case PTX_F64:
		(form->x86_rounding ? round_doubles : multiply_doubles)(p);
		return true;
	case PTX_S8:
	case PTX_U8:
		multiply_bytes(p);
		return true;
	case PTX_F16:
		return wide && multiply_in_steps(p, PTX_F16);
	case PTX_BF16:
		return wide && multiply_in_steps(p, PTX_BF16);
	case PTX_TF32:
		return wide && multiply_in_steps(p, PTX_TF32);
	default:
		return false;
	}
}
