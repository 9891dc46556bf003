// SPDX-License-Identifier: MIT
/*
 * Allocations that other processes open with a pass.
 *
 * A descriptor gives a whole buffer. So an exported allocation must be alone in its buffer, the
 * rest of which is cleared first, and the buffer never holds another afterwards. A small allocation
 * with neighbours can meet none of this: they lie in the same page, and no address can change.
 * Host memory is exported only if it was made for that, in a file of its own.
 */
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/allocation.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/pass.h"
#include "libgpu/core/stream.h"
#include "libgpu/util/env.h"

#define VARIABLE "HEDDLE_EXPORTABLE"

/* Each takes a page, so this bounds what guessing wrong can cost a context: 512 MiB. */
enum {
	MAX_SOLITARY = 256,
	SOLITARY_VRAM_SHARE = 16,
};

struct share {
	struct offer offer; /* first, for the context's tree; of an import, only the pass */
	void *pointer;
	size_t opens;
};

static bool always;
static atomic_bool exports_small;

__attribute__((constructor)) static void read_variable(void)
{
	always = env_is_on(VARIABLE);
}

bool export_is_likely(const gpu_context *context)
{
	return always ||
	       (exports_small &&
		context->solitary <
			min_u64(MAX_SOLITARY, context->device->info.memory_size /
						      SOLITARY_VRAM_SHARE / BACKEND_VRAM_PAGE));
}

bool export_is_possible(const struct allocation *allocation)
{
	if (allocation->info.kind == GPU_MEMORY_HOST)
		return allocation->block.buffer->shared;
	return allocation->info.kind == GPU_MEMORY_DEVICE && !allocation->owned;
}

gpu_status export_alloc_host(gpu_context *context, int fd, u64 size, struct block *block)
{
	struct buffer *buffer;
	gpu_status status = buffer_share_host(context, fd, size, &buffer);

	if (!status)
		*block = (struct block){ buffer, NULL, buffer->address, buffer->cpu };
	return status;
}

void export_end(struct allocation *allocation)
{
	if (allocation->imported)
		tdelete(allocation->share, &allocation->info.context->imports, pass_compare);
	else
		offer_withdraw(&allocation->share->offer);
	free(allocation->share);
}

static gpu_status isolate_locked(struct allocation *allocation)
{
	gpu_context *context = allocation->info.context;

	if (allocation->block.piece) {
		exports_small = true;
		garbage_collect(context);
		check_empty_quarantine(context);
	}
	if (heap_isolate(context, &allocation->block))
		return GPU_OK;
	return diag(
		GPU_ERROR_NOT_SUPPORTED,
		"the %zu bytes at %p share a page with other allocations, which exporting would "
		"expose. Allocate over 1 MiB, or set " VARIABLE "=1 to give each its own pages",
		allocation->info.size, allocation->info.base);
}

static gpu_status clear_around(const struct allocation *allocation)
{
	const struct buffer *buffer = allocation->block.buffer;
	u64 start = allocation->block.address, end = start + allocation->info.size;
	u64 before = start - buffer->address, after = buffer->address + buffer->size - end;
	u64 odd = min_u64(-end % sizeof(u32), after);
	gpu_context *context = allocation->info.context;
	gpu_stream *stream;
	gpu_status status;

	if (buffer->file || (!before && !after))
		return GPU_OK;
	status = allocation->inherited ? gpu_context_wait(context) : GPU_OK;
	status = status ?: stream_borrow(context, &stream);
	if (status)
		return status;
	status = before ? fill_by_engine(stream, buffer->address, before, 0) : GPU_OK;
	if (!status && odd)
		status = fill_by_engine(stream, end, odd, 0);
	if (!status && after > odd)
		status = fill_by_engine(stream, end + odd, after - odd, 0);
	return stream_return(stream, status);
}

static gpu_status offer_locked(struct allocation *allocation)
{
	const struct buffer *buffer = allocation->block.buffer;
	struct share *share = calloc(1, sizeof(*share));
	gpu_status status;

	if (!share)
		return status_no_memory();
	share->offer.memory = buffer->file ? NULL : buffer->memory;
	share->offer.fd = buffer->file;
	share->offer.goods = (struct goods){ .kind = GOODS_MEMORY,
					     .offset = allocation->block.address - buffer->address,
					     .size = allocation->info.size,
					     .in_host = !!buffer->file };
	memcpy(share->offer.goods.uuid, allocation->info.context->device->info.uuid,
	       sizeof(share->offer.goods.uuid));
	status = offer_make(&share->offer);
	if (status)
		free(share);
	else
		allocation->share = share;
	return status;
}

/* Drops the lock for a while, in which another thread may export it too. */
static gpu_status export_locked(struct allocation *allocation)
{
	gpu_status status = isolate_locked(allocation);

	if (status)
		return status;
	context_unlock(allocation->info.context);
	status = clear_around(allocation);
	context_lock(allocation->info.context);
	return status || allocation->share ? status : offer_locked(allocation);
}

gpu_status gpu_memory_export(const void *pointer, gpu_pass *pass)
{
	struct allocation *allocation = allocation_find(pointer);
	gpu_status status;

	if (!pass)
		return status_null("pass");
	if (!allocation || !export_is_possible(allocation))
		return diag(
			GPU_ERROR_INVALID_VALUE,
			"%p is not in a device allocation, nor in host memory that was made exportable",
			pointer);
	status = context_lock_healthy(allocation->info.context);
	if (status)
		return status;
	if (!allocation->share)
		status = export_locked(allocation);
	if (!status)
		*pass = allocation->share->offer.pass;
	context_unlock(allocation->info.context);
	return status;
}

static bool reopen_locked(gpu_context *context, const gpu_pass *pass, void **pointer)
{
	struct share **found = tfind(pass, &context->imports, pass_compare);

	if (found) {
		(*found)->opens++;
		*pointer = (*found)->pointer;
	}
	return found;
}

static gpu_status attach_locked(gpu_context *context, const struct goods *goods, int fd,
				struct block *block)
{
	gpu_status status;

	if (goods->in_host)
		return export_alloc_host(context, fd, goods->size, block);
	if (memcmp(goods->uuid, context->device->info.uuid, sizeof(goods->uuid)) != 0 &&
	    !context_can(context, BACKEND_PEERS))
		return diag(GPU_ERROR_INVALID_DEVICE, "the memory is on another GPU");
	status = buffer_attach(context, fd, &block->buffer);
	if (status)
		return status;
	block->address = block->buffer->address + goods->offset;
	if (goods->size && range_fits(goods->offset, goods->size, block->buffer->size))
		return GPU_OK;
	heap_free(context, block);
	return diag(GPU_ERROR_INVALID_VALUE, "the exporting process described its memory wrongly");
}

static gpu_status import_locked(gpu_context *context, const gpu_pass *pass,
				const struct goods *goods, int fd, void **pointer)
{
	struct share *share = malloc(sizeof(*share));
	struct allocation model = {
		.info = { .context = context,
			  .kind = goods->in_host ? GPU_MEMORY_HOST : GPU_MEMORY_DEVICE,
			  .size = goods->size },
		.share = share,
		.imported = true,
	};
	gpu_status status;

	if (!share)
		return status_no_memory();
	*share = (struct share){ .offer.pass = *pass, .opens = 1 };
	status = tsearch(share, &context->imports, pass_compare) ? GPU_OK : status_no_memory();
	status = status ?: attach_locked(context, goods, fd, &model.block);
	status = status ?: allocation_publish(&model, &share->pointer);
	if (status)
		export_end(&model);
	else
		*pointer = share->pointer;
	return status;
}

gpu_status gpu_memory_import(gpu_context *context, const gpu_pass *pass, void **pointer)
{
	gpu_status status = pass && pointer ? context_enter(context) : status_null("an argument");
	struct goods goods;
	bool known;
	int fd;

	if (status)
		return status;
	known = reopen_locked(context, pass, pointer);
	context_unlock(context);
	status = known ? GPU_OK : pass_redeem(pass, GOODS_MEMORY, &goods, &fd);
	if (known || status)
		return status;
	context_lock(context);
	if (!reopen_locked(context, pass, pointer))
		status = import_locked(context, pass, &goods, fd, pointer);
	context_unlock(context);
	close(fd);
	return status;
}

gpu_status gpu_memory_close(void *pointer)
{
	struct allocation *allocation = allocation_find(pointer);
	gpu_context *context;

	if (!allocation || !allocation->imported || allocation->info.base != pointer)
		return diag(GPU_ERROR_INVALID_VALUE,
			    "%p is not from gpu_memory_import(), or was closed", pointer);
	context = allocation->info.context;
	context_lock(context);
	if (!--allocation->share->opens)
		allocation_destroy(allocation);
	context_unlock(context);
	return GPU_OK;
}
