// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/native.h"

#include <string.h>

gpu_context *native_context;
gpu_kernel *native_kernels[KERNEL_COUNT];
static gpu_stream *default_stream;
static gpu_module *module;

static void native_open(enum kernel kernel)
{
	if (native_context)
		return;
	CHECK(gpu_context_create(0, &native_context));
	default_stream = gpu_context_stream(native_context);
	CHECK(gpu_module_load(native_context, image_of(kernel), 0, &module));
}

static void native_describe(struct device *device)
{
	const gpu_device_info *info;
	size_t total;

	CHECK(gpu_device_describe(0, &info));
	memcpy(device->name, info->name, sizeof(device->name));
	memcpy(device->uuid, info->uuid, sizeof(device->uuid));
	device->sm_count = info->sm_count;
	CHECK(gpu_memory_usage(native_context, &device->free_memory, &total));
}

#define ALLOCATOR(name, kind)                                          \
	static void *name(size_t size)                                 \
	{                                                              \
		void *memory;                                          \
                                                                       \
		CHECK(gpu_alloc(native_context, kind, size, &memory)); \
		return memory;                                         \
	}

ALLOCATOR(native_alloc, GPU_MEMORY_DEVICE)
ALLOCATOR(native_alloc_pinned, GPU_MEMORY_HOST)
ALLOCATOR(native_alloc_managed, GPU_MEMORY_MANAGED)

static void native_free(void *memory)
{
	CHECK(gpu_free(memory));
}

static void *native_stream_alloc(size_t size, void *stream)
{
	void *memory;

	CHECK(gpu_stream_alloc(stream, size, &memory));
	return memory;
}

static void native_stream_free(void *memory, void *stream)
{
	CHECK(gpu_stream_free(stream, memory));
}

static void *native_stream_create(void)
{
	gpu_stream *stream;

	CHECK(gpu_stream_create(native_context, 0, &stream));
	return stream;
}

static void native_launch(const struct launch *l, void *stream)
{
	const void *arguments[] = { &l->out, &l->in, &l->n, &l->a, &l->b };
	const gpu_shape shape = { .grid = { l->grid },
				  .block = { l->block },
				  .dynamic_shared = l->shared };
	gpu_kernel **kernel = &native_kernels[l->kernel];

	if (!*kernel)
		CHECK(gpu_module_kernel(module, kernel_names[l->kernel], kernel));
	CHECK(gpu_launch(stream ?: default_stream, *kernel, &shape, (void **)arguments));
}

static void native_copy_async(void *to, const void *from, size_t size,
			      __unused enum direction direction, void *stream)
{
	CHECK(gpu_copy(stream, to, from, size));
}

static void native_wait(void *stream)
{
	CHECK(gpu_stream_wait(stream));
}

static void native_copy(void *to, const void *from, size_t size, enum direction direction)
{
	native_copy_async(to, from, size, direction, default_stream);
	native_wait(default_stream);
}

static void native_copy_box(void *to, const void *from, struct box box,
			    __unused enum direction direction, void *stream)
{
	CHECK(gpu_copy_box(stream, &(gpu_box){ to, box.to_pitch, 0 },
			   &(gpu_box){ (void *)from, box.from_pitch, 0 },
			   (gpu_extent){ box.width, box.rows, 1 }));
}

static void native_memset_async(void *to, u8 value, size_t size, void *stream)
{
	CHECK(gpu_fill(stream ?: default_stream, to, value, 1, size));
}

static void native_host_call(void (*function)(void *data), void *data, void *stream)
{
	CHECK(gpu_stream_add(stream, &(gpu_work){ GPU_WORK_CALL, .call = { function, data } }));
}

static void native_wait_all(void)
{
	CHECK(gpu_context_wait(native_context));
}

static void *native_event_create(bool timed)
{
	gpu_event *event;

	CHECK(gpu_event_create(native_context, timed ? GPU_EVENT_TIMED : 0, &event));
	return event;
}

static void native_event_record(void *event, void *stream)
{
	CHECK(gpu_event_record(event, stream));
}

static void native_stream_after(void *stream, void *event)
{
	CHECK(gpu_stream_after(stream, event));
}

static float native_event_elapsed(void *start, void *end)
{
	int64_t nanoseconds;

	CHECK(gpu_event_wait(end));
	CHECK(gpu_event_elapsed(start, end, &nanoseconds));
	return nanoseconds / 1e6f;
}

static void native_capture_begin(void *stream)
{
	CHECK(gpu_capture_begin(stream, GPU_CAPTURE_GLOBAL, NULL));
}

static void *native_capture_end(void *stream)
{
	gpu_graph *graph;

	CHECK(gpu_capture_end(stream, &graph));
	return graph;
}

static void *native_instantiate(void *graph)
{
	gpu_exec *exec;

	CHECK(gpu_exec_create(graph, native_context, 0, &exec));
	return exec;
}

static void native_exec_launch(void *exec, void *stream)
{
	CHECK(gpu_exec_launch(exec, stream));
}

static void native_graph_destroy(void *graph)
{
	CHECK(gpu_graph_destroy(graph));
}

static void native_exec_destroy(void *exec)
{
	CHECK(gpu_exec_destroy(exec));
}

const struct api api = {
	.open = native_open,
	.describe = native_describe,
	.alloc = native_alloc,
	.free = native_free,
	.alloc_pinned = native_alloc_pinned,
	.alloc_managed = native_alloc_managed,
	.stream_alloc = native_stream_alloc,
	.stream_free = native_stream_free,
	.stream_create = native_stream_create,
	.launch = native_launch,
	.copy = native_copy,
	.copy_async = native_copy_async,
	.copy_box = native_copy_box,
	.memset_async = native_memset_async,
	.host_call = native_host_call,
	.wait = native_wait,
	.wait_all = native_wait_all,
	.event_create = native_event_create,
	.event_record = native_event_record,
	.stream_after = native_stream_after,
	.event_elapsed = native_event_elapsed,
	.capture_begin = native_capture_begin,
	.capture_end = native_capture_end,
	.instantiate = native_instantiate,
	.exec_launch = native_exec_launch,
	.graph_destroy = native_graph_destroy,
	.exec_destroy = native_exec_destroy,
};
