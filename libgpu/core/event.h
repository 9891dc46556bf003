/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_EVENT_H
#define LIBGPU_CORE_EVENT_H

#include "libgpu/core/handle.h"

extern struct handle_pool event_pool;

/* Fails if the event was last recorded in a capture, which waiting for it would enter. */
gpu_status event_check_uncaptured(gpu_event *event);

/* Before a fault finishes the timelines. The caller holds the context's lock. */
void events_note_fault(gpu_context *context);

/* For a context that has no work. The caller holds its lock. */
void events_free_all(gpu_context *context);

#endif
