// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/opencl.h"

CALL(attribute)
{
	cl_uint dimensions;

	CHECK(clGetDeviceInfo(opencl_device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, sizeof(dimensions),
			      &dimensions, NULL));
	expect(dimensions, 3);
}

CALL(pointer)
{
	size_t size;

	CHECK(clGetMemObjectInfo((cl_mem)lane->word, CL_MEM_SIZE, sizeof(size), &size, NULL));
	expect(size, sizeof(*lane->word));
}

CALL(kernel)
{
	cl_kernel kernel = CREATE(clCreateKernel, opencl_program, "advance");
	size_t size;

	CHECK(clGetKernelWorkGroupInfo(kernel, opencl_device, CL_KERNEL_WORK_GROUP_SIZE,
				       sizeof(size), &size, NULL));
	CHECK(clReleaseKernel(kernel));
}

CALL(query)
{
	cl_int status;

	CHECK(clGetEventInfo(*(cl_event *)lane->events[0], CL_EVENT_COMMAND_EXECUTION_STATUS,
			     sizeof(status), &status, NULL));
	expect(status, CL_COMPLETE);
}

CALL(idle)
{
	api.wait(lane->streams[0]);
}

CALL(stream)
{
	CHECK(clReleaseCommandQueue(
		CREATE(clCreateCommandQueueWithProperties, opencl_context, opencl_device, NULL)));
}

CALL(event)
{
	cl_event event = CREATE(clCreateUserEvent, opencl_context);

	CHECK(clSetUserEventStatus(event, CL_COMPLETE));
	CHECK(clReleaseEvent(event));
}

/* With a use, since a buffer may get its memory only then. */
CALL(alloc)
{
	void *buffer = api.alloc(CALL_SIZE);

	api.memset_async(buffer, 0, 1, lane->streams[0]);
	api.wait(lane->streams[0]);
	api.free(buffer);
}

static void map_and_release(struct lane *lane, cl_mem_flags flags, size_t size, void *host)
{
	cl_mem buffer = CREATE(clCreateBuffer, opencl_context, flags, size, host);
	void *mapped = CREATE(clEnqueueMapBuffer, lane->streams[0], buffer, true,
			      CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL);

	CHECK(clEnqueueUnmapMemObject(lane->streams[0], buffer, mapped, 0, NULL, NULL));
	api.wait(lane->streams[0]);
	api.free(buffer);
}

CALL(pinned)
{
	map_and_release(lane, CL_MEM_ALLOC_HOST_PTR, CALL_SIZE, NULL);
}

CALL(register)
{
	map_and_release(lane, CL_MEM_USE_HOST_PTR, CORNER_MAX_SIZE, lane->host[false]);
}

CALL(managed)
{
	void *memory = clSVMAlloc(opencl_context, CL_MEM_READ_WRITE, CALL_SIZE, 0);

	expect(!!memory, true);
	clSVMFree(opencl_context, memory);
}

CALL(module)
{
	cl_program program = opencl_build();

	CHECK(clReleaseKernel(CREATE(clCreateKernel, program, "advance")));
	CHECK(clReleaseProgram(program));
}

CALL(context)
{
	cl_context context = CREATE(clCreateContext, NULL, 1, &opencl_device, NULL, NULL);

	CHECK(clReleaseCommandQueue(
		CREATE(clCreateCommandQueueWithProperties, context, opencl_device, NULL)));
	CHECK(clReleaseContext(context));
}
