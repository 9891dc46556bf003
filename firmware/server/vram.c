// SPDX-License-Identifier: MIT
/*
 * The guest's VRAM is a range of offsets, as long as its cap, that its driver allocates from. Each
 * extent that it acquires is a new object of the backend. So it is zero, whoever had it last, and
 * what the guest does not use stays free for the host and for other guests.
 */
#include <errno.h>
#include <stdlib.h>

#include "firmware/server/device.h"

static bool is_in_vram(const struct device *device, const struct heddle_pci_extent *extent)
{
	return range_is_pages(extent->start, extent->size, HEDDLE_VRAM_PAGE, device->options.vram);
}

struct vram_extent *vram_find(struct device *device, const struct heddle_pci_extent *part)
{
	struct range *range;

	if (!is_in_vram(device, part))
		return NULL;
	range = range_find(&device->vram, part->start, 1);
	if (!range || !range_fits(part->start - range->start, part->size, range->size))
		return NULL;
	return container_of(range, struct vram_extent, range);
}

static void release(struct device *device, struct vram_extent *extent)
{
	range_remove(&device->vram, &extent->range);
	if (extent->memory)
		device->ops->memory_free(extent->memory);
	free(extent);
}

static int acquire(struct device *device, const struct heddle_pci_extent *wanted)
{
	struct backend_memory *memory;
	struct vram_extent *extent;
	int error;

	if (!is_in_vram(device, wanted) || range_find(&device->vram, wanted->start, wanted->size))
		return -EINVAL;
	extent = malloc(sizeof(*extent));
	if (!extent)
		return -ENOMEM;
	*extent = (struct vram_extent){ .range = { wanted->start, wanted->size } };
	error = range_insert(&device->vram, &extent->range);
	if (error) {
		free(extent);
		return error;
	}
	error = device->ops->memory_alloc(device->gpu, BACKEND_VRAM, wanted->size, NULL, &memory);
	if (error)
		release(device, extent);
	else
		extent->memory = memory;
	return error;
}

int vram_acquire(struct device *device, const struct command *command)
{
	for (u32 i = 0; i < command->is.extent_count; i++) {
		int error = acquire(device, &command->extents[i]);

		if (error) {
			while (i--)
				release(device, vram_find(device, &command->extents[i]));
			return error;
		}
	}
	return 0;
}

int vram_release(struct device *device, const struct command *command)
{
	struct vram_extent *found[HEDDLE_PCI_MAX_EXTENTS];
	u32 count = command->is.extent_count;

	for (u32 i = 0; i < count; i++) {
		found[i] = vram_find(device, &command->extents[i]);
		if (!found[i] || found[i]->range.size != command->extents[i].size ||
		    found[i]->bindings)
			return -EINVAL;
		for (u32 earlier = 0; earlier < i; earlier++)
			if (found[earlier] == found[i])
				return -EINVAL;
	}
	for (u32 i = 0; i < count; i++)
		release(device, found[i]);
	return 0;
}

void vram_release_all(struct device *device)
{
	struct range *range;

	while ((range = range_any(&device->vram)))
		release(device, container_of(range, struct vram_extent, range));
}
