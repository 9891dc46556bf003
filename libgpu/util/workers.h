/* SPDX-License-Identifier: MIT */
/* A library's pool of threads, for callbacks and staged copies. They start when needed. */
#ifndef LIBGPU_UTIL_WORKERS_H
#define LIBGPU_UTIL_WORKERS_H

#include "libgpu/util/list.h"

struct job {
	struct list link;
	void (*run)(struct job *job);
};

/* False if there is no thread and none can be started. */
bool workers_submit(struct job *job);

/* Take a submitted job back. False if a thread has taken it already. */
bool workers_cancel(struct job *job);

/* Around a wait of any length in a job. Such a thread does not count towards the pool's limit. */
void workers_note_blocking(bool blocking);

#endif
