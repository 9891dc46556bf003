// SPDX-License-Identifier: MIT
/* Nodes. Each type's parameters become the driver's CUgraphNodeParams. */
#include "libgpu/cuda/runtime/array.h"

SAME_LAYOUT(struct cudaKernelNodeParams, CUDA_KERNEL_NODE_PARAMS_v1);
SAME_LAYOUT(struct cudaMemsetParams, CUDA_MEMSET_NODE_PARAMS);
SAME_LAYOUT(struct cudaHostNodeParams, CUDA_HOST_NODE_PARAMS);
SAME_LAYOUT(struct cudaMemAllocNodeParams, CUDA_MEM_ALLOC_NODE_PARAMS);
SAME_LAYOUT(struct cudaGraphNodeParams, CUgraphNodeParams);

/* For parameters that are the start of the driver's. */
static CUresult same_node(CUgraphNodeType type, const void *params, size_t size,
			  CUgraphNodeParams *to)
{
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	to->type = type;
	memcpy(to->reserved1, params, size);
	return CUDA_SUCCESS;
}

#define SAME_NODE(type, params) \
	same_node(CU_GRAPH_NODE_TYPE_##type, params, sizeof(__typeof__(*(params))), &to)

static CUresult kernel_node(const struct cudaKernelNodeParams *params, CUgraphNodeParams *to)
{
	return same_node(CU_GRAPH_NODE_TYPE_KERNEL, params, sizeof(*params), to) ?:
		       registry_kernel(params->func, &to->kernel.func);
}

static CUresult copy_node(const struct cudaMemcpy3DParms *params, CUgraphNodeParams *to)
{
	to->type = CU_GRAPH_NODE_TYPE_MEMCPY;
	return copy_for_driver(params, &to->memcpy.copyParams);
}

static CUresult row_node(const void *target, const void *source, size_t size,
			 enum cudaMemcpyKind kind, CUgraphNodeParams *to)
{
	struct cudaMemcpy3DParms params = { .srcPtr = { (void *)source, size, size, 1 },
					    .dstPtr = { (void *)target, size, size, 1 },
					    .extent = { size, 1, 1 },
					    .kind = kind };

	return copy_node(&params, to);
}

static CUresult symbol_node(const void *target, const void *source, size_t size, size_t offset,
			    enum cudaMemcpyKind kind, bool to_symbol, CUgraphNodeParams *to)
{
	return symbol_locate(to_symbol ? &target : &source, offset, size, kind, to_symbol) ?:
		       row_node(target, source, size, kind, to);
}

static CUresult any_node(const struct cudaGraphNodeParams *params, CUgraphNodeParams *to)
{
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	if (params->type == cudaGraphNodeTypeKernel)
		return kernel_node((const struct cudaKernelNodeParams *)&params->kernel, to);
	if (params->type == cudaGraphNodeTypeMemcpy)
		return copy_node(&params->memcpy.copyParams, to);
	memcpy(to, params, sizeof(*to));
	return CUDA_SUCCESS;
}

/* Memory and conditional nodes have results among their parameters. */
static CUresult add_any(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
			const cudaGraphEdgeData *edges, size_t count,
			struct cudaGraphNodeParams *params)
{
	CUgraphNodeParams to = { 0 };
	CUresult result = any_node(params, &to) ?:
				  cuGraphAddNode_v2(node, graph, after,
						    (const CUgraphEdgeData *)edges, count, &to);

	if (!result && params->type == cudaGraphNodeTypeMemAlloc)
		params->alloc.dptr = (void *)to.alloc.dptr;
	if (!result && params->type == cudaGraphNodeTypeConditional)
		params->conditional.phGraph_out = to.conditional.phGraph_out;
	return result;
}

/* Each takes an expression that fills in "to", and the parameters that it reads. */
#define TRANSLATED(name, params, translate, call) \
	cudaError_t name params                   \
	{                                         \
		CUgraphNodeParams to = { 0 };     \
		return CALL(translate ?: call);   \
	}
#define ADD(name, translate, ...)                                                            \
	TRANSLATED(name,                                                                     \
		   (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, \
		    size_t count, __VA_ARGS__),                                              \
		   translate, cuGraphAddNode(node, graph, after, count, &to))
#define SET(name, translate, ...)                                        \
	TRANSLATED(name, (cudaGraphNode_t node, __VA_ARGS__), translate, \
		   cuGraphNodeSetParams(node, &to))
#define SET_IN_EXEC(name, translate, ...)                                                      \
	TRANSLATED(name, (cudaGraphExec_t exec, cudaGraphNode_t node, __VA_ARGS__), translate, \
		   cuGraphExecNodeSetParams(exec, node, &to))
#define NODE(kind, what, form, ...)                            \
	ADD(cudaGraphAdd##kind##Node##form, __VA_ARGS__)       \
	SET(cudaGraph##kind##NodeSet##what##form, __VA_ARGS__) \
	SET_IN_EXEC(cudaGraphExec##kind##NodeSet##what##form, __VA_ARGS__)

NODE(Kernel, Params, , kernel_node(params, &to), const struct cudaKernelNodeParams *params)
NODE(Memcpy, Params, , copy_node(params, &to), const struct cudaMemcpy3DParms *params)
NODE(Memcpy, Params, 1D, row_node(target, source, size, kind, &to), void *target,
     const void *source, size_t size, enum cudaMemcpyKind kind)
NODE(Memcpy, Params, ToSymbol, symbol_node(target, source, size, offset, kind, true, &to),
     const void *target, const void *source, size_t size, size_t offset, enum cudaMemcpyKind kind)
NODE(Memcpy, Params, FromSymbol, symbol_node(target, source, size, offset, kind, false, &to),
     void *target, const void *source, size_t size, size_t offset, enum cudaMemcpyKind kind)
NODE(Memset, Params, , SAME_NODE(MEMSET, params), const struct cudaMemsetParams *params)
NODE(Host, Params, , SAME_NODE(HOST, params), const struct cudaHostNodeParams *params)
NODE(EventRecord, Event, , SAME_NODE(EVENT_RECORD, &event), cudaEvent_t event)
NODE(EventWait, Event, , SAME_NODE(WAIT_EVENT, &event), cudaEvent_t event)
ADD(cudaGraphAddChildGraphNode, SAME_NODE(GRAPH, &child), cudaGraph_t child)
SET_IN_EXEC(cudaGraphExecChildGraphNodeSetParams, SAME_NODE(GRAPH, &child), cudaGraph_t child)
SET(cudaGraphNodeSetParams, any_node(params, &to), struct cudaGraphNodeParams *params)
SET_IN_EXEC(cudaGraphExecNodeSetParams, any_node(params, &to), struct cudaGraphNodeParams *params)
FORWARD(cudaGraphAddNode,
	(cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after,
	 const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *params),
	add_any(node, graph, after, edges, count, params))
FORWARD(cudaGraphAddEmptyNode,
	(cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count),
	cuGraphAddEmptyNode(node, graph, after, count))

static CUresult get_kernel(cudaGraphNode_t node, struct cudaKernelNodeParams *params)
{
	CUresult result = cuGraphKernelNodeGetParams(node, (CUDA_KERNEL_NODE_PARAMS_v1 *)params);

	if (!result)
		params->func = (void *)registry_stub(params->func);
	return result;
}

/* The driver gives both forms of each pointer, and no offsets. */
static CUresult get_copy(cudaGraphNode_t node, struct cudaMemcpy3DParms *params)
{
	enum cudaMemcpyKind kind = 0;
	CUDA_MEMCPY3D copy;
	CUresult result =
		params ? cuGraphMemcpyNodeGetParams(node, &copy) : CUDA_ERROR_INVALID_VALUE;

	if (result)
		return result;
	while (kind < cudaMemcpyDefault && (copy_directions[kind].from != copy.srcMemoryType ||
					    copy_directions[kind].to != copy.dstMemoryType))
		kind++;
	*params = (struct cudaMemcpy3DParms){
		.srcPtr = { (void *)copy.srcHost, copy.srcPitch, copy.srcPitch, copy.srcHeight },
		.dstPtr = { copy.dstHost, copy.dstPitch, copy.dstPitch, copy.dstHeight },
		.extent = { copy.WidthInBytes, copy.Height, copy.Depth },
		.kind = kind,
	};
	array_count_elements(&copy, params);
	return CUDA_SUCCESS;
}

FORWARD(cudaGraphKernelNodeGetParams, (cudaGraphNode_t node, struct cudaKernelNodeParams *params),
	get_kernel(node, params))
FORWARD(cudaGraphMemcpyNodeGetParams, (cudaGraphNode_t node, struct cudaMemcpy3DParms *params),
	get_copy(node, params))
FORWARD(cudaGraphMemsetNodeGetParams, (cudaGraphNode_t node, struct cudaMemsetParams *params),
	cuGraphMemsetNodeGetParams(node, (CUDA_MEMSET_NODE_PARAMS *)params))
FORWARD(cudaGraphHostNodeGetParams, (cudaGraphNode_t node, struct cudaHostNodeParams *params),
	cuGraphHostNodeGetParams(node, (CUDA_HOST_NODE_PARAMS *)params))
FORWARD(cudaGraphEventRecordNodeGetEvent, (cudaGraphNode_t node, cudaEvent_t *event),
	cuGraphEventRecordNodeGetEvent(node, event))
FORWARD(cudaGraphEventWaitNodeGetEvent, (cudaGraphNode_t node, cudaEvent_t *event),
	cuGraphEventWaitNodeGetEvent(node, event))
FORWARD(cudaGraphChildGraphNodeGetGraph, (cudaGraphNode_t node, cudaGraph_t *graph),
	cuGraphChildGraphNodeGetGraph(node, graph))

FORWARD(cudaGraphKernelNodeGetAttribute,
	(cudaGraphNode_t node, cudaKernelNodeAttrID id, cudaKernelNodeAttrValue *value),
	cuGraphKernelNodeGetAttribute(node, (CUkernelNodeAttrID)id, (CUkernelNodeAttrValue *)value))
FORWARD(cudaGraphKernelNodeSetAttribute,
	(cudaGraphNode_t node, cudaKernelNodeAttrID id, const cudaKernelNodeAttrValue *value),
	cuGraphKernelNodeSetAttribute(node, (CUkernelNodeAttrID)id,
				      (const CUkernelNodeAttrValue *)value))
FORWARD(cudaGraphKernelNodeCopyAttributes, (cudaGraphNode_t to, cudaGraphNode_t from),
	cuGraphKernelNodeCopyAttributes(to, from))

FORWARD(cudaGraphAddMemAllocNode,
	(cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
	 struct cudaMemAllocNodeParams *params),
	cuGraphAddMemAllocNode(node, graph, after, count, (CUDA_MEM_ALLOC_NODE_PARAMS *)params))
FORWARD(cudaGraphAddMemFreeNode,
	(cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
	 void *pointer),
	cuGraphAddMemFreeNode(node, graph, after, count, (CUdeviceptr)pointer))
FORWARD(cudaGraphMemAllocNodeGetParams,
	(cudaGraphNode_t node, struct cudaMemAllocNodeParams *params),
	cuGraphMemAllocNodeGetParams(node, (CUDA_MEM_ALLOC_NODE_PARAMS *)params))
FORWARD(cudaGraphMemFreeNodeGetParams, (cudaGraphNode_t node, void *pointer),
	cuGraphMemFreeNodeGetParams(node, pointer))
