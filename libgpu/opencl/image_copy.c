// SPDX-License-Identifier: MIT
/* The commands on images. All but a fill are a copy between two boxes. */
#include "libgpu/opencl/image.h"
#include "libgpu/opencl/storage.h"
#include "libgpu/util/texel.h"

/* A place in an image, packed elements from an offset in a buffer, or a box of the host's. */
struct side {
	cl_mem mem;
	size_t origin[3];
	gpu_box host;
};

struct image_command {
	struct command command;
	struct side to, from;
	gpu_extent extent;
};

struct image_mapping {
	struct mapping mapping;
	struct side side, host;
	gpu_extent extent;
};

static gpu_box box_of(const struct side *side, cl_command_queue queue, gpu_extent extent)
{
	if (!side->mem)
		return side->host;
	if (side->mem->ops)
		return image_box(image_of(side->mem), queue->member, side->origin);
	return (gpu_box){ buffer_address(side->mem, queue) + side->origin[0], extent.width,
			  extent.width * extent.rows };
}

static gpu_status issue(struct command *command, cl_command_queue queue)
{
	const struct image_command *copy = (struct image_command *)command;
	gpu_box to = box_of(&copy->to, queue, copy->extent);
	gpu_box from = box_of(&copy->from, queue, copy->extent);

	if (copy->to.mem && copy->from.mem)
		return gpu_copy_box(queue->stream, &to, &from, copy->extent);
	return issue_copy(command, queue, to, from, copy->extent);
}

static size_t bytes_of(gpu_extent extent)
{
	return extent.width * extent.rows * extent.planes;
}

static struct use use_of(const struct side *side, gpu_extent extent, enum access access)
{
	struct image *image = image_of(side->mem);

	if (!image)
		return (struct use){ side->mem, side->origin[0], bytes_of(extent), access };
	if (bytes_of(extent) < bytes_of(image_extent(image, image->size)))
		access |= ACCESS_READ;
	return (struct use){ side->mem, 0, side->mem->size, access };
}

static cl_int submit(cl_command_queue queue, struct image_command *copy, struct events events)
{
	struct use uses[] = { use_of(&copy->from, copy->extent, ACCESS_READ),
			      use_of(&copy->to, copy->extent, ACCESS_WRITE) };
	struct image_command whole = *copy;

	whole.command.size = sizeof(whole);
	whole.command.uses = uses;
	whole.command.use_count = ARRAY_SIZE(uses);
	return enqueue(queue, &whole.command, events);
}

static cl_int locate(cl_command_queue queue, cl_mem mem, const size_t *origin, const size_t *region,
		     struct side *side, gpu_extent *extent)
{
	const struct image *image = image_of(mem);

	if (!object_is(queue, OBJECT_QUEUE))
		return CL_INVALID_COMMAND_QUEUE;
	if (!image || mem->context != queue->context)
		return image ? CL_INVALID_CONTEXT : CL_INVALID_MEM_OBJECT;
	for (int i = 0; i < 3; i++)
		if (!origin || !region || !region[i] ||
		    !range_fits(origin[i], region[i], image->size[i]))
			return CL_INVALID_VALUE;
	*side = (struct side){ mem, .origin = { origin[0], origin[1], origin[2] } };
	*extent = image_extent(image, region);
	return CL_SUCCESS;
}

static cl_int transfer(cl_command_queue queue, cl_command_type type, cl_mem mem, bool blocking,
		       const size_t *origin, const size_t *region, gpu_box host,
		       struct events events)
{
	struct image_command copy = { .command = { type, .issue = issue, .blocking = blocking } };
	bool reads = type == CL_COMMAND_READ_IMAGE;
	cl_int error =
		locate(queue, mem, origin, region, reads ? &copy.from : &copy.to, &copy.extent);
	struct pitches pitches;

	if (error)
		return error;
	if (!host.pointer ||
	    !image_pitches(image_of(mem), region, host.row_pitch, host.plane_pitch, &pitches))
		return CL_INVALID_VALUE;
	(reads ? &copy.to : &copy.from)->host =
		(gpu_box){ host.pointer, pitches.row, pitches.plane };
	return mem_check_host_access(mem, reads ? ACCESS_READ : ACCESS_WRITE) ?:
		       submit(queue, &copy, events);
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
			  const size_t *origin, const size_t *region, size_t row_pitch,
			  size_t slice_pitch, void *pointer, cl_uint count, const cl_event *waits,
			  cl_event *event)
{
	return transfer(queue, CL_COMMAND_READ_IMAGE, image, blocking, origin, region,
			(gpu_box){ pointer, row_pitch, slice_pitch },
			(struct events){ count, waits, event });
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
			   const size_t *origin, const size_t *region, size_t row_pitch,
			   size_t slice_pitch, const void *pointer, cl_uint count,
			   const cl_event *waits, cl_event *event)
{
	return transfer(queue, CL_COMMAND_WRITE_IMAGE, image, blocking, origin, region,
			(gpu_box){ (void *)pointer, row_pitch, slice_pitch },
			(struct events){ count, waits, event });
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
			  const size_t *to_origin, const size_t *region, cl_uint count,
			  const cl_event *waits, cl_event *event)
{
	struct image_command copy = { .command = { CL_COMMAND_COPY_IMAGE, .issue = issue } };
	cl_int error = locate(queue, from, from_origin, region, &copy.from, &copy.extent) ?:
			       locate(queue, to, to_origin, region, &copy.to, &copy.extent);
	bool overlap = from == to;

	if (error)
		return error;
	if (memcmp(&image_of(from)->format.name, &image_of(to)->format.name,
		   sizeof(cl_image_format)) != 0)
		return CL_IMAGE_FORMAT_MISMATCH;
	for (int i = 0; i < 3; i++)
		overlap &= from_origin[i] < to_origin[i] + region[i] &&
			   to_origin[i] < from_origin[i] + region[i];
	return overlap ? CL_MEM_COPY_OVERLAP :
			 submit(queue, &copy, (struct events){ count, waits, event });
}

static cl_int copy_buffer(cl_command_queue queue, cl_command_type type, cl_mem image,
			  const size_t *origin, const size_t *region, struct side buffer,
			  struct events events)
{
	struct image_command copy = { { type, .issue = issue }, buffer, buffer, {} };
	struct side *side = type == CL_COMMAND_COPY_IMAGE_TO_BUFFER ? &copy.from : &copy.to;
	cl_int error = buffer_check(queue, buffer.mem) ?:
			       locate(queue, image, origin, region, side, &copy.extent);

	if (error)
		return error;
	if (image_of(image)->buffer == buffer.mem)
		return CL_INVALID_MEM_OBJECT;
	if (!range_fits(buffer.origin[0], bytes_of(copy.extent), buffer.mem->size))
		return CL_INVALID_VALUE;
	return submit(queue, &copy, events);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
				  const size_t *origin, const size_t *region, size_t offset,
				  cl_uint count, const cl_event *waits, cl_event *event)
{
	return copy_buffer(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, image, origin, region,
			   (struct side){ buffer, .origin = { offset } },
			   (struct events){ count, waits, event });
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
				  size_t offset, const size_t *origin, const size_t *region,
				  cl_uint count, const cl_event *waits, cl_event *event)
{
	return copy_buffer(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, image, origin, region,
			   (struct side){ buffer, .origin = { offset } },
			   (struct events){ count, waits, event });
}

static gpu_status issue_image_fill(struct command *command, cl_command_queue queue)
{
	const struct image_command *fill = (struct image_command *)command;
	gpu_box to = box_of(&fill->to, queue, fill->extent);
	gpu_status status = GPU_OK;

	if (gpu_box_array(&to, NULL))
		return gpu_array_fill(queue->stream, &to, command->data, fill->extent);
	for (size_t row = 0; row < fill->extent.rows && !status; row++)
		status = issue_fill(queue, (char *)to.pointer + row * to.row_pitch,
				    fill->extent.width, command->data, command->data_size);
	return status;
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem mem, const void *color,
			  const size_t *origin, const size_t *region, cl_uint count,
			  const cl_event *waits, cl_event *event)
{
	struct image_command fill = { .command = { CL_COMMAND_FILL_IMAGE,
						   .issue = issue_image_fill } };
	cl_int error = locate(queue, mem, origin, region, &fill.to, &fill.extent);
	const struct image *image = image_of(mem);
	union texel texel, element;

	if (error || !color)
		return error ?: CL_INVALID_VALUE;
	for (int i = 0; i < 4; i++)
		memcpy(&texel.bits[i],
		       (const char *)color + image->format.components[i] * sizeof(u32),
		       sizeof(u32));
	texel_pack(image->format.native, &texel, &element);
	fill.command.data = &element;
	fill.command.data_size = image->element;
	return submit(queue, &fill, (struct events){ count, waits, event });
}

/* In the user's memory, if the image has any, or else in pinned memory of the mapping's own. */
static gpu_status place(cl_command_queue queue, struct image_mapping *map)
{
	struct image *image = image_of(map->side.mem);
	const size_t *origin = map->side.origin;
	gpu_box *host = &map->host.host;
	gpu_status status = GPU_OK;

	if (image->mem.host_pointer) {
		*host = (gpu_box){ (char *)image->mem.host_pointer + origin[0] * image->element +
					   origin[1] * image->pitches.row +
					   origin[2] * image->pitches.plane,
				   image->pitches.row, image->pitches.plane };
		image->mem.needs_drain = true;
	} else {
		*host = (gpu_box){ NULL, map->extent.width, map->extent.width * map->extent.rows };
		status = gpu_alloc(queue_member(queue)->gpu, GPU_MEMORY_HOST, bytes_of(map->extent),
				   &host->pointer);
		map->mapping.owns_pointer = !status;
	}
	map->mapping.pointer = host->pointer;
	return status;
}

static cl_int map_image(cl_command_queue queue, struct image_mapping *map, bool blocking,
			cl_map_flags flags, struct events events)
{
	struct image_command copy = { .command = { CL_COMMAND_MAP_IMAGE, .blocking = blocking } };
	cl_int error = map_check_flags(map->side.mem, flags);

	if (error)
		return error;
	if (context_error(queue->context, place(queue, map)))
		return CL_MAP_FAILURE;
	map->mapping.range = (struct use){ map->side.mem, .access = map_access(flags) };
	copy = (struct image_command){ copy.command, map->host, map->side, map->extent };
	copy.command.issue = map->mapping.range.access & ACCESS_READ ? issue : NULL;
	return submit(queue, &copy, events);
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem mem, cl_bool blocking, cl_map_flags flags,
			const size_t *origin, const size_t *region, size_t *row_pitch,
			size_t *slice_pitch, cl_uint count, const cl_event *waits, cl_event *event,
			cl_int *errcode_ret)
{
	struct image_mapping *map = calloc(1, sizeof(*map));
	struct image *image = image_of(mem);
	const gpu_box *host;
	cl_int error;

	if (!map)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	error = locate(queue, mem, origin, region, &map->side, &map->extent);
	if (!error && (!row_pitch || (!slice_pitch && image_slice_pitch(image, image->pitches))))
		error = CL_INVALID_VALUE;
	error = error ?:
			map_image(queue, map, blocking, flags,
				  (struct events){ count, waits, event });
	if (!error) {
		host = &map->host.host;
		*row_pitch = mem->host_pointer ? image->row_pitch : host->row_pitch;
		if (slice_pitch)
			*slice_pitch = image_slice_pitch(
				image, (struct pitches){ host->row_pitch, host->plane_pitch });
	}
	return mapping_finish(&map->mapping, error, errcode_ret);
}

static void free_pointer(struct command *command)
{
	cl_context context = ((cl_mem)command->keeps)->context;

	/* gpu_free() allows only for the work of the device that mapped it. */
	if (context->member_count > 1)
		context_drain(context);
	gpu_free(((struct image_command *)command)->from.host.pointer);
}

cl_int image_unmap(cl_command_queue queue, const struct mapping *mapping, struct events events)
{
	const struct image_mapping *map = (const struct image_mapping *)mapping;
	struct image_command copy = {
		{ CL_COMMAND_UNMAP_MEM_OBJECT, .keeps = map->side.mem }, {}, map->host, map->extent
	};

	if (mapping->range.access & ACCESS_WRITE) {
		copy.command.issue = issue;
		copy.to = map->side;
	}
	if (mapping->owns_pointer)
		copy.command.cleanup = free_pointer;
	return submit(queue, &copy, events);
}
