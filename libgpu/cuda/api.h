/* SPDX-License-Identifier: MIT */
/*
 * What the two CUDA libraries share.
 *
 * libcuda translates the driver API to libgpu. A CUstream is a gpu_stream, a CUevent a gpu_event,
 * a CUmodule a gpu_module and a CUfunction a gpu_kernel, so libgpu checks those handles.
 * libcudart is a client of libcuda: of its public calls, and of the heddle_ ones below.
 * The two APIs give the same number to the same error, flag and attribute.
 */
#ifndef LIBGPU_CUDA_API_H
#define LIBGPU_CUDA_API_H

#include <gpu/graph.h>

#include "libgpu/cuda/unsupported.h"
#include "libgpu/util/util.h"

#pragma GCC visibility push(default)

/* Makes the toolkit declare each symbol, not only the newest version of each call. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cudaProfiler.h>
#include <cuda_runtime_api.h>
/* Last, since libcudart.so.12 takes this one from CUDA 13 and the types in it from 12. */
#include <cuda_profiler_api.h>

/* The code for an error of libgpu's. Prints the cause if the code cannot tell it. */
CUresult heddle_error(gpu_status status);
/* What cuGetErrorString() and cudaGetErrorString() say of a code that Heddle returns, or NULL. */
const char *heddle_error_string(int code);

/* Make a device's primary context active and current. All calls hold one reference together. */
CUresult heddle_use_primary(CUdevice device);
/* The current context's device, even if that has been destroyed, or -1 if there is none. */
CUdevice heddle_current_device(bool *is_primary);

/* Set @pointer to @address until the current context ends. With 0, forget @pointer. */
CUresult heddle_point(CUdeviceptr *pointer, CUdeviceptr address);

enum heddle_copy_flags {
	COPY_TO_DEVICE = 1 << 0, /* the caller says so, so pageable memory there is an error */
	COPY_FROM_DEVICE = 1 << 1,
	COPY_ASYNC = 1 << 2,
};

CUresult heddle_copy(CUstream handle, void *to, const void *from, size_t size, unsigned int flags);

/* A pointer, or a place in an array from which bytes run on from row to row. */
struct heddle_span {
	const void *base;
	bool is_array;
	size_t x, y;
};

CUresult heddle_copy_spans(CUstream handle, struct heddle_span to, struct heddle_span from,
			   size_t size, unsigned int flags);

/* Here the extent's width counts elements of @width bytes. */
CUresult heddle_fill(CUstream handle, const gpu_box *to, u32 value, unsigned int width,
		     gpu_extent extent, unsigned int flags);

CUresult heddle_function_attributes(CUfunction function, int values[CU_FUNC_ATTRIBUTE_MAX]);

/* Has the runtime's codes for a bad shape and a bad kernel, which the driver API lacks. */
cudaError_t heddle_launch(CUstream handle, gpu_kernel *kernel, const gpu_shape *shape, void **args,
			  void **extra);
cudaError_t heddle_launch_config(CUstream default_stream, const CUlaunchConfig *config,
				 CUfunction function, void **args, void **extra);

#pragma GCC visibility pop

/* A library that dlopen() loads gets little room of this kind, so these variables stay small. */
#define __fast_thread thread_local __attribute__((tls_model("initial-exec")))

/*
 * Define a call that uses the default stream, and its twin for programs that were compiled with
 * per-thread default streams. In @result, default_stream is the handle of one or the other.
 */
#define DEFINE_TWINS(type, name, suffix, params, result)              \
	type name params                                              \
	{                                                             \
		CUstream const default_stream = CU_STREAM_LEGACY;     \
		return result;                                        \
	}                                                             \
	type name##suffix params                                      \
	{                                                             \
		CUstream const default_stream = CU_STREAM_PER_THREAD; \
		return result;                                        \
	}

#define or_default(stream) ((stream) ?: default_stream)

#endif
