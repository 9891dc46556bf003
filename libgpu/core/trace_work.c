// SPDX-License-Identifier: MIT
/* Records of what streams do, and the parts of the trace that a context's device writes. */
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/kernel.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/trace.h"
#include "uapi/hopper_methods.h"

#define STAMP_SIZE sizeof(struct hopper_semaphore)
/* Buffers double from this size, since some devices have few to give. */
#define FIRST_BUFFER (64 * KiB)
#define MAX_DOUBLINGS 6

static bool add_buffer(gpu_context *context)
{
	struct trace_stamps *stamps = &context->stamps;
	u64 size = FIRST_BUFFER << min_u64(stamps->count, MAX_DOUBLINGS);
	struct buffer **buffers =
		reallocarray(stamps->buffers, stamps->count + 1, sizeof(*buffers));
	gpu_status status;
	u64 offset;
	int fd;

	if (!buffers)
		return false;
	stamps->buffers = buffers;
	offset = trace_claim(size);
	fd = offset ? trace_open() : -1;
	if (fd < 0)
		return false;
	status = buffer_import(context, fd, offset, size, &buffers[stamps->count]);
	close(fd);
	if (status)
		return false;
	stamps->count++;
	stamps->offset = offset;
	stamps->used = 0;
	return true;
}

/* Returns their GPU address, or 0. */
static u64 take_stamps(gpu_context *context, u64 size, trace_ref *ref)
{
	struct trace_stamps *stamps = &context->stamps;

	if (!stamps->count || stamps->used + size > stamps->buffers[stamps->count - 1]->size) {
		stamps->refused = stamps->refused || !add_buffer(context);
		if (stamps->refused)
			return 0;
	}
	*ref = (stamps->offset + stamps->used) / TRACE_UNIT;
	stamps->used += size;
	return stamps->buffers[stamps->count - 1]->address + stamps->used - size;
}

void trace_close(gpu_context *context)
{
	for (unsigned int i = 0; i < context->stamps.count; i++)
		buffer_destroy(context, context->stamps.buffers[i]);
	free(context->stamps.buffers);
	context->stamps = (struct trace_stamps){ 0 };
}

static struct trace_work *begin(gpu_stream *stream, trace_ref call, u64 value, u16 flags)
{
	struct trace_work *work = stream->borrowed ? NULL : trace_reserve(sizeof(*work));

	if (work) {
		work->call = call;
		work->stream = stream->id;
		work->device = stream->context->device->index;
		work->flags =
			flags |
			(stream == stream->context->default_stream ? TRACE_DEFAULT_STREAM : 0);
		work->value = value;
	}
	return work;
}

/* The core's own kernels are shown as what they do. Their second parameter is the size. */
void trace_kernel(struct loaded_kernel *kernel)
{
	const struct program_kernel *facts = kernel->facts;

	kernel->trace_name = trace_name(facts->name);
	kernel->trace_type = TRACE_KERNEL;
	if (facts->param_count < 2 || facts->params[1].size != sizeof(u64))
		return;
	if (!strcmp(facts->name, "heddle_copy"))
		kernel->trace_type = TRACE_COPY_DEVICE;
	if (!strcmp(facts->name, "heddle_fill"))
		kernel->trace_type = TRACE_FILL;
}

static enum trace_type describe_launch(struct trace_work *work, const struct command *command)
{
	const struct launch *launch = &command->launch;

	if (launch->kernel->trace_type != TRACE_KERNEL) {
		memcpy(&work->bytes,
		       command->data + LAUNCH_PARAMS_OFFSET +
			       launch->kernel->facts->params[1].offset,
		       sizeof(work->bytes));
		return launch->kernel->trace_type;
	}
	work->name = launch->kernel->trace_name;
	work->dynamic_shared = launch->shape.dynamic_shared;
	for (int i = 0; i < 3; i++) {
		work->grid[i] = launch->shape.grid[i];
		work->block[i] = launch->shape.block[i];
	}
	return TRACE_KERNEL;
}

static enum trace_type describe(struct trace_work *work, const struct command *command)
{
	switch (command->type) {
	case COMMAND_LAUNCH:
		return describe_launch(work, command);
	case COMMAND_FILL:
		work->bytes = (u64)command->fill.count * command->fill.width * command->rows.count;
		return TRACE_FILL;
	case COMMAND_CALL:
		return TRACE_CALLBACK;
	default:
		work->bytes = (u64)command->copy.size * command->rows.count;
		return trace_copy_type(command->copy.to_vram, command->copy.from_vram);
	}
}

struct trace_span trace_gpu_work(gpu_stream *stream, const struct command *command, bool chained)
{
	struct trace_work *work =
		begin(stream, command->caller, stream->submitted + 1, chained ? TRACE_CHAINED : 0);
	u64 address;

	if (!work)
		return (struct trace_span){ 0 };
	address =
		take_stamps(stream->context, chained ? STAMP_SIZE : 2 * STAMP_SIZE, &work->stamps);
	if (!chained)
		work->time = now_ns();
	trace_commit(&work->head, describe(work, command));
	if (chained || !address)
		return (struct trace_span){ 0, address };
	return (struct trace_span){ address, address + STAMP_SIZE };
}

static void end_on_cpu(struct trace_work *work, enum trace_type type, u64 start)
{
	work->time = start;
	work->cpu_end = now_ns();
	trace_commit(&work->head, type);
}

void trace_cpu_command(gpu_stream *stream, const struct command *command, u64 start)
{
	struct trace_work *work =
		begin(stream, command->caller, stream->submitted + 1, TRACE_ON_CPU);

	if (work)
		end_on_cpu(work, describe(work, command), start);
}

void trace_cpu_copy(gpu_stream *stream, enum trace_type type, u64 bytes, u64 start)
{
	struct trace_work *work =
		begin(stream, trace_thread.caller, stream->submitted, TRACE_ON_CPU);

	if (work) {
		work->bytes = bytes;
		end_on_cpu(work, type, start);
	}
}
