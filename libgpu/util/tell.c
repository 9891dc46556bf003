// SPDX-License-Identifier: MIT
#include "libgpu/util/tell.h"

#include <stdarg.h>
#include <stdatomic.h>

#include "libgpu/util/env.h"
#include "libgpu/util/hash.h"
#include "libgpu/util/text.h"

/* Remembers lines by their hashes. When there is no room for more, it says no. */
static bool is_news(const char *line)
{
	static _Atomic u64 told[256];
	u64 hash = hash_string(line);

	for (size_t i = 0; i < ARRAY_SIZE(told); i++) {
		u64 seen = 0;

		if (atomic_compare_exchange_strong(&told[i], &seen, hash))
			return true;
		if (seen == hash)
			break;
	}
	return false;
}

void tell_once(const char *format, ...)
{
	char line[2048];
	va_list args;

	if (env_is_on("HEDDLE_QUIET"))
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (!is_news(line))
		return;
	/* It may hold a kernel's name, and the lines of a compiler's log. */
	flockfile(stderr);
	fputs("heddle: ", stderr);
	for (char *rest = line, *part; (part = strsep(&rest, "\n"));) {
		text_print(stderr, part, strlen(part));
		fputc('\n', stderr);
	}
	funlockfile(stderr);
}
