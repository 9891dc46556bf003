// SPDX-License-Identifier: MIT
/* Address spaces. RM keeps their page tables, and puts its own buffers at low addresses. */
#include <errno.h>
#include <stdlib.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

int nv_space_create(struct backend_device *device, struct backend_space **result)
{
	struct nv_space *space = calloc(1, sizeof(*space));
	struct rm *rm = &NV(device, device)->rm;
	struct rm_space_params params = {};
	struct rm_range_params range = {};
	int err;

	if (!space)
		return diag(-ENOMEM, "out of memory");
	space->base.device = device;
	err = rm_alloc(rm, rm->device, RM_CLASS_SPACE, &params, &space->handle);
	range.space = space->handle;
	err = err ?: rm_alloc(rm, rm->device, RM_CLASS_RANGE, &range, &space->range);
	if (err)
		nv_space_destroy(&space->base);
	else
		*result = &space->base;
	return err;
}

void nv_space_destroy(struct backend_space *space)
{
	struct rm *rm = &NV(device, space->device)->rm;

	rm_free(rm, rm->device, NV(space, space)->range);
	rm_free(rm, rm->device, NV(space, space)->handle);
	free(NV(space, space));
}

int nv_space_bind(struct backend_space *space, u64 address, struct backend_memory *memory,
		  u64 offset, u64 size)
{
	u32 flags = memory->place == BACKEND_HOST ? RM_BIND_SNOOP | RM_BIND_SMALL_PAGES : 0;

	return rm_bind(&NV(device, space->device)->rm, NV(space, space)->range, address,
		       NV(memory, memory)->handle, offset, size, flags);
}

int nv_space_unbind(struct backend_space *space, u64 address, struct backend_memory *memory,
		    __unused u64 size)
{
	return rm_unbind(&NV(device, space->device)->rm, NV(space, space)->range, address,
			 NV(memory, memory)->handle);
}
