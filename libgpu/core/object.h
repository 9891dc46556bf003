/* SPDX-License-Identifier: MIT */
/* The references to the user's objects that a graph or an exec has. LOCK_GRAPHS guards them. */
#ifndef LIBGPU_CORE_OBJECT_H
#define LIBGPU_CORE_OBJECT_H

#include <gpu/graph.h>

#include "libgpu/core/handle.h"

/* A list. NULL is an empty one. */
struct holding;

extern struct handle_pool object_pool;

/* Hold something of the core's own. @release is called with the lock held, by whoever is last. */
gpu_status holdings_add(struct holding **holdings, void (*release)(void *data), void *data);
/* Add to @to as many new references as @from has. */
gpu_status holdings_share(struct holding **to, const struct holding *from);
void holdings_release(struct holding *holdings);

#endif
