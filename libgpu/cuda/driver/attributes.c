// SPDX-License-Identifier: MIT
/* Device attributes. Each one that is not set here is 0, which denies a feature. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/cuda/driver/driver.h"
#include "libgpu/util/io.h"

#define A(name) [CU_DEVICE_ATTRIBUTE_##name]

/* The limits of compute capability 9.0 that libgpu does not describe. */
static const int fixed[CU_DEVICE_ATTRIBUTE_MAX] = {
	A(MAX_PITCH) = INT32_MAX,
	A(TEXTURE_ALIGNMENT) = 512,
	A(TEXTURE_PITCH_ALIGNMENT) = 32,
	A(SURFACE_ALIGNMENT) = 512,
	A(MAXIMUM_TEXTURE1D_WIDTH) = 131072,
	A(MAXIMUM_TEXTURE1D_LINEAR_WIDTH) = 1 << 28,
	A(MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH) = 32768,
	A(MAXIMUM_TEXTURE1D_LAYERED_WIDTH) = 32768,
	A(MAXIMUM_TEXTURE1D_LAYERED_LAYERS) = 2048,
	A(MAXIMUM_TEXTURE2D_WIDTH) = 131072,
	A(MAXIMUM_TEXTURE2D_HEIGHT) = 65536,
	A(MAXIMUM_TEXTURE2D_LINEAR_WIDTH) = 131072,
	A(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) = 65000,
	A(MAXIMUM_TEXTURE2D_LINEAR_PITCH) = 2097120,
	A(MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH) = 32768,
	A(MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT) = 32768,
	A(MAXIMUM_TEXTURE2D_GATHER_WIDTH) = 32768,
	A(MAXIMUM_TEXTURE2D_GATHER_HEIGHT) = 32768,
	A(MAXIMUM_TEXTURE2D_LAYERED_WIDTH) = 32768,
	A(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT) = 32768,
	A(MAXIMUM_TEXTURE2D_LAYERED_LAYERS) = 2048,
	A(MAXIMUM_TEXTURE3D_WIDTH) = 16384,
	A(MAXIMUM_TEXTURE3D_HEIGHT) = 16384,
	A(MAXIMUM_TEXTURE3D_DEPTH) = 16384,
	A(MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE) = 8192,
	A(MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE) = 8192,
	A(MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE) = 32768,
	A(MAXIMUM_TEXTURECUBEMAP_WIDTH) = 32768,
	A(MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH) = 32768,
	A(MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS) = 2046,
	A(MAXIMUM_SURFACE1D_WIDTH) = 32768,
	A(MAXIMUM_SURFACE1D_LAYERED_WIDTH) = 32768,
	A(MAXIMUM_SURFACE1D_LAYERED_LAYERS) = 2048,
	A(MAXIMUM_SURFACE2D_WIDTH) = 131072,
	A(MAXIMUM_SURFACE2D_HEIGHT) = 65536,
	A(MAXIMUM_SURFACE2D_LAYERED_WIDTH) = 32768,
	A(MAXIMUM_SURFACE2D_LAYERED_HEIGHT) = 32768,
	A(MAXIMUM_SURFACE2D_LAYERED_LAYERS) = 2048,
	A(MAXIMUM_SURFACE3D_WIDTH) = 16384,
	A(MAXIMUM_SURFACE3D_HEIGHT) = 16384,
	A(MAXIMUM_SURFACE3D_DEPTH) = 16384,
	A(MAXIMUM_SURFACECUBEMAP_WIDTH) = 32768,
	A(MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH) = 32768,
	A(MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS) = 2046,
	A(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) = 2,
	A(GLOBAL_L1_CACHE_SUPPORTED) = 1,
	A(LOCAL_L1_CACHE_SUPPORTED) = 1,
	A(CONCURRENT_KERNELS) = 1,
	A(COOPERATIVE_LAUNCH) = 1,
	A(UNIFIED_ADDRESSING) = 1,
	A(CAN_MAP_HOST_MEMORY) = 1,
	A(STREAM_PRIORITIES_SUPPORTED) = 1,
	A(MANAGED_MEMORY) = 1,
	A(MEMORY_POOLS_SUPPORTED) = 1,
	A(CONCURRENT_MANAGED_ACCESS) = 1,
	A(HOST_REGISTER_SUPPORTED) = 1,
	A(CAN_USE_64_BIT_STREAM_MEM_OPS) = 1,
	A(CAN_USE_STREAM_WAIT_VALUE_NOR) = 1,
	A(HOST_MEMORY_POOLS_SUPPORTED) = 1,
	A(HOST_NUMA_MEMORY_POOLS_SUPPORTED) = 1,
	A(MEMPOOL_SUPPORTED_HANDLE_TYPES) = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
	A(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1,
	A(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) = 1,
	A(IPC_EVENT_SUPPORTED) = 1,
	A(MEM_SYNC_DOMAIN_COUNT) = 1,
	A(NUMA_ID) = -1,
};

#define GIVE(name, value)                \
	case CU_DEVICE_ATTRIBUTE_##name: \
		return value

static int described(const gpu_device_info *info, CUdevice device, CUdevice_attribute attribute)
{
	switch (attribute) {
		GIVE(COMPUTE_CAPABILITY_MAJOR, info->sm_version / 10);
		GIVE(COMPUTE_CAPABILITY_MINOR, info->sm_version % 10);
		GIVE(MULTIPROCESSOR_COUNT, info->sm_count);
		GIVE(WARP_SIZE, info->warp_size);
		GIVE(MAX_GRID_DIM_X, info->max_grid[0]);
		GIVE(MAX_GRID_DIM_Y, info->max_grid[1]);
		GIVE(MAX_GRID_DIM_Z, info->max_grid[2]);
		GIVE(MAX_BLOCK_DIM_X, info->max_block[0]);
		GIVE(MAX_BLOCK_DIM_Y, info->max_block[1]);
		GIVE(MAX_BLOCK_DIM_Z, info->max_block[2]);
		GIVE(MAX_THREADS_PER_BLOCK, info->max_block_threads);
		GIVE(MAX_REGISTERS_PER_BLOCK, info->sm_registers);
		GIVE(MAX_SHARED_MEMORY_PER_BLOCK, info->block_shared);
		GIVE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, info->block_shared_max);
		GIVE(RESERVED_SHARED_MEMORY_PER_BLOCK, info->block_shared_reserved);
		GIVE(MAX_THREADS_PER_MULTIPROCESSOR, info->sm_threads);
		GIVE(MAX_BLOCKS_PER_MULTIPROCESSOR, info->sm_blocks);
		GIVE(MAX_REGISTERS_PER_MULTIPROCESSOR, info->sm_registers);
		GIVE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, info->sm_shared);
		GIVE(TOTAL_CONSTANT_MEMORY, info->max_constant_size);
		GIVE(CLOCK_RATE, info->clock_khz);
		GIVE(MEMORY_CLOCK_RATE, info->memory_clock_khz);
		GIVE(GLOBAL_MEMORY_BUS_WIDTH, info->memory_bus_bits);
		GIVE(L2_CACHE_SIZE, info->l2_size);
		GIVE(DIRECT_MANAGED_MEM_ACCESS_FROM_HOST, !info->pages_managed_memory);
		GIVE(TENSOR_MAP_ACCESS_SUPPORTED, info->runs_machine_code);
		GIVE(CLUSTER_LAUNCH, info->has_clusters);
		GIVE(ECC_ENABLED, info->ecc);
		GIVE(GPU_OVERLAP, info->copy_engines > 0);
		GIVE(ASYNC_ENGINE_COUNT, info->copy_engines);
		GIVE(PCI_DOMAIN_ID, info->pci_domain);
		GIVE(PCI_BUS_ID, info->pci_bus);
		GIVE(PCI_DEVICE_ID, info->pci_device);
		GIVE(GPU_PCI_DEVICE_ID, info->pci_device_id << 16 | info->pci_vendor_id);
		GIVE(MULTI_GPU_BOARD_GROUP_ID, device);
	default:
		return 0;
	}
}

/* A host that does not say has only node 0. */
static int nearest_node(const gpu_device_info *info, CUdevice device)
{
	static atomic_int known[MAX_DEVICES]; /* one more than the node */
	char path[64], text[16] = "";
	int fd;

	if (known[device])
		return known[device] - 1;
	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%04x:%02x:%02x.0/numa_node",
		 info->pci_domain, info->pci_bus, info->pci_device);
	fd = info->pci_vendor_id ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd >= 0) {
		read_some(fd, text, sizeof(text) - 1);
		close(fd);
	}
	known[device] = 1 + (text[0] == '-' ? 0 : strtol(text, NULL, 10));
	return known[device] - 1;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	const gpu_device_info *info;

	TRY(device_describe(device, &info));
	if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
		return CUDA_ERROR_INVALID_VALUE;
	if (attribute == CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID)
		return answer(value, nearest_node(info, device));
	return answer(value, fixed[attribute] ?: described(info, device, attribute));
}
