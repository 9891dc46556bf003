// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "libgpu/util/io.h"
#include "selftests/kmod/lib/guest.h"

#define TRACING "/sys/kernel/tracing/"
#define NOBODY 65534

void give_up(const char *file, int line, const char *condition)
{
	printf("# %s:%d: failed: %s (errno: %m)\n", file, line, condition);
	fflush(stdout);
	abort();
}

s64 patience(void)
{
	return now_ns() + 20000 * MILLISECOND;
}

char *text(const char *format, ...)
{
	va_list arguments;
	char *result;
	int length;

	va_start(arguments, format);
	length = vasprintf(&result, format, arguments);
	va_end(arguments);
	MUST(length >= 0);
	return result;
}

char *file_read(const char *path)
{
	FILE *file = fopen(path, "r");
	char *contents = NULL;

	if (!file)
		give_up(__FILE__, __LINE__, path);
	if (getdelim(&contents, &(size_t){ 0 }, '\0', file) < 0) {
		MUST(feof(file));
		contents = "";
	}
	fclose(file);
	return contents;
}

int file_write(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY | O_TRUNC), error;

	if (fd < 0)
		return errno;
	error = write_all(fd, value, strlen(value)) ? 0 : errno;
	close(fd);
	return error;
}

u64 number_after(const char *lines, const char *key)
{
	const char *found = strstr(lines, key);

	if (!found)
		give_up(__FILE__, __LINE__, text("\"%s\" is in \"%s\"", key, lines));
	return strtoull(found + strlen(key), NULL, 0);
}

char *sysfs_path(unsigned int device, const char *name)
{
	return text("/sys/class/drm/renderD%u/device/%s", FIRST_RENDER_MINOR + device, name);
}

u64 sysfs_number(unsigned int device, const char *name)
{
	return number_after(file_read(sysfs_path(device, name)), "");
}

char *debugfs_read(unsigned int device, const char *name)
{
	return file_read(text("/sys/kernel/debug/dri/%u/%s", FIRST_RENDER_MINOR + device, name));
}

char *pci_name(unsigned int device)
{
	char *path = realpath(sysfs_path(device, ""), NULL);

	MUST(path);
	return basename(path);
}

bool device_is_idle(unsigned int device)
{
	return !sysfs_number(device, "vram_used") && !sysfs_number(device, "channels") &&
	       !*debugfs_read(device, "rings") && !*debugfs_read(device, "vms");
}

void *pages_alloc(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(pages != MAP_FAILED);
	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

bool is_filled(const void *memory, size_t size, u8 byte)
{
	const u8 *bytes = memory;

	return bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0;
}

void drop_privileges(void)
{
	MUST(!setuid(NOBODY));
}

void child_await_sleep(pid_t child)
{
	MUST(EVENTUALLY(strstr(file_read(text("/proc/%d/stat", child)), ") S ")));
}

int child_status(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0) == child);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void trace_start(const char *events)
{
	MUST(!file_write(TRACING "set_event", events));
	MUST(!file_write(TRACING "trace", "\n"));
}

char *trace_stop(void)
{
	MUST(!file_write(TRACING "set_event", "\n"));
	return file_read(TRACING "trace");
}
