// SPDX-License-Identifier: MIT
/* Binaries, separate compiling and linking, and SPIR-V. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/opencl/binary.h"
#include "selftests/opencl/program/program.h"

static u8 *binary_of(cl_program program, size_t *size)
{
	u8 *bytes;

	*size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
	bytes = malloc(*size);
	OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(bytes), &bytes, NULL));
	return bytes;
}

static cl_program stored(cl_program program)
{
	size_t size;
	const u8 *bytes = binary_of(program, &size);

	return MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &bytes, NULL);
}

static cl_program compiled(cl_program program, const char *options)
{
	if (clCompileProgram(program, 0, NULL, options, 0, NULL, NULL, NULL, NULL))
		FAIL("%s", log_of(program));
	return program;
}

static cl_program linked(const char *options, cl_program first, cl_program second)
{
	cl_program inputs[] = { first, second };

	return MAKE(clLinkProgram, context, 0, NULL, options, second ? 2 : 1, inputs, NULL, NULL);
}

static char heard[256];

static void hear(const char *message, const void *, size_t, void *)
{
	strncpy(heard, message, sizeof(heard) - 1);
}

static void check_refused(const u8 *bytes, size_t size)
{
	cl_int status = CL_SUCCESS;

	REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &size, &bytes,
		&status);
	CHECK_EQ(status, CL_INVALID_BINARY);
}

TEST(a_binary_runs_unless_it_is_damaged)
{
	cl_program program;
	size_t size;
	u8 *bytes;

	start();
	program = stored(build_program(KERNEL("*out = 42;"), ""));
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	CHECK_EQ(result_of(program), 42);

	bytes = binary_of(program, &size);
	context = MAKE(clCreateContext, NULL, 1, &device, hear, NULL);
	for (size_t i = 1; i < size; i++)
		check_refused(bytes, i);
	for (size_t i = 0; i < size; i++) {
		bytes[i] ^= 1 << i % 8;
		check_refused(bytes, size);
		bytes[i] ^= 1 << i % 8;
	}
	CHECK(strstr(heard, "damaged"));
	((struct binary *)bytes)->version++;
	check_refused(bytes, size);
	CHECK(strstr(heard, "version"));
}

static void check_assembles(const char *ptx)
{
	char path[32],
		*arguments[] = { PTXAS, "-arch=sm_90", "-O0", "-o", "/dev/null", path, NULL };
	FILE *file = tmpfile();
	int status;
	pid_t pid;

	CHECK(file && fputs(ptx, file) >= 0 && !fflush(file));
	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));
	CHECK_EQ(posix_spawn(&pid, PTXAS, NULL, NULL, arguments, environ), 0);
	CHECK_EQ(waitpid(pid, &status, 0), pid);
	CHECK_EQ(status, 0);
	fclose(file);
}

/* The software GPU takes PTX that a card's compiler would refuse. */
TEST(nvidias_assembler_accepts_the_code)
{
	static const char source[] =
		"global atomic_long total; constant char *constant names[] = { \"a\", \"b\" };\n"
		"kernel void images(image1d_buffer_t a, image2d_t b, image2d_array_t c, image3d_t d,\n"
		"		    read_write image2d_t e, write_only image3d_t f, sampler_t s,\n"
		"		    float4 at) {\n"
		"	write_imagef(f, get_image_dim(d), read_imagef(a, 0) + read_imagef(b, s, at.xy) +\n"
		"		     read_imagef(c, s, at) + read_imagef(d, s, at) + read_imagef(e, (int2)0));\n"
		"}\n"
		"kernel __attribute__((reqd_work_group_size(8, 8, 1)))\n"
		"void others(global double *p, local float *l, char2 c) {\n"
		"	size_t i = get_global_id(0);\n"
		"	l[i] = work_group_scan_inclusive_add(pow(l[1], l[2])) + sub_group_reduce_min(+c.x);\n"
		"	p[i] = sin(p[i]) + atomic_fetch_add_explicit(&total, 1, memory_order_seq_cst,\n"
		"						     memory_scope_all_devices);\n"
		"	printf(\"%s %v2hhd\\n\", names[c.y], c);\n"
		"}\n";
	static const char *const options[] = { "-cl-std=CL3.0",
					       "-cl-std=CL3.0 -g -cl-opt-disable" };

	if (access(PTXAS, X_OK))
		test_skip("the toolkit of the build is not here");
	start();
	for (size_t i = 0, size; i < ARRAY_SIZE(options); i++) {
		struct binary *binary = (void *)binary_of(build_program(source, options[i]), &size);

		check_assembles(binary_at(binary, binary->code));
		free(binary);
	}
}

TEST(names_and_arguments_that_ptx_lacks_work)
{
	static const char source[] =
		"struct none {}; constant int WARP_SZ[] = { 1, 20, 300 };\n"
		"__attribute__((noinline)) int inlined_at(int i) { return WARP_SZ[i]; }\n"
		"kernel void plain(global int *out, struct none n) { *out += inlined_at(*out & 1); }\n"
		"kernel void function_name(global int *out, struct none n) { *out += inlined_at(2); }\n"
		"kernel void größe(global int *out, struct none n) { *out *= 2; }\n";
	static const char *const names[] = { "plain", "function_name", "größe" };
	struct binary *binary;
	cl_program program;
	size_t size;
	cl_mem out;

	start();
	program = build_program(source, "");
	out = buffer_of(&(int){ 1 }, sizeof(int));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		cl_kernel kernel = MAKE(clCreateKernel, program, names[i]);

		SET_ARG(kernel, 0, out);
		OK(clSetKernelArg(kernel, 1, 0, &i));
		/* An offset takes the program's other form. */
		OK(clEnqueueNDRangeKernel(queue, kernel, 1, &i, &(size_t){ 1 }, NULL, NO_EVENTS));
	}
	CHECK(buffer_equals(out, (int[]){ 642 }));
	binary = (void *)binary_of(program, &size);
	if (!access(PTXAS, X_OK))
		check_assembles(binary_at(binary, binary->code));
	free(binary);
}

TEST(stored_objects_and_libraries_link)
{
	const char *name = "lib/scale.h";
	cl_program header, user, library;

	start();
	header = from_source("int scale(int x); extern constant int factor;");
	user = from_source("#include \"lib/scale.h\"\n" KERNEL("*out = scale(factor);"));
	OK(clCompileProgram(user, 0, NULL, "", 1, &header, &name, NULL, NULL));
	library = compiled(from_source("constant int factor = 6;\n"
				       "int scale(int x) { return 7 * x * get_global_size(0); }"),
			   "");
	library = linked("-create-library", library, NULL);
	CHECK_EQ(result_of(linked("", stored(user), stored(library))), 42);
}

static void check_link_fails(cl_uint count, const cl_program *inputs, const char *message)
{
	cl_int error;
	cl_program program = clLinkProgram(context, 0, NULL, "", count, inputs, NULL, NULL, &error);

	CHECK_EQ(error, CL_LINK_PROGRAM_FAILURE);
	CHECK(strstr(log_of(program), message));
}

TEST(a_failed_link_names_the_symbol)
{
	cl_program objects[2];

	start();
	objects[0] = compiled(from_source("int absent(void);" KERNEL("*out = absent();")), "");
	objects[1] = objects[0];
	check_link_fails(1, objects, "'absent'");
	check_link_fails(2, objects, "'test'");
}

/* selftests/opencl/program/scale.spvasm */
static cl_program from_spirv(void)
{
	size_t size;
	void *module = test_data("scale.spv", &size);

	return MAKE(clCreateProgramWithIL, context, module, size);
}

TEST(spirv_links_with_source_and_is_specialised)
{
	cl_program factor, program;
	int value = 100;

	start();
	factor = compiled(from_source("void twice(int *x) { *x *= 2; }"), "-cl-std=CL3.0");
	program = from_spirv();
	CHECK_EQ(result_of(linked("", compiled(program, ""), factor)), 2 * (20 + 5) - 1);
	CHECK_EQ(clSetProgramSpecializationConstant(program, 8, 4, &value), CL_INVALID_SPEC_ID);
	CHECK_EQ(clSetProgramSpecializationConstant(program, 7, 2, &value), CL_INVALID_VALUE);
	OK(clSetProgramSpecializationConstant(program, 7, sizeof(value), &value));
	CHECK_EQ(result_of(linked("", compiled(program, ""), factor)), 2 * (20 + 100) - 1);
}

TEST(damaged_spirv_is_refused)
{
	size_t size;
	u32 *module = test_data("scale.spv", &size);
	cl_program program;

	start();
	REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, module, size - 1);
	REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, module + 1, size - 4);
	/* An opcode that does not exist, in place of the last. */
	module[size / 4 - 1] = 0x1fff0;
	program = MAKE(clCreateProgramWithIL, context, module, size);
	CHECK_EQ(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
	CHECK(strstr(log_of(program), "SPIR-V is not valid"));
}
