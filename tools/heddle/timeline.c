// SPDX-License-Identifier: MIT
/* Reading the records. */
#include "tools/heddle/timeline.h"

#include <search.h>
#include <stdlib.h>

#include "libgpu/util/demangle.h"
#include "tools/heddle/heddle.h"

static const char *const type_names[TRACE_TYPES] = {
	[TRACE_COPY_IN] = "[copy to device]",
	[TRACE_COPY_OUT] = "[copy to host]",
	[TRACE_COPY_DEVICE] = "[copy within device]",
	[TRACE_COPY_HOST] = "[copy within host]",
	[TRACE_FILL] = "[fill]",
	[TRACE_CALLBACK] = "[host function]",
};

struct known_name {
	trace_ref ref;
	const char *text;
};

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int compare_refs(const void *a, const void *b)
{
	return COMPARE(((struct known_name *)a)->ref, ((struct known_name *)b)->ref);
}

static int compare_threads(const void *a, const void *b)
{
	return COMPARE(((struct thread *)a)->tid, ((struct thread *)b)->tid);
}

/* The tree's own equal of @item, which is freed if there was one. */
static void *intern(void *item, void **tree, int (*compare)(const void *, const void *))
{
	void *kept = *(void **)need(tsearch(item, tree, compare));

	if (kept != item)
		free(item);
	return kept;
}

static char *read_name(const struct timeline *timeline, u64 offset)
{
	const struct trace_name *name = (const void *)(timeline->bytes + offset);
	char *text;

	if (!offset || !range_fits(offset, sizeof(*name), timeline->size) ||
	    name->head.type != TRACE_NAME)
		return need(strdup("[unknown]"));
	text = need(strndup(name->text,
			    min_u64(name->length, timeline->size - offset - sizeof(*name))));
	return demangle(text);
}

static const char *name_at(struct timeline *timeline, trace_ref ref)
{
	struct known_name key = { .ref = ref }, *known;
	struct known_name **found = tfind(&key, &timeline->names_by_ref, compare_refs);

	if (found)
		return (*found)->text;
	key.text =
		intern(read_name(timeline, (u64)ref * TRACE_UNIT), &timeline->names, compare_texts);
	known = need(malloc(sizeof(*known)));
	*known = key;
	intern(known, &timeline->names_by_ref, compare_refs);
	return key.text;
}

/* The last chunk's names win: they are those after an exec(), or after a thread was named. */
static const struct thread *read_thread(struct timeline *timeline, const struct trace_chunk *chunk)
{
	struct thread *thread = need(calloc(1, sizeof(*thread)));

	thread->tid = chunk->tid;
	thread = intern(thread, &timeline->threads, compare_threads);
	thread->pid = chunk->pid;
	memcpy(thread->program, chunk->program, sizeof(chunk->program));
	memcpy(thread->name, chunk->thread, sizeof(chunk->thread));
	return thread;
}

static void add_call(struct timeline *timeline, const struct thread *thread, u64 offset)
{
	const struct trace_call *record = (const void *)(timeline->bytes + offset);

	APPEND(timeline->calls, timeline->call_count) = (struct call){
		.record = record,
		.thread = thread,
		.name = name_at(timeline, record->name),
		.ref = offset / TRACE_UNIT,
	};
}

static void add_work(struct timeline *timeline, const struct trace_chunk *chunk,
		     const struct trace_work *record, enum trace_type type)
{
	APPEND(timeline->works, timeline->work_count) = (struct work){
		.record = record,
		.name = type_names[type] ?: name_at(timeline, record->name),
		.process = chunk->process,
		.pid = chunk->pid,
		.type = type,
	};
	timeline->untimed += !record->stamps && !(record->flags & TRACE_ON_CPU);
}

/* Returns how far it is to the next page that may start a chunk. */
static u64 read_chunk(struct timeline *timeline, u64 offset)
{
	const struct trace_chunk *chunk = (const void *)(timeline->bytes + offset);
	const struct thread *thread;
	u64 size, end;

	if (chunk->magic != TRACE_CHUNK_MAGIC)
		return TRACE_PAGE;
	size = chunk->size;
	if (!size || size % TRACE_PAGE || !range_fits(offset, size, timeline->size))
		return TRACE_PAGE;
	thread = read_thread(timeline, chunk);
	end = offset + size;
	for (offset += sizeof(*chunk); offset < end;) {
		const struct trace_record *record = (const void *)(timeline->bytes + offset);
		u64 type = record->type, length = (u64)record->units * TRACE_UNIT;

		if (!type || type >= TRACE_TYPES || !length || length > end - offset)
			break;
		if (type == TRACE_CALL && length >= sizeof(struct trace_call))
			add_call(timeline, thread, offset);
		else if (type >= TRACE_KERNEL && length >= sizeof(struct trace_work))
			add_work(timeline, chunk, (const void *)record, type);
		offset += length;
	}
	return size;
}

/* A copy that the calling thread makes has the value of the command before it. */
static int compare_works(const void *first, const void *second)
{
	const struct work *a = first, *b = second;

	return COMPARE(a->process, b->process)			     ?:
		       COMPARE(a->record->device, b->record->device) ?:
		       COMPARE(a->record->stream, b->record->stream) ?:
		       COMPARE(a->record->value, b->record->value)   ?:
		       COMPARE(a->record->time, b->record->time);
}

void timeline_load(struct timeline *timeline, const void *bytes, u64 size, u64 start, u64 end)
{
	struct work *works;

	*timeline = (struct timeline){ .bytes = bytes, .size = size, .start = start, .end = end };
	for (u64 offset = TRACE_PAGE; offset < size;)
		offset += read_chunk(timeline, offset);
	works = timeline->works;
	if (works)
		qsort(works, timeline->work_count, sizeof(*works), compare_works);
	for (size_t first = 0, i = 0; works && i < timeline->work_count; i++) {
		struct call *call = timeline_find_call(timeline, works[i].record->call);

		if (call)
			call->has_work = true;
		if (i + 1 < timeline->work_count && same_device(&works[i], &works[i + 1]))
			continue;
		timeline_place(timeline, works + first, i + 1 - first);
		first = i + 1;
	}
}

void timeline_free(struct timeline *timeline)
{
	tdestroy(timeline->threads, free);
	tdestroy(timeline->names, free);
	tdestroy(timeline->names_by_ref, free);
	free(timeline->calls);
	free(timeline->works);
}

static int compare_call(const void *ref, const void *call)
{
	return COMPARE(*(const trace_ref *)ref, ((const struct call *)call)->ref);
}

struct call *timeline_find_call(const struct timeline *timeline, trace_ref ref)
{
	if (!timeline->calls)
		return NULL;
	return bsearch(&ref, timeline->calls, timeline->call_count, sizeof(struct call),
		       compare_call);
}

const struct thread *timeline_find_thread(const struct timeline *timeline, u32 tid)
{
	struct thread **found =
		tfind(&(struct thread){ .tid = tid }, &timeline->threads, compare_threads);

	return found ? *found : NULL;
}
