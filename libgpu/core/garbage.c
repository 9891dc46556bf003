// SPDX-License-Identifier: MIT
#include "libgpu/core/garbage.h"

#include <assert.h>
#include <stdlib.h>

#include "libgpu/core/context.h"
#include "libgpu/core/stream.h"

enum {
	NEWEST_HOLDS = 32 /* how far to look for a block to take back */
};

struct hold {
	struct list link;
	u64 until;
	struct garbage *garbage;
};

struct garbage {
	struct block block;
	void (*release)(gpu_context *context, void *data);
	void *data;
	size_t holders;
	struct hold holds[];
};

static void release(gpu_context *context, struct garbage *garbage)
{
	heap_free(context, &garbage->block);
	if (garbage->release)
		garbage->release(context, garbage->data);
}

static void hold(gpu_stream *stream, struct garbage *garbage)
{
	struct hold *hold = &garbage->holds[garbage->holders++];

	hold->until = stream->recorded;
	hold->garbage = garbage;
	list_append(&stream->holds, &hold->link);
}

static void add(gpu_context *context, gpu_stream *only, struct garbage *model)
{
	struct garbage *garbage;
	size_t holders;

	if (!only)
		garbage_collect(context);
	holders = only ? !stream_is_idle(only) : context->busy_count;
	if (!holders) {
		release(context, model);
		return;
	}
	/* With no memory to keep track of it, the only safe thing is never to release it. */
	garbage = malloc(sizeof(*garbage) + holders * sizeof(struct hold));
	if (!garbage)
		return;
	*garbage = *model;
	if (only) {
		hold(only, garbage);
	} else {
		list_for_each(gpu_stream, stream, &context->busy, busy_link)
			hold(stream, garbage);
	}
	assert(garbage->holders == holders);
	context->garbage_count++;
	service_wake(context, SERVICE_TRIMMING);
}

void garbage_add_block(gpu_context *context, gpu_stream *stream, struct block *block)
{
	if (block->buffer)
		add(context, stream, &(struct garbage){ .block = *block });
	block->buffer = NULL;
}

void garbage_add(gpu_context *context, void (*function)(gpu_context *context, void *data),
		 void *data)
{
	add(context, NULL, &(struct garbage){ .release = function, .data = data });
}

bool garbage_take_block(gpu_stream *stream, u64 size, struct block *block)
{
	struct list *link = stream->holds.prev;

	for (int i = 0; i < NEWEST_HOLDS && link != &stream->holds; i++, link = link->prev) {
		struct garbage *garbage = container_of(link, struct hold, link)->garbage;

		if (garbage->holders > 1 || !heap_block_suits(&garbage->block, BUFFER_DEVICE, size))
			continue;
		*block = garbage->block;
		list_remove(link);
		stream->context->garbage_count--;
		free(garbage);
		return true;
	}
	return false;
}

static void let_go(gpu_stream *stream, u64 completed)
{
	list_for_each(struct hold, hold, &stream->holds, link) {
		struct garbage *garbage = hold->garbage;

		if (hold->until > completed)
			break;
		list_remove(&hold->link);
		if (--garbage->holders)
			continue;
		stream->context->garbage_count--;
		release(stream->context, garbage);
		free(garbage);
	}
}

void garbage_collect_stream(gpu_stream *stream)
{
	u64 completed = stream_completed(stream);

	let_go(stream, completed);
	if (completed == stream->recorded && !list_empty(&stream->busy_link)) {
		list_remove(&stream->busy_link);
		stream->context->busy_count--;
	}
}

void garbage_collect(gpu_context *context)
{
	list_for_each(gpu_stream, stream, &context->busy, busy_link)
		garbage_collect_stream(stream);
}
