// SPDX-License-Identifier: MIT
/* A program that was built with CUDA 12: its smaller structs, and its forms of the calls. */
#include <cuda_runtime_api.h>
#include <string.h>

#include "selftests/cuda/support.h"

TEST(version_is_12)
{
	int version;

	OK(cudaRuntimeGetVersion(&version));
	CHECK_EQ(version / 1000, 12);
}

TEST(properties_have_the_older_layout)
{
	struct cudaDeviceProp properties;
	int clock, count;

	OK(cudaGetDeviceProperties(&properties, 0));
	OK(cudaDeviceGetAttribute(&clock, cudaDevAttrClockRate, 0));
	OK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
	CHECK_EQ(properties.clockRate, clock);
	CHECK_EQ(properties.multiProcessorCount, count);
	CHECK_EQ(properties.major, 9);
	CHECK_EQ(properties.cooperativeLaunch, 1);
	CHECK_EQ(properties.memoryPoolsSupported, 1);
}

TEST(pointer_attributes_stay_in_their_struct)
{
	struct cudaPointerAttributes attributes[2];
	void *memory;

	memset(attributes, 0xff, sizeof(attributes));
	OK(cudaMalloc(&memory, 16));
	OK(cudaPointerGetAttributes(attributes, memory));
	CHECK_EQ(attributes[0].type, cudaMemoryTypeDevice);
	CHECK(attributes[0].devicePointer == memory);
	CHECK_EQ(attributes[1].device, -1);
}

TEST(prefetch_takes_a_device)
{
	int *memory;

	OK(cudaMallocManaged((void **)&memory, 4096, cudaMemAttachGlobal));
	OK(cudaMemAdvise(memory, 4096, cudaMemAdviseSetPreferredLocation, 0));
	OK(cudaMemPrefetchAsync(memory, 4096, 0, NULL));
	OK(cudaMemsetAsync(memory, 1, 4096, NULL));
	OK(cudaMemPrefetchAsync(memory, 4096, cudaCpuDeviceId, NULL));
	OK(cudaThreadSynchronize());
	CHECK_EQ(memory[1023], 0x01010101);
}

TEST(edges_have_no_data)
{
	struct cudaGraphNodeParams empty = { .type = cudaGraphNodeTypeEmpty };
	cudaGraphNode_t first, second, from, to;
	enum cudaStreamCaptureStatus status;
	const cudaGraphNode_t *frontier;
	cudaStream_t stream;
	cudaGraph_t graph;
	size_t count;

	OK(cudaStreamCreate(&stream));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL));
	OK(cudaGraphAddNode(&first, graph, NULL, 0, &empty));
	OK(cudaStreamUpdateCaptureDependencies(stream, &first, 1, 0));
	OK(cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, &frontier, &count));
	CHECK(count == 1 && *frontier == first);
	OK(cudaStreamEndCapture(stream, &graph));

	OK(cudaGraphAddNode(&second, graph, NULL, 0, &empty));
	OK(cudaGraphAddDependencies(graph, &first, &second, 1));
	OK(cudaGraphGetEdges(graph, &from, &to, &count));
	CHECK(count == 1 && from == first && to == second);
	OK(cudaGraphNodeGetDependencies(second, &from, &count));
	OK(cudaGraphNodeGetDependentNodes(first, &to, &count));
	CHECK(count == 1 && from == first && to == second);
	OK(cudaGraphRemoveDependencies(graph, &first, &second, 1));
	OK(cudaGraphGetEdges(graph, NULL, NULL, &count));
	CHECK_EQ(count, 0);
}
