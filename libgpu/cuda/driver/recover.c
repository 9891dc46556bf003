// SPDX-License-Identifier: MIT
/* Heddle's own additions to the driver API. */
#include "libgpu/cuda/driver/driver.h"

#include <gpu/cuda.h>

/* A watchdog thread has made no runtime call, and the runtime would give it device 0. */
static CUresult choose(CUcontext *context)
{
	if (!*context && !current_context)
		*context = context_active_primary(0);
	return named_or_current(context);
}

CUresult cuHeddleCtxRecover(CUcontext context)
{
	return choose(&context) ?: result_of(gpu_context_recover(context->gpu));
}

CUresult cuHeddleCtxCancel(CUcontext context)
{
	return choose(&context) ?: result_of(gpu_context_cancel(context->gpu));
}
