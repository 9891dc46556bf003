/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_CPUBENCH_CPUBENCH_H
#define TOOLS_CPUBENCH_CPUBENCH_H

#include "libgpu/util/util.h"

#define MAX_INPUTS 4

union word {
	float f;
	int i;
};

struct input {
	u32 count;
	union word (*make)(u32 index);
};

/* A kernel takes its inputs, then its output, which starts as zeros, and then @n. */
struct workload {
	const char *name, *kind;
	u32 grid[2], block[2];
	int n;
	struct input inputs[MAX_INPUTS];
	u32 outputs;
	bool integers;
	/* What an output should be, or NAN where rounding decides it. */
	double (*expect)(union word *const *in, int n, int index);
};

/* The first does nothing. */
extern const struct workload workloads[];
extern const u32 workload_count;

/* One implementation of kernels. Its calls end the process if they fail. */
struct runtime {
	/* Make a context and load the kernels. */
	void (*open)(void);
	void *(*buffer)(const void *data, size_t size);
	void (*read)(void *to, void *buffer, size_t size);
	void (*release)(void *buffer);
	void (*select)(const struct workload *workload, void **buffers, u32 count);
	/* Launch the selected kernel with @repeats as its grid's depth, and wait for it. */
	void (*run)(const u32 grid[2], u32 repeats);
};

extern const struct runtime heddle_runtime, opencl_runtime;

/* The text of a file that is installed beside this program. */
char *read_installed(const char *name);

#endif
