// SPDX-License-Identifier: MIT
/* Reads, writes and copies of buffers. Each is a copy between two boxes. */
#include <stdckdint.h>

#include <gpu/texture.h>

#include "libgpu/opencl/storage.h"

/* From here on, handing a copy to another thread costs little beside the copy. */
#define MIN_BACKGROUND (4 * MiB)

/* A box in a buffer, or else in the host's memory. */
struct side {
	cl_mem buffer;
	const void *host;
	size_t offset, row_pitch, plane_pitch;
	size_t span; /* from its first byte to its last */
};

struct copy_command {
	struct command command;
	struct side to, from;
	gpu_extent extent;
};

enum place {
	PAGEABLE, /* or anything else that is not of the queue's own gpu_context */
	PINNED,
	VRAM,
};

static enum place place_of(cl_command_queue queue, const gpu_box *box)
{
	gpu_memory_info info;

	if (gpu_box_array(box, NULL))
		return VRAM;
	if (gpu_memory_describe(box->pointer, &info) || info.context != queue_member(queue)->gpu)
		return PAGEABLE;
	return info.kind == GPU_MEMORY_DEVICE ? VRAM : PINNED;
}

static gpu_status copy_directly(cl_command_queue queue, gpu_box to, gpu_box from, gpu_extent extent)
{
	if (extent.rows == 1 && extent.planes == 1 && !gpu_box_array(&to, NULL) &&
	    !gpu_box_array(&from, NULL))
		return gpu_copy(queue->stream, to.pointer, from.pointer, extent.width);
	return gpu_copy_box(queue->stream, &to, &from, extent);
}

static gpu_status copy_in_background(const struct command *command, cl_command_queue queue,
				     gpu_box to, gpu_box from, gpu_extent extent)
{
	bool finds_late = extent.rows > 1 || extent.planes > 1 || queue->context->member_count > 1;

	for (unsigned int i = 0; i < command->use_count; i++) {
		cl_mem mem = command->uses[i].mem;

		if (mem && mem->ops)
			mem->needs_drain = true;
		else if (mem && finds_late)
			mem->storage->needs_drain = true;
	}
	return gpu_stream_add(queue->stream,
			      &(gpu_work){ GPU_WORK_COPY, .copy = { to, from, extent } });
}

/*
 * gpu_copy_box() is the cheapest, but it waits for the stream before it writes pageable memory, and
 * reads such memory at once. gpu_stream_add() does neither, at the price of another thread.
 */
gpu_status issue_copy(struct command *command, cl_command_queue queue, gpu_box to, gpu_box from,
		      gpu_extent extent)
{
	enum place target = place_of(queue, &to), source = place_of(queue, &from);
	bool small = extent.width * extent.rows * extent.planes < MIN_BACKGROUND;
	gpu_status status = GPU_OK;

	if (target != PAGEABLE && source != PAGEABLE)
		return copy_directly(queue, to, from, extent);
	if (command->may_wait) {
		if (source == PAGEABLE && queue->host_hazard)
			status = gpu_stream_wait(queue->stream);
	} else if (!small || ((target != VRAM || queue->host_hazard) &&
			      gpu_stream_query(queue->stream) != GPU_OK)) {
		queue->host_hazard |= target == PAGEABLE;
		return copy_in_background(command, queue, to, from, extent);
	}
	status = status ?: copy_directly(queue, to, from, extent);
	queue->host_hazard &= status != GPU_OK;
	return status;
}

static gpu_box box_of(const struct side *side, cl_command_queue queue)
{
	char *base = side->buffer ? buffer_address(side->buffer, queue) : (char *)side->host;

	return (gpu_box){ base + side->offset, side->row_pitch, side->plane_pitch };
}

static gpu_status issue(struct command *command, cl_command_queue queue)
{
	const struct copy_command *copy = (struct copy_command *)command;
	gpu_box to = box_of(&copy->to, queue), from = box_of(&copy->from, queue);

	if (copy->to.buffer && copy->from.buffer)
		return gpu_copy_box(queue->stream, &to, &from, copy->extent);
	return issue_copy(command, queue, to, from, copy->extent);
}

static bool is_valid(const struct side *side)
{
	return side->buffer ? range_fits(side->offset, side->span, side->buffer->size) :
			      side->host != NULL;
}

/* Whether a row of @side meets the @width bytes at @start, which count from the same origin. */
static bool meets(const struct side *side, gpu_extent extent, size_t origin, size_t start)
{
	size_t last = start + extent.width - 1, plane, row;

	if (last < origin)
		return false;
	/* Rows come in rising order, so only the last that starts early enough can. */
	plane = min_u64((last - origin) / side->plane_pitch, extent.planes - 1);
	origin += plane * side->plane_pitch;
	row = min_u64((last - origin) / side->row_pitch, extent.rows - 1);
	return origin + row * side->row_pitch + extent.width > start;
}

static bool overlap(const struct side *a, const struct side *b, gpu_extent extent)
{
	size_t a_start = a->buffer->offset + a->offset, b_start = b->buffer->offset + b->offset;

	if (a->buffer->storage != b->buffer->storage || a_start >= b_start + b->span ||
	    b_start >= a_start + a->span)
		return false;
	for (size_t plane = 0; plane < extent.planes; plane++)
		for (size_t row = 0; row < extent.rows; row++)
			if (meets(a, extent, a_start,
				  b_start + plane * b->plane_pitch + row * b->row_pitch))
				return true;
	return false;
}

static cl_int enqueue_copy(cl_command_queue queue, struct copy_command *copy, struct events events)
{
	const struct side *to = &copy->to, *from = &copy->from;
	size_t bytes = copy->extent.width * copy->extent.rows * copy->extent.planes;
	struct command *command = &copy->command;
	cl_int error = CL_SUCCESS;
	struct use uses[2];

	if (!is_valid(to) || !is_valid(from))
		return CL_INVALID_VALUE;
	if (!to->buffer)
		error = mem_check_host_access(from->buffer, ACCESS_READ);
	else if (!from->buffer)
		error = mem_check_host_access(to->buffer, ACCESS_WRITE);
	else if (overlap(to, from, copy->extent))
		error = CL_MEM_COPY_OVERLAP;
	if (error)
		return error;
	if (from->buffer)
		uses[command->use_count++] =
			(struct use){ from->buffer, from->offset, from->span, ACCESS_READ };
	if (to->buffer)
		uses[command->use_count++] =
			(struct use){ to->buffer, to->offset, to->span,
				      ACCESS_WRITE | (to->span == bytes ? 0 : ACCESS_READ) };
	command->size = sizeof(*copy);
	command->issue = issue;
	command->uses = uses;
	return enqueue(queue, command, events);
}

static cl_int enqueue_row(cl_command_queue queue, cl_command_type type, bool blocking,
			  struct side to, struct side from, size_t size, struct events events)
{
	to.row_pitch = to.plane_pitch = to.span = size;
	from.row_pitch = from.plane_pitch = from.span = size;
	return enqueue_copy(
		queue,
		&(struct copy_command){
			{ .type = type, .blocking = blocking }, to, from, { size, 1, 1 } },
		events);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
			   size_t size, void *pointer, cl_uint count, const cl_event *waits,
			   cl_event *event)
{
	return buffer_check(queue, buffer) ?:
		       enqueue_row(queue, CL_COMMAND_READ_BUFFER, blocking,
				   (struct side){ .host = pointer },
				   (struct side){ .buffer = buffer, .offset = offset }, size,
				   (struct events){ count, waits, event });
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
			    size_t size, const void *pointer, cl_uint count, const cl_event *waits,
			    cl_event *event)
{
	return buffer_check(queue, buffer) ?:
		       enqueue_row(queue, CL_COMMAND_WRITE_BUFFER, blocking,
				   (struct side){ .buffer = buffer, .offset = offset },
				   (struct side){ .host = pointer }, size,
				   (struct events){ count, waits, event });
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
			   size_t to_offset, size_t size, cl_uint count, const cl_event *waits,
			   cl_event *event)
{
	cl_int error = buffer_check(queue, from) ?: buffer_check(queue, to);

	if (error || !size)
		return error ?: CL_INVALID_VALUE;
	return enqueue_row(queue, CL_COMMAND_COPY_BUFFER, false,
			   (struct side){ .buffer = to, .offset = to_offset },
			   (struct side){ .buffer = from, .offset = from_offset }, size,
			   (struct events){ count, waits, event });
}

/* x + y * row_pitch + z * plane_pitch, unless that overflows. */
static bool locate(const struct side *side, size_t x, size_t y, size_t z, size_t *offset)
{
	return !ckd_mul(&y, y, side->row_pitch) && !ckd_mul(&z, z, side->plane_pitch) &&
	       !ckd_add(offset, x, y) && !ckd_add(offset, *offset, z);
}

/* Complete a side that has the user's pitches, which may be 0. */
static bool measure(struct side *side, const size_t *origin, const size_t *region)
{
	size_t plane;

	if (!origin || !region || !region[0] || !region[1] || !region[2])
		return false;
	side->row_pitch = side->row_pitch ?: region[0];
	if (side->row_pitch < region[0] || ckd_mul(&plane, region[1], side->row_pitch))
		return false;
	side->plane_pitch = side->plane_pitch ?: plane;
	return side->plane_pitch >= plane && side->plane_pitch % side->row_pitch == 0 &&
	       locate(side, origin[0], origin[1], origin[2], &side->offset) &&
	       locate(side, region[0], region[1] - 1, region[2] - 1, &side->span);
}

static cl_int enqueue_box(cl_command_queue queue, struct copy_command *copy,
			  const size_t *to_origin, const size_t *from_origin, const size_t *region,
			  struct events events)
{
	struct side *to = &copy->to, *from = &copy->from;

	if (!measure(to, to_origin, region) || !measure(from, from_origin, region) ||
	    (to->buffer == from->buffer && to->row_pitch != from->row_pitch &&
	     to->plane_pitch != from->plane_pitch))
		return CL_INVALID_VALUE;
	copy->extent = (gpu_extent){ region[0], region[1], region[2] };
	return enqueue_copy(queue, copy, events);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
			       const size_t *origin, const size_t *host_origin,
			       const size_t *region, size_t row_pitch, size_t plane_pitch,
			       size_t host_row_pitch, size_t host_plane_pitch, void *pointer,
			       cl_uint count, const cl_event *waits, cl_event *event)
{
	struct copy_command copy = {
		.command = { .type = CL_COMMAND_READ_BUFFER_RECT, .blocking = blocking },
		.to = { NULL, pointer, 0, host_row_pitch, host_plane_pitch, 0 },
		.from = { buffer, NULL, 0, row_pitch, plane_pitch, 0 },
	};

	return buffer_check(queue, buffer) ?:
					     enqueue_box(queue, &copy, host_origin, origin, region,
							 (struct events){ count, waits, event });
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
				const size_t *origin, const size_t *host_origin,
				const size_t *region, size_t row_pitch, size_t plane_pitch,
				size_t host_row_pitch, size_t host_plane_pitch, const void *pointer,
				cl_uint count, const cl_event *waits, cl_event *event)
{
	struct copy_command copy = {
		.command = { .type = CL_COMMAND_WRITE_BUFFER_RECT, .blocking = blocking },
		.to = { buffer, NULL, 0, row_pitch, plane_pitch, 0 },
		.from = { NULL, pointer, 0, host_row_pitch, host_plane_pitch, 0 },
	};

	return buffer_check(queue, buffer) ?:
					     enqueue_box(queue, &copy, origin, host_origin, region,
							 (struct events){ count, waits, event });
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
			       const size_t *from_origin, const size_t *to_origin,
			       const size_t *region, size_t from_row_pitch, size_t from_plane_pitch,
			       size_t to_row_pitch, size_t to_plane_pitch, cl_uint count,
			       const cl_event *waits, cl_event *event)
{
	struct copy_command copy = {
		.command.type = CL_COMMAND_COPY_BUFFER_RECT,
		.to = { to, NULL, 0, to_row_pitch, to_plane_pitch, 0 },
		.from = { from, NULL, 0, from_row_pitch, from_plane_pitch, 0 },
	};
	cl_int error = buffer_check(queue, from) ?: buffer_check(queue, to);

	return error ?:
		       enqueue_box(queue, &copy, to_origin, from_origin, region,
				   (struct events){ count, waits, event });
}
