/* SPDX-License-Identifier: MIT */
/* heddle.ko's tracepoints, in a tracefs instance of their own so that no other user is upset. */
#ifndef TOOLS_HEDDLE_TRACEPOINTS_H
#define TOOLS_HEDDLE_TRACEPOINTS_H

#include <stdio.h>

#include "libgpu/util/util.h"

struct tracepoints {
	char folder[64];
	FILE *text;
	char line[1024];
};

/* Its text lasts until the next is read. */
struct tracepoint {
	const char *name;
	char *fields; /* key=value, with spaces between */
	u64 time; /* CLOCK_MONOTONIC */
	u32 tid;
	bool in_task; /* and not in an interrupt of it */
};

/* False if the module is not loaded, or, with a warning, if they cannot be had. */
bool tracepoints_start(struct tracepoints *tracepoints);
void tracepoints_stop(struct tracepoints *tracepoints);
/* After stopping. The instance is gone by then, so a failure to write leaves nothing behind. */
bool tracepoints_next(struct tracepoints *tracepoints, struct tracepoint *point);

#endif
