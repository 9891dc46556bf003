/* SPDX-License-Identifier: MIT */
/* Running a kernel's blocks, and what they may ask of the device. All calls are guarded. */
#ifndef FIRMWARE_CPU_KERNEL_H
#define FIRMWARE_CPU_KERNEL_H

#include <stdatomic.h>

#include "firmware/cpu/ptx/runtime/run.h"

struct kernel_launch {
	struct ptx_launch ptx;
	u64 console, check; /* as in its struct heddle_code_entry */
	/* Its threads go on for a while after a failed assertion, so that others can report theirs.
	 */
	_Atomic u64 blocks_since_assert;
};

/* On a worker. */
void kernel_run(struct kernel_launch *launch, u64 first, u64 count);
/* Once all blocks have run: raises any fault that was put off. */
void kernel_finish(struct kernel_launch *launch);
/* Raise a fault, and tell its cause to the console. */
__printf(2, 3) _Noreturn void kernel_fail(struct kernel_launch *launch, const char *format, ...);

#endif
