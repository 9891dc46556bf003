// SPDX-License-Identifier: MIT
/*
 * Independent thread scheduling, for kernels whose threads may have to wait for each other in
 * ways that the compiler cannot order.
 *
 * Each warp starts as one fiber. When some of a fiber's lanes must wait while others could go on,
 * it splits as a process forks: the stack is copied, and each copy keeps its own lanes. Fibers
 * never merge again. They meet at barriers, and exchange values in ptx_rt_meet().
 *
 * A stack cannot be moved, so the fibers of a warp take turns on one, and the scheduler swaps the
 * contents. A warp that has not split is never copied.
 */
#include <string.h>

#include "firmware/cpu/ptx/runtime/worker.h"

/* Rounds in which every fiber only yielded, before the host is told. */
#define IDLE_ROUNDS 64

static void enqueue(struct ptx_worker *worker, struct fiber *fiber)
{
	worker->queue[worker->queue_tail++ % MAX_FIBERS] = fiber;
}

static struct fiber *peek(struct ptx_worker *worker)
{
	return worker->queue_head == worker->queue_tail ?
		       NULL :
		       worker->queue[worker->queue_head % MAX_FIBERS];
}

/* Run other fibers until this one has been queued and its turn comes. */
static void suspend(struct ptx_worker *worker)
{
	struct fiber *self = worker->current, *next = peek(worker);

	if (!next || worker->warps[next->warp].resident != next) {
		ptx_stack_switch(&self->sp, worker->scheduler_sp, worker);
		return;
	}
	worker->queue_head++;
	worker->current = next;
	if (next != self)
		ptx_stack_switch(&self->sp, next->sp, worker);
}

static void check_barrier(struct ptx_worker *worker, u32 id, u32 warp)
{
	struct barrier *barrier = &worker->barriers[id];
	struct fiber *waiters = barrier->waiters;

	if (barrier->lanes[warp] && !(worker->context.live[warp] & ~barrier->lanes[warp])) {
		barrier->lanes[warp] = 0;
		barrier->counted |= 1u << warp;
		barrier->warps++;
	}
	if (barrier->threads ? barrier->warps * 32 < barrier->threads :
			       worker->live_warps & ~barrier->counted)
		return;
	barrier->waiters = NULL;
	for (struct fiber *fiber = waiters, *next; fiber; fiber = next) {
		next = fiber->next;
		if (barrier->counted >> fiber->warp & 1) {
			fiber->tally = barrier->tally;
			enqueue(worker, fiber);
		} else {
			fiber->next = barrier->waiters;
			barrier->waiters = fiber;
		}
	}
	barrier->counted = barrier->warps = barrier->tally = 0;
}

static u64 (*rows_of(struct ptx_worker *worker, const struct fiber *fiber))[32]
{
	return (void *)(worker->rows + fiber->index * ROWS_SIZE);
}

static void hand_over(struct ptx_worker *worker, struct fiber *to, struct fiber *from, u32 lanes)
{
	to->met |= lanes;
	for (; lanes && to != from; lanes &= lanes - 1)
		for (u32 row = 0, lane = __builtin_ctz(lanes); row < to->row_count; row++)
			rows_of(worker, to)[row][lane] = rows_of(worker, from)[row][lane];
}

/* End each meeting at which all live members have arrived. */
static void check_meetings(struct ptx_worker *worker, u32 index)
{
	struct warp *warp = &worker->warps[index];
	struct fiber *fibers = warp->fibers;
	u32 members[32], waiting = 0;

	for (u32 i = 0; i < warp->fiber_count; i++) {
		waiting |= fibers[i].unmet;
		for (u32 lanes = fibers[i].unmet; lanes; lanes &= lanes - 1)
			members[__builtin_ctz(lanes)] =
				rows_of(worker, &fibers[i])[0][__builtin_ctz(lanes)];
	}
	while (waiting) {
		u32 first = __builtin_ctz(waiting), group = 0;

		for (u32 lanes = waiting; lanes; lanes &= lanes - 1)
			if (members[__builtin_ctz(lanes)] == members[first])
				group |= lanes & -lanes;
		waiting &= ~group;
		if (members[first] & worker->context.live[index] & ~group)
			continue;
		for (u32 i = 0; i < warp->fiber_count; i++)
			for (u32 j = 0; j < warp->fiber_count && (fibers[i].unmet & group); j++)
				hand_over(worker, &fibers[i], &fibers[j], fibers[j].unmet & group);
		for (u32 i = 0; i < warp->fiber_count; i++)
			if ((fibers[i].unmet & group) && !(fibers[i].unmet &= ~group))
				enqueue(worker, &fibers[i]);
	}
}

/* The current fiber's lanes outside @mask have exited, which may be what others waited for. */
static struct fiber *keep_lanes(struct ptx_worker *worker, u32 mask)
{
	struct fiber *self = worker->current;
	u32 gone = self->lanes & ~mask;

	if (!gone)
		return self;
	self->lanes = mask;
	worker->context.live[self->warp] &= ~gone;
	if (!worker->context.live[self->warp])
		worker->live_warps &= ~(1u << self->warp);
	for (u32 ids = worker->busy_barriers; ids; ids &= ids - 1)
		check_barrier(worker, __builtin_ctz(ids), self->warp);
	check_meetings(worker, self->warp);
	return self;
}

u64 ptx_rt_barrier(struct ptx_context *context, u64 mask, u64 id, u64 threads, u64 tally, u64 wait)
{
	struct ptx_worker *worker = worker_of(context);
	struct barrier *barrier = &worker->barriers[id %= PTX_BARRIERS];
	struct fiber *self = keep_lanes(worker, mask);

	worker->busy_barriers |= 1u << id;
	barrier->lanes[self->warp] |= mask;
	barrier->threads = threads;
	barrier->tally += tally;
	if (wait) {
		self->next = barrier->waiters;
		barrier->waiters = self;
	}
	check_barrier(worker, id, self->warp);
	if (wait)
		suspend(worker);
	return self->tally;
}

u64 ptx_rt_meet(struct ptx_context *context, u64 mask, u64 (*rows)[32], u64 count)
{
	struct ptx_worker *worker = worker_of(context);
	struct fiber *self = keep_lanes(worker, mask);

	memcpy(rows_of(worker, self), rows, count * sizeof(*rows));
	self->row_count = count;
	self->unmet = mask;
	self->met = 0;
	check_meetings(worker, self->warp);
	suspend(worker);
	memcpy(rows, rows_of(worker, self), count * sizeof(*rows));
	return self->met;
}

void ptx_rt_yield(struct ptx_context *context, u64 mask)
{
	struct ptx_worker *worker = worker_of(context);

	enqueue(worker, keep_lanes(worker, mask));
	if (++worker->idle_yields > IDLE_ROUNDS * (worker->queue_tail - worker->queue_head)) {
		worker->idle_yields = 0;
		worker->host->relax(worker->host);
	}
	suspend(worker);
}

static struct fiber *add_fiber(struct ptx_worker *worker, u32 index, u32 lanes, void *sp)
{
	struct warp *warp = &worker->warps[index];
	struct fiber *fiber = &warp->fibers[warp->fiber_count];

	*fiber = (struct fiber){
		.sp = sp, .warp = index, .index = index * 32 + warp->fiber_count++, .lanes = lanes
	};
	enqueue(worker, fiber);
	return fiber;
}

u64 ptx_rt_split(struct ptx_context *context, u64 mask, u64 others)
{
	struct ptx_worker *worker = worker_of(context);
	struct fiber *self = keep_lanes(worker, mask | others);

	self->lanes = mask;
	worker->forking = add_fiber(worker, self->warp, others, NULL);
	ptx_stack_switch(&self->sp, worker->scheduler_sp, worker);
	return worker->current->lanes;
}

static void run_fiber(struct ptx_worker *worker)
{
	worker->run_warp(&worker->context, worker->current->warp);
	worker->warps[keep_lanes(worker, 0)->warp].resident = NULL;
	suspend(worker);
}

static void swap(struct ptx_worker *worker, struct fiber *fiber, bool in)
{
	u8 *saved = worker->swap + fiber->index * FIBER_STACK;
	size_t size = worker->warps[fiber->warp].stack_top - (u8 *)fiber->sp;

	memcpy(in ? fiber->sp : saved, in ? saved : fiber->sp, size);
}

static void run_block(struct ptx_worker *worker)
{
	for (struct fiber *next; (next = peek(worker));) {
		struct warp *warp = &worker->warps[next->warp];

		worker->queue_head++;
		if (warp->resident != next) {
			if (warp->resident)
				swap(worker, warp->resident, false);
			swap(worker, next, true);
			warp->resident = next;
		}
		worker->current = next;
		ptx_stack_switch(&worker->scheduler_sp, next->sp, worker);
		while (worker->forking) {
			worker->forking->sp = worker->current->sp;
			swap(worker, worker->forking, false);
			worker->forking = NULL;
			ptx_stack_switch(&worker->scheduler_sp, worker->current->sp, worker);
		}
	}
}

static void start_block(struct ptx_worker *worker, u32 threads)
{
	for (u32 ids = worker->busy_barriers; ids; ids &= ids - 1)
		worker->barriers[__builtin_ctz(ids)] = (struct barrier){};
	worker->busy_barriers = worker->live_warps = worker->idle_yields = 0;
	worker->queue_head = worker->queue_tail = 0;
	worker->forking = NULL;
	for (u32 i = 0; i * 32 < threads; i++) {
		struct warp *warp = &worker->warps[i];
		u32 lanes = ~0u >> (32 - min_u64(threads - i * 32, 32));

		worker->live_warps |= 1u << i;
		worker->context.live[i] = lanes;
		warp->fiber_count = 0;
		warp->resident =
			add_fiber(worker, i, lanes, ptx_stack_start(warp->stack_top, run_fiber));
	}
}

void ptx_rt_blocks(struct ptx_context *context, u64 count, ptx_warp_fn *warp)
{
	struct ptx_worker *worker = worker_of(context);
	const struct ptx_launch *launch = &context->launch;

	worker->run_warp = warp;
	while (count--) {
		start_block(worker, launch->block[0] * launch->block[1] * launch->block[2]);
		run_block(worker);
		if (worker->live_warps) {
			u32 first = __builtin_ctz(worker->live_warps);

			ptx_rt_fault(context, PTX_FAULT_DEADLOCK,
				     first * 32 + __builtin_ctz(context->live[first]));
		}
		for (u32 i = 0; i < 3 && ++context->block_id[i] == launch->grid[i]; i++)
			context->block_id[i] = 0;
	}
}
