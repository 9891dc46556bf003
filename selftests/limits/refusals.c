// SPDX-License-Identifier: MIT
/* The limits in docs/limits.md: what is just within one works, and what is past it is told so. */
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "selftests/limits/capped.h"

#define MEMORY (1000 * MiB) /* too little for one copy of the largest module */
#define SECONDS 5

#define STORE(value) "ld.param.u64 d, [p]; st.global.u32 [d], " value ";"
#define ENTRY ".entry k(.param .u64 p) { .reg .b64 d; .reg .b32 r; .reg .pred q;\n"

static void repeat(FILE *to, const char *text, unsigned int count)
{
	while (count--)
		fputs(text, to);
}

TEST(a_module_of_more_than_1_gib)
{
	int file = memfd_create("module", 0);
	char path[32];
	void *image;

	start_capped(MEMORY, SECONDS);
	CHECK(!ftruncate(file, GiB + 1));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	REFUSED(gpu_module_load_file(context, path, &module), GPU_ERROR_INVALID_IMAGE, "1 GiB");
	image = mmap(NULL, GiB + 1, PROT_READ, MAP_SHARED, file, 0);
	REFUSED(gpu_module_load(context, image, GiB + 1, &module), GPU_ERROR_INVALID_IMAGE,
		"1 GiB");
}

/* A fat binary with one entry: @size bytes of PTX, nearly all spaces, that claims to be @claim. */
static gpu_status load_packed(size_t size, u64 claim)
{
	static struct {
		u32 magic;
		u16 version, header_size;
		u64 entries_size;
		u32 kind, entry_size;
		u64 payload_size;
		u32 packed_size, unused0[2], sm_version;
		u64 unused1, flags, unused2, unpacked_size;
		char payload[64 * KiB];
	} image = { 0xba55ed50,	    1, 16, .kind = 1, .entry_size = 64, .sm_version = 90,
		    .flags = 0x8000 };
	static const char kernel[] = PTX_HEAD ENTRY STORE("7") "}";
	char *text = malloc(size);

	CHECK(text);
	memcpy(memset(text, ' ', size), kernel, sizeof(kernel) - 1);
	image.payload_size = ZSTD_compress(image.payload, sizeof(image.payload), text, size, 1);
	free(text);
	image.packed_size = image.payload_size;
	image.entries_size = image.entry_size + image.payload_size;
	image.unpacked_size = claim;
	return gpu_module_load(context, &image, sizeof(image), &module);
}

TEST(code_that_unpacks_to_more_than_1_gib)
{
	start_capped(MEMORY, SECONDS);
	REFUSED(load_packed(KiB, GiB + 1), GPU_ERROR_INVALID_IMAGE, "unpacks to more than 1 GiB");
	REFUSED(load_packed(MiB, KiB), GPU_ERROR_INVALID_IMAGE, "cannot be decompressed");
	REFUSED(load_packed(KiB, GiB), GPU_ERROR_OUT_OF_MEMORY, "out of host memory");
	OK(load_packed(MiB, MiB));
	CHECK_EQ(result_of("k"), 7);
}

TEST(more_than_256_mib_of_ptx)
{
	start_capped(2 * MEMORY, 2 * SECONDS);
	REFUSED(load_packed(256 * MiB, 256 * MiB), GPU_ERROR_NOT_SUPPORTED, "at most 256 MiB");
}

static gpu_status load_nested(const char *before, const char *open, const char *inner,
			      const char *close, const char *after, unsigned int depth)
{
	FILE *to = ptx_begin();

	fprintf(to, ENTRY "%s", before);
	repeat(to, open, depth);
	fputs(inner, to);
	repeat(to, close, depth);
	fprintf(to, "%s }", after);
	return ptx_load(to);
}

TEST(nested_braces_and_expressions)
{
	start_capped(MEMORY, SECONDS);
	OK(load_nested("", "{", STORE("1"), "}", "", 63));
	CHECK_EQ(result_of("k"), 1);
	REFUSED(load_nested("", "{", "", "}", "", 1000000), GPU_ERROR_INVALID_PTX, "limit is 64");
	OK(load_nested("mov.b32 r, ", "(", "2", ")", ";" STORE("r"), 60));
	CHECK_EQ(result_of("k"), 2);
	REFUSED(load_nested("mov.b32 r, ", "(", "2", ")", ";", 1000000), GPU_ERROR_INVALID_PTX,
		"limit is 64");
}

static gpu_status load_calls(unsigned int depth)
{
	FILE *to = ptx_begin();

	fputs(".global .u32 seen; .func f1() { st.global.u32 [seen], 3; }\n", to);
	for (unsigned int i = 2; i <= depth; i++)
		fprintf(to, ".func f%u() { call f%u; }\n", i, i - 1);
	fprintf(to, ENTRY "call f%u; ld.global.u32 r, [seen];" STORE("r") "}", depth);
	return ptx_load(to);
}

TEST(nested_calls)
{
	start_capped(MEMORY, SECONDS);
	OK(load_calls(255));
	CHECK_EQ(result_of("k"), 3);
	REFUSED(load_calls(10000), GPU_ERROR_NOT_SUPPORTED, "limit is 256");
}

/* The function and its result are operands too. */
static gpu_status load_arguments(unsigned int count)
{
	FILE *to = ptx_begin();

	fputs(".func (.reg .b32 last) f(.reg .b32 a1", to);
	for (unsigned int i = 2; i <= count; i++)
		fprintf(to, ", .reg .b32 a%u", i);
	fprintf(to, ") { mov.b32 last, a%u; }" ENTRY "call (r), f, (1", count);
	for (unsigned int i = 2; i <= count; i++)
		fprintf(to, ", %u", i);
	fputs(");" STORE("r") "}", to);
	return ptx_load(to);
}

TEST(arguments_of_a_call)
{
	start_capped(MEMORY, SECONDS);
	OK(load_arguments(253));
	CHECK_EQ(result_of("k"), 253);
	REFUSED(load_arguments(254), GPU_ERROR_INVALID_PTX, "limit is 255");
}

static gpu_status load_stack(unsigned int size)
{
	FILE *to = ptx_begin();

	fprintf(to,
		ENTRY ".local .align 4 .b8 a[%u]; st.local.u32 [a + %u], 4;"
		      "ld.local.u32 r, [a + %u];" STORE("r") "}",
		size, size - 4, size - 4);
	return ptx_load(to);
}

TEST(stack)
{
	u32 *result = NULL;

	start_capped(MEMORY, SECONDS);
	OK(load_stack(512 * KiB));
	CHECK_EQ(result_of("k"), 4);
	OK(load_stack(512 * KiB + 4));
	REFUSED(LAUNCH(stream, "k", SHAPE(1, 1), &result), GPU_ERROR_NOT_SUPPORTED,
		"limit is 512 KiB");
}

static gpu_status run_loops(unsigned int depth)
{
	FILE *to = ptx_begin();
	u32 *result = new_memory(GPU_MEMORY_DEVICE, sizeof(*result));
	gpu_status status;

	fputs(ENTRY "ld.param.u64 d, [p];", to);
	for (unsigned int i = 0; i < depth; i++)
		fprintf(to, "L%u: red.global.add.u32 [d], 1;\n", i);
	for (unsigned int i = depth; i--;)
		fprintf(to, "ld.global.u32 r, [d]; setp.eq.u32 q, r, 0; @q bra L%u;\n", i);
	fputs("}", to);
	OK(ptx_load(to));
	status = LAUNCH(stream, "k", SHAPE(1, 1), &result) ?: gpu_stream_wait(stream);
	CHECK(status || read_word(stream, result) == depth);
	return status;
}

TEST(nested_loops)
{
	start_capped(MEMORY, 2 * SECONDS);
	OK(run_loops(100));
	CHECK(run_loops(1000) && strstr(gpu_error_message(), "limit is 100"));
}

TEST(long_names_and_large_initial_values)
{
	FILE *to;

	start_capped(MEMORY, SECONDS);
	to = ptx_begin();
	fputs(".entry ", to);
	repeat(to, "k", 65536);
	REFUSED(ptx_load(to), GPU_ERROR_INVALID_PTX, "limit is 65535");
	to = ptx_begin();
	fputs(".global .b8 rows[2][1 << 38] = { { 1 }, { 2 } };", to);
	REFUSED(ptx_load(to), GPU_ERROR_INVALID_PTX, "at most 64 MiB");
}

static gpu_status load_parameters(unsigned int size)
{
	FILE *to = ptx_begin();

	fprintf(to,
		".entry k(.param .u64 p, .param .b8 more[%u]) { .reg .b64 d; .reg .b32 r;"
		"ld.param.u8 r, [more + %u];" STORE("r") "}",
		size - 8, size - 9);
	return ptx_load(to);
}

TEST(parameters)
{
	static u8 more[32764 - 8] = { [sizeof(more) - 1] = 9 };
	u32 *result;

	start_capped(MEMORY, SECONDS);
	OK(load_parameters(32764));
	result = new_memory(GPU_MEMORY_DEVICE, sizeof(*result));
	OK(LAUNCH(stream, "k", SHAPE(1, 1), &result, more));
	CHECK_EQ(read_word(stream, result), 9);
	REFUSED(load_parameters(32765), GPU_ERROR_INVALID_PTX, "exceed 32764 bytes");
}

TEST(streams)
{
	gpu_stream *last;

	start_capped(MEMORY, 2 * SECONDS);
	/* The context has one of its own. */
	for (unsigned int count = 1; count < 1 << 20; count++)
		last = new_stream(0);
	REFUSED(gpu_stream_create(context, 0, &stream), GPU_ERROR_OUT_OF_MEMORY,
		"at most 1048576 streams");
	OK(gpu_stream_destroy(last));
	stream = new_stream(0);
	CHECK_EQ(read_word(stream, new_memory(GPU_MEMORY_DEVICE, sizeof(u32))), 0);
}

/* What the program prints there must fail, as it did before, and reach no file of Heddle's. */
TEST(standard_descriptors_that_are_closed_stay_unused)
{
	close(STDIN_FILENO);
	close(STDERR_FILENO);
	start_capped(MEMORY, SECONDS);
	CHECK(fcntl(STDIN_FILENO, F_GETFL) & fcntl(STDERR_FILENO, F_GETFL) & O_PATH);
	CHECK(write(STDERR_FILENO, "a message", 8) < 0);
	CHECK_EQ(read_word(stream, new_memory(GPU_MEMORY_DEVICE, sizeof(u32))), 0);
}
