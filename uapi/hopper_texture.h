/* SPDX-License-Identifier: MIT */
/*
 * Textures and surfaces on Hopper. A kernel's handle is an index into two pools that methods name:
 * one of headers, which describe memory, and one of samplers. A third table, which constant bank 0
 * points to, answers the queries that the hardware cannot.
 *
 * An array is block-linear. 64 bytes by 8 rows make a GOB, and a column of GOBs in one or more
 * planes makes a block. Blocks lie in rows, and rows in slabs. Each layer holds all its levels.
 */
#ifndef UAPI_HOPPER_TEXTURE_H
#define UAPI_HOPPER_TEXTURE_H

#include "hopper_methods.h"

#ifdef __CUDACC__
#define HOPPER_INLINE static inline __host__ __device__
#else
#define HOPPER_INLINE static inline
#endif

/* clang-format off */
#define HOPPER_TEXTURE(FIELD, VALUE)						\
	FIELD(TEX_ADDRESS, 56, 0)						\
	FIELD(TEX_BUFFER_WIDTH_MINUS_1, 95, 64)					\
	FIELD(TEX_PITCH_SHIFTED5, 80, 64)					\
	FIELD(TEX_PITCH_LOD_QUALITY, 83, 81)					\
	FIELD(TEX_BLOCK_HEIGHT_LOG2, 69, 67)	/* in GOBs */			\
	FIELD(TEX_BLOCK_DEPTH_LOG2, 72, 70)					\
	FIELD(TEX_BLOCK_LOD_QUALITY, 82, 80)					\
		VALUE(TEX_BEST_LOD, 7)						\
	FIELD(TEX_LEVELS_MINUS_1, 95, 92)					\
	FIELD(TEX_SOURCES, 107, 96)		/* 3 bits for each result */	\
		VALUE(TEX_FROM_ZERO, 0)						\
		VALUE(TEX_FROM_RED, 2)		/* then green, blue, alpha */	\
		VALUE(TEX_FROM_INTEGER_ONE, 6)					\
		VALUE(TEX_FROM_FLOAT_ONE, 7)					\
	FIELD(TEX_DATA_TYPE, 111, 108)						\
		VALUE(TEX_UNORM, 0)						\
		VALUE(TEX_SNORM, 1)						\
		VALUE(TEX_FLOAT, 2)						\
		VALUE(TEX_UINT, 6)						\
		VALUE(TEX_SINT, 7)						\
	FIELD(TEX_COMPONENTS, 118, 112)						\
	FIELD(TEX_LAYOUT, 127, 124)						\
		VALUE(TEX_PITCH, 2)						\
		VALUE(TEX_BLOCK_LINEAR, 3)					\
		VALUE(TEX_BUFFER, 5)		/* has none of what follows */	\
	FIELD(TEX_WIDTH_MINUS_1, 144, 128)					\
	FIELD(TEX_NORMALIZED, 145, 145)						\
	FIELD(TEX_SRGB, 149, 149)						\
	FIELD(TEX_SHAPE, 153, 150)						\
		VALUE(TEX_1D, 0)						\
		VALUE(TEX_2D, 1)						\
		VALUE(TEX_3D, 2)						\
		VALUE(TEX_CUBE, 3)						\
		VALUE(TEX_1D_LAYERS, 4)						\
		VALUE(TEX_2D_LAYERS, 5)						\
		VALUE(TEX_2D_ONE_LEVEL, 7)					\
		VALUE(TEX_CUBE_LAYERS, 8)					\
	FIELD(TEX_SECTOR_PROMOTION, 155, 154)					\
	FIELD(TEX_BORDER_FROM_SAMPLER, 156, 156)				\
	FIELD(TEX_HEIGHT_MINUS_1, 176, 160)					\
	FIELD(TEX_DEPTH_MINUS_1, 191, 177)	/* or layers, or cubes */	\
	FIELD(TEX_FINE_SPREAD, 216, 215)					\
	FIELD(TEX_COARSE_SPREAD, 218, 217)					\
		VALUE(TEX_SPREAD_ONE, 1)					\
		VALUE(TEX_SPREAD_TWO, 2)					\
	FIELD(TEX_FIRST_LEVEL, 227, 224)					\
	FIELD(TEX_LAST_LEVEL, 231, 228)

/* Levels of detail have 8 bits of fraction. */
#define HOPPER_SAMPLER(FIELD, VALUE)						\
	FIELD(SAMPLER_EDGES, 8, 0)		/* 3 bits for each axis */	\
		VALUE(SAMPLER_WRAP, 0)						\
		VALUE(SAMPLER_MIRROR, 1)					\
		VALUE(SAMPLER_CLAMP, 2)						\
		VALUE(SAMPLER_BORDER, 3)					\
	FIELD(SAMPLER_SRGB, 13, 13)						\
	FIELD(SAMPLER_ANISOTROPY, 22, 20)	/* 1, 2, 4, 6, 8, 10, 12, 16 */	\
	FIELD(SAMPLER_MAGNIFY, 34, 32)						\
	FIELD(SAMPLER_MINIFY, 37, 36)						\
		VALUE(SAMPLER_POINT, 1)						\
		VALUE(SAMPLER_LINEAR, 2)					\
		VALUE(SAMPLER_ANISOTROPIC, 3)					\
	FIELD(SAMPLER_LEVELS, 39, 38)						\
		VALUE(SAMPLER_ONE_LEVEL, 1)					\
		VALUE(SAMPLER_NEAREST_LEVEL, 2)					\
		VALUE(SAMPLER_BLEND_LEVELS, 3)					\
	FIELD(SAMPLER_CUBE_EDGES, 41, 40)					\
		VALUE(SAMPLER_SPAN_SEAM, 2)					\
	FIELD(SAMPLER_LOD_BIAS, 56, 44)		/* signed */			\
	FIELD(SAMPLER_MIN_LOD, 75, 64)						\
	FIELD(SAMPLER_MAX_LOD, 87, 76)						\
	FIELD(SAMPLER_SRGB_BORDER_RED, 95, 88)					\
	FIELD(SAMPLER_SRGB_BORDER_GREEN, 115, 108)				\
	FIELD(SAMPLER_SRGB_BORDER_BLUE, 123, 116)

/* FORMAT(TEX_COMPONENTS, channels, bits). With 10 bits, the fourth channel has 2. */
#define HOPPER_TEXEL_FORMATS(FORMAT)						\
	FORMAT(0x1d, 1, 8)	FORMAT(0x18, 2, 8)	FORMAT(0x08, 4, 8)	\
	FORMAT(0x1b, 1, 16)	FORMAT(0x0c, 2, 16)	FORMAT(0x03, 4, 16)	\
	FORMAT(0x0f, 1, 32)	FORMAT(0x04, 2, 32)	FORMAT(0x01, 4, 32)	\
	FORMAT(0x09, 4, 10)
/* clang-format on */

/* A buffer's header has no TEX_SRGB. Its 8-bit components have these codes instead. */
#define HOPPER_BUFFER_SRGB(channels) (0x34 - (channels) / 2)

enum {
	HOPPER_TEXTURE(HOPPER_DEFINE_FIELD, HOPPER_DEFINE_VALUE)
};

enum {
	HOPPER_SAMPLER(HOPPER_DEFINE_FIELD, HOPPER_DEFINE_VALUE)
};

struct hopper_texture {
	__u64 bits[4];
};

struct hopper_sampler {
	__u64 bits[2];
	__u32 border[4];
};

/* Where sm_90 code looks for the answers to txq and suq. The driver chooses the size. */
union hopper_texture_facts {
	struct {
		__u32 unused[3];
		__u32 edges[3]; /* wrap, mirror, OpenGL's clamp, clamp, border */
		__u32 linear, normalized, channel_type, channel_order, layers, levels, samples;
	} texture;
	struct {
		__u32 unused[3];
		__u32 channel_type, channel_order, linear_layout, unused1, layers;
	} surface;
	__u32 words[16];
};

#define HOPPER_TEXTURE_VERSION 1
#define HOPPER_GOB_WIDTH 64
#define HOPPER_GOB_ROWS 8
#define HOPPER_GOB_SIZE 512
#define HOPPER_GOB_RUN 16 /* bytes of a row that lie together */
#define HOPPER_TEXTURE_ALIGN 512
#define HOPPER_PITCH_ALIGN 32
#define HOPPER_MAX_LEVELS 16
#define HOPPER_MAX_BUFFER_WIDTH (1u << 28)

/* One level of an array, with a slab for each layer; or, without @tiled, rows in planes. */
struct hopper_image {
	__u64 address;
	__u64 row_pitch, slab_pitch; /* if @tiled, from one row of blocks to the next */
	__u8 tiled, height_log2, depth_log2;
};

/* Along each axis, a place's offset is a term of its own. @x counts bytes. */
HOPPER_INLINE __u64 hopper_image_x(const struct hopper_image *image, __u32 x)
{
	if (!image->tiled)
		return x;
	return ((__u64)(x >> 6) << (9 + image->height_log2 + image->depth_log2)) + ((x & 32) << 3) +
	       ((x & 16) << 2) + (x & 15);
}

HOPPER_INLINE __u64 hopper_image_y(const struct hopper_image *image, __u32 y)
{
	if (!image->tiled)
		return y * image->row_pitch;
	return (y >> (3 + image->height_log2)) * image->row_pitch +
	       ((y >> 3 & ((1u << image->height_log2) - 1)) << 9) + ((y & 4) << 5) + ((y & 3) << 4);
}

HOPPER_INLINE __u64 hopper_image_z(const struct hopper_image *image, __u32 z)
{
	return (z >> image->depth_log2) * image->slab_pitch +
	       ((__u64)(z & ((1u << image->depth_log2) - 1)) << (9 + image->height_log2));
}

HOPPER_INLINE __u64 hopper_image_at(const struct hopper_image *image, __u32 x, __u32 y, __u32 z)
{
	return image->address + hopper_image_x(image, x) + hopper_image_y(image, y) +
	       hopper_image_z(image, z);
}

/* Set the pitches of a tiled image with this many bytes and rows. */
static inline void hopper_image_pitch(struct hopper_image *image, __u64 width, __u64 rows)
{
	__u64 block_rows = HOPPER_GOB_ROWS << image->height_log2;

	image->row_pitch = (width + HOPPER_GOB_WIDTH - 1) / HOPPER_GOB_WIDTH * HOPPER_GOB_SIZE
			   << (image->height_log2 + image->depth_log2);
	image->slab_pitch = (rows + block_rows - 1) / block_rows * image->row_pitch;
}

static inline __u32 hopper_minify(__u32 size, __u32 level)
{
	return size >> level ?: 1;
}

/*
 * Turn @image, which has an array's address and block size, into that of one level. A block is
 * never twice as high or deep as its level. Returns the size of a layer, with all its @levels.
 */
static inline __u64 hopper_image_level(struct hopper_image *image, const __u32 size[3],
				       __u32 element, __u32 levels, __u32 level)
{
	struct hopper_image each = *image;
	__u64 total = 0, block = 0;

	for (__u32 i = 0; i < levels; i++) {
		__u32 rows = hopper_minify(size[1], i), planes = hopper_minify(size[2], i);

		while (each.height_log2 && rows <= HOPPER_GOB_ROWS * (1u << each.height_log2) / 2)
			each.height_log2--;
		while (each.depth_log2 && planes <= 1u << (each.depth_log2 - 1))
			each.depth_log2--;
		hopper_image_pitch(&each, (__u64)hopper_minify(size[0], i) * element, rows);
		block = block ?: (__u64)HOPPER_GOB_SIZE << (each.height_log2 + each.depth_log2);
		if (i == level) {
			*image = each;
			image->address += total;
		}
		total += (((planes - 1) >> each.depth_log2) + 1) * each.slab_pitch;
	}
	total = (total + block - 1) & -block;
	if (size[2] == 1)
		image->slab_pitch = total;
	return total;
}

#endif
