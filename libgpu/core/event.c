// SPDX-License-Identifier: MIT
/* An event is a ticket, and if it is timed, a place for the GPU to write the time. */
#include "libgpu/core/event.h"

#include <stdlib.h>

#include "libgpu/core/beacon.h"
#include "libgpu/core/fault.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/submit.h"
#include "libgpu/core/wait.h"
#include "uapi/hopper_methods.h"

enum {
	MAX_EVENTS = 1 << 22
};

struct gpu_event {
	struct handle handle;
	gpu_context *context;
	unsigned int flags;
	struct ticket ticket;
	struct mark *_Atomic mark; /* if it was last recorded in a capture */
	struct block stamp;
	struct beacon *beacon; /* if it is shared between processes */
	bool dropped; /* by a fault, so the stamp may be stale */
	struct list link;
};

struct handle_pool event_pool = HANDLE_POOL(gpu_event, "event", MAX_EVENTS);

static gpu_status create(gpu_context *context, unsigned int flags, const gpu_pass *pass,
			 gpu_event **result)
{
	gpu_status status = result ? handle_check(&context_pool, context) : status_null("event");
	struct beacon *beacon = NULL;
	gpu_event *event = NULL;

	if (!status && flags & GPU_EVENT_SHARED)
		status = beacon_open(pass, &beacon);
	status = status ?: context_lock_healthy(context);
	if (!status) {
		event = handle_new(&event_pool);
		if (event) {
			event->context = context;
			event->flags = flags;
			event->beacon = beacon;
			list_append(&context->events, &event->link);
			handle_set_live(&event->handle, true);
			*result = event;
		}
		context_unlock(context);
	}
	if (!event && beacon)
		beacon_close(beacon);
	return event ? GPU_OK : status ?: GPU_ERROR_OUT_OF_MEMORY;
}

gpu_status gpu_event_create(gpu_context *context, unsigned int flags, gpu_event **event)
{
	if (flags & ~(GPU_EVENT_TIMED | GPU_EVENT_NO_SPIN | GPU_EVENT_SHARED))
		return diag(GPU_ERROR_INVALID_VALUE, "unknown event flags %#x", flags);
	if (flags & GPU_EVENT_TIMED && flags & GPU_EVENT_SHARED)
		return diag(GPU_ERROR_INVALID_VALUE, "a shared event cannot be timed");
	return create(context, flags, NULL, event);
}

gpu_status gpu_event_import(gpu_context *context, const gpu_pass *pass, gpu_event **event)
{
	return pass ? create(context, GPU_EVENT_SHARED, pass, event) : status_null("pass");
}

gpu_status gpu_event_export(gpu_event *event, gpu_pass *pass)
{
	gpu_status status = pass ? handle_check(&event_pool, event) : status_null("pass");

	if (status || !event->beacon)
		return status ?: diag(GPU_ERROR_INVALID_HANDLE, "the event was not made shared");
	context_lock(event->context);
	status = beacon_export(event->beacon, pass);
	context_unlock(event->context);
	return status;
}

static void drop_stamp(gpu_event *event)
{
	if (ticket_is_done(event->ticket))
		heap_free(event->context, &event->stamp);
	else
		garbage_add_block(event->context, event->ticket.stream, &event->stamp);
}

static void destroy_locked(gpu_event *event)
{
	if (event->mark)
		graph_capture_forget_event(&event->mark);
	if (event->beacon)
		beacon_close(event->beacon);
	drop_stamp(event);
	list_remove(&event->link);
	handle_delete(&event_pool, &event->handle);
}

void events_free_all(gpu_context *context)
{
	list_for_each(gpu_event, event, &context->events, link)
		destroy_locked(event);
}

void events_note_fault(gpu_context *context)
{
	list_for_each(gpu_event, event, &context->events, link)
		event->dropped |= !ticket_is_done(event->ticket);
}

gpu_status gpu_event_destroy(gpu_event *event)
{
	gpu_status status = handle_check(&event_pool, event);
	gpu_context *context;

	if (status)
		return status;
	context = event->context;
	context_lock(context);
	destroy_locked(event);
	context_unlock(context);
	return GPU_OK;
}

static gpu_status record_time(gpu_event *event, gpu_stream *stream)
{
	struct command *command;

	/* An earlier record on another stream might write its time after this one. */
	if (!event->stamp.buffer ||
	    (event->ticket.stream != stream && !ticket_is_done(event->ticket))) {
		struct block stamp;
		gpu_status status;

		garbage_collect_stream(stream);
		status = heap_alloc(event->context, BUFFER_LOW_HOST,
				    sizeof(struct hopper_semaphore), &stamp);
		if (status)
			return status;
		drop_stamp(event);
		event->stamp = stamp;
	}
	command = stream_record(stream, COMMAND_TIMESTAMP, ANY_ENGINE, 0);
	if (!command)
		return GPU_ERROR_OUT_OF_MEMORY;
	command->address = event->stamp.address;
	event->dropped = false;
	return GPU_OK;
}

gpu_status gpu_event_record(gpu_event *event, gpu_stream *stream)
{
	gpu_status status = handle_check(&event_pool, event) ?: handle_check(&stream_pool, stream);

	if (!status && stream->diverted)
		return graph_capture_record(stream, &event->mark);
	if (!status && event->beacon && event->context == stream->context)
		status = beacon_record(event->beacon, stream);
	status = status ?: context_lock_healthy(stream->context);
	if (status)
		return status;
	if (event->context != stream->context)
		status = diag(GPU_ERROR_INVALID_HANDLE, "the event is of another context");
	else
		status = event->flags & GPU_EVENT_TIMED ? record_time(event, stream) :
							  stream_join(stream);
	if (!status)
		event->ticket = stream_ticket(stream);
	if (!status && event->mark)
		graph_capture_forget_event(&event->mark);
	return stream_leave(stream, status);
}

gpu_status event_check_uncaptured(gpu_event *event)
{
	gpu_status status = handle_check(&event_pool, event);

	return !status && event->mark ? graph_capture_refuse_event(&event->mark) : status;
}

static gpu_status wait_for(gpu_event *event, bool query)
{
	gpu_status status = event_check_uncaptured(event);

	if (status)
		return status;
	if (event->beacon && beacon_is_foreign(event->beacon))
		return beacon_wait(event->beacon, event->context, query);
	context_lock(event->context);
	if (event->ticket.stream)
		return wait_and_unlock(event->ticket, query ? WAIT_QUERY :
						      event->flags & GPU_EVENT_NO_SPIN ?
							      WAIT_SLEEP :
							      WAIT_SPIN);
	context_unlock(event->context);
	return context_status(event->context);
}

gpu_status gpu_event_wait(gpu_event *event)
{
	return wait_for(event, false);
}

gpu_status gpu_event_query(gpu_event *event)
{
	return wait_for(event, true);
}

static gpu_status read_time(gpu_event *event, u64 *nanoseconds)
{
	gpu_status status = wait_for(event, true);

	if (status)
		return status;
	context_lock(event->context);
	if (!event->stamp.buffer || !event->ticket.stream)
		status = diag(GPU_ERROR_INVALID_HANDLE, "an event is not timed, or not recorded");
	else if (event->dropped)
		status = diag(GPU_ERROR_INVALID_HANDLE, "a fault dropped an event's record");
	else
		*nanoseconds = ((struct hopper_semaphore *)event->stamp.cpu)->nanoseconds;
	context_unlock(event->context);
	return status;
}

gpu_status gpu_event_elapsed(gpu_event *start, gpu_event *end, int64_t *nanoseconds)
{
	gpu_status first, second;
	u64 from = 0, to = 0;

	if (!nanoseconds)
		return status_null("nanoseconds");
	first = read_time(start, &from);
	if (first && first != GPU_NOT_READY)
		return first;
	second = read_time(end, &to);
	if (second || first)
		return second ?: first;
	if (start->context->device != end->context->device)
		return diag(GPU_ERROR_INVALID_HANDLE, "the events are on different devices");
	*nanoseconds = (s64)(to - from);
	return GPU_OK;
}

/* What follows would read what the other context never wrote, so its fault spreads. */
static void open_gate(gpu_status status, void *data)
{
	struct gate *gate = data;
	gpu_stream *stream = gate->stream;
	gpu_context *context = stream->context;

	if (status) {
		diag_set("it waited for another context, which failed: %s",
			 gpu_status_string(status));
		fault_raise(context);
	}
	context_lock(context);
	gate->open = true;
	submit(stream, SUBMIT_ALL);
	wait_wake_all(context);
	context_unlock(context);
}

/* Open @gate from a stream of the event's context. If that fails, it is opened at once. */
static gpu_status open_after(gpu_event *event, struct gate *gate)
{
	gpu_stream *opener;
	gpu_status status = stream_borrow(event->context, &opener);

	if (status) {
		open_gate(status, gate);
		return status;
	}
	status = gpu_stream_after(opener, event);
	status = stream_call_owning(opener, open_gate, gate) ?: status;
	stream_abandon(opener);
	return status;
}

/* Another context's timelines are not in this address space, so the host passes the word. */
static gpu_status after_foreign(gpu_stream *stream, gpu_event *event)
{
	struct gate *gate = malloc(sizeof(*gate));
	struct command *command = gate ? stream_record(stream, COMMAND_GATE, ANY_ENGINE, 0) : NULL;

	if (!command) {
		free(gate);
		return stream_leave(stream, status_no_memory());
	}
	*gate = (struct gate){ stream, false };
	command->gate = gate;
	submit(stream, SUBMIT_ALL);
	context_unlock(stream->context);
	return open_after(event, gate);
}

gpu_status gpu_stream_after(gpu_stream *stream, gpu_event *event)
{
	gpu_status status = handle_check(&event_pool, event) ?: handle_check(&stream_pool, stream);

	if (!status && (stream->diverted || event->mark))
		return graph_capture_after(stream, &event->mark, event->ticket.stream);
	if (!status && event->beacon && beacon_is_foreign(event->beacon))
		return beacon_after(event->beacon, stream);
	status = status ?: context_lock_healthy(stream->context);
	if (status)
		return status;
	if (event->context != stream->context)
		return after_foreign(stream, event);
	return stream_leave(stream,
			    stream_join(stream) ?: stream_record_wait(stream, event->ticket));
}
