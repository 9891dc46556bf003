/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_STATUS_H
#define LIBGPU_CORE_STATUS_H

#include <gpu/gpu.h>

#include "libgpu/util/diag.h"

/* For a backend's result, which comes with its own message. */
gpu_status status_from_errno(int result);

#define status_no_memory() diag(GPU_ERROR_OUT_OF_MEMORY, "the process is out of memory")
#define status_null(name) diag(GPU_ERROR_INVALID_VALUE, "%s is NULL", name)

#endif
