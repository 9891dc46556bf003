// SPDX-License-Identifier: MIT
#include <sys/wait.h>

#include "selftests/api/fixture.h"

TEST(the_first_allocation_keeps_memory_modules_and_queued_work)
{
	u32 *data, *pinned, *managed, index = 0, want = 0;
	gpu_stream *held;
	sem_t *gate;

	start();
	held = new_stream(0);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	pinned = new_memory(GPU_MEMORY_HOST, 8);
	gate = block(held);
	step(held, pinned, 9);
	OK(LAUNCH(stream, "use_variables", SHAPE(1, 1), &(u32 *){ pinned + 1 }, &index));
	for (u32 i = 0; i < 3000; want = stepped(want, i++))
		step(stream, data, i);

	OK(gpu_alloc(context, GPU_MEMORY_MANAGED, 8, (void **)&managed));
	sem_post(gate);
	OK(gpu_copy(stream, managed, data, 4));
	OK(LAUNCH(stream, "use_variables", SHAPE(1, 1), &(u32 *){ managed + 1 }, &index));
	OK(gpu_context_wait(context));
	CHECK(managed[0] == want && managed[1] == 42 * 2);
	CHECK(pinned[0] == 9 && pinned[1] == 41 * 2);
	OK(gpu_context_destroy(context));
}

TEST(both_sides_take_turns_with_and_without_prefetching)
{
	enum {
		WORDS = 2 << 20
	};
	u32 *words;

	start();
	words = new_memory(GPU_MEMORY_MANAGED, WORDS * 4);
	for (u32 round = 0; round < 4; round++) {
		for (u32 i = 0; i < WORDS; i++)
			words[i] = i + round;
		if (round & 1)
			OK(gpu_prefetch(stream, words + 1, WORDS * 4 - 4, GPU_MEMORY_DEVICE));
		OK(LAUNCH(stream, "step", SHAPE(WORDS / 256, 256), &words, &round));
		if (round & 2)
			OK(gpu_prefetch(stream, words, WORDS * 4, GPU_MEMORY_HOST));
		OK(gpu_stream_wait(stream));
		for (u32 i = 0; i < WORDS; i++)
			CHECK_EQ(words[i], stepped(i + round, round));
	}
	EXPECT(gpu_prefetch(stream, new_memory(GPU_MEMORY_DEVICE, 4), 4, GPU_MEMORY_HOST),
	       GPU_ERROR_INVALID_VALUE);
}

TEST(small_allocations_show_nothing_of_pinned_memory)
{
	constexpr size_t size = 64 << 10;
	void *pinned[400];

	start();
	for (u32 i = 0; i < ARRAY_SIZE(pinned); i++)
		pinned[i] = memset(new_memory(GPU_MEMORY_HOST, size), 7, size);
	for (u32 i = 0; i < ARRAY_SIZE(pinned); i++)
		OK(gpu_free(pinned[i]));
	OK(gpu_context_wait(context));
	for (u32 i = 0; i < ARRAY_SIZE(pinned); i++) {
		u32 *flag;

		OK(gpu_alloc(context, GPU_MEMORY_MANAGED, size, (void **)&flag));
		CHECK_EQ(*flag, 0);
	}
}

TEST(it_survives_a_fault_and_a_fork)
{
	u32 *word, *heap = calloc(1, sizeof(u32));
	pid_t child;
	int status;

	start();
	word = new_memory(GPU_MEMORY_MANAGED, 4);
	step(stream, word, 5);
	OK(gpu_stream_wait(stream));
	step(stream, heap, 1);
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_ADDRESS);
	OK(gpu_context_recover(context));
	child = fork();
	if (!child) {
		start();
		word = new_memory(GPU_MEMORY_MANAGED, 4);
		step(stream, word, 7);
		_exit(read_word(stream, word) != 7);
	}
	CHECK(waitpid(child, &status, 0) == child && !status);
	step(stream, word, 1);
	OK(gpu_stream_wait(stream));
	CHECK(*word == 16 && !*heap);
	free(heap);
}
