// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

/* Through BAR1, a ring of the doorbell takes the same path as the writes that it announces. */
static int map_doorbell(struct nv_device *device)
{
	struct rm_doorbell_params params = { .through_bar1 = true };
	struct rm *rm = &device->rm;
	u32 handle;
	int err;

	err = rm_alloc(rm, rm->subdevice, device->generation->doorbell_class, &params, &handle);
	if (err)
		return err;
	return rm_map(rm, RM_MAPPING_DOORBELL, handle, 0, device->generation->doorbell_size,
		      &device->doorbell_page);
}

static int nv_device_open(unsigned int index, struct backend_device **result)
{
	struct nv_device *device = calloc(1, sizeof(*device));
	struct rm_card card;
	int fd, err;

	if (!device)
		return diag(-ENOMEM, "out of memory");
	fd = nv_card_find(index, &card);
	err = fd < 0 ? fd : rm_open(&device->rm, fd, &card);
	if (err)
		goto free_device;
	err = nv_info_read(device, &card) ?: map_doorbell(device);
	if (err)
		goto close_rm;
	device->base.ops = &nvidia_backend;
	pthread_mutex_init(&device->lock, NULL);
	list_init(&device->spaces);
	list_init(&device->groups);
	*result = &device->base;
	return 0;

close_rm:
	rm_close(&device->rm);
free_device:
	free(device);
	return diag(err, "%s. Set HEDDLE_DEVICE=cpu to use the software GPU", diag_get());
}

static void nv_device_close(struct backend_device *base)
{
	struct nv_device *device = NV(device, base);

	munmap(device->doorbell_page, device->generation->doorbell_size);
	/* A child that never abandoned the device would otherwise keep the client alive. */
	rm_free(&device->rm, device->rm.client, device->rm.client);
	rm_close(&device->rm);
	pthread_mutex_destroy(&device->lock);
	free(device);
}

/* The lock may belong to a thread that the child does not have. */
static void nv_device_abandon(struct backend_device *base)
{
	struct nv_device *device = NV(device, base);

	list_for_each(struct nv_group, group, &device->groups, link)
		if (group->event_fd >= 0)
			close(group->event_fd);
	list_for_each(struct nv_space, space, &device->spaces, link)
		if (space->uvm.rm)
			uvm_abandon(&space->uvm);
	rm_close(&device->rm);
}

const struct backend nvidia_backend = {
	.name = "nvidia",
	.count = nv_card_count,
	.open = nv_device_open,
	.close = nv_device_close,
	.abandon = nv_device_abandon,
	.vram_free = nv_info_vram_free,
	.memory_alloc = nv_memory_alloc,
	.memory_import = backend_import_by_pinning,
	.memory_pin = nv_memory_pin,
	.memory_map = nv_memory_map,
	.memory_export = nv_memory_export,
	.memory_attach = nv_memory_attach,
	.memory_free = nv_memory_free,
	.space_create = nv_space_create,
	.space_destroy = nv_space_destroy,
	.bind = nv_space_bind,
	.unbind = nv_space_unbind,
	.space_create_paged = nv_space_create_paged,
	.paged_map = nv_space_map_paged,
	.paged_move = nv_space_move_paged,
	.paged_advise = nv_space_advise_paged,
	.group_open = nv_group_open,
	.group_close = nv_group_close,
	.group_arm = nv_group_arm,
	.group_fault = nv_group_fault,
	.channel_open = nv_channel_open,
	.kick = nv_channel_kick,
};
