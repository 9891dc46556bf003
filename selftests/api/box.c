// SPDX-License-Identifier: MIT
#include "selftests/api/fixture.h"

enum {
	SIZE = 6 * MiB,
	KINDS = 4 /* VRAM, pinned, registered, pageable */
};

/* With the gaps after each row and plane. */
static const struct {
	gpu_extent extent;
	size_t row_gap, plane_gap;
} cases[] = {
	{ { 1, 3000, 1 }, 2, 0 },    { { 40, 7, 3 }, 8, 16 }, { { 37, 5, 4 }, 3, 0 },
	{ { 64, 9, 3 }, 0, 24 },     { { 24, 1, 5 }, 0, 40 }, { { 5000, 900, 1 }, 120, 0 },
	{ { MiB + 8, 2, 1 }, 8, 0 },
};

static u8 *new_kind(int kind)
{
	u8 *memory = kind < 2 ? new_memory(kind ? GPU_MEMORY_HOST : GPU_MEMORY_DEVICE, SIZE) :
				malloc(SIZE);

	if (kind == 2)
		OK(gpu_host_register(context, memory, SIZE));
	return memory;
}

static gpu_box box_at(u8 *pointer, size_t index, size_t gaps)
{
	size_t row = cases[index].extent.width + gaps * cases[index].row_gap;

	return (gpu_box){ pointer, row,
			  row * cases[index].extent.rows + gaps * cases[index].plane_gap };
}

static u8 *row_of(gpu_box box, gpu_extent extent, size_t index)
{
	return (u8 *)box.pointer + index / extent.rows * box.plane_pitch +
	       index % extent.rows * box.row_pitch;
}

static u8 want[SIZE], got[SIZE], noise[SIZE];

static size_t reset(u8 *target, gpu_box box, gpu_extent extent)
{
	size_t size = box.plane_pitch * extent.planes + 64;

	OK(gpu_copy(stream, target, memset(want, 0xee, size), size));
	return size;
}

static void compare(const u8 *target, size_t size)
{
	OK(gpu_copy(stream, got, target, size));
	CHECK(!memcmp(got, want, size));
}

TEST(copies_move_the_rows_and_spare_the_gaps)
{
	u8 *to[KINDS], *from[KINDS];
	u64 seed = 4;

	start();
	for (size_t i = 0; i < SIZE; i++)
		noise[i] = test_random(&seed);
	for (int kind = 0; kind < KINDS; kind++) {
		to[kind] = new_kind(kind);
		from[kind] = new_kind(kind);
		OK(gpu_copy(stream, from[kind], noise, SIZE));
	}
	for (int pair = 0; pair < KINDS * KINDS; pair++) {
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			gpu_extent extent = cases[i].extent;
			gpu_box target = box_at(to[pair % KINDS] + 3, i, 1);
			gpu_box source = box_at(from[pair / KINDS] + 9, i, pair % 3);
			size_t size = reset(to[pair % KINDS], target, extent);

			OK(gpu_copy_box(stream, &target, &source, extent));
			target.pointer = want + 3;
			source.pointer = noise + 9;
			for (size_t row = 0; row < extent.rows * extent.planes; row++)
				memcpy(row_of(target, extent, row), row_of(source, extent, row),
				       extent.width);
			compare(to[pair % KINDS], size);
		}
	}
}

TEST(fills_spare_the_gaps)
{
	start();
	for (int kind = 0; kind < KINDS - 1; kind++) {
		u8 *memory = new_kind(kind);

		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			gpu_extent extent = cases[i].extent;
			gpu_box target = box_at(memory + 4, i, 1);
			unsigned int width = extent.width % 4 ? 1 : 4;
			size_t size = reset(memory, target, extent);

			OK(gpu_fill_box(stream, &target, 0x04030201, width, extent));
			target.pointer = want + 4;
			for (size_t row = 0; row < extent.rows * extent.planes; row++)
				for (size_t at = 0; at < extent.width; at++)
					row_of(target, extent, row)[at] = 1 + at % width;
			compare(memory, size);
		}
	}
}

TEST(bad_boxes_are_refused)
{
	gpu_box box = { NULL, 16, 64 }, host = { got, 16, 64 };

	start();
	box.pointer = new_memory(GPU_MEMORY_DEVICE, 120);
	OK(gpu_copy_box(stream, &box, &host, (gpu_extent){ 8, 4, 2 }));
	EXPECT(gpu_copy_box(stream, &box, &host, (gpu_extent){ 9, 4, 2 }), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_copy_box(stream, &box, &host, (gpu_extent){ 17, 2, 1 }),
	       GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_copy_box(stream, &host, &box, (gpu_extent){ 8, SIZE_MAX, 1 }),
	       GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_fill_box(stream, &box, 0, 4, (gpu_extent){ 6, 2, 1 }), GPU_ERROR_INVALID_VALUE);
}
