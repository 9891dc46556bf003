// SPDX-License-Identifier: MIT
/*
 * Process 1 of a `heddle vm` guest. It loads the initramfs's modules, makes the host's files its
 * root, and runs the job that the host sends. The host ends the machine when it has the status.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/vm/wire.h"

/* Only init's own failures come this way. The kernel then stops, and the host shows the console. */
#define MUST(call)                                   \
	do {                                         \
		if ((call) < 0)                      \
			err(VM_FAILED, "%s", #call); \
	} while (0)

#define PORT_WAIT_NS (60 * UINT64_C(1000000000))

static const struct {
	const char *type, *target, *options;
	unsigned long flags;
	bool optional;
} mounts[] = {
	{ "9p", "/host", "trans=virtio,version=9p2000.L,cache=loose,msize=512000", MS_RDONLY,
	  false },
	{ "tmpfs", "/scratch", NULL, 0, false },
	{ "devtmpfs", "/host/dev", NULL, 0, false },
	{ "tmpfs", "/host/dev/shm", NULL, 0, false },
	{ "devpts", "/host/dev/pts", NULL, 0, true },
	{ "tmpfs", "/host/run", NULL, 0, false },
	{ "proc", "/host/proc", NULL, 0, false },
	{ "sysfs", "/host/sys", NULL, 0, false },
	{ "debugfs", "/host/sys/kernel/debug", NULL, 0, true },
	{ "tracefs", "/host/sys/kernel/tracing", NULL, 0, true },
	{ "cgroup2", "/host/sys/fs/cgroup", NULL, 0, true },
};

static int port;
static int streams[3][2]; /* a pipe for each standard stream */
static struct wire_frame frame;
static const char *folder; /* the program's */

static void load_module(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || syscall(SYS_finit_module, fd, "", 0))
		err(VM_FAILED, "cannot load %s", path);
	close(fd);
}

static void load_modules(void)
{
	glob_t found = { 0 };

	glob("/*.ko", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		load_module(found.gl_pathv[i]);
		unlink(found.gl_pathv[i]);
	}
	globfree(&found);
}

static void enter_host_root(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		mkdir(mounts[i].target, 0755);
		if (mount("host", mounts[i].target, mounts[i].type, mounts[i].flags,
			  mounts[i].options) &&
		    !mounts[i].optional)
			err(VM_FAILED, "cannot mount %s", mounts[i].target);
	}
	/* Programs expect to write in /tmp, and may themselves lie in the host's. */
	MUST(mkdir("/scratch/work", 0700));
	MUST(mkdir("/scratch/upper", 0700));
	MUST(chmod("/scratch/upper", 01777));
	MUST(mount("tmp", "/host/tmp", "overlay", 0,
		   "lowerdir=/host/tmp,upperdir=/scratch/upper,workdir=/scratch/work"));

	MUST(chdir("/host"));
	MUST(mount(".", "/", NULL, MS_MOVE, NULL));
	MUST(chroot("."));
	MUST(symlink("/proc/self/fd", "/dev/fd"));
	MUST(symlink("fd/0", "/dev/stdin"));
	MUST(symlink("fd/1", "/dev/stdout"));
	MUST(symlink("fd/2", "/dev/stderr"));
}

/* The port's node appears some time after its driver has probed. */
static void open_port(void)
{
	u64 deadline = now_ns() + PORT_WAIT_NS;
	glob_t found;

	while (glob("/dev/vport*p1", 0, NULL, &found) && now_ns() < deadline)
		usleep(1000);
	MUST(port = open(found.gl_pathc ? found.gl_pathv[0] : "", O_RDWR | O_CLOEXEC));
	globfree(&found);
}

static char **receive_job(void)
{
	char **argv = NULL;
	size_t argc = 0;

	clearenv();
	wire_send(port, WIRE_READY, NULL, 0);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the environment keeps the strings */
	while (wire_receive(port, &frame) && frame.type != WIRE_RUN) {
		if (frame.type == WIRE_MODULE) {
			load_module(frame.data);
		} else if (frame.type == WIRE_FOLDER) {
			folder = strdup(frame.data);
		} else if (frame.type == WIRE_VARIABLE) {
			putenv(strdup(frame.data));
		} else if (frame.type == WIRE_ARGUMENT) {
			argv = reallocarray(argv, argc + 2, sizeof(*argv));
			if (!argv)
				err(VM_FAILED, "arguments");
			argv[argc++] = strdup(frame.data);
			argv[argc] = NULL;
		}
	}
	if (!argv || !folder)
		errx(VM_FAILED, "the host sent no program");
	return argv;
}

static pid_t start_program(char **argv)
{
	sigset_t none;
	pid_t child;

	for (int fd = 0; fd < 3; fd++) {
		MUST(pipe2(streams[fd], O_CLOEXEC));
		/* So that /dev/stdout can be opened by any user. */
		MUST(fchmod(streams[fd][0], 0666));
	}
	MUST(child = fork());
	for (int fd = 0; fd < 3; fd++) {
		int theirs = streams[fd][fd != STDIN_FILENO];

		MUST(child ? close(theirs) : dup2(theirs, fd));
	}
	if (child)
		return child;

	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (chdir(folder))
		err(VM_FAILED, "the guest cannot enter %s", folder);
	execvp(argv[0], argv);
	err(errno == ENOENT ? 127 : 126, "%s", argv[0]);
}

static void *feed_program(void *unused __unused)
{
	int fd = streams[STDIN_FILENO][1];

	while (wire_receive(port, &frame) && frame.size && wire_deliver(&frame, fd))
		;
	close(fd);
	return NULL;
}

/* Handle one signal. Gives the program's status once it has ended, and -1 until then. */
static int take_signal(int signals, pid_t program)
{
	struct signalfd_siginfo info;
	int status;
	pid_t child;

	MUST(read(signals, &info, sizeof(info)));
	if ((int)info.ssi_signo >= SIGRTMIN)
		wire_send(port, WIRE_KILL_FIRMWARE, &(u8){ info.ssi_signo - SIGRTMIN }, 1);
	while ((child = waitpid(-1, &status, WNOHANG)) > 0)
		if (child == program)
			return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return -1;
}

static int relay(int signals, pid_t program)
{
	struct pollfd fds[] = {
		{ .fd = signals, .events = POLLIN },
		[WIRE_STDOUT] = { .fd = streams[STDOUT_FILENO][0], .events = POLLIN },
		[WIRE_STDERR] = { .fd = streams[STDERR_FILENO][0], .events = POLLIN },
	};
	int status = -1;

	/* Once the program has ended, what it left running is killed, so the pipes drain. */
	while (poll(fds, ARRAY_SIZE(fds), status < 0 ? -1 : 0)) {
		for (int i = WIRE_STDOUT; i <= WIRE_STDERR; i++)
			if (fds[i].revents && !wire_forward(port, i, fds[i].fd))
				fds[i].fd = -1;
		if (fds[0].revents)
			status = take_signal(signals, program);
		if (status >= 0 && fds[0].fd >= 0) {
			fds[0].fd = -1;
			kill(-1, SIGKILL);
		}
	}
	return status;
}

int main(void)
{
	pthread_t feeder;
	pid_t program;
	sigset_t all;
	int signals;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	MUST(signals = signalfd(-1, &all, SFD_CLOEXEC));

	load_modules();
	enter_host_root();
	open_port();
	program = start_program(receive_job());
	MUST(-pthread_create(&feeder, NULL, feed_program, NULL));
	wire_send(port, WIRE_EXIT, &(u8){ relay(signals, program) }, 1);
	for (;;)
		pause();
}
