// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Commands to the device, one at a time.
 *
 * A signal does not end the wait for an answer, since the caller could not know whether the
 * command had happened. A command that takes something back from the device cannot fail for its
 * caller: if the device refuses it or does not answer, the device is stopped.
 */
#include <linux/io.h>

#include <drm/drm_drv.h>

#include "device.h"
#include "trace.h"

#define CHECK_PERIOD (HZ / 2)
#define COMMAND_TIMEOUT (60 * HZ)

/* Call after writing @asked or a ring's @put. It causes a VM exit only if the device sleeps. */
void heddle_mailbox_wake(struct heddle_device *hdev)
{
	u32 asleep;
	int index;

	/* Orders that write before the read of @asleep, as the device does the other way round. */
	mb();
	asleep = READ_ONCE(hdev->control->asleep);
	if (!asleep || xchg(&hdev->rung_for, asleep) == asleep)
		return;
	if (!drm_dev_enter(&hdev->drm, &index))
		return;
	atomic64_inc(&hdev->counters.doorbells);
	trace_heddle_doorbell(hdev);
	writel(1, hdev->registers + HEDDLE_REG_DOORBELL);
	drm_dev_exit(index);
}

static bool heddle_mailbox_answered(struct heddle_device *hdev)
{
	/* Pairs with the device's release, which follows its write of @result. */
	return virt_load_acquire(&hdev->control->answered) == hdev->asked;
}

static int heddle_mailbox_wait_locked(struct heddle_device *hdev)
{
	unsigned long deadline = jiffies + COMMAND_TIMEOUT;

	while (!wait_event_timeout(hdev->answers, heddle_mailbox_answered(hdev), CHECK_PERIOD)) {
		if (time_after(jiffies, deadline))
			heddle_device_lose_locked(hdev, "a command timed out");
		if (!heddle_device_check_locked(hdev))
			return -ENODEV;
	}
	return 0;
}

static bool heddle_opcode_releases(enum heddle_pci_opcode opcode)
{
	return opcode == HEDDLE_OP_VRAM_RELEASE || opcode == HEDDLE_OP_SPACE_DESTROY ||
	       opcode == HEDDLE_OP_UNBIND || opcode == HEDDLE_OP_GROUP_DESTROY;
}

static int heddle_mailbox_send_locked(struct heddle_device *hdev,
				      const struct heddle_pci_command *command)
{
	u32 result;
	int err;

	if (hdev->lost)
		return -ENODEV;
	atomic64_inc(&hdev->counters.commands);
	hdev->control->command = *command;
	/* The device must find the command and its extents once it sees this. */
	virt_store_release(&hdev->control->asked, ++hdev->asked);
	heddle_mailbox_wake(hdev);
	err = heddle_mailbox_wait_locked(hdev);
	if (err)
		return err;

	result = READ_ONCE(hdev->control->result);
	trace_heddle_command(hdev, command, result);
	if (result == HEDDLE_RESULT_OK)
		return 0;
	if (heddle_opcode_releases(command->opcode)) {
		heddle_device_lose_locked(hdev, "the firmware refused to release a resource");
		return -ENODEV;
	}
	drm_dbg_driver(&hdev->drm, "command %u gave result %u\n", command->opcode, result);
	if (result == HEDDLE_RESULT_UNKNOWN)
		return -EOPNOTSUPP;
	return result == HEDDLE_RESULT_NO_MEMORY ? -ENOMEM : -EIO;
}

int heddle_mailbox_send(struct heddle_device *hdev, const struct heddle_pci_command *command)
{
	int err;

	mutex_lock(&hdev->mailbox_lock);
	err = heddle_mailbox_send_locked(hdev, command);
	mutex_unlock(&hdev->mailbox_lock);
	return err;
}

/*
 * Send @command for @size bytes of @extents, from @offset on, in as many parts as that takes. Its
 * address, if it has one, moves along. @done is how many bytes the device has accepted.
 */
int heddle_mailbox_send_range(struct heddle_device *hdev, struct heddle_pci_command command,
			      const struct heddle_pci_extent *extents, u64 offset, u64 size,
			      u64 *done)
{
	while (offset >= extents->size)
		offset -= extents++->size;

	for (*done = 0; *done < size;) {
		u64 bytes = 0;
		u32 count;
		int err;

		mutex_lock(&hdev->mailbox_lock);
		for (count = 0; count < HEDDLE_PCI_MAX_EXTENTS && *done + bytes < size; count++) {
			struct heddle_pci_extent part = {
				.start = extents->start + offset,
				.size = min(extents->size - offset, size - *done - bytes),
			};

			hdev->control->extents[count] = part;
			bytes += part.size;
			extents++;
			offset = 0;
		}
		command.extent_count = count;
		err = heddle_mailbox_send_locked(hdev, &command);
		mutex_unlock(&hdev->mailbox_lock);
		if (err)
			return err;

		*done += bytes;
		if (command.address)
			command.address += bytes;
	}
	return 0;
}
