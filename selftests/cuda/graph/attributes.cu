// SPDX-License-Identifier: MIT
/* The attributes of kernel nodes and streams, and the data of edges. */
#include <cooperative_groups.h>

#include "selftests/cuda/graph/fixture.h"

static cudaGraphNode_t add_step(cudaGraph_t graph, unsigned int *word, unsigned int add)
{
	void *args[] = { &word, &add };
	cudaKernelNodeParams params = { (void *)step, 1, 1, 0, args, NULL };
	cudaGraphNode_t node;

	OK(cudaGraphAddKernelNode(&node, graph, NULL, 0, &params));
	return node;
}

static __global__ void count_blocks(unsigned int *words)
{
	atomicAdd(&words[0], 1);
	cooperative_groups::this_grid().sync();
	atomicAdd(&words[1], words[0]);
}

TEST(node_stays_cooperative_with_new_parameters)
{
	unsigned int *words = new_words(2);
	void *args[] = { &words };
	cudaKernelNodeParams params = { (void *)count_blocks, 1, 1, 0, args, NULL };
	cudaKernelNodeAttrValue value = {};
	cudaGraphNode_t node;
	cudaGraph_t graph;

	OK(cudaGraphCreate(&graph, 0));
	OK(cudaGraphAddKernelNode(&node, graph, NULL, 0, &params));
	value.cooperative = 1;
	OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeCooperative, &value));
	cudaGraphExec_t exec = new_exec(graph);
	params.gridDim = 2;
	OK(cudaGraphExecKernelNodeSetParams(exec, node, &params));
	OK(cudaGraphLaunch(exec, 0));
	CHECK_EQ(read_word(&words[1]), 4);
}

TEST(hints_are_copied_and_cloned)
{
	cudaKernelNodeAttrValue value = {};
	unsigned int *word = new_words(1);
	cudaGraph_t graph, clone;

	OK(cudaGraphCreate(&graph, 0));
	cudaGraphNode_t first = add_step(graph, word, 1), second = add_step(graph, word, 2);
	value.memSyncDomain = cudaLaunchMemSyncDomainRemote;
	OK(cudaGraphKernelNodeSetAttribute(first, cudaLaunchAttributeMemSyncDomain, &value));
	OK(cudaGraphKernelNodeGetAttribute(second, cudaLaunchAttributeMemSyncDomain, &value));
	CHECK_EQ(value.memSyncDomain, cudaLaunchMemSyncDomainDefault);
	OK(cudaGraphKernelNodeCopyAttributes(second, first));
	OK(cudaGraphClone(&clone, graph));
	OK(cudaGraphNodeFindInClone(&second, second, clone));
	OK(cudaGraphKernelNodeGetAttribute(second, cudaLaunchAttributeMemSyncDomain, &value));
	CHECK_EQ(value.memSyncDomain, cudaLaunchMemSyncDomainRemote);
	EXPECT(cudaGraphKernelNodeSetAttribute(first, cudaLaunchAttributeSynchronizationPolicy,
					       &value),
	       cudaErrorInvalidValue);
}

static int sync_policy(cudaStream_t stream)
{
	cudaStreamAttrValue value;

	OK(cudaStreamGetAttribute(stream, cudaLaunchAttributeSynchronizationPolicy, &value));
	return value.syncPolicy;
}

TEST(stream_keeps_its_attributes)
{
	cudaStream_t first = new_stream(), second = new_stream();
	int initial = sync_policy(first);
	cudaStreamAttrValue value = {};

	value.syncPolicy = cudaSyncPolicyYield;
	OK(cudaStreamSetAttribute(first, cudaLaunchAttributeSynchronizationPolicy, &value));
	CHECK_EQ(sync_policy(second), initial);
	OK(cudaStreamCopyAttributes(second, first));
	CHECK_EQ(sync_policy(second), cudaSyncPolicyYield);
	OK(cudaStreamDestroy(first));
	CHECK_EQ(sync_policy(new_stream()), initial);
	EXPECT(cudaStreamSetAttribute(second, cudaLaunchAttributeCooperative, &value),
	       cudaErrorInvalidValue);
}

static __global__ void step_when_ready(unsigned int *word, unsigned int add)
{
	cudaGridDependencySynchronize();
	*word = *word * 3 + add;
}

TEST(programmatic_edge)
{
	cudaGraphEdgeData edge = { cudaGraphKernelNodePortProgrammatic,
				   0,
				   cudaGraphDependencyTypeProgrammatic,
				   {} },
			  read = {};
	unsigned int *word = new_words(1), add = 2;
	void *args[] = { &word, &add };
	cudaKernelNodeParams params = { (void *)step_when_ready, 1, 1, 0, args, NULL };
	cudaGraphNode_t first, second, from, to;
	cudaGraph_t graph, clone;
	size_t count = 1;

	OK(cudaGraphCreate(&graph, 0));
	OK(cudaGraphAddKernelNode(&second, graph, NULL, 0, &params));
	first = add_step(graph, word, 1);
	OK(cudaGraphAddDependencies(graph, &first, &second, &edge, 1));
	OK(cudaGraphClone(&clone, graph));
	EXPECT(cudaGraphGetEdges(clone, &from, &to, NULL, &count), cudaErrorLossyQuery);
	count = 1;
	OK(cudaGraphGetEdges(clone, &from, &to, &read, &count));
	CHECK(read.from_port == edge.from_port && read.type == edge.type);
	OK(cudaGraphLaunch(new_exec(clone), 0));
	CHECK_EQ(read_word(word), 1 * 3 + 2);

	OK(cudaGraphRemoveDependencies(graph, &first, &second, &edge, 1));
	OK(cudaGraphAddDependencies(graph, &first, &second, NULL, 1));
	OK(cudaGraphNodeGetDependencies(second, &from, NULL, &count));
	CHECK(from == first);
}

TEST(captured_launch_keeps_its_attributes)
{
	cudaLaunchAttribute attributes[2] = {};
	cudaStream_t stream = new_stream();
	cudaLaunchConfig_t config = { 1, 1, 0, stream, attributes, 2 };
	unsigned int *word = new_words(1);
	cudaKernelNodeAttrValue value;
	cudaGraphNode_t from, to;
	cudaGraphEdgeData edge;
	cudaGraph_t graph;
	size_t count = 1;

	attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
	attributes[0].val.programmaticStreamSerializationAllowed = 1;
	attributes[1].id = cudaLaunchAttributePriority;
	attributes[1].val.priority = -2;
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	step<<<1, 1, 0, stream>>>(word, 1);
	OK(cudaLaunchKernelEx(&config, step_when_ready, word, 2));
	OK(cudaStreamEndCapture(stream, &graph));
	OK(cudaGraphGetEdges(graph, &from, &to, &edge, &count));
	EXPECT(edge.from_port, cudaGraphKernelNodePortProgrammatic);
	EXPECT(edge.type, cudaGraphDependencyTypeProgrammatic);
	OK(cudaGraphKernelNodeGetAttribute(to, cudaLaunchAttributePriority, &value));
	EXPECT(value.priority, -2);
	OK(cudaGraphLaunch(new_exec(graph), stream));
	CHECK_EQ(read_word(word), 1 * 3 + 2);
}

TEST(stream_changes_its_priority)
{
	cudaStream_t first = new_stream(), second = new_stream();
	cudaStreamAttrValue value = {};
	unsigned int flags;
	int priority;

	value.priority = -3;
	OK(cudaStreamSetAttribute(first, cudaLaunchAttributePriority, &value));
	OK(cudaStreamCopyAttributes(second, first));
	OK(cudaStreamGetPriority(second, &priority));
	OK(cudaStreamGetFlags(second, &flags));
	EXPECT(priority, -3);
	EXPECT(flags, cudaStreamNonBlocking);
}
