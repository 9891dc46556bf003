// SPDX-License-Identifier: MIT
/*
 * NVIDIA's kernel driver knows the memory of every process, on Heddle or not. Its firmware samples
 * the compute engine several times a second: how busy it was, and whose work it had just then.
 */
#include <stdlib.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "tools/heddle/heddle.h"
#include "tools/heddle/top.h"

/* Samples this much older than the newest are left out. */
#define WINDOW_NS 1000000000

static const struct usage blank = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };

static void read_memory(struct nv_device *device, struct sample *sample)
{
	struct rm_pids pids = { .class = device->generation->compute_class };
	struct rm_pid_memory memory = { 0 };
	struct rm *rm = &device->rm;

	if (rm_control(rm, rm->subdevice, RM_GET_PIDS, &pids, sizeof(pids)))
		return;
	memory.count = min_u64(pids.count, ARRAY_SIZE(memory.processes));
	for (u32 i = 0; i < memory.count; i++) {
		memory.processes[i].pid = pids.pids[i];
		sample_user(sample, pids.pids[i], blank);
	}
	if (!memory.count ||
	    rm_control(rm, rm->subdevice, RM_GET_PID_MEMORY, &memory, sizeof(memory)))
		return;
	for (size_t i = 0; i < sample->count; i++)
		if (!memory.processes[i].status)
			sample->users[i].usage.memory = memory.processes[i].private_bytes +
							memory.processes[i].shared_bytes;
}

/* In thousandths, for all processes if @pid is 0. */
static u64 mean_load(const struct rm_loads *loads, u32 pid)
{
	u64 newest = 0, sum = 0, count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(loads->samples); i++)
		newest = max_u64(newest, loads->samples[i].time);
	for (size_t i = 0; i < ARRAY_SIZE(loads->samples); i++) {
		const struct rm_load *load = &loads->samples[i].compute;

		if (!loads->samples[i].time || newest - loads->samples[i].time >= WINDOW_NS)
			continue;
		count++;
		sum += !pid || load->pid == pid ? load->busy : 0;
	}
	return count ? sum * 1000 / RM_FULL_LOAD / count : UNKNOWN;
}

void top_sample_nvidia(struct backend_device *base, struct sample *sample)
{
	struct rm_loads *loads = need(calloc(1, sizeof(*loads)));
	struct nv_device *device = NV(device, base);
	u64 free_bytes;

	if (!base->ops->vram_free(base, &free_bytes))
		sample->total.memory = base->info.vram_size - free_bytes;
	read_memory(device, sample);
	sample->total.busy = UNKNOWN;
	loads->type = RM_LOAD_SAMPLES;
	loads->size = sizeof(loads->samples);
	if (!rm_control(&device->rm, device->rm.subdevice, RM_GET_LOADS, loads, sizeof(*loads))) {
		sample->total.busy = mean_load(loads, 0);
		for (size_t i = 0; i < sample->count; i++)
			sample->users[i].usage.busy = mean_load(loads, sample->users[i].pid);
	}
	free(loads);
}
