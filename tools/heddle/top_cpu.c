// SPDX-License-Identifier: MIT
/*
 * The software GPU. A program holds a memfd for each of its memory objects, and a pidfd for each
 * of its address spaces' supervisors, whose child runs its kernels.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libgpu/backend/cpu/protocol.h"
#include "tools/heddle/top.h"

static const struct usage blank = { .busy = UNKNOWN };

static u64 cpu_time_ns(pid_t pid)
{
	unsigned long user = 0, system = 0;
	char stat[1024];
	const char *fields;

	process_read(pid, "stat", stat, sizeof(stat));
	fields = strrchr(stat, ')');
	if (fields)
		sscanf(fields, ") %*c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu %lu", &user,
		       &system);
	return (user + system) * (1000000000 / sysconf(_SC_CLK_TCK));
}

/* The sandbox is the first child of the supervisor's first thread. */
static u64 sandbox_time_ns(pid_t supervisor)
{
	char name[48], children[32];

	snprintf(name, sizeof(name), "task/%d/children", supervisor);
	process_read(supervisor, name, children, sizeof(children));
	return cpu_time_ns(atoi(children));
}

static bool is_called(pid_t pid, const char *name)
{
	char found[32];

	process_read(pid, "comm", found, sizeof(found));
	return has_prefix(found, name) && found[strlen(name)] == '\n';
}

static void visit(const struct descriptor *descriptor, void *sample)
{
	bool vram = has_prefix(descriptor->target, "/memfd:heddle-vram ");
	struct stat status;
	struct usage *usage;
	pid_t supervisor;
	char info[512];

	if (vram || has_prefix(descriptor->target, "/memfd:heddle-host ")) {
		if (stat(descriptor->path, &status) || is_called(descriptor->pid, "heddle-sandbox"))
			return;
		usage = sample_user(sample, descriptor->pid, blank);
		*(vram ? &usage->memory : &usage->host_memory) += status.st_size;
	} else if (strstr(descriptor->target, "pidfd")) {
		descriptor_info(descriptor, info, sizeof(info));
		supervisor = atoi(info_value(info, "Pid"));
		if (is_called(supervisor, CPU_PROGRAM))
			sample_user(sample, descriptor->pid, blank)->busy_ns +=
				sandbox_time_ns(supervisor);
	}
}

void top_sample_cpu(struct backend_device *device, struct sample *sample)
{
	for_each_descriptor(visit, sample);
	sample->total.memory = 0;
	for (size_t i = 0; i < sample->count; i++) {
		sample->users[i].usage.busy_ns /= device->info.sm_count;
		sample->total.memory += sample->users[i].usage.memory;
	}
}
