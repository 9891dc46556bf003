/* SPDX-License-Identifier: MIT */
/* Reads and writes that outlast signals and short counts, and wait on a non-blocking descriptor. */
#ifndef LIBGPU_UTIL_IO_H
#define LIBGPU_UTIL_IO_H

#include <sys/types.h>

#include "libgpu/util/util.h"

ssize_t read_some(int fd, void *data, size_t size);
/* False for an error, or for the end of the file. */
bool read_all(int fd, void *data, size_t size);
bool write_all(int fd, const void *data, size_t size);

/*
 * Fill any of descriptors 0 to 2 that is closed, so that what is printed there cannot land in a
 * file of Heddle's. They still give EBADF, and are closed again in a program that is executed.
 */
void hold_standard_descriptors(void);

/* All of a regular file, for free(). NULL, with errno set, on failure. */
void *read_file(const char *path, size_t *size);

/*
 * For descriptors of which a program may hold thousands. Once they crowd its own, raise its soft
 * limit, and move @fd above those that select() can name. Returns what to use in its place.
 */
int fd_move_aside(int fd);

/* A memfd of zeros whose size no holder can change, moved aside. -1, with errno set, on failure. */
int memfd_create_fixed(const char *name, size_t size);

#endif
