// SPDX-License-Identifier: MIT
#include "libgpu/util/demangle.h"

#include <stdlib.h>

#include "libgpu/util/util.h"

/* From the C++ library. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

char *demangle(char *name)
{
	char *plain;

	/* Without the test, a kernel called "f" would become "float". */
	if (!name || !has_prefix(name, "_Z"))
		return name;
	plain = __cxa_demangle(name, NULL, NULL, NULL);
	if (plain)
		free(name);
	return plain ?: name;
}
