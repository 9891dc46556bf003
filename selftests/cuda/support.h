/* SPDX-License-Identifier: MIT */
/* What the CUDA tests share. */
#ifndef SELFTESTS_CUDA_SUPPORT_H
#define SELFTESTS_CUDA_SUPPORT_H

#include <sys/types.h>

#include "selftests/harness.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OK(call) CHECK_EQ(call, 0)

/* Like CHECK_EQ(), but the test goes on before it fails, so that one run shows every wrong code. */
#define EXPECT(got, want) \
	expect(__FILE__, __LINE__, #got, (long long)(got), #want, (long long)(want))
void expect(const char *file, int line, const char *got_text, long long got, const char *want_text,
	    long long want);

/*
 * Two host functions that hold up a stream, with no kernel that spins. Each takes an int that
 * starts as 0. The first sleeps a little and then sets it. The second waits for gate_open().
 */
void set_after_delay(void *flag);
void gate_wait(void *gate);
void gate_open(int *gate);

/* Run @function on a new thread, and wait for it. */
void on_thread(void (*function)(void *data), void *data);

/* Skips the test on NVIDIA's stack, for the reason given. */
void only_on_heddle(const char *reason);

void check_exits_well(pid_t child);

void fill_random(void *bytes, size_t size, uint64_t seed);

#ifdef __cplusplus
}
#endif

#endif
