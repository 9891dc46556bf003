// SPDX-License-Identifier: MIT
#include "libgpu/core/garbage.h"

#include <stdlib.h>

#include "libgpu/core/context.h"
#include "libgpu/core/stream.h"

enum {
	NEWEST_HOLDS = 32, /* how far to look for a block to take back */
	STREAMS_PER_CALL = 16,
};

struct hold {
	struct list link;
	u64 until;
	struct garbage *garbage;
};

/*
 * What all streams hold needs a hold only from those that got work since the last such garbage,
 * which stands for the rest as one more holder.
 */
struct garbage {
	struct block block;
	void (*release)(gpu_context *context, void *data);
	void *data;
	bool chained;
	struct garbage *next;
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
	struct dump *dump = &context->dump;
	struct garbage *garbage;
	size_t holds = 0;

	if (only) {
		holds = !stream_is_idle(only);
	} else {
		garbage_collect_lazily(context);
		for_each_stream_since(stream, context, dump->epoch)
			holds++;
	}
	if (!holds && (only || !dump->newest)) {
		release(context, model);
		return;
	}
	/* With no memory to keep track of it, the only safe thing is never to release it. */
	garbage = malloc(sizeof(*garbage) + holds * sizeof(struct hold));
	if (!garbage)
		return;
	*garbage = *model;
	if (only) {
		hold(only, garbage);
	} else {
		for_each_stream_since(stream, context, dump->epoch)
			hold(stream, garbage);
		if (dump->newest) {
			dump->newest->next = garbage;
			garbage->holders++;
		}
		garbage->chained = true;
		dump->newest = garbage;
		dump->epoch = context_end_epoch(context);
	}
	dump->count++;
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
		garbage->block.buffer = NULL;
		if (garbage->chained)
			return true;
		list_remove(link);
		stream->context->dump.count--;
		free(garbage);
		return true;
	}
	return false;
}

static void put(gpu_context *context, struct garbage *garbage)
{
	while (garbage && !--garbage->holders) {
		struct garbage *next = garbage->next;

		if (garbage == context->dump.newest)
			context->dump.newest = NULL;
		context->dump.count--;
		release(context, garbage);
		free(garbage);
		garbage = next;
	}
}

static void let_go(gpu_stream *stream, u64 completed)
{
	list_for_each(struct hold, hold, &stream->holds, link) {
		if (hold->until > completed)
			break;
		list_remove(&hold->link);
		put(stream->context, hold->garbage);
	}
}

void garbage_collect_stream(gpu_stream *stream)
{
	u64 completed = stream_completed(stream);

	let_go(stream, completed);
	if (completed == stream->recorded && stream->epoch) {
		stream->epoch = 0;
		list_remove(&stream->busy_link);
		stream->context->busy_count--;
	}
}

void garbage_collect_lazily(gpu_context *context)
{
	if (++context->dump.skipped * STREAMS_PER_CALL >= context->busy_count)
		garbage_collect(context);
}

void garbage_collect(gpu_context *context)
{
	context->dump.skipped = 0;
	list_for_each(gpu_stream, stream, &context->busy, busy_link)
		garbage_collect_stream(stream);
}
