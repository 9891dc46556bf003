/* SPDX-License-Identifier: MIT */
/*
 * Recording for `heddle trace`. The core calls the hooks only if (tracing).
 *
 * Work gets timestamps from releases that wait for nothing: the host unit's where it starts, and
 * the QMD's or the copy engine's where it ends. So it runs in the same order, and overlaps alike.
 */
#ifndef LIBGPU_CORE_TRACE_H
#define LIBGPU_CORE_TRACE_H

#include "libgpu/core/command.h"
#include "libgpu/core/trace_format.h"

struct buffer;
struct loaded_kernel;

extern bool trace_is_on __attribute__((visibility("hidden")));
#define tracing __builtin_expect(trace_is_on, false)

/* A context's part of the trace, under its lock. All zeros at first. */
struct trace_stamps {
	struct buffer **buffers; /* the last is in use */
	unsigned int count;
	u64 offset, used; /* of the last, in the trace and in it */
	bool refused;
};

/* Where the device is to write a command's times. Either may be 0 for nowhere. */
struct trace_span {
	u64 start, end;
};

/* From trace_work.c. */
void trace_kernel(struct loaded_kernel *kernel);
/* A launch, copy or fill is being encoded, as the stream's next command. */
struct trace_span trace_gpu_work(gpu_stream *stream, const struct command *command, bool chained);
/* The CPU has done the stream's next command since @start. */
void trace_cpu_command(gpu_stream *stream, const struct command *command, u64 start);
/*
 * This thread has copied or filled for the idle stream since @start. It may have used borrowed
 * streams, whose work is not traced: they are not the program's, and are too many for a track each.
 */
void trace_cpu_copy(gpu_stream *stream, enum trace_type type, u64 bytes, u64 start);
/* Once the context's group is closed. */
void trace_close(gpu_context *context);

static inline u64 trace_now(void)
{
	return tracing ? now_ns() : 0;
}

/* From trace.c. Each thread writes a chunk of its own, so none of these takes a lock. */
struct trace_thread {
	char *at, *end;
	struct trace_call *call; /* the record of the API call that it is in */
	struct trace_call *failed; /* that of the last one to fail */
	trace_ref caller; /* that call, or the one that it is helping */
	u32 chunk_size;
	bool in_call;
};

extern thread_local struct trace_thread trace_thread;

/* Room for a record, all zeros but for its size. NULL if the trace is full. */
void *trace_reserve(size_t size);
/* 0 for NULL. */
trace_ref trace_ref_of(const void *record);
trace_ref trace_name(const char *text);
/* Pages for the device. Returns their offset, or 0 if the trace is full. */
u64 trace_claim(u64 size);
/* A new descriptor, since the program may have closed any that was kept. */
int trace_open(void);

static inline trace_ref trace_caller(void)
{
	return tracing ? trace_thread.caller : 0;
}

/* For a worker thread: what it does from now on is for that call. */
static inline void trace_set_caller(trace_ref caller)
{
	if (tracing)
		trace_thread.caller = caller;
}

static inline enum trace_type trace_copy_type(bool to_vram, bool from_vram)
{
	if (to_vram)
		return from_vram ? TRACE_COPY_DEVICE : TRACE_COPY_IN;
	return from_vram ? TRACE_COPY_OUT : TRACE_COPY_HOST;
}

static inline void trace_commit(struct trace_record *record, enum trace_type type)
{
	atomic_store_explicit(&record->type, type, memory_order_release);
}

#endif
