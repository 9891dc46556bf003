/* SPDX-License-Identifier: MIT */
/* Where Heddle's own files are. The tree can be moved, so they are found from the running code. */
#ifndef LIBGPU_UTIL_INSTALL_H
#define LIBGPU_UTIL_INSTALL_H

#include <limits.h>

/*
 * The absolute path of @name in lib/heddle, whether or not it exists, or of that folder for "".
 * The caller's code is in bin, in lib, or two folders below the tree's top, as lib/heddle is.
 * Returns 0 or a negative errno, with the cause in diag_set().
 */
int install_path(const char *name, char path[PATH_MAX]);

#endif
