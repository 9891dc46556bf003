/* SPDX-License-Identifier: MIT */
/* An element of a texture, to and from the four words that a kernel sees. */
#ifndef LIBGPU_UTIL_TEXEL_H
#define LIBGPU_UTIL_TEXEL_H

#include <gpu/texture.h>

#include "libgpu/util/util.h"

union texel {
	float real[4];
	u32 bits[4];
	s32 integer[4];
};

/* The format is a valid one. Values saturate, and round to nearest. */
void texel_pack(gpu_format format, const union texel *texel, void *to);

/* Channels that the format lacks are zero. */
void texel_unpack(gpu_format format, const void *from, union texel *texel);

u8 texel_to_srgb(float linear);
u16 texel_to_half(float value);

#endif
