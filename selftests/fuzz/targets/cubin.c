// SPDX-License-Identifier: MIT
/* A cubin gives an error, or else a program whose facts are safe to act on. */
#include <elf.h>

#include "selftests/fuzz/fuzz.h"
#include "selftests/loader/fake/host.h"

static void check_kernel(const struct program_kernel *kernel)
{
	CHECK(program_find_kernel(fake.program, kernel->name));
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

void fuzz_one(const u8 *data, size_t size)
{
	if (size < SELFMAG || memcmp(data, ELFMAG, SELFMAG) != 0)
		return;
	if (fake_load(data, size) != GPU_OK) {
		CHECK(*diag_get());
		return;
	}
	for (u32 i = 0; i < fake.program->kernel_count; i++)
		check_kernel(&fake.program->kernels[i]);
	for (u32 i = 0; i < fake.program->variable_count; i++) {
		const struct program_variable *variable = &fake.program->variables[i];

		CHECK(program_find_variable(fake.program, variable->name));
		if (variable->size)
			fake_memory(variable->address, variable->size);
	}
}

void fuzz_seeds(void)
{
	fuzz_add_files("{cuda_module,loader/{features,linked,small}}.cubin");
}
