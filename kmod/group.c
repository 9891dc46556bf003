// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making, finding and destroying groups. */
#include <linux/capability.h>
#include <linux/eventfd.h>
#include <linux/slab.h>

#include "debug.h"
#include "gem.h"
#include "group.h"
#include "trace.h"
#include "vm.h"

#define FAULT_ALIGNMENT roundup_pow_of_two(sizeof(struct heddle_fault))

static void heddle_group_free(struct kref *references)
{
	struct heddle_group *group = container_of(references, struct heddle_group, references);

	for (u32 i = 0; i < group->channel_count; i++)
		heddle_channel_free(group, group->channels[i]);
	if (group->block)
		heddle_dma_free(group->hdev, &group->dma, group->block, sizeof(*group->block));
	if (group->fault_bo)
		drm_gem_object_put(&group->fault_bo->base);
	if (group->eventfd)
		eventfd_ctx_put(group->eventfd);
	if (group->vm)
		drm_gpuvm_put(&group->vm->base);
	mutex_destroy(&group->lock);
	kfree(group);
}

void heddle_group_put(struct heddle_group *group)
{
	kref_put(&group->references, heddle_group_free);
}

/* One of @file's own, with a reference, or NULL. */
struct heddle_group *heddle_group_lookup(struct drm_file *file, u32 id)
{
	struct heddle_device *hdev = to_heddle(file->minor->dev);
	struct heddle_group *group;

	xa_lock_irq(&hdev->groups);
	group = xa_load(&hdev->groups, id);
	if (group && group->owner == file)
		kref_get(&group->references);
	else
		group = NULL;
	xa_unlock_irq(&hdev->groups);
	return group;
}

/* The first group from *@id on, with a reference, or NULL. */
struct heddle_group *heddle_group_next(struct heddle_device *hdev, unsigned long *id)
{
	struct heddle_group *group;

	xa_lock_irq(&hdev->groups);
	group = xa_find(&hdev->groups, id, U32_MAX, XA_PRESENT);
	if (group)
		kref_get(&group->references);
	xa_unlock_irq(&hdev->groups);
	return group;
}

/* Why the group can do no more work, or 0. */
int heddle_group_error(struct heddle_group *group)
{
	if (heddle_device_lost(group->hdev))
		return -ENODEV;
	return READ_ONCE(group->fault.kind) || !READ_ONCE(group->owner) ? -ECANCELED : 0;
}

void heddle_group_add_busy(struct heddle_group *group, u64 busy_ns[HEDDLE_ENGINES])
{
	for (u32 i = 0; i < heddle_group_channel_count(group); i++)
		busy_ns[group->channels[i]->engine] += READ_ONCE(group->channels[i]->ring->busy_ns);
}

void heddle_group_print(struct heddle_group *group, struct drm_printer *printer)
{
	struct heddle_fault fault = heddle_event_fault(group);

	drm_printf(printer,
		   "group %u: client %llu, pid %d (%*pE), vm %u, priority %u, limit %u ms\n",
		   group->id, group->client_id, group->pid, (int)strlen(group->command),
		   group->command, group->vm->id, group->priority, group->timeout_ms);
	if (fault.kind)
		drm_printf(printer, "  fault: %s, code 0x%x, address 0x%llx, program 0x%llx\n",
			   heddle_fault_name(fault.kind), fault.code, fault.address, fault.program);
	for (u32 i = 0; i < heddle_group_channel_count(group); i++)
		heddle_channel_print(group->channels[i], printer);
}

/* Once it is out of the table, nothing can start a dump. */
static void heddle_group_unlist(struct heddle_group *group)
{
	xa_erase_irq(&group->hdev->groups, group->id);
	flush_work(&group->dump);
}

/* Take the group from @file, if no other thread has. */
static bool heddle_group_disown(struct heddle_group *group, struct drm_file *file)
{
	struct heddle_file *hfile = file->driver_priv;
	bool owned;

	xa_lock_irq(&group->hdev->groups);
	owned = group->owner == file;
	if (owned) {
		WRITE_ONCE(group->owner, NULL);
		heddle_group_add_busy(group, hfile->closed_busy_ns);
	}
	xa_unlock_irq(&group->hdev->groups);
	return owned;
}

/* The caller holds a reference besides the table's, which this drops. */
static int heddle_group_close(struct heddle_group *group, struct drm_file *file)
{
	struct heddle_pci_command destroy = {
		.opcode = HEDDLE_OP_GROUP_DESTROY,
		.group = group->id - 1,
	};

	if (!heddle_group_disown(group, file))
		return -ENOENT;
	mutex_lock(&group->lock);
	heddle_mailbox_send(group->hdev, &destroy);
	for (u32 i = 0; i < group->channel_count; i++)
		heddle_channel_poll(group, group->channels[i]);
	atomic64_sub(group->channel_count, &group->hdev->counters.channels);
	mutex_unlock(&group->lock);

	wake_up_all(&group->waiters);
	trace_heddle_group_destroy(group);
	heddle_group_unlist(group);
	heddle_vm_remove_group(group->vm);
	heddle_group_put(group);
	return 0;
}

void heddle_group_close_all(struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(file->minor->dev);
	struct heddle_group *group;

	for (unsigned long id = 0; (group = heddle_group_next(hdev, &id)); id++) {
		heddle_group_close(group, file);
		heddle_group_put(group);
	}
}

static struct heddle_group *heddle_group_alloc(struct heddle_device *hdev, struct drm_file *file,
					       const struct drm_heddle_group_create *args)
{
	struct heddle_group *group;

	group = kzalloc(struct_size(group, channels, hdev->info.max_channels), HEDDLE_GFP);
	if (!group)
		return NULL;
	kref_init(&group->references);
	mutex_init(&group->lock);
	init_waitqueue_head(&group->waiters);
	INIT_WORK(&group->dump, heddle_coredump_work);
	group->hdev = hdev;
	group->priority = args->priority;
	group->timeout_ms = args->timeout_ms;
	group->client_id = file->client_id;
	group->pid = task_tgid_nr(current);
	get_task_comm(group->command, current);
	return group;
}

/* What this takes, heddle_group_free() gives back. */
static int heddle_group_init_events(struct heddle_group *group, struct drm_file *file,
				    const struct drm_heddle_group_create *args)
{
	struct heddle_device *hdev = group->hdev;
	struct heddle_pci_group *block;

	if (args->flags & DRM_HEDDLE_GROUP_EVENTFD) {
		struct eventfd_ctx *eventfd = eventfd_ctx_fdget(args->eventfd);

		if (IS_ERR(eventfd))
			return PTR_ERR(eventfd);
		group->eventfd = eventfd;
	}
	if (args->fault_handle) {
		struct heddle_bo *bo = heddle_bo_lookup(file, args->fault_handle);

		if (!bo)
			return -ENOENT;
		group->fault_bo = bo;
		group->user_fault = heddle_bo_field(bo, args->fault_offset, FAULT_ALIGNMENT);
		if (heddle_refuse(hdev, bo->place != DRM_HEDDLE_PLACE_SYSTEM || !group->user_fault))
			return -EINVAL;
	}
	block = heddle_dma_alloc(hdev, &group->dma, sizeof(*block));
	if (IS_ERR(block))
		return PTR_ERR(block);
	group->block = block;
	return 0;
}

static int heddle_group_start(struct heddle_group *group)
{
	struct heddle_pci_command create = {
		.opcode = HEDDLE_OP_GROUP_CREATE,
		.space = group->vm->id - 1,
		.priority = group->priority,
		.timeout_ms = group->timeout_ms,
		.address = heddle_dma_address(&group->dma),
	};
	struct heddle_device *hdev = group->hdev;
	int err;

	err = xa_alloc_irq(&hdev->groups, &group->id, group, XA_LIMIT(1, hdev->info.max_groups),
			   GFP_KERNEL);
	if (err)
		return err == -EBUSY ? -ENOSPC : err;
	create.group = group->id - 1;
	err = heddle_mailbox_send(hdev, &create);
	if (err)
		heddle_group_unlist(group);
	return err;
}

int heddle_group_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(drm);
	struct drm_heddle_group_create *args = data;
	struct heddle_group *group;
	struct heddle_vm *vm;
	int err;

	if (heddle_refuse(hdev, (args->flags & ~DRM_HEDDLE_GROUP_EVENTFD) || args->pad) ||
	    heddle_refuse(hdev, args->priority >= HEDDLE_PRIORITIES) ||
	    heddle_refuse(hdev, args->eventfd && !(args->flags & DRM_HEDDLE_GROUP_EVENTFD)) ||
	    heddle_refuse(hdev, args->fault_offset && !args->fault_handle))
		return -EINVAL;
	if (args->priority == HEDDLE_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;

	group = heddle_group_alloc(hdev, file, args);
	if (!group)
		return -ENOMEM;
	err = heddle_group_init_events(group, file, args);
	if (err)
		goto put;
	vm = heddle_vm_add_group(file, args->vm);
	if (IS_ERR(vm)) {
		err = PTR_ERR(vm);
		goto put;
	}
	group->vm = vm;
	err = heddle_group_start(group);
	if (err)
		goto leave_vm;

	trace_heddle_group_create(group);
	args->group = group->id;
	xa_lock_irq(&hdev->groups);
	WRITE_ONCE(group->owner, file);
	xa_unlock_irq(&hdev->groups);
	return 0;

leave_vm:
	heddle_vm_remove_group(vm);
put:
	heddle_group_put(group);
	return err;
}

int heddle_group_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_group_destroy *args = data;
	struct heddle_group *group;
	int err;

	if (heddle_refuse(to_heddle(drm), args->pad))
		return -EINVAL;
	group = heddle_group_lookup(file, args->group);
	if (!group)
		return -ENOENT;
	err = heddle_group_close(group, file);
	heddle_group_put(group);
	return err;
}
