// SPDX-License-Identifier: MIT
/*
 * A command goes straight to its queue's stream, on the caller's thread, and nothing is kept of it:
 * libgpu orders it after other queues' events, and delays the reuse of what is freed meanwhile.
 *
 * A stream cannot wait for a user event. So a command that depends on one, through its wait list or
 * through its queue's order, is held in the context's list, and the thread that sets the event
 * issues it. Whatever is on a stream therefore finishes with no help from the program, and any call
 * may wait for that without a risk of deadlock.
 *
 * An out-of-order queue is a stream too, on which commands may pass those that are held.
 */
#include "libgpu/opencl/event.h"

struct held {
	struct list link;
	cl_event event;
	struct command *command;
	struct events waits;
	alignas(max_align_t) char copies[];
};

static bool is_barrier(const struct command *command)
{
	return command->type == CL_COMMAND_BARRIER;
}

/* Whether its queue's order puts it behind held commands, of which there may be barriers. */
static bool is_behind(cl_command_queue queue, const struct command *command, struct events waits,
		      bool any_held, bool any_barrier)
{
	if (!any_held || any_barrier || !(queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
		return any_held;
	return !waits.count && (is_barrier(command) || command->type == CL_COMMAND_MARKER);
}

static bool any_pending(struct events waits)
{
	for (cl_uint i = 0; i < waits.count; i++)
		if (event_is_pending(waits.list[i]))
			return true;
	return false;
}

static bool any_failed(struct events waits)
{
	for (cl_uint i = 0; i < waits.count; i++)
		if (waits.list[i]->status < 0)
			return true;
	return false;
}

static bool must_hold(cl_command_queue queue, const struct command *command, struct events waits)
{
	return is_behind(queue, command, waits, queue->held, queue->held_barriers) ||
	       any_pending(waits);
}

static gpu_status prepare(cl_command_queue queue, const struct command *command,
			  struct events waits)
{
	gpu_status status = GPU_OK;

	for (cl_uint i = 0; i < waits.count && !status; i++) {
		cl_event other = waits.list[i];

		if (other->status == CL_SUBMITTED && other->queue != queue) {
			status = gpu_stream_after(queue->stream, other->end);
			queue->host_hazard = true;
		}
	}
	for (unsigned int i = 0; i < command->use_count && !status; i++) {
		const struct use *use = &command->uses[i];

		if (use->mem)
			status = use->mem->ops ? use->mem->ops->acquire(queue, use) :
						 buffer_acquire(queue, use);
	}
	return status;
}

/* Under the queue's lock. @event may be NULL. */
static gpu_status issue(cl_command_queue queue, struct command *command, struct events waits,
			cl_event event)
{
	gpu_status status = prepare(queue, command, waits);
	u64 order = queue->issued + 1;

	if (!status && event && event->start) {
		event->submitted_ns = now_ns();
		status = gpu_event_record(event->start, queue->stream);
	}
	if (!status && command->issue)
		status = command->issue(command, queue);
	if (!status && event)
		status = gpu_event_record(event->end, queue->stream);
	atomic_store_explicit(&queue->issued, order, memory_order_release);
	if (event) {
		event->order = order;
		atomic_store_explicit(&event->status, status ? CL_OUT_OF_RESOURCES : CL_SUBMITTED,
				      memory_order_release);
	}
	return status;
}

static void *keep(char **to, const void *from, size_t size)
{
	void *copy = size ? memcpy(*to, from, size) : NULL;

	*to += align_up(size, alignof(max_align_t));
	return copy;
}

static void for_each_object(const struct held *held, void (*visit)(void *handle))
{
	for (cl_uint i = 0; i < held->waits.count; i++)
		visit(held->waits.list[i]);
	for (unsigned int i = 0; i < held->command->use_count; i++)
		visit(held->command->uses[i].mem);
	visit(held->command->keeps);
	visit(held->event);
}

static void get(void *handle)
{
	object_get(handle);
}

/* Under the context's lock and the queue's. */
static gpu_status hold(cl_command_queue queue, const struct command *command, struct events waits,
		       cl_event event)
{
	size_t uses_size = command->use_count * sizeof(struct use);
	size_t waits_size = waits.count * sizeof(cl_event);
	struct held *held = malloc(sizeof(*held) + command->size + uses_size + command->data_size +
				   waits_size + 3 * alignof(max_align_t));
	char *next;

	if (!held)
		return GPU_ERROR_OUT_OF_MEMORY;
	next = held->copies;
	held->event = event;
	held->command = keep(&next, command, command->size);
	held->command->uses = keep(&next, command->uses, uses_size);
	held->command->data = keep(&next, command->data, command->data_size);
	held->waits = (struct events){ waits.count, keep(&next, waits.list, waits_size), NULL };
	for_each_object(held, get);
	list_append(&queue->context->held, &held->link);
	queue->held++;
	queue->held_barriers += is_barrier(command);
	return GPU_OK;
}

/* Returns false if it has to stay. */
static bool try_release(struct held *held, u64 pass, gpu_status *status)
{
	cl_command_queue queue = held->event->queue;

	if (is_behind(queue, held->command, held->waits, queue->stalled_pass == pass,
		      queue->barred_pass == pass) ||
	    (any_pending(held->waits) && !any_failed(held->waits))) {
		queue->stalled_pass = pass;
		if (is_barrier(held->command))
			queue->barred_pass = pass;
		return false;
	}
	pthread_mutex_lock(&queue->lock);
	if (any_failed(held->waits))
		held->event->status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
	else
		*status = issue(queue, held->command, held->waits, held->event) ?: *status;
	queue->held_barriers -= is_barrier(held->command);
	queue->held--;
	pthread_mutex_unlock(&queue->lock);
	return true;
}

/* One pass is enough, since a command can only depend on earlier ones. */
void release_held(cl_context context)
{
	struct list gone = LIST_INIT(gone);
	gpu_status status = GPU_OK;

	pthread_mutex_lock(&context->lock);
	context->passes++;
	list_for_each(struct held, held, &context->held, link) {
		if (try_release(held, context->passes, &status)) {
			list_remove(&held->link);
			list_append(&gone, &held->link);
		}
	}
	pthread_cond_broadcast(&context->changed);
	pthread_mutex_unlock(&context->lock);

	context_error(context, status);
	list_for_each(struct held, held, &gone, link) {
		if (held->command->cleanup)
			held->command->cleanup(held->command);
		event_notify(held->event);
		for_each_object(held, object_put);
		free(held);
	}
}

enum fate {
	ISSUED,
	HELD,
	DROPPED, /* an event in its wait list has failed */
};

/* Takes the queue's lock, and for a command that is to be held, the context's too. */
static enum fate lock_and_decide(cl_command_queue queue, const struct command *command,
				 struct events waits)
{
	pthread_mutex_lock(&queue->lock);
	if (must_hold(queue, command, waits) && !any_failed(waits)) {
		pthread_mutex_unlock(&queue->lock);
		pthread_mutex_lock(&queue->context->lock);
		pthread_mutex_lock(&queue->lock);
		if (must_hold(queue, command, waits) && !any_failed(waits))
			return HELD;
		pthread_mutex_unlock(&queue->context->lock);
	}
	return any_failed(waits) ? DROPPED : ISSUED;
}

static cl_int wait_for(cl_command_queue queue, cl_event event, enum fate fate)
{
	if (fate == DROPPED)
		return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
	if (!event)
		return context_error(queue->context, gpu_stream_wait(queue->stream));
	return context_error(queue->context, event_wait(event)) ?: event->status;
}

cl_int enqueue(cl_command_queue queue, struct command *command, struct events events)
{
	cl_int error = events.count || events.list ? events_check(queue->context, events) : 0;
	enum fate fate = DROPPED;
	gpu_status status = GPU_OK;
	cl_event event = NULL;

	if (error)
		goto clean;
	fate = lock_and_decide(queue, command, events);
	command->may_wait = command->blocking && fate == ISSUED;
	if (events.result || fate == HELD)
		status = event_new(queue, command->type, &event);
	if (fate == HELD) {
		status = status ?: hold(queue, command, events, event);
		pthread_mutex_unlock(&queue->context->lock);
	} else if (fate == ISSUED) {
		status = status ?: issue(queue, command, events, event);
	} else if (event) {
		event->status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
	}
	pthread_mutex_unlock(&queue->lock);

	if (status)
		error = context_error(queue->context, status);
	else if (command->blocking)
		error = wait_for(queue, event, fate);
	if (events.result && !error)
		*events.result = event;
	else if (event)
		clReleaseEvent(event);
clean:
	if (command->cleanup && (fate != HELD || status))
		command->cleanup(command);
	return error;
}
