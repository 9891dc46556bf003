/* SPDX-License-Identifier: MIT */
/* An element of a texture, from the four words that a kernel sees. */
#ifndef LIBGPU_UTIL_TEXEL_H
#define LIBGPU_UTIL_TEXEL_H

#include <gpu/texture.h>

#include "libgpu/util/util.h"

union texel {
	float real[4];
	u32 bits[4];
	s32 integer[4];
};

static inline u32 texel_channel_bits(gpu_format format, u32 channel)
{
	return format.bits == 10 && channel == 3 ? 2 : format.bits;
}

/* The format is a valid one. Values saturate, and round to nearest. */
void texel_pack(gpu_format format, const union texel *texel, void *to);

u8 texel_to_srgb(float linear);
/* @code runs from 0 to 255. */
float texel_from_srgb(float code);

#endif
