// SPDX-License-Identifier: MIT
#include "libgpu/core/launch.h"

#include <string.h>

#include "libgpu/core/gang.h"
#include "libgpu/core/local.h"
#include "libgpu/core/module.h"
#include "libgpu/core/stream.h"

static gpu_status check_shape(const struct loaded_kernel *kernel, const gpu_shape *shape,
			      u64 threads)
{
	const struct program_kernel *facts = kernel->facts;
	const u32 *grid = shape->grid, *block = shape->block;

	if (!grid[0] || grid[0] > HOPPER_MAX_GRID_X || (grid[1] | grid[2]) > HOPPER_MAX_GRID_YZ)
		return diag(GPU_ERROR_INVALID_SHAPE, "a grid cannot be %u x %u x %u blocks",
			    grid[0], grid[1], grid[2]);
	if (!block[0] || block[0] > HOPPER_MAX_BLOCK_THREADS ||
	    block[1] > HOPPER_MAX_BLOCK_THREADS || block[2] > HOPPER_MAX_BLOCK_Z ||
	    threads > HOPPER_MAX_BLOCK_THREADS)
		return diag(GPU_ERROR_INVALID_SHAPE, "a block cannot be %u x %u x %u threads",
			    block[0], block[1], block[2]);
	if ((facts->max_threads && threads > facts->max_threads) ||
	    (facts->required_block[0] &&
	     memcmp(block, facts->required_block, sizeof(shape->block)) != 0))
		return diag(GPU_ERROR_INVALID_SHAPE, "%s was not compiled for %u x %u x %u threads",
			    facts->name, block[0], block[1], block[2]);
	if (threads > kernel->register_threads)
		return diag(GPU_ERROR_RESOURCES,
			    "with %u registers, %s allows %u threads in a block", facts->registers,
			    facts->name, kernel->register_threads);
	if (shape->dynamic_shared > kernel->max_dynamic_shared)
		return diag(GPU_ERROR_INVALID_VALUE, "%s allows %u bytes of dynamic shared memory",
			    facts->name, kernel->max_dynamic_shared);
	return GPU_OK;
}

static gpu_status check_arguments(const struct program_kernel *facts, struct arguments arguments)
{
	if (arguments.packed)
		return arguments.packed_size >= facts->params_size ?
			       GPU_OK :
			       diag(GPU_ERROR_INVALID_VALUE, "%s takes %u bytes of parameters",
				    facts->name, facts->params_size);
	for (u32 i = 0; i < facts->param_count; i++)
		if (!arguments.each || !arguments.each[i])
			return diag(GPU_ERROR_INVALID_VALUE, "%s lacks its argument %u",
				    facts->name, i);
	return GPU_OK;
}

void launch_pack(const struct loaded_kernel *kernel, struct arguments arguments, u8 *data)
{
	const struct program_kernel *facts = kernel->facts;
	u8 *params = data + LAUNCH_PARAMS_OFFSET;

	memset(data, 0, kernel->data_size);
	if (arguments.packed)
		memcpy(params, arguments.packed, facts->params_size);
	if (!arguments.each)
		return;
	for (u32 i = 0; i < facts->param_count; i++) {
		const struct program_param *param = &facts->params[i];

		/* The usual sizes are worth a copy with no call. */
		if (param->size == sizeof(u64))
			memcpy(params + param->offset, arguments.each[i], sizeof(u64));
		else if (param->size == sizeof(u32))
			memcpy(params + param->offset, arguments.each[i], sizeof(u32));
		else
			memcpy(params + param->offset, arguments.each[i], param->size);
	}
}

/* PTX lacks the device runtime's functions, and machine code lacks the driver's calls below them.
 */
[[gnu::cold]] static gpu_status refuse(const struct program_kernel *facts)
{
	const char *why = facts->unsupported;

	if (strstr(why, " __cudaCDP") || strstr(why, " __cuda_syscall_cnp"))
		why = "it uses dynamic parallelism, which needs NVIDIA's closed device runtime";
	return diag(GPU_ERROR_NOT_SUPPORTED, "%s cannot run: %s", facts->name, why);
}

gpu_status launch_prepare(gpu_context *context, gpu_kernel *handle, struct launch *launch,
			  struct arguments arguments)
{
	gpu_shape *shape = &launch->shape;
	const struct program_kernel *facts;
	struct loaded_kernel *kernel;
	gpu_status status = module_get_kernel(context, handle, &kernel);
	u64 threads;

	if (status)
		return status;
	facts = kernel->facts;
	if (facts->unsupported)
		return refuse(facts);
	for (int i = 1; i < 3; i++) {
		shape->grid[i] = shape->grid[i] ?: 1;
		shape->block[i] = shape->block[i] ?: 1;
	}
	threads = (u64)shape->block[0] * shape->block[1] * shape->block[2];
	status = check_shape(kernel, shape, threads) ?: check_arguments(facts, arguments);
	if (!status && gang_applies(kernel, shape))
		status = gang_check(context, kernel, shape);
	if (!status && kernel_uses_local(kernel))
		status = local_reserve(
			context,
			min_u64(INT32_MAX,
				(u64)facts->local_size +
					(facts->unbounded_stack ? context->stack_size : 0)));
	if (status)
		return status;
	if (threads != kernel->last_threads || shape->dynamic_shared != kernel->last_shared)
		kernel_choose_carveout(kernel, threads, shape->dynamic_shared);
	if (facts->uses_heap)
		context->routines.heap_used = true;
	launch->kernel = kernel;
	launch->carveout_min = kernel->carveout_min;
	launch->carveout_target = kernel->carveout_target;
	return GPU_OK;
}

static gpu_status record(gpu_stream *stream, gpu_kernel *handle, const gpu_shape *shape,
			 struct arguments arguments)
{
	struct launch launch = { .shape = *shape };
	gpu_status status = launch_prepare(stream->context, handle, &launch, arguments);
	struct command *command;

	if (status)
		return status;
	command = gang_record(stream, shape, launch.kernel->data_size);
	if (!command)
		return GPU_ERROR_OUT_OF_MEMORY;
	command->launch = launch;
	launch_pack(launch.kernel, arguments, command->data);
	return GPU_OK;
}

static gpu_status launch(gpu_stream *stream, gpu_kernel *kernel, const gpu_shape *shape,
			 struct arguments arguments)
{
	gpu_status status = shape ? handle_check(&stream_pool, stream) : status_null("shape");

	if (!status && stream->diverted)
		return graph_capture_add(
			stream,
			&(gpu_work){ GPU_WORK_LAUNCH,
				     .launch = { stream->context, kernel, *shape, arguments.each,
						 arguments.packed, arguments.packed_size } });
	status = status ?: context_lock_healthy(stream->context);
	return status ?: stream_leave(stream, record(stream, kernel, shape, arguments));
}

gpu_status gpu_launch(gpu_stream *stream, gpu_kernel *kernel, const gpu_shape *shape,
		      void *const *args)
{
	return launch(stream, kernel, shape, (struct arguments){ .each = args });
}

gpu_status gpu_launch_packed(gpu_stream *stream, gpu_kernel *kernel, const gpu_shape *shape,
			     const void *params, size_t size)
{
	return launch(stream, kernel, shape,
		      (struct arguments){ .packed = params, .packed_size = size });
}
