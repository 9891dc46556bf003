// SPDX-License-Identifier: MIT
/*
 * A waiter spins on the timeline, with no lock, and then sleeps. Work carries no interrupts, which
 * would cost the CPU more than a launch: a sleeper asks for one behind its stream's work. Where it
 * cannot, it wakes often enough to be late by only a small share of the time that it has waited.
 *
 * One sleeper polls the group's descriptor, and wakes the others whenever it wakes itself.
 */
#include "libgpu/core/wait.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "libgpu/core/batch.h"
#include "libgpu/core/fault.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/interrupt.h"
#include "libgpu/core/submit.h"

enum {
	SPINS_PER_CLOCK_READ = 64,
	SHORTEST_SLICE_NS = 50000,
	LONGEST_SLICE_NS = 10000000, /* faults raise no interrupt */
	SLICES_PER_WAIT = 64,
	FEW_STREAMS = 16,
};

/* One call, which may wait for several tickets in turn. */
struct waiter {
	gpu_context *context;
	unsigned int faults;
	u64 start; /* of its first wait that slept, or 0 */
	bool watching; /* for Ctrl-C */
};

u64 wait_slice(u64 waited_ns)
{
	return min_u64(max_u64(waited_ns / SLICES_PER_WAIT, SHORTEST_SLICE_NS), LONGEST_SLICE_NS);
}

void wait_sleep(gpu_context *context, u64 timeout_ns, bool (*ready)(void *data), void *data)
{
	struct pollfd fds[] = { { context->wake_fd, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct timespec time;
	eventfd_t count;

	if (context->polling) {
		time = to_timespec(now_ns() + timeout_ns);
		if (!ready(data))
			pthread_cond_clockwait(&context->woken, &context->lock, CLOCK_MONOTONIC,
					       &time);
		return;
	}
	if (context->group && context->ops->group_arm(context->group, &fds[1].fd))
		fds[1].fd = -1;
	if (!ready(data)) {
		time = to_timespec(timeout_ns);
		context->polling = true;
		context_unlock(context);
		ppoll(fds, ARRAY_SIZE(fds), &time, NULL);
		context_lock(context);
		context->polling = false;
		if (fds[0].revents)
			eventfd_read(context->wake_fd, &count);
	}
	pthread_cond_broadcast(&context->woken);
}

void wait_wake_all(gpu_context *context)
{
	if (context->polling)
		eventfd_write(context->wake_fd, 1);
}

static gpu_status interrupted(void)
{
	return diag(GPU_ERROR_INTERRUPTED, "Ctrl-C ended the wait, and the work goes on");
}

static struct waiter waiter_begin(gpu_context *context)
{
	return (struct waiter){ .context = context, .faults = context->faults };
}

static gpu_status waiter_check(struct waiter *waiter, u64 now)
{
	if (!waiter->watching && now - waiter->start >= LONGEST_SLICE_NS) {
		interrupt_watch();
		waiter->watching = true;
	}
	return waiter->watching && interrupt_is_due(waiter->start) ? interrupted() : GPU_OK;
}

static gpu_status waiter_end(struct waiter *waiter, gpu_status status)
{
	if (waiter->watching)
		interrupt_unwatch();
	console_flush(&waiter->context->console);
	return context_status_since(waiter->context, waiter->faults) ?: status;
}

static bool is_done(void *ticket)
{
	return ticket_is_done(*(struct ticket *)ticket);
}

/* With the lock held. After a fault, only host calls take any time. */
static gpu_status sleep_until(struct waiter *waiter, struct ticket ticket, u64 start)
{
	gpu_stream *stream = ticket.stream;
	gpu_context *context = stream->context;

	waiter->start = waiter->start ?: start;
	while (!ticket_is_done(ticket)) {
		u64 now = now_ns();
		gpu_status status = waiter_check(waiter, now);
		bool woken;

		if (status)
			return status;
		fault_check(context);
		/* A bad access may be why the kernel never ends. */
		if (context->check.table)
			console_flush(&context->console);
		if (stream->submitted < ticket.value && submit(stream, SUBMIT_ALL))
			wait_wake_all(context);
		woken = stream->calling ||
			(stream->submitted == ticket.value && batch_alarm(stream));
		wait_sleep(context, woken ? LONGEST_SLICE_NS : wait_slice(now - start), is_done,
			   &ticket);
	}
	return GPU_OK;
}

/* Returns the time at which it began, or 0 if the ticket is done. */
static u64 spin(struct ticket ticket)
{
	gpu_stream *stream = ticket.stream;
	gpu_context *context = stream->context;
	u64 start = 0, tried = UINT64_MAX;

	for (unsigned int spins = 1;; spins++) {
		u64 completed = stream_completed(stream);

		if (completed >= ticket.value)
			return 0;
		/* The GPU has run dry, and the rest is still in the queue. */
		if (completed == stream->submitted && completed != tried) {
			tried = completed;
			context_lock(context);
			submit(stream, SUBMIT_FOR_WAITER);
			context_unlock(context);
			continue;
		}
		if (spins % SPINS_PER_CLOCK_READ == 0) {
			u64 now = now_ns();

			start = start ?: now;
			if (now - start > context->device->backend->info.spin_ns)
				return start;
		}
		cpu_relax();
	}
}

/* Takes the lock from the caller. Says nothing of faults. */
static gpu_status reach(struct waiter *waiter, struct ticket ticket, enum wait_mode mode)
{
	gpu_stream *stream = ticket.stream;
	gpu_context *context = stream->context;
	gpu_status status = GPU_OK;
	u64 start;

	if (ticket_is_done(ticket))
		goto unlock;
	submit_deferred(context, stream);
	if (stream->submitted < ticket.value)
		submit(stream, SUBMIT_FOR_WAITER);
	if (mode == WAIT_QUERY) {
		if (!fault_check(context) && !ticket_is_done(ticket))
			status = diag(GPU_NOT_READY, "the work has not finished");
		goto unlock;
	}
	status = context_may_wait();
	if (status)
		goto unlock;
	if (mode == WAIT_SPIN) {
		context_unlock(context);
		start = spin(ticket);
		if (!start)
			return GPU_OK;
		context_lock(context);
	} else {
		start = now_ns();
	}
	status = sleep_until(waiter, ticket, start);
unlock:
	context_unlock(context);
	return status;
}

gpu_status wait_and_unlock(struct ticket ticket, enum wait_mode mode)
{
	struct waiter waiter = waiter_begin(ticket.stream->context);

	return waiter_end(&waiter, reach(&waiter, ticket, mode));
}

gpu_status wait_for_streams(gpu_context *context, bool joined_only, enum wait_mode mode)
{
	struct ticket few[FEW_STREAMS], *tickets = few;
	struct waiter waiter = waiter_begin(context);
	gpu_status status = GPU_OK;
	size_t count = 0;

	context_lock(context);
	garbage_collect(context);
	if (context->busy_count > FEW_STREAMS)
		tickets = malloc(context->busy_count * sizeof(*tickets));
	if (!tickets) {
		context_unlock(context);
		return status_no_memory();
	}
	list_for_each(gpu_stream, stream, &context->busy, busy_link)
		if (!joined_only || stream == context->default_stream ||
		    stream->flags & GPU_STREAM_JOINS_DEFAULT)
			tickets[count++] = stream_ticket(stream);
	if (!count)
		context_unlock(context);
	/* A fault does not end the loop, since callbacks may still be running. */
	for (size_t i = 0; i < count && !status; i++) {
		if (i)
			context_lock(context);
		status = reach(&waiter, tickets[i], mode);
	}
	if (tickets != few)
		free(tickets);
	return waiter_end(&waiter, status);
}

gpu_status wait_until_drained(gpu_context *context)
{
	struct waiter waiter = waiter_begin(context);
	gpu_status status = GPU_OK;

	context_lock(context);
	for (garbage_collect(context); context->busy_count && !status; garbage_collect(context)) {
		struct ticket ticket =
			stream_ticket(list_first(&context->busy, gpu_stream, busy_link));

		status = reach(&waiter, ticket, WAIT_SPIN);
		context_lock(context);
	}
	context_unlock(context);
	waiter_end(&waiter, status);
	return status ? interrupted() : GPU_OK;
}
