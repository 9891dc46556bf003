// SPDX-License-Identifier: MIT
#include "libgpu/util/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <unistd.h>

static bool may_retry(int fd, short event)
{
	if (errno != EAGAIN)
		return errno == EINTR;
	poll(&(struct pollfd){ .fd = fd, .events = event }, 1, -1);
	return true;
}

ssize_t read_some(int fd, void *data, size_t size)
{
	ssize_t done;

	do {
		done = read(fd, data, size);
	} while (done < 0 && may_retry(fd, POLLIN));
	return done;
}

bool read_all(int fd, void *data, size_t size)
{
	for (size_t at = 0; at < size;) {
		ssize_t done = read_some(fd, (char *)data + at, size - at);

		if (done <= 0)
			return false;
		at += done;
	}
	return true;
}

bool write_all(int fd, const void *data, size_t size)
{
	for (size_t at = 0; at < size;) {
		ssize_t done = write(fd, (const char *)data + at, size - at);

		if (done >= 0)
			at += done;
		else if (!may_retry(fd, POLLOUT))
			return false;
	}
	return true;
}

void *read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), error;
	struct stat status;
	void *data = NULL;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		*size = status.st_size;
		data = S_ISREG(status.st_mode) ? malloc(*size + 1) : NULL;
	}
	if (data && !read_all(fd, data, *size)) {
		free(data);
		data = NULL;
	}
	error = errno;
	close(fd);
	errno = error;
	return data;
}

void hold_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int fd_move_aside(int fd)
{
	struct rlimit files;
	int moved;

	if (fd < 0 || getrlimit(RLIMIT_NOFILE, &files) ||
	    (u64)fd < min_u64(files.rlim_cur, FD_SETSIZE) / 2)
		return fd;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	moved = fcntl(fd, F_DUPFD_CLOEXEC, FD_SETSIZE);
	if (moved < 0)
		return fd;
	close(fd);
	return moved;
}

int memfd_create_fixed(const char *name, size_t size)
{
	int fd = fd_move_aside(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));

	if (fd < 0 || (!ftruncate(fd, size) &&
		       !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)))
		return fd;
	close(fd);
	return -1;
}
