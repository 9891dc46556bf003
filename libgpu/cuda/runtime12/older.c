// SPDX-License-Identifier: MIT
/* The calls that CUDA 13 dropped or changed, in their older forms. */
#include <string.h>

#include "libgpu/cuda/runtime/runtime.h"

#define SAME_AS(name, params, call) \
	cudaError_t name params     \
	{                           \
		return call;        \
	}

SAME_AS(cudaThreadExit, (void), cudaDeviceReset())
SAME_AS(cudaThreadSynchronize, (void), cudaDeviceSynchronize())
SAME_AS(cudaThreadGetLimit, (size_t *value, enum cudaLimit limit), cudaDeviceGetLimit(value, limit))
SAME_AS(cudaThreadSetLimit, (enum cudaLimit limit, size_t value), cudaDeviceSetLimit(limit, value))
SAME_AS(cudaThreadGetCacheConfig, (enum cudaFuncCache * config), cudaDeviceGetCacheConfig(config))
SAME_AS(cudaThreadSetCacheConfig, (enum cudaFuncCache config), cudaDeviceSetCacheConfig(config))
SAME_AS(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t start, cudaEvent_t end),
	cudaEventElapsedTime_v2(milliseconds, start, end))

SAME_AS(cudaGraphAddNode,
	(cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
	 struct cudaGraphNodeParams *params),
	cudaGraphAddNode_v2(node, graph, after, NULL, count, params))
SAME_AS(cudaGraphGetEdges,
	(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count),
	cudaGraphGetEdges_v2(graph, from, to, NULL, count))
SAME_AS(cudaGraphNodeGetDependencies, (cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count),
	cudaGraphNodeGetDependencies_v2(node, nodes, NULL, count))
SAME_AS(cudaGraphNodeGetDependentNodes,
	(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count),
	cudaGraphNodeGetDependentNodes_v2(node, nodes, NULL, count))
SAME_AS(cudaGraphAddDependencies,
	(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
	cudaGraphAddDependencies_v2(graph, from, to, NULL, count))
SAME_AS(cudaGraphRemoveDependencies,
	(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
	cudaGraphRemoveDependencies_v2(graph, from, to, NULL, count))

DEFINE_TWINS(cudaError_t, cudaStreamGetCaptureInfo, _ptsz,
	     (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id),
	     cudaStreamGetCaptureInfo_v3(or_default(stream), status, id, NULL, NULL, NULL, NULL))
DEFINE_TWINS(cudaError_t, cudaStreamGetCaptureInfo_v2, _ptsz,
	     (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
	      cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count),
	     cudaStreamGetCaptureInfo_v3(or_default(stream), status, id, graph, nodes, NULL, count))
DEFINE_TWINS(cudaError_t, cudaStreamUpdateCaptureDependencies, _ptsz,
	     (cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned int flags),
	     cudaStreamUpdateCaptureDependencies_v2(or_default(stream), nodes, NULL, count, flags))

FORWARD(cudaMemAdvise, (const void *pointer, size_t size, enum cudaMemoryAdvise advice, int device),
	cuMemAdvise((CUdeviceptr)pointer, size, (CUmem_advise)advice, device))
FORWARD_TWINS(cudaMemPrefetchAsync, _ptsz,
	      (const void *pointer, size_t size, int device, cudaStream_t stream),
	      cuMemPrefetchAsync((CUdeviceptr)pointer, size, device, or_default(stream)))

/* The headers hide this name. A program that looks it up has the struct as CUDA 11 ended it. */
__attribute__((
	visibility("default"))) __typeof__(cudaGetDeviceProperties_v2) cudaGetDeviceProperties;

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
	struct cudaDeviceProp all;
	cudaError_t error = cudaGetDeviceProperties_v2(properties ? &all : NULL, device);

	if (!error && properties)
		memcpy(properties, &all, offsetof(struct cudaDeviceProp, hostRegisterSupported));
	return error;
}
