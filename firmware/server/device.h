/* SPDX-License-Identifier: MIT */
/*
 * The device's side of uapi/heddle_pci.h, on any backend.
 *
 * There are two threads. The link thread answers the hypervisor, which must never wait long, so it
 * only keeps the registers and the DMA map, and leaves requests. The device thread does all that
 * takes time. It alone calls the backend and touches guest memory, VRAM, spaces and groups, so
 * none of those has a lock.
 *
 * The guest is hostile. So is all that its kernels can reach, which includes the firmware's own
 * memory in its address spaces. Nothing is read back from either: the device keeps its own copy of
 * whatever it writes there, and checks its one copy of whatever it reads.
 *
 * Commands give 0, -EINVAL if the guest broke a rule, -ENOMEM, or the backend's error.
 */
#ifndef FIRMWARE_SERVER_DEVICE_H
#define FIRMWARE_SERVER_DEVICE_H

#include "firmware/server/dma.h"
#include "libgpu/backend/backend.h"

#define DEVICE_MAX_CHANNELS 32
#define DEVICE_VA_END (UINT64_C(1) << 47)

struct device_options {
	u64 vram, pinned; /* caps, in bytes */
	u32 groups; /* the cap on groups, and on address spaces */
	u64 spin_ns; /* how long to watch the guest after the last sign of life */
	bool verbose;
};

/* A stop replaces all earlier requests, and those that are left are served in this order. */
enum device_request {
	DEVICE_STOP = 1 << 0,
	DEVICE_START = 1 << 1,
	DEVICE_FAIL = 1 << 2,
	DEVICE_QUIT = 1 << 3,
};

/* The mailbox, copied out. */
struct command {
	struct heddle_pci_command is;
	struct heddle_pci_extent extents[HEDDLE_PCI_MAX_EXTENTS];
};

struct vram_extent {
	struct range range;
	struct backend_memory *memory;
	size_t bindings;
};

struct space {
	struct backend_space *backend;
	struct range_set bindings;
	unsigned int groups;
	bool ending; /* it has no group, and will never get one */
};

struct group {
	struct list link;
	u32 id, rank;
	u64 timeout_ns;
	struct space *space;
	struct backend_group *backend; /* NULL once the group has faulted */
	struct dma_window block;
	int interrupt; /* the backend's descriptor, which is kept armed */
	u32 fired;
	bool busy; /* some channel has unfinished entries */
	struct channel *channels[DEVICE_MAX_CHANNELS];
};

struct device {
	struct device_options options;
	const struct backend *ops;
	struct backend_device *gpu;
	struct heddle_gpu_info info;
	struct dma dma;
	pthread_t thread;
	int wake; /* an eventfd */

	/* Between the threads. */
	pthread_mutex_t lock;
	pthread_cond_t settled;
	unsigned int requests;
	bool changing;
	enum heddle_pci_state state;
	u64 control_address;
	int vectors[HEDDLE_VECTORS]; /* eventfds, or -1 */

	/* The device thread's own. */
	struct dma_window control; /* open while it runs */
	u32 answered, naps;
	bool broken; /* an unbind failed, so only destroying everything is safe */
	struct range_set vram;
	struct space *spaces[HEDDLE_PCI_MAX_SPACES];
	struct group *groups[HEDDLE_PCI_MAX_GROUPS];
	struct list by_rank; /* the groups, in the order to serve them */
	u64 pinned;
	size_t bindings;

	struct {
		u64 accesses, doorbells; /* by the link thread */
		u64 commands, entries, interrupts;
	} counts;
};

/* device.c */
int device_start(struct device *device, struct backend_device *gpu,
		 const struct device_options *options);
void device_finish(struct device *device);
void device_request(struct device *device, enum device_request request, u64 control_address);
/* Wait for the requests so far to be served, but not for longer than a hypervisor would. */
void device_settle(struct device *device);
enum heddle_pci_state device_state(struct device *device);
void device_wake(struct device *device);
/* Takes @fd, which may be -1. */
void device_set_vector(struct device *device, enum heddle_pci_vector vector, int fd);
void device_raise(struct device *device, enum heddle_pci_vector vector);

/* mailbox.c: answer the guest's command, and say whether there was one. */
bool mailbox_serve(struct device *device);

/* vram.c */
int vram_acquire(struct device *device, const struct command *command);
int vram_release(struct device *device, const struct command *command);
void vram_release_all(struct device *device);
/* The acquired extent that holds all of @part, or NULL. */
struct vram_extent *vram_find(struct device *device, const struct heddle_pci_extent *part);

/* space.c */
int space_create(struct device *device, const struct command *command);
int space_destroy(struct device *device, const struct command *command);
int space_bind(struct device *device, const struct command *command);
int space_unbind(struct device *device, const struct command *command);
void space_destroy_all(struct device *device);

/* group.c */
int group_create(struct device *device, const struct command *command);
int group_destroy(struct device *device, const struct command *command);
int group_add_channel(struct device *device, const struct command *command);
void group_destroy_all(struct device *device);
/* Move its work along, and say whether anything happened. */
bool group_serve(struct device *device, struct group *group, u64 now);
/* Its backend's descriptor has polled readable. */
void group_interrupted(struct device *device, struct group *group);
bool group_is_armed(const struct group *group);

/* channel.c */
struct channel_status {
	bool moved, busy, drained;
	u64 stalled_ns; /* how long it has had work and finished none */
};

int channel_create(struct device *device, struct group *group, const struct command *command);
/* The backend's group is closed already. */
void channel_destroy(struct device *device, struct group *group, struct channel *channel);
/* Gives the fault that the channel has caused, if any. */
enum heddle_fault_kind channel_serve(struct device *device, struct channel *channel, u64 now,
				     struct channel_status *status);

#endif
