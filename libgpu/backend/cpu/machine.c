// SPDX-License-Identifier: MIT
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/backend/cpu/cpu.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The first line of a file that begins with @prefix, without either. */
static bool read_line(const char *path, const char *prefix, char *text, size_t size)
{
	FILE *file = fopen(path, "re");
	bool found = false;

	if (!file)
		return false;
	while (!found && fgets(text, size, file))
		found = has_prefix(text, prefix);
	fclose(file);
	if (found) {
		text[strcspn(text, "\n")] = '\0';
		memmove(text, text + strlen(prefix), strlen(text) - strlen(prefix) + 1);
	}
	return found;
}

/*
 * The least of @limit and what a file allows in this process's cgroup and those above it. The
 * file holds "max", a number, or a quota and its period.
 */
static u64 cgroup_limit(const char *name, u64 limit)
{
	char group[PATH_MAX] = "", path[2 * PATH_MAX], text[64], *end, *slash;

	if (!read_line("/proc/self/cgroup", "0::", group, sizeof(group)))
		return limit;
	do {
		snprintf(path, sizeof(path), CGROUP_ROOT "%s/%s", group, name);
		if (read_line(path, "", text, sizeof(text))) {
			u64 value = strtoull(text, &end, 10), period = strtoull(end, NULL, 10);

			if (value)
				limit = min_u64(limit, div_round_up(value, period ?: 1));
		}
		slash = strrchr(group, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return limit;
}

unsigned int cpu_machine_cores(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return cgroup_limit("cpu.max", CPU_MAX_CORES);
	return cgroup_limit("cpu.max", CPU_COUNT(&allowed));
}

u64 cpu_machine_memory(void)
{
	return cgroup_limit("memory.max", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

void cpu_machine_describe(struct backend_info *info)
{
	snprintf(info->driver, sizeof(info->driver), "%u cores", info->sm_count);
	info->clock_khz = 1000000; /* the clock registers count nanoseconds */
	/* Programs divide by it, and the true figure is not known. */
	info->memory_clock_khz = info->clock_khz;
	info->l2_size = max_u64(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 * KiB);
}
