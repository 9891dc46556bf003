/* SPDX-License-Identifier: MIT */
/* Messages that carry descriptors, on UNIX sockets. Signals do not interrupt these calls. */
#ifndef LIBGPU_UTIL_MESSAGE_H
#define LIBGPU_UTIL_MESSAGE_H

#include <sys/types.h>

#define MESSAGE_MAX_FDS 8

/* Returns 0 or a negative errno, and raises no SIGPIPE. The caller keeps @fds. */
int message_send(int socket, const void *data, size_t size, const int *fds, unsigned int fd_count);

/*
 * Returns the bytes received, 0 at the end, or a negative errno. Each of @fds becomes a
 * close-on-exec descriptor, or -1 if fewer came. Any beyond @fd_count are closed.
 */
ssize_t message_receive(int socket, void *data, size_t size, int *fds, unsigned int fd_count);

#endif
