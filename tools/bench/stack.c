// SPDX-License-Identifier: MIT
#include "tools/bench/stack.h"

#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"

const char *stack_name(enum stack stack)
{
	return stack == STACK_NVIDIA ? "NVIDIA" : "Heddle";
}

static void find(const char *name, char path[PATH_MAX])
{
	if (install_path(name, path))
		errx(1, "%s", diag_get());
}

static void prefer_heddle(void)
{
	const char *old = getenv("LD_LIBRARY_PATH");
	char folder[PATH_MAX], *path;

	find("", folder);
	if (asprintf(&path, "%s%s%s", folder, old && *old ? ":" : "", old ?: "") < 0)
		err(1, "asprintf");
	setenv("LD_LIBRARY_PATH", path, true);
}

/* ocl-icd reads the first variable, and Khronos' loader the second. */
static void choose_opencl(const char *library)
{
	setenv("OCL_ICD_VENDORS", library, true);
	setenv("OCL_ICD_FILENAMES", library, true);
}

static void exec_workload(const struct run *run, const char *api, const struct job *jobs,
			  unsigned int count, int link)
{
	const char **arguments = calloc(count + 3, sizeof(*arguments));
	char name[32], program[PATH_MAX];

	if (!arguments)
		err(1, "calloc");
	snprintf(name, sizeof(name), "heddle-bench-%s", api);
	find(name, program);
	arguments[0] = program;
	arguments[1] = run->small ? "small" : "full";
	for (unsigned int i = 0; i < count; i++)
		arguments[2 + i] = jobs[i].row;
	if (run->stack == STACK_HEDDLE)
		prefer_heddle();
	choose_opencl(run->stack == STACK_HEDDLE ? "libheddle-opencl.so.1" :
						   "libnvidia-opencl.so.1");
	dup2(link, STDIN_FILENO);
	dup2(link, STDOUT_FILENO);
	if (run->quiet)
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
	execv(program, (char **)arguments);
	err(1, "cannot run %s", program);
}

static double free_vram_mib(struct backend_device *observer)
{
	u64 bytes;

	if (!observer || observer->ops->vram_free(observer, &bytes))
		return NAN;
	return (double)bytes / MiB;
}

static double resident_mib(pid_t pid)
{
	char path[32], line[128];
	double kib = NAN;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = fopen(path, "re");
	if (!status)
		return NAN;
	while (fgets(line, sizeof(line), status))
		sscanf(line, "VmRSS: %lf", &kib);
	fclose(status);
	return kib / KiB;
}

/* Heddle's libraries are those in its folder. A second copy of Heddle gives itself away too. */
static void check_library(enum stack stack, const char *path)
{
	char folder[PATH_MAX];
	bool heddle;

	find("", folder);
	heddle = !strncmp(path, folder, strlen(folder)) || strstr(path, "/libgpu.so");
	if (heddle != (stack == STACK_HEDDLE))
		errx(1, "the run on %s's stack loaded %s: see LD_LIBRARY_PATH and LD_PRELOAD",
		     stack_name(stack), path);
}

unsigned int stack_run(struct run *run, const char *api, struct job *jobs, unsigned int count)
{
	double vram_before = free_vram_mib(run->observer);
	unsigned int done = 0, libraries = 0;
	char line[PATH_MAX + 16];
	int link[2], status;
	FILE *output;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link))
		err(1, "socketpair");
	fflush(stdout);
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid)
		exec_workload(run, api, jobs, count, link[1]);
	close(link[1]);
	output = fdopen(link[0], "r");
	if (!output)
		err(1, "fdopen");
	while (fgets(line, sizeof(line), output)) {
		line[strcspn(line, "\n")] = '\0';
		if (!strcmp(line, "idle")) {
			run->vram_mib = vram_before - free_vram_mib(run->observer);
			run->resident_mib = resident_mib(pid);
			send(link[0], "", 1, MSG_NOSIGNAL);
		} else if (!strncmp(line, "library ", strlen("library "))) {
			check_library(run->stack, line + strlen("library "));
			libraries++;
		} else if (done < count && sscanf(line, "value %lf", &jobs[done].value) == 1) {
			done++;
		} else {
			sscanf(line, "device %32s %63[^\n]", run->uuid, run->device);
		}
	}
	fclose(output);
	waitpid(pid, &status, 0);
	/* Values count only from a process that named its driver, and ended well. */
	if (!libraries)
		done = 0;
	else if (status && done == count)
		done--;
	if (done < count && !run->quiet)
		warnx("%s failed on %s's %s API%s%s", jobs[done].row, stack_name(run->stack), api,
		      WIFSIGNALED(status) ? ": " : "",
		      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
	return done;
}
