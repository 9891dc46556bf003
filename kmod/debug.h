/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the driver shows of itself. docs/kernel-module.md describes each file and key. */
#ifndef HEDDLE_DEBUG_H
#define HEDDLE_DEBUG_H

#include "device.h"

extern const struct attribute_group *heddle_sysfs_groups[];

void heddle_coredump_work(struct work_struct *work);
void heddle_debugfs_init(struct heddle_device *hdev);
void heddle_fdinfo_show(struct drm_printer *printer, struct drm_file *file);

#endif
