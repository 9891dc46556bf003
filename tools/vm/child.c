// SPDX-License-Identifier: MIT
/* Building command lines, and running them so that nothing outlives heddle-vm. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/vm/vm.h"
#include "tools/vm/wire.h"

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM };

/* Each leads a process group. */
static volatile pid_t children[VM_MAX_DEVICES + 2];
static size_t child_count;

char *vm_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		err(VM_FAILED, NULL);
	va_end(args);
	return text;
}

void words_add(struct words *words, const char *word)
{
	words->at = reallocarray(words->at, words->count + 2, sizeof(*words->at));
	if (!words->at)
		err(VM_FAILED, NULL);
	words->at[words->count++] = (char *)word;
	words->at[words->count] = NULL;
}

void words_split(struct words *words, const char *text)
{
	for (char *rest = vm_format("%s", text); rest;)
		words_add(words, strsep(&rest, " "));
}

int child_finish(pid_t child, int signal)
{
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		if (!child || children[i] != child)
			continue;
		kill(-child, signal);
		kill(child, signal);
		waitpid(child, &status, 0);
		children[i] = 0;
	}
	return status;
}

static void end_children(int signal)
{
	for (size_t i = ARRAY_SIZE(children); i--;)
		child_finish(children[i], SIGKILL);
	raise(signal);
}

static void catch_fatal_signals(void)
{
	const struct sigaction action = { .sa_handler = end_children, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		if (!sigaction(fatal_signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
}

pid_t child_start(const struct words *command, int output, int errors)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		err(VM_FAILED, "fork");
	if (child) {
		children[child_count++] = child;
		catch_fatal_signals();
		return child;
	}

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(VM_FAILED);
	setpgid(0, 0);
	/* Outside the terminal's foreground group, a message must not stop the process. */
	signal(SIGTTOU, SIG_IGN);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	execv(command->at[0], command->at);
	err(VM_FAILED, "%s", command->at[0]);
}
