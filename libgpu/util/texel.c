// SPDX-License-Identifier: MIT
#include "libgpu/util/texel.h"

#include <immintrin.h>

static u32 channel_bits(gpu_format format, u32 channel)
{
	return format.bits == 10 && channel == 3 ? 2 : format.bits;
}

__attribute__((target("f16c"))) u16 texel_to_half(float value)
{
	return _cvtss_sh(value, _MM_FROUND_TO_NEAREST_INT);
}

__attribute__((target("f16c"))) static float from_half(u16 bits)
{
	return _cvtsh_ss(bits);
}

/* x to the power of 2.4 is x squared times its fifth root, which Newton's method finds. */
static float from_srgb(float code)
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
		if (linear >= from_srgb((float)(code + step) - 0.5f))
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
	u32 most = UINT32_MAX >> (32 - channel_bits(format, i));
	s32 half = (s32)(most / 2), value = texel->integer[i];

	switch (format.type) {
	case GPU_CHANNEL_UINT:
		return min_u64(texel->bits[i], most);
	case GPU_CHANNEL_SINT:
		return (value > half ? half : value < -half - 1 ? -half - 1 : value) & most;
	case GPU_CHANNEL_SNORM:
		return scale(texel->real[i], -1, half) & most;
	case GPU_CHANNEL_FLOAT:
		return format.bits == 16 ? texel_to_half(texel->real[i]) : texel->bits[i];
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

void texel_unpack(gpu_format format, const void *from, union texel *texel)
{
	u32 words[4] = { 0 };

	memcpy(words, from, gpu_format_size(format));
	*texel = (union texel){ 0 };
	for (u32 i = 0; i < format.channels; i++) {
		u32 spare = 32 - channel_bits(format, i), most = UINT32_MAX >> spare,
		    half = most / 2;
		u32 bits = words[i * format.bits / 32] >> i * format.bits % 32 & most;
		s32 value = (s32)(bits << spare) >> spare;

		if (format.type == GPU_CHANNEL_SINT)
			texel->integer[i] = value;
		else if (format.type == GPU_CHANNEL_UINT || format.bits == 32)
			texel->bits[i] = bits;
		else if (format.type == GPU_CHANNEL_FLOAT)
			texel->real[i] = from_half(bits);
		else if (format.type == GPU_CHANNEL_SNORM)
			texel->real[i] = bits == half + 1 ? -1 : (float)value / (float)half;
		else if (format.type == GPU_CHANNEL_SRGB && i < 3)
			texel->real[i] = from_srgb((float)bits);
		else
			texel->real[i] = (float)bits / (float)most;
	}
}
