// SPDX-License-Identifier: MIT
#include "libgpu/core/heap.h"

#include "libgpu/core/context.h"
#include "libgpu/core/garbage.h"

enum {
	MAX_CACHED_BUFFERS = 64,
	CACHED_VRAM_SHARE = 16
};

#define MAX_CACHED_HOST (512 * MiB)
#define MAX_BLOCK (UINT64_C(1) << 48)

/* A block larger than half of the smallest slab gets a buffer of its own. */
static const struct {
	u64 alignment, page, smallest_slab, largest_slab;
} shapes[BUFFER_KINDS] = {
	[BUFFER_DEVICE] = { 512, BACKEND_VRAM_PAGE, 2 * MiB, 32 * MiB },
	[BUFFER_HOST] = { 512, BACKEND_VRAM_PAGE, 2 * MiB, 8 * MiB },
	[BUFFER_LOW_DEVICE] = { 1024, BACKEND_VRAM_PAGE, 8 * MiB, 8 * MiB },
	[BUFFER_LOW_HOST] = { 64, BACKEND_HOST_PAGE, 64 * KiB, 2 * MiB },
	[BUFFER_PAGED] = { 512, BACKEND_VRAM_PAGE, 2 * MiB, 32 * MiB },
};

void heaps_init(gpu_context *context)
{
	for (int kind = 0; kind < BUFFER_KINDS; kind++)
		list_init(&context->heaps[kind].cache);
}

static struct buffer *uncache(struct heap *heap, struct buffer *buffer)
{
	list_remove(&buffer->cache_link);
	heap->cached_bytes -= buffer->size;
	heap->cached_count--;
	return buffer;
}

static struct buffer *oldest(struct heap *heap)
{
	return container_of(heap->cache.prev, struct buffer, cache_link);
}

static void cache(gpu_context *context, struct buffer *buffer)
{
	struct heap *heap = &context->heaps[buffer->kind];
	u64 limit = buffer->memory && buffer->memory->place == BACKEND_HOST ?
			    MAX_CACHED_HOST :
			    context->device->info.memory_size / CACHED_VRAM_SHARE;

	if (buffer->size > limit || buffer->shared || !service_start(context)) {
		buffer_destroy(context, buffer);
		return;
	}
	while (heap->cached_bytes + buffer->size > limit ||
	       heap->cached_count == MAX_CACHED_BUFFERS)
		buffer_destroy(context, uncache(heap, oldest(heap)));
	buffer->cached_at = now_ns();
	list_append(heap->cache.next, &buffer->cache_link);
	heap->cached_bytes += buffer->size;
	heap->cached_count++;
	service_wake(context, SERVICE_TRIMMING);
}

bool heaps_trim(gpu_context *context, u64 time)
{
	bool remain = false;

	for (int kind = 0; kind < BUFFER_KINDS; kind++) {
		struct heap *heap = &context->heaps[kind];

		while (heap->cached_count && oldest(heap)->cached_at <= time)
			buffer_destroy(context, uncache(heap, oldest(heap)));
		remain |= heap->cached_count > 0;
	}
	return remain;
}

/* The smallest cached buffer of @size to @most bytes, or else a new one. */
static gpu_status get_buffer(gpu_context *context, enum buffer_kind kind, u64 size, u64 most,
			     struct buffer **result)
{
	struct heap *heap = &context->heaps[kind];
	struct buffer *best = NULL;
	gpu_status status;

	list_for_each(struct buffer, buffer, &heap->cache, cache_link) {
		if (buffer->size < size || buffer->size > most)
			continue;
		best = buffer;
		most = buffer->size - 1;
		if (most < size)
			break;
	}
	if (best) {
		*result = uncache(heap, best);
		return GPU_OK;
	}
	status = buffer_create(context, kind, size, result);
	if (status != GPU_ERROR_OUT_OF_MEMORY)
		return status;
	heaps_trim(context, UINT64_MAX);
	return buffer_create(context, kind, size, result);
}

/* Slabs grow with the heap, so that many small blocks need few buffers. */
static gpu_status add_slab(gpu_context *context, enum buffer_kind kind)
{
	struct heap *heap = &context->heaps[kind];
	u64 smallest = shapes[kind].smallest_slab, largest = shapes[kind].largest_slab;
	u64 size = min_u64(align_up(heap->slab_bytes / 2 + 1, smallest), largest);
	struct buffer *slab;
	gpu_status status = get_buffer(context, kind, size, size, &slab);

	if (status == GPU_ERROR_OUT_OF_MEMORY && size > smallest)
		status = get_buffer(context, kind, smallest, size, &slab);
	if (status)
		return status;
	if (!range_add_span(&heap->pieces, slab->address, slab->size, slab)) {
		buffer_destroy(context, slab);
		return status_no_memory();
	}
	heap->slab_bytes += slab->size;
	return GPU_OK;
}

static gpu_status get_piece(gpu_context *context, enum buffer_kind kind, u64 size,
			    struct range **piece)
{
	struct range_pool *pieces = &context->heaps[kind].pieces;
	gpu_status status;

	*piece = range_alloc(pieces, size);
	if (*piece)
		return GPU_OK;
	status = add_slab(context, kind);
	if (status)
		return status;
	*piece = range_alloc(pieces, size);
	return *piece ? GPU_OK : status_no_memory();
}

gpu_status heap_alloc(gpu_context *context, enum buffer_kind kind, u64 size, struct block *block)
{
	struct range *piece = NULL;
	struct buffer *buffer;
	gpu_status status;
	u64 address;

	if (size > MAX_BLOCK)
		return diag(GPU_ERROR_OUT_OF_MEMORY, "no device has %zu bytes", size);
	if (size <= shapes[kind].smallest_slab / 2) {
		status = get_piece(context, kind, align_up(size ?: 1, shapes[kind].alignment),
				   &piece);
		if (status)
			return status;
		buffer = piece->owner;
		address = piece->start;
	} else {
		size = align_up(size, shapes[kind].page);
		status = get_buffer(context, kind, size, size + size / 8, &buffer);
		if (status)
			return status;
		address = buffer->address;
	}
	*block = (struct block){ buffer, piece, address,
				 buffer->cpu ? buffer->cpu + (address - buffer->address) : NULL };
	return GPU_OK;
}

bool heap_block_suits(const struct block *block, enum buffer_kind kind, u64 size)
{
	u64 has, unit;

	if (!block->buffer || block->buffer->kind != kind || block->buffer->shared)
		return false;
	has = block->piece ? block->piece->size : block->buffer->size;
	unit = block->piece ? shapes[kind].alignment : shapes[kind].page;
	return has >= size && has < size + size / 8 + unit;
}

/* True if that leaves the slab empty, and so takes it out of the heap. */
static bool free_piece(gpu_context *context, struct block *block)
{
	struct heap *heap = &context->heaps[block->buffer->kind];
	struct range *span = range_free(&heap->pieces, block->piece);

	block->piece = NULL;
	if (span) {
		range_remove_span(&heap->pieces, span);
		heap->slab_bytes -= block->buffer->size;
	}
	return span;
}

bool heap_isolate(gpu_context *context, struct block *block)
{
	if (block->piece && !(range_is_alone(block->piece) && free_piece(context, block)))
		return false;
	block->buffer->shared = true;
	return true;
}

void heap_free(gpu_context *context, struct block *block)
{
	struct block freed = *block;

	block->buffer = NULL;
	if (freed.buffer && (!freed.piece || free_piece(context, &freed)))
		cache(context, freed.buffer);
}
