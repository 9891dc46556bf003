// SPDX-License-Identifier: MIT
#include "libgpu/util/diag.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static thread_local char message[2048];

void diag_set(const char *format, ...)
{
	char text[sizeof(message)];
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(message, text, strlen(text) + 1);
	errno = saved_errno;
}

const char *diag_get(void)
{
	return message;
}
