// SPDX-License-Identifier: MIT
/* What passes between the driver and a kernel: arguments, variables, ids and printed text. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/opencl/correction.h"
#include "selftests/opencl/program/program.h"

TEST(arguments_of_every_shape_arrive)
{
	static const char source[] =
		"struct mixed { char c; double d; short s[3]; };\n"
		"kernel void test(char c, global long *out, uchar3 v, struct mixed m, local int *a,\n"
		"		  short s, double16 wide, constant int *table, local long *b) {\n"
		"	local int own;\n"
		"	volatile local int *first = a, *second = &own;\n"
		"	*first = 1, *b = 2, *second = 3;\n"
		"	long8 all = (long8)(c, v.z, m.d, m.s[*table], s, wide.sf, *table,\n"
		"			    *first * 100 + *b * 10 + *second);\n"
		"	vstore8(all, 0, out);\n"
		"}";
	struct {
		cl_char c;
		cl_double d;
		cl_short s[3];
	} mixed = { 1, 4, { 0, 0, -5 } };
	cl_long want[8] = { -2, 3, 4, -5, -6, 7, 2, 123 };
	cl_double16 wide = { .s[15] = 7 };
	cl_uchar3 narrow = { { 1, 2, 3 } };
	cl_mem out, table;
	cl_kernel kernel;

	start();
	kernel = build_kernel(source, "");
	out = buffer_of((cl_long[8]){}, sizeof(want));
	table = buffer_of(&(int){ 2 }, sizeof(int));
	SET_ARG(kernel, 0, (cl_char){ -2 });
	SET_ARG(kernel, 1, out);
	SET_ARG(kernel, 2, narrow);
	SET_ARG(kernel, 3, mixed);
	OK(clSetKernelArg(kernel, 4, sizeof(cl_int), NULL));
	SET_ARG(kernel, 5, (cl_short){ -6 });
	SET_ARG(kernel, 6, wide);
	SET_ARG(kernel, 7, table);
	OK(clSetKernelArg(kernel, 8, sizeof(cl_long), NULL));
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	CHECK(buffer_equals(out, want));
}

TEST(pairs_of_bytes_are_passed_and_returned)
{
	static const char source[] =
		"struct box { char2 c; };\n"
		"__attribute__((noinline)) struct box swap(char2 c) { return (struct box){ c.yx }; }\n"
		"kernel void test(char2 c, char after, global int2 *out) {\n"
		"	*out = convert_int2(swap(c).c) * after;\n"
		"}";
	cl_char2 pair = { { 5, -7 } };
	cl_kernel kernel;
	cl_mem out;

	start();
	kernel = build_kernel(source, "");
	out = buffer_of((int[2]){}, sizeof(cl_int2));
	SET_ARG(kernel, 0, pair);
	SET_ARG(kernel, 1, (cl_char){ 3 });
	SET_ARG(kernel, 2, out);
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	CHECK(buffer_equals(out, (int[]){ -21, 15 }));
}

TEST(pairs_of_shorts_are_compared)
{
	static const char source[] =
		"kernel void test(global ushort2 *p) { p[0] = as_ushort2(p[0] <= p[1]); }";
	cl_kernel kernel;
	cl_mem pairs;

	start();
	kernel = build_kernel(source, "");
	pairs = buffer_of((u16[]){ 1, 40000, 2, 3 }, 8);
	SET_ARG(kernel, 0, pairs);
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	CHECK(buffer_equals(pairs, (u16[]){ 0xffff, 0, 2, 3 }));
}

TEST(sixteen_bytes_are_loaded_from_any_address)
{
	static const char source[] = "kernel void test(global uchar16 *p, int skip) {\n"
				     "	uchar16 copy[2] = { p[0], p[1] };\n"
				     "	p[0] = vload16(0, (private uchar *)copy + skip);\n"
				     "	p[1] = vload16(2, (global uchar *)p + skip);\n"
				     "}\n";
	u8 *want = random_bytes(64, 1);
	cl_kernel kernel;
	cl_mem bytes;

	start();
	kernel = build_kernel(source, "");
	bytes = buffer_of(want, 64);
	SET_ARG(kernel, 0, bytes);
	SET_ARG(kernel, 1, (int){ 3 });
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	memmove(want, want + 3, 16);
	memmove(want + 16, want + 35, 16);
	CHECK(buffer_equals(bytes, want));
}

TEST(barriers_pass_writes_through_restrict_pointers)
{
	static const char source[] =
		"int twice(local int *restrict p, int i) {\n"
		"	p[i] = i;\n"
		"	barrier(CLK_LOCAL_MEM_FENCE);\n"
		"	int before = p[1];\n"
		"	barrier(CLK_LOCAL_MEM_FENCE);\n"
		"	if (i == 1) p[1] = 20;\n"
		"	barrier(CLK_LOCAL_MEM_FENCE);\n"
		"	return before + p[1];\n"
		"}\n"
		"kernel void test(global int *restrict out, local int *p) {\n"
		"	int i = get_global_id(0), before = out[2], sum = twice(p, i);\n"
		"	barrier(CLK_GLOBAL_MEM_FENCE);\n"
		"	if (i == 1) out[2] = 300;\n"
		"	barrier(CLK_GLOBAL_MEM_FENCE);\n"
		"	out[i] = before + out[2] + sum;\n"
		"}\n";
	cl_kernel kernel;
	cl_mem out;

	start();
	kernel = build_kernel(source, "");
	out = buffer_of((int[]){ 0, 0, 4000 }, sizeof(int[3]));
	SET_ARG(kernel, 0, out);
	OK(clSetKernelArg(kernel, 1, sizeof(int[2]), NULL));
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ 2 }, &(size_t){ 2 },
				  NO_EVENTS));
	CHECK(buffer_equals(out, (int[]){ 4321, 4321, 300 }));
}

TEST(variables_last_between_launches_and_belong_to_one_program)
{
	static const char source[] =
		"global int count = 10; global int *global at = &count;\n" KERNEL("*out = ++*at;");
	cl_program program;
	cl_kernel kernel;
	cl_mem out;

	start();
	program = build_program(source, "-cl-std=CL3.0");
	CHECK_EQ(result_of(program), 11);
	CHECK_EQ(result_of(build_program(source, "-cl-std=CL3.0")), 11);
	kernel = MAKE(clCreateKernel, program, "test");
	out = buffer_of(&(int){ 0 }, sizeof(int));
	SET_ARG(kernel, 0, out);
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, &(size_t){ 5 }, &(size_t){ 1 }, NULL,
				  NO_EVENTS));
	CHECK_EQ(result_of(program), 13);
	CHECK_EQ(INFO(size_t, clGetProgramBuildInfo, program, device,
		      CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE),
		 12);
}

TEST(the_largest_group_runs_with_an_offset_beyond_32_bits)
{
	static const char source[] =
		"kernel void other(void) {}\n"
		"__attribute__((noinline)) size_t id(int d) { return get_global_id(d); }\n"
		"kernel void test(global ulong *out) { out[get_local_id(0)] = id(get_work_dim() - 1); }";
	size_t offset = 0xffffff00, size;
	cl_kernel kernel;
	cl_ulong *ids;
	cl_mem out;

	start();
	kernel = build_kernel(source, "");
	size = INFO(size_t, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE);
	out = MAKE(clCreateBuffer, context, 0, size * sizeof(*ids), NULL);
	SET_ARG(kernel, 0, out);
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &size, &size, NO_EVENTS));
	ids = read_buffer(out);
	for (size_t i = 0; i < size; i++)
		CHECK_EQ(ids[i], offset + i);
}

TEST(printf_knows_vectors)
{
	static const char source[] =
		"void say(constant char *format, int x) { printf(format, (int2)(x, -x)); }\n" KERNEL(
			"say(\"%v2hld \", 3);"
			"*out = printf(\"%#v3hhx %5.1v2hlf %v2ld %s %c 100%%\\n\", (uchar3)(1, 2, 255),"
			"	       (float2)(0.5f, -2), (long2)(1L << 40, -1), \"text\", 'c');");
	int saved = dup(STDOUT_FILENO), result;
	FILE *file = tmpfile();
	char text[128] = "";

	start();
	fflush(stdout);
	CHECK(saved >= 0 && file && dup2(fileno(file), STDOUT_FILENO) >= 0);
	result = result_of(build_program(source, ""));
	OK(clFinish(queue));
	fflush(stdout);
	dup2(saved, STDOUT_FILENO);
	CHECK_EQ(result, 0);
	CHECK(pread(fileno(file), text, sizeof(text) - 1, 0) > 0);
	fclose(file);
	if (strcmp(text, "3,-3 0x1,0x2,0xff   0.5, -2.0 1099511627776,-1 text c 100%\n") != 0)
		FAIL("it printed %s", text);
}

/* The compiler comes to this process as an orphan. Each kernel needs every correction. */
TEST(many_kernels_take_memory_in_proportion)
{
	struct rusage usage;
	char *source;
	size_t size;
	FILE *to = open_memstream(&source, &size);

	fputs("__attribute__((const)) ulong __heddle_correction(uint);\n", to);
	for (int i = 0; i < 1200; i++) {
		fprintf(to, "kernel void k%d(global ulong *out) { *out = 0", i);
		for (int which = 0; which < CORRECTIONS; which++)
			fprintf(to, " ^ __heddle_correction(%d)", which);
		fputs("; }\n", to);
	}
	CHECK(!fclose(to));
	CHECK(!setenv("XDG_CACHE_HOME", "/dev/null", 1) && !prctl(PR_SET_CHILD_SUBREAPER, 1));
	start();
	build_program(source, "");
	OK(clUnloadPlatformCompiler(platform));
	CHECK(wait3(NULL, 0, &usage) > 0);
	CHECK(usage.ru_maxrss * KiB < 170 * MiB);
}
