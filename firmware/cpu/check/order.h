/* SPDX-License-Identifier: MIT */
/*
 * Which accesses of a block's threads happen before which.
 *
 * There is one clock, which ticks at each act of synchronisation, and an access is stamped with it.
 * For each pair of threads, a vector clock holds the time before which the one's accesses are
 * ordered for the other. The two common cases are kept apart, so that they cost no more than a
 * tick: a barrier of the whole block, and a meeting of a whole warp. The clock runs on from one
 * block to the next, so what an earlier block left is simply old.
 */
#ifndef FIRMWARE_CPU_CHECK_ORDER_H
#define FIRMWARE_CPU_CHECK_ORDER_H

#include "firmware/cpu/ptx/runtime/watch.h"

#define ORDER_THREADS (PTX_MAX_WARPS * PTX_WARP)
#define ORDER_FLAGS 251

struct clock {
	u32 times[ORDER_THREADS];
	u32 stagger[CACHE_LINE / sizeof(u32)];
};

/* Sets of threads are a mask for each warp. */
struct order {
	u32 threads; /* of the block, in whole warps */
	u32 now, block_time, warp_times[PTX_MAX_WARPS];
	bool wide; /* some thread's clock is ahead of @block_time for another warp */
	u32 at_barrier[PTX_MAX_WARPS], at_named[PTX_MAX_WARPS], at_meeting[PTX_MAX_WARPS];
	u32 fenced[PTX_MAX_WARPS]; /* since @block_time */
	u32 members[ORDER_THREADS]; /* of the meeting that each thread is at */
	struct named_barrier {
		u32 arrivals, waiters[PTX_MAX_WARPS];
		struct clock clock;
	} named[PTX_BARRIERS];
	/* What has been released through memory. Addresses that share one only order more. */
	struct flag {
		u32 time;
		struct clock clock;
	} flags[ORDER_FLAGS];
	struct clock clocks[ORDER_THREADS];
};

void order_begin_block(struct order *order, u32 threads);

/* First for each event: lanes that were waiting have evidently got through. */
void order_resume(struct order *order, u32 warp, u32 mask);
/* @threads is 0 for the whole block. */
void order_barrier(struct order *order, u32 warp, u32 mask, u32 id, u32 threads, bool waits);
/* @members has each lane's mask, or is NULL for the whole warp. */
void order_meet(struct order *order, u32 warp, u32 mask, const u64 *members);
void order_fence(struct order *order, u32 warp, u32 mask);

/* For an atomic or volatile read, and such a write. The latter needs a fence before it, or
 * @releases. */
void order_acquire(struct order *order, u32 thread, u64 address);
void order_release(struct order *order, u32 thread, u64 address, bool releases);

/* Whether what thread @other did at @time happens before what @thread does now. */
static inline bool order_precedes(const struct order *order, u32 other, u32 time, u32 thread)
{
	return time < order->block_time || other == thread ||
	       (other / PTX_WARP == thread / PTX_WARP &&
		time < order->warp_times[other / PTX_WARP]) ||
	       time < order->clocks[thread].times[other];
}

#endif
