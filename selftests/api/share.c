// SPDX-License-Identifier: MIT
/* Memory and events that processes share, and what they must not get with them. */
#include <gpu/memory.h>

#include "selftests/api/fixture.h"
#include "selftests/partner.h"

#define PAGE GPU_PAGE_SIZE
#define PAGE_WORDS (PAGE / sizeof(u32))
#define SECRET 0x5ec2e7
#define NOBODY 65534

static u32 *map(gpu_pages *pages, size_t size)
{
	void *words;

	OK(gpu_address_reserve(size, 0, NULL, &words));
	OK(gpu_map(words, size, pages, 0));
	OK(gpu_set_access(words, size, 0, GPU_ACCESS_READ_WRITE));
	OK(gpu_pages_release(pages));
	return words;
}

static void use_pages(void)
{
	int fd = receive_descriptor();
	gpu_pages *pages, *again;
	gpu_pages_info info;
	u32 *words;

	start();
	OK(gpu_pages_import(0, fd, &again));
	OK(gpu_pages_import(0, fd, &pages));
	CHECK(ftruncate(fd, 0));
	close(fd);
	OK(gpu_pages_release(again));
	OK(gpu_pages_describe(pages, &info));
	CHECK_EQ(info.size, 2 * PAGE);
	words = map(pages, info.size);
	step(stream, words + PAGE_WORDS, 2);
	OK(gpu_stream_wait(stream));
	meet();
	meet();
	CHECK_EQ(read_word(stream, words + PAGE_WORDS), stepped(stepped(1, 2), 3));
}

TEST(a_descriptor_shares_pages_and_they_outlive_their_maker)
{
	gpu_pages *pages;
	u32 *words;
	int fd;

	partner_start(use_pages);
	start();
	OK(gpu_pages_create(0, 2 * PAGE, GPU_ALLOC_EXPORTABLE, &pages));
	OK(gpu_pages_export(pages, &fd));
	words = map(pages, 2 * PAGE);
	OK(gpu_fill(stream, words, 1, sizeof(u32), 2 * PAGE_WORDS));
	OK(gpu_stream_wait(stream));
	send_descriptor(fd);
	meet();
	step(stream, words + PAGE_WORDS, 3);
	OK(gpu_unmap(words, 2 * PAGE));
	meet();
	partner_finish();
}

static u32 *open_next(gpu_pass *pass)
{
	void *words;

	RECEIVE(*pass);
	OK(gpu_memory_import(context, pass, &words));
	return words;
}

static void send_pass(const void *pointer)
{
	gpu_pass pass;

	OK(gpu_stream_wait(stream));
	OK(gpu_memory_export(pointer, &pass));
	SEND(pass);
}

static void use_allocation(void)
{
	gpu_pass pass, forged;
	gpu_event *event;
	void *again;
	u32 *words;

	start();
	words = open_next(&pass);
	forged = pass;
	forged.opaque[sizeof(forged) - 1] ^= 1;
	EXPECT(gpu_memory_import(context, &forged, &again), GPU_ERROR_INVALID_HANDLE);
	EXPECT(gpu_memory_import(context, &(gpu_pass){}, &again), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_event_import(context, &pass, &event), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_free(words), GPU_ERROR_INVALID_VALUE);
	OK(gpu_memory_import(context, &pass, &again));
	CHECK(again == words && !gpu_pass_is_own(&pass));
	OK(gpu_memory_close(again));
	step(stream, words, 6);
	OK(gpu_stream_wait(stream));
	meet();
	meet();
	new_memory(GPU_MEMORY_MANAGED, 64);
	CHECK_EQ(read_word(stream, words), 6);
	OK(gpu_memory_close(words));
	EXPECT(gpu_memory_close(words), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_memory_import(context, &pass, &again), GPU_ERROR_INVALID_HANDLE);
}

TEST(a_pass_opens_one_allocation_until_that_is_freed)
{
	u32 *words;

	partner_start(use_allocation);
	start();
	words = new_memory(GPU_MEMORY_DEVICE, 3 * MiB);
	send_pass(words + 5);
	meet();
	CHECK_EQ(read_word(stream, words), 6);
	OK(gpu_free(words));
	OK(gpu_fill(stream, new_memory(GPU_MEMORY_DEVICE, 3 * MiB), SECRET, sizeof(u32), 1));
	OK(gpu_stream_wait(stream));
	meet();
	partner_finish();
}

/* A kernel reads the whole page, wherever in it the allocation lies. */
static void look_around(void)
{
	gpu_pass pass;
	u32 *seen;

	start();
	seen = new_memory(GPU_MEMORY_HOST, PAGE);
	for (int round = 0; round < 3; round++) {
		u32 *page = (u32 *)align_down((u64)open_next(&pass), PAGE), given = 0;

		OK(LAUNCH(stream, "rotate", SHAPE(PAGE_WORDS / 256, 256), &seen, &page,
			  &(u32){ PAGE_WORDS }, &(u32){ 0 }));
		OK(gpu_stream_wait(stream));
		for (size_t i = 0; i < PAGE_WORDS; i++) {
			CHECK(seen[i] == 1 || seen[i] == 2);
			given += seen[i] == 2;
		}
		CHECK_EQ(given, 25);
		meet();
	}
}

static void *new_secret(size_t size)
{
	void *words = new_memory(GPU_MEMORY_DEVICE, size);

	OK(gpu_fill(stream, words, SECRET, sizeof(u32), size / sizeof(u32)));
	OK(gpu_stream_wait(stream));
	return words;
}

static void show(void *words)
{
	gpu_pass pass;

	OK(gpu_fill(stream, words, 1, sizeof(u32), 25));
	OK(gpu_memory_export(words, &pass));
	new_secret(100);
	send_pass(words);
	meet();
}

TEST(an_export_shows_nothing_of_other_allocations)
{
	void *before, *small, *after;
	gpu_pass pass;

	partner_start(look_around);
	start();
	before = new_secret(4000);
	small = new_secret(100);
	after = new_secret(4000);
	EXPECT(gpu_memory_export(small, &pass), GPU_ERROR_NOT_SUPPORTED);
	OK(gpu_free(before));
	EXPECT(gpu_memory_export(small, &pass), GPU_ERROR_NOT_SUPPORTED);
	OK(gpu_free(after));
	show(small);

	/* From now on they have pages of their own, which may have held anything. */
	OK(gpu_free(new_secret(PAGE)));
	show(new_secret(100));
	OK(gpu_free(new_secret(PAGE)));
	OK(gpu_alloc_with(context, GPU_MEMORY_DEVICE, 100, GPU_ALLOC_EXPORTABLE, &small));
	show(small);
	partner_finish();
}

static void use_host_memory(void)
{
	gpu_pass pass;
	u32 *words;

	start();
	words = open_next(&pass);
	CHECK(words[0] == 1 && !words[1023]);
	step(stream, words, 2);
	OK(gpu_stream_wait(stream));
	meet();
	meet();
	CHECK_EQ(words[0], stepped(stepped(1, 2), 3));
	OK(gpu_memory_close(words));
}

TEST(host_memory_is_shared_if_it_was_made_for_that)
{
	gpu_pass pass;
	void *words;

	partner_start(use_host_memory);
	start();
	EXPECT(gpu_memory_export(new_memory(GPU_MEMORY_HOST, PAGE), &pass),
	       GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_alloc_with(context, GPU_MEMORY_HOST, -1ul, GPU_ALLOC_EXPORTABLE, &words),
	       GPU_ERROR_OUT_OF_MEMORY);
	OK(gpu_alloc_with(context, GPU_MEMORY_HOST, 100, GPU_ALLOC_EXPORTABLE, &words));
	*(u32 *)words = 1;
	send_pass(words);
	meet();
	step(stream, words, 3);
	OK(gpu_stream_wait(stream));
	OK(gpu_free(words));
	meet();
	partner_finish();
}

static void open_as_nobody(void)
{
	gpu_pass pass;
	void *words;

	start();
	RECEIVE(pass);
	CHECK(!seteuid(NOBODY));
	EXPECT(gpu_memory_import(context, &pass, &words), GPU_ERROR_NOT_PERMITTED);
	CHECK(!seteuid(0));
	OK(gpu_memory_import(context, &pass, &words));
}

TEST(a_pass_is_of_no_use_to_another_user)
{
	if (geteuid() || seteuid(NOBODY) || seteuid(0))
		test_skip("only root can be two users");
	partner_start(open_as_nobody);
	start();
	send_pass(new_memory(GPU_MEMORY_DEVICE, PAGE));
	partner_finish();
}

static gpu_event *open_event(void)
{
	gpu_event *event;
	gpu_pass pass;

	RECEIVE(pass);
	OK(gpu_event_import(context, &pass, &event));
	return event;
}

static gpu_event *send_event(void)
{
	gpu_event *event = new_event(GPU_EVENT_SHARED);
	gpu_pass pass;

	OK(gpu_event_export(event, &pass));
	SEND(pass);
	return event;
}

enum {
	TURNS = 150
};

static void take_turns(void)
{
	gpu_event *event;
	gpu_pass pass;
	u32 *word;

	start();
	word = open_next(&pass);
	event = open_event();
	for (u32 turn = 0; turn < TURNS; turn++) {
		meet();
		if (!turn)
			EXPECT(gpu_event_query(event), GPU_NOT_READY);
		OK(gpu_stream_after(stream, event));
		step(stream, word, 2 * turn + 1);
		OK(gpu_event_record(event, stream));
		meet();
	}
	OK(gpu_event_destroy(event));
	OK(gpu_stream_wait(stream));
}

/* Nothing runs until both have queued it all. */
TEST(an_event_orders_the_streams_of_two_processes)
{
	gpu_event *event;
	u32 *word, want = 0;
	sem_t *gate;

	partner_start(take_turns);
	start();
	word = new_memory(GPU_MEMORY_DEVICE, PAGE);
	send_pass(word);
	event = send_event();
	OK(gpu_event_query(event));
	kernel("step");
	gate = block(stream);
	for (u32 turn = 0; turn < TURNS; turn++) {
		OK(gpu_stream_after(stream, event));
		step(stream, word, 2 * turn);
		OK(gpu_event_record(event, stream));
		meet();
		meet();
		want = stepped(stepped(want, 2 * turn), 2 * turn + 1);
	}
	sem_post(gate);
	OK(gpu_event_wait(event));
	CHECK_EQ(read_word(stream, word), want);
	partner_finish();
}

/* A second handle, to which the first one's records are another process's. */
static gpu_event *twin_of(gpu_event *event)
{
	gpu_pass pass;

	OK(gpu_event_export(event, &pass));
	OK(gpu_event_import(context, &pass, &event));
	return event;
}

TEST(later_records_do_not_end_the_wait_for_an_earlier_one)
{
	gpu_event *event, *twin;
	gpu_stream *waiting, *idle;
	sem_t *gate;

	start();
	event = new_event(GPU_EVENT_SHARED);
	twin = twin_of(event);
	waiting = new_stream(0);
	idle = new_stream(0);
	gate = block(stream);
	OK(gpu_event_record(event, stream));
	OK(gpu_stream_after(waiting, twin));
	for (int i = 0; i < 2 * TURNS; i++)
		OK(gpu_event_record(event, idle));
	usleep(100000);
	EXPECT(gpu_stream_query(waiting), GPU_NOT_READY);
	sem_post(gate);
	OK(gpu_stream_wait(waiting));
}

/* The record needs a thread of the pool too, once they all wait for it. */
TEST(more_streams_wait_for_an_event_than_the_pool_has_threads)
{
	gpu_event *event, *twin;
	sem_t *gate;

	start();
	event = new_event(GPU_EVENT_SHARED);
	twin = twin_of(event);
	gate = block(stream);
	OK(gpu_event_record(event, stream));
	for (int i = 0; i < 100; i++)
		OK(gpu_stream_after(new_stream(0), twin));
	EXPECT(gpu_event_query(twin), GPU_NOT_READY);
	sem_post(gate);
	OK(gpu_context_wait(context));
	OK(gpu_event_query(twin));
}

static void record_and_die(void)
{
	start();
	block(stream);
	OK(gpu_event_record(open_event(), stream));
	meet();
	meet();
	_exit(0);
}

TEST(a_wait_ends_when_the_recording_process_dies)
{
	gpu_event *event;

	partner_start(record_and_die);
	start();
	event = send_event();
	meet();
	EXPECT(gpu_event_query(event), GPU_NOT_READY);
	OK(gpu_stream_after(stream, event));
	meet();
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_DEVICE_LOST);
	OK(gpu_context_recover(context));
	EXPECT(gpu_event_wait(event), GPU_ERROR_SYSTEM);
	OK(gpu_event_record(event, stream));
	OK(gpu_event_wait(event));
	partner_finish();
}
