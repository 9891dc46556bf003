// SPDX-License-Identifier: MIT
/* Source as people save it, build options, the log, and the cache. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "selftests/opencl/program/program.h"

#define MARK "\xef\xbb\xbf"

cl_program from_source(const char *source)
{
	return MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
}

const char *log_of(cl_program program)
{
	static char log[16 * KiB];

	OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL));
	return log;
}

int result_of(cl_program program)
{
	cl_kernel kernel = MAKE(clCreateKernel, program, "test");
	int result = -1;
	cl_mem out = buffer_of(&result, sizeof(result));

	SET_ARG(kernel, 0, out);
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(result), &result, NO_EVENTS));
	OK(clReleaseKernel(kernel));
	return result;
}

static int run(const char *source, const char *options)
{
	return result_of(build_program(source, options));
}

static void fails_with(const char *source, const char *options, cl_int error, const char *message)
{
	cl_program program = from_source(source);

	CHECK_EQ(clBuildProgram(program, 0, NULL, options, NULL, NULL), error);
	if (!strstr(log_of(program), message))
		FAIL("the log lacks \"%s\": %s", message, log_of(program));
	REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "test");
}

static char scratch[] = "/tmp/heddle-test-XXXXXX";

static int remove_one(const char *path, const struct stat *, int, struct FTW *)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void enter_scratch(void)
{
	CHECK(mkdtemp(scratch) && !chdir(scratch) && !setenv("XDG_CACHE_HOME", scratch, 1));
	CHECK(!mkdir("first", 0700) && !mkdir("my headers", 0700));
}

static void save(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	CHECK(file && fputs(text, file) >= 0 && !fclose(file));
}

TEST(marks_and_crlf_change_nothing)
{
	const char *files[] = { MARK "#define A 4 \\\r\n * 10 // first\r\n",
				MARK "#define B 2\r\n" MARK KERNEL("*out = A + B;") };
	cl_program program;

	start();
	program = MAKE(clCreateProgramWithSource, context, 2, files, NULL);
	OK(clBuildProgram(program, 0, NULL, "-Werror\r\n", NULL, NULL));
	CHECK_EQ(result_of(program), 42);
}

TEST(the_log_has_the_users_lines)
{
	start();
	fails_with(MARK "\r\n\r\n" KERNEL("*out = missing;"), "", CL_BUILD_PROGRAM_FAILURE,
		   "<source>:3:44: error: use of undeclared identifier 'missing'");
	fails_with("int f(int);" KERNEL("*out = f(1);"), "", CL_BUILD_PROGRAM_FAILURE,
		   "'f' is used but not defined");
	fails_with(KERNEL("__asm__(\"nonsense;\");"), "", CL_BUILD_PROGRAM_FAILURE, "error");
	/* The second is from the cache. */
	for (int i = 0; i < 2; i++)
		CHECK(strstr(log_of(build_program("\n#warning careful\n", "")), "<source>:2:2"));
}

TEST(options_are_obeyed_or_refused)
{
	start();
	CHECK_EQ(run(KERNEL("*out = A + B + sizeof(C);"), "-D A=\"1 + 2\" -DB='a' -DC=\\\"xy\\\""),
		 3 + 'a' + 3);
	CHECK_EQ(run(KERNEL("*out = sizeof(1.0) + __OPENCL_C_VERSION__;"),
		     "-cl-single-precision-constant -cl-std=CL3.0 -g -cl-opt-disable"),
		 304);
	fails_with("#warning careful", "-Werror", CL_BUILD_PROGRAM_FAILURE, "careful");
	fails_with("", "-load evil.so", CL_INVALID_BUILD_OPTIONS, "'-load' is not an option");
	fails_with("", "-I \"open", CL_INVALID_BUILD_OPTIONS, "no end");
	fails_with("", "-D", CL_INVALID_BUILD_OPTIONS, "needs a value");
}

TEST(include_paths_may_have_spaces)
{
	static const char *const forms[] = { "-I \"my headers\"", "-I'my headers' -w",
					     "-Imy\\ headers", "-I my headers -w" };

	enter_scratch();
	start();
	save("my headers/value.h", MARK "#define VALUE 7\r\n");
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		CHECK_EQ(run("#include <value.h>\n" KERNEL("*out = VALUE;"), forms[i]), 7);
	remove_scratch();
}

TEST(the_cache_follows_included_files)
{
	static const char source[] = "#include \"value.h\"\n" KERNEL("*out = VALUE;");
	static const char options[] = "-I later -I first -I \"my headers\"";

	enter_scratch();
	start();
	save("my headers/value.h", "#define VALUE 1");
	CHECK_EQ(run(source, options), 1);
	save("my headers/value.h", "#define VALUE 2");
	CHECK_EQ(run(source, options), 2);
	save("first/value.h", "#define VALUE 3");
	CHECK_EQ(run(source, options), 3);
	CHECK(!mkdir("later", 0700));
	save("later/value.h", "#define VALUE 4");
	CHECK_EQ(run(source, options), 4);
	CHECK(!chdir("first"));
	CHECK_EQ(run(source, options), 3);
	CHECK(!remove("value.h"));
	fails_with(source, options, CL_BUILD_PROGRAM_FAILURE, "'value.h' file not found");
	remove_scratch();
}

static int lowest_free_descriptor(void)
{
	int lowest = dup(STDOUT_FILENO);

	close(lowest);
	return lowest;
}

/* Each compiler that is started leaves a socket open. */
static bool starts_compiler(const char *source)
{
	int before;

	OK(clUnloadPlatformCompiler(platform));
	before = lowest_free_descriptor();
	OK(clCompileProgram(from_source(source), 0, NULL, "", 0, NULL, NULL, NULL, NULL));
	return lowest_free_descriptor() != before;
}

TEST(a_cached_program_starts_no_compiler)
{
	enter_scratch();
	start();
	CHECK(starts_compiler(KERNEL("*out = 1;")));
	CHECK(!starts_compiler(KERNEL("*out = 1;")));
	for (int i = 0; i < 2; i++)
		CHECK(starts_compiler(KERNEL("*out = __TIME__[7];")));
	remove_scratch();
}

TEST(a_crash_of_the_compiler_fails_only_its_build)
{
	start();
	fails_with("#pragma clang __debug crash\n", "", CL_BUILD_PROGRAM_FAILURE, "crashed");
	CHECK_EQ(run(KERNEL("*out = __TIME__[2];"), ""), ':');
}

TEST(source_is_not_taken_for_cuda)
{
	start();
	CHECK_EQ(run("#ifdef __CUDA_ARCH__\n__device__\n#endif\n" KERNEL("*out = 1;"), ""), 1);
}

TEST(tables_may_hold_pointers)
{
	start();
	CHECK_EQ(run("constant char *constant names[] = { \"a\", \"b\", \"c\" };\n" KERNEL(
			     "*out = names[*out + 2][0];"),
		     ""),
		 'b');
}

TEST(long_longs_are_converted)
{
	start();
	CHECK_EQ(run(KERNEL("*out = (long long)(*out * 0x1p80f) >> 79;"), ""), -2);
	CHECK_EQ(run(KERNEL("*out = *out * (3LL << 70) / 0x1p69;"), ""), -6);
}

TEST(programs_may_use_any_name)
{
	start();
	CHECK_EQ(run("kernel void turns_per_radian(void) {}\n"
		     "kernel void add(global int *out) { *out = 1000 * sin(*out * -1e20f); }\n"
		     "inline int memcpy(int x) { return x + 1; }\n" KERNEL(
			     "add(out); *out = memcpy(*out);"),
		     ""),
		 657);
}
