// SPDX-License-Identifier: MIT
#include "libgpu/opencl/binary.h"
#include "libgpu/opencl/image.h"
#include "libgpu/opencl/language.h"
#include "libgpu/opencl/opencl.h"

#define NAMED(major, minor, name) { CL_MAKE_VERSION(major, minor, 0), name },
#define EXTENSION(name) NAMED(1, 0, #name)
#define FEATURE(name) NAMED(3, 0, #name)
#define C_VERSION(major, minor) NAMED(major, minor, "OpenCL C")
#define SPIRV_VERSION(major, minor) NAMED(major, minor, "SPIR-V")
#define SPIRV_NAME(major, minor) " SPIR-V_" #major "." #minor

#define HOST_EXTENSIONS(X)                  \
	X(cl_khr_image2d_from_buffer)       \
	X(cl_khr_icd)                       \
	X(cl_khr_create_command_queue)      \
	X(cl_khr_device_uuid)               \
	X(cl_khr_extended_versioning)       \
	X(cl_khr_il_program)                \
	X(cl_khr_priority_hints)            \
	X(cl_khr_suggested_local_work_size) \
	X(cl_khr_pci_bus_info) /* last, since not every device is on PCI */

static const cl_name_version extensions[] = { LANGUAGE_EXTENSIONS(EXTENSION)
						      HOST_EXTENSIONS(EXTENSION) };
static const cl_name_version features[] = { LANGUAGE_FEATURES(FEATURE) };
static const cl_name_version c_versions[] = { LANGUAGE_VERSIONS(C_VERSION) };
static const cl_name_version il_versions[] = { SPIRV_VERSIONS(SPIRV_VERSION) };
static const char il_names[] = SPIRV_VERSIONS(SPIRV_NAME);

#define FP_CONFIG                                                                      \
	(CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | \
	 CL_FP_ROUND_TO_INF | CL_FP_FMA)
#define ATOMICS                                                               \
	(CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |    \
	 CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | \
	 CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES)

enum {
	CACHE_LINE_SIZE = 128,
	PRINTF_BUFFER_SIZE = 4 * MiB, /* libgpu's at first */
	TIMER_RESOLUTION_NS = 32, /* a real GPU's */
};

#define NUMBER(name, type, value) \
	case CL_DEVICE_##name:    \
		return ANSWER(query, type, value)
#define VECTOR_WIDTH(type, width)                              \
	NUMBER(PREFERRED_VECTOR_WIDTH_##type, cl_uint, width); \
	NUMBER(NATIVE_VECTOR_WIDTH_##type, cl_uint, width)

static cl_int answer_number(cl_device_id device, cl_device_info name, struct query query)
{
	const gpu_device_info *info = device->info;

	/* NOLINTBEGIN(bugprone-branch-clone): it is a table */
	switch (name) {
		NUMBER(TYPE, cl_device_type, CL_DEVICE_TYPE_GPU);
		/* Given NVIDIA's, programs would use its extensions and inline PTX. */
		NUMBER(VENDOR_ID, cl_uint, 0);
		NUMBER(PLATFORM, cl_platform_id, &the_platform);
		NUMBER(NUMERIC_VERSION, cl_version, CL_MAKE_VERSION(3, 0, 0));
		NUMBER(OPENCL_C_NUMERIC_VERSION_KHR, cl_version, CL_MAKE_VERSION(1, 2, 0));
		NUMBER(REFERENCE_COUNT, cl_uint, 1);
		NUMBER(AVAILABLE, cl_bool, CL_TRUE);
		NUMBER(COMPILER_AVAILABLE, cl_bool, CL_TRUE);
		NUMBER(LINKER_AVAILABLE, cl_bool, CL_TRUE);
		NUMBER(LUID_VALID_KHR, cl_bool, CL_FALSE);
		NUMBER(NODE_MASK_KHR, cl_uint, 0);
		NUMBER(LUID_KHR, cl_ulong, 0);

		NUMBER(MAX_COMPUTE_UNITS, cl_uint, info->sm_count);
		NUMBER(MAX_CLOCK_FREQUENCY, cl_uint, info->clock_khz / 1000);
		NUMBER(MAX_WORK_ITEM_DIMENSIONS, cl_uint, 3);
		NUMBER(MAX_WORK_GROUP_SIZE, size_t, info->max_block_threads);
		NUMBER(PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size_t, info->warp_size);
		NUMBER(MAX_NUM_SUB_GROUPS, cl_uint, info->max_block_threads / info->warp_size);
		NUMBER(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, cl_bool, CL_FALSE);
		NUMBER(NON_UNIFORM_WORK_GROUP_SUPPORT, cl_bool, CL_TRUE);
		NUMBER(WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, cl_bool, CL_TRUE);
		NUMBER(GENERIC_ADDRESS_SPACE_SUPPORT, cl_bool, CL_TRUE);
		NUMBER(EXECUTION_CAPABILITIES, cl_device_exec_capabilities, CL_EXEC_KERNEL);
		NUMBER(QUEUE_ON_HOST_PROPERTIES, cl_command_queue_properties, QUEUE_FLAGS);
		NUMBER(PROFILING_TIMER_RESOLUTION, size_t, TIMER_RESOLUTION_NS);
		NUMBER(PRINTF_BUFFER_SIZE, size_t, PRINTF_BUFFER_SIZE);
		NUMBER(PREFERRED_INTEROP_USER_SYNC, cl_bool, CL_TRUE);

		VECTOR_WIDTH(CHAR, 1);
		VECTOR_WIDTH(SHORT, 1);
		VECTOR_WIDTH(INT, 1);
		VECTOR_WIDTH(LONG, 1);
		VECTOR_WIDTH(FLOAT, 1);
		VECTOR_WIDTH(DOUBLE, 1);
		VECTOR_WIDTH(HALF, 0);
		NUMBER(SINGLE_FP_CONFIG, cl_device_fp_config,
		       FP_CONFIG | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
		NUMBER(DOUBLE_FP_CONFIG, cl_device_fp_config, FP_CONFIG);
		NUMBER(HALF_FP_CONFIG, cl_device_fp_config, 0);
		NUMBER(ATOMIC_MEMORY_CAPABILITIES, cl_device_atomic_capabilities, ATOMICS);
		NUMBER(ATOMIC_FENCE_CAPABILITIES, cl_device_atomic_capabilities,
		       ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM);
		NUMBER(PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, cl_uint, 0);
		NUMBER(PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, cl_uint, 0);
		NUMBER(PREFERRED_LOCAL_ATOMIC_ALIGNMENT, cl_uint, 0);

		NUMBER(ADDRESS_BITS, cl_uint, 64);
		NUMBER(ENDIAN_LITTLE, cl_bool, CL_TRUE);
		NUMBER(GLOBAL_MEM_SIZE, cl_ulong, info->memory_size);
		NUMBER(MAX_MEM_ALLOC_SIZE, cl_ulong, device_max_allocation(device));
		NUMBER(MEM_BASE_ADDR_ALIGN, cl_uint, 8 * BUFFER_ALIGNMENT);
		NUMBER(MIN_DATA_TYPE_ALIGN_SIZE, cl_uint, BUFFER_ALIGNMENT);
		NUMBER(GLOBAL_MEM_CACHE_TYPE, cl_device_mem_cache_type, CL_READ_WRITE_CACHE);
		NUMBER(GLOBAL_MEM_CACHELINE_SIZE, cl_uint, CACHE_LINE_SIZE);
		NUMBER(GLOBAL_MEM_CACHE_SIZE, cl_ulong, info->l2_size);
		NUMBER(ERROR_CORRECTION_SUPPORT, cl_bool, info->ecc);
		NUMBER(HOST_UNIFIED_MEMORY, cl_bool, device->unified);
		NUMBER(SVM_CAPABILITIES, cl_device_svm_capabilities,
		       CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
		NUMBER(LOCAL_MEM_TYPE, cl_device_local_mem_type, CL_LOCAL);
		NUMBER(LOCAL_MEM_SIZE, cl_ulong, info->block_shared);
		NUMBER(MAX_PARAMETER_SIZE, size_t, MAX_PARAMS_SIZE);
		/* Constant memory and programs' variables are global memory. */
		NUMBER(MAX_CONSTANT_BUFFER_SIZE, cl_ulong, 4 * MiB);
		NUMBER(MAX_CONSTANT_ARGS, cl_uint, 64);
		NUMBER(MAX_GLOBAL_VARIABLE_SIZE, size_t, 4 * MiB);
		NUMBER(GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, size_t, 4 * MiB);

		NUMBER(IMAGE_SUPPORT, cl_bool, CL_TRUE);
		NUMBER(MAX_READ_IMAGE_ARGS, cl_uint, 128);
		NUMBER(MAX_WRITE_IMAGE_ARGS, cl_uint, 64);
		NUMBER(MAX_READ_WRITE_IMAGE_ARGS, cl_uint, 64);
		NUMBER(MAX_SAMPLERS, cl_uint, 32);
		NUMBER(IMAGE2D_MAX_WIDTH, size_t, MAX_IMAGE_2D);
		NUMBER(IMAGE2D_MAX_HEIGHT, size_t, MAX_IMAGE_2D);
		NUMBER(IMAGE3D_MAX_WIDTH, size_t, MAX_IMAGE_3D);
		NUMBER(IMAGE3D_MAX_HEIGHT, size_t, MAX_IMAGE_3D);
		NUMBER(IMAGE3D_MAX_DEPTH, size_t, MAX_IMAGE_3D);
		NUMBER(IMAGE_MAX_BUFFER_SIZE, size_t, MAX_IMAGE_BUFFER);
		NUMBER(IMAGE_MAX_ARRAY_SIZE, size_t, MAX_IMAGE_LAYERS);
		NUMBER(IMAGE_PITCH_ALIGNMENT, cl_uint, IMAGE_ALIGNMENT);
		NUMBER(IMAGE_BASE_ADDRESS_ALIGNMENT, cl_uint, IMAGE_ALIGNMENT);

		NUMBER(PARENT_DEVICE, cl_device_id, NULL);
		NUMBER(PARTITION_MAX_SUB_DEVICES, cl_uint, 0);
		NUMBER(PARTITION_PROPERTIES, cl_device_partition_property, 0);
		NUMBER(PARTITION_AFFINITY_DOMAIN, cl_device_affinity_domain, 0);
		NUMBER(PARTITION_TYPE, cl_device_partition_property, 0);
		NUMBER(PIPE_SUPPORT, cl_bool, CL_FALSE);
		NUMBER(MAX_PIPE_ARGS, cl_uint, 0);
		NUMBER(PIPE_MAX_ACTIVE_RESERVATIONS, cl_uint, 0);
		NUMBER(PIPE_MAX_PACKET_SIZE, cl_uint, 0);
		NUMBER(DEVICE_ENQUEUE_CAPABILITIES, cl_device_device_enqueue_capabilities, 0);
		NUMBER(QUEUE_ON_DEVICE_PROPERTIES, cl_command_queue_properties, 0);
		NUMBER(QUEUE_ON_DEVICE_PREFERRED_SIZE, cl_uint, 0);
		NUMBER(QUEUE_ON_DEVICE_MAX_SIZE, cl_uint, 0);
		NUMBER(MAX_ON_DEVICE_QUEUES, cl_uint, 0);
		NUMBER(MAX_ON_DEVICE_EVENTS, cl_uint, 0);
	default:
		return CL_INVALID_VALUE;
	}
	/* NOLINTEND(bugprone-branch-clone) */
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value,
		       size_t *size)
{
	struct query query = { room, value, size };
	cl_int error = device_open(device);
	const gpu_device_info *info;
	size_t extension_count;

	if (error)
		return error;
	info = device->info;
	extension_count = ARRAY_SIZE(extensions) - !info->pci_vendor_id;
	switch (name) {
	case CL_DEVICE_NAME:
		return answer_string(query, info->name);
	case CL_DEVICE_VENDOR:
		return answer_string(query, VENDOR);
	case CL_DRIVER_VERSION:
		return answer_string(query, DRIVER_VERSION);
	case CL_DEVICE_PROFILE:
		return answer_string(query, "FULL_PROFILE");
	case CL_DEVICE_VERSION:
		return answer_string(query, OPENCL_VERSION);
	case CL_DEVICE_OPENCL_C_VERSION:
		return answer_string(query, "OpenCL C 1.2 " VENDOR);
	case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: /* none, in the form that is required */
		return answer_string(query, "v0000-01-01-00");
	case CL_DEVICE_IL_VERSION:
		return answer_string(query, il_names + 1);
	case CL_DEVICE_BUILT_IN_KERNELS:
		return answer_string(query, "");
	case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
		return answer(query, NULL, 0);
	case CL_DEVICE_EXTENSIONS:
		return answer_names(query, extensions, extension_count);
	case CL_DEVICE_EXTENSIONS_WITH_VERSION:
		return answer(query, extensions, extension_count * sizeof(*extensions));
	case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
		return answer(query, c_versions, sizeof(c_versions));
	case CL_DEVICE_OPENCL_C_FEATURES:
		return answer(query, features, sizeof(features));
	case CL_DEVICE_ILS_WITH_VERSION:
		return answer(query, il_versions, sizeof(il_versions));
	case CL_DEVICE_MAX_WORK_ITEM_SIZES:
		return answer(
			query,
			(size_t[]){ info->max_block[0], info->max_block[1], info->max_block[2] },
			sizeof(size_t[3]));
	case CL_DEVICE_UUID_KHR:
		return answer(query, info->uuid, CL_UUID_SIZE_KHR);
	case CL_DRIVER_UUID_KHR:
		return answer(query, (char[CL_UUID_SIZE_KHR]){ VENDOR " " DRIVER_VERSION },
			      CL_UUID_SIZE_KHR);
	case CL_DEVICE_PCI_BUS_INFO_KHR:
		if (!info->pci_vendor_id)
			return CL_INVALID_VALUE;
		return answer(query,
			      &(cl_device_pci_bus_info_khr){ info->pci_domain, info->pci_bus,
							     info->pci_device, info->pci_function },
			      sizeof(cl_device_pci_bus_info_khr));
	default:
		return answer_number(device, name, query);
	}
}
