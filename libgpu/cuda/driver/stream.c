// SPDX-License-Identifier: MIT
/* Streams and host functions. */
#include <stdlib.h>

#include "libgpu/cuda/driver/driver.h"

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned int flags, int priority)
{
	CUcontext context;

	TRY(context_get(&context));
	if (!stream || flags & ~CU_STREAM_NON_BLOCKING)
		return CUDA_ERROR_INVALID_VALUE;
	flags = GPU_STREAM_PRIORITY(stream_priority(priority)) |
		(flags ? 0 : GPU_STREAM_JOINS_DEFAULT);
	return result_of(gpu_stream_create(context->gpu, flags, (gpu_stream **)stream));
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags)
{
	return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
	return result_of(gpu_stream_destroy((gpu_stream *)stream));
}
OLDER_NAME(cuStreamDestroy, cuStreamDestroy_v2);

static CUresult on_stream(CUstream handle, gpu_status (*call)(gpu_stream *stream))
{
	gpu_stream *stream;

	return stream_get(handle, &stream) ?: result_of(gpu_capture_guard(NULL) ?: call(stream));
}

DRIVER_TWINS(cuStreamSynchronize, _ptsz, (CUstream stream),
	     on_stream(or_default(stream), gpu_stream_wait))
DRIVER_TWINS(cuStreamQuery, _ptsz, (CUstream stream),
	     on_stream(or_default(stream), gpu_stream_query))

struct description {
	CUcontext context;
	unsigned int flags;
	int priority;
	u64 id;
};

static CUresult describe(CUstream handle, struct description *description)
{
	gpu_stream_info info;
	gpu_stream *stream;
	CUcontext context;
	bool blocking;

	TRY(stream_get(handle, &stream) ?: result_of(gpu_stream_describe(stream, &info)));
	context = context_of(info.context);
	if (!context)
		return CUDA_ERROR_INVALID_HANDLE;
	blocking = info.flags & GPU_STREAM_JOINS_DEFAULT || stream == context->stream;
	*description = (struct description){
		.context = context,
		.flags = blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING,
		.priority = -(int)GPU_STREAM_PRIORITY_OF(info.flags),
		.id = info.id,
	};
	return CUDA_SUCCESS;
}

#define PROPERTY(name, type, value)                                \
	static CUresult get_##name(CUstream handle, type *to)      \
	{                                                          \
		struct description it;                             \
		return describe(handle, &it) ?: answer(to, value); \
	}                                                          \
	DRIVER_TWINS(name, _ptsz, (CUstream stream, type * to), get_##name(or_default(stream), to))

PROPERTY(cuStreamGetCtx, CUcontext, it.context)
PROPERTY(cuStreamGetDevice, CUdevice, it.context->device)
PROPERTY(cuStreamGetFlags, unsigned int, it.flags)
PROPERTY(cuStreamGetId, unsigned long long, it.id)
PROPERTY(cuStreamGetPriority, int, it.priority)

static CUresult get_contexts(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
	if (green)
		*green = NULL;
	return cuStreamGetCtx(handle, context);
}

DRIVER_TWINS(cuStreamGetCtx_v2, _ptsz, (CUstream stream, CUcontext *context, CUgreenCtx *green),
	     get_contexts(or_default(stream), context, green))

/* A callback learns of a fault, and cannot be captured. */
struct callback {
	CUstreamCallback function;
	CUstream stream;
	void *data;
};

static void run_callback(gpu_status status, void *data)
{
	struct callback *callback = data;

	callback->function(callback->stream, error_code(status), callback->data);
	free(callback);
}

static CUresult add_callback(CUstream handle, struct callback callback, unsigned int flags)
{
	struct callback *copy;
	gpu_stream *stream;
	gpu_status status;

	TRY(stream_get(handle, &stream));
	if (flags || !callback.function)
		return CUDA_ERROR_INVALID_VALUE;
	copy = malloc(sizeof(*copy));
	if (!copy)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*copy = callback;
	status = gpu_stream_call(stream, run_callback, copy);
	if (status)
		free(copy);
	return result_of(status);
}

static CUresult add_function(CUstream handle, CUhostFn function, void *data)
{
	const gpu_work work = { GPU_WORK_CALL, .call = { function, data } };
	gpu_stream *stream;

	return stream_get(handle, &stream) ?: result_of(gpu_stream_add(stream, &work));
}

DRIVER_TWINS(cuStreamAddCallback, _ptsz,
	     (CUstream stream, CUstreamCallback function, void *data, unsigned int flags),
	     add_callback(or_default(stream), (struct callback){ function, stream, data }, flags))
DRIVER_TWINS(cuLaunchHostFunc, _ptsz, (CUstream stream, CUhostFn function, void *data),
	     add_function(or_default(stream), function, data))
