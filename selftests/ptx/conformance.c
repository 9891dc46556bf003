// SPDX-License-Identifier: MIT
/*
 * Does the device compute what an H100 does? h100.txt has a digest of the card's results for each
 * exact instruction form and each random kernel. Approximate forms are held to the manual's bounds.
 *
 * With PTX_RECORD naming a file, the digests are appended to it and not compared.
 */
#include <gpu/gpu.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/harness.h"
#include "selftests/ptx/device.h"
#include "selftests/ptx/forms.h"
#include "selftests/ptx/programs.h"

static unsigned int checked, wrong;

static void record(const char *path, const char *line)
{
	FILE *file = fopen(path, "a");

	if (!file || fputs(line, file) < 0 || fclose(file))
		FAIL("%s: %m", path);
}

static void check_digest(const char *name, u64 digest)
{
	static const char *recorded;
	size_t size;
	char *line;

	CHECK(asprintf(&line, "%016" PRIx64 " %s\n", digest, name) > 0);
	if (!recorded)
		recorded = test_data("h100.txt", &size);
	if (getenv("PTX_RECORD")) {
		record(getenv("PTX_RECORD"), line);
	} else if (!strstr(recorded, line)) {
		printf("# %s: %s\n", name,
		       strstr(recorded, strchr(line, ' ')) ? "differs from the card" :
							     "was never recorded");
		wrong++;
	}
	checked++;
	free(line);
}

static void check_form(const struct form *form)
{
	if (!form_is_approximate(form)) {
		check_digest(form->name, form_digest(form));
		return;
	}
	wrong += !form_is_within_bound(form);
	checked++;
}

static void finish(void)
{
	CHECK(checked);
	if (wrong)
		FAIL("%u of %u are wrong", wrong, checked);
}

/* For the tests of how the software GPU compiles, which add nothing on a card. */
static void require_software_gpu(void)
{
	const gpu_device_info *info;

	if (gpu_device_describe(0, &info))
		FAIL("%s", gpu_error_message());
	if (info->runs_machine_code)
		test_skip("only the software GPU has other code paths");
}

static void use_avx2(void)
{
	if (!__builtin_cpu_supports("avx512f"))
		test_skip("without AVX-512, the other tests use AVX2");
	CHECK(!setenv("HEDDLE_DISABLE", "avx512", true));
	require_software_gpu();
}

static void check_family(const char *name)
{
	const struct family *family = families;

	while (strcmp(family->name, name) != 0)
		family++;
	family_run(family, 1, false, check_form);
	finish();
}

static void check_programs(unsigned int step)
{
	char name[32];

	for (unsigned int seed = 0; seed < PROGRAM_COUNT; seed += step) {
		snprintf(name, sizeof(name), PROGRAM_NAME, seed);
		check_digest(name, program_run(seed));
	}
	finish();
}

#define TEST_FAMILY(name)            \
	TEST(name)                   \
	{                            \
		check_family(#name); \
	}                            \
	TEST(name##_avx2)            \
	{                            \
		use_avx2();          \
		check_family(#name); \
	}

TEST_FAMILY(integers)
TEST_FAMILY(bits)
TEST_FAMILY(comparisons)
TEST_FAMILY(floats)
TEST_FAMILY(fast_math)
TEST_FAMILY(halves)
TEST_FAMILY(approximations)
TEST_FAMILY(conversions)
TEST_FAMILY(video)
TEST_FAMILY(memory)
TEST_FAMILY(warps)
TEST_FAMILY(mma)
TEST_FAMILY(wmma)
TEST_FAMILY(matrix_moves)

TEST(uniform_operands)
{
	require_software_gpu();
	for (const struct family *family = families; family->name; family++)
		if (!family->per_warp)
			family_run(family, 1, true, check_form);
	finish();
}

TEST(random_kernels)
{
	check_programs(1);
}

TEST(random_kernels_avx2)
{
	use_avx2();
	check_programs(3);
}

TEST(unsupported_forms_fail_the_load)
{
	static const char *const instructions[] = {
		"frobnicate.b32 %r, %r",
		"add.rs.f32 %r, %r, %r",
		"add.sat.u32 %r, %r, %r",
		"add.s32 %r, %r",
		"add.s64 %r, %r, %r",
		"mul.s32 %r, %r, %r",
		"fma.f32 %r, %r, %r, %r",
		"sin.f32 %r, %r",
		"max.f32 %r, %r, %r, %r",
		"cvt.s32.f32 %r, %r",
		"cvt.rn.f16x2.s32 %r, %r",
		"cvt.rn.e4m3x2.f32 %r, %r, %r",
		"lop3.b32 %r, %r, %r, %r, %r",
		"vadd.u32.u32.u32 %r, %r.b4, %r",
		"vadd4.u32.u32.u32 %r, %r.b3218, %r, %r",
		"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r, %r}, [%r]",
		"wmma.load.a.sync.aligned.col.m8n8k32.s4 {%r}, [%r]",
		"mma.sync.aligned.m16n8k8.row.col.f16.bf16.bf16.f16 {%r, %r}, {%r, %r}, {%r}, {%r, %r}",
		"mma.sync.aligned.m8n8k8.row.col.s32.s8.s8.s32 {%r, %r}, {%r}, {%r}, {%r, %r}",
		"wgmma.fence.sync.aligned",
	};
	gpu_context *context;
	gpu_module *module;

	require_software_gpu();
	CHECK_EQ(gpu_context_create(0, &context), GPU_OK);
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		char ptx[256], *opcode = strndup(instructions[i], strcspn(instructions[i], " "));

		snprintf(ptx, sizeof(ptx), PTX_HEADER ".entry test() {\n.reg .b32 %%r;\n%s;\n}\n",
			 instructions[i]);
		if (!gpu_module_load(context, ptx, 0, &module))
			FAIL("%s was accepted", instructions[i]);
		if (!strstr(gpu_error_message(), opcode) || !strstr(gpu_error_message(), "line 6"))
			FAIL("%s: %s", instructions[i], gpu_error_message());
		free(opcode);
	}
}
