/* SPDX-License-Identifier: MIT */
/* The options of a load or a link. Those other than the logs tune the compiler, and have no effect.
 */
#ifndef LIBGPU_CUDA_DRIVER_JIT_H
#define LIBGPU_CUDA_DRIVER_JIT_H

#include "libgpu/cuda/driver/driver.h"

/* A value that is a number is held in the pointer itself. */
struct jit_options {
	struct jit_log {
		char *buffer;
		unsigned int room;
		void **size;
	} info, errors;
	void **wall_time;
	u64 start;
};

/* The caller's arrays must last as long as @options. */
CUresult jit_options_read(struct jit_options *options, unsigned int count,
			  const CUjit_option *names, void **values);

/* Fill in the logs and the time, and translate @status. */
CUresult jit_options_report(const struct jit_options *options, gpu_status status);

#endif
