// SPDX-License-Identifier: MIT
#include "libgpu/cuda/driver/driver.h"

#include <gpu/cuda.h>

static CUresult act_on(CUcontext context, gpu_status (*action)(gpu_context *context))
{
	TRY(context ? context_check(context) : context_get(&context));
	return context->gpu ? result_of(action(context->gpu)) : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuHeddleCtxRecover(CUcontext context)
{
	return act_on(context, gpu_context_recover);
}

CUresult cuHeddleCtxCancel(CUcontext context)
{
	return act_on(context, gpu_context_cancel);
}
