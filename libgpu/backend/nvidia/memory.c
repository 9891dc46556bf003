// SPDX-License-Identifier: MIT
/* Memory objects. Host memory of every kind is ordinary pages that RM has pinned. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

static int create(struct backend_device *device, enum backend_place place, void *pages, u64 size,
		  struct backend_memory **result)
{
	struct nv_memory *memory = malloc(sizeof(*memory));
	struct rm *rm = &NV(device, device)->rm;
	int err;

	if (!memory)
		return diag(-ENOMEM, "out of memory");
	if (place == BACKEND_VRAM)
		err = rm_alloc_vram(rm, size, &memory->handle);
	else
		err = rm_pin(rm, pages, size, &memory->handle);
	if (err) {
		free(memory);
		return err;
	}
	memory->base = (struct backend_memory){ .device = device, .place = place, .size = size };
	*result = &memory->base;
	return 0;
}

int nv_memory_pin(struct backend_device *device, void *pages, u64 size,
		  struct backend_memory **memory)
{
	return create(device, BACKEND_HOST, pages, size, memory);
}

int nv_memory_alloc(struct backend_device *device, enum backend_place place, u64 size, void *cpu,
		    struct backend_memory **memory)
{
	int err;

	if (place == BACKEND_VRAM)
		return create(device, place, NULL, size, memory);
	if (mmap(cpu, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) == MAP_FAILED)
		return diag(-errno, "cannot allocate %lu bytes of host memory: %m", size);
	madvise(cpu, size, MADV_DONTFORK);
	madvise(cpu, size, MADV_HUGEPAGE);
	err = nv_memory_pin(device, cpu, size, memory);
	/* The address is good, so what RM could not do is find the pages. */
	return err == -EFAULT ? diag(-ENOMEM, "cannot pin %lu bytes of host memory", size) : err;
}

int nv_memory_map(struct backend_memory *memory, u64 offset, u64 size, void *cpu)
{
	return rm_map(&NV(device, memory->device)->rm, RM_MAPPING_VRAM, NV(memory, memory)->handle,
		      offset, size, &cpu);
}

int nv_memory_export(struct backend_memory *memory, int *fd)
{
	return rm_export(&NV(device, memory->device)->rm, NV(memory, memory)->handle, fd);
}

int nv_memory_attach(struct backend_device *device, int fd, struct backend_memory **result)
{
	struct nv_memory *memory = malloc(sizeof(*memory));
	int err;

	if (!memory)
		return diag(-ENOMEM, "out of memory");
	memory->base = (struct backend_memory){ .device = device, .place = BACKEND_VRAM };
	err = rm_import(&NV(device, device)->rm, fd, &memory->handle, &memory->base.size);
	if (err)
		free(memory);
	else
		*result = &memory->base;
	return err;
}

void nv_memory_free(struct backend_memory *memory)
{
	struct rm *rm = &NV(device, memory->device)->rm;

	rm_free(rm, rm->device, NV(memory, memory)->handle);
	free(NV(memory, memory));
}
