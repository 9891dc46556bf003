/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BENCH_WORKLOAD_FLOWS_H
#define TOOLS_BENCH_WORKLOAD_FLOWS_H

#include "tools/bench/workload/workload.h"

/* Only run() is timed. after() ends the process if it left a wrong result. */
struct flow {
	void (*before)(struct workload *w, struct lane *lane, u32 how, u32 size);
	void (*run)(struct lane *lane, u32 how, u32 size);
	void (*after)(struct workload *w, struct lane *lane, u32 how, u32 size);
};

#define DECLARE_FLOW(name, function, how, size, text) extern const struct flow flow_##function;
CORNER_FLOWS(DECLARE_FLOW)

/* A flow, a call, or neither where the interface has no such call. */
struct corner {
	const struct flow *flow;
	void (*call)(struct lane *lane);
	u32 how, size, threads;
};

double corner_time(struct workload *w, const struct corner *corner);

#endif
