// SPDX-License-Identifier: MIT
#include "selftests/cuda/texture/fixture.h"

static struct cudaPitchedPtr packed(cudaArray_t array, const void *data, struct cudaExtent *size)
{
	struct cudaChannelFormatDesc format;
	size_t row;

	OK(cudaArrayGetInfo(&format, size, NULL, array));
	size->height = size->height ?: 1;
	size->depth = size->depth ?: 1;
	row = size->width * (format.x + format.y + format.z + format.w) / 8;
	return (struct cudaPitchedPtr){ (void *)data, row, row, size->height };
}

size_t array_bytes(cudaArray_t array)
{
	struct cudaExtent size;
	size_t row = packed(array, NULL, &size).pitch;

	return row * size.height * size.depth;
}

void array_write(cudaArray_t array, const void *data)
{
	struct cudaMemcpy3DParms copy = { .dstArray = array, .kind = cudaMemcpyDefault };

	copy.srcPtr = packed(array, data, &copy.extent);
	OK(cudaMemcpy3D(&copy));
}

void array_read(cudaArray_t array, void *data)
{
	struct cudaMemcpy3DParms copy = { .srcArray = array, .kind = cudaMemcpyDefault };

	copy.dstPtr = packed(array, data, &copy.extent);
	OK(cudaMemcpy3D(&copy));
}

cudaArray_t new_array(struct cudaChannelFormatDesc format, struct cudaExtent size,
		      unsigned int flags, const void *data)
{
	cudaArray_t array;

	OK(cudaMalloc3DArray(&array, &format, size, flags));
	if (data)
		array_write(array, data);
	return array;
}

struct cudaResourceDesc resource_of(cudaArray_t array)
{
	return (struct cudaResourceDesc){ cudaResourceTypeArray, .res.array = { array } };
}

cudaTextureObject_t new_texture(struct cudaResourceDesc resource, struct cudaTextureDesc desc)
{
	cudaTextureObject_t texture;

	OK(cudaCreateTextureObject(&texture, &resource, &desc, NULL));
	return texture;
}

cudaSurfaceObject_t new_surface(cudaArray_t array)
{
	struct cudaResourceDesc resource = resource_of(array);
	cudaSurfaceObject_t surface;

	OK(cudaCreateSurfaceObject(&surface, &resource));
	return surface;
}
