// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "selftests/api/fixture.h"

/* Without a call to libgpu. The harness's time limit ends a wait that fails. */
static void watch_for(const volatile u32 *word, u32 value)
{
	while (*word != value)
		usleep(100);
}

TEST(work_starts_with_no_further_call)
{
	u32 *word, *data, *copied, want = 0;

	start();
	word = new_memory(GPU_MEMORY_HOST, 4);
	copied = new_memory(GPU_MEMORY_HOST, 4);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	for (u32 burst = 1; burst < 150; burst += 7) {
		for (u32 i = 0; i < burst; i++, want = stepped(want, 1))
			step(stream, word, 1);
		watch_for(word, want);
		OK(gpu_fill(stream, data, burst, 4, 1));
		OK(gpu_copy(stream, copied, data, 4));
		watch_for(copied, burst);
	}
}

TEST(a_blocked_stream_stalls_no_other)
{
	gpu_stream *blocked[40], *other;
	gpu_event *event;
	sem_t *gate;
	u32 *data;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4 * 41);
	event = new_event(0);
	gate = block(stream);
	OK(gpu_event_record(event, stream));
	for (size_t i = 0; i < ARRAY_SIZE(blocked); i++) {
		blocked[i] = new_stream(0);
		OK(gpu_stream_after(blocked[i], event));
		OK(gpu_fill(blocked[i], data + i, i + 1, 4, 1));
	}
	other = new_stream(0);
	OK(gpu_fill(other, data + 40, 9, 4, 1));
	CHECK_EQ(read_word(other, data + 40), 9);
	CHECK_EQ(read_word(other, data), 0);
	EXPECT(gpu_stream_query(blocked[0]), GPU_NOT_READY);
	sem_post(gate);
	for (size_t i = 0; i < ARRAY_SIZE(blocked); i++)
		CHECK_EQ(read_word(blocked[i], data + i), i + 1);
}

/* More streams than channels wait for a kernel, which waits for yet another stream. */
TEST(kernels_overlap_whatever_waits_beside_them)
{
	gpu_stream *waiters[20], *setter;
	u32 *flag, *seen, *data;
	gpu_event *event;

	start();
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiters[i] = new_stream(0);
	setter = new_stream(0);
	event = new_event(0);
	flag = new_memory(GPU_MEMORY_DEVICE, 4);
	seen = new_memory(GPU_MEMORY_DEVICE, 4);
	data = new_memory(GPU_MEMORY_DEVICE, 4 * ARRAY_SIZE(waiters));
	step(stream, data, 0);
	OK(gpu_stream_wait(stream));

	OK(LAUNCH(stream, "await", SHAPE(1, 1), &flag, &seen));
	step(stream, seen, 0);
	OK(gpu_event_record(event, stream));
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++) {
		OK(gpu_stream_after(waiters[i], event));
		OK(gpu_copy(waiters[i], data + i, seen, 4));
	}
	step(setter, flag, 0);
	step(setter, flag, 5);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		CHECK_EQ(read_word(waiters[i], data + i), 15);
}

/* No channel can be opened for it, and the default stream's is stuck behind the first kernel. */
TEST(a_stream_created_on_a_busy_gpu_is_not_stalled)
{
	u32 *flag, *seen;

	start();
	flag = new_memory(GPU_MEMORY_DEVICE, 8);
	seen = new_memory(GPU_MEMORY_HOST, 4);
	step(stream, flag, 0);
	OK(gpu_stream_wait(stream));
	OK(LAUNCH(stream, "await", SHAPE(1, 1), &flag, &seen));
	OK(gpu_fill(stream, flag + 1, 0, 4, 1));
	step(new_stream(0), flag, 5);
	OK(gpu_context_wait(context));
	CHECK_EQ(*seen, 5);
}

/* Its shared memory fills each SM, so the small grid needs a place that the large one wants. */
TEST(a_higher_priority_overtakes_waiting_blocks)
{
	gpu_shape large = { .block = { 1 } }, small = { .grid = { 1 }, .block = { 1 } };
	gpu_stream *urgent, *refused;
	u32 *started, *stop;

	start();
	urgent = new_stream(GPU_STREAM_PRIORITY(1));
	started = new_memory(GPU_MEMORY_DEVICE, 4);
	stop = new_memory(GPU_MEMORY_DEVICE, 4);
	large.grid[0] = 200 * device->sm_count;
	large.dynamic_shared = small.dynamic_shared = device->block_shared_max;
	OK(gpu_kernel_set_max_dynamic_shared(kernel("linger"), context, large.dynamic_shared));
	OK(LAUNCH(stream, "linger", &large, &started, &stop));
	while (!read_word(urgent, started))
		;
	OK(LAUNCH(urgent, "linger", &small, &started, &stop));
	OK(gpu_stream_wait(urgent));
	CHECK(read_word(urgent, started) < large.grid[0] / 2);
	OK(gpu_fill(urgent, stop, 1, 4, 1));
	CHECK_EQ(read_word(stream, started), large.grid[0] + 1);
	EXPECT(gpu_stream_create(context, GPU_STREAM_PRIORITY(GPU_PRIORITY_MAX + 1), &refused),
	       GPU_ERROR_INVALID_VALUE);
}

TEST(a_copy_overlaps_a_kernel)
{
	u32 *flag, *seen, *source;
	gpu_stream *other;

	start();
	other = new_stream(0);
	flag = new_memory(GPU_MEMORY_DEVICE, MiB);
	seen = new_memory(GPU_MEMORY_HOST, 4);
	source = new_memory(GPU_MEMORY_HOST, MiB);
	*source = 8;
	OK(LAUNCH(stream, "await", SHAPE(1, 1), &flag, &seen));
	OK(gpu_copy(other, flag, source, MiB));
	OK(gpu_context_wait(context));
	CHECK_EQ(*seen, 8);
}

TEST(the_default_stream_joins_only_those_that_ask)
{
	gpu_stream *joined, *apart;
	sem_t *gate;
	u32 *data;

	start();
	joined = new_stream(GPU_STREAM_JOINS_DEFAULT);
	apart = new_stream(0);
	data = new_memory(GPU_MEMORY_DEVICE, 12);
	gate = block(joined);
	OK(gpu_fill(joined, data, 1, 4, 1));
	EXPECT(gpu_stream_query(stream), GPU_NOT_READY);
	OK(gpu_stream_destroy(joined));
	OK(gpu_copy(stream, data + 1, data, 4));
	joined = new_stream(GPU_STREAM_JOINS_DEFAULT);
	OK(gpu_copy(joined, data + 2, data + 1, 4));
	CHECK_EQ(read_word(apart, data + 2), 0);
	sem_post(gate);
	CHECK_EQ(read_word(joined, data + 2), 1);
}

/* CUDA names this very call as one that makes the legacy default stream a barrier. */
TEST(waiting_for_an_event_joins_streams_too)
{
	gpu_stream *first, *second;
	sem_t *gate;
	u32 *data;

	start();
	first = new_stream(GPU_STREAM_JOINS_DEFAULT);
	second = new_stream(GPU_STREAM_JOINS_DEFAULT);
	data = new_memory(GPU_MEMORY_DEVICE, 8);
	gate = block(first);
	OK(gpu_fill(first, data, 3, 4, 1));
	OK(gpu_stream_after(stream, new_event(0)));
	OK(gpu_copy(second, data + 1, data, 4));
	usleep(50000);
	EXPECT(gpu_stream_query(second), GPU_NOT_READY);
	sem_post(gate);
	CHECK_EQ(read_word(second, data + 1), 3);
}

static void triple(gpu_status status, void *word)
{
	CHECK_EQ(status, GPU_OK);
	EXPECT(gpu_stream_wait(stream), GPU_ERROR_NOT_PERMITTED);
	*(u32 *)word *= 3;
}

TEST(callbacks_run_in_order)
{
	u32 *word, *data, want = 1;

	start();
	word = new_memory(GPU_MEMORY_HOST, 4);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	*word = want;
	for (int i = 0; i < 200; i++, want *= 3) {
		OK(gpu_copy(stream, data, word, 4));
		OK(gpu_fill(stream, word, 0, 4, 1));
		OK(gpu_copy(stream, word, data, 4));
		OK(gpu_stream_call(stream, triple, word));
	}
	OK(gpu_stream_wait(stream));
	CHECK_EQ(*word, want);
}

TEST(events_time_the_work_between_them)
{
	gpu_event *before, *after, *untimed;
	u32 microseconds = 20000;
	s64 elapsed;
	sem_t *gate;

	start();
	before = new_event(GPU_EVENT_TIMED);
	after = new_event(GPU_EVENT_TIMED | GPU_EVENT_NO_SPIN);
	untimed = new_event(0);
	OK(gpu_event_query(before));
	EXPECT(gpu_event_elapsed(before, after, &elapsed), GPU_ERROR_INVALID_HANDLE);
	gate = block(stream);
	OK(gpu_event_record(before, stream));
	OK(LAUNCH(stream, "delay", SHAPE(1, 1), &microseconds));
	OK(gpu_event_record(after, stream));
	OK(gpu_event_record(untimed, stream));
	EXPECT(gpu_event_elapsed(before, after, &elapsed), GPU_NOT_READY);
	sem_post(gate);
	OK(gpu_event_wait(after));
	OK(gpu_event_elapsed(before, after, &elapsed));
	CHECK(elapsed >= microseconds * 990);
	OK(gpu_event_wait(untimed));
	EXPECT(gpu_event_elapsed(before, untimed, &elapsed), GPU_ERROR_INVALID_HANDLE);
}

TEST(an_event_does_not_wait_for_later_work)
{
	u32 *flag, *seen;
	gpu_event *event;
	sem_t *gate;

	start();
	flag = new_memory(GPU_MEMORY_HOST, 4);
	seen = new_memory(GPU_MEMORY_HOST, 4);
	event = new_event(0);
	gate = block(stream);
	step(stream, seen, 1);
	OK(gpu_event_record(event, stream));
	OK(LAUNCH(stream, "await", SHAPE(1, 1), &flag, &seen));
	sem_post(gate);
	OK(gpu_event_wait(event));
	*flag = 4;
	OK(gpu_stream_wait(stream));
	CHECK_EQ(*seen, 4);
}

TEST(a_stream_waits_for_another_contexts_event)
{
	gpu_event *event;
	sem_t *gate;
	u32 *word;

	start();
	word = new_memory(GPU_MEMORY_HOST, 4);
	event = new_event(0);
	gate = block(stream);
	OK(gpu_fill(stream, word, 6, 4, 1));
	OK(gpu_event_record(event, stream));
	start();
	OK(gpu_stream_after(stream, event));
	OK(gpu_event_destroy(event));
	EXPECT(gpu_stream_query(stream), GPU_NOT_READY);
	sem_post(gate);
	OK(gpu_stream_wait(stream));
	CHECK_EQ(*word, 6);
}

TEST(bad_handles_are_refused)
{
	gpu_stream *gone;
	gpu_event *event;

	start();
	gone = new_stream(0);
	event = new_event(0);
	OK(gpu_stream_destroy(gone));
	EXPECT(gpu_stream_wait(gone), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_stream_wait(NULL), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_stream_wait((gpu_stream *)event), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_stream_wait((gpu_stream *)((char *)stream + 8)), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_stream_destroy(stream), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_stream_create(context, 2, &gone), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_context_create(1000, &(gpu_context *){ NULL }), GPU_ERROR_INVALID_DEVICE);
	OK(gpu_event_record(event, stream));
	OK(gpu_context_destroy(context));
	EXPECT(gpu_event_wait(event), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_context_wait(context), GPU_ERROR_INVALID_HANDLE);
}

static void step_on_host(__unused gpu_status status, void *word)
{
	*(u32 *)word = stepped(*(u32 *)word, 7);
}

/* One value passes from stream to stream, by events, through every kind of command. */
static void *relay(void *seed_pointer)
{
	u64 seed = (u64)seed_pointer;
	u32 *data, *pinned, want = 0;
	gpu_event *event = new_event(seed & 1 ? GPU_EVENT_TIMED : 0);
	gpu_stream *streams[12], *on;

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		streams[i] = new_stream(0);
	OK(gpu_alloc(context, GPU_MEMORY_DEVICE, 128 * KiB, (void **)&data));
	OK(gpu_alloc(context, GPU_MEMORY_HOST, 128 * KiB, (void **)&pinned));
	on = streams[0];
	OK(gpu_fill(on, data, 0, 4, 1));
	for (u32 i = 0; i < 1500; i++) {
		u32 choice = test_random(&seed) % 16;
		size_t size = test_random(&seed) % 2 ? 4 : 128 * KiB;

		if (choice < 4) {
			OK(gpu_event_record(event, on));
			on = streams[test_random(&seed) % ARRAY_SIZE(streams)];
			OK(gpu_stream_after(on, event));
		} else if (choice < 6) {
			OK(gpu_copy(on, pinned, data, size));
			if (choice == 4) {
				OK(gpu_stream_call(on, step_on_host, pinned));
				want = stepped(want, 7);
			}
			OK(gpu_fill(on, data, 0, 4, 1));
			OK(gpu_copy(on, data, pinned, size));
		} else if (choice == 6 && size == 4) {
			CHECK_EQ(read_word(on, data), want);
			OK(gpu_copy(on, data, &i, 4));
			want = i;
		} else {
			step(on, data, i);
			want = stepped(want, i);
		}
	}
	CHECK_EQ(read_word(on, data), want);
	return NULL;
}

TEST(threads_relay_values_over_many_streams)
{
	pthread_t threads[4];

	start();
	kernel("step");
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, relay, (void *)i));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	OK(gpu_context_destroy(context));
}
