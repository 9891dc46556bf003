/* SPDX-License-Identifier: MIT */
/* The words that go with an error code: one message per thread, set where the cause is known. */
#ifndef LIBGPU_UTIL_DIAG_H
#define LIBGPU_UTIL_DIAG_H

#include "libgpu/util/util.h"

/* Replace the message. The arguments may include the old one, and %m works. */
__printf(1, 2) void diag_set(const char *format, ...);
const char *diag_get(void);

/* For `return diag(-EINVAL, "...")`. */
#define diag(code, ...) (diag_set(__VA_ARGS__), (code))

#endif
