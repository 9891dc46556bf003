/* SPDX-License-Identifier: MIT */
/*
 * A module's __managed__ variables exist once, however many contexts load it. They lie in a file of
 * which each context has its own mapping, so they last until the last of those ends.
 *
 * A context that is alone, on a device that pages memory, has them in such memory instead. Later
 * contexts cannot reach that, and get addresses at which any access faults.
 */
#ifndef LIBGPU_CORE_VARIABLES_H
#define LIBGPU_CORE_VARIABLES_H

#include <gpu/gpu.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "libgpu/util/range.h"

/* A module's part. All zeros is one that no context has. */
struct variables {
	pid_t process; /* that the rest is about */
	atomic_uint users;
	int file; /* or 0 */
};

/* One context's part. */
struct claim {
	struct variables *variables; /* NULL for no claim */
	bool first; /* so the memory is zero, and needs its initial values */
	void *memory;
	struct range *hole; /* in place of the memory */
};

/* Other claims wait from the success of the first call until the second. */
gpu_status variables_claim(struct variables *variables, gpu_context *context, u64 size,
			   struct claim *claim);
void variables_settle(const struct claim *claim);

/* When the module is unloaded; and once the context's work is over, under its lock. */
void variables_yield(struct claim *claim);
void variables_release(struct claim *claim);

void variables_destroy(struct variables *variables);
void variables_disown(void);

#endif
