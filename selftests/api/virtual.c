// SPDX-License-Identifier: MIT
/* Virtual memory, peers, and what else contexts of one process share. */
#include <gpu/memory.h>
#include <pthread.h>

#include "selftests/api/fixture.h"

#define PAGE GPU_PAGE_SIZE
#define PAGE_WORDS (PAGE / sizeof(u32))

static u32 *reserve(size_t pages)
{
	void *made;

	OK(gpu_address_reserve(pages * PAGE, 0, NULL, &made));
	return made;
}

/* Only the mapping keeps the pages. */
static void map_new(u32 *at, unsigned int on, gpu_access access)
{
	gpu_pages *pages;

	OK(gpu_pages_create(on, PAGE, 0, &pages));
	OK(gpu_map(at, PAGE, pages, 0));
	OK(gpu_pages_release(pages));
	OK(gpu_set_access(at, PAGE, 0, access));
}

static gpu_stream *new_context(unsigned int on, gpu_context **made)
{
	OK(gpu_context_create(on, made));
	return gpu_context_stream(*made);
}

static void expect_fault(gpu_context *in, u32 *word, const char *why)
{
	step(gpu_context_stream(in), word, 1);
	EXPECT(gpu_context_wait(in), GPU_FAULT_ADDRESS);
	if (!strstr(gpu_error_message(), why))
		FAIL("the message is \"%s\"", gpu_error_message());
	OK(gpu_context_recover(in));
}

static void use_two_software_gpus(void)
{
	setenv("HEDDLE_DEVICE", "cpu", 1);
	setenv("HEDDLE_CPU_DEVICES", "2", 1);
	start();
}

TEST(copies_fills_and_kernels_span_mappings)
{
	u32 *words = reserve(4), *seam = words + PAGE_WORDS - 32, *host = malloc(3 * PAGE), row[8];
	u64 seed = 1;

	start();
	for (size_t i = 0; i < 3; i++)
		map_new(words + i * PAGE_WORDS, 0, GPU_ACCESS_READ_WRITE);
	for (size_t i = 0; i < 3 * PAGE_WORDS; i++)
		host[i] = test_random(&seed);
	OK(gpu_copy(stream, words, host, 3 * PAGE));
	OK(gpu_fill(stream, seam, 5, sizeof(u32), 64));
	OK(LAUNCH(stream, "step", SHAPE(1, 64), &seam, &(u32){ 2 }));
	OK(gpu_copy(stream, seam + PAGE_WORDS, seam, 64 * sizeof(u32)));
	OK(gpu_copy_box(stream, &(gpu_box){ row, 16, 0 }, &(gpu_box){ seam, PAGE, 0 },
			(gpu_extent){ 16, 2, 1 }));
	CHECK(row[0] == stepped(5, 2) && row[7] == stepped(5, 2));
	OK(gpu_copy(stream, host, words, 3 * PAGE));
	seed = 1;
	for (size_t i = 0; i < 3 * PAGE_WORDS; i++) {
		u32 random = test_random(&seed);
		bool near_seam = i > 32 && i < 3 * PAGE_WORDS - 32 && (i + 32) % PAGE_WORDS < 64;

		CHECK_EQ(host[i], near_seam ? stepped(5, 2) : random);
	}
	EXPECT(gpu_copy(stream, host, words + 2 * PAGE_WORDS, PAGE + 1), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_fill(stream, words + 3 * PAGE_WORDS, 0, 1, 1), GPU_ERROR_INVALID_VALUE);
	free(host);
}

TEST(pages_keep_their_contents_wherever_they_are_mapped)
{
	u32 *words = reserve(3), *again = words + 2 * PAGE_WORDS;
	gpu_pages *pages, *found;
	gpu_pages_info info;

	start();
	OK(gpu_pages_create(0, 2 * PAGE, 0, &pages));
	OK(gpu_map(words, 2 * PAGE, pages, 0));
	OK(gpu_map(again, PAGE, pages, PAGE));
	OK(gpu_pages_release(pages));
	EXPECT(gpu_pages_release(pages), GPU_ERROR_INVALID_HANDLE);
	OK(gpu_set_access(words, 3 * PAGE, 0, GPU_ACCESS_READ_WRITE));
	OK(gpu_fill(stream, words + PAGE_WORDS, 7, sizeof(u32), 1));
	step(stream, again, 1);
	OK(gpu_pages_at(again + 9, &found));
	OK(gpu_unmap(words, 3 * PAGE));

	OK(gpu_pages_describe(found, &info));
	CHECK(found == pages && info.size == 2 * PAGE && !info.exportable);
	OK(gpu_map(words, PAGE, found, PAGE));
	OK(gpu_set_access(words, PAGE, 0, GPU_ACCESS_READ));
	CHECK_EQ(read_word(stream, words), stepped(7, 1));
}

TEST(bad_requests_change_nothing)
{
	u32 *words = reserve(4);
	gpu_pages *pages;
	void *next;
	int fd;

	start();
	EXPECT(gpu_address_reserve(100, 0, NULL, &next), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_address_reserve(PAGE, 3, NULL, &next), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_address_reserve(-PAGE, 0, NULL, &next), GPU_ERROR_OUT_OF_MEMORY);
	EXPECT(gpu_pages_create(0, PAGE / 2, 0, &pages), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_pages_create(0, -PAGE, 0, &pages), GPU_ERROR_OUT_OF_MEMORY);
	EXPECT(gpu_pages_import(0, STDOUT_FILENO, &pages), GPU_ERROR_INVALID_VALUE);
	OK(gpu_pages_create(0, 2 * PAGE, 0, &pages));
	EXPECT(gpu_pages_export(pages, &fd), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_map(words + 3 * PAGE_WORDS, 2 * PAGE, pages, 0), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_map(words, 2 * PAGE, pages, PAGE), GPU_ERROR_INVALID_VALUE);
	OK(gpu_map(words, 2 * PAGE, pages, 0));
	EXPECT(gpu_map(words + PAGE_WORDS, PAGE, pages, 0), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_fill(stream, words, 1, sizeof(u32), 1), GPU_ERROR_INVALID_VALUE);
	OK(gpu_set_access(words, 2 * PAGE, 0, GPU_ACCESS_READ_WRITE));
	OK(gpu_fill(stream, words, 1, sizeof(u32), 1));

	EXPECT(gpu_set_access(words, PAGE, 0, GPU_ACCESS_NONE), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_unmap(words, PAGE), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_unmap(words, 3 * PAGE), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_address_free(words, 4 * PAGE), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_free(words), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_host_register(context, words, 64), GPU_ERROR_INVALID_VALUE);
	CHECK_EQ(read_word(stream, words), 1);
	OK(gpu_unmap(words, 2 * PAGE));
	EXPECT(gpu_address_free(words, PAGE), GPU_ERROR_INVALID_VALUE);
	OK(gpu_address_free(words, 4 * PAGE));

	OK(gpu_address_reserve(PAGE, 0, words + PAGE_WORDS, &next));
	CHECK(next == words + PAGE_WORDS);
	OK(gpu_address_reserve(PAGE, GiB, next, &next));
	CHECK((u64)next % GiB == 0);
}

TEST(access_holds_through_faults_and_a_new_address_space)
{
	u32 *fixed = reserve(3), *open = fixed + PAGE_WORDS;

	start();
	map_new(fixed, 0, GPU_ACCESS_READ_WRITE);
	map_new(open, 0, GPU_ACCESS_READ_WRITE);
	OK(gpu_fill(stream, fixed, 4, sizeof(u32), 1));
	OK(gpu_set_access(fixed, PAGE, 0, GPU_ACCESS_READ));
	EXPECT(gpu_copy(stream, fixed, open, 4), GPU_ERROR_INVALID_VALUE);
	expect_fault(context, fixed, "is mapped read-only");

	new_memory(GPU_MEMORY_MANAGED, 64);
	OK(LAUNCH(stream, "rotate", SHAPE(1, 1), &open, &fixed, &(u32){ 1 }, &(u32){ 0 }));
	CHECK_EQ(read_word(stream, open), 5);
	expect_fault(context, fixed, "is mapped read-only");
	CHECK_EQ(read_word(stream, fixed), 4);
	OK(gpu_unmap(open, PAGE));
	expect_fault(context, open, "is reserved, but not mapped");
}

static void *open_later(void *gate)
{
	usleep(20000);
	sem_post(gate);
	return NULL;
}

TEST(mappings_outlive_contexts_and_unmapping_waits)
{
	u32 *word = reserve(1), *result;
	gpu_context *later;
	gpu_stream *other;
	pthread_t thread;
	sem_t *gate;

	map_new(word, 0, GPU_ACCESS_READ_WRITE);
	other = new_context(0, &later);
	OK(gpu_fill(other, word, 2, sizeof(u32), 1));
	OK(gpu_context_destroy(later));

	start();
	result = new_memory(GPU_MEMORY_HOST, sizeof(u32));
	step(stream, word, 1);
	gate = block(stream);
	step(stream, word, 2);
	OK(gpu_copy(stream, result, word, sizeof(u32)));
	CHECK(!pthread_create(&thread, NULL, open_later, gate));
	OK(gpu_unmap(word, PAGE));
	CHECK_EQ(*result, stepped(stepped(2, 1), 2));
}

TEST(every_context_reaches_host_memory)
{
	gpu_context *later;
	gpu_stream *other;
	u32 *before, *after;
	void *managed;

	start();
	before = new_memory(GPU_MEMORY_HOST, sizeof(u32));
	other = new_context(0, &later);
	after = new_memory(GPU_MEMORY_HOST, 3 * MiB);
	OK(gpu_alloc_with(context, GPU_MEMORY_MANAGED, sizeof(u32), GPU_ALLOC_PORTABLE, &managed));
	*(u32 *)managed = 1;
	step(other, before, 7);
	step(other, after, 8);
	step(other, managed, 9);
	OK(gpu_memory_wait_for_peers(before));
	CHECK(*before == 7 && *after == 8 && *(u32 *)managed == stepped(1, 9));
	OK(gpu_context_destroy(context));
	expect_fault(later, before, "");
}

TEST(copies_take_the_second_address_of_registered_memory)
{
	u32 *words = aligned_alloc(4 * KiB, 4 * KiB), *vram, *alias;
	gpu_context *later;
	gpu_memory_info info;

	start();
	if (!device->maps_registered_memory)
		test_skip("the device cannot pin");
	vram = new_memory(GPU_MEMORY_DEVICE, 64);
	OK(gpu_host_register(context, words, 64));
	OK(gpu_host_register(context, words + 16, 64));
	OK(gpu_memory_describe(words + 16, &info));
	alias = info.device_base;
	CHECK(alias && alias != words + 16);
	words[17] = 6;
	OK(gpu_copy(stream, vram, alias + 1, sizeof(u32)));
	step(stream, vram, 1);
	OK(gpu_copy(stream, alias + 2, vram, sizeof(u32)));
	OK(gpu_stream_wait(stream));
	step(new_context(0, &later), alias + 2, 2);
	OK(gpu_context_wait(later));
	CHECK_EQ(words[18], stepped(stepped(6, 1), 2));
	EXPECT(gpu_copy(stream, vram, alias + 1, 64), GPU_ERROR_INVALID_VALUE);
	OK(gpu_host_unregister(words + 16));
	EXPECT(gpu_copy(stream, vram, alias, 4), GPU_ERROR_INVALID_VALUE);
}

static void check_peer(unsigned int on)
{
	u32 *before = new_memory(GPU_MEMORY_DEVICE, sizeof(u32)), *after;
	gpu_context *peer;
	gpu_stream *other = new_context(on, &peer);

	OK(gpu_context_reach(peer, context, true));
	EXPECT(gpu_context_reach(peer, context, true), GPU_ERROR_STATE);
	after = new_memory(GPU_MEMORY_DEVICE, 3 * MiB);
	step(other, before, 3);
	step(other, after, 4);
	OK(gpu_context_reach(peer, context, false));
	EXPECT(gpu_context_reach(peer, context, false), GPU_ERROR_STATE);
	CHECK(read_word(stream, before) == 3 && read_word(stream, after) == 4);
	expect_fault(peer, after, "");

	OK(gpu_device_reach(on, 0, true));
	OK(gpu_device_reach(on, 0, true));
	OK(gpu_device_reach(on, 0, false));
	step(new_context(on, &peer), before, 5);
	OK(gpu_context_destroy(peer));
	CHECK_EQ(read_word(stream, before), stepped(3, 5));
}

TEST(a_peer_on_the_same_device)
{
	start();
	check_peer(0);
}

TEST(a_peer_on_another_device)
{
	use_two_software_gpus();
	check_peer(1);
}

TEST(a_range_is_striped_over_devices)
{
	u32 *words = reserve(2), *seam = words + PAGE_WORDS - 1;
	gpu_context *second;
	gpu_stream *other;

	use_two_software_gpus();
	other = new_context(1, &second);
	map_new(words, 0, GPU_ACCESS_READ_WRITE);
	map_new(words + PAGE_WORDS, 1, GPU_ACCESS_READ_WRITE);
	OK(gpu_fill(other, seam, 1, sizeof(u32), 2));
	OK(LAUNCH(stream, "step", SHAPE(1, 2), &seam, &(u32){ 4 }));
	OK(gpu_stream_wait(stream));
	CHECK(read_word(other, seam) == stepped(1, 4) &&
	      read_word(other, seam + 1) == stepped(1, 4));
	expect_fault(second, seam + 1, "was given no access");
}
