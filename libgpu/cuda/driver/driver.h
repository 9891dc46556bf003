/* SPDX-License-Identifier: MIT */
/* What the files of libcuda share: devices, contexts, and the translation of handles. */
#ifndef LIBGPU_CUDA_DRIVER_DRIVER_H
#define LIBGPU_CUDA_DRIVER_DRIVER_H

#include "libgpu/cuda/api.h"
#include "libgpu/util/env.h"
#include "libgpu/util/tell.h"

enum {
	MAX_DEVICES = 64,
	PITCH_ALIGNMENT = 512,
};

/* A CUcontext. Its memory is never freed, so a stale handle is safe to read. */
struct CUctx_st {
	gpu_context *gpu; /* NULL once it is destroyed, and while a primary one is inactive */
	gpu_stream *stream; /* the legacy default stream */
	u64 id; /* tells apart the contexts that have had this handle */
	CUdevice device;
	unsigned int flags;
	CUfunc_cache cache_config;
	unsigned int references;
	bool runtime_holds; /* one of a primary context's references */
	struct owned_module *modules;
	u64 *pool_use; /* its bytes from each pool, or NULL: under the lock in pool.c */
};

extern __fast_thread CUcontext current_context;
extern bool launch_blocking;

#define DRIVER_TWINS(name, suffix, params, result) \
	DEFINE_TWINS(CUresult, name, suffix, params, result)

/* Export an older version of a call that differs in nothing. */
#define OLDER_NAME(old, new) __typeof__(new) old __attribute__((alias(#new)))

/* Return the error of a step that has left nothing to undo. */
#define TRY(call)                         \
	do {                              \
		CUresult error_ = (call); \
		if (error_)               \
			return error_;    \
	} while (0)

/* Store a call's answer where the caller asked for it. */
#define answer(to, value) ((to) ? (*(to) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

/* As heddle_error(), without printing. */
CUresult error_code(gpu_status status);
/* Add the first line of @cause, and @ending, to the error log. */
void log_error(const char *cause, const char *ending);
/* Says so, and gives the code for it. */
CUresult past_limit(int most, const char *things);

/* Whether a handle, which may be anything, is an element of an array. */
#define is_in_table(handle, table)                                   \
	((uintptr_t)(handle) - (uintptr_t)(table) < sizeof(table) && \
	 ((uintptr_t)(handle) - (uintptr_t)(table)) % sizeof(*(table)) == 0)

CUresult check_initialized(void);
CUresult device_check(CUdevice device);
/* libgpu's index for a valid device. */
unsigned int device_index(CUdevice device);
/* Which of libgpu's @count devices the program sees, in order. Returns how many. */
unsigned int devices_choose(unsigned int count, u8 *indexes);
CUresult device_describe(CUdevice device, const gpu_device_info **info);

/* Whether @context is a handle that may be made current. */
CUresult context_check(CUcontext context);
/* For the calls in which NULL stands for the current context. */
CUresult named_or_current(CUcontext *context);
CUresult context_check_flags(unsigned int flags);
/* The context that wraps @gpu, or NULL if the program made that with the native API. */
CUcontext context_of(const gpu_context *gpu);
/* The device's primary context, or NULL if it is not active. It takes no lock. */
CUcontext context_active_primary(CUdevice device);
/* Destroy a stream of the context that had @id, unless it has gone with that context. */
void context_destroy_stream(CUcontext context, u64 id, gpu_stream *stream);
/* A module that the driver API loads is freed with its context, if not before. */
CUresult context_adopt_module(CUcontext context, gpu_module *module);
CUresult context_unload_module(gpu_module *module);

/* The pool that the memory is from, or NULL. */
CUmemoryPool pool_of(const gpu_memory_info *info);
void pool_note_free(const gpu_memory_info *info);
/* All that @context had from pools has been freed with it. */
void pools_forget_context(CUcontext context);

CUresult graph_capture_allocation(gpu_stream *stream, gpu_context *context, gpu_memory_kind kind,
				  size_t size, void **pointer);

/* Find the packed parameters in a launch's @extra, which may be NULL. @params is NULL for none. */
CUresult launch_read_extra(void **args, void **extra, const void **params, size_t *size);

/* Where the two ends of a copy start. */
CUresult copy_boxes(const CUDA_MEMCPY3D *params, gpu_box *to, gpu_box *from);
CUresult copy_in_stream(CUstream handle, const gpu_box *to, const gpu_box *from, gpu_extent extent,
			unsigned int flags);

CUresult thread_stream(CUcontext context, gpu_stream **stream);
void thread_forget_contexts(void);

static inline CUresult result_of(gpu_status status)
{
	return status ? heddle_error(status) : CUDA_SUCCESS;
}

static inline bool stream_is_captured(gpu_stream *stream)
{
	gpu_capture_info info;

	return !gpu_capture_describe(stream, &info) && info.state;
}

/* CUDA's priorities count down from 0, and are clamped to the device's range. */
static inline unsigned int stream_priority(int priority)
{
	return priority > 0 ? 0 : min_u64(-(s64)priority, GPU_PRIORITY_MAX);
}

static inline CUresult context_get(CUcontext *context)
{
	*context = current_context;
	if (!*context)
		return check_initialized() ?: CUDA_ERROR_INVALID_CONTEXT;
	return (*context)->gpu ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static inline CUresult stream_get(CUstream handle, gpu_stream **stream)
{
	CUcontext context;

	*stream = (gpu_stream *)handle;
	if ((uintptr_t)handle > (uintptr_t)CU_STREAM_PER_THREAD)
		return CUDA_SUCCESS;
	TRY(context_get(&context));
	if (handle == CU_STREAM_PER_THREAD)
		return thread_stream(context, stream);
	*stream = context->stream;
	return CUDA_SUCCESS;
}

CUresult launch_read_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue *value,
			       gpu_shape *shape);
CUresult launch_read_config(const CUlaunchConfig *config, gpu_shape *shape);

#endif
