/* SPDX-License-Identifier: MIT */
/* What compiled code and the run-time library agree on. */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_ABI_H
#define FIRMWARE_CPU_PTX_RUNTIME_ABI_H

#include "firmware/cpu/ptx/runtime/run.h"

/* Reads this far on either side of shared memory do not fault, so they need no mask. */
#define PTX_SHARED_MARGIN (256 * KiB)
#define PTX_SHARED_SIZE (256 * KiB)
/* A thread's most local memory. It is no multiple of a page, to spread threads over the cache. */
#define PTX_LOCAL_STRIDE (512 * KiB + 4 * KiB + 256)

#define PTX_MAX_WARPS 32
#define PTX_BARRIERS 16
#define PTX_MAX_MEET_ROWS 48
#define PTX_SERVICE_ARGS 5
/* What a kernel may keep on the stack across its barriers. */
#define PTX_SAVE_LIMIT (8 * MiB)

struct ptx_context {
	struct ptx_launch launch;
	u8 *arena;
	u64 shared, local; /* GPU addresses */
	u32 block_id[3];
	u32 sm_id;
	u32 live[PTX_MAX_WARPS]; /* with fibers, each warp's lanes that are not known to have exited
				  */
};

/* Runs @count blocks, counting up from the context's @block_id. */
typedef void ptx_entry_fn(struct ptx_context *context, u64 count);
typedef void ptx_warp_fn(struct ptx_context *context, u64 warp);

void ptx_rt_fault(struct ptx_context *context, u64 fault, u64 thread);
/* For each lane in @mask. @rows has a row of @lanes for each argument; results replace the first.
 */
void ptx_rt_service(struct ptx_context *context, u64 service, u64 first_thread, u64 mask, u64 *rows,
		    u64 lanes);
u64 ptx_rt_nanoseconds(void);
/* Add each lane's value to its word atomically, by the time that ptx_run() returns. */
void ptx_rt_add_later(struct ptx_context *context, u64 mask, u32 *const *words, const u32 *values);

/* Fibers. In each call, @mask has all of the calling fiber's lanes that have not exited. */
void ptx_rt_blocks(struct ptx_context *context, u64 count, ptx_warp_fn *warp);
/* Returns twice, in two fibers: with @mask, and with @others. */
u64 ptx_rt_split(struct ptx_context *context, u64 mask, u64 others);
void ptx_rt_yield(struct ptx_context *context, u64 mask);
/* @threads is 0 for the whole block. Returns the sum of all arrivals' @tally. */
u64 ptx_rt_barrier(struct ptx_context *context, u64 mask, u64 id, u64 threads, u64 tally, u64 wait);
/*
 * Wait for the lanes that the member masks in row 0 name, and fill in their part of all @count
 * rows. Returns the lanes that took part.
 */
u64 ptx_rt_meet(struct ptx_context *context, u64 mask, u64 (*rows)[32], u64 count);

#endif
