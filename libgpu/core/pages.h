/* SPDX-License-Identifier: MIT */
/* VRAM with no address and no context. LOCK_LOANS guards the counts. */
#ifndef LIBGPU_CORE_PAGES_H
#define LIBGPU_CORE_PAGES_H

#include <gpu/memory.h>

#include "libgpu/core/device.h"
#include "libgpu/core/handle.h"

struct gpu_pages {
	struct handle handle; /* live while the user has a reference */
	struct device *device;
	struct backend_memory *memory;
	size_t references, mappings;
	u64 id;
	bool exportable, imported;
};

extern struct handle_pool pages_pool;

/* After either count has changed. This may free the pages. */
void pages_settle_locked(gpu_pages *pages);

#endif
