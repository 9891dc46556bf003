/* SPDX-License-Identifier: MIT */
/*
 * A process that closes the link gently if the firmware dies. QEMU waits for the reply to a message
 * that was taken, and aborts, guest and all, if the socket is closed with one unread.
 */
#ifndef FIRMWARE_SERVER_KEEPER_H
#define FIRMWARE_SERVER_KEEPER_H

#include <sys/types.h>

#include "firmware/server/vfio_user.h"

/*
 * @taken is the last message read, in shared memory. Each is read with one call, so that the
 * firmware cannot die between its parts. Gives -1 on failure.
 */
pid_t keeper_start(int socket, const struct vfio_user_header *taken);
void keeper_stop(pid_t keeper);

#endif
