// SPDX-License-Identifier: MIT
#include "libgpu/core/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/core/address.h"
#include "libgpu/core/allocation.h"
#include "libgpu/core/context.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/graph_memory.h"
#include "libgpu/core/managed.h"
#include "libgpu/core/process.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/virtual.h"

#define MAX_CLEARED_MANAGED (64 * KiB)

/* For tsearch(): all allocations, and registered ones by a second address that kernels use. */
static void *table, *aliases;
static _Atomic u64 last_id;

static int compare_allocations(const void *left, const void *right)
{
	const gpu_memory_info *a = left, *b = right;

	return range_compare((u64)a->base, a->size, (u64)b->base, b->size);
}

static int compare_aliases(const void *left, const void *right)
{
	const gpu_memory_info *a = left, *b = right;

	return range_compare((u64)a->device_base, a->size, (u64)b->device_base, b->size);
}

static struct allocation *find_locked(const void *pointer)
{
	gpu_memory_info key = { .base = (void *)pointer,
				.size = 1,
				.device_base = (void *)pointer };
	struct allocation **found = tfind(&key, &table, compare_allocations);

	if (!found && aliases)
		found = tfind(&key, &aliases, compare_aliases);
	return found ? *found : NULL;
}

struct allocation *allocation_find(const void *pointer)
{
	struct allocation *allocation;

	process_lock(LOCK_ALLOCATIONS);
	allocation = find_locked(pointer);
	process_unlock(LOCK_ALLOCATIONS);
	return allocation;
}

static void remove_locked(struct allocation *allocation)
{
	tdelete(allocation, &table, compare_allocations);
	if (allocation->info.device_base && allocation->info.device_base != allocation->info.base)
		tdelete(allocation, &aliases, compare_aliases);
}

bool allocation_add_alias_locked(struct allocation *allocation)
{
	return tsearch(allocation, &aliases, compare_aliases);
}

u64 memory_new_id(void)
{
	return ++last_id;
}

static gpu_status unknown(const void *pointer)
{
	return diag(GPU_ERROR_INVALID_VALUE, "%p is not in any allocation", pointer);
}

gpu_status allocation_enter(struct allocation *allocation)
{
	gpu_context *context = allocation->info.context;
	struct allocation **entry;
	gpu_status status = GPU_OK;

	allocation->id = memory_new_id();
	if (allocation->block.buffer && !allocation->block.buffer->id)
		allocation->block.buffer->id = allocation->id;
	process_lock(LOCK_ALLOCATIONS);
	entry = tsearch(allocation, &table, compare_allocations);
	if (!entry)
		status = status_no_memory();
	else if (*entry != allocation)
		status = diag(GPU_ERROR_ALREADY_REGISTERED,
			      "the range overlaps the %zu bytes at %p, which libgpu knows already",
			      (*entry)->info.size, (*entry)->info.base);
	process_unlock(LOCK_ALLOCATIONS);
	if (status)
		return status;
	list_append(&context->allocations, &allocation->link);
	if (allocation->info.kind != GPU_MEMORY_DEVICE)
		context->host_allocations++;
	context->solitary += allocation->solitary;
	return GPU_OK;
}

struct allocation *allocation_withdraw(const void *pointer, bool registered, bool owned)
{
	struct allocation *allocation;

	process_lock(LOCK_ALLOCATIONS);
	allocation = find_locked(pointer);
	if (allocation && allocation->info.base == pointer && allocation->owned == owned &&
	    !allocation->imported && (allocation->info.kind == GPU_MEMORY_REGISTERED) == registered)
		remove_locked(allocation);
	else
		allocation = NULL;
	process_unlock(LOCK_ALLOCATIONS);
	return allocation;
}

static void destroy_locked(struct allocation *allocation)
{
	gpu_context *context = allocation->info.context;

	list_remove(&allocation->link);
	context->solitary -= allocation->solitary;
	if (allocation->share)
		export_end(allocation);
	if (allocation->advised)
		managed_forget_advice(&allocation->info);
	if (allocation->owned || allocation->info.kind == GPU_MEMORY_REGISTERED)
		check_forget(context, (u64)allocation->info.device_base, allocation->info.size);
	else if (context->check.table)
		check_free(context, &allocation->block);
	if (allocation->owned)
		heap_free(context, &allocation->block);
	else if (allocation->info.kind != GPU_MEMORY_REGISTERED)
		garbage_add_block(context, NULL, &allocation->block);
	else if (allocation->block.buffer)
		registration_unpin(context, allocation->block.buffer);
	free(allocation);
}

static gpu_status alloc_block_locked(gpu_context *context, enum buffer_kind kind, size_t size,
				     struct block *block)
{
	gpu_status status;

	if (context->dump.count)
		garbage_collect_lazily(context);
	status = heap_alloc(context, kind, size, block);
	if (status != GPU_ERROR_OUT_OF_MEMORY)
		return status;
	/* Freed memory counts as free, so get it back: from work in flight, and from all caches. */
	if (context->dump.count) {
		context_unlock(context);
		status = gpu_context_wait(context);
		context_lock(context);
		if (status)
			return status;
		garbage_collect(context);
	}
	context_unlock(context);
	contexts_trim();
	context_lock(context);
	return heap_alloc(context, kind, size, block);
}

gpu_status allocation_announce(const struct allocation *allocation)
{
	const gpu_memory_info *info = &allocation->info;

	if (!info->context->check.table || !info->device_base)
		return GPU_OK;
	return check_add(info->context, (struct heddle_region){ .start = (u64)info->device_base,
								.size = info->size });
}

gpu_status allocation_publish(const struct allocation *model, void **pointer)
{
	struct allocation *allocation = malloc(sizeof(*allocation));
	gpu_status status = allocation ? GPU_OK : status_no_memory();
	gpu_context *context = model->info.context;
	struct block block = model->block;

	status = status ?: buffer_lend(context, block.buffer);
	if (!status) {
		*allocation = *model;
		allocation->info.base = allocation->info.device_base = (void *)block.address;
		status = model->owned ? GPU_OK : allocation_announce(allocation);
		status = status ?: allocation_enter(allocation);
	}
	if (status) {
		free(allocation);
		garbage_add_block(context, NULL, &block);
	} else {
		*pointer = (void *)block.address;
	}
	return status;
}

/* The size of its block. */
static u64 pad(struct allocation *model, unsigned int flags)
{
	gpu_context *context = model->info.context;
	u64 size = check_pad(&context->check, model->info.size);

	if (model->info.kind != GPU_MEMORY_DEVICE || model->owned || size > BACKEND_VRAM_PAGE / 2)
		return size;
	if (flags & GPU_ALLOC_EXPORTABLE)
		return BACKEND_VRAM_PAGE;
	model->solitary = export_is_likely(context);
	return model->solitary ? BACKEND_VRAM_PAGE : size;
}

static gpu_status alloc(struct allocation model, unsigned int flags, void **pointer)
{
	enum buffer_kind kind = model.info.kind == GPU_MEMORY_HOST ? BUFFER_HOST : BUFFER_DEVICE;
	gpu_context *context = model.info.context;
	gpu_status status = context_enter(context);

	if (status)
		return status;
	if (model.info.kind == GPU_MEMORY_MANAGED)
		status = managed_prepare(context, flags & GPU_ALLOC_PORTABLE, &kind);
	if (model.info.kind == GPU_MEMORY_HOST && flags & GPU_ALLOC_EXPORTABLE)
		status = export_alloc_host(context, -1, pad(&model, flags), &model.block);
	else if (!status)
		status = alloc_block_locked(context, kind, pad(&model, flags), &model.block);
	/* Programs leave managed flags and counters unset, and pinned memory has held copies. */
	if (!status && model.info.kind == GPU_MEMORY_MANAGED && kind == BUFFER_HOST &&
	    model.info.size <= MAX_CLEARED_MANAGED)
		memset(model.block.cpu, 0, model.info.size);
	status = status ?: allocation_publish(&model, pointer);
	context_unlock(context);
	return status;
}

gpu_status gpu_stream_alloc(gpu_stream *stream, size_t size, void **pointer)
{
	gpu_status status = pointer && size ? handle_check(&stream_pool, stream) :
					      diag(GPU_ERROR_INVALID_VALUE,
						   "an allocation needs a size and a pointer");
	struct allocation model = { .info = { .kind = GPU_MEMORY_DEVICE, .size = size } };
	u64 padded;

	if (!status && stream->diverted)
		return graph_capture_alloc(stream, size, pointer);
	status = status ?: stream_enter(stream);
	if (status)
		return status;
	model.info.context = stream->context;
	padded = check_pad(&stream->context->check, size);
	model.inherited = garbage_take_block(stream, padded, &model.block);
	if (!model.inherited)
		status = alloc_block_locked(stream->context, BUFFER_DEVICE, padded, &model.block);
	status = status ?: allocation_publish(&model, pointer);
	context_unlock(stream->context);
	return status;
}

gpu_status gpu_alloc_with(gpu_context *context, gpu_memory_kind kind, size_t size,
			  unsigned int flags, void **pointer)
{
	if (!pointer)
		return status_null("pointer");
	if (flags & ~(GPU_ALLOC_EXPORTABLE | GPU_ALLOC_PORTABLE))
		return diag(GPU_ERROR_INVALID_VALUE, "unknown allocation flags %#x", flags);
	if (!size ||
	    (kind != GPU_MEMORY_DEVICE && kind != GPU_MEMORY_HOST && kind != GPU_MEMORY_MANAGED))
		return diag(GPU_ERROR_INVALID_VALUE,
			    "an allocation is at least one byte of device, host or managed memory");
	return alloc((struct allocation){ .info = { context, kind, .size = size } }, flags,
		     pointer);
}

gpu_status gpu_alloc(gpu_context *context, gpu_memory_kind kind, size_t size, void **pointer)
{
	return gpu_alloc_with(context, kind, size, 0, pointer);
}

gpu_status memory_alloc_owned(gpu_context *context, gpu_memory_kind kind, size_t size,
			      void **pointer)
{
	return alloc(
		(struct allocation){ .info = { context, kind, .size = size ?: 1 }, .owned = true },
		0, pointer);
}

gpu_status memory_map_owned(gpu_context *context, int fd, size_t size, void **pointer)
{
	struct allocation model = { .info = { context, GPU_MEMORY_MANAGED, .size = size },
				    .owned = true };
	gpu_status status = context_lock_healthy(context);

	if (status)
		return status;
	status = export_alloc_host(context, fd, size, &model.block) ?:
			 allocation_publish(&model, pointer);
	context_unlock(context);
	return status;
}

void memory_free_owned_locked(void *pointer)
{
	destroy_locked(allocation_withdraw(pointer, false, true));
}

void allocation_release(struct allocation *allocation)
{
	gpu_context *context = allocation->info.context;

	context_lock(context);
	destroy_locked(allocation);
	context_unlock(context);
}

gpu_status gpu_free(void *pointer)
{
	struct allocation *allocation;
	gpu_status status = GPU_OK;

	if (!pointer || graph_memory_free(pointer, &status))
		return status;
	allocation = allocation_withdraw(pointer, false, false);
	if (!allocation)
		return diag(GPU_ERROR_INVALID_VALUE, "%p is not from gpu_alloc(), or was freed",
			    pointer);
	allocation_release(allocation);
	return GPU_OK;
}

gpu_status gpu_stream_free(gpu_stream *stream, void *pointer)
{
	gpu_status status = handle_check(&stream_pool, stream);
	struct allocation *allocation = NULL;
	gpu_memory_info info;
	struct block block;

	if (!status && stream->diverted && pointer)
		return graph_capture_add(stream,
					 &(gpu_work){ GPU_WORK_FREE, .memory.pointer = pointer });
	status = status ?: stream_enter(stream);
	if (status)
		return status;
	status = stream_join(stream);
	if (status || !pointer || graph_memory_free(pointer, &status))
		return stream_leave(stream, status);
	if (!gpu_memory_describe(pointer, &info) && info.context == stream->context &&
	    info.kind == GPU_MEMORY_DEVICE)
		allocation = allocation_withdraw(pointer, false, false);
	if (!allocation)
		return stream_leave(stream, diag(GPU_ERROR_INVALID_VALUE,
						 "%p is not device memory of the stream's context",
						 pointer));
	if (!info.context->check.table)
		garbage_add_block(stream->context, stream, &allocation->block);
	block = allocation->block;
	allocation->block.buffer = NULL;
	destroy_locked(allocation);
	status = stream_leave(stream, GPU_OK);
	if (block.buffer)
		check_free_on(info.context, stream, &block);
	return status;
}

void gpu_memory_trim(void)
{
	contexts_trim();
}

void allocation_destroy(struct allocation *allocation)
{
	process_lock(LOCK_ALLOCATIONS);
	remove_locked(allocation);
	process_unlock(LOCK_ALLOCATIONS);
	destroy_locked(allocation);
}

void memory_free_all_locked(gpu_context *context)
{
	list_for_each(struct allocation, allocation, &context->allocations, link)
		allocation_destroy(allocation);
}

static u64 distance(const gpu_memory_info *info, u64 address)
{
	u64 base = (u64)info->device_base;

	return address < base ? base - address : address - min_u64(address, base + info->size - 1);
}

const gpu_memory_info *memory_nearest_locked(gpu_context *context, u64 address, bool *owned)
{
	const gpu_memory_info *nearest = NULL;

	list_for_each(struct allocation, allocation, &context->allocations, link)
		if (allocation->info.device_base &&
		    (!nearest || distance(&allocation->info, address) < distance(nearest, address)))
			nearest = &allocation->info;
	*owned = nearest && container_of(nearest, struct allocation, info)->owned;
	return nearest;
}

static u64 offset_in(const gpu_memory_info *info, const void *pointer)
{
	u64 offset = (u64)pointer - (u64)info->base;

	return offset < info->size ? offset : (u64)pointer - (u64)info->device_base;
}

gpu_status memory_locate(const void *pointer, size_t size, struct place *place)
{
	const struct allocation *allocation;
	gpu_status status = GPU_OK;
	u64 offset;

	*place = (struct place){ .cpu = (char *)pointer };
	process_lock(LOCK_ALLOCATIONS);
	allocation = find_locked(pointer);
	offset = allocation ? offset_in(&allocation->info, pointer) : 0;
	if (!allocation) {
		if (!pointer || address_is_reserved(pointer) ||
		    !range_fits((u64)pointer, size, INT64_MAX))
			status = unknown(pointer);
	} else if (range_fits(offset, size, allocation->info.size)) {
		place->context = allocation->info.context;
		place->buffer = allocation->block.buffer;
		place->address = (u64)allocation->info.device_base + offset;
		place->cpu = allocation->info.kind == GPU_MEMORY_DEVICE ?
				     NULL :
				     (char *)allocation->info.base + offset;
	} else if (allocation->info.kind != GPU_MEMORY_REGISTERED || address_is_reserved(pointer)) {
		status = diag(GPU_ERROR_INVALID_VALUE,
			      "%zu bytes at %p go past the end of the %zu allocated at %p", size,
			      pointer, allocation->info.size, allocation->info.base);
	}
	process_unlock(LOCK_ALLOCATIONS);
	return status || allocation ? status :
				      virtual_locate(pointer, size, NULL, GPU_ACCESS_READ, place);
}

gpu_status gpu_memory_describe(const void *pointer, gpu_memory_info *info)
{
	const struct allocation *allocation;

	if (!info)
		return status_null("info");
	process_lock(LOCK_ALLOCATIONS);
	allocation = find_locked(pointer);
	if (allocation)
		*info = allocation->info;
	process_unlock(LOCK_ALLOCATIONS);
	if (allocation || virtual_describe(pointer, NULL, info, NULL))
		return GPU_OK;
	/* Front ends ask about pageable memory at every copy, so there is no time to format. */
	return diag(GPU_ERROR_INVALID_VALUE, "not in any allocation");
}

static gpu_access access_locked(const struct allocation *allocation, const gpu_context *context)
{
	const struct buffer *buffer = allocation->block.buffer;
	gpu_access access;

	if (!buffer || !context || context == allocation->info.context)
		return buffer && context ? GPU_ACCESS_READ_WRITE : GPU_ACCESS_NONE;
	process_lock(LOCK_LOANS);
	access = terms_allow_locked(&buffer->loan.terms, context);
	process_unlock(LOCK_LOANS);
	return access;
}

gpu_status gpu_memory_inspect(const void *pointer, gpu_context *context,
			      gpu_memory_details *details)
{
	gpu_status status = context ? handle_check(&context_pool, context) : GPU_OK;
	const struct allocation *allocation;

	if (status || !details)
		return status ?: status_null("details");
	process_lock(LOCK_ALLOCATIONS);
	allocation = find_locked(pointer);
	if (allocation) {
		const struct buffer *buffer = allocation->block.buffer;
		const gpu_memory_info *info = &allocation->info;

		*details = (gpu_memory_details){
			.id = allocation->id,
			.pages_id = buffer ? buffer->id : allocation->id,
			.pages_base = buffer ? (void *)buffer->address : info->base,
			.pages_size = buffer ? buffer->size : info->size,
			.range_base = info->base,
			.range_size = info->size,
			.device = info->context->device->index,
			.access = access_locked(allocation, context),
			.imported = allocation->imported,
			.exportable = export_is_possible(allocation),
		};
	}
	process_unlock(LOCK_ALLOCATIONS);
	return allocation || virtual_describe(pointer, context, NULL, details) ? GPU_OK :
										 unknown(pointer);
}

gpu_status gpu_memory_wait_for_peers(const void *pointer)
{
	const struct allocation *allocation = allocation_find(pointer);

	if (!allocation)
		return unknown(pointer);
	if (!loans_have_several_borrowers() || !allocation->block.buffer)
		return GPU_OK;
	return terms_wait(&allocation->block.buffer->loan.terms);
}

gpu_status gpu_memory_set_tag(const void *pointer, unsigned int tag)
{
	struct allocation *allocation;

	process_lock(LOCK_ALLOCATIONS);
	allocation = find_locked(pointer);
	if (allocation)
		allocation->info.tag = tag;
	process_unlock(LOCK_ALLOCATIONS);
	return allocation ? GPU_OK : unknown(pointer);
}

gpu_status gpu_memory_usage(gpu_context *context, size_t *free_bytes, size_t *total_bytes)
{
	gpu_status status;
	u64 bytes = 0;

	if (!free_bytes || !total_bytes)
		return status_null("a result's pointer");
	status = context_enter(context);
	if (status)
		return status;
	garbage_collect(context);
	status = status_from_errno(context->ops->vram_free(context->device->backend, &bytes));
	*free_bytes = bytes + context->heaps[BUFFER_DEVICE].cached_bytes +
		      context->heaps[BUFFER_LOW_DEVICE].cached_bytes +
		      context->check.quarantined_vram;
	*total_bytes = context->device->info.memory_size;
	context_unlock(context);
	return status;
}

void memory_note_host_use(gpu_context *context)
{
	context->host_allocations++;
}

void allocations_disown(void)
{
	table = aliases = NULL;
	registrations_disown();
}
