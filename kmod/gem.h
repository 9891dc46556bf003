/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef HEDDLE_GEM_H
#define HEDDLE_GEM_H

#include <drm/drm_gem.h>

#include "device.h"

/* For all that a user can ask for: charged to its cgroup, and an error rather than an OOM kill. */
#define HEDDLE_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* An object gets all its memory when it is made, and never moves or changes. */
struct heddle_bo {
	struct drm_gem_object base;
	u64 id; /* names it in traces and dumps */
	enum drm_heddle_place place;
	struct heddle_pci_extent *extents; /* as many as add up to its size */

	/* In VRAM */
	struct list_head blocks;

	/* Elsewhere */
	struct page **pages;
	struct heddle_dma dma;
	struct user_struct *charged; /* whose locked-memory limit holds pinned pages, or NULL */
};

static inline struct heddle_bo *to_heddle_bo(struct drm_gem_object *object)
{
	return container_of(object, struct heddle_bo, base);
}

static inline u64 heddle_place_page(enum drm_heddle_place place)
{
	return place == DRM_HEDDLE_PLACE_VRAM ? HEDDLE_VRAM_PAGE : HEDDLE_SYSTEM_PAGE;
}

/* Each extent costs the firmware a call to the host's driver, so neighbours are joined. */
static inline void heddle_extent_add(struct heddle_pci_extent *extents, unsigned int *count,
				     u64 start, u64 size)
{
	if (*count && extents[*count - 1].start + extents[*count - 1].size == start)
		extents[*count - 1].size += size;
	else
		extents[(*count)++] = (struct heddle_pci_extent){ start, size };
}

/* gem.c */
const char *heddle_place_name(enum drm_heddle_place place);
struct heddle_bo *heddle_bo_lookup(struct drm_file *file, u32 handle);
void *heddle_bo_field(struct heddle_bo *bo, u64 offset, size_t alignment);
int heddle_gem_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_gem_pin_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int heddle_gem_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* vram.c */
int heddle_vram_init(struct heddle_device *hdev);
u64 heddle_vram_used(struct heddle_device *hdev);
int heddle_vram_get(struct heddle_bo *bo);
void heddle_vram_put(struct heddle_bo *bo);

/* pages.c */
int heddle_pages_get(struct heddle_bo *bo, u64 user_pointer);
void heddle_pages_put(struct heddle_bo *bo);

#endif
