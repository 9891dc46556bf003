// SPDX-License-Identifier: MIT
/* Stream capture and its rules. */
#include <initializer_list>

#include "selftests/cuda/graph/fixture.h"

static cudaStream_t begin(cudaStreamCaptureMode mode, unsigned int flags = cudaStreamNonBlocking)
{
	cudaStream_t stream = new_stream(flags);

	OK(cudaStreamBeginCapture(stream, mode));
	return stream;
}

static cudaError_t end(cudaStream_t stream)
{
	cudaGraph_t graph;

	return cudaStreamEndCapture(stream, &graph);
}

static cudaStreamCaptureStatus state(cudaStream_t stream)
{
	cudaStreamCaptureStatus status;

	OK(cudaStreamIsCapturing(stream, &status));
	return status;
}

static void follow(cudaStream_t stream, cudaStream_t leader, cudaEvent_t event)
{
	OK(cudaEventRecord(event, leader));
	OK(cudaStreamWaitEvent(stream, event));
}

static void add_thousand(void *word)
{
	*(unsigned int *)word += 1000;
}

TEST(a_capture_forks_and_joins)
{
	cudaStream_t stream = new_stream(), side = new_stream();
	unsigned int *words = new_words(2), *pinned, pageable = 0;
	cudaEvent_t event = new_event();
	cudaGraphExec_t exec;
	cudaGraph_t graph;

	OK(cudaMallocHost(&pinned, 8));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(cudaMemcpyAsync(words, &pageable, 4, cudaMemcpyHostToDevice, stream));
	follow(side, stream, event);
	EXPECT(state(side), cudaStreamCaptureStatusActive);
	OK(cudaMemsetAsync(words + 1, 1, 4, side));
	step<<<1, 1, 0, side>>>(words + 1, 2);
	step<<<1, 1, 0, stream>>>(words, 1);
	follow(stream, side, event);
	OK(cudaMemcpyAsync(pinned, words, 8, cudaMemcpyDeviceToHost, stream));
	OK(cudaLaunchHostFunc(stream, add_thousand, pinned));
	OK(cudaStreamEndCapture(stream, &graph));
	EXPECT(state(side), cudaStreamCaptureStatusNone);
	EXPECT(count_nodes(graph), 6);
	EXPECT(count_edges(graph), 6);
	EXPECT(read_word(words + 1), 0);

	exec = new_exec(graph);
	OK(cudaGraphDestroy(graph));
	for (pageable = 5; pageable < 8; pageable++) {
		OK(cudaGraphLaunch(exec, stream));
		OK(cudaStreamSynchronize(stream));
		EXPECT(pinned[0], pageable * 3 + 1001);
		EXPECT(pinned[1], 0x03030305);
	}
}

static void ignore(cudaStream_t, cudaError_t, void *)
{
}

#define EXPECT_INVALIDATION(call, error)                                         \
	do {                                                                     \
		stream = begin(cudaStreamCaptureModeRelaxed, cudaStreamDefault); \
		EXPECT(call, error);                                             \
		EXPECT(state(stream), cudaStreamCaptureStatusInvalidated);       \
		EXPECT(end(stream), cudaErrorStreamCaptureInvalidated);          \
	} while (0)

TEST(what_cannot_be_captured_invalidates_the_capture)
{
	cudaEvent_t outside = new_event(), inside = new_event();
	unsigned int *word = new_words(1);
	cudaStream_t stream;
	cudaGraph_t graph;

	OK(cudaEventRecord(outside));
	EXPECT_INVALIDATION(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
	EXPECT_INVALIDATION(cudaStreamQuery(stream), cudaErrorStreamCaptureUnsupported);
	EXPECT_INVALIDATION(cudaDeviceSynchronize(), cudaErrorStreamCaptureUnsupported);
	EXPECT_INVALIDATION(cudaStreamAddCallback(stream, ignore, NULL, 0),
			    cudaErrorStreamCaptureUnsupported);
	EXPECT_INVALIDATION(cudaMemsetAsync(word, 0, 4, NULL), cudaErrorStreamCaptureImplicit);
	EXPECT_INVALIDATION(cudaStreamWaitEvent(stream, outside), cudaErrorStreamCaptureIsolation);
	EXPECT_INVALIDATION(cudaEventRecord(inside, stream) ?: cudaEventQuery(inside),
			    cudaErrorCapturedEvent);
	EXPECT(cudaEventQuery(inside), cudaErrorInvalidValue);
	EXPECT(cudaStreamWaitEvent(stream, inside), cudaErrorInvalidValue);
	OK(cudaEventRecord(inside, stream));
	OK(cudaEventSynchronize(inside));

	stream = begin(cudaStreamCaptureModeRelaxed);
	CHECK(cudaStreamQuery(stream));
	EXPECT(cudaMemsetAsync(word, 1, 4, stream), cudaErrorStreamCaptureInvalidated);
	EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
	CHECK(!graph);
	step<<<1, 1, 0, stream>>>(word, 4);
	EXPECT(read_word(word), 4);
}

TEST(the_legacy_stream_minds_only_blocking_streams)
{
	unsigned int *word = new_words(1);
	cudaStreamCaptureStatus status;
	cudaStream_t stream;

	EXPECT(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeRelaxed),
	       cudaErrorStreamCaptureUnsupported);
	stream = begin(cudaStreamCaptureModeRelaxed);
	OK(cudaMemsetAsync(word, 1, 1, NULL));
	OK(end(stream));
	stream = begin(cudaStreamCaptureModeRelaxed, cudaStreamDefault);
	EXPECT(cudaStreamIsCapturing(NULL, &status), cudaErrorStreamCaptureImplicit);
	OK(end(stream));
	OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
	step<<<1, 1, 0, cudaStreamPerThread>>>(word, 1);
	OK(end(cudaStreamPerThread));
	EXPECT(read_word(word), 1);
}

TEST(a_capture_ends_where_it_began_with_all_streams_joined)
{
	cudaStream_t side = new_stream(), stream, other;
	unsigned int *word = new_words(1);
	cudaEvent_t event = new_event();

	EXPECT(end(side), cudaErrorIllegalState);
	stream = begin(cudaStreamCaptureModeRelaxed);
	EXPECT(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), cudaErrorIllegalState);
	follow(side, stream, event);
	EXPECT(end(stream), cudaSuccess);

	stream = begin(cudaStreamCaptureModeRelaxed);
	follow(side, stream, event);
	step<<<1, 1, 0, side>>>(word, 1);
	EXPECT(end(stream), cudaErrorStreamCaptureUnjoined);
	EXPECT(state(side), cudaStreamCaptureStatusNone);

	stream = begin(cudaStreamCaptureModeRelaxed);
	follow(side, stream, event);
	EXPECT(end(side), cudaErrorStreamCaptureUnmatched);
	EXPECT(end(stream), cudaErrorStreamCaptureInvalidated);

	stream = begin(cudaStreamCaptureModeRelaxed);
	other = begin(cudaStreamCaptureModeRelaxed);
	OK(cudaEventRecord(event, stream));
	EXPECT(cudaStreamWaitEvent(other, event), cudaErrorStreamCaptureMerge);
	EXPECT(end(other), cudaErrorStreamCaptureInvalidated);
	EXPECT(end(stream), cudaErrorStreamCaptureInvalidated);
}

struct attempt {
	cudaStreamCaptureMode mode;
	cudaError_t result;
	cudaStream_t stream;
};

static void try_to_allocate(void *data)
{
	attempt *it = (attempt *)data;
	void *memory;

	OK(cudaThreadExchangeStreamCaptureMode(&it->mode));
	EXPECT(it->mode, cudaStreamCaptureModeGlobal);
	it->result = cudaMalloc(&memory, 4);
	OK(cudaThreadExchangeStreamCaptureMode(&it->mode));
}

static void try_to_end(void *data)
{
	attempt *it = (attempt *)data;

	it->result = end(it->stream);
}

TEST(modes_say_who_may_allocate_and_who_may_end)
{
	cudaStream_t idle = new_stream(), stream;
	cudaEvent_t event = new_event();

	for (int i = 0; i < 3 * 3 * 2; i++) {
		cudaStreamCaptureMode capture = (cudaStreamCaptureMode)(i % 3);
		cudaStreamCaptureMode thread = (cudaStreamCaptureMode)(i / 3 % 3);
		bool own = i / 9, refused = own ? capture != cudaStreamCaptureModeRelaxed &&
							    thread != cudaStreamCaptureModeRelaxed :
						  capture == cudaStreamCaptureModeGlobal &&
							    thread == cudaStreamCaptureModeGlobal;
		attempt it = { thread, cudaSuccess, begin(capture) };

		if (own)
			try_to_allocate(&it);
		else
			on_thread(try_to_allocate, &it);
		EXPECT(it.result, refused ? cudaErrorStreamCaptureUnsupported : cudaSuccess);
		EXPECT(end(it.stream), refused ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
	}
	for (cudaStreamCaptureMode mode :
	     { cudaStreamCaptureModeRelaxed, cudaStreamCaptureModeThreadLocal }) {
		attempt it = { mode, cudaSuccess, begin(mode) };

		on_thread(try_to_end, &it);
		EXPECT(it.result, mode == cudaStreamCaptureModeRelaxed ?
					  cudaSuccess :
					  cudaErrorStreamCaptureWrongThread);
		EXPECT(state(it.stream), cudaStreamCaptureStatusNone);
	}
	OK(cudaEventRecord(event, idle));
	stream = begin(cudaStreamCaptureModeGlobal);
	EXPECT(cudaStreamSynchronize(idle), cudaErrorStreamCaptureUnsupported);
	end(stream);
	stream = begin(cudaStreamCaptureModeGlobal);
	EXPECT(cudaEventQuery(event), cudaErrorStreamCaptureUnsupported);
	end(stream);
}

TEST(nodes_can_be_added_to_a_capture_by_hand)
{
	unsigned int *word = new_words(1);
	cudaMemsetParams fill = { word, 0, 7, 4, 1, 1 };
	cudaStream_t stream = new_stream();
	unsigned long long id, later_id;
	cudaStreamCaptureStatus status;
	const cudaGraphNode_t *tips;
	cudaGraph_t graph, ended;
	cudaGraphNode_t node;
	size_t count;

	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	step<<<1, 1, 0, stream>>>(word, 1);
	OK(cudaStreamGetCaptureInfo(stream, &status, &id, &graph, &tips, NULL, &count));
	CHECK(status == cudaStreamCaptureStatusActive && count == 1);
	OK(cudaGraphAddMemsetNode(&node, graph, tips, count, &fill));
	OK(cudaStreamUpdateCaptureDependencies(stream, &node, NULL, 1,
					       cudaStreamSetCaptureDependencies));
	step<<<1, 1, 0, stream>>>(word, 2);
	OK(cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, &tips, NULL, &count));
	node = tips[0];
	OK(cudaStreamEndCapture(stream, &ended));
	CHECK(ended == graph);
	EXPECT(count_edges(graph), 2);

	OK(cudaStreamBeginCaptureToGraph(stream, graph, &node, NULL, 1,
					 cudaStreamCaptureModeGlobal));
	step<<<1, 1, 0, stream>>>(word, 3);
	OK(cudaStreamEndCapture(stream, &ended));
	OK(cudaGraphLaunch(new_exec(graph), stream));
	EXPECT(read_word(word), (7 * 3 + 2) * 3 + 3);
	OK(cudaStreamGetCaptureInfo(begin(cudaStreamCaptureModeRelaxed), &status, &later_id));
	CHECK(later_id != id);
}

TEST(rows_with_gaps_are_one_node)
{
	unsigned int *words = new_words(8), in[3] = {}, *out;
	cudaStream_t stream;
	cudaGraphExec_t exec;
	cudaGraph_t graph;

	OK(cudaMallocHost(&out, 32));
	stream = begin(cudaStreamCaptureModeGlobal);
	OK(cudaMemset2DAsync(words + 1, 8, 1, 4, 4, stream));
	OK(cudaMemcpy2DAsync(words, 8, in, 4, 4, 3, cudaMemcpyHostToDevice, stream));
	OK(cudaMemcpyAsync(out, words, 32, cudaMemcpyDeviceToHost, stream));
	OK(cudaStreamEndCapture(stream, &graph));
	EXPECT(count_nodes(graph), 3);
	exec = new_exec(graph);
	for (int i = 0; i < 3; i++)
		in[i] = 10 + i;
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaStreamSynchronize(stream));
	for (int i = 0; i < 8; i++)
		EXPECT(out[i], i % 2 ? 0x01010101 : i < 6 ? 10 + i / 2 : 0);
}

TEST(external_events_become_nodes)
{
	cudaEvent_t before = new_event(), after = new_event();
	cudaStream_t other = new_stream(), stream;
	unsigned int *word = new_words(1);
	cudaGraphExec_t exec;
	cudaGraph_t graph;
	int flag = 0;
	float time;

	stream = begin(cudaStreamCaptureModeGlobal);
	OK(cudaStreamWaitEvent(stream, before, cudaEventWaitExternal));
	step<<<1, 1, 0, stream>>>(word, 1);
	OK(cudaEventRecordWithFlags(after, stream, cudaEventRecordExternal));
	OK(cudaStreamEndCapture(stream, &graph));
	EXPECT(count_nodes(graph), 3);
	exec = new_exec(graph);

	OK(cudaLaunchHostFunc(other, set_after_delay, &flag));
	step<<<1, 1, 0, other>>>(word, 2);
	OK(cudaEventRecord(before, other));
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaEventSynchronize(after));
	CHECK(flag);
	OK(cudaEventElapsedTime(&time, before, after));
	CHECK(time >= 0);
	EXPECT(read_word(word), 7);
}
