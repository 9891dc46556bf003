/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BENCH_INTERFACES_RUNTIME_H
#define TOOLS_BENCH_INTERFACES_RUNTIME_H

#include <cuda_runtime_api.h>
#include <err.h>

#include "tools/bench/interfaces/api.h"
#include "tools/bench/interfaces/images.h"

#define CHECK(call) check(call, #call)

static inline void check(cudaError_t error, const char *call)
{
	if (error)
		errx(1, "%s: %s", call, cudaGetErrorName(error));
}

#endif
