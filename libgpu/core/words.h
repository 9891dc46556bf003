/* SPDX-License-Identifier: MIT */
/* Writing words of memory, and waiting for them, in stream order. The caller holds no lock. */
#ifndef LIBGPU_CORE_WORDS_H
#define LIBGPU_CORE_WORDS_H

#include <gpu/graph.h>

gpu_status words_check(const gpu_word *words, size_t count);
gpu_status words_add(gpu_stream *stream, const gpu_word *words, size_t count);

#endif
