/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef HEDDLE_GROUP_H
#define HEDDLE_GROUP_H

#include <linux/kref.h>
#include <linux/sched.h>

#include "device.h"

struct heddle_channel {
	struct heddle_pci_ring *ring;
	struct heddle_dma dma;
	u32 id;
	enum heddle_engine engine;
	u64 put; /* under the group's lock: the ring's own, safe from the device */
	u64 staged; /* under the group's lock: the next @put, while a submission is copied in */
	u64 traced; /* the last count of finished entries that was traced */
};

/*
 * A group of channels. Its entry in the device's table holds a reference, and so does each ioctl
 * that uses it. Destroying it takes it from the device at once, but its memory stays until the last
 * reference goes, so whoever has one may read its rings with no lock.
 */
struct heddle_group {
	struct kref references;
	struct heddle_device *hdev;
	struct heddle_vm *vm;
	u32 id;
	enum heddle_priority priority;
	u32 timeout_ms;
	u64 client_id;
	pid_t pid;
	char command[TASK_COMM_LEN];

	struct heddle_pci_group *block;
	struct heddle_dma dma;
	wait_queue_head_t waiters;
	struct eventfd_ctx *eventfd; /* or NULL */
	struct heddle_bo *fault_bo; /* or NULL */
	struct heddle_fault *user_fault; /* inside @fault_bo */
	struct work_struct dump;

	/* Under the lock of the device's @groups. */
	struct drm_file *owner; /* NULL until the device has made it, and once it is destroyed */
	struct heddle_fault fault;
	u32 armed, fired;
	bool eventfd_armed;

	struct mutex lock; /* serialises submitting, adding channels and destroying */
	u32 channel_count;
	struct heddle_channel *channels[];
};

static inline u32 heddle_group_channel_count(struct heddle_group *group)
{
	/* Pairs with the release that adds a channel. */
	return smp_load_acquire(&group->channel_count);
}

/* group.c */
struct heddle_group *heddle_group_lookup(struct drm_file *file, u32 id);
struct heddle_group *heddle_group_next(struct heddle_device *hdev, unsigned long *id);
void heddle_group_put(struct heddle_group *group);
int heddle_group_error(struct heddle_group *group);
void heddle_group_add_busy(struct heddle_group *group, u64 busy_ns[HEDDLE_ENGINES]);
void heddle_group_close_all(struct drm_file *file);
void heddle_group_print(struct heddle_group *group, struct drm_printer *printer);
int heddle_group_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_group_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* channel.c */
const char *heddle_engine_name(enum heddle_engine engine);
void heddle_channel_free(struct heddle_group *group, struct heddle_channel *channel);
u64 heddle_channel_poll(struct heddle_group *group, struct heddle_channel *channel);
void heddle_channel_print(struct heddle_channel *channel, struct drm_printer *printer);
int heddle_channel_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* event.c */
const char *heddle_fault_name(enum heddle_fault_kind kind);
struct heddle_fault heddle_event_fault(struct heddle_group *group);
u64 heddle_event_scan(struct heddle_device *hdev);
void heddle_event_lose_groups(struct heddle_device *hdev);
int heddle_group_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_group_arm_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_wait_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
