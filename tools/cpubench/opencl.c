// SPDX-License-Identifier: MIT
/* The first device of the OpenCL driver that OCL_ICD_VENDORS names, running kernels.cl. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <err.h>

#include "tools/cpubench/cpubench.h"

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static const struct workload *selected;
static cl_int error;

static void check(cl_int status, const char *call)
{
	if (status || error)
		errx(1, "%s gave OpenCL error %d", call, status ?: error);
}

#define CALL(function, ...) check(function(__VA_ARGS__), #function)
#define CREATE(object, function, ...) (object = function(__VA_ARGS__, &error), check(0, #function))

static void opencl_open(void)
{
	const char *source = read_installed("cpubench.cl");
	cl_platform_id platform;
	cl_device_id device;

	CALL(clGetPlatformIDs, 1, &platform, NULL);
	CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
	CREATE(context, clCreateContext, NULL, 1, &device, NULL, NULL);
	CREATE(queue, clCreateCommandQueueWithProperties, context, device, NULL);
	CREATE(program, clCreateProgramWithSource, context, 1, &source, NULL);
	CALL(clBuildProgram, program, 1, &device, "", NULL, NULL);
}

static void *opencl_buffer(const void *data, size_t size)
{
	cl_mem buffer;

	CREATE(buffer, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, (void *)data);
	return buffer;
}

static void opencl_read(void *to, void *buffer, size_t size)
{
	CALL(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, size, to, 0, NULL, NULL);
}

static void opencl_release(void *buffer)
{
	CALL(clReleaseMemObject, buffer);
}

static void opencl_select(const struct workload *workload, void **buffers, u32 count)
{
	if (kernel)
		CALL(clReleaseKernel, kernel);
	CREATE(kernel, clCreateKernel, program, workload->name);
	selected = workload;
	for (u32 i = 0; i < count; i++)
		CALL(clSetKernelArg, kernel, i, sizeof(cl_mem), &buffers[i]);
	CALL(clSetKernelArg, kernel, count, sizeof(workload->n), &workload->n);
}

static void opencl_run(const u32 grid[2], u32 repeats)
{
	size_t local[3] = { selected->block[0], selected->block[1], 1 };
	size_t global[3] = { grid[0] * local[0], grid[1] * local[1], repeats };
	cl_uint dimensions = repeats > 1 ? 3 : local[1] > 1 ? 2 : 1;

	CALL(clEnqueueNDRangeKernel, queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL);
	CALL(clFinish, queue);
}

const struct runtime opencl_runtime = { opencl_open,	opencl_buffer, opencl_read,
					opencl_release, opencl_select, opencl_run };
