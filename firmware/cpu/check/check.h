/* SPDX-License-Identifier: MIT */
/*
 * Checking a kernel's accesses, for an entry that has a struct heddle_check. All calls are guarded,
 * and made on the worker that runs the kernel.
 *
 * The checker only looks on. A bad access is reported to the console, and then happens as it
 * otherwise would: mostly in a red zone or in quarantined memory, where it does no harm.
 */
#ifndef FIRMWARE_CPU_CHECK_CHECK_H
#define FIRMWARE_CPU_CHECK_CHECK_H

#include "firmware/cpu/kernel.h"

/* Before each run of blocks. */
void check_begin(struct kernel_launch *launch);
void check_event(const struct ptx_context *context, const struct ptx_event *event);

/* In place of heap_alloc() and heap_free(). */
u64 check_malloc(u64 size, u64 budget);
bool check_free(u64 address, const struct ptx_thread *thread);

#endif
