// SPDX-License-Identifier: MIT
/* The sandbox's control thread: it serves the backend's requests, and ticks for the scheduler. */
#include "firmware/cpu/sandbox.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/confine.h"
#include "firmware/cpu/guard.h"
#include "firmware/cpu/module.h"
#include "firmware/cpu/scheduler.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/message.h"

void sandbox_reply(int error)
{
	struct cpu_reply reply = { .error = error };

	if (error)
		snprintf(reply.text, sizeof(reply.text), "%s", diag_get());
	message_send(STDIN_FILENO, &reply, sizeof(reply), NULL, 0);
}

static int execute(const struct cpu_request *request, int *fds)
{
	int error;

	switch (request->verb) {
	case CPU_BIND:
		return arena_bind(request->address, request->size, fds[0], request->offset,
				  !(request->flags & BACKEND_BIND_READ_ONLY));
	case CPU_UNBIND:
		scheduler_lock();
		modules_unload_locked(request->address, request->size);
		scheduler_unlock();
		return arena_unbind(request->address, request->size);
	case CPU_GROUP_OPEN:
		if (fds[1] < 0)
			return diag(-ENOMEM, "too many open files");
		error = group_open(request->group, fds[0], fds[1]);
		if (!error)
			fds[1] = -1;
		return error;
	case CPU_GROUP_CLOSE:
		return group_close(request->group);
	default:
		return diag(-EINVAL, "unknown request %u", request->verb);
	}
}

static void serve_request(void)
{
	struct cpu_request request;
	int fds[CPU_REQUEST_FDS], error;

	if (message_receive(STDIN_FILENO, &request, sizeof(request), fds, CPU_REQUEST_FDS) !=
	    sizeof(request))
		_exit(EXIT_SUCCESS);
	error = execute(&request, fds);
	for (int i = 0; i < CPU_REQUEST_FDS; i++)
		if (fds[i] >= 0)
			close(fds[i]);
	sandbox_reply(error);
}

/* Returns the scheduler's timer. */
static int start(int doorbell_fd, unsigned int cores)
{
	struct cpu_doorbell *doorbell =
		mmap(NULL, sizeof(*doorbell), PROT_READ | PROT_WRITE, MAP_SHARED, doorbell_fd, 0);
	int timer, error;

	if (doorbell == MAP_FAILED)
		return diag(-errno, "cannot map the doorbell: %m");
	close(doorbell_fd);
	guard_init();
	if (!guard_init_thread())
		return diag(-ENOMEM, "out of memory");
	timer = scheduler_init(doorbell, cores);
	if (timer < 0)
		return timer;
	error = arena_create() ?: confine(CONFINE_SANDBOX);
	return error ?: scheduler_start() ?: timer;
}

_Noreturn void sandbox_run(int doorbell_fd, unsigned int cores)
{
	int timer = start(doorbell_fd, cores);
	struct pollfd events[] = { { STDIN_FILENO, POLLIN, 0 }, { timer, POLLIN, 0 } };

	sandbox_reply(timer < 0 ? timer : 0);
	if (timer < 0)
		_exit(EXIT_FAILURE);
	for (;;) {
		if (poll(events, ARRAY_SIZE(events), -1) <= 0)
			continue;
		if (events[0].revents)
			serve_request();
		if (events[1].revents)
			scheduler_tick();
	}
}
