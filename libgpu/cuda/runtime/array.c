// SPDX-License-Identifier: MIT
/* Arrays, and channel descriptors. */
#include "libgpu/cuda/runtime/array.h"

#define FORMAT(name, kind, bits, channels) \
	{ CU_AD_FORMAT_##name, cudaChannelFormatKind##kind, bits, channels }
#define NORMALIZED(type, kind, bits)                                               \
	FORMAT(type##_INT##bits##X1, kind##Normalized##bits##X1, bits, 1),         \
		FORMAT(type##_INT##bits##X2, kind##Normalized##bits##X2, bits, 2), \
		FORMAT(type##_INT##bits##X4, kind##Normalized##bits##X4, bits, 4)

/* Those with no channels take any number. */
static const struct format {
	CUarray_format name;
	enum cudaChannelFormatKind kind;
	u8 bits, channels;
} formats[] = {
	FORMAT(UNSIGNED_INT8, Unsigned, 8, 0),
	FORMAT(UNSIGNED_INT16, Unsigned, 16, 0),
	FORMAT(UNSIGNED_INT32, Unsigned, 32, 0),
	FORMAT(SIGNED_INT8, Signed, 8, 0),
	FORMAT(SIGNED_INT16, Signed, 16, 0),
	FORMAT(SIGNED_INT32, Signed, 32, 0),
	FORMAT(HALF, Float, 16, 0),
	FORMAT(FLOAT, Float, 32, 0),
	NORMALIZED(UNORM, Unsigned, 8),
	NORMALIZED(UNORM, Unsigned, 16),
	NORMALIZED(SNORM, Signed, 8),
	NORMALIZED(SNORM, Signed, 16),
	FORMAT(UNORM_INT_101010_2, UnsignedNormalized1010102, 10, 4),
};

static struct cudaChannelFormatDesc describe(const struct format *format, unsigned int channels)
{
	int bits = format->bits, last = bits == 10 ? 2 : bits;

	return (struct cudaChannelFormatDesc){ bits, channels > 1 ? bits : 0,
					       channels > 2 ? bits : 0, channels > 2 ? last : 0,
					       format->kind };
}

CUresult format_for_driver(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
			   unsigned int *channels)
{
	if (!desc)
		return CUDA_ERROR_INVALID_VALUE;
	if (desc->f == cudaChannelFormatKindNV12 ||
	    (desc->f >= cudaChannelFormatKindUnsignedBlockCompressed1 &&
	     desc->f <= cudaChannelFormatKindUnsignedBlockCompressed7SRGB))
		return heddle_unsupported("a block-compressed or video format");
	*channels = desc->z ? 4 : desc->y ? 2 : 1;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct cudaChannelFormatDesc known =
			describe(&formats[i], formats[i].channels ?: *channels);

		*format = formats[i].name;
		if (!memcmp(desc, &known, sizeof(known)))
			return CUDA_SUCCESS;
	}
	return (CUresult)cudaErrorInvalidChannelDescriptor;
}

struct cudaChannelFormatDesc format_for_runtime(CUarray_format format, unsigned int channels)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].name == format)
			return describe(&formats[i], channels);
	return (struct cudaChannelFormatDesc){ .f = cudaChannelFormatKindNone };
}

static CUresult create(void *result, const struct cudaChannelFormatDesc *format,
		       struct cudaExtent extent, const unsigned int *levels, unsigned int flags)
{
	CUDA_ARRAY3D_DESCRIPTOR desc = { extent.width, extent.height, extent.depth,
					 .Format = CU_AD_FORMAT_FLOAT, .Flags = flags };

	if (!result)
		return CUDA_ERROR_INVALID_VALUE;
	*(void **)result = NULL;
	return format_for_driver(format, &desc.Format, &desc.NumChannels) ?:
		       levels ? cuMipmappedArrayCreate(result, &desc, *levels) :
				cuArray3DCreate_v2(result, &desc);
}

FORWARD(cudaMallocArray,
	(cudaArray_t * array, const struct cudaChannelFormatDesc *format, size_t width,
	 size_t height, unsigned int flags),
	create(array, format, (struct cudaExtent){ width, height, 0 }, NULL, flags))
FORWARD(cudaMalloc3DArray,
	(cudaArray_t * array, const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
	 unsigned int flags),
	create(array, format, extent, NULL, flags))
FORWARD(cudaMallocMipmappedArray,
	(cudaMipmappedArray_t * mipmap, const struct cudaChannelFormatDesc *format,
	 struct cudaExtent extent, unsigned int levels, unsigned int flags),
	create(mipmap, format, extent, &levels, flags))
FORWARD(cudaFreeArray, (cudaArray_t array), array ? cuArrayDestroy((CUarray)array) : CUDA_SUCCESS)
FORWARD(cudaFreeMipmappedArray, (cudaMipmappedArray_t mipmap),
	mipmap ? cuMipmappedArrayDestroy((CUmipmappedArray)mipmap) : CUDA_SUCCESS)
FORWARD(cudaGetMipmappedArrayLevel,
	(cudaArray_t * array, cudaMipmappedArray_const_t mipmap, unsigned int level),
	cuMipmappedArrayGetLevel((CUarray *)array, (CUmipmappedArray)mipmap, level))

static CUresult get_info(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
			 unsigned int *flags, cudaArray_const_t array)
{
	CUDA_ARRAY3D_DESCRIPTOR desc;
	CUresult result = cuArray3DGetDescriptor_v2(&desc, (CUarray)array);

	if (!result && format)
		*format = format_for_runtime(desc.Format, desc.NumChannels);
	if (!result && extent)
		*extent = (struct cudaExtent){ desc.Width, desc.Height, desc.Depth };
	if (!result && flags)
		*flags = desc.Flags;
	return result;
}

FORWARD(cudaArrayGetInfo,
	(struct cudaChannelFormatDesc * format, struct cudaExtent *extent, unsigned int *flags,
	 cudaArray_t array),
	get_info(format, extent, flags, array))
FORWARD(cudaGetChannelDesc, (struct cudaChannelFormatDesc * format, cudaArray_const_t array),
	format ? get_info(format, NULL, NULL, array) : CUDA_ERROR_INVALID_VALUE)

static CUresult linear_width(size_t *width, const struct cudaChannelFormatDesc *desc, int device)
{
	CUarray_format format = CU_AD_FORMAT_FLOAT;
	unsigned int channels = 0;

	return format_for_driver(desc, &format, &channels) ?:
		       cuDeviceGetTexture1DLinearMaxWidth(width, format, channels, device);
}

FORWARD(cudaDeviceGetTexture1DLinearMaxWidth,
	(size_t *width, const struct cudaChannelFormatDesc *desc, int device),
	linear_width(width, desc, device))

/* The bytes of an element, which are 0 for no array. */
static CUresult element_size(CUarray array, size_t *size)
{
	struct cudaChannelFormatDesc format = { 0 };
	CUresult result = array ? get_info(&format, NULL, NULL, (cudaArray_t)array) : CUDA_SUCCESS;

	*size = (format.x + format.y + format.z + format.w) / 8;
	return result;
}

CUresult array_count_bytes(CUDA_MEMCPY3D *copy)
{
	size_t to, from = 0;
	CUresult result = element_size(copy->dstArray, &to) ?: element_size(copy->srcArray, &from);

	if (result)
		return result;
	if ((to && (copy->dstHost || (from && from != to))) || (from && copy->srcHost) ||
	    __builtin_mul_overflow(copy->WidthInBytes,
				   to		?:
					   from ?:
						  1,
				   &copy->WidthInBytes) ||
	    __builtin_mul_overflow(copy->dstXInBytes, to ?: 1, &copy->dstXInBytes) ||
	    __builtin_mul_overflow(copy->srcXInBytes, from ?: 1, &copy->srcXInBytes))
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

void array_count_elements(const CUDA_MEMCPY3D *copy, struct cudaMemcpy3DParms *params)
{
	size_t to, from;

	element_size(copy->dstArray, &to);
	element_size(copy->srcArray, &from);
	params->dstArray = (cudaArray_t)copy->dstArray;
	params->srcArray = (cudaArray_t)copy->srcArray;
	params->dstPos = (struct cudaPos){ copy->dstXInBytes / (to ?: 1), copy->dstY, copy->dstZ };
	params->srcPos =
		(struct cudaPos){ copy->srcXInBytes / (from ?: 1), copy->srcY, copy->srcZ };
	params->extent.width /= to ?: from ?: 1;
	if (to || from)
		params->kind = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToDevice :
			       copy->dstMemoryType == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost :
									   cudaMemcpyDeviceToDevice;
}
