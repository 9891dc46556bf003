// SPDX-License-Identifier: MIT
/* Reads a capture or a device coredump, whichever it is, for libgpu/util/decode.c. */
#include "libgpu/util/decode.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

#include "libgpu/util/text.h"
#include "tools/heddle/heddle.h"

#define DUMP_TITLE "heddle coredump"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char usage[] =
	"Usage: heddle decode [--raw] FILE...\n"
	"Show commands for the GPU as named methods and QMD fields. FILE is a capture from\n"
	"HEDDLE_CAPTURE=FILE, a device coredump of heddle.ko, or - for standard input.\n\n"
	"  --raw   FILE is one bare pushbuffer\n";

/* Move on, a byte at a time, until @record begins with the magic. Returns the bytes in it. */
static size_t find_next_record(FILE *from, struct capture_record *record, size_t got)
{
	u8 *bytes = (u8 *)record;
	size_t skipped = 0;

	do {
		memmove(bytes, bytes + 1, --got);
		got += fread(bytes + got, 1, 1, from);
		skipped++;
	} while (got && (got < sizeof(record->magic) || record->magic != CAPTURE_MAGIC));
	printf("damaged: %zu bytes are skipped\n", skipped);
	return got;
}

/* Each of these three returns what is wrong with the file, or NULL. */
static const char *decode_capture(struct decoder *decoder, FILE *from, void *data)
{
	struct capture_record record = { 0 };
	size_t got = fread(&record, 1, sizeof(record), from);
	const char *problem = NULL;

	if (got && record.magic != CAPTURE_MAGIC)
		return "it is not a capture or a coredump";
	while (got) {
		if (got == sizeof(record) &&
		    (record.magic != CAPTURE_MAGIC || record.size > CAPTURE_MAX_SIZE)) {
			problem = "a record is damaged";
			got = find_next_record(from, &record, got);
			continue;
		}
		if (got < sizeof(record) || fread(data, 1, record.size, from) < record.size)
			return problem ?: "its last record is cut short";
		if (!decode_record(decoder, &record, data))
			problem = "a record is of an unknown type";
		got = fread(&record, 1, sizeof(record), from);
	}
	return problem;
}

static const char *decode_raw(struct decoder *decoder, FILE *from, void *data)
{
	size_t size = fread(data, 1, CAPTURE_MAX_SIZE, from);

	decode_pushbuffer(decoder, data, size / sizeof(u32));
	if (fgetc(from) != EOF)
		return "it is larger than a pushbuffer can be";
	return size % sizeof(u32) ? "its last word is cut short" : NULL;
}

/* False if it is not a line of a pushbuffer's words. */
static bool read_words(const char *line, u32 *words, size_t *count)
{
	int used = 0;

	sscanf(line, " words:%n", &used);
	if (!used)
		return false;
	for (line += used; *count < CAPTURE_MAX_SIZE / sizeof(u32) &&
			   sscanf(line, " %8x%n", &words[*count], &used) == 1;
	     line += used)
		++*count;
	return true;
}

static void print_dump_line(struct decoder *decoder, const char *line, size_t length)
{
	u64 entry;

	text_print(decoder->to, line, length);
	if (sscanf(line, " %*20[0-9]: 0x%16" SCNx64, &entry) == 1) {
		fputs(": ", decoder->to);
		decode_entry(decoder, entry);
	}
	fputc('\n', decoder->to);
}

/* The dump is text already, so all else in it is passed on. */
static const char *decode_dump(struct decoder *decoder, FILE *from, void *words)
{
	bool titled = false;
	size_t count = 0;
	char line[1024];

	while (fgets(line, sizeof(line), from)) {
		const char *text = line;

		if (!titled && has_prefix(text, BYTE_ORDER_MARK))
			text += strlen(BYTE_ORDER_MARK);
		titled = titled || has_prefix(text, DUMP_TITLE);
		if (!titled)
			break;
		if (read_words(text, words, &count))
			continue;
		decode_pushbuffer(decoder, words, count);
		count = 0;
		print_dump_line(decoder, text, strcspn(text, "\r\n"));
	}
	decode_pushbuffer(decoder, words, count);
	return titled ? NULL : "it is not a capture or a coredump";
}

static bool decode_file(const char *path, bool raw, void *data)
{
	FILE *from = strcmp(path, "-") ? fopen(path, "re") : stdin;
	struct decoder decoder = { .to = stdout };
	const char *problem;
	int first;

	if (!from) {
		warn("%s", path);
		return false;
	}
	first = ungetc(fgetc(from), from);
	if (raw)
		problem = decode_raw(&decoder, from, data);
	else if (first == DUMP_TITLE[0] || first == (u8)BYTE_ORDER_MARK[0])
		problem = decode_dump(&decoder, from, data);
	else
		problem = decode_capture(&decoder, from, data);
	if (ferror(from))
		problem = strerror(errno);
	else if (!problem && decoder.flawed)
		problem = "a pushbuffer is malformed";
	fflush(stdout);
	if (problem)
		warnx("%s: %s", path, problem);
	decoder_free(&decoder);
	if (from != stdin)
		fclose(from);
	return !problem;
}

int decode_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "raw", no_argument, NULL, 'r' },
		{ 0 },
	};
	static u32 data[CAPTURE_MAX_SIZE / sizeof(u32)];
	bool raw = false, all_good = true;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'r')
		raw = true;
	if (option != -1 || optind == argc)
		return show_usage(usage, option == 'h');
	for (int i = optind; i < argc; i++)
		all_good &= decode_file(argv[i], raw, data);
	flush_output("the commands");
	return all_good ? EXIT_SUCCESS : EXIT_FAILURE;
}
