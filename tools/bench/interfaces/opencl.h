/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BENCH_INTERFACES_OPENCL_H
#define TOOLS_BENCH_INTERFACES_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <err.h>

#include "tools/bench/interfaces/api.h"
#include "tools/bench/interfaces/images.h"

#define CHECK(call) check(call, #call)

/* For a call that returns an object, and takes the place for its error last. */
#define CREATE(function, ...)                                  \
	({                                                     \
		cl_int error_;                                 \
		auto object_ = function(__VA_ARGS__, &error_); \
		check(error_, #function);                      \
		object_;                                       \
	})

extern cl_device_id opencl_device;
extern cl_context opencl_context;
extern cl_program opencl_program;

cl_program opencl_build(void);

static inline void check(cl_int error, const char *call)
{
	if (error)
		errx(1, "%s: error %d", call, error);
}

#endif
