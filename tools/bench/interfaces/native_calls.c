// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/native.h"

CALL(attribute)
{
	const gpu_device_info *info;

	CHECK(gpu_device_describe(0, &info));
	expect(info->warp_size, 32);
}

CALL(pointer)
{
	gpu_memory_info info;

	CHECK(gpu_memory_describe(lane->word, &info));
	expect(info.kind, GPU_MEMORY_DEVICE);
}

CALL(usage)
{
	size_t free, total;

	CHECK(gpu_memory_usage(native_context, &free, &total));
}

CALL(kernel)
{
	gpu_kernel_info info;

	CHECK(gpu_kernel_describe(native_kernels[KERNEL_advance], native_context, &info));
}

CALL(occupancy)
{
	unsigned int blocks;

	CHECK(gpu_kernel_occupancy(native_kernels[KERNEL_advance], native_context, BLOCK, 0,
				   &blocks));
}

CALL(query)
{
	CHECK(gpu_stream_query(lane->streams[0]));
	CHECK(gpu_event_query(lane->events[0]));
}

CALL(idle)
{
	api.wait_all();
}

CALL(stream)
{
	CHECK(gpu_stream_destroy(api.stream_create()));
}

CALL(event)
{
	CHECK(gpu_event_destroy(api.event_create(true)));
}

CALL(alloc)
{
	api.free(api.alloc(CALL_SIZE));
}

CALL(pinned)
{
	api.free(api.alloc_pinned(CALL_SIZE));
}

CALL(register)
{
	CHECK(gpu_host_register(native_context, lane->host[false], CORNER_MAX_SIZE));
	CHECK(gpu_host_unregister(lane->host[false]));
}

CALL(module)
{
	gpu_module *module;
	gpu_kernel *kernel;

	CHECK(gpu_module_load(native_context, kernels_image, 0, &module));
	CHECK(gpu_module_kernel(module, "advance", &kernel));
	CHECK(gpu_module_destroy(module));
}

CALL(graph)
{
	gpu_node *nodes[CALL_GRAPH_NODES + 1] = {};
	gpu_graph *graph;

	CHECK(gpu_graph_create(&graph));
	for (int i = 0; i < CALL_GRAPH_NODES; i++)
		CHECK(gpu_graph_add(graph, &GPU_FILL_WORK(lane->word, 0, 4, 1),
				    (gpu_nodes){ &nodes[i], !!i }, &nodes[i + 1]));
	api.exec_destroy(api.instantiate(graph));
	api.graph_destroy(graph);
}

CALL(context)
{
	gpu_context *context;

	CHECK(gpu_context_create(0, &context));
	CHECK(gpu_context_destroy(context));
}

CALL(managed)
{
	api.free(api.alloc_managed(CALL_SIZE));
}
