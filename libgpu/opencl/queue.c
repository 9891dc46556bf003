// SPDX-License-Identifier: MIT
#include "libgpu/opencl/event.h"

#define DEVICE_QUEUE_FLAGS (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)

static void destroy(struct object *object)
{
	cl_command_queue queue = (cl_command_queue)object;

	events_free_spare(queue);
	if (queue->stream)
		gpu_stream_destroy(queue->stream);
	pthread_mutex_destroy(&queue->lock);
	object_put(queue->context);
	free(queue->properties);
	free(queue);
}

static gpu_status set_epoch_locked(struct member *member)
{
	gpu_event *epoch;
	gpu_status status = gpu_event_create(member->gpu, GPU_EVENT_TIMED, &epoch);

	if (status)
		return status;
	/* Too early, if anything: to move it back later would make commands seem to overlap. */
	member->epoch_ns = now_ns();
	status = gpu_event_record(epoch, gpu_context_stream(member->gpu)) ?: gpu_event_wait(epoch);
	if (status) {
		gpu_event_destroy(epoch);
		return status;
	}
	member->epoch = epoch;
	return GPU_OK;
}

static gpu_status open_stream(cl_command_queue queue, unsigned int priority)
{
	struct member *member = queue_member(queue);
	gpu_status status = GPU_OK;

	pthread_mutex_lock(&queue->context->lock);
	if (queue->flags & CL_QUEUE_PROFILING_ENABLE && !member->epoch)
		status = set_epoch_locked(member);
	pthread_mutex_unlock(&queue->context->lock);
	return status ?:
			gpu_stream_create(member->gpu, GPU_STREAM_PRIORITY(priority),
					  &queue->stream);
}

static cl_int check_target(cl_context context, cl_device_id device)
{
	if (!object_is(context, OBJECT_CONTEXT))
		return CL_INVALID_CONTEXT;
	return context_find(context, device) < 0 ? CL_INVALID_DEVICE : CL_SUCCESS;
}

static cl_command_queue create(cl_context context, cl_device_id device,
			       cl_command_queue_properties flags, unsigned int priority,
			       const cl_queue_properties *properties, size_t properties_size,
			       cl_int *errcode_ret)
{
	cl_command_queue queue = calloc(1, sizeof(*queue));
	cl_int error = CL_SUCCESS;

	if (!queue)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	object_init(&queue->object, OBJECT_QUEUE, destroy);
	pthread_mutex_init(&queue->lock, NULL);
	list_init(&queue->watched);
	queue->context = object_get(context);
	queue->member = context_find(context, device);
	queue->flags = flags;
	queue->properties_size = properties_size;
	queue->properties = duplicate(properties, properties_size);
	if (properties && !queue->properties)
		error = CL_OUT_OF_HOST_MEMORY;
	else if (context_error(context, open_stream(queue, priority)))
		error = CL_OUT_OF_RESOURCES;
	return object_created(queue, error, errcode_ret);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
				      cl_command_queue_properties flags, cl_int *errcode_ret)
{
	cl_int error = check_target(context, device);

	if (error || flags & ~QUEUE_FLAGS)
		return created(NULL, error ?: CL_INVALID_VALUE, errcode_ret);
	return create(context, device, flags, 0, NULL, 0, errcode_ret);
}

/* What is valid only for a queue on the device has an error of its own. */
static cl_int check_flags(cl_command_queue_properties flags, bool has_size)
{
	if (flags & ~(QUEUE_FLAGS | DEVICE_QUEUE_FLAGS))
		return CL_INVALID_VALUE;
	if (!(flags & DEVICE_QUEUE_FLAGS) && !has_size)
		return CL_SUCCESS;
	return flags & CL_QUEUE_ON_DEVICE && flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ?
		       CL_INVALID_QUEUE_PROPERTIES :
		       CL_INVALID_VALUE;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
						    const cl_queue_properties *properties,
						    cl_int *errcode_ret)
{
	const cl_queue_properties *at = properties;
	cl_int error = check_target(context, device);
	bool has_flags = false, has_size = false;
	cl_command_queue_properties flags = 0;
	cl_queue_properties priority = 0;

	for (; !error && at && *at; at += 2) {
		if (*at == CL_QUEUE_PROPERTIES && !has_flags) {
			flags = at[1];
			has_flags = true;
		} else if (*at == CL_QUEUE_SIZE && !has_size) {
			has_size = true;
		} else if (*at == CL_QUEUE_PRIORITY_KHR && !priority &&
			   (at[1] == CL_QUEUE_PRIORITY_HIGH_KHR ||
			    at[1] == CL_QUEUE_PRIORITY_MED_KHR ||
			    at[1] == CL_QUEUE_PRIORITY_LOW_KHR)) {
			priority = at[1];
		} else {
			error = CL_INVALID_VALUE;
		}
	}
	error = error ?: check_flags(flags, has_size);
	if (error)
		return created(NULL, error, errcode_ret);
	/* libgpu has no priority below the default. */
	return create(context, device, flags,
		      priority == CL_QUEUE_PRIORITY_HIGH_KHR ? GPU_PRIORITY_MAX : 0, properties,
		      at ? (at + 1 - properties) * sizeof(*at) : 0, errcode_ret);
}

cl_int clRetainCommandQueue(cl_command_queue queue)
{
	return object_retain(queue, OBJECT_QUEUE, CL_INVALID_COMMAND_QUEUE);
}

cl_int clReleaseCommandQueue(cl_command_queue queue)
{
	return object_release(queue, OBJECT_QUEUE, CL_INVALID_COMMAND_QUEUE);
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t room,
			     void *value, size_t *size)
{
	struct query query = { room, value, size };

	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	switch (name) {
	case CL_QUEUE_CONTEXT:
		return ANSWER(query, cl_context, queue->context);
	case CL_QUEUE_DEVICE:
		return ANSWER(query, cl_device_id, queue_member(queue)->device);
	case CL_QUEUE_REFERENCE_COUNT:
		return ANSWER(query, cl_uint, object_references(queue));
	case CL_QUEUE_PROPERTIES:
		return ANSWER(query, cl_command_queue_properties, queue->flags);
	case CL_QUEUE_PROPERTIES_ARRAY:
		return answer(query, queue->properties, queue->properties_size);
	case CL_QUEUE_DEVICE_DEFAULT:
		return ANSWER(query, cl_command_queue, NULL);
	case CL_QUEUE_SIZE: /* only a queue on the device has one */
		return CL_INVALID_COMMAND_QUEUE;
	default:
		return CL_INVALID_VALUE;
	}
}

/* Work on a stream starts with no further call. */
cl_int clFlush(cl_command_queue queue)
{
	return object_is(queue, OBJECT_QUEUE) ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}

static cl_int enqueue_nothing(cl_command_queue queue, cl_command_type type, struct events events)
{
	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	return enqueue(queue, &(struct command){ .type = type, .size = sizeof(struct command) },
		       events);
}

/* An idle queue takes no lock. */
static gpu_status finish_issued(cl_command_queue queue)
{
	u64 issued = queue->issued;
	gpu_status status;

	if (issued == queue->finished)
		return gpu_context_status(queue_member(queue)->gpu);
	status = gpu_stream_wait(queue->stream);
	if (!status)
		atomic_store_explicit(&queue->finished, issued, memory_order_release);
	return status;
}

cl_int clFinish(cl_command_queue queue)
{
	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	if (!queue->held)
		return context_error(queue->context, finish_issued(queue));
	return enqueue(queue,
		       &(struct command){ .type = CL_COMMAND_MARKER,
					  .size = sizeof(struct command),
					  .blocking = true },
		       (struct events){ 0 });
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *waits,
				   cl_event *event)
{
	return enqueue_nothing(queue, CL_COMMAND_MARKER, (struct events){ count, waits, event });
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *waits,
				    cl_event *event)
{
	return enqueue_nothing(queue, CL_COMMAND_BARRIER, (struct events){ count, waits, event });
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
	if (object_is(queue, OBJECT_QUEUE) && !event)
		return CL_INVALID_VALUE;
	return clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
}

cl_int clEnqueueBarrier(cl_command_queue queue)
{
	return clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL);
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *waits)
{
	cl_int error;

	if (object_is(queue, OBJECT_QUEUE) && (!count || !waits))
		return CL_INVALID_VALUE;
	error = clEnqueueBarrierWithWaitList(queue, count, waits, NULL);
	return error == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : error;
}
