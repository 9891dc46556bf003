// SPDX-License-Identifier: MIT
/* heddle run --check: prints what all of a program's processes find, and sets the exit status. */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <gpu/gpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/check.h"
#include "libgpu/util/demangle.h"
#include "libgpu/util/text.h"
#include "libgpu/util/thread.h"
#include "tools/heddle/heddle.h"

#define MAX_SHOWN (HEDDLE_MAX_FINDINGS - 1)

struct findings {
	FILE *from;
	unsigned long count;
};

/* In a guest, the virtual GPU may be a software GPU too, and a much faster one than its own. */
static void choose_software_gpu(const char *asked)
{
	const gpu_device_info *info;
	bool in_guest = !strcmp(backend_choose(asked)->name, "drm");

	choose_device(in_guest ? "drm" : "cpu");
	if (in_guest && !gpu_device_describe(0, &info) && !info->runs_machine_code)
		return;
	if (asked && strcmp(asked, "cpu") != 0)
		errx(EXIT_USAGE, "--check needs the software GPU, which --device %s is not", asked);
	choose_device("cpu");
}

static size_t print_name(FILE *to, const char *text)
{
	size_t length = 0;
	char *name;

	while (isalnum((u8)text[length]) || text[length] == '_' || text[length] == '$')
		length++;
	name = demangle(need(strndup(text, length)));
	text_print(to, name, strlen(name));
	free(name);
	return length;
}

/* In one write, so that the program's own output cannot split it. */
static void print_finding(const char *text)
{
	char *whole;
	size_t size;
	FILE *to = need(open_memstream(&whole, &size));

	fputs("heddle: ", to);
	while (*text) {
		size_t plain = strcspn(text, "\n" HEDDLE_FINDING_NAME);

		text_print(to, text, plain);
		text += plain;
		if (*text == '\n')
			fputc(*text++, to);
		else if (*text)
			text += 1 + print_name(to, text + 1);
	}
	fputc('\n', to);
	if (!fclose(to))
		fwrite(whole, 1, size, stderr);
	free(whole);
}

static void *read_findings(void *argument)
{
	struct findings *findings = argument;
	char *text = NULL;
	size_t room;

	while (getdelim(&text, &room, '\0', findings->from) > 0)
		if (findings->count++ < MAX_SHOWN)
			print_finding(text);
	free(text);
	return NULL;
}

int check_program(char **argv, bool force, const char *device)
{
	struct findings findings = { 0 };
	int ends[2], status;
	pthread_t reader;

	choose_software_gpu(device);
	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_CANNOT_PREPARE, "cannot make a pipe");
	publish_descriptor(CHECK_VARIABLE, ends[1]);
	findings.from = need(fdopen(ends[0], "r"));
	if (thread_start(&reader, "heddle-findings", read_findings, &findings))
		errx(EXIT_CANNOT_PREPARE, "cannot start a thread");

	status = run_and_wait(argv, force, false);
	close(ends[1]);
	pthread_join(reader, NULL);
	fclose(findings.from);
	if (findings.count > MAX_SHOWN)
		warnx("--check found more than %d problems; the rest are not shown", MAX_SHOWN);
	else if (findings.count)
		warnx("--check found %lu problem%s", findings.count, findings.count > 1 ? "s" : "");
	return status ?: findings.count ? EXIT_FAILURE : EXIT_SUCCESS;
}
