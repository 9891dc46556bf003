// SPDX-License-Identifier: MIT
/* Initialisation, and what identifies a device. A CUdevice counts the visible ones. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/cuda/driver/memory.h"

bool launch_blocking;
static atomic_int device_count; /* 0 until cuInit() has succeeded */
static u8 indexes[MAX_DEVICES];

__attribute__((constructor)) static void read_environment(void)
{
	launch_blocking = env_is_on("CUDA_LAUNCH_BLOCKING");
}

CUresult cuInit(unsigned int flags)
{
	u8 chosen[MAX_DEVICES];
	unsigned int count;

	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	if (device_count)
		return CUDA_SUCCESS;
	TRY(result_of(gpu_device_count(&count)));
	count = devices_choose(min_u64(count, MAX_DEVICES), chosen);
	if (!count) {
		tell_once("CUDA_VISIBLE_DEVICES leaves no device");
		return CUDA_ERROR_NO_DEVICE;
	}
	memcpy(indexes, chosen, count);
	device_count = count;
	return CUDA_SUCCESS;
}

unsigned int device_index(CUdevice device)
{
	return indexes[device];
}

CUdevice device_of_index(unsigned int index)
{
	const u8 *found = memchr(indexes, index, device_count);

	return found ? found - indexes : CU_DEVICE_INVALID;
}

CUresult check_initialized(void)
{
	return device_count ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult device_check(CUdevice device)
{
	TRY(check_initialized());
	return device >= 0 && device < device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult device_describe(CUdevice device, const gpu_device_info **info)
{
	return device_check(device) ?: result_of(gpu_device_describe(indexes[device], info));
}

CUresult cuDriverGetVersion(int *version)
{
	return answer(version, CUDA_VERSION);
}

CUresult cuDeviceGetCount(int *count)
{
	return check_initialized() ?: answer(count, device_count);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	return device_check(ordinal) ?: answer(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
	const gpu_device_info *info;

	TRY(device_describe(device, &info));
	if (!name || size <= 0)
		return CUDA_ERROR_INVALID_VALUE;
	snprintf(name, size, "%s", info->name);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
	const gpu_device_info *info;

	return device_describe(device, &info) ?: answer(uuid, *(const CUuuid *)info->uuid);
}
OLDER_NAME(cuDeviceGetUuid, cuDeviceGetUuid_v2);

CUresult cuDeviceTotalMem_v2(size_t *size, CUdevice device)
{
	const gpu_device_info *info;

	return device_describe(device, &info) ?: answer(size, info->memory_size);
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
	TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
	return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDeviceGetProperties(CUdevprop *properties, CUdevice device)
{
#define A(name) CU_DEVICE_ATTRIBUTE_##name
	/* One for each int of the struct. */
	static const u8 attributes[sizeof(*properties) / sizeof(int)] = {
		A(MAX_THREADS_PER_BLOCK),
		A(MAX_BLOCK_DIM_X),
		A(MAX_BLOCK_DIM_Y),
		A(MAX_BLOCK_DIM_Z),
		A(MAX_GRID_DIM_X),
		A(MAX_GRID_DIM_Y),
		A(MAX_GRID_DIM_Z),
		A(MAX_SHARED_MEMORY_PER_BLOCK),
		A(TOTAL_CONSTANT_MEMORY),
		A(WARP_SIZE),
		A(MAX_PITCH),
		A(MAX_REGISTERS_PER_BLOCK),
		A(CLOCK_RATE),
		A(TEXTURE_ALIGNMENT),
	};

	if (!properties)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		TRY(cuDeviceGetAttribute((int *)properties + i, attributes[i], device));
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetExecAffinitySupport(int *supported, CUexecAffinityType type, CUdevice device)
{
	TRY(device_check(device));
	return type < CU_EXEC_AFFINITY_TYPE_MAX ? answer(supported, 0) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
	const gpu_device_info *info;

	TRY(device_describe(device, &info));
	if (!id || size <= 0)
		return CUDA_ERROR_INVALID_VALUE;
	snprintf(id, size, "%04X:%02X:%02X.%X", info->pci_domain, info->pci_bus, info->pci_device,
		 info->pci_function);
	return CUDA_SUCCESS;
}

/* The forms are domain:bus:device.function, bus:device.function and domain:bus:device. */
CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *id)
{
	unsigned int domain, bus, slot, function = 0;
	const gpu_device_info *info;

	TRY(check_initialized());
	if (!id)
		return CUDA_ERROR_INVALID_VALUE;
	/* NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): 8 digits always fit */
	if (sscanf(id, "%8x:%8x:%8x.%8x", &domain, &bus, &slot, &function) < 3) {
		domain = 0;
		if (sscanf(id, "%8x:%8x.%8x", &bus, &slot, &function) < 3)
			return CUDA_ERROR_INVALID_VALUE;
	}
	/* NOLINTEND(bugprone-unchecked-string-to-number-conversion) */
	for (CUdevice i = 0; !device_describe(i, &info); i++)
		if (info->pci_domain == domain && info->pci_bus == bus &&
		    info->pci_device == slot && info->pci_function == function)
			return answer(device, i);
	return CUDA_ERROR_INVALID_DEVICE;
}
