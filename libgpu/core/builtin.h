/* SPDX-License-Identifier: MIT */
/* The core's own kernels, in builtin.cu. */
#ifndef LIBGPU_CORE_BUILTIN_H
#define LIBGPU_CORE_BUILTIN_H

#include <gpu/gpu.h>

#include "libgpu/util/util.h"

enum builtin {
	BUILTIN_COPY,
	BUILTIN_FILL,
	BUILTIN_COUNT
};

/* They are machine code. A device that runs none is as quick with its copy engine. */
bool builtin_is_usable(const gpu_context *context);

/* @source is an address to copy from, or 8 bytes to repeat. */
gpu_status builtin_launch(gpu_stream *stream, enum builtin which, u64 to, u64 size, u64 source);

#endif
