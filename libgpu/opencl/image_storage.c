// SPDX-License-Identifier: MIT
/* An image's arrays, textures and surfaces. Each device gets them when it first needs them. */
#include "libgpu/opencl/image.h"

static const size_t corner[3];

gpu_box image_box(const struct image *image, unsigned int member, const size_t origin[3])
{
	size_t x = origin[0] * image->element;
	gpu_box box = {};

	if (image->buffer)
		return (gpu_box){ buffer_address_on(image->buffer, member) +
					  origin[1] * image->pitches.row + x,
				  image->pitches.row, image->pitches.plane };
	gpu_array_box(image->owner->copies[member].array, x, origin[1], origin[2], &box);
	return box;
}

static gpu_status make_array(struct image *image, unsigned int member)
{
	gpu_array_info info = { image->format.native, .width = image->size[0],
				.height = image->size[1] };

	if (image->mem.type == CL_MEM_OBJECT_IMAGE3D)
		info.depth = image->size[2];
	else if (image->mem.type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
		info.layers = image->size[2];
	return gpu_array_create(image->mem.context->members[member].gpu, &info,
				&image->copies[member].array);
}

/* It waits, since the device's other queues will take the array for current. */
static gpu_status load(struct image *image, unsigned int member, gpu_stream *stream, gpu_box from)
{
	gpu_box to = image_box(image, member, corner);

	return gpu_copy_box(stream, &to, &from, image_extent(image, image->size)) ?:
		       gpu_stream_wait(stream);
}

gpu_status image_storage_create(struct image *image, const void *contents)
{
	gpu_box from = { (void *)contents, image->pitches.row, image->pitches.plane };
	gpu_status status = make_array(image, 0);

	if (status || !contents)
		return status;
	image->current = 1;
	return load(image, 0, gpu_context_stream(image->mem.context->members->gpu), from);
}

static gpu_status acquire_array(struct image *image, cl_command_queue queue, enum access access)
{
	u64 self = UINT64_C(1) << queue->member;
	gpu_status status = GPU_OK;

	pthread_mutex_lock(&image->mem.lock);
	if (!image->copies[queue->member].array)
		status = make_array(image, queue->member);
	if (!status && access & ACCESS_READ && image->current && !(image->current & self))
		status = load(image, queue->member, queue->stream,
			      image_box(image, __builtin_ctzll(image->current), corner));
	if (!status)
		image->current = access & ACCESS_WRITE ? self : image->current | self;
	pthread_mutex_unlock(&image->mem.lock);
	return status;
}

static gpu_status make_textures(const struct image *image, gpu_context *gpu, const gpu_view *view,
				gpu_texture *first)
{
	bool sampled = image->mem.type != CL_MEM_OBJECT_IMAGE1D_BUFFER;
	gpu_sampler samplers[SAMPLERS] = {};

	for (int i = 0; i < SAMPLERS; i++) {
		samplers[i].normalized = i >= SAMPLER_NORMALIZED;
		samplers[i].linear = i & SAMPLER_LINEAR && view->format.type > GPU_CHANNEL_SINT;
		memset(samplers[i].edges,
		       (i - samplers[i].normalized * SAMPLER_NORMALIZED) / SAMPLER_EDGE,
		       sizeof(samplers[i].edges));
	}
	return gpu_texture_create(gpu, view, samplers, sampled ? SAMPLERS : 1, first);
}

static gpu_status make_views(struct image *image, cl_command_queue queue, bool surface)
{
	struct image_copy *copy = &image->copies[queue->member];
	gpu_view view = { .format = image->format.native };
	gpu_status status = GPU_OK;

	if (image->buffer) {
		view.pointer = buffer_address(image->buffer, queue);
		view.width = image->size[0];
		view.height = image->mem.type == CL_MEM_OBJECT_IMAGE2D ? image->size[1] : 0;
		view.row_pitch = image->pitches.row;
	} else {
		view.array = image->owner->copies[queue->member].array;
	}
	pthread_mutex_lock(&image->mem.lock);
	if (surface && !copy->surface)
		status = gpu_surface_create(queue_member(queue)->gpu, &view, &copy->surface);
	memcpy(view.sources, image->format.sources, sizeof(view.sources));
	if (!status && !copy->textures)
		status = make_textures(image, queue_member(queue)->gpu, &view, &copy->textures);
	pthread_mutex_unlock(&image->mem.lock);
	return status;
}

static gpu_status acquire(cl_command_queue queue, const struct use *use)
{
	struct image *image = (struct image *)use->mem;
	gpu_status status;

	if (image->buffer)
		status = buffer_acquire(queue, &(struct use){ image->buffer, 0, image->mem.size,
							      use->access | ACCESS_READ });
	else
		status = acquire_array(image->owner, queue, use->access);
	if (status || use->size)
		return status;
	return make_views(image, queue, use->access & ACCESS_WRITE);
}

static u64 argument(cl_command_queue queue, const struct use *use)
{
	struct image *image = (struct image *)use->mem;
	const struct image_copy *copy = &image->copies[queue->member];
	u64 order = image->format.name.image_channel_order - CL_R;
	u64 type = image->format.name.image_channel_data_type - CL_SNORM_INT8;

	return copy->textures << IMAGE_TEXTURES |
	       (use->access & ACCESS_WRITE ? copy->surface << IMAGE_SURFACE : 0) |
	       order << IMAGE_ORDER | type << IMAGE_TYPE | image_layers(image) << IMAGE_LAYERS;
}

/* A use of no bytes is a kernel's. */
cl_int image_use(cl_context context, cl_mem mem, cl_kernel_arg_access_qualifier access,
		 struct use *use)
{
	bool writes = access != CL_KERNEL_ARG_ACCESS_READ_ONLY;

	if (!image_of(mem) || mem->context != context)
		return CL_INVALID_MEM_OBJECT;
	if (mem->flags & (writes ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY))
		return CL_INVALID_ARG_VALUE;
	*use = (struct use){ mem, 0, 0, ACCESS_READ | (writes ? ACCESS_WRITE : 0) };
	return CL_SUCCESS;
}

static void destroy(cl_mem mem)
{
	struct image *image = (struct image *)mem;

	for (cl_uint i = 0; i < mem->context->member_count; i++) {
		const struct image_copy *copy = &image->copies[i];

		if (copy->textures)
			gpu_texture_destroy(mem->context->members[i].gpu, copy->textures);
		if (copy->surface)
			gpu_texture_destroy(mem->context->members[i].gpu, copy->surface);
		if (copy->array)
			gpu_array_destroy(copy->array);
	}
}

const struct mem_ops image_ops = { destroy, acquire, argument, image_unmap };
