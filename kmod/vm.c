// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Address spaces.
 *
 * Bindings never overlap or split, and objects never move, so a binding is a bare drm_gpuva with
 * a reference to its object. That reference goes only once the device has answered the unbind.
 */
#include <linux/slab.h>

#include "gem.h"
#include "trace.h"
#include "vm.h"

static void heddle_vm_free(struct drm_gpuvm *base)
{
	struct heddle_vm *vm = container_of(base, struct heddle_vm, base);

	mutex_destroy(&vm->lock);
	kfree(vm);
}

static const struct drm_gpuvm_ops heddle_vm_ops = {
	.vm_free = heddle_vm_free,
};

static struct heddle_vm *heddle_vm_find(struct heddle_device *hdev, unsigned long *id, u32 last)
{
	struct heddle_vm *vm;

	xa_lock(&hdev->vms);
	vm = xa_find(&hdev->vms, id, last, XA_PRESENT);
	if (vm)
		drm_gpuvm_get(&vm->base);
	xa_unlock(&hdev->vms);
	return vm;
}

/* The first address space from *@id on, with a reference, or NULL. */
struct heddle_vm *heddle_vm_next(struct heddle_device *hdev, unsigned long *id)
{
	return heddle_vm_find(hdev, id, U32_MAX);
}

static void heddle_vm_unlock(struct heddle_vm *vm)
{
	mutex_unlock(&vm->lock);
	drm_gpuvm_put(&vm->base);
}

/* One of @file's own, locked and with a reference. */
static struct heddle_vm *heddle_vm_lock(struct drm_file *file, u32 id)
{
	unsigned long index = id;
	struct heddle_vm *vm = heddle_vm_find(to_heddle(file->minor->dev), &index, id);

	if (!vm)
		return ERR_PTR(-ENOENT);
	if (mutex_lock_interruptible(&vm->lock)) {
		drm_gpuvm_put(&vm->base);
		return ERR_PTR(-ERESTARTSYS);
	}
	if (vm->owner != file) {
		heddle_vm_unlock(vm);
		return ERR_PTR(-ENOENT);
	}
	return vm;
}

/* The caller gets a reference, and the space cannot be destroyed until the group is removed. */
struct heddle_vm *heddle_vm_add_group(struct drm_file *file, u32 id)
{
	struct heddle_vm *vm = heddle_vm_lock(file, id);

	if (!IS_ERR(vm)) {
		vm->groups++;
		mutex_unlock(&vm->lock);
	}
	return vm;
}

void heddle_vm_remove_group(struct heddle_vm *vm)
{
	mutex_lock(&vm->lock);
	vm->groups--;
	mutex_unlock(&vm->lock);
}

static int heddle_vm_send(struct heddle_vm *vm, enum heddle_pci_opcode opcode, u64 address,
			  u64 size)
{
	struct heddle_pci_command command = {
		.opcode = opcode,
		.space = vm->id - 1,
		.address = address,
		.size = size,
	};

	return heddle_mailbox_send(to_heddle(vm->base.drm), &command);
}

static void heddle_vm_forget_locked(struct heddle_vm *vm, struct drm_gpuva *binding)
{
	trace_heddle_vm_unbind(vm, binding);
	drm_gpuva_remove(binding);
	drm_gem_object_put(binding->gem.obj);
	kfree(binding);
}

/* The caller holds a reference besides the table's, which this drops. */
static void heddle_vm_close_locked(struct heddle_vm *vm)
{
	struct drm_gpuva *binding, *next;

	WRITE_ONCE(vm->owner, NULL);
	heddle_vm_send(vm, HEDDLE_OP_SPACE_DESTROY, 0, 0);
	drm_gpuvm_for_each_va_safe(binding, next, &vm->base)
		heddle_vm_forget_locked(vm, binding);
	xa_erase(&to_heddle(vm->base.drm)->vms, vm->id);
	drm_gpuvm_put(&vm->base);
}

/* No ioctl runs on @file any more, and its groups are gone. */
void heddle_vm_close_all(struct drm_file *file)
{
	struct heddle_vm *vm;

	for (unsigned long id = 0; (vm = heddle_vm_next(to_heddle(file->minor->dev), &id)); id++) {
		if (READ_ONCE(vm->owner) == file) {
			mutex_lock(&vm->lock);
			heddle_vm_close_locked(vm);
			mutex_unlock(&vm->lock);
		}
		drm_gpuvm_put(&vm->base);
	}
}

void heddle_vm_print(struct heddle_vm *vm, struct drm_printer *printer)
{
	struct drm_gpuva *binding;

	mutex_lock(&vm->lock);
	if (vm->owner)
		drm_printf(printer, "vm %u: client %llu, %u groups\n", vm->id, vm->owner->client_id,
			   vm->groups);
	drm_gpuvm_for_each_va(binding, &vm->base) {
		struct heddle_bo *bo = to_heddle_bo(binding->gem.obj);

		drm_printf(printer, "  0x%012llx-0x%012llx %s object %llu + 0x%llx\n",
			   binding->va.addr, binding->va.addr + binding->va.range,
			   heddle_place_name(bo->place), bo->id, binding->gem.offset);
	}
	mutex_unlock(&vm->lock);
}

static struct heddle_vm *heddle_vm_alloc(struct heddle_device *hdev)
{
	struct drm_gem_object *reservation;
	struct heddle_vm *vm;

	vm = kzalloc(sizeof(*vm), HEDDLE_GFP);
	if (!vm)
		return NULL;
	reservation = drm_gpuvm_resv_object_alloc(&hdev->drm);
	if (!reservation) {
		kfree(vm);
		return NULL;
	}
	mutex_init(&vm->lock);
	drm_gpuvm_init(&vm->base, DRM_HEDDLE_NAME, 0, &hdev->drm, reservation, hdev->info.va_start,
		       hdev->info.va_end - hdev->info.va_start, 0, 0, &heddle_vm_ops);
	drm_gem_object_put(reservation);
	return vm;
}

int heddle_vm_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(drm);
	struct drm_heddle_vm_create *args = data;
	struct heddle_vm *vm;
	int err;

	if (heddle_refuse(hdev, args->flags))
		return -EINVAL;
	vm = heddle_vm_alloc(hdev);
	if (!vm)
		return -ENOMEM;
	err = xa_alloc(&hdev->vms, &vm->id, vm, XA_LIMIT(1, hdev->info.max_spaces), GFP_KERNEL);
	if (err)
		goto put;
	err = heddle_vm_send(vm, HEDDLE_OP_SPACE_CREATE, 0, 0);
	if (err)
		goto erase;

	/* Another thread may guess the ID, and destroy the space as soon as it has an owner. */
	args->vm = vm->id;
	drm_gpuvm_get(&vm->base);
	mutex_lock(&vm->lock);
	WRITE_ONCE(vm->owner, file);
	heddle_vm_unlock(vm);
	return 0;

erase:
	xa_erase(&hdev->vms, vm->id);
put:
	drm_gpuvm_put(&vm->base);
	return err == -EBUSY ? -ENOSPC : err;
}

int heddle_vm_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_vm_destroy *args = data;
	struct heddle_vm *vm;
	int err = 0;

	if (heddle_refuse(to_heddle(drm), args->pad))
		return -EINVAL;
	vm = heddle_vm_lock(file, args->vm);
	if (IS_ERR(vm))
		return PTR_ERR(vm);
	if (vm->groups)
		err = -EBUSY;
	else
		heddle_vm_close_locked(vm);
	heddle_vm_unlock(vm);
	return err;
}

static enum heddle_pci_opcode heddle_vm_bind_opcode(struct heddle_bo *bo, u32 flags)
{
	if (flags & DRM_HEDDLE_BIND_READ_ONLY)
		return bo->pages ? HEDDLE_OP_BIND_SYSTEM_READ_ONLY : HEDDLE_OP_BIND_VRAM_READ_ONLY;
	return bo->pages ? HEDDLE_OP_BIND_SYSTEM : HEDDLE_OP_BIND_VRAM;
}

static int heddle_vm_bind_locked(struct heddle_vm *vm, struct heddle_bo *bo,
				 const struct drm_heddle_vm_bind *args)
{
	struct heddle_device *hdev = to_heddle(vm->base.drm);
	struct heddle_pci_command bind = {
		.opcode = heddle_vm_bind_opcode(bo, args->flags),
		.space = vm->id - 1,
		.address = args->address,
	};
	u64 page = heddle_place_page(bo->place), bound;
	struct drm_gpuva *binding;
	int err;

	if (heddle_refuse(hdev, !args->size) ||
	    heddle_refuse(hdev, !IS_ALIGNED(args->address | args->offset | args->size, page)) ||
	    heddle_refuse(hdev, size_add(args->offset, args->size) > bo->base.size) ||
	    heddle_refuse(hdev, !drm_gpuvm_range_valid(&vm->base, args->address, args->size)))
		return -EINVAL;
	binding = kzalloc(sizeof(*binding), HEDDLE_GFP);
	if (!binding)
		return -ENOMEM;
	binding->va.addr = args->address;
	binding->va.range = args->size;
	binding->gem.obj = &bo->base;
	binding->gem.offset = args->offset;
	err = drm_gpuva_insert(&vm->base, binding);
	if (err)
		goto free;
	err = heddle_mailbox_send_range(hdev, bind, bo->extents, args->offset, args->size, &bound);
	if (err)
		goto unbind;
	drm_gem_object_get(&bo->base);
	trace_heddle_vm_bind(vm, binding);
	return 0;

unbind:
	if (bound)
		heddle_vm_send(vm, HEDDLE_OP_UNBIND, args->address, bound);
	drm_gpuva_remove(binding);
free:
	kfree(binding);
	return err;
}

int heddle_vm_bind_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_vm_bind *args = data;
	struct heddle_bo *bo;
	struct heddle_vm *vm;
	int err;

	if (heddle_refuse(to_heddle(drm), (args->flags & ~DRM_HEDDLE_BIND_READ_ONLY) || args->pad))
		return -EINVAL;
	bo = heddle_bo_lookup(file, args->handle);
	if (!bo)
		return -ENOENT;
	vm = heddle_vm_lock(file, args->vm);
	err = PTR_ERR_OR_ZERO(vm);
	if (!err) {
		err = heddle_vm_bind_locked(vm, bo, args);
		heddle_vm_unlock(vm);
	}
	drm_gem_object_put(&bo->base);
	return err;
}

int heddle_vm_unbind_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_vm_unbind *args = data;
	struct drm_gpuva *binding;
	struct heddle_vm *vm;
	int err = -ENOENT;

	if (heddle_refuse(to_heddle(drm), args->flags))
		return -EINVAL;
	vm = heddle_vm_lock(file, args->vm);
	if (IS_ERR(vm))
		return PTR_ERR(vm);
	binding = drm_gpuva_find(&vm->base, args->address, args->size);
	if (binding) {
		err = heddle_vm_send(vm, HEDDLE_OP_UNBIND, args->address, args->size);
		heddle_vm_forget_locked(vm, binding);
	}
	heddle_vm_unlock(vm);
	return err;
}
