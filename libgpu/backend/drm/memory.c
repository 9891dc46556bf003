// SPDX-License-Identifier: MIT
/* GEM objects, and the address spaces that they are bound in. */
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <xf86drm.h>

#include "libgpu/backend/drm/drm.h"
#include "libgpu/util/diag.h"

/* Takes @handle, also when it fails. */
static int wrap(struct backend_device *device, enum backend_place place, u64 size, u32 handle,
		struct backend_memory **wrapped)
{
	struct drm_memory *memory = malloc(sizeof(*memory));

	if (!memory) {
		drmCloseBufferHandle(drm_device_of(device)->fd, handle);
		return diag(-ENOMEM, "out of memory");
	}
	*memory = (struct drm_memory){ .base = { device, place, size }, .handle = handle };
	*wrapped = &memory->base;
	return 0;
}

int drm_memory_alloc(struct backend_device *device, enum backend_place place, u64 size, void *cpu,
		     struct backend_memory **memory)
{
	struct drm_heddle_gem_create create = {
		.size = size,
		.place = place == BACKEND_VRAM ? DRM_HEDDLE_PLACE_VRAM : DRM_HEDDLE_PLACE_SYSTEM,
	};
	int fd = drm_device_of(device)->fd, error = DRM_CALL(device, GEM_CREATE, &create);

	if (error)
		return error;
	if (cpu && (mmap(cpu, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
			 create.mmap_offset) == MAP_FAILED ||
		    madvise(cpu, size, MADV_DONTFORK))) {
		error = diag(-errno, "cannot map host memory: %m");
		drmCloseBufferHandle(fd, create.handle);
		return error;
	}
	return wrap(device, place, size, create.handle, memory);
}

int drm_memory_pin(struct backend_device *device, void *pages, u64 size,
		   struct backend_memory **memory)
{
	struct drm_heddle_gem_pin pin = { .pointer = (uintptr_t)pages, .size = size };

	return DRM_CALL(device, GEM_PIN, &pin) ?:
						 wrap(device, BACKEND_HOST, size, pin.handle, memory);
}

int drm_memory_map(struct backend_memory *memory __unused, u64 offset __unused, u64 size __unused,
		   void *cpu __unused)
{
	return diag(-EOPNOTSUPP, "a guest cannot map VRAM");
}

static int compare_handles(const void *left, const void *right)
{
	const struct drm_memory *a = left, *b = right;

	return (a->handle > b->handle) - (a->handle < b->handle);
}

/* PRIME gives one handle for an object however often it is imported, so users are counted. */
static int share_locked(struct drm_device *device, struct drm_memory *memory)
{
	if (!tsearch(memory, &device->shared, compare_handles))
		return diag(-ENOMEM, "out of memory");
	memory->users = memory->users ?: 1;
	return 0;
}

static void free_locked(struct drm_device *device, struct drm_memory *memory)
{
	if (memory->users > 1) {
		memory->users--;
		return;
	}
	tdelete(memory, &device->shared, compare_handles);
	drmCloseBufferHandle(device->fd, memory->handle);
	free(memory);
}

int drm_memory_export(struct backend_memory *memory, int *fd)
{
	struct drm_device *device = drm_device_of(memory->device);
	int error;

	pthread_mutex_lock(&device->lock);
	error = share_locked(device, drm_memory_of(memory));
	pthread_mutex_unlock(&device->lock);
	if (!error && drmPrimeHandleToFD(device->fd, drm_memory_of(memory)->handle,
					 DRM_CLOEXEC | DRM_RDWR, fd))
		return diag(-errno, "cannot export memory: %m");
	return error;
}

static int attach_locked(struct drm_device *device, int fd, struct backend_memory **memory)
{
	struct drm_heddle_gem_info info = { 0 };
	struct drm_memory **known;
	int error;

	if (drmPrimeFDToHandle(device->fd, fd, &info.handle))
		return diag(-EINVAL, "descriptor %d is not this GPU's memory: %m", fd);
	known = tfind(&(struct drm_memory){ .handle = info.handle }, &device->shared,
		      compare_handles);
	if (known) {
		(*known)->users++;
		*memory = &(*known)->base;
		return 0;
	}
	error = wrap(&device->base, BACKEND_VRAM, 0, info.handle, memory);
	if (error)
		return error;
	error = DRM_CALL(&device->base, GEM_INFO, &info);
	if (!error && info.place != DRM_HEDDLE_PLACE_VRAM)
		error = diag(-EINVAL, "descriptor %d is not VRAM", fd);
	(*memory)->size = info.size;
	error = error ?: share_locked(device, drm_memory_of(*memory));
	if (error)
		free_locked(device, drm_memory_of(*memory));
	return error;
}

int drm_memory_attach(struct backend_device *base, int fd, struct backend_memory **memory)
{
	struct drm_device *device = drm_device_of(base);
	int error;

	pthread_mutex_lock(&device->lock);
	error = attach_locked(device, fd, memory);
	pthread_mutex_unlock(&device->lock);
	return error;
}

void drm_memory_free(struct backend_memory *memory)
{
	struct drm_device *device = drm_device_of(memory->device);

	pthread_mutex_lock(&device->lock);
	free_locked(device, drm_memory_of(memory));
	pthread_mutex_unlock(&device->lock);
}

int drm_space_create(struct backend_device *device, struct backend_space **created)
{
	struct drm_space *space = malloc(sizeof(*space));
	struct drm_heddle_vm_create create = { 0 };
	int error = space ? DRM_CALL(device, VM_CREATE, &create) : diag(-ENOMEM, "out of memory");

	if (error) {
		free(space);
		return error;
	}
	*space = (struct drm_space){ .base.device = device, .vm = create.vm };
	*created = &space->base;
	return 0;
}

void drm_space_destroy(struct backend_space *space)
{
	struct drm_heddle_vm_destroy destroy = { .vm = drm_space_of(space)->vm };

	DRM_CALL(space->device, VM_DESTROY, &destroy);
	free(drm_space_of(space));
}

int drm_bind(struct backend_space *space, u64 address, struct backend_memory *memory, u64 offset,
	     u64 size, unsigned int flags)
{
	struct drm_heddle_vm_bind bind = { .vm = drm_space_of(space)->vm,
					   .handle = drm_memory_of(memory)->handle,
					   .address = address,
					   .offset = offset,
					   .size = size };

	if (flags & BACKEND_BIND_READ_ONLY)
		bind.flags = DRM_HEDDLE_BIND_READ_ONLY;
	return DRM_CALL(space->device, VM_BIND, &bind);
}

int drm_unbind(struct backend_space *space, u64 address, struct backend_memory *memory __unused,
	       u64 size)
{
	struct drm_heddle_vm_unbind unbind = { .vm = drm_space_of(space)->vm,
					       .address = address,
					       .size = size };

	return DRM_CALL(space->device, VM_UNBIND, &unbind);
}
