/* SPDX-License-Identifier: MIT */
/* What the texture unit's files share: a decoded header and sampler, and eight lanes' operands. */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_VIEW_H
#define FIRMWARE_CPU_PTX_RUNTIME_VIEW_H

#include <immintrin.h>

#include "firmware/cpu/ptx/runtime/texture.h"
#include "libgpu/util/texel.h"
#include "uapi/hopper_texture.h"

#define CUBE_FACES 6
#define LANES 8

/* A comparison gives -1 or 0 in each lane. */
typedef s32 ints __attribute__((vector_size(LANES * 4), aligned(4)));
typedef u32 uints __attribute__((vector_size(LANES * 4), aligned(4)));
typedef float reals __attribute__((vector_size(LANES * 4), aligned(4)));

#define CONVERT(value, type) __builtin_convertvector(value, type)
#define ALL(value) ((ints){} + (s32)(value))

static inline ints choose(ints mask, ints yes, ints no)
{
	return (mask & yes) | (~mask & no);
}

static inline u32 lane_bits(ints mask)
{
	return _mm256_movemask_ps((__m256)mask);
}

/* Take from @left the lanes whose @values equal that of its first, which is returned. */
static inline s32 take_alike(ints *left, ints values, ints *taken)
{
	s32 value = values[__builtin_ctz(lane_bits(*left))];

	*taken = *left & (values == value);
	*left &= ~*taken;
	return value;
}

/* The bits of each channel. */
struct texels {
	ints channels[4];
};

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

struct lanes {
	u32 *rows;
	u64 row_words;
};

static inline ints *lanes_row(struct lanes lanes, u32 row)
{
	return (ints *)&lanes.rows[row * lanes.row_words];
}

/* Of the first lane. */
static inline u32 *lane_word(struct lanes lanes, u32 row)
{
	return (u32 *)lanes_row(lanes, row);
}

/* @x counts bytes. */
static inline void *view_pointer(const struct view *view, const struct level *level, u32 x, u32 y,
				 u32 z)
{
	return view->arena + (hopper_image_at(&level->image, x, y, z) & PTX_ARENA_MASK);
}

/* elements.c. Lanes that are not @active get zeros, as do channels that the format lacks. */
void elements_read(const struct view *view, const struct level *level, const ints at[3],
		   ints active, struct texels *texels);

/* sample.c: tex and tld4, before the channels are picked. */
void texture_sample(const struct view *view, union texture_op op, struct lanes lanes, ints active,
		    struct texels *result);
void texture_fetch(const struct view *view, union texture_op op, struct lanes lanes, ints active,
		   struct texels *result);
void texture_gather(const struct view *view, union texture_op op, struct lanes lanes, ints active,
		    struct texels corners[4]);

/* surface.c, for the first lane. False if it must trap. */
bool surface_access(const struct view *view, union texture_op op, struct lanes lane);

#endif
