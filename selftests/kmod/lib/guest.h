/* SPDX-License-Identifier: MIT */
/* The guest around the tests: its files, processes and clock. What fails here ends the test. */
#ifndef SELFTESTS_KMOD_LIB_GUEST_H
#define SELFTESTS_KMOD_LIB_GUEST_H

#include <sys/types.h>
#include <unistd.h>

#include "libgpu/util/util.h"

#define FIRST_RENDER_MINOR 128
#define MILLISECOND INT64_C(1000000)
/* In seconds, for tests that take a while under emulation on a busy machine. */
#define LONG_TEST 600

#define MUST(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
/* Whether @condition comes true before patience runs out. */
#define EVENTUALLY(condition)                                               \
	({                                                                  \
		s64 deadline_ = patience();                                 \
		bool true_;                                                 \
                                                                            \
		while (!(true_ = (condition)) && (s64)now_ns() < deadline_) \
			usleep(2000);                                       \
		true_;                                                      \
	})

__attribute__((noreturn)) void give_up(const char *file, int line, const char *condition);

/* A deadline that only a hang reaches. */
s64 patience(void);

/* These strings last for the rest of the test. */
__printf(1, 2) char *text(const char *format, ...);
char *file_read(const char *path);
char *sysfs_path(unsigned int device, const char *name);
char *debugfs_read(unsigned int device, const char *name);
char *pci_name(unsigned int device);

/* 0 or an errno. */
int file_write(const char *path, const char *value);
/* The number that follows @key in @lines. */
u64 number_after(const char *lines, const char *key);
u64 sysfs_number(unsigned int device, const char *name);
/* Whether the device holds no VRAM, channel, group or address space. */
bool device_is_idle(unsigned int device);

/* Small pages, which the guest allocates one by one as they are touched. */
void *pages_alloc(size_t size);
bool is_filled(const void *memory, size_t size, u8 byte);

/* Become an ordinary user, with no capabilities. */
void drop_privileges(void);
/* Wait until the child is asleep. */
void child_await_sleep(pid_t child);
/* Its exit status, or 128 and the signal that killed it. */
int child_status(pid_t child);

/* Record the events that the patterns of set_event name, and nothing else. */
void trace_start(const char *events);
char *trace_stop(void);

#endif
