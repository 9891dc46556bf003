/* SPDX-License-Identifier: MIT */
/* What the files that run matrix instructions share. */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_MATRIX_VECTOR_H
#define FIRMWARE_CPU_PTX_RUNTIME_MATRIX_VECTOR_H

#include <immintrin.h>

#include "firmware/cpu/ptx/runtime/matrix.h"

/* All compiled code needs these too. */
#define VECTOR_CODE __attribute__((target("avx2,fma,f16c,popcnt")))
#define INLINE VECTOR_CODE static inline __attribute__((always_inline))

enum {
	LINE_BYTES = 16,
	KEPT_BITS = 25,
	MAX_ELEMENTS = 512,
	FLOAT_BIAS = 127,
};

typedef s32 ints __attribute__((vector_size(32)));

struct matrix_product {
	struct matrix_product_form form;
	u8 *d;
	const u8 *a, *b, *c;
	const u32 *metadata; /* for each lane, if it is sparse */
};

/* matrix_dense.c. Returns false, with D undefined, for a product that it leaves to the caller. */
bool matrix_multiply_dense(const struct matrix_product *p);

static inline u32 element_bits(enum ptx_type type)
{
#define SIZE_OF(NAME, spelling, bits, kind) bits,
	static const u8 sizes[] = { 0, PTX_TYPES(SIZE_OF) };

	return sizes[type];
}

static inline const u8 *a_line(const struct matrix_product *p, u32 row, u32 part, u32 line_bytes)
{
	u32 block = matrix_a_block(p->form.row_blocks, p->form.depth, row / MATRIX_LINES, part);

	return p->a + (block * MATRIX_LINES + row % MATRIX_LINES) * line_bytes;
}

static inline const u8 *b_line(const struct matrix_product *p, u32 column, u32 part, u32 line_bytes)
{
	u32 block = matrix_b_block(p->form.depth << p->form.sparse, column / MATRIX_LINES, part);

	return p->b + (block * MATRIX_LINES + column % MATRIX_LINES) * line_bytes;
}

static inline u32 c_index(const struct matrix_product *p, u32 row, u32 column)
{
	u32 block = matrix_c_block(p->form.row_blocks, row / MATRIX_LINES, column / MATRIX_LINES);

	return (block * MATRIX_LINES + row % MATRIX_LINES) * MATRIX_LINES + column % MATRIX_LINES;
}

/* Eight numbers from element @at on. */
INLINE __m256 decode(enum ptx_type type, const u8 *operand, u32 at)
{
	const __m128i *from = (const __m128i *)(operand + at * element_bits(type) / 8);
	__m128i bits = _mm_loadu_si128(from), top = _mm_unpacklo_epi8(_mm_setzero_si128(), bits);

	switch (type) {
	case PTX_E4M3:
		bits = _mm_cmpeq_epi16(top & _mm_set1_epi16(0x7f00), _mm_set1_epi16(0x7f00));
		bits |= _mm_srai_epi16(top, 1) & _mm_set1_epi16(~0x4000);
		return _mm256_cvtph_ps(bits) * 0x1p8f;
	case PTX_E5M2:
		return _mm256_cvtph_ps(top);
	case PTX_F16:
		return _mm256_cvtph_ps(bits);
	case PTX_BF16:
		return (__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16);
	case PTX_TF32:
		return (__m256)(_mm256_loadu_si256((const __m256i *)from) &
				_mm256_set1_epi32(-(1 << 13)));
	default:
		return _mm256_loadu_ps((const float *)from);
	}
}

/* Each number's exponent, as @type stores it. That of zero is below all others. */
INLINE __m256i exponents_of(enum ptx_type type, __m256 numbers)
{
	bool wide = type == PTX_BF16 || type == PTX_TF32 || type == PTX_F32;
	ints exponents = ((ints)numbers >> 23 & 0xff) - FLOAT_BIAS;

	exponents =
		(ints)_mm256_max_epi32((__m256i)exponents, _mm256_set1_epi32(wide ? -126 : -14));
	return (__m256i)(exponents - ((numbers == 0) & 1024));
}

#endif
