// SPDX-License-Identifier: MIT
/*
 * Managed memory is pinned memory, unless the device can page it. That takes a special address
 * space, which is slow to make. So a context starts with an ordinary one, and at its first managed
 * allocation moves all its buffers to a new one, at the same addresses.
 */
#include "libgpu/core/managed.h"

#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/allocation.h"
#include "libgpu/core/fault.h"
#include "libgpu/core/stream.h"

enum {
	POLL_MICROSECONDS = 100
};

/* The lock stays held, so that no more is submitted. What is only queued will go to the new group.
 */
static gpu_status wait_for_submitted(gpu_context *context)
{
	list_for_each(gpu_stream, stream, &context->busy, busy_link) {
		while (stream_completed(stream) < stream->submitted) {
			gpu_status status = fault_check(context);

			if (status)
				return status;
			usleep(POLL_MICROSECONDS);
		}
	}
	return GPU_OK;
}

/* Destroy a space in which the buffers before @end are bound. NULL stands for all. */
static void destroy_space(gpu_context *context, struct backend_space *space,
			  const struct buffer *end)
{
	list_for_each(struct buffer, buffer, &context->buffers, link) {
		if (buffer == end)
			break;
		context->ops->unbind(space, buffer->address, buffer->memory, buffer->size);
	}
	context->ops->space_destroy(space);
}

static gpu_status bind_all(gpu_context *context, struct backend_space *space)
{
	list_for_each(struct buffer, buffer, &context->buffers, link) {
		int err = context->ops->bind(space, buffer->address, buffer->memory, 0,
					     buffer->size, 0);

		if (err) {
			destroy_space(context, space, buffer);
			return status_from_errno(err);
		}
	}
	return GPU_OK;
}

static gpu_status move_to_paged_space(gpu_context *context)
{
	struct backend_space *space, *old = context->space;
	gpu_status status = context_may_wait() ?: wait_for_submitted(context);

	status = status ?:
			  status_from_errno(context->ops->space_create_paged(
				  context->device->backend, &space));
	if (status)
		return status;
	context_close_group(context);
	status = bind_all(context, space);
	if (!status) {
		status = borrower_move(context, space);
		destroy_space(context, status ? space : old, NULL);
		context->paged = !status;
	}
	if (context_open_group(context))
		return fault_note_no_group(context);
	return status;
}

gpu_status managed_prepare(gpu_context *context, bool portable, enum buffer_kind *kind)
{
	/* Paged memory is in one space only. */
	bool alone = !portable || !loans_have_several_borrowers();

	*kind = alone && context_can(context, BACKEND_PAGES) ? BUFFER_PAGED : BUFFER_HOST;
	return *kind == BUFFER_HOST || context->paged ? GPU_OK : move_to_paged_space(context);
}

struct move {
	gpu_context *context;
	u64 address, size;
	enum backend_place to;
};

/* It is only a hint: pages that stay where they are come when they are touched. */
static void move_in_call(gpu_status status, void *data)
{
	struct move *move = data;

	if (!status)
		move->context->ops->paged_move(move->context->space, move->address, move->size,
					       move->to);
	free(move);
}

static u64 round_to_pages(const void *pointer, size_t size, u64 *first)
{
	*first = align_down((u64)pointer, BACKEND_HOST_PAGE);
	return align_up((u64)pointer + size, BACKEND_HOST_PAGE) - *first;
}

/* Check that the range is managed, and say which pages it touches. */
static gpu_status locate_pages(const void *pointer, size_t size, struct place *place, u64 *length)
{
	gpu_memory_info info;
	gpu_status status =
		memory_locate(pointer, size, place) ?: gpu_memory_describe(pointer, &info);

	if (status)
		return status;
	if (!size || info.kind != GPU_MEMORY_MANAGED)
		return diag(GPU_ERROR_INVALID_VALUE, "%zu bytes at %p are not managed memory", size,
			    pointer);
	*length = round_to_pages(pointer, size, &place->address);
	return GPU_OK;
}

gpu_status gpu_prefetch(gpu_stream *stream, const void *pointer, size_t size, gpu_memory_kind to)
{
	struct place place;
	struct move *move;
	u64 length;
	gpu_status status =
		handle_check(&stream_pool, stream) ?: locate_pages(pointer, size, &place, &length);

	if (status)
		return status;
	if (to != GPU_MEMORY_DEVICE && to != GPU_MEMORY_HOST)
		return diag(GPU_ERROR_INVALID_VALUE, "memory moves to the device or to the host");
	if (!place_is_paged(place))
		return context_status(stream->context);
	if (place.context != stream->context)
		return diag(GPU_ERROR_INVALID_VALUE, "%p is paged by another context", pointer);
	move = malloc(sizeof(*move));
	if (!move)
		return status_no_memory();
	*move = (struct move){ stream->context, place.address, length,
			       to == GPU_MEMORY_DEVICE ? BACKEND_VRAM : BACKEND_HOST };
	return stream_call_owning(stream, move_in_call, move);
}

gpu_status gpu_advise(const void *pointer, size_t size, gpu_advice advice, bool on)
{
	static const enum backend_advice names[] = {
		[GPU_ADVICE_READ_MOSTLY] = BACKEND_READ_MOSTLY,
		[GPU_ADVICE_PREFER_DEVICE] = BACKEND_PREFER_VRAM,
		[GPU_ADVICE_PREFER_HOST] = BACKEND_PREFER_HOST,
		[GPU_ADVICE_KEEP_MAPPED] = BACKEND_KEEP_MAPPED,
	};
	struct place place;
	u64 length;
	gpu_status status = locate_pages(pointer, size, &place, &length);

	if ((size_t)advice >= ARRAY_SIZE(names))
		return diag(GPU_ERROR_INVALID_VALUE, "%d is not a kind of advice", advice);
	if (status || !place_is_paged(place))
		return status;
	allocation_find(pointer)->advised = true;
	return status_from_errno(place.context->ops->paged_advise(
		place.context->space, place.address, length, names[advice], on));
}

void managed_forget_advice(const gpu_memory_info *info)
{
	/* Clearing one preference clears the other. */
	static const enum backend_advice all[] = { BACKEND_READ_MOSTLY, BACKEND_PREFER_HOST,
						   BACKEND_KEEP_MAPPED };
	u64 first, length = round_to_pages(info->base, info->size, &first);

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		info->context->ops->paged_advise(info->context->space, first, length, all[i],
						 false);
}
