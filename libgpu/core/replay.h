/* SPDX-License-Identifier: MIT */
/*
 * A replay is a chain of QMDs, with their parameters, that stays in VRAM. An ordinary launch can
 * name one to run before it, so any number of kernels cost the CPU as much as one. The pushbuffer
 * points the chain's end at that launch, which is why a replay's runs must not overlap.
 *
 * The caller holds the context's lock.
 */
#ifndef LIBGPU_CORE_REPLAY_H
#define LIBGPU_CORE_REPLAY_H

#include "libgpu/core/batch.h"
#include "libgpu/core/work.h"

struct replay {
	struct block qmds;
	struct block
		progress; /* how many of the kernels have finished, to tell which one faulted */
	u64 last_qmd;
	u32 count;
	const struct loaded_kernel *kernels[];
};

bool replay_can_hold(const struct launch *launch);

/* It is ready for the stream's later commands. NULL if there is no memory. */
struct replay *replay_create(gpu_stream *stream, const struct work *const *launches, u32 count);

/* After the work recorded so far. */
void replay_destroy(gpu_context *context, struct replay *replay);

/* Make it lead to the QMD at @address, and return the address of its own first. */
u64 replay_link(struct batch *batch, const struct replay *replay, u64 address);

/* The kernel that its newest run is at, or NULL if that is through. */
const struct loaded_kernel *replay_running(const struct replay *replay);

#endif
