// SPDX-License-Identifier: MIT
/* Texture and surface objects. Each has a note with the descriptions that it was made from. */
#include "libgpu/cuda/driver/array.h"

enum {
	TEXTURE_ALIGNMENT = 512,
	TEXTURE_FLAGS = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
			CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP,
};

struct note {
	CUDA_RESOURCE_DESC resource;
	CUDA_TEXTURE_DESC texture;
	CUDA_RESOURCE_VIEW_DESC view;
	bool has_view;
};

static CUresult view_memory(const CUDA_RESOURCE_DESC *resource, gpu_view *view)
{
	const __typeof__(resource->res.pitch2D) *rows = &resource->res.pitch2D;

	/* The two kinds begin alike. */
	TRY(array_format(rows->format, rows->numChannels, &view->format));
	view->pointer = (void *)rows->devPtr;
	if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
		view->width = resource->res.linear.sizeInBytes / gpu_format_size(view->format);
	} else {
		view->width = rows->width;
		view->height = rows->height;
		view->row_pitch = rows->pitchInBytes;
		if (!rows->height)
			return CUDA_ERROR_INVALID_VALUE;
	}
	return rows->devPtr % TEXTURE_ALIGNMENT ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUresult view_resource(const CUDA_RESOURCE_DESC *resource, gpu_view *view,
			      gpu_array_info *info)
{
	if (resource->flags || resource->resType > CU_RESOURCE_TYPE_PITCH2D)
		return CUDA_ERROR_INVALID_VALUE;
	if (resource->resType >= CU_RESOURCE_TYPE_LINEAR)
		return view_memory(resource, view);
	view->array = (gpu_array *)resource->res.array.hArray;
	TRY(array_describe(view->array, resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
			   info));
	view->format = info->format;
	return CUDA_SUCCESS;
}

static CUresult narrow(const CUDA_RESOURCE_VIEW_DESC *desc, const gpu_array_info *info,
		       gpu_view *view)
{
	/* The formats come in threes: of one, two and four channels. */
	static const gpu_format kinds[] = {
		{ GPU_CHANNEL_UINT, 8, 0 },   { GPU_CHANNEL_SINT, 8, 0 },
		{ GPU_CHANNEL_UINT, 16, 0 },  { GPU_CHANNEL_SINT, 16, 0 },
		{ GPU_CHANNEL_UINT, 32, 0 },  { GPU_CHANNEL_SINT, 32, 0 },
		{ GPU_CHANNEL_FLOAT, 16, 0 }, { GPU_CHANNEL_FLOAT, 32, 0 },
	};

	if (!view->array || desc->format > CU_RES_VIEW_FORMAT_UNSIGNED_BC7)
		return CUDA_ERROR_INVALID_VALUE;
	if (desc->format >= CU_RES_VIEW_FORMAT_UNSIGNED_BC1)
		return heddle_unsupported("a block-compressed format");
	if (desc->width != info->width || desc->height != info->height ||
	    desc->depth != (info->depth ?: info->layers) ||
	    desc->lastMipmapLevel < desc->firstMipmapLevel || desc->lastLayer < desc->firstLayer ||
	    (desc->lastMipmapLevel | desc->lastLayer) > INT32_MAX)
		return CUDA_ERROR_INVALID_VALUE;
	if (desc->format) {
		view->format = kinds[(desc->format - 1) / 3];
		view->format.channels = 1 << (desc->format - 1) % 3;
	}
	view->first_level = desc->firstMipmapLevel;
	view->levels = desc->lastMipmapLevel - desc->firstMipmapLevel + 1;
	if (info->tag & CUDA_ARRAY3D_LAYERED) {
		view->first_layer = desc->firstLayer;
		view->layers = desc->lastLayer - desc->firstLayer + 1;
	}
	return CUDA_SUCCESS;
}

static void apply_read_mode(unsigned int flags, gpu_format *format)
{
	if (!(flags & CU_TRSF_READ_AS_INTEGER) && format->type <= GPU_CHANNEL_SINT &&
	    format->bits < 32)
		format->type =
			format->type == GPU_CHANNEL_UINT ? GPU_CHANNEL_UNORM : GPU_CHANNEL_SNORM;
	if (flags & CU_TRSF_SRGB && format->type == GPU_CHANNEL_UNORM && format->bits == 8)
		format->type = GPU_CHANNEL_SRGB;
}

static CUresult read_sampler(const CUDA_TEXTURE_DESC *desc, const gpu_view *view,
			     const gpu_array_info *info, gpu_sampler *sampler)
{
	static const u8 edges[] = {
		[CU_TR_ADDRESS_MODE_WRAP] = GPU_EDGE_WRAP,
		[CU_TR_ADDRESS_MODE_CLAMP] = GPU_EDGE_CLAMP,
		[CU_TR_ADDRESS_MODE_MIRROR] = GPU_EDGE_MIRROR,
		[CU_TR_ADDRESS_MODE_BORDER] = GPU_EDGE_BORDER,
	};
	bool blends = view->format.type > GPU_CHANNEL_SINT && (view->array || view->height);

	if (desc->flags & ~TEXTURE_FLAGS ||
	    (desc->filterMode | desc->mipmapFilterMode) > CU_TR_FILTER_MODE_LINEAR ||
	    (desc->flags & CU_TRSF_SEAMLESS_CUBEMAP && !info->cube))
		return CUDA_ERROR_INVALID_VALUE;
	*sampler = (gpu_sampler){
		.normalized = desc->flags & CU_TRSF_NORMALIZED_COORDINATES || info->levels,
		.linear = blends && desc->filterMode,
		.blends_levels = blends && desc->mipmapFilterMode,
		.seamless = desc->flags & CU_TRSF_SEAMLESS_CUBEMAP,
		.anisotropy = min_u64(desc->maxAnisotropy, 16),
		.level_bias = desc->mipmapLevelBias,
		.min_level = desc->minMipmapLevelClamp,
		.max_level = desc->maxMipmapLevelClamp,
	};
	memcpy(&sampler->border, desc->borderColor, sizeof(sampler->border));
	for (int i = 0; i < 3; i++) {
		if (desc->addressMode[i] >= ARRAY_SIZE(edges))
			return CUDA_ERROR_INVALID_VALUE;
		sampler->edges[i] =
			sampler->seamless ? GPU_EDGE_CLAMP : edges[desc->addressMode[i]];
	}
	return CUDA_SUCCESS;
}

static CUresult finish(CUcontext context, gpu_texture made, const void *note, size_t size,
		       unsigned long long *result)
{
	gpu_status status = gpu_texture_set_note(context->gpu, made, note, size);

	if (status)
		gpu_texture_destroy(context->gpu, made);
	return result_of(status) ?: answer(result, made);
}

CUresult cuTexObjectCreate(CUtexObject *result, const CUDA_RESOURCE_DESC *resource,
			   const CUDA_TEXTURE_DESC *desc, const CUDA_RESOURCE_VIEW_DESC *view_desc)
{
	gpu_array_info info = { 0 };
	gpu_view view = { 0 };
	gpu_sampler sampler;
	CUcontext context;
	gpu_texture made;
	struct note note;

	TRY(context_get(&context));
	if (!result || !resource || !desc)
		return CUDA_ERROR_INVALID_VALUE;
	note = (struct note){ *resource, *desc, .has_view = view_desc };
	TRY(view_resource(resource, &view, &info));
	if (view_desc) {
		TRY(narrow(view_desc, &info, &view));
		note.view = *view_desc;
	}
	apply_read_mode(desc->flags, &view.format);
	TRY(read_sampler(desc, &view, &info, &sampler));
	TRY(result_of(gpu_texture_create(context->gpu, &view, &sampler, 1, &made)));
	return finish(context, made, &note, sizeof(note), result);
}

CUresult cuSurfObjectCreate(CUsurfObject *result, const CUDA_RESOURCE_DESC *resource)
{
	gpu_view view = { 0 };
	gpu_array_info info;
	CUcontext context;
	gpu_texture made;

	TRY(context_get(&context));
	if (!result || !resource || resource->resType != CU_RESOURCE_TYPE_ARRAY)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(view_resource(resource, &view, &info));
	TRY(result_of(gpu_surface_create(context->gpu, &view, &made)));
	return finish(context, made, resource, sizeof(*resource), result);
}

/* The size of its note tells a texture from a surface. */
static CUresult read_note(gpu_texture object, void *note, size_t size)
{
	CUcontext context;

	TRY(context_get(&context));
	return gpu_texture_note(context->gpu, object, note, size) ? CUDA_ERROR_INVALID_VALUE :
								    CUDA_SUCCESS;
}

static CUresult destroy(gpu_texture object, size_t note_size)
{
	struct note note;

	if (!object)
		return check_initialized();
	return read_note(object, &note, note_size) ?:
		       result_of(gpu_texture_destroy(current_context->gpu, object));
}

CUresult cuTexObjectDestroy(CUtexObject texture)
{
	return destroy(texture, sizeof(struct note));
}

CUresult cuSurfObjectDestroy(CUsurfObject surface)
{
	return destroy(surface, sizeof(CUDA_RESOURCE_DESC));
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *desc, CUtexObject texture)
{
	struct note note;

	return read_note(texture, &note, sizeof(note)) ?: answer(desc, note.resource);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *desc, CUtexObject texture)
{
	struct note note;

	return read_note(texture, &note, sizeof(note)) ?: answer(desc, note.texture);
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *desc, CUtexObject texture)
{
	struct note note;

	TRY(read_note(texture, &note, sizeof(note)));
	return note.has_view ? answer(desc, note.view) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *desc, CUsurfObject surface)
{
	return read_note(surface, desc, sizeof(*desc));
}
