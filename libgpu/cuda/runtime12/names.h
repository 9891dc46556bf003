/* SPDX-License-Identifier: MIT */
/*
 * libcudart.so.12 is the files of ../runtime, compiled against CUDA 12's runtime headers with this
 * one put first, and the calls that only CUDA 12 has. Where CUDA 13 changed a call, 12 has the new
 * form under a longer name. A call that is new in 13 has no declaration here, so it stays hidden.
 */
#ifndef LIBGPU_CUDA_RUNTIME12_NAMES_H
#define LIBGPU_CUDA_RUNTIME12_NAMES_H

#include "libgpu/cuda/runtime/runtime.h"

#define cudaEventElapsedTime cudaEventElapsedTime_v2
#define cudaGetDeviceProperties cudaGetDeviceProperties_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphNodeGetDependencies cudaGraphNodeGetDependencies_v2
#define cudaGraphNodeGetDependentNodes cudaGraphNodeGetDependentNodes_v2
#define cudaGraphRemoveDependencies cudaGraphRemoveDependencies_v2
#define cudaMemAdvise cudaMemAdvise_v2
#define cudaMemPrefetchAsync cudaMemPrefetchAsync_v2
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2

#endif
