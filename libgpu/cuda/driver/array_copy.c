// SPDX-License-Identifier: MIT
/* Arrays as the ends of copies. Those in two and three dimensions are in box.c. */
#include "libgpu/cuda/driver/array.h"

CUresult array_box(CUarray array, size_t x, size_t y, size_t z, gpu_box *box)
{
	gpu_array_info info;

	TRY(array ? array_describe(array, false, &info) : CUDA_ERROR_INVALID_VALUE);
	return result_of(gpu_array_box((gpu_array *)array, x, y, z, box));
}

#define RESTORE(params, side, box)                                                           \
	do {                                                                                 \
		size_t origin[3];                                                            \
                                                                                             \
		(params)->side##Array = (CUarray)gpu_box_array(box, origin);                 \
		if (!(params)->side##Array)                                                  \
			break;                                                               \
		(params)->side##MemoryType = CU_MEMORYTYPE_ARRAY;                            \
		(params)->side##XInBytes = origin[0];                                        \
		(params)->side##Y = origin[1];                                               \
		(params)->side##Z = origin[2];                                               \
		(params)->side##Host = NULL;                                                 \
		(params)->side##Device = (params)->side##Pitch = (params)->side##Height = 0; \
	} while (0)

void array_restore_params(const gpu_box *to, const gpu_box *from, CUDA_MEMCPY3D *params)
{
	RESTORE(params, dst, to);
	RESTORE(params, src, from);
}

/* The bytes in a row of the end, or 0 if it is not an array. */
static CUresult span_width(const struct heddle_span *span, size_t size, size_t *width)
{
	gpu_array_info info;

	*width = 0;
	if (!span->is_array)
		return CUDA_SUCCESS;
	TRY(span->base ? array_describe(span->base, false, &info) : CUDA_ERROR_INVALID_VALUE);
	*width = info.width * gpu_format_size(info.format);
	if (span->x >= *width || span->y >= (info.height ?: 1) ||
	    !range_fits(span->y * *width + span->x, size, *width * (info.height ?: 1)))
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

/* Limit @piece to what is a box at this end, and then make that box. */
static CUresult span_box(const struct heddle_span *span, size_t width, size_t done,
			 gpu_extent *piece, gpu_box *box)
{
	size_t at = span->y * width + span->x + done;

	if (!width) {
		*box = (gpu_box){ (char *)span->base + done, piece->width, 0 };
		return CUDA_SUCCESS;
	}
	if (at % width || piece->width != width)
		*piece = (gpu_extent){ min_u64(piece->width, width - at % width), 1, 1 };
	return array_box((CUarray)span->base, at % width, at / width, 0, box);
}

CUresult heddle_copy_spans(CUstream handle, struct heddle_span to, struct heddle_span from,
			   size_t size, unsigned int flags)
{
	size_t to_width, from_width, width;

	if (!size)
		return heddle_copy(handle, NULL, NULL, 0, flags);
	TRY(span_width(&to, size, &to_width) ?: span_width(&from, size, &from_width));
	width = to_width ?: from_width ?: size;
	for (size_t done = 0; done < size;) {
		gpu_extent piece = { min_u64(width, size - done), (size - done) / width ?: 1, 1 };
		gpu_box target, source;

		TRY(span_box(&to, to_width, done, &piece, &target) ?:
			    span_box(&from, from_width, done, &piece, &source));
		TRY(copy_in_stream(handle, &target, &source, piece, flags));
		done += piece.width * piece.rows;
	}
	return CUDA_SUCCESS;
}

#define ARRAY(name) ((struct heddle_span){ name, true, name##_offset, 0 })
#define MEMORY(name) ((struct heddle_span){ (const void *)(name), false, 0, 0 })

DRIVER_TWINS(cuMemcpyHtoA_v2, _ptds, (CUarray to, size_t to_offset, const void *from, size_t size),
	     heddle_copy_spans(default_stream, ARRAY(to), MEMORY(from), size, 0))
DRIVER_TWINS(cuMemcpyAtoH_v2, _ptds, (void *to, CUarray from, size_t from_offset, size_t size),
	     heddle_copy_spans(default_stream, MEMORY(to), ARRAY(from), size, 0))
DRIVER_TWINS(cuMemcpyDtoA_v2, _ptds, (CUarray to, size_t to_offset, CUdeviceptr from, size_t size),
	     heddle_copy_spans(default_stream, ARRAY(to), MEMORY(from), size, COPY_FROM_DEVICE))
DRIVER_TWINS(cuMemcpyAtoD_v2, _ptds,
	     (CUdeviceptr to, CUarray from, size_t from_offset, size_t size),
	     heddle_copy_spans(default_stream, MEMORY(to), ARRAY(from), size, COPY_TO_DEVICE))
DRIVER_TWINS(cuMemcpyAtoA_v2, _ptds,
	     (CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size),
	     heddle_copy_spans(default_stream, ARRAY(to), ARRAY(from), size, 0))
DRIVER_TWINS(cuMemcpyHtoAAsync_v2, _ptsz,
	     (CUarray to, size_t to_offset, const void *from, size_t size, CUstream stream),
	     heddle_copy_spans(or_default(stream), ARRAY(to), MEMORY(from), size, COPY_ASYNC))
DRIVER_TWINS(cuMemcpyAtoHAsync_v2, _ptsz,
	     (void *to, CUarray from, size_t from_offset, size_t size, CUstream stream),
	     heddle_copy_spans(or_default(stream), MEMORY(to), ARRAY(from), size, COPY_ASYNC))
