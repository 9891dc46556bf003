// SPDX-License-Identifier: MIT
#include "firmware/server/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/util/io.h"
#include "libgpu/util/message.h"

static void refuse(int socket, struct vfio_user_header header)
{
	if (!header.command || header.flags & VFIO_USER_NO_REPLY)
		return;
	header.size = sizeof(header);
	header.flags = VFIO_USER_REPLY | VFIO_USER_ERROR;
	header.error = ENODEV;
	message_send(socket, &header, sizeof(header), NULL, 0);
}

static void close_gently(int socket, const struct vfio_user_header *taken)
{
	struct vfio_user_header header;
	char skipped;

	shutdown(socket, SHUT_RD);
	while (read_all(socket, &header, sizeof(header))) {
		for (u32 at = sizeof(header); at < header.size && read_all(socket, &skipped, 1);)
			at++;
		refuse(socket, header);
	}
	/* Last, since it may have had its reply, and a second one ends the client's patience. */
	refuse(socket, *taken);
}

pid_t keeper_start(int socket, const struct vfio_user_header *taken)
{
	int alive[2];
	u32 low, high;
	pid_t keeper;

	/* The firmware holds the writing end for as long as it lives. */
	if (pipe2(alive, O_CLOEXEC))
		return -1;
	keeper = fork();
	close(alive[!keeper]);
	if (keeper)
		return keeper;

	/* It must outlive a signal to the firmware's group, and must not hold the GPU open. */
	setpgid(0, 0);
	low = min_u64(socket, alive[0]);
	high = max_u64(socket, alive[0]);
	if (low)
		close_range(0, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0u, 0);

	read_some(alive[0], &(char){ 0 }, 1);
	close_gently(socket, taken);
	_exit(0);
}

void keeper_stop(pid_t keeper)
{
	kill(keeper, SIGKILL);
	waitpid(keeper, NULL, 0);
}
