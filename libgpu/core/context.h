/* SPDX-License-Identifier: MIT */
/*
 * A context is one address space and one group of channels, with the streams that share them.
 * Its lock guards all of that: everything here and in its streams, events, heaps and channels,
 * unless it is atomic or constant. Waits for the GPU drop the lock.
 */
#ifndef LIBGPU_CORE_CONTEXT_H
#define LIBGPU_CORE_CONTEXT_H

#include <pthread.h>

#include "libgpu/core/channel.h"
#include "libgpu/core/check.h"
#include "libgpu/core/console.h"
#include "libgpu/core/device.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/handle.h"
#include "libgpu/core/heap.h"
#include "libgpu/core/routines.h"
#include "libgpu/core/service.h"
#include "libgpu/core/texture.h"
#include "libgpu/core/trace.h"

/* A context's own state for process-wide handles, by handle_index(). */
struct handle_map {
	void **entries;
	size_t size;
};

struct gpu_context {
	struct handle handle;
	pthread_mutex_t lock;
	_Atomic gpu_status fault, last_fault; /* recovery clears only the first */
	atomic_uint faults; /* how many it has had */
	struct device *device;
	const struct backend *ops;
	struct backend_space *space;
	bool paged; /* the space is: see managed.c */
	struct backend_group *group; /* NULL while there is a fault */
	struct list link; /* in all_contexts */

	gpu_stream *default_stream;
	struct list streams, spare_streams, events, execs;
	unsigned int user_streams;
	atomic_uint joining_streams;
	struct list busy; /* every stream with unfinished work, and some without: see stream.h */
	size_t busy_count;
	u64 epoch, joined_epoch; /* the default stream waits for the work of those up to this one */
	struct dump dump;
	struct list deferred, held; /* streams with queued commands: see submit.c */
	struct channel *channels[BACKEND_ENGINES][CHANNELS_PER_ENGINE];
	unsigned int compute_channels; /* to lease */
	bool channels_refused; /* the device would not open another */
	struct opening opening;
	bool lost_work;
	struct service service;

	/* Threads that sleep: see wait.c. */
	bool polling;
	int wake_fd;
	pthread_cond_t woken;

	/* Each channel catches up with these before it launches. */
	u64 code_version;
	struct block local_memory;
	u32 local_size, stack_size; /* per thread */
	u64 launches;
	struct ticket cooperative; /* the last such launch */

	pthread_mutex_t load_lock; /* held while a module loads */
	struct handle_map modules, kernels;
	struct console console;
	struct check check;
	struct routines routines;
	struct trace_stamps stamps;
	struct textures textures;
	struct list arrays;

	struct list allocations, buffers;
	struct borrower borrower;
	void *imports; /* these two are export.c's */
	size_t solitary;
	atomic_size_t host_allocations; /* that kernels have ever been given */
	unsigned int windows;
	struct range_pool low_addresses;
	struct heap heaps[BUFFER_KINDS];

	char fault_message[2048];
};

extern struct handle_pool context_pool;
extern struct list all_contexts; /* under LOCK_OBJECTS */

/* Set while a thread runs the user's callback. */
extern thread_local bool in_callback;

static inline void context_lock(gpu_context *context)
{
	pthread_mutex_lock(&context->lock);
}

static inline void context_unlock(gpu_context *context)
{
	pthread_mutex_unlock(&context->lock);
}

static inline bool context_can(const gpu_context *context, enum backend_capability capability)
{
	return context->device->capabilities & capability;
}

/* The known fault, with its message, or GPU_OK. */
static inline gpu_status context_status(gpu_context *context)
{
	gpu_status fault = context->fault;

	return fault ? diag(fault, "%s", context->fault_message) : GPU_OK;
}

/*
 * The same for a call that began when the count was @faults. Its work may have been dropped, even
 * if another thread has recovered the context since.
 */
static inline gpu_status context_status_since(gpu_context *context, unsigned int faults)
{
	if (context->faults == faults)
		return context_status(context);
	return diag(context->last_fault, "%s", context->fault_message);
}

/* Take the lock, unless the context has a fault. */
static inline gpu_status context_lock_healthy(gpu_context *context)
{
	gpu_status status;

	context_lock(context);
	status = context_status(context);
	if (status)
		context_unlock(context);
	return status;
}

/* The same for a handle from the user. */
static inline gpu_status context_enter(gpu_context *context)
{
	return handle_check(&context_pool, context) ?: context_lock_healthy(context);
}

static inline gpu_status context_may_wait(void)
{
	return in_callback ? diag(GPU_ERROR_NOT_PERMITTED, "a callback cannot wait for the GPU") :
			     GPU_OK;
}

/* Open the group and its first channel, and close them. */
gpu_status context_open_group(gpu_context *context);
void context_close_group(gpu_context *context);

/* Empty every context's caches. The caller holds no context's lock. */
void contexts_trim(void);
void contexts_disown(void);

#endif
