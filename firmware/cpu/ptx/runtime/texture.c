// SPDX-License-Identifier: MIT
/*
 * The texture unit. It reads a handle's header and sampler from their pools at each instruction,
 * and each thread keeps what the last few decoded to, for as long as their bits stay the same.
 */
#include "firmware/cpu/ptx/runtime/view.h"

enum {
	CACHED_VIEWS = 8
};

static bool decode_format(struct view *view)
{
#define ROW(code, channels, bits) [code] = { 0, bits, channels },
	static const gpu_format formats[HOPPER_FIELD_MAX(HOPPER_TEX_COMPONENTS) + 1] = {
		HOPPER_TEXEL_FORMATS(ROW)
	};
	gpu_format *format = &view->format;
	bool srgb = HEADER(view, SRGB);

	*format = formats[HEADER(view, COMPONENTS)];
	for (u8 channels = 1; channels <= 4 && HEADER(view, LAYOUT) == HOPPER_TEX_BUFFER;
	     channels *= 2) {
		if (HEADER(view, COMPONENTS) == HOPPER_BUFFER_SRGB(channels + 0u)) {
			*format = (gpu_format){ 0, 8, channels };
			srgb = true;
		}
	}
	switch (HEADER(view, DATA_TYPE)) {
	case HOPPER_TEX_UNORM:
		format->type = srgb ? GPU_CHANNEL_SRGB : GPU_CHANNEL_UNORM;
		break;
	case HOPPER_TEX_SNORM:
		format->type = GPU_CHANNEL_SNORM;
		break;
	case HOPPER_TEX_FLOAT:
		format->type = GPU_CHANNEL_FLOAT;
		break;
	case HOPPER_TEX_UINT:
		format->type = GPU_CHANNEL_UINT;
		break;
	case HOPPER_TEX_SINT:
		format->type = GPU_CHANNEL_SINT;
		break;
	default:
		return false;
	}
	view->element = gpu_format_size(*format);
	return view->element;
}

static bool decode_levels(struct view *view, struct level whole)
{
	u32 levels = HEADER(view, LEVELS_MINUS_1) + 1, first = HEADER(view, FIRST_LEVEL);
	u32 shape = HEADER(view, SHAPE), depth = HEADER(view, DEPTH_MINUS_1) + 1;
	u32 layers = shape == HOPPER_TEX_CUBE || shape == HOPPER_TEX_CUBE_LAYERS ?
			     depth * CUBE_FACES :
			     depth;

	if (first > HEADER(view, LAST_LEVEL) || HEADER(view, LAST_LEVEL) >= levels)
		return false;
	view->volume = shape == HOPPER_TEX_3D;
	view->level_count = HEADER(view, LAST_LEVEL) - first + 1;
	whole.size[2] = view->volume ? depth : 1;
	whole.image.tiled = true;
	whole.image.height_log2 = HEADER(view, BLOCK_HEIGHT_LOG2);
	whole.image.depth_log2 = HEADER(view, BLOCK_DEPTH_LOG2);
	for (u32 i = 0; i < view->level_count; i++) {
		struct level *level = &view->levels[i];

		level->image = whole.image;
		hopper_image_level(&level->image, whole.size, view->element, levels, first + i);
		for (u32 axis = 0; axis < 3; axis++)
			level->size[axis] = hopper_minify(whole.size[axis], first + i);
		if (!view->volume)
			level->size[2] = layers;
	}
	return true;
}

static bool decode(struct view *view)
{
	struct level *level = &view->levels[0];

	*level = (struct level){ { .address = HEADER(view, ADDRESS) },
				 { HEADER(view, WIDTH_MINUS_1) + 1,
				   HEADER(view, HEIGHT_MINUS_1) + 1, 1 } };
	view->level_count = 1;
	view->volume = false;
	if (!decode_format(view))
		return false;
	switch (HEADER(view, LAYOUT)) {
	case HOPPER_TEX_BUFFER:
		level->size[0] = HEADER(view, BUFFER_WIDTH_MINUS_1) + 1;
		return level->size[0] && level->size[0] <= HOPPER_MAX_BUFFER_WIDTH &&
		       level->image.address % view->element == 0;
	case HOPPER_TEX_PITCH:
		level->image.row_pitch = HEADER(view, PITCH_SHIFTED5) << 5;
		return level->image.address % HOPPER_PITCH_ALIGN == 0;
	case HOPPER_TEX_BLOCK_LINEAR:
		return level->image.address % HOPPER_TEXTURE_ALIGN == 0 &&
		       decode_levels(view, *level);
	default:
		return false;
	}
}

static const void *table_entry(const struct ptx_context *context, u64 table, u32 handle, u64 size)
{
	return context->arena + ((table + handle * size) & PTX_ARENA_MASK);
}

/* NULL if the handle is not valid. */
static const struct view *find_view(const struct ptx_context *context, u32 handle)
{
	static __thread struct view cache[CACHED_VIEWS];
	const struct ptx_textures *tables = &context->launch.textures;
	struct view *view = &cache[handle % CACHED_VIEWS];
	struct hopper_texture header;

	if (handle >= tables->count)
		return NULL;
	memcpy(&header, table_entry(context, tables->headers, handle, sizeof(header)),
	       sizeof(header));
	memcpy(&view->sampler,
	       table_entry(context, tables->samplers, handle, sizeof(view->sampler)),
	       sizeof(view->sampler));
	if (view->arena == context->arena && !memcmp(&header, &view->header, sizeof(header)))
		return view;
	/* A signal may end the thread's run at any point, so a half-made entry must not match. */
	view->arena = NULL;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	view->header = header;
	if (!decode(view))
		return NULL;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	view->arena = context->arena;
	return view;
}

static u32 pick(const struct view *view, const union texel *texel, u32 result)
{
	u32 source = HEADER(view, SOURCES) >> 3 * result & 7;

	if (source == HOPPER_TEX_FROM_FLOAT_ONE)
		return (union texel){ .real = { 1 } }.bits[0];
	if (source == HOPPER_TEX_FROM_INTEGER_ONE)
		return 1;
	return source < HOPPER_TEX_FROM_RED ? 0 : texel->bits[source - HOPPER_TEX_FROM_RED];
}

static void read_texture(const struct view *view, union texture_op op, struct lane lane)
{
	bool gathers = op.action == TEXTURE_GATHER;
	union texel texels[4];

	if (gathers)
		texture_gather(view, op, lane, texels);
	else if (op.action == TEXTURE_FETCH)
		texture_fetch(view, op, lane, texels);
	else
		texture_sample(view, op, lane, texels);
	for (u32 i = 0; i < 4; i++) {
		u32 *result = lane_word(lane, ROW_DATA + i);

		*result = gathers ? pick(view, &texels[i], op.detail) : pick(view, texels, i);
		if (op.halves)
			*result = texel_to_half(lane_real(lane, ROW_DATA + i));
	}
}

static u32 query(const struct ptx_context *context, const struct view *view, union texture_op op,
		 struct lane lane)
{
	u32 level = op.level ? *lane_word(lane, ROW_LEVEL) : 0;
	const union hopper_texture_facts *facts =
		table_entry(context, context->launch.textures.facts, *lane_word(lane, ROW_HANDLE),
			    sizeof(*facts));

	if (op.action == TEXTURE_FACT)
		return facts->words[op.detail];
	return level < view->level_count ? view->levels[level].size[op.detail] : 0;
}

void ptx_rt_texture(struct ptx_context *context, u64 word, u64 first_thread, u64 mask, u32 *rows,
		    u64 row_words)
{
	const union texture_op op = { word };
	const struct view *view = NULL;
	u32 handle = 0;

	for (; mask; mask &= mask - 1) {
		u32 index = __builtin_ctzll(mask);
		struct lane lane = { rows + index, row_words };

		if (!view || *lane_word(lane, ROW_HANDLE) != handle) {
			handle = *lane_word(lane, ROW_HANDLE);
			view = find_view(context, handle);
		}
		if (!view)
			ptx_rt_fault(context, PTX_FAULT_TEXTURE, first_thread + index);
		else if (op.action <= TEXTURE_GATHER)
			read_texture(view, op, lane);
		else if (op.action <= TEXTURE_FACT)
			*lane_word(lane, ROW_DATA) = query(context, view, op, lane);
		else if (!surface_access(view, op, lane))
			ptx_rt_fault(context, PTX_FAULT_SURFACE, first_thread + index);
	}
}
