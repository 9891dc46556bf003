// SPDX-License-Identifier: MIT
/* A box in an array has the handle as its pointer, x as its row pitch, and y and z in the other. */
#include "libgpu/core/array.h"

#include "libgpu/core/context.h"

enum {
	MAX_ARRAYS = 1 << 22,
	MAX_BLOCK_LOG2 = 4,
	MAX_WIDTH = 1 << 17,
	MAX_HEIGHT = 1 << 16,
	MAX_SIDE = 1 << 15, /* with layers, levels or a depth */
	MAX_LAYERS = 2048,
};

struct handle_pool array_pool = HANDLE_POOL(gpu_array, "array", MAX_ARRAYS);

gpu_status format_encode(gpu_format format, u32 *components)
{
	static const u64 sizes[] = {
		[GPU_CHANNEL_UINT] = 1 << 8 | 1 << 16 | 1ull << 32,
		[GPU_CHANNEL_SINT] = 1 << 8 | 1 << 16 | 1ull << 32,
		[GPU_CHANNEL_UNORM] = 1 << 8 | 1 << 10 | 1 << 16,
		[GPU_CHANNEL_SNORM] = 1 << 8 | 1 << 16,
		[GPU_CHANNEL_FLOAT] = 1 << 16 | 1ull << 32,
		[GPU_CHANNEL_SRGB] = 1 << 8,
	};
#define ROW(code, channels, bits) { code, channels, bits },
	static const struct {
		u8 code, channels, bits;
	} rows[] = { HOPPER_TEXEL_FORMATS(ROW) };

	for (size_t i = 0; i < ARRAY_SIZE(rows) && format.type < ARRAY_SIZE(sizes); i++) {
		if (rows[i].channels == format.channels && rows[i].bits == format.bits &&
		    sizes[format.type] >> format.bits & 1) {
			*components = rows[i].code;
			return GPU_OK;
		}
	}
	return diag(GPU_ERROR_INVALID_VALUE, "no format has %u channels of %u bits and type %u",
		    format.channels, format.bits, format.type);
}

static gpu_status check_shape(const gpu_array_info *info)
{
	u32 longest = max_u64(info->width, max_u64(info->height, info->depth));
	bool plain = !info->depth && !info->layers && info->levels <= 1;

	if (!info->width || (info->depth && (!info->height || info->layers)) ||
	    info->layers > MAX_LAYERS ||
	    (plain ? info->width > MAX_WIDTH || info->height > MAX_HEIGHT : longest > MAX_SIDE))
		return diag(GPU_ERROR_INVALID_VALUE,
			    "an array cannot be %u x %u x %u elements in %u layers", info->width,
			    info->height, info->depth, info->layers);
	if (info->cube && (info->width != info->height || !info->layers || info->layers % 6))
		return diag(GPU_ERROR_INVALID_VALUE, "a cube is six square layers");
	if (info->levels > HOPPER_MAX_LEVELS || (info->levels && !(longest >> (info->levels - 1))))
		return diag(GPU_ERROR_INVALID_VALUE, "%u elements cannot be halved into %u levels",
			    longest, info->levels);
	return GPU_OK;
}

/* Returns the size of a layer. */
static u64 lay_out(const gpu_array_info *info, u64 address, u32 level, struct hopper_image *image)
{
	*image = (struct hopper_image){ .address = address,
					.tiled = true,
					.height_log2 = info->depth > 1 ? 0 : MAX_BLOCK_LOG2,
					.depth_log2 = MAX_BLOCK_LOG2 };
	return hopper_image_level(image, (u32[]){ info->width, info->height, info->depth ?: 1 },
				  gpu_format_size(info->format), info->levels ?: 1, level);
}

static void delete_handles(gpu_array *array)
{
	for (gpu_array *next; array; array = next) {
		next = array->next_level;
		handle_delete(&array_pool, &array->handle);
	}
}

static gpu_status add_levels(gpu_array *whole)
{
	gpu_array *last = whole;

	for (u32 i = 0; i < whole->info.levels; i++) {
		gpu_array *level = handle_new(&array_pool);

		if (!level)
			return GPU_ERROR_OUT_OF_MEMORY;
		last = last->next_level = level;
		level->info = whole->info;
		level->info.width = hopper_minify(whole->info.width, i);
		level->info.height = whole->info.height ? hopper_minify(whole->info.height, i) : 0;
		level->info.depth = whole->info.depth ? hopper_minify(whole->info.depth, i) : 0;
		level->info.levels = 0;
		level->info.whole = whole;
		level->place = whole->place;
		level->level = i;
		lay_out(&whole->info, whole->place.address, i, &level->image);
		handle_set_live(&level->handle, true);
	}
	return GPU_OK;
}

gpu_status gpu_array_create(gpu_context *context, const gpu_array_info *info, gpu_array **result)
{
	gpu_array *array;
	gpu_status status;
	void *memory = NULL;
	u32 components;

	if (!info || !result)
		return status_null("info or array");
	status = format_encode(info->format, &components) ?: check_shape(info);
	if (status)
		return status;
	array = handle_new(&array_pool);
	if (!array)
		return GPU_ERROR_OUT_OF_MEMORY;
	array->info = *info;
	array->info.context = context;
	array->info.whole = NULL;
	array->info.size = lay_out(info, 0, 0, &array->image) * (info->layers ?: 1);
	status = gpu_alloc(context, GPU_MEMORY_DEVICE, array->info.size, &memory);
	status = status ?: memory_locate(memory, 1, &array->place) ?: add_levels(array);
	if (status) {
		gpu_free(memory);
		delete_handles(array);
		return status;
	}
	array->image.address = array->place.address;
	context_lock(context);
	list_append(&context->arrays, &array->link);
	context_unlock(context);
	handle_set_live(&array->handle, true);
	*result = array;
	return GPU_OK;
}

gpu_status gpu_array_destroy(gpu_array *array)
{
	gpu_status status = handle_check(&array_pool, array);

	if (status)
		return status;
	if (array->info.whole)
		return diag(GPU_ERROR_INVALID_VALUE, "a level goes only with its mipmap");
	context_lock(array->info.context);
	list_remove(&array->link);
	context_unlock(array->info.context);
	status = gpu_free((void *)array->place.address);
	delete_handles(array);
	return status;
}

void arrays_free_all_locked(gpu_context *context)
{
	list_for_each(gpu_array, array, &context->arrays, link)
		delete_handles(array);
}

gpu_status gpu_array_describe(gpu_array *array, gpu_array_info *info)
{
	gpu_status status = info ? handle_check(&array_pool, array) : status_null("info");

	if (!status)
		*info = array->info;
	return status;
}

gpu_status gpu_array_level(gpu_array *mipmap, unsigned int level, gpu_array **array)
{
	gpu_status status = array ? handle_check(&array_pool, mipmap) : status_null("array");

	if (status)
		return status;
	if (level >= mipmap->info.levels)
		return diag(GPU_ERROR_INVALID_VALUE, "the array has %u levels",
			    mipmap->info.levels);
	*array = mipmap->next_level;
	while (level--)
		*array = (*array)->next_level;
	return GPU_OK;
}

static gpu_status check_within(const gpu_array *array, const size_t origin[3], gpu_extent extent)
{
	const gpu_array_info *info = &array->info;
	size_t width = info->width * gpu_format_size(info->format), rows = info->height ?: 1;
	size_t planes = info->depth ?: info->layers ?: 1;

	if (range_fits(origin[0], extent.width, width) &&
	    range_fits(origin[1], extent.rows, rows) &&
	    range_fits(origin[2], extent.planes, planes))
		return GPU_OK;
	return diag(
		GPU_ERROR_INVALID_VALUE,
		"%zu x %zu x %zu bytes at [%zu,%zu,%zu] are not within the array's %zu x %zu x %zu",
		extent.width, extent.rows, extent.planes, origin[0], origin[1], origin[2], width,
		rows, planes);
}

gpu_status gpu_array_box(gpu_array *array, size_t x, size_t row, size_t plane, gpu_box *box)
{
	gpu_status status = box ? handle_check(&array_pool, array) : status_null("box");

	status = status ?: check_within(array, (size_t[]){ x, row, plane }, (gpu_extent){ 0 });
	if (!status)
		*box = (gpu_box){ array, x, plane << 32 | row };
	return status;
}

static void read_origin(const gpu_box *box, size_t origin[3])
{
	origin[0] = box->row_pitch;
	origin[1] = (u32)box->plane_pitch;
	origin[2] = box->plane_pitch >> 32;
}

gpu_array *gpu_box_array(const gpu_box *box, size_t origin[3])
{
	if (!box || !box_is_array(box))
		return NULL;
	if (origin)
		read_origin(box, origin);
	return box->pointer;
}

gpu_status array_locate(const gpu_box *box, gpu_extent extent, struct place *place)
{
	const gpu_array *array = box->pointer;
	size_t origin[3];
	gpu_status status;

	read_origin(box, origin);
	status = handle_check(&array_pool, array) ?: check_within(array, origin, extent);
	if (!status)
		*place = array->place;
	return status;
}
