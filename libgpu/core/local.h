/* SPDX-License-Identifier: MIT */
/*
 * Local memory: a stack for every thread that the GPU can hold, so each byte per thread costs a
 * quarter of a MiB. A context has none until a kernel needs it, and then as much as the largest.
 */
#ifndef LIBGPU_CORE_LOCAL_H
#define LIBGPU_CORE_LOCAL_H

#include <gpu/gpu.h>

#include "libgpu/util/util.h"
#include "uapi/hopper_launch.h"

#define LOCAL_ALL_SMS 0xff

static inline u64 local_tpc_size(u32 thread_size)
{
	return align_up((u64)thread_size * HOPPER_WARP_SIZE * HOPPER_SM_WARPS * HOPPER_SMS_PER_TPC,
			32 * KiB);
}

/* The caller holds the context's lock. */
gpu_status local_reserve(gpu_context *context, u32 stack_size);

#endif
