/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BENCH_INTERFACES_NATIVE_H
#define TOOLS_BENCH_INTERFACES_NATIVE_H

#include <err.h>
#include <gpu/graph.h>

#include "tools/bench/interfaces/api.h"
#include "tools/bench/interfaces/images.h"

#define CHECK(call) check(call, #call)

extern gpu_context *native_context;
/* Those that have been launched. */
extern gpu_kernel *native_kernels[KERNEL_COUNT];

static inline void check(gpu_status status, const char *call)
{
	if (status)
		errx(1, "%s: %s", call, gpu_error_message());
}

#endif
