// SPDX-License-Identifier: MIT
#include "libgpu/util/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_program(const char *file, char path[PATH_MAX])
{
	struct stat status;

	return !stat(file, &status) && S_ISREG(status.st_mode) && !access(file, X_OK) &&
	       realpath(file, path);
}

bool path_find_program(const char *name, char path[PATH_MAX])
{
	const char *folder = secure_getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return is_program(name, path);
	for (;;) {
		int length = strcspn(folder, ":");
		char file[PATH_MAX];

		/* An empty element stands for the current folder. */
		if (snprintf(file, sizeof(file), "%.*s%s%s", length, folder, length ? "/" : "",
			     name) < PATH_MAX &&
		    is_program(file, path))
			return true;
		if (!folder[length])
			return false;
		folder += length + 1;
	}
}
