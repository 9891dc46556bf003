/* SPDX-License-Identifier: MIT */
/* For the cause of an error that a front end's API has no way to describe. */
#ifndef LIBGPU_UTIL_TELL_H
#define LIBGPU_UTIL_TELL_H

#include "libgpu/util/util.h"

/* Print a line for the user, unless HEDDLE_QUIET is set or it has been printed before. */
__printf(1, 2) void tell_once(const char *format, ...);

#endif
