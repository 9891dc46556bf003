// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <unistd.h>

#include "selftests/opencl/support.h"

enum {
	THREADS = 8,
	ROUNDS = 200,
};

static cl_mem new_word(u32 value)
{
	return buffer_of(&value, sizeof(value));
}

static cl_event set_word(cl_command_queue on, cl_mem word, u32 value, cl_event after)
{
	cl_event event;

	OK(clEnqueueFillBuffer(on, word, &value, sizeof(value), 0, sizeof(value), !!after,
			       after ? &after : NULL, &event));
	OK(clFlush(on));
	return event;
}

static bool word_is(cl_mem word, u32 value)
{
	return buffer_equals(word, &value);
}

TEST(a_user_event_holds_its_queue_and_those_that_wait_for_it)
{
	cl_event gate, second, copied;
	cl_command_queue held, other;
	cl_mem a, b;

	start();
	held = new_queue(0);
	other = new_queue(0);
	gate = MAKE(clCreateUserEvent, context);
	a = new_word(0);
	b = new_word(0);
	set_word(held, a, 1, gate);
	second = set_word(held, a, 2, NULL);
	OK(clEnqueueCopyBuffer(other, a, b, 0, 0, sizeof(u32), 1, &second, &copied));
	OK(clReleaseCommandQueue(held));
	usleep(20000);
	CHECK(word_is(a, 0));
	CHECK(status_of(second) > CL_RUNNING && status_of(copied) > CL_RUNNING);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	CHECK_EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
	OK(clWaitForEvents(1, &copied));
	CHECK_EQ(status_of(second), CL_COMPLETE);
	CHECK(word_is(b, 2));
}

TEST(commands_pass_a_held_one_out_of_order_but_not_a_barrier)
{
	cl_event gate, passing, marker, behind;
	cl_command_queue loose;
	cl_mem a, b;

	start();
	loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	gate = MAKE(clCreateUserEvent, context);
	a = new_word(0);
	b = new_word(0);
	set_word(loose, a, 1, gate);
	OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &marker));
	passing = set_word(loose, b, 1, NULL);
	OK(clWaitForEvents(1, &passing));
	OK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS));
	behind = set_word(loose, b, 2, NULL);
	usleep(20000);
	CHECK(status_of(marker) > CL_RUNNING && status_of(behind) > CL_RUNNING);
	CHECK(word_is(a, 0) && word_is(b, 1));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(loose));
	CHECK(word_is(a, 1) && word_is(b, 2));
}

static void *open_gate(void *gate)
{
	usleep(20000);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	return NULL;
}

TEST(blocking_calls_wait_for_another_threads_user_event)
{
	start();
	for (int finish = 0; finish < 2; finish++) {
		cl_event gate = MAKE(clCreateUserEvent, context);
		cl_mem word = new_word(0);
		cl_event set = set_word(queue, word, 7, gate);
		pthread_t thread;

		CHECK(!pthread_create(&thread, NULL, open_gate, gate));
		if (finish)
			OK(clFinish(queue));
		else
			CHECK(word_is(word, 7));
		CHECK_EQ(status_of(set), CL_COMPLETE);
		pthread_join(thread, NULL);
	}
}

static atomic_int calls;

static void expect_status(__unused cl_event event, cl_int status, void *want)
{
	CHECK(want ? status == *(cl_int *)want : status < 0);
	calls++;
}

TEST(callbacks_hear_each_status)
{
	static cl_int statuses[] = { CL_COMPLETE, CL_SUBMITTED, CL_RUNNING };
	cl_event gate, event;

	start();
	gate = MAKE(clCreateUserEvent, context);
	event = set_word(queue, new_word(0), 1, gate);
	for (int i = 0; i < 3; i++)
		OK(clSetEventCallback(event, statuses[i], expect_status, &statuses[i]));
	OK(clSetEventCallback(gate, CL_COMPLETE, expect_status, statuses));
	CHECK_EQ(clSetEventCallback(event, CL_QUEUED, expect_status, NULL), CL_INVALID_VALUE);
	CHECK_EQ(calls, 0);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	await_count(&calls, 4);
	OK(clSetEventCallback(event, CL_COMPLETE, expect_status, statuses));
	await_count(&calls, 5);
}

static void relay(cl_event event, cl_int status, void *gate)
{
	OK(clSetUserEventStatus(gate, status));
	OK(clReleaseEvent(event));
}

TEST(callbacks_can_release_the_next_command)
{
	cl_event gate = NULL;
	cl_mem word;

	start();
	word = new_word(0);
	for (u32 i = 1; i <= ROUNDS; i++) {
		cl_event event = set_word(queue, word, i, gate);

		gate = MAKE(clCreateUserEvent, context);
		OK(clSetEventCallback(event, CL_COMPLETE, relay, gate));
	}
	OK(clWaitForEvents(1, &gate));
	CHECK(word_is(word, ROUNDS));
}

TEST(a_failed_user_event_drops_what_depends_on_it)
{
	cl_event gate, first, second;
	cl_mem word;

	start();
	gate = MAKE(clCreateUserEvent, context);
	word = new_word(0);
	first = set_word(new_queue(0), word, 1, gate);
	second = set_word(new_queue(0), word, 2, first);
	OK(clSetUserEventStatus(gate, -1));
	CHECK_EQ(clWaitForEvents(1, &second), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
	CHECK(status_of(first) < 0 && status_of(second) < 0);
	CHECK(word_is(word, 0));
}

TEST(profiling_times_rise)
{
	cl_ulong last_end = 0;
	cl_command_queue timed;
	cl_event events[20], plain;
	cl_mem buffer;

	start();
	timed = new_queue(CL_QUEUE_PROFILING_ENABLE);
	buffer = MAKE(clCreateBuffer, context, 0, 4 * MiB, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		OK(clEnqueueFillBuffer(timed, buffer, &i, sizeof(i), 0, 4 * MiB, 0, NULL,
				       &events[i]));
	OK(clFinish(timed));
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		cl_ulong times[4];

		for (int j = 0; j < 4; j++)
			times[j] = INFO(cl_ulong, clGetEventProfilingInfo, events[i],
					CL_PROFILING_COMMAND_QUEUED + j);
		CHECK(times[0] && times[0] <= times[1] && times[1] <= times[2]);
		CHECK(last_end <= times[2] && times[2] < times[3]);
		last_end = times[3];
	}
	plain = set_word(queue, buffer, 0, NULL);
	OK(clFinish(queue));
	CHECK_EQ(clGetEventProfilingInfo(plain, CL_PROFILING_COMMAND_END, 0, NULL, &(size_t){ 0 }),
		 CL_PROFILING_INFO_NOT_AVAILABLE);
}

static void *hammer(void *other)
{
	static cl_int complete = CL_COMPLETE;
	cl_mem from = new_word(0), to = new_word(0);

	for (u32 i = 1; i <= ROUNDS; i++) {
		cl_event gate = i % 3 ? NULL : MAKE(clCreateUserEvent, context), copied;
		cl_event set = set_word(other, from, i, gate);

		OK(clEnqueueCopyBuffer(queue, from, to, 0, 0, sizeof(i), 1, &set, &copied));
		OK(clSetEventCallback(copied, CL_COMPLETE, expect_status, &complete));
		OK(clReleaseEvent(set));
		OK(clReleaseEvent(copied));
		if (gate) {
			OK(clSetUserEventStatus(gate, CL_COMPLETE));
			OK(clReleaseEvent(gate));
		}
		CHECK(word_is(to, i));
	}
	return NULL;
}

TEST(threads_share_queues)
{
	pthread_t threads[THREADS];
	cl_command_queue loose;

	start();
	loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, hammer, loose));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	await_count(&calls, THREADS * ROUNDS);
}
