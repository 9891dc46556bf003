// SPDX-License-Identifier: MIT
#include "libgpu/util/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MESSAGE_MAX_FDS * sizeof(int))];
};

int message_send(int socket, const void *data, size_t size, const int *fds, unsigned int fd_count)
{
	struct iovec part = { (void *)data, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	union control control = { .bytes = {} };
	ssize_t sent;

	if (fd_count > MESSAGE_MAX_FDS)
		return -EINVAL;
	if (fd_count) {
		control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), fds, fd_count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	do {
		sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
		if (sent < 0)
			return -errno;
		part.iov_base = (char *)part.iov_base + sent;
		part.iov_len -= sent;
		message.msg_controllen = 0;
	} while (part.iov_len);
	return 0;
}

ssize_t message_receive(int socket, void *data, size_t size, int *fds, unsigned int fd_count)
{
	struct iovec part = { data, size };
	union control control;
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
	struct cmsghdr *header = received < 0 ? NULL : CMSG_FIRSTHDR(&message);
	size_t came = 0;

	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
		came = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	for (size_t i = 0; i < came || i < fd_count; i++) {
		int fd = i < came ? ((int *)CMSG_DATA(header))[i] : -1;

		if (i < fd_count)
			fds[i] = fd;
		else
			close(fd);
	}
	return received < 0 ? -errno : received;
}
