// SPDX-License-Identifier: MIT
#include "libgpu/util/workers.h"

#include "libgpu/util/thread.h"

enum {
	MAX_THREADS = 64
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t submitted = PTHREAD_COND_INITIALIZER;
static struct list jobs = LIST_INIT(jobs);
static unsigned int threads, busy, queued, blocked;

/* The child of a fork() has none of the threads, so the jobs are dropped. */
static void start_anew(void)
{
	pthread_mutex_init(&lock, NULL);
	pthread_cond_init(&submitted, NULL);
	list_init(&jobs);
	threads = busy = queued = blocked = 0;
}

__attribute__((constructor)) static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, start_anew);
}

static void *work(__unused void *data)
{
	pthread_mutex_lock(&lock);
	for (;;) {
		struct job *job;

		while (list_empty(&jobs))
			pthread_cond_wait(&submitted, &lock);
		job = list_first(&jobs, struct job, link);
		list_remove(&job->link);
		queued--;
		busy++;
		pthread_mutex_unlock(&lock);
		job->run(job);
		pthread_mutex_lock(&lock);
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
	pthread_mutex_lock(&lock);
	blocked += blocking ? 1 : -1;
	grow_locked(busy + queued);
	pthread_mutex_unlock(&lock);
}

bool workers_submit(struct job *job)
{
	bool accepted;

	pthread_mutex_lock(&lock);
	grow_locked(busy + queued + 1);
	accepted = threads;
	if (accepted) {
		list_append(&jobs, &job->link);
		queued++;
	}
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(&submitted);
	return accepted;
}

bool workers_cancel(struct job *job)
{
	bool waiting;

	pthread_mutex_lock(&lock);
	waiting = !list_empty(&job->link);
	if (waiting) {
		list_remove(&job->link);
		queued--;
	}
	pthread_mutex_unlock(&lock);
	return waiting;
}
