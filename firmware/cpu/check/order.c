// SPDX-License-Identifier: MIT
#include "firmware/cpu/check/order.h"

#define for_each_thread(thread, warp, mask) \
	for (u32 rest_ = (mask), thread;    \
	     rest_ && (thread = (warp) * PTX_WARP + __builtin_ctz(rest_), 1); rest_ &= rest_ - 1)

/* Whole warps of a clock. */
struct columns {
	u32 first, count;
};

static struct columns all_columns(const struct order *order)
{
	return (struct columns){ 0, order->threads };
}

static struct columns warp_columns(u32 warp)
{
	return (struct columns){ warp * PTX_WARP, PTX_WARP };
}

static void join_warp(u32 *restrict to, const u32 *restrict from)
{
	for (u32 i = 0; i < PTX_WARP; i++)
		to[i] = from[i] > to[i] ? from[i] : to[i];
}

static void join(struct clock *to, const struct clock *from, struct columns columns)
{
	for (u32 at = columns.first; at < columns.first + columns.count; at += PTX_WARP)
		join_warp(to->times + at, from->times + at);
}

/* Those in which the clocks of a warp's threads can hold news. */
static struct columns live_columns(const struct order *order, u32 warp)
{
	return order->wide ? all_columns(order) : warp_columns(warp);
}

/* Add all that these threads have done, and all that they know of, to @clock. */
static void give(struct order *order, u32 warp, u32 mask, struct clock *clock)
{
	u32 warp_time[PTX_WARP];

	order->now++;
	for_each_thread(thread, warp, mask) {
		join(clock, &order->clocks[thread], live_columns(order, warp));
		clock->times[thread] = order->now;
	}
	for (u32 i = 0; i < PTX_WARP; i++)
		warp_time[i] = order->warp_times[warp];
	join_warp(clock->times + warp * PTX_WARP, warp_time);
}

static void take(struct order *order, u32 warp, u32 mask, const struct clock *clock,
		 struct columns columns)
{
	for_each_thread(thread, warp, mask)
		join(&order->clocks[thread], clock, columns);
}

static void pass_barrier(struct order *order)
{
	order->block_time = ++order->now;
	order->wide = false;
	memset(order->at_barrier, 0, sizeof(order->at_barrier));
	memset(order->fenced, 0, sizeof(order->fenced));
}

static void pass_named(struct order *order, struct named_barrier *barrier)
{
	order->wide = true;
	for (u32 warp = 0; warp < PTX_MAX_WARPS; warp++) {
		take(order, warp, barrier->waiters[warp], &barrier->clock, all_columns(order));
		order->at_named[warp] &= ~barrier->waiters[warp];
	}
	*barrier = (struct named_barrier){};
}

/* Members that are not @present have exited, which is as good as coming. */
static void pass_meeting(struct order *order, u32 warp, u32 present, u32 members)
{
	struct columns columns = live_columns(order, warp);
	struct clock clock;

	order->at_meeting[warp] &= ~present;
	if (members == UINT32_MAX && !order->wide) {
		order->warp_times[warp] = ++order->now;
		return;
	}
	memset(clock.times + columns.first, 0, columns.count * sizeof(u32));
	give(order, warp, members | present, &clock);
	take(order, warp, present, &clock, columns);
}

void order_begin_block(struct order *order, u32 threads)
{
	order->threads = align_up(threads, PTX_WARP);
	pass_barrier(order);
	memset(order->at_named, 0, sizeof(order->at_named));
	memset(order->at_meeting, 0, sizeof(order->at_meeting));
	for (u32 id = 0; id < PTX_BARRIERS; id++)
		if (order->named[id].arrivals)
			order->named[id] = (struct named_barrier){};
}

void order_resume(struct order *order, u32 warp, u32 mask)
{
	if (order->at_barrier[warp] & mask)
		pass_barrier(order);
	/* Threads that have exited, or that a last warp lacks, are missing from the arrivals. */
	for (u32 id = 0; id < PTX_BARRIERS && (order->at_named[warp] & mask); id++)
		if (order->named[id].waiters[warp] & mask)
			pass_named(order, &order->named[id]);
	while (order->at_meeting[warp] & mask) {
		u32 members = order->members[warp * PTX_WARP +
					     __builtin_ctz(order->at_meeting[warp] & mask)];
		u32 present = 0;

		for_each_thread(thread, warp, order->at_meeting[warp])
			present |= (u32)(order->members[thread] == members) << thread % PTX_WARP;
		pass_meeting(order, warp, present, members);
	}
}

void order_barrier(struct order *order, u32 warp, u32 mask, u32 id, u32 threads, bool waits)
{
	struct named_barrier *barrier = &order->named[id % PTX_BARRIERS];

	if (!threads && waits) {
		order->at_barrier[warp] |= mask;
		return;
	}
	give(order, warp, mask, &barrier->clock);
	barrier->arrivals += __builtin_popcount(mask);
	if (waits) {
		barrier->waiters[warp] |= mask;
		order->at_named[warp] |= mask;
	}
	if (barrier->arrivals >= threads)
		pass_named(order, barrier);
}

void order_meet(struct order *order, u32 warp, u32 mask, const u64 *members)
{
	order->at_meeting[warp] |= mask;
	for_each_thread(thread, warp, mask)
		order->members[thread] = members ? members[thread % PTX_WARP] : UINT32_MAX;
}

void order_fence(struct order *order, u32 warp, u32 mask)
{
	order->fenced[warp] |= mask;
}

static struct flag *flag_at(struct order *order, u64 address)
{
	return &order->flags[address / sizeof(u64) % ORDER_FLAGS];
}

void order_acquire(struct order *order, u32 thread, u64 address)
{
	const struct flag *flag = flag_at(order, address);

	if (flag->time <= order->block_time)
		return;
	order->wide = true;
	join(&order->clocks[thread], &flag->clock, all_columns(order));
}

void order_release(struct order *order, u32 thread, u64 address, bool releases)
{
	struct flag *flag = flag_at(order, address);
	u32 warp = thread / PTX_WARP, lane = 1u << thread % PTX_WARP;

	if (!releases && !(order->fenced[warp] & lane))
		return;
	give(order, warp, lane, &flag->clock);
	flag->time = order->now;
}
