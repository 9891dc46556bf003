// SPDX-License-Identifier: MIT
/*
 * Shared virtual memory is managed memory, so the host and kernels can use it at any time. Several
 * devices have only the host's memory in common.
 */
#include "libgpu/opencl/storage.h"

enum {
	SVM_TAG = 1,
	SVM_ALIGNMENT = 256, /* of all that libgpu allocates */
};

struct svm_command {
	struct command command;
	void *to;
	const void *from;
	size_t size;
};

void *svm_find(cl_context context, const void *pointer, size_t size)
{
	gpu_memory_info info;

	if (gpu_memory_describe(pointer, &info) || info.context != context->members->gpu ||
	    info.tag != SVM_TAG ||
	    !range_fits((char *)pointer - (char *)info.base, size, info.size))
		return NULL;
	return info.base;
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
	cl_svm_mem_flags access = flags & ~(cl_svm_mem_flags)CL_MEM_SVM_FINE_GRAIN_BUFFER;
	gpu_memory_kind kind;
	void *pointer;

	if (!object_is(context, OBJECT_CONTEXT) || !context_can_allocate(context, size) ||
	    (access && access != CL_MEM_READ_WRITE && access != CL_MEM_READ_ONLY &&
	     access != CL_MEM_WRITE_ONLY) ||
	    alignment & (alignment - 1) || alignment > SVM_ALIGNMENT)
		return NULL;
	kind = context->member_count > 1 ? GPU_MEMORY_HOST : GPU_MEMORY_MANAGED;
	if (context_error(context, gpu_alloc(context->members->gpu, kind, size, &pointer)))
		return NULL;
	gpu_memory_set_tag(pointer, SVM_TAG);
	return pointer;
}

void clSVMFree(cl_context context, void *pointer)
{
	if (object_is(context, OBJECT_CONTEXT) && pointer &&
	    svm_find(context, pointer, 1) == pointer)
		gpu_free(pointer);
}

static cl_int enqueue_svm(cl_command_queue queue, struct svm_command *svm, bool valid,
			  struct events events)
{
	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	svm->command.size = sizeof(*svm);
	return valid ? enqueue(queue, &svm->command, events) : CL_INVALID_VALUE;
}

static gpu_status issue_memcpy(struct command *command, cl_command_queue queue)
{
	const struct svm_command *svm = (struct svm_command *)command;

	return issue_copy(command, queue, (gpu_box){ .pointer = svm->to },
			  (gpu_box){ .pointer = (void *)svm->from },
			  (gpu_extent){ svm->size, 1, 1 });
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
			  size_t size, cl_uint count, const cl_event *waits, cl_event *event)
{
	struct svm_command svm = {
		{ .type = CL_COMMAND_SVM_MEMCPY, .issue = issue_memcpy, .blocking = blocking },
		to,
		from,
		size
	};

	if (object_is(queue, OBJECT_QUEUE) && to && from &&
	    ((uintptr_t)to - (uintptr_t)from < size || (uintptr_t)from - (uintptr_t)to < size))
		return CL_MEM_COPY_OVERLAP;
	return enqueue_svm(queue, &svm, to && from, (struct events){ count, waits, event });
}

static gpu_status issue_memfill(struct command *command, cl_command_queue queue)
{
	const struct svm_command *svm = (struct svm_command *)command;

	return issue_fill(queue, svm->to, svm->size, command->data, command->data_size);
}

static bool is_svm(cl_command_queue queue, const void *pointer, size_t size)
{
	return object_is(queue, OBJECT_QUEUE) && svm_find(queue->context, pointer, size);
}

cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *to, const void *pattern,
			   size_t pattern_size, size_t size, cl_uint count, const cl_event *waits,
			   cl_event *event)
{
	struct svm_command svm = { { .type = CL_COMMAND_SVM_MEMFILL,
				     .issue = issue_memfill,
				     .data = (void *)pattern,
				     .data_size = pattern_size },
				   to,
				   NULL,
				   size };

	return enqueue_svm(queue, &svm,
			   pattern_is_valid(pattern, pattern_size, (uintptr_t)to, size) &&
				   is_svm(queue, to, size),
			   (struct events){ count, waits, event });
}

/* Pages that are left to come when they are touched come many times more slowly. */
static gpu_status move(cl_command_queue queue, const void *pointer, size_t size, gpu_memory_kind to)
{
	if (queue->context->member_count > 1 ||
	    !queue_member(queue)->device->info->pages_managed_memory)
		return GPU_OK;
	return gpu_prefetch(queue->stream, pointer, size, to);
}

static gpu_status issue_map(struct command *command, cl_command_queue queue)
{
	const struct svm_command *svm = (struct svm_command *)command;

	return move(queue, svm->to, svm->size, GPU_MEMORY_HOST);
}

cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
		       size_t size, cl_uint count, const cl_event *waits, cl_event *event)
{
	struct svm_command svm = {
		{ .type = CL_COMMAND_SVM_MAP, .issue = issue_map, .blocking = blocking },
		pointer,
		NULL,
		size
	};

	return enqueue_svm(queue, &svm, size && map_access(flags) && is_svm(queue, pointer, size),
			   (struct events){ count, waits, event });
}

static gpu_status issue_unmap(struct command *command, cl_command_queue queue)
{
	gpu_memory_info whole;

	if (gpu_memory_describe(((struct svm_command *)command)->to, &whole) ||
	    whole.kind != GPU_MEMORY_MANAGED)
		return GPU_OK;
	return move(queue, whole.base, whole.size, GPU_MEMORY_DEVICE);
}

cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, cl_uint count,
			 const cl_event *waits, cl_event *event)
{
	struct svm_command svm = { { .type = CL_COMMAND_SVM_UNMAP, .issue = issue_unmap },
				   .to = pointer };

	return enqueue_svm(queue, &svm, pointer, (struct events){ count, waits, event });
}

struct range {
	const void *pointer;
	size_t size;
};

static gpu_status move_ranges(struct command *command, cl_command_queue queue, gpu_memory_kind to)
{
	const struct range *ranges = command->data;
	gpu_status status = GPU_OK;

	for (size_t i = 0; i < command->data_size / sizeof(*ranges) && !status; i++)
		status = move(queue, ranges[i].pointer, ranges[i].size, to);
	return status;
}

static gpu_status issue_to_host(struct command *command, cl_command_queue queue)
{
	return move_ranges(command, queue, GPU_MEMORY_HOST);
}

static gpu_status issue_to_device(struct command *command, cl_command_queue queue)
{
	return move_ranges(command, queue, GPU_MEMORY_DEVICE);
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint range_count, const void **pointers,
			      const size_t *sizes, cl_mem_migration_flags flags, cl_uint count,
			      const cl_event *waits, cl_event *event)
{
	struct range *ranges = calloc(range_count + UINT64_C(1), sizeof(*ranges));
	struct svm_command svm = {
		.command = { .type = CL_COMMAND_SVM_MIGRATE_MEM,
			     .issue = flags & CL_MIGRATE_MEM_OBJECT_HOST ? issue_to_host :
									   issue_to_device,
			     .data = ranges,
			     .data_size = range_count * sizeof(*ranges) },
	};
	bool valid = range_count && pointers && !(flags & ~MIGRATION_FLAGS);
	gpu_memory_info whole;
	cl_int error;

	if (!ranges)
		return CL_OUT_OF_HOST_MEMORY;
	for (cl_uint i = 0; i < range_count && valid; i++) {
		ranges[i] = (struct range){ pointers[i], sizes ? sizes[i] : 0 };
		valid = is_svm(queue, pointers[i], ranges[i].size);
		if (!ranges[i].size && !gpu_memory_describe(pointers[i], &whole))
			ranges[i] = (struct range){ whole.base, whole.size };
	}
	error = enqueue_svm(queue, &svm, valid, (struct events){ count, waits, event });
	free(ranges);
	return error;
}

/* A user event that the last command waits for keeps that from ending before the function has. */
struct release {
	cl_command_queue queue;
	cl_event done;
	void (*function)(cl_command_queue queue, cl_uint count, void **pointers, void *data);
	void *data;
	cl_uint count;
	void *pointers[];
};

static void release_pointers(__unused cl_event event, cl_int status, void *data)
{
	struct release *release = data;

	if (!status && release->function)
		release->function(release->queue, release->count, release->pointers, release->data);
	for (cl_uint i = 0; !status && !release->function && i < release->count; i++)
		clSVMFree(release->queue->context, release->pointers[i]);
	clSetUserEventStatus(release->done, status);
	object_put(release->done);
	free(release);
}

cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint pointer_count, void **pointers,
			void (*function)(cl_command_queue, cl_uint, void **, void *), void *data,
			cl_uint count, const cl_event *waits, cl_event *event)
{
	struct svm_command svm = { .command.type = CL_COMMAND_SVM_FREE };
	struct release *release;
	cl_event ready, done;
	cl_int error = enqueue_svm(queue, &svm, !pointer_count == !pointers,
				   (struct events){ count, waits, &ready });

	if (error)
		return error;
	release = malloc(sizeof(*release) + pointer_count * sizeof(*pointers));
	done = clCreateUserEvent(queue->context, NULL);
	error = release && done ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
	if (!error) {
		*release =
			(struct release){ queue, object_get(done), function, data, pointer_count };
		for (cl_uint i = 0; pointers && i < pointer_count; i++)
			release->pointers[i] = pointers[i];
		error = clSetEventCallback(ready, CL_COMPLETE, release_pointers, release);
		if (error)
			object_put(done);
		else
			release = NULL;
	}
	error = error ?: enqueue_svm(queue, &svm, true, (struct events){ 1, &done, event });
	free(release);
	clReleaseEvent(done);
	clReleaseEvent(ready);
	return error;
}
