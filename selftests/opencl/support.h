/* SPDX-License-Identifier: MIT */
/* What OpenCL's tests share. Each test has a process of its own, so nothing needs releasing. */
#ifndef SELFTESTS_OPENCL_SUPPORT_H
#define SELFTESTS_OPENCL_SUPPORT_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "libgpu/util/util.h"
#include "selftests/harness.h"

#define OK(call) CHECK_EQ(call, CL_SUCCESS)
#define NO_EVENTS 0, NULL, NULL

/* Calls that return an object, without their last argument. */
#define MAKE(function, ...)                                    \
	({                                                     \
		cl_int error_ = 1;                             \
		auto made_ = function(__VA_ARGS__, &error_);   \
		if (error_ || !made_)                          \
			FAIL("%s gave %d", #function, error_); \
		made_;                                         \
	})
#define REFUSED(want, function, ...)                    \
	do {                                            \
		cl_int error_ = 1;                      \
		CHECK(!function(__VA_ARGS__, &error_)); \
		CHECK_EQ(error_, want);                 \
	} while (0)

/* The answer of a clGet*Info(), which must be of that type's size. */
#define INFO(type, function, ...)                                                         \
	({                                                                                \
		type value_;                                                              \
		size_t size_ = 0;                                                         \
		cl_int failure_ = function(__VA_ARGS__, sizeof(value_), &value_, &size_); \
		if (failure_ || size_ != sizeof(value_))                                  \
			FAIL("%s gave %d and %zu bytes", #function, failure_, size_);     \
		value_;                                                                   \
	})
#define SET_ARG(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

/* Set those to the first platform's first device, with an in-order queue. */
void start(void);
cl_command_queue new_queue(cl_command_queue_properties flags);
cl_program build_program(const char *source, const char *options);
/* The kernel named "test". */
cl_kernel build_kernel(const char *source, const char *options);

/* Random bytes, which depend on @seed, and a buffer that starts with a copy of any. */
u8 *random_bytes(size_t size, u64 seed);
cl_mem buffer_of(const void *contents, size_t size);
/* For free(). */
void *read_buffer(cl_mem buffer);
bool buffer_equals(cl_mem buffer, const void *want);

cl_int status_of(cl_event event);
/* Wait for another thread to count up to @want. */
void await_count(atomic_int *count, int want);

#endif
