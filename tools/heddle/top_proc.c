// SPDX-License-Identifier: MIT
/* Looking into processes. Any of them may end at any moment, so no failure is an error. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/util/io.h"
#include "tools/heddle/top.h"

void for_each_descriptor(void (*visit)(const struct descriptor *descriptor, void *data), void *data)
{
	glob_t found = { 0 };

	glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char target[PATH_MAX];
		struct descriptor descriptor = { .path = found.gl_pathv[i], .target = target };
		ssize_t length = readlink(descriptor.path, target, sizeof(target) - 1);

		descriptor.pid = atoi(descriptor.path + strlen("/proc/"));
		if (length > 0 && descriptor.pid != getpid()) {
			target[length] = '\0';
			visit(&descriptor, data);
		}
	}
	globfree(&found);
}

void process_read(pid_t pid, const char *name, char *text, size_t size)
{
	ssize_t length = 0;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		length = read_some(fd, text, size - 1);
		close(fd);
	}
	text[length > 0 ? length : 0] = '\0';
}

void descriptor_info(const struct descriptor *descriptor, char *text, size_t size)
{
	char name[32];

	snprintf(name, sizeof(name), "fdinfo%s", strrchr(descriptor->path, '/'));
	process_read(descriptor->pid, name, text, size);
}

const char *info_value(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (; *text; text += strcspn(text, "\n"), text += !!*text)
		if (has_prefix(text, key) && text[length] == ':')
			return text + length + 1 + strspn(text + length + 1, " \t");
	return "";
}
