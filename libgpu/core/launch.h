/* SPDX-License-Identifier: MIT */
/* The two halves of recording a launch, for streams and graphs alike. */
#ifndef LIBGPU_CORE_LAUNCH_H
#define LIBGPU_CORE_LAUNCH_H

#include "libgpu/core/command.h"

/* The parameters, either one by one or packed. */
struct arguments {
	void *const *each;
	const void *packed;
	size_t packed_size;
};

/* Check a launch that has only its shape, and complete it. The caller holds the context's lock. */
gpu_status launch_prepare(gpu_context *context, gpu_kernel *handle, struct launch *launch,
			  struct arguments arguments);

/* Write its command's data. */
void launch_pack(const struct loaded_kernel *kernel, struct arguments arguments, u8 *data);

#endif
