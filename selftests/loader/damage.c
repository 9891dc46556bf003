// SPDX-License-Identifier: MIT
/* A damaged image gives an error, or else a program whose facts are still safe to act on. */
#include <stdlib.h>

#include "selftests/loader/fake/host.h"

enum {
	ROUNDS = 3000,
	HEADER_BYTES = 160,
};

static void check_program(void)
{
	const struct program *program = fake.program;

	for (const struct program_kernel *kernel = program->kernels;
	     kernel < program->kernels + program->kernel_count; kernel++) {
		CHECK(program_find_kernel(program, kernel->name));
		fake_memory(kernel->address, kernel->code_size);
		CHECK(kernel->registers <= 255 && kernel->barriers <= 16);
		CHECK(kernel->params_size <= HOPPER_MAX_PARAMS);
		for (u32 i = 0; i < kernel->param_count; i++)
			CHECK(range_fits(kernel->params[i].offset, kernel->params[i].size,
					 kernel->params_size));
		for (int i = 0; i < HOPPER_BANKS; i++)
			if (kernel->banks[i].size)
				fake_memory(kernel->banks[i].address, kernel->banks[i].size);
	}
	for (u32 i = 0; i < program->variable_count; i++)
		fake_memory(program->variables[i].address, program->variables[i].size);
}

static void truncate_everywhere(const char *name)
{
	size_t size;
	void *image = fake_file(name, &size);

	for (size_t length = 1; length < size; length++)
		if (fake_load(image, length) != GPU_ERROR_INVALID_IMAGE || !*diag_get())
			FAIL("%zu bytes of %s: \"%s\"", length, name, diag_get());
	CHECK_LOADS(fake_load(image, size));
	free(image);
}

TEST(a_cubin_cut_at_any_length_is_refused)
{
	truncate_everywhere("small.cubin");
}

TEST(a_fat_binary_cut_at_any_length_is_refused)
{
	truncate_everywhere("size.fatbin");
}

/* Most bytes are code, so half of the changes go to the two ends, where the headers are. */
static void change_bytes(u8 *image, size_t size, u64 *seed)
{
	static const u64 edges[] = { 0, 1, 0xff, 0xffff, INT32_MAX, UINT32_MAX, UINT64_MAX };
	u64 at = test_random(seed) % size, value = test_random(seed), how = test_random(seed);

	if (how & 1)
		at = how & 2 ? at % HEADER_BYTES : size - 1 - at / 8;
	if (how & 4)
		value = edges[value % ARRAY_SIZE(edges)];
	memcpy(image + at, &value, min_u64(1 << (how >> 3 & 3), size - at));
}

static void corrupt(const char *name, u64 seed)
{
	size_t size, refused = 0;
	u8 *image = fake_file(name, &size), *copy = malloc(size);

	CHECK(copy);
	for (int round = 0; round < ROUNDS; round++) {
		memcpy(copy, image, size);
		for (int i = 0; i <= round % 8; i++)
			change_bytes(copy, size, &seed);
		if (fake_load(copy, size) == GPU_OK)
			check_program();
		else if (*diag_get())
			refused++;
		else
			FAIL("round %d of %s fails with no message", round, name);
	}
	CHECK(refused > 0 && refused < ROUNDS);
	free(copy);
	free(image);
}

TEST(corrupt_cubins)
{
	corrupt("features.cubin", 1);
	corrupt("linked.cubin", 2);
	corrupt("small.cubin", 3);
}

TEST(corrupt_fat_binaries)
{
	corrupt("machine.fatbin", 4);
	fake.device.code_format = BACKEND_CODE_PTX;
	corrupt("speed.fatbin", 5);
	corrupt("size.fatbin", 6);
}

TEST(an_entry_may_not_unpack_to_any_size)
{
	enum {
		FIRST_UNPACKED_SIZE = 16 + 0x38
	};
	size_t size;
	u8 *image = fake_file("exact.fatbin", &size);

	memcpy(image + FIRST_UNPACKED_SIZE, &(u64){ 64 * GiB }, sizeof(u64));
	CHECK_EQ(fake_load(image, size), GPU_ERROR_INVALID_IMAGE);
	CHECK_SAYS(diag_get(), "impossible size");
	free(image);
}
