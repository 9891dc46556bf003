// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A device coredump for a group's fault. It holds the driver's state, and no user's memory. */
#include <linux/devcoredump.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>

#include "debug.h"
#include "group.h"
#include "vm.h"

/* Text beyond this is cut off. */
#define DUMP_SIZE SZ_256K

void heddle_coredump_work(struct work_struct *work)
{
	struct heddle_group *group = container_of(work, struct heddle_group, dump);
	struct drm_print_iterator text = { .remain = DUMP_SIZE };
	struct drm_printer printer = drm_coredump_printer(&text);
	struct heddle_device *hdev = group->hdev;

	if (heddle_device_lost(hdev))
		return;
	text.data = __vmalloc(DUMP_SIZE, GFP_KERNEL | __GFP_NOWARN);
	if (!text.data)
		return;
	drm_printf(&printer, "heddle coredump\nkernel: %s\ntime: %ptT UTC\n",
		   init_utsname()->release, &(time64_t){ ktime_get_real_seconds() });
	drm_printf(&printer, "device: %s, %s\nfirmware: %s, on %s\n", dev_name(hdev->drm.dev),
		   hdev->info.name, hdev->info.firmware, hdev->info.host_driver);
	heddle_group_print(group, &printer);
	heddle_vm_print(group->vm, &printer);
	dev_coredumpv(hdev->drm.dev, text.data, DUMP_SIZE - text.remain, GFP_KERNEL);
}
