// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/runtime.h"

CALL(attribute)
{
	int size;

	CHECK(cudaDeviceGetAttribute(&size, cudaDevAttrWarpSize, 0));
	expect(size, 32);
}

CALL(current)
{
	int device;

	CHECK(cudaGetDevice(&device));
	CHECK(cudaSetDevice(device));
}

CALL(pointer)
{
	struct cudaPointerAttributes attributes;

	CHECK(cudaPointerGetAttributes(&attributes, lane->word));
	expect(attributes.type, cudaMemoryTypeDevice);
}

CALL(usage)
{
	size_t free, total;

	CHECK(cudaMemGetInfo(&free, &total));
}

CALL(kernel)
{
	struct cudaFuncAttributes attributes;

	CHECK(cudaFuncGetAttributes(&attributes, kernel_stub(KERNEL_advance)));
}

CALL(occupancy)
{
	int blocks;

	CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_stub(KERNEL_advance),
							    BLOCK, 0));
}

CALL(query)
{
	CHECK(cudaStreamQuery(lane->streams[0]));
	CHECK(cudaEventQuery(lane->events[0]));
}

CALL(idle)
{
	CHECK(cudaDeviceSynchronize());
}

CALL(stream)
{
	CHECK(cudaStreamDestroy(api.stream_create()));
}

CALL(event)
{
	CHECK(cudaEventDestroy(api.event_create(true)));
}

CALL(alloc)
{
	api.free(api.alloc(CALL_SIZE));
}

CALL(pinned)
{
	CHECK(cudaFreeHost(api.alloc_pinned(CALL_SIZE)));
}

CALL(register)
{
	CHECK(cudaHostRegister(lane->host[false], CORNER_MAX_SIZE, 0));
	CHECK(cudaHostUnregister(lane->host[false]));
}

CALL(module)
{
	struct cudaFuncAttributes attributes;
	cudaLibrary_t library;
	cudaKernel_t kernel;

	CHECK(cudaLibraryLoadData(&library, kernels_image, NULL, NULL, 0, NULL, NULL, 0));
	CHECK(cudaLibraryGetKernel(&kernel, library, "advance"));
	CHECK(cudaFuncGetAttributes(&attributes, kernel));
	CHECK(cudaLibraryUnload(library));
}

CALL(graph)
{
	const struct cudaMemsetParams fill = {
		.dst = lane->word, .elementSize = 4, .width = 1, .height = 1
	};
	cudaGraphNode_t nodes[CALL_GRAPH_NODES + 1] = {};
	cudaGraph_t graph;

	CHECK(cudaGraphCreate(&graph, 0));
	for (int i = 0; i < CALL_GRAPH_NODES; i++)
		CHECK(cudaGraphAddMemsetNode(&nodes[i + 1], graph, &nodes[i], !!i, &fill));
	api.exec_destroy(api.instantiate(graph));
	api.graph_destroy(graph);
}

CALL(managed)
{
	api.free(api.alloc_managed(CALL_SIZE));
}
