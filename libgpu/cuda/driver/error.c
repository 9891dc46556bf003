// SPDX-License-Identifier: MIT
/* Error codes, their words, and the few lines that libcuda prints. */
#include <stdio.h>
#include <string.h>

#include "libgpu/cuda/driver/driver.h"

static const struct {
	u16 code;
	bool needs_cause;
} translations[] = {
	[GPU_NOT_READY] = { CUDA_ERROR_NOT_READY },
	[GPU_ERROR_INVALID_VALUE] = { CUDA_ERROR_INVALID_VALUE },
	[GPU_ERROR_INVALID_HANDLE] = { CUDA_ERROR_INVALID_HANDLE },
	[GPU_ERROR_INVALID_DEVICE] = { CUDA_ERROR_INVALID_DEVICE },
	[GPU_ERROR_NO_DEVICE] = { CUDA_ERROR_NO_DEVICE, true },
	[GPU_ERROR_OUT_OF_MEMORY] = { CUDA_ERROR_OUT_OF_MEMORY },
	[GPU_ERROR_NOT_SUPPORTED] = { CUDA_ERROR_NOT_SUPPORTED, true },
	[GPU_ERROR_NOT_PERMITTED] = { CUDA_ERROR_NOT_PERMITTED },
	[GPU_ERROR_NOT_FOUND] = { CUDA_ERROR_NOT_FOUND },
	[GPU_ERROR_FILE] = { CUDA_ERROR_FILE_NOT_FOUND },
	[GPU_ERROR_INVALID_IMAGE] = { CUDA_ERROR_INVALID_IMAGE, true },
	[GPU_ERROR_NO_CODE] = { CUDA_ERROR_NO_BINARY_FOR_GPU, true },
	[GPU_ERROR_INVALID_PTX] = { CUDA_ERROR_INVALID_PTX, true },
	[GPU_ERROR_NO_COMPILER] = { CUDA_ERROR_JIT_COMPILER_NOT_FOUND, true },
	[GPU_ERROR_INVALID_SHAPE] = { CUDA_ERROR_INVALID_VALUE },
	[GPU_ERROR_RESOURCES] = { CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES },
	[GPU_ERROR_ALREADY_REGISTERED] = { CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED },
	[GPU_ERROR_NOT_REGISTERED] = { CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED },
	[GPU_ERROR_SYSTEM] = { CUDA_ERROR_OPERATING_SYSTEM, true },
	[GPU_ERROR_INTERRUPTED] = { CUDA_ERROR_TIMEOUT, true },
	[GPU_ERROR_TOO_MANY_BLOCKS] = { CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE },
	[GPU_ERROR_INVALID_CLUSTER] = { CUDA_ERROR_INVALID_CLUSTER_SIZE },
	[GPU_ERROR_STATE] = { CUDA_ERROR_ILLEGAL_STATE },
	[GPU_ERROR_MISMATCH] = { CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE },
	[GPU_CAPTURE_ERROR_UNSUPPORTED] = { CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED },
	[GPU_CAPTURE_ERROR_INVALIDATED] = { CUDA_ERROR_STREAM_CAPTURE_INVALIDATED },
	[GPU_CAPTURE_ERROR_MERGE] = { CUDA_ERROR_STREAM_CAPTURE_MERGE },
	[GPU_CAPTURE_ERROR_UNMATCHED] = { CUDA_ERROR_STREAM_CAPTURE_UNMATCHED },
	[GPU_CAPTURE_ERROR_UNJOINED] = { CUDA_ERROR_STREAM_CAPTURE_UNJOINED },
	[GPU_CAPTURE_ERROR_ISOLATION] = { CUDA_ERROR_STREAM_CAPTURE_ISOLATION },
	[GPU_CAPTURE_ERROR_IMPLICIT] = { CUDA_ERROR_STREAM_CAPTURE_IMPLICIT },
	[GPU_CAPTURE_ERROR_EVENT] = { CUDA_ERROR_CAPTURED_EVENT },
	[GPU_CAPTURE_ERROR_THREAD] = { CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD },
	[GPU_FAULT_ADDRESS] = { CUDA_ERROR_ILLEGAL_ADDRESS, true },
	[GPU_FAULT_MISALIGNED] = { CUDA_ERROR_MISALIGNED_ADDRESS, true },
	[GPU_FAULT_ASSERT] = { CUDA_ERROR_ASSERT, true },
	[GPU_FAULT_TIMEOUT] = { CUDA_ERROR_LAUNCH_TIMEOUT, true },
	[GPU_FAULT_KERNEL] = { CUDA_ERROR_LAUNCH_FAILED, true },
	[GPU_FAULT_DEVICE_LOST] = { CUDA_ERROR_UNKNOWN, true },
	[GPU_FAULT_CANCELLED] = { CUDA_ERROR_LAUNCH_TIMEOUT },
};

CUresult error_code(gpu_status status)
{
	if (!status)
		return CUDA_SUCCESS;
	if (status >= ARRAY_SIZE(translations) || !translations[status].code)
		return CUDA_ERROR_UNKNOWN;
	return translations[status].code;
}

CUresult heddle_error(gpu_status status)
{
	if (status < ARRAY_SIZE(translations) && translations[status].needs_cause)
		tell_once("%s", gpu_error_message());
	if (status > GPU_NOT_READY)
		log_error(gpu_error_message(), "");
	return error_code(status);
}

int heddle_unsupported(const char *what)
{
	tell_once("%s is not supported", what);
	log_error(what, " is not supported");
	return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult past_limit(int most, const char *things)
{
	tell_once("a process can have at most %d %s", most, things);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

/* Programs match these phrases, so they are CUDA's own. */
static const struct {
	int code;
	const char *phrase;
} phrases[] = {
	{ cudaSuccess, "no error" },
	{ cudaErrorInvalidValue, "invalid argument" },
	{ cudaErrorMemoryAllocation, "out of memory" },
	{ cudaErrorInitializationError, "initialization error" },
	{ cudaErrorInvalidConfiguration, "invalid configuration argument" },
	{ cudaErrorInvalidSymbol, "invalid device symbol" },
	{ cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy" },
	{ cudaErrorMissingConfiguration, "__global__ function call is not configured" },
	{ cudaErrorInvalidDeviceFunction, "invalid device function" },
	{ cudaErrorNoDevice, "no CUDA-capable device is detected" },
	{ cudaErrorInvalidDevice, "invalid device ordinal" },
	{ cudaErrorInvalidKernelImage, "device kernel image is invalid" },
	{ cudaErrorDeviceUninitialized, "invalid device context" },
	{ cudaErrorNoKernelImageForDevice,
	  "no kernel image is available for execution on the device" },
	{ cudaErrorUnsupportedLimit, "limit is not supported on this architecture" },
	{ cudaErrorInvalidPtx, "a PTX JIT compilation failed" },
	{ cudaErrorJitCompilerNotFound, "PTX JIT compiler library not found" },
	{ cudaErrorFileNotFound, "file not found" },
	{ cudaErrorOperatingSystem, "OS call failed or operation not supported on this OS" },
	{ cudaErrorInvalidResourceHandle, "invalid resource handle" },
	{ cudaErrorSymbolNotFound, "named symbol not found" },
	{ cudaErrorNotReady, "device not ready" },
	{ cudaErrorIllegalAddress, "an illegal memory access was encountered" },
	{ cudaErrorLaunchOutOfResources, "too many resources requested for launch" },
	{ cudaErrorLaunchTimeout, "the launch timed out and was terminated" },
	{ cudaErrorContextIsDestroyed, "context is destroyed" },
	{ cudaErrorAssert, "device-side assert triggered" },
	{ cudaErrorHostMemoryAlreadyRegistered,
	  "part or all of the requested memory range is already mapped" },
	{ cudaErrorHostMemoryNotRegistered,
	  "pointer does not correspond to a registered memory region" },
	{ cudaErrorMisalignedAddress, "misaligned address" },
	{ cudaErrorLaunchFailure, "unspecified launch failure" },
	{ cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch" },
	{ cudaErrorNotPermitted, "operation not permitted" },
	{ cudaErrorNotSupported, "operation not supported" },
	{ cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing" },
	{ cudaErrorStreamCaptureInvalidated,
	  "operation failed due to a previous error during capture" },
	{ cudaErrorStreamCaptureUnjoined, "capturing stream has unjoined work" },
	{ cudaErrorUnknown, "unknown error" },
};

const char *heddle_error_string(int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if (phrases[i].code == code)
			return phrases[i].phrase;
	return NULL;
}

static const char *error_name(CUresult code)
{
	switch (code) {
#include "driver_errors.h"
	default:
		return NULL;
	}
}

CUresult cuGetErrorName(CUresult code, const char **name)
{
	TRY(answer(name, error_name(code)));
	return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char **string)
{
	TRY(cuGetErrorName(code, string));
	*string = heddle_error_string(code) ?: *string;
	return CUDA_SUCCESS;
}
