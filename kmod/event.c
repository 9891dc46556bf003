// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What the device tells a group, and waiting for it.
 *
 * An arming asks for one interrupt. A waiter arms, then reads its value, then sleeps; the device
 * lets the value be written, then reads the arming. With a full barrier on both sides, either the
 * waiter sees the value or the device sees the arming. An interrupt wakes every waiter of the
 * group, and those who must wait on arm again.
 *
 * "Locked" here means the lock of the device's table of groups.
 */
#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "gem.h"
#include "group.h"
#include "trace.h"

const char *heddle_fault_name(enum heddle_fault_kind kind)
{
	static const char *const names[HEDDLE_FAULT_KINDS] = {
		[HEDDLE_FAULT_NONE] = "none",
		[HEDDLE_FAULT_ADDRESS] = "address",
		[HEDDLE_FAULT_MISALIGNED] = "misaligned",
		[HEDDLE_FAULT_INSTRUCTION] = "instruction",
		[HEDDLE_FAULT_ASSERT] = "assert",
		[HEDDLE_FAULT_COMMAND] = "command",
		[HEDDLE_FAULT_TIMEOUT] = "timeout",
		[HEDDLE_FAULT_LOST] = "lost",
	};

	return names[kind];
}

static void heddle_event_wake_locked(struct heddle_group *group)
{
	wake_up_all(&group->waiters);
	if (group->eventfd && (group->eventfd_armed || group->fault.kind))
		eventfd_signal(group->eventfd);
	group->eventfd_armed = false;
}

static void heddle_fault_publish(struct heddle_fault *to, const struct heddle_fault *from)
{
	to->code = from->code;
	to->address = from->address;
	to->program = from->program;
	/* Whoever sees the kind, in the kernel or in a process, must see the rest. */
	smp_store_release(&to->kind, from->kind);
}

static void heddle_event_stop_locked(struct heddle_group *group, const struct heddle_fault *fault)
{
	trace_heddle_fault(group, fault);
	heddle_fault_publish(&group->fault, fault);
	if (group->user_fault)
		heddle_fault_publish(group->user_fault, fault);
	heddle_event_wake_locked(group);
}

static void heddle_event_take_locked(struct heddle_group *group)
{
	u32 fired = READ_ONCE(group->block->fired);
	/* Pairs with the device's release, which follows the rest of the fault. */
	u32 kind = virt_load_acquire(&group->block->fault.kind);

	if (group->fault.kind)
		return;
	if (kind) {
		struct heddle_fault fault = group->block->fault;

		fault.kind = kind < HEDDLE_FAULT_KINDS ? kind : HEDDLE_FAULT_LOST;
		atomic64_inc(&group->hdev->counters.faults);
		schedule_work(&group->dump);
		heddle_event_stop_locked(group, &fault);
	} else if (fired != group->fired) {
		group->fired = fired;
		heddle_event_wake_locked(group);
	}
}

/* Take every group's news. The result changes whenever a channel has finished something. */
u64 heddle_event_scan(struct heddle_device *hdev)
{
	struct heddle_group *group;
	unsigned long flags, id;
	u64 progress = 0;

	xa_lock_irqsave(&hdev->groups, flags);
	xa_for_each(&hdev->groups, id, group) {
		for (u32 i = 0; i < heddle_group_channel_count(group); i++)
			progress += heddle_channel_poll(group, group->channels[i]);
		heddle_event_take_locked(group);
	}
	xa_unlock_irqrestore(&hdev->groups, flags);
	return progress;
}

void heddle_event_lose_groups(struct heddle_device *hdev)
{
	const struct heddle_fault lost = { .kind = HEDDLE_FAULT_LOST };
	struct heddle_group *group;
	unsigned long id;

	xa_lock_irq(&hdev->groups);
	xa_for_each(&hdev->groups, id, group) {
		if (!group->fault.kind)
			heddle_event_stop_locked(group, &lost);
	}
	xa_unlock_irq(&hdev->groups);
}

struct heddle_fault heddle_event_fault(struct heddle_group *group)
{
	struct heddle_fault fault;

	xa_lock_irq(&group->hdev->groups);
	fault = group->fault;
	xa_unlock_irq(&group->hdev->groups);
	return fault;
}

static void heddle_event_arm(struct heddle_group *group, bool eventfd)
{
	xa_lock_irq(&group->hdev->groups);
	group->eventfd_armed |= eventfd;
	WRITE_ONCE(group->block->armed, ++group->armed);
	xa_unlock_irq(&group->hdev->groups);
	/* Orders the arming before the waiter's read of its value. */
	mb();
}

int heddle_group_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_group_state *args = data;
	struct heddle_group *group;

	if (heddle_refuse(to_heddle(drm), args->pad))
		return -EINVAL;
	group = heddle_group_lookup(file, args->group);
	if (!group)
		return -ENOENT;
	args->fault = heddle_event_fault(group);
	heddle_group_put(group);
	return 0;
}

int heddle_group_arm_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_group_arm *args = data;
	struct heddle_device *hdev = to_heddle(drm);
	struct heddle_group *group;
	int err;

	if (heddle_refuse(hdev, args->pad))
		return -EINVAL;
	group = heddle_group_lookup(file, args->group);
	if (!group)
		return -ENOENT;
	err = heddle_refuse(hdev, !group->eventfd) ? -EINVAL : heddle_group_error(group);
	if (!err)
		heddle_event_arm(group, true);
	heddle_group_put(group);
	return err;
}

/* -EAGAIN if the wait must go on. */
static int heddle_wait_check(struct heddle_group *group, const u64 *word,
			     const struct drm_heddle_wait *args)
{
	int err = heddle_group_error(group);

	/* A value that came before the fault counts. */
	virt_rmb();
	/* The caller goes on to read what the GPU wrote before it. */
	if (virt_load_acquire(word) >= args->value)
		return 0;
	if (err)
		return err;
	if (ktime_get() >= args->deadline_ns)
		return -ETIME;
	return signal_pending(current) ? -ERESTARTSYS : -EAGAIN;
}

static int heddle_wait(struct heddle_group *group, const u64 *word,
		       const struct drm_heddle_wait *args)
{
	int err = heddle_wait_check(group, word, args);
	ktime_t deadline = args->deadline_ns;
	DEFINE_WAIT(waiter);

	while (err == -EAGAIN) {
		prepare_to_wait(&group->waiters, &waiter, TASK_INTERRUPTIBLE);
		heddle_event_arm(group, false);
		if (heddle_wait_check(group, word, args) == -EAGAIN)
			schedule_hrtimeout(&deadline, HRTIMER_MODE_ABS);
		finish_wait(&group->waiters, &waiter);
		err = heddle_wait_check(group, word, args);
	}
	trace_heddle_wait(group, args->value, err);
	return err;
}

int heddle_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(drm);
	struct drm_heddle_wait *args = data;
	struct heddle_group *group;
	struct heddle_bo *bo;
	int err = -ENOENT;
	const u64 *word;

	if (heddle_refuse(hdev, args->flags || args->pad))
		return -EINVAL;
	group = heddle_group_lookup(file, args->group);
	if (!group)
		return -ENOENT;
	bo = heddle_bo_lookup(file, args->handle);
	if (bo) {
		word = heddle_bo_field(bo, args->offset, sizeof(*word));
		err = heddle_refuse(hdev, !word) ? -EINVAL : heddle_wait(group, word, args);
		drm_gem_object_put(&bo->base);
	}
	heddle_group_put(group);
	return err;
}
