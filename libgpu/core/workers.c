// SPDX-License-Identifier: MIT
#include "libgpu/core/workers.h"

#include "libgpu/core/process.h"

enum {
	MAX_THREADS = 64
};

static struct list jobs = LIST_INIT(jobs);
static pthread_cond_t submitted = PTHREAD_COND_INITIALIZER;
static unsigned int threads, busy, queued, blocked;

static void *work(__unused void *data)
{
	process_lock(LOCK_WORKERS);
	for (;;) {
		struct job *job;

		while (list_empty(&jobs))
			pthread_cond_wait(&submitted, &process_locks[LOCK_WORKERS]);
		job = list_first(&jobs, struct job, link);
		list_remove(&job->link);
		queued--;
		busy++;
		process_unlock(LOCK_WORKERS);
		job->run(job);
		process_lock(LOCK_WORKERS);
		busy--;
	}
	return NULL;
}

static void grow_locked(unsigned int wanted)
{
	pthread_t thread;

	if (wanted > threads && threads - blocked < MAX_THREADS &&
	    !thread_start(&thread, "heddle-worker", work, NULL))
		threads++;
}

void workers_note_blocking(bool blocking)
{
	process_lock(LOCK_WORKERS);
	blocked += blocking ? 1 : -1;
	grow_locked(busy + queued);
	process_unlock(LOCK_WORKERS);
}

bool workers_submit(struct job *job)
{
	bool accepted;

	process_lock(LOCK_WORKERS);
	grow_locked(busy + queued + 1);
	accepted = threads;
	if (accepted) {
		list_append(&jobs, &job->link);
		queued++;
	}
	process_unlock(LOCK_WORKERS);
	pthread_cond_signal(&submitted);
	return accepted;
}

bool workers_cancel(struct job *job)
{
	bool waiting;

	process_lock(LOCK_WORKERS);
	waiting = !list_empty(&job->link);
	if (waiting) {
		list_remove(&job->link);
		queued--;
	}
	process_unlock(LOCK_WORKERS);
	return waiting;
}

void workers_disown(void)
{
	list_init(&jobs);
	pthread_cond_init(&submitted, NULL);
	threads = busy = queued = blocked = 0;
}
