// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/driver.h"

CUfunction driver_functions[KERNEL_COUNT];
static CUcontext context;
static CUmodule module;

static void driver_open(enum kernel kernel)
{
	if (!context) {
		CHECK(cuInit(0));
		CHECK(cuDevicePrimaryCtxRetain(&context, 0));
	}
	CHECK(cuCtxSetCurrent(context));
	if (!module)
		CHECK(cuModuleLoadData(&module, image_of(kernel)));
}

static void *driver_alloc(size_t size)
{
	CUdeviceptr memory;

	CHECK(cuMemAlloc(&memory, size));
	return (void *)memory;
}

static void driver_free(void *memory)
{
	CHECK(cuMemFree((CUdeviceptr)memory));
}

static void *driver_alloc_pinned(size_t size)
{
	void *memory;

	CHECK(cuMemAllocHost(&memory, size));
	return memory;
}

static void *driver_alloc_managed(size_t size)
{
	CUdeviceptr memory;

	CHECK(cuMemAllocManaged(&memory, size, CU_MEM_ATTACH_GLOBAL));
	return (void *)memory;
}

static void *driver_stream_create(void)
{
	CUstream stream;

	CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
	return stream;
}

static void driver_launch(const struct launch *l, void *stream)
{
	const void *arguments[] = { &l->out, &l->in, &l->n, &l->a, &l->b };
	CUfunction *function = &driver_functions[l->kernel];

	if (!*function)
		CHECK(cuModuleGetFunction(function, module, kernel_names[l->kernel]));
	CHECK(cuLaunchKernel(*function, l->grid, 1, 1, l->block, 1, 1, l->shared, stream,
			     (void **)arguments, NULL));
}

static void driver_copy(void *to, const void *from, size_t size, enum direction direction)
{
	if (direction == TO_DEVICE)
		CHECK(cuMemcpyHtoD((CUdeviceptr)to, from, size));
	else if (direction == TO_HOST)
		CHECK(cuMemcpyDtoH(to, (CUdeviceptr)from, size));
	else
		CHECK(cuMemcpyDtoD((CUdeviceptr)to, (CUdeviceptr)from, size));
}

static void driver_copy_async(void *to, const void *from, size_t size, enum direction direction,
			      void *stream)
{
	if (direction == TO_DEVICE)
		CHECK(cuMemcpyHtoDAsync((CUdeviceptr)to, from, size, stream));
	else if (direction == TO_HOST)
		CHECK(cuMemcpyDtoHAsync(to, (CUdeviceptr)from, size, stream));
	else
		CHECK(cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, size, stream));
}

static void driver_memset_async(void *to, u8 value, size_t size, void *stream)
{
	CHECK(cuMemsetD8Async((CUdeviceptr)to, value, size, stream));
}

static void driver_wait(void *stream)
{
	CHECK(cuStreamSynchronize(stream));
}

static void driver_wait_all(void)
{
	CHECK(cuCtxSynchronize());
}

static void driver_capture_begin(void *stream)
{
	CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static void *driver_capture_end(void *stream)
{
	CUgraph graph;

	CHECK(cuStreamEndCapture(stream, &graph));
	return graph;
}

static void *driver_instantiate(void *graph)
{
	CUgraphExec exec;

	CHECK(cuGraphInstantiate(&exec, graph, 0));
	return exec;
}

static void driver_exec_launch(void *exec, void *stream)
{
	CHECK(cuGraphLaunch(exec, stream));
}

static void driver_graph_destroy(void *graph)
{
	CHECK(cuGraphDestroy(graph));
}

static void driver_exec_destroy(void *exec)
{
	CHECK(cuGraphExecDestroy(exec));
}

static void *driver_stream_alloc(size_t size, void *stream)
{
	CUdeviceptr memory;

	CHECK(cuMemAllocAsync(&memory, size, stream));
	return (void *)memory;
}

static void driver_stream_free(void *memory, void *stream)
{
	CHECK(cuMemFreeAsync((CUdeviceptr)memory, stream));
}

static void driver_copy_box(void *to, const void *from, struct box box, enum direction direction,
			    void *stream)
{
	const CUDA_MEMCPY2D copy = {
		.srcMemoryType = direction == TO_DEVICE ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
		.srcHost = from,
		.srcDevice = (CUdeviceptr)from,
		.srcPitch = box.from_pitch,
		.dstMemoryType = direction == TO_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
		.dstHost = to,
		.dstDevice = (CUdeviceptr)to,
		.dstPitch = box.to_pitch,
		.WidthInBytes = box.width,
		.Height = box.rows,
	};

	CHECK(cuMemcpy2DAsync(&copy, stream));
}

static void driver_host_call(void (*function)(void *data), void *data, void *stream)
{
	CHECK(cuLaunchHostFunc(stream, function, data));
}

static void *driver_event_create(bool timed)
{
	CUevent event;

	CHECK(cuEventCreate(&event, timed ? 0 : CU_EVENT_DISABLE_TIMING));
	return event;
}

static void driver_event_record(void *event, void *stream)
{
	CHECK(cuEventRecord(event, stream));
}

static void driver_stream_after(void *stream, void *event)
{
	CHECK(cuStreamWaitEvent(stream, event, 0));
}

static float driver_event_elapsed(void *start, void *end)
{
	float time;

	CHECK(cuEventSynchronize(end));
	CHECK(cuEventElapsedTime(&time, start, end));
	return time;
}

static void driver_describe(struct device *device)
{
	CUdevice handle;
	size_t total;

	CHECK(cuCtxGetDevice(&handle));
	CHECK(cuDeviceGetName(device->name, sizeof(device->name), handle));
	CHECK(cuDeviceGetUuid((CUuuid *)device->uuid, handle));
	CHECK(cuDeviceGetAttribute(&device->sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
				   handle));
	CHECK(cuMemGetInfo(&device->free_memory, &total));
}

const struct api api = {
	.open = driver_open,
	.alloc = driver_alloc,
	.free = driver_free,
	.alloc_pinned = driver_alloc_pinned,
	.alloc_managed = driver_alloc_managed,
	.stream_create = driver_stream_create,
	.launch = driver_launch,
	.copy = driver_copy,
	.copy_async = driver_copy_async,
	.memset_async = driver_memset_async,
	.wait = driver_wait,
	.wait_all = driver_wait_all,
	.capture_begin = driver_capture_begin,
	.capture_end = driver_capture_end,
	.instantiate = driver_instantiate,
	.exec_launch = driver_exec_launch,
	.graph_destroy = driver_graph_destroy,
	.exec_destroy = driver_exec_destroy,
	.describe = driver_describe,
	.stream_alloc = driver_stream_alloc,
	.stream_free = driver_stream_free,
	.copy_box = driver_copy_box,
	.host_call = driver_host_call,
	.event_create = driver_event_create,
	.event_record = driver_event_record,
	.stream_after = driver_stream_after,
	.event_elapsed = driver_event_elapsed,
};
