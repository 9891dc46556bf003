/* SPDX-License-Identifier: MIT */
/* What the tests of arrays, textures and surfaces share. */
#ifndef SELFTESTS_CUDA_TEXTURE_FIXTURE_H
#define SELFTESTS_CUDA_TEXTURE_FIXTURE_H

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/cuda/support.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The first seven also come with LEVEL added, and PLANE with GRADIENTS. */
enum form {
	LINE,
	PLANE,
	VOLUME,
	LINES,
	PLANES,
	CUBE,
	CUBES,
	LEVEL = 8,
	GRADIENTS = 16,
	FETCH = 24,
	GATHER, /* the second channel */
	SIZES,
};

struct query {
	float at[3];
	int layer;
	float level, dx[3], dy[3];
};

union texel {
	float real[4];
	int32_t integer[4];
};

/* Both arrays are the host's. */
void sample(cudaTextureObject_t texture, int form, const struct query *queries,
	    union texel *results, size_t count);

/* Add 1 to each word of a surface. */
void increment(cudaSurfaceObject_t surface, int form, struct cudaExtent size, cudaStream_t stream);

/* Read an element of @size bytes from a plane, and then store it with its bits inverted. */
union texel invert(cudaSurfaceObject_t surface, int x, int y, int size, bool clamp);

#define FORMAT(kind, bits, channels)                                                               \
	((struct cudaChannelFormatDesc){ bits, (channels) > 1 ? (bits) : 0,                        \
					 (channels) > 2 ? (bits) : 0, (channels) > 2 ? (bits) : 0, \
					 cudaChannelFormatKind##kind })
#define EXTENT(...) ((struct cudaExtent){ __VA_ARGS__ })

size_t array_bytes(cudaArray_t array);
/* To and from packed elements. */
void array_write(cudaArray_t array, const void *data);
void array_read(cudaArray_t array, void *data);
cudaArray_t new_array(struct cudaChannelFormatDesc format, struct cudaExtent size,
		      unsigned int flags, const void *data);
struct cudaResourceDesc resource_of(cudaArray_t array);
cudaTextureObject_t new_texture(struct cudaResourceDesc resource, struct cudaTextureDesc desc);
cudaSurfaceObject_t new_surface(cudaArray_t array);

#ifdef __cplusplus
}
#endif

#endif
