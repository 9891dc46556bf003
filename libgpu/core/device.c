// SPDX-License-Identifier: MIT
#include "libgpu/core/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/core/process.h"
#include "libgpu/core/status.h"
#include "uapi/hopper_launch.h"

enum {
	MAX_DEVICES = 64
};

static const struct backend *backend;
static unsigned int device_count;
static struct device devices[MAX_DEVICES];

static gpu_status count_locked(void)
{
	if (device_count)
		return GPU_OK;
	backend = backend_choose(getenv("HEDDLE_DEVICE"));
	if (!backend)
		return GPU_ERROR_NO_DEVICE;
	device_count = min_u64(backend->count(), MAX_DEVICES);
	if (!device_count)
		return diag(
			GPU_ERROR_NO_DEVICE,
			"this machine has no %s device; HEDDLE_DEVICE=cpu chooses the software GPU",
			backend->name);
	return GPU_OK;
}

static u32 disabled_capabilities(void)
{
	const char *names = getenv("HEDDLE_DISABLE") ?: "";

	return (strstr(names, "vram-map") ? BACKEND_MAPS_VRAM : 0) |
	       (strstr(names, "pin") ? BACKEND_PINS : 0);
}

static void describe(struct device *device)
{
	const struct backend_info *from = &device->backend->info;
	gpu_device_info *info = &device->info;

	*info = (gpu_device_info){
		.pci_domain = from->pci.domain,
		.pci_bus = from->pci.bus,
		.pci_device = from->pci.device,
		.pci_function = from->pci.function,
		.pci_vendor_id = from->pci.vendor_id,
		.pci_device_id = from->pci.device_id,
		.sm_version = from->sm_version,
		.sm_count = from->sm_count,
		.copy_engines = from->copy_engines,
		.clock_khz = from->clock_khz,
		.memory_clock_khz = from->memory_clock_khz,
		.memory_bus_bits = from->memory_bus_bits,
		.l2_size = from->l2_size,
		.memory_size = from->vram_size,
		.ecc = from->ecc,
		.runs_machine_code = from->code_format == BACKEND_CODE_CUBIN,
		.maps_registered_memory = device->capabilities & BACKEND_PINS,
		.has_clusters = from->code_format == BACKEND_CODE_CUBIN,
		.pages_managed_memory = device->capabilities & BACKEND_PAGES,
		.shares_host_memory = from->code_format == BACKEND_CODE_PTX &&
				      device->capabilities & BACKEND_MAPS_VRAM,
		.warp_size = HOPPER_WARP_SIZE,
		.max_grid = { HOPPER_MAX_GRID_X, HOPPER_MAX_GRID_YZ, HOPPER_MAX_GRID_YZ },
		.max_block = { HOPPER_MAX_BLOCK_THREADS, HOPPER_MAX_BLOCK_THREADS,
			       HOPPER_MAX_BLOCK_Z },
		.max_block_threads = HOPPER_MAX_BLOCK_THREADS,
		.max_params_size = HOPPER_MAX_PARAMS,
		.max_constant_size = HOPPER_MAX_BANK_SIZE,
		.sm_threads = HOPPER_SM_WARPS * HOPPER_WARP_SIZE,
		.sm_blocks = HOPPER_SM_BLOCKS,
		.sm_registers = HOPPER_SM_REGISTERS,
		.sm_shared = HOPPER_SM_SHARED,
		.block_shared = HOPPER_SHARED_DEFAULT_LIMIT,
		.block_shared_max = HOPPER_SM_SHARED - HOPPER_SHARED_RESERVED,
		.block_shared_reserved = HOPPER_SHARED_RESERVED,
	};
	snprintf(info->name, sizeof(info->name), "%s", from->name);
	snprintf(info->backend, sizeof(info->backend), "%s", backend->name);
	snprintf(info->driver, sizeof(info->driver), "%s", from->driver);
	memcpy(info->uuid, from->uuid, sizeof(info->uuid));
}

static gpu_status open_locked(unsigned int index)
{
	gpu_status status = count_locked();
	struct backend_device *opened;
	struct device *device;

	if (status)
		return status;
	if (index >= device_count)
		return diag(GPU_ERROR_INVALID_DEVICE, "there is no device %u: the last is %u",
			    index, device_count - 1);
	device = &devices[index];
	if (device->open)
		return GPU_OK;
	if (backend->open(index, &opened))
		return GPU_ERROR_NO_DEVICE;
	device->backend = opened;
	device->index = index;
	device->capabilities = opened->info.capabilities & ~disabled_capabilities();
	describe(device);
	device->open = true;
	return GPU_OK;
}

gpu_status device_get(unsigned int index, struct device **device)
{
	gpu_status status = GPU_OK;

	if (index >= MAX_DEVICES || !devices[index].open) {
		process_lock(LOCK_OBJECTS);
		status = open_locked(index);
		process_unlock(LOCK_OBJECTS);
	}
	if (!status)
		*device = &devices[index];
	return status;
}

void devices_disown(void)
{
	for (unsigned int i = 0; i < device_count; i++) {
		if (devices[i].open)
			backend->abandon(devices[i].backend);
		devices[i].open = false;
	}
}

gpu_status gpu_device_count(unsigned int *count)
{
	gpu_status status;

	if (!count)
		return status_null("count");
	process_lock(LOCK_OBJECTS);
	status = count_locked();
	*count = device_count;
	process_unlock(LOCK_OBJECTS);
	return status;
}

gpu_status gpu_device_describe(unsigned int index, const gpu_device_info **info)
{
	struct device *device;
	gpu_status status;

	if (!info)
		return status_null("info");
	status = device_get(index, &device);
	if (!status)
		*info = &device->info;
	return status;
}
