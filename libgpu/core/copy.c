// SPDX-License-Identifier: MIT
/*
 * The way of a copy depends on its ends:
 *
 *	VRAM to VRAM, or paged memory	a kernel
 *	host to host			this thread, if the stream is idle and the copy is not large
 *	both within the GPU's reach	the copy engine; a small one, the CPU if the stream is idle,
 *					or a kernel if it is busy with kernels
 *	pageable to VRAM		a small one travels in the command; others are staged
 *	VRAM to pageable		a small one is read through a window; others are staged
 *	registered, but not pinned	as pageable, from a host call, so still in stream order
 *	another context's VRAM		through host memory
 *	another context's host memory	as pageable, once the stream's earlier work is done
 */
#include "libgpu/core/copy.h"

#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/core/builtin.h"
#include "libgpu/core/fault.h"
#include "libgpu/core/staging.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/virtual.h"

enum {
	MAX_UPLOAD = 8 * KiB,
	MAX_CPU_WRITE = 8 * KiB,
	MAX_CPU_READ = 1 * KiB,
	/* Smaller copies are over before a second channel would have started. */
	MIN_OVERLAPPED = 64 * KiB,
	MAX_ON_HOST = 1 * MiB,
	MAX_CHAINED = 8 * KiB,
	MIN_BACKLOG = 4,
	BOUNCE_SIZE = 16 * MiB,
};

#define MAX_COMMAND_COPY (2 * GiB)

/* Each ordinary load from write-combined memory crosses the bus. These fetch a line at a time. */
__attribute__((target("sse4.1"))) static void read_lines(__m128i *to, __m128i *from, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*to); i++)
		to[i] = _mm_stream_load_si128(from + i);
}

/* With one load for each line, they all cross together. */
__attribute__((target("avx512f"))) static void read_wide_lines(__m512i *to, __m512i *from,
							       size_t size)
{
	for (size_t i = 0; i < size / sizeof(*to); i++)
		to[i] = _mm512_stream_load_si512(from + i);
}

static void read_vram(void *to, const void *from, size_t size)
{
	alignas(CACHE_LINE) char lines[MAX_CPU_READ + CACHE_LINE];
	size_t skip = (u64)from % CACHE_LINE, length = align_up(skip + size, CACHE_LINE);
	void *first = (char *)from - skip;

	_mm_mfence(); /* such loads may pass the one that saw the stream finish */
	if (__builtin_cpu_supports("avx512f"))
		read_wide_lines((void *)lines, first, length);
	else
		read_lines((void *)lines, first, length);
	memcpy(to, lines + skip, size);
}

void copy_on_cpu(const struct copy *copy, const void *data)
{
	if (copy->from_vram) {
		read_vram(copy->cpu_to, copy->cpu_from, copy->size);
	} else {
		memcpy(copy->cpu_to, copy->cpu_from ?: data, copy->size);
		device_write_barrier();
	}
}

static void *reach(gpu_context *context, struct place place, size_t size, size_t limit)
{
	if (size > limit)
		return NULL;
	return place.cpu ?: buffer_window(context, place.buffer, place.address, size);
}

enum backend_engine copy_engine_for(gpu_context *context, struct place to, struct place from,
				    size_t size)
{
	if (size < MIN_OVERLAPPED || !context->user_streams || (!to.cpu && !from.cpu))
		return BACKEND_COMPUTE;
	return to.cpu ? BACKEND_COPY_OUT : BACKEND_COPY_IN;
}

gpu_status copy_record(gpu_stream *stream, struct place to, struct place from, size_t size,
		       bool pipelined)
{
	gpu_context *context = stream->context;
	size_t limit = from.cpu ? MAX_CPU_WRITE : to.cpu ? MAX_CPU_READ : 0;

	for (size_t done = 0; done < size; done += MAX_COMMAND_COPY) {
		struct command *command = stream_record(
			stream, COMMAND_COPY, copy_engine_for(context, to, from, size), 0);

		if (!command)
			return GPU_ERROR_OUT_OF_MEMORY;
		command->copy = (struct copy){
			.to = to.address + done,
			.from = from.address + done,
			.cpu_to = reach(context, to, size, limit),
			.cpu_from = reach(context, from, size, limit),
			.size = min_u64(size - done, MAX_COMMAND_COPY),
			.to_vram = !to.cpu,
			.from_vram = !from.cpu,
			.pipelined = pipelined,
		};
		command->cpu_can_do = command->copy.cpu_to && command->copy.cpu_from;
	}
	return GPU_OK;
}

gpu_status copy_record_for_cpu(gpu_stream *stream, struct place to, struct place from, size_t size)
{
	size_t limit = from.cpu ? MAX_CPU_WRITE : MAX_CPU_READ;
	struct copy copy = {
		.cpu_to = reach(stream->context, to, size, limit),
		.cpu_from = reach(stream->context, from, size, limit),
		.size = size,
		.to_vram = !to.cpu,
		.from_vram = !from.cpu,
		.cpu_only = true,
	};
	struct command *command;

	if (!copy.cpu_to || !copy.cpu_from || !service_start(stream->context))
		return GPU_NOT_READY;
	command = stream_record(stream, COMMAND_COPY, ANY_ENGINE, 0);
	if (!command)
		return GPU_ERROR_OUT_OF_MEMORY;
	command->copy = copy;
	command->cpu_can_do = true;
	return GPU_OK;
}

static gpu_status upload(gpu_stream *stream, struct place to, const void *from, size_t size)
{
	gpu_status status = stream_enter(stream);
	struct command *command;

	if (status)
		return status;
	command = stream_record(stream, COMMAND_UPLOAD, BACKEND_COMPUTE, size);
	if (!command)
		return stream_leave(stream, GPU_ERROR_OUT_OF_MEMORY);
	command->copy = (struct copy){
		.to = to.address,
		.cpu_to = reach(stream->context, to, size, MAX_CPU_WRITE),
		.size = size,
		.to_vram = true,
	};
	command->cpu_can_do = command->copy.cpu_to;
	memset(command->data + align_down(size - 1, sizeof(u32)), 0, sizeof(u32));
	memcpy(command->data, from, size);
	return stream_leave(stream, GPU_OK);
}

/* On this thread, once the stream has finished. */
static gpu_status copy_here(gpu_stream *stream, enum trace_type type, void *to, const void *from,
			    size_t size)
{
	u64 start = trace_now();

	if (type == TRACE_COPY_OUT)
		read_vram(to, from, size);
	else
		copy_bytes(to, from, size);
	if (tracing)
		trace_cpu_copy(stream, type, size, start);
	return GPU_OK;
}

bool host_is_quicker(gpu_stream *stream, struct place to, struct place from, size_t size)
{
	bool idle;

	if (!to.cpu || !from.cpu || place_is_paged(to) || place_is_paged(from) ||
	    size > MAX_ON_HOST || stream_completed(stream) < stream->submitted ||
	    stream_enter(stream))
		return false;
	idle = !stream_join(stream) && stream_is_idle(stream);
	return !stream_leave(stream, GPU_OK) && idle;
}

static gpu_status download(gpu_stream *stream, void *to, struct place from, size_t size)
{
	gpu_status status = stream_enter(stream);
	const void *window;

	if (status)
		return status;
	window = reach(stream->context, from, size, MAX_CPU_READ);
	context_unlock(stream->context);
	if (!window)
		return staging_copy(stream, from, to, size, STAGING_TO_HOST);
	return stream_drain(stream) ?: copy_here(stream, TRACE_COPY_OUT, to, window, size);
}

static gpu_status bounce(gpu_stream *stream, struct place to, struct place from, size_t size)
{
	struct place middle = { .cpu = malloc(min_u64(size, BOUNCE_SIZE)) };
	gpu_status status = middle.cpu ? stream_drain(stream) : status_no_memory();
	u64 start = trace_now();

	for (size_t done = 0; done < size && !status; done += BOUNCE_SIZE) {
		size_t length = min_u64(size - done, BOUNCE_SIZE);

		status =
			copy_now(from.context ?: stream->context, middle, place_at(from, done), length) ?:
				copy_now(to.context ?: stream->context, place_at(to, done), middle,
					 length);
	}
	if (tracing && !status)
		trace_cpu_copy(stream, trace_copy_type(!to.cpu, !from.cpu), size, start);
	free(middle.cpu);
	return status;
}

/* A chain of kernels takes several microseconds to stop for the copy engine and start again. */
static bool is_chaining(const gpu_stream *stream)
{
	const struct command *newest = queue_newest(&stream->queue);

	return stream->recorded - stream_completed(stream) >= MIN_BACKLOG &&
	       (newest ? newest->type == COMMAND_LAUNCH : stream->tail == TAIL_GRID);
}

static gpu_status copy_within_reach(gpu_stream *stream, struct place to, struct place from,
				    size_t size)
{
	gpu_context *context = stream->context;
	gpu_status status;

	if (builtin_should_copy(context, to, from))
		return builtin_launch(stream, BUILTIN_COPY, to.address, size, from.address);
	status = stream_enter(stream);
	if (status)
		return status;
	if (size > MAX_CHAINED || tracing || !builtin_is_quick(context) || !is_chaining(stream))
		return stream_leave(stream, copy_record(stream, to, from, size, false));
	context_unlock(context);
	return builtin_launch(stream, to.cpu ? BUILTIN_DOWNLOAD : BUILTIN_COPY, to.address, size,
			      from.address);
}

gpu_status copy_places(gpu_stream *stream, struct place to, struct place from, size_t size)
{
	if (to.buffer && from.buffer) {
		if (size > MAX_CPU_WRITE && host_is_quicker(stream, to, from, size))
			return copy_here(stream, TRACE_COPY_HOST, to.cpu, from.cpu, size);
		return copy_within_reach(stream, to, from, size);
	}
	if (!to.cpu && size <= MAX_UPLOAD)
		return upload(stream, to, from.cpu, size);
	if (!to.cpu)
		return staging_copy(stream, to, from.cpu, size, STAGING_TO_DEVICE);
	if (!from.cpu)
		return download(stream, to.cpu, from, size);
	return stream_drain(stream) ?: copy_here(stream, TRACE_COPY_HOST, to.cpu, from.cpu, size);
}

gpu_status copy_now(gpu_context *context, struct place to, struct place from, size_t size)
{
	gpu_stream *stream;

	return stream_borrow(context, &stream) ?:
		       stream_return(stream, copy_places(stream, to, from, size));
}

struct later {
	gpu_stream *stream;
	struct place to, from;
	size_t size;
	trace_ref caller;
};

static void copy_in_call(gpu_status status, void *data)
{
	struct later *later = data;
	gpu_context *context = later->stream->context;
	unsigned int faults = context->faults;
	u64 start = trace_now();

	trace_set_caller(later->caller);
	if (!status && copy_now(context, later->to, later->from, later->size) &&
	    context->faults == faults)
		fault_raise(context);
	if (tracing && !status)
		trace_cpu_copy(later->stream, trace_copy_type(!later->to.cpu, !later->from.cpu),
			       later->size, start);
	free(later);
}

gpu_status copy_later(gpu_stream *stream, struct place to, struct place from, size_t size)
{
	struct later *later = malloc(sizeof(*later));

	if (!later)
		return status_no_memory();
	*later = (struct later){ stream, to, from, size, trace_caller() };
	return stream_call_owning(stream, copy_in_call, later);
}

gpu_status gpu_copy(gpu_stream *stream, void *to_pointer, const void *from_pointer, size_t size)
{
	gpu_status status = handle_check(&stream_pool, stream);
	struct place to, from;

	if (status || !size)
		return status ?: context_status(stream->context);
	if (stream->diverted)
		return graph_capture_add(stream, &GPU_COPY_WORK(to_pointer, from_pointer, size));
	status = memory_locate(to_pointer, size, &to) ?: memory_locate(from_pointer, size, &from);
	status = status ?: places_for(stream->context, &to, &from, size);
	if (status)
		return status;
	if ((!to.cpu && to.context != stream->context) ||
	    (!from.cpu && from.context != stream->context))
		return bounce(stream, to, from, size);
	if (to.context != stream->context)
		to.buffer = NULL;
	if (from.context != stream->context) {
		from.buffer = NULL;
		/* Unlike pageable memory, pinned memory may be written by earlier work. */
		if (from.context)
			return stream_drain(stream) ?: copy_places(stream, to, from, size);
	}
	if (to.context == stream->context && from.context == stream->context &&
	    !(to.buffer && from.buffer))
		return copy_later(stream, to, from, size);
	return copy_places(stream, to, from, size);
}
