/* SPDX-License-Identifier: MIT */
/*
 * What the device says and heddle.ko passes on unchanged: the part that the PCI protocol and the
 * ioctl ABI have in common. These structures never change size.
 */
#ifndef UAPI_HEDDLE_TYPES_H
#define UAPI_HEDDLE_TYPES_H

#include <linux/types.h>

/* Sizes, offsets and addresses of each kind of memory are multiples of its page. */
#define HEDDLE_SYSTEM_PAGE 0x1000ull
#define HEDDLE_VRAM_PAGE 0x200000ull

/* A channel's ring holds this many GPFIFO entries that the device has not fetched. */
#define HEDDLE_RING_ENTRIES 1024

enum heddle_code_format {
	HEDDLE_CODE_CUBIN,
	HEDDLE_CODE_PTX,
};

enum heddle_engine {
	HEDDLE_ENGINE_COMPUTE,
	HEDDLE_ENGINE_COPY_IN, /* system memory to VRAM */
	HEDDLE_ENGINE_COPY_OUT,
	HEDDLE_ENGINES,
};

/* A hint about which of one guest's groups to serve first. */
enum heddle_priority {
	HEDDLE_PRIORITY_NORMAL,
	HEDDLE_PRIORITY_LOW,
	HEDDLE_PRIORITY_HIGH,
	HEDDLE_PRIORITIES,
};

enum heddle_fault_kind {
	HEDDLE_FAULT_NONE,
	HEDDLE_FAULT_ADDRESS, /* an access to an address that is not bound */
	HEDDLE_FAULT_MISALIGNED,
	HEDDLE_FAULT_INSTRUCTION, /* a trap, or any other exception in a kernel */
	HEDDLE_FAULT_ASSERT,
	HEDDLE_FAULT_COMMAND, /* a malformed ring, pushbuffer or QMD */
	HEDDLE_FAULT_TIMEOUT,
	HEDDLE_FAULT_LOST, /* the device or the address space is gone */
	HEDDLE_FAULT_KINDS,
};

/* Why a group has stopped, which is for good. @kind is written last, with release order. */
struct heddle_fault {
	__u32 kind; /* enum heddle_fault_kind */
	__u32 code; /* the GPU's own number for it */
	__u64 address; /* what was accessed, or 0 if unknown */
	__u64 program; /* QMD_PROGRAM_ADDRESS of the kernel at fault, or 0 if unknown */
};

#define HEDDLE_GPU_ECC 0x1u

/* Strings end in a zero byte. */
struct heddle_gpu_info {
	char name[64];
	char firmware[32]; /* the firmware's version */
	char host_driver[32]; /* what the firmware runs on, and its version */
	__u8 uuid[16];
	__u64 vram_size; /* this guest's share, a multiple of HEDDLE_VRAM_PAGE */
	__u64 va_start; /* the lowest address that can be bound */
	__u64 va_end; /* one past the highest */
	__u32 flags; /* HEDDLE_GPU_* */
	__u32 code_format; /* enum heddle_code_format */
	__u32 sm_version;
	__u32 sm_count;
	__u32 local_tpcs; /* how many TPCs' worth of local memory the GPU needs */
	__u32 copy_engines;
	__u32 clock_khz;
	__u32 memory_clock_khz;
	__u32 memory_bus_bits;
	__u32 l2_size;
	__u32 spin_ns; /* how long a waiter should spin before it sleeps */
	__u32 max_spaces; /* address spaces, for the whole guest */
	__u32 max_groups; /* for the whole guest */
	__u32 max_channels; /* in each group */
	__u32 reserved[8];
};

#endif
