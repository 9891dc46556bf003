/* SPDX-License-Identifier: MIT */
/* Jobs, and the threads that run them and the command processor. The model is in scheduler.c. */
#ifndef FIRMWARE_CPU_SCHEDULER_H
#define FIRMWARE_CPU_SCHEDULER_H

#include "firmware/cpu/channel.h"
#include "uapi/heddle_code.h"

#define SCHEDULER_MAX_WORKERS (CPU_MAX_CORES + HEDDLE_CODE_MAX_RESIDENT)

struct job;

struct job_ops {
	/* Do some of its parts: guarded, without the lock, on any number of threads at once. */
	void (*run)(struct job *job, u64 first, u64 count);
	/* All parts are done: guarded, under the lock. Optional, and skipped in a stopped group. */
	void (*finish)(struct job *job);
	/* Always the last call, under the lock. */
	void (*free)(struct job *job);
};

/* Work in parts that are started in order, such as a grid's blocks. */
struct job {
	const struct job_ops *ops;
	struct channel *channel;
	u64 count;
	/* What a part is expected to take, or 0 if unknown. The scheduler keeps it up to date. */
	u64 part_cycles;
	/* All parts fit on the device together, so any of them may wait for any other. */
	bool resident;
	u8 priority; /* higher ones are served first */
	_Atomic bool waits; /* a part has been seen to spin */

	/* The scheduler's own. */
	struct list node;
	u32 workers, stuck_workers, stalled_ticks;
	bool needs_worker;
	_Atomic u64 next;
};

/* A zeroed struct of @size that begins with a job, for free(). Raises a fault if it cannot. */
void *job_alloc(size_t size, const struct job_ops *ops, struct channel *channel);

/* Returns a descriptor. Each time that polls readable, call scheduler_tick(). */
int scheduler_init(struct cpu_doorbell *doorbell, unsigned int cores);
int scheduler_start(void);
void scheduler_tick(void);
unsigned int scheduler_cores(void);
/* The calling worker's number, below SCHEDULER_MAX_WORKERS. */
unsigned int scheduler_worker_index(void);

/* The calling worker's part spins, perhaps for another: let others run. */
void scheduler_relax(void);

/* For the control thread. Workers let it in first. */
void scheduler_lock(void);
void scheduler_unlock(void);

void scheduler_add_locked(struct job *job);
/* Drop a group's jobs, and interrupt those that run. */
void scheduler_stop_locked(struct group *group);
/* Wait until a stopped group has none left. Releases the lock meanwhile. */
void scheduler_drain_locked(struct group *group);

#endif
