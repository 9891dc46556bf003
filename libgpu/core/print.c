// SPDX-License-Identifier: MIT
/*
 * A format comes from a kernel, so the C library never sees it: each conversion is parsed here and
 * rebuilt from what was understood. Past its end, a record reads as zeros.
 */
#include "libgpu/core/print.h"

#include <stdlib.h>
#include <string.h>

#include "libgpu/util/util.h"
#include "uapi/heddle_code.h"

enum {
	MAX_FIELD = HEDDLE_CONSOLE_MAX_FIELD,
	MAX_FLAGS = 8
};

struct reader {
	const char *at, *end;
};

static u64 take_number(struct reader *reader, size_t size)
{
	u64 value = 0;

	size = min_u64(size, reader->end - reader->at);
	memcpy(&value, reader->at, size);
	reader->at += size;
	return value;
}

static const char *take_string(struct reader *reader)
{
	const char *string = reader->at;

	reader->at += min_u64(strlen(string) + 1, reader->end - string);
	return string;
}

static int take_field(struct reader *reader)
{
	long number = 0;

	if (*reader->at == '*') {
		reader->at++;
		number = (s32)take_number(reader, sizeof(s32));
	} else if (*reader->at >= '0' && *reader->at <= '9') {
		number = strtol(reader->at, (char **)&reader->at, 10);
	}
	return number > MAX_FIELD ? MAX_FIELD : number < -MAX_FIELD ? -MAX_FIELD : number;
}

/* The reader is at a %. */
static void convert(FILE *to, struct reader *reader)
{
	const char *start = reader->at, *length;
	int flag_count = strspn(start + 1, "-+ #0"), width, precision = -1;
	char spec[32], *end, letter;
	u64 value;

	reader->at += 1 + flag_count;
	width = take_field(reader);
	if (*reader->at == '.') {
		reader->at++;
		precision = take_field(reader);
	}
	length = reader->at;
	reader->at += strspn(length, "hlLjzt");
	letter = take_number(reader, 1);
	end = spec + sprintf(spec, "%%%.*s*.*", (int)min_u64(flag_count, MAX_FLAGS), start + 1);
	sprintf(end, "%c", letter);

	if (letter && strchr("diouxX", letter) && strchr("lLjzt", *length)) {
		sprintf(end, "ll%c", letter);
		fprintf(to, spec, width, precision, take_number(reader, sizeof(u64)));
	} else if (letter && strchr("diouxX", letter)) {
		sprintf(end, "%.*s%c", (int)min_u64(strspn(length, "h"), 2), "hh", letter);
		fprintf(to, spec, width, precision, (u32)take_number(reader, sizeof(u32)));
	} else if (letter && strchr("aAeEfFgG", letter)) {
		value = take_number(reader, sizeof(double));
		fprintf(to, spec, width, precision, *(double *)&value);
	} else if (letter == 'c') {
		fprintf(to, spec, width, precision, (int)take_number(reader, sizeof(int)));
	} else if (letter == 'p') {
		fprintf(to, spec, width, precision, (void *)take_number(reader, sizeof(u64)));
	} else if (letter == 's') {
		/* The device has cut it to the precision, which may be beyond MAX_FIELD. */
		fprintf(to, spec, width, -1, take_string(reader));
	} else if (letter == '%') {
		fputc('%', to);
	} else {
		fprintf(to, "%.*s", (int)(reader->at - start), start);
	}
}

void print_formatted(FILE *to, const char *record, size_t size)
{
	struct reader reader = { record, record + size };

	flockfile(to);
	while (*reader.at) {
		size_t plain = strcspn(reader.at, "%");

		fwrite(reader.at, 1, plain, to);
		reader.at += plain;
		if (*reader.at)
			convert(to, &reader);
	}
	funlockfile(to);
}

void print_assertion(FILE *to, const char *record, size_t size, char *summary, size_t summary_size)
{
	struct reader reader = { record, record + size };
	u32 line = take_number(&reader, sizeof(line)), at[6];
	const char *file = take_string(&reader);
	const char *function = take_string(&reader);
	const char *condition = take_string(&reader);

	for (size_t i = 0; i < ARRAY_SIZE(at); i++)
		at[i] = take_number(&reader, sizeof(at[i]));
	fprintf(to, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
		file, line, function, at[0], at[1], at[2], at[3], at[4], at[5], condition);
	if (!*summary)
		snprintf(summary, summary_size, "`%s` at %s:%u", condition, file, line);
}
