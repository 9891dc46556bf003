// SPDX-License-Identifier: MIT
/* The timing of a corner: each thread repeats it on its own lane, and all start together. */
#include <err.h>
#include <math.h>
#include <pthread.h>

#include "tools/bench/workload/flows.h"

#define SAMPLES 5
#define SAMPLE_NS 1500000
/* A slow corner gets fewer samples. */
#define ENOUGH_NS 30000000

static struct lane lanes[CORNER_THREADS];

struct sample {
	u64 spent, done;
};

struct runner {
	pthread_t thread;
	pthread_barrier_t *barrier;
	const struct corner *corner;
	struct lane *lane;
	u32 *samples; /* how many all take, which the first decides */
	struct sample taken[SAMPLES];
};

static void lane_prepare(struct lane *lane)
{
	const size_t size = (size_t)2 * CORNER_MAX_SIZE;

	if (lane->word)
		return;
	for (int i = 0; i < 2; i++) {
		lane->streams[i] = api.stream_create();
		lane->events[i] = api.event_create(false);
		lane->timers[i] = api.event_create(true);
		lane->device[i] = api.alloc(size);
		lane->host[i] = i ? api.alloc_pinned(size) : calloc(1, size);
		if (!lane->host[i])
			err(1, "calloc");
	}
	lane->word = api.alloc(sizeof(*lane->word));
	api.launch(&(struct launch){ KERNEL_advance, 1, 1, .out = lane->word }, lane->streams[0]);
	api.event_record(lane->events[0], lane->streams[0]);
	api.wait(lane->streams[0]);
}

/* The clock is read less and less often. */
static struct sample sample(const struct corner *corner, struct lane *lane, u64 length)
{
	u64 start = now_ns(), spent, done = 0;

	do {
		for (u64 end = done + done / 4 + 1; done < end; done++)
			if (corner->call)
				corner->call(lane);
			else
				corner->flow->run(lane, corner->how, corner->size);
		spent = now_ns() - start;
	} while (spent < length);
	return (struct sample){ spent, done };
}

static void *run(void *data)
{
	struct runner *runner = data;
	u64 first;

	api.open(KERNEL_advance);
	first = sample(runner->corner, runner->lane, 0).spent;
	if (runner->lane == lanes && first > ENOUGH_NS)
		*runner->samples = 1;
	pthread_barrier_wait(runner->barrier);
	for (u32 i = 0; i < *runner->samples; i++) {
		runner->taken[i] = sample(runner->corner, runner->lane, SAMPLE_NS);
		pthread_barrier_wait(runner->barrier);
	}
	return NULL;
}

double corner_time(struct workload *w, const struct corner *corner)
{
	struct runner runners[CORNER_THREADS];
	u32 samples = w->small ? 1 : SAMPLES;
	double times[SAMPLES];
	pthread_barrier_t barrier;

	if (!corner->flow && !corner->call)
		return NAN;
	pthread_barrier_init(&barrier, NULL, corner->threads);
	for (u32 i = 0; i < corner->threads; i++) {
		lane_prepare(&lanes[i]);
		if (corner->flow)
			corner->flow->before(w, &lanes[i], corner->how, corner->size);
	}
	for (u32 i = 0; i < corner->threads; i++) {
		runners[i] = (struct runner){ .barrier = &barrier,
					      .corner = corner,
					      .lane = &lanes[i],
					      .samples = &samples };
		if (pthread_create(&runners[i].thread, NULL, run, &runners[i]))
			errx(1, "cannot start a thread");
	}
	for (u32 i = 0; i < corner->threads; i++)
		pthread_join(runners[i].thread, NULL);
	for (u32 j = 0; j < samples; j++) {
		struct sample all = {};

		for (u32 i = 0; i < corner->threads; i++) {
			all.spent += runners[i].taken[j].spent;
			all.done += runners[i].taken[j].done;
		}
		times[j] = (double)all.spent / all.done;
	}
	for (u32 i = 0; corner->flow && i < corner->threads; i++)
		corner->flow->after(w, &lanes[i], corner->how, corner->size);
	pthread_barrier_destroy(&barrier);
	return median(times, samples) / US;
}
