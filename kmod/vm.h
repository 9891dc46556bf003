/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef HEDDLE_VM_H
#define HEDDLE_VM_H

#include <drm/drm_gpuvm.h>

#include "device.h"

/* An address space. Its entry in the device's table, its bindings and its groups refer to it. */
struct heddle_vm {
	struct drm_gpuvm base;
	u32 id;
	struct mutex lock; /* guards the bindings and the two below */
	struct drm_file *owner; /* NULL until the device has made it, and once it is destroyed */
	unsigned int groups;
};

struct heddle_vm *heddle_vm_next(struct heddle_device *hdev, unsigned long *id);
struct heddle_vm *heddle_vm_add_group(struct drm_file *file, u32 id);
void heddle_vm_remove_group(struct heddle_vm *vm);
void heddle_vm_close_all(struct drm_file *file);
void heddle_vm_print(struct heddle_vm *vm, struct drm_printer *printer);

int heddle_vm_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_vm_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_vm_bind_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_vm_unbind_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
