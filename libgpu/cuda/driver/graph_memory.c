// SPDX-License-Identifier: MIT
/* Allocation and free nodes, conditional nodes, and the memory that graphs hold. */
#include "libgpu/cuda/driver/graph.h"

static CUresult memory_kind(const CUmemPoolProps *props, CUdevice device, gpu_memory_kind *kind)
{
	bool on_device = props->location.type == CU_MEM_LOCATION_TYPE_DEVICE;

	if (props->handleTypes || (on_device && device_check(props->location.id)))
		return CUDA_ERROR_INVALID_VALUE;
	if (props->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED)
		return answer(kind, GPU_MEMORY_MANAGED);
	if (props->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || !props->location.type)
		return CUDA_ERROR_INVALID_VALUE;
	if (on_device && props->location.id != device)
		return heddle_unsupported("a graph's allocation on another device");
	return answer(kind, on_device ? GPU_MEMORY_DEVICE : GPU_MEMORY_HOST);
}

CUresult graph_alloc_work(const CUDA_MEM_ALLOC_NODE_PARAMS *params, gpu_work *work)
{
	CUcontext context;

	TRY(context_get(&context));
	if (!params || (params->accessDescCount && !params->accessDescs))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < params->accessDescCount; i++)
		if (params->accessDescs[i].location.id != context->device)
			return heddle_unsupported("peer access to a graph's allocation");
	*work = (gpu_work){ GPU_WORK_ALLOC, .memory = { context->gpu, .size = params->bytesize } };
	return memory_kind(&params->poolProps, context->device, &work->memory.kind);
}

CUresult graph_capture_allocation(gpu_stream *stream, gpu_context *context, gpu_memory_kind kind,
				  size_t size, void **pointer)
{
	gpu_work work = { GPU_WORK_ALLOC, .memory = { context, kind, size, NULL } };
	gpu_capture_info capture;
	gpu_node *node;

	TRY(result_of(gpu_capture_describe(stream, &capture)));
	if (!capture.graph)
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	TRY(result_of(gpu_graph_add(capture.graph, &work, capture.after, &node) ?:
			      gpu_capture_after(stream, GPU_NODES(node), true)));
	return graph_node_work((CUgraphNode)node, GPU_WORK_ALLOC, &work) ?:
		       answer(pointer, work.memory.pointer);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
	CUmemPoolProps props = { CU_MEM_ALLOCATION_TYPE_PINNED,
				 .location.type = CU_MEM_LOCATION_TYPE_HOST };
	CUcontext context;
	gpu_work work;

	TRY(graph_node_work(node, GPU_WORK_ALLOC, &work));
	context = context_of(work.memory.context);
	if (!context)
		return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	if (work.memory.kind == GPU_MEMORY_MANAGED)
		props.allocType = CU_MEM_ALLOCATION_TYPE_MANAGED;
	if (work.memory.kind != GPU_MEMORY_HOST)
		props.location = (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_DEVICE,
						  .id = context->device };
	return answer(params, ((CUDA_MEM_ALLOC_NODE_PARAMS){ props, NULL, 0, work.memory.size,
							     (CUdeviceptr)work.memory.pointer }));
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *pointer)
{
	gpu_work work;

	return graph_node_work(node, GPU_WORK_FREE, &work) ?:
		       answer(pointer, (CUdeviceptr)work.memory.pointer);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
				size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
	CUgraphNodeParams any = { .type = CU_GRAPH_NODE_TYPE_MEM_ALLOC };

	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(&any.alloc, params, sizeof(*params));
	return cuGraphAddNode(node, graph, after, count, &any) ?:
		       answer(&params->dptr, any.alloc.dptr);
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
			       size_t count, CUdeviceptr pointer)
{
	CUgraphNodeParams any = { .type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = { pointer } };

	return cuGraphAddNode(node, graph, after, count, &any);
}

static bool is_peak(CUgraphMem_attribute attribute)
{
	return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
	       attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

/* Graphs reserve no more than they use. */
CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
	gpu_graph_usage usage;

	TRY(device_check(device));
	if (attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(result_of(gpu_graph_memory_usage(device_index(device), false, &usage)));
	return answer((u64 *)value, is_peak(attribute) ? usage.peak : usage.current);
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
	gpu_graph_usage usage;

	TRY(device_check(device));
	if (!is_peak(attribute) || !value || *(u64 *)value)
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_graph_memory_usage(device_index(device), true, &usage));
}

CUresult cuDeviceGraphMemTrim(CUdevice device)
{
	TRY(device_check(device));
	gpu_memory_trim();
	return CUDA_SUCCESS;
}

/* A handle is the condition's address, to which cudaGraphSetConditional() stores. */
CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
					CUcontext context, unsigned int initial, unsigned int flags)
{
	TRY(named_or_current(&context));
	if (flags & ~CU_GRAPH_COND_ASSIGN_DEFAULT)
		return CUDA_ERROR_INVALID_VALUE;
	return graph_result(gpu_graph_add_condition(GRAPH(graph), context->gpu,
						    flags ? &initial : NULL, (u32 **)handle));
}
