// SPDX-License-Identifier: MIT
/* Stream memory operations, in streams and in graphs. */
#include <cuda.h>
#include <unistd.h>

#include "selftests/cuda/graph/fixture.h"

#define AT(pointer) ((CUdeviceptr)(pointer))

static volatile uint64_t *new_flags(size_t count)
{
	void *flags;

	OK(cudaMallocHost(&flags, count * sizeof(uint64_t)));
	return (uint64_t *)memset(flags, 0, count * sizeof(uint64_t));
}

TEST(wait_compares_as_told)
{
	static const struct {
		unsigned int flags;
		bool wide;
		uint64_t value, unmet, met;
	} cases[] = {
		{ CU_STREAM_WAIT_VALUE_GEQ, false, 2, 0xfffffffe, 3 },
		{ CU_STREAM_WAIT_VALUE_GEQ, true, 1ull << 32, 0xffffffff, 1ull << 32 },
		{ CU_STREAM_WAIT_VALUE_EQ, false, 5, 6, 1ull << 32 | 5 },
		{ CU_STREAM_WAIT_VALUE_AND, false, 6, 9, 4 },
		{ CU_STREAM_WAIT_VALUE_NOR, false, 1, 0xfffffffe, 0x7ffffffe },
	};
	volatile uint64_t *flag = new_flags(2);
	cudaStream_t stream = new_stream();

	for (const auto &it : cases) {
		flag[0] = it.unmet;
		flag[1] = 0;
		if (it.wide)
			OK(cuStreamWaitValue64(stream, AT(flag), it.value, it.flags));
		else
			OK(cuStreamWaitValue32(stream, AT(flag), it.value, it.flags));
		OK(cuStreamWriteValue64(stream, AT(flag + 1), 0x100000007, 0));
		usleep(10000);
		EXPECT(flag[1], 0);
		flag[0] = it.met;
		OK(cudaStreamSynchronize(stream));
		CHECK_EQ(flag[1], 0x100000007);
	}
	EXPECT(cuStreamWriteValue32(stream, AT(flag) + 2, 0, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST(streams_meet_in_device_memory)
{
	cudaStream_t waiter = new_stream(), writer = new_stream();
	unsigned int *words = new_words(2);

	/* Loading the kernel later might wait for the stream that is held. */
	step<<<1, 1>>>(&words[1], 0);
	OK(cudaDeviceSynchronize());
	OK(cuStreamWaitValue32(waiter, AT(words), 1, CU_STREAM_WAIT_VALUE_EQ));
	step<<<1, 1, 0, waiter>>>(&words[1], 2);
	usleep(10000);
	step<<<1, 1, 0, writer>>>(&words[1], 1);
	OK(cuStreamWriteValue32(writer, AT(words), 1, 0));
	CHECK_EQ(read_word(&words[1]), 1 * 3 + 2);
}

TEST(write_to_memory_of_another_context_does_not_wait)
{
	volatile uint64_t *flag = new_flags(1), *foreign;
	cudaStream_t stream = new_stream();
	CUcontext other;

	OK(cuCtxCreate(&other, NULL, 0, 0));
	OK(cudaHostAlloc((void **)&foreign, sizeof(*foreign), cudaHostAllocPortable));
	OK(cuCtxPopCurrent(NULL));
	*foreign = 0;
	OK(cuStreamWaitValue32(stream, AT(flag), 1, CU_STREAM_WAIT_VALUE_EQ));
	OK(cuStreamWriteValue32(stream, AT(foreign), 7, 0));
	EXPECT(*foreign, 0);
	*flag = 1;
	OK(cudaStreamSynchronize(stream));
	CHECK_EQ(*foreign, 7);
}

TEST(batch_becomes_a_node)
{
	volatile uint64_t *flag = new_flags(2);
	CUstreamBatchMemOpParams batch[2] = {};
	CUDA_BATCH_MEM_OP_NODE_PARAMS params;
	cudaStream_t stream = new_stream();
	cudaGraphNode_t node;
	cudaGraph_t graph;
	size_t count = 1;

	batch[0].waitValue = {
		CU_STREAM_MEM_OP_WAIT_VALUE_32, AT(flag), { 1 }, CU_STREAM_WAIT_VALUE_EQ, 0
	};
	batch[1].writeValue = { CU_STREAM_MEM_OP_WRITE_VALUE_32, AT(flag + 1), { 8 }, 0, 0 };
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(cuStreamBatchMemOp(stream, 2, batch, 0));
	OK(cudaStreamEndCapture(stream, &graph));
	OK(cudaGraphGetNodes(graph, &node, &count));
	OK(cuGraphBatchMemOpNodeGetParams(node, &params));
	CHECK_EQ(params.count, 2);
	CHECK_EQ(params.paramArray[0].waitValue.flags, CU_STREAM_WAIT_VALUE_EQ);
	CHECK_EQ(params.paramArray[1].writeValue.value, 8);

	cudaGraphExec_t exec = new_exec(graph);
	batch[1].writeValue.value = 9;
	params.paramArray = batch;
	OK(cuGraphExecBatchMemOpNodeSetParams(exec, node, &params));
	OK(cudaGraphLaunch(exec, stream));
	usleep(10000);
	EXPECT(flag[1], 0);
	flag[0] = 1;
	OK(cudaStreamSynchronize(stream));
	CHECK_EQ(flag[1], 9);
}
