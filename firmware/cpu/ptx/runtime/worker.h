/* SPDX-License-Identifier: MIT */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_WORKER_H
#define FIRMWARE_CPU_PTX_RUNTIME_WORKER_H

#include "firmware/cpu/ptx/runtime/abi.h"

#define FIBER_STACK (512 * KiB)
#define SUMS 4096
#define MAX_FIBERS (PTX_MAX_WARPS * 32)
#define ROWS_SIZE sizeof(u64[PTX_MAX_MEET_ROWS][32])

struct fiber {
	void *sp;
	u32 warp, index, lanes;
	u32 unmet, met; /* in a meeting: its lanes that still wait, and those that it has met */
	u32 tally;
	struct fiber *next; /* at a barrier */
	u32 row_count;
};

struct warp {
	u8 *stack_top;
	struct fiber *resident;
	u32 fiber_count;
	struct fiber fibers[32];
};

struct barrier {
	u32 lanes[PTX_MAX_WARPS]; /* those of each warp that wait for the rest of it */
	u32 counted, warps; /* the warps that have arrived whole, as a set and as a number */
	u32 threads, tally;
	struct fiber *waiters;
};

/* Additions that have not been made yet, in a table indexed by address. */
struct sums {
	u32 *words[SUMS];
	u32 values[SUMS];
	u16 used[SUMS];
	u32 used_count;
};

struct ptx_worker {
	struct ptx_context context;
	struct sums sums;
	struct ptx_host *host;
	u8 *stack_top;
	u8 *rows; /* for each fiber, what it brought to a meeting and has been given */
	u8 *swap; /* for each fiber, its stack while another of its warp has the real one */
	void *caller_sp, *scheduler_sp;
	u64 count;

	ptx_warp_fn *run_warp;
	struct fiber *current, *forking;
	struct fiber *queue[MAX_FIBERS];
	u32 queue_head, queue_tail;
	u32 live_warps, busy_barriers, idle_yields;
	struct barrier barriers[PTX_BARRIERS];
	struct warp warps[PTX_MAX_WARPS];
};

static inline struct ptx_worker *worker_of(struct ptx_context *context)
{
	return container_of(context, struct ptx_worker, context);
}

/* Leave this stack, noting its pointer in @save, for one that was left or made by stack_start(). */
void ptx_stack_switch(void **save, void *sp, struct ptx_worker *worker);
/* @function must not return. */
void *ptx_stack_start(u8 *top, void (*function)(struct ptx_worker *worker));

#endif
