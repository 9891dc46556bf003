// SPDX-License-Identifier: MIT
/* A guest's address spaces. Its memory is pinned by a bind, and for as long as that lasts. */
#include <errno.h>
#include <stdlib.h>

#include "firmware/server/device.h"
#include "libgpu/util/diag.h"

/* Each costs the host kernel memory that no other cap counts. */
#define MAX_BINDINGS (1 << 17)

/* One bind of the backend. */
struct binding {
	struct range range;
	struct backend_memory *memory;
	u64 offset;
	struct vram_extent *vram; /* or else: */
	struct dma_piece piece;
};

int space_create(struct device *device, const struct command *command)
{
	struct space *space;
	int error;

	if (device->spaces[command->is.space])
		return -EINVAL;
	space = calloc(1, sizeof(*space));
	if (!space)
		return -ENOMEM;
	error = device->ops->space_create(device->gpu, &space->backend);
	if (error)
		free(space);
	else
		device->spaces[command->is.space] = space;
	return error;
}

static int take_vram(struct device *device, const struct heddle_pci_extent *extent,
		     struct binding *binding)
{
	binding->vram = vram_find(device, extent);
	if (!binding->vram)
		return -EINVAL;
	binding->vram->bindings++;
	binding->memory = binding->vram->memory;
	binding->offset = extent->start - binding->vram->range.start;
	binding->range.size = extent->size;
	return 0;
}

/* This may take only the start of @extent. */
static int take_system(struct device *device, const struct heddle_pci_extent *extent,
		       struct binding *binding)
{
	struct dma_piece *piece = &binding->piece;
	int error = dma_hold(&device->dma, extent->start, extent->size, piece);

	if (error)
		return error;
	if (!range_fits(device->pinned, piece->size, device->options.pinned))
		error = diag(-ENOMEM, "the guest has reached its cap on pinned memory");
	else
		error = device->ops->memory_import(device->gpu, piece->fd, piece->offset,
						   piece->size, &binding->memory);
	if (error) {
		dma_release(&device->dma, piece);
		return error;
	}
	device->pinned += piece->size;
	binding->range.size = piece->size;
	return 0;
}

static void give_back(struct device *device, const struct binding *binding)
{
	if (binding->vram) {
		binding->vram->bindings--;
		return;
	}
	device->ops->memory_free(binding->memory);
	device->pinned -= binding->piece.size;
	dma_release(&device->dma, &binding->piece);
}

static bool binds_vram(u32 opcode)
{
	return opcode == HEDDLE_OP_BIND_VRAM || opcode == HEDDLE_OP_BIND_VRAM_READ_ONLY;
}

/* Bind the start of @extent at *@address, and move both past it. */
static int bind_next(struct device *device, struct space *space, u32 opcode, u64 *address,
		     struct heddle_pci_extent *extent)
{
	bool writable = opcode == HEDDLE_OP_BIND_VRAM || opcode == HEDDLE_OP_BIND_SYSTEM;
	struct binding *binding;
	int error;

	if (device->bindings == MAX_BINDINGS)
		return diag(-ENOMEM, "the guest has too many bindings");
	binding = calloc(1, sizeof(*binding));
	if (!binding)
		return -ENOMEM;
	binding->range.start = *address;
	error = (binds_vram(opcode) ? take_vram : take_system)(device, extent, binding);
	if (error)
		goto free;
	error = range_insert(&space->bindings, &binding->range);
	if (error)
		goto give_back;
	error = device->ops->bind(space->backend, *address, binding->memory, binding->offset,
				  binding->range.size, writable ? 0 : BACKEND_BIND_READ_ONLY);
	if (error)
		goto remove;

	device->bindings++;
	*address += binding->range.size;
	extent->start += binding->range.size;
	extent->size -= binding->range.size;
	return 0;

remove:
	range_remove(&space->bindings, &binding->range);
give_back:
	give_back(device, binding);
free:
	free(binding);
	return error;
}

static void forget(struct device *device, struct space *space, struct binding *binding)
{
	range_remove(&space->bindings, &binding->range);
	give_back(device, binding);
	device->bindings--;
	free(binding);
}

/*
 * If the backend cannot unbind, the GPU may still reach the memory. It then stays held, and the
 * device fails, which stops every group before it frees anything.
 */
static void unbind_within(struct device *device, struct space *space, u64 address, u64 size)
{
	struct range *range;

	while (size && (range = range_find(&space->bindings, address, size))) {
		struct binding *binding = container_of(range, struct binding, range);
		int error = device->ops->unbind(space->backend, range->start, binding->memory,
						range->size);

		if (error && error != -ENODEV && !space->ending) {
			device->broken = true;
			return;
		}
		forget(device, space, binding);
	}
}

static bool is_guest_range(u64 address, u64 size, u64 page)
{
	return address >= BACKEND_RESERVED_LIMIT &&
	       range_is_pages(address, size, page, DEVICE_VA_END);
}

int space_bind(struct device *device, const struct command *command)
{
	struct space *space = device->spaces[command->is.space];
	bool vram = binds_vram(command->is.opcode);
	u64 start = command->is.address, end = start;
	int error = 0;

	for (u32 i = 0; i < command->is.extent_count; end += command->extents[i++].size)
		if (!is_guest_range(end, command->extents[i].size,
				    vram ? HEDDLE_VRAM_PAGE : HEDDLE_SYSTEM_PAGE))
			return -EINVAL;
	if (!space || range_find(&space->bindings, start, end - start))
		return -EINVAL;

	end = start;
	for (u32 i = 0; i < command->is.extent_count; i++)
		for (struct heddle_pci_extent rest = command->extents[i]; rest.size && !error;)
			error = bind_next(device, space, command->is.opcode, &end, &rest);
	if (error)
		unbind_within(device, space, start, end - start);
	return error;
}

int space_unbind(struct device *device, const struct command *command)
{
	struct space *space = device->spaces[command->is.space];
	u64 start = command->is.address, size = command->is.size;
	struct range *range;

	if (!space || !is_guest_range(start, size, HEDDLE_SYSTEM_PAGE))
		return -EINVAL;
	for (u64 done = 0; done < size; done += range->size) {
		range = range_find(&space->bindings, start + done, 1);
		if (!range || range->start != start + done || range->size > size - done)
			return -EINVAL;
	}
	unbind_within(device, space, start, size);
	return 0;
}

static void destroy(struct device *device, u32 id)
{
	struct space *space = device->spaces[id];

	space->ending = true;
	unbind_within(device, space, 0, DEVICE_VA_END);
	device->ops->space_destroy(space->backend);
	device->spaces[id] = NULL;
	free(space);
}

int space_destroy(struct device *device, const struct command *command)
{
	const struct space *space = device->spaces[command->is.space];

	if (!space || space->groups)
		return -EINVAL;
	destroy(device, command->is.space);
	return 0;
}

void space_destroy_all(struct device *device)
{
	for (u32 id = 0; id < device->info.max_spaces; id++)
		if (device->spaces[id])
			destroy(device, id);
}
