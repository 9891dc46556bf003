// SPDX-License-Identifier: MIT
/* A process's view of the trace: see trace_format.h. */
#include "libgpu/core/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "libgpu/core/trace_call.h"
#include "libgpu/util/env.h"

/* Chunks double up to this, so that a thread with few calls takes little. */
#define LARGEST_CHUNK (128 * KiB)

bool trace_is_on;
thread_local struct trace_thread trace_thread;

static struct trace_header *header;
static char *path;
static u32 process;

/* Once the tool has gone, the path may lead to some other file. */
static int open_checked(u64 *size)
{
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct trace_header found;

	if (fd < 0)
		return -1;
	if (pread(fd, &found, sizeof(found), 0) != sizeof(found) || found.magic != TRACE_MAGIC) {
		close(fd);
		errno = EINVAL;
		return -1;
	}
	*size = found.size;
	return fd;
}

int trace_open(void)
{
	return open_checked(&(u64){ 0 });
}

static void start_process(void)
{
	trace_thread = (struct trace_thread){ 0 };
	process = ++header->processes;
}

static bool map_trace(void)
{
	u64 size;
	int fd = open_checked(&size);

	if (fd < 0)
		return false;
	header = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (header == MAP_FAILED)
		return false;
	madvise(header, size, MADV_DONTDUMP);
	start_process();
	pthread_atfork(NULL, NULL, start_process);
	return true;
}

__attribute__((constructor)) static void start_tracing(void)
{
	const char *name = secure_getenv(TRACE_VARIABLE);

	if (name && *name) {
		path = strdup(name);
		trace_is_on = path && map_trace();
		if (!trace_is_on)
			fprintf(stderr, "heddle: %s is not traced: cannot open %s: %m\n",
				program_invocation_short_name, name);
	}
	heddle_calls_watched = (trace_is_on ? CALLS_TRACED : 0) |
			       (env_is_on("HEDDLE_LOG_CALLS") ? CALLS_LOGGED : 0);
}

u64 trace_claim(u64 size)
{
	u64 offset =
		header->used > header->size ? header->size : atomic_fetch_add(&header->used, size);

	return range_fits(offset, size, header->size) ? offset : 0;
}

static bool next_chunk(size_t record_size)
{
	u64 size = align_up(max_u64(min_u64(2 * trace_thread.chunk_size, LARGEST_CHUNK),
				    sizeof(struct trace_chunk) + record_size),
			    TRACE_PAGE);
	u64 offset = trace_claim(size);
	struct trace_chunk *chunk = (struct trace_chunk *)((char *)header + offset);

	if (!offset)
		return false;
	/* One call is cheaper than a fault for each page. */
	madvise(chunk, size, MADV_POPULATE_WRITE);
	chunk->size = size;
	chunk->process = process;
	chunk->pid = getpid();
	chunk->tid = gettid();
	snprintf(chunk->program, sizeof(chunk->program), "%s", program_invocation_short_name);
	prctl(PR_GET_NAME, chunk->thread);
	atomic_store_explicit(&chunk->magic, TRACE_CHUNK_MAGIC, memory_order_release);
	trace_thread.at = (char *)(chunk + 1);
	trace_thread.end = (char *)chunk + size;
	trace_thread.chunk_size = size;
	return true;
}

void *trace_reserve(size_t size)
{
	struct trace_record *record;

	size = align_up(size, TRACE_UNIT);
	if (size > (size_t)(trace_thread.end - trace_thread.at) && !next_chunk(size))
		return NULL;
	record = (struct trace_record *)trace_thread.at;
	record->units = size / TRACE_UNIT;
	trace_thread.at += size;
	return record;
}

trace_ref trace_ref_of(const void *record)
{
	return record ? ((const char *)record - (char *)header) / TRACE_UNIT : 0;
}

trace_ref trace_name(const char *text)
{
	size_t length = strnlen(text, TRACE_MAX_NAME);
	struct trace_name *name = trace_reserve(sizeof(*name) + length);

	if (name) {
		name->length = length;
		memcpy(name->text, text, length);
		trace_commit(&name->head, TRACE_NAME);
	}
	return trace_ref_of(name);
}
