// SPDX-License-Identifier: MIT
/* Two- and three-dimensional allocations, copies and fills. */
#include "libgpu/cuda/runtime/array.h"

const struct copy_direction copy_directions[cudaMemcpyDefault + 1] = {
	[cudaMemcpyHostToHost] = { CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST },
	[cudaMemcpyHostToDevice] = { CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE },
	[cudaMemcpyDeviceToHost] = { CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST },
	[cudaMemcpyDeviceToDevice] = { CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE },
	[cudaMemcpyDefault] = { CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED },
};

#define COPY_END(side, type)                                                                     \
	.side##MemoryType = params->side##Array ? CU_MEMORYTYPE_ARRAY : (type),                  \
	.side##Host = params->side##Ptr.ptr, .side##Device = (CUdeviceptr)params->side##Ptr.ptr, \
	.side##XInBytes = params->side##Pos.x, .side##Y = params->side##Pos.y,                   \
	.side##Z = params->side##Pos.z, .side##Pitch = params->side##Ptr.pitch,                  \
	.side##Height = params->side##Ptr.ysize, .side##Array = (CUarray)params->side##Array

CUresult copy_for_driver(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *to)
{
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	if (params->kind >= ARRAY_SIZE(copy_directions))
		return (CUresult)cudaErrorInvalidMemcpyDirection;
	*to = (CUDA_MEMCPY3D){
		COPY_END(src, copy_directions[params->kind].from),
		COPY_END(dst, copy_directions[params->kind].to),
		.WidthInBytes = params->extent.width,
		.Height = params->extent.height,
		.Depth = params->extent.depth,
	};
	return array_count_bytes(to);
}

static CUresult copy_3d(CUstream stream, const struct cudaMemcpy3DParms *params, bool async)
{
	CUDA_MEMCPY3D copy;
	CUresult result = copy_for_driver(params, &copy);

	if (result)
		return result;
	if (copy.Height > 1 && ((!copy.srcArray && copy.WidthInBytes > copy.srcPitch) ||
				(!copy.dstArray && copy.WidthInBytes > copy.dstPitch)))
		return (CUresult)cudaErrorInvalidPitchValue;
	if (async)
		return cuMemcpy3DAsync_v2(&copy, stream);
	return stream == CU_STREAM_LEGACY ? cuMemcpy3D_v2(&copy) : cuMemcpy3D_v2_ptds(&copy);
}

static CUresult copy_2d(CUstream stream, void *to, size_t to_pitch, const void *from,
			size_t from_pitch, size_t width, size_t rows, enum cudaMemcpyKind kind,
			bool async)
{
	struct cudaMemcpy3DParms params = { .srcPtr = { (void *)from, from_pitch, width, rows },
					    .dstPtr = { to, to_pitch, width, rows },
					    .extent = { width, rows, 1 },
					    .kind = kind };

	return copy_3d(stream, &params, async);
}

#define COPY_2D_PARAMS                                                                             \
	void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t rows, \
		enum cudaMemcpyKind kind

FORWARD_TWINS(cudaMemcpy2D, _ptds, (COPY_2D_PARAMS),
	      copy_2d(default_stream, to, to_pitch, from, from_pitch, width, rows, kind, false))
FORWARD_TWINS(cudaMemcpy2DAsync, _ptsz, (COPY_2D_PARAMS, cudaStream_t stream),
	      copy_2d(or_default(stream), to, to_pitch, from, from_pitch, width, rows, kind, true))
FORWARD_TWINS(cudaMemcpy3D, _ptds, (const struct cudaMemcpy3DParms *params),
	      copy_3d(default_stream, params, false))
FORWARD_TWINS(cudaMemcpy3DAsync, _ptsz,
	      (const struct cudaMemcpy3DParms *params, cudaStream_t stream),
	      copy_3d(or_default(stream), params, true))

#define SAME_END(side)                                                      \
	.side##Array = params->side##Array, .side##Pos = params->side##Pos, \
	.side##Ptr = params->side##Ptr

/* A pointer tells its own device. */
static CUresult copy_peer(CUstream stream, const struct cudaMemcpy3DPeerParms *params, bool async)
{
	CUdevice device;

	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	return cuDeviceGet(&device, params->srcDevice)	       ?:
		       cuDeviceGet(&device, params->dstDevice) ?:
		       copy_3d(stream,
			       &(struct cudaMemcpy3DParms){ SAME_END(src), SAME_END(dst),
							    .extent = params->extent,
							    .kind = cudaMemcpyDeviceToDevice },
			       async);
}

FORWARD_TWINS(cudaMemcpy3DPeer, _ptds, (const struct cudaMemcpy3DPeerParms *params),
	      copy_peer(default_stream, params, false))
FORWARD_TWINS(cudaMemcpy3DPeerAsync, _ptsz,
	      (const struct cudaMemcpy3DPeerParms *params, cudaStream_t stream),
	      copy_peer(or_default(stream), params, true))

static CUresult fill_3d(CUstream stream, struct cudaPitchedPtr to, int value,
			struct cudaExtent extent, unsigned int flags)
{
	return heddle_fill(stream, &(gpu_box){ to.ptr, to.pitch, to.pitch * to.ysize }, value, 1,
			   (gpu_extent){ extent.width, extent.height, extent.depth }, flags);
}

static CUresult fill_2d(CUstream stream, void *to, size_t pitch, int value, size_t width,
			size_t rows, unsigned int flags)
{
	return heddle_fill(stream, &(gpu_box){ to, pitch, 0 }, value, 1,
			   (gpu_extent){ width, rows, 1 }, flags);
}

FORWARD_TWINS(cudaMemset2D, _ptds, (void *to, size_t pitch, int value, size_t width, size_t rows),
	      fill_2d(default_stream, to, pitch, value, width, rows, 0))
FORWARD_TWINS(cudaMemset2DAsync, _ptsz,
	      (void *to, size_t pitch, int value, size_t width, size_t rows, cudaStream_t stream),
	      fill_2d(or_default(stream), to, pitch, value, width, rows, COPY_ASYNC))
FORWARD_TWINS(cudaMemset3D, _ptds, (struct cudaPitchedPtr to, int value, struct cudaExtent extent),
	      fill_3d(default_stream, to, value, extent, 0))
FORWARD_TWINS(cudaMemset3DAsync, _ptsz,
	      (struct cudaPitchedPtr to, int value, struct cudaExtent extent, cudaStream_t stream),
	      fill_3d(or_default(stream), to, value, extent, COPY_ASYNC))

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent)
{
	size_t rows;

	if (!result)
		return set_error(cudaErrorInvalidValue);
	if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
		return set_error(cudaErrorMemoryAllocation);
	result->xsize = extent.width;
	result->ysize = extent.height;
	return cudaMallocPitch(&result->ptr, &result->pitch, extent.width, rows);
}
