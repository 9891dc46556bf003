// SPDX-License-Identifier: MIT
/* Copies to and from arrays in one and two dimensions. These count bytes. */
#include "libgpu/cuda/runtime/array.h"

#define ARRAY(name) ((struct heddle_span){ name, true, name##_x, name##_y })
#define MEMORY(name) ((struct heddle_span){ name, false, 0, 0 })

static CUresult check_kind(struct heddle_span to, struct heddle_span from, enum cudaMemcpyKind kind)
{
	if (kind >= ARRAY_SIZE(copy_directions) ||
	    (to.is_array && copy_directions[kind].to == CU_MEMORYTYPE_HOST) ||
	    (from.is_array && copy_directions[kind].from == CU_MEMORYTYPE_HOST))
		return (CUresult)cudaErrorInvalidMemcpyDirection;
	return CUDA_SUCCESS;
}

static CUresult copy_run(CUstream stream, struct heddle_span to, struct heddle_span from,
			 size_t size, enum cudaMemcpyKind kind, unsigned int flags)
{
	if (kind == cudaMemcpyDeviceToDevice)
		flags |= COPY_TO_DEVICE | COPY_FROM_DEVICE;
	return check_kind(to, from, kind) ?: heddle_copy_spans(stream, to, from, size, flags);
}

#define END(side, span, type)                                                                      \
	.side##MemoryType = (span).is_array ? CU_MEMORYTYPE_ARRAY : (type),                        \
	.side##Array = (CUarray)(span).base, .side##Host = (void *)(span).base,                    \
	.side##Device = (CUdeviceptr)(span).base, .side##XInBytes = (span).x, .side##Y = (span).y, \
	.side##Pitch = pitch

/* The @pitch is of the end that is no array. */
static CUresult copy_rows(CUstream stream, struct heddle_span to, struct heddle_span from,
			  size_t pitch, size_t width, size_t rows, enum cudaMemcpyKind kind,
			  bool async)
{
	CUresult result = check_kind(to, from, kind);
	CUDA_MEMCPY2D copy;

	if (result)
		return result;
	if (rows > 1 && width > pitch)
		return (CUresult)cudaErrorInvalidPitchValue;
	copy = (CUDA_MEMCPY2D){ END(src, from, copy_directions[kind].from),
				END(dst, to, copy_directions[kind].to), .WidthInBytes = width,
				.Height = rows };
	if (async)
		return cuMemcpy2DAsync_v2(&copy, stream);
	return stream == CU_STREAM_LEGACY ? cuMemcpy2D_v2(&copy) : cuMemcpy2D_v2_ptds(&copy);
}

#define TO_ARRAY cudaArray_t to, size_t to_x, size_t to_y
#define FROM_ARRAY cudaArray_const_t from, size_t from_x, size_t from_y
#define RUN size_t size, enum cudaMemcpyKind kind
#define ROWS size_t width, size_t rows, enum cudaMemcpyKind kind

FORWARD_TWINS(cudaMemcpyToArray, _ptds, (TO_ARRAY, const void *from, RUN),
	      copy_run(default_stream, ARRAY(to), MEMORY(from), size, kind, 0))
FORWARD_TWINS(cudaMemcpyFromArray, _ptds, (void *to, FROM_ARRAY, RUN),
	      copy_run(default_stream, MEMORY(to), ARRAY(from), size, kind, 0))
FORWARD_TWINS(cudaMemcpyArrayToArray, _ptds, (TO_ARRAY, FROM_ARRAY, RUN),
	      copy_run(default_stream, ARRAY(to), ARRAY(from), size, kind, 0))
FORWARD_TWINS(cudaMemcpyToArrayAsync, _ptsz, (TO_ARRAY, const void *from, RUN, cudaStream_t stream),
	      copy_run(or_default(stream), ARRAY(to), MEMORY(from), size, kind, COPY_ASYNC))
FORWARD_TWINS(cudaMemcpyFromArrayAsync, _ptsz, (void *to, FROM_ARRAY, RUN, cudaStream_t stream),
	      copy_run(or_default(stream), MEMORY(to), ARRAY(from), size, kind, COPY_ASYNC))

FORWARD_TWINS(cudaMemcpy2DToArray, _ptds, (TO_ARRAY, const void *from, size_t pitch, ROWS),
	      copy_rows(default_stream, ARRAY(to), MEMORY(from), pitch, width, rows, kind, false))
FORWARD_TWINS(cudaMemcpy2DFromArray, _ptds, (void *to, size_t pitch, FROM_ARRAY, ROWS),
	      copy_rows(default_stream, MEMORY(to), ARRAY(from), pitch, width, rows, kind, false))
FORWARD_TWINS(cudaMemcpy2DArrayToArray, _ptds, (TO_ARRAY, FROM_ARRAY, ROWS),
	      copy_rows(default_stream, ARRAY(to), ARRAY(from), width, width, rows, kind, false))
FORWARD_TWINS(cudaMemcpy2DToArrayAsync, _ptsz,
	      (TO_ARRAY, const void *from, size_t pitch, ROWS, cudaStream_t stream),
	      copy_rows(or_default(stream), ARRAY(to), MEMORY(from), pitch, width, rows, kind,
			true))
FORWARD_TWINS(cudaMemcpy2DFromArrayAsync, _ptsz,
	      (void *to, size_t pitch, FROM_ARRAY, ROWS, cudaStream_t stream),
	      copy_rows(or_default(stream), MEMORY(to), ARRAY(from), pitch, width, rows, kind,
			true))
