// SPDX-License-Identifier: MIT
#include "libgpu/core/status.h"

#include <errno.h>

static const char *const strings[] = {
	[GPU_OK] = "no error",
	[GPU_NOT_READY] = "not ready",
	[GPU_ERROR_INVALID_VALUE] = "invalid value",
	[GPU_ERROR_INVALID_HANDLE] = "invalid handle",
	[GPU_ERROR_INVALID_DEVICE] = "no such device",
	[GPU_ERROR_NO_DEVICE] = "no usable device",
	[GPU_ERROR_OUT_OF_MEMORY] = "out of memory",
	[GPU_ERROR_NOT_SUPPORTED] = "not supported",
	[GPU_ERROR_NOT_PERMITTED] = "not permitted",
	[GPU_ERROR_NOT_FOUND] = "name not found",
	[GPU_ERROR_FILE] = "cannot read the file",
	[GPU_ERROR_INVALID_IMAGE] = "invalid module image",
	[GPU_ERROR_NO_CODE] = "no code for this device",
	[GPU_ERROR_INVALID_PTX] = "invalid PTX",
	[GPU_ERROR_NO_COMPILER] = "no PTX compiler",
	[GPU_ERROR_INVALID_SHAPE] = "invalid launch shape",
	[GPU_ERROR_RESOURCES] = "too many resources for one block",
	[GPU_ERROR_ALREADY_REGISTERED] = "memory is already registered",
	[GPU_ERROR_NOT_REGISTERED] = "memory is not registered",
	[GPU_ERROR_SYSTEM] = "system error",
	[GPU_ERROR_INTERRUPTED] = "interrupted",
	[GPU_ERROR_TOO_MANY_BLOCKS] = "too many blocks for a cooperative launch",
	[GPU_ERROR_INVALID_CLUSTER] = "invalid cluster",
	[GPU_ERROR_STATE] = "wrong state of capture",
	[GPU_ERROR_MISMATCH] = "the graphs differ",
	[GPU_CAPTURE_ERROR_UNSUPPORTED] = "not possible in a capture",
	[GPU_CAPTURE_ERROR_INVALIDATED] = "the capture is invalid",
	[GPU_CAPTURE_ERROR_MERGE] = "two captures would merge",
	[GPU_CAPTURE_ERROR_UNMATCHED] = "the capture began on another stream",
	[GPU_CAPTURE_ERROR_UNJOINED] = "a stream in the capture was not joined",
	[GPU_CAPTURE_ERROR_ISOLATION] = "the capture would depend on outside work",
	[GPU_CAPTURE_ERROR_IMPLICIT] = "the default stream would depend on a capture",
	[GPU_CAPTURE_ERROR_EVENT] = "the event is in a capture",
	[GPU_CAPTURE_ERROR_THREAD] = "the capture began on another thread",
	[GPU_FAULT_ADDRESS] = "illegal address",
	[GPU_FAULT_MISALIGNED] = "misaligned address",
	[GPU_FAULT_ASSERT] = "failed assertion",
	[GPU_FAULT_TIMEOUT] = "time limit exceeded",
	[GPU_FAULT_KERNEL] = "kernel exception",
	[GPU_FAULT_DEVICE_LOST] = "device lost",
	[GPU_FAULT_CANCELLED] = "cancelled",
};

const char *gpu_status_string(gpu_status status)
{
	return (size_t)status < ARRAY_SIZE(strings) && strings[status] ? strings[status] :
									 "unknown status";
}

const char *gpu_error_message(void)
{
	return diag_get();
}

gpu_status status_from_errno(int result)
{
	switch (result) {
	case 0:
		return GPU_OK;
	case -ENOMEM:
		return GPU_ERROR_OUT_OF_MEMORY;
	case -EOPNOTSUPP:
		return GPU_ERROR_NOT_SUPPORTED;
	case -ENODEV:
		return GPU_FAULT_DEVICE_LOST;
	default:
		return GPU_ERROR_SYSTEM;
	}
}
