// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/runtime.h"

#include <stdio.h>
#include <string.h>

static const enum cudaMemcpyKind kinds[] = {
	[TO_DEVICE] = cudaMemcpyHostToDevice,
	[TO_HOST] = cudaMemcpyDeviceToHost,
	[ON_DEVICE] = cudaMemcpyDeviceToDevice,
};

static void runtime_open(__unused enum kernel kernel)
{
	CHECK(cudaSetDevice(0));
}

static void *runtime_alloc(size_t size)
{
	void *memory;

	CHECK(cudaMalloc(&memory, size));
	return memory;
}

static void runtime_free(void *memory)
{
	CHECK(cudaFree(memory));
}

static void *runtime_alloc_pinned(size_t size)
{
	void *memory;

	CHECK(cudaMallocHost(&memory, size));
	return memory;
}

static void *runtime_alloc_managed(size_t size)
{
	void *memory;

	CHECK(cudaMallocManaged(&memory, size, cudaMemAttachGlobal));
	return memory;
}

static void *runtime_stream_create(void)
{
	cudaStream_t stream;

	CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	return stream;
}

static void runtime_copy(void *to, const void *from, size_t size, enum direction direction)
{
	CHECK(cudaMemcpy(to, from, size, kinds[direction]));
}

static void runtime_copy_async(void *to, const void *from, size_t size, enum direction direction,
			       void *stream)
{
	CHECK(cudaMemcpyAsync(to, from, size, kinds[direction], stream));
}

static void runtime_memset_async(void *to, u8 value, size_t size, void *stream)
{
	CHECK(cudaMemsetAsync(to, value, size, stream));
}

static void runtime_wait(void *stream)
{
	CHECK(cudaStreamSynchronize(stream));
}

static void runtime_wait_all(void)
{
	CHECK(cudaDeviceSynchronize());
	CHECK(cudaGetLastError());
}

static void runtime_capture_begin(void *stream)
{
	CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static void *runtime_capture_end(void *stream)
{
	cudaGraph_t graph;

	CHECK(cudaStreamEndCapture(stream, &graph));
	return graph;
}

static void *runtime_instantiate(void *graph)
{
	cudaGraphExec_t exec;

	CHECK(cudaGraphInstantiate(&exec, graph, 0));
	return exec;
}

static void runtime_exec_launch(void *exec, void *stream)
{
	CHECK(cudaGraphLaunch(exec, stream));
}

static void runtime_graph_destroy(void *graph)
{
	CHECK(cudaGraphDestroy(graph));
}

static void runtime_exec_destroy(void *exec)
{
	CHECK(cudaGraphExecDestroy(exec));
}

static void *runtime_stream_alloc(size_t size, void *stream)
{
	void *memory;

	CHECK(cudaMallocAsync(&memory, size, stream));
	return memory;
}

static void runtime_stream_free(void *memory, void *stream)
{
	CHECK(cudaFreeAsync(memory, stream));
}

static void runtime_copy_box(void *to, const void *from, struct box box, enum direction direction,
			     void *stream)
{
	CHECK(cudaMemcpy2DAsync(to, box.to_pitch, from, box.from_pitch, box.width, box.rows,
				kinds[direction], stream));
}

static void runtime_host_call(void (*function)(void *data), void *data, void *stream)
{
	CHECK(cudaLaunchHostFunc(stream, function, data));
}

static void *runtime_event_create(bool timed)
{
	cudaEvent_t event;

	CHECK(cudaEventCreateWithFlags(&event, timed ? 0 : cudaEventDisableTiming));
	return event;
}

static void runtime_event_record(void *event, void *stream)
{
	CHECK(cudaEventRecord(event, stream));
}

static void runtime_stream_after(void *stream, void *event)
{
	CHECK(cudaStreamWaitEvent(stream, event, 0));
}

static float runtime_event_elapsed(void *start, void *end)
{
	float time;

	CHECK(cudaEventSynchronize(end));
	CHECK(cudaEventElapsedTime(&time, start, end));
	return time;
}

static void runtime_describe(struct device *device)
{
	struct cudaDeviceProp properties;
	size_t total;

	CHECK(cudaGetDeviceProperties(&properties, 0));
	snprintf(device->name, sizeof(device->name), "%.63s", properties.name);
	memcpy(device->uuid, &properties.uuid, sizeof(device->uuid));
	device->sm_count = properties.multiProcessorCount;
	CHECK(cudaMemGetInfo(&device->free_memory, &total));
}

const struct api api = {
	.open = runtime_open,
	.alloc = runtime_alloc,
	.free = runtime_free,
	.alloc_pinned = runtime_alloc_pinned,
	.alloc_managed = runtime_alloc_managed,
	.stream_create = runtime_stream_create,
	.launch = launch_with_chevrons,
	.copy = runtime_copy,
	.copy_async = runtime_copy_async,
	.memset_async = runtime_memset_async,
	.wait = runtime_wait,
	.wait_all = runtime_wait_all,
	.capture_begin = runtime_capture_begin,
	.capture_end = runtime_capture_end,
	.instantiate = runtime_instantiate,
	.exec_launch = runtime_exec_launch,
	.graph_destroy = runtime_graph_destroy,
	.exec_destroy = runtime_exec_destroy,
	.describe = runtime_describe,
	.stream_alloc = runtime_stream_alloc,
	.stream_free = runtime_stream_free,
	.copy_box = runtime_copy_box,
	.host_call = runtime_host_call,
	.event_create = runtime_event_create,
	.event_record = runtime_event_record,
	.stream_after = runtime_stream_after,
	.event_elapsed = runtime_event_elapsed,
};
