// SPDX-License-Identifier: MIT
/* Rows that the cost of a launch decides. */
#include <math.h>
#include <string.h>

#include "tools/bench/workload/workload.h"

/* Far fewer than libcuda queues before a launch has to wait for the GPU. */
#define BURST 256
#define TRIP_WORDS 16

/* Launches of one thread on one word, and what they must make of it. */
struct chain {
	struct launch launch;
	u32 word;
};

static struct chain chain_start(struct workload *w)
{
	word_write(w->scratch, 1);
	return (struct chain){ { KERNEL_advance, 1, 1, .out = w->scratch, .a = 3 }, 1 };
}

static void chain_extend(struct workload *w, struct chain *chain, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		chain->word = chain->word * chain->launch.a + ++chain->launch.b;
		api.launch(&chain->launch, w->stream);
	}
}

static double time_chains(struct workload *w, u32 samples, u32 length)
{
	struct chain chain = chain_start(w);
	double time = TIME(samples, chain_extend(w, &chain, length), api.wait(w->stream));

	expect(word_read(w->scratch), chain.word);
	return time / length / US;
}

double row_launch_wait(struct workload *w, __unused u64 how)
{
	return time_chains(w, w->short_samples, 1);
}

double row_launch_chain(struct workload *w, __unused u64 how)
{
	return time_chains(w, w->long_samples, w->small ? BURST : 4096);
}

static u64 process_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* A driver's own threads are charged only at timer ticks, so a sample sums many bursts. */
double row_launch_cpu(struct workload *w, __unused u64 how)
{
	struct chain chain = chain_start(w);
	u32 bursts = w->small ? 1 : 32;
	double samples[MAX_SAMPLES] = {};

	for (u32 i = 0; i < w->long_samples * bursts; i++) {
		u64 start = process_cpu_ns();

		chain_extend(w, &chain, BURST);
		samples[i / bursts] += process_cpu_ns() - start;
		api.wait(w->stream);
	}
	expect(word_read(w->scratch), chain.word);
	return median(samples, w->long_samples) / (bursts * BURST) / US;
}

double row_wait_cpu(struct workload *w, __unused u64 how)
{
	struct launch doze = { KERNEL_doze, 1, 1, .out = w->scratch };
	u64 start, used;

	word_write(w->scratch, 0);
	api.launch(&doze, w->stream);
	api.wait(w->stream);
	doze.n = 900000000;
	start = process_cpu_ns();
	api.launch(&doze, w->stream);
	api.wait(w->stream);
	used = process_cpu_ns() - start;
	expect(word_read(w->scratch), 2);
	return 100.0 * used / doze.n;
}

void reverse_back_and_forth(struct workload *w, u32 words, u32 launches)
{
	for (u32 i = 0; i < launches; i++)
		api.launch(&(struct launch){ KERNEL_reverse, words / BLOCK, BLOCK,
					     .out = i % 2 ? w->x : w->y, .in = i % 2 ? w->y : w->x,
					     .n = words },
			   w->stream);
}

double row_launch_grids(struct workload *w, __unused u64 how)
{
	u32 words = w->device.sm_count * 8 * BLOCK, launches = w->small ? 32 : 1024;
	struct line line = line_new(w);
	double time;

	line_write(w, w->x, words, line);
	time = TIME(w->long_samples, reverse_back_and_forth(w, words, launches),
		    api.wait(w->stream));
	line.b += (w->long_samples + 1) * launches;
	line_check(w, w->x, words, line);
	return time / launches / US;
}

static void make_trip(struct workload *w, u32 *in, u32 *out)
{
	struct launch launch = { KERNEL_advance, 1, 1, .out = w->scratch, .a = 3, .b = 1 };

	in[0] = in[TRIP_WORDS - 1] = w->seed++;
	api.copy_async(w->scratch, in, TRIP_WORDS * sizeof(u32), TO_DEVICE, w->stream);
	api.launch(&launch, w->stream);
	api.copy_async(out, w->scratch, TRIP_WORDS * sizeof(u32), TO_HOST, w->stream);
	api.wait(w->stream);
	expect(out[0], in[0] * launch.a + launch.b);
	expect(out[TRIP_WORDS - 1], in[0]);
}

double row_trip(struct workload *w, u64 how)
{
	u32 *host = workload_host(w, how & PINNED);

	return TIME(w->short_samples, make_trip(w, host, host + TRIP_WORDS)) / US;
}

/* The solver: Jacobi steps on a plate with one hot edge, until a step changes little. */
#define SIDE 64
#define POINTS (SIDE * SIDE)
#define STEPS_PER_TEST 20

static void heat_edge(float plates[2][POINTS])
{
	memset(plates, 0, 2 * sizeof(plates[0]));
	for (int i = 0; i < SIDE; i++)
		plates[0][i] = plates[1][i] = 1;
}

static u32 solve_on_host(float plates[2][POINTS], float tolerance)
{
	float change;
	u32 steps = 0;

	heat_edge(plates);
	do {
		const float *old = plates[steps % 2];
		float *new = plates[++steps % 2];

		change = 0;
		for (int i = SIDE; i < POINTS - SIDE; i++) {
			if (i % SIDE && i % SIDE < SIDE - 1)
				new[i] = (old[i - 1] + old[i + 1] + old[i - SIDE] + old[i + SIDE]) *
					 0.25f;
			change = fmaxf(change, fabsf(new[i] - old[i]));
		}
	} while (steps % STEPS_PER_TEST || change > tolerance);
	return steps;
}

static u32 solve(struct workload *w, float plates[2][POINTS], float tolerance)
{
	u32 *device = api.alloc(2 * sizeof(plates[0])), steps = 0;
	struct launch relax = { KERNEL_relax, POINTS / BLOCK, BLOCK, .n = SIDE };
	struct launch test = { KERNEL_residual,	  POINTS / BLOCK, BLOCK,
			       .out = w->counter, .in = device,	  .n = POINTS };
	float change;

	heat_edge(plates);
	api.copy(device, plates, 2 * sizeof(plates[0]), TO_DEVICE);
	do {
		for (int i = 0; i < STEPS_PER_TEST; i++) {
			relax.in = device + steps % 2 * POINTS;
			relax.out = device + ++steps % 2 * POINTS;
			api.launch(&relax, NULL);
		}
		api.memset_async(w->counter, 0, sizeof(change), NULL);
		api.launch(&test, NULL);
		api.copy(&change, w->counter, sizeof(change), TO_HOST);
	} while (change > tolerance);
	api.copy(plates, device, 2 * sizeof(plates[0]), TO_HOST);
	api.free(device);
	return steps;
}

double row_solver(struct workload *w, __unused u64 how)
{
	static union {
		float plates[2][POINTS];
		u32 bits[2 * POINTS];
	} got, want;
	float tolerance = w->small ? 2e-3f : 1e-4f;
	u32 steps = solve_on_host(want.plates, tolerance);
	double time = TIME(w->long_samples, expect(solve(w, got.plates, tolerance), steps));

	for (int i = 0; i < 2 * POINTS; i++)
		expect(got.bits[i], want.bits[i]);
	return time / MS;
}
