/* SPDX-License-Identifier: MIT */
/* What is sent to the device, for HEDDLE_CAPTURE and HEDDLE_DECODE. */
#ifndef LIBGPU_CORE_CAPTURE_H
#define LIBGPU_CORE_CAPTURE_H

#include "libgpu/core/stream.h"
#include "libgpu/util/decode.h"

extern bool capture_is_on __attribute__((visibility("hidden")));
#define capturing __builtin_expect(capture_is_on, false)

/* Only if (capturing). The stream has a channel, and the caller holds the context's lock. */
void capture(gpu_stream *stream, enum capture_type type, u64 address, const void *data,
	     size_t size);

#endif
