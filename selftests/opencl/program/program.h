/* SPDX-License-Identifier: MIT */
/* What the tests of programs share. Their kernels are `test(global int *out)`. */
#ifndef SELFTESTS_OPENCL_PROGRAM_H
#define SELFTESTS_OPENCL_PROGRAM_H

#include "selftests/opencl/support.h"

#define KERNEL(body) "kernel void test(global int *out) { " body " }"

cl_program from_source(const char *source);
/* Good until the next call. */
const char *log_of(cl_program program);
/* Run one work-item, and return out[0]. */
int result_of(cl_program program);

#endif
