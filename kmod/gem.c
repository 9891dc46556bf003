// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * GEM objects: making, mapping and sharing them.
 *
 * They offer no scatter list, so DRM's PRIME helpers let no other device attach to one, and
 * import nothing but this device's own.
 */
#include <linux/dma-buf.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include <drm/drm_prime.h>

#include "gem.h"
#include "trace.h"

#define FAULT_AROUND_PAGES 16

const char *heddle_place_name(enum drm_heddle_place place)
{
	static const char *const names[] = {
		[DRM_HEDDLE_PLACE_VRAM] = "vram",
		[DRM_HEDDLE_PLACE_SYSTEM] = "system",
		[DRM_HEDDLE_PLACE_USER] = "pinned",
	};

	return names[place];
}

/* With a reference, or NULL. */
struct heddle_bo *heddle_bo_lookup(struct drm_file *file, u32 handle)
{
	struct drm_gem_object *object = drm_gem_object_lookup(file, handle);

	return object ? to_heddle_bo(object) : NULL;
}

/* The kernel's address of a field no larger than its @alignment, or NULL if there is none. */
void *heddle_bo_field(struct heddle_bo *bo, u64 offset, size_t alignment)
{
	if (!bo->pages || offset >= bo->base.size || !IS_ALIGNED(offset, alignment))
		return NULL;
	return page_address(bo->pages[offset >> PAGE_SHIFT]) + offset_in_page(offset);
}

/* Unplugging empties every mapping. This needs no device, so they fill again. */
static vm_fault_t heddle_bo_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct heddle_bo *bo = to_heddle_bo(vma->vm_private_data);
	pgoff_t first = vmf->pgoff - drm_vma_node_start(&bo->base.vma_node);
	unsigned long count = (vma->vm_end - vmf->address) >> PAGE_SHIFT;

	for (unsigned long i = 0; i < min(count, FAULT_AROUND_PAGES); i++) {
		vm_fault_t result = vmf_insert_pfn(vma, vmf->address + i * PAGE_SIZE,
						   page_to_pfn(bo->pages[first + i]));

		if (result & VM_FAULT_ERROR)
			return i ? VM_FAULT_NOPAGE : result;
	}
	return VM_FAULT_NOPAGE;
}

static const struct vm_operations_struct heddle_bo_vm_ops = {
	.fault = heddle_bo_fault,
	.open = drm_gem_vm_open,
	.close = drm_gem_vm_close,
};

static int heddle_bo_mmap(struct drm_gem_object *object, struct vm_area_struct *vma)
{
	if (to_heddle_bo(object)->place != DRM_HEDDLE_PLACE_SYSTEM ||
	    !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	vm_flags_set(vma, VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = vm_get_page_prot(vma->vm_flags);
	return 0;
}

static struct dma_buf *heddle_bo_export(struct drm_gem_object *object, int flags)
{
	if (to_heddle_bo(object)->place == DRM_HEDDLE_PLACE_USER)
		return ERR_PTR(-EPERM);
	return drm_gem_prime_export(object, flags);
}

/* Nor may pinned memory get a second handle through a global name on the primary node. */
static int heddle_bo_open(struct drm_gem_object *object, struct drm_file *file)
{
	if (to_heddle_bo(object)->place == DRM_HEDDLE_PLACE_USER && object->handle_count > 1)
		return -EPERM;
	return 0;
}

static void heddle_bo_free(struct drm_gem_object *object)
{
	struct heddle_bo *bo = to_heddle_bo(object);

	trace_heddle_gem_free(bo);
	if (bo->place == DRM_HEDDLE_PLACE_VRAM)
		heddle_vram_put(bo);
	else
		heddle_pages_put(bo);
	drm_gem_object_release(object);
	kfree(bo);
}

static const struct drm_gem_object_funcs heddle_bo_funcs = {
	.free = heddle_bo_free,
	.open = heddle_bo_open,
	.export = heddle_bo_export,
	.mmap = heddle_bo_mmap,
	.vm_ops = &heddle_bo_vm_ops,
};

static struct heddle_bo *heddle_bo_create(struct heddle_device *hdev, enum drm_heddle_place place,
					  u64 size, u64 user_pointer)
{
	struct heddle_bo *bo;
	int err;

	if (heddle_refuse(hdev, !size || !IS_ALIGNED(size, heddle_place_page(place))))
		return ERR_PTR(-EINVAL);
	bo = kzalloc(sizeof(*bo), HEDDLE_GFP);
	if (!bo)
		return ERR_PTR(-ENOMEM);
	bo->id = atomic64_inc_return(&hdev->counters.objects);
	bo->place = place;
	bo->base.funcs = &heddle_bo_funcs;
	drm_gem_private_object_init(&hdev->drm, &bo->base, size);

	if (place == DRM_HEDDLE_PLACE_VRAM)
		err = heddle_vram_get(bo);
	else
		err = heddle_pages_get(bo, user_pointer);
	if (err) {
		drm_gem_object_release(&bo->base);
		kfree(bo);
		return ERR_PTR(err);
	}
	trace_heddle_gem_create(bo);
	return bo;
}

int heddle_gem_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(drm);
	struct drm_heddle_gem_create *args = data;
	struct heddle_bo *bo;
	int err = 0;

	if (heddle_refuse(hdev, args->flags || args->pad) ||
	    heddle_refuse(hdev, args->place > DRM_HEDDLE_PLACE_SYSTEM))
		return -EINVAL;
	bo = heddle_bo_create(hdev, args->place, args->size, 0);
	if (IS_ERR(bo))
		return PTR_ERR(bo);

	if (bo->place == DRM_HEDDLE_PLACE_SYSTEM)
		err = drm_gem_create_mmap_offset(&bo->base);
	if (!err)
		err = drm_gem_handle_create(file, &bo->base, &args->handle);
	if (!err)
		args->mmap_offset = drm_vma_node_offset_addr(&bo->base.vma_node);
	drm_gem_object_put(&bo->base);
	return err;
}

int heddle_gem_pin_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(drm);
	struct drm_heddle_gem_pin *args = data;
	struct heddle_bo *bo;
	int err;

	if (heddle_refuse(hdev, args->flags) || heddle_refuse(hdev, !PAGE_ALIGNED(args->pointer)))
		return -EINVAL;
	if (!access_ok(u64_to_user_ptr(args->pointer), args->size))
		return -EFAULT;
	bo = heddle_bo_create(hdev, DRM_HEDDLE_PLACE_USER, args->size, args->pointer);
	if (IS_ERR(bo))
		return PTR_ERR(bo);
	err = drm_gem_handle_create(file, &bo->base, &args->handle);
	drm_gem_object_put(&bo->base);
	return err;
}

int heddle_gem_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_heddle_gem_info *args = data;
	struct heddle_bo *bo = heddle_bo_lookup(file, args->handle);

	if (!bo)
		return -ENOENT;
	args->place = bo->place;
	args->size = bo->base.size;
	args->mmap_offset = drm_vma_node_offset_addr(&bo->base.vma_node);
	drm_gem_object_put(&bo->base);
	return 0;
}
