// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* DRM's client usage statistics, as in the kernel's Documentation/gpu/drm-usage-stats.rst. */
#include "debug.h"
#include "gem.h"
#include "group.h"

static void heddle_fdinfo_engines(struct drm_printer *printer, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(file->minor->dev);
	struct heddle_file *hfile = file->driver_priv;
	u64 busy_ns[HEDDLE_ENGINES];
	struct heddle_group *group;
	unsigned long id;

	xa_lock_irq(&hdev->groups);
	memcpy(busy_ns, hfile->closed_busy_ns, sizeof(busy_ns));
	xa_for_each(&hdev->groups, id, group) {
		if (group->owner == file)
			heddle_group_add_busy(group, busy_ns);
	}
	xa_unlock_irq(&hdev->groups);

	for (int engine = 0; engine < HEDDLE_ENGINES; engine++)
		drm_printf(printer, "drm-engine-%s:\t%llu ns\n", heddle_engine_name(engine),
			   busy_ns[engine]);
}

static void heddle_fdinfo_memory(struct drm_printer *printer, struct drm_file *file)
{
	struct drm_memory_stats places[DRM_HEDDLE_PLACE_USER + 1] = {};
	struct drm_gem_object *object;
	int handle;

	spin_lock(&file->table_lock);
	idr_for_each_entry(&file->object_idr, object, handle) {
		struct drm_memory_stats *stats = &places[to_heddle_bo(object)->place];

		if (drm_gem_object_is_shared_for_memory_stats(object))
			stats->shared += object->size;
		else
			stats->private += object->size;
		stats->resident += object->size;
	}
	spin_unlock(&file->table_lock);

	for (int place = 0; place < ARRAY_SIZE(places); place++)
		drm_print_memory_stats(printer, &places[place], DRM_GEM_OBJECT_RESIDENT,
				       heddle_place_name(place));
}

void heddle_fdinfo_show(struct drm_printer *printer, struct drm_file *file)
{
	heddle_fdinfo_engines(printer, file);
	heddle_fdinfo_memory(printer, file);
}
