// SPDX-License-Identifier: MIT
/*
 * A format comes from a kernel, so the C library never sees it: each conversion is parsed here and
 * rebuilt from what was understood. GPU memory is read only in this file's own code, which a fault
 * can safely leave.
 */
#include "firmware/cpu/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/guard.h"

#define RECORD_UNIT sizeof(struct heddle_console_record)
#define MAX_FIELD 4096

struct text {
	u32 size;
	char bytes[HEDDLE_CONSOLE_MAX_TEXT];
};

struct printer {
	struct text output, format, string;
	u64 arguments;
	int argument_count;
};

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
	/* However much was printed, there is room to say what went wrong. */
	if (stream != HEDDLE_CONSOLE_FAULT)
		room -= stream == HEDDLE_CONSOLE_OUTPUT ? 2 * HEDDLE_CONSOLE_MAX_TEXT : MAX_FIELD;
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
}

static struct printer *start_printing(u64 arguments)
{
	static __thread struct printer *printer;

	printer = printer ?: malloc(sizeof(*printer));
	if (!printer)
		guard_raise(BACKEND_FAULT_LOST, 0);
	printer->output.size = 0;
	printer->arguments = arguments;
	printer->argument_count = 0;
	return printer;
}

/* At most @limit bytes of it, since a precision lets a string go without a NUL. */
static const char *read_string(struct text *text, u64 address, u32 limit)
{
	const volatile char *from = arena_pointer(address);

	if (!address)
		return "(null)";
	limit = min_u64(limit, sizeof(text->bytes) - 1);
	for (text->size = 0; text->size < limit; text->size++) {
		text->bytes[text->size] = from[text->size];
		if (!text->bytes[text->size])
			break;
	}
	text->bytes[text->size] = '\0';
	return text->bytes;
}

static void add(struct text *text, const char *format, ...)
{
	u32 room = sizeof(text->bytes) - text->size;
	va_list args;
	int size;

	va_start(args, format);
	size = vsnprintf(text->bytes + text->size, room, format, args);
	va_end(args);
	if (size > 0)
		text->size += min_u64(size, room - 1);
}

/* Arguments are packed in order, each aligned to its size. */
static u64 take_argument(struct printer *printer, size_t size)
{
	u64 address = align_up(printer->arguments, size), value = 0;

	memcpy(&value, arena_pointer(address), size);
	printer->arguments = address + size;
	printer->argument_count++;
	return value;
}

static int take_number(struct printer *printer, const char **at)
{
	long number = 0;

	if (**at == '*') {
		number = (s32)take_argument(printer, sizeof(s32));
		++*at;
	} else if (**at >= '0' && **at <= '9') {
		number = strtol(*at, (char **)at, 10);
	}
	return number > MAX_FIELD ? MAX_FIELD : number < -MAX_FIELD ? -MAX_FIELD : number;
}

/* Print the conversion whose % is at @start, and return what follows it. */
static const char *convert(struct printer *printer, const char *start)
{
	int flag_count = strspn(start + 1, "-+ #0"), width, precision = -1;
	const char *at = start + 1 + flag_count, *length;
	struct text *output = &printer->output;
	char spec[32], *end;
	bool wide;
	u64 value;

	width = take_number(printer, &at);
	if (*at == '.') {
		at++;
		precision = take_number(printer, &at);
	}
	length = at;
	at += strspn(at, "hlLjzt");
	wide = at > length && *length != 'h';
	end = spec + sprintf(spec, "%%%.*s*.*", (int)min_u64(flag_count, 8), start + 1);

	if (*at && strchr("diouxX", *at)) {
		sprintf(end, "%s%c",
			wide		 ? "ll" :
			at == length	 ? "" :
			length[1] == 'h' ? "hh" :
					   "h",
			*at);
		if (wide)
			add(output, spec, width, precision, take_argument(printer, sizeof(u64)));
		else
			add(output, spec, width, precision,
			    (u32)take_argument(printer, sizeof(u32)));
		return at + 1;
	}
	end[0] = *at;
	end[1] = '\0';
	if (*at && strchr("aAeEfFgG", *at)) {
		value = take_argument(printer, sizeof(double));
		add(output, spec, width, precision, *(double *)&value);
	} else if (*at == 'c') {
		add(output, spec, width, precision, (int)take_argument(printer, sizeof(int)));
	} else if (*at == 'p') {
		add(output, spec, width, precision, (void *)take_argument(printer, sizeof(u64)));
	} else if (*at == 's') {
		value = take_argument(printer, sizeof(u64));
		add(output, spec, width, precision,
		    read_string(&printer->string, value, precision));
	} else if (*at == '%') {
		add(output, "%%");
	} else {
		add(output, "%.*s", (int)(at + 1 - start), start);
	}
	return *at ? at + 1 : at;
}

int console_printf(u64 console, u64 format, u64 arguments)
{
	struct printer *printer = start_printing(arguments);
	const char *at;

	if (!format)
		return -1;
	for (at = read_string(&printer->format, format, UINT32_MAX); *at;) {
		int plain = strcspn(at, "%");

		add(&printer->output, "%.*s", plain, at);
		at += plain;
		if (*at)
			at = convert(printer, at);
	}
	console_write(console, HEDDLE_CONSOLE_OUTPUT, printer->output.bytes, printer->output.size);
	return printer->argument_count;
}

void console_assert(u64 console, u64 expression, u64 file, u32 line, u64 function,
		    const struct ptx_thread *thread)
{
	struct printer *printer = start_printing(0);
	struct text *output = &printer->output;

	add(output, "%s:%u: ", read_string(&printer->string, file, MAX_FIELD), line);
	add(output, "%s: ", read_string(&printer->string, function, MAX_FIELD));
	add(output, "block: [%u,%u,%u], thread: [%u,%u,%u] ", thread->block[0], thread->block[1],
	    thread->block[2], thread->thread[0], thread->thread[1], thread->thread[2]);
	add(output, "Assertion `%s` failed.\n",
	    read_string(&printer->string, expression, MAX_FIELD));
	console_write(console, HEDDLE_CONSOLE_ERROR, output->bytes, output->size);
}
