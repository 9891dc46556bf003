/* SPDX-License-Identifier: MIT */
/*
 * An image is an array on each device that has used it, or else rows in the buffer that it was made
 * from. One that was made from another image shows that one's elements in a different order.
 */
#ifndef LIBGPU_OPENCL_IMAGE_H
#define LIBGPU_OPENCL_IMAGE_H

#include <gpu/texture.h>

#include "libgpu/opencl/image_word.h"
#include "libgpu/opencl/opencl.h"

/* In elements. */
enum {
	MAX_IMAGE_2D = 32768,
	MAX_IMAGE_3D = 16384,
	MAX_IMAGE_LAYERS = 2048,
	MAX_IMAGE_BUFFER = 1 << 27,
	IMAGE_ALIGNMENT = 32, /* of the rows of one that is made from a buffer */
};

struct image_format {
	cl_image_format name;
	gpu_format native;
	u8 components[4]; /* of a colour, for each channel */
	u8 sources[4]; /* as in a gpu_view */
};

/* Rows in planes. An array of lines is a row for each. */
struct pitches {
	size_t row, plane;
};

struct image {
	struct _cl_mem mem;
	struct image_format format;
	size_t element, size[3];
	size_t row_pitch; /* as the user counts it */
	struct pitches pitches; /* in the user's memory, or in the buffer */
	cl_mem buffer; /* or NULL */
	struct image *owner; /* of the arrays: itself, or the image that it was made from */

	/* Under mem.lock. */
	u64 current; /* the members whose arrays have its contents */
	struct image_copy {
		gpu_array *array;
		gpu_texture textures, surface;
	} copies[];
};

static inline struct image *image_of(cl_mem mem)
{
	return object_is(mem, OBJECT_MEM) && mem->ops ? (struct image *)mem : NULL;
}

/* 0 unless it is an array of images. */
static inline size_t image_layers(const struct image *image)
{
	if (image->mem.type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
		return image->size[1];
	return image->mem.type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? image->size[2] : 0;
}

/* image_format.c */
cl_int image_format_find(const cl_image_format *name, cl_mem_object_type type, cl_mem_flags flags,
			 struct image_format *format);

/* image.c: check the user's pitches for a @region, of which either may be 0. */
bool image_pitches(const struct image *image, const size_t region[3], size_t row, size_t slice,
		   struct pitches *pitches);

/* As the user counts it: 0 if the image has no slices. */
size_t image_slice_pitch(const struct image *image, struct pitches pitches);

/* image_storage.c. @contents may be NULL. */
extern const struct mem_ops image_ops;
gpu_status image_storage_create(struct image *image, const void *contents);
/* Where an element is on a member that has acquired the image. */
gpu_box image_box(const struct image *image, unsigned int member, const size_t origin[3]);

static inline gpu_extent image_extent(const struct image *image, const size_t region[3])
{
	return (gpu_extent){ region[0] * image->element, region[1], region[2] };
}

/* image_copy.c */
cl_int image_unmap(cl_command_queue queue, const struct mapping *mapping, struct events events);

/* For clSetKernelArg(). */
cl_int image_use(cl_context context, cl_mem mem, cl_kernel_arg_access_qualifier access,
		 struct use *use);
cl_int sampler_put(cl_context context, cl_sampler sampler, void *param);

#endif
