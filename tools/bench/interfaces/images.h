/* SPDX-License-Identifier: MIT */
/* The very fat binaries that nvcc embedded for the runtime, and the same kernels in OpenCL C. */
#ifndef TOOLS_BENCH_INTERFACES_IMAGES_H
#define TOOLS_BENCH_INTERFACES_IMAGES_H

#include "tools/bench/interfaces/kernels.h"

extern const char kernels_image[], ptx_image[], opencl_source[];
extern const char *const kernel_names[KERNEL_COUNT];

static inline const char *image_of(enum kernel kernel)
{
	return kernel == KERNEL_advance_ptx ? ptx_image : kernels_image;
}

#endif
