/* SPDX-License-Identifier: MIT */
/* The calls that the workload times, in each of CUDA's APIs. A call that fails ends the process. */
#ifndef TOOLS_BENCH_CUDA_API_H
#define TOOLS_BENCH_CUDA_API_H

#include "tools/bench/cuda/kernels.h"

enum direction {
	TO_DEVICE,
	TO_HOST,
	ON_DEVICE,
};

/* Both APIs use the primary context, so they can share memory and streams. */
struct api {
	const char *name;
	/* Make ready for launches of @kernel and those of its module. */
	void (*open)(enum kernel kernel);
	void *(*alloc)(size_t size);
	void (*free)(void *memory);
	void *(*alloc_pinned)(size_t size);
	void *(*alloc_managed)(size_t size);
	void *(*stream_create)(void);
	void (*launch)(const struct launch *launch, void *stream);
	void (*copy)(void *to, const void *from, size_t size, enum direction direction);
	void (*copy_async)(void *to, const void *from, size_t size, enum direction direction,
			   void *stream);
	void (*memset_async)(void *to, u8 value, size_t size, void *stream);
	void (*wait)(void *stream);
	void (*wait_all)(void);
	void (*capture_begin)(void *stream);
	void *(*capture_end)(void *stream);
	void *(*instantiate)(void *graph);
	void (*exec_launch)(void *exec, void *stream);
	void (*graph_destroy)(void *graph);
	void (*exec_destroy)(void *exec);
};

extern const struct api runtime_api, driver_api;

struct device {
	char name[64];
	u8 uuid[16];
	int sm_count;
	size_t free_memory;
};

/* Once either API is open. */
void device_describe(struct device *device);

#endif
