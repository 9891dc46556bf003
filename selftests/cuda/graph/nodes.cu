// SPDX-License-Identifier: MIT
/* Building, querying, updating and destroying graphs. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftests/cuda/graph/fixture.h"

static __device__ unsigned int variable[2];

struct step_params {
	unsigned int *word, add;
	void *args[2];
	cudaKernelNodeParams params;

	step_params(unsigned int *word_, unsigned int add_)
	    : word(word_), add(add_), args{ &word, &add },
	      params{ (void *)step, 1, 1, 0, args, NULL }
	{
	}
};

static cudaGraph_t new_graph(void)
{
	cudaGraph_t graph;

	OK(cudaGraphCreate(&graph, 0));
	return graph;
}

static cudaGraphNode_t add_step(cudaGraph_t graph, cudaGraphNode_t after, unsigned int *word,
				unsigned int add)
{
	step_params it(word, add);
	cudaGraphNode_t node;

	OK(cudaGraphAddKernelNode(&node, graph, &after, after != NULL, &it.params));
	return node;
}

static cudaGraphNodeType type_of(cudaGraphNode_t node)
{
	cudaGraphNodeType type;

	OK(cudaGraphNodeGetType(node, &type));
	return type;
}

static void increment(void *word)
{
	++*(unsigned int *)word;
}

TEST(nodes_of_every_type_run_and_give_their_parameters_back)
{
	unsigned int *words = new_words(4), out[2] = {};
	cudaMemsetParams fill = { words, 8, 0x0102, 2, 4, 2 }, got_fill;
	cudaHostNodeParams call = { increment, out }, got_call;
	cudaGraph_t graph = new_graph(), child = new_graph(), embedded;
	cudaMemcpy3DParms copy = {}, got_copy;
	cudaGraphNodeParams empty = {};
	cudaKernelNodeParams kernel;
	cudaGraphNode_t n[8];

	copy.srcPtr = make_cudaPitchedPtr(words, 16, 16, 1);
	copy.srcPos.x = 4;
	copy.dstPtr = make_cudaPitchedPtr(words + 3, 4, 4, 1);
	copy.extent = make_cudaExtent(4, 1, 1);
	copy.kind = cudaMemcpyDeviceToDevice;
	empty.type = cudaGraphNodeTypeEmpty;
	add_step(child, NULL, words + 1, 2);

	OK(cudaGraphAddMemsetNode(&n[0], graph, NULL, 0, &fill));
	n[1] = add_step(graph, n[0], words + 1, 1);
	OK(cudaGraphAddChildGraphNode(&n[2], graph, &n[1], 1, child));
	OK(cudaGraphDestroy(child));
	OK(cudaGraphAddMemcpyNode(&n[3], graph, &n[2], 1, &copy));
	OK(cudaGraphAddMemcpyNodeToSymbol(&n[4], graph, &n[3], 1, variable, words + 2, 8, 0,
					  cudaMemcpyDeviceToDevice));
	OK(cudaGraphAddNode(&n[5], graph, &n[4], NULL, 1, &empty));
	OK(cudaGraphAddMemcpyNodeFromSymbol(&n[6], graph, &n[5], 1, out, variable, 8, 0,
					    cudaMemcpyDeviceToHost));
	OK(cudaGraphAddHostNode(&n[7], graph, &n[6], 1, &call));
	OK(cudaGraphLaunch(new_exec(graph), NULL));
	OK(cudaStreamSynchronize(NULL));
	EXPECT(out[0], 0x01020103);
	EXPECT(out[1], (0x01020102 * 3 + 1) * 3 + 2);

	EXPECT(type_of(n[2]), cudaGraphNodeTypeGraph);
	EXPECT(type_of(n[5]), cudaGraphNodeTypeEmpty);
	OK(cudaGraphMemsetNodeGetParams(n[0], &got_fill));
	CHECK(got_fill.dst == words && got_fill.value == 0x0102 &&
	      got_fill.width * got_fill.height == 8);
	OK(cudaGraphKernelNodeGetParams(n[1], &kernel));
	CHECK(kernel.func == (void *)step && *(unsigned int *)kernel.kernelParams[1] == 1);
	OK(cudaGraphChildGraphNodeGetGraph(n[2], &embedded));
	EXPECT(count_nodes(embedded), 1);
	OK(cudaGraphMemcpyNodeGetParams(n[3], &got_copy));
	CHECK(got_copy.dstPtr.ptr == words + 3 && got_copy.extent.width == 4);
	OK(cudaGraphHostNodeGetParams(n[7], &got_call));
	CHECK(got_call.fn == increment && got_call.userData == out);
	EXPECT(cudaGraphHostNodeGetParams(n[0], &got_call), cudaErrorInvalidValue);
}

TEST(graphs_are_edited_cloned_and_listed)
{
	cudaGraphNode_t a, b, c, copy, nodes[4], to[4];
	cudaGraph_t graph = new_graph(), clone;
	unsigned int *word = new_words(1);
	cudaGraphExec_t exec;
	size_t count = 4;

	a = add_step(graph, NULL, word, 1);
	b = add_step(graph, a, word, 2);
	c = add_step(graph, NULL, word, 3);
	OK(cudaGraphGetRootNodes(graph, nodes, &count));
	EXPECT(count, 2);
	CHECK(nodes[0] == a ? nodes[1] == c : nodes[0] == c && nodes[1] == a);
	OK(cudaGraphAddDependencies(graph, &c, &a, NULL, 1));
	EXPECT(cudaGraphAddDependencies(graph, &c, &a, NULL, 1), cudaErrorInvalidValue);
	EXPECT(cudaGraphRemoveDependencies(graph, &c, &b, NULL, 1), cudaErrorInvalidValue);
	OK(cudaGraphGetEdges(graph, nodes, to, NULL, &count));
	CHECK(count == 2 && (nodes[0] == c ? to[0] == a && to[1] == b : to[0] == b && to[1] == a));
	OK(cudaGraphNodeGetDependentNodes(a, nodes, NULL, &count));
	CHECK(count == 1 && nodes[0] == b);
	OK(cudaGraphNodeGetDependencies(a, nodes, NULL, &count));
	CHECK(count == 1 && nodes[0] == c);

	OK(cudaGraphClone(&clone, graph));
	OK(cudaGraphNodeFindInClone(&copy, b, clone));
	OK(cudaGraphDestroyNode(copy));
	EXPECT(cudaGraphNodeFindInClone(&copy, b, clone), cudaErrorInvalidValue);
	EXPECT(count_edges(clone), 1);
	OK(cudaGraphLaunch(new_exec(clone), NULL));
	OK(cudaGraphLaunch(new_exec(graph), NULL));
	EXPECT(read_word(word), ((10 * 3 + 3) * 3 + 1) * 3 + 2);

	OK(cudaGraphAddDependencies(graph, &b, &c, NULL, 1));
	EXPECT(cudaGraphInstantiate(&exec, graph, 0), cudaErrorInvalidValue);
	EXPECT(cudaGraphLaunch(NULL, NULL), cudaErrorInvalidValue);
	EXPECT(cudaGraphDestroy(NULL), cudaErrorInvalidValue);
}

TEST(a_graph_prints_as_dot)
{
	char path[] = "/tmp/graph XXXXXX", text[4096] = "";
	cudaGraph_t graph = new_graph();
	unsigned int *word = new_words(1);
	int fd = mkstemp(path);

	add_step(graph, add_step(graph, NULL, word, 1), word, 2);
	OK(cudaGraphDebugDotPrint(graph, path, 0));
	CHECK(read(fd, text, sizeof(text) - 1) > 0 && !unlink(path));
	CHECK(strstr(text, "digraph") && strstr(text, "step") && strstr(text, "->"));
	EXPECT(cudaGraphDebugDotPrint(graph, "/no/such/folder", 0), cudaErrorOperatingSystem);
}

TEST(updates_reach_later_launches_only)
{
	cudaGraph_t graph = new_graph(), other = new_graph(), wrong = new_graph();
	unsigned int *word = new_words(1), enabled;
	cudaStream_t stream = new_stream();
	cudaGraphExecUpdateResultInfo info;
	cudaGraphNode_t first, second, node;
	step_params changed(word, 5);
	cudaGraphExec_t exec;
	int flag = 0;

	first = add_step(graph, NULL, word, 1);
	second = add_step(graph, first, word, 2);
	add_step(other, add_step(other, NULL, word, 7), word, 8);
	exec = new_exec(graph);
	OK(cudaGraphKernelNodeSetParams(first, &changed.params));

	OK(cudaLaunchHostFunc(stream, set_after_delay, &flag));
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaGraphExecKernelNodeSetParams(exec, second, &changed.params));
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaGraphNodeSetEnabled(exec, first, 0));
	OK(cudaGraphExecUpdate(exec, other, &info));
	EXPECT(info.result, cudaGraphExecUpdateSuccess);
	OK(cudaGraphNodeGetEnabled(exec, first, &enabled));
	EXPECT(enabled, 0);
	OK(cudaGraphLaunch(exec, stream));

	node = add_step(wrong, NULL, word, 1);
	EXPECT(cudaGraphExecKernelNodeSetParams(exec, node, &changed.params),
	       cudaErrorInvalidValue);
	EXPECT(cudaGraphExecUpdate(exec, wrong, &info), cudaErrorGraphExecUpdateFailure);
	EXPECT(info.result, cudaGraphExecUpdateErrorTopologyChanged);
	OK(cudaGraphAddEmptyNode(&node, wrong, &node, 1));
	EXPECT(cudaGraphExecUpdate(exec, wrong, &info), cudaErrorGraphExecUpdateFailure);
	EXPECT(info.result, cudaGraphExecUpdateErrorNodeTypeChanged);
	CHECK(info.errorNode == node);
	OK(cudaGraphExecDestroy(exec));
	EXPECT(read_word(word), (((1 * 3 + 2) * 3 + 1) * 3 + 5) * 3 + 8);
}

TEST(a_user_object_lasts_until_the_last_launch_ends)
{
	cudaGraph_t graph = new_graph(), clone;
	cudaStream_t stream = new_stream();
	int gate = 0, destroyed = 0;
	cudaHostNodeParams wait = { gate_wait, &gate };
	cudaUserObject_t object;
	cudaGraphExec_t exec;
	cudaGraphNode_t node;

	OK(cudaUserObjectCreate(&object, &destroyed, set_after_delay, 2,
				cudaUserObjectNoDestructorSync));
	OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
	OK(cudaGraphRetainUserObject(graph, object, 2));
	OK(cudaGraphReleaseUserObject(graph, object, 2));
	OK(cudaUserObjectRelease(object));
	OK(cudaGraphAddHostNode(&node, graph, NULL, 0, &wait));
	OK(cudaGraphClone(&clone, graph));
	OK(cudaGraphDestroy(graph));
	exec = new_exec(clone);
	OK(cudaGraphDestroy(clone));
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaGraphExecDestroy(exec));
	usleep(60000);
	EXPECT(__atomic_load_n(&destroyed, __ATOMIC_ACQUIRE), 0);
	gate_open(&gate);
	OK(cudaStreamSynchronize(stream));
	gate_wait(&destroyed);
}

/* As tinygrad does it: packed parameters that change before each launch. */
TEST(the_driver_api_takes_packed_parameters)
{
	unsigned int *word = new_words(1);
	struct {
		unsigned int *word, add;
	} packed = { word, 0 };
	size_t size = sizeof(packed.word) + sizeof(packed.add);
	void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
			  &size, CU_LAUNCH_PARAM_END };
	CUDA_KERNEL_NODE_PARAMS params = { NULL, 1, 1, 1, 1, 1, 1, 0, NULL, extra, NULL, NULL };
	CUDA_GRAPH_INSTANTIATE_PARAMS how = {};
	CUgraphExec exec;
	CUgraphNode node;
	cuuint64_t flags;
	CUgraph graph;

	OK(cudaGetFuncBySymbol(&params.func, (void *)step));
	OK(cuGraphCreate(&graph, 0));
	OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
	how.flags = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
		    CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
	OK(cuGraphInstantiateWithParams(&exec, graph, &how));
	OK(cuGraphExecGetFlags(exec, &flags));
	EXPECT(flags, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
	for (packed.add = 1; packed.add <= 3; packed.add++) {
		OK(cuGraphExecKernelNodeSetParams(exec, node, &params));
		OK(cuGraphLaunch(exec, NULL));
	}
	EXPECT(read_word(word), (1 * 3 + 2) * 3 + 3);
}
