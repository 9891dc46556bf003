/* SPDX-License-Identifier: MIT */
/*
 * What the workload needs of an interface. Each program links one. A call that fails ends the
 * process.
 */
#ifndef TOOLS_BENCH_INTERFACES_API_H
#define TOOLS_BENCH_INTERFACES_API_H

#include "tools/bench/corners.h"
#include "tools/bench/interfaces/kernels.h"

enum direction {
	TO_DEVICE,
	TO_HOST,
	ON_DEVICE,
};

struct device {
	char name[64];
	u8 uuid[16];
	int sm_count;
	size_t free_memory;
};

struct box {
	size_t width, rows, to_pitch, from_pitch;
};

struct api {
	/* The starts of the names of rows that it cannot run, up to a NULL. */
	const char *const *lacks;
	/* Make the calling thread ready for launches of @kernel and those of its module. */
	void (*open)(enum kernel kernel);
	void (*describe)(struct device *device);

	void *(*alloc)(size_t size);
	void (*free)(void *memory);
	void *(*alloc_pinned)(size_t size);
	void *(*alloc_managed)(size_t size);
	void *(*stream_alloc)(size_t size, void *stream);
	void (*stream_free)(void *memory, void *stream);

	void *(*stream_create)(void);
	void (*launch)(const struct launch *launch, void *stream);
	void (*copy)(void *to, const void *from, size_t size, enum direction direction);
	void (*copy_async)(void *to, const void *from, size_t size, enum direction direction,
			   void *stream);
	void (*copy_box)(void *to, const void *from, struct box box, enum direction direction,
			 void *stream);
	void (*memset_async)(void *to, u8 value, size_t size, void *stream);
	void (*host_call)(void (*function)(void *data), void *data, void *stream);
	void (*wait)(void *stream);
	void (*wait_all)(void);

	void *(*event_create)(bool timed);
	void (*event_record)(void *event, void *stream);
	void (*stream_after)(void *stream, void *event);
	/* Waits for @end, and gives milliseconds. */
	float (*event_elapsed)(void *start, void *end);

	void (*capture_begin)(void *stream);
	void *(*capture_end)(void *stream);
	void *(*instantiate)(void *graph);
	void (*exec_launch)(void *exec, void *stream);
	void (*graph_destroy)(void *graph);
	void (*exec_destroy)(void *exec);
};

extern const struct api api;

enum corner_array {
	ARRAY_3k,
	ARRAY_90k,
	ARRAY_5m,
	ARRAY_volume,
	CORNER_ARRAYS,
};

/* What one thread of a corner owns. The buffers hold CORNER_MAX_SIZE bytes twice over. */
struct lane {
	void *streams[2], *events[2], *timers[2];
	void *device[2];
	u32 *host[2]; /* pageable and pinned */
	u32 *word;
	u32 expected; /* of the word */
	void *exec;
	void *arrays[CORNER_ARRAYS]; /* made at first use */
};

#define DECLARE_CALL(name, function, text) \
	__attribute__((weak)) void call_##function(struct lane *lane);
CORNER_CALLS(DECLARE_CALL)

/* Defines one of those. */
#define CALL(function) void call_##function(__unused struct lane *lane)

void expect(u32 got, u32 want);

#endif
