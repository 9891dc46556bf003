// SPDX-License-Identifier: MIT
#include "libgpu/core/service.h"

#include <sys/prctl.h>

#include "libgpu/core/fault.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/process.h"
#include "libgpu/core/submit.h"
#include "libgpu/core/wait.h"

enum {
	TICK_NS = 50000,
	OVERDUE_NS = 25000,
	TIMER_SLACK_NS = 5000,
	/* Waking the thread costs a launch call several microseconds, so it lingers. */
	LINGERING_TICKS = 40,
	TRIM_AFTER_NS = 1000000000,
};

/* With no lock. Returns when there is something to do, or nothing has been deferred for long. */
static void tick(struct service *service, unsigned int *quiet_ticks, bool once)
{
	do {
		u64 before = service->deferrals, deferred_at;

		nanosleep(&(struct timespec){ .tv_nsec = TICK_NS }, NULL);
		*quiet_ticks = service->deferrals == before ? *quiet_ticks + 1 : 0;
		deferred_at = service->deferred_at;
		if (deferred_at && now_ns() - deferred_at >= OVERDUE_NS)
			break;
	} while (!once && !service->called && *quiet_ticks < LINGERING_TICKS);
}

static bool retry_held(void *data)
{
	gpu_context *context = data;

	fault_check(context);
	if (!submit_held(context))
		return false;
	context->service.progress_at = now_ns();
	wait_wake_all(context);
	return true;
}

static void *serve(void *data)
{
	gpu_context *context = data;
	struct service *service = &context->service;
	unsigned int quiet_ticks = LINGERING_TICKS;
	u64 trim_at = now_ns() + TRIM_AFTER_NS, deferrals = 0;

	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	context_lock(context);
	while (!service->stopping) {
		u64 now = now_ns();

		submit_overdue(context, now - OVERDUE_NS);
		if (now >= trim_at) {
			fault_check(context);
			garbage_collect(context);
			heaps_trim(context, now - TRIM_AFTER_NS);
			trim_at = now + TRIM_AFTER_NS;
		}
		if (service->deferrals != deferrals || !list_empty(&context->deferred))
			quiet_ticks = 0;
		deferrals = service->deferrals;
		/* Not before: the work above may call too, and then no other call would wake it. */
		service->called = false;

		if (channels_grow_unlocked(context))
			continue;
		if (quiet_ticks < LINGERING_TICKS) {
			bool held = !list_empty(&context->held);

			service->level = SERVICE_TICKING;
			if (held)
				retry_held(context);
			context_unlock(context);
			tick(service, &quiet_ticks, held);
			context_lock(context);
			if (quiet_ticks >= LINGERING_TICKS)
				deferrals = service->deferrals;
		} else if (!list_empty(&context->held)) {
			service->level = SERVICE_WATCHING;
			wait_sleep(context, wait_slice(now - min_u64(now, service->progress_at)),
				   retry_held, context);
		} else if (context->dump.count || heaps_trim(context, 0)) {
			struct timespec time = to_timespec(trim_at);

			service->level = SERVICE_TRIMMING;
			pthread_cond_clockwait(&service->wanted, &context->lock, CLOCK_MONOTONIC,
					       &time);
		} else {
			service->level = SERVICE_ASLEEP;
			pthread_cond_wait(&service->wanted, &context->lock);
		}
	}
	context_unlock(context);
	return NULL;
}

bool service_start(gpu_context *context)
{
	struct service *service = &context->service;

	if (!service->started && !service->stopping)
		service->started =
			!thread_start(&service->thread, "heddle-service", serve, context);
	return service->started;
}

static void rouse(gpu_context *context)
{
	struct service *service = &context->service;

	service->called = true;
	if (service->level == SERVICE_WATCHING)
		wait_wake_all(context);
	else if (service->level != SERVICE_TICKING)
		pthread_cond_signal(&service->wanted);
}

void service_wake(gpu_context *context, enum service_level need)
{
	struct service *service = &context->service;

	if (need == SERVICE_TICKING)
		atomic_store_explicit(&service->deferrals, service->deferrals + 1,
				      memory_order_relaxed);
	if (need == SERVICE_WATCHING)
		service->progress_at = now_ns();
	if ((need > service->level || need == SERVICE_WATCHING) && !service->called &&
	    service_start(context))
		rouse(context);
}

void service_stop(gpu_context *context)
{
	struct service *service = &context->service;

	context_lock(context);
	service->stopping = true;
	rouse(context);
	context_unlock(context);
	if (service->started)
		pthread_join(service->thread, NULL);
	service->started = false;
}
