// SPDX-License-Identifier: MIT
/* Rows on graphs, all of which are captured chains of kernels. */
#include "tools/bench/workload/workload.h"

#define BURST 16

static const struct launch advance = { KERNEL_advance, 1, 1, .a = 3 };

static void *capture_chain(struct workload *w, u32 length)
{
	struct launch launch = advance;

	word_write(w->scratch, 1);
	api.capture_begin(w->stream);
	for (launch.out = w->scratch; launch.b < length; launch.b++)
		api.launch(&launch, w->stream);
	return api.capture_end(w->stream);
}

static void check_chain(struct workload *w, u32 length, u32 runs)
{
	u32 word = 1;

	for (u32 i = 0; i < length * runs; i++)
		word = word * advance.a + i % length;
	expect(word_read(w->scratch), word);
}

static void run(struct workload *w, void *exec)
{
	api.exec_launch(exec, w->stream);
	api.wait(w->stream);
}

/* Either stack may put off work until the first launches. Returns an exec that has run twice. */
static void *warm_exec(struct workload *w, void *graph)
{
	void *exec = api.instantiate(graph);

	api.graph_destroy(graph);
	run(w, exec);
	run(w, exec);
	return exec;
}

static u32 long_chain(const struct workload *w)
{
	return w->small ? 256 : 4096;
}

double row_graph_instantiate(struct workload *w, u64 runs)
{
	void *graph = capture_chain(w, long_chain(w));
	double samples[MAX_SAMPLES + 1];

	for (u32 i = 0; i <= w->long_samples; i++) {
		u64 start = now_ns();
		void *exec = api.instantiate(graph);

		for (u32 j = 0; j < runs; j++)
			run(w, exec);
		samples[i] = now_ns() - start;
		run(w, exec);
		api.exec_destroy(exec);
	}
	api.graph_destroy(graph);
	check_chain(w, long_chain(w), (w->long_samples + 1) * (runs + 1));
	return median(samples + 1, w->long_samples) / MS;
}

static double time_chain(struct workload *w, u32 samples, u32 length)
{
	void *exec = warm_exec(w, capture_chain(w, length));
	double time = TIME(samples, run(w, exec));

	api.exec_destroy(exec);
	check_chain(w, length, samples + 3);
	return time / US;
}

double row_graph_chain(struct workload *w, __unused u64 how)
{
	return time_chain(w, w->long_samples, long_chain(w)) / long_chain(w);
}

double row_graph_wait(struct workload *w, u64 length)
{
	return time_chain(w, w->short_samples, length);
}

double row_graph_call(struct workload *w, u64 length)
{
	void *exec = warm_exec(w, capture_chain(w, length));
	double samples[MAX_SAMPLES];

	for (u32 i = 0; i < w->long_samples; i++) {
		u64 start = now_ns();

		for (u32 j = 0; j < BURST; j++)
			api.exec_launch(exec, w->stream);
		samples[i] = now_ns() - start;
		api.wait(w->stream);
	}
	api.exec_destroy(exec);
	check_chain(w, length, 2 + w->long_samples * BURST);
	return median(samples, w->long_samples) / BURST / US;
}

double row_graph_grids(struct workload *w, __unused u64 how)
{
	u32 words = w->device.sm_count * 8 * BLOCK, launches = w->small ? 32 : 1024;
	struct line line = line_new(w);
	double time;
	void *exec;

	line_write(w, w->x, words, line);
	api.capture_begin(w->stream);
	reverse_back_and_forth(w, words, launches);
	exec = warm_exec(w, api.capture_end(w->stream));
	time = TIME(w->long_samples, run(w, exec));
	api.exec_destroy(exec);
	line.b += (w->long_samples + 3) * launches;
	line_check(w, w->x, words, line);
	return time / launches / US;
}
