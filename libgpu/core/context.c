// SPDX-License-Identifier: MIT
#include "libgpu/core/context.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "libgpu/core/array.h"
#include "libgpu/core/event.h"
#include "libgpu/core/exec.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/graph_memory.h"
#include "libgpu/core/memory.h"
#include "libgpu/core/module.h"
#include "libgpu/core/process.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/wait.h"

enum {
	MAX_CONTEXTS = 4096,
	DEFAULT_STACK_SIZE = 1024
};

struct handle_pool context_pool = HANDLE_POOL(gpu_context, "context", MAX_CONTEXTS);
struct list all_contexts = LIST_INIT(all_contexts);
thread_local bool in_callback;

gpu_status context_open_group(gpu_context *context)
{
	gpu_status status =
		status_from_errno(context->ops->group_open(context->space, &context->group));

	if (status) {
		context->group = NULL;
		return status;
	}
	status = channels_open(context);
	if (status)
		context_close_group(context);
	return status;
}

void context_close_group(gpu_context *context)
{
	channels_settle(context);
	if (context->group)
		context->ops->group_close(context->group);
	context->group = NULL;
	channels_free(context);
}

static void init(gpu_context *context, struct device *device)
{
	struct list *lists[] = { &context->link,   &context->streams,	  &context->spare_streams,
				 &context->events, &context->busy,	  &context->deferred,
				 &context->held,   &context->allocations, &context->buffers };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_init(lists[i]);
	list_init(&context->execs);
	list_init(&context->arrays);
	/* It is held for less time than a thread takes to fall asleep. */
	context->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	pthread_mutex_init(&context->load_lock, NULL);
	pthread_mutex_init(&context->opening.lock, NULL);
	pthread_cond_init(&context->woken, NULL);
	pthread_cond_init(&context->service.wanted, NULL);
	heaps_init(context);
	context->epoch = 1;
	context->device = device;
	context->ops = device->backend->ops;
	context->stack_size = DEFAULT_STACK_SIZE;
}

static gpu_status start(gpu_context *context)
{
	gpu_status status;

	context->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (context->wake_fd < 0)
		return diag(GPU_ERROR_SYSTEM, "cannot create an eventfd: %m");
	if (!range_add_span(&context->low_addresses, BACKEND_RESERVED_LIMIT,
			    HOPPER_LOW_LIMIT - BACKEND_RESERVED_LIMIT, NULL))
		return status_no_memory();
	status = status_from_errno(
		context->ops->space_create(context->device->backend, &context->space));
	if (status) {
		context->space = NULL;
		return status;
	}
	return check_open(context)		   ?:
		       borrower_join(context)	   ?:
		       context_open_group(context) ?:
		       stream_create_locked(context, &context->default_stream);
}

/* For a context with no work, however far start() got. */
static void destroy(gpu_context *context)
{
	borrower_leave(context);
	service_stop(context);
	context_lock(context);
	context_close_group(context);
	garbage_collect(context);
	execs_orphan_all(context);
	modules_unload_all(context);
	textures_close(context);
	arrays_free_all_locked(context);
	memory_free_all_locked(context);
	events_free_all(context);
	streams_free_all(context);
	check_close(context);
	console_close(context);
	heap_free(context, &context->routines.heap);
	trace_close(context);
	heap_free(context, &context->local_memory);
	heaps_trim(context, UINT64_MAX);
	range_pool_clear(&context->low_addresses);
	if (context->space)
		context->ops->space_destroy(context->space);
	if (context->wake_fd >= 0)
		close(context->wake_fd);
	context_unlock(context);
	pthread_cond_destroy(&context->service.wanted);
	pthread_cond_destroy(&context->woken);
	pthread_mutex_destroy(&context->opening.lock);
	pthread_mutex_destroy(&context->load_lock);
	pthread_mutex_destroy(&context->lock);
	handle_delete(&context_pool, &context->handle);
}

gpu_status gpu_context_create(unsigned int index, gpu_context **result)
{
	struct device *device;
	gpu_context *context;
	gpu_status status;

	if (!result)
		return status_null("context");
	status = device_get(index, &device);
	if (status)
		return status;
	context = handle_new(&context_pool);
	if (!context)
		return GPU_ERROR_OUT_OF_MEMORY;
	init(context, device);

	/* Under LOCK_OBJECTS, so that a fork sees all of the context or none. */
	process_lock(LOCK_OBJECTS);
	context_lock(context);
	status = start(context);
	context_unlock(context);
	if (status) {
		destroy(context);
	} else {
		list_append(&all_contexts, &context->link);
		handle_set_live(&context->handle, true);
		*result = context;
	}
	process_unlock(LOCK_OBJECTS);
	return status;
}

gpu_status gpu_context_destroy(gpu_context *context)
{
	gpu_status status = handle_check(&context_pool, context) ?: context_may_wait();

	status = status ?: wait_until_drained(context);
	if (status)
		return status;
	process_lock(LOCK_OBJECTS);
	list_remove(&context->link);
	handle_set_live(&context->handle, false);
	destroy(context);
	process_unlock(LOCK_OBJECTS);
	return GPU_OK;
}

gpu_stream *gpu_context_stream(gpu_context *context)
{
	return handle_check(&context_pool, context) ? NULL : context->default_stream;
}

gpu_status gpu_context_wait(gpu_context *context)
{
	return handle_check(&context_pool, context) ?: wait_for_streams(context, false, WAIT_SPIN);
}

gpu_status gpu_context_status(gpu_context *context)
{
	return handle_check(&context_pool, context) ?: context_status(context);
}

gpu_status gpu_context_stack_size(gpu_context *context, size_t *size)
{
	gpu_status status = size ? context_enter(context) : status_null("size");

	if (status)
		return status;
	*size = context->stack_size;
	context_unlock(context);
	return GPU_OK;
}

gpu_status gpu_context_set_stack_size(gpu_context *context, size_t size)
{
	gpu_status status;

	if (size > HOPPER_MAX_LOCAL)
		return diag(GPU_ERROR_INVALID_VALUE, "a thread's stack is at most %d bytes",
			    HOPPER_MAX_LOCAL);
	status = context_enter(context);
	if (status)
		return status;
	context->stack_size = align_up(size, 16);
	context_unlock(context);
	return GPU_OK;
}

void contexts_trim(void)
{
	process_lock(LOCK_OBJECTS);
	list_for_each(gpu_context, context, &all_contexts, link) {
		graph_memory_collect(context);
		context_lock(context);
		check_empty_quarantine(context);
		heaps_trim(context, UINT64_MAX);
		context_unlock(context);
	}
	process_unlock(LOCK_OBJECTS);
}

void contexts_disown(void)
{
	list_for_each(gpu_context, context, &all_contexts, link) {
		close(context->wake_fd);
		list_for_each(struct buffer, buffer, &context->buffers, link)
			if (buffer->file)
				close(buffer->file);
	}
	list_init(&all_contexts);
	handle_pool_disown(&context_pool);
	in_callback = false;
}
