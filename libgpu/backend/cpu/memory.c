// SPDX-License-Identifier: MIT
/* Each object is a memfd of its own, so that a sandbox is given none that it does not bind. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libgpu/backend/cpu/cpu.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/io.h"

/* Another process must not be able to cut the pages from under a mapping. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static int create_file(struct backend_device *device, const char *name, u64 size)
{
	int fd = fd_move_aside(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)), error;

	fd = cpu_fd_hold(device, fd, "create memory");
	if (fd < 0 || !ftruncate(fd, size))
		return fd;
	error = cpu_errno("size its memory");
	cpu_fd_close(device, fd);
	return error;
}

/* At *@cpu, or anywhere if that is NULL. */
static int map_file(int fd, u64 offset, u64 size, void **cpu)
{
	int flags = MAP_SHARED | (*cpu ? MAP_FIXED : 0);

	*cpu = mmap(*cpu, size, PROT_READ | PROT_WRITE, flags, fd, offset);
	if (*cpu == MAP_FAILED || madvise(*cpu, size, MADV_DONTFORK))
		return cpu_errno("map memory");
	return 0;
}

int cpu_pages_create(struct backend_device *device, u64 size, void **pages)
{
	int fd = create_file(device, "heddle-rings", size), error;

	*pages = NULL;
	if (fd < 0)
		return fd;
	error = map_file(fd, 0, size, pages);
	if (error)
		cpu_fd_close(device, fd);
	return error ?: fd;
}

static struct cpu_memory *new_memory(struct backend_device *device, enum backend_place place,
				     u64 size)
{
	struct cpu_device *cpu = cpu_device(device);
	struct cpu_memory *memory = malloc(sizeof(*memory));
	u64 used = cpu->vram_used;

	if (!memory)
		return diag(NULL, "out of memory");
	*memory = (struct cpu_memory){ .base = { device, place, size }, .fd = -1 };
	if (place != BACKEND_VRAM)
		return memory;
	while (range_fits(used, size, device->info.vram_size))
		if (atomic_compare_exchange_weak(&cpu->vram_used, &used, used + size))
			return memory;
	free(memory);
	return diag(NULL,
		    "the software GPU has %lu MiB free, not %lu; HEDDLE_CPU_VRAM sets its size",
		    (device->info.vram_size - used) / MiB, size / MiB);
}

void cpu_memory_free(struct backend_memory *memory)
{
	cpu_fd_close(memory->device, cpu_memory(memory)->fd);
	if (memory->place == BACKEND_VRAM && !cpu_memory(memory)->attached)
		cpu_device(memory->device)->vram_used -= memory->size;
	free(cpu_memory(memory));
}

int cpu_memory_alloc(struct backend_device *device, enum backend_place place, u64 size, void *cpu,
		     struct backend_memory **result)
{
	bool vram = place == BACKEND_VRAM;
	struct cpu_memory *memory;
	int error = 0;

	if (!size || size % (vram ? BACKEND_VRAM_PAGE : BACKEND_HOST_PAGE))
		return diag(-EINVAL, "%#lx bytes are not a whole number of pages", size);
	if (!vram && size > cpu_device(device)->host_size)
		return diag(-ENOMEM, "this process may not use %lu MiB of memory", size / MiB);
	memory = new_memory(device, place, size);
	if (!memory)
		return -ENOMEM;
	memory->fd = create_file(device, vram ? "heddle-vram" : "heddle-host", size);
	if (memory->fd < 0)
		error = memory->fd;
	else if (cpu)
		error = map_file(memory->fd, 0, size, &cpu);
	if (error)
		cpu_memory_free(&memory->base);
	else
		*result = &memory->base;
	return error;
}

int cpu_memory_import(struct backend_device *device, int fd, u64 offset, u64 size,
		      struct backend_memory **result)
{
	struct cpu_memory *memory;
	struct stat status;
	int copy;

	if (fstat(fd, &status))
		return cpu_errno("import memory");
	if (!size || (offset | size) % BACKEND_HOST_PAGE ||
	    !range_fits(offset, size, status.st_size))
		return diag(-EINVAL, "%#lx bytes at %#lx are not pages of the file", size, offset);
	copy = cpu_fd_hold(device, fd_move_aside(fcntl(fd, F_DUPFD_CLOEXEC, 0)), "import memory");
	if (copy < 0)
		return copy;
	memory = new_memory(device, BACKEND_HOST, size);
	if (!memory) {
		cpu_fd_close(device, copy);
		return -ENOMEM;
	}
	memory->fd = copy;
	memory->offset = offset;
	*result = &memory->base;
	return 0;
}

int cpu_memory_export(struct backend_memory *memory, int *fd)
{
	int own = cpu_memory(memory)->fd;

	/* This fails from the second time on, and the seals stay. */
	fcntl(own, F_ADD_SEALS, SEALS);
	*fd = fcntl(own, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? cpu_errno("export memory") : 0;
}

int cpu_memory_attach(struct backend_device *device, int fd, struct backend_memory **memory)
{
	int seals = fcntl(fd, F_GET_SEALS), error;
	struct stat status;

	if (seals < 0 || (seals & (SEALS | F_SEAL_WRITE)) != SEALS || fstat(fd, &status) ||
	    status.st_size % BACKEND_VRAM_PAGE)
		return diag(-EINVAL, "descriptor %d is not a software GPU's memory", fd);
	error = cpu_memory_import(device, fd, 0, status.st_size, memory);
	if (error)
		return error;
	(*memory)->place = BACKEND_VRAM;
	cpu_memory(*memory)->attached = true;
	return 0;
}

int cpu_memory_pin(struct backend_device *device __unused, void *pages __unused, u64 size __unused,
		   struct backend_memory **memory __unused)
{
	return diag(-EOPNOTSUPP, "the software GPU cannot reach a program's own pages");
}

int cpu_memory_map(struct backend_memory *memory, u64 offset, u64 size, void *cpu)
{
	if (!cpu || !range_fits(offset, size, memory->size))
		return diag(-EINVAL, "%#lx bytes at %#lx are outside the object", size, offset);
	return map_file(cpu_memory(memory)->fd, cpu_memory(memory)->offset + offset, size, &cpu);
}
