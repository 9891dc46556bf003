// SPDX-License-Identifier: MIT
/* Groups and channels. The kernel writes a group's fault to a page, so a check is one load. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/backend/drm/drm.h"
#include "libgpu/backend/protocol.h"
#include "libgpu/util/diag.h"

struct drm_group {
	struct backend_group base;
	struct list link;
	struct list channels;
	u32 id;
	int event;
	struct heddle_fault *fault;
};

struct drm_channel {
	struct backend_channel base;
	struct list link;
	u32 id;
};

#define drm_group_of(group) container_of(group, struct drm_group, base)

/* The group and the mapping keep the page, so its handle is not kept. */
static int create(struct drm_group *group, struct backend_space *space)
{
	struct drm_heddle_group_create create = { .vm = drm_space_of(space)->vm,
						  .flags = DRM_HEDDLE_GROUP_EVENTFD,
						  .eventfd = group->event };
	struct backend_memory *page;
	int error;

	error = drm_memory_alloc(space->device, BACKEND_HOST, BACKEND_HOST_PAGE, group->fault,
				 &page);
	if (error)
		return error;
	create.fault_handle = drm_memory_of(page)->handle;
	error = DRM_CALL(space->device, GROUP_CREATE, &create);
	drm_memory_free(page);
	group->id = create.group;
	return error;
}

static void release(struct drm_group *group)
{
	list_for_each(struct drm_channel, channel, &group->channels, link)
		free(channel);
	if (group->fault != MAP_FAILED)
		munmap(group->fault, BACKEND_HOST_PAGE);
	if (group->event >= 0)
		close(group->event);
	free(group);
}

int drm_group_open(struct backend_space *space, struct backend_group **opened)
{
	struct drm_device *device = drm_device_of(space->device);
	struct drm_group *group = malloc(sizeof(*group));
	int error;

	if (!group)
		return diag(-ENOMEM, "out of memory");
	*group = (struct drm_group){
		.base.space = space,
		.channels = LIST_INIT(group->channels),
		.event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.fault = mmap(NULL, BACKEND_HOST_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			      0),
	};
	if (group->event < 0 || group->fault == MAP_FAILED)
		error = diag(-ENOMEM, "cannot make a group: %m");
	else
		error = create(group, space);
	if (error) {
		release(group);
		return error;
	}
	pthread_mutex_lock(&device->lock);
	list_append(&device->groups, &group->link);
	pthread_mutex_unlock(&device->lock);
	*opened = &group->base;
	return 0;
}

void drm_group_close(struct backend_group *base)
{
	struct drm_device *device = drm_device_of(base->space->device);
	struct drm_group *group = drm_group_of(base);
	struct drm_heddle_group_destroy destroy = { .group = group->id };

	DRM_CALL(&device->base, GROUP_DESTROY, &destroy);
	pthread_mutex_lock(&device->lock);
	list_remove(&group->link);
	pthread_mutex_unlock(&device->lock);
	release(group);
}

/* The thread that held the lock, if one did, is not in this process. */
void drm_groups_abandon(struct drm_device *device)
{
	list_for_each(struct drm_group, group, &device->groups, link)
		close(group->event);
}

/* A group's work ends with its fault, which group_fault() reports; the call itself succeeds. */
static int unless_faulted(int error)
{
	return error == -ECANCELED ? 0 : error;
}

int drm_group_arm(struct backend_group *base, int *fd)
{
	struct drm_group *group = drm_group_of(base);
	struct drm_heddle_group_arm arm = { .group = group->id };
	eventfd_t unused;

	eventfd_read(group->event, &unused);
	*fd = group->event;
	return unless_faulted(DRM_CALL(base->space->device, GROUP_ARM, &arm));
}

bool drm_group_fault(struct backend_group *base, struct backend_fault *fault)
{
	const struct heddle_fault *written = drm_group_of(base)->fault;

	if (!__atomic_load_n(&written->kind, __ATOMIC_ACQUIRE))
		return false;
	*fault = (struct backend_fault){ PROTOCOL_FAULT(written) };
	return true;
}

int drm_channel_open(struct backend_group *base, enum backend_engine engine,
		     struct backend_channel **opened)
{
	struct drm_group *group = drm_group_of(base);
	struct drm_heddle_channel_create create = { .group = group->id, .engine = engine };
	struct drm_channel *channel = malloc(sizeof(*channel));
	int error = channel ? DRM_CALL(base->space->device, CHANNEL_CREATE, &create) :
			      diag(-ENOMEM, "out of memory");

	if (error) {
		free(channel);
		return error;
	}
	*channel = (struct drm_channel){ .base.group = base, .id = create.channel };
	list_append(&group->channels, &channel->link);
	*opened = &channel->base;
	return 0;
}

static_assert(BACKEND_RING_ENTRIES <= HEDDLE_RING_ENTRIES, "a submit never finds its ring full");

int drm_kick(struct backend_channel *channel, const u64 *entries, unsigned int count)
{
	struct drm_heddle_push push = { .channel =
						container_of(channel, struct drm_channel, base)->id,
					.count = count,
					.entries = (uintptr_t)entries };
	struct drm_heddle_submit submit = { .group = drm_group_of(channel->group)->id,
					    .push_count = 1,
					    .push_size = sizeof(push),
					    .pushes = (uintptr_t)&push };

	return unless_faulted(DRM_CALL(channel->group->space->device, SUBMIT, &submit));
}
