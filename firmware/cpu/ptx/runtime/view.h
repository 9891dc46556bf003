/* SPDX-License-Identifier: MIT */
/* What the texture unit's files share: a decoded header and sampler, and one lane's operands. */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_VIEW_H
#define FIRMWARE_CPU_PTX_RUNTIME_VIEW_H

#include "firmware/cpu/ptx/runtime/texture.h"
#include "libgpu/util/texel.h"
#include "uapi/hopper_texture.h"

#define CUBE_FACES 6

struct level {
	struct hopper_image image;
	u32 size[3]; /* the last counts planes or layers, and a cube's faces are layers */
};

/* Any bits at all decode to one whose accesses stay in the arena. */
struct view {
	struct hopper_texture header;
	struct hopper_sampler sampler;
	u8 *arena;
	gpu_format format;
	u32 element;
	bool volume;
	u32 level_count;
	struct level levels[HOPPER_MAX_LEVELS];
};

#define HEADER(view, name) hopper_get((view)->header.bits, HOPPER_TEX_##name)
#define SAMPLER(view, name) hopper_get((view)->sampler.bits, HOPPER_SAMPLER_##name)

struct lane {
	u32 *rows;
	u64 row_words;
};

static inline u32 *lane_word(struct lane lane, u32 row)
{
	return &lane.rows[row * lane.row_words];
}

static inline float lane_real(struct lane lane, u32 row)
{
	return *(float *)lane_word(lane, row);
}

/* @x counts bytes. */
static inline void *view_pointer(const struct view *view, const struct level *level, u32 x, u32 y,
				 u32 z)
{
	return view->arena + (hopper_image_at(&level->image, x, y, z) & PTX_ARENA_MASK);
}

/* sample.c: tex and tld4, before the channels are picked. */
void texture_sample(const struct view *view, union texture_op op, struct lane lane,
		    union texel *result);
void texture_fetch(const struct view *view, union texture_op op, struct lane lane,
		   union texel *result);
void texture_gather(const struct view *view, union texture_op op, struct lane lane,
		    union texel corners[4]);

/* surface.c. False if it must trap. */
bool surface_access(const struct view *view, union texture_op op, struct lane lane);

#endif
