// SPDX-License-Identifier: MIT
#include "selftests/opencl/support.h"

/* Each work-item adds a hash of all that it knows of itself to its own place. */
static const char identify[] =
	"kernel void test(global uint *out) {\n"
	"	size_t at = 0;\n"
	"	uint hash = get_work_dim();\n"
	"	for (int d = 2; d >= 0; d--) {\n"
	"		at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);\n"
	"		hash = hash * 31 + get_global_id(d);\n"
	"		hash = hash * 31 + get_local_id(d);\n"
	"		hash = hash * 31 + get_local_size(d);\n"
	"		hash = hash * 31 + get_group_id(d);\n"
	"		hash = hash * 31 + get_num_groups(d);\n"
	"	}\n"
	"	out[at] += hash;\n"
	"}\n";

static const char add[] = "kernel void test(global int *out, int step) {\n"
			  "	out[get_global_id(0) + get_global_size(0) * (get_global_id(1) +\n"
			  "	    get_global_size(1) * get_global_id(2))] += step;\n"
			  "}\n";

struct range {
	cl_uint dimensions;
	size_t offset[3], global[3], local[3];
};

static cl_mem zeros(size_t words)
{
	void *contents = calloc(words, sizeof(u32));
	cl_mem buffer = buffer_of(contents, words * sizeof(u32));

	free(contents);
	return buffer;
}

static void check_range(cl_kernel kernel, struct range range)
{
	const size_t *global = range.global, *local = range.local;
	size_t count = global[0] * global[1] * global[2];
	cl_mem out = zeros(count);
	u32 *got;

	SET_ARG(kernel, 0, out);
	OK(clEnqueueNDRangeKernel(queue, kernel, range.dimensions, range.offset, global, local,
				  NO_EVENTS));
	got = read_buffer(out);
	for (size_t i = 0; i < count; i++) {
		size_t id[] = { i % global[0], i / global[0] % global[1],
				i / global[0] / global[1] };
		u32 hash = range.dimensions;

		for (int d = 2; d >= 0; d--) {
			size_t group = id[d] / local[d];

			hash = hash * 31 + id[d] + range.offset[d];
			hash = hash * 31 + id[d] % local[d];
			hash = hash * 31 + min_u64(local[d], global[d] - group * local[d]);
			hash = hash * 31 + group;
			hash = hash * 31 + div_round_up(global[d], local[d]);
		}
		CHECK_EQ(got[i], hash);
	}
	free(got);
}

TEST(ranges_with_offsets_and_more_groups_than_a_grid)
{
	cl_kernel kernel;

	start();
	kernel = build_kernel(identify, "");
	check_range(kernel, (struct range){ 1, { 0 }, { 640, 1, 1 }, { 64, 1, 1 } });
	check_range(kernel, (struct range){ 3, { 5, 1L << 33, 7 }, { 12, 6, 4 }, { 4, 3, 2 } });
	check_range(kernel, (struct range){ 2, { 0 }, { 2, 140000, 1 }, { 2, 1, 1 } });
	check_range(kernel, (struct range){ 3, { 0, 0, 3 }, { 1, 1, 132000 }, { 1, 1, 2 } });
}

TEST(non_uniform_work_groups)
{
	cl_kernel kernel;

	start();
	if (!INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT))
		test_skip("the device has only uniform work-groups");
	kernel = build_kernel(identify, "-cl-std=CL3.0");
	check_range(kernel, (struct range){ 1, { 0 }, { 1000, 1, 1 }, { 64, 1, 1 } });
	check_range(kernel, (struct range){ 1, { 9 }, { 10, 1, 1 }, { 64, 1, 1 } });
	check_range(kernel, (struct range){ 3, { 1, 2, 3 }, { 13, 7, 5 }, { 4, 3, 2 } });
}

TEST(a_default_local_size_covers_any_range_once)
{
	const size_t shapes[][3] = { { 1, 1, 1 },     { 65537, 1, 1 }, { 100000, 1, 1 },
				     { 3, 1009, 1 },  { 1, 1, 4096 },  { 509, 3, 2 },
				     { 128, 96, 10 }, { 17, 19, 23 } };

	start();
	for (int modern = 0; modern < 2; modern++) {
		cl_kernel kernel = build_kernel(add, modern ? "-cl-std=CL3.0" : "");

		SET_ARG(kernel, 1, (int){ 1 });
		for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
			size_t count = shapes[i][0] * shapes[i][1] * shapes[i][2];
			cl_mem out = zeros(count + 1);
			u32 *got;

			SET_ARG(kernel, 0, out);
			OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, shapes[i], NULL,
						  NO_EVENTS));
			got = read_buffer(out);
			for (size_t j = 0; j <= count; j++)
				CHECK_EQ(got[j], j < count);
			free(got);
		}
	}
}

TEST(arguments_of_each_kind)
{
	struct {
		char c;
		cl_long l;
	} pair = { 3, 40 };
	cl_mem out, table;
	cl_kernel kernel;

	start();
	kernel = build_kernel(
		"struct pair { char c; long l; };\n"
		"kernel void test(global int *out, char c, local char *bytes, float4 v,\n"
		"		 local int4 *wide, struct pair p, constant int *table, global int *none) {\n"
		"	int i = get_local_id(0);\n"
		"	bytes[i] = c + i;\n"
		"	wide[i] = p.c + (int)p.l + i;\n"
		"	barrier(CLK_LOCAL_MEM_FENCE);\n"
		"	out[i] = bytes[2 - i] + wide[2 - i].w + (int)v.z + table[i] + 10000 * !none;\n"
		"}\n",
		"");
	out = zeros(3);
	table = buffer_of((int[]){ 1000, 2000, 3000 }, sizeof(int[3]));
	SET_ARG(kernel, 0, out);
	SET_ARG(kernel, 1, (char){ 5 });
	OK(clSetKernelArg(kernel, 2, 3, NULL));
	SET_ARG(kernel, 3, ((cl_float4){ { 0, 0, 100, 0 } }));
	OK(clSetKernelArg(kernel, 4, 3 * sizeof(cl_int4), NULL));
	SET_ARG(kernel, 5, pair);
	SET_ARG(kernel, 6, table);
	CHECK_EQ(clEnqueueTask(queue, kernel, NO_EVENTS), CL_INVALID_KERNEL_ARGS);
	OK(clSetKernelArg(kernel, 7, sizeof(cl_mem), NULL));
	CHECK(INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE) >=
	      51);
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ 3 }, &(size_t){ 3 },
				  NO_EVENTS));
	CHECK(buffer_equals(out, (int[]){ 11152, 12150, 13148 }));
}

TEST(a_held_launch_keeps_its_arguments_and_its_kernel)
{
	cl_kernel kernel, clone;
	cl_mem first, second;
	cl_event gate;

	start();
	kernel = build_kernel(add, "");
	gate = MAKE(clCreateUserEvent, context);
	first = zeros(1);
	second = zeros(1);
	SET_ARG(kernel, 0, first);
	SET_ARG(kernel, 1, (int){ 1 });
	OK(clEnqueueTask(queue, kernel, 1, &gate, NULL));
	clone = MAKE(clCloneKernel, kernel);
	SET_ARG(kernel, 0, second);
	SET_ARG(kernel, 1, (int){ 20 });
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	OK(clEnqueueTask(queue, clone, NO_EVENTS));
	OK(clReleaseKernel(kernel));
	OK(clReleaseKernel(clone));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	CHECK(buffer_equals(first, &(int){ 2 }) && buffer_equals(second, &(int){ 20 }));
}

TEST(bad_kernel_calls)
{
	size_t global[] = { 100, 1, 1, 1 }, huge[] = { 1 << 20 };
	cl_kernel kernel;
	cl_mem out;

	start();
	kernel = build_kernel(add, "");
	out = zeros(100);
	REFUSED(CL_INVALID_KERNEL_NAME, clCreateKernel,
		INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), "absent");
	CHECK_EQ(clSetKernelArg(kernel, 2, sizeof(int), global), CL_INVALID_ARG_INDEX);
	CHECK_EQ(clSetKernelArg(kernel, 1, sizeof(long), global), CL_INVALID_ARG_SIZE);
	CHECK_EQ(clSetKernelArg(kernel, 1, sizeof(int), NULL), CL_INVALID_ARG_VALUE);
	SET_ARG(kernel, 0, out);
	SET_ARG(kernel, 1, (int){ 1 });
	CHECK_EQ(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, global, NULL, NO_EVENTS),
		 CL_INVALID_WORK_DIMENSION);
	CHECK_EQ(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, global, &(size_t){ 7 }, NO_EVENTS),
		 CL_INVALID_WORK_GROUP_SIZE);
	CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, huge, huge, NO_EVENTS));
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ 0 }, NULL, NO_EVENTS));
	CHECK(buffer_equals(out, (int[100]){ 0 }));
}

static atomic_int freed;

static void free_svm(__unused cl_command_queue on, cl_uint count, void **pointers, void *data)
{
	CHECK(count == 1 && *pointers == data);
	clSVMFree(context, data);
	freed++;
}

TEST(shared_virtual_memory_holds_pointers)
{
	struct node {
		struct node *next;
		cl_long value;
	} *nodes;
	cl_long sum = 0;
	cl_kernel kernel;
	cl_mem buffer;

	start();
	if (!INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES))
		test_skip("the device has no SVM");
	kernel = build_kernel("struct node { global struct node *next; long value; };\n"
			      "kernel void test(global struct node *first) {\n"
			      "	for (global struct node *n = first->next; n; n = n->next)\n"
			      "		first->value += n->value;\n"
			      "}\n",
			      "");
	nodes = clSVMAlloc(context, CL_MEM_READ_WRITE, 100 * sizeof(*nodes), 0);
	CHECK(nodes);
	OK(clEnqueueSVMMemFill(queue, nodes, &(struct node){ NULL, 3 }, sizeof(*nodes),
			       100 * sizeof(*nodes), NO_EVENTS));
	OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, nodes, 100 * sizeof(*nodes), NO_EVENTS));
	for (int i = 1; i < 100; i++)
		nodes[i].next = i > 1 ? &nodes[i - 1] : NULL;
	OK(clEnqueueSVMUnmap(queue, nodes, NO_EVENTS));
	OK(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){ nodes }, NULL, 0, NO_EVENTS));
	OK(clSetKernelArgSVMPointer(kernel, 0, &nodes[99]));
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &sum, &nodes[99].value, sizeof(sum), NO_EVENTS));
	CHECK_EQ(sum, 297);

	buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof(*nodes), nodes);
	CHECK(INFO(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER));
	OK(clReleaseMemObject(buffer));
	OK(clEnqueueSVMFree(queue, 1, (void *[]){ nodes }, free_svm, nodes, NO_EVENTS));
	OK(clFinish(queue));
	CHECK_EQ(freed, 1);
}
