/* SPDX-License-Identifier: MIT */
/* A second process for a test, and a socket between the two. */
#ifndef SELFTESTS_PARTNER_H
#define SELFTESTS_PARTNER_H

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/harness.h"

#ifdef __cplusplus
extern "C" {
#endif
#include "libgpu/util/message.h"
#ifdef __cplusplus
}
#endif

static int partner_socket;
static pid_t partner_pid;

/* Before the first call to a driver, since NVIDIA's cannot be used after a fork. */
static inline void partner_start(void (*run)(void))
{
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	partner_pid = fork();
	CHECK(partner_pid >= 0);
	partner_socket = ends[!partner_pid];
	close(ends[!!partner_pid]);
	if (partner_pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	run();
	exit(0);
}

static inline void partner_finish(void)
{
	int status;

	CHECK(waitpid(partner_pid, &status, 0) == partner_pid && !status);
}

#define SEND(value) CHECK(!message_send(partner_socket, &(value), sizeof(value), NULL, 0))
#define RECEIVE(value) \
	CHECK(message_receive(partner_socket, &(value), sizeof(value), NULL, 0) == sizeof(value))

static inline void send_descriptor(int fd)
{
	CHECK(!message_send(partner_socket, "", 1, &fd, 1));
	close(fd);
}

static inline int receive_descriptor(void)
{
	char byte;
	int fd;

	CHECK(message_receive(partner_socket, &byte, 1, &fd, 1) == 1 && fd >= 0);
	return fd;
}

/* Returns once both sides have called it. */
static inline void meet(void)
{
	char byte = 0;

	SEND(byte);
	RECEIVE(byte);
}

#endif
