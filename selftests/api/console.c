// SPDX-License-Identifier: MIT
/* What kernels print and allocate, and how their failures are explained. */
#include <stdio.h>

#include "selftests/api/fixture.h"

static void *data;

/* The text of the last wait(). */
static char *output, *errors;

static void load(void)
{
	start();
	OK(gpu_module_load_file(context, test_data_path("cpu_kernels.fatbin"), &module));
	data = new_memory(GPU_MEMORY_HOST, 4096);
}

static void launch(const char *name, u32 blocks, u32 threads, u64 value)
{
	OK(LAUNCH(stream, name, SHAPE(blocks, threads), &data, &value));
}

static void print_long_lines(u32 warps)
{
	memset(data, '.', 2000);
	strcpy((char *)data + 2000, "\n");
	launch("print_text", warps, 32, 0);
}

static gpu_status wait(void)
{
	FILE *real_stdout = stdout, *real_stderr = stderr;
	size_t sizes[2];
	gpu_status status;

	free(output);
	free(errors);
	stdout = open_memstream(&output, &sizes[0]);
	stderr = open_memstream(&errors, &sizes[1]);
	status = gpu_context_wait(context);
	fclose(stdout);
	fclose(stderr);
	stdout = real_stdout;
	stderr = real_stderr;
	return status;
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count;
}

#define CHECK_TEXT(got, want)                      \
	do {                                       \
		if (strcmp(got, want) != 0)        \
			FAIL(#got " is: %s", got); \
	} while (0)

TEST(conversions_follow_c)
{
	load();
	launch("print_formats", 1, 1, 0);
	OK(wait());
	CHECK_TEXT(
		output,
		"-1|    2|ff  |-1099511627776|1|+1.50|1.000000e+100|x|text|te|  7|0x10|%|(null)\n");
	CHECK_EQ(*(u64 *)data, 14);
}

TEST(a_bad_conversion_stays_text)
{
	load();
	strcpy(data, "%n %1$s %y %ld %");
	launch("print_text", 1, 1, 5);
	OK(wait());
	CHECK_TEXT(output, "%n %1$s %y 5 %");

	strcpy(data, "%s");
	launch("print_text", 1, 1, 8);
	CHECK_EQ(wait(), GPU_FAULT_ADDRESS);
}

TEST(every_line_arrives_whole_as_the_ring_wraps)
{
	enum {
		LINES = 16384,
		WIDTH = 90
	};

	load();
	for (int round = 0; round < 12; round++) {
		bool seen[LINES] = {};

		launch("print_index", LINES / 64, 64, WIDTH);
		OK(wait());
		CHECK_EQ(strlen(output), LINES * (WIDTH + 1));
		for (int i = 0; i < LINES; i++) {
			unsigned long index = strtoul(output + i * (WIDTH + 1), NULL, 10);

			CHECK(index < LINES && !seen[index]);
			seen[index] = true;
		}
	}
}

TEST(lines_that_do_not_fit_are_counted)
{
	size_t lost;

	load();
	print_long_lines(100);
	OK(wait());
	CHECK(!strncmp(errors, "heddle: ", 8));
	lost = strtoul(errors + 8, NULL, 10);
	CHECK(lost);
	CHECK_EQ(count_lines(output) + lost, 3200);
	launch("print_index", 1, 1, 1);
	OK(wait());
	CHECK_TEXT(output, "0\n");
	CHECK_TEXT(errors, "");
}

TEST(each_thread_reports_its_failed_assertion)
{
	gpu_kernel_info info;

	load();
	OK(gpu_kernel_describe(kernel("assert_below"), context, &info));
	CHECK(!device->runs_machine_code || !info.local_size);
	launch("assert_below", 2, 40, 38);
	CHECK_EQ(wait(), GPU_FAULT_ASSERT);
	CHECK_EQ(count_lines(errors), 4);
	CHECK(strstr(errors, "cpu_kernels.cu:"));
	CHECK(strstr(
		errors,
		": block: [1,0,0], thread: [39,0,0] Assertion `threadIdx.x < value` failed.\n"));
	CHECK(strstr(gpu_error_message(), "assert_below: `threadIdx.x < value` at "));
}

TEST(printing_goes_on_after_more_assertions_than_fit)
{
	load();
	launch("assert_below", 256, 256, 0);
	CHECK_EQ(wait(), GPU_FAULT_ASSERT);
	CHECK(count_lines(errors) > 1000);
	OK(gpu_context_recover(context));
	launch("print_index", 1, 1, 1);
	OK(wait());
	CHECK_TEXT(output, "0\n");
}

TEST(the_heap_runs_out_and_comes_back)
{
	size_t size;

	load();
	OK(gpu_context_set_limit(context, GPU_LIMIT_MALLOC_HEAP, 128 * KiB));
	OK(gpu_context_limit(context, GPU_LIMIT_MALLOC_HEAP, &size));
	CHECK_EQ(size, 128 * KiB);
	launch("use_heap", 1, 64, 1ull << 35);
	launch("use_heap", 1, 64, 8);
	OK(wait());
	CHECK_EQ(*(u64 *)data, 1 + 64);
	EXPECT(gpu_context_set_limit(context, GPU_LIMIT_MALLOC_HEAP, 1 << 20),
	       device->runs_machine_code ? GPU_ERROR_INVALID_VALUE : GPU_OK);
	launch("free_pointer", 1, 1, 4096);
	CHECK_EQ(wait(), GPU_FAULT_KERNEL);
}

TEST(a_fault_tells_its_cause)
{
	load();
	if (device->runs_machine_code)
		test_skip("a real GPU does not tell");
	launch("trap_in_block", 9, 1, 7);
	CHECK_EQ(wait(), GPU_FAULT_KERNEL);
	CHECK(strstr(gpu_error_message(), "trap_in_block: a trap in block [7,0,0]"));
	OK(gpu_context_recover(context));
	launch("recurse", 1, 1, 1 << 30);
	CHECK_EQ(wait(), GPU_FAULT_KERNEL);
	CHECK(strstr(gpu_error_message(), "recurse: a stack overflow"));
}

static size_t set_limit(gpu_limit limit, size_t size)
{
	OK(gpu_context_set_limit(context, limit, size));
	OK(gpu_context_limit(context, limit, &size));
	return size;
}

TEST(the_printf_buffer_can_be_resized)
{
	load();
	CHECK_EQ(set_limit(GPU_LIMIT_PRINTF_BUFFER, 8 << 20), 8 << 20);
	print_long_lines(100);
	OK(wait());
	CHECK_EQ(count_lines(output), 3200);
	CHECK_EQ(set_limit(GPU_LIMIT_PRINTF_BUFFER, 1), 512 << 10);
	print_long_lines(10);
	OK(wait());
	CHECK_EQ(count_lines(output) + strtoul(errors + 8, NULL, 10), 320);
	CHECK(count_lines(output) > 100 && count_lines(output) < 320);
}

/* Thread 0 asks for a byte, and thread 1 for @size. */
static bool malloc_gives(u64 size)
{
	*(u64 *)data = 0;
	launch("use_heap", 1, 2, size - 1);
	OK(wait());
	return *(u64 *)data == 2;
}

TEST(the_heap_has_the_size_that_is_set)
{
	load();
	if (device->runs_machine_code)
		test_skip("a real GPU's heap keeps its size once it is used");
	CHECK(!malloc_gives(3ULL << 30));
	CHECK_EQ(set_limit(GPU_LIMIT_MALLOC_HEAP, 3ULL << 30), 3ULL << 30);
	CHECK(malloc_gives(3ULL << 30));
	CHECK_EQ(set_limit(GPU_LIMIT_MALLOC_HEAP, 100000), 100000);
	CHECK(malloc_gives(99999));
	CHECK(!malloc_gives(200001));
	CHECK_EQ(set_limit(GPU_LIMIT_MALLOC_HEAP, SIZE_MAX), 8ULL << 30);
}
