// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The PCI driver and its DRM device: binding, files, and the table of ioctls. */
#include <linux/devcoredump.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>

#include <drm/drm_drv.h>
#include <drm/drm_ioctl.h>

#include "debug.h"
#include "gem.h"
#include "group.h"
#include "vm.h"

static int heddle_query_answer(struct drm_heddle_query *args, const void *answer, u32 size)
{
	void __user *to = u64_to_user_ptr(args->pointer);
	u32 copied = min(args->size, size);

	if (copy_to_user(to, answer, copied) || clear_user(to + copied, args->size - copied))
		return -EFAULT;
	args->size = size;
	return 0;
}

static int heddle_query_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct heddle_device *hdev = to_heddle(drm);
	struct drm_heddle_memory_info memory = { .vram_size = hdev->info.vram_size };
	struct drm_heddle_query *args = data;

	if (heddle_refuse(hdev, args->size > PAGE_SIZE))
		return -EINVAL;
	switch (args->type) {
	case DRM_HEDDLE_QUERY_GPU:
		return heddle_query_answer(args, &hdev->info, sizeof(hdev->info));
	case DRM_HEDDLE_QUERY_MEMORY:
		memory.vram_used = heddle_vram_used(hdev);
		return heddle_query_answer(args, &memory, sizeof(memory));
	default:
		return -EINVAL;
	}
}

#define HEDDLE_IOCTL(id, name) \
	DRM_IOCTL_DEF_DRV(HEDDLE_##id, heddle_##name##_ioctl, DRM_RENDER_ALLOW)

static const struct drm_ioctl_desc heddle_ioctls[] = {
	HEDDLE_IOCTL(QUERY, query),
	HEDDLE_IOCTL(GEM_CREATE, gem_create),
	HEDDLE_IOCTL(GEM_PIN, gem_pin),
	HEDDLE_IOCTL(GEM_INFO, gem_info),
	HEDDLE_IOCTL(VM_CREATE, vm_create),
	HEDDLE_IOCTL(VM_DESTROY, vm_destroy),
	HEDDLE_IOCTL(VM_BIND, vm_bind),
	HEDDLE_IOCTL(VM_UNBIND, vm_unbind),
	HEDDLE_IOCTL(GROUP_CREATE, group_create),
	HEDDLE_IOCTL(GROUP_DESTROY, group_destroy),
	HEDDLE_IOCTL(GROUP_STATE, group_state),
	HEDDLE_IOCTL(GROUP_ARM, group_arm),
	HEDDLE_IOCTL(CHANNEL_CREATE, channel_create),
	HEDDLE_IOCTL(SUBMIT, submit),
	HEDDLE_IOCTL(WAIT, wait),
};

/* DRM itself knows when the driver is unbound, but not when the firmware has died. */
static bool heddle_file_lost(struct file *filp)
{
	struct drm_file *file = filp->private_data;

	return heddle_device_lost(to_heddle(file->minor->dev));
}

static long heddle_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	return heddle_file_lost(filp) ? -ENODEV : drm_ioctl(filp, command, argument);
}

#ifdef CONFIG_COMPAT
static long heddle_compat_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	return heddle_file_lost(filp) ? -ENODEV : drm_compat_ioctl(filp, command, argument);
}
#else
#define heddle_compat_ioctl NULL
#endif

static int heddle_open(struct drm_device *drm, struct drm_file *file)
{
	struct heddle_file *hfile;

	if (heddle_device_lost(to_heddle(drm)))
		return -ENODEV;
	hfile = kzalloc(sizeof(*hfile), HEDDLE_GFP);
	if (!hfile)
		return -ENOMEM;
	file->driver_priv = hfile;
	heddle_device_watch(to_heddle(drm));
	return 0;
}

static void heddle_postclose(struct drm_device *drm, struct drm_file *file)
{
	heddle_group_close_all(file);
	heddle_vm_close_all(file);
	kfree(file->driver_priv);
}

static const struct file_operations heddle_fops = {
	.owner = THIS_MODULE,
	.open = drm_open,
	.release = drm_release,
	.unlocked_ioctl = heddle_ioctl,
	.compat_ioctl = heddle_compat_ioctl,
	.mmap = drm_gem_mmap,
	.poll = drm_poll,
	.read = drm_read,
	.llseek = noop_llseek,
	.show_fdinfo = drm_show_fdinfo,
	.fop_flags = FOP_UNSIGNED_OFFSET,
};

static const struct drm_driver heddle_drm_driver = {
	.driver_features = DRIVER_RENDER | DRIVER_GEM,
	.open = heddle_open,
	.postclose = heddle_postclose,
	.show_fdinfo = heddle_fdinfo_show,
	.ioctls = heddle_ioctls,
	.num_ioctls = ARRAY_SIZE(heddle_ioctls),
	.fops = &heddle_fops,
	.name = DRM_HEDDLE_NAME,
	.desc = "Heddle virtual GPU",
	.major = 1,
	.minor = 1,
};

static int heddle_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct heddle_device *hdev;
	int err;

	hdev = devm_drm_dev_alloc(&pdev->dev, &heddle_drm_driver, struct heddle_device, drm);
	if (IS_ERR(hdev))
		return PTR_ERR(hdev);
	pci_set_drvdata(pdev, hdev);
	err = heddle_device_init(hdev);
	if (err)
		return err;
	err = drm_dev_register(&hdev->drm, 0);
	if (err)
		return err;
	heddle_debugfs_init(hdev);
	drm_info(&hdev->drm, "%s, %llu MiB, firmware %s\n", hdev->info.name,
		 hdev->info.vram_size / SZ_1M, hdev->info.firmware);
	return 0;
}

static void heddle_shutdown(struct pci_dev *pdev)
{
	heddle_device_stop(pci_get_drvdata(pdev));
}

static void heddle_remove(struct pci_dev *pdev)
{
	struct heddle_device *hdev = pci_get_drvdata(pdev);

	heddle_device_stop(hdev);
	drm_dev_unplug(&hdev->drm);
	dev_coredump_put(&pdev->dev);
}

static const struct pci_device_id heddle_pci_ids[] = {
	{ PCI_DEVICE(HEDDLE_PCI_VENDOR, HEDDLE_PCI_DEVICE) },
	{},
};
MODULE_DEVICE_TABLE(pci, heddle_pci_ids);

static struct pci_driver heddle_pci_driver = {
	.name = DRM_HEDDLE_NAME,
	.id_table = heddle_pci_ids,
	.probe = heddle_probe,
	.remove = heddle_remove,
	.shutdown = heddle_shutdown,
	.dev_groups = heddle_sysfs_groups,
};
module_pci_driver(heddle_pci_driver);

MODULE_DESCRIPTION("Heddle virtual GPU");
MODULE_LICENSE("Dual MIT/GPL");
