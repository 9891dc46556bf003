// SPDX-License-Identifier: MIT
/* Device memory is a cl_mem, a stream an in-order queue, and an event the place for a marker. */
#include "tools/bench/interfaces/opencl.h"

#include <CL/cl_ext.h>
#include <stdlib.h>

#define MAX_QUEUES 64

cl_device_id opencl_device;
cl_context opencl_context;
cl_program opencl_program;
static cl_command_queue queues[MAX_QUEUES]; /* the first stands for the default stream */
static unsigned int queue_count;

static void *opencl_stream_create(void)
{
	if (queue_count == MAX_QUEUES)
		errx(1, "too many queues");
	queues[queue_count] =
		CREATE(clCreateCommandQueueWithProperties, opencl_context, opencl_device, NULL);
	return queues[queue_count++];
}

cl_program opencl_build(void)
{
	cl_program program = CREATE(clCreateProgramWithSource, opencl_context, 1,
				    (const char *[]){ opencl_source }, NULL);

	CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	return program;
}

static void opencl_open(__unused enum kernel kernel)
{
	cl_platform_id platform;

	if (opencl_context)
		return;
	CHECK(clGetPlatformIDs(1, &platform, NULL));
	CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &opencl_device, NULL));
	opencl_context = CREATE(clCreateContext, NULL, 1, &opencl_device, NULL, NULL);
	opencl_program = opencl_build();
	opencl_stream_create();
}

#define DEVICE_INFO(name, to) clGetDeviceInfo(opencl_device, name, sizeof(to), &(to), NULL)

static void opencl_describe(struct device *device)
{
	CHECK(DEVICE_INFO(CL_DEVICE_NAME, device->name));
	CHECK(DEVICE_INFO(CL_DEVICE_UUID_KHR, device->uuid));
	CHECK(DEVICE_INFO(CL_DEVICE_MAX_COMPUTE_UNITS, device->sm_count));
	CHECK(DEVICE_INFO(CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->free_memory));
}

static void *opencl_alloc(size_t size)
{
	return CREATE(clCreateBuffer, opencl_context, 0, size, NULL);
}

static void opencl_free(void *memory)
{
	CHECK(clReleaseMemObject(memory));
}

/* As NVIDIA's OpenCL guide has it: a buffer in host memory that stays mapped. */
static void *opencl_alloc_pinned(size_t size)
{
	cl_mem buffer = CREATE(clCreateBuffer, opencl_context, CL_MEM_ALLOC_HOST_PTR, size, NULL);

	return CREATE(clEnqueueMapBuffer, queues[0], buffer, true, CL_MAP_READ | CL_MAP_WRITE, 0,
		      size, 0, NULL, NULL);
}

/* A kernel object holds its arguments, so each thread has its own. */
static void opencl_launch(const struct launch *l, void *stream)
{
	static thread_local cl_kernel kernels[KERNEL_COUNT];
	size_t local = l->block, global = local * l->grid;
	cl_kernel *kernel = &kernels[l->kernel];

	if (!*kernel)
		*kernel = CREATE(clCreateKernel, opencl_program, kernel_names[l->kernel]);
	CHECK(clSetKernelArg(*kernel, 0, sizeof(cl_mem), &l->out));
	CHECK(clSetKernelArg(*kernel, 1, sizeof(cl_mem), &l->in));
	CHECK(clSetKernelArg(*kernel, 2, sizeof(l->n), &l->n));
	CHECK(clSetKernelArg(*kernel, 3, sizeof(l->a), &l->a));
	CHECK(clSetKernelArg(*kernel, 4, sizeof(l->b), &l->b));
	CHECK(clEnqueueNDRangeKernel(stream ?: queues[0], *kernel, 1, NULL, &global, &local, 0,
				     NULL, NULL));
}

static void transfer(void *to, const void *from, size_t size, enum direction direction,
		     void *stream, bool blocking)
{
	if (direction == TO_DEVICE)
		CHECK(clEnqueueWriteBuffer(stream, to, blocking, 0, size, from, 0, NULL, NULL));
	else if (direction == TO_HOST)
		CHECK(clEnqueueReadBuffer(stream, (void *)from, blocking, 0, size, to, 0, NULL,
					  NULL));
	else
		CHECK(clEnqueueCopyBuffer(stream, (void *)from, to, 0, 0, size, 0, NULL, NULL));
}

static void opencl_copy(void *to, const void *from, size_t size, enum direction direction)
{
	transfer(to, from, size, direction, queues[0], true);
}

static void opencl_copy_async(void *to, const void *from, size_t size, enum direction direction,
			      void *stream)
{
	transfer(to, from, size, direction, stream, false);
}

static void opencl_copy_box(void *to, const void *from, struct box box, enum direction direction,
			    void *stream)
{
	const size_t zero[3] = {}, region[3] = { box.width, box.rows, 1 };

	if (direction == TO_DEVICE)
		CHECK(clEnqueueWriteBufferRect(stream, to, false, zero, zero, region, box.to_pitch,
					       0, box.from_pitch, 0, from, 0, NULL, NULL));
	else if (direction == TO_HOST)
		CHECK(clEnqueueReadBufferRect(stream, (void *)from, false, zero, zero, region,
					      box.from_pitch, 0, box.to_pitch, 0, to, 0, NULL,
					      NULL));
	else
		CHECK(clEnqueueCopyBufferRect(stream, (void *)from, to, zero, zero, region,
					      box.from_pitch, 0, box.to_pitch, 0, 0, NULL, NULL));
}

static void opencl_memset_async(void *to, u8 value, size_t size, void *stream)
{
	CHECK(clEnqueueFillBuffer(stream, to, &value, 1, 0, size, 0, NULL, NULL));
}

static void opencl_wait(void *stream)
{
	CHECK(clFinish(stream));
}

static void opencl_wait_all(void)
{
	for (unsigned int i = 0; i < queue_count; i++)
		opencl_wait(queues[i]);
}

static void *opencl_event_create(__unused bool timed)
{
	void *place = calloc(1, sizeof(cl_event));

	if (!place)
		err(1, "calloc");
	return place;
}

static void opencl_event_record(void *event, void *stream)
{
	cl_event *place = event;

	if (*place)
		CHECK(clReleaseEvent(*place));
	CHECK(clEnqueueMarkerWithWaitList(stream, 0, NULL, place));
}

/* Another queue may wait for an event only once its own has been flushed. */
static void opencl_stream_after(void *stream, void *event)
{
	cl_command_queue source;

	CHECK(clGetEventInfo(*(cl_event *)event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
			     &source, NULL));
	CHECK(clFlush(source));
	CHECK(clEnqueueBarrierWithWaitList(stream, 1, event, NULL));
}

struct host_call {
	void (*function)(void *data);
	void *data;
	cl_event done;
};

static void make_host_call(__unused cl_event event, cl_int status, void *data)
{
	struct host_call *call = data;

	call->function(call->data);
	CHECK(clSetUserEventStatus(call->done, status));
	CHECK(clReleaseEvent(call->done));
	free(call);
}

/* A marker's callback, and a user event that holds the queue until it has run. */
static void opencl_host_call(void (*function)(void *data), void *data, void *stream)
{
	struct host_call *call = malloc(sizeof(*call));
	cl_event ready;

	if (!call)
		err(1, "malloc");
	*call = (struct host_call){ function, data, CREATE(clCreateUserEvent, opencl_context) };
	CHECK(clEnqueueMarkerWithWaitList(stream, 0, NULL, &ready));
	CHECK(clEnqueueBarrierWithWaitList(stream, 1, &call->done, NULL));
	CHECK(clSetEventCallback(ready, CL_COMPLETE, make_host_call, call));
	CHECK(clReleaseEvent(ready));
}

const struct api api = {
	/* A buffer may get its memory only at first use, so allocating alone says little. */
	.lacks = (const char *const[]){ "alloc", "events-timed", "graph", "kernel-local",
					"kernel-occupancy", "kernel-shared", "managed", "pool",
					"replay", "solver", "streams", "wait-cpu", NULL },
	.open = opencl_open,
	.describe = opencl_describe,
	.alloc = opencl_alloc,
	.free = opencl_free,
	.alloc_pinned = opencl_alloc_pinned,
	.stream_create = opencl_stream_create,
	.launch = opencl_launch,
	.copy = opencl_copy,
	.copy_async = opencl_copy_async,
	.copy_box = opencl_copy_box,
	.memset_async = opencl_memset_async,
	.host_call = opencl_host_call,
	.wait = opencl_wait,
	.wait_all = opencl_wait_all,
	.event_create = opencl_event_create,
	.event_record = opencl_event_record,
	.stream_after = opencl_stream_after,
};
