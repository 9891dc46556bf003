/* SPDX-License-Identifier: MIT */
/*
 * A stream is a queue of commands and a timeline, with completed <= submitted <= recorded.
 * Everything submitted finishes with no help from the host.
 *
 * A destroyed stream stays with its context, and is reused once it is idle. Its timeline goes on
 * rising, so tickets never need to be counted or revoked.
 */
#ifndef LIBGPU_CORE_STREAM_H
#define LIBGPU_CORE_STREAM_H

#include "libgpu/core/command.h"
#include "libgpu/core/context.h"
#include "libgpu/core/graph_capture.h"
#include "libgpu/util/workers.h"

/* What a stream last gave to its channel, and so what its next command must be ordered after. */
enum tail {
	TAIL_NONE,
	TAIL_GRID,
	TAIL_UPLOAD, /* or any other method that the compute engine finishes by itself */
	TAIL_COPY,
	TAIL_ELSEWHERE, /* it went to another channel, or to one that the stream did not lease */
};

/* What the GPU writes of a stream. Waiters spin on the first cache line only. */
struct stream_signals {
	alignas(CACHE_LINE) _Atomic u64 timeline;
	alignas(CACHE_LINE) _Atomic u64 progress; /* within a chain, to tell which kernel faulted */
};

struct gpu_stream {
	struct handle handle;
	gpu_context *context;
	struct stream_signals *signals;
	_Atomic u64 submitted;
	u64 recorded;
	struct queue queue;
	unsigned int flags, priority;
	atomic_uint diverted; /* it takes no work of its own: see graph_capture.c */
	enum tail tail;
	struct channel *channel; /* where it last submitted, or NULL */

	/* Values on the timeline. */
	u64 alarm; /* an interrupt follows this one */
	u64 dropped; /* a fault cancelled the GPU's work up to here */
	u64 joined_default; /* this stream waits for that one of the default stream */

	/* See submit.c. */
	struct list queue_link; /* in the context's deferred or held list, or among followers */
	struct list followers; /* by the value that they wait for */
	gpu_stream *leader;
	u64 deferred_at; /* 0 unless it is deferred */
	unsigned int eager, penalty;
	bool calling;
	struct call call;
	gpu_status call_status;
	unsigned int call_faults;
	struct job job;

	u64 epoch; /* 0 unless it is in the busy list */
	u64 id;
	bool borrowed;
	struct strand *strand; /* under LOCK_GRAPHS */
	unsigned int faults; /* the context's count when the stream was created or borrowed */
	struct block semaphore;
	struct list link, busy_link, holds;
};

extern struct handle_pool stream_pool;

static inline u64 stream_completed(const gpu_stream *stream)
{
	return atomic_load_explicit(&stream->signals->timeline, memory_order_acquire);
}

static inline bool stream_is_idle(const gpu_stream *stream)
{
	return stream_completed(stream) == stream->recorded;
}

/*
 * The busy list is sorted by the epoch in which each stream last got work. So those that got any
 * since context_end_epoch() returned @since are found without a look at the others.
 */
#define for_each_stream_since(stream, context, since)                                           \
	for (gpu_stream *stream = list_last(&(context)->busy, gpu_stream, busy_link), *before_; \
	     &stream->busy_link != &(context)->busy && stream->epoch > (since) &&               \
	     (before_ = list_last(&stream->busy_link, gpu_stream, busy_link), true);            \
	     stream = before_)

static inline u64 context_end_epoch(gpu_context *context)
{
	return context->epoch++;
}

/* A ticket with no stream is done. */
static inline bool ticket_is_done(struct ticket ticket)
{
	return !ticket.stream || stream_completed(ticket.stream) >= ticket.value;
}

/* For the core's own streams. */
gpu_status stream_create_locked(gpu_context *context, gpu_stream **stream);
void streams_free_all(gpu_context *context);
gpu_status stream_borrow(gpu_context *context, gpu_stream **stream);
void stream_abandon(gpu_stream *stream);
/* Unless @status is an error, waits for the stream. Returns the first error. */
gpu_status stream_return(gpu_stream *stream, gpu_status status);

/*
 * To give a stream work: stream_enter(), which takes the context's lock unless it fails; any
 * number of stream_record(); then stream_leave(), which submits, unlocks and returns @status.
 */
static inline gpu_status stream_enter(gpu_stream *stream)
{
	return handle_check(&stream_pool, stream) ?:
		       stream->diverted		  ? graph_capture_refuse(stream) :
						    context_lock_healthy(stream->context);
}

/* The caller fills in the part for the type. NULL, with a message, means out of memory. */
struct command *stream_record(gpu_stream *stream, enum command_type type, unsigned int engine,
			      size_t data_size);
gpu_status stream_leave(gpu_stream *stream, gpu_status status);

/* Record the waits that GPU_STREAM_JOINS_DEFAULT calls for. stream_record() does so itself. */
gpu_status stream_join(gpu_stream *stream);
gpu_status stream_record_wait(gpu_stream *stream, struct ticket ticket);

/*
 * A host call of the core's own, which may wait for other streams. If it cannot be recorded, it is
 * called at once with the error. The caller has not entered the stream.
 */
gpu_status stream_call_owning(gpu_stream *stream, void (*function)(gpu_status status, void *data),
			      void *data);

/*
 * In a host call: the context's count of faults when its status was decided. A call that goes on
 * for long compares with this, since a fault may come and be recovered from between two looks.
 */
extern thread_local unsigned int call_faults;

/* The end of the work recorded so far. */
static inline struct ticket stream_ticket(gpu_stream *stream)
{
	struct command *newest = queue_newest(&stream->queue);

	if (newest)
		newest->awaited = true;
	return (struct ticket){ stream, stream->recorded };
}

/* Wait for all that a command recorded now would have to wait for. */
gpu_status stream_drain(gpu_stream *stream);

#endif
