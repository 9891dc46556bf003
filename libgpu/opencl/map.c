// SPDX-License-Identifier: MIT
/*
 * A buffer is mapped at the first of these that applies:
 *
 *	the buffer itself, if the host shares it with the device
 *	the user's memory, for CL_MEM_USE_HOST_PTR
 *	pinned memory of the mapping's own, for a small part of a large buffer
 *	a pinned mirror of the whole buffer, which stays for the next time
 */
#include "libgpu/opencl/storage.h"

enum {
	SMALL_PART = 8 /* of this many */
};

struct map_command {
	struct command command;
	struct mapping mapping;
};

enum access map_access(cl_map_flags flags)
{
	if (flags == CL_MAP_WRITE_INVALIDATE_REGION)
		return ACCESS_WRITE;
	if (flags & ~(cl_map_flags)(CL_MAP_READ | CL_MAP_WRITE))
		return 0;
	return flags == CL_MAP_READ ? ACCESS_READ : ACCESS_READ | ACCESS_WRITE;
}

static gpu_status place(cl_command_queue queue, struct mapping *mapping)
{
	cl_mem buffer = mapping->range.mem;
	struct storage *storage = buffer->storage;
	gpu_context *gpu = queue_member(queue)->gpu;
	gpu_status status = GPU_OK;

	if (storage->shared || buffer->host_pointer) {
		mapping->pointer = (char *)(buffer->host_pointer ?: buffer_address(buffer, queue)) +
				   mapping->range.offset;
		if (!storage->shared)
			storage->needs_drain = true;
		return GPU_OK;
	}
	pthread_mutex_lock(&storage->lock);
	if (!storage->mirror && mapping->range.size < storage->size / SMALL_PART &&
	    queue->context->member_count == 1) {
		status = gpu_alloc(gpu, GPU_MEMORY_HOST, mapping->range.size,
				   (void **)&mapping->pointer);
		mapping->owns_pointer = !status;
	} else {
		if (!storage->mirror)
			status = gpu_alloc(gpu, GPU_MEMORY_HOST, storage->size,
					   (void **)&storage->mirror);
		mapping->pointer = storage->mirror + buffer->offset + mapping->range.offset;
	}
	pthread_mutex_unlock(&storage->lock);
	return status;
}

static gpu_status issue_transfer(struct command *command, cl_command_queue queue)
{
	const struct mapping *mapping = &((struct map_command *)command)->mapping;
	const struct use *range = &mapping->range;
	char *device = buffer_address(range->mem, queue) + range->offset;
	bool maps = command->type == CL_COMMAND_MAP_BUFFER;
	gpu_box to = { .pointer = maps ? mapping->pointer : device };
	gpu_box from = { .pointer = maps ? device : mapping->pointer };

	if (!range->mem->host_pointer)
		return gpu_copy(queue->stream, to.pointer, from.pointer, range->size);
	return issue_copy(command, queue, to, from, (gpu_extent){ range->size, 1, 1 });
}

/* @access is what the command does to the buffer, if the mapping calls for that at all. */
static cl_int enqueue_transfer(cl_command_queue queue, struct map_command *map, enum access access,
			       struct events events)
{
	struct use use = map->mapping.range;

	map->command.size = sizeof(*map);
	map->command.keeps = use.mem;
	if (use.access & access && !use.mem->storage->shared) {
		use.access = access;
		map->command.issue = issue_transfer;
		map->command.uses = &use;
		map->command.use_count = 1;
	}
	return enqueue(queue, &map->command, events);
}

static void free_mapping(struct mapping *mapping)
{
	if (mapping->owns_pointer)
		gpu_free(mapping->pointer);
	free(mapping);
}

void mappings_free(cl_mem buffer)
{
	list_for_each(struct mapping, mapping, &buffer->mappings, link)
		free_mapping(mapping);
}

cl_int map_check_flags(cl_mem mem, cl_map_flags flags)
{
	if (!map_access(flags))
		return CL_INVALID_VALUE;
	return mem_check_host_access(mem, (flags & CL_MAP_READ ? ACCESS_READ : 0) |
						  (flags & ~CL_MAP_READ ? ACCESS_WRITE : 0));
}

static cl_int check_map(cl_command_queue queue, struct use range, cl_map_flags flags)
{
	cl_int error = buffer_check(queue, range.mem);

	if (error)
		return error;
	if (!range.size || !range_fits(range.offset, range.size, range.mem->size))
		return CL_INVALID_VALUE;
	return map_check_flags(range.mem, flags);
}

void *mapping_finish(struct mapping *mapping, cl_int error, cl_int *errcode_ret)
{
	cl_mem mem = mapping->range.mem;
	void *pointer = mapping->pointer;

	if (error) {
		free_mapping(mapping);
		return created(NULL, error, errcode_ret);
	}
	pthread_mutex_lock(&mem->lock);
	list_append(mem->mappings.next, &mapping->link);
	mem->map_count++;
	pthread_mutex_unlock(&mem->lock);
	return created(pointer, CL_SUCCESS, errcode_ret);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
			 cl_map_flags flags, size_t offset, size_t size, cl_uint count,
			 const cl_event *waits, cl_event *event, cl_int *errcode_ret)
{
	struct map_command map = {
		.command = { .type = CL_COMMAND_MAP_BUFFER, .blocking = blocking },
		.mapping.range = { buffer, offset, size, map_access(flags) },
	};
	cl_int error = check_map(queue, map.mapping.range, flags);
	struct mapping *mapping;

	if (error)
		return created(NULL, error, errcode_ret);
	mapping = malloc(sizeof(*mapping));
	if (!mapping)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	if (context_error(queue->context, place(queue, &map.mapping)))
		error = CL_MAP_FAILURE;
	else
		error = enqueue_transfer(queue, &map, ACCESS_READ,
					 (struct events){ count, waits, event });
	*mapping = map.mapping;
	return mapping_finish(mapping, error, errcode_ret);
}

/* The newest, if several have that pointer. */
static struct mapping *take_mapping(cl_mem mem, void *pointer)
{
	struct mapping *found = NULL;

	pthread_mutex_lock(&mem->lock);
	list_for_each(struct mapping, mapping, &mem->mappings, link) {
		if (mapping->pointer == pointer) {
			list_remove(&mapping->link);
			mem->map_count--;
			found = mapping;
			break;
		}
	}
	pthread_mutex_unlock(&mem->lock);
	return found;
}

static void free_pointer(struct command *command)
{
	gpu_free(((struct map_command *)command)->mapping.pointer);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem mem, void *pointer, cl_uint count,
			       const cl_event *waits, cl_event *event)
{
	struct map_command map = { .command.type = CL_COMMAND_UNMAP_MEM_OBJECT };
	struct events events = { count, waits, event };
	struct mapping *mapping;
	cl_int error;

	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	if (!object_is(mem, OBJECT_MEM))
		return CL_INVALID_MEM_OBJECT;
	error = mem->context == queue->context ? events_check(queue->context, events) :
						 CL_INVALID_CONTEXT;
	if (error)
		return error;
	mapping = take_mapping(mem, pointer);
	if (!mapping)
		return CL_INVALID_VALUE;
	map.mapping = *mapping;
	if (mapping->owns_pointer)
		map.command.cleanup = free_pointer;
	error = mem->ops ? mem->ops->unmap(queue, mapping, events) :
			   enqueue_transfer(queue, &map, ACCESS_WRITE, events);
	free(mapping);
	return error;
}
