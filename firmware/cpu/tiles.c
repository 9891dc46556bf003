// SPDX-License-Identifier: MIT
#include "firmware/cpu/tiles.h"

#include "firmware/cpu/arena.h"

/* No array is larger, and within these no size overflows. */
enum {
	MAX_WIDTH = 1 << 22,
	MAX_ROWS = 1 << 17,
	MAX_PLANES = 1 << 15,
	MAX_BLOCK_LOG2 = 5,
};

struct end {
	bool pitched;
	u64 address;
	u32 pitch, block, width, rows, planes, plane, x, y;
};

#define END(channel, side)                                                                \
	((struct end){ HOPPER_GET(COPY_##side##_PITCH_LAYOUT, regs[REG_COPY_LAUNCH]),     \
		       CHANNEL_PAIR(channel, COPY_##side), regs[REG_COPY_##side##_PITCH], \
		       regs[REG_COPY_##side##_BLOCK], regs[REG_COPY_##side##_WIDTH],      \
		       regs[REG_COPY_##side##_ROWS], regs[REG_COPY_##side##_PLANES],      \
		       regs[REG_COPY_##side##_PLANE], regs[REG_COPY_##side##_X],          \
		       regs[REG_COPY_##side##_Y] })

static void read_end(struct end end, u64 length, u64 lines, struct tiles *tiles)
{
	struct hopper_image *image = &tiles->image;

	if (end.pitched) {
		image->row_pitch = end.pitch;
		image->address = (u64)arena_range(end.address, (lines - 1) * end.pitch + length);
		return;
	}
	*tiles = (struct tiles){ { .tiled = true,
				   .height_log2 = HOPPER_GET(TARGET_BLOCK_HEIGHT_LOG2, end.block),
				   .depth_log2 = HOPPER_GET(TARGET_BLOCK_DEPTH_LOG2, end.block) },
				 end.x,
				 end.y };
	command_require(HOPPER_GET(TARGET_GOB_HEIGHT, end.block) == HOPPER_GOB_OF_8_ROWS &&
			image->height_log2 <= MAX_BLOCK_LOG2 &&
			image->depth_log2 <= MAX_BLOCK_LOG2 &&
			end.address % HOPPER_TEXTURE_ALIGN == 0);
	command_require(end.width <= MAX_WIDTH && end.rows <= MAX_ROWS &&
			end.planes <= MAX_PLANES && range_fits(end.x, length, end.width) &&
			range_fits(end.y, lines, end.rows) && end.plane < end.planes);
	hopper_image_pitch(image, end.width, end.rows);
	image->address = (u64)arena_range(end.address, ((end.plane >> image->depth_log2) + 1) *
							       image->slab_pitch) +
			 hopper_image_z(image, end.plane);
}

bool tiles_read(const struct channel *channel, u64 lines, struct tiles *target,
		struct tiles *source)
{
	const u32 *regs = channel->regs;
	struct end to = END(channel, TARGET), from = END(channel, SOURCE);

	if (to.pitched && from.pitched)
		return false;
	read_end(to, regs[REG_COPY_LINE_LENGTH], lines, target);
	read_end(from, regs[REG_COPY_LINE_LENGTH], lines, source);
	return true;
}

static u32 run_at(const struct tiles *tiles, u32 x)
{
	return HOPPER_GOB_RUN - (tiles->image.tiled ? (tiles->x + x) % HOPPER_GOB_RUN : 0);
}

void tiles_move(const struct tiles *target, const struct tiles *source, u32 x, u32 line, u32 size)
{
	const struct tiles to = *target, from = *source;
	u64 to_row = hopper_image_at(&to.image, 0, to.y + line, 0);
	u64 from_row = hopper_image_at(&from.image, 0, from.y + line, 0);

	for (u32 end = x + size, run; x < end; x += run) {
		void *a = (void *)(to_row + hopper_image_x(&to.image, to.x + x));
		const void *b = (void *)(from_row + hopper_image_x(&from.image, from.x + x));

		run = min_u64(end - x, min_u64(run_at(&to, x), run_at(&from, x)));
		if (run == HOPPER_GOB_RUN)
			memmove(a, b, HOPPER_GOB_RUN);
		else
			memmove(a, b, run);
	}
}
