// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xf86drm.h>

#include "libgpu/backend/drm/drm.h"
#include "libgpu/backend/protocol.h"
#include "libgpu/util/diag.h"
#include "uapi/heddle_pci.h"

#define PCI_DEVICES "/sys/bus/pci/devices/"

/* Such as 0000:00:03.0. */
struct slot {
	char name[32];
};

int drm_ioctl(struct backend_device *device, unsigned long request, void *argument,
	      const char *name)
{
	if (!drmIoctl(drm_device_of(device)->fd, request, argument))
		return 0;
	if (errno == ENOSPC)
		return diag(-ENOMEM, "%s: the guest has reached a cap that the host set", name);
	if (errno == ENODEV)
		return diag(-ENODEV, "the virtual GPU is gone");
	return diag(-errno, "%s: %m", name);
}

static bool is_heddle(const char *modalias_path)
{
	FILE *file = fopen(modalias_path, "re");
	char modalias[64], wanted[32];
	bool matches;

	if (!file)
		return false;
	snprintf(wanted, sizeof(wanted), "pci:v%08Xd%08X", HEDDLE_PCI_VENDOR, HEDDLE_PCI_DEVICE);
	matches = fgets(modalias, sizeof(modalias), file) && has_prefix(modalias, wanted);
	fclose(file);
	return matches;
}

/*
 * Count the devices, and find the one at @index. This looks at the bus, since libdrm lists only
 * those that have a driver, and a guest without heddle.ko must not fall back to the CPU in silence.
 */
static unsigned int scan(unsigned int index, struct slot *slot)
{
	unsigned int count = 0;
	glob_t found = { 0 };

	glob(PCI_DEVICES "*/modalias", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (is_heddle(found.gl_pathv[i]) && count++ == index)
			sscanf(found.gl_pathv[i], PCI_DEVICES "%31[^/]", slot->name);
	globfree(&found);
	return count;
}

static unsigned int drm_count(void)
{
	struct slot unused;

	return scan(0, &unused);
}

static int open_node(const struct slot *slot)
{
	glob_t found = { 0 };
	char path[128];
	int fd;

	snprintf(path, sizeof(path), PCI_DEVICES "%s/drm/" DRM_RENDER_MINOR_NAME "*", slot->name);
	if (glob(path, 0, NULL, &found))
		return diag(-ENODEV, "the virtual GPU at %s has no driver: load heddle.ko",
			    slot->name);
	snprintf(path, sizeof(path), DRM_DIR_NAME "%s", strrchr(found.gl_pathv[0], '/'));
	globfree(&found);
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? diag(-errno, "%s: %m", path) : fd;
}

static int query(struct backend_device *device, enum drm_heddle_query_type type, void *answer,
		 size_t size)
{
	struct drm_heddle_query query = { .type = type,
					  .size = size,
					  .pointer = (uintptr_t)answer };

	return DRM_CALL(device, QUERY, &query);
}

static int describe(struct backend_device *device)
{
	struct backend_info *info = &device->info;
	struct heddle_gpu_info gpu = { 0 };
	int error = query(device, DRM_HEDDLE_QUERY_GPU, &gpu, sizeof(gpu));
	drmDevice *bus;

	if (error)
		return error;
	*info = (struct backend_info){
		PROTOCOL_INFO(&gpu),
		.capabilities = BACKEND_PINS,
		.ecc = gpu.flags & HEDDLE_GPU_ECC,
		.vram_size = gpu.vram_size,
	};
	/* Waking costs more here: the interrupt passes through the firmware and the hypervisor. */
	info->spin_ns *= 2;
	memcpy(info->name, gpu.name, sizeof(info->name));
	memcpy(info->uuid, gpu.uuid, sizeof(info->uuid));
	snprintf(info->driver, sizeof(info->driver), "heddle.ko, %.20s", gpu.host_driver);

	error = drmGetDevice2(drm_device_of(device)->fd, 0, &bus);
	if (error)
		return diag(error, "cannot find the virtual GPU on its bus: %s", strerror(-error));
	info->pci.domain = bus->businfo.pci->domain;
	info->pci.bus = bus->businfo.pci->bus;
	info->pci.device = bus->businfo.pci->dev;
	info->pci.function = bus->businfo.pci->func;
	info->pci.vendor_id = bus->deviceinfo.pci->vendor_id;
	info->pci.device_id = bus->deviceinfo.pci->device_id;
	drmFreeDevice(&bus);
	return 0;
}

static void drm_close(struct backend_device *device)
{
	close(drm_device_of(device)->fd);
	free(drm_device_of(device));
}

static int drm_open(unsigned int index, struct backend_device **opened)
{
	struct drm_device *device;
	struct slot slot;
	int fd, error;

	if (scan(index, &slot) <= index)
		return diag(-ENODEV,
			    "there is no virtual GPU here: `heddle vm` starts a guest with one");
	fd = open_node(&slot);
	if (fd < 0)
		return fd;
	device = malloc(sizeof(*device));
	if (!device) {
		close(fd);
		return diag(-ENOMEM, "out of memory");
	}
	*device = (struct drm_device){ .base.ops = &drm_backend,
				       .fd = fd,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .groups = LIST_INIT(device->groups) };
	error = describe(&device->base);
	if (error)
		drm_close(&device->base);
	else
		*opened = &device->base;
	return error;
}

static void drm_abandon(struct backend_device *device)
{
	drm_groups_abandon(drm_device_of(device));
	close(drm_device_of(device)->fd);
}

static int drm_vram_free(struct backend_device *device, u64 *bytes)
{
	struct drm_heddle_memory_info memory = { 0 };
	int error = query(device, DRM_HEDDLE_QUERY_MEMORY, &memory, sizeof(memory));

	*bytes = memory.vram_size - memory.vram_used;
	return error;
}

const struct backend drm_backend = {
	.name = "drm",
	.count = drm_count,
	.open = drm_open,
	.close = drm_close,
	.abandon = drm_abandon,
	.vram_free = drm_vram_free,
	.memory_alloc = drm_memory_alloc,
	.memory_import = backend_import_by_pinning,
	.memory_pin = drm_memory_pin,
	.memory_map = drm_memory_map,
	.memory_export = drm_memory_export,
	.memory_attach = drm_memory_attach,
	.memory_free = drm_memory_free,
	.space_create = drm_space_create,
	.space_destroy = drm_space_destroy,
	.bind = drm_bind,
	.unbind = drm_unbind,
	.group_open = drm_group_open,
	.group_close = drm_group_close,
	.group_arm = drm_group_arm,
	.group_fault = drm_group_fault,
	.channel_open = drm_channel_open,
	.kick = drm_kick,
};
