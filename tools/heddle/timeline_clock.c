// SPDX-License-Identifier: MIT
/*
 * From a device's clock to the CPU's, the same way for every device and with no call to it.
 *
 * No work starts before it is encoded. So each start, less the CPU's time of encoding, is an upper
 * bound on how far the device's clock leads, and a tight one if the device was idle. The clocks
 * drift, so a bound loosens with distance, and the tightest one at each moment is taken for the
 * lead. Work thus never appears before its call, nor later than it ran. It appears early by about
 * the latency of a launch.
 */
#include <stdlib.h>

#include "tools/heddle/heddle.h"
#include "tools/heddle/timeline.h"
#include "uapi/hopper_methods.h"

/* Quartz clocks agree to within one part in this many. */
#define DRIFT 10000

struct bound {
	u64 at; /* on the device's clock */
	s64 lead;
};

struct clock {
	struct bound *bounds;
	size_t count;
};

/* 0 if the device has not written it. */
static u64 read_stamp(const struct timeline *timeline, const struct work *work, bool end)
{
	const struct trace_work *record = work->record;
	u64 offset = (u64)record->stamps * TRACE_UNIT;
	bool chained = record->flags & TRACE_CHAINED;

	if (end && !chained)
		offset += sizeof(struct hopper_semaphore);
	if (!record->stamps || (chained && !end) ||
	    !range_fits(offset, sizeof(struct hopper_semaphore), timeline->size))
		return 0;
	return ((const struct hopper_semaphore *)(timeline->bytes + offset))->nanoseconds;
}

static void tighten(s64 *lead, u64 at, const struct bound *other)
{
	u64 distance = max_u64(at, other->at) - min_u64(at, other->at);
	s64 allowed = (s64)(other->lead + distance / DRIFT);

	if (allowed < *lead)
		*lead = allowed;
}

static int compare_bounds(const void *a, const void *b)
{
	return COMPARE(((const struct bound *)a)->at, ((const struct bound *)b)->at);
}

static void tighten_all(struct bound *bounds, size_t count)
{
	qsort(bounds, count, sizeof(*bounds), compare_bounds);
	for (size_t i = 1; i < count; i++)
		tighten(&bounds[i].lead, bounds[i].at, &bounds[i - 1]);
	for (size_t i = count - 1; i > 0; i--)
		tighten(&bounds[i - 1].lead, bounds[i - 1].at, &bounds[i]);
}

static u64 to_cpu(const struct clock *clock, u64 at)
{
	size_t low = 0, high = clock->count;
	s64 lead = INT64_MAX;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (clock->bounds[middle].at < at)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		tighten(&lead, at, &clock->bounds[low - 1]);
	if (low < clock->count)
		tighten(&lead, at, &clock->bounds[low]);
	return at - lead;
}

/* @before is the stream's previous work, or NULL. */
static void place(const struct clock *clock, struct work *work, const struct work *before)
{
	const struct trace_work *record = work->record;
	u64 start = work->start, end = work->end;

	if (record->flags & TRACE_ON_CPU) {
		start = record->time;
		end = record->cpu_end;
	} else {
		start = start ? to_cpu(clock, start) : 0;
		end = end ? to_cpu(clock, end) : 0;
		if (record->flags & TRACE_CHAINED && before && before->state == WORK_FINISHED)
			start = before->end;
	}
	/* A channel passes a copy's start while the copy before it is still under way. */
	if (start && before)
		start = max_u64(start, before->end);
	work->state = !start ? WORK_UNSTARTED : end ? WORK_FINISHED : WORK_UNFINISHED;
	work->start = start;
	work->end = start ? max_u64(start, end) : 0;
}

void timeline_place(const struct timeline *timeline, struct work *works, size_t count)
{
	struct clock clock = { 0 };

	for (struct work *work = works; work < works + count; work++) {
		work->start = read_stamp(timeline, work, false);
		work->end = read_stamp(timeline, work, true);
		if (work->start)
			APPEND(clock.bounds, clock.count) =
				(struct bound){ work->start,
						(s64)(work->start - work->record->time) };
	}
	if (clock.count)
		tighten_all(clock.bounds, clock.count);
	for (size_t i = 0; i < count; i++)
		place(&clock, &works[i],
		      i && same_stream(&works[i - 1], &works[i]) ? &works[i - 1] : NULL);
	free(clock.bounds);
}
