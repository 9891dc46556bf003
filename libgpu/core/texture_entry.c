// SPDX-License-Identifier: MIT
/* A view and a sampler, checked and put in the hardware's terms. */
#include "libgpu/core/array.h"
#include "libgpu/core/texture.h"
#include "libgpu/util/texel.h"

#define SET(entry, name, value) hopper_set((entry)->header.bits, HOPPER_TEX_##name, value)
#define SET_SAMPLER(entry, name, value) \
	hopper_set((entry)->sampler.bits, HOPPER_SAMPLER_##name, value)

enum {
	FACES = 6,
	LOD_ONE = 256,
};

static bool is_integer(gpu_format format)
{
	return format.type <= GPU_CHANNEL_SINT;
}

static gpu_status set_format(struct texture_entry *entry, const gpu_view *view, gpu_format format)
{
	static const u8 types[] = {
		[GPU_CHANNEL_UINT] = HOPPER_TEX_UINT,	[GPU_CHANNEL_SINT] = HOPPER_TEX_SINT,
		[GPU_CHANNEL_UNORM] = HOPPER_TEX_UNORM, [GPU_CHANNEL_SNORM] = HOPPER_TEX_SNORM,
		[GPU_CHANNEL_FLOAT] = HOPPER_TEX_FLOAT, [GPU_CHANNEL_SRGB] = HOPPER_TEX_UNORM,
	};
	u32 one = is_integer(format) ? HOPPER_TEX_FROM_INTEGER_ONE : HOPPER_TEX_FROM_FLOAT_ONE;
	u32 components, sources = 0;
	gpu_status status = format_encode(format, &components);

	if (status)
		return status;
	for (u32 i = 0; i < 4; i++) {
		u32 source = view->sources[i], channel = source ? source - GPU_SOURCE_FIRST : i;

		if (source > GPU_SOURCE_ONE)
			return diag(GPU_ERROR_INVALID_VALUE, "%u is not a gpu_source", source);
		if (channel < format.channels)
			sources |= (HOPPER_TEX_FROM_RED + channel) << 3 * i;
		else if (source == GPU_SOURCE_ONE || channel == 3)
			sources |= one << 3 * i;
	}
	if (format.type == GPU_CHANNEL_SRGB && !view->array && !view->height)
		components = HOPPER_BUFFER_SRGB(format.channels);
	else
		SET(entry, SRGB, format.type == GPU_CHANNEL_SRGB);
	SET(entry, COMPONENTS, components);
	SET(entry, DATA_TYPE, types[format.type]);
	SET(entry, SOURCES, sources);
	return GPU_OK;
}

static void set_size(struct texture_entry *entry, u32 shape, u32 width, u32 height, u32 depth)
{
	SET(entry, SHAPE, shape);
	SET(entry, WIDTH_MINUS_1, width - 1);
	SET(entry, HEIGHT_MINUS_1, (height ?: 1) - 1);
	SET(entry, DEPTH_MINUS_1, (depth ?: 1) - 1);
	SET(entry, BORDER_FROM_SAMPLER, 1);
	SET(entry, FINE_SPREAD, HOPPER_TEX_SPREAD_TWO);
	SET(entry, COARSE_SPREAD, HOPPER_TEX_SPREAD_ONE);
}

static gpu_status set_memory(struct texture_entry *entry, gpu_context *context,
			     const gpu_view *view)
{
	size_t element = gpu_format_size(view->format), row = view->width * element;
	struct place place;
	gpu_status status;

	if (!view->width || view->width > HOPPER_MAX_BUFFER_WIDTH ||
	    (view->height && (view->width - 1 > HOPPER_FIELD_MAX(HOPPER_TEX_WIDTH_MINUS_1) ||
			      view->height - 1 > HOPPER_FIELD_MAX(HOPPER_TEX_HEIGHT_MINUS_1) ||
			      view->row_pitch >> 5 > HOPPER_FIELD_MAX(HOPPER_TEX_PITCH_SHIFTED5) ||
			      view->row_pitch < row)))
		return diag(GPU_ERROR_INVALID_VALUE,
			    "a texture cannot be %zu x %zu elements with a pitch of %zu bytes",
			    view->width, view->height, view->row_pitch);
	/* As with a pointer, it is up to kernels to stay within the allocation. */
	status = memory_locate(view->pointer, 1, &place);
	if (status)
		return status;
	if (!place.buffer || (place.cpu && place.context != context))
		return diag(GPU_ERROR_INVALID_VALUE, "the context's kernels cannot reach %p",
			    view->pointer);
	if (view->height ? (place.address | view->row_pitch) % HOPPER_PITCH_ALIGN :
			   place.address % element)
		return diag(GPU_ERROR_INVALID_VALUE, "a texture at %p is not aligned",
			    view->pointer);
	SET(entry, ADDRESS, place.address);
	SET(entry, LAYOUT, view->height ? HOPPER_TEX_PITCH : HOPPER_TEX_BUFFER);
	if (view->height) {
		SET(entry, PITCH_SHIFTED5, view->row_pitch >> 5);
		SET(entry, PITCH_LOD_QUALITY, HOPPER_TEX_BEST_LOD);
		set_size(entry, HOPPER_TEX_2D_ONE_LEVEL, view->width, view->height, 1);
	} else {
		SET(entry, BUFFER_WIDTH_MINUS_1, view->width - 1);
	}
	return GPU_OK;
}

/* Compilers turn a one-dimensional tex into a two-dimensional one, and a cube's faces into layers.
 */
static u32 shape_of(const gpu_array_info *info, u32 layers, bool surface)
{
	if (info->depth)
		return HOPPER_TEX_3D;
	if (info->cube && !surface)
		return layers > FACES ? HOPPER_TEX_CUBE_LAYERS : HOPPER_TEX_CUBE;
	if (info->layers)
		return info->height ? HOPPER_TEX_2D_LAYERS : HOPPER_TEX_1D_LAYERS;
	return info->height || !surface ? HOPPER_TEX_2D : HOPPER_TEX_1D;
}

/* Fills in the counts of the view's levels and layers. */
static gpu_status set_array(struct texture_entry *entry, gpu_view *view, bool surface)
{
	const gpu_array *array = view->array;
	const gpu_array_info *info = &array->info;
	u32 levels = info->levels ?: 1, layers = info->layers ?: 1, first = view->first_level;
	bool cubes = info->cube && !surface;

	view->levels = view->levels ?: levels - first;
	view->layers = view->layers ?: layers - view->first_layer;
	if (first >= levels || !range_fits(first, view->levels, levels) ||
	    view->first_layer >= layers || !range_fits(view->first_layer, view->layers, layers) ||
	    (cubes && view->layers % FACES))
		return diag(GPU_ERROR_INVALID_VALUE, "the view is not of %u levels and %u layers",
			    levels, layers);
	/* The hardware works out how far apart layers are, for which it must know all levels. */
	if (info->whole && info->layers) {
		first = array->level;
		array = info->whole;
		info = &array->info;
	}
	SET(entry, LAYOUT, HOPPER_TEX_BLOCK_LINEAR);
	SET(entry, ADDRESS, hopper_image_at(&array->image, 0, 0, view->first_layer));
	SET(entry, BLOCK_HEIGHT_LOG2, array->image.height_log2);
	SET(entry, BLOCK_DEPTH_LOG2, array->image.depth_log2);
	SET(entry, BLOCK_LOD_QUALITY, HOPPER_TEX_BEST_LOD);
	SET(entry, LEVELS_MINUS_1, (info->levels ?: 1) - 1);
	SET(entry, FIRST_LEVEL, first);
	SET(entry, LAST_LEVEL, first + view->levels - 1);
	set_size(entry, shape_of(info, view->layers, surface), info->width, info->height,
		 info->depth ?: view->layers / (cubes ? FACES : 1));
	return GPU_OK;
}

static s32 fixed_level(float level, float least)
{
	float most = HOPPER_MAX_LEVELS - 1.0f / LOD_ONE;

	return (s32)((level > most ? most : level > least ? level : least) * LOD_ONE);
}

static gpu_status set_sampler(struct texture_entry *entry, const gpu_view *view,
			      const gpu_sampler *sampler)
{
	static const struct {
		u8 hardware, query;
	} edges[] = {
		[GPU_EDGE_CLAMP] = { HOPPER_SAMPLER_CLAMP, 3 },
		[GPU_EDGE_BORDER] = { HOPPER_SAMPLER_BORDER, 4 },
		[GPU_EDGE_WRAP] = { HOPPER_SAMPLER_WRAP, 0 },
		[GPU_EDGE_MIRROR] = { HOPPER_SAMPLER_MIRROR, 1 },
	};
	const gpu_array_info *info = view->array ? &view->array->info : NULL;
	bool normalized = sampler->normalized || (info && info->cube), mipmap = view->levels > 1;
	u32 filter = sampler->linear ? HOPPER_SAMPLER_LINEAR : HOPPER_SAMPLER_POINT, word = 0;
	u32 anisotropy = sampler->anisotropy >= 16 ? 7 : min_u64(sampler->anisotropy / 2, 6);

	if (is_integer(view->format) && (sampler->linear || (mipmap && sampler->blends_levels)))
		return diag(GPU_ERROR_INVALID_VALUE, "a texture of integers cannot be blended");
	for (u32 i = 0; i < 3; i++) {
		u32 edge = sampler->edges[i];

		if (edge >= ARRAY_SIZE(edges))
			return diag(GPU_ERROR_INVALID_VALUE, "%u is not a gpu_edge", edge);
		if ((edge >= GPU_EDGE_WRAP && !normalized) || (i && info && !info->height))
			edge = GPU_EDGE_CLAMP;
		word |= edges[edge].hardware << 3 * i;
		entry->facts.texture.edges[i] = edges[edge].query;
	}
	if (info || view->height)
		SET(entry, NORMALIZED, normalized);
	SET_SAMPLER(entry, EDGES, word);
	SET_SAMPLER(entry, SRGB, 1);
	SET_SAMPLER(entry, ANISOTROPY, anisotropy);
	SET_SAMPLER(entry, MAGNIFY, filter);
	SET_SAMPLER(entry, MINIFY,
		    anisotropy && sampler->linear ? HOPPER_SAMPLER_ANISOTROPIC : filter);
	SET_SAMPLER(entry, LEVELS,
		    !mipmap		   ? HOPPER_SAMPLER_ONE_LEVEL :
		    sampler->blends_levels ? HOPPER_SAMPLER_BLEND_LEVELS :
					     HOPPER_SAMPLER_NEAREST_LEVEL);
	SET_SAMPLER(entry, CUBE_EDGES, sampler->seamless ? HOPPER_SAMPLER_SPAN_SEAM : 0);
	SET_SAMPLER(entry, LOD_BIAS, fixed_level(sampler->level_bias, -HOPPER_MAX_LEVELS));
	SET_SAMPLER(entry, MIN_LOD, fixed_level(sampler->min_level, 0));
	SET_SAMPLER(entry, MAX_LOD, fixed_level(sampler->max_level, 0));
	if (view->format.type == GPU_CHANNEL_SRGB) {
		SET_SAMPLER(entry, SRGB_BORDER_RED, texel_to_srgb(sampler->border.real[0]));
		SET_SAMPLER(entry, SRGB_BORDER_GREEN, texel_to_srgb(sampler->border.real[1]));
		SET_SAMPLER(entry, SRGB_BORDER_BLUE, texel_to_srgb(sampler->border.real[2]));
	}
	memcpy(entry->sampler.border, &sampler->border, sizeof(sampler->border));
	entry->facts.texture.linear = sampler->linear;
	entry->facts.texture.normalized = normalized;
	return GPU_OK;
}

static gpu_status check_array(gpu_context *context, gpu_view *view)
{
	gpu_status status = handle_check(&array_pool, view->array);

	if (status)
		return status;
	if (view->array->info.context != context)
		return diag(GPU_ERROR_INVALID_HANDLE, "the array is of another context");
	if (!view->format.channels)
		view->format = view->array->info.format;
	if (gpu_format_size(view->format) != gpu_format_size(view->array->info.format))
		return diag(GPU_ERROR_INVALID_VALUE, "the array's elements have %zu bytes",
			    gpu_format_size(view->array->info.format));
	return GPU_OK;
}

gpu_status texture_encode(gpu_context *context, const gpu_view *given, const gpu_sampler *sampler,
			  struct texture_entry *entry)
{
	gpu_view view = *given;
	gpu_status status = view.array ? check_array(context, &view) : GPU_OK;
	u32 layers;

	*entry = (struct texture_entry){ 0 };
	status = status ?: set_format(entry, &view, view.format);
	status = status		    ?:
			 view.array ? set_array(entry, &view, !sampler) :
				      set_memory(entry, context, &view);
	if (status)
		return status;
	layers = view.array && view.array->info.layers ? view.layers : 0;
	if (!sampler) {
		entry->facts.surface.linear_layout = !view.array;
		entry->facts.surface.layers = layers;
		return GPU_OK;
	}
	entry->facts.texture.layers = layers;
	entry->facts.texture.levels = view.array && view.array->info.levels ? view.levels : 0;
	return set_sampler(entry, &view, sampler);
}
