/* SPDX-License-Identifier: MIT */
/*
 * The matrix instructions, for a whole warp. Compiled code passes a constant that describes the
 * form, and pointers to the operands.
 *
 * Operands are lists of blocks. A block has 8 lines, and 4 lanes share a line, so the registers of
 * the lanes in order make an ordinary row-major array. A line is a row of A and C, and a column of
 * B. In A and B, a block is one register. In C it is 8 by 8, which may take two.
 */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_MATRIX_H
#define FIRMWARE_CPU_PTX_RUNTIME_MATRIX_H

#include "firmware/cpu/ptx/insn.h"

enum {
	MATRIX_LANES = 32,
	MATRIX_LINES = 8,
	MATRIX_BLOCKS = 8, /* in one operand, at most */
	MATRIX_BYTES = 2048
};

/* Of an operand that is @depth blocks deep along K, the block that has these lines and this part.
 */
static inline u32 matrix_a_block(u32 line_blocks, u32 depth, u32 line_block, u32 part)
{
	return line_blocks == 1 ? part : line_block / 2 * 2 * depth + 2 * part + line_block % 2;
}

static inline u32 matrix_b_block(u32 depth, u32 line_block, u32 part)
{
	return line_block * depth + part;
}

/* The blocks of C go down the rows first. */
static inline u32 matrix_c_block(u32 row_blocks, u32 row_block, u32 column_block)
{
	return column_block * row_blocks + row_block;
}

struct matrix_move_form {
	u8 store, transpose; /* the latter if a block's lines run across the rows in memory */
	u8 element_size, line_elements, block_count, padding[3];
	u8 row[MATRIX_BLOCKS], column[MATRIX_BLOCKS]; /* where in memory each block starts */
};

struct matrix_product_form {
	u8 a_type, b_type, c_type, d_type;
	u8 row_blocks, column_blocks, depth; /* of A as it is stored */
	u8 steps; /* the card rounds after each of this many parts of K */
	u8 sparse, selector; /* A holds half of its elements, and these lanes say which */
	u8 saturate, exclusive_or;
	u8 x86_rounding; /* for .f64 */
	u8 a_by_column, b_by_row; /* for the product of quads */
	u8 padding;
};

void ptx_matrix_move(const struct matrix_move_form *form, u8 *blocks, u8 *const *rows);
/* The rows are @stride bits apart. They stay within the arena's guard. */
void ptx_matrix_move_strided(const struct matrix_move_form *form, u8 *blocks, u8 *base, u64 stride);

typedef void ptx_matrix_product_fn(const struct matrix_product_form *form, u8 *d, const u8 *a,
				   const u8 *b, const u8 *c, const u32 *metadata);

ptx_matrix_product_fn ptx_matrix_multiply;
/* mma.m8n8k4 on .f16: four products, each by two quads. Its operands are in the lanes' order. */
ptx_matrix_product_fn ptx_matrix_multiply_quads;

#endif
