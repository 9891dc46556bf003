// SPDX-License-Identifier: MIT
/*
 * The child of a fork() starts again with no device open. It frees nothing of its parent's: the
 * mappings are absent, the threads are gone, and any call to the kernel driver would act on the
 * parent's objects. Modules and kernels hold no state of any context, so they simply go on.
 */
#include "libgpu/core/process.h"

#include "libgpu/core/address.h"
#include "libgpu/core/array.h"
#include "libgpu/core/beacon.h"
#include "libgpu/core/context.h"
#include "libgpu/core/event.h"
#include "libgpu/core/graph.h"
#include "libgpu/core/interrupt.h"
#include "libgpu/core/memory.h"
#include "libgpu/core/pass.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/variables.h"
#include "libgpu/core/virtual.h"

pthread_mutex_t process_locks[LOCK_COUNT] = { [0 ... LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER };

static void before_fork(void)
{
	process_lock(LOCK_OBJECTS);
	list_for_each(gpu_context, context, &all_contexts, link) {
		context_lock(context);
		channels_settle(context);
	}
	for (int lock = LOCK_OBJECTS + 1; lock < LOCK_COUNT; lock++)
		process_lock(lock);
}

static void after_fork(void)
{
	list_for_each(gpu_context, context, &all_contexts, link)
		context_unlock(context);
	for (int lock = 0; lock < LOCK_COUNT; lock++)
		process_unlock(lock);
}

static void after_fork_in_child(void)
{
	after_fork();
	contexts_disown();
	devices_disown();
	allocations_disown();
	loans_disown();
	virtual_disown();
	variables_disown();
	passes_disown();
	beacons_disown();
	addresses_disown();
	graphs_disown();
	interrupts_disown();
	handle_pool_disown(&stream_pool);
	handle_pool_disown(&event_pool);
	handle_pool_disown(&array_pool);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
}
