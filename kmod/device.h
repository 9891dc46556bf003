/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One Heddle PCI device.
 *
 * The device reads and writes guest memory, so memory that it was given is freed only after it has
 * answered the command that takes it back, or has been stopped. A device that dies, breaks the
 * protocol or is unbound is "lost": it is stopped, every group faults, and ioctls give ENODEV.
 * Objects outlive that, in ordinary pages, until their users close them.
 *
 * Locks, outermost first:
 *   heddle_group.lock, heddle_vm.lock  never both; held across commands
 *   heddle_device.mailbox_lock         one command or change of state, and every register read
 *   vram_lock, dma_lock, and the locks of the two xarrays, which are leaves
 *
 * The lock of @groups is taken in the interrupt handler, and also guards each group's events.
 */
#ifndef HEDDLE_DEVICE_H
#define HEDDLE_DEVICE_H

#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include <drm/drm_buddy.h>
#include <drm/drm_device.h>
#include <drm/drm_file.h>
#include <drm/drm_print.h>

#include "dma.h"
#include "uapi/heddle_drm.h"
#include "uapi/heddle_pci.h"

/* The buddy allocator was renamed in the middle of the 6.12 series. */
#ifndef GPU_BUDDY_MAX_ORDER
#define gpu_buddy drm_buddy
#define gpu_buddy_alloc_blocks drm_buddy_alloc_blocks
#define gpu_buddy_block drm_buddy_block
#define gpu_buddy_block_offset drm_buddy_block_offset
#define gpu_buddy_block_size drm_buddy_block_size
#define gpu_buddy_fini drm_buddy_fini
#define gpu_buddy_free_list drm_buddy_free_list
#define gpu_buddy_init drm_buddy_init
#endif

struct heddle_counters {
	atomic64_t channels; /* open now; the others only rise */
	atomic64_t objects;
	atomic64_t submissions;
	atomic64_t faults;
	atomic64_t commands;
	atomic64_t doorbells;
	atomic64_t state_reads;
	atomic64_t interrupts;
};

struct heddle_device {
	struct drm_device drm;
	void __iomem *registers;
	struct heddle_gpu_info info; /* a checked copy */
	struct heddle_counters counters;

	struct heddle_pci_control *control;
	struct heddle_dma control_dma;
	struct mutex mailbox_lock; /* guards the mailbox, @asked, and changes of @lost */
	wait_queue_head_t answers;
	u32 asked;
	u32 rung_for; /* the last value of the control block's @asleep that got a doorbell */
	bool lost;

	struct delayed_work watchdog;
	u64 progress; /* what the watchdog last saw */

	struct mutex dma_lock; /* guards the two below */
	struct list_head dma_mappings;
	bool dma_closed;

	struct mutex vram_lock; /* guards @vram */
	struct gpu_buddy vram;

	/* By the ID that the owning file uses. The device's own IDs are one less. */
	struct xarray vms;
	struct xarray groups;
};

struct heddle_file {
	u64 closed_busy_ns[HEDDLE_ENGINES]; /* of its groups that are gone; under the groups' lock
					     */
};

static inline struct heddle_device *to_heddle(struct drm_device *drm)
{
	return container_of(drm, struct heddle_device, drm);
}

static inline bool heddle_device_lost(struct heddle_device *hdev)
{
	return READ_ONCE(hdev->lost);
}

static inline bool heddle_log_refusal(struct heddle_device *hdev, bool refused, const char *caller,
				      const char *check)
{
	if (refused)
		drm_dbg_driver(&hdev->drm, "%s refuses: %s\n", caller, check);
	return refused;
}

/* The value of @check, which finds fault with an argument. With drm.debug=2, says which it was. */
#define heddle_refuse(hdev, check) heddle_log_refusal(hdev, check, __func__, #check)

/* device.c */
int heddle_device_init(struct heddle_device *hdev);
void heddle_device_stop(struct heddle_device *hdev);
void heddle_device_lose_locked(struct heddle_device *hdev, const char *reason);
bool heddle_device_check_locked(struct heddle_device *hdev);
void heddle_device_watch(struct heddle_device *hdev);

/* mailbox.c */
void heddle_mailbox_wake(struct heddle_device *hdev);
int heddle_mailbox_send(struct heddle_device *hdev, const struct heddle_pci_command *command);
int heddle_mailbox_send_range(struct heddle_device *hdev, struct heddle_pci_command command,
			      const struct heddle_pci_extent *extents, u64 offset, u64 size,
			      u64 *done);

#endif
