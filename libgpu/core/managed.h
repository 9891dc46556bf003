/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_MANAGED_H
#define LIBGPU_CORE_MANAGED_H

#include "libgpu/core/buffer.h"

/*
 * Get the context ready for managed memory, and tell which kind of buffer holds it. The caller
 * holds the lock. The first time, this may wait for the GPU.
 */
gpu_status managed_prepare(gpu_context *context, bool portable, enum buffer_kind *kind);

/* Advice stays with the pages, so it is withdrawn before they can go to another allocation. */
void managed_forget_advice(const gpu_memory_info *info);

#endif
