// SPDX-License-Identifier: MIT
/*
 * An address space is a run of the software GPU. Once that dies or stops answering, the space is
 * lost for good: its groups report so, and all that is left to do is to take it apart.
 */
#include <errno.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libgpu/backend/cpu/cpu.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "libgpu/util/message.h"
#include "libgpu/util/spawn.h"

#define REPLY_LIMIT_MS 30000
#define CHECK_PERIOD_NS 5000000

struct binding {
	u64 address, size;
};

static bool readable_within(int fd, s64 limit_ms)
{
	struct pollfd event = { .fd = fd, .events = POLLIN };
	s64 deadline_ms = now_ns() / 1000000 + limit_ms;
	int ready;

	while ((ready = poll(&event, 1, limit_ms)) < 0 && errno == EINTR)
		limit_ms = max_u64(deadline_ms, now_ns() / 1000000 + 1) - now_ns() / 1000000;
	return ready > 0;
}

/* The program exits only after its sandbox has, so nothing runs once this returns. */
static int stop(struct cpu_space *space)
{
	space->lost = true;
	shutdown(space->socket, SHUT_RDWR);
	readable_within(space->pidfd, REPLY_LIMIT_MS);
	return diag(-ENODEV, "the software GPU's process has ended");
}

bool cpu_space_lost(struct cpu_space *space)
{
	u64 now = now_ns();

	if (now >= atomic_load_explicit(&space->next_check_ns, memory_order_relaxed)) {
		space->next_check_ns = now + CHECK_PERIOD_NS;
		if (readable_within(space->pidfd, 0))
			space->lost = true;
	}
	return space->lost;
}

static int receive_reply_locked(struct cpu_space *space)
{
	struct cpu_reply reply;

	if (!readable_within(space->socket, REPLY_LIMIT_MS) ||
	    message_receive(space->socket, &reply, sizeof(reply), NULL, 0) != sizeof(reply) ||
	    reply.error > 0 || reply.error < -EHWPOISON)
		return stop(space);
	if (reply.error)
		diag_set("the software GPU: %.*s", (int)sizeof(reply.text), reply.text);
	return reply.error;
}

static int request_locked(struct cpu_space *space, const struct cpu_request *request,
			  const int *fds, unsigned int fd_count)
{
	if (message_send(space->socket, request, sizeof(*request), fds, fd_count))
		return stop(space);
	return receive_reply_locked(space);
}

int cpu_space_request(struct cpu_space *space, const struct cpu_request *request, const int *fds,
		      unsigned int fd_count)
{
	int error;

	pthread_mutex_lock(&space->lock);
	error = request_locked(space, request, fds, fd_count);
	pthread_mutex_unlock(&space->lock);
	return error;
}

static int send_start(struct cpu_space *space)
{
	struct backend_device *device = space->base.device;
	struct cpu_request request = { .verb = CPU_START, .cores = device->info.sm_count };
	int fds[2], error;
	void *doorbell;

	fds[0] = cpu_pages_create(device, sizeof(*space->doorbell), &doorbell);
	if (fds[0] < 0)
		return fds[0];
	space->doorbell = doorbell;
	fds[1] = cpu_fd_hold(device, syscall(SYS_pidfd_open, getpid(), 0), "watch its owner");
	error = fds[1] < 0 ? fds[1] : 0;
	if (!error && message_send(space->socket, &request, sizeof(request), fds, ARRAY_SIZE(fds)))
		error = cpu_errno("be sent its first request");
	cpu_fd_close(device, fds[1]);
	cpu_fd_close(device, fds[0]);
	return error;
}

static int spawn(struct backend_device *device, int socket)
{
	int pidfd = spawn_helper(CPU_PROGRAM, socket);
	char path[PATH_MAX];

	if (pidfd >= 0)
		return cpu_fd_hold(device, pidfd, "start");
	if (install_path(CPU_PROGRAM, path))
		return pidfd;
	errno = -pidfd;
	pidfd = cpu_errno("start");
	return diag(pidfd, "%s (%s)", diag_get(), path);
}

static int start(struct cpu_space *space)
{
	struct backend_device *device = space->base.device;
	int ends[2], theirs, error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return cpu_errno("create a socket");
	space->socket = cpu_fd_hold(device, ends[0], "create a socket");
	theirs = cpu_fd_hold(device, ends[1], "create a socket");
	/* The request goes first, so that the program never runs without a way to see us die. */
	error = space->socket < 0 || theirs < 0 ? -ENOMEM : send_start(space);
	if (!error) {
		space->pidfd = spawn(device, theirs);
		error = space->pidfd < 0 ? space->pidfd : 0;
	}
	cpu_fd_close(device, theirs);
	return error ?: receive_reply_locked(space);
}

void cpu_space_destroy(struct backend_space *base)
{
	struct cpu_space *space = cpu_space(base);
	siginfo_t status;

	if (space->pidfd >= 0) {
		shutdown(space->socket, SHUT_RDWR);
		readable_within(space->pidfd, REPLY_LIMIT_MS);
		/* A process that adopts orphans, as the first in a container does, got it back. */
		waitid(P_PIDFD, space->pidfd, &status, WEXITED | WNOHANG);
	}
	cpu_fd_close(base->device, space->pidfd);
	cpu_fd_close(base->device, space->socket);
	if (space->doorbell)
		munmap(space->doorbell, sizeof(*space->doorbell));
	tdestroy(space->bindings, free);
	pthread_mutex_destroy(&space->lock);
	free(space);
}

int cpu_space_create(struct backend_device *device, struct backend_space **result)
{
	struct cpu_space *space = malloc(sizeof(*space));
	int error;

	if (!space)
		return diag(-ENOMEM, "out of memory");
	*space = (struct cpu_space){
		.base.device = device,
		.socket = -1,
		.pidfd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	error = start(space);
	if (error)
		cpu_space_destroy(&space->base);
	else
		*result = &space->base;
	return error;
}

/* Bindings that overlap are equal. */
static int compare_bindings(const void *left, const void *right)
{
	const struct binding *a = left, *b = right;

	return range_compare(a->address % CPU_ARENA_SIZE, a->size, b->address % CPU_ARENA_SIZE,
			     b->size);
}

int cpu_bind(struct backend_space *base, u64 address, struct backend_memory *memory, u64 offset,
	     u64 size, unsigned int flags)
{
	struct cpu_space *space = cpu_space(base);
	struct cpu_request request = {
		.verb = CPU_BIND,
		.address = address,
		.offset = cpu_memory(memory)->offset + offset,
		.size = size,
		.flags = flags,
	};
	u64 page = memory->place == BACKEND_VRAM ? BACKEND_VRAM_PAGE : BACKEND_HOST_PAGE;
	struct binding *binding, **found;
	int error;

	if (!size || (address | offset | size) % page || !range_fits(offset, size, memory->size) ||
	    !cpu_range_is_bindable(address, size))
		return diag(-EINVAL, "cannot bind %#lx bytes at offset %#lx to address %#lx", size,
			    offset, address);
	binding = malloc(sizeof(*binding));
	if (!binding)
		return diag(-ENOMEM, "out of memory");
	*binding = (struct binding){ address, size };

	pthread_mutex_lock(&space->lock);
	found = tsearch(binding, &space->bindings, compare_bindings);
	if (!found) {
		error = diag(-ENOMEM, "out of memory");
	} else if (*found != binding) {
		error = diag(-EEXIST, "address %#lx is already bound", address);
	} else {
		error = request_locked(space, &request, &cpu_memory(memory)->fd, 1);
		if (error)
			tdelete(binding, &space->bindings, compare_bindings);
	}
	pthread_mutex_unlock(&space->lock);
	if (error)
		free(binding);
	return error;
}

int cpu_unbind(struct backend_space *base, u64 address, struct backend_memory *memory __unused,
	       u64 size)
{
	struct cpu_space *space = cpu_space(base);
	struct cpu_request request = { .verb = CPU_UNBIND, .address = address, .size = size };
	struct binding key = { address, 1 }, *binding, **found;
	int error = 0;

	pthread_mutex_lock(&space->lock);
	found = tfind(&key, &space->bindings, compare_bindings);
	binding = found ? *found : NULL;
	if (binding && binding->address == address && binding->size == size) {
		/* However it fails, a space that is lost reaches the memory no more. */
		if (request_locked(space, &request, NULL, 0))
			stop(space);
		tdelete(binding, &space->bindings, compare_bindings);
		free(binding);
	} else {
		error = diag(-EINVAL, "%#lx bytes at %#lx are not one binding", size, address);
	}
	pthread_mutex_unlock(&space->lock);
	return error;
}
