/* SPDX-License-Identifier: MIT */
/*
 * A module is an image, and a kernel is a name in it: neither belongs to a context, so they
 * outlive contexts and fork(). Each context loads its own copy when it first needs it.
 */
#ifndef LIBGPU_CORE_MODULE_H
#define LIBGPU_CORE_MODULE_H

#include "libgpu/core/context.h"
#include "libgpu/core/kernel.h"
#include "libgpu/core/variables.h"

struct gpu_module {
	struct handle handle;
	const void *image;
	size_t size; /* 0 if the image has to say */
	void *copy;
	void *kernels; /* by name, for tsearch(), under LOCK_OBJECTS */
	struct variables managed;
};

struct gpu_kernel {
	struct handle handle;
	gpu_module *module;
	char *name;
};

extern struct handle_pool module_pool, kernel_pool;

/*
 * The kernel as it is in @context, whose lock the caller holds. Loading drops the lock for a time.
 */
gpu_status module_load_kernel(gpu_context *context, gpu_kernel *kernel,
			      struct loaded_kernel **loaded);

static inline void *handle_map_get(const struct handle_map *map, size_t index)
{
	return index < map->size ? map->entries[index] : NULL;
}

static inline gpu_status module_get_kernel(gpu_context *context, gpu_kernel *kernel,
					   struct loaded_kernel **loaded)
{
	gpu_status status = handle_check(&kernel_pool, kernel);

	if (status)
		return status;
	*loaded = handle_map_get(&context->kernels, handle_index(&kernel_pool, kernel));
	return *loaded ? GPU_OK : module_load_kernel(context, kernel, loaded);
}

/* From load.c. The caller holds the context's lock, which the first drops to load. */
gpu_status module_get_program(gpu_context *context, gpu_module *module,
			      const struct program **program);
const struct program *module_loaded_program(gpu_context *context, gpu_module *module);
/* Load a module that is not loaded. The caller holds the context's load_lock too. */
gpu_status module_load_locked(gpu_context *context, gpu_module *module);
void module_unload(gpu_context *context, gpu_module *module);
void modules_unload_all(gpu_context *context);

#endif
