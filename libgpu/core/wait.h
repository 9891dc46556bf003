/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_WAIT_H
#define LIBGPU_CORE_WAIT_H

#include "libgpu/core/command.h"

enum wait_mode {
	WAIT_SPIN, /* for as long as the device advises, and then sleep */
	WAIT_SLEEP,
	WAIT_QUERY, /* return GPU_NOT_READY instead */
};

/* Takes the context's lock from the caller. The ticket has a stream. */
gpu_status wait_and_unlock(struct ticket ticket, enum wait_mode mode);

/* For the work so far of all streams, or of the default stream and those that join it. */
gpu_status wait_for_streams(gpu_context *context, bool joined_only, enum wait_mode mode);

/* Until no stream has work, and no callback runs, whether there is a fault or not. */
gpu_status wait_until_drained(gpu_context *context);

/*
 * With the lock held, sleep until an interrupt, wait_wake_all(), or @timeout_ns. @ready, which
 * may do work, is asked last thing before, and can call the sleep off.
 */
void wait_sleep(gpu_context *context, u64 timeout_ns, bool (*ready)(void *data), void *data);
void wait_wake_all(gpu_context *context);

/* How long to sleep when no interrupt is certain, after @waited_ns already. */
u64 wait_slice(u64 waited_ns);

#endif
