// SPDX-License-Identifier: MIT
/*
 * A capture has a strand for each of its streams, with the nodes that the stream's next one will
 * wait for. An event that is recorded there gets a mark: a copy of those nodes, and the capture's
 * id, by which it finds out whether they are still to be trusted. LOCK_GRAPHS guards all of it.
 *
 * A stream is diverted while it has a strand. So is the default stream, once for each strand of a
 * stream that joins it, since its work would have to wait for work that is not running.
 */
#include "libgpu/core/graph_capture.h"

#include <stdlib.h>

#include "libgpu/core/graph_memory.h"
#include "libgpu/core/stream.h"

struct graph_capture {
	struct list link, strands;
	u64 id;
	gpu_graph *graph;
	gpu_stream *origin;
	gpu_capture_mode mode;
	pthread_t thread;
	bool owns_graph, invalid;
};

struct strand {
	struct list link;
	struct graph_capture *owner;
	gpu_stream *stream;
	struct node_list tips; /* may have a node twice, so that a join takes constant time */
};

struct mark {
	u64 id;
	struct node_list nodes;
};

static struct list captures = LIST_INIT(captures);
static atomic_uint capture_count;
static u64 last_id;
static thread_local gpu_capture_mode thread_mode;

#define invalidate(owner, status, ...) ((owner)->invalid = true, diag(status, __VA_ARGS__))

static gpu_status check_valid(const struct graph_capture *owner)
{
	return owner->invalid ? diag(GPU_CAPTURE_ERROR_INVALIDATED,
				     "an earlier error invalidated the capture") :
				GPU_OK;
}

static void divert(gpu_stream *stream, int change)
{
	stream->diverted += change;
	if (stream->flags & GPU_STREAM_JOINS_DEFAULT)
		stream->context->default_stream->diverted += change;
}

static gpu_status enter(struct graph_capture *owner, gpu_stream *stream)
{
	struct strand *strand = calloc(1, sizeof(*strand));

	if (!strand)
		return status_no_memory();
	strand->owner = owner;
	strand->stream = stream;
	list_append(&owner->strands, &strand->link);
	stream->strand = strand;
	divert(stream, 1);
	return GPU_OK;
}

static void leave(struct strand *strand)
{
	strand->stream->strand = NULL;
	divert(strand->stream, -1);
	list_remove(&strand->link);
	free(strand->tips.at);
	free(strand);
}

static void finish(struct graph_capture *owner, bool keep_graph)
{
	list_for_each(struct strand, strand, &owner->strands, link)
		leave(strand);
	owner->graph->is_captured = false;
	if ((owner->owns_graph && !keep_graph) || owner->graph->is_abandoned)
		graph_destroy(owner->graph);
	list_remove(&owner->link);
	capture_count--;
	free(owner);
}

static gpu_status implicit(void)
{
	return diag(GPU_CAPTURE_ERROR_IMPLICIT,
		    "the default stream cannot be used while a stream that joins it is captured");
}

/* Fails for the default stream, and for one whose capture another thread has just ended. */
static gpu_status find_strand(gpu_stream *stream, struct strand **result)
{
	*result = stream->strand;
	if (stream->strand)
		return check_valid(stream->strand->owner);
	if (!stream->diverted)
		return diag(GPU_ERROR_STATE, "the stream is not being captured");
	list_for_each(struct graph_capture, owner, &captures, link)
		list_for_each(struct strand, strand, &owner->strands, link)
			if (strand->stream->context == stream->context &&
			    strand->stream->flags & GPU_STREAM_JOINS_DEFAULT)
				owner->invalid = true;
	return implicit();
}

static gpu_status add(struct strand *strand, struct work *work)
{
	gpu_node *node;
	gpu_status status =
		graph_add(strand->owner->graph, work, node_list_view(&strand->tips), &node);

	if (status)
		return status;
	strand->tips.count = 0;
	status = node_list_merge(&strand->tips, (gpu_nodes){ &node, 1 });
	strand->owner->invalid = status;
	return status;
}

/* For an allocation, also gives its @pointer. */
static gpu_status capture_work(gpu_stream *stream, const gpu_work *what, void **pointer)
{
	struct strand *strand;
	struct work *work;
	gpu_status status = work_create(what, &work);

	if (status)
		return status;
	graphs_lock();
	do
		status = find_strand(stream, &strand) ?: add(strand, work);
	while (status == GPU_NOT_READY && !(status = graph_memory_supply(work)));
	if (!status && pointer)
		*pointer = work->what.memory.pointer;
	work_put(work);
	return graphs_unlock(status);
}

gpu_status graph_capture_add(gpu_stream *stream, const gpu_work *what)
{
	return capture_work(stream, what, NULL);
}

gpu_status graph_capture_alloc(gpu_stream *stream, size_t size, void **pointer)
{
	const gpu_work what = { GPU_WORK_ALLOC,
				.memory = { stream->context, GPU_MEMORY_DEVICE, size, NULL } };

	return capture_work(stream, &what, pointer);
}

static void replace_mark(struct mark *_Atomic *at, struct mark *mark)
{
	struct mark *old = atomic_exchange(at, mark);

	if (old)
		free(old->nodes.at);
	free(old);
}

static gpu_status record(const struct strand *strand, struct mark *_Atomic *at)
{
	struct mark *mark = calloc(1, sizeof(*mark));

	if (!mark || node_list_merge(&mark->nodes, node_list_view(&strand->tips))) {
		free(mark);
		return status_no_memory();
	}
	mark->id = strand->owner->id;
	replace_mark(at, mark);
	return GPU_OK;
}

gpu_status graph_capture_record(gpu_stream *stream, struct mark *_Atomic *mark)
{
	struct strand *strand;

	graphs_lock();
	return graphs_unlock(find_strand(stream, &strand) ?: record(strand, mark));
}

static gpu_status find_owner(const struct mark *mark, struct graph_capture **result)
{
	list_for_each(struct graph_capture, owner, &captures, link) {
		*result = owner;
		if (mark && owner->id == mark->id)
			return GPU_OK;
	}
	return diag(GPU_ERROR_INVALID_VALUE,
		    "the event was last recorded in a capture that is over");
}

static gpu_status follow(gpu_stream *stream, const struct mark *mark, bool recorded)
{
	struct strand *strand = NULL;
	struct graph_capture *owner;
	gpu_status status = stream->diverted ? find_strand(stream, &strand) : GPU_OK;

	if (!status && !mark && recorded && strand)
		return invalidate(strand->owner, GPU_CAPTURE_ERROR_ISOLATION,
				  "a captured stream cannot wait for work outside its capture");
	if (status || !mark)
		return status;
	status = find_owner(mark, &owner) ?: check_valid(owner);
	if (status)
		return status;
	if (stream == stream->context->default_stream) {
		owner->invalid = true;
		return implicit();
	}
	if (strand && strand->owner != owner) {
		owner->invalid = true;
		return invalidate(strand->owner, GPU_CAPTURE_ERROR_MERGE,
				  "the stream and the event are in different captures");
	}
	status = strand ? GPU_OK : enter(owner, stream);
	return status ?: node_list_append(&stream->strand->tips, node_list_view(&mark->nodes));
}

gpu_status graph_capture_after(gpu_stream *stream, struct mark *_Atomic *mark, bool recorded)
{
	graphs_lock();
	return graphs_unlock(follow(stream, *mark, recorded));
}

gpu_status graph_capture_refuse(gpu_stream *stream)
{
	struct strand *strand;

	graphs_lock();
	return graphs_unlock(find_strand(stream, &strand) ?:
				     invalidate(strand->owner, GPU_CAPTURE_ERROR_UNSUPPORTED,
						"that cannot be done on a captured stream"));
}

gpu_status graph_capture_refuse_event(struct mark *_Atomic *mark)
{
	struct graph_capture *owner;

	graphs_lock();
	return graphs_unlock(find_owner(*mark, &owner) ?:
				     invalidate(owner, GPU_CAPTURE_ERROR_EVENT,
						"the event was last recorded in a capture"));
}

void graph_capture_forget_stream(gpu_stream *stream)
{
	struct strand *strand;

	graphs_lock();
	strand = stream->strand;
	if (strand && strand->owner->origin == stream)
		finish(strand->owner, false);
	else if (strand)
		leave(strand);
	graphs_unlock(GPU_OK);
}

void graph_capture_forget_event(struct mark *_Atomic *mark)
{
	graphs_lock();
	replace_mark(mark, NULL);
	graphs_unlock(GPU_OK);
}

void graph_captures_disown(void)
{
	list_init(&captures);
	capture_count = 0;
}

static gpu_status check_mode(gpu_capture_mode mode)
{
	return mode > GPU_CAPTURE_RELAXED ?
		       diag(GPU_ERROR_INVALID_VALUE, "%d is not a capture mode", mode) :
		       GPU_OK;
}

static gpu_status begin(gpu_stream *stream, gpu_capture_mode mode, gpu_graph *graph)
{
	gpu_status status = graph ? handle_check(&graph_pool, graph) : GPU_OK;
	struct graph_capture *owner;

	if (status)
		return status;
	if (stream == stream->context->default_stream)
		return diag(GPU_CAPTURE_ERROR_UNSUPPORTED, "the default stream cannot be captured");
	if (stream->strand || (graph && graph->is_captured))
		return diag(GPU_ERROR_STATE, "the stream or the graph is in use already");
	owner = malloc(sizeof(*owner));
	if (!owner)
		return status_no_memory();
	*owner = (struct graph_capture){ .id = ++last_id,
					 .graph = graph,
					 .origin = stream,
					 .mode = mode,
					 .thread = pthread_self(),
					 .owns_graph = !graph };
	if (!graph && gpu_graph_create(&owner->graph)) {
		free(owner);
		return GPU_ERROR_OUT_OF_MEMORY;
	}
	owner->graph->is_captured = true;
	list_init(&owner->strands);
	list_append(&captures, &owner->link);
	capture_count++;
	status = enter(owner, stream);
	if (status)
		finish(owner, false);
	return status;
}

gpu_status gpu_capture_begin(gpu_stream *stream, gpu_capture_mode mode, gpu_graph *graph)
{
	gpu_status status = handle_check(&stream_pool, stream) ?: check_mode(mode);

	status = status ?: context_status(stream->context);
	if (status)
		return status;
	graphs_lock();
	return graphs_unlock(begin(stream, mode, graph));
}

/* Put the nodes that the walk has not seen on its stack. */
static void push_unseen(gpu_node **stack, const struct node_list *nodes, u64 walk)
{
	for (u32 i = 0; i < nodes->count; i++) {
		gpu_node *node = nodes->at[i];

		if (node->walk != walk) {
			node->walk = walk;
			node->partner = *stack;
			*stack = node;
		}
	}
}

static gpu_status check_joined(const struct graph_capture *owner)
{
	u64 walk = graph_new_walk();
	gpu_node *stack = NULL;

	push_unseen(&stack, &owner->origin->strand->tips, walk);
	while (stack) {
		const gpu_node *node = stack;

		stack = node->partner;
		push_unseen(&stack, &node->after, walk);
	}
	list_for_each(struct strand, strand, &owner->strands, link)
		push_unseen(&stack, &strand->tips, walk);
	return stack ? diag(GPU_CAPTURE_ERROR_UNJOINED,
			    "a stream in the capture was not joined back to the first") :
		       GPU_OK;
}

static gpu_status end(gpu_stream *stream, gpu_graph **graph)
{
	struct graph_capture *owner;
	gpu_status status;

	if (!stream->strand)
		return diag(GPU_ERROR_STATE, "the stream is not being captured");
	owner = stream->strand->owner;
	if (stream != owner->origin)
		return invalidate(owner, GPU_CAPTURE_ERROR_UNMATCHED,
				  "the capture began on another stream");
	if (owner->mode != GPU_CAPTURE_RELAXED && !pthread_equal(owner->thread, pthread_self()))
		status = diag(GPU_CAPTURE_ERROR_THREAD, "the capture began on another thread");
	else
		status = check_valid(owner) ?: check_joined(owner);
	if (!status && graph)
		*graph = owner->graph;
	finish(owner, !status && graph);
	return status;
}

gpu_status gpu_capture_end(gpu_stream *stream, gpu_graph **graph)
{
	if (graph)
		*graph = NULL;
	graphs_lock();
	return graphs_unlock(handle_check(&stream_pool, stream) ?: end(stream, graph));
}

gpu_status gpu_capture_describe(gpu_stream *stream, gpu_capture_info *info)
{
	gpu_status status = info ? handle_check(&stream_pool, stream) : status_null("info");
	struct strand *strand;

	if (status)
		return status;
	*info = (gpu_capture_info){ GPU_CAPTURE_NONE };
	if (!stream->diverted)
		return GPU_OK;
	if (stream == stream->context->default_stream)
		return implicit();
	graphs_lock();
	strand = stream->strand;
	if (strand)
		node_list_squeeze(&strand->tips);
	if (strand && strand->owner->invalid)
		*info = (gpu_capture_info){ GPU_CAPTURE_INVALIDATED, .id = strand->owner->id };
	else if (strand)
		*info = (gpu_capture_info){ GPU_CAPTURE_ACTIVE, strand->owner->id,
					    strand->owner->graph, node_list_view(&strand->tips) };
	return graphs_unlock(GPU_OK);
}

static gpu_status set_tips(struct strand *strand, gpu_nodes nodes, bool only)
{
	struct node_list tips = { 0 };
	gpu_status status = graph_check_nodes(strand->owner->graph, nodes) ?:
				    node_list_merge(only ? &tips : &strand->tips, nodes);

	if (!status && only) {
		free(strand->tips.at);
		strand->tips = tips;
	}
	return status;
}

gpu_status gpu_capture_after(gpu_stream *stream, gpu_nodes nodes, bool only)
{
	struct strand *strand;
	gpu_status status;

	graphs_lock();
	status = handle_check(&stream_pool, stream) ?: find_strand(stream, &strand);
	return graphs_unlock(status ?: set_tips(strand, nodes, only));
}

static bool forbids(const struct graph_capture *owner, const gpu_context *context)
{
	if (context) {
		list_for_each(struct strand, strand, &owner->strands, link)
			if (strand->stream->context == context)
				return true;
		return false;
	}
	if (owner->mode == GPU_CAPTURE_RELAXED || thread_mode == GPU_CAPTURE_RELAXED)
		return false;
	return pthread_equal(owner->thread, pthread_self()) ||
	       (owner->mode == GPU_CAPTURE_GLOBAL && thread_mode == GPU_CAPTURE_GLOBAL);
}

gpu_status gpu_capture_guard(gpu_context *context)
{
	gpu_status status = GPU_OK;

	if (!capture_count)
		return GPU_OK;
	graphs_lock();
	list_for_each(struct graph_capture, owner, &captures, link)
		if (forbids(owner, context))
			status = invalidate(owner, GPU_CAPTURE_ERROR_UNSUPPORTED,
					    "that cannot be done while a stream is captured");
	return graphs_unlock(status);
}

gpu_status gpu_capture_exchange_mode(gpu_capture_mode *mode)
{
	gpu_status status = mode ? check_mode(*mode) : status_null("mode");
	gpu_capture_mode old = thread_mode;

	if (!status) {
		thread_mode = *mode;
		*mode = old;
	}
	return status;
}
