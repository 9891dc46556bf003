/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_UTIL_THREAD_H
#define LIBGPU_UTIL_THREAD_H

#include <pthread.h>

/* Start a thread that takes none of the program's signals. Returns 0 or an errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data);

#endif
