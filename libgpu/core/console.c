// SPDX-License-Identifier: MIT
/* A kernel can write anything to the console's memory, so nothing read from it is trusted. */
#include "libgpu/core/console.h"

#include <stdio.h>
#include <string.h>

#include "libgpu/core/context.h"

#define RING_SIZE sizeof(((struct heddle_console *)NULL)->ring)
#define RECORD_UNIT sizeof(struct heddle_console_record)

gpu_status console_open(gpu_context *context, u64 *address)
{
	struct console *console = &context->console;

	if (!console->shared) {
		/* A buffer of its own is zero without being touched. */
		gpu_status status = buffer_create(context, BUFFER_LOW_HOST,
						  sizeof(struct heddle_console), &console->buffer);

		if (status)
			return status;
		pthread_mutex_init(&console->lock, NULL);
		console->shared = (struct heddle_console *)console->buffer->cpu;
	}
	*address = console->buffer->address;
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
	buffer_destroy(context, console->buffer);
}

static void pass_on(struct console *console, u32 stream, const u8 *text, size_t size)
{
	size_t used = strlen(console->cause);

	if (stream == HEDDLE_CONSOLE_FAULT)
		snprintf(console->cause + used, sizeof(console->cause) - used, "%.*s", (int)size,
			 text);
	else
		fwrite(text, 1, size, stream == HEDDLE_CONSOLE_OUTPUT ? stdout : stderr);
}

/* Returns the length of the record at @tail, or 0 if it is not there yet. */
static u64 take_record(struct console *console, u64 tail)
{
	u8 *ring = console->shared->ring;
	_Atomic u64 *header = (_Atomic u64 *)(ring + tail % RING_SIZE);
	u64 bits = *header, start = (tail + RECORD_UNIT) % RING_SIZE, length, first;
	struct heddle_console_record record;

	memcpy(&record, &bits, sizeof(record));
	if (!bits || record.size > HEDDLE_CONSOLE_MAX_TEXT)
		return 0;
	/* Several blocks may fault at once. The first to say so is enough. */
	if (record.stream != HEDDLE_CONSOLE_FAULT || !*console->cause) {
		first = min_u64(record.size, RING_SIZE - start);
		pass_on(console, record.stream, ring + start, first);
		pass_on(console, record.stream, ring, record.size - first);
	}
	length = align_up(record.size, RECORD_UNIT);
	first = min_u64(length, RING_SIZE - start);
	memset(ring + start, 0, first);
	memset(ring, 0, length - first);
	*header = 0;
	return RECORD_UNIT + length;
}

static void flush_locked(struct console *console)
{
	struct heddle_console *shared = console->shared;
	u64 start = align_down(shared->tail, RECORD_UNIT), tail = start, length, dropped;

	/* A kernel that is still printing must not keep the caller here. */
	while (tail - start < RING_SIZE && (length = take_record(console, tail)))
		tail += length;
	fflush(stdout);
	*(_Atomic u64 *)&shared->tail = tail;
	dropped = *(_Atomic u64 *)&shared->dropped;
	if (dropped != console->dropped)
		fprintf(stderr,
			"heddle: %zu printf calls were lost: kernels can print %d MiB between two waits\n",
			dropped - console->dropped, HEDDLE_CONSOLE_BYTES >> 20);
	console->dropped = dropped;
}

void console_flush(struct console *console)
{
	struct heddle_console *shared = console->shared;

	if (!shared || *(_Atomic u64 *)&shared->head == *(_Atomic u64 *)&shared->tail)
		return;
	pthread_mutex_lock(&console->lock);
	flush_locked(console);
	pthread_mutex_unlock(&console->lock);
}

void console_take_cause(struct console *console, char *cause)
{
	if (!console->shared)
		return;
	pthread_mutex_lock(&console->lock);
	flush_locked(console);
	if (cause)
		memcpy(cause, console->cause, CONSOLE_CAUSE_SIZE);
	*console->cause = '\0';
	pthread_mutex_unlock(&console->lock);
}
