// SPDX-License-Identifier: MIT
/* Streams and events, which are the driver's. */
#include "libgpu/cuda/later.h"
#include "libgpu/cuda/runtime/runtime.h"

FORWARD(cudaStreamCreate, (cudaStream_t * stream), cuStreamCreate(stream, 0))
FORWARD(cudaStreamCreateWithFlags, (cudaStream_t * stream, unsigned int flags),
	cuStreamCreate(stream, flags))
FORWARD(cudaStreamCreateWithPriority, (cudaStream_t * stream, unsigned int flags, int priority),
	cuStreamCreateWithPriority(stream, flags, priority))
FORWARD(cudaStreamDestroy, (cudaStream_t stream), cuStreamDestroy_v2(stream))
FORWARD_TWINS(cudaStreamSynchronize, _ptsz, (cudaStream_t stream),
	      cuStreamSynchronize(or_default(stream)))
FORWARD_TWINS(cudaStreamQuery, _ptsz, (cudaStream_t stream), cuStreamQuery(or_default(stream)))
FORWARD_TWINS(cudaStreamWaitEvent, _ptsz,
	      (cudaStream_t stream, cudaEvent_t event, unsigned int flags),
	      cuStreamWaitEvent(or_default(stream), event, flags))
FORWARD_TWINS(cudaStreamGetDevice, _ptsz, (cudaStream_t stream, int *device),
	      cuStreamGetDevice(or_default(stream), device))
FORWARD_TWINS(cudaStreamGetFlags, _ptsz, (cudaStream_t stream, unsigned int *flags),
	      cuStreamGetFlags(or_default(stream), flags))
FORWARD_TWINS(cudaStreamGetId, _ptsz, (cudaStream_t stream, unsigned long long *id),
	      cuStreamGetId(or_default(stream), id))
FORWARD_TWINS(cudaStreamGetPriority, _ptsz, (cudaStream_t stream, int *priority),
	      cuStreamGetPriority(or_default(stream), priority))
FORWARD_TWINS(cudaStreamIsCapturing, _ptsz,
	      (cudaStream_t stream, enum cudaStreamCaptureStatus *status),
	      cuStreamIsCapturing(or_default(stream), (CUstreamCaptureStatus *)status))
FORWARD_TWINS(cudaStreamGetAttribute, _ptsz,
	      (cudaStream_t stream, cudaStreamAttrID id, cudaStreamAttrValue *value),
	      cuStreamGetAttribute(or_default(stream), (CUstreamAttrID)id,
				   (CUstreamAttrValue *)value))
FORWARD_TWINS(cudaStreamSetAttribute, _ptsz,
	      (cudaStream_t stream, cudaStreamAttrID id, const cudaStreamAttrValue *value),
	      cuStreamSetAttribute(or_default(stream), (CUstreamAttrID)id,
				   (const CUstreamAttrValue *)value))
FORWARD_TWINS(cudaStreamCopyAttributes, _ptsz, (cudaStream_t to, cudaStream_t from),
	      cuStreamCopyAttributes(or_default(to), or_default(from)))
FORWARD(cudaCtxResetPersistingL2Cache, (void), cuCtxResetPersistingL2Cache())
FORWARD_TWINS(cudaLaunchHostFunc, _ptsz, (cudaStream_t stream, cudaHostFn_t function, void *data),
	      cuLaunchHostFunc(or_default(stream), function, data))
#if CUDART_VERSION >= 13000
FORWARD_TWINS(cudaLaunchHostFunc_v2, _ptsz,
	      (cudaStream_t stream, cudaHostFn_t function, void *data, unsigned int mode),
	      cuLaunchHostFunc_v2(or_default(stream), function, data, mode))
#endif

/* A callback gets the handle as the program gave it, so the driver's twin resolves that. */
FORWARD_TWINS(cudaStreamAddCallback, _ptsz,
	      (cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned int flags),
	      (default_stream == CU_STREAM_LEGACY ?
		       cuStreamAddCallback :
		       cuStreamAddCallback_ptsz)(stream, (CUstreamCallback)callback, data, flags))

FORWARD(cudaEventCreate, (cudaEvent_t * event), cuEventCreate(event, 0))
FORWARD(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned int flags),
	cuEventCreate(event, flags))
FORWARD(cudaEventDestroy, (cudaEvent_t event), cuEventDestroy_v2(event))
FORWARD_TWINS(cudaEventRecord, _ptsz, (cudaEvent_t event, cudaStream_t stream),
	      cuEventRecord(event, or_default(stream)))
FORWARD_TWINS(cudaEventRecordWithFlags, _ptsz,
	      (cudaEvent_t event, cudaStream_t stream, unsigned int flags),
	      cuEventRecordWithFlags(event, or_default(stream), flags))
FORWARD(cudaEventQuery, (cudaEvent_t event), cuEventQuery(event))
FORWARD(cudaEventSynchronize, (cudaEvent_t event), cuEventSynchronize(event))
FORWARD(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t start, cudaEvent_t end),
	cuEventElapsedTime_v2(milliseconds, start, end))
