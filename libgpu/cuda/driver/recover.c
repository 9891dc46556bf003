// SPDX-License-Identifier: MIT
/* Heddle's own additions to the driver API. */
#include "libgpu/cuda/driver/driver.h"

#include <gpu/cuda.h>

CUresult cuHeddleCtxRecover(CUcontext context)
{
	return named_or_current(&context) ?: result_of(gpu_context_recover(context->gpu));
}

CUresult cuHeddleCtxCancel(CUcontext context)
{
	return named_or_current(&context) ?: result_of(gpu_context_cancel(context->gpu));
}
