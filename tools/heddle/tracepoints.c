// SPDX-License-Identifier: MIT
#include "tools/heddle/tracepoints.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libgpu/util/io.h"

/* A line starts with the task's name, right-aligned in this many columns. It may hold anything. */
#define TASK_WIDTH 16

static const char *const settings[][2] = {
	{ "trace_clock", "mono" },	 { "buffer_size_kb", "8192" },
	{ "options/irq-info", "1" },	 { "options/record-tgid", "0" },
	{ "events/heddle/enable", "1" },
};

static int open_in(const struct tracepoints *tracepoints, const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", tracepoints->folder, name);
	return open(path, flags | O_CLOEXEC);
}

static bool set(const struct tracepoints *tracepoints, const char *name, const char *value)
{
	int fd = open_in(tracepoints, name, O_WRONLY);
	bool done = fd >= 0 && write_all(fd, value, strlen(value));

	if (fd >= 0)
		close(fd);
	return done;
}

bool tracepoints_start(struct tracepoints *tracepoints)
{
	bool done;

	if (access("/sys/module/heddle", F_OK))
		return false;
	snprintf(tracepoints->folder, sizeof(tracepoints->folder),
		 "/sys/kernel/tracing/instances/heddle-%d", getpid());
	done = !mkdir(tracepoints->folder, 0700);
	for (size_t i = 0; done && i < ARRAY_SIZE(settings); i++)
		done = set(tracepoints, settings[i][0], settings[i][1]);
	if (!done) {
		warn("heddle.ko's tracepoints are left out: %s", tracepoints->folder);
		rmdir(tracepoints->folder);
	}
	return done;
}

void tracepoints_stop(struct tracepoints *tracepoints)
{
	char *line = tracepoints->line;
	unsigned long kept, written;
	FILE *from;

	set(tracepoints, "tracing_on", "0");
	from = fdopen(open_in(tracepoints, "trace", O_RDONLY), "r");
	tracepoints->text = tmpfile();
	if (!from || !tracepoints->text)
		warn("cannot read heddle.ko's tracepoints");
	while (from && tracepoints->text && fgets(line, sizeof(tracepoints->line), from)) {
		if (sscanf(line, "# entries-in-buffer/entries-written: %lu/%lu", &kept, &written) ==
			    2 &&
		    kept < written)
			warnx("heddle.ko's first %lu tracepoints were lost", written - kept);
		fputs(line, tracepoints->text);
	}
	if (from)
		fclose(from);
	if (tracepoints->text)
		fseek(tracepoints->text, 0, SEEK_SET);
	rmdir(tracepoints->folder);
}

/* TASK-TID [CPU] FLAGS SECONDS.MICROSECONDS: NAME: FIELDS */
static bool parse(char *line, struct tracepoint *point)
{
	unsigned long seconds, microseconds;
	char flags[8] = "";
	int name = 0;

	if (strlen(line) <= TASK_WIDTH ||
	    sscanf(line + TASK_WIDTH, "-%u [%*u] %7s %lu.%6lu: %n", &point->tid, flags, &seconds,
		   &microseconds, &name) < 4 ||
	    !name)
		return false;
	point->fields = line + TASK_WIDTH + name;
	point->name = strsep(&point->fields, ":");
	point->time = (seconds * 1000000 + microseconds) * 1000;
	point->in_task = flags[2] == '.';
	return true;
}

bool tracepoints_next(struct tracepoints *tracepoints, struct tracepoint *point)
{
	while (tracepoints->text &&
	       fgets(tracepoints->line, sizeof(tracepoints->line), tracepoints->text))
		if (parse(tracepoints->line, point))
			return true;
	return false;
}
