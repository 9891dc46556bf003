// SPDX-License-Identifier: MIT
/* Arrays. The tag of each holds the flags that it was made with. */
#include "libgpu/cuda/driver/array.h"

#define FORMAT(name, type, bits, channels)                 \
	{                                                  \
		CU_AD_FORMAT_##name,                       \
		{                                          \
			GPU_CHANNEL_##type, bits, channels \
		}                                          \
	}
#define NORMALIZED(type, bits)                                                                    \
	FORMAT(type##_INT##bits##X1, type, bits, 1), FORMAT(type##_INT##bits##X2, type, bits, 2), \
		FORMAT(type##_INT##bits##X4, type, bits, 4)

/* Those with no channels take any number. */
static const struct {
	CUarray_format name;
	gpu_format format;
} formats[] = {
	FORMAT(UNSIGNED_INT8, UINT, 8, 0),
	FORMAT(UNSIGNED_INT16, UINT, 16, 0),
	FORMAT(UNSIGNED_INT32, UINT, 32, 0),
	FORMAT(SIGNED_INT8, SINT, 8, 0),
	FORMAT(SIGNED_INT16, SINT, 16, 0),
	FORMAT(SIGNED_INT32, SINT, 32, 0),
	FORMAT(HALF, FLOAT, 16, 0),
	FORMAT(FLOAT, FLOAT, 32, 0),
	NORMALIZED(UNORM, 8),
	NORMALIZED(UNORM, 16),
	NORMALIZED(SNORM, 8),
	NORMALIZED(SNORM, 16),
	FORMAT(UNORM_INT_101010_2, UNORM, 10, 4),
};

CUresult array_format(CUarray_format format, unsigned int channels, gpu_format *result)
{
	if (format >= CU_AD_FORMAT_BC1_UNORM && format <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar)
		return heddle_unsupported("a block-compressed or video format");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*result = formats[i].format;
		if (formats[i].name == format && (result->channels ?: channels) == channels &&
		    (channels == 1 || channels == 2 || channels == 4)) {
			result->channels = channels;
			return CUDA_SUCCESS;
		}
	}
	return CUDA_ERROR_INVALID_VALUE;
}

static CUarray_format format_name(gpu_format format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].format.type == format.type &&
		    formats[i].format.bits == format.bits &&
		    (formats[i].format.channels ?: format.channels) == format.channels)
			return formats[i].name;
	return 0;
}

static CUresult check_flags(const CUDA_ARRAY3D_DESCRIPTOR *desc)
{
	const unsigned int known = CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST |
				   CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_TEXTURE_GATHER |
				   CUDA_ARRAY3D_COLOR_ATTACHMENT;
	const unsigned int lacking = CUDA_ARRAY3D_DEPTH_TEXTURE | CUDA_ARRAY3D_SPARSE |
				     CUDA_ARRAY3D_DEFERRED_MAPPING |
				     CUDA_ARRAY3D_VIDEO_ENCODE_DECODE;
	unsigned int flags = desc->Flags;

	if (flags & ~(known | lacking) || (flags & CUDA_ARRAY3D_LAYERED && !desc->Depth) ||
	    (flags & CUDA_ARRAY3D_TEXTURE_GATHER && (!desc->Height || desc->Depth)) ||
	    (flags & CUDA_ARRAY3D_CUBEMAP && !(flags & CUDA_ARRAY3D_LAYERED) && desc->Depth != 6))
		return CUDA_ERROR_INVALID_VALUE;
	return flags & lacking ? heddle_unsupported("a depth, sparse, deferred or video array") :
				 CUDA_SUCCESS;
}

static CUresult create(void *result, const CUDA_ARRAY3D_DESCRIPTOR *desc, unsigned int levels)
{
	gpu_array_info info = { 0 };
	CUcontext context;
	u64 longest;

	TRY(context_get(&context));
	if (!result || !desc || !desc->Width || (desc->Width | desc->Height | desc->Depth) >> 32)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(array_format(desc->Format, desc->NumChannels, &info.format) ?: check_flags(desc));
	info.width = desc->Width;
	info.height = desc->Height;
	*(desc->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) ? &info.layers :
									&info.depth) = desc->Depth;
	info.cube = desc->Flags & CUDA_ARRAY3D_CUBEMAP;
	info.tag = desc->Flags;
	longest = info.width | info.height | info.depth;
	info.levels = min_u64(levels, 64 - __builtin_clzll(longest));
	return result_of(gpu_capture_guard(NULL) ?: gpu_array_create(context->gpu, &info, result));
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *desc)
{
	return create(array, desc, 0);
}

CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *desc)
{
	if (!desc)
		return CUDA_ERROR_INVALID_VALUE;
	return create(array,
		      &(CUDA_ARRAY3D_DESCRIPTOR){ desc->Width, desc->Height, 0, desc->Format,
						  desc->NumChannels, 0 },
		      0);
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *mipmap, const CUDA_ARRAY3D_DESCRIPTOR *desc,
				unsigned int levels)
{
	return create(mipmap, desc, levels ?: 1);
}

CUresult array_describe(const void *handle, bool mipmap, gpu_array_info *info)
{
	TRY(check_initialized() ?: result_of(gpu_array_describe((gpu_array *)handle, info)));
	return !info->levels == mipmap ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

/* As for other memory, this waits for earlier work and reports its fault. */
static CUresult destroy(void *handle, bool mipmap)
{
	gpu_array_info info;

	TRY(array_describe(handle, mipmap, &info) ?: result_of(gpu_capture_guard(NULL)));
	if (info.whole)
		return CUDA_SUCCESS;
	return result_of(gpu_context_wait(info.context) ?: gpu_array_destroy(handle));
}

CUresult cuArrayDestroy(CUarray array)
{
	return destroy(array, false);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap)
{
	return destroy(mipmap, true);
}

CUresult cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray mipmap, unsigned int level)
{
	gpu_array_info info;

	return array_describe(mipmap, true, &info) ?:
		       result_of(gpu_array_level((gpu_array *)mipmap, level, (gpu_array **)array));
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *desc, CUarray array)
{
	gpu_array_info info;

	TRY(array_describe(array, false, &info));
	return answer(desc, ((CUDA_ARRAY3D_DESCRIPTOR){
				    info.width, info.height, info.depth ?: info.layers,
				    format_name(info.format), info.format.channels, info.tag }));
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *desc, CUarray array)
{
	CUDA_ARRAY3D_DESCRIPTOR whole;

	TRY(cuArray3DGetDescriptor_v2(&whole, array));
	if (whole.Depth)
		return CUDA_ERROR_INVALID_VALUE;
	return answer(desc, ((CUDA_ARRAY_DESCRIPTOR){ whole.Width, whole.Height, whole.Format,
						      whole.NumChannels }));
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format format,
					    unsigned int channels, CUdevice device)
{
	gpu_format unused;
	int most;

	TRY(cuDeviceGetAttribute(&most, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH,
				 device));
	return array_format(format, channels, &unused) ?: answer(width, most);
}
