/* SPDX-License-Identifier: MIT */
/* What a context's kernels print, which the device passes on in a struct heddle_console. */
#ifndef LIBGPU_CORE_CONSOLE_H
#define LIBGPU_CORE_CONSOLE_H

#include <pthread.h>

#include "libgpu/core/buffer.h"
#include "uapi/heddle_code.h"

#define CONSOLE_CAUSE_SIZE 256

struct console {
	struct buffer *buffer; /* the first ring, and then @shared */
	struct buffer *large_ring; /* in place of that ring, or NULL */
	u8 *ring;
	u64 ring_size, heap_size;
	struct heddle_console *_Atomic shared; /* NULL until a module needs it */
	pthread_mutex_t lock; /* taken after the context's, and before stdio's */
	_Atomic u64 dropped, news; /* as last seen */
	char *record; /* a copy of the one that is being read */
	bool asserted;
	char cause[CONSOLE_CAUSE_SIZE]; /* of a fault, as the device told it */
};

/* These four with the context's lock held. */
gpu_status console_open(gpu_context *context, u64 *address);
void console_close(gpu_context *context);
/* For an open console. The ring can change only while the context has no work. */
gpu_status console_set_ring(gpu_context *context, u64 size);
void console_set_heap(struct console *console, u64 size);

/* Pass the text on to stdout and stderr. As in CUDA, that is done when the program waits. */
void console_flush(struct console *console);

/*
 * After a fault: flush, and move its cause, if any, to @cause, unless that is NULL. Returns whether
 * an assertion failed.
 */
bool console_take_cause(struct console *console, char *cause);

/* Start again at the ring's beginning. No kernel may be printing. */
void console_clear(struct console *console);

#endif
