// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Channels and submission.
 *
 * The kernel does not look at what is submitted: the GPU's MMU confines it to its address space.
 * A submission is copied into the free part of its rings, which the device does not read, and shown
 * to the device only when all of it is there. It allocates nothing and backs no dma_fence, since
 * compute work need never end.
 */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "gem.h"
#include "group.h"
#include "trace.h"

/* How many finished entries a listing shows before the unfinished ones. */
#define PRINTED_HISTORY 8

static_assert(HEDDLE_PCI_MAX_CHANNELS <= BITS_PER_LONG);

const char *heddle_engine_name(enum heddle_engine engine)
{
	static const char *const names[HEDDLE_ENGINES] = {
		[HEDDLE_ENGINE_COMPUTE] = "compute",
		[HEDDLE_ENGINE_COPY_IN] = "copy-in",
		[HEDDLE_ENGINE_COPY_OUT] = "copy-out",
	};

	return names[engine];
}

void heddle_channel_free(struct heddle_group *group, struct heddle_channel *channel)
{
	heddle_dma_free(group->hdev, &channel->dma, channel->ring, sizeof(*channel->ring));
	kfree(channel);
}

/* How many entries have finished. Completion raises no interrupt, so this is where it is traced. */
u64 heddle_channel_poll(struct heddle_group *group, struct heddle_channel *channel)
{
	u64 finished = READ_ONCE(channel->ring->finished);

	if (trace_heddle_complete_enabled() && xchg(&channel->traced, finished) != finished)
		trace_heddle_complete(group, channel, finished);
	return finished;
}

void heddle_channel_print(struct heddle_channel *channel, struct drm_printer *printer)
{
	struct heddle_pci_ring *ring = channel->ring;
	u64 finished = READ_ONCE(ring->finished), get = READ_ONCE(ring->get);
	u64 put = READ_ONCE(channel->put);
	u64 count = min3(put, put - finished + PRINTED_HISTORY, (u64)HEDDLE_RING_ENTRIES);

	drm_printf(printer, "  channel %u: %s, put %llu, get %llu, finished %llu, busy %llu ns\n",
		   channel->id, heddle_engine_name(channel->engine), put, get, finished,
		   READ_ONCE(ring->busy_ns));
	for (u64 i = put - count; i < put; i++) {
		const char *state = i < get ? "running" : "queued";

		drm_printf(printer, "    %llu: 0x%016llx %s\n", i,
			   READ_ONCE(ring->entries[i % HEDDLE_RING_ENTRIES]),
			   i < finished ? "finished" : state);
	}
}

static void heddle_channel_unlock_group(struct heddle_group *group)
{
	mutex_unlock(&group->lock);
	heddle_group_put(group);
}

/* One of @file's groups that can still work, locked and with a reference. */
static struct heddle_group *heddle_channel_lock_group(struct drm_file *file, u32 id)
{
	struct heddle_group *group = heddle_group_lookup(file, id);
	int err;

	if (!group)
		return ERR_PTR(-ENOENT);
	if (mutex_lock_interruptible(&group->lock)) {
		heddle_group_put(group);
		return ERR_PTR(-ERESTARTSYS);
	}
	err = heddle_group_error(group);
	if (err) {
		heddle_channel_unlock_group(group);
		return ERR_PTR(err);
	}
	return group;
}

static int heddle_channel_add_locked(struct heddle_group *group, enum heddle_engine engine)
{
	struct heddle_pci_command create = {
		.opcode = HEDDLE_OP_CHANNEL_CREATE,
		.group = group->id - 1,
		.channel = group->channel_count,
		.engine = engine,
	};
	struct heddle_device *hdev = group->hdev;
	struct heddle_channel *channel;
	int err;

	if (group->channel_count == hdev->info.max_channels)
		return -ENOSPC;
	channel = kzalloc(sizeof(*channel), HEDDLE_GFP);
	if (!channel)
		return -ENOMEM;
	channel->id = group->channel_count + 1;
	channel->engine = engine;
	channel->ring = heddle_dma_alloc(hdev, &channel->dma, sizeof(*channel->ring));
	if (IS_ERR(channel->ring)) {
		err = PTR_ERR(channel->ring);
		kfree(channel);
		return err;
	}
	create.address = heddle_dma_address(&channel->dma);
	err = heddle_mailbox_send(hdev, &create);
	if (err) {
		heddle_channel_free(group, channel);
		return err;
	}

	atomic64_inc(&hdev->counters.channels);
	group->channels[group->channel_count] = channel;
	/* Pairs with heddle_group_channel_count(), for readers that do not take the lock. */
	smp_store_release(&group->channel_count, channel->id);
	return 0;
}

int heddle_channel_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_channel_create *args = data;
	struct heddle_device *hdev = to_heddle(drm);
	struct heddle_group *group;
	int err;

	if (heddle_refuse(hdev, args->flags) || heddle_refuse(hdev, args->engine >= HEDDLE_ENGINES))
		return -EINVAL;
	group = heddle_channel_lock_group(file, args->group);
	if (IS_ERR(group))
		return PTR_ERR(group);
	err = heddle_channel_add_locked(group, array_index_nospec(args->engine, HEDDLE_ENGINES));
	if (!err)
		args->channel = group->channel_count;
	heddle_channel_unlock_group(group);
	return err;
}

/* @touched has a bit for each channel in which this submission has staged entries. */
static int heddle_submit_stage_locked(struct heddle_group *group,
				      const struct drm_heddle_push *push, unsigned long *touched)
{
	const u64 __user *entries = u64_to_user_ptr(push->entries);
	u32 index = push->channel - 1, slot, head;
	struct heddle_channel *channel;

	if (index >= group->channel_count)
		return -ENOENT;
	if (heddle_refuse(group->hdev, !push->count || push->count > HEDDLE_RING_ENTRIES))
		return -EINVAL;
	index = array_index_nospec(index, group->channel_count);
	channel = group->channels[index];
	if (!__test_and_set_bit(index, touched))
		channel->staged = channel->put;

	/* Pairs with the device's release: it has read the slots that this is about to reuse. */
	if (channel->staged + push->count - virt_load_acquire(&channel->ring->get) >
	    HEDDLE_RING_ENTRIES)
		return -EBUSY;
	slot = channel->staged % HEDDLE_RING_ENTRIES;
	head = min(push->count, HEDDLE_RING_ENTRIES - slot);
	if (copy_from_user(channel->ring->entries + slot, entries, head * sizeof(u64)) ||
	    copy_from_user(channel->ring->entries, entries + head,
			   (push->count - head) * sizeof(u64)))
		return -EFAULT;
	channel->staged += push->count;
	return 0;
}

static int heddle_submit_locked(struct heddle_group *group, const struct drm_heddle_submit *args)
{
	const void __user *pushes = u64_to_user_ptr(args->pushes);
	unsigned long touched = 0, index;

	for (u32 i = 0; i < args->push_count; i++, pushes += args->push_size) {
		struct drm_heddle_push push;
		int err;

		err = copy_struct_from_user(&push, sizeof(push), pushes, args->push_size);
		if (!err)
			err = heddle_submit_stage_locked(group, &push, &touched);
		if (err)
			return err;
	}
	for_each_set_bit(index, &touched, HEDDLE_PCI_MAX_CHANNELS) {
		struct heddle_channel *channel = group->channels[index];

		if (trace_heddle_complete_enabled())
			heddle_channel_poll(group, channel);
		trace_heddle_submit(group, channel, channel->staged);
		WRITE_ONCE(channel->put, channel->staged);
		/* The device must find the entries, and the user's pushbuffers, once it sees this.
		 */
		virt_store_release(&channel->ring->put, channel->put);
	}
	atomic64_inc(&group->hdev->counters.submissions);
	heddle_mailbox_wake(group->hdev);
	return 0;
}

int heddle_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(drm);
	struct drm_heddle_submit *args = data;
	struct heddle_group *group;
	int err;

	if (heddle_refuse(hdev, args->flags) ||
	    heddle_refuse(hdev, !args->push_count || args->push_count > DRM_HEDDLE_MAX_PUSHES) ||
	    heddle_refuse(hdev, args->push_size < offsetofend(struct drm_heddle_push, entries)) ||
	    heddle_refuse(hdev, args->push_size > PAGE_SIZE))
		return -EINVAL;
	group = heddle_channel_lock_group(file, args->group);
	if (IS_ERR(group))
		return PTR_ERR(group);
	err = heddle_submit_locked(group, args);
	heddle_channel_unlock_group(group);
	return err;
}
