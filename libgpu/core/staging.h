/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_STAGING_H
#define LIBGPU_CORE_STAGING_H

#include "libgpu/core/memory.h"

enum staging_direction {
	STAGING_TO_DEVICE,
	STAGING_TO_HOST,
};

/* Pinned memory, to be freed with garbage_add_block() on the same stream. */
gpu_status staging_get_block(gpu_stream *stream, size_t size, struct block *block);

/* Copy through pinned memory. @host is finished with when this returns. */
gpu_status staging_copy(gpu_stream *stream, struct place device, const void *host, size_t size,
			enum staging_direction direction);

#endif
