/* SPDX-License-Identifier: MIT */
/* What a program recorded, with all times on the CPU's clock. The program may have damaged it. */
#ifndef TOOLS_HEDDLE_TIMELINE_H
#define TOOLS_HEDDLE_TIMELINE_H

#include "libgpu/core/trace_format.h"
#include "tools/heddle/json.h"

struct thread {
	u32 pid, tid;
	char program[sizeof(((struct trace_chunk *)0)->program) + 1];
	char name[sizeof(((struct trace_chunk *)0)->thread) + 1];
};

struct call {
	const struct trace_call *record;
	const struct thread *thread;
	const char *name;
	trace_ref ref;
	bool has_work;
};

enum work_state {
	WORK_FINISHED,
	WORK_UNFINISHED, /* it has only a start */
	WORK_UNSTARTED, /* or it was given no timestamps */
};

struct work {
	const struct trace_work *record;
	const char *name; /* equal names are one pointer */
	u32 process, pid;
	enum trace_type type;
	enum work_state state;
	u64 start, end;
};

struct timeline {
	const char *bytes;
	u64 size;
	u64 start, end;
	struct call *calls; /* by ref */
	struct work *works; /* by process, device and stream, and then in the stream's order */
	size_t call_count, work_count;
	size_t untimed; /* work for which the device had nowhere to write */
	void *threads, *names, *names_by_ref; /* for tsearch() */
};

/* @start and @end are those of the whole run. */
void timeline_load(struct timeline *timeline, const void *bytes, u64 size, u64 start, u64 end);
void timeline_free(struct timeline *timeline);
struct call *timeline_find_call(const struct timeline *timeline, trace_ref ref);
/* NULL if it recorded nothing. */
const struct thread *timeline_find_thread(const struct timeline *timeline, u32 tid);

static inline bool same_device(const struct work *a, const struct work *b)
{
	return a->process == b->process && a->record->device == b->record->device;
}

static inline bool same_stream(const struct work *a, const struct work *b)
{
	return same_device(a, b) && a->record->stream == b->record->stream;
}

/* From timeline_clock.c: set the states and times of one process's work on one device. */
void timeline_place(const struct timeline *timeline, struct work *works, size_t count);

/* From timeline_json.c. @tracepoints may be NULL. */
struct tracepoints;
void timeline_write(const struct timeline *timeline, struct tracepoints *tracepoints, FILE *to);

/* From timeline_summary.c. It reorders the work. */
void timeline_summarize(struct timeline *timeline, FILE *to);

#endif
