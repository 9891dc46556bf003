/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_UTIL_ENV_H
#define LIBGPU_UTIL_ENV_H

#include <stdlib.h>
#include <string.h>

/* Whether a variable is set, to something other than "" or "0". */
static inline bool env_is_on(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value && strcmp(value, "0") != 0;
}

#endif
