// SPDX-License-Identifier: MIT
/* The corners of arrays. Their elements are floats. */
#include "tools/bench/interfaces/driver.h"

static CUarray new_array(size_t width, size_t height, size_t depth)
{
	CUarray array;

	CHECK(cuArray3DCreate(&array,
			      &(CUDA_ARRAY3D_DESCRIPTOR){ width, height, depth, CU_AD_FORMAT_FLOAT,
							  1, CUDA_ARRAY3D_SURFACE_LDST }));
	return array;
}

static const size_t sizes[CORNER_ARRAYS][3] = {
	[ARRAY_3k] = { 30, 25, 0 },
	[ARRAY_90k] = { 150, 150, 0 },
	[ARRAY_5m] = { 1250, 1000, 0 },
	[ARRAY_volume] = { 125, 100, 100 },
};

static CUarray array_of(struct lane *lane, enum corner_array which)
{
	if (!lane->arrays[which])
		lane->arrays[which] = new_array(sizes[which][0], sizes[which][1], sizes[which][2]);
	return lane->arrays[which];
}

CALL(array)
{
	CHECK(cuArrayDestroy(new_array(500, 350, 0)));
}

CALL(texture)
{
	CUDA_RESOURCE_DESC resource = { .res.array = { array_of(lane, ARRAY_3k) } };
	CUtexObject texture;

	CHECK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){}, NULL));
	CHECK(cuTexObjectDestroy(texture));
}

CALL(surface)
{
	CUDA_RESOURCE_DESC resource = { .res.array = { array_of(lane, ARRAY_3k) } };
	CUsurfObject surface;

	CHECK(cuSurfObjectCreate(&surface, &resource));
	CHECK(cuSurfObjectDestroy(surface));
}

static void copy(struct lane *lane, enum corner_array which, void *memory, bool in)
{
	CUmemorytype type = memory == lane->device[0] ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
	CUDA_MEMCPY3D params = {
		.srcMemoryType = in ? type : CU_MEMORYTYPE_ARRAY,
		.dstMemoryType = in ? CU_MEMORYTYPE_ARRAY : type,
		.WidthInBytes = sizes[which][0] * sizeof(float),
		.Height = sizes[which][1],
		.Depth = sizes[which][2] ?: 1,
	};

	params.srcArray = params.dstArray = array_of(lane, which);
	params.srcHost = params.dstHost = memory;
	params.srcDevice = params.dstDevice = (CUdeviceptr)memory;
	params.srcPitch = params.dstPitch = params.WidthInBytes;
	params.srcHeight = params.dstHeight = params.Height;
	CHECK(cuMemcpy3DAsync(&params, lane->streams[0]));
	api.wait(lane->streams[0]);
}

#define COPY(name, size, memory, in)                        \
	CALL(array_##name##_##size)                         \
	{                                                   \
		copy(lane, ARRAY_##size, lane->memory, in); \
	}
#define COPIES(name, memory, in)    \
	COPY(name, 3k, memory, in)  \
	COPY(name, 90k, memory, in) \
	COPY(name, 5m, memory, in)  \
	COPY(name, volume, memory, in)

COPIES(in_pageable, host[false], true)
COPIES(in_pinned, host[true], true)
COPIES(out_pageable, host[false], false)
COPIES(out_pinned, host[true], false)
COPIES(within, device[0], true)
