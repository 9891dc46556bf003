/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BENCH_INTERFACES_DRIVER_H
#define TOOLS_BENCH_INTERFACES_DRIVER_H

#include <cuda.h>
#include <err.h>

#include "tools/bench/interfaces/api.h"
#include "tools/bench/interfaces/images.h"

#define CHECK(call) check(call, #call)

/* Those that have been launched. */
extern CUfunction driver_functions[KERNEL_COUNT];

static inline void check(CUresult result, const char *call)
{
	const char *name = "an unknown error";

	if (result) {
		cuGetErrorName(result, &name);
		errx(1, "%s: %s", call, name);
	}
}

#endif
