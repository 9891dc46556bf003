// SPDX-License-Identifier: MIT
/* The sizes of what kernels' printf() and malloc() use. The software GPU reads both from the
 * console. */
#include "libgpu/core/context.h"
#include "libgpu/core/garbage.h"

#define MAX_RING GiB

static gpu_status enter(gpu_context *context, gpu_limit limit)
{
	gpu_status status;
	u64 address;

	if (limit != GPU_LIMIT_PRINTF_BUFFER && limit != GPU_LIMIT_MALLOC_HEAP)
		return diag(GPU_ERROR_INVALID_VALUE, "there is no limit number %d", limit);
	status = context_enter(context);
	if (status)
		return status;
	status = console_open(context, &address);
	if (status)
		context_unlock(context);
	return status;
}

gpu_status gpu_context_limit(gpu_context *context, gpu_limit limit, size_t *size)
{
	gpu_status status = size ? enter(context, limit) : status_null("size");

	if (status)
		return status;
	if (limit == GPU_LIMIT_PRINTF_BUFFER)
		*size = context->console.ring_size;
	else if (context->device->info.runs_machine_code)
		*size = routines_heap_size(context);
	else
		*size = context->console.heap_size;
	context_unlock(context);
	return GPU_OK;
}

gpu_status gpu_context_set_limit(gpu_context *context, gpu_limit limit, size_t size)
{
	gpu_status status = gpu_context_wait(context) ?: enter(context, limit);

	if (status)
		return status;
	garbage_collect(context);
	if (limit == GPU_LIMIT_MALLOC_HEAP)
		console_set_heap(&context->console, min_u64(size, HEDDLE_MAX_HEAP));
	else if (context->busy_count)
		status = diag(GPU_ERROR_INVALID_VALUE,
			      "the printf buffer cannot change while another thread launches");
	else
		status = console_set_ring(
			context, align_up(max_u64(min_u64(size, MAX_RING), HEDDLE_CONSOLE_MIN_RING),
					  BACKEND_HOST_PAGE));
	context_unlock(context);
	if (status || !context->device->info.runs_machine_code)
		return status;
	return limit == GPU_LIMIT_MALLOC_HEAP ? routines_resize_heap(context, size) :
						routines_follow_ring(context);
}
