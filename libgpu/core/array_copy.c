// SPDX-License-Identifier: MIT
/*
 * Copies to and from arrays. Where the GPU reaches both ends, a kernel does those that are within
 * VRAM or small, and the copy engine the others, a plane at a time. Any other end is first copied
 * to or from plain rows in VRAM, as any box would be.
 */
#include <stdlib.h>

#include "libgpu/core/array.h"
#include "libgpu/core/array_end.h"
#include "libgpu/core/builtin.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/push.h"
#include "libgpu/core/stream.h"
#include "uapi/hopper_launch.h"

enum {
	BLOCK_THREADS = 256,
	BLOCK_ROWS = 8,
	/* The copy engine takes as long to start on a plane as to move this much of it. */
	MIN_ENGINE_PLANE = 64 * KiB,
	MAX_SCRATCH = 64 * MiB,
};

struct end {
	struct array_end at;
	struct place place;
	const gpu_array *array;
};

/* The data of a COMMAND_COPY that is tiled: for its target, and then its source. */
struct tiling {
	u32 block, width, rows, planes, plane; /* in the order of their methods; zeros for none */
	u32 x, y;
};

static struct end end_of(const gpu_box *box, struct place place)
{
	size_t origin[3];
	const gpu_array *array = gpu_box_array(box, origin);

	if (array)
		return (struct end){ { array->image, origin[0], origin[1], origin[2] },
				     place,
				     array };
	return (struct end){ .at.image = { place.address, box->row_pitch, box->plane_pitch },
			     .place = place };
}

static u64 alignment_bits(const struct array_end *end)
{
	return end->image.address | end->image.row_pitch | end->image.slab_pitch | end->x;
}

static gpu_status copy_by_kernel(gpu_stream *stream, struct array_end to, struct array_end from,
				 gpu_extent extent)
{
	u64 bits = alignment_bits(&to) | alignment_bits(&from) | extent.width | HOPPER_GOB_RUN;
	u32 unit = bits & -bits, size[3] = { extent.width, extent.rows, extent.planes };
	u32 down = extent.rows < BLOCK_ROWS ? 1 : BLOCK_ROWS;
	u32 across = min_u64(BLOCK_THREADS / down, align_up(size[0] / unit, 4));
	gpu_shape shape = { .grid = { div_round_up(size[0] / unit, across),
				      div_round_up(size[1], down), size[2] },
			    .block = { across, down } };

	return builtin_launch_tiles(stream, &shape,
				    (void *[]){ &to, &from, &size[0], &size[1], &unit });
}

/* Returns the address to give the copy engine for one plane. */
static u64 describe_plane(const struct end *end, u32 plane, struct tiling *tiling)
{
	const struct hopper_image *image = &end->at.image;
	u32 z = end->at.z + plane, planes = 1u << image->depth_log2;

	*tiling = (struct tiling){ 0 };
	if (!end->array)
		return hopper_image_at(image, 0, 0, z);
	*tiling = (struct tiling){
		.block = FIELD(TARGET_BLOCK_HEIGHT_LOG2, image->height_log2) |
			 FIELD(TARGET_BLOCK_DEPTH_LOG2, image->depth_log2) |
			 FIELD(TARGET_GOB_HEIGHT, HOPPER_GOB_OF_8_ROWS),
		.width = end->array->info.width * gpu_format_size(end->array->info.format),
		.rows = end->array->info.height ?: 1,
		.planes = planes,
		.plane = z % planes,
		.x = end->at.x,
		.y = end->at.y,
	};
	return hopper_image_at(image, 0, 0, z - tiling->plane);
}

u32 array_push_tiling(struct push *push, const void *data)
{
	const struct tiling *to = data, *from = to + 1;

	if (to->block) {
		PUSH(push, COPY_TARGET_BLOCK, to->block, to->width, to->rows, to->planes,
		     to->plane);
		PUSH(push, COPY_TARGET_X, to->x, to->y);
	}
	if (from->block) {
		PUSH(push, COPY_SOURCE_BLOCK, from->block, from->width, from->rows, from->planes,
		     from->plane);
		PUSH(push, COPY_SOURCE_X, from->x, from->y);
	}
	return FIELD(COPY_TARGET_PITCH_LAYOUT, !to->block) |
	       FIELD(COPY_SOURCE_PITCH_LAYOUT, !from->block);
}

static gpu_status copy_by_engine(gpu_stream *stream, const struct end *to, const struct end *from,
				 gpu_extent extent)
{
	enum backend_engine engine =
		copy_engine_for(stream->context, to->place, from->place, box_bytes(extent));
	struct rows rows = { extent.rows, to->array ? 0 : to->at.image.row_pitch,
			     from->array ? 0 : from->at.image.row_pitch };
	gpu_status status = stream_enter(stream);

	if (status)
		return status;
	for (u32 plane = 0; plane < extent.planes; plane++) {
		struct command *command =
			stream_record(stream, COMMAND_COPY, engine, 2 * sizeof(struct tiling));
		struct tiling *tiling;

		if (!command)
			return stream_leave(stream, GPU_ERROR_OUT_OF_MEMORY);
		tiling = (struct tiling *)command->data;
		command->copy = (struct copy){ .to = describe_plane(to, plane, &tiling[0]),
					       .from = describe_plane(from, plane, &tiling[1]),
					       .size = extent.width,
					       .to_vram = !to->place.cpu,
					       .from_vram = !from->place.cpu,
					       .pipelined = plane > 0,
					       .tiled = true };
		command->rows = rows;
	}
	return stream_leave(stream, GPU_OK);
}

static gpu_status copy_within_reach(gpu_stream *stream, const struct end *to,
				    const struct end *from, gpu_extent extent)
{
	bool small = extent.width * extent.rows < MIN_ENGINE_PLANE && extent.planes > 1;

	if (builtin_should_copy(stream->context, to->place, from->place) ||
	    (small && builtin_is_quick(stream->context)))
		return copy_by_kernel(stream, to->at, from->at, extent);
	return copy_by_engine(stream, to, from, extent);
}

static bool is_within_reach(const gpu_stream *stream, const struct end *end)
{
	return end->place.context == stream->context && end->place.buffer &&
	       end->at.image.row_pitch <= INT32_MAX;
}

static gpu_box box_at(const gpu_box *box, size_t row, size_t plane)
{
	size_t origin[3];
	gpu_array *array = gpu_box_array(box, origin);
	gpu_box moved = *box;

	if (array)
		gpu_array_box(array, origin[0], origin[1] + row, origin[2] + plane, &moved);
	else
		moved.pointer =
			(char *)box->pointer + row * box->row_pitch + plane * box->plane_pitch;
	return moved;
}

/* In pieces that are whole planes, or else rows of one. */
static gpu_status copy_through_scratch(gpu_stream *stream, const gpu_box *to, const gpu_box *from,
				       gpu_extent extent)
{
	size_t rows = min_u64(extent.rows, MAX_SCRATCH / extent.width);
	size_t planes = min_u64(extent.planes, MAX_SCRATCH / (extent.width * extent.rows) ?: 1);
	gpu_box scratch = { NULL, extent.width, extent.width * rows };
	gpu_status status =
		gpu_stream_alloc(stream, scratch.plane_pitch * planes, &scratch.pointer);

	if (status)
		return status;
	for (size_t plane = 0; plane < extent.planes && !status; plane += planes) {
		for (size_t row = 0; row < extent.rows && !status; row += rows) {
			gpu_box target = box_at(to, row, plane), source = box_at(from, row, plane);
			gpu_extent piece = { extent.width, min_u64(rows, extent.rows - row),
					     min_u64(planes, extent.planes - plane) };

			status = gpu_copy_box(stream, &scratch, &source, piece) ?:
					 gpu_copy_box(stream, &target, &scratch, piece);
		}
	}
	if (gpu_stream_free(stream, scratch.pointer))
		gpu_free(scratch.pointer);
	return status;
}

/* Only its own context can reach an array, so a stream of that one does the copy. */
static gpu_status copy_elsewhere(gpu_stream *stream, gpu_context *owner, const gpu_box *to,
				 const gpu_box *from, gpu_extent extent)
{
	gpu_stream *own;

	return stream_drain(stream)		  ?:
		       stream_borrow(owner, &own) ?:
		       stream_return(own, gpu_copy_box(own, to, from, extent));
}

gpu_status array_copy(gpu_stream *stream, const gpu_box *to_box, struct place to_place,
		      const gpu_box *from_box, struct place from_place, gpu_extent extent)
{
	struct end to = end_of(to_box, to_place), from = end_of(from_box, from_place);
	gpu_context *context = stream->context;

	if (is_within_reach(stream, &to) && is_within_reach(stream, &from))
		return copy_within_reach(stream, &to, &from, extent);
	if ((to.array && to_place.context == context) ||
	    (from.array && from_place.context == context))
		return copy_through_scratch(stream, to_box, from_box, extent);
	return copy_elsewhere(stream, to.array ? to_place.context : from_place.context, to_box,
			      from_box, extent);
}

/* Every row is copied from the same one. */
static gpu_status fill(gpu_stream *stream, const struct end *to, const void *row, gpu_extent extent)
{
	struct end from = { 0 };
	void *scratch;
	gpu_status status = gpu_stream_alloc(stream, extent.width, &scratch);

	if (status)
		return status;
	from.at.image.address = (u64)scratch;
	status = gpu_copy(stream, scratch, row, extent.width)	?:
			 memory_locate(scratch, 1, &from.place) ?:
			 copy_within_reach(stream, to, &from, extent);
	if (gpu_stream_free(stream, scratch))
		gpu_free(scratch);
	return status;
}

gpu_status gpu_array_fill(gpu_stream *stream, const gpu_box *box, const void *element,
			  gpu_extent extent)
{
	gpu_status status = handle_check(&stream_pool, stream);
	struct place place;
	struct end to;
	size_t size;
	char *row;

	status = status			?:
			 box && element ? array_locate(box, extent, &place) :
					  status_null("the box or the element");
	if (status || box_is_empty(extent))
		return status;
	to = end_of(box, place);
	size = gpu_format_size(((gpu_array *)box->pointer)->info.format);
	if (place.context != stream->context || (to.at.x | extent.width) % size)
		return diag(GPU_ERROR_INVALID_VALUE,
			    "a fill is of whole elements, in an array of the stream's context");
	row = malloc(extent.width);
	if (!row)
		return status_no_memory();
	for (size_t at = 0; at < extent.width; at += size)
		memcpy(row + at, element, size);
	status = fill(stream, &to, row, extent);
	free(row);
	return status;
}
