// SPDX-License-Identifier: MIT
#include <errno.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

/* A ring is full with one entry to spare. */
#define RING_ENTRIES (BACKEND_RING_ENTRIES + 1)
#define RING_SIZE (RING_ENTRIES * sizeof(u64))
/* Each channel's share of its group's page: the ring, and then USERD. */
#define SLOT_SIZE (BACKEND_VRAM_PAGE / NV_GROUP_CHANNELS)

static_assert(!(RING_ENTRIES & (RING_ENTRIES - 1)), "a ring's length is a power of two");
static_assert(RING_SIZE + BACKEND_HOST_PAGE <= SLOT_SIZE, "USERD fits behind the ring");

static int create_tsg(struct nv_group *group, enum backend_engine engine)
{
	struct nv_device *device = nv_group_device(group);
	struct rm_tsg_params params = {
		.space = NV(space, group->base.space)->handle,
		.engine = device->engines[engine],
	};

	return rm_alloc(&device->rm, device->rm.device, RM_CLASS_TSG, &params,
			&group->tsgs[engine]);
}

/*
 * Waiting for idle means waiting for a subcontext's grids, so each compute channel has its own.
 * Local memory and the windows are a subcontext's state too.
 */
static int create_subcontext(struct nv_group *group, u32 *handle)
{
	struct rm_subcontext_params params = {
		.space = NV(space, group->base.space)->handle,
		.flags = RM_SUBCONTEXT_ASYNC,
	};

	return rm_alloc(&nv_group_device(group)->rm, group->tsgs[BACKEND_COMPUTE],
			RM_CLASS_SUBCONTEXT, &params, handle);
}

/* RM marks an administrator's channels as privileged. The two flags take that away again. */
static int create_channel(struct nv_group *group, enum backend_engine engine, u64 slot,
			  u32 subcontext, u32 *handle)
{
	struct nv_device *device = nv_group_device(group);
	struct rm_channel_params params = {
		.notifier = group->notifier_handle,
		.ring = group->rings.address + slot,
		.entries = RING_ENTRIES,
		.flags = RM_CHANNEL_DENY_PHYSICAL_COPIES | RM_CHANNEL_DENY_PRIVILEGED_METHODS,
		.subcontext = subcontext,
		.userd_memory = { group->rings.handle },
		.userd_offset = { slot + RING_SIZE },
		.engine = device->engines[engine],
	};

	return rm_alloc(&device->rm, group->tsgs[engine], device->generation->channel_class,
			&params, handle);
}

static int create_objects(struct nv_device *device, struct nv_channel *channel,
			  enum backend_engine engine)
{
	struct rm_copy_params copy = { RM_COPY_BY_ENGINE, device->engines[engine] };
	const struct nv_generation *generation = device->generation;
	struct rm *rm = &device->rm;

	if (engine != BACKEND_COMPUTE)
		return rm_alloc(rm, channel->handle, generation->copy_class, &copy, NULL);
	return rm_alloc(rm, channel->handle, generation->compute_class, NULL, &channel->compute_object) ?:
		       rm_alloc(rm, channel->handle, generation->copy_class, NULL, NULL);
}

/* By default nothing can take the GPU from a TSG until its grids have ended. */
static int allow_preemption(struct rm *rm, u32 tsg)
{
	struct rm_preemption params = {
		.flags = RM_PREEMPT_SET_COMPUTE,
		.tsg = tsg,
		.compute = RM_PREEMPT_BLOCKS,
	};

	return rm_control(rm, rm->subdevice, RM_SET_PREEMPTION, &params, sizeof(params));
}

static int start_channel(struct rm *rm, u32 tsg, struct nv_channel *channel)
{
	struct rm_schedule schedule = { .enable = true };

	return rm_control(rm, channel->handle, RM_GET_TOKEN, &channel->token, sizeof(channel->token)) ?:
		       rm_control(rm, tsg, RM_SCHEDULE, &schedule, rm->branch->schedule_size);
}

int nv_channel_open(struct backend_group *base, enum backend_engine engine,
		    struct backend_channel **result)
{
	struct nv_group *group = NV(group, base);
	struct nv_device *device = nv_group_device(group);
	unsigned int index = group->channel_count;
	bool first = !group->tsgs[engine];
	struct uvm *uvm = nv_group_uvm(group);
	struct rm *rm = &device->rm;
	u64 slot = index * SLOT_SIZE;
	struct nv_channel *channel;
	u32 subcontext = 0;
	int err;

	if (index == NV_GROUP_CHANNELS)
		return diag(-ENOMEM, "a group holds at most %d channels", NV_GROUP_CHANNELS);
	channel = &group->channels[index];
	*channel = (struct nv_channel){
		.base.group = base,
		.ring = group->rings.cpu + slot,
		.userd_put =
			group->rings.cpu + slot + RING_SIZE + device->generation->userd_put_offset,
		.doorbell = device->doorbell_page + device->generation->doorbell_offset,
	};
	err = first ? create_tsg(group, engine) : 0;
	if (engine == BACKEND_COMPUTE)
		err = err ?: create_subcontext(group, &subcontext);
	err = err ?: create_channel(group, engine, slot, subcontext, &channel->handle);
	err = err ?: create_objects(device, channel, engine);
	if (first && engine == BACKEND_COMPUTE)
		err = err ?: allow_preemption(rm, group->tsgs[engine]);
	if (uvm)
		err = err ?: uvm_add_channel(uvm, channel->handle);
	err = err ?: start_channel(rm, group->tsgs[engine], channel);
	if (err)
		goto free_channel;
	group->channel_count = index + 1;
	*result = &channel->base;
	return 0;

free_channel:
	if (uvm && channel->handle)
		uvm_remove_channel(uvm, channel->handle);
	rm_free(rm, group->tsgs[engine], channel->handle);
	rm_free(rm, group->tsgs[engine], subcontext);
	if (first) {
		rm_free(rm, rm->device, group->tsgs[engine]);
		group->tsgs[engine] = 0;
	}
	return err;
}

int nv_channel_kick(struct backend_channel *base, const u64 *entries, unsigned int count)
{
	struct nv_channel *channel = NV(channel, base);
	u32 put = channel->put;

	for (unsigned int i = 0; i < count; i++, put = (put + 1) % RING_ENTRIES)
		channel->ring[put] = entries[i];
	channel->put = put;
	/* A busy GPU may read the index at any time, so the entries and their words go first. */
	device_write_barrier();
	*channel->userd_put = put;
	/* The doorbell makes it read the index. That store is uncached, and needs no flush. */
	device_write_barrier();
	*channel->doorbell = channel->token;
	return 0;
}
