/* SPDX-License-Identifier: MIT */
/*
 * What a kernel is given for an image and for a sampler. The builtins include this too.
 *
 * The hardware ties a texture to its sampler, and OpenCL chooses the sampler at each read. So an
 * image has a texture for every sampler that there can be, and a sampler is an index among them.
 * An image of one dimension is one row of a plane, and an array of them has a row for each.
 */
#ifndef LIBGPU_OPENCL_IMAGE_WORD_H
#define LIBGPU_OPENCL_IMAGE_WORD_H

/* Each field is its lowest bit, and ends where the next begins. */
enum image_field {
	IMAGE_TEXTURES = 0,
	IMAGE_SURFACE = 20,
	IMAGE_ORDER = 40, /* less CL_R */
	IMAGE_TYPE = 45, /* less CL_SNORM_INT8 */
	IMAGE_LAYERS = 50,
};

/*
 * X(order, channels, the component that each channel holds, the source of each component).
 * Sources are numbers of channels, or Z for zero and O for one.
 */
#define IMAGE_ORDERS(X)                             \
	X(R, 1, (0, 0, 0, 0), (0, Z, Z, O))         \
	X(A, 1, (3, 0, 0, 0), (Z, Z, Z, 0))         \
	X(RG, 2, (0, 1, 0, 0), (0, 1, Z, O))        \
	X(RA, 2, (0, 3, 0, 0), (0, Z, Z, 1))        \
	X(RGBA, 4, (0, 1, 2, 3), (0, 1, 2, 3))      \
	X(BGRA, 4, (2, 1, 0, 3), (2, 1, 0, 3))      \
	X(ARGB, 4, (3, 0, 1, 2), (1, 2, 3, 0))      \
	X(ABGR, 4, (3, 2, 1, 0), (3, 2, 1, 0))      \
	X(INTENSITY, 1, (0, 0, 0, 0), (0, 0, 0, 0)) \
	X(LUMINANCE, 1, (0, 0, 0, 0), (0, 0, 0, O)) \
	X(sRGBA, 4, (0, 1, 2, 3), (0, 1, 2, 3))     \
	X(sBGRA, 4, (2, 1, 0, 3), (2, 1, 0, 3))

/* X(type, kind of channel, bits) */
#define IMAGE_TYPES(X)              \
	X(SNORM_INT8, SNORM, 8)     \
	X(SNORM_INT16, SNORM, 16)   \
	X(UNORM_INT8, UNORM, 8)     \
	X(UNORM_INT16, UNORM, 16)   \
	X(SIGNED_INT8, SINT, 8)     \
	X(SIGNED_INT16, SINT, 16)   \
	X(SIGNED_INT32, SINT, 32)   \
	X(UNSIGNED_INT8, UINT, 8)   \
	X(UNSIGNED_INT16, UINT, 16) \
	X(UNSIGNED_INT32, UINT, 32) \
	X(HALF_FLOAT, FLOAT, 16)    \
	X(FLOAT, FLOAT, 32)

/* Without normalized coordinates, there are only the first two edges. */
enum {
	SAMPLER_LINEAR = 1,
	SAMPLER_EDGE = 2, /* times a gpu_edge */
	SAMPLER_NORMALIZED = 4,
	SAMPLERS = 12,
};

/* @addressing counts from the mode called "none", as the API and the language both do. */
static inline unsigned int sampler_index(bool normalized, unsigned int addressing, bool linear)
{
	unsigned int edge =
		addressing && (normalized || addressing <= 2) ? (addressing - 1) % 4 : 0;

	return normalized * SAMPLER_NORMALIZED + edge * SAMPLER_EDGE + linear * SAMPLER_LINEAR;
}

#endif
