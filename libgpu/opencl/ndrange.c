// SPDX-License-Identifier: MIT
/*
 * An NDRange is one launch, unless it has more work-groups in some dimension than a grid can, or
 * smaller ones at the end. Then each dimension is cut into runs, and each box of runs is a launch.
 */
#include "libgpu/opencl/kernel.h"

enum {
	GOOD_GROUP = 256,
	GOOD_WIDTH = 64, /* if there are rows to stack: neighbours in both directions share lines */
};

struct launch {
	struct command command;
	struct entry *entry;
	struct ndrange range;
	u32 dynamic_shared;
};

/* Launch all of dimension @d and those below it. */
static gpu_status launch_runs(const struct launch *launch, cl_command_queue queue,
			      const void *params, int d, gpu_shape *shape, size_t first[3])
{
	size_t global = launch->range.global[d], local = launch->range.local[d];
	size_t whole = global / local, most = queue_member(queue)->device->info->max_grid[d];
	gpu_status status = GPU_OK;

	for (first[d] = 0; first[d] < whole + !!(global % local) && !status;
	     first[d] += shape->grid[d]) {
		shape->grid[d] = min_u64(whole - first[d], most) ?: 1;
		shape->block[d] = first[d] < whole ? local : global % local;
		status = d ? launch_runs(launch, queue, params, d - 1, shape, first) :
			     entry_launch(launch->entry, queue->stream, shape, params,
					  &launch->range, first);
	}
	return status;
}

static gpu_status issue(struct command *command, cl_command_queue queue)
{
	const struct launch *launch = (struct launch *)command;
	gpu_shape shape = { .dynamic_shared = launch->dynamic_shared };
	cl_kernel kernel = command->keeps;
	const void *params = command->data;
	char late[MAX_PARAMS_SIZE];
	size_t first[3];

	if (kernel->late_params && command->data_size) {
		params = memcpy(late, command->data, command->data_size);
		for (u32 i = 0; i < command->use_count; i++) {
			const struct use *use = &command->uses[i];
			u64 word;

			if (!use->mem)
				continue;
			word = use->mem->ops ? use->mem->ops->argument(queue, use) :
					       (u64)buffer_address(use->mem, queue);
			memcpy(late + launch->entry->args[i].offset, &word, sizeof(word));
		}
	}
	return launch_runs(launch, queue, params, 2, &shape, first);
}

/* The largest up to @most, or if there is one, the largest that is a multiple of @step. */
static size_t best_divisor(size_t size, size_t most, size_t step)
{
	if (size && size <= most)
		return size;
	for (size_t divisor = align_down(most, step); divisor; divisor -= step)
		if (size % divisor == 0)
			return divisor;
	for (size_t divisor = most; divisor > 1; divisor--)
		if (size % divisor == 0)
			return divisor;
	return 1;
}

/* Work-groups of at most @threads that divide the range. Returns their size. */
static size_t divide(struct ndrange *range, const gpu_device_info *info, size_t threads)
{
	size_t *local = range->local;

	local[0] = best_divisor(range->global[0], min_u64(threads, GOOD_WIDTH), info->warp_size);
	local[1] = best_divisor(range->global[1], threads / local[0], 1);
	local[2] = best_divisor(range->global[2],
				min_u64(threads / (local[0] * local[1]), info->max_block[2]), 1);
	local[0] = best_divisor(range->global[0], threads / (local[1] * local[2]), info->warp_size);
	return local[0] * local[1] * local[2];
}

static void choose_local(struct ndrange *range, const struct instance *instance,
			 const gpu_device_info *info)
{
	double items = (double)range->global[0] * range->global[1] * range->global[2];
	size_t threads = GOOD_GROUP, size;

	/* Smaller groups spread a small range over more of the device. */
	while (threads > info->warp_size && items < threads * info->sm_count)
		threads /= 2;
	threads = min_u64(threads, instance->max_threads);
	size = divide(range, info, threads);
	if (items <= threads || 2 * size > threads)
		return;
	/* The sizes have no good factors. A group of less than a warp leaves lanes idle. */
	if (instance->entry->info->flags & KERNEL_UNIFORM) {
		if (2 * size <= info->warp_size)
			divide(range, info, instance->max_threads);
		return;
	}
	for (int d = 0; d < 3; d++) {
		range->local[d] = min_u64(min_u64(range->global[d], threads), info->max_block[d]);
		threads /= range->local[d] ?: 1;
	}
}

static cl_int check_local(const struct ndrange *range, const struct instance *instance,
			  const gpu_device_info *info)
{
	const struct binary_kernel *facts = instance->entry->info;
	const size_t *local = range->local;

	for (int d = 0; d < 3; d++) {
		if (local[d] > info->max_block[d])
			return CL_INVALID_WORK_ITEM_SIZE;
		if (!local[d] || (facts->required_size[0] && local[d] != facts->required_size[d]) ||
		    (facts->flags & KERNEL_UNIFORM && range->global[d] % local[d]))
			return CL_INVALID_WORK_GROUP_SIZE;
	}
	return local[0] * local[1] * local[2] > instance->max_threads ? CL_INVALID_WORK_GROUP_SIZE :
									CL_SUCCESS;
}

static bool is_empty(const struct ndrange *range)
{
	return !range->global[0] || !range->global[1] || !range->global[2];
}

static cl_int check_kernel(cl_command_queue queue, cl_kernel kernel,
			   const struct instance **instance)
{
	cl_int error;

	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	if (!object_is(kernel, OBJECT_KERNEL))
		return CL_INVALID_KERNEL;
	if (kernel->program->context != queue->context)
		return CL_INVALID_CONTEXT;
	error = kernel_instance(kernel, queue->member, instance);
	return !error && kernel->unset_count ? CL_INVALID_KERNEL_ARGS : error;
}

static cl_int make_range(struct ndrange *range, const struct instance *instance,
			 const gpu_device_info *info, cl_uint dimensions, const size_t *offset,
			 const size_t *global, const size_t *local)
{
	const u32 *required = instance->entry->info->required_size;

	if (dimensions < 1 || dimensions > 3)
		return CL_INVALID_WORK_DIMENSION;
	*range = (struct ndrange){ dimensions, {}, { 1, 1, 1 }, { 1, 1, 1 } };
	for (cl_uint d = 0; d < dimensions; d++) {
		range->offset[d] = offset ? offset[d] : 0;
		range->global[d] = global ? global[d] : 0;
		range->local[d] = local ? local[d] : required[d];
		if (range->offset[d] > SIZE_MAX - range->global[d])
			return CL_INVALID_GLOBAL_OFFSET;
	}
	if (is_empty(range))
		return CL_SUCCESS;
	if (local || required[0])
		return check_local(range, instance, info);
	choose_local(range, instance, info);
	return CL_SUCCESS;
}

cl_int kernel_suggest_local_size(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
				 const size_t *offset, const size_t *global, size_t *local)
{
	const struct instance *instance;
	cl_int error = check_kernel(queue, kernel, &instance);
	struct ndrange range;

	if (error)
		return error;
	error = make_range(&range, instance, queue_member(queue)->device->info, dimensions, offset,
			   global, NULL);
	if (error || is_empty(&range))
		return error ?: CL_INVALID_GLOBAL_WORK_SIZE;
	if (!local)
		return CL_INVALID_VALUE;
	memcpy(local, range.local, dimensions * sizeof(*local));
	return CL_SUCCESS;
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_command_type type, cl_kernel kernel,
			     cl_uint dimensions, const size_t *offset, const size_t *global,
			     const size_t *local, struct events events)
{
	const struct instance *instance;
	cl_int error = check_kernel(queue, kernel, &instance);
	const gpu_device_info *info;
	struct launch launch;

	if (error)
		return error;
	info = queue_member(queue)->device->info;
	error = make_range(&launch.range, instance, info, dimensions, offset, global, local);
	if (error || instance->shared_size + kernel->local_size > info->block_shared)
		return error ?: CL_OUT_OF_RESOURCES;

	launch.entry = instance->entry;
	launch.dynamic_shared = kernel->dynamic_shared;
	launch.command = (struct command){
		.type = type,
		.size = sizeof(launch),
		.issue = is_empty(&launch.range) ? NULL : issue,
		.uses = kernel->uses,
		.use_count = kernel->arg_count,
		.data = kernel->params,
		.data_size = launch.entry->info->params_size,
		.keeps = kernel,
	};
	return enqueue(queue, &launch.command, events);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
			      const size_t *offset, const size_t *global, const size_t *local,
			      cl_uint count, const cl_event *waits, cl_event *event)
{
	return enqueue_kernel(queue, CL_COMMAND_NDRANGE_KERNEL, kernel, dimensions, offset, global,
			      local, (struct events){ count, waits, event });
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *waits,
		     cl_event *event)
{
	return enqueue_kernel(queue, CL_COMMAND_TASK, kernel, 1, NULL, &(size_t){ 1 },
			      &(size_t){ 1 }, (struct events){ count, waits, event });
}
