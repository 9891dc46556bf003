// SPDX-License-Identifier: MIT
/*
 * In a context of several devices, a buffer has a copy on each that has used it, and a sorted list
 * of extents says which copies are current. A command fetches what its device lacks when it is
 * issued, after the events that it waits for. Devices may write different sub-buffers at once.
 */
#include "libgpu/opencl/storage.h"

static gpu_status allocate(cl_context context, struct storage *storage, unsigned int member)
{
	bool on_host = context->member_count == 1 && context->members->device->unified;
	void *pointer;
	gpu_status status =
		gpu_alloc(context->members[member].gpu,
			  on_host ? GPU_MEMORY_HOST : GPU_MEMORY_DEVICE, storage->size, &pointer);

	if (!status)
		storage->copies[member] = pointer;
	return status;
}

gpu_status storage_create(cl_mem buffer, const void *contents)
{
	cl_context context = buffer->context;
	struct storage *storage =
		calloc(1, sizeof(*storage) + context->member_count * sizeof(*storage->copies));
	gpu_stream *stream = gpu_context_stream(context->members->gpu);
	gpu_status status;

	if (!storage)
		return GPU_ERROR_OUT_OF_MEMORY;
	buffer->storage = storage;
	storage->size = buffer->size;
	pthread_mutex_init(&storage->lock, NULL);
	if (buffer->host_pointer && svm_find(context, buffer->host_pointer, buffer->size)) {
		storage->shared = storage->borrowed = true;
		for (cl_uint i = 0; i < context->member_count; i++)
			storage->copies[i] = buffer->host_pointer;
		return GPU_OK;
	}
	if (context->member_count > 1) {
		storage->extents =
			duplicate(&(struct extent){ 0, !!contents }, sizeof(struct extent));
		storage->extent_count = 1;
		if (!storage->extents || !contents)
			return storage->extents ? GPU_OK : GPU_ERROR_OUT_OF_MEMORY;
	} else {
		storage->shared = context->members->device->unified && !buffer->host_pointer;
	}
	status = allocate(context, storage, 0);
	if (status || !contents)
		return status;
	status = gpu_copy(stream, storage->copies[0], contents, buffer->size);
	return status ?: gpu_stream_wait(stream);
}

void storage_destroy(cl_mem buffer)
{
	struct storage *storage = buffer->storage;

	/* gpu_free() allows only for the work of the memory's own device. */
	if (storage->mirror && buffer->context->member_count > 1)
		context_drain(buffer->context);
	for (cl_uint i = 0; i < buffer->context->member_count && !storage->borrowed; i++)
		gpu_free(storage->copies[i]);
	gpu_free(storage->mirror);
	pthread_mutex_destroy(&storage->lock);
	free(storage->extents);
	free(storage);
}

static size_t end_of(const struct storage *storage, size_t index)
{
	return index + 1 < storage->extent_count ? storage->extents[index + 1].start :
						   storage->size;
}

/* Make an extent begin at @offset, and return its index. The array has room. */
static size_t split(struct storage *storage, size_t offset)
{
	struct extent *extents = storage->extents;
	size_t i = 0;

	while (i < storage->extent_count && end_of(storage, i) <= offset)
		i++;
	if (i == storage->extent_count || extents[i].start == offset)
		return i;
	memmove(&extents[i + 1], &extents[i], (storage->extent_count++ - i) * sizeof(*extents));
	extents[i + 1].start = offset;
	return i + 1;
}

static void merge(struct storage *storage)
{
	size_t count = 1;

	for (size_t i = 1; i < storage->extent_count; i++)
		if (storage->extents[i].members != storage->extents[count - 1].members)
			storage->extents[count++] = storage->extents[i];
	storage->extent_count = count;
}

/* It waits, since the device's other queues will take the copy for current. */
static gpu_status fetch(cl_command_queue queue, struct storage *storage, size_t index)
{
	const struct extent *extent = &storage->extents[index];
	const char *from = storage->copies[__builtin_ctzll(extent->members)];
	char *to = storage->copies[queue->member];
	gpu_status status = gpu_copy(queue->stream, to + extent->start, from + extent->start,
				     end_of(storage, index) - extent->start);

	return status ?: gpu_stream_wait(queue->stream);
}

static gpu_status acquire_locked(cl_command_queue queue, struct storage *storage, size_t offset,
				 size_t size, enum access access)
{
	struct extent *extents =
		reallocarray(storage->extents, storage->extent_count + 2, sizeof(*extents));
	u64 self = UINT64_C(1) << queue->member;
	gpu_status status = GPU_OK;
	size_t first, last;

	if (!extents)
		return GPU_ERROR_OUT_OF_MEMORY;
	storage->extents = extents;
	if (!storage->copies[queue->member])
		status = allocate(queue->context, storage, queue->member);
	first = split(storage, offset);
	last = split(storage, offset + size);
	for (size_t i = first; i < last && !status; i++) {
		if (access & ACCESS_READ && extents[i].members && !(extents[i].members & self))
			status = fetch(queue, storage, i);
		if (!status)
			extents[i].members =
				access & ACCESS_WRITE ? self : extents[i].members | self;
	}
	merge(storage);
	return status;
}

gpu_status buffer_acquire(cl_command_queue queue, const struct use *use)
{
	struct storage *storage = use->mem->storage;
	gpu_status status;

	if (queue->context->member_count == 1 || storage->borrowed)
		return GPU_OK;
	pthread_mutex_lock(&storage->lock);
	status = acquire_locked(queue, storage, use->mem->offset + use->offset, use->size,
				use->access);
	pthread_mutex_unlock(&storage->lock);
	return status;
}

char *buffer_address_on(cl_mem buffer, unsigned int member)
{
	return buffer->storage->copies[member] + buffer->offset;
}
