// SPDX-License-Identifier: MIT
/* GPU memory is read only in this file's own code, which a fault can safely leave. */
#include "firmware/cpu/console.h"

#include <stdlib.h>
#include <string.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/guard.h"

#define RECORD_UNIT sizeof(struct heddle_console_record)
#define RECORD_FUNCTION static

struct record {
	u32 size;
	char bytes[HEDDLE_CONSOLE_MAX_TEXT];
};

static void record_put(struct record *record, u8 byte)
{
	if (record->size < sizeof(record->bytes))
		record->bytes[record->size++] = byte;
}

static u8 record_read(u64 address)
{
	return *(const volatile u8 *)arena_pointer(address);
}

#include "libgpu/util/print_record.h"

static struct heddle_console *console_at(u64 address)
{
	return arena_range(align_down(address, RECORD_UNIT), sizeof(struct heddle_console));
}

u64 console_heap_size(u64 address)
{
	return address ? min_u64(console_at(address)->heap_size, HEDDLE_MAX_HEAP) :
			 HEDDLE_DEFAULT_HEAP;
}

void console_write(u64 address, enum heddle_console_stream stream, const char *text, u32 size)
{
	struct heddle_console_record record = { stream, size };
	u64 length = RECORD_UNIT + align_up(size, RECORD_UNIT), head, start, first;
	struct heddle_console *console;
	u64 ring_size, room;
	u8 *ring;

	if (!address || !size)
		return;
	console = console_at(address);
	ring_size = align_down(*(_Atomic u64 *)&console->ring_size, RECORD_UNIT);
	room = ring_size = max_u64(ring_size, HEDDLE_CONSOLE_MIN_RING);
	ring = arena_range(align_down(console->ring_address, RECORD_UNIT), ring_size);
	if (stream != HEDDLE_CONSOLE_FAULT)
		room -= stream == HEDDLE_CONSOLE_PRINTF ? HEDDLE_CONSOLE_PRINTF_MARGIN :
							  HEDDLE_CONSOLE_ERROR_MARGIN;
	do {
		u64 tail = *(_Atomic u64 *)&console->tail;

		head = *(_Atomic u64 *)&console->head;
		if (head % RECORD_UNIT || !range_fits(head - tail, length, room)) {
			++*(_Atomic u64 *)&console->dropped;
			return;
		}
	} while (
		!atomic_compare_exchange_weak((_Atomic u64 *)&console->head, &head, head + length));

	start = (head + RECORD_UNIT) % ring_size;
	first = min_u64(size, ring_size - start);
	memcpy(ring + start, text, first);
	memcpy(ring, text + first, size - first);
	*(_Atomic u64 *)(ring + head % ring_size) = *(u64 *)&record;
	++*(_Atomic u64 *)&console->news;
}

static struct record *start_record(void)
{
	static thread_local struct record *record;

	record = record ?: malloc(sizeof(*record));
	if (!record)
		guard_raise(BACKEND_FAULT_LOST, 0);
	record->size = 0;
	return record;
}

int console_printf(u64 console, u64 format, u64 arguments)
{
	struct record *record = start_record();
	int count = format ? record_printf(record, format, arguments) : -1;

	console_write(console, HEDDLE_CONSOLE_PRINTF, record->bytes, record->size);
	return count;
}

void console_assert(u64 console, u64 expression, u64 file, u32 line, u64 function,
		    const struct ptx_thread *thread)
{
	struct record *record = start_record();

	record_assertion(record, expression, file, line, function);
	for (int i = 0; i < 6; i++)
		record_number(record, i < 3 ? thread->block[i] : thread->thread[i - 3],
			      sizeof(u32));
	console_write(console, HEDDLE_CONSOLE_ASSERT, record->bytes, record->size);
}
