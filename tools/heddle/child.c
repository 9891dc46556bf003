// SPDX-License-Identifier: MIT
/* Running a program as a child, for the subcommands that have work to do when it ends. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/heddle/heddle.h"

/* Programs open it through /proc, so that it reaches those that inherit no descriptors. */
void publish_descriptor(const char *variable, int fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	if (setenv(variable, path, true))
		err(EXIT_CANNOT_PREPARE, "%s", variable);
}

/* A signal that asks for an end is for the program. The terminal sends it there by itself. */
static int wait_for(pid_t child, const sigset_t *signals)
{
	siginfo_t signal;
	int status;

	while (waitpid(child, &status, WNOHANG) != child)
		if (sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
		    signal.si_code != SI_KERNEL)
			kill(child, signal.si_signo);
	return status;
}

int run_and_wait(char **argv, bool force, bool output_to_stderr)
{
	static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	sigset_t signals, before;
	pid_t child;
	int status;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&signals, caught[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	child = fork();
	if (child < 0) {
		warn("cannot start %s", *argv);
		return EXIT_CANNOT_PREPARE;
	}
	if (!child) {
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &before, NULL);
		if (output_to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		run_program(argv, force);
	}
	/* In `heddle trace PROGRAM 2>&1 | head`, a message must not cost the trace. */
	signal(SIGPIPE, SIG_IGN);
	status = wait_for(child, &signals);
	/* The signal that ended the program must not end this process too, but the next may. */
	while (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0)
		;
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (WIFSIGNALED(status))
		warnx("%s: %s", *argv, strsignal(WTERMSIG(status)));
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
