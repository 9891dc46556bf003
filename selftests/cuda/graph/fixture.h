/* SPDX-License-Identifier: MIT */
/* What the tests of graphs share. */
#ifndef SELFTESTS_CUDA_GRAPH_FIXTURE_H
#define SELFTESTS_CUDA_GRAPH_FIXTURE_H

#include "selftests/cuda/support.h"

/* Steps do not commute, so the result shows their order. */
static __global__ void step(unsigned int *word, unsigned int add)
{
	*word = *word * 3 + add;
}

static inline cudaStream_t new_stream(unsigned int flags = cudaStreamNonBlocking)
{
	cudaStream_t stream;

	OK(cudaStreamCreateWithFlags(&stream, flags));
	return stream;
}

static inline cudaEvent_t new_event(void)
{
	cudaEvent_t event;

	OK(cudaEventCreate(&event));
	return event;
}

/* Zeroed. */
static inline unsigned int *new_words(size_t count)
{
	unsigned int *words;

	OK(cudaMalloc(&words, count * sizeof(*words)));
	OK(cudaMemset(words, 0, count * sizeof(*words)));
	OK(cudaDeviceSynchronize());
	return words;
}

static inline unsigned int read_word(const unsigned int *word)
{
	unsigned int value;

	OK(cudaDeviceSynchronize());
	OK(cudaMemcpy(&value, word, sizeof(value), cudaMemcpyDeviceToHost));
	return value;
}

static inline cudaGraphExec_t new_exec(cudaGraph_t graph)
{
	cudaGraphExec_t exec;

	OK(cudaGraphInstantiate(&exec, graph, 0));
	return exec;
}

static inline size_t count_nodes(cudaGraph_t graph)
{
	size_t count;

	OK(cudaGraphGetNodes(graph, NULL, &count));
	return count;
}

static inline size_t count_edges(cudaGraph_t graph)
{
	size_t count;

	OK(cudaGraphGetEdges(graph, NULL, NULL, NULL, &count));
	return count;
}

#endif
