// SPDX-License-Identifier: MIT
/* Memory that graphs allocate and free. */
#include "selftests/cuda/graph/fixture.h"

static cudaStream_t capturing_stream(void)
{
	cudaStream_t stream = new_stream();

	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	return stream;
}

static cudaGraph_t end_capture(cudaStream_t stream)
{
	cudaGraph_t graph;

	OK(cudaStreamEndCapture(stream, &graph));
	return graph;
}

/* A graph that leaves *@word allocated, and holding 5. */
static cudaGraph_t allocating_graph(unsigned int **word)
{
	cudaStream_t stream = capturing_stream();

	OK(cudaMallocAsync(word, sizeof(**word), stream));
	OK(cudaMemsetAsync(*word, 0, sizeof(**word), stream));
	step<<<1, 1, 0, stream>>>(*word, 5);
	return end_capture(stream);
}

static uint64_t graph_bytes(void)
{
	uint64_t bytes;

	OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes));
	return bytes;
}

TEST(temporaries_are_reused_and_outlive_the_graph)
{
	const size_t size = 32 << 20, rounds = 50;
	unsigned int *result = new_words(1), *scratch, want = 0;
	cudaStream_t stream = capturing_stream();

	for (size_t i = 0; i < rounds; i++) {
		OK(cudaMallocAsync(&scratch, size, stream));
		OK(cudaMemcpyAsync(scratch, result, 4, cudaMemcpyDefault, stream));
		step<<<1, 1, 0, stream>>>(scratch, i);
		OK(cudaMemcpyAsync(result, scratch, 4, cudaMemcpyDefault, stream));
		OK(cudaFreeAsync(scratch, stream));
	}
	cudaGraph_t graph = end_capture(stream);
	CHECK_EQ(count_nodes(graph), 5 * rounds);
	cudaGraphExec_t exec = new_exec(graph);
	OK(cudaGraphDestroy(graph));
	OK(cudaDeviceGraphMemTrim(0));
	for (size_t i = 0; i < 2 * rounds; i++) {
		if (i % rounds == 0)
			OK(cudaGraphLaunch(exec, stream));
		want = want * 3 + i % rounds;
	}
	OK(cudaGraphExecDestroy(exec));
	CHECK_EQ(read_word(result), want);
	CHECK(graph_bytes() >= size && graph_bytes() <= 4 * size);
	OK(cudaDeviceGraphMemTrim(0));
	CHECK_EQ(graph_bytes(), 0);
}

TEST(parallel_allocations_do_not_share)
{
	cudaMemAllocNodeParams first = {}, second, read;
	cudaGraphNode_t allocation, release, other;
	cudaGraphNodeType type;
	cudaGraph_t graph;
	void *pointer;

	first.poolProps.allocType = cudaMemAllocationTypePinned;
	first.poolProps.location.type = cudaMemLocationTypeDevice;
	first.bytesize = 1000;
	second = first;
	OK(cudaGraphCreate(&graph, 0));
	OK(cudaGraphAddMemAllocNode(&allocation, graph, NULL, 0, &first));
	OK(cudaGraphAddMemFreeNode(&release, graph, &allocation, 1, first.dptr));
	OK(cudaGraphAddMemAllocNode(&other, graph, &allocation, 1, &second));
	CHECK(first.dptr && second.dptr && first.dptr != second.dptr);

	OK(cudaGraphMemAllocNodeGetParams(allocation, &read));
	CHECK(read.dptr == first.dptr && read.bytesize == first.bytesize);
	OK(cudaGraphMemFreeNodeGetParams(release, &pointer));
	CHECK(pointer == first.dptr);
	OK(cudaGraphNodeGetType(release, &type));
	CHECK_EQ(type, cudaGraphNodeTypeMemFree);
	EXPECT(cudaGraphAddMemFreeNode(&other, graph, &release, 1, first.dptr),
	       cudaErrorInvalidValue);
	EXPECT(cudaGraphAddMemFreeNode(&other, graph, NULL, 0, new_words(1)),
	       cudaErrorInvalidValue);
}

TEST(result_must_be_freed_between_launches)
{
	cudaStream_t stream = new_stream();
	cudaGraph_t graph, freeing;
	cudaGraphNode_t node;
	unsigned int *word;

	graph = allocating_graph(&word);
	cudaGraphExec_t exec = new_exec(graph);
	OK(cudaGraphLaunch(exec, stream));
	EXPECT(cudaGraphLaunch(exec, stream), cudaErrorInvalidValue);
	OK(cudaFreeAsync(word, stream));
	OK(cudaGraphLaunch(exec, stream));
	CHECK_EQ(read_word(word), 5);
	OK(cudaFree(word));

	OK(cudaGraphCreate(&freeing, 0));
	OK(cudaGraphAddMemFreeNode(&node, freeing, NULL, 0, word));
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaGraphLaunch(new_exec(freeing), stream));
	OK(cudaGraphLaunch(exec, stream));

	OK(cudaGraphExecDestroy(exec));
	OK(cudaGraphDestroy(graph));
	OK(cudaDeviceSynchronize());
	OK(cudaDeviceGraphMemTrim(0));
	CHECK_EQ(read_word(word), 5);
	OK(cudaFree(word));
}

TEST(launch_may_free_the_last_result)
{
	cudaGraphExec_t exec;
	unsigned int *word;

	OK(cudaGraphInstantiate(&exec, allocating_graph(&word),
				cudaGraphInstantiateFlagAutoFreeOnLaunch));
	for (int i = 0; i < 3; i++)
		OK(cudaGraphLaunch(exec, 0));
	CHECK_EQ(read_word(word), 5);
}

TEST(graph_with_memory_has_one_user)
{
	cudaGraphNodeParams child = {};
	cudaGraph_t graph, other;
	cudaGraphNode_t node;
	cudaGraphExec_t exec;
	unsigned int *word;

	graph = allocating_graph(&word);
	cudaGraphExec_t first = new_exec(graph);
	CHECK(cudaGraphInstantiate(&exec, graph, 0));
	CHECK(cudaGraphClone(&other, graph));
	OK(cudaGraphExecDestroy(first));
	OK(cudaGraphExecDestroy(new_exec(graph)));

	graph = allocating_graph(&word);
	OK(cudaGraphCreate(&other, 0));
	CHECK(cudaGraphAddChildGraphNode(&node, other, NULL, 0, graph));
	child.type = cudaGraphNodeTypeGraph;
	child.graph = { graph, cudaGraphChildGraphOwnershipMove };
	OK(cudaGraphAddNode(&node, other, NULL, NULL, 0, &child));
	CHECK(cudaGraphDestroy(graph));
	OK(cudaGraphLaunch(new_exec(other), 0));
	CHECK_EQ(read_word(word), 5);
}

TEST(graph_outlives_the_context_of_its_memory)
{
	unsigned int *word;
	cudaGraph_t graph = allocating_graph(&word);

	OK(cudaDeviceReset());
	word = new_words(1);
	cudaGraphDestroy(graph);
	OK(cudaDeviceGraphMemTrim(0));
	step<<<1, 1>>>(word, 7);
	CHECK_EQ(read_word(word), 7);
	OK(cudaFree(word));
}

TEST(pool_of_managed_memory_is_captured)
{
	cudaMemLocation host = { cudaMemLocationTypeHost, 0 };
	unsigned int *result = new_words(1), *word;
	cudaStream_t stream = new_stream();
	cudaMemPool_t pool;
	cudaGraph_t graph;

	only_on_heddle("NVIDIA's stack does not support this");
	OK(cudaMemGetDefaultMemPool(&pool, &host, cudaMemAllocationTypeManaged));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(cudaMallocFromPoolAsync(&word, sizeof(*word), pool, stream));
	OK(cudaMemsetAsync(word, 1, sizeof(*word), stream));
	step<<<1, 1, 0, stream>>>(word, 2);
	OK(cudaMemcpyAsync(result, word, sizeof(*word), cudaMemcpyDefault, stream));
	OK(cudaFreeAsync(word, stream));
	OK(cudaStreamEndCapture(stream, &graph));
	CHECK_EQ(count_edges(graph), 4);
	OK(cudaGraphLaunch(new_exec(graph), stream));
	CHECK_EQ(read_word(result), 0x01010101 * 3 + 2);
}

TEST(capture_cannot_free_what_no_graph_allocated)
{
	cudaStream_t stream = new_stream();
	unsigned int *word;

	OK(cudaMallocAsync(&word, sizeof(*word), stream));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
	EXPECT(cudaFreeAsync(word, stream), cudaErrorInvalidValue);
	cudaStreamEndCapture(stream, NULL);
	OK(cudaFreeAsync(word, stream));
}
