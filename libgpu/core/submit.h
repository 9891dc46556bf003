/* SPDX-License-Identifier: MIT */
/* From a stream's queue to a channel. The caller holds the context's lock. */
#ifndef LIBGPU_CORE_SUBMIT_H
#define LIBGPU_CORE_SUBMIT_H

#include "libgpu/core/stream.h"

enum submit_mode {
	SUBMIT_ALL,
	SUBMIT_FOR_WAITER, /* small copies at the end stay deferred, for the waiter to do */
};

/* Submit as much as can be. True if there was any. */
bool submit(gpu_stream *stream, enum submit_mode mode);

/* After recording: submit, unless it is better to gather more. */
void submit_or_defer(gpu_stream *stream);

/* Submit the streams that have been deferred since @time. */
void submit_overdue(gpu_context *context, u64 time);

/* Submit every deferred stream, before a wait for @awaited, which may be NULL. */
void submit_deferred(gpu_context *context, gpu_stream *awaited);

/* Try every held stream. True if one got further. */
bool submit_held(gpu_context *context);

#endif
