/* SPDX-License-Identifier: MIT */
/* What the API tests share: a context with the kernels of data/api.cu, and shorthand. */
#ifndef SELFTESTS_API_FIXTURE_H
#define SELFTESTS_API_FIXTURE_H

#include <gpu/gpu.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libgpu/util/util.h"
#include "selftests/harness.h"

#define EXPECT(call, want)                                                                      \
	do {                                                                                    \
		gpu_status got_ = (call);                                                       \
		if (got_ != (want))                                                             \
			FAIL("%s gave \"%s\", not \"%s\" (%s)", #call, gpu_status_string(got_), \
			     gpu_status_string(want), gpu_error_message());                     \
	} while (0)
#define OK(call) EXPECT(call, GPU_OK)

#define SHAPE(blocks, threads) (&(gpu_shape){ .grid = { blocks }, .block = { threads } })
#define LAUNCH(stream, name, shape, ...) \
	gpu_launch(stream, kernel(name), shape, (void *[]){ __VA_ARGS__ })

static gpu_context *context;
static gpu_stream *stream;
static gpu_module *module;
static const gpu_device_info *device;

static inline void start(void)
{
	OK(gpu_context_create(0, &context));
	OK(gpu_device_describe(0, &device));
	stream = gpu_context_stream(context);
}

static inline gpu_kernel *kernel(const char *name)
{
	gpu_kernel *found;

	if (!module)
		OK(gpu_module_load_file(context, test_data_path("api.fatbin"), &module));
	OK(gpu_module_kernel(module, name, &found));
	return found;
}

static inline gpu_stream *new_stream(unsigned int flags)
{
	gpu_stream *made;

	OK(gpu_stream_create(context, flags, &made));
	return made;
}

static inline gpu_event *new_event(unsigned int flags)
{
	gpu_event *made;

	OK(gpu_event_create(context, flags, &made));
	return made;
}

/* Zeroed. */
static inline void *new_memory(gpu_memory_kind kind, size_t size)
{
	void *made;

	OK(gpu_alloc(context, kind, size, &made));
	OK(gpu_fill(stream, made, 0, 1, size));
	OK(gpu_stream_wait(stream));
	return made;
}

static inline u32 read_word(gpu_stream *on, const u32 *pointer)
{
	u32 word;

	OK(gpu_copy(on, &word, pointer, sizeof(word)));
	return word;
}

/* The host's model of the kernel called step. */
static inline u32 stepped(u32 value, u32 add)
{
	return value * 3 + add;
}

static inline void step(gpu_stream *on, u32 *data, u32 add)
{
	OK(LAUNCH(on, "step", SHAPE(1, 1), &data, &add));
}

static inline void wait_for_semaphore(__unused gpu_status status, void *semaphore)
{
	while (sem_wait(semaphore))
		;
}

/* Stop a stream until sem_post() on the result. */
static inline sem_t *block(gpu_stream *on)
{
	static sem_t semaphores[64];
	static unsigned int used;
	sem_t *semaphore = &semaphores[used++ % ARRAY_SIZE(semaphores)];

	sem_init(semaphore, 0, 0);
	OK(gpu_stream_call(on, wait_for_semaphore, semaphore));
	return semaphore;
}

#endif
