// SPDX-License-Identifier: MIT
/*
 * Images. A read-only one is read through its textures, and the others use its surface. Every kind
 * of image becomes a word, every coordinate a place of three, and every colour four words of bits.
 */
#include "libgpu/opencl/builtins/builtins.h"
#include "libgpu/opencl/image_word.h"

enum geometry {
	LINE, /* of a buffer */
	PLANE,
	PLANES,
	VOLUME,
};

#define WORD(handle) ((ulong)__builtin_astype(handle, global void *))
#define FIELD(word, name, next) ((word) >> name & ((1ul << (next - name)) - 1))
#define TEXTURES(word) FIELD(word, IMAGE_TEXTURES, IMAGE_SURFACE)
#define SURFACE(word) FIELD(word, IMAGE_SURFACE, IMAGE_ORDER)
#define ORDER(word) ((int)FIELD(word, IMAGE_ORDER, IMAGE_TYPE) + CLK_R)
#define TYPE(word) ((int)FIELD(word, IMAGE_TYPE, IMAGE_LAYERS) + CLK_SNORM_INT8)
#define LAYERS(word) ((int)((word) >> IMAGE_LAYERS))

/* The compiler calls this for a sampler that the program spells out. */
__attribute__((always_inline)) constant void *__translate_sampler_initializer(int bits)
{
	return (constant void *)(ulong)sampler_index(bits & CLK_NORMALIZED_COORDS_TRUE,
						     bits / CLK_ADDRESS_CLAMP_TO_EDGE % 8,
						     bits & CLK_FILTER_LINEAR);
}

/* PTX has to be told whether results are floats, but the hardware goes by the image. */
#define TEX(text, ...) \
	__asm__("tex." text ";" : "=r"(r), "=r"(g), "=r"(b), "=r"(a) : "l"(texture), __VA_ARGS__)

HELPER uint4 sample(enum geometry geometry, ulong word, uint sampler, float3 at)
{
	ulong texture = TEXTURES(word) + sampler;
	uint r, g, b, a;

	if (geometry == PLANE)
		TEX("2d.v4.u32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}]", "f"(at.x), "f"(at.y));
	else if (geometry == PLANES)
		TEX("a2d.v4.u32.f32 {%0, %1, %2, %3}, [%4, {%7, %5, %6, %6}]", "f"(at.x), "f"(at.y),
		    "r"((uint)at.z));
	else
		TEX("3d.v4.u32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}]", "f"(at.x), "f"(at.y),
		    "f"(at.z));
	return (uint4)(r, g, b, a);
}

HELPER uint4 fetch(enum geometry geometry, ulong word, int3 at)
{
	ulong texture = TEXTURES(word);
	uint r, g, b, a;

	if (geometry != LINE)
		return sample(geometry, word, 0, (float3)(at.x, at.y, at.z) + 0.5f);
	TEX("1d.v4.u32.s32 {%0, %1, %2, %3}, [%4, {%5}]", "r"(at.x));
	return (uint4)(r, g, b, a);
}

HELPER float layer(ulong word, float index)
{
	return __builtin_fminf(__builtin_fmaxf(__builtin_rintf(index), 0), LAYERS(word) - 1);
}

HELPER float row(ulong word, uint sampler, float index)
{
	return (layer(word, index) + 0.5f) *
	       (sampler >= SAMPLER_NORMALIZED ? 1.0f / LAYERS(word) : 1);
}

/* An instruction for the geometry, with its place between two pieces of text. */
#define ON_SURFACE(op, before, after, x, ...)                                                    \
	do {                                                                                     \
		if (geometry == LINE)                                                            \
			ACCESS(op ".1d" before "[%4, {%5}]" after, x, __VA_ARGS__);              \
		else if (geometry == PLANE)                                                      \
			ACCESS(op ".2d" before "[%4, {%5, %6}]" after, x, __VA_ARGS__);          \
		else if (geometry == PLANES)                                                     \
			ACCESS(op ".a2d" before "[%4, {%7, %5, %6, %6}]" after, x, __VA_ARGS__); \
		else                                                                             \
			ACCESS(op ".3d" before "[%4, {%5, %6, %7, %7}]" after, x, __VA_ARGS__);  \
	} while (0)
#define ACCESS(text, place, ...)                              \
	__asm__ volatile(text ";"                             \
			 : "+r"(r), "+r"(g), "+r"(b), "+r"(a) \
			 : "l"(SURFACE(word)), "r"(place), "r"(at.y), "r"(at.z))

#define COMPONENTS(a, b, c, d) (uint4)(color.s##a, color.s##b, color.s##c, color.s##d)
#define TO_CHANNELS(order, channels, components, sources) \
	case CLK_##order:                                 \
		return COMPONENTS components;

HELPER uint4 to_channels(ulong word, uint4 color)
{
	switch (ORDER(word)) {
		IMAGE_ORDERS(TO_CHANNELS)
	}
	return color;
}

HELPER void store(enum geometry geometry, ulong word, int3 at, uint4 color)
{
	uint4 channels = ORDER(word) == CLK_RGBA ? color : to_channels(word, color);
	uint r = channels.x, g = channels.y, b = channels.z, a = channels.w;

	ON_SURFACE("sust.p", ".v4.b32.zero ", ", {%0, %1, %2, %3}", at.x);
}

enum kind {
	SNORM,
	UNORM,
	SINT,
	UINT,
	FLOAT,
};

HELPER uint convert(enum kind kind, uint bits, uint4 raw, uint channel)
{
	uint4 words = bits == 32 ? raw : bits == 16 ? raw.xxyy : raw.xxxx;
	uint high = words[channel] << (32 - bits - channel * bits % 32), most = ~0u >> (32 - bits);
	uint whole = high >> (32 - bits);
	int number = (int)high >> (32 - bits);
	ushort half_bits = whole;

	if (kind == SNORM)
		return as_uint(__builtin_fmaxf(__nvvm_div_rn_f(number, most / 2), -1));
	if (kind == UNORM)
		return as_uint(__nvvm_div_rn_f(whole, most));
	if (kind == FLOAT && bits == 16)
		return as_uint(vload_half(0, (half *)&half_bits));
	return kind == SINT ? number : whole;
}

#define DESCRIBE_TYPE(type, its_kind, its_bits) \
	case CLK_##type:                        \
		kind = its_kind;                \
		bits = its_bits;                \
		break;
#define COUNT_CHANNELS(order, channels, ...) ORDER(word) == CLK_##order ? channels:
#define SOURCE_0 raw.x
#define SOURCE_1 raw.y
#define SOURCE_2 raw.z
#define SOURCE_3 raw.w
#define SOURCE_Z 0
#define SOURCE_O (kind == SINT || kind == UINT ? 1 : as_uint(1.0f))
#define SOURCES(r, g, b, a) (uint4)(SOURCE_##r, SOURCE_##g, SOURCE_##b, SOURCE_##a)
#define FROM_CHANNELS(order, channels, components, sources) \
	case CLK_##order:                                   \
		return SOURCES sources;

/* A texture would not see the kernel's own writes, and a surface gives only bytes. */
static __attribute__((noinline)) uint4 load(enum geometry geometry, ulong word, int3 at)
{
	uint r = 0, g = 0, b = 0, a = 0, bits = 32, size;
	enum kind kind = FLOAT;
	uint4 raw;

	switch (TYPE(word)) {
		IMAGE_TYPES(DESCRIBE_TYPE)
	}
	size = (IMAGE_ORDERS(COUNT_CHANNELS) 4) * bits / 8;
	if (size == 16)
		ON_SURFACE("suld.b", ".v4.b32.zero {%0, %1, %2, %3}, ", "", at.x * 16);
	else if (size == 8)
		ON_SURFACE("suld.b", ".v2.b32.zero {%0, %1}, ", "", at.x * 8);
	else if (size == 4)
		ON_SURFACE("suld.b", ".b32.zero {%0}, ", "", at.x * 4);
	else if (size == 2)
		ON_SURFACE("suld.b", ".b16.zero {%0}, ", "", at.x * 2);
	else
		ON_SURFACE("suld.b", ".b8.zero {%0}, ", "", at.x);
	raw = (uint4)(r, g, b, a);
	raw = (uint4)(convert(kind, bits, raw, 0), convert(kind, bits, raw, 1),
		      convert(kind, bits, raw, 2), convert(kind, bits, raw, 3));
	switch (ORDER(word)) {
		IMAGE_ORDERS(FROM_CHANNELS)
	}
	return raw;
}

/* @place is made of `at`, and for a sampler, of `word` and `index` too. */
#define SAMPLED(suffix, T, image, geometry, coordinate, place)                                    \
	BUILTIN T read_image##suffix(read_only image handle, sampler_t sampler, coordinate given) \
	{                                                                                         \
		ulong word = WORD(handle);                                                        \
		uint index = (ulong)__builtin_astype(sampler, constant void *);                   \
		__auto_type at = to_real(given);                                                  \
                                                                                                  \
		return as_##T(sample(geometry, word, index, (float3)place));                      \
	}
#define UNSAMPLED(suffix, T, image, geometry, coordinate, place)             \
	BUILTIN T read_image##suffix(read_only image handle, coordinate at)  \
	{                                                                    \
		return as_##T(fetch(geometry, WORD(handle), (int3)place));   \
	}                                                                    \
	BUILTIN T read_image##suffix(read_write image handle, coordinate at) \
	{                                                                    \
		return as_##T(load(geometry, WORD(handle), (int3)place));    \
	}                                                                    \
	WRITE(suffix, T, write_only image, geometry, coordinate, place)      \
	WRITE(suffix, T, read_write image, geometry, coordinate, place)
#define WRITE(suffix, T, image, geometry, coordinate, place)                   \
	BUILTIN void write_image##suffix(image handle, coordinate at, T color) \
	{                                                                      \
		store(geometry, WORD(handle), (int3)place, as_uint4(color));   \
	}

/* A whole coordinate is the near edge of an element, which a nearest filter takes for it. */
#define TO_REAL(n)                          \
	HELPER float##n to_real(float##n x) \
	{                                   \
		return x;                   \
	}                                   \
	HELPER float##n to_real(int##n x)   \
	{                                   \
		return convert_float##n(x); \
	}
TO_REAL()
TO_REAL(2)
TO_REAL(4)

#define SHAPE(suffix, T, image, geometry, n, whole, real)    \
	UNSAMPLED(suffix, T, image, geometry, int##n, whole) \
	SAMPLED(suffix, T, image, geometry, int##n, real)    \
	SAMPLED(suffix, T, image, geometry, float##n, real)
#define COLOR(suffix, T)                                                                        \
	UNSAMPLED(suffix, T, image1d_buffer_t, LINE, int, (at, 0, 0))                           \
	SHAPE(suffix, T, image1d_t, PLANE, , (at, 0, 0), (at, 0.5f, 0))                         \
	SHAPE(suffix, T, image1d_array_t, PLANE, 2, (at, 0), (at.x, row(word, index, at.y), 0)) \
	SHAPE(suffix, T, image2d_t, PLANE, 2, (at, 0), (at, 0))                                 \
	SHAPE(suffix, T, image2d_array_t, PLANES, 4, (at.xyz), (at.xy, layer(word, at.z)))      \
	SHAPE(suffix, T, image3d_t, VOLUME, 4, (at.xyz), (at.xyz))
COLOR(f, float4)
COLOR(i, int4)
COLOR(ui, uint4)

#define SIZE(axis)                                                                         \
	HELPER int axis(ulong word)                                                        \
	{                                                                                  \
		int size;                                                                  \
                                                                                           \
		__asm__("txq." #axis ".b32 %0, [%1];" : "=r"(size) : "l"(TEXTURES(word))); \
		return size;                                                               \
	}
SIZE(width)
SIZE(height)
SIZE(depth)

#define QUERY(T, name, image, ...)               \
	BUILTIN T get_image_##name(image handle) \
	{                                        \
		ulong word = WORD(handle);       \
                                                 \
		return (T)(__VA_ARGS__);         \
	}
#define ANY_QUERIES(image)                            \
	QUERY(int, width, image, width(word))         \
	QUERY(int, channel_order, image, ORDER(word)) \
	QUERY(int, channel_data_type, image, TYPE(word))
#define PLANE_QUERIES(image)                    \
	ANY_QUERIES(image)                      \
	QUERY(int, height, image, height(word)) \
	QUERY(int2, dim, image, width(word), height(word))
#define QUERIES(access)                                                               \
	ANY_QUERIES(access image1d_buffer_t)                                          \
	ANY_QUERIES(access image1d_t)                                                 \
	ANY_QUERIES(access image1d_array_t)                                           \
	PLANE_QUERIES(access image2d_t)                                               \
	PLANE_QUERIES(access image2d_array_t)                                         \
	ANY_QUERIES(access image3d_t)                                                 \
	QUERY(int, height, access image3d_t, height(word))                            \
	QUERY(int, depth, access image3d_t, depth(word))                              \
	QUERY(int4, dim, access image3d_t, width(word), height(word), depth(word), 0) \
	QUERY(size_t, array_size, access image1d_array_t, LAYERS(word))               \
	QUERY(size_t, array_size, access image2d_array_t, LAYERS(word))
QUERIES(read_only)
QUERIES(write_only)
QUERIES(read_write)
