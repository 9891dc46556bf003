// SPDX-License-Identifier: MIT
/* heddle.ko, by DRM's usage keys: see the kernel's Documentation/gpu/drm-usage-stats.rst. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/heddle/heddle.h"
#include "tools/heddle/top.h"

struct scan {
	struct sample *sample;
	char slot[32];
	u64 *clients;
	size_t count;
};

static u64 read_number(const char *info, const char *key)
{
	char *unit;
	u64 number = strtoull(info_value(info, key), &unit, 10);

	return number * (has_prefix(unit, " KiB") ? KiB : has_prefix(unit, " MiB") ? MiB : 1);
}

static void visit(const struct descriptor *descriptor, void *data)
{
	struct scan *scan = data;
	struct usage *usage;
	char info[2048];
	u64 client;

	if (!has_prefix(descriptor->target, "/dev/dri/"))
		return;
	descriptor_info(descriptor, info, sizeof(info));
	if (!has_prefix(info_value(info, "drm-pdev"), scan->slot))
		return;
	/* One open file may have several descriptors. */
	client = read_number(info, "drm-client-id");
	for (size_t i = 0; i < scan->count; i++)
		if (scan->clients[i] == client)
			return;
	APPEND(scan->clients, scan->count) = client;

	usage = sample_user(scan->sample, descriptor->pid, (struct usage){ .busy = UNKNOWN });
	usage->memory += read_number(info, "drm-total-vram");
	usage->host_memory +=
		read_number(info, "drm-total-system") + read_number(info, "drm-total-pinned");
	usage->busy_ns += read_number(info, "drm-engine-compute");
}

void top_sample_drm(struct backend_device *device, struct sample *sample)
{
	const struct backend_info *info = &device->info;
	struct scan scan = { .sample = sample };
	u64 free_bytes;

	snprintf(scan.slot, sizeof(scan.slot), "%04x:%02x:%02x.%x\n", info->pci.domain,
		 info->pci.bus, info->pci.device, info->pci.function);
	for_each_descriptor(visit, &scan);
	free(scan.clients);
	if (!device->ops->vram_free(device, &free_bytes))
		sample->total.memory = info->vram_size - free_bytes;
}
