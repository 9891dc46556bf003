// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

/* Clear of RM's own buffers, and of any 32-bit index from a null pointer. */
#define RINGS_START (BACKEND_FIRMWARE_BASE - 8 * GiB)

/* Give the group the lowest page for its rings that no other group has. */
static void join_device(struct nv_device *device, struct nv_group *group)
{
	struct list *before = &device->groups;

	group->rings.address = RINGS_START;
	pthread_mutex_lock(&device->lock);
	list_for_each(struct nv_group, other, &device->groups, link) {
		if (other->rings.address != group->rings.address) {
			before = &other->link;
			break;
		}
		group->rings.address += BACKEND_VRAM_PAGE;
	}
	list_append(before, &group->link);
	pthread_mutex_unlock(&device->lock);
}

static int create_rings(struct rm *rm, struct nv_group *group)
{
	int err = rm_alloc_vram(rm, BACKEND_VRAM_PAGE, &group->rings.handle);

	if (err)
		return err;
	err = rm_map(rm, RM_MAPPING_VRAM, group->rings.handle, 0, BACKEND_VRAM_PAGE,
		     &group->rings.cpu);
	if (err)
		return err;
	err = nv_space_bind_handle(NV(space, group->base.space), group->rings.address,
				   group->rings.handle, BACKEND_VRAM, 0, BACKEND_VRAM_PAGE, 0);
	group->rings.bound = !err;
	return err;
}

static int create_notifier(struct rm *rm, struct nv_group *group)
{
	int err = rm_alloc_notifier(rm, &group->notifier_handle);
	void *page = NULL;

	if (err)
		return err;
	err = rm_map(rm, RM_MAPPING_SYSTEM, group->notifier_handle, 0, BACKEND_HOST_PAGE, &page);
	group->notifier = page;
	return err;
}

int nv_group_open(struct backend_space *space, struct backend_group **result)
{
	struct nv_group *group = aligned_alloc(alignof(struct nv_group), sizeof(*group));
	struct nv_device *device = NV(device, space->device);
	int err;

	if (!group)
		return diag(-ENOMEM, "out of memory");
	memset(group, 0, sizeof(*group));
	group->base.space = space;
	group->event_fd = -1;
	join_device(device, group);
	err = create_rings(&device->rm, group) ?: create_notifier(&device->rm, group);
	if (err)
		nv_group_close(&group->base);
	else
		*result = &group->base;
	return err;
}

/* Freeing a TSG preempts it, which waits for the blocks that are running and starts no more. */
void nv_group_close(struct backend_group *base)
{
	struct nv_group *group = NV(group, base);
	struct nv_device *device = nv_group_device(group);
	struct uvm *uvm = nv_group_uvm(group);
	struct rm *rm = &device->rm;

	for (unsigned int i = 0; uvm && i < group->channel_count; i++)
		uvm_remove_channel(uvm, group->channels[i].handle);
	for (int engine = 0; engine < BACKEND_ENGINES; engine++)
		rm_free(rm, rm->device, group->tsgs[engine]);
	rm_free(rm, rm->subdevice, group->event);
	if (group->notifier)
		munmap((void *)group->notifier, BACKEND_HOST_PAGE);
	rm_free(rm, rm->device, group->notifier_handle);
	if (group->rings.cpu)
		munmap(group->rings.cpu, BACKEND_VRAM_PAGE);
	/* RM unbinds what it frees, but UVM keeps a reference. */
	if (uvm && group->rings.bound)
		uvm_unbind(uvm, group->rings.address, BACKEND_VRAM_PAGE);
	rm_free(rm, rm->device, group->rings.handle);

	pthread_mutex_lock(&device->lock);
	list_remove(&group->link);
	pthread_mutex_unlock(&device->lock);
	if (group->event_fd >= 0)
		close(group->event_fd);
	free(group);
}

/* The event stays armed, and poll() clears it. Most programs never sleep, and never make it. */
int nv_group_arm(struct backend_group *base, int *fd)
{
	struct nv_group *group = NV(group, base);
	int err = 0;

	if (group->event_fd < 0)
		err = rm_open_event(&nv_group_device(group)->rm, &group->event_fd, &group->event);
	*fd = group->event_fd;
	return err;
}
