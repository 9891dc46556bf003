// SPDX-License-Identifier: MIT
#include "libgpu/opencl/kernel.h"

cl_int kernel_instance(cl_kernel kernel, unsigned int member, const struct instance **result)
{
	struct instance *instance = &kernel->instances[member];
	cl_context context = kernel->program->context;
	gpu_kernel_info info;
	struct entry *entry;
	gpu_kernel *native;
	gpu_status status;

	*result = instance;
	if (instance->entry)
		return CL_SUCCESS;
	entry = program_entry(kernel->program, kernel->entry, member);
	if (!entry)
		return CL_INVALID_PROGRAM_EXECUTABLE;
	status = entry_kernel(entry, &native) ?:
			 gpu_kernel_describe(native, context->members[member].gpu, &info);
	if (status)
		return context_error(context, status);
	pthread_mutex_lock(&kernel->program->lock);
	if (!instance->entry) {
		instance->max_threads = info.max_block_threads;
		instance->shared_size = info.shared_size;
		instance->private_size = info.local_size;
		instance->entry = entry;
	}
	pthread_mutex_unlock(&kernel->program->lock);
	return CL_SUCCESS;
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, size_t room, void *value,
		       size_t *size)
{
	struct query query = { room, value, size };

	if (!object_is(kernel, OBJECT_KERNEL))
		return CL_INVALID_KERNEL;
	switch (name) {
	case CL_KERNEL_FUNCTION_NAME:
		return answer_string(query, kernel->entry->name);
	case CL_KERNEL_NUM_ARGS:
		return ANSWER(query, cl_uint, kernel->arg_count);
	case CL_KERNEL_REFERENCE_COUNT:
		return ANSWER(query, cl_uint, object_references(kernel));
	case CL_KERNEL_CONTEXT:
		return ANSWER(query, cl_context, kernel->program->context);
	case CL_KERNEL_PROGRAM:
		return ANSWER(query, cl_program, kernel->program);
	case CL_KERNEL_ATTRIBUTES:
		return answer_string(
			query, binary_at(kernel->entry->binary, kernel->entry->info->attributes));
	default:
		return CL_INVALID_VALUE;
	}
}

/* @device may be NULL for a program that has only one. */
static cl_int find(cl_kernel kernel, cl_device_id *device, const struct instance **instance)
{
	cl_program program;
	cl_int error;
	int member;

	if (!object_is(kernel, OBJECT_KERNEL))
		return CL_INVALID_KERNEL;
	program = kernel->program;
	if (!*device && program->member_count == 1)
		*device = program->context->members[program->members[0]].device;
	member = context_find(program->context, *device);
	error = member < 0 ? CL_INVALID_DEVICE : kernel_instance(kernel, member, instance);
	return error == CL_INVALID_PROGRAM_EXECUTABLE ? CL_INVALID_DEVICE : error;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
				cl_kernel_work_group_info name, size_t room, void *value,
				size_t *size)
{
	struct query query = { room, value, size };
	const struct instance *instance;
	cl_int error = find(kernel, &device, &instance);
	const u32 *required;

	if (error)
		return error;
	required = instance->entry->info->required_size;
	switch (name) {
	case CL_KERNEL_WORK_GROUP_SIZE:
		return ANSWER(query, size_t, instance->max_threads);
	case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
		return answer(query, (size_t[]){ required[0], required[1], required[2] },
			      sizeof(size_t[3]));
	case CL_KERNEL_LOCAL_MEM_SIZE:
		return ANSWER(query, cl_ulong, instance->shared_size + kernel->local_size);
	case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
		return ANSWER(query, size_t, device->info->warp_size);
	case CL_KERNEL_PRIVATE_MEM_SIZE:
		return ANSWER(query, cl_ulong, instance->private_size);
	default:
		return CL_INVALID_VALUE;
	}
}

/* A sub-group is a warp. */
cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
			       size_t input_size, const void *input, size_t room, void *value,
			       size_t *size)
{
	struct query query = { room, value, size };
	const struct instance *instance;
	cl_int error = find(kernel, &device, &instance);
	size_t sizes[3] = { 1, 1, 1 }, warp, threads;

	if (error)
		return error;
	warp = device->info->warp_size;
	if (name == CL_KERNEL_MAX_NUM_SUB_GROUPS)
		return ANSWER(query, size_t, div_round_up(instance->max_threads, warp));
	if (name == CL_KERNEL_COMPILE_NUM_SUB_GROUPS)
		return ANSWER(query, size_t, 0);
	if (!input || !input_size || input_size % sizeof(size_t) || input_size > sizeof(sizes))
		return CL_INVALID_VALUE;
	memcpy(sizes, input, input_size);
	threads = sizes[0] * sizes[1] * sizes[2];
	if (name == CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE)
		return ANSWER(query, size_t, min_u64(threads, warp));
	if (name == CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE)
		return ANSWER(query, size_t, div_round_up(threads, warp));
	if (name != CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT || input_size != sizeof(size_t) ||
	    room % sizeof(size_t))
		return CL_INVALID_VALUE;
	if (sizes[0] && sizes[0] <= instance->max_threads / warp)
		sizes[0] *= warp;
	else
		memset(sizes, 0, sizeof(sizes));
	return answer(query, sizes, room && room < sizeof(sizes) ? room : sizeof(sizes));
}

cl_int clGetKernelSubGroupInfoKHR(cl_kernel kernel, cl_device_id device,
				  cl_kernel_sub_group_info name, size_t input_size,
				  const void *input, size_t room, void *value, size_t *size)
{
	return clGetKernelSubGroupInfo(kernel, device, name, input_size, input, room, value, size);
}
