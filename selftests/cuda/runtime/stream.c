// SPDX-License-Identifier: MIT
/* Streams, events and callbacks. */
#include <cuda_runtime_api.h>

#include "selftests/cuda/support.h"

static cudaStream_t new_stream(unsigned int flags)
{
	cudaStream_t stream;

	OK(cudaStreamCreateWithFlags(&stream, flags));
	return stream;
}

static cudaEvent_t new_event(unsigned int flags)
{
	cudaEvent_t event;

	OK(cudaEventCreateWithFlags(&event, flags));
	return event;
}

/* Whether work given to @second next follows what @first has been given. @link may order them. */
static bool follows(cudaStream_t first, cudaStream_t second, cudaEvent_t link)
{
	int *flag, *device, result;

	OK(cudaMallocHost((void **)&flag, 2 * sizeof(int)));
	OK(cudaMalloc((void **)&device, sizeof(int)));
	flag[0] = 0;
	OK(cudaMemcpy(device, flag, sizeof(int), cudaMemcpyHostToDevice));
	OK(cudaLaunchHostFunc(first, set_after_delay, flag));
	OK(cudaMemcpyAsync(device, flag, sizeof(int), cudaMemcpyHostToDevice, first));
	if (link) {
		OK(cudaEventRecord(link, first));
		OK(cudaStreamWaitEvent(second, link, 0));
		OK(cudaEventDestroy(link));
	}
	OK(cudaMemcpyAsync(flag + 1, device, sizeof(int), cudaMemcpyDeviceToHost, second));
	OK(cudaStreamSynchronize(second));
	result = flag[1];
	OK(cudaFree(device));
	OK(cudaFreeHost(flag));
	return result;
}

TEST(the_default_stream_and_events_order_streams)
{
	cudaStream_t blocking = new_stream(cudaStreamDefault);

	EXPECT(follows(blocking, NULL, NULL), true);
	EXPECT(follows(NULL, blocking, NULL), true);
	EXPECT(follows(cudaStreamPerThread, cudaStreamLegacy, NULL), true);
	EXPECT(follows(cudaStreamLegacy, cudaStreamPerThread, NULL), true);
	EXPECT(follows(blocking, new_stream(cudaStreamNonBlocking), new_event(cudaEventDefault)),
	       true);
	EXPECT(follows(new_stream(cudaStreamNonBlocking), NULL, new_event(cudaEventDisableTiming)),
	       true);
}

/* Check that work on @other finishes while @held is held up. */
static void passes(cudaStream_t held, cudaStream_t other)
{
	int gate = 0, value = 0;
	void *device;

	OK(cudaMalloc(&device, sizeof(value)));
	OK(cudaMemset(device, 0, sizeof(value)));
	OK(cudaDeviceSynchronize());
	OK(cudaLaunchHostFunc(held, gate_wait, &gate));
	OK(cudaMemsetAsync(device, 1, sizeof(value), other));
	OK(cudaMemcpyAsync(&value, device, sizeof(value), cudaMemcpyDeviceToHost, other));
	OK(cudaStreamSynchronize(other));
	EXPECT(value, 0x01010101);
	EXPECT(cudaStreamQuery(held), cudaErrorNotReady);
	EXPECT(cudaGetLastError(), cudaSuccess);
	gate_open(&gate);
	OK(cudaDeviceSynchronize());
	OK(cudaStreamQuery(held));
}

TEST(other_streams_are_independent)
{
	cudaStream_t blocking = new_stream(0), non_blocking = new_stream(cudaStreamNonBlocking);

	passes(NULL, non_blocking);
	passes(non_blocking, NULL);
	passes(blocking, cudaStreamPerThread);
}

TEST(streams_are_described)
{
	int least, greatest, value, done = 0;
	unsigned long long id, other_id;
	cudaStream_t stream;
	unsigned int flags;

	OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
	OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1000));
	OK(cudaStreamGetPriority(stream, &value));
	EXPECT(value, greatest);
	OK(cudaStreamGetFlags(stream, &flags));
	EXPECT(flags, cudaStreamNonBlocking);
	OK(cudaStreamGetFlags(NULL, &flags));
	EXPECT(flags, cudaStreamDefault);
	OK(cudaStreamGetDevice(stream, &value));
	EXPECT(value, 0);
	OK(cudaStreamGetId(stream, &id));
	OK(cudaStreamGetId(NULL, &other_id));
	CHECK(id != other_id);

	OK(cudaLaunchHostFunc(stream, set_after_delay, &done));
	OK(cudaStreamDestroy(stream));
	OK(cudaDeviceSynchronize());
	EXPECT(done, 1);
	EXPECT(cudaStreamCreateWithFlags(&stream, 6), cudaErrorInvalidValue);
	EXPECT(cudaStreamDestroy(NULL), cudaErrorInvalidResourceHandle);
}

TEST(events_mark_and_time_work)
{
	cudaEvent_t start = new_event(0), end = new_event(cudaEventBlockingSync);
	cudaEvent_t untimed = new_event(cudaEventDisableTiming);
	float milliseconds;
	int gate = 0, done = 0;

	OK(cudaEventQuery(end));
	OK(cudaEventSynchronize(end));
	OK(cudaStreamWaitEvent(NULL, end, 0));
	EXPECT(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);

	OK(cudaEventRecord(start, NULL));
	OK(cudaEventSynchronize(start));
	OK(cudaLaunchHostFunc(NULL, gate_wait, &gate));
	OK(cudaEventRecord(untimed, NULL));
	OK(cudaEventRecord(end, NULL));
	EXPECT(cudaEventQuery(end), cudaErrorNotReady);
	EXPECT(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
	set_after_delay(&done);
	gate_open(&gate);
	OK(cudaEventSynchronize(end));
	OK(cudaEventQuery(untimed));
	OK(cudaEventElapsedTime(&milliseconds, start, end));
	CHECK(milliseconds > 19 && milliseconds < 120000);

	EXPECT(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
	EXPECT(cudaEventCreateWithFlags(&end, 1U << 20), cudaErrorInvalidValue);
	EXPECT(cudaEventRecord(NULL, NULL), cudaErrorInvalidResourceHandle);
}

struct visit {
	cudaStream_t stream;
	int *count, position;
};

static void note_visit(cudaStream_t stream, cudaError_t status, void *data)
{
	struct visit *visit = data;

	CHECK(stream == visit->stream && !status);
	visit->position = ++*visit->count;
}

TEST(callbacks_run_once_each_in_order)
{
	cudaStream_t stream = new_stream(0);
	struct visit visits[50];
	int count = 0;

	for (int i = 0; i < 50; i++) {
		visits[i] = (struct visit){ i % 10 ? stream : NULL, &count, 0 };
		OK(cudaStreamAddCallback(visits[i].stream, note_visit, &visits[i], 0));
	}
	OK(cudaStreamSynchronize(stream));
	for (int i = 0; i < 50; i++)
		CHECK_EQ(visits[i].position, i + 1);
	EXPECT(cudaStreamAddCallback(stream, note_visit, NULL, 1), cudaErrorInvalidValue);
}
