/* SPDX-License-Identifier: MIT */
/* Blocks that run together: cooperative grids and clusters. The caller holds the context's lock. */
#ifndef LIBGPU_CORE_GANG_H
#define LIBGPU_CORE_GANG_H

#include "libgpu/core/kernel.h"
#include "libgpu/core/stream.h"

/* Whether a launch needs the next two calls. Most do not. */
static inline bool gang_applies(const struct loaded_kernel *kernel, const gpu_shape *shape)
{
	return shape->cluster[0] | shape->cluster[1] | shape->cluster[2] | shape->flags |
	       kernel->minds_clusters;
}

/* Check a shape that is otherwise valid, and give it the kernel's cluster if it has none. */
gpu_status gang_check(const gpu_context *context, const struct loaded_kernel *kernel,
		      gpu_shape *shape);

/* Complete the description of a launch whose bank 0 will be at @address. */
void gang_describe(const struct launch *launch, u64 address, struct hopper_qmd *qmd,
		   struct hopper_bank0 *bank);

struct command *gang_record_cooperative(gpu_stream *stream, size_t data_size);

/* stream_record() for a launch of this shape. */
static inline struct command *gang_record(gpu_stream *stream, const gpu_shape *shape,
					  size_t data_size)
{
	if (shape->flags & GPU_LAUNCH_COOPERATIVE)
		return gang_record_cooperative(stream, data_size);
	return stream_record(stream, COMMAND_LAUNCH, BACKEND_COMPUTE, data_size);
}

u32 gang_max_cluster_blocks(const gpu_context *context, const struct loaded_kernel *kernel);

#endif
