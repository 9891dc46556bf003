// SPDX-License-Identifier: MIT
#include "libgpu/core/trace_call.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/trace.h"
#include "libgpu/util/io.h"
#include "libgpu/util/text.h"

enum {
	MAX_LOGGED_STRING = 1024,
	MAX_LOGGED_WORDS = 16
};

u8 heddle_calls_watched;

#define TRACE_REPEAT_GAP_NS 10000

/* The record is there from the start, so that a call that never returns shows too. */
bool heddle_call_begin(struct call_site *site)
{
	struct trace_call *call;
	trace_ref name;

	if (trace_thread.in_call)
		return false;
	trace_thread.in_call = true;
	if (!tracing)
		return true;
	name = site->trace_name;
	if (!name)
		site->trace_name = name = trace_name(site->name);
	call = trace_thread.call = trace_reserve(sizeof(*call));
	trace_thread.caller = trace_ref_of(call);
	if (call) {
		call->name = name;
		call->start = now_ns();
		trace_commit(&call->head, TRACE_CALL);
	}
	return true;
}

/* A loop that polls would otherwise fill the trace within seconds. */
static bool merge_repeat(struct trace_call *call)
{
	struct trace_call *failed = trace_thread.failed;

	if (failed != call - 1 || trace_thread.at != (char *)(call + 1) ||
	    failed->name != call->name || failed->result != call->result ||
	    call->start - failed->end > TRACE_REPEAT_GAP_NS)
		return false;
	failed->end = call->end;
	failed->repeats++;
	trace_commit(&call->head, 0);
	memset(call, 0, sizeof(*call));
	trace_thread.at = (char *)call;
	return true;
}

void heddle_call_end(s32 result)
{
	struct trace_call *call = trace_thread.call;

	trace_thread.in_call = false;
	trace_thread.call = NULL;
	trace_thread.caller = 0;
	if (!call)
		return;
	call->end = now_ns();
	call->result = result;
	if (result && !merge_repeat(call))
		trace_thread.failed = call;
}

static void print_words(FILE *to, const u32 *words, size_t count)
{
	for (size_t i = 0; i < min_u64(count, MAX_LOGGED_WORDS); i++)
		fprintf(to, "%s%u", i ? ", " : "{", words[i]);
	fputs(count > MAX_LOGGED_WORDS ? ", ...}" : "}", to);
}

static void print_value(FILE *to, const struct call_value *value)
{
	bool wide = value->size == sizeof(u64);
	u64 bits = 0;

	memcpy(&bits, value->at, min_u64(value->size, sizeof(bits)));
	switch (value->kind) {
	case VALUE_UNSIGNED: /* a large one is likely a device's address */
		fprintf(to, bits > UINT32_MAX ? "%#" PRIx64 : "%" PRIu64, bits);
		break;
	case VALUE_SIGNED:
		fprintf(to, "%" PRId64, wide ? (s64)bits : (s32)bits);
		break;
	case VALUE_REAL:
		fprintf(to, "%g", wide ? *(const double *)value->at : *(const float *)value->at);
		break;
	case VALUE_WORDS:
		print_words(to, value->at, value->size / sizeof(u32));
		break;
	default:
		if (bits && value->kind == VALUE_STRING)
			text_print_json(to, (char *)bits, strnlen((char *)bits, MAX_LOGGED_STRING));
		else
			fprintf(to, bits ? "%#" PRIx64 : "NULL", bits);
	}
}

/* With one write, so that the lines of threads and processes do not mix. */
void heddle_call_log(const struct call_site *site, const struct call_value *values, size_t count)
{
	char *line;
	size_t size;
	FILE *to = open_memstream(&line, &size);

	if (!to)
		return;
	fprintf(to, "heddle[%d]: %s(", gettid(), site->name);
	for (size_t i = 1; i < count; i++) {
		fprintf(to, "%s%s=", i > 1 ? ", " : "", values[i].name);
		print_value(to, &values[i]);
	}
	fputs(") = ", to);
	print_value(to, &values[0]);
	fputc('\n', to);
	if (!fclose(to))
		write_all(STDERR_FILENO, line, size);
	free(line);
}
