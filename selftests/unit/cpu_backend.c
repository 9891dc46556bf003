// SPDX-License-Identifier: MIT
/* The cpu backend's memory, and the life of the processes behind an address space. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "selftests/unit/cpu_rig.h"

static size_t count_fds(void)
{
	glob_t found;
	size_t count;

	CHECK(!glob("/proc/self/fd/*", 0, NULL, &found));
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

/* The number after @key in the files that match, added up. */
__printf(2, 3) static long sum_of(const char *key, const char *format, ...)
{
	char text[256];
	va_list args;
	glob_t found;
	long sum = 0;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (glob(text, 0, NULL, &found))
		test_skip("this kernel's /proc does not show that");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");

		while (file && fgets(text, sizeof(text), file))
			if (!strncmp(text, key, strlen(key)))
				sum += strtol(text + strlen(key), NULL, 10);
		if (file)
			fclose(file);
	}
	globfree(&found);
	return sum;
}

/* The one process that @owner has a pidfd of is its supervisor, whose one child is the sandbox. */
static pid_t supervisor_of(pid_t owner)
{
	pid_t pid = sum_of("Pid:", "/proc/%d/fdinfo/*", owner);

	CHECK(pid > 0);
	return pid;
}

static pid_t sandbox_of(pid_t owner)
{
	pid_t pid = sum_of("", "/proc/%1$d/task/%1$d/children", supervisor_of(owner));

	CHECK(pid > 0);
	return pid;
}

static bool ends_within(int pidfd, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, milliseconds) == 1;
}

TEST(vram_runs_out_cleanly)
{
	struct backend_memory *first, *second;
	u64 bytes;

	setenv("HEDDLE_CPU_VRAM", "8M", 1);
	rig_open();
	OK(rig.ops->memory_alloc(rig.device, BACKEND_VRAM, 6 * MiB, NULL, &first));
	CHECK_EQ(rig.ops->memory_alloc(rig.device, BACKEND_VRAM, 4 * MiB, NULL, &second), -ENOMEM);
	CHECK_EQ(rig.ops->memory_alloc(rig.device, BACKEND_VRAM, -2 * MiB, NULL, &second), -ENOMEM);
	OK(rig.ops->vram_free(rig.device, &bytes));
	CHECK_EQ(bytes, 2 * MiB);
	rig.ops->memory_free(first);
	OK(rig.ops->memory_alloc(rig.device, BACKEND_VRAM, 8 * MiB, NULL, &second));
}

TEST(many_objects_leave_the_program_its_descriptors)
{
	struct rlimit files = { FD_SETSIZE, 4 * FD_SETSIZE };
	struct backend_memory *memory;
	int count = 0, error;

	if (setrlimit(RLIMIT_NOFILE, &files))
		test_skip("the hard limit on descriptors is too low");
	setenv("HEDDLE_CPU_VRAM", "16G", 1);
	rig_open();
	for (; count < 2 * FD_SETSIZE; count++)
		OK(rig.ops->memory_alloc(rig.device, BACKEND_VRAM, 2 * MiB, NULL, &memory));
	CHECK(dup(STDOUT_FILENO) < FD_SETSIZE);
	while (!(error = rig.ops->memory_alloc(rig.device, BACKEND_VRAM, 2 * MiB, NULL, &memory)))
		count++;
	CHECK(error == -ENOMEM && count < 4 * FD_SETSIZE);
}

TEST(settings_are_checked)
{
	const struct backend *ops = backend_choose("cpu");
	static const char *const bad[] = { "lots", "-1", "1", "8MB", "99999999999999999999G" };
	struct backend_device *device;

	setenv("HEDDLE_CPU_DEVICES", "3", 1);
	CHECK_EQ(ops->count(), 3);
	OK(ops->open(2, &device));
	CHECK_EQ(ops->open(3, &device), -ENODEV);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		setenv("HEDDLE_CPU_VRAM", bad[i], 1);
		CHECK_EQ(ops->open(0, &device), -EINVAL);
		CHECK(strstr(diag_get(), "HEDDLE_CPU_VRAM"));
	}
}

TEST(memory_is_reached_only_while_bound)
{
	struct backend_channel *channel = rig_start(BACKEND_COPY_IN);
	const u64 address = 0x7e0000000000;
	struct backend_memory *vram, *file;
	struct backend_fault fault;
	int fd = memfd_create("test", 0);
	char *view = reserve(2 * MiB);

	CHECK_EQ(pwrite(fd, "imported", 8, 8 * KiB - 8), 8);
	CHECK_EQ(rig.ops->memory_import(rig.device, fd, 4 * KiB, 8 * KiB, &file), -EINVAL);
	OK(rig.ops->memory_import(rig.device, fd, 4 * KiB, 4 * KiB, &file));
	close(fd);
	OK(rig.ops->memory_alloc(rig.device, BACKEND_VRAM, 4 * MiB, NULL, &vram));
	OK(rig.ops->memory_map(vram, 2 * MiB, 2 * MiB, view));
	OK(rig.ops->bind(rig.space, address, vram, 2 * MiB, 2 * MiB, 0));
	OK(rig.ops->bind(rig.space, RIG_UNBOUND, file, 0, 4 * KiB, 0));
	CHECK_EQ(rig.ops->bind(rig.space, address + MiB, file, 0, 4 * KiB, 0), -EEXIST);
	CHECK_EQ(rig.ops->bind(rig.space, 0, file, 0, 4 * KiB, 0), -EINVAL);
	CHECK_EQ(rig.ops->bind(rig.space, address + GiB, file, 0, 8 * KiB, 0), -EINVAL);
	CHECK_EQ(rig.ops->unbind(rig.space, address, vram, MiB), -EINVAL);
	push_copy(address, RIG_UNBOUND + 4 * KiB - 8, 8);
	finish(channel);
	CHECK(!strcmp(view, "imported"));

	OK(rig.ops->unbind(rig.space, address, vram, 2 * MiB));
	push_copy(RIG_DATA, address + 1, 1);
	fault = outcome(channel);
	CHECK_EQ(fault.kind, BACKEND_FAULT_ADDRESS);
	CHECK_EQ(fault.address, address + 1);
}

static volatile sig_atomic_t child_signals;

static void count_signal(int number __unused)
{
	child_signals++;
}

TEST(the_owner_sees_no_child_and_keeps_no_descriptor)
{
	size_t before = count_fds();

	signal(SIGCHLD, count_signal);
	for (int i = 0; i < 20; i++) {
		finish(rig_start(BACKEND_COMPUTE));
		CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
		rig_close();
	}
	CHECK_EQ(child_signals, 0);
	CHECK_EQ(count_fds(), before);
}

TEST(the_sandbox_is_confined_and_inherits_nothing)
{
	int ends[2];
	char byte;

	CHECK(!pipe2(ends, O_NONBLOCK));
	rig_open();
	close(ends[1]);
	CHECK_EQ(read(ends[0], &byte, 1), 0);
	CHECK_EQ(sum_of("Seccomp_filters:", "/proc/%d/status", sandbox_of(getpid())),
		 sum_of("Seccomp_filters:", "/proc/%d/status", getpid()) + 1);
}

TEST(an_idle_device_does_not_run)
{
	struct backend_channel *channel = rig_start(BACKEND_COPY_IN);
	pid_t sandbox = sandbox_of(getpid());
	long run_ns, before = 0;
	int tries = 0;

	push_copy(RIG_DATA, RIG_DATA + MiB, MiB);
	finish(channel);
	/* The first figure of schedstat is the time that a thread has run. */
	while ((run_ns = sum_of("", "/proc/%d/task/*/schedstat", sandbox)) != before) {
		CHECK(++tries < 100);
		before = run_ns;
		usleep(100000);
	}
	CHECK(run_ns);
}

static void *open_in_thread(void *argument)
{
	rig_open();
	return argument;
}

TEST(a_space_outlasts_its_thread_and_a_forked_child)
{
	size_t before = count_fds();
	pthread_t thread;
	int status;

	CHECK(!pthread_create(&thread, NULL, open_in_thread, NULL) && !pthread_join(thread, NULL));
	if (!fork()) {
		rig.ops->abandon(rig.device);
		CHECK_EQ(count_fds(), before);
		CHECK(msync(rig.cpu, 4 * KiB, MS_ASYNC) && errno == ENOMEM);
		finish(rig_start(BACKEND_COMPUTE));
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	finish(open_channel(rig.group, BACKEND_COMPUTE));
}

TEST(the_sandbox_dies_with_its_owner_though_a_child_holds_the_socket)
{
	int ready[2], done[2], sandbox;
	pid_t owner;
	char byte;

	CHECK(!pipe(ready) && !pipe(done));
	owner = fork();
	if (!owner) {
		close(done[1]);
		rig_open();
		if (fork())
			CHECK_EQ(write(ready[1], "", 1), 1);
		_exit(read(done[0], &byte, 1));
	}
	close(ready[1]);
	CHECK_EQ(read(ready[0], &byte, 1), 1);
	sandbox = syscall(SYS_pidfd_open, sandbox_of(owner), 0);
	CHECK(sandbox >= 0 && !ends_within(sandbox, 0));
	kill(owner, SIGKILL);
	CHECK(ends_within(sandbox, 60000));
}

TEST(a_killed_device_is_reported_as_lost)
{
	for (int i = 0; i < 2; i++) {
		struct backend_channel *channel = rig_start(BACKEND_COMPUTE);
		struct backend_group *group;
		struct backend_fault fault;

		push_acquire(semaphore(1), 1);
		kick(channel);
		kill(i ? sandbox_of(getpid()) : supervisor_of(getpid()), SIGKILL);
		CHECK(!reaches(rig.group, semaphore(1), 1, &fault));
		CHECK_EQ(fault.kind, BACKEND_FAULT_LOST);
		CHECK_EQ(rig.ops->kick(channel, NULL, 0), -ENODEV);
		CHECK_EQ(rig.ops->group_open(rig.space, &group), -ENODEV);
		rig_close();
	}
}
