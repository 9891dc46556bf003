/* SPDX-License-Identifier: MIT */
/*
 * Arrays, textures and surfaces.
 *
 *	gpu_array_create(context, &(gpu_array_info){ .format = { GPU_CHANNEL_UNORM, 8, 4 },
 *						     .width = 640, .height = 480 }, &array);
 *	gpu_array_box(array, 0, 0, 0, &box);
 *	gpu_copy_box(stream, &box, &(gpu_box){ pixels, 640 * 4 }, (gpu_extent){ 640 * 4, 480, 1 });
 *	gpu_texture_create(context, &(gpu_view){ array }, &(gpu_sampler){ .linear = true }, 1,
 *			   &texture);
 *	gpu_launch(stream, kernel, &shape, (void *[]){ &texture, &output });
 *
 * An array is VRAM in the layout that the texture units read fastest. A texture is a number that
 * kernels take as a cudaTextureObject_t, and a surface one that they take as a cudaSurfaceObject_t.
 * All three belong to one context, and are freed with it.
 */
#ifndef GPU_TEXTURE_H
#define GPU_TEXTURE_H

#include <gpu/gpu.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct gpu_array gpu_array;
typedef uint64_t gpu_texture; /* or surface; never 0 */

/* Formats */

typedef enum gpu_channel_type {
	GPU_CHANNEL_UINT, /* 8, 16 or 32 bits */
	GPU_CHANNEL_SINT,
	GPU_CHANNEL_UNORM, /* 8 or 16 bits, read as 0 to 1; or four of 10, 10, 10 and 2 */
	GPU_CHANNEL_SNORM, /* 8 or 16 bits, read as -1 to 1 */
	GPU_CHANNEL_FLOAT, /* 16 or 32 bits */
	GPU_CHANNEL_SRGB, /* 8 bits, of which a texture makes the first three channels linear */
} gpu_channel_type;

typedef struct gpu_format {
	uint8_t type; /* a gpu_channel_type */
	uint8_t bits; /* of the first channel */
	uint8_t channels; /* 1, 2 or 4 */
} gpu_format;

/* The bytes of one element. */
static inline size_t gpu_format_size(gpu_format format)
{
	return (size_t)(format.bits / 8) * format.channels;
}

/* Arrays */

/* Sizes count elements. What an array does not have is 0. */
typedef struct gpu_array_info {
	gpu_format format;
	bool cube; /* each six layers are the faces +x, -x, +y, -y, +z and -z */
	uint32_t width, height, depth;
	uint32_t layers; /* not with a depth */
	uint32_t levels; /* of a mipmap, each half the size of the one before */
	unsigned int tag; /* a number of the caller's */

	/* Only gpu_array_describe() sets these. */
	gpu_context *context;
	gpu_array *whole; /* of which this is a level, or NULL */
	size_t size; /* in bytes */
} gpu_array_info;

/* Create an array. Its contents are undefined. */
gpu_status gpu_array_create(gpu_context *context, const gpu_array_info *info, gpu_array **array);

/* Destroy an array and its levels. Returns at once: work already given to streams may use it. */
gpu_status gpu_array_destroy(gpu_array *array);

gpu_status gpu_array_describe(gpu_array *array, gpu_array_info *info);

/* One level of a mipmap, as an array that lasts as long as the mipmap. */
gpu_status gpu_array_level(gpu_array *mipmap, unsigned int level, gpu_array **array);

/*
 * Make a box for gpu_copy_box() and GPU_WORK_COPY that starts at byte @x of a row and a plane, or
 * layer, of an array. Its members have no other use. In a mipmap, it is in the first level.
 */
gpu_status gpu_array_box(gpu_array *array, size_t x, size_t row, size_t plane, gpu_box *box);

/* The array of such a box, and if @origin is not NULL, the three numbers. NULL for other boxes. */
gpu_array *gpu_box_array(const gpu_box *box, size_t origin[3]);

/* Fill a part of an array with one element, which is read before this returns. */
gpu_status gpu_array_fill(gpu_stream *stream, const gpu_box *to, const void *element,
			  gpu_extent extent);

/* Textures and surfaces */

typedef enum gpu_source {
	GPU_SOURCE_OWN, /* the channel at the same place; if there is none, 0, or 1 for the last */
	GPU_SOURCE_FIRST,
	GPU_SOURCE_SECOND,
	GPU_SOURCE_THIRD,
	GPU_SOURCE_FOURTH,
	GPU_SOURCE_ZERO,
	GPU_SOURCE_ONE,
} gpu_source;

/* What a texture or a surface shows: an array, or else memory that the context's kernels reach. */
typedef struct gpu_view {
	gpu_array *array;
	uint32_t first_level, levels, first_layer, layers; /* a count of 0 takes the rest */

	/* With a height, it is aligned to 32 bytes, as is the pitch. Without, it is only indexed.
	 */
	void *pointer;
	size_t width, height, row_pitch;

	gpu_format format; /* for an array, one of the same size, or zeros for its own */
	uint8_t sources[4]; /* a gpu_source for each result of a texture */
} gpu_view;

/* What lies outside a texture. The last two need normalized coordinates, and clamp without. */
typedef enum gpu_edge {
	GPU_EDGE_CLAMP,
	GPU_EDGE_BORDER,
	GPU_EDGE_WRAP,
	GPU_EDGE_MIRROR,
} gpu_edge;

typedef struct gpu_sampler {
	uint8_t edges[3]; /* a gpu_edge for each axis */
	bool normalized; /* coordinates run from 0 to 1, as they always do in a cube */
	bool linear; /* blend neighbouring elements, which cannot be integers */
	bool blends_levels;
	bool seamless; /* blend across the edges of a cube */
	uint8_t anisotropy; /* the most samples to take, up to 16 */
	float level_bias, min_level, max_level;
	union {
		float real[4];
		uint32_t integer[4];
	} border;
} gpu_sampler;

/*
 * Create a texture for each of @count samplers, with consecutive numbers from @first. Work that
 * streams are given after this call can use them.
 */
gpu_status gpu_texture_create(gpu_context *context, const gpu_view *view,
			      const gpu_sampler *samplers, unsigned int count, gpu_texture *first);

/* Create a surface, through which kernels read and write the view's first level. */
gpu_status gpu_surface_create(gpu_context *context, const gpu_view *view, gpu_texture *surface);

/* Destroy what one of those calls made. Work already given to streams may use it. */
gpu_status gpu_texture_destroy(gpu_context *context, gpu_texture first);

/* Keep bytes of the caller's with a texture or a surface, and read exactly as many back. */
gpu_status gpu_texture_set_note(gpu_context *context, gpu_texture first, const void *note,
				size_t size);
gpu_status gpu_texture_note(gpu_context *context, gpu_texture first, void *note, size_t size);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
