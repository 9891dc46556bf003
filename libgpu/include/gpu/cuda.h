/* SPDX-License-Identifier: MIT */
/*
 * Heddle's additions to the CUDA driver API, for programs that use it or the runtime.
 *
 * They are weak, so a program needs no extra library and still runs on NVIDIA's stack, where they
 * are NULL:
 *
 *	if (cudaDeviceSynchronize() != cudaSuccess && cuHeddleCtxRecover)
 *		cuHeddleCtxRecover(NULL);
 *
 * A context of NULL means the calling thread's current one. For a thread that has none, it means
 * device 0's primary context, as in the runtime.
 */
#ifndef GPU_CUDA_H
#define GPU_CUDA_H

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* As gpu_context_recover(): clear a sticky error, and keep all memory, modules and handles. */
__attribute__((weak)) CUresult cuHeddleCtxRecover(CUcontext context);

/* As gpu_context_cancel(): abandon all work, which leaves CUDA_ERROR_LAUNCH_TIMEOUT sticky. */
__attribute__((weak)) CUresult cuHeddleCtxCancel(CUcontext context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
