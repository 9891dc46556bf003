// SPDX-License-Identifier: MIT
/* Matrix operands, between memory and their blocks. */
#include <string.h>

#include "firmware/cpu/ptx/runtime/matrix_vector.h"
#include "firmware/cpu/ptx/runtime/run.h"

INLINE void transpose(const struct matrix_move_form *form, u8 *block, u8 *const *rows,
		      size_t column, size_t size)
{
	const u32 count = form->line_elements;
	const bool store = form->store;

	for (u32 position = 0; position < count; position++) {
		u8 *memory = rows[position] + column;

		for (u32 line = 0; line < MATRIX_LINES; line++, memory += size) {
			u8 *held = block + (line * count + position) * size;

			memcpy(store ? memory : held, store ? held : memory, size);
		}
	}
}

INLINE void copy_lines(bool store, u8 *block, u8 *const *rows, size_t column, size_t line_size)
{
#pragma GCC unroll 8
	for (u32 line = 0; line < MATRIX_LINES; line++, block += line_size) {
		u8 *memory = rows[line] + column;

		for (size_t at = 0; at < line_size; at += LINE_BYTES)
			memcpy(store ? memory + at : block + at, store ? block + at : memory + at,
			       LINE_BYTES);
	}
}

VECTOR_CODE void ptx_matrix_move(const struct matrix_move_form *form, u8 *blocks, u8 *const *rows)
{
	size_t size = form->element_size, line_size = size * form->line_elements;

	for (u32 index = 0; index < form->block_count; index++) {
		u8 *block = blocks + index * MATRIX_LINES * line_size;
		u8 *const *first = rows + form->row[index];
		size_t column = form->column[index] * size;

		/* A constant size makes each copy one instruction. */
		if (!form->transpose && !form->store && line_size == LINE_BYTES)
			copy_lines(false, block, first, column, LINE_BYTES);
		else if (!form->transpose)
			copy_lines(form->store, block, first, column, line_size);
		else if (size == 1)
			transpose(form, block, first, column, 1);
		else if (size == 2)
			transpose(form, block, first, column, 2);
		else if (size == 4)
			transpose(form, block, first, column, 4);
		else
			transpose(form, block, first, column, 8);
	}
}

VECTOR_CODE void ptx_matrix_move_strided(const struct matrix_move_form *form, u8 *blocks, u8 *base,
					 u64 stride)
{
	u8 *rows[MATRIX_LANES];

	for (u64 row = 0, bits = 0; row < MATRIX_LANES; row++, bits += stride)
		rows[row] = base + bits / 8 % (PTX_ARENA_GUARD / 2);
	ptx_matrix_move(form, blocks, rows);
}
