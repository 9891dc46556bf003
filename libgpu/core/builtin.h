/* SPDX-License-Identifier: MIT */
/* The core's own kernels, in builtin.cu. */
#ifndef LIBGPU_CORE_BUILTIN_H
#define LIBGPU_CORE_BUILTIN_H

#include "libgpu/core/command.h"
#include "libgpu/core/memory.h"

/* Define @name as the bytes of the file at @path. */
#define BUILTIN_IMAGE(name, path)                                                    \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ": .incbin \"" path "\"\n" \
		".popsection");                                                      \
	extern const char name[] __attribute__((visibility("hidden")))

enum builtin {
	BUILTIN_COPY,
	BUILTIN_DOWNLOAD, /* a copy to host memory */
	BUILTIN_FILL,
	BUILTIN_COUNT
};

bool builtin_is_quick(const gpu_context *context);
/* Whether a kernel is the way to copy between places that the GPU reaches, or to fill one. */
bool builtin_should_copy(const gpu_context *context, struct place to, struct place from);

/* @source is an address to copy from, or 8 bytes to repeat. */
gpu_status builtin_launch(gpu_stream *stream, enum builtin which, u64 to, u64 size, u64 source);
gpu_status builtin_launch_rows(gpu_stream *stream, enum builtin which, u64 to, u64 size, u64 source,
			       struct rows rows);
gpu_status builtin_launch_tiles(gpu_stream *stream, const gpu_shape *shape, void *const *args);

#endif
