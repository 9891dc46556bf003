// SPDX-License-Identifier: MIT
/*
 * heddle-cpu: the software GPU, for one address space. The cpu backend starts it.
 *
 * It is two processes. The sandbox holds the space's memory and runs commands and kernels. Its
 * parent, the supervisor, touches neither. That one gets the sandbox its compiled code, and kills
 * it when the owner dies or hangs up, which a sandbox that a kernel has taken over cannot prevent.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "firmware/cpu/compile.h"
#include "firmware/cpu/module.h"
#include "firmware/cpu/sandbox.h"
#include "libgpu/backend/cpu/protocol.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/message.h"

static int fail(const char *what)
{
	sandbox_reply(diag(errno == EAGAIN ? -ENOMEM : -errno, "cannot %s: %m", what));
	return EXIT_FAILURE;
}

static void supervise(pid_t sandbox, int owner)
{
	struct pollfd events[] = {
		{ .fd = STDIN_FILENO, .events = POLLRDHUP },
		{ .fd = owner, .events = POLLIN },
		{ .fd = syscall(SYS_pidfd_open, sandbox, 0), .events = POLLIN },
	};

	if (events[2].fd >= 0)
		TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1));
	kill(sandbox, SIGKILL);
	waitpid(sandbox, NULL, 0);
}

int main(void)
{
	struct cpu_request request;
	pid_t supervisor = getpid(), sandbox;
	int fds[CPU_REQUEST_FDS], ends[2];

	if (message_receive(STDIN_FILENO, &request, sizeof(request), fds, CPU_REQUEST_FDS) !=
		    sizeof(request) ||
	    request.verb != CPU_START || fds[1] < 0) {
		fputs(CPU_PROGRAM " is started by Heddle itself: use heddle run --device cpu\n",
		      stderr);
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	if (chdir("/") || setrlimit(RLIMIT_CORE, &(struct rlimit){}) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail("start");
	sandbox = fork();
	if (sandbox < 0)
		return fail("fork");
	if (!sandbox) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != supervisor)
			return fail("watch the supervisor");
		prctl(PR_SET_NAME, "heddle-sandbox");
		close(fds[1]);
		close(ends[0]);
		modules_init(ends[1]);
		sandbox_run(fds[0], request.cores);
	}
	close(fds[0]);
	close(ends[1]);
	/* With no thread to serve it, the sandbox is told so when it asks. */
	if (compile_server_start(ends[0]))
		close(ends[0]);
	supervise(sandbox, fds[1]);
	_exit(EXIT_SUCCESS);
}
