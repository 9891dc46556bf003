/* SPDX-License-Identifier: MIT */
/*
 * The part of the vfio-user protocol that a PCI device needs. Each message is a header and a body,
 * and descriptors travel beside it. Bodies that are not here are those of <linux/vfio.h>.
 */
#ifndef FIRMWARE_SERVER_VFIO_USER_H
#define FIRMWARE_SERVER_VFIO_USER_H

#include <linux/vfio.h>

#include "libgpu/util/util.h"

#define VFIO_USER_MAJOR 0
#define VFIO_USER_MINOR 0

enum vfio_user_command {
	VFIO_USER_VERSION = 1,
	VFIO_USER_DMA_MAP = 2,
	VFIO_USER_DMA_UNMAP = 3,
	VFIO_USER_GET_INFO = 4,
	VFIO_USER_GET_REGION_INFO = 5,
	VFIO_USER_GET_IRQ_INFO = 7,
	VFIO_USER_SET_IRQS = 8,
	VFIO_USER_REGION_READ = 9,
	VFIO_USER_REGION_WRITE = 10,
	VFIO_USER_RESET = 13,
};

enum vfio_user_flags {
	VFIO_USER_TYPE_MASK = 0xf, /* 0 for a command */
	VFIO_USER_REPLY = 1,
	VFIO_USER_NO_REPLY = 1 << 4,
	VFIO_USER_ERROR = 1 << 5,
};

struct vfio_user_header {
	u16 id;
	u16 command;
	u32 size; /* with this header */
	u32 flags;
	u32 error;
};

/* Each side's capabilities follow, as a JSON string. */
struct vfio_user_version {
	u16 major, minor;
};

struct vfio_user_dma_map {
	u32 argsz, flags;
	u64 offset; /* in the descriptor's file */
	u64 address, size;
};

struct vfio_user_dma_unmap {
	u32 argsz, flags;
	u64 address, size;
};

struct vfio_user_info {
	u32 argsz, flags;
	u32 regions, irqs;
};

struct vfio_user_set_irqs {
	u32 argsz, flags;
	u32 index, start, count;
};

/* The data follows in a write, and in the reply to a read. */
struct vfio_user_access {
	u64 offset;
	u32 region, count;
};

#endif
