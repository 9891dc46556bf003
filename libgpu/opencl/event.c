// SPDX-License-Identifier: MIT
#include "libgpu/opencl/event.h"

static void init(cl_event event, void (*destroy)(struct object *), cl_command_type type,
		 cl_int status)
{
	object_init(&event->object, OBJECT_EVENT, destroy);
	event->type = type;
	atomic_init(&event->status, status);
	atomic_init(&event->epoch_ns, 0);
	list_init(&event->callbacks);
	list_init(&event->watch_link);
}

/* It keeps its native events, for the queue's next command. */
static void recycle(struct object *object)
{
	cl_event event = (cl_event)object;
	cl_command_queue queue = event->queue;

	event->next_spare = queue->spare_events;
	while (!atomic_compare_exchange_weak(&queue->spare_events, &event->next_spare, event))
		;
	object_put(queue);
}

static void free_event(cl_event event)
{
	if (event->start)
		gpu_event_destroy(event->start);
	if (event->end)
		gpu_event_destroy(event->end);
	free(event);
}

void events_free_spare(cl_command_queue queue)
{
	for (cl_event event = queue->spare_events, next; event; event = next) {
		next = event->next_spare;
		free_event(event);
	}
}

static gpu_status allocate(cl_command_queue queue, cl_event *result)
{
	unsigned int flags = queue->flags & CL_QUEUE_PROFILING_ENABLE ? GPU_EVENT_TIMED : 0;
	gpu_context *gpu = queue_member(queue)->gpu;
	cl_event event = calloc(1, sizeof(*event));
	gpu_status status;

	if (!event)
		return GPU_ERROR_OUT_OF_MEMORY;
	event->context = queue->context;
	event->queue = queue;
	status = gpu_event_create(gpu, flags, &event->end);
	if (!status && flags)
		status = gpu_event_create(gpu, flags, &event->start);
	if (status)
		free_event(event);
	else
		*result = event;
	return status;
}

gpu_status event_new(cl_command_queue queue, cl_command_type type, cl_event *result)
{
	cl_event event = queue->spare_events;
	gpu_status status;

	while (event &&
	       !atomic_compare_exchange_weak(&queue->spare_events, &event, event->next_spare))
		;
	status = event ? GPU_OK : allocate(queue, &event);
	if (status)
		return status;
	init(event, recycle, type, CL_QUEUED);
	object_get(queue);
	if (event->start)
		event->queued_ns = now_ns();
	*result = event;
	return GPU_OK;
}

/* Take in what libgpu says of a submitted event. The first final answer stays. */
static gpu_status settle(cl_event event, gpu_status status)
{
	cl_int submitted = CL_SUBMITTED;

	if (status == GPU_NOT_READY)
		return GPU_OK;
	if (status != GPU_ERROR_INTERRUPTED)
		atomic_compare_exchange_strong(&event->status, &submitted,
					       status ? CL_OUT_OF_RESOURCES : CL_COMPLETE);
	return status;
}

static cl_int current_status(cl_event event)
{
	if (event->queue && event->status == CL_SUBMITTED)
		context_error(event->context, settle(event, gpu_event_query(event->end)));
	return event->status;
}

gpu_status event_wait(cl_event event)
{
	cl_context context = event->context;

	if (event_is_pending(event)) {
		pthread_mutex_lock(&context->lock);
		while (event_is_pending(event))
			pthread_cond_wait(&context->changed, &context->lock);
		pthread_mutex_unlock(&context->lock);
	}
	return event->status == CL_SUBMITTED ? settle(event, gpu_event_wait(event->end)) : GPU_OK;
}

cl_int events_check(cl_context context, struct events events)
{
	if (!events.count != !events.list)
		return CL_INVALID_EVENT_WAIT_LIST;
	for (cl_uint i = 0; i < events.count; i++)
		if (!object_is(events.list[i], OBJECT_EVENT))
			return CL_INVALID_EVENT_WAIT_LIST;
	for (cl_uint i = 0; i < events.count; i++)
		if (events.list[i]->context != context)
			return CL_INVALID_CONTEXT;
	return CL_SUCCESS;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
	cl_int error;

	if (!count || !events)
		return CL_INVALID_VALUE;
	if (!object_is(*events, OBJECT_EVENT))
		return CL_INVALID_EVENT;
	error = events_check((*events)->context, (struct events){ count, events, NULL });
	if (error)
		return error == CL_INVALID_CONTEXT ? error : CL_INVALID_EVENT;
	for (cl_uint i = 0; i < count; i++) {
		/* A callback may release the user's reference as soon as it is complete. */
		cl_event event = object_get(events[i]);
		cl_int wait_error = context_error(event->context, event_wait(event));

		if (event->status < 0)
			error = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
		object_put(event);
		error = error ?: wait_error;
	}
	return error;
}

static void destroy_user_event(struct object *object)
{
	cl_event event = (cl_event)object;

	event_forget_callbacks(event);
	object_put(event->context);
	free(event);
}

cl_event clCreateUserEvent(cl_context context, cl_int *errcode_ret)
{
	cl_event event;

	if (!object_is(context, OBJECT_CONTEXT))
		return created(NULL, CL_INVALID_CONTEXT, errcode_ret);
	event = calloc(1, sizeof(*event));
	if (!event)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	init(event, destroy_user_event, CL_COMMAND_USER, CL_SUBMITTED);
	event->context = object_get(context);
	return created(event, CL_SUCCESS, errcode_ret);
}

cl_int clSetUserEventStatus(cl_event event, cl_int status)
{
	cl_int unset = CL_SUBMITTED;
	bool first;

	if (!object_is(event, OBJECT_EVENT) || event->queue)
		return CL_INVALID_EVENT;
	if (status > CL_COMPLETE)
		return CL_INVALID_VALUE;
	object_get(event);
	first = atomic_compare_exchange_strong(&event->status, &unset, status);
	if (first) {
		release_held(event->context);
		event_notify(event);
	}
	object_put(event);
	return first ? CL_SUCCESS : CL_INVALID_OPERATION;
}

cl_int clRetainEvent(cl_event event)
{
	return object_retain(event, OBJECT_EVENT, CL_INVALID_EVENT);
}

cl_int clReleaseEvent(cl_event event)
{
	return object_release(event, OBJECT_EVENT, CL_INVALID_EVENT);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value, size_t *size)
{
	struct query query = { room, value, size };

	if (!object_is(event, OBJECT_EVENT))
		return CL_INVALID_EVENT;
	switch (name) {
	case CL_EVENT_COMMAND_QUEUE:
		return ANSWER(query, cl_command_queue, event->queue);
	case CL_EVENT_CONTEXT:
		return ANSWER(query, cl_context, event->context);
	case CL_EVENT_COMMAND_TYPE:
		return ANSWER(query, cl_command_type, event->type);
	case CL_EVENT_COMMAND_EXECUTION_STATUS:
		return ANSWER(query, cl_int, current_status(event));
	case CL_EVENT_REFERENCE_COUNT:
		return ANSWER(query, cl_uint, object_references(event));
	default:
		return CL_INVALID_VALUE;
	}
}

/*
 * The clocks drift, so the epoch moves if a command would seem to start before it was sent, or to
 * end in the future.
 */
static gpu_status fix_epoch(cl_event event, struct member *member)
{
	u64 epoch = member->epoch_ns, unset = 0;
	s64 start, end;
	gpu_status status = gpu_event_elapsed(member->epoch, event->start, &start);

	status = status ?: gpu_event_elapsed(member->epoch, event->end, &end);
	if (status)
		return status;
	epoch = max_u64(min_u64(epoch, now_ns() - end), event->submitted_ns - start);
	member->epoch_ns = epoch;
	atomic_compare_exchange_strong(&event->epoch_ns, &unset, epoch);
	return GPU_OK;
}

static gpu_status host_time(cl_event event, gpu_event *stamp, cl_ulong *time)
{
	struct member *member = queue_member(event->queue);
	gpu_status status = event->epoch_ns ? GPU_OK : fix_epoch(event, member);
	s64 elapsed;

	status = status ?: gpu_event_elapsed(member->epoch, stamp, &elapsed);
	if (!status)
		*time = event->epoch_ns + elapsed;
	return status;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *value,
			       size_t *size)
{
	gpu_status status = GPU_OK;
	cl_ulong time = 0;

	if (!object_is(event, OBJECT_EVENT))
		return CL_INVALID_EVENT;
	if (!event->start || current_status(event) != CL_COMPLETE)
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	switch (name) {
	case CL_PROFILING_COMMAND_QUEUED:
		time = event->queued_ns;
		break;
	case CL_PROFILING_COMMAND_SUBMIT:
		time = event->submitted_ns;
		break;
	case CL_PROFILING_COMMAND_START:
		status = host_time(event, event->start, &time);
		break;
	case CL_PROFILING_COMMAND_END:
	case CL_PROFILING_COMMAND_COMPLETE:
		status = host_time(event, event->end, &time);
		break;
	default:
		return CL_INVALID_VALUE;
	}
	return context_error(event->context, status) ?:
		       ANSWER(((struct query){ room, value, size }), cl_ulong, time);
}
