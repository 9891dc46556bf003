// SPDX-License-Identifier: MIT
/*
 * Address spaces. RM keeps the page tables of an ordinary one, and puts its own buffers at low
 * addresses. A paged one is UVM's, which takes 0.1 s to set up and is slower to bind in.
 */
#include <errno.h>
#include <stdlib.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

#define PAGED_START BACKEND_HOST_PAGE
#define PAGED_SIZE 0x1fffffb000000

static int create_own(struct rm *rm, struct nv_space *space)
{
	struct rm_space_params params = {};
	struct rm_range_params range = {};
	int err = rm_alloc(rm, rm->device, RM_CLASS_SPACE, &params, &space->handle);

	range.space = space->handle;
	return err ?: rm_alloc(rm, rm->device, RM_CLASS_RANGE, &range, &space->range);
}

static int create_paged(struct rm *rm, struct nv_space *space)
{
	struct rm_space_params params = {
		.flags = RM_SPACE_EXTERNALLY_OWNED | RM_SPACE_MAY_FAULT,
		.size = PAGED_SIZE,
		.start = PAGED_START,
	};

	return rm_alloc(rm, rm->device, RM_CLASS_SPACE, &params, &space->handle) ?:
		       uvm_open(&space->uvm, rm, space->base.device->info.uuid, space->handle);
}

static int create(struct nv_device *device, int (*how)(struct rm *rm, struct nv_space *space),
		  struct backend_space **result)
{
	struct nv_space *space = calloc(1, sizeof(*space));
	int err;

	if (!space)
		return diag(-ENOMEM, "out of memory");
	space->base.device = &device->base;
	pthread_mutex_lock(&device->lock);
	list_append(&device->spaces, &space->link);
	pthread_mutex_unlock(&device->lock);
	err = how(&device->rm, space);
	if (err)
		nv_space_destroy(&space->base);
	else
		*result = &space->base;
	return err;
}

int nv_space_create(struct backend_device *device, struct backend_space **result)
{
	return create(NV(device, device), create_own, result);
}

int nv_space_create_paged(struct backend_device *device, struct backend_space **result)
{
	return create(NV(device, device), create_paged, result);
}

void nv_space_destroy(struct backend_space *base)
{
	struct nv_device *device = NV(device, base->device);
	struct nv_space *space = NV(space, base);
	struct rm *rm = &device->rm;

	pthread_mutex_lock(&device->lock);
	list_remove(&space->link);
	pthread_mutex_unlock(&device->lock);
	if (space->uvm.rm)
		uvm_close(&space->uvm);
	rm_free(rm, rm->device, space->range);
	rm_free(rm, rm->device, space->handle);
	free(space);
}

int nv_space_bind_handle(struct nv_space *space, u64 address, u32 memory, enum backend_place place,
			 u64 offset, u64 size, unsigned int flags)
{
	bool writable = !(flags & BACKEND_BIND_READ_ONLY);

	if (space->uvm.rm)
		return uvm_bind(&space->uvm, address, memory, offset, size, writable);
	return rm_bind(&NV(device, space->base.device)->rm, space->range, address, memory, offset,
		       size,
		       (place == BACKEND_HOST ? RM_BIND_SNOOP | RM_BIND_SMALL_PAGES : 0) |
			       (writable ? 0 : RM_BIND_READ_ONLY));
}

int nv_space_bind(struct backend_space *space, u64 address, struct backend_memory *memory,
		  u64 offset, u64 size, unsigned int flags)
{
	return nv_space_bind_handle(NV(space, space), address, NV(memory, memory)->handle,
				    memory->place, offset, size, flags);
}

int nv_space_unbind(struct backend_space *base, u64 address, struct backend_memory *memory,
		    u64 size)
{
	struct nv_space *space = NV(space, base);

	if (space->uvm.rm)
		return uvm_unbind(&space->uvm, address, size);
	return rm_unbind(&NV(device, base->device)->rm, space->range, address,
			 NV(memory, memory)->handle);
}

int nv_space_map_paged(struct backend_space *space, void *cpu, u64 size)
{
	return uvm_map(&NV(space, space)->uvm, cpu, size);
}

int nv_space_move_paged(struct backend_space *space, u64 address, u64 size, enum backend_place to)
{
	return uvm_migrate(&NV(space, space)->uvm, address, size, to == BACKEND_VRAM);
}

int nv_space_advise_paged(struct backend_space *space, u64 address, u64 size,
			  enum backend_advice advice, bool on)
{
	return uvm_advise(&NV(space, space)->uvm, address, size, advice, on);
}
