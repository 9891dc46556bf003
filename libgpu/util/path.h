/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_UTIL_PATH_H
#define LIBGPU_UTIL_PATH_H

#include <limits.h>

/* The file that execvp() would run for @name, with links resolved. */
bool path_find_program(const char *name, char path[PATH_MAX]);

#endif
