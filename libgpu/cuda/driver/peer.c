// SPDX-License-Identifier: MIT
/* Peer access. Devices that reach each other at all share one memory, so every atomic works. */
#include "libgpu/cuda/driver/memory.h"

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
	bool reaches = false;

	TRY(device_check(device) ?: device_check(peer));
	if (device != peer)
		TRY(result_of(
			gpu_device_can_reach(device_index(device), device_index(peer), &reaches)));
	return answer(can, reaches);
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from,
				 CUdevice to)
{
	int can;

	TRY(cuDeviceCanAccessPeer(&can, from, to));
	if (from == to)
		return CUDA_ERROR_INVALID_DEVICE;
	switch (attribute) {
	case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
	case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
		return answer(value, can);
	case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
	case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED:
	case CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED:
		return answer(value, 0);
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

static CUresult set_access(CUcontext peer, bool on)
{
	CUcontext context;
	gpu_status status;

	TRY(context_get(&context) ?: context_check(peer));
	if (!peer->gpu)
		return on ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
	status = gpu_context_reach(context->gpu, peer->gpu, on);
	if (status != GPU_ERROR_STATE && status != GPU_ERROR_NOT_SUPPORTED &&
	    status != GPU_ERROR_INVALID_VALUE)
		return result_of(status);
	if (!on)
		return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
	return status == GPU_ERROR_STATE ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED :
					   CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned int flags)
{
	return flags ? CUDA_ERROR_INVALID_VALUE : set_access(peer, true);
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
	return set_access(peer, false);
}

/* With @native, say which forms of each operation PTX has. */
static CUresult list_atomics(unsigned int *forms, const CUatomicOperation *operations,
			     unsigned int count, bool native)
{
	enum {
		WORD = CU_ATOMIC_CAPABILITY_UNSIGNED | CU_ATOMIC_CAPABILITY_SCALAR_32,
		WORDS = WORD | CU_ATOMIC_CAPABILITY_SIGNED | CU_ATOMIC_CAPABILITY_SCALAR_64,
		REDUCES = CU_ATOMIC_CAPABILITY_REDUCTION,
	};
	static const u8 all[CU_ATOMIC_OPERATION_MAX] = {
		[CU_ATOMIC_OPERATION_INTEGER_ADD... CU_ATOMIC_OPERATION_INTEGER_MAX] =
			WORDS | REDUCES,
		[CU_ATOMIC_OPERATION_INTEGER_INCREMENT... CU_ATOMIC_OPERATION_INTEGER_DECREMENT] =
			WORD | REDUCES,
		[CU_ATOMIC_OPERATION_AND... CU_ATOMIC_OPERATION_XOR] = WORDS | REDUCES,
		[CU_ATOMIC_OPERATION_EXCHANGE... CU_ATOMIC_OPERATION_CAS] = WORDS,
		[CU_ATOMIC_OPERATION_FLOAT_ADD] = WORDS | REDUCES,
	};

	if (!forms || !operations || !count)
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < count; i++) {
		if (operations[i] >= CU_ATOMIC_OPERATION_MAX)
			return CUDA_ERROR_INVALID_VALUE;
		forms[i] = native ? all[operations[i]] : 0;
	}
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAtomicCapabilities(unsigned int *forms, const CUatomicOperation *operations,
					  unsigned int count, CUdevice from, CUdevice to)
{
	int native;

	TRY(cuDeviceGetP2PAttribute(&native, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, from,
				    to));
	return list_atomics(forms, operations, count, native);
}

CUresult cuDeviceGetHostAtomicCapabilities(unsigned int *forms, const CUatomicOperation *operations,
					   unsigned int count, CUdevice device)
{
	int native;

	TRY(cuDeviceGetAttribute(&native, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED,
				 device));
	return list_atomics(forms, operations, count, native);
}
