// SPDX-License-Identifier: MIT
#include "libgpu/util/texel.h"

#include <immintrin.h>

__attribute__((target("f16c"))) static u16 to_half(float value)
{
	return _cvtss_sh(value, _MM_FROUND_TO_NEAREST_INT);
}

/* x to the power of 2.4 is x squared times its fifth root, which Newton's method finds. */
float texel_from_srgb(float code)
{
	double base = (code / 255 + 0.055) / 1.055, square = base * base, root = 0.3 + 0.7 * base;

	if (code / 255 <= 0.04045)
		return code / 255 / 12.92f;
	for (int i = 0; i < 5; i++)
		root = (4 * root + square / (root * root * root * root)) / 5;
	return (float)(square * root);
}

u8 texel_to_srgb(float linear)
{
	u32 code = 0;

	for (u32 step = 128; step; step /= 2)
		if (linear >= texel_from_srgb((float)(code + step) - 0.5f))
			code += step;
	return code;
}

/* A NaN gives 0. */
static s32 scale(float value, float least, u32 one)
{
	float clamped = value > 1 ? 1 : value > least ? value : value <= least ? least : 0;

	return _mm_cvtsd_si32(_mm_set_sd((double)clamped * one));
}

static u32 pack_channel(gpu_format format, const union texel *texel, u32 i)
{
	u32 most = UINT32_MAX >> (32 - texel_channel_bits(format, i));
	s32 half = (s32)(most / 2), value = texel->integer[i];

	switch (format.type) {
	case GPU_CHANNEL_UINT:
		return min_u64(texel->bits[i], most);
	case GPU_CHANNEL_SINT:
		return (value > half ? half : value < -half - 1 ? -half - 1 : value) & most;
	case GPU_CHANNEL_SNORM:
		return scale(texel->real[i], -1, half) & most;
	case GPU_CHANNEL_FLOAT:
		return format.bits == 16 ? to_half(texel->real[i]) : texel->bits[i];
	default:
		return format.type == GPU_CHANNEL_SRGB && i < 3 ? texel_to_srgb(texel->real[i]) :
								  scale(texel->real[i], 0, most);
	}
}

void texel_pack(gpu_format format, const union texel *texel, void *to)
{
	u32 words[4] = { 0 };

	for (u32 i = 0; i < format.channels; i++)
		words[i * format.bits / 32] |= pack_channel(format, texel, i)
					       << i * format.bits % 32;
	memcpy(to, words, gpu_format_size(format));
}
