/* SPDX-License-Identifier: MIT */
/* How compiled code asks for a texture or surface instruction, for a whole gang at once. */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_TEXTURE_H
#define FIRMWARE_CPU_PTX_RUNTIME_TEXTURE_H

#include "firmware/cpu/ptx/runtime/abi.h"

/* Each operand is a row with a word for each lane. */
enum texture_row {
	ROW_HANDLE,
	ROW_LAYER,
	ROW_COORDINATES,
	ROW_LEVEL = ROW_COORDINATES + 3,
	ROW_OFFSETS,
	ROW_GRADIENTS = ROW_OFFSETS + 3, /* along x, and then along y */
	ROW_DATA = ROW_GRADIENTS + 6, /* to store, or the result */
	TEXTURE_ROWS = ROW_DATA + 4,
};

enum texture_action {
	TEXTURE_SAMPLE,
	TEXTURE_FETCH, /* with integer coordinates */
	TEXTURE_GATHER, /* the @detail is a channel */
	TEXTURE_SIZE, /* an axis */
	TEXTURE_FACT, /* a word of union hopper_texture_facts */
	SURFACE_LOAD,
	SURFACE_STORE,
	SURFACE_REDUCE, /* an enum surface_reduction */
};

enum surface_reduction {
	SURFACE_ADD,
	SURFACE_MIN,
	SURFACE_MAX,
	SURFACE_AND,
	SURFACE_OR,
};

enum surface_bounds {
	SURFACE_TRAP,
	SURFACE_CLAMP,
	SURFACE_ZERO,
};

union texture_op {
	u64 word;
	struct {
		u8 action, detail;
		u8 axes; /* 3 for a cube */
		u8 size, count; /* a surface's data is @count rows of @size bytes, at most 4 */
		u8 bounds;
		bool cube : 1, layered : 1, level : 1, gradients : 1, offsets : 1;
		bool halves : 1; /* the results are 16-bit floats */
		bool formatted : 1, is_signed : 1;
	};
};

/* For each lane in @mask. Rows are @row_words apart, which is a multiple of 8. */
void ptx_rt_texture(struct ptx_context *context, u64 op, u64 first_thread, u64 mask, u32 *rows,
		    u64 row_words);

#endif
