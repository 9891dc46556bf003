/* SPDX-License-Identifier: MIT */
/*
 * The test harness. Each TEST runs in a process of its own, under a time limit, and is reported
 * in TAP. A test program's arguments name the tests to run; the default is all of them.
 */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void test_register(const char *name, void (*run)(void));
__attribute__((noreturn, format(printf, 3, 4))) void test_fail(const char *file, int line,
							       const char *format, ...);
__attribute__((noreturn)) void test_skip(const char *reason);

/* The path of a file in the build's selftests/data, good until the next call. */
const char *test_data_path(const char *name);
/* That file's bytes, followed by a NUL that @size leaves out. */
void *test_data(const char *name, size_t *size);
/* The next number of the sequence that @state seeds. */
uint64_t test_random(uint64_t *state);

#ifdef __cplusplus
}
#endif

#define TEST(name)                                                     \
	static void test_##name(void);                                 \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		test_register(#name, test_##name);                     \
	}                                                              \
	static void test_##name(void)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)

#define CHECK(condition)                        \
	do {                                    \
		if (!(condition))               \
			FAIL("%s", #condition); \
	} while (0)

#define CHECK_EQ(got, want)                                                          \
	do {                                                                         \
		long long got_ = (long long)(got), want_ = (long long)(want);        \
		if (got_ != want_)                                                   \
			FAIL("%s is %lld, not %s (%lld)", #got, got_, #want, want_); \
	} while (0)

#endif
