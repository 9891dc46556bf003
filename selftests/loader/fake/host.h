/* SPDX-License-Identifier: MIT */
/* A program_host in plain memory. It fails the test for any access outside what was allocated. */
#ifndef SELFTESTS_LOADER_FAKE_HOST_H
#define SELFTESTS_LOADER_FAKE_HOST_H

#include <string.h>

#include "libgpu/loader/image.h"
#include "selftests/harness.h"

#define FAKE_ROUTINE(id) (0xcd12345600 + 256 * (id))
#define FAKE_ROUTINE_STACK 1000

struct fake {
	struct program_host host;
	struct backend_info device;
	struct {
		u64 address, size;
		u8 *bytes;
	} regions[PROGRAM_MANAGED + 1];
	unsigned int calls;
	unsigned int failing_call; /* counted from 1; it returns GPU_ERROR_SYSTEM */
	struct program *program;
	/* For BACKEND_CODE_PTX: the units that would have been compiled, one after another. */
	char *ptx;
	unsigned int unit_count;
};

/* It starts as an sm_90 that runs cubins. */
extern struct fake fake;

/* Drop the last program and load another, from read-only memory that a guard page follows. */
gpu_status fake_load(const void *image, size_t size);
/* The same for a file in the build's selftests/data/loader. */
gpu_status fake_load_file(const char *name);
void *fake_file(const char *name, size_t *size);

void *fake_memory(u64 address, u64 size);
const struct program_kernel *fake_kernel(const char *name);
const struct program_variable *fake_variable(const char *name);
/* The value of a variable of up to 8 bytes. */
u64 fake_value(const char *name);

/* Point XDG_CACHE_HOME to an empty folder that goes away at exit, and return its path. */
const char *fake_cache(void);

#define CHECK_LOADS(call)                                  \
	do {                                               \
		if ((call) != GPU_OK)                      \
			FAIL("%s: %s", #call, diag_get()); \
	} while (0)

#define CHECK_SAYS(text, part)                                                  \
	do {                                                                    \
		if (!strstr((text) ?: "", part))                                \
			FAIL("\"%s\" does not say \"%s\"", (text) ?: "", part); \
	} while (0)

#endif
