/* SPDX-License-Identifier: MIT */
/*
 * The ioctls of heddle.ko's render node.
 *
 * Rules for this file, so that old programs and old kernels go on working:
 *  - Fields have fixed sizes and natural alignment, and structures are padded by hand to a
 *    multiple of 8 bytes. Pointers are __u64. So 32-bit and 64-bit programs share one layout.
 *  - Unknown flags and padding that is not zero are refused, so that both can get a meaning later.
 *  - Ioctls and enum values are only added at the end. A structure grows only at its end, and zero
 *    in a new field means the old behaviour. Each addition raises the driver's minor version.
 *  - A structure behind a pointer comes with its size. The kernel reads a short one as if padded
 *    with zeros, refuses a long one whose tail is not zero (E2BIG), and zeroes the tail on output.
 *  - An ioctl that fails has changed nothing, its argument included, and deadlines are absolute.
 *    So a call that was interrupted (EINTR) can be repeated as it is.
 *
 * Any call can also give EFAULT for a bad pointer, ENOMEM when memory of any kind or one of the
 * device's caps has run out, EIO if the GPU refused, and ENODEV once the device is gone. Mappings
 * stay valid even then. Handles and IDs belong to one open file and are never 0; one that does
 * not exist gives ENOENT. All else that is wrong with an argument gives EINVAL, unless noted.
 */
#ifndef UAPI_HEDDLE_DRM_H
#define UAPI_HEDDLE_DRM_H

#ifdef __KERNEL__
#include <uapi/drm/drm.h>
#else
#include <libdrm/drm.h>
#endif

#include "heddle_types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DRM_HEDDLE_NAME "heddle"

enum drm_heddle_query_type {
	DRM_HEDDLE_QUERY_GPU, /* struct heddle_gpu_info */
	DRM_HEDDLE_QUERY_MEMORY, /* struct drm_heddle_memory_info */
};

struct drm_heddle_memory_info {
	__u64 vram_size;
	__u64 vram_used; /* by every process of this guest */
};

/* Describe the device. */
struct drm_heddle_query {
	__u32 type;
	__u32 size; /* in: the room at @pointer, from 0 to a page; out: the kernel's own size */
	__u64 pointer;
};

enum drm_heddle_place {
	DRM_HEDDLE_PLACE_VRAM, /* the CPU cannot map it */
	DRM_HEDDLE_PLACE_SYSTEM, /* charged to the memory cgroup of the process that made it */
	DRM_HEDDLE_PLACE_USER, /* from DRM_IOCTL_HEDDLE_GEM_PIN */
};

/*
 * Make an object in VRAM or system memory, filled with zeros. It lasts while a handle, a binding,
 * a mapping or a dma-buf refers to it. DRM's PRIME ioctls share it with other users of the same
 * device; importing any other dma-buf gives EINVAL.
 */
struct drm_heddle_gem_create {
	__u64 size; /* a multiple of the place's page */
	__u32 place;
	__u32 flags;
	__u32 handle; /* out */
	__u32 pad;
	__u64 mmap_offset; /* out: for a MAP_SHARED mmap() of the node; 0 for VRAM */
};

/*
 * Make an object of the caller's own writable pages, and pin them. It cannot be exported (EPERM)
 * or mapped. ENOMEM if it would exceed the user's RLIMIT_MEMLOCK without CAP_IPC_LOCK.
 */
struct drm_heddle_gem_pin {
	__u64 pointer; /* on a page boundary */
	__u64 size; /* a multiple of the page */
	__u32 flags;
	__u32 handle; /* out */
};

/* Describe an object, such as one that was imported. */
struct drm_heddle_gem_info {
	__u32 handle;
	__u32 place; /* out */
	__u64 size; /* out */
	__u64 mmap_offset; /* out: 0 if it cannot be mapped */
};

/* Make an empty address space. ENOSPC if the guest has max_spaces already. */
struct drm_heddle_vm_create {
	__u32 flags;
	__u32 vm; /* out */
};

/* Destroy an address space and its bindings. EBUSY while it has a group. */
struct drm_heddle_vm_destroy {
	__u32 vm;
	__u32 pad;
};

/* A write is a fault. Since version 1.1; EOPNOTSUPP if the firmware is older. */
#define DRM_HEDDLE_BIND_READ_ONLY 0x1u

/*
 * Show part of an object to the GPU, from the moment that the call returns. @address, @offset and
 * @size are multiples of the object's page, and the range lies between va_start and va_end.
 * EEXIST if any of it is bound already.
 */
struct drm_heddle_vm_bind {
	__u32 vm;
	__u32 handle;
	__u64 address;
	__u64 offset;
	__u64 size;
	__u32 flags;
	__u32 pad;
};

/* Undo one whole bind, or give ENOENT. Work that still uses the range faults. */
struct drm_heddle_vm_unbind {
	__u32 vm;
	__u32 flags;
	__u64 address;
	__u64 size;
};

#define DRM_HEDDLE_GROUP_EVENTFD 0x1u

/*
 * Make a group of channels: the unit of scheduling and of faults. ENOSPC if the guest has
 * max_groups already, and EACCES for HEDDLE_PRIORITY_HIGH without CAP_SYS_NICE.
 */
struct drm_heddle_group_create {
	__u32 vm;
	__u32 flags;
	__u32 priority; /* enum heddle_priority */
	/* Fault the group when a channel has work and finishes none for so long; 0 for never. */
	__u32 timeout_ms;
	/*
	 * With DRM_HEDDLE_GROUP_EVENTFD, an eventfd that is signalled after GROUP_ARM, and on a
	 * fault; otherwise 0. EBADF if it is not open.
	 */
	__s32 eventfd;
	/*
	 * Optional: a system object, and a multiple of 32 in it, where the kernel writes a struct
	 * heddle_fault if the group faults or the device is lost. Checking then takes only a load.
	 */
	__u32 fault_handle;
	__u64 fault_offset;
	__u32 group; /* out */
	__u32 pad;
};

/* Destroy a group and abandon its work, none of which runs after the call. */
struct drm_heddle_group_destroy {
	__u32 group;
	__u32 pad;
};

/* Say whether a fault has stopped the group. */
struct drm_heddle_group_state {
	__u32 group;
	__u32 pad;
	struct heddle_fault fault; /* out */
};

/*
 * Have the group's eventfd signalled once a channel has executed NON_STALL_INTERRUPT after this
 * call, or earlier. EINVAL if the group has no eventfd, and ECANCELED if it has faulted.
 */
struct drm_heddle_group_arm {
	__u32 group;
	__u32 pad;
};

/*
 * Add a channel, which lasts as long as its group. ENOSPC if that has max_channels already, and
 * ECANCELED if it has faulted.
 */
struct drm_heddle_channel_create {
	__u32 group;
	__u32 engine; /* enum heddle_engine */
	__u32 flags;
	__u32 channel; /* out: an ID within the group */
};

struct drm_heddle_push {
	__u32 channel;
	__u32 count; /* from 1 to HEDDLE_RING_ENTRIES */
	__u64 entries; /* points to that many __u64 GPFIFO entries */
};

#define DRM_HEDDLE_MAX_PUSHES 64

/*
 * Append entries to channels of one group, all or none, and start them. It never waits for the
 * GPU: EBUSY if a ring has no room. ECANCELED if the group has faulted.
 */
struct drm_heddle_submit {
	__u32 group;
	__u32 flags;
	__u32 push_count; /* from 1 to DRM_HEDDLE_MAX_PUSHES */
	__u32 push_size; /* sizeof(struct drm_heddle_push); at most a page */
	__u64 pushes;
};

/*
 * Sleep until the __u64 at @offset, a multiple of 8 in a system or pinned object, is at least
 * @value. The release must be followed by a NON_STALL_INTERRUPT in a channel of @group. If the
 * value has not come: ECANCELED once the group has faulted or was destroyed, ETIME at the deadline.
 */
struct drm_heddle_wait {
	__u32 group;
	__u32 handle;
	__u64 offset;
	__u64 value;
	__s64 deadline_ns; /* on CLOCK_MONOTONIC; one in the past only checks */
	__u32 flags;
	__u32 pad;
};

enum drm_heddle_ioctl_id {
	DRM_HEDDLE_QUERY,
	DRM_HEDDLE_GEM_CREATE,
	DRM_HEDDLE_GEM_PIN,
	DRM_HEDDLE_GEM_INFO,
	DRM_HEDDLE_VM_CREATE,
	DRM_HEDDLE_VM_DESTROY,
	DRM_HEDDLE_VM_BIND,
	DRM_HEDDLE_VM_UNBIND,
	DRM_HEDDLE_GROUP_CREATE,
	DRM_HEDDLE_GROUP_DESTROY,
	DRM_HEDDLE_GROUP_STATE,
	DRM_HEDDLE_GROUP_ARM,
	DRM_HEDDLE_CHANNEL_CREATE,
	DRM_HEDDLE_SUBMIT,
	DRM_HEDDLE_WAIT,
};

#define DRM_HEDDLE_IOCTL(access, id, type) \
	DRM_IO##access(DRM_COMMAND_BASE + DRM_HEDDLE_##id, struct drm_heddle_##type)

#define DRM_IOCTL_HEDDLE_QUERY DRM_HEDDLE_IOCTL(WR, QUERY, query)
#define DRM_IOCTL_HEDDLE_GEM_CREATE DRM_HEDDLE_IOCTL(WR, GEM_CREATE, gem_create)
#define DRM_IOCTL_HEDDLE_GEM_PIN DRM_HEDDLE_IOCTL(WR, GEM_PIN, gem_pin)
#define DRM_IOCTL_HEDDLE_GEM_INFO DRM_HEDDLE_IOCTL(WR, GEM_INFO, gem_info)
#define DRM_IOCTL_HEDDLE_VM_CREATE DRM_HEDDLE_IOCTL(WR, VM_CREATE, vm_create)
#define DRM_IOCTL_HEDDLE_VM_DESTROY DRM_HEDDLE_IOCTL(W, VM_DESTROY, vm_destroy)
#define DRM_IOCTL_HEDDLE_VM_BIND DRM_HEDDLE_IOCTL(W, VM_BIND, vm_bind)
#define DRM_IOCTL_HEDDLE_VM_UNBIND DRM_HEDDLE_IOCTL(W, VM_UNBIND, vm_unbind)
#define DRM_IOCTL_HEDDLE_GROUP_CREATE DRM_HEDDLE_IOCTL(WR, GROUP_CREATE, group_create)
#define DRM_IOCTL_HEDDLE_GROUP_DESTROY DRM_HEDDLE_IOCTL(W, GROUP_DESTROY, group_destroy)
#define DRM_IOCTL_HEDDLE_GROUP_STATE DRM_HEDDLE_IOCTL(WR, GROUP_STATE, group_state)
#define DRM_IOCTL_HEDDLE_GROUP_ARM DRM_HEDDLE_IOCTL(W, GROUP_ARM, group_arm)
#define DRM_IOCTL_HEDDLE_CHANNEL_CREATE DRM_HEDDLE_IOCTL(WR, CHANNEL_CREATE, channel_create)
#define DRM_IOCTL_HEDDLE_SUBMIT DRM_HEDDLE_IOCTL(W, SUBMIT, submit)
#define DRM_IOCTL_HEDDLE_WAIT DRM_HEDDLE_IOCTL(W, WAIT, wait)

#ifdef __cplusplus
}
#endif

#endif
