// SPDX-License-Identifier: MIT
/* Texture and surface objects, whose numbers are the driver's. */
#include "libgpu/cuda/runtime/array.h"

/* Views are alike up to the reserved words, which older runtimes do not have. */
#define VIEW_SIZE offsetof(CUDA_RESOURCE_VIEW_DESC, reserved)
static_assert(offsetof(struct cudaResourceViewDesc, lastLayer) + sizeof(int) == VIEW_SIZE);

/* Each kind of resource begins with a pointer, and both kinds of memory go on with a format. */
static CUresult resource_for_driver(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to)
{
	if (!from)
		return CUDA_ERROR_INVALID_VALUE;
	*to = (CUDA_RESOURCE_DESC){
		.resType = (CUresourcetype)from->resType,
	};
	to->res.linear.devPtr = (CUdeviceptr)from->res.linear.devPtr;
	if (from->resType == cudaResourceTypeLinear) {
		to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
	} else if (from->resType == cudaResourceTypePitch2D) {
		to->res.pitch2D.width = from->res.pitch2D.width;
		to->res.pitch2D.height = from->res.pitch2D.height;
		to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
	} else {
		return CUDA_SUCCESS;
	}
	return format_for_driver(&from->res.linear.desc, &to->res.linear.format,
				 &to->res.linear.numChannels);
}

static CUresult resource_for_runtime(const CUDA_RESOURCE_DESC *from, struct cudaResourceDesc *to)
{
	if (!to)
		return CUDA_ERROR_INVALID_VALUE;
	/* Older programs have a shorter struct, so only the kind's own members are written. */
	to->resType = (enum cudaResourceType)from->resType;
	to->res.linear.devPtr = (void *)from->res.linear.devPtr;
	if (from->resType >= CU_RESOURCE_TYPE_LINEAR)
		to->res.linear.desc =
			format_for_runtime(from->res.linear.format, from->res.linear.numChannels);
	if (from->resType == CU_RESOURCE_TYPE_LINEAR) {
		to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
	} else if (from->resType == CU_RESOURCE_TYPE_PITCH2D) {
		to->res.pitch2D.width = from->res.pitch2D.width;
		to->res.pitch2D.height = from->res.pitch2D.height;
		to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
	}
	return CUDA_SUCCESS;
}

static CUresult format_of(const CUDA_RESOURCE_DESC *resource, struct cudaChannelFormatDesc *format)
{
	CUarray array = resource->res.array.hArray;
	CUDA_ARRAY3D_DESCRIPTOR desc = { .Format = resource->res.linear.format, .NumChannels = 1 };
	CUresult result = CUDA_SUCCESS;

	if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
		result = cuMipmappedArrayGetLevel(&array, resource->res.mipmap.hMipmappedArray, 0);
	if (!result && resource->resType < CU_RESOURCE_TYPE_LINEAR)
		result = cuArray3DGetDescriptor_v2(&desc, array);
	*format = format_for_runtime(desc.Format, desc.NumChannels);
	return result;
}

static CUresult check_read_mode(const CUDA_RESOURCE_DESC *resource,
				const struct cudaTextureDesc *desc)
{
	struct cudaChannelFormatDesc format;
	CUresult result = format_of(resource, &format);
	bool integers = format.f <= cudaChannelFormatKindUnsigned;

	if (result)
		return result;
	if (desc->readMode == cudaReadModeElementType)
		return integers && desc->filterMode == cudaFilterModeLinear ?
			       (CUresult)cudaErrorInvalidFilterSetting :
			       CUDA_SUCCESS;
	if (desc->readMode != cudaReadModeNormalizedFloat)
		return CUDA_ERROR_INVALID_VALUE;
	return format.x == 32 || format.f == cudaChannelFormatKindFloat ?
		       (CUresult)cudaErrorInvalidNormSetting :
		       CUDA_SUCCESS;
}

static CUresult create_texture(cudaTextureObject_t *texture, const struct cudaResourceDesc *given,
			       const struct cudaTextureDesc *from,
			       const struct cudaResourceViewDesc *view)
{
	CUDA_RESOURCE_DESC resource;
	CUresult result = from ? resource_for_driver(given, &resource) : CUDA_ERROR_INVALID_VALUE;
	CUDA_RESOURCE_VIEW_DESC whole_view = {};
	CUDA_TEXTURE_DESC desc;

	if (!result && !(view && view->format))
		result = check_read_mode(&resource, from);
	if (result)
		return result;
	desc = (CUDA_TEXTURE_DESC){
		.filterMode = (CUfilter_mode)from->filterMode,
		.flags = (from->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0) |
			 (from->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
			 (from->sRGB ? CU_TRSF_SRGB : 0) |
			 (from->disableTrilinearOptimization ?
				  CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION :
				  0) |
			 (from->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
		.maxAnisotropy = from->maxAnisotropy,
		.mipmapFilterMode = (CUfilter_mode)from->mipmapFilterMode,
		.mipmapLevelBias = from->mipmapLevelBias,
		.minMipmapLevelClamp = from->minMipmapLevelClamp,
		.maxMipmapLevelClamp = from->maxMipmapLevelClamp,
	};
	memcpy(desc.addressMode, from->addressMode, sizeof(desc.addressMode));
	memcpy(desc.borderColor, from->borderColor, sizeof(desc.borderColor));
	return cuTexObjectCreate(texture, &resource, &desc,
				 view ? memcpy(&whole_view, view, VIEW_SIZE) : NULL);
}

static CUresult describe_texture(struct cudaTextureDesc *to, cudaTextureObject_t texture)
{
	CUDA_TEXTURE_DESC desc;
	CUresult result = to ? cuTexObjectGetTextureDesc(&desc, texture) : CUDA_ERROR_INVALID_VALUE;

	if (result)
		return result;
	*to = (struct cudaTextureDesc){
		.filterMode = (enum cudaTextureFilterMode)desc.filterMode,
		.readMode = desc.flags & CU_TRSF_READ_AS_INTEGER ? cudaReadModeElementType :
								   cudaReadModeNormalizedFloat,
		.sRGB = !!(desc.flags & CU_TRSF_SRGB),
		.normalizedCoords = !!(desc.flags & CU_TRSF_NORMALIZED_COORDINATES),
		.maxAnisotropy = desc.maxAnisotropy,
		.mipmapFilterMode = (enum cudaTextureFilterMode)desc.mipmapFilterMode,
		.mipmapLevelBias = desc.mipmapLevelBias,
		.minMipmapLevelClamp = desc.minMipmapLevelClamp,
		.maxMipmapLevelClamp = desc.maxMipmapLevelClamp,
		.disableTrilinearOptimization =
			!!(desc.flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
		.seamlessCubemap = !!(desc.flags & CU_TRSF_SEAMLESS_CUBEMAP),
	};
	memcpy(to->addressMode, desc.addressMode, sizeof(desc.addressMode));
	memcpy(to->borderColor, desc.borderColor, sizeof(desc.borderColor));
	return CUDA_SUCCESS;
}

static CUresult describe_view(struct cudaResourceViewDesc *to, cudaTextureObject_t texture)
{
	CUDA_RESOURCE_VIEW_DESC view;
	CUresult result = cuTexObjectGetResourceViewDesc(to ? &view : NULL, texture);

	if (!result && to)
		memcpy(to, &view, VIEW_SIZE);
	return result;
}

FORWARD(cudaCreateTextureObject,
	(cudaTextureObject_t * texture, const struct cudaResourceDesc *resource,
	 const struct cudaTextureDesc *desc, const struct cudaResourceViewDesc *view),
	create_texture(texture, resource, desc, view))
FORWARD(cudaDestroyTextureObject, (cudaTextureObject_t texture), cuTexObjectDestroy(texture))
FORWARD(cudaDestroySurfaceObject, (cudaSurfaceObject_t surface), cuSurfObjectDestroy(surface))
FORWARD(cudaGetTextureObjectTextureDesc,
	(struct cudaTextureDesc * desc, cudaTextureObject_t texture),
	describe_texture(desc, texture))
FORWARD(cudaGetTextureObjectResourceViewDesc,
	(struct cudaResourceViewDesc * desc, cudaTextureObject_t texture),
	describe_view(desc, texture))

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
				    const struct cudaResourceDesc *desc)
{
	CUDA_RESOURCE_DESC resource;

	return CALL(resource_for_driver(desc, &resource) ?: cuSurfObjectCreate(surface, &resource));
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *desc,
					     cudaTextureObject_t texture)
{
	CUDA_RESOURCE_DESC resource;

	return CALL(cuTexObjectGetResourceDesc(&resource, texture) ?:
			    resource_for_runtime(&resource, desc));
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *desc,
					     cudaSurfaceObject_t surface)
{
	CUDA_RESOURCE_DESC resource;

	return CALL(cuSurfObjectGetResourceDesc(&resource, surface) ?:
			    resource_for_runtime(&resource, desc));
}
