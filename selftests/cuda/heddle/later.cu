// SPDX-License-Identifier: MIT
/* Calls that came after CUDA 13.0, which Heddle has whichever toolkit builds it. */
#include <cuda.h>

#include "selftests/cuda/support.h"

extern "C" {
cudaError_t cudaFuncGetParamCount(const void *function, size_t *count);
cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *data,
				  unsigned int mode);
decltype(cuGraphAddNode) cuGraphAddNode_v3;
decltype(cuGraphNodeSetParams) cuGraphNodeSetParams_v2;
}

static __global__ void takes_three(int *, char, double)
{
}

TEST(parameters_are_counted)
{
	size_t count;

	OK(cudaFuncGetParamCount((void *)takes_three, &count));
	CHECK_EQ(count, 3);
	EXPECT(cudaFuncGetParamCount((void *)takes_three, NULL), cudaErrorInvalidValue);
}

TEST(host_functions_take_a_mode)
{
	for (unsigned int mode = 0; mode < 3; mode++) {
		int ran = 0;

		EXPECT(cudaLaunchHostFunc_v2(0, set_after_delay, &ran, mode),
		       mode < 2 ? cudaSuccess : cudaErrorInvalidValue);
		OK(cudaDeviceSynchronize());
		CHECK_EQ(ran, mode < 2);
	}
}

TEST(the_newest_calls_add_and_change_a_node)
{
	CUgraphNodeParams params = {};
	int before = 0, after = 0;
	cudaGraphExec_t exec;
	cudaGraph_t graph;
	CUgraphNode node;

	OK(cudaFree(NULL));
	OK(cudaGraphCreate(&graph, 0));
	params.type = CU_GRAPH_NODE_TYPE_HOST;
	params.host.fn = set_after_delay;
	params.host.userData = &before;
	OK(cuGraphAddNode_v3(&node, graph, NULL, NULL, 0, &params));
	params.host.userData = &after;
	OK(cuGraphNodeSetParams_v2(node, &params));
	OK(cudaGraphInstantiate(&exec, graph, 0));
	OK(cudaGraphLaunch(exec, 0));
	OK(cudaDeviceSynchronize());
	CHECK(!before && after);
}
