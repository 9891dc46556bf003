// SPDX-License-Identifier: MIT
/*
 * All workers are alike. Each gives the channels a turn, takes a job, runs it for a slice, and
 * comes back. So the thread that reads a launch also runs it, and a short kernel never crosses
 * cores. Others are woken only for a job that is expected to outlast the waking.
 *
 * A worker with nothing to do spins for a while and then sleeps. The last to sleep arms the
 * doorbell, which is the only time that a kick costs a system call.
 *
 * A block cannot be preempted and may never end. While there is work, the control thread therefore
 * ticks. A worker that it finds in the same parts twice is stuck, and no longer counts as one that
 * will serve the rest; if none is left, another is woken or created, and the kernel shares the
 * cores among them. Parts are claimed in order and each claim is run in order, so the earliest
 * unfinished part is always running, and a block that waits for earlier ones finishes. A resident
 * job whose workers are all stuck is given more, until all of its parts run.
 *
 * One lock covers the workers' states, the jobs and the command processor.
 */
#include "firmware/cpu/scheduler.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>

#include "firmware/cpu/guard.h"
#include "libgpu/util/diag.h"

/* In cycles of the time-stamp counter, which has two to four in a nanosecond. */
#define SPIN_CYCLES 250000
#define ACQUIRE_CYCLES 2000 /* between two looks at a semaphore */
#define SHARE_CYCLES 50000 /* a shorter job is not worth waking a worker for */
#define CLAIM_CYCLES 100000
#define SLICE_CYCLES 1000000

/* A tick takes a core from a worker for tens of microseconds, so idle ones slow down. */
#define TICK_NS 1000000
#define SLOW_TICK_NS 4000000
#define FAST_TICKS 8
/* Before a stalled job gets another worker, if it is not seen to wait and may just be slow. */
#define PATIENCE_TICKS 50
#define STACK_SIZE MiB

struct worker {
	alignas(CPU_LINE) pthread_t thread;
	struct job *job;
	_Atomic u32 claims;
	u32 claims_at_tick;
	bool stuck;

	/* What its current slice was planned with. */
	u64 part_cycles, slice_cycles;
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t drained;
	struct cpu_doorbell *doorbell;
	unsigned int cores;
	int timer;
	u32 tick_ns; /* or 0 */
	u32 idle_ticks; /* in a row, that summoned no one */

	struct list jobs; /* those with parts to claim, the next to be served first */
	unsigned int worker_count;
	unsigned int active; /* in a slice, and not stuck */
	unsigned int stuck, spinning, sleeping;
	bool watching; /* one of those spinning watches for kicks */
	struct worker workers[SCHEDULER_MAX_WORKERS];

	alignas(CPU_LINE) _Atomic u32 offers; /* rises when spinning workers are wanted */
	_Atomic bool control_waits;
} pool;

static thread_local struct worker *self;

static u64 cycles(void)
{
	return __builtin_ia32_rdtsc();
}

unsigned int scheduler_cores(void)
{
	return pool.cores;
}

unsigned int scheduler_worker_index(void)
{
	return self - pool.workers;
}

void scheduler_relax(void)
{
	if (!self->job->waits)
		self->job->waits = true;
	sched_yield();
}

void scheduler_lock(void)
{
	pool.control_waits = true;
	pthread_mutex_lock(&pool.lock);
	pool.control_waits = false;
}

void scheduler_unlock(void)
{
	pthread_mutex_unlock(&pool.lock);
}

static void worker_lock(void)
{
	while (pool.control_waits)
		sched_yield();
	pthread_mutex_lock(&pool.lock);
}

static void set_tick_locked(u32 tick_ns)
{
	struct timespec period = { .tv_nsec = tick_ns };

	if (pool.tick_ns != tick_ns)
		timerfd_settime(pool.timer, 0, &(struct itimerspec){ period, period }, NULL);
	pool.tick_ns = tick_ns;
	pool.idle_ticks = 0;
}

static void start_ticking_locked(void)
{
	if (!pool.tick_ns)
		set_tick_locked(TICK_NS);
}

void *job_alloc(size_t size, const struct job_ops *ops, struct channel *channel)
{
	struct job *job = calloc(1, size);

	if (!job)
		guard_raise(BACKEND_FAULT_LOST, 0);
	job->ops = ops;
	job->channel = channel;
	return job;
}

/* Put a job before or behind the others of its priority. */
static void file_job_locked(struct job *job, bool first)
{
	struct list *before = pool.jobs.next;

	if (!first && !job->priority)
		before = &pool.jobs;
	while (before != &pool.jobs &&
	       container_of(before, struct job, node)->priority >= job->priority + first)
		before = before->next;
	list_append(before, &job->node);
}

/* The newest goes first, so that no one comes to rely on an order that was not asked for. */
void scheduler_add_locked(struct job *job)
{
	job->channel->group->jobs++;
	file_job_locked(job, true);
}

static void free_job_locked(struct job *job)
{
	struct group *group = job->channel->group;

	list_remove(&job->node);
	job->ops->free(job);
	if (!--group->jobs && group->stopped)
		pthread_cond_broadcast(&pool.drained);
}

void scheduler_stop_locked(struct group *group)
{
	group->stopped = true;
	list_for_each(struct job, job, &pool.jobs, node) {
		if (job->channel->group != group)
			continue;
		if (job->workers)
			list_remove(&job->node);
		else
			free_job_locked(job);
	}
	for (struct worker *worker = pool.workers; worker < pool.workers + pool.worker_count;
	     worker++)
		if (worker != self && worker->job && worker->job->channel->group == group)
			guard_interrupt(worker->thread);
}

void scheduler_drain_locked(struct group *group)
{
	while (group->jobs)
		pthread_cond_wait(&pool.drained, &pool.lock);
}

static u64 parts_left(const struct job *job)
{
	return job->count - min_u64(job->next, job->count);
}

static bool is_short(const struct job *job)
{
	u64 parts = parts_left(job);

	return job->part_cycles && parts < SHARE_CYCLES && job->part_cycles * parts < SHARE_CYCLES;
}

static struct job *find_job_locked(void)
{
	list_for_each(struct job, job, &pool.jobs, node) {
		if (!job->workers || job->needs_worker)
			return job;
		if (!parts_left(job))
			list_remove(&job->node);
		else if (pool.active + pool.stuck < pool.cores && !is_short(job))
			return job;
	}
	return NULL;
}

static void *work(void *argument);

static bool create_worker_locked(void)
{
	struct worker *worker = &pool.workers[pool.worker_count];
	pthread_attr_t attributes;
	int error;

	if (pool.worker_count == SCHEDULER_MAX_WORKERS)
		return false;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	error = pthread_create(&worker->thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
	if (error)
		return false;
	pool.worker_count++;
	pool.sleeping++;
	return true;
}

/* Bring @count more workers to the list of jobs. */
static void summon_locked(unsigned int count)
{
	if (pool.spinning)
		pool.offers++;
	count -= min_u64(count, pool.spinning);
	if (count && pool.sleeping)
		cpu_doorbell_wake(pool.doorbell, count);
	while (pool.sleeping < count && create_worker_locked())
		;
}

/* The calling worker is about to be busy for a while: put the free cores to the work that is left.
 */
static void share_locked(void)
{
	u64 free_cores = pool.cores - min_u64(pool.active + pool.stuck, pool.cores), parts = 0;

	list_for_each(struct job, job, &pool.jobs, node) {
		if (parts >= free_cores)
			break;
		parts += parts_left(job) - (job == self->job && parts_left(job));
	}
	if (parts && free_cores)
		summon_locked(min_u64(parts, free_cores));
}

/* Claims are long enough to hide their cost, and shrink at the end so that workers end together. */
static u64 claim_size(const struct job *job, u64 part_cycles, bool alone)
{
	u64 fair_share = parts_left(job) / (alone ? 1 : 2 * pool.cores);

	/* A part that waits for the one before it would wait for all of that one's claim. */
	if (!part_cycles || job->resident || job->waits)
		return 1;
	return max_u64(min_u64(CLAIM_CYCLES / part_cycles, fair_share), 1);
}

static void run_slice(void *argument)
{
	struct job *job = argument;
	u64 start = cycles(), before = start, done = 0, limit = 1;
	bool alone = self->slice_cycles < SLICE_CYCLES;

	while (!job->channel->group->stopped && before - start < self->slice_cycles) {
		/* The estimate may come from a launch with other data, so claims grow by steps. */
		u64 count = min_u64(claim_size(job, self->part_cycles, alone), limit);
		u64 first = atomic_fetch_add(&job->next, count);

		if (first >= job->count)
			break;
		count = min_u64(count, job->count - first);
		atomic_store_explicit(&self->claims, self->claims + 1, memory_order_relaxed);
		job->ops->run(job, first, count);
		before = cycles();
		done += count;
		self->part_cycles = min_u64((before - start) / done + 1, UINT32_MAX);
		limit = 4 * done;
	}
}

static void finish_job(void *argument)
{
	struct job *job = argument;

	job->ops->finish(job);
}

static void enter_job_locked(struct job *job)
{
	self->job = job;
	self->claims_at_tick = self->claims - 1;
	self->part_cycles = job->part_cycles;
	self->slice_cycles = is_short(job) ? SHARE_CYCLES : SLICE_CYCLES;
	job->workers++;
	job->needs_worker = false;
	list_remove(&job->node);
	file_job_locked(job, false);
	pool.active++;
	start_ticking_locked();
	if (!is_short(job) || pool.jobs.next != &job->node)
		share_locked();
}

static void set_stuck_locked(struct worker *worker, bool stuck)
{
	int change = stuck - worker->stuck;

	worker->stuck = stuck;
	worker->job->stuck_workers += change;
	pool.stuck += change;
	pool.active -= change;
}

static void leave_job_locked(struct job *job)
{
	struct group *group = job->channel->group;
	struct backend_fault fault;

	set_stuck_locked(self, false);
	pool.active--;
	self->job = NULL;
	job->part_cycles = self->part_cycles;
	job->stalled_ticks = 0;
	if (--job->workers || (parts_left(job) && !group->stopped))
		return;
	list_remove(&job->node);
	/* The kernel may have used streaming stores, which a release does not order. */
	device_write_barrier();
	if (!group->stopped && job->ops->finish &&
	    !guard_run(finish_job, job, &group->stopped, &fault))
		group_fail_locked(group, &fault);
	free_job_locked(job);
}

static void serve_locked(struct job *job)
{
	struct group *group = job->channel->group;
	struct backend_fault fault;
	bool completed;

	enter_job_locked(job);
	pthread_mutex_unlock(&pool.lock);
	completed = guard_run(run_slice, job, &group->stopped, &fault);
	worker_lock();
	if (!completed)
		group_fail_locked(group, &fault);
	leave_job_locked(job);
}

/* A core is left to the owner, and spinning on its own would keep it from the next kick. */
static bool may_spin_locked(void)
{
	if (!pool.active && sched_getcpu() == pool.doorbell->cpu)
		return false;
	return pool.spinning + pool.stuck + 1 < pool.cores;
}

static void spin_locked(u32 kicks, u64 deadline)
{
	bool watches = !pool.watching;
	u32 offers = pool.offers;

	if (watches && groups_acquiring_locked())
		deadline = min_u64(deadline, cycles() + ACQUIRE_CYCLES);
	pool.watching = true;
	pool.spinning++;
	pthread_mutex_unlock(&pool.lock);
	while (pool.offers == offers && !(watches && pool.doorbell->kicks != kicks) &&
	       cycles() < deadline)
		cpu_relax();
	worker_lock();
	pool.spinning--;
	if (watches)
		pool.watching = false;
}

static void sleep_locked(u32 kicks)
{
	struct cpu_doorbell *doorbell = pool.doorbell;
	u32 futex = doorbell->futex;

	if (!pool.active && !pool.spinning) {
		doorbell->armed = true;
		if (doorbell->kicks != kicks)
			return;
	}
	if (groups_acquiring_locked())
		start_ticking_locked();
	pool.sleeping++;
	pthread_mutex_unlock(&pool.lock);
	syscall(SYS_futex, &doorbell->futex, FUTEX_WAIT, futex, NULL);
	worker_lock();
	pool.sleeping--;
}

static void *work(void *argument)
{
	u64 spin_until = 0;
	bool busy = false;

	self = argument;
	if (!guard_init_thread())
		_exit(EXIT_FAILURE);
	worker_lock();
	pool.sleeping--;
	for (;;) {
		u32 kicks = pool.doorbell->kicks;
		struct job *job;
		bool moved;

		if (pool.doorbell->armed)
			pool.doorbell->armed = false;
		moved = groups_poll_locked();
		job = find_job_locked();
		if (job) {
			serve_locked(job);
		} else if (moved) {
			pthread_mutex_unlock(&pool.lock);
			worker_lock();
		} else {
			if (busy)
				spin_until = cycles() + SPIN_CYCLES;
			if (may_spin_locked() && cycles() < spin_until)
				spin_locked(kicks, spin_until);
			else
				sleep_locked(kicks);
		}
		busy = job || moved;
	}
}

/* Whether a resident job has stalled for want of workers. */
static bool find_stalls_locked(void)
{
	bool found = false;

	list_for_each(struct job, job, &pool.jobs, node) {
		if (!job->resident || !job->workers || job->stuck_workers < job->workers ||
		    !parts_left(job) || (!job->waits && ++job->stalled_ticks < PATIENCE_TICKS))
			continue;
		job->stalled_ticks = 0;
		found = job->needs_worker = true;
	}
	return found;
}

void scheduler_tick(void)
{
	bool wanted, unattended;
	u64 ticks;

	if (read(pool.timer, &ticks, sizeof(ticks)) != sizeof(ticks))
		return;
	scheduler_lock();
	for (unsigned int i = 0; i < pool.worker_count; i++) {
		struct worker *worker = &pool.workers[i];
		u32 claims = worker->claims;

		if (worker->job)
			set_stuck_locked(worker, claims == worker->claims_at_tick);
		worker->claims_at_tick = claims;
	}
	wanted = find_stalls_locked();
	unattended = !pool.active && !pool.spinning;
	if (unattended && !wanted) {
		/* No worker will look at the channels, so arm the doorbell and look here. */
		pool.doorbell->armed = pool.sleeping > 0;
		wanted = groups_poll_locked() || find_job_locked();
	}
	if (wanted) {
		summon_locked(1);
		set_tick_locked(TICK_NS);
	} else if (unattended && !pool.stuck && !groups_acquiring_locked()) {
		set_tick_locked(0);
	} else if (++pool.idle_ticks == FAST_TICKS) {
		set_tick_locked(SLOW_TICK_NS);
	}
	scheduler_unlock();
}

int scheduler_init(struct cpu_doorbell *doorbell, unsigned int cores)
{
	pool.lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	pthread_cond_init(&pool.drained, NULL);
	list_init(&pool.jobs);
	pool.doorbell = doorbell;
	pool.cores = cores;
	pool.timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
	return pool.timer < 0 ? diag(-errno, "cannot create a timer: %m") : pool.timer;
}

int scheduler_start(void)
{
	bool created;

	scheduler_lock();
	created = create_worker_locked();
	scheduler_unlock();
	return created ? 0 : diag(-ENOMEM, "cannot create a thread");
}
