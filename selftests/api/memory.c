// SPDX-License-Identifier: MIT
#include <sys/mman.h>

#include "selftests/api/fixture.h"

TEST(allocations_are_aligned_and_apart)
{
	static struct {
		u8 *pointer;
		size_t size;
	} live[200];
	u64 seed = 1;

	start();
	for (int round = 0; round < 2000; round++) {
		size_t i = test_random(&seed) % ARRAY_SIZE(live);
		gpu_memory_info info;

		if (live[i].pointer) {
			u8 first, last;

			OK(gpu_copy(stream, &first, live[i].pointer, 1));
			OK(gpu_copy(stream, &last, live[i].pointer + live[i].size - 1, 1));
			CHECK(first == i && last == i);
			OK(gpu_free(live[i].pointer));
		}
		live[i].size = 1 + test_random(&seed) % (round % 50 ? 20000 : 3 * MiB);
		OK(gpu_alloc(context, GPU_MEMORY_DEVICE, live[i].size, (void **)&live[i].pointer));
		CHECK_EQ((u64)live[i].pointer % 256, 0);
		OK(gpu_memory_describe(live[i].pointer + live[i].size - 1, &info));
		CHECK(info.base == live[i].pointer && info.size == live[i].size);
		OK(gpu_fill(stream, live[i].pointer, i, 1, live[i].size));
	}
	OK(gpu_context_destroy(context));
}

TEST(bad_pointers_are_refused)
{
	gpu_memory_info info;
	char host[64], *data;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 32);
	EXPECT(gpu_free(host), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_free(data + 1), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_copy(stream, host, data, 33), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_copy(stream, data + 1, host, SIZE_MAX), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_copy(stream, data, NULL, 1), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_fill(stream, data + 1, 0, 2, 1), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_fill(stream, data, 0, 3, 1), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_fill(stream, host, 0, 1, 1), GPU_ERROR_INVALID_VALUE);
	OK(gpu_copy(stream, host, data, 32));
	OK(gpu_free(data));
	EXPECT(gpu_free(data), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_copy(stream, host, data, 1), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_memory_describe(data, &info), GPU_ERROR_INVALID_VALUE);
}

TEST(running_out_of_vram_leaves_the_context_working)
{
	void *data;

	start();
	EXPECT(gpu_alloc(context, GPU_MEMORY_DEVICE, device->memory_size + GiB, &data),
	       GPU_ERROR_OUT_OF_MEMORY);
	EXPECT(gpu_alloc(context, GPU_MEMORY_DEVICE, SIZE_MAX, &data), GPU_ERROR_OUT_OF_MEMORY);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	OK(gpu_fill(stream, data, 7, 4, 1));
	CHECK_EQ(read_word(stream, data), 7);
}

TEST(cached_memory_counts_as_free_and_is_given_up)
{
	size_t before, after, total;
	void *data;

	start();
	OK(gpu_memory_usage(context, &before, &total));
	OK(gpu_alloc(context, GPU_MEMORY_DEVICE, total / 20, &data));
	OK(gpu_memory_usage(context, &after, &total));
	CHECK(before - after >= total / 20);
	OK(gpu_free(data));
	OK(gpu_memory_usage(context, &after, &total));
	CHECK(after + total / 100 > before);
	/* This fits only without the cached buffer. */
	OK(gpu_alloc(context, GPU_MEMORY_DEVICE, before - total / 40, &data));
}

TEST(freed_memory_is_not_reused_under_queued_work)
{
	u32 *freed, *next, *result;
	gpu_stream *other;
	sem_t *gate;

	start();
	other = new_stream(0);
	freed = new_memory(GPU_MEMORY_DEVICE, 4);
	result = new_memory(GPU_MEMORY_HOST, 4);
	OK(gpu_fill(other, freed, 11, 4, 1));
	gate = block(other);
	OK(gpu_copy(other, result, freed, 4));
	OK(gpu_free(freed));
	next = new_memory(GPU_MEMORY_DEVICE, 4);
	CHECK(next != freed);
	sem_post(gate);
	OK(gpu_context_wait(context));
	CHECK_EQ(*result, 11);
	CHECK(new_memory(GPU_MEMORY_DEVICE, 4) == freed);
}

TEST(registration_rules)
{
	char *pages;

	start();
	pages = mmap(NULL, 12288, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(pages + 8192, 4096);
	EXPECT(gpu_host_register(context, pages, 12288), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_host_register(context, new_memory(GPU_MEMORY_HOST, 8), 8),
	       GPU_ERROR_INVALID_VALUE);
	OK(gpu_host_register(context, pages + 100, 5000));
	EXPECT(gpu_host_register(context, pages, 101), GPU_ERROR_ALREADY_REGISTERED);
	OK(gpu_host_register(context, pages, 100));
	EXPECT(gpu_free(pages), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_host_unregister(pages + 1), GPU_ERROR_NOT_REGISTERED);
	OK(gpu_host_unregister(pages + 100));
	OK(gpu_host_unregister(pages));
	EXPECT(gpu_host_unregister(pages), GPU_ERROR_NOT_REGISTERED);
}

TEST(kernels_reach_registered_memory)
{
	static u32 words[2] = { 5, 6 }; /* in one page, so the second gets another address */

	start();
	for (int i = 0; i < 2; i++) {
		gpu_memory_info info;

		OK(gpu_host_register(context, &words[i], sizeof(u32)));
		OK(gpu_memory_describe(&words[i], &info));
		CHECK_EQ(!!info.device_base, device->maps_registered_memory);
		if (!info.device_base)
			test_skip("the device cannot pin memory");
		step(stream, info.device_base, 1);
	}
	OK(gpu_stream_wait(stream));
	CHECK(words[0] == 16 && words[1] == 19);
}
