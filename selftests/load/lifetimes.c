// SPDX-License-Identifier: MIT
/* Nothing grows over many contexts or many recoveries, in this process or in the device's. */
#include <glob.h>
#include <malloc.h>
#include <stdio.h>

#include "selftests/api/fixture.h"

enum {
	WARM_UP = 50,
	ROUNDS = 1000
};

struct usage {
	size_t descriptors, mappings, resident;
};

static size_t count_matches(const char *format, const char *process)
{
	char pattern[64];
	size_t count;
	glob_t found;

	snprintf(pattern, sizeof(pattern), format, process);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

static void add_process(struct usage *usage, const char *process)
{
	char path[64], line[512];
	FILE *file;

	usage->descriptors += count_matches("%s/fd/*", process);
	snprintf(path, sizeof(path), "%s/smaps", process);
	file = fopen(path, "r");
	while (file && fgets(line, sizeof(line), file)) {
		if (has_prefix(line, "Rss:"))
			usage->resident += strtoul(strchr(line, ':') + 1, NULL, 10) * KiB;
		usage->mappings += has_prefix(line, "VmFlags:");
	}
	if (file)
		fclose(file);
}

/* The software GPU's processes are not this one's children, but they stay in its group. */
static struct usage measure(void)
{
	struct usage usage = { 0 };
	glob_t processes;

	malloc_trim(0);
	CHECK(!glob("/proc/[0-9]*", 0, NULL, &processes));
	for (size_t i = 0; i < processes.gl_pathc; i++)
		if (getpgid(strtol(processes.gl_pathv[i] + strlen("/proc/"), NULL, 10)) == getpid())
			add_process(&usage, processes.gl_pathv[i]);
	globfree(&processes);
	return usage;
}

static void check_flat(void (*round)(void))
{
	struct usage before, after;

	for (int i = 0; i < WARM_UP; i++)
		round();
	before = measure();
	for (int i = 0; i < ROUNDS; i++)
		round();
	after = measure();
	printf("# descriptors %zu -> %zu, mappings %zu -> %zu, memory %zu -> %zu\n",
	       before.descriptors, after.descriptors, before.mappings, after.mappings,
	       before.resident, after.resident);
	/* A process may be on its way out, but that is far less than one thing for each round. */
	CHECK(after.descriptors <= before.descriptors + 20);
	CHECK(after.mappings <= before.mappings + 100);
	CHECK(after.resident <= before.resident + 2 * MiB);
}

static void use_software_gpu(void)
{
	CHECK(!setpgid(0, 0));
	setenv("HEDDLE_DEVICE", "cpu", 1);
}

static void live_once(void)
{
	gpu_stream *other;
	u32 *data;

	start();
	other = new_stream(0);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	sem_post(block(other));
	step(other, data, 3);
	OK(gpu_event_record(new_event(GPU_EVENT_TIMED), other));
	CHECK_EQ(read_word(other, data), 3);
	OK(gpu_context_destroy(context));
}

TEST(a_thousand_contexts)
{
	use_software_gpu();
	check_flat(live_once);
}

static u32 *kept, kept_model;

static void fault_and_recover(void)
{
	step(stream, kept, 1);
	kept_model = stepped(kept_model, 1);
	CHECK_EQ(read_word(stream, kept), kept_model);
	step(stream, (u32 *)4096, 0);
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_ADDRESS);
	OK(gpu_context_recover(context));
}

TEST(a_thousand_recoveries)
{
	use_software_gpu();
	start();
	kept = new_memory(GPU_MEMORY_DEVICE, 4);
	check_flat(fault_and_recover);
}
