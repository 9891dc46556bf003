// SPDX-License-Identifier: MIT
/* Peers, and what other processes open. The runtime's handles have the layout of the driver's. */
#include "libgpu/cuda/runtime/runtime.h"

SAME_LAYOUT(cudaIpcMemHandle_t, CUipcMemHandle);
SAME_LAYOUT(cudaIpcEventHandle_t, CUipcEventHandle);

FORWARD(cudaIpcGetMemHandle, (cudaIpcMemHandle_t * handle, void *pointer),
	cuIpcGetMemHandle((CUipcMemHandle *)handle, (CUdeviceptr)pointer))
FORWARD(cudaIpcOpenMemHandle, (void **pointer, cudaIpcMemHandle_t handle, unsigned int flags),
	cuIpcOpenMemHandle_v2((CUdeviceptr *)pointer, *(CUipcMemHandle *)&handle, flags))
FORWARD(cudaIpcCloseMemHandle, (void *pointer), cuIpcCloseMemHandle((CUdeviceptr)pointer))
FORWARD(cudaIpcGetEventHandle, (cudaIpcEventHandle_t * handle, cudaEvent_t event),
	cuIpcGetEventHandle((CUipcEventHandle *)handle, event))
FORWARD(cudaIpcOpenEventHandle, (cudaEvent_t * event, cudaIpcEventHandle_t handle),
	cuIpcOpenEventHandle(event, *(CUipcEventHandle *)&handle))

/* The peer's primary context, which this makes active. */
static CUresult peer_context(int peer, CUcontext *context)
{
	CUcontext own;
	CUdevice device;
	CUresult result = cuCtxGetDevice(&device) ?: cuCtxGetCurrent(&own);

	if (result || device == peer)
		return result ?: CUDA_ERROR_INVALID_DEVICE;
	return heddle_use_primary(peer) ?: cuCtxGetCurrent(context) ?: cuCtxSetCurrent(own);
}

static CUresult set_peer_access(int peer, bool on, unsigned int flags)
{
	CUcontext context;

	return peer_context(peer, &context) ?:
		       on		    ? cuCtxEnablePeerAccess(context, flags) :
					      cuCtxDisablePeerAccess(context);
}

FORWARD(cudaDeviceEnablePeerAccess, (int peer, unsigned int flags),
	set_peer_access(peer, true, flags))
FORWARD(cudaDeviceDisablePeerAccess, (int peer), set_peer_access(peer, false, 0))
FORWARD(cudaDeviceGetP2PAttribute, (int *value, enum cudaDeviceP2PAttr attribute, int from, int to),
	cuDeviceGetP2PAttribute(value, (CUdevice_P2PAttribute)attribute, from, to))

#if CUDART_VERSION >= 13000
FORWARD(cudaDeviceGetP2PAtomicCapabilities,
	(unsigned int *forms, const enum cudaAtomicOperation *operations, unsigned int count,
	 int from, int to),
	cuDeviceGetP2PAtomicCapabilities(forms, (const CUatomicOperation *)operations, count, from,
					 to))
FORWARD(cudaDeviceGetHostAtomicCapabilities,
	(unsigned int *forms, const enum cudaAtomicOperation *operations, unsigned int count,
	 int device),
	cuDeviceGetHostAtomicCapabilities(forms, (const CUatomicOperation *)operations, count,
					  device))
#endif
