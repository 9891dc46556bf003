// SPDX-License-Identifier: MIT
#include "selftests/opencl/support.h"

#include <unistd.h>

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

cl_command_queue new_queue(cl_command_queue_properties flags)
{
	return MAKE(clCreateCommandQueue, context, device, flags);
}

void start(void)
{
	OK(clGetPlatformIDs(1, &platform, NULL));
	OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
	queue = new_queue(0);
}

cl_program build_program(const char *source, const char *options)
{
	cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
	cl_int error = clBuildProgram(program, 0, NULL, options, NULL, NULL);
	static char log[64 * KiB];

	if (!error)
		return program;
	clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL);
	FAIL("the build gave %d: %s", error, log);
}

cl_kernel build_kernel(const char *source, const char *options)
{
	cl_program program = build_program(source, options);
	cl_kernel kernel = MAKE(clCreateKernel, program, "test");

	OK(clReleaseProgram(program));
	return kernel;
}

u8 *random_bytes(size_t size, u64 seed)
{
	u64 *words = malloc(align_up(size, sizeof(u64)));

	CHECK(words);
	for (size_t i = 0; i < div_round_up(size, sizeof(u64)); i++)
		words[i] = test_random(&seed);
	return (u8 *)words;
}

cl_mem buffer_of(const void *contents, size_t size)
{
	return MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, (void *)contents);
}

void *read_buffer(cl_mem buffer)
{
	size_t size = INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
	void *contents = malloc(size);

	OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, contents, NO_EVENTS));
	return contents;
}

bool buffer_equals(cl_mem buffer, const void *want)
{
	void *got = read_buffer(buffer);
	bool equal = !memcmp(got, want, INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE));

	free(got);
	return equal;
}

cl_int status_of(cl_event event)
{
	return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void await_count(atomic_int *count, int want)
{
	for (int tries = 0; *count < want && tries < 30000; tries++)
		usleep(1000);
	CHECK_EQ(*count, want);
}
