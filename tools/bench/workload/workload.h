/* SPDX-License-Identifier: MIT */
/* What the rows of the workload share. Each row checks its results, and ends the process if wrong.
 */
#ifndef TOOLS_BENCH_WORKLOAD_WORKLOAD_H
#define TOOLS_BENCH_WORKLOAD_WORKLOAD_H

#include "tools/bench/interfaces/api.h"
#include "tools/bench/median.h"
#include "tools/bench/rows.h"

#define STREAMS 4
#define MAX_SAMPLES 1001
#define SCRATCH_WORDS 1024
#define US 1e3
#define MS 1e6

struct workload {
	struct device device;
	bool small;
	u32 short_samples, long_samples; /* for rows of microseconds, and of milliseconds */
	void *stream, *streams[STREAMS]; /* the first is the usual one */
	u32 *scratch, *counter; /* small allocations on the device */
	u32 *x, *y, device_words; /* large ones */
	u32 *host[2], host_words; /* pageable and pinned, made on demand */
	u32 seed;
};

/* Word i of a buffer is a * i + b. */
struct line {
	u32 a, b;
};

#define DECLARE_ROW(name, unit, target, function, argument, text) \
	double row_##function(struct workload *w, u64 how);
BENCH_ROWS(DECLARE_ROW, DECLARE_ROW)

/* The median time of the statements in nanoseconds, over @count runs after one to warm up. */
#define TIME(count, ...)                                      \
	({                                                    \
		double samples_[MAX_SAMPLES + 1];             \
		for (u32 run_ = 0; run_ <= (count); run_++) { \
			u64 start_ = now_ns();                \
			__VA_ARGS__;                          \
			samples_[run_] = now_ns() - start_;   \
		}                                             \
		median(samples_ + 1, count);                  \
	})

/* Everything but w->host, on the first call. */
void workload_prepare(struct workload *w);
u32 *workload_host(struct workload *w, bool pinned);

/* These wait for the device before and after. */
u32 word_read(const u32 *word);
void word_write(u32 *word, u32 value);

/* A line that no earlier row has left anywhere. */
struct line line_new(struct workload *w);
void line_write(struct workload *w, u32 *words, u32 count, struct line line);
void line_check(struct workload *w, const u32 *words, u32 count, struct line line);
void line_write_host(u32 *words, u32 count, struct line line);
void line_check_host(const u32 *words, u32 count, struct line line);

/* Launches that each reverse w->x into w->y or back, and add one. */
void reverse_back_and_forth(struct workload *w, u32 words, u32 launches);

#endif
