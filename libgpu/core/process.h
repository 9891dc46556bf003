/* SPDX-License-Identifier: MIT */
/*
 * The locks of the whole process, and fork().
 *
 * Lock order: a context's load_lock, LOCK_OBJECTS, a context's lock, then the rest as listed.
 */
#ifndef LIBGPU_CORE_PROCESS_H
#define LIBGPU_CORE_PROCESS_H

#include "libgpu/util/thread.h"

enum process_lock {
	LOCK_OBJECTS, /* the devices, the list of contexts, and each module's kernels */
	LOCK_GRAPHS,
	LOCK_ALLOCATIONS,
	LOCK_LOANS,
	LOCK_PASSES,
	LOCK_ADDRESSES,
	LOCK_HANDLES,
	LOCK_SIGNALS,
	LOCK_CAPTURE,
	LOCK_COUNT,
};

extern pthread_mutex_t process_locks[LOCK_COUNT];

static inline void process_lock(enum process_lock lock)
{
	pthread_mutex_lock(&process_locks[lock]);
}

static inline void process_unlock(enum process_lock lock)
{
	pthread_mutex_unlock(&process_locks[lock]);
}

#endif
