// SPDX-License-Identifier: MIT
/*
 * A helper must not be a child of the user's program, which may count its SIGCHLDs or wait for all
 * of its children. So a go-between starts it and exits. The go-between is a clone with no exit
 * signal, which wait() does not report; the helper cannot be one, since exec restores the signal.
 * It borrows the memory of the calling thread, which is suspended meanwhile.
 */
#include "libgpu/util/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"

/* glibc's other name for clone(), which the thread sanitizer would take for a fork. */
extern __typeof__(clone) __clone;

#define MAX_VARIABLES 64

struct launch {
	char path[PATH_MAX];
	char *environment[MAX_VARIABLES + 1];
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int pidfd, error;
};

__attribute__((no_sanitize("address", "thread"))) static int go_between(void *argument)
{
	struct launch *launch = argument;
	char *arguments[] = { launch->path, NULL };
	pid_t pid;

	launch->error = posix_spawn(&pid, launch->path, &launch->actions, &launch->attributes,
				    arguments, launch->environment);
	if (!launch->error) {
		launch->pidfd = syscall(SYS_pidfd_open, pid, 0);
		launch->error = errno;
	}
	return 0;
}

/* The rest may hold secrets, which a guest's sandbox should not, or preload libraries. */
static void choose_environment(struct launch *launch)
{
	static const char *const prefixes[] = { "HOME=", "XDG_CACHE_HOME=", "LD_LIBRARY_PATH=",
						"HEDDLE_" };
	size_t count = 0;

	for (char **variable = environ; variable && *variable; variable++)
		for (size_t i = 0; i < ARRAY_SIZE(prefixes) && count < MAX_VARIABLES; i++)
			if (has_prefix(*variable, prefixes[i]))
				launch->environment[count++] = *variable;
}

static int prepare(struct launch *launch, int socket)
{
	posix_spawn_file_actions_t *actions = &launch->actions;
	sigset_t signals;

	/* In a process group of its own, so that it outlasts a Ctrl-C that its owner catches. */
	posix_spawnattr_setflags(&launch->attributes, POSIX_SPAWN_SETPGROUP |
							      POSIX_SPAWN_SETSIGDEF |
							      POSIX_SPAWN_SETSIGMASK);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&launch->attributes, &signals);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&launch->attributes, &signals);
	if (posix_spawn_file_actions_adddup2(actions, socket, STDIN_FILENO) ||
	    posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
	    posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO) ||
	    posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1))
		return ENOMEM;
	return 0;
}

static void run_go_between(struct launch *launch)
{
	alignas(16) char stack[16 * KiB];
	sigset_t all, before;
	pid_t pid;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid = __clone(go_between, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | CLONE_FILES,
		      launch);
	if (pid < 0)
		launch->error = errno;
	else
		waitpid(pid, NULL, __WCLONE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int spawn_helper(const char *name, int socket)
{
	struct launch launch = { .pidfd = -1 };
	int error = install_path(name, launch.path);

	if (error)
		return error;
	choose_environment(&launch);
	posix_spawn_file_actions_init(&launch.actions);
	posix_spawnattr_init(&launch.attributes);
	launch.error = prepare(&launch, socket);
	if (!launch.error)
		run_go_between(&launch);
	posix_spawnattr_destroy(&launch.attributes);
	posix_spawn_file_actions_destroy(&launch.actions);

	if (launch.pidfd >= 0)
		return launch.pidfd;
	errno = error = launch.error ?: ECHILD;
	return diag(-error, "cannot start %s: %m", launch.path);
}
