// SPDX-License-Identifier: MIT
#include "selftests/api/fixture.h"

TEST(a_long_run_of_launches_is_in_order)
{
	u32 *data, want = 0;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	for (u32 i = 0; i < 40000; want = stepped(want, i++))
		step(stream, data, i);
	CHECK_EQ(read_word(stream, data), want);
}

TEST(each_grid_sees_all_that_the_one_before_wrote)
{
	u32 *buffers[2], *host, blocks, count, moved = 0, rounds;

	start();
	blocks = device->sm_count * device->sm_threads / 256;
	count = blocks * 256;
	rounds = device->runs_machine_code ? 5000 : 500;
	host = new_memory(GPU_MEMORY_HOST, count * 4);
	for (u32 i = 0; i < count; i++)
		host[i] = i * 8192;
	for (int i = 0; i < 2; i++)
		buffers[i] = new_memory(GPU_MEMORY_DEVICE, count * 4);
	OK(gpu_copy(stream, buffers[0], host, count * 4));
	for (u32 round = 0; round < rounds; round++) {
		/* A shift that repeats would find stale lines in the same SM's cache. */
		u32 by = count / 3 + round / 8 * 257;

		OK(LAUNCH(stream, "rotate", SHAPE(blocks, 256), &buffers[!(round % 2)],
			  &buffers[round % 2], &count, &by));
		moved = (moved + by) % count;
	}
	OK(gpu_copy(stream, host, buffers[0], count * 4));
	OK(gpu_stream_wait(stream));
	for (u32 i = 0; i < count; i++)
		CHECK_EQ(host[i], (i + moved) % count * 8192 + rounds);
}

/* Only a chain's last grid has a barrier that reaches the host, so it is a tiny one here. */
TEST(the_host_sees_all_that_the_grids_wrote)
{
	u32 *source, *host, *word, count, by = 0;

	start();
	count = device->sm_count * 512;
	source = new_memory(GPU_MEMORY_DEVICE, count * 4);
	host = new_memory(GPU_MEMORY_HOST, count * 4);
	word = new_memory(GPU_MEMORY_DEVICE, 4);
	for (u32 round = 0; round < 600; round++) {
		OK(gpu_fill(stream, source, round, 4, count));
		OK(LAUNCH(stream, "rotate", SHAPE(count / 256, 256), &host, &source, &count, &by));
		if (round % 2)
			step(stream, word, 0);
		OK(gpu_stream_wait(stream));
		for (u32 i = count; i--;)
			CHECK_EQ(host[i], round + 1);
	}
}

TEST(grids_and_blocks_have_three_dimensions)
{
	gpu_shape shape = { .grid = { 3, 4, 5 }, .block = { 7, 2, 6 } };
	u32 *out;

	start();
	out = new_memory(GPU_MEMORY_HOST, 60 * 84 * 4);
	OK(LAUNCH(stream, "shape", &shape, &out));
	OK(gpu_stream_wait(stream));
	for (u32 i = 0; i < 60 * 84; i++)
		CHECK_EQ(out[i], i / 84 << 16 | i % 84);
}

TEST(impossible_launches_leave_the_context_working)
{
	static const gpu_shape bad[] = {
		{ .grid = { 0 }, .block = { 1 } },
		{ .grid = { 1 }, .block = { 0 } },
		{ .grid = { 1u << 31 }, .block = { 1 } },
		{ .grid = { 1, 65536 }, .block = { 1 } },
		{ .grid = { 1 }, .block = { 1025 } },
		{ .grid = { 1 }, .block = { 64, 32 } },
		{ .grid = { 1 }, .block = { 1, 1, 65 } },
		{ .grid = { 1 }, .block = { 65536, 65536 } },
	};
	u32 *data, add = 1;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT(LAUNCH(stream, "step", &bad[i], &data, &add), GPU_ERROR_INVALID_SHAPE);
	EXPECT(LAUNCH(stream, "bounded", SHAPE(1, 65), &data), GPU_ERROR_INVALID_SHAPE);
	EXPECT(gpu_launch(stream, kernel("step"), SHAPE(1, 1), NULL), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_launch_packed(stream, kernel("step"), SHAPE(1, 1), &data, 8),
	       GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_launch(stream, (gpu_kernel *)module, SHAPE(1, 1), NULL),
	       GPU_ERROR_INVALID_HANDLE);
	OK(gpu_launch_packed(stream, kernel("step"), SHAPE(1, 1), (u64[]){ (u64)data, 9 }, 12));
	CHECK_EQ(read_word(stream, data), 9);
}

TEST(shared_memory_up_to_the_limit)
{
	gpu_shape shape = { .grid = { 1 }, .block = { 256 } };
	u32 *out, words, blocks;

	start();
	shape.dynamic_shared = device->block_shared_max;
	words = shape.dynamic_shared / 4;
	out = new_memory(GPU_MEMORY_HOST, shape.dynamic_shared);
	EXPECT(LAUNCH(stream, "reverse", &shape, &out, &words), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_kernel_set_max_dynamic_shared(kernel("reverse"), context, words * 4 + 1),
	       GPU_ERROR_INVALID_VALUE);
	OK(gpu_kernel_set_max_dynamic_shared(kernel("reverse"), context, words * 4));
	OK(LAUNCH(stream, "reverse", &shape, &out, &words));
	OK(gpu_stream_wait(stream));
	for (u32 i = 0; i < words; i++)
		CHECK_EQ(out[i], words - 1 - i);
	OK(gpu_kernel_occupancy(kernel("reverse"), context, 256, 0, &blocks));
	CHECK_EQ(blocks, 8);
	OK(gpu_kernel_occupancy(kernel("reverse"), context, 256, 76 * KiB, &blocks));
	CHECK_EQ(blocks, 2);
}

TEST(local_memory_grows_under_running_streams)
{
	gpu_stream *streams[3];
	u32 *data[3], *host, blocks;

	start();
	blocks = device->sm_count * 8;
	host = malloc(blocks * 1024);
	for (int s = 0; s < 3; s++) {
		streams[s] = new_stream(0);
		data[s] = new_memory(GPU_MEMORY_DEVICE, blocks * 1024);
	}
	for (int i = 0; i < 30; i++)
		OK(LAUNCH(streams[i % 3], i == 13 ? "large_stack" : "small_stack",
			  SHAPE(blocks, 256), &data[i % 3]));
	for (int s = 0; s < 3; s++) {
		OK(gpu_copy(streams[s], host, data[s], blocks * 1024));
		for (u32 thread = 0; thread < blocks * 256; thread++) {
			u32 want = 0;

			for (int i = s; i < 30; i += 3)
				want += thread + want % (i == 13 ? 512 : 32);
			CHECK_EQ(host[thread], want);
		}
	}
	free(host);
}

/* They take many slots each, so the ring also wraps onto slots that small launches used. */
TEST(large_parameters)
{
	static u32 words[8000];
	u32 *out, *count, want = 0;

	start();
	out = new_memory(GPU_MEMORY_HOST, sizeof(words));
	count = new_memory(GPU_MEMORY_DEVICE, 4);
	for (u8 round = 0; round < 127; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = i * round;
		OK(LAUNCH(stream, "many_params", SHAPE(32, 250), &out, &round, words));
		for (u32 i = 0; i < 20; want = stepped(want, i++))
			step(stream, count, i);
		CHECK_EQ(read_word(stream, count), want);
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			CHECK_EQ(out[i], i * round + round);
	}
}

TEST(each_context_has_its_own_variables)
{
	u32 *out, *table, index = 2;
	size_t size;

	for (int round = 0; round < 2; round++) {
		start();
		out = new_memory(GPU_MEMORY_DEVICE, 4);
		OK(LAUNCH(stream, "use_variables", SHAPE(1, 1), &out, &index));
		CHECK_EQ(read_word(stream, out), 41 * 5);
		OK(gpu_module_variable(module, context, "table", (void **)&table, &size));
		CHECK_EQ(size, 16);
		for (u32 i = 0; i < 20; i++) {
			OK(gpu_copy(stream, table + index, &i, 4));
			OK(LAUNCH(stream, "use_variables", SHAPE(1, 1), &out, &index));
			CHECK_EQ(read_word(stream, out), (42 + i) * i);
		}
	}
	EXPECT(gpu_free(table), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_module_variable(module, context, "none", NULL, NULL), GPU_ERROR_NOT_FOUND);
}

TEST(modules_load_in_every_form_and_outlast_their_work)
{
	static const char *const files[] = { "api.ptx", "api.fatbin", "api.cubin" };
	u32 *data, want = 0;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	for (u32 i = 0; i < 2u + device->runs_machine_code; want = stepped(want, ++i)) {
		size_t size;
		void *image = test_data(files[i], &size);
		sem_t *gate = block(stream);

		OK(gpu_module_load(context, image, 0, &module));
		free(image);
		step(stream, data, i + 1);
		OK(gpu_module_destroy(module));
		sem_post(gate);
	}
	CHECK_EQ(read_word(stream, data), want);
}

TEST(bad_modules_leave_the_context_working)
{
	size_t size;
	void *image = test_data("api.fatbin", &size);
	gpu_module *bad;
	gpu_kernel *found;
	u32 *data;

	start();
	EXPECT(gpu_module_load(context, image, size / 2, &bad), GPU_ERROR_INVALID_IMAGE);
	EXPECT(gpu_module_load_file(context, "/proc/self/exe", &bad), GPU_ERROR_INVALID_IMAGE);
	EXPECT(gpu_module_load_file(context, "/no/such/file", &bad), GPU_ERROR_FILE);
	OK(gpu_module_register(image, size, &module));
	EXPECT(LAUNCH(stream, "none", SHAPE(1, 1), NULL), GPU_ERROR_NOT_FOUND);
	EXPECT(gpu_module_kernel(module, "nor_this", &found), GPU_ERROR_NOT_FOUND);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	step(stream, data, 3);
	CHECK_EQ(read_word(stream, data), 3);
}

/* There are enough for launches of each kind to reuse memory that the other kind has had. */
TEST(only_cooperative_launches_have_a_workspace)
{
	gpu_shape shape = { .grid = { 1 }, .block = { 1 } };
	u32 *count;

	start();
	count = new_memory(GPU_MEMORY_DEVICE, 4);
	for (int i = 0; i < 7000; i++) {
		shape.flags = i % 7 ? 0 : GPU_LAUNCH_COOPERATIVE;
		OK(LAUNCH(stream, "count_cooperative", &shape, &count));
	}
	CHECK_EQ(read_word(stream, count), 1000);

	shape.flags = GPU_LAUNCH_COOPERATIVE;
	shape.grid[0] = device->sm_count * device->sm_blocks + 1;
	EXPECT(LAUNCH(stream, "count_cooperative", &shape, &count), GPU_ERROR_TOO_MANY_BLOCKS);
	shape.flags = GPU_LAUNCH_COOPERATIVE << 1;
	EXPECT(LAUNCH(stream, "count_cooperative", &shape, &count), GPU_ERROR_INVALID_VALUE);
	shape.flags = 0;
	shape.cluster[0] = 2;
	EXPECT(LAUNCH(stream, "count_cooperative", &shape, &count),
	       device->has_clusters ? GPU_ERROR_INVALID_CLUSTER : GPU_ERROR_NOT_SUPPORTED);
}
