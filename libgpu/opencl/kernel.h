/* SPDX-License-Identifier: MIT */
/*
 * Setting an argument leaves the kernel's parameters ready, so a launch has nothing to gather. Only
 * what depends on the device is filled in then: images, and buffers if there are several devices.
 */
#ifndef LIBGPU_OPENCL_KERNEL_H
#define LIBGPU_OPENCL_KERNEL_H

#include "libgpu/opencl/program.h"

struct argument {
	bool is_set;
	size_t local_size;
};

/* A kernel on one of its context's members. */
struct instance {
	struct entry *_Atomic entry; /* NULL until the rest is known */
	u32 max_threads, shared_size, private_size;
};

struct _cl_kernel {
	struct object object;
	cl_program program;
	struct entry *entry;
	u32 arg_count, unset_count;
	size_t local_size, dynamic_shared; /* of the local arguments, without and with padding */
	bool late_params; /* some depend on the device */
	struct argument *arguments;
	struct use *uses; /* for each argument */
	char *params;
	struct instance instances[];
};

/* CL_INVALID_PROGRAM_EXECUTABLE if the program was not built for that member. */
cl_int kernel_instance(cl_kernel kernel, unsigned int member, const struct instance **instance);

/* clGetKernelSuggestedLocalWorkSizeKHR(), which has no place in the dispatch table. */
cl_int kernel_suggest_local_size(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
				 const size_t *offset, const size_t *global, size_t *local);

#endif
