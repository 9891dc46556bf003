// SPDX-License-Identifier: MIT
/*
 * The Trace Event Format, which Perfetto opens. It has only processes and threads, so a stream is
 * a thread with a number that no real one has.
 */
#include <search.h>

#include "tools/heddle/timeline.h"
#include "tools/heddle/tracepoints.h"

/* Linux's IDs stay below the first. */
#define MODULE_TRACK (1 << 22)
#define FIRST_STREAM_TRACK (MODULE_TRACK + 1)

struct writer {
	struct json json;
	const struct timeline *timeline;
};

static void open_event(struct json *json, const char *phase, const char *name, u32 pid, u32 tid)
{
	json_open(json, NULL, '{');
	json_string(json, "ph", phase);
	json_string(json, "name", name);
	json_integer(json, "pid", pid);
	json_integer(json, "tid", tid);
}

static void close_args_and_event(struct json *json)
{
	json_close(json, '}');
	json_close(json, '}');
}

static void write_label(struct json *json, const char *what, u32 pid, u32 tid, const char *label)
{
	open_event(json, "M", what, pid, tid);
	json_open(json, "args", '{');
	json_string(json, "name", label);
	close_args_and_event(json);
}

static void write_time(struct writer *writer, u64 time)
{
	u64 origin = writer->timeline->start;

	json_thousandths(&writer->json, "ts", max_u64(time, origin) - origin);
}

static void write_span(struct writer *writer, const char *category, u64 start, u64 end)
{
	json_string(&writer->json, "cat", category);
	write_time(writer, start);
	json_thousandths(&writer->json, "dur", max_u64(start, end) - start);
}

static void write_flow(struct json *json, const char *direction, trace_ref call)
{
	char id[16];

	snprintf(id, sizeof(id), "%#x", call);
	json_string(json, "bind_id", id);
	json_bool(json, direction, true);
}

static void write_thread(const void *node, VISIT visit, void *json)
{
	const struct thread *thread = *(const struct thread *const *)node;

	if (visit != postorder && visit != leaf)
		return;
	write_label(json, "process_name", thread->pid, thread->tid, thread->program);
	write_label(json, "thread_name", thread->pid, thread->tid, thread->name);
}

static void write_call(struct writer *writer, const struct call *call)
{
	const struct trace_call *record = call->record;
	struct json *json = &writer->json;

	open_event(json, "X", call->name, call->thread->pid, call->thread->tid);
	write_span(writer, "call", record->start, record->end ?: writer->timeline->end);
	if (call->has_work)
		write_flow(json, "flow_out", call->ref);
	json_open(json, "args", '{');
	if (record->end)
		json_integer(json, "result", record->result);
	else
		json_bool(json, "finished", false);
	if (record->repeats)
		json_integer(json, "calls", record->repeats + INT64_C(1));
	close_args_and_event(json);
}

static void write_shape(struct json *json, const struct trace_work *record)
{
	char text[40];

	snprintf(text, sizeof(text), "%u x %u x %u", record->grid[0], record->grid[1],
		 record->grid[2]);
	json_string(json, "grid", text);
	snprintf(text, sizeof(text), "%u x %u x %u", record->block[0], record->block[1],
		 record->block[2]);
	json_string(json, "block", text);
	json_integer(json, "dynamic_shared", record->dynamic_shared);
}

/* A kernel that hung is the one that the user looks for, so it must not be a slice of no width. */
static u64 shown_end(const struct timeline *timeline, const struct work *work)
{
	const struct work *end = timeline->works + timeline->work_count;

	if (work->state == WORK_FINISHED)
		return work->end;
	for (const struct work *next = work + 1; next < end && same_stream(work, next); next++)
		if (next->state != WORK_UNSTARTED)
			return next->start;
	return timeline->end;
}

static void write_work(struct writer *writer, const struct work *work, u32 track)
{
	const struct trace_work *record = work->record;
	bool finished = work->state == WORK_FINISHED;
	struct json *json = &writer->json;

	open_event(json, "X", work->name, work->pid, track);
	write_span(writer,
		   work->type == TRACE_KERNEL	? "kernel" :
		   work->type == TRACE_CALLBACK ? "callback" :
						  "copy",
		   work->start, shown_end(writer->timeline, work));
	if (timeline_find_call(writer->timeline, record->call))
		write_flow(json, "flow_in", record->call);
	json_open(json, "args", '{');
	if (work->type == TRACE_KERNEL)
		write_shape(json, record);
	else if (work->type != TRACE_CALLBACK)
		json_integer(json, "bytes", (s64)record->bytes);
	json_string(json, "by", record->flags & TRACE_ON_CPU ? "CPU" : "GPU");
	if (!finished)
		json_bool(json, "finished", false);
	close_args_and_event(json);
}

static void write_streams(struct writer *writer)
{
	const struct timeline *timeline = writer->timeline;
	u32 track = FIRST_STREAM_TRACK - 1;

	for (size_t i = 0; i < timeline->work_count; i++) {
		const struct work *work = &timeline->works[i];
		char label[64];

		if (!i || !same_stream(work - 1, work)) {
			snprintf(label, sizeof(label), "GPU %u stream %u%s", work->record->device,
				 work->record->stream,
				 work->record->flags & TRACE_DEFAULT_STREAM ? " (default)" : "");
			write_label(&writer->json, "thread_name", work->pid, ++track, label);
		}
		if (work->state != WORK_UNSTARTED)
			write_work(writer, work, track);
	}
}

/* One that a traced thread caused goes on its track, inside the call. */
static void write_tracepoints(struct writer *writer, struct tracepoints *tracepoints)
{
	struct json *json = &writer->json;
	struct tracepoint point;

	write_label(json, "process_name", MODULE_TRACK, MODULE_TRACK, "heddle.ko");
	write_label(json, "thread_name", MODULE_TRACK, MODULE_TRACK, "interrupts and other tasks");
	while (tracepoints_next(tracepoints, &point)) {
		const struct thread *thread =
			point.in_task ? timeline_find_thread(writer->timeline, point.tid) : NULL;

		open_event(json, "i", point.name, thread ? thread->pid : MODULE_TRACK,
			   thread ? thread->tid : MODULE_TRACK);
		json_string(json, "cat", "module");
		write_time(writer, point.time);
		json_open(json, "args", '{');
		for (char *field; (field = strsep(&point.fields, " \n"));) {
			const char *key = strsep(&field, "=");

			if (field)
				json_string(json, key, field);
		}
		close_args_and_event(json);
	}
}

void timeline_write(const struct timeline *timeline, struct tracepoints *tracepoints, FILE *to)
{
	struct writer writer = { { .to = to, .line_depth = 2 }, timeline };
	struct json *json = &writer.json;

	json_open(json, NULL, '{');
	json_string(json, "displayTimeUnit", "ns");
	json_open(json, "traceEvents", '[');
	twalk_r(timeline->threads, write_thread, json);
	for (size_t i = 0; i < timeline->call_count; i++)
		write_call(&writer, &timeline->calls[i]);
	write_streams(&writer);
	if (tracepoints)
		write_tracepoints(&writer, tracepoints);
	json_close(json, ']');
	json_close(json, '}');
}
