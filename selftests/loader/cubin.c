// SPDX-License-Identifier: MIT
/* One source, kernels/features.cu, must come out the same by every path through the toolkit. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "selftests/loader/fake/host.h"

static const char *const forms[] = {
	"features.cubin", "debug.cubin",  "linked.cubin", "features.ptx",
	"none.fatbin",	  "speed.fatbin", "size.fatbin",
};

#define EACH_FORM(name)                                          \
	static void check_##name(void);                          \
	TEST(name)                                               \
	{                                                        \
		for (size_t i = 0; i < ARRAY_SIZE(forms); i++) { \
			printf("# %s\n", forms[i]);              \
			CHECK_LOADS(fake_load_file(forms[i]));   \
			check_##name();                          \
		}                                                \
	}                                                        \
	static void check_##name(void)

#define CHECK_PARAM(kernel, index, at, bytes) \
	CHECK((kernel)->params[index].offset == (at) && (kernel)->params[index].size == (bytes))

EACH_FORM(parameters)
{
	const struct program_kernel *kernel = fake_kernel("mixed_params");

	CHECK(kernel->param_count == 4 && kernel->params_size == 26);
	CHECK_PARAM(kernel, 0, 0, 8);
	CHECK_PARAM(kernel, 1, 8, 1);
	CHECK_PARAM(kernel, 2, 16, 8);
	CHECK_PARAM(kernel, 3, 24, 2);
	kernel = fake_kernel("large_params");
	CHECK(kernel->param_count == 3 && kernel->params_size == 20012);
	CHECK_PARAM(kernel, 1, 8, 20000);
	CHECK_PARAM(kernel, 2, 20008, 4);
	CHECK(!fake_kernel("empty")->param_count && !fake_kernel("empty")->params_size);
}

EACH_FORM(resources)
{
	const struct program_kernel *empty = fake_kernel("empty"), *shared = fake_kernel("shared");

	CHECK(!empty->barriers && !empty->shared_size && !empty->max_threads);
	CHECK(empty->registers && empty->registers < fake_kernel("calls")->registers);
	CHECK_EQ(empty->ptx_version, 90);
	CHECK_EQ(shared->barriers, 4);
	CHECK_EQ(shared->shared_size, 400);
	CHECK_EQ(shared->max_threads, 128);
}

EACH_FORM(stacks)
{
	CHECK(!fake_kernel("empty")->local_size && !fake_kernel("empty")->unbounded_stack);
	CHECK(!fake_kernel("asserts")->unbounded_stack);
	CHECK(fake_kernel("calls")->local_size >= (50 + 20) * sizeof(int));
	CHECK(fake_kernel("pointers")->local_size >= 50 * sizeof(int));
	CHECK(fake_kernel("recursion")->unbounded_stack);
	CHECK(fake_kernel("grows_its_stack")->unbounded_stack);
}

EACH_FORM(variables)
{
	const struct program_variable *zeros = fake_variable("zeros");
	const struct program_variable *table = fake_variable("table");
	u64 counter = fake_variable("counter")->address, pointer;
	const struct program_kernel *kernel = fake_kernel("variables");

	CHECK_EQ(fake_value("counter"), 7);
	CHECK_EQ(zeros->size, 4000);
	CHECK(!memcmp(fake_memory(zeros->address, 4000), (char[4000]){ 0 }, 4000));
	CHECK(!memcmp(fake_memory(table->address, 16), (int[]){ 10, 20, 30, 40 }, 16));
	CHECK(range_fits(table->address - kernel->banks[3].address, 16, kernel->banks[3].size));
	CHECK_EQ(fake_variable("aligned")->address % 4096, 0);
	CHECK_EQ(fake_value("to_zeros"), zeros->address + 5 * sizeof(int));
	CHECK_EQ(fake_value("to_table"), table->address + sizeof(int));
	CHECK_EQ(fake_value("to_counter"), counter);
	memcpy(&pointer, fake_memory(fake_variable("packed")->address + 1, 8), 8);
	CHECK_EQ(pointer, counter);
}

EACH_FORM(lookups)
{
	CHECK(program_find_kernel(fake.program, "calls"));
	CHECK(!program_find_kernel(fake.program, "counter"));
	CHECK(!program_find_kernel(fake.program, "_Z5inneri"));
	CHECK(!program_find_variable(fake.program, "calls"));
}

EACH_FORM(kernels_with_textures_and_surfaces_are_supported)
{
	CHECK(fake_kernel("samples")->uses_textures);
	CHECK(fake_kernel("stores_to_surface")->uses_textures);
	CHECK(!fake_kernel("shared")->uses_textures);
	for (u32 i = 0; i < fake.program->kernel_count; i++)
		CHECK(!fake.program->kernels[i].unsupported);
}

EACH_FORM(kernels_tell_what_they_need)
{
	CHECK(fake_kernel("prints")->local_size >= FAKE_ROUTINE_STACK);
	CHECK(fake_kernel("allocates")->uses_heap && !fake_kernel("empty")->uses_heap);
	CHECK(fake_kernel("clustered")->needs_cluster && !fake_kernel("empty")->needs_cluster);
	CHECK_EQ(fake_kernel("clustered")->required_cluster[0], 2);
	CHECK(fake_kernel("stores_tensor")->uses_tensor_maps);
	CHECK(!fake_kernel("shared")->uses_tensor_maps);
}

/* Offsets from the kernel's start, of 32 bits, for each of the four targets. */
EACH_FORM(a_jump_table_is_in_its_kernels_own_bank)
{
	const struct program_kernel *kernel = fake_kernel("jump_table");
	const u32 *targets = fake_memory(kernel->banks[2].address, kernel->banks[2].size);

	CHECK(kernel->banks[2].size >= 16 && kernel->banks[2].address % HOPPER_BANK_ALIGN == 0);
	for (int i = 0; i < 4; i++)
		CHECK(targets[i] && targets[i] < kernel->code_size && targets[i] % 16 == 0);
	CHECK_EQ(fake_kernel("empty")->banks[2].size, 0);
}

EACH_FORM(the_host_is_called_four_times)
{
	CHECK_EQ(fake.calls, 4);
}

TEST(a_failed_call_of_the_host_fails_the_load)
{
	for (fake.failing_call = 1; fake.failing_call <= 4; fake.failing_call++)
		CHECK_EQ(fake_load_file("features.cubin"), GPU_ERROR_SYSTEM);
}

TEST(bank_4_has_the_addresses_that_code_loads)
{
	const struct program_kernel *kernel;
	bool has_variable = false, has_assert = false;
	const u64 *addresses;

	CHECK_LOADS(fake_load_file("features.cubin"));
	kernel = fake_kernel("asserts");
	addresses = fake_memory(kernel->banks[4].address, kernel->banks[4].size);
	for (u32 i = 0; i < kernel->banks[4].size / 8; i++) {
		has_variable |= addresses[i] == fake_variable("aligned")->address;
		has_assert |= addresses[i] == FAKE_ROUTINE(PROGRAM_ASSERTFAIL);
	}
	CHECK(has_variable && has_assert);
}

/* Decoded as nvdisasm does: MOV R20 and MOV R21 with the way back, and then CALL.ABS. */
TEST(calls_in_linked_code_go_to_their_target_and_come_back)
{
	const struct program_kernel *kernel;
	u64 back = 0, at;

	CHECK_LOADS(fake_load_file("linked.cubin"));
	kernel = fake_kernel("asserts");
	for (at = kernel->address; at < kernel->address + kernel->code_size; at += 16) {
		const u64 *words = fake_memory(at, 16);

		if ((u32)words[0] == 0x147802)
			back |= words[0] >> 32;
		if ((u32)words[0] == 0x157802)
			back |= words[0] >> 32 << 32;
		if ((words[0] & 0xfff) != 0x943)
			continue;
		CHECK_EQ(back, at + 16);
		CHECK_EQ((words[0] >> 16 & 0xff) << 2 | words[0] >> 34 << 10 |
				 (words[1] & 0x1ffff) << 40,
			 FAKE_ROUTINE(PROGRAM_ASSERTFAIL));
		return;
	}
	FAIL("there is no call");
}

static Elf64_Shdr *find_section(Elf64_Ehdr *header, const char *name)
{
	Elf64_Shdr *sections = (void *)((char *)header + header->e_shoff);
	const char *names = (char *)header + sections[header->e_shstrndx].sh_offset;

	for (int i = 0; i < header->e_shnum; i++)
		if (!strcmp(names + sections[i].sh_name, name))
			return &sections[i];
	FAIL("there is no section %s", name);
}

TEST(cuda_12_keeps_versions_and_barriers_in_headers)
{
	size_t size;
	Elf64_Ehdr *header = fake_file("features.cubin", &size);

	header->e_ident[EI_ABIVERSION] = 7;
	header->e_flags = 0x4b055a;
	find_section(header, ".note.nv.cuinfo")->sh_type = SHT_NULL;
	find_section(header, ".text.empty")->sh_flags |= 6 << 20;
	CHECK_LOADS(fake_load(header, size));
	CHECK_EQ(fake_kernel("empty")->barriers, 6);
	CHECK_EQ(fake_kernel("empty")->ptx_version, 75);
	free(header);
}

TEST(a_relocation_may_keep_its_addend_in_place)
{
	size_t size;
	Elf64_Ehdr *header = fake_file("features.cubin", &size);
	Elf64_Shdr *section = find_section(header, ".rela.nv.constant3");
	const Elf64_Rela *reloc = (void *)((char *)header + section->sh_offset);

	section->sh_type = SHT_REL;
	section->sh_size = sizeof(Elf64_Rel);
	((char *)header)[find_section(header, ".nv.constant3")->sh_offset + reloc->r_offset] = 12;
	CHECK_LOADS(fake_load(header, size));
	CHECK_EQ(fake_value("to_counter"), fake_variable("counter")->address + 12);
	free(header);
}

TEST(an_unknown_relocation_is_an_error)
{
	size_t size;
	Elf64_Ehdr *header = fake_file("features.cubin", &size);
	Elf64_Rela *reloc =
		(void *)((char *)header + find_section(header, ".rela.nv.constant4")->sh_offset);

	reloc->r_info = ELF64_R_INFO(ELF64_R_SYM(reloc->r_info), 40);
	CHECK_EQ(fake_load(header, size), GPU_ERROR_INVALID_IMAGE);
	CHECK_SAYS(diag_get(), "unknown type 40 in .nv.constant4");
	free(header);
}

TEST(a_cubin_must_be_linked_and_for_this_device)
{
	CHECK_EQ(fake_load_file("unlinked.cubin"), GPU_ERROR_INVALID_IMAGE);
	CHECK_SAYS(diag_get(), "nvcc -dlink");
	fake.device.sm_version = 100;
	CHECK_EQ(fake_load_file("features.cubin"), GPU_ERROR_NO_CODE);
	CHECK_SAYS(diag_get(), "the cubin is for sm_90");
}

TEST(grid_barrier_of_libcudadevrt_is_replaced)
{
	const struct program_kernel *kernel;

	CHECK_LOADS(fake_load_file("grid.cubin"));
	kernel = fake_kernel("grid");
	CHECK(!kernel->unsupported && kernel->barriers && kernel->local_size >= FAKE_ROUTINE_STACK);
}

TEST(managed_variables_of_an_earlier_load_take_the_place_of_its_own)
{
	const struct program_kernel *kernel;
	u64 moved, own, *addresses;

	CHECK_LOADS(fake_load_file("managed.cubin"));
	CHECK_EQ(fake_value("everyones"), 3);
	own = fake_variable("own")->address;
	moved = fake_variable("everyones")->address + GiB;

	fake.host.managed_at = fake.regions[PROGRAM_MANAGED].address + GiB;
	CHECK_LOADS(fake_load_file("managed.cubin"));
	CHECK_EQ(fake_variable("everyones")->address, moved);
	CHECK_EQ(fake_variable("own")->address, own);
	CHECK_EQ(fake_value("own"), 4);
	/* The code finds variables through bank 4. */
	kernel = fake_kernel("add");
	addresses = fake_memory(kernel->banks[4].address, 2 * sizeof(u64));
	CHECK(addresses[0] == moved && addresses[1] == own);
}
