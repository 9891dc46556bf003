// SPDX-License-Identifier: MIT
/* A guest's groups: their faults, time limits and interrupts. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "firmware/server/device.h"
#include "libgpu/backend/protocol.h"

static const u32 ranks[HEDDLE_PRIORITIES] = {
	[HEDDLE_PRIORITY_HIGH] = 0,
	[HEDDLE_PRIORITY_NORMAL] = 1,
	[HEDDLE_PRIORITY_LOW] = 2,
};

static void stop(struct device *device, struct group *group)
{
	if (group->backend)
		device->ops->group_close(group->backend);
	group->backend = NULL;
	group->busy = false;
}

static void destroy(struct device *device, struct group *group)
{
	stop(device, group);
	for (size_t i = 0; i < ARRAY_SIZE(group->channels); i++)
		if (group->channels[i])
			channel_destroy(device, group, group->channels[i]);
	dma_window_close(&device->dma, &group->block);
	group->space->groups--;
	device->groups[group->id] = NULL;
	list_remove(&group->link);
	free(group);
}

static void enlist(struct device *device, struct group *group)
{
	struct list *at = device->by_rank.next;

	while (at != &device->by_rank && container_of(at, struct group, link)->rank <= group->rank)
		at = at->next;
	list_append(at, &group->link);
	device->groups[group->id] = group;
	group->space->groups++;
}

int group_create(struct device *device, const struct command *command)
{
	struct space *space = device->spaces[command->is.space];
	struct backend_group *backend;
	struct group *group;
	int error;

	if (!space || device->groups[command->is.group])
		return -EINVAL;
	group = malloc(sizeof(*group));
	if (!group)
		return -ENOMEM;
	*group = (struct group){ .id = command->is.group,
				 .rank = ranks[command->is.priority],
				 .timeout_ns = command->is.timeout_ms * UINT64_C(1000000),
				 .space = space };
	enlist(device, group);

	error = dma_window_open(&device->dma, command->is.address, sizeof(struct heddle_pci_group),
				&group->block);
	if (!error)
		error = device->ops->group_open(space->backend, &backend);
	if (!error) {
		group->backend = backend;
		error = device->ops->group_arm(backend, &group->interrupt);
	}
	if (error)
		destroy(device, group);
	return error;
}

int group_destroy(struct device *device, const struct command *command)
{
	struct group *group = device->groups[command->is.group];

	if (!group)
		return -EINVAL;
	destroy(device, group);
	return 0;
}

void group_destroy_all(struct device *device)
{
	list_for_each(struct group, group, &device->by_rank, link)
		destroy(device, group);
}

int group_add_channel(struct device *device, const struct command *command)
{
	struct group *group = device->groups[command->is.group];

	if (!group || group->channels[command->is.channel])
		return -EINVAL;
	return group->backend ? channel_create(device, group, command) : -ECANCELED;
}

/* The guest hears of a fault only when none of the group's work can run any more. */
static void fail(struct device *device, struct group *group, struct heddle_fault fault)
{
	struct heddle_pci_group *block = group->block.cpu;

	if (device->options.verbose)
		warnx("group %u has a fault of kind %u", group->id, fault.kind);
	stop(device, group);
	guest_write(block->fault.code, fault.code);
	guest_write(block->fault.address, fault.address);
	guest_write(block->fault.program, fault.program);
	guest_write(block->fault.kind, fault.kind);
	device_raise(device, HEDDLE_VECTOR_GROUP);
}

bool group_is_armed(const struct group *group)
{
	const struct heddle_pci_group *block = group->block.cpu;

	return guest_read(block->armed) != group->fired;
}

static void fire_if_armed(struct device *device, struct group *group)
{
	struct heddle_pci_group *block = group->block.cpu;
	u32 armed;

	/* Either the guest sees the GPU's release, or the device sees that the guest has armed. */
	guest_barrier();
	armed = guest_read(block->armed);
	if (armed == group->fired)
		return;
	group->fired = armed;
	guest_write(block->fired, armed);
	device_raise(device, HEDDLE_VECTOR_GROUP);
}

void group_interrupted(struct device *device, struct group *group)
{
	if (device->ops->group_arm(group->backend, &group->interrupt))
		fail(device, group, (struct heddle_fault){ .kind = HEDDLE_FAULT_LOST });
	else
		fire_if_armed(device, group);
}

bool group_serve(struct device *device, struct group *group, u64 now)
{
	struct channel_status status = { 0 };
	enum heddle_fault_kind kind = HEDDLE_FAULT_NONE;
	struct backend_fault fault;

	if (!group->backend)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(group->channels) && !kind; i++)
		if (group->channels[i])
			kind = channel_serve(device, group->channels[i], now, &status);
	group->busy = status.busy;
	if (!kind && group->timeout_ns && status.stalled_ns > group->timeout_ns)
		kind = HEDDLE_FAULT_TIMEOUT;

	/* The GPU's own fault comes first: it may be why a channel has stalled. */
	if (device->ops->group_fault(group->backend, &fault))
		fail(device, group, (struct heddle_fault){ PROTOCOL_FAULT(&fault) });
	else if (kind)
		fail(device, group, (struct heddle_fault){ .kind = kind });
	else if (status.drained)
		/* An idle group is not listened to, so this stands for its last interrupt. */
		fire_if_armed(device, group);
	return status.moved || !group->backend;
}
