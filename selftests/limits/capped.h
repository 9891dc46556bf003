/* SPDX-License-Identifier: MIT */
/* Tests on the software GPU, with caps on the memory and CPU time of each process, its own too. */
#ifndef SELFTESTS_LIMITS_CAPPED_H
#define SELFTESTS_LIMITS_CAPPED_H

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "selftests/api/fixture.h"

#define PTX_HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"

#define REFUSED(call, status, words)                                        \
	do {                                                                \
		EXPECT(call, status);                                       \
		if (!strstr(gpu_error_message(), words))                    \
			FAIL("%s says \"%s\"", #call, gpu_error_message()); \
	} while (0)

/*
 * The cap on memory counts private mappings in full, so it is not for the sandbox, whose are mostly
 * untouched. Compilers inherit it from the supervisor, which comes to this process as an orphan.
 */
static inline void start_capped(u64 memory, u64 seconds)
{
	FILE *children;
	pid_t supervisor;

	CHECK(!setenv("HEDDLE_DEVICE", "cpu", 1) && !setenv("XDG_CACHE_HOME", "/dev/null", 1));
	CHECK(!setrlimit(RLIMIT_CPU, &(struct rlimit){ seconds, seconds }));
	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	start();
	children = fopen("/proc/thread-self/children", "re");
	if (!children)
		test_skip("the kernel does not list a process's children");
	CHECK(fscanf(children, "%d", &supervisor) == 1 && !fclose(children));
	CHECK(!prlimit(supervisor, RLIMIT_DATA, &(struct rlimit){ memory, memory }, NULL));
	CHECK(!setrlimit(RLIMIT_DATA, &(struct rlimit){ memory, memory }));
}

static char *ptx_text;
static size_t ptx_size;

static inline FILE *ptx_begin(void)
{
	FILE *to = open_memstream(&ptx_text, &ptx_size);

	fputs(PTX_HEAD, to);
	return to;
}

/* Into the fixture's module. */
static inline gpu_status ptx_load(FILE *written)
{
	gpu_status status;

	CHECK(!fclose(written));
	status = gpu_module_load(context, ptx_text, ptx_size, &module);
	free(ptx_text);
	return status;
}

/* What a kernel of one thread stores at its only argument. */
static inline u32 result_of(const char *name)
{
	u32 *result = new_memory(GPU_MEMORY_DEVICE, sizeof(*result));

	OK(LAUNCH(stream, name, SHAPE(1, 1), &result));
	return read_word(stream, result);
}

#endif
