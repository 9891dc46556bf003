// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "libgpu/core/builtin.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/virtual.h"

enum {
	WIDEST = 16, /* the copy engine's largest element */
	MAX_COUNT = 1 << 27,
	MAX_REPEAT = 16 * KiB, /* stays in the first cache */
};

static gpu_status record(gpu_stream *stream, u64 to, u64 size, u64 pattern, struct rows rows)
{
	u32 width = 1u << __builtin_ctzll(to | size | rows.to_pitch | WIDEST);
	gpu_status status = stream_enter(stream);

	if (status)
		return status;
	for (u64 done = 0; done < size / width; done += MAX_COUNT) {
		struct command *command = stream_record(stream, COMMAND_FILL, BACKEND_COMPUTE, 0);

		if (!command)
			return stream_leave(stream, GPU_ERROR_OUT_OF_MEMORY);
		command->fill = (struct fill){ to + done * width, pattern, width,
					       min_u64(size / width - done, MAX_COUNT) };
		command->rows = rows;
	}
	return stream_leave(stream, GPU_OK);
}

gpu_status fill_by_engine(gpu_stream *stream, u64 to, u64 size, u64 pattern)
{
	return record(stream, to, size, pattern, (struct rows){ .count = 1 });
}

gpu_status fill_rows(gpu_stream *stream, struct place to, u64 size, u64 pattern, struct rows rows)
{
	if (builtin_should_copy(stream->context, to, to) ||
	    (rows.count > 1 && stream->context->device->info.runs_machine_code))
		return builtin_launch_rows(stream, BUILTIN_FILL, to.address, size, pattern, rows);
	return record(stream, to.address, size, pattern, rows);
}

u64 fill_pattern(u64 value, unsigned int width)
{
	u64 mask = UINT64_MAX >> (64 - 8 * width);

	return (value & mask) * (UINT64_MAX / mask);
}

struct host_fill {
	gpu_stream *stream;
	char *to;
	u64 size, pattern;
	trace_ref caller;
};

static void repeat(char *to, u64 size, u64 pattern)
{
	u64 done = min_u64(size, sizeof(pattern));

	if (pattern == fill_pattern(pattern, 1)) {
		memset(to, (u8)pattern, size);
		return;
	}
	memcpy(to, &pattern, done);
	for (u64 length; (length = min_u64(size - done, min_u64(done, MAX_REPEAT))); done += length)
		memcpy(to + done, to, length);
}

static void fill_now(gpu_stream *stream, char *to, u64 size, u64 pattern)
{
	u64 start = trace_now();

	if (!store_word(to, &pattern, size))
		repeat(to, size, pattern);
	if (tracing)
		trace_cpu_copy(stream, TRACE_FILL, size, start);
}

static void fill_in_call(gpu_status status, void *data)
{
	struct host_fill *fill = data;

	trace_set_caller(fill->caller);
	if (!status)
		fill_now(fill->stream, fill->to, fill->size, fill->pattern);
	free(fill);
}

static gpu_status fill_on_cpu(gpu_stream *stream, char *to, u64 size, u64 pattern)
{
	struct host_fill *fill = malloc(sizeof(*fill));

	if (!fill)
		return status_no_memory();
	*fill = (struct host_fill){ stream, to, size, pattern, trace_caller() };
	return stream_call_owning(stream, fill_in_call, fill);
}

gpu_status fill_locate(void *pointer, unsigned int width, size_t count, struct place *to, u64 *size)
{
	gpu_status status;

	if (__builtin_popcount(width) != 1 || width > sizeof(u64) || (u64)pointer % width ||
	    __builtin_mul_overflow(count, width, size))
		return diag(GPU_ERROR_INVALID_VALUE, "cannot fill %zu elements of %u bytes at %p",
			    count, width, pointer);
	if (!*size)
		return GPU_OK;
	status = memory_locate(pointer, *size, to);
	if (!status && !to->context)
		return diag(GPU_ERROR_INVALID_VALUE, "%p is not in any allocation", pointer);
	return status;
}

static gpu_status fill_elsewhere(gpu_stream *stream, gpu_context *context, void *pointer, u64 value,
				 unsigned int width, size_t count)
{
	u64 start = trace_now();
	gpu_stream *other;
	gpu_status status =
		stream_borrow(context, &other) ?:
			stream_return(other, gpu_fill(other, pointer, value, width, count));

	if (tracing && !status)
		trace_cpu_copy(stream, TRACE_FILL, count * width, start);
	return status;
}

gpu_status gpu_fill(gpu_stream *stream, void *pointer, uint64_t value, unsigned int width,
		    size_t count)
{
	gpu_status status = handle_check(&stream_pool, stream);
	struct place to;
	u64 size;

	status = status ?: fill_locate(pointer, width, count, &to, &size);
	if (!status && size)
		status = place_for(stream->context, &to, size, GPU_ACCESS_READ_WRITE);
	if (status || !size)
		return status ?: context_status(stream->context);
	if (stream->diverted)
		return graph_capture_add(stream, &GPU_FILL_WORK(pointer, value, width, count));

	value = fill_pattern(value, width);
	if (to.context != stream->context)
		return stream_drain(stream) ?:
			       fill_elsewhere(stream, to.context, pointer, value, width, count);
	if (host_is_quicker(stream, to, to, size)) {
		fill_now(stream, to.cpu, size, value);
		return GPU_OK;
	}
	if (!to.buffer)
		return fill_on_cpu(stream, to.cpu, size, value);
	return fill_rows(stream, to, size, value, (struct rows){ .count = 1 });
}
