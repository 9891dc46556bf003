// SPDX-License-Identifier: MIT
/*
 * Events' callbacks. A queue takes a worker only while it has submitted events with callbacks, and
 * waits for them in turn. It is not one of libgpu's, because a callback may release objects or set
 * user events, and those can wait for the GPU.
 */
#include "libgpu/opencl/event.h"

struct callback {
	struct list link; /* in the order in which they become due */
	cl_int trigger;
	void (*function)(cl_event event, cl_int status, void *data);
	void *data;
};

static void watch(struct job *job)
{
	cl_command_queue queue = container_of(job, struct _cl_command_queue, watcher);
	cl_context context = queue->context;

	workers_note_blocking(true);
	pthread_mutex_lock(&context->lock);
	while (!list_empty(&queue->watched)) {
		cl_event event = list_first(&queue->watched, struct _cl_event, watch_link);
		gpu_status status;

		pthread_mutex_unlock(&context->lock);
		do
			status = event_wait(event);
		while (status == GPU_ERROR_INTERRUPTED);
		context_error(context, status);
		event_notify(event);
		pthread_mutex_lock(&context->lock);
		list_remove(&event->watch_link);
		pthread_mutex_unlock(&context->lock);
		object_put(event);
		pthread_mutex_lock(&context->lock);
	}
	queue->has_watcher = false;
	pthread_mutex_unlock(&context->lock);
	object_put(queue);
	workers_note_blocking(false);
}

static bool watch_locked(cl_event event)
{
	cl_command_queue queue = event->queue;
	struct list *at = &queue->watched;

	if (!queue->has_watcher) {
		queue->watcher.run = watch;
		if (!workers_submit(&queue->watcher))
			return false;
		queue->has_watcher = object_get(queue);
	}
	while (at->prev != &queue->watched &&
	       container_of(at->prev, struct _cl_event, watch_link)->order > event->order)
		at = at->prev;
	list_append(at, &event->watch_link);
	object_get(event);
	return true;
}

void event_notify(cl_event event)
{
	struct list due = LIST_INIT(due);
	bool seen_to = true;
	cl_int status;

	pthread_mutex_lock(&event->context->lock);
	status = event->status;
	list_for_each(struct callback, callback, &event->callbacks, link) {
		if (callback->trigger >= status) {
			list_remove(&callback->link);
			list_append(&due, &callback->link);
		}
	}
	if (event->queue && status == CL_SUBMITTED && !list_empty(&event->callbacks) &&
	    list_empty(&event->watch_link))
		seen_to = watch_locked(event);
	pthread_mutex_unlock(&event->context->lock);

	list_for_each(struct callback, callback, &due, link) {
		callback->function(event, status < 0 ? status : callback->trigger, callback->data);
		free(callback);
	}
	/* There is no thread to be had, so this one does the waiting. */
	if (!seen_to) {
		event_wait(event);
		event_notify(event);
	}
}

void event_forget_callbacks(cl_event event)
{
	list_for_each(struct callback, callback, &event->callbacks, link)
		free(callback);
}

cl_int clSetEventCallback(cl_event event, cl_int trigger,
			  void (*function)(cl_event, cl_int, void *), void *data)
{
	struct callback *callback;
	struct list *at;

	if (!object_is(event, OBJECT_EVENT))
		return CL_INVALID_EVENT;
	if (!function || trigger < CL_COMPLETE || trigger > CL_SUBMITTED)
		return CL_INVALID_VALUE;
	callback = malloc(sizeof(*callback));
	if (!callback)
		return CL_OUT_OF_HOST_MEMORY;
	*callback = (struct callback){ .trigger = trigger, .function = function, .data = data };
	object_get(event);
	pthread_mutex_lock(&event->context->lock);
	at = &event->callbacks;
	while (at->prev != &event->callbacks &&
	       container_of(at->prev, struct callback, link)->trigger < trigger)
		at = at->prev;
	list_append(at, &callback->link);
	pthread_mutex_unlock(&event->context->lock);
	event_notify(event);
	object_put(event);
	return CL_SUCCESS;
}
