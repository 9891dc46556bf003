// SPDX-License-Identifier: MIT
#include "libgpu/core/stream.h"

#include "libgpu/core/garbage.h"
#include "libgpu/core/submit.h"
#include "libgpu/core/wait.h"

enum {
	MAX_STREAMS = 1 << 20,
	/* A thread that gets this far ahead of the GPU waits for half of it. */
	MAX_QUEUED = 16384,
};

struct handle_pool stream_pool = HANDLE_POOL(gpu_stream, "stream", MAX_STREAMS);
static _Atomic u64 last_id;

static gpu_status new_stream(gpu_context *context, gpu_stream **result)
{
	gpu_stream *stream = handle_new(&stream_pool);
	gpu_status status;

	if (!stream)
		return GPU_ERROR_OUT_OF_MEMORY;
	status = heap_alloc(context, BUFFER_LOW_HOST, sizeof(*stream->signals), &stream->semaphore);
	if (status) {
		handle_delete(&stream_pool, &stream->handle);
		return status;
	}
	stream->context = context;
	stream->signals = (struct stream_signals *)stream->semaphore.cpu;
	stream->signals->timeline = stream->signals->progress = 0;
	list_init(&stream->queue_link);
	list_init(&stream->busy_link);
	list_init(&stream->followers);
	list_init(&stream->holds);
	*result = stream;
	return GPU_OK;
}

/* One that is still busy goes to the back, so that it does not hide the others. */
static gpu_stream *take_spare(gpu_context *context)
{
	gpu_stream *stream;

	if (list_empty(&context->spare_streams))
		return NULL;
	stream = list_first(&context->spare_streams, gpu_stream, link);
	list_remove(&stream->link);
	if (stream_is_idle(stream))
		return stream;
	list_append(&context->spare_streams, &stream->link);
	return NULL;
}

gpu_status stream_create_locked(gpu_context *context, gpu_stream **result)
{
	gpu_stream *stream = take_spare(context);
	gpu_status status = stream ? GPU_OK : new_stream(context, &stream);

	if (status)
		return status;
	stream->flags = stream->priority = stream->eager = stream->penalty = 0;
	stream->borrowed = false;
	stream->id = ++last_id;
	stream->faults = context->faults;
	list_append(&context->streams, &stream->link);
	handle_set_live(&stream->handle, true);
	*result = stream;
	return GPU_OK;
}

static void destroy_locked(gpu_stream *stream)
{
	if (stream->diverted)
		graph_capture_forget_stream(stream);
	handle_set_live(&stream->handle, false);
	if (!queue_oldest(&stream->queue))
		queue_free(&stream->queue);
	list_remove(&stream->link);
	list_append(&stream->context->spare_streams, &stream->link);
}

void streams_free_all(gpu_context *context)
{
	list_for_each(gpu_stream, stream, &context->streams, link)
		destroy_locked(stream);
	list_for_each(gpu_stream, stream, &context->spare_streams, link) {
		queue_free(&stream->queue);
		heap_free(context, &stream->semaphore);
		handle_delete(&stream_pool, &stream->handle);
	}
}

gpu_status stream_borrow(gpu_context *context, gpu_stream **stream)
{
	gpu_status status = context_lock_healthy(context);

	if (status)
		return status;
	status = stream_create_locked(context, stream);
	if (!status)
		(*stream)->borrowed = true;
	context_unlock(context);
	return status;
}

void stream_abandon(gpu_stream *stream)
{
	context_lock(stream->context);
	destroy_locked(stream);
	context_unlock(stream->context);
}

gpu_status stream_return(gpu_stream *stream, gpu_status status)
{
	status = status ?: stream_drain(stream);
	status = context_status_since(stream->context, stream->faults) ?: status;
	stream_abandon(stream);
	return status;
}

gpu_status gpu_stream_create(gpu_context *context, unsigned int flags, gpu_stream **stream)
{
	unsigned int priority = GPU_STREAM_PRIORITY_OF(flags);
	gpu_status status;

	if ((flags & ~GPU_STREAM_JOINS_DEFAULT) != GPU_STREAM_PRIORITY(priority) ||
	    priority > GPU_PRIORITY_MAX)
		return diag(GPU_ERROR_INVALID_VALUE, "unknown stream flags %#x", flags);
	status = stream ? context_enter(context) : status_null("stream");
	if (status)
		return status;
	status = stream_create_locked(context, stream);
	if (!status) {
		(*stream)->flags = flags;
		(*stream)->priority = priority;
		context->user_streams++;
		if (channels_are_short(context))
			service_wake(context, SERVICE_OPENING);
		context->joining_streams += !!(flags & GPU_STREAM_JOINS_DEFAULT);
	}
	context_unlock(context);
	return status;
}

gpu_status gpu_stream_destroy(gpu_stream *stream)
{
	gpu_status status = handle_check(&stream_pool, stream);
	gpu_context *context;

	if (status)
		return status;
	context = stream->context;
	if (stream == context->default_stream)
		return diag(GPU_ERROR_INVALID_HANDLE, "the default stream cannot be destroyed");
	context_lock(context);
	context->user_streams--;
	/* With work left, it stays in the count: the default stream must still wait for it. */
	if (stream->flags & GPU_STREAM_JOINS_DEFAULT && stream_is_idle(stream))
		context->joining_streams--;
	destroy_locked(stream);
	context_unlock(context);
	return GPU_OK;
}

gpu_status gpu_stream_set_priority(gpu_stream *stream, unsigned int priority)
{
	gpu_status status = handle_check(&stream_pool, stream);

	if (status || priority > GPU_PRIORITY_MAX)
		return status ?: diag(GPU_ERROR_INVALID_VALUE, "%u is not a priority", priority);
	context_lock(stream->context);
	stream->flags = (stream->flags & GPU_STREAM_JOINS_DEFAULT) | GPU_STREAM_PRIORITY(priority);
	stream->priority = priority;
	context_unlock(stream->context);
	return GPU_OK;
}

gpu_status gpu_stream_describe(gpu_stream *stream, gpu_stream_info *info)
{
	gpu_status status = info ? handle_check(&stream_pool, stream) : status_null("info");

	if (!status)
		*info = (gpu_stream_info){ stream->context, stream->flags, stream->id };
	return status;
}

static void mark_busy(gpu_stream *stream)
{
	gpu_context *context = stream->context;

	if (stream->epoch == context->epoch)
		return;
	context->busy_count += !stream->epoch;
	stream->epoch = context->epoch;
	list_remove(&stream->busy_link);
	list_append(&context->busy, &stream->busy_link);
}

static struct command *append(gpu_stream *stream, enum command_type type, unsigned int engine,
			      size_t data_size)
{
	struct command *command = queue_push(&stream->queue, data_size);

	if (!command)
		return diag(NULL, "no memory to record a command");
	command->type = type;
	command->rows.count = 1;
	command->engine = engine;
	command->awaited = command->cpu_can_do = false;
	command->caller = trace_caller();
	stream->recorded++;
	mark_busy(stream);
	return command;
}

gpu_status stream_record_wait(gpu_stream *stream, struct ticket ticket)
{
	struct command *command;

	if (ticket.stream == stream || ticket_is_done(ticket))
		return GPU_OK;
	command = append(stream, COMMAND_WAIT, ANY_ENGINE, 0);
	if (!command)
		return GPU_ERROR_OUT_OF_MEMORY;
	command->wait = ticket;
	if (ticket.stream->deferred_at)
		submit(ticket.stream, SUBMIT_ALL);
	return GPU_OK;
}

static gpu_status follow_default(gpu_stream *stream)
{
	gpu_stream *other = stream->context->default_stream;
	gpu_status status;

	if (stream->joined_default == other->recorded)
		return GPU_OK;
	status = stream_record_wait(stream, stream_ticket(other));
	if (!status)
		stream->joined_default = other->recorded;
	return status;
}

/* The default stream goes to the end of the busy list when it records a wait, so it goes first. */
static gpu_status follow_all(gpu_context *context)
{
	gpu_stream *stream = context->default_stream;

	if (stream->epoch)
		mark_busy(stream);
	for_each_stream_since(other, context, context->joined_epoch) {
		gpu_status status = GPU_OK;

		if (other->flags & GPU_STREAM_JOINS_DEFAULT)
			status = stream_record_wait(stream, stream_ticket(other));
		if (status)
			return status;
	}
	context->joined_epoch = context_end_epoch(context);
	return GPU_OK;
}

gpu_status stream_join(gpu_stream *stream)
{
	gpu_context *context = stream->context;

	if (stream->flags & GPU_STREAM_JOINS_DEFAULT)
		return follow_default(stream);
	return stream == context->default_stream && context->joining_streams ? follow_all(context) :
									       GPU_OK;
}

struct command *stream_record(gpu_stream *stream, enum command_type type, unsigned int engine,
			      size_t data_size)
{
	return stream_join(stream) ? NULL : append(stream, type, engine, data_size);
}

gpu_status stream_leave(gpu_stream *stream, gpu_status status)
{
	gpu_context *context = stream->context;

	submit_or_defer(stream);
	if (stream->recorded - stream->submitted > MAX_QUEUED && !in_callback && !status)
		return wait_and_unlock((struct ticket){ stream, stream->recorded - MAX_QUEUED / 2 },
				       WAIT_SLEEP);
	context_unlock(context);
	return status;
}

static gpu_status record_call(gpu_stream *stream, struct call call)
{
	struct command *command;

	if (!service_start(stream->context))
		return diag(GPU_ERROR_SYSTEM, "cannot start a thread");
	command = stream_record(stream, COMMAND_CALL, ANY_ENGINE, 0);
	if (!command)
		return GPU_ERROR_OUT_OF_MEMORY;
	command->call = call;
	return GPU_OK;
}

static gpu_status enqueue_call(gpu_stream *stream, struct call call)
{
	gpu_status status = stream_enter(stream);

	if (status)
		return status;
	status = record_call(stream, call);
	/* Once it is recorded it will be called, so a later fault is not this call's error. */
	stream_leave(stream, status);
	return status;
}

gpu_status stream_call_owning(gpu_stream *stream, void (*function)(gpu_status status, void *data),
			      void *data)
{
	gpu_status status = enqueue_call(stream, (struct call){ function, data, .users = false });

	if (status)
		function(status, data);
	return status;
}

gpu_status gpu_stream_call(gpu_stream *stream, void (*function)(gpu_status status, void *data),
			   void *data)
{
	if (!function)
		return status_null("function");
	return enqueue_call(stream, (struct call){ function, data, .users = true });
}

static gpu_status wait_for(gpu_stream *stream, enum wait_mode mode)
{
	gpu_status status = handle_check(&stream_pool, stream);

	if (status || stream->diverted)
		return status ?: graph_capture_refuse(stream);
	if (stream == stream->context->default_stream && stream->context->joining_streams)
		return wait_for_streams(stream->context, true, mode);
	context_lock(stream->context);
	return wait_and_unlock(stream_ticket(stream), mode);
}

gpu_status gpu_stream_wait(gpu_stream *stream)
{
	return wait_for(stream, WAIT_SPIN);
}

gpu_status gpu_stream_query(gpu_stream *stream)
{
	return wait_for(stream, WAIT_QUERY);
}

gpu_status stream_drain(gpu_stream *stream)
{
	gpu_status status = wait_for(stream, WAIT_SPIN);

	if (status || !(stream->flags & GPU_STREAM_JOINS_DEFAULT))
		return status;
	context_lock(stream->context);
	return wait_and_unlock(stream_ticket(stream->context->default_stream), WAIT_SPIN);
}
