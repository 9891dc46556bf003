// SPDX-License-Identifier: MIT
#include "libgpu/core/local.h"

#include "libgpu/core/context.h"
#include "libgpu/core/garbage.h"

enum {
	SIZE_STEP = 128
};

gpu_status local_reserve(gpu_context *context, u32 stack_size)
{
	u32 size = align_up(stack_size + HOPPER_STACK_RESERVED, SIZE_STEP);
	struct block block = { 0 };
	gpu_status status;
	u64 total;

	if (size <= context->local_size)
		return GPU_OK;
	if (stack_size > HOPPER_MAX_LOCAL)
		return diag(
			GPU_ERROR_INVALID_VALUE,
			"the kernel needs %u bytes of local memory per thread, and the limit is %d",
			stack_size, HOPPER_MAX_LOCAL);
	total = local_tpc_size(size) * context->device->backend->info.local_tpcs;
	status = total ? heap_alloc(context, BUFFER_DEVICE, total, &block) : GPU_OK;
	if (status)
		return status;
	garbage_add_block(context, NULL, &context->local_memory);
	context->local_memory = block;
	context->local_size = size;
	return GPU_OK;
}
