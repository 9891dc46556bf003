// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/seq_file.h>

#include <drm/drm_debugfs.h>

#include "debug.h"
#include "group.h"
#include "vm.h"

static struct heddle_device *heddle_debugfs_device(struct seq_file *file)
{
	return to_heddle(((struct drm_debugfs_entry *)file->private)->dev);
}

static int heddle_debugfs_rings(struct seq_file *file, void *unused)
{
	struct heddle_device *hdev = heddle_debugfs_device(file);
	struct drm_printer printer = drm_seq_file_printer(file);
	struct heddle_group *group;

	for (unsigned long id = 0; (group = heddle_group_next(hdev, &id)); id++) {
		heddle_group_print(group, &printer);
		heddle_group_put(group);
	}
	return 0;
}

static int heddle_debugfs_vms(struct seq_file *file, void *unused)
{
	struct heddle_device *hdev = heddle_debugfs_device(file);
	struct drm_printer printer = drm_seq_file_printer(file);
	struct heddle_vm *vm;

	for (unsigned long id = 0; (vm = heddle_vm_next(hdev, &id)); id++) {
		heddle_vm_print(vm, &printer);
		drm_gpuvm_put(&vm->base);
	}
	return 0;
}

static int heddle_debugfs_counters(struct seq_file *file, void *unused)
{
	struct heddle_counters *counters = &heddle_debugfs_device(file)->counters;

	seq_printf(file, "commands: %lld\n", atomic64_read(&counters->commands));
	seq_printf(file, "doorbells: %lld\n", atomic64_read(&counters->doorbells));
	seq_printf(file, "state_reads: %lld\n", atomic64_read(&counters->state_reads));
	seq_printf(file, "interrupts: %lld\n", atomic64_read(&counters->interrupts));
	return 0;
}

static const struct drm_debugfs_info heddle_debugfs_files[] = {
	{ .name = "rings", .show = heddle_debugfs_rings },
	{ .name = "vms", .show = heddle_debugfs_vms },
	{ .name = "counters", .show = heddle_debugfs_counters },
};

void heddle_debugfs_init(struct heddle_device *hdev)
{
	drm_debugfs_add_files(&hdev->drm, heddle_debugfs_files, ARRAY_SIZE(heddle_debugfs_files));
}
