// SPDX-License-Identifier: MIT
/*
 * A pass has to be plain bytes, and only a socket can carry a descriptor. So a process that makes
 * one listens, from a thread, on an abstract socket with a random name. The pass holds that name
 * and a secret of its own. Anyone can find the name; so each side checks that the other is the same
 * user, and a connection gets only the one object whose secret it sends.
 */
#include "libgpu/core/pass.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "libgpu/core/process.h"
#include "libgpu/core/status.h"
#include "libgpu/util/message.h"
#include "libgpu/util/thread.h"

#define MAGIC "heddle1"

enum {
	TAKER_SECONDS = 1,
	MAKER_SECONDS = 30,
	RETRY_MICROSECONDS = 10000,
};

struct contents {
	char magic[8];
	u64 server;
	u8 secret[48];
};

static_assert(sizeof(struct contents) == sizeof(gpu_pass), "one is copied to the other");

/* Under LOCK_PASSES. */
static int listener = -1;
static u64 own_name;
static void *offers;

int pass_compare(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(gpu_pass));
}

static socklen_t address_of(u64 name, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "heddle-%016lx",
			name);
}

static bool is_same_user(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

static void limit_waits(int socket, int seconds)
{
	struct timeval limit = { .tv_sec = seconds };

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

/* Under the lock, so that the memory lasts and no fork copies the descriptor. */
static void hand_over_locked(int socket, const struct offer *offer)
{
	struct backend_memory *memory = offer->memory;
	int fd = offer->fd;

	if (memory && memory->device->ops->memory_export(memory, &fd))
		return;
	message_send(socket, &offer->goods, sizeof(offer->goods), &fd, 1);
	if (memory)
		close(fd);
}

static void answer(int socket)
{
	struct offer **found;
	gpu_pass pass;

	limit_waits(socket, TAKER_SECONDS);
	if (!is_same_user(socket) ||
	    message_receive(socket, &pass, sizeof(pass), NULL, 0) != sizeof(pass))
		return;
	process_lock(LOCK_PASSES);
	found = tfind(&pass, &offers, pass_compare);
	if (found)
		hand_over_locked(socket, *found);
	process_unlock(LOCK_PASSES);
}

static void *serve(void *data)
{
	for (;;) {
		int socket = accept4((intptr_t)data, NULL, NULL, SOCK_CLOEXEC);

		if (socket >= 0) {
			answer(socket);
			/* The child of a fork may have a copy, which close() would leave open. */
			shutdown(socket, SHUT_RDWR);
			close(socket);
		} else if (errno == EBADF || errno == ENOTSOCK) {
			return NULL;
		} else {
			usleep(RETRY_MICROSECONDS);
		}
	}
}

static bool draw(void *bytes, size_t size)
{
	return TEMP_FAILURE_RETRY(getrandom(bytes, size, 0)) == (ssize_t)size;
}

static gpu_status listen_locked(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	gpu_status status = GPU_OK;
	pthread_t thread;

	if (fd < 0 || !draw(&own_name, sizeof(own_name)) ||
	    bind(fd, &address, address_of(own_name, &address)) || listen(fd, SOMAXCONN))
		status = diag(GPU_ERROR_SYSTEM, "cannot listen for other processes: %m");
	else if (thread_start(&thread, "heddle-passes", serve, (void *)(intptr_t)fd))
		status = diag(GPU_ERROR_SYSTEM, "cannot start a thread");
	if (!status)
		listener = fd;
	else if (fd >= 0)
		close(fd);
	return status;
}

gpu_status offer_make(struct offer *offer)
{
	struct contents contents = { .magic = MAGIC };
	gpu_status status = GPU_OK;

	if (!draw(contents.secret, sizeof(contents.secret)))
		return diag(GPU_ERROR_SYSTEM, "cannot get random bytes: %m");
	process_lock(LOCK_PASSES);
	if (listener < 0)
		status = listen_locked();
	contents.server = own_name;
	memcpy(&offer->pass, &contents, sizeof(contents));
	if (!status && !tsearch(offer, &offers, pass_compare))
		status = status_no_memory();
	process_unlock(LOCK_PASSES);
	return status;
}

void offer_withdraw(struct offer *offer)
{
	process_lock(LOCK_PASSES);
	tdelete(offer, &offers, pass_compare);
	process_unlock(LOCK_PASSES);
}

static bool read_pass(const gpu_pass *pass, struct contents *contents)
{
	if (pass)
		memcpy(contents, pass, sizeof(*contents));
	return pass && !memcmp(contents->magic, MAGIC, sizeof(contents->magic));
}

bool gpu_pass_is_own(const gpu_pass *pass)
{
	struct contents contents;
	bool own;

	process_lock(LOCK_PASSES);
	own = read_pass(pass, &contents) && listener >= 0 && contents.server == own_name;
	process_unlock(LOCK_PASSES);
	return own;
}

static gpu_status ask(int socket, const struct contents *pass, struct goods *goods, int *fd)
{
	struct sockaddr_un address;
	ssize_t received;

	limit_waits(socket, MAKER_SECONDS);
	if (TEMP_FAILURE_RETRY(connect(socket, &address, address_of(pass->server, &address))))
		return diag(
			GPU_ERROR_INVALID_HANDLE,
			"the exporting process has ended, or is in another network namespace: %m");
	if (!is_same_user(socket))
		return diag(GPU_ERROR_NOT_PERMITTED, "the exporting process is another user's");
	received = message_send(socket, pass, sizeof(*pass), NULL, 0) ?:
			   message_receive(socket, goods, sizeof(*goods), fd, 1);
	if (received == -EAGAIN)
		return diag(GPU_ERROR_SYSTEM, "the exporting process did not answer in %d s",
			    MAKER_SECONDS);
	if (received != sizeof(*goods))
		return diag(GPU_ERROR_INVALID_HANDLE,
			    "the exporting process no longer offers this");
	return *fd < 0 ? diag(GPU_ERROR_SYSTEM, "the process has too many open files") : GPU_OK;
}

gpu_status pass_redeem(const gpu_pass *pass, enum goods_kind kind, struct goods *goods, int *fd)
{
	struct contents contents;
	gpu_status status;
	int connection;

	if (!read_pass(pass, &contents))
		return diag(GPU_ERROR_INVALID_VALUE, "these bytes were not exported by Heddle");
	connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connection < 0)
		return diag(GPU_ERROR_SYSTEM, "cannot create a socket: %m");
	*fd = -1;
	status = ask(connection, &contents, goods, fd);
	close(connection);
	if (!status && goods->kind != kind)
		status = diag(GPU_ERROR_INVALID_VALUE, "the pass is for another kind of object");
	if (status && *fd >= 0)
		close(*fd);
	return status;
}

void passes_disown(void)
{
	if (listener >= 0)
		close(listener);
	listener = -1;
	offers = NULL;
}
