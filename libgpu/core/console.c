// SPDX-License-Identifier: MIT
/* A kernel can write anything to the console's memory, so nothing read from it is trusted. */
#include "libgpu/core/console.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/core/context.h"
#include "libgpu/core/print.h"

#define FIRST_RING (4 * MiB)
#define RECORD_UNIT sizeof(struct heddle_console_record)

void console_set_heap(struct console *console, u64 size)
{
	console->shared->heap_size = console->heap_size = size;
}

static void use_ring(struct console *console, struct heddle_console *shared,
		     const struct buffer *buffer, u64 size)
{
	console->ring = (u8 *)buffer->cpu;
	shared->ring_address = buffer->address;
	shared->ring_size = console->ring_size = size;
}

gpu_status console_open(gpu_context *context, u64 *address)
{
	struct console *console = &context->console;

	if (!console->shared) {
		/* A buffer of its own is zero without being touched. */
		gpu_status status = buffer_create(context, BUFFER_LOW_HOST,
						  FIRST_RING + BACKEND_HOST_PAGE, &console->buffer);
		struct heddle_console *shared;

		if (status)
			return status;
		console->record = malloc(HEDDLE_CONSOLE_MAX_TEXT + 1);
		if (!console->record) {
			buffer_destroy(context, console->buffer);
			return status_no_memory();
		}
		pthread_mutex_init(&console->lock, NULL);
		shared = (struct heddle_console *)(console->buffer->cpu + FIRST_RING);
		use_ring(console, shared, console->buffer, FIRST_RING);
		console->shared = shared;
		console_set_heap(console, HEDDLE_DEFAULT_HEAP);
	}
	*address = console->buffer->address + FIRST_RING;
	return GPU_OK;
}

void console_close(gpu_context *context)
{
	struct console *console = &context->console;

	if (!console->shared)
		return;
	console_flush(console);
	console->shared = NULL;
	pthread_mutex_destroy(&console->lock);
	free(console->record);
	buffer_destroy(context, console->buffer);
	if (console->large_ring)
		buffer_destroy(context, console->large_ring);
}

/* Several blocks may fault at once. The first to give a cause is enough. */
static void pass_on(struct console *console, u32 stream, size_t size)
{
	char *record = console->record;

	record[stream == HEDDLE_CONSOLE_FINDING ? min_u64(size, HEDDLE_FINDING_MAX_TEXT) : size] =
		'\0';
	console->asserted |= stream == HEDDLE_CONSOLE_ASSERT;
	if (stream == HEDDLE_CONSOLE_PRINTF)
		print_formatted(stdout, record, size);
	else if (stream == HEDDLE_CONSOLE_ASSERT)
		print_assertion(stderr, record, size, console->cause, sizeof(console->cause));
	else if (stream == HEDDLE_CONSOLE_FINDING)
		check_report(record);
	else if (!*console->cause)
		snprintf(console->cause, sizeof(console->cause), "%s", record);
}

/* Returns the length of the record at @tail, or 0 if it is not there yet. */
static u64 take_record(struct console *console, u64 tail)
{
	u8 *ring = console->ring;
	_Atomic u64 *header = (_Atomic u64 *)(ring + tail % console->ring_size);
	u64 bits = *header, start = (tail + RECORD_UNIT) % console->ring_size, length, first;
	struct heddle_console_record record;

	memcpy(&record, &bits, sizeof(record));
	if (!bits || record.size > HEDDLE_CONSOLE_MAX_TEXT)
		return 0;
	first = min_u64(record.size, console->ring_size - start);
	memcpy(console->record, ring + start, first);
	memcpy(console->record + first, ring, record.size - first);
	pass_on(console, record.stream, record.size);
	length = align_up(record.size, RECORD_UNIT);
	first = min_u64(length, console->ring_size - start);
	memset(ring + start, 0, first);
	memset(ring, 0, length - first);
	*header = 0;
	return RECORD_UNIT + length;
}

static void flush_locked(struct console *console)
{
	struct heddle_console *shared = console->shared;
	u64 start = align_down(shared->tail, RECORD_UNIT), tail = start, length, dropped;
	u64 news = *(_Atomic u64 *)&shared->news;

	/* A kernel that is still printing must not keep the caller here. */
	while (tail - start < console->ring_size && (length = take_record(console, tail)))
		tail += length;
	fflush(stdout);
	*(_Atomic u64 *)&shared->tail = tail;
	dropped = *(_Atomic u64 *)&shared->dropped;
	if (dropped != console->dropped)
		fprintf(stderr,
			"heddle: %zu printf calls were lost: kernels can print %zu KiB between two waits\n",
			dropped - console->dropped, console->ring_size / KiB);
	console->dropped = dropped;
	console->news = news;
}

void console_flush(struct console *console)
{
	struct heddle_console *shared = console->shared;

	if (!shared || (*(_Atomic u64 *)&shared->news == console->news &&
			*(_Atomic u64 *)&shared->dropped == console->dropped))
		return;
	pthread_mutex_lock(&console->lock);
	flush_locked(console);
	pthread_mutex_unlock(&console->lock);
}

gpu_status console_set_ring(gpu_context *context, u64 size)
{
	struct console *console = &context->console;
	struct buffer *large = NULL;
	gpu_status status =
		size > FIRST_RING ? buffer_create(context, BUFFER_LOW_HOST, size, &large) : GPU_OK;

	if (status)
		return status;
	pthread_mutex_lock(&console->lock);
	flush_locked(console);
	use_ring(console, console->shared, large ?: console->buffer, size);
	pthread_mutex_unlock(&console->lock);
	if (console->large_ring)
		buffer_destroy(context, console->large_ring);
	console->large_ring = large;
	return GPU_OK;
}

bool console_take_cause(struct console *console, char *cause)
{
	bool asserted;

	if (!console->shared)
		return false;
	pthread_mutex_lock(&console->lock);
	flush_locked(console);
	if (cause)
		memcpy(cause, console->cause, CONSOLE_CAUSE_SIZE);
	*console->cause = '\0';
	asserted = console->asserted;
	console->asserted = false;
	pthread_mutex_unlock(&console->lock);
	return asserted;
}

void console_clear(struct console *console)
{
	pthread_mutex_lock(&console->lock);
	memset(console->ring, 0, console->ring_size);
	memset(console->shared, 0, offsetof(struct heddle_console, ring_address));
	console->dropped = console->news = 0;
	pthread_mutex_unlock(&console->lock);
}
