/* SPDX-License-Identifier: MIT */
/* The copy engine's block-linear ends. */
#ifndef FIRMWARE_CPU_TILES_H
#define FIRMWARE_CPU_TILES_H

#include "firmware/cpu/channel.h"
#include "uapi/hopper_texture.h"

/* One plane. The image's address is a pointer into the arena. */
struct tiles {
	struct hopper_image image;
	u32 x, y;
};

/* Read both ends of a copy of @lines, unless both have a pitch. Faults if they are not valid. */
bool tiles_read(const struct channel *channel, u64 lines, struct tiles *target,
		struct tiles *source);

/* Copy @size bytes from byte @x of one line. */
void tiles_move(const struct tiles *target, const struct tiles *source, u32 x, u32 line, u32 size);

#endif
