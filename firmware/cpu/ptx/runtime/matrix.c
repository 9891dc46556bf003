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
#include "firmware/cpu/ptx/runtime/matrix.h"

#include <immintrin.h>
#include <math.h>
#include <string.h>

/* All compiled code needs these too. */
#define VECTOR_CODE __attribute__((target("avx2,fma,f16c,popcnt")))
#define INLINE VECTOR_CODE static inline __attribute__((always_inline))

enum {
	LINE_BYTES = 16,
	MAX_COLUMNS = 16,
	MAX_DEPTH = 128,
	MAX_FLOAT_DEPTH = 64,
	KEPT_BITS = 25,
	DOUBLE_BIAS = 1023
};

INLINE void transpose(struct matrix_move *move, u8 *block, u32 index, size_t size)
{
	const struct matrix_move_form form = move->form;

	for (u32 position = 0; position < form.line_elements; position++) {
		u8 *memory = move->rows[form.row[index] + position] + form.column[index] * size;

		for (u32 line = 0; line < MATRIX_LINES; line++, memory += size) {
			u8 *held = block + (line * form.line_elements + position) * size;

			memcpy(form.store ? memory : held, form.store ? held : memory, size);
		}
	}
}

INLINE void copy_lines(struct matrix_move *move, u8 *block, u32 index, size_t line_size)
{
	const struct matrix_move_form form = move->form;

	for (u32 line = 0; line < MATRIX_LINES; line++, block += line_size) {
		u8 *memory =
			move->rows[form.row[index] + line] + form.column[index] * form.element_size;

		for (size_t at = 0; at < line_size; at += LINE_BYTES)
			memcpy(form.store ? memory + at : block + at,
			       form.store ? block + at : memory + at, LINE_BYTES);
	}
}

VECTOR_CODE void ptx_matrix_move(struct matrix_move *move)
{
	size_t size = move->form.element_size, line_size = size * move->form.line_elements;

	for (u32 index = 0; index < move->form.block_count; index++) {
		u8 *block = move->blocks + index * MATRIX_LINES * line_size;

		/* A constant size makes each copy one instruction. */
		if (!move->form.transpose)
			copy_lines(move, block, index, line_size);
		else if (size == 1)
			transpose(move, block, index, 1);
		else if (size == 2)
			transpose(move, block, index, 2);
		else if (size == 4)
			transpose(move, block, index, 4);
		else
			transpose(move, block, index, 8);
	}
}

static u32 element_bits(enum ptx_type type)
{
	static const u8 sizes[] = {
#define SIZE_OF(NAME, spelling, bits, kind) [PTX_##NAME] = bits,
		PTX_TYPES(SIZE_OF)
	};

	return sizes[type];
}

static const u8 *a_line(const struct matrix_product *p, u32 row, u32 part, u32 line_bytes)
{
	u32 block = matrix_a_block(p->form.row_blocks, p->form.depth, row / MATRIX_LINES, part);

	return p->a + (block * MATRIX_LINES + row % MATRIX_LINES) * line_bytes;
}

static const u8 *b_line(const struct matrix_product *p, u32 column, u32 part, u32 line_bytes)
{
	u32 block = matrix_b_block(p->form.depth << p->form.sparse, column / MATRIX_LINES, part);

	return p->b + (block * MATRIX_LINES + column % MATRIX_LINES) * line_bytes;
}

static u32 c_index(const struct matrix_product *p, u32 row, u32 column)
{
	u32 block = matrix_c_block(p->form.row_blocks, row / MATRIX_LINES, column / MATRIX_LINES);

	return (block * MATRIX_LINES + row % MATRIX_LINES) * MATRIX_LINES + column % MATRIX_LINES;
}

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

/* Four numbers from element @at on. */
INLINE __m256d decode(enum ptx_type type, const u8 *line, u32 at)
{
	__m128i bytes = _mm_loadu_si128((const __m128i *)(line + at * element_bits(type) / 8));
	__m128i zero = _mm_setzero_si128(), top = _mm_unpacklo_epi8(zero, bytes);
	__m128 numbers;

	switch (type) {
	case PTX_E4M3:
		bytes = _mm_cmpeq_epi16(top & _mm_set1_epi16(0x7f00), _mm_set1_epi16(0x7f00));
		numbers = _mm_cvtph_ps((_mm_srai_epi16(top, 1) & _mm_set1_epi16(-0x4001)) | bytes);
		numbers *= 0x1p8f;
		break;
	case PTX_E5M2:
		numbers = _mm_cvtph_ps(top);
		break;
	case PTX_F16:
		numbers = _mm_cvtph_ps(bytes);
		break;
	case PTX_BF16:
		numbers = (__m128)_mm_unpacklo_epi16(zero, bytes);
		break;
	case PTX_TF32:
		numbers = (__m128)(bytes & _mm_set1_epi32(-(1 << 13)));
		break;
	default:
		numbers = (__m128)bytes;
	}
	return _mm256_cvtps_pd(numbers);
}

/* Store four numbers from element @at on. A NaN becomes the card's. */
INLINE void encode(enum ptx_type type, u8 *line, u32 at, __m128 numbers)
{
	__m128i nan = (__m128i)_mm_cmpunord_ps(numbers, numbers);

	numbers = (__m128)_mm_blendv_epi8((__m128i)numbers, _mm_set1_epi32(INT32_MAX), nan);
	if (type == PTX_F16)
		_mm_storeu_si64(line + 2 * at, _mm_cvtps_ph(numbers, _MM_FROUND_TO_NEAREST_INT));
	else
		_mm_storeu_ps((float *)line + at, numbers);
}

INLINE __m256d magnitudes(__m256d numbers)
{
	return _mm256_andnot_pd(_mm256_set1_pd(-0.0), numbers);
}

/* Two to the power of each exponent, as @type stores it. That of zero is zero. */
INLINE __m256d powers_of(enum ptx_type type, __m256d numbers)
{
	bool wide = type == PTX_BF16 || type == PTX_TF32 || type == PTX_F32;
	__m256d powers = _mm256_and_pd(numbers, _mm256_set1_pd(INFINITY));

	powers = _mm256_max_pd(powers, _mm256_set1_pd(wide ? 0x1p-126 : 0x1p-14));
	powers = _mm256_min_pd(powers, _mm256_set1_pd(0x1p128));
	return _mm256_and_pd(powers, _mm256_cmp_pd(numbers, _mm256_setzero_pd(), _CMP_NEQ_UQ));
}

/* For powers of two. */
INLINE __m256d inverse(__m256d powers)
{
	return (__m256d)(_mm256_set1_epi64x((s64)2 * DOUBLE_BIAS << 52) - (__m256i)powers);
}

INLINE __m256d cut(__m256d numbers)
{
	return _mm256_round_pd(numbers, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

INLINE __m256d round_sum(enum ptx_type type, __m256d sum)
{
	__m256d unit = _mm256_max_pd(powers_of(type, sum), _mm256_set1_pd(0x1p-126));
	__m128 rounded;

	if (type == PTX_F32) {
		unit *= 0x1p-23;
		return _mm256_cvtps_pd(_mm256_cvtpd_ps(cut(sum * inverse(unit)) * unit + 0.0));
	}
	unit *= 0x1p-10;
	sum = _mm256_round_pd(sum * inverse(unit), _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
	rounded = _mm256_cvtpd_ps(sum * unit + 0.0);
	return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_cvtps_ph(rounded, _MM_FROUND_TO_NEAREST_INT)));
}

/* B, and one row of A, each as numbers and their powers. */
struct factors {
	double b[MAX_FLOAT_DEPTH][MAX_COLUMNS], b_powers[MAX_FLOAT_DEPTH][MAX_COLUMNS];
	double a[MAX_FLOAT_DEPTH], a_powers[MAX_FLOAT_DEPTH];
	u8 places[MAX_FLOAT_DEPTH];
};

/* One step for four columns, over the elements of A that @terms lists. */
INLINE __m256d accumulate(const struct factors *f, const u8 *terms, u32 count, u32 column,
			  enum ptx_type type, __m256d c)
{
	__m256d least = _mm256_set1_pd(type == PTX_F32 ? 0x1p-133 : 0x1p-21);
	__m256d unit = _mm256_max_pd(powers_of(type, c), least), scale, sum;

	for (u32 i = 0; i < count; i++) {
		__m256d powers = _mm256_loadu_pd(&f->b_powers[f->places[terms[i]]][column]);

		unit = _mm256_max_pd(unit, powers * f->a_powers[terms[i]]);
	}
	unit *= 1.0 / (1 << KEPT_BITS);
	scale = inverse(unit);
	sum = cut(c * scale);
	for (u32 i = 0; i < count; i++)
		sum += cut(_mm256_loadu_pd(&f->b[f->places[terms[i]]][column]) * f->a[terms[i]] *
			   scale);
	return round_sum(type, sum * unit);
}

VECTOR_CODE static void decode_b(const struct matrix_product *p, struct factors *f, u32 per_line)
{
	for (u32 column = 0; column < MATRIX_LINES * p->form.column_blocks; column++) {
		for (u32 part = 0, k = 0; part < (u32)p->form.depth << p->form.sparse; part++) {
			for (u32 at = 0; at < per_line; at += 4) {
				__m256d numbers = decode(p->form.b_type,
							 b_line(p, column, part, LINE_BYTES), at);
				__m256d powers = powers_of(p->form.b_type, numbers);

				for (u32 i = 0; i < 4; i++, k++) {
					f->b[k][column] = numbers[i];
					f->b_powers[k][column] = powers[i];
				}
			}
		}
	}
}

VECTOR_CODE static void decode_row(const struct matrix_product *p, struct factors *f, u32 row,
				   u32 per_line)
{
	for (u32 part = 0, k = 0; part < p->form.depth; part++) {
		for (u32 at = 0; at < per_line; at += 4, k += 4) {
			__m256d numbers =
				decode(p->form.a_type, a_line(p, row, part, LINE_BYTES), at);

			_mm256_storeu_pd(&f->a[k], numbers);
			_mm256_storeu_pd(&f->a_powers[k], powers_of(p->form.a_type, numbers));
		}
	}
	if (p->form.sparse || !row)
		find_places(p, row, per_line * p->form.depth, f->places);
}

VECTOR_CODE static void multiply_floats(struct matrix_product *p)
{
	const struct matrix_product_form form = p->form;
	u32 per_line = 8 * LINE_BYTES / element_bits(form.a_type), depth = per_line * form.depth;
	bool bytes = per_line == LINE_BYTES;
	enum ptx_type sum_type = form.c_type == form.d_type ? form.c_type : PTX_F32;
	u32 count = depth / form.steps;
	u8 terms[MAX_FLOAT_DEPTH];
	struct factors f;

	/* The first step over bytes takes the low half of each register. */
	for (u32 i = 0; i < depth; i++)
		terms[i] = bytes ? i % count / 2 * 4 + i / count * 2 + i % 2 : i;
	decode_b(p, &f, per_line);
	for (u32 row = 0; row < MATRIX_LINES * form.row_blocks; row++) {
		decode_row(p, &f, row, per_line);
		for (u32 column = 0; column < MATRIX_LINES * form.column_blocks; column += 4) {
			u32 at = c_index(p, row, column);
			__m256d c = decode(form.c_type, p->c, at);
			__m256d sum = c;

			if (bytes)
				sum = _mm256_setzero_pd();
			for (u32 first = 0; first < depth; first += count)
				sum = accumulate(&f, terms + first, count, column, sum_type, sum);
			if (bytes)
				sum += c;
			encode(form.d_type, p->d, at, _mm256_cvtpd_ps(sum));
		}
	}
}

/* Not inlined, so that all of it stays within the change of rounding mode. */
VECTOR_CODE static __attribute__((noinline)) void multiply_doubles(struct matrix_product *p)
{
	const u32 per_line = 4, line_bytes = per_line * sizeof(double);

	for (u32 row = 0; row < MATRIX_LINES * p->form.row_blocks; row++) {
		for (u32 column = 0; column < MATRIX_LINES; column++) {
			double sum = ((double *)p->c)[c_index(p, row, column)];

			for (u32 part = 0; part < p->form.depth; part++) {
				const double *a = (const double *)a_line(p, row, part, line_bytes);
				const double *b =
					(const double *)b_line(p, column, part, line_bytes);

				for (u32 i = 0; i < per_line; i++)
					sum = _mm_cvtsd_f64(_mm_fmadd_sd(_mm_set_sd(a[i]),
									 _mm_set_sd(b[i]),
									 _mm_set_sd(sum)));
			}
			((double *)p->d)[c_index(p, row, column)] = sum;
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
	short a[MAX_DEPTH], b[MAX_COLUMNS][MAX_DEPTH], kept[MAX_DEPTH];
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

void ptx_matrix_multiply(struct matrix_product *product)
{
	unsigned int control = _mm_getcsr();

	if (product->form.a_type == PTX_F64) {
		_mm_setcsr(control | product->form.x86_rounding << 13);
		multiply_doubles(product);
		_mm_setcsr(control);
	} else if (product->form.a_type == PTX_B1) {
		multiply_bits(product);
	} else if (product->form.c_type == PTX_S32) {
		multiply_integers(product);
	} else {
		multiply_floats(product);
	}
}

/* Element @k of line @line, in a factor of the quads that @lane is in. */
INLINE float quad_factor(const u8 *operand, u32 lane, u32 line, u32 k, bool across)
{
	u32 holder = (lane & 12) + line / 4 * 16 + (across ? k : line % 4);

	return _cvtsh_ss(((const u16 *)operand)[4 * holder + (across ? line % 4 : k)]);
}

/* The card has no tensor core for these either, and computes them with floats. */
VECTOR_CODE void ptx_matrix_multiply_quads(struct matrix_product *product)
{
	const struct matrix_product_form form = product->form;

	for (u32 at = 0; at < 8 * MATRIX_LANES; at += 4) {
		u32 lane = at / 8;
		__m128 sums;

		for (u32 i = at % 8; i < at % 8 + 4; i++) {
			bool wide = form.d_type == PTX_F32;
			u32 row = lane / 16 * 4 + (wide ? (lane & 1) + (i & 2) : lane % 4);
			u32 column = wide ? (i & 5) + (lane & 2) : i;
			float sum = -0.0f;

			for (u32 k = 0; k < 4; k++)
				sum = __builtin_fmaf(
					quad_factor(product->a, lane, row, k, form.a_by_column),
					quad_factor(product->b, lane, column, k, form.b_by_row),
					sum);
			if (form.c_type == PTX_F32)
				sum += ((float *)product->c)[8 * lane + i];
			else
				sum += _cvtsh_ss(
					((u16 *)product->c)[8 * ((lane & 28) + row % 4) + column]);
			sums[i % 4] = sum;
		}
		encode(form.d_type, product->d, at, sums);
	}
}
