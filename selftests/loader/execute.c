// SPDX-License-Identifier: MIT
/* What the other tests can only inspect, run on a device: relocated code, banks and stacks. */
#include <gpu/gpu.h>
#include <string.h>

#include "libgpu/loader/image.h"
#include "selftests/harness.h"

#define OK(call)                                                    \
	do {                                                        \
		if ((call) != GPU_OK)                               \
			FAIL("%s: %s", #call, gpu_error_message()); \
	} while (0)

static gpu_context *context;
static gpu_module *module;
static int *io;

static void start(bool needs_machine_code)
{
	const gpu_device_info *info;

	OK(gpu_device_describe(0, &info));
	if (needs_machine_code && !info->runs_machine_code)
		test_skip("the device does not run machine code");
	OK(gpu_context_create(0, &context));
	OK(gpu_alloc(context, GPU_MEMORY_HOST, 2 * sizeof(*io), (void **)&io));
}

static gpu_status run(const char *name, const gpu_shape *shape, void **args)
{
	gpu_kernel *kernel;

	OK(gpu_module_kernel(module, name, &kernel));
	OK(gpu_launch(gpu_context_stream(context), kernel, shape, args));
	return gpu_context_wait(context);
}

static const gpu_shape one_thread = { .grid = { 1 }, .block = { 1 } };

static void check_features(const char *file, bool is_machine_code)
{
	static const struct {
		const char *kernel;
		int in, out;
	} cases[] = {
		{ "variables", 2, 30 + 0 + 20 + 7 + 7 + 1 },
		{ "constant_pointer", 3, 40 },
		{ "shared", 99, 104 },
		{ "calls", 6, 42 },
		{ "recursion", 10, 55 },
		{ "pointers", 4, -4 },
		{ "pointers", 5, 25 },
		{ "jump_table", 0, 100 },
		{ "jump_table", 1, 201 },
		{ "jump_table", 2, 302 },
		{ "jump_table", 3, 400 },
		{ "asserts", 21, 42 },
	};
	static char large[20000] = { [19999] = 77 };

	start(is_machine_code);
	OK(gpu_module_load_file(context, test_data_path(file), &module));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		*io = cases[i].in;
		if (run(cases[i].kernel, &one_thread, (void *[]){ &io }))
			FAIL("%s: %s", cases[i].kernel, gpu_error_message());
		if (*io != cases[i].out)
			FAIL("%s(%d) is %d, not %d", cases[i].kernel, cases[i].in, *io,
			     cases[i].out);
	}
	OK(run("large_params", &one_thread, (void *[]){ &io, large, &(int){ 19999 } }));
	CHECK_EQ(*io, 77);
}

TEST(ptx)
{
	check_features("loader/runnable.fatbin", false);
}

TEST(cubin)
{
	check_features("loader/features.cubin", true);
}

TEST(debug_cubin)
{
	check_features("loader/debug.cubin", true);
}

/* The software GPU runs the PTX that it keeps. */
TEST(cubin_with_line_information)
{
	check_features("loader/lines.cubin", false);
}

TEST(linked_cubin)
{
	check_features("loader/linked.cubin", true);
}

TEST(two_objects)
{
	size_t size;
	const void *objects[] = { test_data("loader/caller.fatbin", &size),
				  test_data("loader/callee.fatbin", &size), NULL };
	struct fatbin_wrapper wrapper = { FATBIN_WRAPPER_MAGIC, FATBIN_LINKED,
					  test_data("loader/pair.fatbin", &size), objects };

	start(false);
	OK(gpu_module_register(&wrapper, 0, &module));
	*io = 14;
	OK(run("caller", &(gpu_shape){ .grid = { 1 }, .block = { 1, 2, 3 } }, (void *[]){ &io }));
	CHECK_EQ(io[1], 42);
}

TEST(a_failed_assert_is_a_fault)
{
	start(false);
	OK(gpu_module_load_file(context, test_data_path("loader/runnable.fatbin"), &module));
	*io = -1;
	CHECK_EQ(run("asserts", &one_thread, (void *[]){ &io }), GPU_FAULT_ASSERT);
	CHECK_EQ(*io, -1);
}
