// SPDX-License-Identifier: MIT
/* A texture's elements, from memory to the four words that a kernel sees. */
#include "firmware/cpu/ptx/runtime/view.h"

/* Written out for each layout, so that the loop is vectorised. */
static void locate(const struct view *view, const struct level *level, const ints at[3],
		   u64 offsets[LANES])
{
	const struct hopper_image image = level->image;
	const uints x = (uints)at[0] * view->element, y = (uints)at[1], z = (uints)at[2];

	if (!image.tiled)
		for (u32 i = 0; i < LANES; i++)
			offsets[i] = hopper_image_at(&image, x[i], y[i], 0);
	else if (level->size[2] == 1)
		for (u32 i = 0; i < LANES; i++)
			offsets[i] = hopper_image_at(&image, x[i], y[i], 0);
	else
		for (u32 i = 0; i < LANES; i++)
			offsets[i] = hopper_image_at(&image, x[i], y[i], z[i]);
}

static __m128i gather_half(const u8 *base, const u64 *offsets, __m128i active)
{
	__m256i words = _mm256_loadu_si256((const __m256i *)offsets) & (s64)(PTX_ARENA_MASK & -4);

	return _mm256_mask_i64gather_epi32((__m128i){}, (const int *)base, words, active, 1);
}

/* The whole word that each offset lies in. */
static uints gather(const u8 *base, const u64 offsets[LANES], ints active)
{
	return (uints)_mm256_setr_m128i(
		gather_half(base, offsets, _mm256_castsi256_si128((__m256i)active)),
		gather_half(base, offsets + 4, _mm256_extracti128_si256((__m256i)active, 1)));
}

static reals from_halves(uints bits)
{
	return (reals)_mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128((__m256i)bits),
						       _mm256_extracti128_si256((__m256i)bits, 1)));
}

static reals from_srgb(uints codes)
{
	static thread_local float table[256];

	for (u32 code = 0; !table[255]; code++)
		table[code] = texel_from_srgb((float)code);
	return (reals)_mm256_i32gather_ps(table, (__m256i)codes, sizeof(*table));
}

static ints unpack(gpu_format format, const uints words[4], u32 channel)
{
	u32 spare = 32 - texel_channel_bits(format, channel), most = UINT32_MAX >> spare;
	u32 half = most / 2;
	uints high = words[channel * format.bits / 32] << (spare - channel * format.bits % 32);
	ints whole = (ints)(high >> spare), number = (ints)high >> spare;

	if (format.type == GPU_CHANNEL_SINT)
		return number;
	if (format.type == GPU_CHANNEL_UINT || !spare)
		return whole;
	if (format.type == GPU_CHANNEL_FLOAT)
		return (ints)from_halves((uints)whole);
	if (format.type == GPU_CHANNEL_SNORM)
		return (ints)(CONVERT(number - (number < -(s32)half), reals) / (float)half);
	if (format.type == GPU_CHANNEL_SRGB && channel < 3 && format.bits == 8)
		return (ints)from_srgb((uints)whole);
	return (ints)(CONVERT(whole, reals) / (float)most);
}

void elements_read(const struct view *view, const struct level *level, const ints at[3],
		   ints active, struct texels *texels)
{
	u64 offsets[LANES];
	uints words[4];

	locate(view, level, at, offsets);
	for (u32 i = 0; i * sizeof(u32) < view->element; i++)
		words[i] = gather(view->arena + i * sizeof(u32), offsets, active);
	if (view->element < sizeof(u32))
		words[0] >>= ((uints)at[0] * view->element + (u32)level->image.address) % 4 * 8;
	for (u32 i = 0; i < 4; i++)
		texels->channels[i] =
			i < view->format.channels ? unpack(view->format, words, i) : ALL(0);
}
