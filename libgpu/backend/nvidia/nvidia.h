/* SPDX-License-Identifier: MIT */
/*
 * The backend on NVIDIA's kernel driver. Only managed memory brings in UVM.
 *
 * A device is one RM client. A group is up to three time-slice groups (TSGs), one for each
 * engine that has channels, since a TSG cannot span engines. They share one error notifier, so a
 * fault in any is the group's. They also share one page of VRAM, which holds each channel's ring
 * and its USERD, the words through which the CPU tells the GPU how far the ring is filled.
 *
 * The only lock is the device's, over its lists. RM does its own locking.
 */
#ifndef LIBGPU_BACKEND_NVIDIA_NVIDIA_H
#define LIBGPU_BACKEND_NVIDIA_NVIDIA_H

#include <pthread.h>

#include "libgpu/backend/backend.h"
#include "libgpu/backend/nvidia/uvm.h"
#include "libgpu/util/list.h"

#define NV_GROUP_CHANNELS 64

struct nv_device {
	struct backend_device base;
	struct rm rm;
	const struct nv_generation *generation;
	u32 engines[BACKEND_ENGINES]; /* RM's numbers for them */
	void *doorbell_page;
	pthread_mutex_t lock;
	struct list spaces;
	struct list groups; /* by rising address */
};

struct nv_memory {
	struct backend_memory base;
	u32 handle;
};

struct nv_space {
	struct backend_space base;
	u32 handle;
	u32 range; /* all of the space, as the object that memory is bound into */
	struct uvm uvm;
	struct list link;
};

struct nv_channel {
	struct backend_channel base;
	volatile u64 *ring;
	volatile u32 *userd_put, *doorbell;
	u32 put, token;
	u32 handle, compute_object;
} __attribute__((aligned(64))); /* threads kick different channels at once */

struct nv_group {
	struct backend_group base;
	struct list link;
	u32 tsgs[BACKEND_ENGINES];
	struct {
		u32 handle;
		u64 address;
		void *cpu;
		bool bound;
	} rings;
	u32 notifier_handle;
	const volatile struct rm_notifier *notifier;
	u32 event;
	int event_fd;
	bool diagnosed; /* under the device's lock, as is the fault */
	struct backend_fault fault;
	atomic_uint channel_count;
	struct nv_channel channels[NV_GROUP_CHANNELS];
};

#define NV(type, pointer) container_of(pointer, struct nv_##type, base)

static inline struct nv_device *nv_group_device(const struct nv_group *group)
{
	return NV(device, group->base.space->device);
}

/* NULL unless the group's space is UVM's. */
static inline struct uvm *nv_group_uvm(const struct nv_group *group)
{
	struct uvm *uvm = &NV(space, group->base.space)->uvm;

	return uvm->rm ? uvm : NULL;
}

extern const struct backend nvidia_backend;

/* cards.c */
unsigned int nv_card_count(void);
/* Returns a descriptor of the control node. */
int nv_card_find(unsigned int index, struct rm_card *card);
/* NVIDIA's GPUs among the PCI devices in @folder, whatever driver they have. */
unsigned int nv_card_count_pci(const char *folder);

/* info.c */
int nv_info_read(struct nv_device *device, const struct rm_card *card);
int nv_info_vram_free(struct backend_device *base, u64 *bytes);

/* memory.c */
int nv_memory_alloc(struct backend_device *device, enum backend_place place, u64 size, void *cpu,
		    struct backend_memory **memory);
int nv_memory_pin(struct backend_device *device, void *pages, u64 size,
		  struct backend_memory **memory);
int nv_memory_map(struct backend_memory *memory, u64 offset, u64 size, void *cpu);
int nv_memory_export(struct backend_memory *memory, int *fd);
int nv_memory_attach(struct backend_device *device, int fd, struct backend_memory **memory);
void nv_memory_free(struct backend_memory *memory);

/* space.c */
int nv_space_create(struct backend_device *device, struct backend_space **result);
int nv_space_create_paged(struct backend_device *device, struct backend_space **result);
void nv_space_destroy(struct backend_space *space);
int nv_space_bind(struct backend_space *space, u64 address, struct backend_memory *memory,
		  u64 offset, u64 size, unsigned int flags);
int nv_space_unbind(struct backend_space *space, u64 address, struct backend_memory *memory,
		    u64 size);
int nv_space_bind_handle(struct nv_space *space, u64 address, u32 memory, enum backend_place place,
			 u64 offset, u64 size, unsigned int flags);
int nv_space_map_paged(struct backend_space *space, void *cpu, u64 size);
int nv_space_move_paged(struct backend_space *space, u64 address, u64 size, enum backend_place to);
int nv_space_advise_paged(struct backend_space *space, u64 address, u64 size,
			  enum backend_advice advice, bool on);

/* group.c */
int nv_group_open(struct backend_space *space, struct backend_group **result);
void nv_group_close(struct backend_group *base);
int nv_group_arm(struct backend_group *base, int *fd);

/* fault.c */
bool nv_group_fault(struct backend_group *base, struct backend_fault *fault);

/* channel.c */
int nv_channel_open(struct backend_group *base, enum backend_engine engine,
		    struct backend_channel **result);
int nv_channel_kick(struct backend_channel *base, const u64 *entries, unsigned int count);

#endif
