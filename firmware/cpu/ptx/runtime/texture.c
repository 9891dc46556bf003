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
	static thread_local struct view cache[CACHED_VIEWS];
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

static ints pick(const struct view *view, const struct texels *texels, u32 result)
{
	u32 source = HEADER(view, SOURCES) >> 3 * result & 7;

	if (source == HOPPER_TEX_FROM_FLOAT_ONE)
		return (ints)((reals){} + 1);
	if (source == HOPPER_TEX_FROM_INTEGER_ONE)
		return ALL(1);
	return source < HOPPER_TEX_FROM_RED ? ALL(0) :
					      texels->channels[source - HOPPER_TEX_FROM_RED];
}

static void read_texture(const struct view *view, union texture_op op, struct lanes lanes,
			 ints active)
{
	bool gathers = op.action == TEXTURE_GATHER;
	struct texels texels[4];

	if (gathers)
		texture_gather(view, op, lanes, active, texels);
	else if (op.action == TEXTURE_FETCH)
		texture_fetch(view, op, lanes, active, texels);
	else
		texture_sample(view, op, lanes, active, texels);
	for (u32 i = 0; i < 4; i++) {
		ints value = gathers ? pick(view, &texels[i], op.detail) : pick(view, texels, i);
		ints *result = lanes_row(lanes, ROW_DATA + i);

		if (op.halves)
			value = (ints)_mm256_cvtepu16_epi32(
				_mm256_cvtps_ph((__m256)value, _MM_FROUND_TO_NEAREST_INT));
		*result = choose(active, value, *result);
	}
}

static u32 query(const struct ptx_context *context, const struct view *view, union texture_op op,
		 struct lanes lane)
{
	u32 level = op.level ? *lane_word(lane, ROW_LEVEL) : 0;
	const union hopper_texture_facts *facts =
		table_entry(context, context->launch.textures.facts, *lane_word(lane, ROW_HANDLE),
			    sizeof(*facts));

	if (op.action == TEXTURE_FACT)
		return facts->words[op.detail];
	return level < view->level_count ? view->levels[level].size[op.detail] : 0;
}

static void run_singly(struct ptx_context *context, const struct view *view, union texture_op op,
		       struct lanes lanes, u32 mask, u64 first_thread)
{
	for (; mask; mask &= mask - 1) {
		u32 index = __builtin_ctz(mask);
		struct lanes lane = { lanes.rows + index, lanes.row_words };

		if (!view)
			ptx_rt_fault(context, PTX_FAULT_TEXTURE, first_thread + index);
		else if (op.action <= TEXTURE_FACT)
			*lane_word(lane, ROW_DATA) = query(context, view, op, lane);
		else if (!surface_access(view, op, lane))
			ptx_rt_fault(context, PTX_FAULT_SURFACE, first_thread + index);
	}
}

void ptx_rt_texture(struct ptx_context *context, u64 word, u64 first_thread, u64 mask, u32 *rows,
		    u64 row_words)
{
	static const ints bits = { 1, 2, 4, 8, 16, 32, 64, 128 };
	const union texture_op op = { word };
	const struct view *view = NULL;
	u32 handle = 0;

	for (u32 first = 0; mask; mask >>= LANES, first += LANES) {
		struct lanes lanes = { rows + first, row_words };
		ints left = (bits & (u8)mask) != 0, active;

		while (lane_bits(left)) {
			u32 next = take_alike(&left, *lanes_row(lanes, ROW_HANDLE), &active);

			if (!view || next != handle)
				view = find_view(context, handle = next);
			if (view && op.action <= TEXTURE_GATHER)
				read_texture(view, op, lanes, active);
			else
				run_singly(context, view, op, lanes, lane_bits(active),
					   first_thread + first);
		}
	}
}
