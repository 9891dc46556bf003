// SPDX-License-Identifier: MIT
/* Calls that came after CUDA 13.0. cuGetProcAddress() gives the new versions to new programs. */
#include "libgpu/cuda/later.h"

#include "libgpu/cuda/driver/driver.h"

enum {
	HOST_TASK_SPINWAIT = 1, /* the last mode; each only says how the function's thread idles */
};

CUresult cuFuncGetParamCount(CUfunction function, size_t *count)
{
	gpu_kernel_info info;
	CUcontext context;

	TRY(context_get(&context));
	TRY(result_of(gpu_kernel_describe((gpu_kernel *)function, context->gpu, &info)));
	return answer(count, info.param_count);
}

CUresult cuKernelGetParamCount(CUkernel kernel, size_t *count)
{
	return cuFuncGetParamCount((CUfunction)kernel, count);
}

DRIVER_TWINS(cuLaunchHostFunc_v2, _ptsz,
	     (CUstream stream, CUhostFn function, void *data, unsigned int mode),
	     mode > HOST_TASK_SPINWAIT ? CUDA_ERROR_INVALID_VALUE :
					 cuLaunchHostFunc(or_default(stream), function, data))

CUresult cuGraphAddNode_v3(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
			   const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
	return cuGraphAddNode_v2(node, graph, after, edges, count, params);
}

CUresult cuGraphNodeSetParams_v2(CUgraphNode node, CUgraphNodeParams *params)
{
	return cuGraphNodeSetParams(node, params);
}
