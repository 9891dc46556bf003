/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_EVENT_H
#define LIBGPU_CORE_EVENT_H

#include "libgpu/core/handle.h"

extern struct handle_pool event_pool;

/* For a context that has no work. The caller holds its lock. */
void events_free_all(gpu_context *context);

#endif
