// SPDX-License-Identifier: MIT
#include "libgpu/core/buffer.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/core/address.h"
#include "libgpu/core/context.h"
#include "libgpu/core/process.h"
#include "libgpu/util/io.h"

enum {
	USES_BEFORE_MAPPING = 4,
	PAGE_MAPPED = 255,
	/* The aperture through which the CPU sees VRAM may be as small as 256 MiB. */
	MAX_WINDOWS = 64,
};

static bool is_low(enum buffer_kind kind)
{
	return kind == BUFFER_LOW_DEVICE || kind == BUFFER_LOW_HOST;
}

static void release(gpu_context *context, struct buffer *buffer)
{
	if (buffer->memory)
		context->ops->memory_free(buffer->memory);
	if (buffer->cpu_range)
		address_free(buffer->cpu_range, true);
	if (buffer->gpu_range && is_low(buffer->kind))
		range_free(&context->low_addresses, buffer->gpu_range);
	else if (buffer->gpu_range)
		address_free(buffer->gpu_range, false);
	if (buffer->file > 0)
		close(buffer->file);
	free(buffer->page_uses);
	free(buffer);
}

gpu_status buffer_lend(gpu_context *context, struct buffer *buffer)
{
	u64 devices = buffer->cpu ? UINT64_MAX : 0;
	gpu_status status;

	if (buffer->loan.memory || !buffer->memory)
		return GPU_OK;
	process_lock(LOCK_LOANS);
	status = loan_open_locked(&buffer->loan,
				  &(struct loan){ .address = buffer->address,
						  .size = buffer->size,
						  .memory = buffer->memory,
						  .cpu = buffer->cpu,
						  .terms = { context, devices, devices } });
	process_unlock(LOCK_LOANS);
	return status;
}

/* Takes the buffer, whether it succeeds or not. */
static gpu_status bind(gpu_context *context, gpu_status status, struct buffer *buffer,
		       struct buffer **result)
{
	if (!status && buffer->memory)
		status = status_from_errno(context->ops->bind(context->space, buffer->address,
							      buffer->memory, 0, buffer->size, 0));
	if (status) {
		release(context, buffer);
		return status;
	}
	list_append(&context->buffers, &buffer->link);
	status = buffer->kind == BUFFER_DEVICE ? buffer_lend(context, buffer) : GPU_OK;
	if (status)
		buffer_destroy(context, buffer);
	else
		*result = buffer;
	return status;
}

static gpu_status place_on_cpu(struct buffer *buffer)
{
	buffer->cpu_range = address_alloc(buffer->size);
	if (!buffer->cpu_range)
		return GPU_ERROR_OUT_OF_MEMORY;
	buffer->address = buffer->cpu_range->start;
	buffer->cpu = (char *)buffer->address;
	return GPU_OK;
}

static gpu_status place_on_gpu(gpu_context *context, struct buffer *buffer)
{
	u64 size = align_up(buffer->size, BACKEND_VRAM_PAGE);

	buffer->gpu_range = is_low(buffer->kind) ? range_alloc(&context->low_addresses, size) :
						   address_alloc(size);
	if (!buffer->gpu_range)
		return diag(GPU_ERROR_OUT_OF_MEMORY, "no GPU addresses for %zu bytes: %s", size,
			    is_low(buffer->kind) ? "the low range is full" : diag_get());
	buffer->address = buffer->gpu_range->start;
	return GPU_OK;
}

static gpu_status map_paged(gpu_context *context, struct buffer *buffer, struct buffer **result)
{
	gpu_status status = place_on_cpu(buffer);

	status = status ?:
			  status_from_errno(context->ops->paged_map(context->space, buffer->cpu,
								    buffer->size));
	return bind(context, status, buffer, result);
}

gpu_status buffer_create(gpu_context *context, enum buffer_kind kind, u64 size,
			 struct buffer **result)
{
	bool host = kind == BUFFER_HOST || kind == BUFFER_LOW_HOST;
	bool mapped = kind == BUFFER_LOW_DEVICE && context_can(context, BACKEND_MAPS_VRAM);
	struct buffer *buffer = calloc(1, sizeof(*buffer));
	gpu_status status = GPU_OK;

	if (!buffer)
		return status_no_memory();
	buffer->kind = kind;
	buffer->size = size;
	if (kind == BUFFER_PAGED)
		return map_paged(context, buffer, result);
	if (host || mapped)
		status = place_on_cpu(buffer);
	if (!status && kind != BUFFER_HOST)
		status = place_on_gpu(context, buffer);
	if (!status)
		status = status_from_errno(context->ops->memory_alloc(
			context->device->backend, host ? BACKEND_HOST : BACKEND_VRAM, size,
			host ? buffer->cpu : NULL, &buffer->memory));
	if (!status && mapped)
		status = status_from_errno(
			context->ops->memory_map(buffer->memory, 0, size, buffer->cpu));
	return bind(context, status, buffer, result);
}

gpu_status buffer_pin(gpu_context *context, void *pages, u64 size, bool in_place,
		      struct buffer **result)
{
	struct buffer *buffer = malloc(sizeof(*buffer));
	gpu_status status = GPU_OK;

	if (!buffer)
		return status_no_memory();
	*buffer = (struct buffer){
		.kind = BUFFER_HOST, .address = (u64)pages, .size = size, .cpu = pages
	};
	if (!in_place)
		status = place_on_gpu(context, buffer);
	if (!status)
		status = status_from_errno(context->ops->memory_pin(context->device->backend, pages,
								    size, &buffer->memory));
	return bind(context, status, buffer, result);
}

gpu_status buffer_import(gpu_context *context, int fd, u64 offset, u64 size, struct buffer **result)
{
	struct buffer *buffer = malloc(sizeof(*buffer));
	gpu_status status;

	if (!buffer)
		return status_no_memory();
	*buffer = (struct buffer){ .kind = BUFFER_LOW_HOST, .size = size };
	status = place_on_gpu(context, buffer);
	if (!status)
		status = status_from_errno(context->ops->memory_import(
			context->device->backend, fd, offset, size, &buffer->memory));
	return bind(context, status, buffer, result);
}

gpu_status buffer_attach(gpu_context *context, int fd, struct buffer **result)
{
	struct buffer *buffer = malloc(sizeof(*buffer));
	gpu_status status;

	if (!buffer)
		return status_no_memory();
	*buffer = (struct buffer){ .kind = BUFFER_DEVICE, .shared = true };
	status = status_from_errno(
		context->ops->memory_attach(context->device->backend, fd, &buffer->memory));
	if (!status) {
		buffer->size = buffer->memory->size;
		status = place_on_gpu(context, buffer);
	}
	return bind(context, status, buffer, result);
}

gpu_status buffer_share_host(gpu_context *context, int fd, u64 size, struct buffer **result)
{
	struct buffer *buffer = malloc(sizeof(*buffer));
	gpu_status status;

	if (!buffer)
		return status_no_memory();
	*buffer = (struct buffer){ .kind = BUFFER_HOST, .size = size, .shared = true };
	status = place_on_cpu(buffer);
	if (!status) {
		buffer->size = size = align_up(size, BACKEND_HOST_PAGE);
		if (fd < 0)
			fd = buffer->file = memfd_create_fixed("heddle-shared", size);
		if (fd < 0 || mmap(buffer->cpu, size, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
			status = diag(GPU_ERROR_OUT_OF_MEMORY, "cannot share %zu bytes: %m", size);
	}
	if (!status) {
		madvise(buffer->cpu, size, MADV_DONTFORK);
		status = status_from_errno(context->ops->memory_import(context->device->backend, fd,
								       0, size, &buffer->memory));
	}
	return bind(context, status, buffer, result);
}

void buffer_destroy(gpu_context *context, struct buffer *buffer)
{
	if (buffer->loan.memory) {
		process_lock(LOCK_LOANS);
		loan_close_locked(&buffer->loan);
		process_unlock(LOCK_LOANS);
	}
	for (u64 page = 0; buffer->page_uses && page < buffer->size / BACKEND_VRAM_PAGE; page++)
		context->windows -= buffer->page_uses[page] == PAGE_MAPPED;
	list_remove(&buffer->link);
	if (buffer->memory)
		context->ops->unbind(context->space, buffer->address, buffer->memory, buffer->size);
	release(context, buffer);
}

static bool map_page(gpu_context *context, struct buffer *buffer, u64 offset)
{
	if (context->windows == MAX_WINDOWS)
		return false;
	if (!buffer->cpu_range)
		buffer->cpu_range = address_alloc(buffer->size);
	if (!buffer->cpu_range ||
	    context->ops->memory_map(buffer->memory, offset, BACKEND_VRAM_PAGE,
				     (char *)buffer->cpu_range->start + offset))
		return false;
	context->windows++;
	return true;
}

void *buffer_window(gpu_context *context, struct buffer *buffer, u64 address, u64 size)
{
	u64 offset = address - buffer->address, page = offset / BACKEND_VRAM_PAGE;
	u8 *uses;

	if (!context_can(context, BACKEND_MAPS_VRAM) || buffer->kind != BUFFER_DEVICE ||
	    (offset + size - 1) / BACKEND_VRAM_PAGE != page)
		return NULL;
	if (!buffer->page_uses)
		buffer->page_uses = calloc(buffer->size / BACKEND_VRAM_PAGE, 1);
	if (!buffer->page_uses)
		return NULL;
	uses = &buffer->page_uses[page];
	*uses += *uses != PAGE_MAPPED;
	if (*uses == USES_BEFORE_MAPPING)
		*uses = map_page(context, buffer, page * BACKEND_VRAM_PAGE) ? PAGE_MAPPED : 0;
	return *uses == PAGE_MAPPED ? (char *)buffer->cpu_range->start + offset : NULL;
}
