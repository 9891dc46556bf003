/* SPDX-License-Identifier: MIT */
/*
 * The Heddle PCI device: the protocol between heddle.ko (the driver) and its firmware (the device).
 *
 * Registers only start, stop and wake the device. All else is in guest memory, in little-endian
 * structures that start on a page and are contiguous in DMA addresses: one control block, one
 * block for each group and one ring for each channel. The driver hands them over zeroed, and each
 * word in them has one writer. The device reads what the driver wrote once, and checks its copy.
 *
 * A new major version is incompatible. A new minor version only adds commands, or gives meaning
 * to reserved fields, which are zero until then.
 */
#ifndef UAPI_HEDDLE_PCI_H
#define UAPI_HEDDLE_PCI_H

#include "heddle_types.h"

/* From the range that QEMU sets aside for experimental devices. */
#define HEDDLE_PCI_VENDOR 0x1af4
#define HEDDLE_PCI_DEVICE 0x10f8
#define HEDDLE_PCI_CLASS 0x120000 /* processing accelerator */

#define HEDDLE_PCI_MAGIC 0x4c444548 /* "HEDL" */
#define HEDDLE_PCI_MAJOR 1
#define HEDDLE_PCI_MINOR 1

/* The registers, all of 32 bits. The MSI-X table is wherever its capability says. */
#define HEDDLE_PCI_BAR 0

enum heddle_pci_register {
	HEDDLE_REG_MAGIC = 0x00, /* read: HEDDLE_PCI_MAGIC */
	HEDDLE_REG_VERSION = 0x04, /* read: major << 16 | minor */
	HEDDLE_REG_STATE = 0x08, /* read the state, or write the one that is wanted */
	HEDDLE_REG_DOORBELL = 0x0c, /* write anything: look at the mailbox and the rings */
	HEDDLE_REG_CONTROL_LOW = 0x10, /* write, while stopped: the control block's address */
	HEDDLE_REG_CONTROL_HIGH = 0x14,
	HEDDLE_REG_END = 0x18,
};

/*
 * A change of state takes time: the driver writes STOPPED or RUNNING, then reads until it sees
 * that or FAILED. A PCI reset is the same as writing STOPPED.
 */
enum heddle_pci_state {
	HEDDLE_STATE_STOPPED, /* holds nothing of the guest's, and touches none of its memory */
	HEDDLE_STATE_RUNNING, /* has filled in the control block's @info */
	HEDDLE_STATE_FAILED, /* serves nothing until it has been stopped */
	HEDDLE_STATE_CHANGING, /* read from the moment of a write until it has taken effect */
};

enum heddle_pci_vector {
	HEDDLE_VECTOR_COMMAND, /* the mailbox's command is answered */
	HEDDLE_VECTOR_GROUP, /* some group's @fired or @fault has changed */
	HEDDLE_VECTORS,
};

/* The most that a device may give as max_spaces, max_groups and max_channels. */
#define HEDDLE_PCI_MAX_SPACES 1024
#define HEDDLE_PCI_MAX_GROUPS 1024
#define HEDDLE_PCI_MAX_CHANNELS 64

/*
 * Each command has taken full effect when it is answered, or none if it failed. The driver picks
 * every ID, from 0 up to the limit in struct heddle_gpu_info. Fields not named here are zero.
 * What releases something fails only if it is invalid.
 */
enum heddle_pci_opcode {
	/* @extents, as offsets in VRAM: back them with memory that is zero. */
	HEDDLE_OP_VRAM_ACQUIRE = 1,
	/* @extents, each a whole acquired one that is not bound: the driver is done with them. */
	HEDDLE_OP_VRAM_RELEASE,
	/* @space */
	HEDDLE_OP_SPACE_CREATE,
	/* @space, which has no groups: unbind all that it holds, and destroy it. */
	HEDDLE_OP_SPACE_DESTROY,
	/* @space, @address, @extents, each inside one acquired extent: bind them end to end. */
	HEDDLE_OP_BIND_VRAM,
	/* The same for DMA addresses, which the device pins until they are unbound. */
	HEDDLE_OP_BIND_SYSTEM,
	/* @space, @address, @size: unbind whole bound extents that fill this range exactly. */
	HEDDLE_OP_UNBIND,
	/* @group, @space, @priority, @timeout_ms, and the @address of a struct heddle_pci_group */
	HEDDLE_OP_GROUP_CREATE,
	/* @group: abandon its work, close its channels, and let go of its block and rings. */
	HEDDLE_OP_GROUP_DESTROY,
	/* @group, @channel, @engine, and the @address of a struct heddle_pci_ring */
	HEDDLE_OP_CHANNEL_CREATE,
	/* Since 1.1: as the two binds above, but a write to the range faults the group. */
	HEDDLE_OP_BIND_VRAM_READ_ONLY,
	HEDDLE_OP_BIND_SYSTEM_READ_ONLY,
};

enum heddle_pci_result {
	HEDDLE_RESULT_OK,
	HEDDLE_RESULT_INVALID, /* the command breaks a rule of this file */
	HEDDLE_RESULT_UNKNOWN, /* no such opcode */
	HEDDLE_RESULT_NO_MEMORY, /* the host's ran out, or a cap was reached */
	HEDDLE_RESULT_FAILED, /* the GPU refused, or the group or space is dead */
};

struct heddle_pci_extent {
	__u64 start;
	__u64 size;
};

/* A longer list takes several commands. */
#define HEDDLE_PCI_MAX_EXTENTS 192

struct heddle_pci_command {
	__u32 opcode;
	__u32 space;
	__u32 group;
	__u32 channel;
	__u32 engine;
	__u32 priority;
	/* Fault the group when a channel has work and finishes none for so long; 0 for never. */
	__u32 timeout_ms;
	__u32 extent_count;
	__u64 address;
	__u64 size;
	__u64 reserved[2];
};

/*
 * The mailbox holds one command at a time. The driver writes @command and @extents, adds one to
 * @asked, and wakes the device. The device writes @result, copies @asked to @answered, and raises
 * HEDDLE_VECTOR_COMMAND.
 *
 * Waking: before the device sleeps, it sets @asleep to a new value other than 0, issues a full
 * barrier, and looks once more at @asked and at every @put. It clears @asleep when it wakes. After
 * the driver has written one of those, it issues a full barrier, and rings the doorbell if @asleep
 * has a value, other than 0, that it has not rung for yet.
 */
struct heddle_pci_control {
	/* Written by the device. */
	struct heddle_gpu_info info;
	__u32 asleep;
	__u32 answered;
	__u32 result;
	__u32 device_reserved[13];

	/* Written by the driver. */
	__u32 asked;
	__u32 driver_reserved[15];
	struct heddle_pci_command command;
	struct heddle_pci_extent extents[HEDDLE_PCI_MAX_EXTENTS];
};

/*
 * To ask for one interrupt, the driver adds one to @armed and issues a full barrier. It does not
 * wake the device. After a channel of the group has executed NON_STALL_INTERRUPT, the device
 * issues a full barrier and, if @armed differs from @fired, copies it there and raises
 * HEDDLE_VECTOR_GROUP. It may also do so for no reason. A fault raises the vector, armed or not.
 */
struct heddle_pci_group {
	/* Written by the device. */
	struct heddle_fault fault;
	__u32 fired;
	__u32 device_reserved[9];

	/* Written by the driver. */
	__u32 armed;
	__u32 driver_reserved[15];
};

/*
 * The counters count entries since the channel was made, and entry n lies at
 * n % HEDDLE_RING_ENTRIES. Always, @finished <= @get <= @put <= @get + HEDDLE_RING_ENTRIES; a @put
 * that breaks this faults the group.
 *
 * An entry has finished when all its methods have run. Grids and copies that a compute channel
 * started may outlast that, unless the group has a time limit: waiting for them stalls its other
 * compute channels.
 */
struct heddle_pci_ring {
	/* Written by the device. */
	__u64 get; /* copied out of the ring; written before the GPU is given them */
	__u64 finished; /* by the device's own count */
	__u64 busy_ns; /* how long the channel has had unfinished entries */
	__u64 device_reserved[5];

	/* Written by the driver. */
	__u64 put;
	__u64 driver_reserved[7];
	__u64 entries[HEDDLE_RING_ENTRIES];
};

#endif
