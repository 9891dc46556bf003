// SPDX-License-Identifier: MIT
/* Executable graphs. An exec's tag holds the flags that it was made with. */
#include <stdio.h>

#include "libgpu/cuda/driver/graph.h"

/* A node's priority is only a hint, so the flag for that changes nothing. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
	CUcontext context;

	TRY(context_get(&context));
	if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
		return heddle_unsupported("launching a graph from the device");
	if (flags & ~(u64)(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
			   CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))
		return CUDA_ERROR_INVALID_VALUE;
	TRY(graph_result(gpu_exec_create(GRAPH(graph), context->gpu, flags, (gpu_exec **)exec)));
	if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)
		return graph_result(gpu_exec_free_at_launch(EXEC(*exec)));
	return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *bad_node, char *log,
			       size_t log_size)
{
	CUresult result = cuGraphInstantiateWithFlags(exec, graph, 0);

	if (bad_node)
		*bad_node = NULL;
	if (log)
		snprintf(log, log_size, "%s", result ? gpu_error_message() : "");
	return result;
}
OLDER_NAME(cuGraphInstantiate, cuGraphInstantiate_v2);

static CUresult on_stream(gpu_status (*call)(gpu_exec *exec, gpu_stream *stream), CUgraphExec exec,
			  CUstream handle)
{
	gpu_stream *stream;

	TRY(stream_get(handle, &stream) ?: graph_result(call(EXEC(exec), stream)));
	return launch_blocking ? result_of(gpu_stream_wait(stream)) : CUDA_SUCCESS;
}

DRIVER_TWINS(cuGraphLaunch, _ptsz, (CUgraphExec exec, CUstream stream),
	     on_stream(gpu_exec_launch, exec, or_default(stream)))
DRIVER_TWINS(cuGraphUpload, _ptsz, (CUgraphExec exec, CUstream stream),
	     on_stream(gpu_exec_upload, exec, or_default(stream)))

static CUresult instantiate(CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params,
			    CUstream default_stream)
{
	const u64 upload = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
	CUresult result;

	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	result = cuGraphInstantiateWithFlags(exec, graph, params->flags & ~upload);
	if (!result && params->flags & upload) {
		result = cuGraphUpload(*exec, or_default(params->hUploadStream));
		if (result)
			cuGraphExecDestroy(*exec);
	}
	params->hErrNode_out = NULL;
	params->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
	return result;
}

DRIVER_TWINS(cuGraphInstantiateWithParams, _ptsz,
	     (CUgraphExec * exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params),
	     instantiate(exec, graph, params, default_stream))

CUresult cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
	unsigned int tag;

	return graph_result(gpu_exec_tag(EXEC(exec), &tag)) ?: answer(flags, tag);
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
	return graph_result(gpu_exec_destroy(EXEC(exec)));
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
	static const CUgraphExecUpdateResult results[] = {
		[GPU_MISMATCH_NONE] = CU_GRAPH_EXEC_UPDATE_ERROR,
		[GPU_MISMATCH_SHAPE] = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
		[GPU_MISMATCH_TYPE] = CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED,
		[GPU_MISMATCH_CONTEXT] = CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED,
	};
	gpu_mismatch mismatch;
	gpu_status status;

	if (!info)
		return CUDA_ERROR_INVALID_VALUE;
	status = gpu_exec_update(EXEC(exec), GRAPH(graph), &mismatch);
	*info = (CUgraphExecUpdateResultInfo){
		.result = status ? results[mismatch.kind] : CU_GRAPH_EXEC_UPDATE_SUCCESS,
		.errorNode = (CUgraphNode)mismatch.node,
	};
	return graph_result(status);
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *bad_node,
			   CUgraphExecUpdateResult *outcome)
{
	CUgraphExecUpdateResultInfo info;
	CUresult result = cuGraphExecUpdate_v2(exec, graph, &info);

	if (bad_node)
		*bad_node = info.errorNode;
	if (outcome)
		*outcome = info.result;
	return result;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned int enabled)
{
	return graph_result(gpu_exec_enable(EXEC(exec), NODE(node), enabled));
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned int *to)
{
	bool enabled;

	return graph_result(gpu_exec_is_enabled(EXEC(exec), NODE(node), &enabled)) ?:
		       answer(to, enabled);
}
