// SPDX-License-Identifier: MIT
/* The user's own memory, entered among the allocations, and pinned if the device can. */
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "libgpu/core/address.h"
#include "libgpu/core/allocation.h"
#include "libgpu/core/context.h"
#include "libgpu/core/process.h"
#include "libgpu/core/virtual.h"
#include "uapi/hopper_methods.h"

/* For tsearch(), under LOCK_ALLOCATIONS: the buffers that are bound at their pages' own address. */
static void *pinned_in_place;

static int compare_buffers(const void *left, const void *right)
{
	const struct buffer *a = left, *b = right;

	return range_compare(a->address, a->size, b->address, b->size);
}

void registration_unpin(gpu_context *context, struct buffer *buffer)
{
	if (!buffer->gpu_range) {
		process_lock(LOCK_ALLOCATIONS);
		tdelete(buffer, &pinned_in_place, compare_buffers);
		process_unlock(LOCK_ALLOCATIONS);
	}
	buffer_destroy(context, buffer);
}

/*
 * Kernels use the host's own pointer, unless it is in the GPU-only range or shares a page with an
 * earlier registration. If pinning fails, copies are staged instead.
 */
static void try_pin(struct allocation *allocation, u64 first, u64 size)
{
	gpu_context *context = allocation->info.context;
	struct buffer key = { .address = first, .size = size }, *buffer;
	bool in_place;

	process_lock(LOCK_ALLOCATIONS);
	in_place = first >= HOPPER_LOW_LIMIT && !tfind(&key, &pinned_in_place, compare_buffers);
	if (!buffer_pin(context, (void *)first, size, in_place, &buffer)) {
		allocation->info.device_base =
			(char *)buffer->address + ((u64)allocation->info.base - first);
		if (in_place ? !!tsearch(buffer, &pinned_in_place, compare_buffers) :
			       allocation_add_alias_locked(allocation)) {
			allocation->block.buffer = buffer;
			buffer->id = allocation->id;
			buffer_lend(context, buffer);
		} else {
			allocation->info.device_base = NULL;
			buffer_destroy(context, buffer);
		}
	}
	process_unlock(LOCK_ALLOCATIONS);
}

gpu_status gpu_host_register(gpu_context *context, void *pointer, size_t size)
{
	u64 first = align_down((u64)pointer, BACKEND_HOST_PAGE);
	u64 length = align_up((u64)pointer + size, BACKEND_HOST_PAGE) - first;
	struct allocation *allocation;
	gpu_status status;

	/* msync() fails if any page of the range is not mapped. */
	if (!size || !range_fits((u64)pointer, size, INT64_MAX) || address_is_reserved(pointer) ||
	    virtual_is_reserved(pointer) || msync((void *)first, length, MS_ASYNC))
		return diag(GPU_ERROR_INVALID_VALUE,
			    "the %zu bytes at %p are not ordinary memory of this process", size,
			    pointer);
	status = context_enter(context);
	if (status)
		return status;
	allocation = calloc(1, sizeof(*allocation));
	if (allocation) {
		allocation->info =
			(gpu_memory_info){ context, GPU_MEMORY_REGISTERED, pointer, size, NULL, 0 };
		status = allocation_enter(allocation);
	} else {
		status = status_no_memory();
	}
	if (status) {
		free(allocation);
	} else if (context_can(context, BACKEND_PINS)) {
		try_pin(allocation, first, length);
		allocation_announce(allocation);
	}
	context_unlock(context);
	return status;
}

gpu_status gpu_host_unregister(void *pointer)
{
	gpu_status status = context_may_wait();
	struct allocation *allocation;
	gpu_memory_info info;

	if (!status && !gpu_memory_describe(pointer, &info) && info.kind == GPU_MEMORY_REGISTERED &&
	    gpu_context_wait(info.context) == GPU_ERROR_INTERRUPTED)
		status = GPU_ERROR_INTERRUPTED;
	if (status)
		return status;
	allocation = allocation_withdraw(pointer, true, false);
	if (!allocation)
		return diag(GPU_ERROR_NOT_REGISTERED, "%p was not given to gpu_host_register()",
			    pointer);
	allocation_release(allocation);
	return GPU_OK;
}

void registrations_disown(void)
{
	pinned_in_place = NULL;
}
