// SPDX-License-Identifier: MIT
/* Each context has address spaces of its own, so a kernel's fault ends that context alone. */
#include "libgpu/opencl/opencl.h"
#include "libgpu/util/tell.h"

int context_find(cl_context context, cl_device_id device)
{
	for (cl_uint i = 0; i < context->member_count; i++)
		if (context->members[i].device == device)
			return i;
	return -1;
}

cl_int context_error(cl_context context, gpu_status status)
{
	if (!status)
		return CL_SUCCESS;
	if (context && context->notify &&
	    (status < GPU_FAULT_ADDRESS || !atomic_exchange(&context->fault_told, true)))
		context->notify(gpu_error_message(), NULL, 0, context->notify_data);
	if (status == GPU_ERROR_OUT_OF_MEMORY)
		return CL_MEM_OBJECT_ALLOCATION_FAILURE;
	/* OpenCL has this one code for all the rest. */
	if (!context || !context->notify)
		tell_once("%s", gpu_error_message());
	return CL_OUT_OF_RESOURCES;
}

void context_drain(cl_context context)
{
	for (cl_uint i = 0; i < context->member_count; i++)
		while (gpu_context_wait(context->members[i].gpu) == GPU_ERROR_INTERRUPTED)
			;
}

static void destroy(struct object *object)
{
	cl_context context = (cl_context)object;

	context_drain(context);
	for (cl_uint i = 0; i < context->member_count; i++)
		gpu_context_destroy(context->members[i].gpu);
	destructors_run(context->destructors, context);
	pthread_cond_destroy(&context->changed);
	pthread_mutex_destroy(&context->lock);
	free(context->properties);
	free(context);
}

static cl_int check_properties(const cl_context_properties *properties, size_t *size)
{
	const cl_context_properties *at = properties;
	bool has_platform = false, has_sync = false;

	for (; at && *at; at += 2) {
		if (*at == CL_CONTEXT_PLATFORM && !has_platform) {
			if (at[1] != (cl_context_properties)&the_platform)
				return CL_INVALID_PLATFORM;
			has_platform = true;
		} else if (*at == CL_CONTEXT_INTEROP_USER_SYNC && !has_sync &&
			   (at[1] == CL_TRUE || at[1] == CL_FALSE)) {
			has_sync = true;
		} else {
			return CL_INVALID_PROPERTY;
		}
	}
	*size = at ? (at + 1 - properties) * sizeof(*at) : 0;
	return CL_SUCCESS;
}

static cl_int add_member(cl_context context, cl_device_id device)
{
	struct member *member = &context->members[context->member_count];
	cl_int error = device_open(device);

	if (error || context_find(context, device) >= 0)
		return error;
	if (context_error(context, gpu_context_create(device->index, &member->gpu)))
		return CL_OUT_OF_RESOURCES;
	member->device = device;
	context->member_count++;
	return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
			   const cl_device_id *devices,
			   void (*notify)(const char *, const void *, size_t, void *), void *data,
			   cl_int *errcode_ret)
{
	size_t properties_size;
	cl_int error = check_properties(properties, &properties_size);
	cl_context context;

	if (error || !count || !devices || (data && !notify))
		return created(NULL, error ?: CL_INVALID_VALUE, errcode_ret);
	context = calloc(1, sizeof(*context) + count * sizeof(struct member));
	if (!context)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	object_init(&context->object, OBJECT_CONTEXT, destroy);
	pthread_mutex_init(&context->lock, NULL);
	pthread_cond_init(&context->changed, NULL);
	list_init(&context->held);
	context->notify = notify;
	context->notify_data = data;
	context->properties_size = properties_size;
	context->properties = duplicate(properties, properties_size);
	if (properties && !context->properties)
		error = CL_OUT_OF_HOST_MEMORY;
	for (cl_uint i = 0; i < count && !error; i++)
		error = add_member(context, devices[i]);
	return object_created(context, error, errcode_ret);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
				   void (*notify)(const char *, const void *, size_t, void *),
				   void *data, cl_int *errcode_ret)
{
	cl_device_id devices[MAX_DEVICES];
	cl_uint count;
	size_t size;
	cl_int error = check_properties(properties, &size);

	if (error || (data && !notify))
		return created(NULL, error ?: CL_INVALID_VALUE, errcode_ret);
	error = devices_of_type(type, devices, &count);
	if (error)
		return created(NULL, error, errcode_ret);
	return clCreateContext(properties, count, devices, notify, data, errcode_ret);
}

cl_int clRetainContext(cl_context context)
{
	return object_retain(context, OBJECT_CONTEXT, CL_INVALID_CONTEXT);
}

cl_int clReleaseContext(cl_context context)
{
	return object_release(context, OBJECT_CONTEXT, CL_INVALID_CONTEXT);
}

cl_int clSetContextDestructorCallback(cl_context context, void (*function)(cl_context, void *),
				      void *data)
{
	if (!object_is(context, OBJECT_CONTEXT))
		return CL_INVALID_CONTEXT;
	return destructor_add(&context->destructors, function, data);
}

cl_int clGetContextInfo(cl_context context, cl_context_info name, size_t room, void *value,
			size_t *size)
{
	struct query query = { room, value, size };
	cl_device_id devices[MAX_DEVICES];

	if (!object_is(context, OBJECT_CONTEXT))
		return CL_INVALID_CONTEXT;
	switch (name) {
	case CL_CONTEXT_REFERENCE_COUNT:
		return ANSWER(query, cl_uint, object_references(context));
	case CL_CONTEXT_NUM_DEVICES:
		return ANSWER(query, cl_uint, context->member_count);
	case CL_CONTEXT_DEVICES:
		for (cl_uint i = 0; i < context->member_count; i++)
			devices[i] = context->members[i].device;
		return answer(query, devices, context->member_count * sizeof(*devices));
	case CL_CONTEXT_PROPERTIES:
		return answer(query, context->properties, context->properties_size);
	default:
		return CL_INVALID_VALUE;
	}
}
