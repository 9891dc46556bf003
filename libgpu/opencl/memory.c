// SPDX-License-Identifier: MIT
/* Memory objects in general, and the making of buffers. */
#include "libgpu/opencl/storage.h"

#define KERNEL_ACCESS (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)
#define HOST_ACCESS (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
#define PLACEMENT (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)

static bool flags_conflict(cl_mem_flags flags)
{
	return flags & ~(cl_mem_flags)(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT) ||
	       __builtin_popcountll(flags & KERNEL_ACCESS) > 1 ||
	       __builtin_popcountll(flags & HOST_ACCESS) > 1 ||
	       (flags & CL_MEM_USE_HOST_PTR && (flags & PLACEMENT) != CL_MEM_USE_HOST_PTR);
}

cl_int mem_check_flags(cl_mem_flags flags, const void *host_pointer)
{
	if (flags_conflict(flags))
		return CL_INVALID_VALUE;
	if (!host_pointer != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
		return CL_INVALID_HOST_PTR;
	return CL_SUCCESS;
}

cl_int mem_inherit_flags(cl_mem parent, cl_mem_flags *flags)
{
	cl_mem_flags kernel = parent->flags & KERNEL_ACCESS, host = parent->flags & HOST_ACCESS;
	cl_mem_flags own_kernel = *flags & KERNEL_ACCESS ?: kernel;
	cl_mem_flags own_host = *flags & HOST_ACCESS ?: host;

	if (flags_conflict(*flags) || *flags & PLACEMENT ||
	    (kernel & ~CL_MEM_READ_WRITE && own_kernel != kernel) ||
	    (host && own_host != host && own_host != CL_MEM_HOST_NO_ACCESS))
		return CL_INVALID_VALUE;
	*flags = own_kernel | own_host | (parent->flags & PLACEMENT);
	return CL_SUCCESS;
}

cl_int mem_check_host_access(cl_mem mem, enum access access)
{
	cl_mem_flags forbidding = CL_MEM_HOST_NO_ACCESS |
				  (access & ACCESS_READ ? CL_MEM_HOST_WRITE_ONLY : 0) |
				  (access & ACCESS_WRITE ? CL_MEM_HOST_READ_ONLY : 0);

	return mem->flags & forbidding ? CL_INVALID_OPERATION : CL_SUCCESS;
}

cl_int buffer_check(cl_command_queue queue, cl_mem buffer)
{
	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	if (!mem_is_buffer(buffer))
		return CL_INVALID_MEM_OBJECT;
	return buffer->context == queue->context ? CL_SUCCESS : CL_INVALID_CONTEXT;
}

static void destroy(struct object *object)
{
	cl_mem mem = (cl_mem)object;

	/* Commands do not hold the object, and the user may now free what it was made from. */
	if (mem->destructors || mem->needs_drain || (mem->storage && mem->storage->needs_drain))
		context_drain(mem->context);
	mappings_free(mem);
	if (mem->ops)
		mem->ops->destroy(mem);
	else if (mem->storage && !mem->parent)
		storage_destroy(mem);
	destructors_run(mem->destructors, mem);
	pthread_mutex_destroy(&mem->lock);
	object_put(mem->parent);
	object_put(mem->context);
	free(mem);
}

cl_mem mem_new(size_t size, cl_context context, cl_mem_object_type type, cl_mem_flags flags,
	       cl_mem parent)
{
	cl_mem mem = calloc(1, size);

	if (!mem)
		return NULL;
	object_init(&mem->object, OBJECT_MEM, destroy);
	pthread_mutex_init(&mem->lock, NULL);
	list_init(&mem->mappings);
	mem->context = object_get(context);
	mem->parent = object_get(parent);
	mem->type = type;
	mem->flags = flags;
	return mem;
}

bool context_can_allocate(cl_context context, size_t size)
{
	for (cl_uint i = 0; size && i < context->member_count; i++)
		if (size <= device_max_allocation(context->members[i].device))
			return true;
	return false;
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
				    cl_mem_flags flags, size_t size, void *host_pointer,
				    cl_int *errcode_ret)
{
	cl_int error = mem_check_flags(flags, host_pointer);
	cl_mem buffer;

	if (!object_is(context, OBJECT_CONTEXT))
		error = CL_INVALID_CONTEXT;
	else if (properties && *properties)
		error = CL_INVALID_PROPERTY;
	else if (!error && !context_can_allocate(context, size))
		error = CL_INVALID_BUFFER_SIZE;
	if (error)
		return created(NULL, error, errcode_ret);
	buffer = mem_new(sizeof(*buffer), context, CL_MEM_OBJECT_BUFFER, flags ?: CL_MEM_READ_WRITE,
			 NULL);
	if (!buffer)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	buffer->size = size;
	buffer->has_properties = properties;
	buffer->host_pointer = flags & CL_MEM_USE_HOST_PTR ? host_pointer : NULL;
	if (buffer->host_pointer && svm_find(context, host_pointer, 1) &&
	    !svm_find(context, host_pointer, size))
		error = CL_INVALID_BUFFER_SIZE;
	else
		error = context_error(context, storage_create(buffer, host_pointer));
	return object_created(buffer, error, errcode_ret);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_pointer,
		      cl_int *errcode_ret)
{
	return clCreateBufferWithProperties(context, NULL, flags, size, host_pointer, errcode_ret);
}

static cl_int check_region(cl_mem parent, cl_buffer_create_type type,
			   const cl_buffer_region *region)
{
	if (type != CL_BUFFER_CREATE_TYPE_REGION || !region ||
	    !range_fits(region->origin, region->size, parent->size))
		return CL_INVALID_VALUE;
	if (!region->size)
		return CL_INVALID_BUFFER_SIZE;
	return region->origin % BUFFER_ALIGNMENT ? CL_MISALIGNED_SUB_BUFFER_OFFSET : CL_SUCCESS;
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
			 const void *info, cl_int *errcode_ret)
{
	const cl_buffer_region *region = info;
	cl_mem buffer;
	cl_int error;

	if (!mem_is_buffer(parent) || parent->parent)
		return created(NULL, CL_INVALID_MEM_OBJECT, errcode_ret);
	error = mem_inherit_flags(parent, &flags) ?: check_region(parent, type, region);
	if (error)
		return created(NULL, error, errcode_ret);
	buffer = mem_new(sizeof(*buffer), parent->context, CL_MEM_OBJECT_BUFFER, flags, parent);
	if (!buffer)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	buffer->size = region->size;
	buffer->offset = region->origin;
	buffer->storage = parent->storage;
	if (parent->host_pointer)
		buffer->host_pointer = (char *)parent->host_pointer + region->origin;
	return created(buffer, CL_SUCCESS, errcode_ret);
}

cl_int clRetainMemObject(cl_mem mem)
{
	return object_retain(mem, OBJECT_MEM, CL_INVALID_MEM_OBJECT);
}

cl_int clReleaseMemObject(cl_mem mem)
{
	return object_release(mem, OBJECT_MEM, CL_INVALID_MEM_OBJECT);
}

cl_int clSetMemObjectDestructorCallback(cl_mem mem, void (*function)(cl_mem, void *), void *data)
{
	if (!object_is(mem, OBJECT_MEM))
		return CL_INVALID_MEM_OBJECT;
	return destructor_add(&mem->destructors, function, data);
}

cl_int clGetMemObjectInfo(cl_mem mem, cl_mem_info name, size_t room, void *value, size_t *size)
{
	struct query query = { room, value, size };

	if (!object_is(mem, OBJECT_MEM))
		return CL_INVALID_MEM_OBJECT;
	switch (name) {
	case CL_MEM_TYPE:
		return ANSWER(query, cl_mem_object_type, mem->type);
	case CL_MEM_FLAGS:
		return ANSWER(query, cl_mem_flags, mem->flags);
	case CL_MEM_SIZE:
		return ANSWER(query, size_t, mem->size);
	case CL_MEM_HOST_PTR:
		return ANSWER(query, void *, mem->host_pointer);
	case CL_MEM_MAP_COUNT:
		return ANSWER(query, cl_uint, mem->map_count);
	case CL_MEM_REFERENCE_COUNT:
		return ANSWER(query, cl_uint, object_references(mem));
	case CL_MEM_CONTEXT:
		return ANSWER(query, cl_context, mem->context);
	case CL_MEM_ASSOCIATED_MEMOBJECT:
		return ANSWER(query, cl_mem, mem->parent);
	case CL_MEM_OFFSET:
		return ANSWER(query, size_t, mem->offset);
	case CL_MEM_USES_SVM_POINTER:
		return ANSWER(query, cl_bool, mem->storage && mem->storage->borrowed);
	case CL_MEM_PROPERTIES:
		return answer(query, &(cl_mem_properties){ 0 },
			      mem->has_properties ? sizeof(cl_mem_properties) : 0);
	default:
		return CL_INVALID_VALUE;
	}
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint mem_count, const cl_mem *mems,
				  cl_mem_migration_flags flags, cl_uint count,
				  const cl_event *waits, cl_event *event)
{
	struct command command = { .type = CL_COMMAND_MIGRATE_MEM_OBJECTS,
				   .size = sizeof(command) };
	enum access access =
		flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED ? ACCESS_WRITE : ACCESS_READ;
	cl_int error = CL_SUCCESS;

	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	if (!mem_count || !mems || flags & ~MIGRATION_FLAGS)
		return CL_INVALID_VALUE;
	command.uses = calloc(mem_count, sizeof(*command.uses));
	if (!command.uses)
		return CL_OUT_OF_HOST_MEMORY;
	for (cl_uint i = 0; i < mem_count && !error; i++) {
		if (!object_is(mems[i], OBJECT_MEM))
			error = CL_INVALID_MEM_OBJECT;
		else if (mems[i]->context != queue->context)
			error = CL_INVALID_CONTEXT;
		else if (!(flags & CL_MIGRATE_MEM_OBJECT_HOST)) /* the host keeps no copy */
			command.uses[command.use_count++] =
				(struct use){ mems[i], 0, mems[i]->size, access };
	}
	error = error ?: enqueue(queue, &command, (struct events){ count, waits, event });
	free(command.uses);
	return error;
}
