// SPDX-License-Identifier: MIT
/* The table of time by kernel. */
#include <stdlib.h>

#include "libgpu/util/text.h"
#include "tools/heddle/heddle.h"
#include "tools/heddle/timeline.h"

struct row {
	const char *name;
	size_t count, unfinished;
	u64 total, least, most;
};

static int by_name(const void *a, const void *b)
{
	return COMPARE((uintptr_t)((struct work *)a)->name, (uintptr_t)((struct work *)b)->name);
}

static int by_total(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	return COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

static void add(struct row *row, const struct work *work)
{
	u64 time = work->end - work->start;

	if (work->state != WORK_FINISHED) {
		row->unfinished++;
		return;
	}
	row->least = row->count++ ? min_u64(row->least, time) : time;
	row->most = max_u64(row->most, time);
	row->total += time;
}

static void print_row(FILE *to, const struct row *row, u64 total)
{
	fprintf(to, "%5.1f%% %11.3f %9zu %11.2f %11.2f %11.2f  ", 100.0 * row->total / (total ?: 1),
		row->total / 1e6, row->count, row->total / 1e3 / (row->count ?: 1),
		row->least / 1e3, row->most / 1e3);
	text_print(to, row->name, strlen(row->name));
	if (row->unfinished)
		fprintf(to, "  (and %zu not seen to finish)", row->unfinished);
	fputc('\n', to);
}

void timeline_summarize(struct timeline *timeline, FILE *to)
{
	struct work *works = timeline->works;
	struct row *rows = NULL;
	size_t count = 0;
	u64 total = 0;

	if (!works) {
		fputs("No kernel or copy was traced.\n", to);
		return;
	}
	qsort(works, timeline->work_count, sizeof(*works), by_name);
	for (size_t i = 0; i < timeline->work_count; i++) {
		if (!count || works[i].name != rows[count - 1].name)
			APPEND(rows, count) = (struct row){ .name = works[i].name };
		add(&rows[count - 1], &works[i]);
		total += works[i].end - works[i].start;
	}
	if (rows)
		qsort(rows, count, sizeof(*rows), by_total);
	fprintf(to, "%6s %11s %9s %11s %11s %11s  %s\n", "share", "total ms", "count", "mean us",
		"least us", "most us", "name");
	for (size_t i = 0; i < count; i++)
		print_row(to, &rows[i], total);
	free(rows);
}
