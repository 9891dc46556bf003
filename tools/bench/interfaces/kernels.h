/* SPDX-License-Identifier: MIT */
/*
 * The workload's kernels. All take the same parameters, so that one call per API launches any.
 * Large buffers always hold a line, word i being a * i + b, which the device can check quickly.
 */
#ifndef TOOLS_BENCH_INTERFACES_KERNELS_H
#define TOOLS_BENCH_INTERFACES_KERNELS_H

#include "libgpu/util/util.h"

/* clang-format off */
#define KERNELS(X) \
	X(advance) X(write_line) X(count_line) X(reverse) X(axpy) X(chase) X(spill) X(relay) \
	X(iterate) X(relax) X(residual) X(doze)
/* clang-format on */
#define KERNEL_PARAMETERS u32 *out, const u32 *in, u32 n, u32 a, u32 b

#define BLOCK 256
#define SPILL_WORDS 256
#define RELAY_ROWS 48 /* of BLOCK words each: all the shared memory that a block gets unasked */

#define KERNEL_ID(name) KERNEL_##name,
enum kernel {
	KERNELS(KERNEL_ID) KERNEL_advance_ptx,
	KERNEL_COUNT,
};

struct launch {
	enum kernel kernel;
	u32 grid, block, shared;
	u32 *out;
	const u32 *in;
	u32 n, a, b;
};

#ifdef __cplusplus
extern "C" {
#endif

/* As most programs launch: with nvcc's <<< >>>. */
void launch_with_chevrons(const struct launch *launch, void *stream);
const void *kernel_stub(enum kernel kernel);

#ifdef __cplusplus
}
#endif

#endif
