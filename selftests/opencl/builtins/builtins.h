/* SPDX-License-Identifier: MIT */
/* The builtins' tests hold a kernel's results against the host's own arithmetic. */
#ifndef SELFTESTS_OPENCL_BUILTINS_H
#define SELFTESTS_OPENCL_BUILTINS_H

#include "selftests/opencl/support.h"

#define VERSION_3 "-cl-std=CL3.0"

/* Source text for a kernel, which may have commas. Macros in it are left to OpenCL C. */
#define SOURCE(...) #__VA_ARGS__

/* A string that is never freed. */
__printf(1, 2) char *format(const char *pattern, ...);

/* Memory for one argument of a kernel. */
struct data {
	void *bytes;
	size_t size;
};

#define DATA(variable) ((struct data){ &(variable), sizeof(variable) })

/* Run a kernel in groups of @group, or any if that is 0, and read its arguments back. */
void run_with(cl_program program, const char *name, size_t items, size_t group,
	      const struct data *args);
#define RUN(program, name, items, group, ...) \
	run_with(program, name, items, group, (struct data[]){ __VA_ARGS__, {} })

#endif
