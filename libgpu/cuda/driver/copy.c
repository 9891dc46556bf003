// SPDX-License-Identifier: MIT
/*
 * Copies and fills. libgpu orders them in a stream; this file adds the waits that CUDA promises:
 *
 *	                      synchronous call                 asynchronous call
 *	device to device      none                             none
 *	pageable to device    for earlier work                 none
 *	pinned to device      for the copy                     none
 *	device to host        for the copy                     none, or the copy if pageable
 *	host to host          for the copy                     for the copy
 *	fill                  for the fill, in host memory     none
 */
#include "libgpu/cuda/driver/array.h"

/*
 * Many programs use a synchronous upload at once from a non-blocking stream. CUDA does not promise
 * that it has landed, but little of it is ever still on its way. So larger ones are waited for.
 */
#define MAX_UPLOAD_IN_FLIGHT (64 * KiB)

enum place {
	PAGEABLE,
	PINNED,
	MANAGED,
	DEVICE,
};

/* Only device memory has an @owner. */
static enum place place_of(const void *pointer, gpu_context **owner)
{
	gpu_memory_info info;

	*owner = NULL;
	if (gpu_memory_describe(pointer, &info))
		return PAGEABLE;
	if (info.kind != GPU_MEMORY_DEVICE)
		return info.kind == GPU_MEMORY_MANAGED ? MANAGED : PINNED;
	*owner = info.context;
	return DEVICE;
}

/* A copy in the legacy stream also follows the legacy stream of each device that it touches. */
static CUresult follow_owner(CUstream handle, gpu_context *owner)
{
	if (!owner || handle != CU_STREAM_LEGACY || owner == current_context->gpu)
		return CUDA_SUCCESS;
	return result_of(gpu_stream_wait(gpu_context_stream(owner)));
}

static enum place place_of_box(const gpu_box *box, gpu_context **owner, bool *any_array)
{
	gpu_array *array = gpu_box_array(box, NULL);
	gpu_array_info info;

	if (!array)
		return place_of(box->pointer, owner);
	*owner = gpu_array_describe(array, &info) ? NULL : info.context;
	*any_array = true;
	return DEVICE;
}

CUresult copy_in_stream(CUstream handle, const gpu_box *to_box, const gpu_box *from_box,
			gpu_extent extent, unsigned int flags)
{
	void *to = to_box->pointer, *from = from_box->pointer;
	size_t size = extent.width * extent.rows * extent.planes;
	gpu_context *to_owner, *from_owner;
	enum place target, source;
	gpu_stream *stream;
	bool wait, any_array = false;

	TRY(stream_get(handle, &stream));
	if (!extent.width || !extent.rows || !extent.planes)
		return CUDA_SUCCESS;
	target = place_of_box(to_box, &to_owner, &any_array);
	source = place_of_box(from_box, &from_owner, &any_array);
	if (!to || !from || (flags & COPY_TO_DEVICE && target == PAGEABLE) ||
	    (flags & COPY_FROM_DEVICE && source == PAGEABLE))
		return CUDA_ERROR_INVALID_VALUE;
	TRY(follow_owner(handle, to_owner) ?: follow_owner(handle, from_owner));

	if (flags & COPY_ASYNC) {
		wait = target <= PINNED && source <= PINNED && !stream_is_captured(stream);
	} else if (target == DEVICE && source == PAGEABLE && size <= MAX_UPLOAD_IN_FLIGHT) {
		TRY(result_of(gpu_stream_wait(stream)));
		wait = false;
	} else {
		wait = target != DEVICE || source != DEVICE;
	}
	/* libgpu's ranges must not overlap, and programs do copy a buffer onto itself. */
	if (extent.rows > 1 || extent.planes > 1 || any_array)
		TRY(result_of(gpu_copy_box(stream, to_box, from_box, extent)));
	else if (to != from)
		TRY(result_of(gpu_copy(stream, to, from, size)));
	return wait ? result_of(gpu_stream_wait(stream)) : CUDA_SUCCESS;
}

CUresult heddle_copy(CUstream handle, void *to, const void *from, size_t size, unsigned int flags)
{
	return copy_in_stream(handle, &(gpu_box){ .pointer = to },
			      &(gpu_box){ .pointer = (void *)from }, (gpu_extent){ size, 1, 1 },
			      flags);
}

#define COPY(name, version, to_type, from_type, flags)                                         \
	DRIVER_TWINS(name##version, _ptds, (to_type to, from_type from, size_t size),          \
		     heddle_copy(default_stream, (void *)to, (const void *)from, size, flags)) \
	DRIVER_TWINS(name##Async##version, _ptsz,                                              \
		     (to_type to, from_type from, size_t size, CUstream stream),               \
		     heddle_copy(or_default(stream), (void *)to, (const void *)from, size,     \
				 (flags) | COPY_ASYNC))

COPY(cuMemcpy, , CUdeviceptr, CUdeviceptr, 0)
COPY(cuMemcpyHtoD, _v2, CUdeviceptr, const void *, COPY_TO_DEVICE)
COPY(cuMemcpyDtoH, _v2, void *, CUdeviceptr, COPY_FROM_DEVICE)
COPY(cuMemcpyDtoD, _v2, CUdeviceptr, CUdeviceptr, COPY_TO_DEVICE | COPY_FROM_DEVICE)

/* A pointer tells its own context. */
static CUresult copy_peer(CUstream handle, CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
			  CUcontext from_context, size_t size, unsigned int flags)
{
	TRY(context_check(to_context) ?: context_check(from_context));
	return heddle_copy(handle, (void *)to, (const void *)from, size,
			   flags | COPY_TO_DEVICE | COPY_FROM_DEVICE);
}

DRIVER_TWINS(cuMemcpyPeer, _ptds,
	     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
	      size_t size),
	     copy_peer(default_stream, to, to_context, from, from_context, size, 0))
DRIVER_TWINS(cuMemcpyPeerAsync, _ptsz,
	     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
	      size_t size, CUstream stream),
	     copy_peer(or_default(stream), to, to_context, from, from_context, size, COPY_ASYNC))

CUresult heddle_fill(CUstream handle, const gpu_box *to, u32 value, unsigned int width,
		     gpu_extent extent, unsigned int flags)
{
	gpu_context *owner;
	gpu_stream *stream;

	TRY(stream_get(handle, &stream));
	if (!extent.width || !extent.rows || !extent.planes)
		return CUDA_SUCCESS;
	if (extent.rows == 1 && extent.planes == 1)
		TRY(result_of(gpu_fill(stream, to->pointer, value, width, extent.width)));
	else if (__builtin_mul_overflow(extent.width, width, &extent.width))
		return CUDA_ERROR_INVALID_VALUE;
	else
		TRY(result_of(gpu_fill_box(stream, to, value, width, extent)));
	if (!(flags & COPY_ASYNC) && place_of(to->pointer, &owner) != DEVICE)
		return result_of(gpu_stream_wait(stream));
	return CUDA_SUCCESS;
}

static CUresult fill(CUstream handle, CUdeviceptr to, u32 value, unsigned int width, size_t count,
		     unsigned int flags)
{
	return heddle_fill(handle, &(gpu_box){ .pointer = (void *)to }, value, width,
			   (gpu_extent){ count, 1, 1 }, flags);
}

#define FILL(name, type)                                                           \
	DRIVER_TWINS(name##_v2, _ptds, (CUdeviceptr to, type value, size_t count), \
		     fill(default_stream, to, value, sizeof(type), count, 0))      \
	DRIVER_TWINS(name##Async, _ptsz,                                           \
		     (CUdeviceptr to, type value, size_t count, CUstream stream),  \
		     fill(or_default(stream), to, value, sizeof(type), count, COPY_ASYNC))

FILL(cuMemsetD8, u8)
FILL(cuMemsetD16, u16)
FILL(cuMemsetD32, u32)
