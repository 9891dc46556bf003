/* SPDX-License-Identifier: MIT */
/*
 * A context's own thread, which makes sure that work goes on with no further call. It starts when
 * it is first needed, and uses no CPU when there is nothing to look after.
 */
#ifndef LIBGPU_CORE_SERVICE_H
#define LIBGPU_CORE_SERVICE_H

#include <gpu/gpu.h>
#include <pthread.h>
#include <stdatomic.h>

#include "libgpu/util/util.h"

/* Each level looks after the ones before it too. */
enum service_level {
	SERVICE_ASLEEP,
	SERVICE_TRIMMING, /* garbage and caches */
	SERVICE_WATCHING, /* held streams */
	SERVICE_TICKING, /* deferred streams */
	SERVICE_OPENING, /* channels: no level, but a need that always calls the thread */
};

struct service {
	pthread_t thread;
	pthread_cond_t wanted;
	bool started;
	enum service_level level;
	u64 progress_at;

	/* The thread reads these without the lock, to stay out of a busy stream's way. */
	atomic_bool stopping, called;
	_Atomic u64 deferred_at; /* of the oldest deferred stream, or 0 */
	_Atomic u64 deferrals;
};

/* The caller holds the context's lock. False if there is no thread and none can be started. */
bool service_start(gpu_context *context);
void service_wake(gpu_context *context, enum service_level need);

/* The caller does not hold it. */
void service_stop(gpu_context *context);

#endif
