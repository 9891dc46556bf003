// SPDX-License-Identifier: MIT
/* What <gpu/texture.h> has that CUDA lacks. selftests/cuda/texture covers the rest. */
#include <gpu/texture.h>

#include "selftests/api/fixture.h"

#define WORDS ((gpu_format){ GPU_CHANNEL_UINT, 32, 1 })
#define RGBA ((gpu_format){ GPU_CHANNEL_UNORM, 8, 4 })

static void start_with_kernels(void)
{
	start();
	OK(gpu_module_load_file(context, test_data_path("texture.fatbin"), &module));
}

static gpu_array *new_array(gpu_context *owner, gpu_array_info info)
{
	gpu_array *array;

	OK(gpu_array_create(owner, &info, &array));
	return array;
}

static gpu_box box_in(gpu_array *array, size_t x, size_t row, size_t plane)
{
	gpu_box box;

	OK(gpu_array_box(array, x, row, plane, &box));
	return box;
}

static void copy(gpu_box to, gpu_box from, gpu_extent extent)
{
	OK(gpu_copy_box(stream, &to, &from, extent));
	OK(gpu_stream_wait(stream));
}

static void check_sample(gpu_texture texture, float x, float y, const float want[4])
{
	float *result = new_memory(GPU_MEMORY_HOST, 4 * sizeof(float));

	OK(LAUNCH(stream, "sample", SHAPE(1, 1), &texture, &x, &y, &result));
	OK(gpu_stream_wait(stream));
	for (int i = 0; i < 4; i++)
		if (result[i] != want[i])
			FAIL("channel %d is %g, not %g", i, result[i], want[i]);
}

TEST(each_sampler_gets_a_number_and_channels_are_reordered)
{
	const gpu_sampler samplers[] = { { .edges = { GPU_EDGE_CLAMP } },
					 { .edges = { GPU_EDGE_WRAP }, .normalized = true },
					 { .edges = { GPU_EDGE_BORDER } } };
	gpu_view view = { .sources = { GPU_SOURCE_THIRD, GPU_SOURCE_ZERO, GPU_SOURCE_FIRST,
				       GPU_SOURCE_ONE } };
	u8 pixels[] = { 255, 255, 51, 0, 51, 255, 255, 0 };
	gpu_texture first;

	start_with_kernels();
	view.array = new_array(context, (gpu_array_info){ RGBA, .width = 2, .height = 1 });
	copy(box_in(view.array, 0, 0, 0), (gpu_box){ pixels, 8, 0 }, (gpu_extent){ 8, 1, 1 });
	OK(gpu_texture_create(context, &view, samplers, ARRAY_SIZE(samplers), &first));
	check_sample(first, 9, 0, (float[]){ 1, 0, 0.2f, 1 });
	check_sample(first + 1, 1.25f, 0, (float[]){ 0.2f, 0, 1, 1 });
	check_sample(first + 2, 9, 0, (float[]){ 0, 0, 0, 1 });
	EXPECT(gpu_texture_destroy(context, first + 1), GPU_ERROR_INVALID_HANDLE);
	OK(gpu_texture_destroy(context, first));
	EXPECT(gpu_texture_destroy(context, first), GPU_ERROR_INVALID_HANDLE);
}

TEST(a_surface_may_be_a_line_of_plain_memory)
{
	gpu_view view = { .width = 20, .format = WORDS };
	gpu_texture surface, texture;
	u32 *memory, *result;
	int x = 7;

	start_with_kernels();
	memory = new_memory(GPU_MEMORY_DEVICE, KiB);
	result = new_memory(GPU_MEMORY_DEVICE, KiB);
	view.pointer = memory + 1;
	OK(gpu_surface_create(context, &view, &surface));
	OK(gpu_texture_create(context, &view, &(gpu_sampler){}, 1, &texture));
	OK(LAUNCH(stream, "number_line", SHAPE(1, 32), &surface));
	OK(LAUNCH(stream, "fetch", SHAPE(1, 1), &texture, &x, &result));
	for (u32 i = 0; i < 32; i++)
		CHECK_EQ(read_word(stream, memory + 1 + i), i < 20 ? i : 0);
	CHECK_EQ(read_word(stream, result), 7);
}

TEST(a_surface_may_be_rows_of_host_memory)
{
	gpu_view view = { .width = 20, .height = 3, .row_pitch = 96, .format = WORDS };
	gpu_texture surface;
	u32 *memory;

	start_with_kernels();
	view.pointer = memory = new_memory(GPU_MEMORY_HOST, KiB);
	OK(gpu_surface_create(context, &view, &surface));
	OK(LAUNCH(stream, "number_plane", SHAPE(4, 32), &surface));
	OK(gpu_stream_wait(stream));
	for (u32 i = 0; i < KiB / sizeof(u32); i++)
		CHECK_EQ(memory[i], i < 72 && i % 24 < 20 ? i / 24 << 16 | i % 24 : 0);
}

TEST(a_part_is_filled)
{
	static u32 out[5][30][40];
	gpu_extent whole = { sizeof(out[0][0]), 30, 5 };
	gpu_array *array;
	gpu_box box;

	start();
	array = new_array(context,
			  (gpu_array_info){ WORDS, .width = 40, .height = 30, .depth = 5 });
	box = box_in(array, 0, 0, 0);
	OK(gpu_array_fill(stream, &box, &(u32){ 1 }, whole));
	box = box_in(array, 12, 9, 2);
	OK(gpu_array_fill(stream, &box, &(u32){ 0x01020304 }, (gpu_extent){ 80, 10, 2 }));
	EXPECT(gpu_array_fill(stream, &box, &(u32){ 0 }, whole), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_array_fill(stream, &box, &(u32){ 0 }, (gpu_extent){ 3, 1, 1 }),
	       GPU_ERROR_INVALID_VALUE);
	copy((gpu_box){ out, sizeof(out[0][0]), sizeof(out[0]) }, box_in(array, 0, 0, 0), whole);
	for (u32 i = 0; i < 5 * 30 * 40; i++) {
		u32 x = i % 40, y = i / 40 % 30, z = i / 1200;

		CHECK_EQ(out[z][y][x], x - 3 < 20 && y - 9 < 10 && z - 2 < 2 ? 0x01020304 : 1);
	}
}

TEST(arrays_are_copied_between_contexts)
{
	const gpu_array_info info = { WORDS, .width = 300, .height = 200 };
	const gpu_extent whole = { 1200, 200, 1 };
	static u32 in[60000], out[60000];
	gpu_array *here, *there;
	gpu_context *other;

	start();
	OK(gpu_context_create(0, &other));
	here = new_array(context, info);
	there = new_array(other, info);
	for (u32 i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = i;
	copy(box_in(there, 0, 0, 0), (gpu_box){ in, 1200, 0 }, whole);
	copy(box_in(here, 0, 0, 0), box_in(there, 0, 0, 0), whole);
	copy((gpu_box){ out, 1200, 0 }, box_in(here, 0, 0, 0), whole);
	CHECK(!memcmp(in, out, sizeof(in)));
	EXPECT(gpu_surface_create(context, &(gpu_view){ .array = there }, &(gpu_texture){ 0 }),
	       GPU_ERROR_INVALID_HANDLE);
	OK(gpu_context_destroy(other));
	EXPECT(gpu_array_destroy(there), GPU_ERROR_INVALID_HANDLE);
}

TEST(queued_work_outlives_its_array_and_texture)
{
	const gpu_array_info info = { { GPU_CHANNEL_FLOAT, 32, 1 }, .width = 1, .height = 1 };
	float *results, zero = 0;
	sem_t *gate;

	start_with_kernels();
	results = new_memory(GPU_MEMORY_HOST, KiB);
	gate = block(stream);
	for (int i = 0; i < 10; i++) {
		gpu_view view = { .array = new_array(context, info) };
		gpu_box box = box_in(view.array, 0, 0, 0);
		float *result = results + 4 * i;
		gpu_texture texture;

		OK(gpu_array_fill(stream, &box, &(float){ (float)i + 1 }, (gpu_extent){ 4, 1, 1 }));
		OK(gpu_texture_create(context, &view, &(gpu_sampler){}, 1, &texture));
		OK(LAUNCH(stream, "sample", SHAPE(1, 1), &texture, &zero, &zero, &result));
		OK(gpu_texture_destroy(context, texture));
		OK(gpu_array_destroy(view.array));
	}
	sem_post(gate);
	OK(gpu_stream_wait(stream));
	for (int i = 0; i < 10; i++)
		CHECK_EQ(results[4 * i], i + 1);
}

TEST(bad_views_are_refused)
{
	gpu_view view = { .width = 8, .format = WORDS };
	gpu_texture texture;

	start();
	view.pointer = &view;
	EXPECT(gpu_surface_create(context, &view, &texture), GPU_ERROR_INVALID_VALUE);
	view = (gpu_view){ .array = new_array(context, (gpu_array_info){ WORDS, .width = 8 }) };
	EXPECT(gpu_texture_create(context, &view, &(gpu_sampler){ .linear = true }, 1, &texture),
	       GPU_ERROR_INVALID_VALUE);
	view.first_level = 1;
	EXPECT(gpu_surface_create(context, &view, &texture), GPU_ERROR_INVALID_VALUE);
	view = (gpu_view){ .array = view.array, .format = { GPU_CHANNEL_UINT, 8, 2 } };
	EXPECT(gpu_surface_create(context, &view, &texture), GPU_ERROR_INVALID_VALUE);
}

TEST(a_number_that_is_no_texture_faults_the_software_gpu)
{
	gpu_texture texture = 1u << 30;
	float *result, zero = 0;

	start_with_kernels();
	if (strcmp(device->backend, "cpu") != 0)
		test_skip("it is for the software GPU");
	result = new_memory(GPU_MEMORY_HOST, KiB);
	OK(LAUNCH(stream, "sample", SHAPE(1, 1), &texture, &zero, &zero, &result));
	CHECK(gpu_stream_wait(stream) && strstr(gpu_error_message(), "does not exist"));
}
