/* SPDX-License-Identifier: MIT */
/* Calls that came after CUDA 13.0. Heddle has them whichever toolkit builds it. */
#ifndef LIBGPU_CUDA_LATER_H
#define LIBGPU_CUDA_LATER_H

#include "libgpu/cuda/api.h"

#pragma GCC visibility push(default)

CUresult cuFuncGetParamCount(CUfunction function, size_t *count);
CUresult cuKernelGetParamCount(CUkernel kernel, size_t *count);
CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *data, unsigned int mode);
typeof(cuLaunchHostFunc_v2) cuLaunchHostFunc_v2_ptsz;
typeof(cuGraphAddNode_v2) cuGraphAddNode_v3;
typeof(cuGraphNodeSetParams) cuGraphNodeSetParams_v2;

#if CUDART_VERSION >= 13000
cudaError_t cudaFuncGetParamCount(const void *function, size_t *count);
cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *data,
				  unsigned int mode);
typeof(cudaLaunchHostFunc_v2) cudaLaunchHostFunc_v2_ptsz;
#endif

#pragma GCC visibility pop

#endif
