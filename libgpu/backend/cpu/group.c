// SPDX-License-Identifier: MIT
/* A group is a few shared pages. Opening a channel in it, and a kick, only write to those. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "libgpu/backend/cpu/cpu.h"
#include "libgpu/util/diag.h"

struct cpu_channel {
	struct backend_channel base;
	struct cpu_ring *ring;
	u32 put;
};

struct cpu_group {
	struct backend_group base;
	struct cpu_group_page *page;
	int eventfd;
	u32 channel_count;
	struct cpu_channel channels[CPU_MAX_CHANNELS];
};

static struct cpu_group *cpu_group(struct backend_group *group)
{
	return container_of(group, struct cpu_group, base);
}

/* The name must not tell the sandbox an address in this process. */
static u64 group_name(const struct cpu_group *group)
{
	return group->eventfd;
}

int cpu_group_open(struct backend_space *space, struct backend_group **result)
{
	struct backend_device *device = space->device;
	struct cpu_group *group = calloc(1, sizeof(*group));
	struct cpu_request request = { .verb = CPU_GROUP_OPEN };
	int memfd, error;
	void *page;

	if (!group)
		return diag(-ENOMEM, "out of memory");
	group->base.space = space;
	error = group->eventfd =
		cpu_fd_hold(device, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd");
	if (error < 0)
		goto free_group;
	error = memfd = cpu_pages_create(device, sizeof(*group->page), &page);
	if (error < 0)
		goto close_eventfd;
	group->page = page;
	request.group = group_name(group);
	error = cpu_space_request(cpu_space(space), &request, (int[]){ memfd, group->eventfd }, 2);
	cpu_fd_close(device, memfd);
	if (error)
		goto unmap;
	*result = &group->base;
	return 0;

unmap:
	munmap(group->page, sizeof(*group->page));
close_eventfd:
	cpu_fd_close(device, group->eventfd);
free_group:
	free(group);
	return error;
}

void cpu_group_close(struct backend_group *base)
{
	struct cpu_group *group = cpu_group(base);
	struct cpu_request request = { .verb = CPU_GROUP_CLOSE, .group = group_name(group) };

	/* This fails only by losing the space, which stops the group too. */
	cpu_space_request(cpu_space(base->space), &request, NULL, 0);
	munmap(group->page, sizeof(*group->page));
	cpu_fd_close(base->space->device, group->eventfd);
	free(group);
}

int cpu_group_arm(struct backend_group *base, int *fd)
{
	struct cpu_group *group = cpu_group(base);
	eventfd_t count;

	eventfd_read(group->eventfd, &count);
	group->page->armed = true;
	*fd = group->eventfd;
	return 0;
}

bool cpu_group_fault(struct backend_group *base, struct backend_fault *fault)
{
	struct cpu_group_page *page = cpu_group(base)->page;

	if (page->faulted) {
		*fault = *(volatile struct backend_fault *)&page->fault;
		if (fault->kind > BACKEND_FAULT_NONE && fault->kind <= BACKEND_FAULT_LOST)
			return true;
	} else if (!cpu_space_lost(cpu_space(base->space))) {
		return false;
	}
	*fault = (struct backend_fault){ .kind = BACKEND_FAULT_LOST };
	return true;
}

int cpu_channel_open(struct backend_group *base, enum backend_engine engine,
		     struct backend_channel **result)
{
	struct cpu_group *group = cpu_group(base);
	struct cpu_channel *channel;

	if (engine >= BACKEND_ENGINES)
		return diag(-EINVAL, "there is no engine %u", engine);
	if (group->channel_count == CPU_MAX_CHANNELS)
		return diag(-ENOMEM, "a group has at most %d channels", CPU_MAX_CHANNELS);
	channel = &group->channels[group->channel_count];
	channel->base.group = base;
	channel->ring = &group->page->rings[group->channel_count];
	channel->ring->engine = engine;
	group->page->channel_count = ++group->channel_count;
	*result = &channel->base;
	return 0;
}

int cpu_kick(struct backend_channel *base, const u64 *entries, unsigned int count)
{
	struct cpu_channel *channel = container_of(base, struct cpu_channel, base);
	struct cpu_space *space = cpu_space(base->group->space);
	struct cpu_doorbell *doorbell = space->doorbell;

	if (space->lost)
		return diag(-ENODEV, "the software GPU's process has ended");
	for (unsigned int i = 0; i < count; i++)
		channel->ring->entries[channel->put++ % CPU_RING_SLOTS] = entries[i];
	/* The caller may have used streaming stores, which a release does not order. */
	device_write_barrier();
	atomic_store_explicit(&channel->ring->put, channel->put, memory_order_release);
	atomic_store_explicit(&doorbell->cpu, sched_getcpu(), memory_order_relaxed);
	doorbell->kicks++;
	if (doorbell->armed && atomic_exchange(&doorbell->armed, false))
		cpu_doorbell_wake(doorbell, 1);
	return 0;
}
