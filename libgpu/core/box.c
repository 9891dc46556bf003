// SPDX-License-Identifier: MIT
/*
 * Copies and fills of rows with gaps between them. A plane of short rows is one kernel, or on the
 * software GPU one command, and pageable rows are packed into pinned memory on the way. Between two
 * places in host memory, this thread may copy them. Whatever else there is, such as long rows, goes
 * row by row.
 */
#include <assert.h>
#include <string.h>

#include "libgpu/core/array.h"
#include "libgpu/core/builtin.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/staging.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/virtual.h"

enum {
	LONG_ROW = 1 * MiB,
	PACKED_SIZE = 4 * MiB
};

gpu_status box_locate(const gpu_box *box, gpu_extent extent, struct place *place)
{
	size_t plane, span;

	if (!box)
		return status_null("a box");
	if (box_is_array(box))
		return array_locate(box, extent, place);
	if (__builtin_mul_overflow(extent.rows - 1, box->row_pitch, &plane) ||
	    __builtin_add_overflow(plane, extent.width, &plane) ||
	    __builtin_mul_overflow(extent.planes - 1, box->plane_pitch, &span) ||
	    __builtin_add_overflow(span, plane, &span) ||
	    (extent.rows > 1 && box->row_pitch < extent.width) ||
	    (extent.planes > 1 && box->plane_pitch < plane))
		return diag(GPU_ERROR_INVALID_VALUE, "the rows or planes of the box at %p overlap",
			    box->pointer);
	return memory_locate(box->pointer, span, place);
}

/* place_for(), once box_locate() has succeeded. */
static gpu_status box_place_for(gpu_stream *stream, const gpu_box *box, gpu_extent extent,
				gpu_access access, struct place *place)
{
	return place_for(stream->context, place,
			 (extent.planes - 1) * box->plane_pitch +
				 (extent.rows - 1) * box->row_pitch + extent.width,
			 access);
}

/* Describe the same bytes with as few planes, and then rows, as both boxes allow. */
static void simplify(gpu_box *a, gpu_box *b, gpu_extent *extent)
{
	if (extent->rows == 1) {
		a->row_pitch = a->plane_pitch;
		b->row_pitch = b->plane_pitch;
	}
	if (a->plane_pitch == a->row_pitch * extent->rows &&
	    b->plane_pitch == b->row_pitch * extent->rows)
		*extent = (gpu_extent){ extent->width, extent->rows * extent->planes, 1 };
	if (a->row_pitch == extent->width && b->row_pitch == extent->width)
		*extent = (gpu_extent){ extent->width * extent->rows, 1, extent->planes };
}

static bool fits_one_command(const gpu_box *box, gpu_extent extent)
{
	return !in_callback && extent.rows > 1 && extent.width < LONG_ROW &&
	       extent.rows <= INT32_MAX && box->row_pitch <= INT32_MAX;
}

static bool gpu_reaches(const gpu_stream *stream, struct place place)
{
	return place.context == stream->context && place.buffer;
}

static gpu_status copy_on_gpu(gpu_stream *stream, struct place to, struct place from, u32 width,
			      struct rows rows)
{
	struct command *command;
	gpu_status status;

	if (stream->context->device->info.runs_machine_code)
		return builtin_launch_rows(stream, BUILTIN_COPY, to.address, width, from.address,
					   rows);
	status = stream_enter(stream);
	if (status)
		return status;
	command = stream_record(stream, COMMAND_COPY, BACKEND_COMPUTE, 0);
	if (!command)
		return stream_leave(stream, GPU_ERROR_OUT_OF_MEMORY);
	command->copy = (struct copy){ .to = to.address,
				       .from = from.address,
				       .size = width,
				       .to_vram = !to.cpu,
				       .from_vram = !from.cpu };
	command->rows = rows;
	return stream_leave(stream, GPU_OK);
}

static void copy_rows_on_cpu(char *to, const char *from, size_t width, struct rows rows)
{
	for (size_t row = 0; row < rows.count; row++)
		copy_bytes(to + row * rows.to_pitch, from + row * rows.from_pitch, width);
}

static gpu_status copy_packed(gpu_stream *stream, struct place to, struct place from, u32 width,
			      struct rows rows)
{
	struct rows in = { rows.count, width, rows.from_pitch };
	struct rows out = { rows.count, rows.to_pitch, width };
	struct block block;
	gpu_status status = staging_get_block(stream, (size_t)width * rows.count, &block);
	struct place packed;

	if (status)
		return status;
	/* A kernel may write it, so its chain must end with a barrier that reaches the host. */
	if (!from.cpu)
		memory_note_host_use(stream->context);
	packed = (struct place){ stream->context, block.buffer, block.address, block.cpu };
	if (from.cpu) {
		copy_rows_on_cpu(packed.cpu, from.cpu, width, in);
		status = copy_on_gpu(stream, to, packed, width, out);
	} else {
		assert(to.cpu);
		status = copy_on_gpu(stream, packed, from, width, in) ?: stream_drain(stream);
		if (!status)
			copy_rows_on_cpu(to.cpu, packed.cpu, width, out);
	}
	context_lock(stream->context);
	garbage_add_block(stream->context, stream, &block);
	context_unlock(stream->context);
	return status;
}

/* One end is VRAM that the GPU reaches, and the other is too, or is pageable. */
static gpu_status copy_plane(gpu_stream *stream, struct place to, struct place from, u32 width,
			     struct rows rows)
{
	u32 step = PACKED_SIZE / width;
	gpu_status status = GPU_OK;

	if (to.buffer && from.buffer)
		return copy_on_gpu(stream, to, from, width, rows);
	for (u64 row = 0; row < rows.count && !status; row += step)
		status = copy_packed(stream, place_at(to, row * rows.to_pitch),
				     place_at(from, row * rows.from_pitch), width,
				     (struct rows){ min_u64(step, rows.count - row), rows.to_pitch,
						    rows.from_pitch });
	return status;
}

static gpu_status copy_on_host(gpu_stream *stream, gpu_box to, gpu_box from, gpu_extent extent)
{
	u64 start = trace_now();

	for (size_t plane = 0; plane < extent.planes; plane++)
		copy_rows_on_cpu((char *)to.pointer + plane * to.plane_pitch,
				 (char *)from.pointer + plane * from.plane_pitch, extent.width,
				 (struct rows){ extent.rows, to.row_pitch, from.row_pitch });
	if (tracing)
		trace_cpu_copy(stream, TRACE_COPY_HOST, box_bytes(extent), start);
	return GPU_OK;
}

static bool is_plain_pair(const gpu_stream *stream, struct place a, struct place b)
{
	return gpu_reaches(stream, a) && (gpu_reaches(stream, b) || (!a.cpu && !b.context));
}

gpu_status gpu_copy_box(gpu_stream *stream, const gpu_box *to_box, const gpu_box *from_box,
			gpu_extent extent)
{
	gpu_status status = handle_check(&stream_pool, stream);
	struct place target, source;
	gpu_box to, from;
	bool at_once;

	if (status || box_is_empty(extent))
		return status ?: context_status(stream->context);
	status = box_locate(to_box, extent, &target) ?: box_locate(from_box, extent, &source);
	status = status ?: box_place_for(stream, to_box, extent, GPU_ACCESS_READ_WRITE, &target);
	status = status ?: box_place_for(stream, from_box, extent, GPU_ACCESS_READ, &source);
	if (status)
		return status;
	if (stream->diverted)
		return graph_capture_add(
			stream,
			&(gpu_work){ GPU_WORK_COPY, .copy = { *to_box, *from_box, extent } });
	if (box_is_array(to_box) || box_is_array(from_box))
		return array_copy(stream, to_box, target, from_box, source, extent);
	to = *to_box;
	from = *from_box;
	simplify(&to, &from, &extent);
	at_once = fits_one_command(&to, extent) && fits_one_command(&from, extent);
	if (at_once && target.cpu && source.cpu) {
		gpu_box cpu_to = { target.cpu, to.row_pitch, to.plane_pitch };
		gpu_box cpu_from = { source.cpu, from.row_pitch, from.plane_pitch };

		/* Only pageable memory may wait: it has to be finished with on return. */
		if (!target.context || !source.context)
			return stream_drain(stream) ?:
						      copy_on_host(stream, cpu_to, cpu_from, extent);
		if (host_is_quicker(stream, target, source, box_bytes(extent)))
			return copy_on_host(stream, cpu_to, cpu_from, extent);
	}
	at_once &= is_plain_pair(stream, target, source) || is_plain_pair(stream, source, target);

	for (size_t plane = 0; plane < extent.planes && !status; plane++) {
		size_t to_offset = plane * to.plane_pitch, from_offset = plane * from.plane_pitch;

		if (at_once)
			status = copy_plane(
				stream, place_at(target, to_offset), place_at(source, from_offset),
				extent.width,
				(struct rows){ extent.rows, to.row_pitch, from.row_pitch });
		for (size_t row = 0; !at_once && row < extent.rows && !status; row++)
			status = gpu_copy(stream,
					  (char *)to.pointer + to_offset + row * to.row_pitch,
					  (char *)from.pointer + from_offset + row * from.row_pitch,
					  extent.width);
	}
	return status;
}

gpu_status box_locate_fill(const gpu_box *box, unsigned int width, gpu_extent extent,
			   struct place *place)
{
	u64 size;
	gpu_status status =
		box_locate(box, extent, place) ?: fill_locate(box->pointer, width, 1, place, &size);

	if (status)
		return status;
	if ((extent.width | (extent.rows > 1 ? box->row_pitch : 0) |
	     (extent.planes > 1 ? box->plane_pitch : 0)) %
	    width)
		return diag(GPU_ERROR_INVALID_VALUE, "the box is not made of %u-byte elements",
			    width);
	return GPU_OK;
}

gpu_status gpu_fill_box(gpu_stream *stream, const gpu_box *box, uint64_t value, unsigned int width,
			gpu_extent extent)
{
	gpu_status status = handle_check(&stream_pool, stream);
	struct place target;
	gpu_box to;

	if (status || box_is_empty(extent))
		return status ?: context_status(stream->context);
	status = box_locate_fill(box, width, extent, &target);
	status = status ?: box_place_for(stream, box, extent, GPU_ACCESS_READ_WRITE, &target);
	if (status)
		return status;
	if (stream->diverted)
		return graph_capture_add(
			stream,
			&(gpu_work){ GPU_WORK_FILL, .fill = { *box, value, width, extent } });
	to = *box;
	simplify(&to, &to, &extent);

	for (size_t plane = 0; plane < extent.planes && !status; plane++) {
		size_t offset = plane * to.plane_pitch;
		bool at_once = fits_one_command(&to, extent) && gpu_reaches(stream, target);

		if (at_once)
			status = fill_rows(stream, place_at(target, offset), extent.width,
					   fill_pattern(value, width),
					   (struct rows){ extent.rows, to.row_pitch, 0 });
		for (size_t row = 0; !at_once && row < extent.rows && !status; row++)
			status = gpu_fill(stream, (char *)to.pointer + offset + row * to.row_pitch,
					  value, width, extent.width / width);
	}
	return status;
}
