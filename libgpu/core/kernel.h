/* SPDX-License-Identifier: MIT */
/* A kernel in one context: its limits, and the part of a QMD that all its launches share. */
#ifndef LIBGPU_CORE_KERNEL_H
#define LIBGPU_CORE_KERNEL_H

#include <stdatomic.h>

#include "libgpu/loader/program.h"

#define QMD_SET(qmd, name, value) hopper_qmd_set(qmd, HOPPER_QMD_##name, value)
#define QMD_SET_AT(qmd, name, index, value) hopper_qmd_set(qmd, HOPPER_AT(QMD_##name, index), value)

/* A launch records bank 0 from here on: the whole cache lines that hold the parameters. */
#define LAUNCH_DATA_OFFSET 0x200
#define LAUNCH_PARAMS_OFFSET (sizeof(struct hopper_bank0) - LAUNCH_DATA_OFFSET)

struct loaded_kernel {
	const struct program_kernel *facts;
	u32 data_size;
	u32 register_threads; /* the largest block that fits in an SM's registers */
	u32 max_dynamic_shared;
	int carveout;
	bool minds_clusters; /* it has one, needs one, or asks about them */
	bool large_clusters;
	u32 cluster[3];
	u32 trace_name, trace_type;

	/* The carve-out of the last shape, which is likely to be that of the next. */
	u32 last_threads, last_shared;
	u8 carveout_min, carveout_target;

	struct hopper_qmd qmd;
	size_t index;
	struct loaded_kernel *next;
};

gpu_status kernel_init(struct loaded_kernel *kernel, const struct program_kernel *facts);

/* Rises whenever a loaded kernel may change or go. */
extern _Atomic u64 kernels_version;

/* To change a kernel. Takes the context's lock, unless it fails. */
gpu_status kernel_enter(gpu_kernel *kernel, gpu_context *context, struct loaded_kernel **loaded);

/* How many such blocks one SM runs at a time. */
u32 kernel_occupancy(const struct loaded_kernel *kernel, u64 threads, u64 dynamic_shared);

/* Set carveout_min and carveout_target for blocks of this size. */
void kernel_choose_carveout(struct loaded_kernel *kernel, u32 threads, u32 dynamic_shared);

static inline u32 kernel_block_shared(const struct loaded_kernel *kernel, u32 dynamic_shared)
{
	return align_up(HOPPER_SHARED_RESERVED + kernel->facts->shared_size + dynamic_shared,
			HOPPER_SHARED_UNIT);
}

static inline bool kernel_uses_local(const struct loaded_kernel *kernel)
{
	return kernel->facts->local_size || kernel->facts->unbounded_stack;
}

#endif
