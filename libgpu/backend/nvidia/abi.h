/* SPDX-License-Identifier: MIT */
/*
 * The ioctl interface of the resource manager (RM) in NVIDIA's kernel driver, as far as Heddle
 * uses it. All of it is open to unprivileged users. The interface is not stable: these layouts
 * hold for the branches in support.c, which also lists the few that differ between them. Each
 * comment in capitals is NVIDIA's name, for finding the original in open-gpu-kernel-modules.
 */
#ifndef LIBGPU_BACKEND_NVIDIA_ABI_H
#define LIBGPU_BACKEND_NVIDIA_ABI_H

#include "libgpu/util/util.h"

#define RM_IOCTL_TYPE 'F'
#define RM_MAX_CARDS 32

enum rm_escape {
	RM_ESCAPE_PIN = 0x27, /* NV_ESC_RM_ALLOC_MEMORY */
	RM_ESCAPE_FREE = 0x29, /* NV_ESC_RM_FREE */
	RM_ESCAPE_CONTROL = 0x2a, /* NV_ESC_RM_CONTROL */
	RM_ESCAPE_ALLOC = 0x2b, /* NV_ESC_RM_ALLOC */
	RM_ESCAPE_MAP = 0x4e, /* NV_ESC_RM_MAP_MEMORY */
	RM_ESCAPE_BIND = 0x57, /* NV_ESC_RM_MAP_MEMORY_DMA */
	RM_ESCAPE_UNBIND = 0x58, /* NV_ESC_RM_UNMAP_MEMORY_DMA */
	RM_ESCAPE_CARDS = 200, /* NV_ESC_CARD_INFO */
	RM_ESCAPE_REGISTER_FD = 201, /* NV_ESC_REGISTER_FD */
	RM_ESCAPE_EVENT_FD = 206, /* NV_ESC_ALLOC_OS_EVENT */
	RM_ESCAPE_VERSION = 210, /* NV_ESC_CHECK_VERSION_STR */
};

enum rm_status {
	RM_GPU_LOST = 0x0f, /* NV_ERR_GPU_IS_LOST */
	RM_HANDLE_IN_USE = 0x19, /* NV_ERR_INSERT_DUPLICATE_NAME */
	RM_NO_RESOURCES = 0x1a, /* NV_ERR_INSUFFICIENT_RESOURCES */
	RM_NO_PERMISSION = 0x1b, /* NV_ERR_INSUFFICIENT_PERMISSIONS */
	RM_BAD_ADDRESS = 0x1e, /* NV_ERR_INVALID_ADDRESS */
	RM_BAD_ARGUMENT = 0x1f, /* NV_ERR_INVALID_ARGUMENT */
	RM_NO_MEMORY = 0x51, /* NV_ERR_NO_MEMORY */
	RM_NOT_SUPPORTED = 0x56, /* NV_ERR_NOT_SUPPORTED */
	RM_BUSY = 0x63, /* NV_ERR_STATE_IN_USE */
};

enum rm_class {
	RM_CLASS_SYSTEM_MEMORY = 0x3e, /* NV01_MEMORY_SYSTEM */
	RM_CLASS_VRAM = 0x40, /* NV01_MEMORY_LOCAL_USER */
	RM_CLASS_CLIENT = 0x41, /* NV01_ROOT_CLIENT */
	RM_CLASS_RANGE = 0x70, /* NV01_MEMORY_VIRTUAL */
	RM_CLASS_USER_PAGES = 0x71, /* NV01_MEMORY_SYSTEM_OS_DESCRIPTOR */
	RM_CLASS_EVENT = 0x79, /* NV01_EVENT_OS_EVENT */
	RM_CLASS_DEVICE = 0x80, /* NV01_DEVICE_0 */
	RM_CLASS_SUBDEVICE = 0x2080, /* NV20_SUBDEVICE_0 */
	RM_CLASS_DEBUGGER = 0x83de, /* GT200_DEBUGGER */
	RM_CLASS_SUBCONTEXT = 0x9067, /* FERMI_CONTEXT_SHARE_A */
	RM_CLASS_SPACE = 0x90f1, /* FERMI_VASPACE_A */
	RM_CLASS_TSG = 0xa06c, /* KEPLER_CHANNEL_GROUP_A */
};

#define RM_GET_ID 0x205 /* NV0000_CTRL_CMD_GPU_GET_ID_INFO_V2 */
#define RM_EXPORT 0x3d05 /* NV0000_CTRL_CMD_OS_UNIX_EXPORT_OBJECT_TO_FD */
#define RM_IMPORT 0x3d06 /* NV0000_CTRL_CMD_OS_UNIX_IMPORT_OBJECT_FROM_FD */
#define RM_GET_EXPORT 0x3d08 /* NV0000_CTRL_CMD_OS_UNIX_GET_EXPORT_OBJECT_INFO */
#define RM_GET_MEMORY_INFO 0x410110 /* NV0041_CTRL_CMD_GET_SURFACE_INFO */
#define RM_GET_NAME 0x20800110 /* NV2080_CTRL_CMD_GPU_GET_NAME_STRING */
#define RM_GET_UUID 0x2080014a /* NV2080_CTRL_CMD_GPU_GET_GID_INFO */
#define RM_GET_ENGINES 0x20800170 /* NV2080_CTRL_CMD_GPU_GET_ENGINES_V2 */
#define RM_GET_PIDS 0x2080018d /* NV2080_CTRL_CMD_GPU_GET_PIDS */
#define RM_GET_PID_MEMORY 0x2080018e /* NV2080_CTRL_CMD_GPU_GET_PID_INFO */
#define RM_GET_GR_INFO 0x20801201 /* NV2080_CTRL_CMD_GR_GET_INFO */
#define RM_SET_PREEMPTION 0x20801210 /* NV2080_CTRL_CMD_GR_SET_CTXSW_PREEMPTION_MODE */
#define RM_GET_FB_INFO 0x20801303 /* NV2080_CTRL_CMD_FB_GET_INFO_V2 */
#define RM_GET_ARCHITECTURE 0x20801701 /* NV2080_CTRL_CMD_MC_GET_ARCH_INFO */
#define RM_GET_CLOCKS 0x2080200b /* NV2080_CTRL_CMD_PERF_GET_LEVEL_INFO_V2 */
#define RM_GET_LOADS 0x20802096 /* NV2080_CTRL_CMD_PERF_GET_GPUMON_PERFMON_UTIL_SAMPLES_V2 */
#define RM_GET_SM_ERRORS 0x83de030c /* NV83DE_CTRL_CMD_DEBUG_READ_ALL_SM_ERROR_STATES */
#define RM_GET_MMU_FAULT 0x906f0106 /* NV906F_CTRL_CMD_GET_MMU_FAULT_INFO */
#define RM_SCHEDULE 0xa06c0101 /* NVA06C_CTRL_CMD_GPFIFO_SCHEDULE */
#define RM_GET_TOKEN 0xc36f0108 /* NVC36F_CTRL_CMD_GPFIFO_GET_WORK_SUBMIT_TOKEN */

/* Arguments of the ioctls. */

#define RM_VERSION_QUERY '2' /* NV_RM_API_VERSION_CMD_QUERY */

struct rm_version { /* nv_ioctl_rm_api_version_t */
	u32 command, reply;
	char text[64];
};

struct rm_card { /* nv_ioctl_card_info_t */
	u8 valid;
	u32 domain;
	u8 bus, slot, function;
	u16 vendor_id, device_id;
	u32 gpu_id;
	u16 interrupt;
	u64 bars[4];
	u32 minor;
	u8 name[10];
};

struct rm_alloc { /* NVOS21_PARAMETERS */
	u32 client, parent, handle, class;
	void *params;
	u32 size, status;
};

struct rm_free { /* NVOS00_PARAMETERS */
	u32 client, parent, handle, status;
};

struct rm_control { /* NVOS54_PARAMETERS */
	u32 client, object, command, flags;
	void *params;
	u32 size, status;
};

#define RM_PIN_SCATTERED (1u << 4)
#define RM_PIN_CACHED (1u << 12)
#define RM_PIN_NO_MAP (1u << 30)

struct rm_pin { /* nv_ioctl_nvos02_parameters_with_fd */
	u32 client, parent, handle, class, flags;
	void *pages;
	u64 limit;
	u32 status, padding;
	int fd;
};

struct rm_map { /* nv_ioctl_nvos33_parameters_with_fd */
	u32 client, parent, memory;
	u64 offset, size, cookie;
	u32 status, flags;
	int fd;
};

#define RM_BIND_READ_ONLY (1u << 0)
#define RM_BIND_SNOOP (1u << 4)
#define RM_BIND_SMALL_PAGES (1u << 8)
#define RM_BIND_FIXED (1u << 15)

/* Where the tail starts depends on the branch: later ones put more words before it. */
struct rm_bind { /* NVOS46_PARAMETERS */
	u32 client, device, range, memory;
	u64 offset, size;
	u32 flags;
	u64 tail[3];
};

struct rm_bind_tail {
	u64 address;
	u32 status;
};

struct rm_unbind { /* NVOS47_PARAMETERS */
	u32 client, device, range, memory, flags;
	u64 address, size;
	u32 status;
};

struct rm_event_fd { /* nv_ioctl_alloc_os_event_t */
	u32 client, device, fd, status;
};

/* Parameters of new objects. RM reads only as much of each as its branch knows. */

struct rm_device_params { /* NV0080_ALLOC_PARAMETERS */
	u32 instance, share_client;
	u64 unused[6];
};

struct rm_doorbell_params { /* NV_HOPPER_USERMODE_A_PARAMS */
	u8 through_bar1, privileged;
};

#define RM_MEMORY_NOTIFIER 13 /* NVOS32_TYPE_NOTIFIER */
#define RM_MEMORY_ANY_BANK 0x1 /* NVOS32_ALLOC_FLAGS_IGNORE_BANK_PLACEMENT */
#define RM_MEMORY_ALIGNED 0x100 /* NVOS32_ALLOC_FLAGS_ALIGNMENT_FORCE */
#define RM_MEMORY_OWN_HANDLE 0x4000 /* NVOS32_ALLOC_FLAGS_MEMORY_HANDLE_PROVIDED */
#define RM_MEMORY_UNMAPPED 0x8000 /* NVOS32_ALLOC_FLAGS_MAP_NOT_REQUIRED */
#define RM_MEMORY_SURVIVES_SUSPEND 0x10000 /* NVOS32_ALLOC_FLAGS_PERSISTENT_VIDMEM */
#define RM_ATTR_HUGE_PAGES (3u << 23)
#define RM_ATTR_SYSTEM (1u << 25)
#define RM_ATTR_MAY_SCATTER (3u << 27)
#define RM_ATTR_CPU_CACHED (1u << 29)
#define RM_ATTR2_NO_CLEAR_COMPRESSION (1u << 0)
#define RM_ATTR2_GPU_CACHED (1u << 2)
#define RM_ATTR2_GPU_UNCACHED (2u << 2)
#define RM_ATTR2_HUGE_IS_2MIB (1u << 20)
#define RM_KIND_GENERIC 6

struct rm_memory_params { /* NV_MEMORY_ALLOCATION_PARAMS */
	u32 owner, type, flags, image[3], attr, attr2, kind;
	u64 unused0[3];
	u64 size, alignment;
	u64 unused1[6];
};

#define RM_SPACE_EXTERNALLY_OWNED (1 << 3)
#define RM_SPACE_MAY_FAULT (1 << 6)

struct rm_space_params { /* NV_VASPACE_ALLOCATION_PARAMETERS */
	u32 index, flags;
	u64 size, internal[2], big_page_size, start, process;
};

struct rm_range_params { /* NV_MEMORY_VIRTUAL_ALLOCATION_PARAMS */
	u64 start, limit;
	u32 space;
};

#define RM_ENGINE_GR 1 /* NV2080_ENGINE_TYPE_GRAPHICS */
#define RM_ENGINE_COPY0 9 /* NV2080_ENGINE_TYPE_COPY0 */
#define RM_ENGINE_COPY9 18 /* NV2080_ENGINE_TYPE_COPY9 */

struct rm_tsg_params { /* NV_CHANNEL_GROUP_ALLOCATION_PARAMETERS */
	u32 notifier, ecc_notifier, space, engine;
	u8 vgpu;
};

#define RM_SUBCONTEXT_ASYNC 1 /* NV_CTXSHARE_ALLOCATION_FLAGS_SUBCONTEXT_ASYNC */

struct rm_subcontext_params { /* NV_CTXSHARE_ALLOCATION_PARAMETERS */
	u32 space, flags, id;
};

#define RM_CHANNEL_DENY_PHYSICAL_COPIES (1u << 7)
#define RM_CHANNEL_DENY_PRIVILEGED_METHODS (1u << 22)

struct rm_channel_params { /* NV_CHANNEL_ALLOC_PARAMS */
	u32 notifier, buffer;
	u64 ring;
	u32 entries, flags, subcontext, space;
	u32 userd_memory[8];
	u64 userd_offset[8];
	u32 engine;
	u32 unused[59];
};

#define RM_COPY_BY_ENGINE 1 /* NVB0B5_ALLOCATION_PARAMETERS_VERSION_1 */

struct rm_copy_params { /* NVB0B5_ALLOCATION_PARAMETERS */
	u32 version, engine;
};

#define RM_EVENT_HOST_METHOD 35 /* NV2080_NOTIFIERS_FIFO_EVENT_MTHD */
#define RM_EVENT_NON_STALL 0x08000000 /* NV01_EVENT_NONSTALL_INTR */
#define RM_EVENT_NO_DATA 0x10000000 /* NV01_EVENT_WITHOUT_EVENT_DATA */

struct rm_event_params { /* NV0005_ALLOC_PARAMETERS */
	u32 client, source, class, index;
	u64 fd;
};

struct rm_debugger_params { /* NV83DE_ALLOC_PARAMETERS */
	u32 unused, client, compute;
};

/* Parameters of commands. Their sizes must be exact. */

struct rm_id { /* NV0000_CTRL_GPU_GET_ID_INFO_V2_PARAMS */
	u32 gpu_id, flags, instance, unused[5];
};

/* Some branches leave out the second half, which held UTF-16. */
struct rm_name { /* NV2080_CTRL_GPU_GET_NAME_STRING_PARAMS */
	u32 flags;
	char text[128];
};

#define RM_UUID_BINARY 2 /* NV2080_GPU_CMD_GPU_GET_GID_FLAGS_FORMAT_BINARY */

struct rm_uuid { /* NV2080_CTRL_GPU_GET_GID_INFO_PARAMS */
	u32 index, flags, size;
	u8 bytes[256];
};

struct rm_architecture { /* NV2080_CTRL_MC_GET_ARCH_INFO_PARAMS */
	u32 architecture, unused[3];
};

struct rm_fact { /* NV2080_CTRL_FB_INFO */
	u32 index, value;
};

#define RM_SHARED_OBJECT 1 /* NV0000_CTRL_OS_UNIX_EXPORT_OBJECT_TYPE_RM */

struct rm_shared { /* NV0000_CTRL_OS_UNIX_EXPORT_OBJECT */
	u32 type, device, parent, handle;
};

struct rm_export { /* NV0000_CTRL_OS_UNIX_EXPORT_OBJECT_TO_FD_PARAMS */
	struct rm_shared object;
	int fd;
	u32 flags;
};

struct rm_import { /* NV0000_CTRL_OS_UNIX_IMPORT_OBJECT_FROM_FD_PARAMS */
	int fd;
	struct rm_shared object;
};

struct rm_export_info { /* NV0000_CTRL_OS_UNIX_GET_EXPORT_OBJECT_INFO_PARAMS */
	int fd;
	u32 instance, partition;
	u16 objects;
	u8 note[64];
};

#define RM_MEMORY_PAGES 7 /* NV0041_CTRL_SURFACE_INFO_INDEX_PHYS_SIZE, in units of 4 KiB */

struct rm_memory_info { /* NV0041_CTRL_GET_SURFACE_INFO_PARAMS */
	u32 count;
	struct rm_fact *facts;
};

#define RM_GR_TPCS 0x09 /* NV2080_CTRL_GR_INFO_INDEX_SHADER_PIPE_SUB_COUNT */

struct rm_gr_info { /* NV2080_CTRL_GR_GET_INFO_PARAMS */
	u32 count;
	struct rm_fact *facts;
	u64 route[2];
};

#define RM_FB_HEAP_KIB 0x09 /* NV2080_CTRL_FB_INFO_INDEX_HEAP_SIZE */
#define RM_FB_BUS_BITS 0x0b /* NV2080_CTRL_FB_INFO_INDEX_BUS_WIDTH */
#define RM_FB_FREE_KIB 0x16 /* NV2080_CTRL_FB_INFO_INDEX_HEAP_FREE */
#define RM_FB_L2_SIZE 0x1b /* NV2080_CTRL_FB_INFO_INDEX_L2CACHE_SIZE */
#define RM_FB_ECC 0x35 /* NV2080_CTRL_FB_INFO_INDEX_ECC_STATUS_SIZE */

/* The array is shorter in some branches. */
struct rm_fb_info { /* NV2080_CTRL_FB_GET_INFO_V2_PARAMS */
	u32 count;
	struct rm_fact facts[128];
};

#define RM_MAX_LEVELS 16
#define RM_CLOCK_MEMORY 0x10

struct rm_clocks { /* NV2080_CTRL_PERF_GET_LEVEL_INFO_V2_PARAMS */
	u32 level, flags;
	struct {
		u32 flags, domain, current_khz, default_khz, min_khz, max_khz;
	} clocks[32];
	u32 count;
};

struct rm_engines { /* NV2080_CTRL_GPU_GET_ENGINES_V2_PARAMS */
	u32 count, engines[84];
};

#define RM_PREEMPT_SET_COMPUTE 1
#define RM_PREEMPT_BLOCKS 1 /* NV2080_CTRL_SET_CTXSW_PREEMPTION_MODE_COMPUTE_CTA */

struct rm_preemption { /* NV2080_CTRL_GR_SET_CTXSW_PREEMPTION_MODE_PARAMS */
	u32 flags, tsg, graphics, compute;
	u64 route[2];
};

/* Earlier branches have fewer options. */
struct rm_schedule { /* NVA06C_CTRL_GPFIFO_SCHEDULE_PARAMS */
	u8 enable, options[2];
};

struct rm_mmu_fault { /* NV906F_CTRL_GET_MMU_FAULT_INFO_PARAMS */
	u32 address_high, address_low, type;
	char text[32];
	u64 programs[7];
};

struct rm_sm_error { /* NV83DE_SM_ERROR_STATE_REGISTERS */
	u32 global, warp, unused0[3];
	u64 address, pc;
	u32 unused1[2];
};

struct rm_sm_errors { /* NV83DE_CTRL_DEBUG_READ_ALL_SM_ERROR_STATES_PARAMS */
	u32 channel, count;
	struct rm_sm_error sms[100];
	u32 unused[3], first;
};

/* Who uses the GPU. */

struct rm_pids { /* NV2080_CTRL_GPU_GET_PIDS_PARAMS */
	u32 unused, class; /* of an object that they have */
	u32 count, pids[950];
};

struct rm_pid_memory { /* NV2080_CTRL_GPU_GET_PID_INFO_PARAMS */
	u32 count;
	struct {
		u32 pid, unused0, status;
		u64 private_bytes, shared_bytes, unused1[5];
	} processes[200];
};

#define RM_LOAD_SAMPLES 2 /* NV2080_CTRL_GPUMON_SAMPLE_TYPE_PERFMON_UTIL */
#define RM_FULL_LOAD 10000

struct rm_load { /* NV2080_CTRL_PERF_GPUMON_ENGINE_UTIL_SAMPLE */
	u32 busy, unused0, pid;
	u64 unused1[14];
};

struct rm_loads { /* NV2080_CTRL_PERF_GET_GPUMON_PERFMON_UTIL_SAMPLES_V2_PARAMS */
	u8 type;
	u32 size, unused[2];
	struct {
		u64 time;
		struct rm_load memory, compute, video[4];
	} samples[72];
};

/* What RM writes when it stops a channel. The codes are the Xid numbers of the kernel's log. */

enum rm_xid {
	RM_XID_IDLE_TIMEOUT = 8,
	RM_XID_EXCEPTION = 13, /* ROBUST_CHANNEL_GR_EXCEPTION */
	RM_XID_MMU = 31, /* ROBUST_CHANNEL_FIFO_ERROR_MMU_ERR_FLT */
	RM_XID_PUSHBUFFER = 32, /* ROBUST_CHANNEL_PBDMA_ERROR */
	RM_XID_STOPPED = 43, /* ROBUST_CHANNEL_RESETCHANNEL_VERIF_ERROR */
	RM_XID_CLASS = 69, /* ROBUST_CHANNEL_GR_CLASS_ERROR */
	RM_XID_SWITCH_TIMEOUT = 109,
};

struct rm_notifier { /* NvNotification */
	u64 time;
	u32 xid;
	u16 engine, status;
};

#endif
