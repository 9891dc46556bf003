// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "selftests/api/fixture.h"

enum {
	VRAM,
	PINNED,
	MANAGED,
	REGISTERED,
	PAGEABLE,
	FOREIGN_VRAM,
	KINDS
};

#define SIZE (5 * MiB)

static u8 *new_kind(int kind)
{
	gpu_context *other;
	void *pointer;

	if (kind == VRAM || kind == PINNED)
		return new_memory(kind == VRAM ? GPU_MEMORY_DEVICE : GPU_MEMORY_HOST, SIZE);
	if (kind == MANAGED)
		return new_memory(GPU_MEMORY_MANAGED, SIZE);
	if (kind == FOREIGN_VRAM) {
		OK(gpu_context_create(0, &other));
		OK(gpu_alloc(other, GPU_MEMORY_DEVICE, SIZE, &pointer));
		return pointer;
	}
	pointer = malloc(SIZE);
	if (kind == REGISTERED)
		OK(gpu_host_register(context, pointer, SIZE));
	return pointer;
}

static u8 *random_bytes(size_t size)
{
	u64 *words = malloc(size), seed = 2;

	for (size_t i = 0; i < size / sizeof(u64); i++)
		words[i] = test_random(&seed);
	return (u8 *)words;
}

/* The sizes lie on both sides of each size at which a copy changes its way. */
static void copy_between_all_kinds(gpu_stream *on)
{
	static const size_t sizes[] = { 1,    7,     64,    1024,   1025,	8192,
					8193, 65535, 65537, 600001, 4 * MiB + 3 };
	u8 *random = random_bytes(SIZE), *result = malloc(SIZE), *from[KINDS], *to[KINDS];
	u64 seed = 3;

	for (int kind = 0; kind < KINDS; kind++) {
		from[kind] = new_kind(kind);
		to[kind] = new_kind(kind);
		OK(gpu_copy(on, from[kind], random, SIZE));
	}
	for (int pair = 0; pair < KINDS * KINDS; pair++) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			size_t size = sizes[i], skip = 1 + test_random(&seed) % 4000;
			u8 *target = to[pair % KINDS] + test_random(&seed) % 32;

			OK(gpu_copy(on, target, random, size + 2));
			OK(gpu_copy(on, target + 1, from[pair / KINDS] + skip, size));
			OK(gpu_copy(on, result, target, size + 2));
			if (result[0] != random[0] || result[size + 1] != random[size + 1] ||
			    memcmp(result + 1, random + skip, size) != 0)
				FAIL("%zu bytes from kind %d to %d", size, pair / KINDS,
				     pair % KINDS);
		}
	}
	free(result);
	free(random);
}

TEST(every_kind_and_size_on_the_default_stream)
{
	start();
	copy_between_all_kinds(stream);
}

TEST(every_kind_and_size_on_another_stream)
{
	start();
	copy_between_all_kinds(new_stream(0));
}

TEST(fills_of_every_width_stay_in_their_range)
{
	static const size_t counts[] = { 1, 3, 16, 1001, 70000 };
	const u64 value = 0x0807060504030201;
	u8 *result = malloc(SIZE);

	start();
	for (int kind = VRAM; kind <= REGISTERED; kind++) {
		u8 *memory = new_kind(kind);

		for (unsigned int width = 1; width <= 8; width *= 2) {
			for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
				size_t first = width * (i + 1), end = first + width * counts[i];

				OK(gpu_fill(stream, memory, 0xee, 1, end + 32));
				OK(gpu_fill(stream, memory + first, value, width, counts[i]));
				OK(gpu_copy(stream, result, memory, end + 32));
				for (size_t at = 0; at < end + 32; at++)
					CHECK_EQ(result[at],
						 at < first || at >= end ? 0xee : 1 + at % width);
			}
		}
	}
	free(result);
}

TEST(known_memory_is_read_in_stream_order_and_pageable_at_once)
{
	u32 *data, *source[KINDS];

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	for (int kind = PINNED; kind <= PAGEABLE; kind++)
		source[kind] = (u32 *)new_kind(kind);
	for (int round = 0; round < 8; round++) {
		for (int kind = PINNED; kind <= PAGEABLE; kind++) {
			sem_t *gate = block(stream);

			*source[kind] = 1;
			OK(gpu_copy(stream, data, source[kind], 4));
			*source[kind] = 2;
			sem_post(gate);
			CHECK_EQ(read_word(stream, data), kind == PAGEABLE ? 1 : 2);
		}
	}
}

/* An idle stream leaves these to the caller's thread, which must not pass the streams it joins. */
TEST(work_within_host_memory_waits_for_joined_streams)
{
	const size_t size = 64 * KiB;
	gpu_stream *streams[2];
	u8 *memory;

	start();
	streams[0] = stream;
	streams[1] = new_stream(GPU_STREAM_JOINS_DEFAULT);
	memory = new_memory(GPU_MEMORY_HOST, 2 * size);
	for (int round = 0; round < 12; round++) {
		gpu_stream *on = streams[round % 2];
		sem_t *gate = block(streams[round / 2 % 2]);
		gpu_box to = { memory, KiB, 0 }, from = { memory + size, KiB, 0 };

		memset(memory, 1, size);
		memset(memory + size, 2, size);
		if (round < 4)
			OK(gpu_fill(on, memory, 2, 1, size));
		else if (round < 8)
			OK(gpu_copy(on, memory, memory + size, size));
		else
			OK(gpu_copy_box(on, &to, &from, (gpu_extent){ 100, 64, 1 }));
		CHECK_EQ(*memory, 1);
		sem_post(gate);
		OK(gpu_stream_wait(on));
		CHECK_EQ(*memory, 2);
	}
}

static atomic_uint finished, taken;
static atomic_bool stopping;

static void *take_flags(void *flag)
{
	while (!stopping)
		taken += !!atomic_exchange((_Atomic u32 *)flag, 0);
	return NULL;
}

/* A stream's writes of words are such fills, and programs answer a flag by clearing it. */
TEST(a_fill_of_one_word_stores_it_once)
{
	unsigned int given = 0;
	pthread_t thread;
	_Atomic u32 *flag;

	start();
	flag = new_memory(GPU_MEMORY_HOST, sizeof(*flag));
	CHECK(!pthread_create(&thread, NULL, take_flags, flag));
	for (u64 end = now_ns() + 500000000; now_ns() < end;)
		if (!*flag) {
			OK(gpu_fill(stream, flag, given++ % 2 ? 1 : UINT32_MAX, sizeof(*flag), 1));
			OK(gpu_stream_wait(stream));
		}
	stopping = true;
	pthread_join(thread, NULL);
	CHECK_EQ(taken + !!*flag, given);
}

static void *block_until_a_call_returns(void *other)
{
	while (!stopping) {
		sem_t *gate = block(other);

		for (unsigned int before = finished; finished == before && !stopping;)
			sched_yield();
		sem_post(gate);
		OK(gpu_stream_wait(other));
	}
	return NULL;
}

/* A copy that waited for the other thread's stream would never return. */
TEST(copies_within_pinned_memory_never_wait)
{
	const size_t size = 16 * KiB;
	pthread_t thread;
	u8 *memory;

	start();
	memory = new_memory(GPU_MEMORY_HOST, 2 * size);
	CHECK(!pthread_create(&thread, NULL, block_until_a_call_returns,
			      new_stream(GPU_STREAM_JOINS_DEFAULT)));
	for (u64 end = now_ns() + 500000000, round = 0; now_ns() < end; round++, finished++) {
		gpu_box to = { memory, 64, 0 }, from = { memory + size, 64, 0 };

		if (round % 2)
			OK(gpu_copy(stream, to.pointer, from.pointer, size));
		else
			OK(gpu_copy_box(stream, &to, &from, (gpu_extent){ 8, 2, 1 }));
		while (gpu_stream_query(stream) && now_ns() < end)
			finished++;
	}
	stopping = true;
	pthread_join(thread, NULL);
}

TEST(small_copies_and_kernels_stay_in_order)
{
	u32 *data, *pinned;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	pinned = new_memory(GPU_MEMORY_HOST, 8);
	for (u32 i = 0; i < 2000; i++) {
		pinned[0] = i;
		OK(gpu_copy(stream, data, i & 1 ? pinned : &i, 4));
		step(stream, data, 1);
		if (i & 2) {
			OK(gpu_copy(stream, &pinned[1], data, 4));
			OK(gpu_copy(stream, data, &i, 4));
			step(stream, data, 2);
		}
		OK(gpu_copy(stream, &pinned[0], data, 4));
		OK(gpu_stream_wait(stream));
		CHECK_EQ(pinned[0], stepped(i, i & 2 ? 2 : 1));
		CHECK(!(i & 2) || pinned[1] == stepped(i, 1));
	}
}

TEST(small_copies_in_a_busy_stream_stay_in_order)
{
	enum {
		ROUNDS = 300,
		ROW = 5
	};
	u32 *data, *pinned;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, ROW * sizeof(u32));
	pinned = new_memory(GPU_MEMORY_HOST, ROUNDS * ROW * sizeof(u32));
	for (u32 pass = 0; pass < 4; pass++) {
		for (u32 i = 0; i < ROUNDS * ROW; i++)
			pinned[i] = i + pass;
		for (u32 *row = pinned; row < pinned + ROUNDS * ROW; row += ROW) {
			OK(gpu_copy(stream, data, row, ROW * sizeof(u32)));
			step(stream, data, 1);
			OK(gpu_copy(stream, row, data, ROW * sizeof(u32)));
		}
		OK(gpu_stream_wait(stream));
		for (u32 i = 0; i < ROUNDS * ROW; i++)
			CHECK_EQ(pinned[i], i % ROW ? i + pass : stepped(i + pass, 1));
	}
}

static void store_late(__unused gpu_status status, void *word)
{
	usleep(50000);
	*(u32 *)word = 6;
}

TEST(another_contexts_pinned_memory_is_read_in_stream_order)
{
	u32 *pinned, *data;

	start();
	pinned = new_memory(GPU_MEMORY_HOST, 4);
	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	OK(gpu_stream_call(stream, store_late, pinned));
	OK(gpu_copy(stream, data, pinned, 4));
	CHECK_EQ(read_word(stream, data), 6);
}

TEST(rings_wrap)
{
	enum {
		ROW = 2048,
		ROWS = 3000
	};
	u32 *data, *rows = malloc(sizeof(u32) * ROW * ROWS);
	sem_t *gate;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, sizeof(u32) * ROW * ROWS);
	gate = block(stream);
	for (u32 row = 0; row < ROWS; row++) {
		for (u32 i = 0; i < ROW; i++)
			rows[i] = row * ROW + i;
		OK(gpu_copy(stream, data + row * ROW, rows, sizeof(u32) * ROW));
	}
	sem_post(gate);
	OK(gpu_copy(stream, rows, data, sizeof(u32) * ROW * ROWS));
	for (u32 i = 0; i < ROW * ROWS; i++)
		CHECK_EQ(rows[i], i);
	free(rows);
}
