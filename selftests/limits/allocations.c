// SPDX-License-Identifier: MIT
/* 100,000 of each at once. The caps leave no room for a call whose cost grows with the count. */
#include <gpu/memory.h>

#include "selftests/limits/capped.h"

enum {
	COUNT = 100000,
	SECONDS = 10,
	STRIDE = 7919, /* a prime, so that frees come in no order and miss nothing */
};

/* Tables of handles count in full, though they are untouched, so the tests also look at use. */
#define MEMORY (4 * GiB)

static void *pointers[COUNT];

static void check_resident(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss * KiB < COUNT * KiB);
}

static size_t size_of(size_t i)
{
	return 4 + i % 509;
}

TEST(allocations_of_each_kind_with_a_peer)
{
	const gpu_memory_kind kinds[] = { GPU_MEMORY_DEVICE, GPU_MEMORY_HOST, GPU_MEMORY_MANAGED };
	gpu_memory_details details;
	gpu_context *peer;

	start_capped(MEMORY, SECONDS);
	OK(gpu_context_create(0, &peer));
	OK(gpu_context_reach(peer, context, true));
	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		for (size_t i = 0; i < COUNT; i++)
			OK(gpu_alloc(context, kinds[kind], size_of(i), &pointers[i]));
		OK(gpu_fill(stream, pointers[COUNT - 1], kind + 1, sizeof(u32), 1));
		CHECK_EQ(read_word(stream, pointers[COUNT - 1]), kind + 1);
		for (size_t turn = 0, i = 0; turn < COUNT; turn++, i = (i + STRIDE) % COUNT) {
			OK(gpu_memory_inspect(pointers[i], peer, &details));
			CHECK(details.range_size == size_of(i) && details.access);
			OK(gpu_free(pointers[i]));
		}
	}
	check_resident();
}

TEST(allocations_in_a_stream_that_is_behind)
{
	sem_t *gate;

	start_capped(MEMORY, SECONDS);
	gate = block(stream);
	for (size_t i = 0; i < COUNT; i++)
		OK(gpu_stream_alloc(stream, size_of(i), &pointers[i]));
	for (size_t turn = 0, i = 0; turn < COUNT; turn++, i = (i + STRIDE) % COUNT)
		OK(gpu_stream_free(stream, pointers[i]));
	OK(gpu_stream_alloc(stream, sizeof(u32), &pointers[0]));
	OK(gpu_fill(stream, pointers[0], 3, sizeof(u32), 1));
	sem_post(gate);
	CHECK_EQ(read_word(stream, pointers[0]), 3);
	check_resident();
}

TEST(reservations_and_mappings)
{
	gpu_pages *pages;

	start_capped(MEMORY, SECONDS);
	OK(gpu_pages_create(0, GPU_PAGE_SIZE, 0, &pages));
	for (size_t i = 0; i < COUNT; i++) {
		OK(gpu_address_reserve(GPU_PAGE_SIZE, 0, NULL, &pointers[i]));
		OK(gpu_map(pointers[i], GPU_PAGE_SIZE, pages, 0));
	}
	OK(gpu_set_access(pointers[0], GPU_PAGE_SIZE, 0, GPU_ACCESS_READ_WRITE));
	OK(gpu_set_access(pointers[COUNT - 1], GPU_PAGE_SIZE, 0, GPU_ACCESS_READ));
	OK(gpu_fill(stream, pointers[0], 5, sizeof(u32), 1));
	CHECK_EQ(read_word(stream, pointers[COUNT - 1]), 5);
	for (size_t i = 0; i < COUNT; i++) {
		OK(gpu_unmap(pointers[i], GPU_PAGE_SIZE));
		OK(gpu_address_free(pointers[i], GPU_PAGE_SIZE));
	}
	check_resident();
}
