// SPDX-License-Identifier: MIT
/* What Heddle does where the specification leaves a choice. */
#include <sys/wait.h>
#include <unistd.h>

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

TEST(images_follow_their_commands_between_devices)
{
	const size_t corner[3] = {}, whole[] = { 2, 1, 1 }, one[] = { 1, 1, 1 };
	int values[] = { 1, 2 };
	cl_mem image;

	start_two_devices();
	image = MAKE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR,
		     &(cl_image_format){ CL_R, CL_SIGNED_INT32 }, 2, 1, 0, values);
	OK(clEnqueueWriteImage(queues[1], image, CL_TRUE, corner, one, 0, 0, &(int){ 7 },
			       NO_EVENTS));
	memset(values, 0, sizeof(values));
	OK(clEnqueueReadImage(queues[0], image, CL_TRUE, corner, whole, 0, 0, values, NO_EVENTS));
	CHECK(values[0] == 7 && values[1] == 2);
}

TEST(an_image_is_unmapped_on_another_device)
{
	const size_t corner[3] = {}, whole[] = { 1024, 1024, 1 }, size = 4 * MiB;
	u8 *want = random_bytes(size, 1), *got = malloc(size);
	cl_mem image, ballast;
	size_t pitch;
	void *mapped;

	start_two_devices();
	image = MAKE(clCreateImage2D, context, 0, &(cl_image_format){ CL_R, CL_SIGNED_INT32 },
		     whole[0], whole[1], 0, NULL);
	mapped = MAKE(clEnqueueMapImage, queues[0], image, CL_TRUE, CL_MAP_WRITE, corner, whole,
		      &pitch, NULL, NO_EVENTS);
	memcpy(mapped, want, size);
	/* The copy is still queued when the memory that it reads is asked for again. */
	ballast = MAKE(clCreateBuffer, context, 0, 8 * size, NULL);
	for (int i = 0; i < 8; i++)
		OK(clEnqueueFillBuffer(queues[1], ballast, &i, sizeof(i), 0, 8 * size, NO_EVENTS));
	OK(clEnqueueUnmapMemObject(queues[1], image, mapped, NO_EVENTS));
	memset(clSVMAlloc(context, 0, size, 0), 0, size);
	OK(clEnqueueReadImage(queues[1], image, CL_TRUE, corner, whole, 0, 0, got, NO_EVENTS));
	CHECK(!memcmp(got, want, size));
}

TEST(a_kernel_has_the_same_arguments_on_each_device)
{
	const char *source = "kernel void same(int x) {} kernel void differs(TYPE x) {}";
	cl_program program;
	cl_uint count;

	start_two_devices();
	program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
	for (int i = 0; i < 2; i++) {
		device = INFO(cl_device_id, clGetCommandQueueInfo, queues[i], CL_QUEUE_DEVICE);
		OK(clBuildProgram(program, 1, &device, i ? "-DTYPE=long" : "-DTYPE=int", NULL,
				  NULL));
	}
	REFUSED(CL_INVALID_KERNEL_DEFINITION, clCreateKernel, program, "differs");
	OK(clCreateKernelsInProgram(program, 0, NULL, &count));
	CHECK_EQ(count, 1);
}

TEST(devices_share_virtual_memory)
{
	cl_event event = NULL;
	cl_kernel kernel;
	int *words;

	start_two_devices();
	kernel = build_kernel(twice_plus, "");
	words = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, HALF * sizeof(int), 0);
	CHECK(words);
	OK(clEnqueueSVMMemFill(queues[1], words, &(int){ 5 }, sizeof(int), HALF * sizeof(int), 0,
			       NULL, &event));
	OK(clSetKernelArgSVMPointer(kernel, 0, words));
	for (int i = 0; i < 2; i++) {
		SET_ARG(kernel, 1, i);
		OK(clEnqueueNDRangeKernel(queues[i], kernel, 1, NULL, &(size_t){ HALF }, NULL, 1,
					  &(cl_event){ event }, &event));
	}
	OK(clWaitForEvents(1, &event));
	for (int i = 0; i < HALF; i++)
		CHECK_EQ(words[i], 21);
}

static void check_one_step(void)
{
	cl_mem buffer = buffer_of(&(int){ 20 }, sizeof(int));
	cl_kernel kernel = build_kernel(twice_plus, "");

	SET_ARG(kernel, 0, buffer);
	SET_ARG(kernel, 1, (int){ 2 });
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	CHECK(buffer_equals(buffer, &(int){ 42 }));
}

TEST(a_forked_child_makes_its_own_context)
{
	int status;
	pid_t child;

	start();
	check_one_step();
	child = fork();
	if (!child) {
		context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
		close(STDERR_FILENO);
		CHECK_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
		queue = new_queue(0);
		check_one_step();
		_exit(0);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
	check_one_step();
}

TEST(queues_take_priorities)
{
	cl_queue_properties properties[] = { CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_HIGH_KHR, 0 };

	start();
	queue = MAKE(clCreateCommandQueueWithProperties, context, device, properties);
	check_one_step();
	properties[1] |= CL_QUEUE_PRIORITY_LOW_KHR;
	REFUSED(CL_INVALID_VALUE, clCreateCommandQueueWithProperties, context, device, properties);
}

TEST(the_default_local_size_is_whole_warps_where_it_can_be)
{
	const size_t globals[] = { 1 << 24, 32 * 1000003, 3 * 1000003 }, wants[] = { 256, 32, 3 };
	clGetKernelSuggestedLocalWorkSizeKHR_fn suggest;

	start();
	suggest = clGetExtensionFunctionAddressForPlatform(platform,
							   "clGetKernelSuggestedLocalWorkSizeKHR");
	for (int modern = 0; modern < 2; modern++) {
		cl_kernel kernel =
			build_kernel("kernel void test() {}", modern ? "-cl-std=CL3.0" : "");

		for (size_t i = 0, local; i < ARRAY_SIZE(globals); i++) {
			OK(suggest(queue, kernel, 1, NULL, &globals[i], &local));
			CHECK_EQ(local, modern ? 256 : wants[i]);
		}
	}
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
