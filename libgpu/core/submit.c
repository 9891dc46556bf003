// SPDX-License-Identifier: MIT
/*
 * A stream with commands in its queue is deferred or held.
 *
 * Deferred: the GPU is still busy with the stream's earlier launches, so later ones gather into a
 * chain, which costs one doorbell and runs with no gaps. They go when there are enough, when a
 * call finds the GPU idle or is about to wait, or at the service thread's next tick. If the GPU
 * had run dry by that tick, deferring was a mistake, and the stream stays eager for a while.
 *
 * Held: the oldest command cannot go yet. It is a host call behind GPU work, or a wait whose
 * signal has not been submitted, or there is no room or no channel for it. So whatever is in a
 * channel depends only on what is in channels already, and no pattern of waits can deadlock.
 * Waiters and the service thread retry. A stream that waits for another to submit is that one's
 * follower, and is left alone until then.
 */
#include "libgpu/core/submit.h"

#include <stdlib.h>

#include "libgpu/core/batch.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/wait.h"

enum {
	LOOK_AHEAD = 8,
	MIN_PENALTY = 4,
	MAX_PENALTY = 1024
};

enum outcome {
	SUBMITTED,
	DEFERRED,
	HELD,
	FOLLOWING,
};

static void publish_oldest_deferral(gpu_context *context)
{
	u64 time = list_empty(&context->deferred) ?
			   0 :
			   list_first(&context->deferred, gpu_stream, queue_link)->deferred_at;

	atomic_store_explicit(&context->service.deferred_at, time, memory_order_relaxed);
}

static void file_as(gpu_stream *stream, enum outcome outcome)
{
	gpu_context *context = stream->context;
	enum outcome before = list_empty(&stream->queue_link) ? SUBMITTED :
			      stream->deferred_at	      ? DEFERRED :
								HELD;

	if (outcome == before && !stream->leader)
		return;
	stream->leader = NULL;
	list_remove(&stream->queue_link);
	stream->deferred_at = outcome == DEFERRED ? now_ns() : 0;
	if (outcome != SUBMITTED)
		list_append(outcome == DEFERRED ? &context->deferred : &context->held,
			    &stream->queue_link);
	publish_oldest_deferral(context);
	if (outcome != SUBMITTED)
		service_wake(context, outcome == DEFERRED ? SERVICE_TICKING : SERVICE_WATCHING);
}

static u64 awaited_value(const struct list *follower)
{
	return queue_oldest(&container_of(follower, gpu_stream, queue_link)->queue)->wait.value;
}

static void file_as_follower(gpu_stream *stream, gpu_stream *leader)
{
	struct list *after = leader->followers.prev;

	if (stream->leader == leader)
		return;
	file_as(stream, SUBMITTED);
	while (after != &leader->followers &&
	       awaited_value(after) > awaited_value(&stream->queue_link))
		after = after->prev;
	list_append(after->next, &stream->queue_link);
	stream->leader = leader;
}

static void release_followers(gpu_stream *leader)
{
	list_for_each(gpu_stream, stream, &leader->followers, queue_link) {
		if (awaited_value(&stream->queue_link) > leader->submitted)
			break;
		file_as(stream, HELD);
	}
}

static void count_submitted(gpu_stream *stream)
{
	atomic_store_explicit(&stream->submitted, stream->submitted + 1, memory_order_relaxed);
}

/* The stream is idle, so nothing else writes its timeline. */
static void complete_on_cpu(gpu_stream *stream)
{
	count_submitted(stream);
	atomic_store_explicit(&stream->signals->timeline, stream->submitted, memory_order_release);
}

thread_local unsigned int call_faults;

static void run_call(struct job *job)
{
	gpu_stream *stream = container_of(job, gpu_stream, job);
	gpu_context *context = stream->context;
	u64 start = trace_now();
	bool followed;

	console_flush(&context->console);
	call_faults = stream->call_faults;
	in_callback = stream->call.users;
	stream->call.function(stream->call_status, stream->call.data);
	in_callback = false;

	context_lock(context);
	if (tracing && stream->call.users)
		trace_cpu_command(stream, queue_oldest(&stream->queue), start);
	followed = !list_empty(&stream->followers);
	stream->calling = false;
	queue_pop(&stream->queue);
	complete_on_cpu(stream);
	submit(stream, SUBMIT_ALL);
	if (followed)
		submit_held(context);
	wait_wake_all(context);
	context_unlock(context);
}

/* The command stays in the queue until the call returns. */
static void start_call(gpu_stream *stream, const struct command *command)
{
	stream->call = command->call;
	stream->call_status =
		stream->submitted < stream->dropped ? stream->context->last_fault : GPU_OK;
	stream->call_faults = stream->context->faults;
	stream->job.run = run_call;
	stream->calling = workers_submit(&stream->job);
}

/* A wait is best placed in the channel of the work that it guards. */
static enum backend_engine engine_for(const struct batch *batch, const struct command *command)
{
	const gpu_stream *stream = batch->stream;

	if (command->engine == ANY_ENGINE && batch->channel)
		return batch->channel->engine;
	for (int i = 0; command && i < LOOK_AHEAD; i++) {
		if (command->engine != ANY_ENGINE)
			return command->engine;
		command = queue_next(&stream->queue, command);
	}
	return stream->channel ? stream->channel->engine : BACKEND_COMPUTE;
}

static bool encode(struct batch *batch, const struct command *command)
{
	enum backend_engine engine = engine_for(batch, command);
	gpu_stream *stream = batch->stream;
	struct channel *channel;

	if (batch->channel && batch->channel->engine == engine && batch_add(batch, command))
		return true;
	batch_end(batch);
	channel = channel_lease(stream, engine);
	if (!channel) {
		if (command->type == COMMAND_WAIT || stream_completed(stream) < stream->submitted)
			return false;
		/* On a compute channel, a copy would wait for other streams' grids. */
		if (engine == BACKEND_COMPUTE && command->type != COMMAND_LAUNCH &&
		    command->type != COMMAND_COMPILE)
			engine = BACKEND_COPY_IN;
		channel = channel_shared(stream->context, engine);
	}
	return batch_begin(batch, channel) && batch_add(batch, command);
}

static bool only_cpu_work_follows(const gpu_stream *stream, const struct command *command)
{
	while (command && command->cpu_can_do)
		command = queue_next(&stream->queue, command);
	return !command;
}

static enum outcome submit_one(struct batch *batch, struct command *command, enum submit_mode mode)
{
	gpu_stream *stream = batch->stream;
	bool idle = !batch->channel && stream_completed(stream) == stream->submitted;

	if (command->type == COMMAND_CALL) {
		batch_end(batch);
		if (stream_completed(stream) == stream->submitted)
			start_call(stream, command);
		else
			batch_alarm(stream);
		return HELD;
	}
	if (command->type == COMMAND_GATE) {
		if (!command->gate->open)
			return HELD;
		free(command->gate);
		command->type = COMMAND_NOTHING;
	} else if (command->type == COMMAND_WAIT) {
		/* A fault drops no wait, since what it waits for may be a host call. */
		if (command->wait.stream->submitted < command->wait.value)
			return FOLLOWING;
		if (ticket_is_done(command->wait))
			command->type = COMMAND_NOTHING;
	} else if (stream->submitted < stream->dropped) {
		command->type = COMMAND_NOTHING;
		command->cpu_can_do = false;
	}

	if (idle && (command->cpu_can_do || command->type == COMMAND_NOTHING)) {
		u64 start = trace_now();

		if (command->cpu_can_do)
			copy_on_cpu(&command->copy, command->data);
		if (tracing && command->cpu_can_do)
			trace_cpu_command(stream, command, start);
		complete_on_cpu(stream);
		return SUBMITTED;
	}
	if (mode == SUBMIT_FOR_WAITER && stream->recorded - stream->submitted <= LOOK_AHEAD &&
	    only_cpu_work_follows(stream, command) && service_start(stream->context))
		return DEFERRED;
	if (command->cpu_can_do && command->copy.cpu_only) {
		batch_end(batch);
		batch_alarm(stream);
		return HELD;
	}
	if (!encode(batch, command))
		return HELD;
	count_submitted(stream);
	return SUBMITTED;
}

bool submit(gpu_stream *stream, enum submit_mode mode)
{
	enum outcome outcome = stream->calling ? HELD : SUBMITTED;
	u64 before = stream->submitted;
	struct command *command = NULL;
	struct batch batch;

	batch_init(&batch, stream);
	while (outcome == SUBMITTED && (command = queue_oldest(&stream->queue))) {
		outcome = submit_one(&batch, command, mode);
		if (outcome == SUBMITTED)
			queue_pop(&stream->queue);
	}
	batch_end(&batch);
	if (outcome == FOLLOWING)
		file_as_follower(stream, command->wait.stream);
	else
		file_as(stream, outcome);
	release_followers(stream);
	return stream->submitted != before;
}

static bool should_defer(gpu_stream *stream, const struct command *newest)
{
	u64 queued = stream->recorded - stream->submitted;
	u64 in_flight = stream->submitted - stream_completed(stream);

	if (queued >= MAX_CHAIN || (!stream->deferred_at && !list_empty(&stream->queue_link)))
		return false;
	/* Nothing is lost by keeping a wait until there is work behind it. */
	if (newest->type == COMMAND_WAIT)
		return true;
	if (!in_flight ||
	    !(newest->cpu_can_do || (newest->type == COMMAND_LAUNCH && stream->tail == TAIL_GRID)))
		return false;
	if (stream->eager) {
		stream->eager--;
		return false;
	}
	/* The GPU runs launches more slowly than they are recorded, so each chain can be longer. */
	return queued < 2 * in_flight + 2;
}

void submit_or_defer(gpu_stream *stream)
{
	const struct command *newest = queue_newest(&stream->queue);

	if (!newest)
		return;
	if (should_defer(stream, newest) && service_start(stream->context)) {
		file_as(stream, DEFERRED);
		return;
	}
	if (stream->deferred_at)
		stream->penalty /= 2;
	submit(stream, stream->eager ? SUBMIT_ALL : SUBMIT_FOR_WAITER);
}

void submit_overdue(gpu_context *context, u64 time)
{
	while (!list_empty(&context->deferred)) {
		gpu_stream *stream = list_first(&context->deferred, gpu_stream, queue_link);

		if (stream->deferred_at > time)
			break;
		if (stream_completed(stream) == stream->submitted &&
		    queue_newest(&stream->queue)->type != COMMAND_WAIT) {
			stream->penalty = min_u64(2 * stream->penalty + MIN_PENALTY, MAX_PENALTY);
			stream->eager = stream->penalty;
		}
		submit(stream, SUBMIT_ALL);
	}
}

void submit_deferred(gpu_context *context, gpu_stream *awaited)
{
	list_for_each(gpu_stream, stream, &context->deferred, queue_link)
		if (stream != awaited)
			submit(stream, SUBMIT_ALL);
}

bool submit_held(gpu_context *context)
{
	bool any = false, again = true;

	while (again) {
		again = false;
		list_for_each(gpu_stream, stream, &context->held, queue_link)
			again |= submit(stream, SUBMIT_ALL);
		any |= again;
	}
	return any;
}
