/* SPDX-License-Identifier: MIT */
/*
 * The one interface between a device and its users: libgpu's core, and the firmware on behalf of
 * a guest. Nothing above it asks which backend it has; it reads struct backend_info.
 *
 * A device holds memory objects and address spaces. An address space holds bindings and groups.
 * A group holds channels, and is the unit of scheduling and of faults. The caller picks every
 * address, and destroys what an object holds, and unbinds memory, before the object itself.
 *
 * Calls return 0 or a negative errno, with the cause in diag_set(): -ENOMEM for any kind of
 * memory that ran out, -EOPNOTSUPP for a missing capability, -ENODEV for a device that is gone.
 * Any thread may make any call at any time, except that the caller serialises those that take one
 * channel, and channel_open() on one group. Descriptors are close-on-exec, and every mapping that
 * a backend makes is MADV_DONTFORK.
 *
 * A backend embeds each struct below at the start of its own.
 */
#ifndef LIBGPU_BACKEND_BACKEND_H
#define LIBGPU_BACKEND_BACKEND_H

#include "libgpu/util/util.h"

/* Sizes, offsets and addresses are multiples of these. */
#define BACKEND_HOST_PAGE (4 * KiB)
#define BACKEND_VRAM_PAGE (2 * MiB)

/* A channel's ring holds this many entries that the device has not finished reading. */
#define BACKEND_RING_ENTRIES 1023

/*
 * Backends keep their own GPU addresses below the first of these, and the core stays at or above
 * the second. Between them, the firmware binds memory of its own in a guest's address spaces.
 */
#define BACKEND_FIRMWARE_BASE (63 * GiB)
#define BACKEND_RESERVED_LIMIT (64 * GiB)

enum backend_code_format {
	BACKEND_CODE_CUBIN,
	BACKEND_CODE_PTX, /* a code object, compiled by a method */
};

enum backend_capability {
	BACKEND_MAPS_VRAM = 1 << 0, /* memory_map() works */
	BACKEND_PINS = 1 << 1, /* memory_pin() works */
	BACKEND_PAGES = 1 << 2, /* the verbs for paged spaces exist */
	BACKEND_PEERS = 1 << 3, /* bind() and memory_attach() take its other devices' memory too */
};

enum backend_bind_flags {
	BACKEND_BIND_READ_ONLY = 1 << 0, /* a write is a fault */
};

struct backend_info {
	char name[64];
	char driver[32]; /* what lies below, and its version */
	u8 uuid[16];
	struct {
		u32 domain;
		u8 bus, device, function;
		u16 vendor_id, device_id; /* zero for a device that is not on PCI */
	} pci;
	u32 capabilities;
	enum backend_code_format code_format;
	u32 sm_version; /* 90 */
	u32 sm_count;
	u32 local_tpcs; /* how many TPCs' worth of local memory the device needs; may be 0 */
	u32 copy_engines;
	u32 clock_khz, memory_clock_khz, memory_bus_bits, l2_size;
	bool ecc;
	u32 spin_ns; /* how long a waiter should spin before it sleeps */
	u64 vram_size;
};

enum backend_place {
	BACKEND_VRAM,
	BACKEND_HOST,
};

/* How paged memory should move. At most one place is preferred. */
enum backend_advice {
	BACKEND_READ_MOSTLY, /* each side that reads it gets a copy */
	BACKEND_PREFER_VRAM,
	BACKEND_PREFER_HOST,
	BACKEND_KEEP_MAPPED, /* kernels reach it wherever it is, without moving it */
};

/* A compute channel also takes copy methods, which run after its earlier grids have ended. */
enum backend_engine {
	BACKEND_COMPUTE,
	BACKEND_COPY_IN, /* host to device */
	BACKEND_COPY_OUT,
	BACKEND_ENGINES,
};

enum backend_fault_kind {
	BACKEND_FAULT_NONE,
	BACKEND_FAULT_ADDRESS, /* an access to an address that is not bound */
	BACKEND_FAULT_MISALIGNED,
	BACKEND_FAULT_INSTRUCTION, /* a trap, or any other exception in a kernel */
	BACKEND_FAULT_ASSERT,
	BACKEND_FAULT_COMMAND, /* a malformed pushbuffer or QMD */
	BACKEND_FAULT_TIMEOUT,
	BACKEND_FAULT_LOST, /* the device or the address space is gone */
};

struct backend_fault {
	enum backend_fault_kind kind;
	u32 code; /* the device's own number for it */
	u64 address; /* what was accessed, or 0 if unknown */
	u64 program; /* QMD_PROGRAM_ADDRESS of the kernel at fault, or 0 if unknown */
};

struct backend_device {
	const struct backend *ops;
	struct backend_info info;
};

struct backend_memory {
	struct backend_device *device;
	enum backend_place place;
	u64 size;
};

struct backend_space {
	struct backend_device *device;
};

struct backend_group {
	struct backend_space *space;
};

struct backend_channel {
	struct backend_group *group;
};

struct backend {
	const char *name;

	/* How many of its devices the machine has, usable or not. Cheap: it starts nothing. */
	unsigned int (*count)(void);
	/* For a device that is present but cannot be used, the message says why. */
	int (*open)(unsigned int index, struct backend_device **device);
	void (*close)(struct backend_device *device);
	/*
	 * In the child of a fork: close every descriptor of the device and of all that it holds,
	 * with no ioctl and no message to it. The device's objects are never used again.
	 */
	void (*abandon)(struct backend_device *device);
	int (*vram_free)(struct backend_device *device, u64 *bytes);

	/*
	 * New memory is zero. Wherever a call takes @cpu, it maps the memory there, over pages that
	 * the caller has reserved. After memory_free(), the caller reserves them again by mapping
	 * over whatever is left. Host memory is mapped at once; for VRAM, @cpu is NULL.
	 */
	int (*memory_alloc)(struct backend_device *device, enum backend_place place, u64 size,
			    void *cpu, struct backend_memory **memory);
	/* Host memory from part of a memfd. The caller keeps @fd. */
	int (*memory_import)(struct backend_device *device, int fd, u64 offset, u64 size,
			     struct backend_memory **memory);
	/* Host memory from the caller's own pages. */
	int (*memory_pin)(struct backend_device *device, void *pages, u64 size,
			  struct backend_memory **memory);
	/* Show part of a VRAM object to the CPU, possibly write-combined, until it is freed. */
	int (*memory_map)(struct backend_memory *memory, u64 offset, u64 size, void *cpu);
	/*
	 * A new descriptor that stands for all of a VRAM object, and keeps it alive. Any process
	 * that has it can attach the object. -EINVAL if @fd is not one of this device's.
	 */
	int (*memory_export)(struct backend_memory *memory, int *fd);
	int (*memory_attach)(struct backend_device *device, int fd, struct backend_memory **memory);
	void (*memory_free)(struct backend_memory *memory);

	int (*space_create)(struct backend_device *device, struct backend_space **space);
	void (*space_destroy)(struct backend_space *space);
	/* Both have taken effect when they return. An unbind names one whole earlier bind. */
	int (*bind)(struct backend_space *space, u64 address, struct backend_memory *memory,
		    u64 offset, u64 size, unsigned int flags);
	int (*unbind)(struct backend_space *space, u64 address, struct backend_memory *memory,
		      u64 size);

	/*
	 * A paged space can also hold memory that moves between the host and VRAM as either side
	 * touches it. That has one address for both, and lasts until the caller maps over it. Only
	 * kernels and the CPU may touch it.
	 */
	int (*space_create_paged)(struct backend_device *device, struct backend_space **space);
	int (*paged_map)(struct backend_space *space, void *cpu, u64 size);
	int (*paged_move)(struct backend_space *space, u64 address, u64 size,
			  enum backend_place to);
	int (*paged_advise)(struct backend_space *space, u64 address, u64 size,
			    enum backend_advice advice, bool on);

	int (*group_open)(struct backend_space *space, struct backend_group **group);
	/* Closes its channels too, and abandons their work. None of it runs after this returns. */
	void (*group_close)(struct backend_group *group);
	/*
	 * Give a descriptor that polls readable once a channel of the group has executed
	 * NON_STALL_INTERRUPT after this call. It may also do so for no reason, and need not for a
	 * fault. One thread at a time arms, reads its semaphore, and polls. The group owns it.
	 */
	int (*group_arm)(struct backend_group *group, int *fd);
	/* Whether a fault has stopped the group, which is for good. Cheap when there is none. */
	bool (*group_fault)(struct backend_group *group, struct backend_fault *fault);

	/* Channels run independently of each other, and last as long as their group. */
	int (*channel_open)(struct backend_group *group, enum backend_engine engine,
			    struct backend_channel **channel);
	/*
	 * Append GPFIFO entries to the ring and start them. The device sees all that this thread
	 * wrote before. The caller keeps within BACKEND_RING_ENTRIES, by its own semaphores.
	 */
	int (*kick)(struct backend_channel *channel, const u64 *entries, unsigned int count);
};

/*
 * The backend of that name, or for NULL or "" the best that has a device: a GPU if the machine
 * has one, usable or not, and the software GPU otherwise. NULL, with a message, for a bad name.
 */
const struct backend *backend_choose(const char *name);

/* memory_import() for a backend that has memory_pin(). */
int backend_import_by_pinning(struct backend_device *device, int fd, u64 offset, u64 size,
			      struct backend_memory **memory);

#endif
