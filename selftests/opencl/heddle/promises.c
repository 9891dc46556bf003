// SPDX-License-Identifier: MIT
/* What Heddle does where the specification leaves a choice. */
#include "selftests/opencl/support.h"

enum {
	HALF = 1024 /* words */
};

static const char twice_plus[] =
	"kernel void test(global int *out, int step) {\n"
	"	out[get_global_id(0)] = 2 * out[get_global_id(0)] + step;\n"
	"}\n";

static cl_command_queue queues[2];

static void start_two_devices(void)
{
	cl_device_id devices[2];
	cl_uint count;

	setenv("HEDDLE_CPU_DEVICES", "2", 1);
	start();
	OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 2, devices, &count));
	if (count < 2)
		test_skip("there is only one device");
	context = MAKE(clCreateContext, NULL, 2, devices, NULL, NULL);
	for (int i = 0; i < 2; i++)
		queue = queues[i] = MAKE(clCreateCommandQueue, context, devices[i], 0);
}

static void step(int on, cl_kernel kernel, cl_mem buffer, size_t words, int value, cl_event *event)
{
	cl_event after = *event;

	SET_ARG(kernel, 0, buffer);
	SET_ARG(kernel, 1, value);
	OK(clEnqueueNDRangeKernel(queues[on], kernel, 1, NULL, &words, NULL, !!after,
				  after ? &after : NULL, event));
}

TEST(buffers_follow_their_commands_between_devices)
{
	cl_event events[2] = { NULL, NULL };
	int want[2 * HALF], *mapped;
	cl_kernel kernel;
	cl_mem whole;

	start_two_devices();
	kernel = build_kernel(twice_plus, "");
	for (int i = 0; i < 2 * HALF; i++)
		want[i] = i;
	whole = buffer_of(want, sizeof(want));
	for (int i = 0; i < 3; i++)
		step(1 - i % 2, kernel, whole, 2 * HALF, i, events);
	/* Each device now writes its own half, at the same time. */
	events[1] = events[0];
	for (int i = 0; i < 2; i++) {
		cl_buffer_region half = { i * sizeof(want) / 2, sizeof(want) / 2 };

		step(i, kernel,
		     MAKE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &half), HALF,
		     100 + i, &events[i]);
	}
	for (int i = 0; i < 2 * HALF; i++)
		want[i] = 16 * i + 8 + 100 + i / HALF;
	mapped = MAKE(clEnqueueMapBuffer, queues[0], whole, CL_TRUE, CL_MAP_WRITE, 0, sizeof(want),
		      2, events, NULL);
	CHECK(!memcmp(mapped, want, sizeof(want)));
	mapped[5] = want[5] = -1;
	OK(clEnqueueUnmapMemObject(queues[1], whole, mapped, 0, NULL, events));
	OK(clEnqueueMigrateMemObjects(queues[0], 1, &whole, 0, 1, events, NULL));
	OK(clEnqueueFillBuffer(queues[0], whole, want, sizeof(int), 40, sizeof(int), NO_EVENTS));
	want[10] = want[0];
	OK(clFinish(queues[0]));
	CHECK(buffer_equals(whole, want));
}

static atomic_int heard;

static void hear(const char *message, __unused const void *info, __unused size_t size,
		 __unused void *data)
{
	heard += strstr(message, "test") != NULL;
}

TEST(a_fault_names_its_kernel_and_ends_only_its_context)
{
	cl_command_queue healthy;
	cl_kernel kernel;
	cl_mem survivor;
	cl_event event;

	start();
	healthy = queue;
	survivor = buffer_of("intact", 7);
	context = MAKE(clCreateContext, NULL, 1, &device, hear, NULL);
	queue = new_queue(0);
	kernel = build_kernel(twice_plus, "");
	OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL));
	SET_ARG(kernel, 1, (int){ 1 });
	OK(clEnqueueTask(queue, kernel, 0, NULL, &event));
	CHECK_EQ(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
	CHECK_EQ(status_of(event), CL_OUT_OF_RESOURCES);
	CHECK_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
	CHECK_EQ(heard, 1);
	queue = healthy;
	CHECK(buffer_equals(survivor, "intact"));
}

static void count_call(__unused cl_context gone, void *count)
{
	++*(atomic_int *)count;
}

TEST(a_context_ends_with_the_last_of_its_objects)
{
	static atomic_int ended;
	cl_kernel kernel;
	cl_event event;
	cl_mem buffer;

	start();
	OK(clSetContextDestructorCallback(context, count_call, &ended));
	kernel = build_kernel(twice_plus, "");
	buffer = buffer_of("word", 4);
	SET_ARG(kernel, 0, buffer);
	SET_ARG(kernel, 1, (int){ 1 });
	OK(clEnqueueTask(queue, kernel, 0, NULL, &event));
	OK(clReleaseContext(context));
	CHECK_EQ(clReleaseContext(context), CL_INVALID_CONTEXT);
	OK(clReleaseKernel(kernel));
	OK(clReleaseMemObject(buffer));
	OK(clReleaseCommandQueue(queue));
	OK(clWaitForEvents(1, &event));
	CHECK_EQ(ended, 0);
	OK(clReleaseEvent(event));
	CHECK_EQ(ended, 1);
}

TEST(heddle_run_gives_one_platform_that_is_not_nvidias)
{
	char vendor[64];
	cl_uint count;

	start();
	OK(clGetPlatformIDs(0, NULL, &count));
	CHECK_EQ(count, 1);
	OK(clGetDeviceInfo(device, CL_DEVICE_VENDOR, sizeof(vendor), vendor, NULL));
	CHECK(!strcmp(vendor, "Heddle"));
	CHECK_EQ(clGetDeviceInfo(device, CL_DEVICE_VENDOR, 6, vendor, NULL), CL_INVALID_VALUE);
	CHECK_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 0, NULL, &count),
		 CL_DEVICE_NOT_FOUND);
	REFUSED(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 4, NULL);
}
