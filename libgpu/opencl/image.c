// SPDX-License-Identifier: MIT
/* The making of images, and questions about them. */
#include "libgpu/opencl/image.h"

#include <stdckdint.h>

/* False if the description is not one. */
static bool read_size(const cl_image_desc *desc, size_t size[3])
{
	size[0] = desc->image_width;
	size[1] = size[2] = 1;
	switch (desc->image_type) {
	case CL_MEM_OBJECT_IMAGE1D:
	case CL_MEM_OBJECT_IMAGE1D_BUFFER:
		break;
	case CL_MEM_OBJECT_IMAGE1D_ARRAY:
		size[1] = desc->image_array_size;
		break;
	case CL_MEM_OBJECT_IMAGE2D_ARRAY:
		size[2] = desc->image_array_size;
		[[fallthrough]];
	case CL_MEM_OBJECT_IMAGE2D:
		size[1] = desc->image_height;
		break;
	case CL_MEM_OBJECT_IMAGE3D:
		size[1] = desc->image_height;
		size[2] = desc->image_depth;
		break;
	default:
		return false;
	}
	return size[0] && size[1] && size[2] && !desc->num_mip_levels && !desc->num_samples;
}

static bool is_within_limits(cl_mem_object_type type, const size_t size[3])
{
	if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
		return size[0] <= MAX_IMAGE_BUFFER;
	if (type == CL_MEM_OBJECT_IMAGE3D)
		return max_u64(size[0], max_u64(size[1], size[2])) <= MAX_IMAGE_3D;
	return size[0] <= MAX_IMAGE_2D && size[2] <= MAX_IMAGE_LAYERS &&
	       size[1] <= (type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? MAX_IMAGE_LAYERS : MAX_IMAGE_2D);
}

static bool has_slices(cl_mem_object_type type)
{
	return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
	       type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

bool image_pitches(const struct image *image, const size_t region[3], size_t row, size_t slice,
		   struct pitches *pitches)
{
	bool lines = image->mem.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
	size_t width = region[0] * image->element, least;

	row = row ?: width;
	if (row < width || ckd_mul(&least, row, lines ? 1 : region[1]))
		return false;
	slice = slice && has_slices(image->mem.type) ? slice : least;
	pitches->row = lines ? slice : row;
	return slice >= least && !ckd_mul(&pitches->plane, slice, lines ? region[1] : 1) &&
	       !ckd_mul(&least, pitches->plane, region[2]);
}

size_t image_slice_pitch(const struct image *image, struct pitches pitches)
{
	if (image->mem.type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
		return pitches.row;
	return has_slices(image->mem.type) ? pitches.plane : 0;
}

static cl_int set_pitches(struct image *image, const cl_image_desc *desc, bool has_memory)
{
	size_t row = desc->image_row_pitch;
	size_t slice = has_slices(desc->image_type) ? desc->image_slice_pitch : 0;

	image->row_pitch = row ?: image->size[0] * image->element;
	if ((!has_memory && (row || slice)) || row % image->element || slice % image->row_pitch ||
	    !image_pitches(image, image->size, row, slice, &image->pitches))
		return CL_INVALID_IMAGE_DESCRIPTOR;
	image->mem.size = image->pitches.plane * image->size[2];
	return CL_SUCCESS;
}

static cl_int lie_in_buffer(struct image *image, cl_mem buffer)
{
	size_t alignment = IMAGE_ALIGNMENT * image->element;

	image->buffer = buffer;
	if (image->mem.type == CL_MEM_OBJECT_IMAGE2D &&
	    (image->pitches.row % alignment || (u64)buffer->host_pointer % alignment))
		return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
	return image->mem.size > buffer->size ? CL_INVALID_IMAGE_SIZE : CL_SUCCESS;
}

static cl_channel_order without_srgb(cl_channel_order order)
{
	return order == CL_sRGBA ? CL_RGBA : order == CL_sBGRA ? CL_BGRA : order;
}

static cl_int share_elements(struct image *image, const struct image *other)
{
	cl_image_format own = image->format.name, theirs = other->format.name;

	if (memcmp(image->size, other->size, sizeof(image->size)) != 0 ||
	    own.image_channel_data_type != theirs.image_channel_data_type ||
	    without_srgb(own.image_channel_order) != without_srgb(theirs.image_channel_order))
		return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
	image->owner = other->owner;
	image->buffer = other->buffer;
	image->row_pitch = other->row_pitch;
	image->pitches = other->pitches;
	image->mem.size = other->mem.size;
	return CL_SUCCESS;
}

static bool is_valid_parent(cl_context context, const cl_image_desc *desc)
{
	cl_mem parent = desc->mem_object;

	if (!parent)
		return desc->image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER;
	if (!object_is(parent, OBJECT_MEM) || parent->context != context)
		return false;
	if (desc->image_type == CL_MEM_OBJECT_IMAGE2D)
		return parent->type == CL_MEM_OBJECT_IMAGE2D || mem_is_buffer(parent);
	return desc->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER && mem_is_buffer(parent);
}

static cl_int set_up(struct image *image, const cl_image_desc *desc, void *host_pointer)
{
	cl_mem mem = &image->mem, parent = mem->parent;
	cl_int error = set_pitches(image, desc, host_pointer || parent);

	if (error)
		return error;
	if (parent) {
		mem->host_pointer = parent->host_pointer;
		return parent->ops ? share_elements(image, image_of(parent)) :
				     lie_in_buffer(image, parent);
	}
	if (!context_can_allocate(mem->context, image->element * image->size[0] * image->size[1] *
							image->size[2]))
		return CL_MEM_OBJECT_ALLOCATION_FAILURE;
	mem->host_pointer = mem->flags & CL_MEM_USE_HOST_PTR ? host_pointer : NULL;
	return context_error(mem->context, image_storage_create(image, host_pointer));
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
				   cl_mem_flags flags, const cl_image_format *name,
				   const cl_image_desc *desc, void *host_pointer,
				   cl_int *errcode_ret)
{
	cl_int error = mem_check_flags(flags, host_pointer);
	struct image_format format;
	struct image *image;
	size_t size[3];

	if (!object_is(context, OBJECT_CONTEXT))
		error = CL_INVALID_CONTEXT;
	else if (properties && *properties)
		error = CL_INVALID_PROPERTY;
	else if (!error && (!desc || !read_size(desc, size) || !is_valid_parent(context, desc)))
		error = CL_INVALID_IMAGE_DESCRIPTOR;
	else if (!error && !is_within_limits(desc->image_type, size))
		error = CL_INVALID_IMAGE_SIZE;
	else if (!error && desc->mem_object)
		error = mem_inherit_flags(desc->mem_object, &flags);
	flags = flags ?: CL_MEM_READ_WRITE;
	error = error ?: image_format_find(name, desc->image_type, flags, &format);
	if (error)
		return created(NULL, error, errcode_ret);
	image = (struct image *)mem_new(sizeof(*image) +
						context->member_count * sizeof(*image->copies),
					context, desc->image_type, flags, desc->mem_object);
	if (!image)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	image->mem.ops = &image_ops;
	image->mem.has_properties = properties;
	image->format = format;
	image->element = gpu_format_size(format.native);
	image->owner = image;
	memcpy(image->size, size, sizeof(size));
	return object_created(image, set_up(image, desc, host_pointer), errcode_ret);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
		     const cl_image_desc *desc, void *host_pointer, cl_int *errcode_ret)
{
	return clCreateImageWithProperties(context, NULL, flags, format, desc, host_pointer,
					   errcode_ret);
}

/* The calls that have no description blame the size. */
static cl_mem create_older(cl_context context, cl_mem_flags flags, const cl_image_format *format,
			   cl_image_desc desc, void *host_pointer, cl_int *errcode_ret)
{
	cl_int error;
	cl_mem image = clCreateImage(context, flags, format, &desc, host_pointer, &error);

	return created(image, error == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : error,
		       errcode_ret);
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
		       size_t width, size_t height, size_t row_pitch, void *host_pointer,
		       cl_int *errcode_ret)
{
	cl_image_desc desc = { CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = row_pitch };

	return create_older(context, flags, format, desc, host_pointer, errcode_ret);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
		       size_t width, size_t height, size_t depth, size_t row_pitch,
		       size_t slice_pitch, void *host_pointer, cl_int *errcode_ret)
{
	cl_image_desc desc = { CL_MEM_OBJECT_IMAGE3D,
			       width,
			       height,
			       depth > 1 ? depth : 0,
			       .image_row_pitch = row_pitch,
			       .image_slice_pitch = slice_pitch };

	return create_older(context, flags, format, desc, host_pointer, errcode_ret);
}

cl_int clGetImageInfo(cl_mem mem, cl_image_info name, size_t room, void *value, size_t *size)
{
	struct query query = { room, value, size };
	const struct image *image = image_of(mem);

	if (!image)
		return CL_INVALID_MEM_OBJECT;
	switch (name) {
	case CL_IMAGE_FORMAT:
		return answer(query, &image->format.name, sizeof(cl_image_format));
	case CL_IMAGE_ELEMENT_SIZE:
		return ANSWER(query, size_t, image->element);
	case CL_IMAGE_ROW_PITCH:
		return ANSWER(query, size_t, image->row_pitch);
	case CL_IMAGE_SLICE_PITCH:
		return ANSWER(query, size_t, image_slice_pitch(image, image->pitches));
	case CL_IMAGE_WIDTH:
		return ANSWER(query, size_t, image->size[0]);
	case CL_IMAGE_HEIGHT:
		return ANSWER(query, size_t,
			      mem->type < CL_MEM_OBJECT_IMAGE1D ? image->size[1] : 0);
	case CL_IMAGE_DEPTH:
		return ANSWER(query, size_t,
			      mem->type == CL_MEM_OBJECT_IMAGE3D ? image->size[2] : 0);
	case CL_IMAGE_ARRAY_SIZE:
		return ANSWER(query, size_t, image_layers(image));
	case CL_IMAGE_BUFFER:
		return ANSWER(query, cl_mem, mem->parent);
	case CL_IMAGE_NUM_MIP_LEVELS:
	case CL_IMAGE_NUM_SAMPLES:
		return ANSWER(query, cl_uint, 0);
	default:
		return CL_INVALID_VALUE;
	}
}
