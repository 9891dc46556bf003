// SPDX-License-Identifier: MIT
/* The thread's device: that of its current context, or else the one that it last chose. */
#include "libgpu/cuda/runtime/runtime.h"

static __fast_thread int chosen_device;

static int thread_device(void)
{
	bool primary;
	int device = heddle_current_device(&primary);

	return device < 0 ? chosen_device : device;
}

static CUresult use_primary(int device)
{
	CUresult result = heddle_use_primary(device);

	if (!result)
		managed_renew();
	return result;
}

bool supply_context(cudaError_t *error)
{
	bool primary;
	int device;

	switch (*error) {
	case cudaErrorInitializationError:
		*error = (cudaError_t)cuInit(0);
		return !*error;
	case cudaErrorDeviceUninitialized:
	case cudaErrorContextIsDestroyed:
		/* A primary context starts anew after a reset. One that the program made does not.
		 */
		if (!cuCtxGetDevice(&device) || (heddle_current_device(&primary) >= 0 && !primary))
			return false;
		*error = (cudaError_t)use_primary(thread_device());
		return !*error;
	default:
		return false;
	}
}

cudaError_t cudaSetDevice(int device)
{
	cudaError_t error = CALL(use_primary(device));

	if (!error)
		chosen_device = device;
	return error;
}

/* No device is ever too busy to be used, so the first will do. */
cudaError_t cudaSetValidDevices(int *devices, int length)
{
	int count, device;
	cudaError_t error = cudaGetDeviceCount(&count);

	if (!error && (length < 0 || length > count || (length && !devices)))
		return set_error(cudaErrorInvalidValue);
	for (int i = 0; i < length && !error; i++)
		error = CALL(cuDeviceGet(&device, devices[i]));
	if (!error)
		chosen_device = length ? *devices : 0;
	return error;
}

cudaError_t cudaGetDevice(int *device)
{
	return CALL(cuDeviceGet(device, thread_device()));
}

cudaError_t cudaGetDeviceCount(int *count)
{
	if (count)
		*count = 0;
	return CALL(cuDeviceGetCount(count));
}

/* Host memory is always mapped, so that flag is always reported and never stored. */
FORWARD(cudaSetDeviceFlags, (unsigned int flags),
	cuDevicePrimaryCtxSetFlags_v2(thread_device(), flags & ~cudaDeviceMapHost))

cudaError_t cudaGetDeviceFlags(unsigned int *flags)
{
	cudaError_t error = cudaSuccess;
	int active;

	if (cuCtxGetFlags(flags))
		error = CALL(cuDevicePrimaryCtxGetState(thread_device(), flags, &active));
	if (!error)
		*flags |= cudaDeviceMapHost;
	return error;
}

static CUresult start_primary(int device)
{
	CUcontext before;
	CUresult result = cuCtxGetCurrent(&before) ?: heddle_use_primary(device);

	return result ?: cuCtxSetCurrent(before);
}

cudaError_t cudaInitDevice(int device, unsigned int device_flags, unsigned int flags)
{
	cudaError_t error = cudaSuccess;

	if (flags & ~cudaInitDeviceFlagsAreValid)
		return set_error(cudaErrorInvalidValue);
	if (flags)
		error = CALL(
			cuDevicePrimaryCtxSetFlags_v2(device, device_flags & ~cudaDeviceMapHost));
	return error ?: CALL(start_primary(device));
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
	if (!version)
		return set_error(cudaErrorInvalidValue);
	*version = CUDART_VERSION;
	return cudaSuccess;
}

FORWARD(cudaDriverGetVersion, (int *version), cuDriverGetVersion(version))
FORWARD(cudaDeviceReset, (void), cuDevicePrimaryCtxReset_v2(thread_device()))
FORWARD(cudaDeviceSynchronize, (void), cuCtxSynchronize())
FORWARD(cudaDeviceGetAttribute, (int *value, enum cudaDeviceAttr attribute, int device),
	cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device))
FORWARD(cudaDeviceGetPCIBusId, (char *id, int size, int device),
	cuDeviceGetPCIBusId(id, size, device))
FORWARD(cudaDeviceGetByPCIBusId, (int *device, const char *id), cuDeviceGetByPCIBusId(device, id))
FORWARD(cudaDeviceCanAccessPeer, (int *can, int device, int peer),
	cuDeviceCanAccessPeer(can, device, peer))
FORWARD(cudaDeviceGetLimit, (size_t *value, enum cudaLimit limit),
	cuCtxGetLimit(value, (CUlimit)limit))
FORWARD(cudaDeviceSetLimit, (enum cudaLimit limit, size_t value),
	cuCtxSetLimit((CUlimit)limit, value))
FORWARD(cudaDeviceGetCacheConfig, (enum cudaFuncCache * config),
	cuCtxGetCacheConfig((CUfunc_cache *)config))
FORWARD(cudaDeviceSetCacheConfig, (enum cudaFuncCache config),
	cuCtxSetCacheConfig((CUfunc_cache)config))
FORWARD(cudaDeviceGetSharedMemConfig, (enum cudaSharedMemConfig * config),
	cuCtxGetSharedMemConfig((CUsharedconfig *)config))
FORWARD(cudaDeviceSetSharedMemConfig, (enum cudaSharedMemConfig config),
	cuCtxSetSharedMemConfig((CUsharedconfig)config))
FORWARD(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
	cuCtxGetStreamPriorityRange(least, greatest))
FORWARD(cudaProfilerStart, (void), cuProfilerStart())
FORWARD(cudaProfilerStop, (void), cuProfilerStop())
FORWARD(cudaGetExportTable, (const void **table, const cudaUUID_t *id), cuGetExportTable(table, id))

static CUresult find_entry(const char *name, void **address, unsigned int version,
			   unsigned long long flags, enum cudaDriverEntryPointQueryResult *outcome,
			   CUstream default_stream)
{
	if (flags == cudaEnableDefault && default_stream == CU_STREAM_PER_THREAD)
		flags = cudaEnablePerThreadDefaultStream;
	return cuGetProcAddress_v2(name, address, version, flags,
				   (CUdriverProcAddressQueryResult *)outcome);
}

FORWARD_TWINS(cudaGetDriverEntryPointByVersion, _ptsz,
	      (const char *name, void **address, unsigned int version, unsigned long long flags,
	       enum cudaDriverEntryPointQueryResult *outcome),
	      find_entry(name, address, version, flags, outcome, default_stream))
FORWARD_TWINS(cudaGetDriverEntryPoint, _ptsz,
	      (const char *name, void **address, unsigned long long flags,
	       enum cudaDriverEntryPointQueryResult *outcome),
	      find_entry(name, address, CUDART_VERSION, flags, outcome, default_stream))
