// SPDX-License-Identifier: MIT
/* Two- and three-dimensional copies and fills. */
#include "libgpu/cuda/driver/array.h"

/* One end of a CUDA_MEMCPY3D. */
struct end {
	CUmemorytype type;
	const void *host;
	CUdeviceptr device;
	CUarray array;
	size_t x, y, z, pitch, height;
};

#define END(params, side)                                                                        \
	((struct end){ (params)->side##MemoryType, (params)->side##Host, (params)->side##Device, \
		       (params)->side##Array, (params)->side##XInBytes, (params)->side##Y,       \
		       (params)->side##Z, (params)->side##Pitch, (params)->side##Height })

static CUresult end_box(struct end end, gpu_box *box)
{
	u64 base = end.type == CU_MEMORYTYPE_HOST ? (u64)end.host : end.device;

	if (end.type == CU_MEMORYTYPE_ARRAY)
		return array_box(end.array, end.x, end.y, end.z, box);
	if (end.type < CU_MEMORYTYPE_HOST || end.type > CU_MEMORYTYPE_UNIFIED)
		return CUDA_ERROR_INVALID_VALUE;
	*box = (gpu_box){ (void *)(base + (end.z * end.height + end.y) * end.pitch + end.x),
			  end.pitch, end.pitch * end.height };
	return CUDA_SUCCESS;
}

CUresult copy_boxes(const CUDA_MEMCPY3D *params, gpu_box *to, gpu_box *from)
{
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	return end_box(END(params, dst), to) ?: end_box(END(params, src), from);
}

static CUresult copy_3d(CUstream handle, const CUDA_MEMCPY3D *params, unsigned int flags)
{
	gpu_box to, from;

	TRY(copy_boxes(params, &to, &from));
	flags |= params->dstMemoryType == CU_MEMORYTYPE_DEVICE ? COPY_TO_DEVICE : 0;
	flags |= params->srcMemoryType == CU_MEMORYTYPE_DEVICE ? COPY_FROM_DEVICE : 0;
	return copy_in_stream(handle, &to, &from,
			      (gpu_extent){ params->WidthInBytes, params->Height, params->Depth },
			      flags);
}

#define SAME(name) .name = params->name
#define SAME_END(side)                                                                      \
	SAME(side##MemoryType), SAME(side##Host), SAME(side##Device), SAME(side##XInBytes), \
		SAME(side##Y), SAME(side##Array), SAME(side##Pitch)

static CUresult copy_2d(CUstream handle, const CUDA_MEMCPY2D *params, unsigned int flags)
{
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	return copy_3d(handle,
		       &(CUDA_MEMCPY3D){ SAME_END(src), SAME_END(dst), SAME(WidthInBytes),
					 SAME(Height), .Depth = 1 },
		       flags);
}

DRIVER_TWINS(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *params),
	     copy_2d(default_stream, params, 0))
DRIVER_TWINS(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *params),
	     copy_2d(default_stream, params, 0))
DRIVER_TWINS(cuMemcpy2DAsync_v2, _ptsz, (const CUDA_MEMCPY2D *params, CUstream stream),
	     copy_2d(or_default(stream), params, COPY_ASYNC))
DRIVER_TWINS(cuMemcpy3D_v2, _ptds, (const CUDA_MEMCPY3D *params),
	     copy_3d(default_stream, params, 0))
DRIVER_TWINS(cuMemcpy3DAsync_v2, _ptsz, (const CUDA_MEMCPY3D *params, CUstream stream),
	     copy_3d(or_default(stream), params, COPY_ASYNC))

static_assert(sizeof(CUDA_MEMCPY3D_PEER) == sizeof(CUDA_MEMCPY3D), "contexts fill reserved fields");

static CUresult check_end(CUmemorytype type, CUcontext context)
{
	return type == CU_MEMORYTYPE_ARRAY || !context ? CUDA_SUCCESS : context_check(context);
}

/* A pointer tells its own context. */
static CUresult copy_peer(CUstream handle, const CUDA_MEMCPY3D_PEER *params, unsigned int flags)
{
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(check_end(params->srcMemoryType, params->srcContext));
	TRY(check_end(params->dstMemoryType, params->dstContext));
	return copy_3d(handle, (const CUDA_MEMCPY3D *)params, flags);
}

DRIVER_TWINS(cuMemcpy3DPeer, _ptds, (const CUDA_MEMCPY3D_PEER *params),
	     copy_peer(default_stream, params, 0))
DRIVER_TWINS(cuMemcpy3DPeerAsync, _ptsz, (const CUDA_MEMCPY3D_PEER *params, CUstream stream),
	     copy_peer(or_default(stream), params, COPY_ASYNC))

static CUresult fill_2d(CUstream handle, CUdeviceptr to, size_t pitch, u32 value,
			unsigned int width, size_t count, size_t rows, unsigned int flags)
{
	return heddle_fill(handle, &(gpu_box){ (void *)to, pitch, 0 }, value, width,
			   (gpu_extent){ count, rows, 1 }, flags);
}

#define FILL_2D(name, type)                                                                   \
	DRIVER_TWINS(name##_v2, _ptds,                                                        \
		     (CUdeviceptr to, size_t pitch, type value, size_t count, size_t rows),   \
		     fill_2d(default_stream, to, pitch, value, sizeof(type), count, rows, 0)) \
	DRIVER_TWINS(name##Async, _ptsz,                                                      \
		     (CUdeviceptr to, size_t pitch, type value, size_t count, size_t rows,    \
		      CUstream stream),                                                       \
		     fill_2d(or_default(stream), to, pitch, value, sizeof(type), count, rows, \
			     COPY_ASYNC))

FILL_2D(cuMemsetD2D8, u8)
FILL_2D(cuMemsetD2D16, u16)
FILL_2D(cuMemsetD2D32, u32)
