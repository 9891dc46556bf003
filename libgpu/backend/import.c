// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/mman.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/diag.h"

/* The pin holds the file's pages, so the mapping is needed only to name them. */
int backend_import_by_pinning(struct backend_device *device, int fd, u64 offset, u64 size,
			      struct backend_memory **memory)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	int error;

	if (pages == MAP_FAILED)
		return diag(-errno, "cannot map the memory to import: %m");
	madvise(pages, size, MADV_DONTFORK);
	error = device->ops->memory_pin(device, pages, size, memory);
	munmap(pages, size);
	return error;
}
