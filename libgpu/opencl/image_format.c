// SPDX-License-Identifier: MIT
#include "libgpu/opencl/image.h"

#define SOURCE_0 GPU_SOURCE_FIRST
#define SOURCE_1 GPU_SOURCE_SECOND
#define SOURCE_2 GPU_SOURCE_THIRD
#define SOURCE_3 GPU_SOURCE_FOURTH
#define SOURCE_Z GPU_SOURCE_ZERO
#define SOURCE_O GPU_SOURCE_ONE
#define SOURCES(r, g, b, a) { SOURCE_##r, SOURCE_##g, SOURCE_##b, SOURCE_##a }
#define LIST(...) { __VA_ARGS__ }
#define ORDER(order, count, components, sources) \
	{ { .image_channel_order = CL_##order }, \
	  { .channels = count },                 \
	  LIST components,                       \
	  SOURCES sources },
#define TYPE(type, kind, bits) { CL_##type, GPU_CHANNEL_##kind, bits },

static const struct image_format orders[] = { IMAGE_ORDERS(ORDER) };
static const struct type {
	cl_channel_type name;
	u8 kind, bits;
} types[] = { IMAGE_TYPES(TYPE) };

static bool is_srgb(cl_channel_order order)
{
	return order >= CL_sRGB && order <= CL_sBGRA;
}

/* Whether the specification has such a format. */
static bool is_valid(cl_image_format name)
{
	cl_channel_order order = name.image_channel_order;
	cl_channel_type type = name.image_channel_data_type;
	bool packed = type >= CL_UNORM_SHORT_565 && type <= CL_UNORM_INT_101010;
	bool integer = type >= CL_SIGNED_INT8 && type <= CL_UNSIGNED_INT32;

	if (order < CL_R || order > CL_ABGR || type < CL_SNORM_INT8 ||
	    type > CL_UNORM_INT_101010_2 || packed != (order == CL_RGB || order == CL_RGBx))
		return false;
	if (type == CL_UNORM_INT_101010_2)
		return order == CL_RGBA;
	if (order == CL_BGRA || order == CL_ARGB || order == CL_ABGR)
		return type == CL_SNORM_INT8 || type == CL_UNORM_INT8 || type == CL_SIGNED_INT8 ||
		       type == CL_UNSIGNED_INT8;
	if (is_srgb(order))
		return type == CL_UNORM_INT8;
	return !integer || (order != CL_INTENSITY && order != CL_LUMINANCE);
}

/* Kernels cannot write sRGB. */
static bool combine(size_t index, cl_mem_object_type shape, cl_mem_flags flags,
		    struct image_format *format)
{
	const struct type *type = &types[index % ARRAY_SIZE(types)];

	*format = orders[index / ARRAY_SIZE(types)];
	format->name.image_channel_data_type = type->name;
	format->native.type = type->kind;
	format->native.bits = type->bits;
	if (!is_srgb(format->name.image_channel_order))
		return is_valid(format->name);
	format->native.type = GPU_CHANNEL_SRGB;
	return is_valid(format->name) && shape != CL_MEM_OBJECT_IMAGE1D_BUFFER &&
	       !(flags & (CL_MEM_WRITE_ONLY | CL_MEM_READ_WRITE | CL_MEM_KERNEL_READ_AND_WRITE));
}

cl_int image_format_find(const cl_image_format *name, cl_mem_object_type type, cl_mem_flags flags,
			 struct image_format *format)
{
	if (!name || !is_valid(*name))
		return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
	for (size_t i = 0; i < ARRAY_SIZE(orders) * ARRAY_SIZE(types); i++)
		if (orders[i / ARRAY_SIZE(types)].name.image_channel_order ==
			    name->image_channel_order &&
		    types[i % ARRAY_SIZE(types)].name == name->image_channel_data_type &&
		    combine(i, type, flags, format))
			return CL_SUCCESS;
	return CL_IMAGE_FORMAT_NOT_SUPPORTED;
}

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
				  cl_uint room, cl_image_format *formats, cl_uint *count_ret)
{
	struct image_format format;
	cl_uint count = 0;

	if (!object_is(context, OBJECT_CONTEXT))
		return CL_INVALID_CONTEXT;
	if (mem_check_flags(flags & ~CL_MEM_KERNEL_READ_AND_WRITE, NULL) == CL_INVALID_VALUE ||
	    type < CL_MEM_OBJECT_IMAGE2D || type > CL_MEM_OBJECT_IMAGE1D_BUFFER ||
	    (formats && !room))
		return CL_INVALID_VALUE;
	for (size_t i = 0; i < ARRAY_SIZE(orders) * ARRAY_SIZE(types); i++)
		if (combine(i, type, flags, &format) && count++ < room && formats)
			formats[count - 1] = format.name;
	if (count_ret)
		*count_ret = count;
	return CL_SUCCESS;
}
