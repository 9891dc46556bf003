/* SPDX-License-Identifier: MIT */
/*
 * Calls to the resource manager. Its objects form a tree under a client, and freeing one frees
 * those below it and those that depend on it. The client lasts until the last descriptor or
 * mapping that leads to it is gone. Every call is thread-safe and follows backend.h's errors.
 */
#ifndef LIBGPU_BACKEND_NVIDIA_RM_H
#define LIBGPU_BACKEND_NVIDIA_RM_H

#include <stdatomic.h>

#include "libgpu/backend/nvidia/abi.h"
#include "libgpu/backend/nvidia/support.h"

#define RM_CONTROL_NODE "/dev/nvidiactl"
#define RM_GPU_NODE "/dev/nvidia%u"

struct rm {
	const struct nv_branch *branch;
	char version[64];
	int control_fd, gpu_fd;
	u32 minor, instance;
	u32 client, device, subdevice;
	atomic_uint handles;
};

/* From the driver's status to an errno, with a message on what it could not do. */
int rm_check(u32 status, const char *action, u64 subject);
int rm_escape(int fd, enum rm_escape number, void *argument, size_t size);

/* Takes over @control_fd, even when it fails. */
int rm_open(struct rm *rm, int control_fd, const struct rm_card *card);
/* Closes the descriptors and makes no other call, so the child of a fork may use it. */
void rm_close(struct rm *rm);

/* @handle may be NULL for an object that is never named again. It is set only on success. */
int rm_alloc(struct rm *rm, u32 parent, u32 class, void *params, u32 *handle);
/* Does nothing for handle 0. */
void rm_free(struct rm *rm, u32 parent, u32 handle);
int rm_control(struct rm *rm, u32 object, u32 command, void *params, u32 size);

int rm_alloc_vram(struct rm *rm, u64 size, u32 *handle);
/* One page of the driver's own, where it can report errors. */
int rm_alloc_notifier(struct rm *rm, u32 *handle);
int rm_pin(struct rm *rm, void *pages, u64 size, u32 *handle);

/* A new descriptor that holds the object, and the way back from one. */
int rm_export(struct rm *rm, u32 handle, int *fd);
int rm_import(struct rm *rm, int fd, u32 *handle, u64 *size);

enum rm_mapping {
	RM_MAPPING_VRAM,
	RM_MAPPING_SYSTEM,
	RM_MAPPING_DOORBELL,
};

/* Map for the CPU, over the pages at *@cpu, or anywhere if that is NULL. */
int rm_map(struct rm *rm, enum rm_mapping kind, u32 handle, u64 offset, u64 size, void **cpu);

int rm_bind(struct rm *rm, u32 range, u64 address, u32 memory, u64 offset, u64 size, u32 flags);
int rm_unbind(struct rm *rm, u32 range, u64 address, u32 memory);

/* A descriptor that polls readable, once, after any of the GPU's non-stall interrupts. */
int rm_open_event(struct rm *rm, int *fd, u32 *handle);

#endif
