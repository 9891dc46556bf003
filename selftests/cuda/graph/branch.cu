// SPDX-License-Identifier: MIT
/* Conditional nodes. */
#include "selftests/cuda/graph/fixture.h"

static __global__ void decide(cudaGraphConditionalHandle handle, const unsigned int *word,
			      unsigned int mask)
{
	cudaGraphSetConditional(handle, *word & mask);
}

static __global__ void count_down(cudaGraphConditionalHandle handle, unsigned int *left)
{
	cudaGraphSetConditional(handle, --*left);
}

static cudaGraphConditionalHandle new_condition(cudaGraph_t graph, unsigned int initial)
{
	cudaGraphConditionalHandle handle;

	OK(cudaGraphConditionalHandleCreate(&handle, graph, initial, cudaGraphCondAssignDefault));
	return handle;
}

/* Each node follows *@last, if that is not NULL, and takes its place. */
static cudaGraph_t *add_branch(cudaGraph_t graph, cudaGraphNode_t *last,
			       cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
			       unsigned int size)
{
	cudaGraphNodeParams params = {};
	cudaGraphNode_t before = *last;

	params.type = cudaGraphNodeTypeConditional;
	params.conditional = { handle, type, size, NULL };
	OK(cudaGraphAddNode(last, graph, &before, NULL, !!before, &params));
	return params.conditional.phGraph_out;
}

template <typename... Args>
static cudaGraphNode_t add_kernel(cudaGraph_t graph, cudaGraphNode_t after, void (*kernel)(Args...),
				  Args... args)
{
	void *pointers[] = { &args... };
	cudaKernelNodeParams params = { (void *)kernel, 1, 1, 0, pointers, NULL };
	cudaGraphNode_t node;

	OK(cudaGraphAddKernelNode(&node, graph, &after, !!after, &params));
	return node;
}

static void set_word(unsigned int *word, unsigned int value)
{
	OK(cudaMemcpy(word, &value, sizeof(value), cudaMemcpyHostToDevice));
}

/* Body n steps by n + 1, and the node after the branch by 0. */
static void check_choices(cudaGraphConditionalNodeType type, unsigned int size,
			  const unsigned int (&want)[4])
{
	unsigned int *input = new_words(2), *result = input + 1;
	cudaGraph_t graph;

	OK(cudaGraphCreate(&graph, 0));
	cudaGraphConditionalHandle handle = new_condition(graph, 0);
	cudaGraphNode_t last =
		add_kernel(graph, NULL, decide, handle, (const unsigned int *)input, ~0u);
	cudaGraph_t *bodies = add_branch(graph, &last, handle, type, size);
	for (unsigned int i = 0; i < size; i++)
		add_kernel(bodies[i], NULL, step, result, i + 1);
	add_kernel(graph, last, step, result, 0u);
	cudaGraphExec_t exec = new_exec(graph);
	OK(cudaGraphDestroy(graph));
	for (unsigned int value = 0; value < 4; value++) {
		set_word(input, value);
		set_word(result, 0);
		OK(cudaGraphLaunch(exec, 0));
		CHECK_EQ(read_word(result), 3 * want[value]);
	}
}

TEST(if_else_and_switch)
{
	check_choices(cudaGraphCondTypeIf, 1, { 0, 1, 1, 1 });
	check_choices(cudaGraphCondTypeIf, 2, { 2, 1, 1, 1 });
	check_choices(cudaGraphCondTypeSwitch, 3, { 1, 2, 3, 0 });
}

/* do { if (left & 1) step(1); else step(2); } while (--left), beside a step of another word. */
TEST(branch_in_a_loop)
{
	unsigned int *left = new_words(3), *result = left + 1, *beside = left + 2, want = 0;
	cudaGraphNode_t loop = NULL, last;
	cudaStream_t stream = new_stream();
	cudaGraph_t graph;

	OK(cudaGraphCreate(&graph, 0));
	cudaGraphConditionalHandle again = new_condition(graph, 1);
	add_kernel(graph, NULL, step, beside, 1u);
	cudaGraph_t body = *add_branch(graph, &loop, again, cudaGraphCondTypeWhile, 1);
	cudaGraphConditionalHandle odd = new_condition(graph, 0);
	last = add_kernel(body, NULL, decide, odd, (const unsigned int *)left, 1u);
	cudaGraph_t *arms = add_branch(body, &last, odd, cudaGraphCondTypeIf, 2);
	add_kernel(arms[0], NULL, step, result, 1u);
	OK(cudaStreamBeginCaptureToGraph(stream, arms[1], NULL, NULL, 0,
					 cudaStreamCaptureModeGlobal));
	step<<<1, 1, 0, stream>>>(result, 2);
	OK(cudaStreamEndCapture(stream, NULL));
	add_kernel(body, last, count_down, again, left);
	add_kernel(graph, loop, step, result, 7u);

	cudaGraphExec_t exec = new_exec(graph);
	for (int launch = 0; launch < 2; launch++) {
		OK(cudaMemsetAsync(left, 25, 1, stream));
		OK(cudaGraphLaunch(exec, stream));
		for (int i = 25; i; i--)
			want = want * 3 + (i & 1 ? 1 : 2);
		want = want * 3 + 7;
	}
	OK(cudaGraphExecDestroy(exec));
	OK(cudaGraphDestroy(graph));
	CHECK_EQ(read_word(result), want);
	CHECK_EQ(read_word(beside), 4);
}

static __global__ void decide_late(cudaGraphConditionalHandle handle)
{
	for (int i = 0; i < 20; i++)
		__nanosleep(1000000);
	cudaGraphSetConditional(handle, 1);
}

TEST(branch_with_no_edges_follows_the_node_before_it)
{
	unsigned int *result = new_words(1);
	cudaGraphNode_t branch = NULL;
	cudaGraph_t graph;

	only_on_heddle("NVIDIA's stack promises no order without an edge");
	OK(cudaGraphCreate(&graph, 0));
	cudaGraphConditionalHandle handle = new_condition(graph, 0);
	add_kernel(graph, NULL, decide_late, handle);
	add_kernel(*add_branch(graph, &branch, handle, cudaGraphCondTypeIf, 1), NULL, step, result,
		   5u);
	OK(cudaGraphLaunch(new_exec(graph), 0));
	CHECK_EQ(read_word(result), 5);
}

TEST(update_of_a_body_spares_launches_in_flight)
{
	unsigned int *result = new_words(1), add = 2;
	void *args[] = { &result, &add };
	cudaKernelNodeParams params = { (void *)step, 1, 1, 0, args, NULL };
	cudaStream_t stream = new_stream();
	cudaGraphNode_t branch = NULL;
	cudaGraph_t graph;
	int delayed = 0;

	OK(cudaGraphCreate(&graph, 0));
	cudaGraph_t body =
		*add_branch(graph, &branch, new_condition(graph, 1), cudaGraphCondTypeIf, 1);
	cudaGraphNode_t node = add_kernel(body, NULL, step, result, 1u);
	cudaGraphExec_t exec = new_exec(graph);
	OK(cudaLaunchHostFunc(stream, set_after_delay, &delayed));
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaGraphExecKernelNodeSetParams(exec, node, &params));
	OK(cudaGraphLaunch(exec, stream));
	CHECK_EQ(read_word(result), 1 * 3 + 2);
}

TEST(bad_branches_are_refused)
{
	cudaGraphNodeParams params = {};
	cudaGraph_t graph, other;
	cudaGraphNode_t node;

	OK(cudaGraphCreate(&graph, 0));
	OK(cudaGraphCreate(&other, 0));
	params.type = cudaGraphNodeTypeConditional;
	params.conditional = { new_condition(graph, 0), cudaGraphCondTypeWhile, 2, NULL };
	EXPECT(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &params), cudaErrorInvalidValue);
	params.conditional.size = 1;
	EXPECT(cudaGraphAddNode(&node, other, NULL, NULL, 0, &params), cudaErrorInvalidValue);
	OK(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &params));
	CHECK(cudaGraphClone(&other, graph));
	CHECK(cudaGraphDestroy(*params.conditional.phGraph_out));
}
