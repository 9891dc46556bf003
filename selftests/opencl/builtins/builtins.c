// SPDX-License-Identifier: MIT
#include "selftests/opencl/builtins/builtins.h"

#include <stdarg.h>
#include <stdio.h>

char *format(const char *pattern, ...)
{
	va_list args;
	char *text;

	va_start(args, pattern);
	CHECK(vasprintf(&text, pattern, args) >= 0);
	va_end(args);
	return text;
}

void run_with(cl_program program, const char *name, size_t items, size_t group,
	      const struct data *args)
{
	cl_kernel kernel = MAKE(clCreateKernel, program, name);
	cl_mem buffers[8];
	cl_uint count;

	for (count = 0; args[count].bytes; count++) {
		CHECK(count < ARRAY_SIZE(buffers));
		buffers[count] = buffer_of(args[count].bytes, args[count].size);
		SET_ARG(kernel, count, buffers[count]);
	}
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, group ? &group : NULL,
				  NO_EVENTS));
	for (cl_uint i = 0; i < count; i++) {
		OK(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, args[i].size, args[i].bytes,
				       NO_EVENTS));
		OK(clReleaseMemObject(buffers[i]));
	}
	OK(clReleaseKernel(kernel));
}
