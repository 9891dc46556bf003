/* SPDX-License-Identifier: MIT */
/* The drm backend: a guest's virtual GPU, through heddle.ko's render node. */
#ifndef LIBGPU_BACKEND_DRM_DRM_H
#define LIBGPU_BACKEND_DRM_DRM_H

#include <pthread.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/list.h"
#include "uapi/heddle_drm.h"

struct drm_device {
	struct backend_device base;
	int fd;
	pthread_mutex_t lock;
	struct list groups; /* only so that the child of a fork can close their descriptors */
	void *shared; /* a tsearch() tree of the objects that have been exported or attached */
};

struct drm_memory {
	struct backend_memory base;
	u32 handle;
	unsigned int users; /* 0 unless it is shared, and then under the device's lock */
};

struct drm_space {
	struct backend_space base;
	u32 vm;
};

#define drm_device_of(device) container_of(device, struct drm_device, base)
#define drm_memory_of(memory) container_of(memory, struct drm_memory, base)
#define drm_space_of(space) container_of(space, struct drm_space, base)

extern const struct backend drm_backend;

int drm_ioctl(struct backend_device *device, unsigned long request, void *argument,
	      const char *name);
#define DRM_CALL(device, name, argument) drm_ioctl(device, DRM_IOCTL_HEDDLE_##name, argument, #name)

int drm_memory_alloc(struct backend_device *device, enum backend_place place, u64 size, void *cpu,
		     struct backend_memory **memory);
int drm_memory_pin(struct backend_device *device, void *pages, u64 size,
		   struct backend_memory **memory);
int drm_memory_map(struct backend_memory *memory, u64 offset, u64 size, void *cpu);
int drm_memory_export(struct backend_memory *memory, int *fd);
int drm_memory_attach(struct backend_device *device, int fd, struct backend_memory **memory);
void drm_memory_free(struct backend_memory *memory);
int drm_space_create(struct backend_device *device, struct backend_space **space);
void drm_space_destroy(struct backend_space *space);
int drm_bind(struct backend_space *space, u64 address, struct backend_memory *memory, u64 offset,
	     u64 size, unsigned int flags);
int drm_unbind(struct backend_space *space, u64 address, struct backend_memory *memory, u64 size);

int drm_group_open(struct backend_space *space, struct backend_group **group);
void drm_group_close(struct backend_group *group);
void drm_groups_abandon(struct drm_device *device);
int drm_group_arm(struct backend_group *group, int *fd);
bool drm_group_fault(struct backend_group *group, struct backend_fault *fault);
int drm_channel_open(struct backend_group *group, enum backend_engine engine,
		     struct backend_channel **channel);
int drm_kick(struct backend_channel *channel, const u64 *entries, unsigned int count);

#endif
