/* SPDX-License-Identifier: MIT */
/* Running the workload on one stack of libraries, and making sure that it was that one. */
#ifndef TOOLS_BENCH_STACK_H
#define TOOLS_BENCH_STACK_H

#include "libgpu/backend/backend.h"

enum stack {
	STACK_NVIDIA,
	STACK_HEDDLE,
	STACKS,
};

struct job {
	const char *row;
	double value;
};

struct run {
	enum stack stack;
	bool small; /* sizes for a device that is not a real GPU */
	bool quiet; /* failure is no surprise */
	/* The same GPU, opened from outside, to see what a fresh process takes; or NULL. */
	struct backend_device *observer;

	char uuid[33], device[64];
	double vram_mib, resident_mib; /* of a fresh process; NAN if unknown */
};

const char *stack_name(enum stack stack);

/*
 * Run the jobs in one process of the interface @api. Returns how many gave a value; if that is not
 * all, the next one has failed, and stderr says why.
 */
unsigned int stack_run(struct run *run, const char *api, struct job *jobs, unsigned int count);

#endif
