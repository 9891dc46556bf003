// SPDX-License-Identifier: MIT
/* Faults, cancelling, Ctrl-C and fork(). */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "selftests/api/fixture.h"

static void note_status(gpu_status status, void *result)
{
	*(gpu_status *)result = status;
}

TEST(a_fault_names_its_kernel_and_memory_survives_recovery)
{
	gpu_status seen = GPU_NOT_READY;
	u32 *data, *wild;
	gpu_stream *other;
	gpu_event *event;
	char where[64];
	sem_t *gate;

	start();
	other = new_stream(0);
	event = new_event(0);
	kernel("step"); /* so that the module's variables are not the nearest allocation */
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	wild = (u32 *)align_down((u64)data + GiB, 4096); /* a real GPU reports only the page */
	snprintf(where, sizeof(where), "%zu bytes past the end of the 4 bytes",
		 (u64)wild - (u64)(data + 1));
	step(stream, data, 5);
	OK(gpu_stream_wait(stream));
	gate = block(stream);
	OK(LAUNCH(stream, "delay", SHAPE(1, 1), &(u32){ 1 }));
	OK(LAUNCH(stream, "bounded", SHAPE(1, 1), &wild));
	step(stream, data, 9);
	OK(gpu_event_record(event, stream));
	OK(gpu_stream_after(other, event));
	OK(gpu_stream_call(other, note_status, &seen));
	step(other, data, 1);
	sem_post(gate);

	EXPECT(gpu_stream_wait(other), GPU_FAULT_ADDRESS);
	CHECK(strstr(gpu_error_message(), "in kernel bounded: 0x"));
	CHECK(strstr(gpu_error_message(), where));
	CHECK_EQ(seen, GPU_FAULT_ADDRESS);
	EXPECT(gpu_fill(stream, data, 0, 4, 1), GPU_FAULT_ADDRESS);
	EXPECT(gpu_event_query(event), GPU_FAULT_ADDRESS);

	OK(gpu_context_recover(context));
	step(other, data, 2);
	CHECK_EQ(read_word(other, data), 17);
	OK(gpu_context_destroy(context));
}

TEST(a_report_tells_of_null_and_of_a_modules_variables)
{
	start();
	OK(LAUNCH(stream, "bounded", SHAPE(1, 1), &(u64){ 0 }));
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_ADDRESS);
	CHECK(strstr(gpu_error_message(), "in kernel bounded: a null pointer"));
	OK(gpu_context_recover(context));
	OK(LAUNCH(stream, "bounded", SHAPE(1, 1), &(u64){ 4096 }));
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_ADDRESS);
	CHECK(strstr(gpu_error_message(), "bytes for a module's variables at"));
}

TEST(dynamic_parallelism_is_refused_by_name)
{
	start();
	if (device->runs_machine_code)
		test_skip("only NVIDIA's device runtime would link this");
	OK(gpu_module_load(
		context,
		".version 8.0\n.target sm_90\n.address_size 64\n"
		".extern .func __cudaCDP2LaunchDeviceV2();\n"
		".visible .entry parent(.param .u64 p) { call __cudaCDP2LaunchDeviceV2; }",
		0, &module));
	EXPECT(LAUNCH(stream, "parent", SHAPE(1, 1), &(u64){}), GPU_ERROR_NOT_SUPPORTED);
	CHECK(strstr(gpu_error_message(), "parent cannot run: it uses dynamic parallelism"));
}

/* Templates give names of thousands of characters. */
TEST(a_long_name_leaves_room_for_the_address)
{
	char name[3000] = "", *text;

	memset(name, 'k', sizeof(name) - 1);
	CHECK(asprintf(&text,
		       ".version 8.0\n.target sm_90\n.address_size 64\n"
		       ".visible .entry %s(.param .u64 to) { .reg .b64 %%to;\n"
		       "ld.param.u64 %%to, [to]; st.global.u64 [%%to], %%to; ret; }",
		       name) > 0);
	start();
	OK(gpu_module_load(context, text, 0, &module));
	free(text);
	OK(LAUNCH(stream, name, SHAPE(1, 1), &(char *){ new_memory(GPU_MEMORY_DEVICE, 8) + GiB }));
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_ADDRESS);
	CHECK(strstr(gpu_error_message(), "kkk...: 0x"));
	CHECK(strstr(gpu_error_message(), "past the end of the 8 bytes"));
}

TEST(a_failed_assert_is_a_fault_of_its_own_context)
{
	gpu_stream *healthy;
	u32 *data, value = 0;
	gpu_status status;

	start();
	healthy = stream;
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	start();
	OK(LAUNCH(stream, "fail_assert", SHAPE(1, 1), &value));
	OK(gpu_stream_wait(stream));
	value = 1;
	OK(LAUNCH(stream, "fail_assert", SHAPE(1, 1), &value));
	status = gpu_context_wait(context);
	/* Machine code's assert is told from a bad address only where the CPU sees VRAM. */
	CHECK(status == GPU_FAULT_ASSERT ||
	      (status == GPU_FAULT_ADDRESS && device->runs_machine_code));
	OK(gpu_context_destroy(context));
	step(healthy, data, 4);
	CHECK_EQ(read_word(healthy, data), 4);
}

TEST(a_fault_reaches_a_context_that_waits_for_the_work)
{
	gpu_context *first;
	gpu_event *event;
	sem_t *gate;

	start();
	first = context;
	event = new_event(0);
	gate = block(stream);
	OK(gpu_event_record(event, stream));
	start();
	OK(gpu_stream_after(stream, event));
	OK(gpu_context_cancel(first));
	sem_post(gate);
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_DEVICE_LOST);
	CHECK(strstr(gpu_error_message(), "another context"));
}

static void *cancel_soon(__unused void *data)
{
	usleep(20000);
	OK(gpu_context_cancel(context));
	return NULL;
}

TEST(cancelling_abandons_running_and_queued_work)
{
	pthread_t canceller;
	u32 *data;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	step(stream, data, 5);
	OK(gpu_stream_wait(stream));
	for (int i = 0; i < 100; i++)
		OK(LAUNCH(stream, "delay", SHAPE(device->sm_count * 20, 1024), &(u32){ 5000 }));
	step(stream, data, 1);
	CHECK(!pthread_create(&canceller, NULL, cancel_soon, NULL));
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_CANCELLED);
	pthread_join(canceller, NULL);
	EXPECT(gpu_stream_query(stream), GPU_FAULT_CANCELLED);
	OK(gpu_context_recover(context));
	step(stream, data, 2);
	CHECK_EQ(read_word(stream, data), 17);
}

TEST(a_dropped_event_has_no_time)
{
	gpu_event *before, *after;
	int64_t nanoseconds;
	sem_t *gate;

	start();
	before = new_event(GPU_EVENT_TIMED);
	after = new_event(GPU_EVENT_TIMED);
	OK(gpu_event_record(before, stream));
	OK(gpu_event_wait(before));
	gate = block(stream);
	OK(gpu_event_record(after, stream));
	OK(gpu_context_cancel(context));
	OK(gpu_context_recover(context));
	sem_post(gate);
	OK(gpu_event_wait(after));
	EXPECT(gpu_event_elapsed(before, after, &nanoseconds), GPU_ERROR_INVALID_HANDLE);
	OK(gpu_event_record(after, stream));
	OK(gpu_event_wait(after));
	OK(gpu_event_elapsed(before, after, &nanoseconds));
	CHECK(nanoseconds > 0);
}

/* As a watchdog would, once the main thread has had ample time to start its wait. */
static void cancel_and_recover(gpu_status status, void *about_to_wait)
{
	wait_for_semaphore(status, about_to_wait);
	usleep(300000);
	OK(gpu_context_cancel(context));
	OK(gpu_context_recover(context));
}

TEST(a_quick_recovery_hides_no_lost_work_from_a_wait)
{
	static u32 words[64 * KiB];
	sem_t about_to_wait;
	u32 *data;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, sizeof(words));
	sem_init(&about_to_wait, 0, 0);
	for (int way = 0; way < 3; way++) {
		gpu_status seen = GPU_NOT_READY;

		OK(gpu_stream_call(stream, cancel_and_recover, &about_to_wait));
		OK(gpu_fill(stream, data, 7, 4, 1));
		OK(gpu_stream_call(stream, note_status, &seen));
		sem_post(&about_to_wait);
		EXPECT(way == 0 ? gpu_stream_wait(stream) :
		       way == 1 ? gpu_context_wait(context) :
				  gpu_copy(stream, words, data, sizeof(words)),
		       GPU_FAULT_CANCELLED);
		CHECK_EQ(seen, GPU_FAULT_CANCELLED);
		CHECK_EQ(read_word(stream, data), 0);
	}
}

TEST(callbacks_stay_in_order_across_streams_after_a_fault)
{
	gpu_status seen = GPU_NOT_READY;
	gpu_stream *other;
	gpu_event *event;
	sem_t *gate;

	start();
	other = new_stream(0);
	event = new_event(0);
	gate = block(stream);
	OK(gpu_event_record(event, stream));
	OK(gpu_stream_after(other, event));
	OK(gpu_stream_call(other, note_status, &seen));
	OK(gpu_context_cancel(context));
	OK(gpu_context_recover(context));
	usleep(50000);
	EXPECT(gpu_stream_query(other), GPU_NOT_READY);
	sem_post(gate);
	OK(gpu_stream_wait(other));
	CHECK_EQ(seen, GPU_FAULT_CANCELLED);
}

static volatile sig_atomic_t interrupts;

static void count_interrupt(__unused int number)
{
	interrupts++;
}

static void *keep_interrupting(void *done)
{
	while (sem_trywait(done)) {
		usleep(100000);
		kill(getpid(), SIGINT);
	}
	return NULL;
}

TEST(ctrl_c_ends_a_wait_and_loses_nothing)
{
	pthread_t interrupter;
	sem_t *gate, done;
	u32 *data, word;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	gate = block(stream);
	step(stream, data, 5);
	signal(SIGINT, count_interrupt);
	sem_init(&done, 0, 0);
	CHECK(!pthread_create(&interrupter, NULL, keep_interrupting, &done));
	EXPECT(gpu_copy(stream, &word, data, 4), GPU_ERROR_INTERRUPTED);
	EXPECT(gpu_context_destroy(context), GPU_ERROR_INTERRUPTED);
	sem_post(&done);
	pthread_join(interrupter, NULL);
	CHECK(interrupts > 0 && signal(SIGINT, SIG_DFL) == count_interrupt);
	sem_post(gate);
	CHECK_EQ(read_word(stream, data), 5);
}

static void interrupt_and_nap(__unused gpu_status status, __unused void *data)
{
	kill(getpid(), SIGINT);
	usleep(100000);
}

TEST(ctrl_c_ends_a_wait_for_many_short_streams)
{
	gpu_event *event;

	start();
	event = new_event(0);
	signal(SIGINT, count_interrupt);
	for (int i = 0; i < 50; i++) {
		gpu_stream *next = new_stream(0);

		OK(gpu_stream_after(next, event));
		OK(gpu_stream_call(next, interrupt_and_nap, NULL));
		OK(gpu_event_record(event, next));
	}
	EXPECT(gpu_context_wait(context), GPU_ERROR_INTERRUPTED);
	EXPECT(gpu_context_destroy(context), GPU_ERROR_INTERRUPTED);
}

static void use_gpu_as_child(u32 *parents)
{
	u32 *data, word;

	EXPECT(gpu_stream_wait(stream), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_context_destroy(context), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_free(parents), GPU_ERROR_INVALID_VALUE);
	start();
	EXPECT(gpu_copy(stream, &word, parents, 4), GPU_ERROR_INVALID_VALUE);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	for (int i = 0; i < 3; i++)
		step(stream, data, 1);
	sem_post(block(stream));
	CHECK_EQ(read_word(stream, data), 13);
}

TEST(a_child_uses_the_gpu_and_harms_nothing)
{
	u32 *word, want = 0;

	start();
	word = new_memory(GPU_MEMORY_HOST, 4);
	for (int crash = 0; crash < 2; crash++) {
		sem_t *gate;
		pid_t child;
		int status;

		for (u32 i = 0; i < 500; want = stepped(want, i++))
			step(stream, word, i);
		gate = block(stream);
		child = fork();
		if (!child) {
			use_gpu_as_child(word);
			if (crash)
				raise(SIGKILL);
			_exit(0);
		}
		CHECK_EQ(waitpid(child, &status, 0), child);
		CHECK_EQ(status, crash ? SIGKILL : 0);
		sem_post(gate);
	}
	OK(gpu_stream_wait(stream));
	CHECK_EQ(*word, want);
}
