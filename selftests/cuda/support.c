// SPDX-License-Identifier: MIT
#include "selftests/cuda/support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void exit_failed(void)
{
	_exit(1);
}

void expect(const char *file, int line, const char *got_text, long long got, const char *want_text,
	    long long want)
{
	if (got == want)
		return;
	printf("# %s:%d: %s is %lld, not %s (%lld)\n", file, line, got_text, got, want_text, want);
	atexit(exit_failed);
}

void set_after_delay(void *flag)
{
	usleep(20000);
	gate_open(flag);
}

void gate_wait(void *gate)
{
	for (int waited_ms = 0; !__atomic_load_n((int *)gate, __ATOMIC_ACQUIRE); waited_ms++) {
		if (waited_ms == 20000)
			FAIL("a call waited for a stream that it should not wait for");
		usleep(1000);
	}
}

void gate_open(int *gate)
{
	__atomic_store_n(gate, 1, __ATOMIC_RELEASE);
}

struct job {
	void (*function)(void *data);
	void *data;
};

static void *run_job(void *data)
{
	const struct job *job = data;

	job->function(job->data);
	return NULL;
}

void on_thread(void (*function)(void *data), void *data)
{
	struct job job = { function, data };
	pthread_t thread;

	OK(pthread_create(&thread, NULL, run_job, &job));
	OK(pthread_join(thread, NULL));
}

void fill_random(void *bytes, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = test_random(&seed);
}

void check_exits_well(pid_t child)
{
	int status;

	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

void only_on_heddle(const char *reason)
{
	if (!dlsym(RTLD_DEFAULT, "gpu_launch"))
		test_skip(reason);
}
