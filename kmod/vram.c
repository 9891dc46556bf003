// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* VRAM: a buddy allocator over this guest's share. The device zeroes a range as it backs it. */
#include <linux/slab.h>

#include <drm/drm_managed.h>

#include "gem.h"

static void heddle_vram_fini(struct drm_device *drm, void *unused)
{
	gpu_buddy_fini(&to_heddle(drm)->vram);
}

int heddle_vram_init(struct heddle_device *hdev)
{
	int err;

	err = drmm_mutex_init(&hdev->drm, &hdev->vram_lock);
	if (err)
		return err;
	err = gpu_buddy_init(&hdev->vram, hdev->info.vram_size, HEDDLE_VRAM_PAGE);
	if (err)
		return err;
	return drmm_add_action_or_reset(&hdev->drm, heddle_vram_fini, NULL);
}

u64 heddle_vram_used(struct heddle_device *hdev)
{
	u64 used;

	mutex_lock(&hdev->vram_lock);
	used = hdev->vram.size - hdev->vram.avail;
	mutex_unlock(&hdev->vram_lock);
	return used;
}

/* The device has backed the first @acquired bytes. */
static void heddle_vram_release(struct heddle_bo *bo, u64 acquired)
{
	struct heddle_pci_command release = { .opcode = HEDDLE_OP_VRAM_RELEASE };
	struct heddle_device *hdev = to_heddle(bo->base.dev);
	u64 done;

	if (acquired)
		heddle_mailbox_send_range(hdev, release, bo->extents, 0, acquired, &done);
	kvfree(bo->extents);
	mutex_lock(&hdev->vram_lock);
	gpu_buddy_free_list(&hdev->vram, &bo->blocks, 0);
	mutex_unlock(&hdev->vram_lock);
}

int heddle_vram_get(struct heddle_bo *bo)
{
	struct heddle_pci_command acquire = { .opcode = HEDDLE_OP_VRAM_ACQUIRE };
	struct heddle_device *hdev = to_heddle(bo->base.dev);
	struct gpu_buddy *vram = &hdev->vram;
	struct gpu_buddy_block *block;
	unsigned int count = 0;
	u64 acquired = 0;
	int err = -ENOSPC;

	INIT_LIST_HEAD(&bo->blocks);
	mutex_lock(&hdev->vram_lock);
	if (bo->base.size <= vram->avail)
		err = gpu_buddy_alloc_blocks(vram, 0, vram->size, bo->base.size, HEDDLE_VRAM_PAGE,
					     &bo->blocks, 0);
	mutex_unlock(&hdev->vram_lock);
	if (err)
		return -ENOMEM;

	bo->extents =
		kvmalloc_array(list_count_nodes(&bo->blocks), sizeof(*bo->extents), HEDDLE_GFP);
	if (!bo->extents) {
		err = -ENOMEM;
		goto release;
	}
	list_for_each_entry(block, &bo->blocks, link)
		heddle_extent_add(bo->extents, &count, gpu_buddy_block_offset(block),
				  gpu_buddy_block_size(vram, block));
	err = heddle_mailbox_send_range(hdev, acquire, bo->extents, 0, bo->base.size, &acquired);
	if (err)
		goto release;
	return 0;

release:
	heddle_vram_release(bo, acquired);
	return err;
}

void heddle_vram_put(struct heddle_bo *bo)
{
	heddle_vram_release(bo, bo->base.size);
}
