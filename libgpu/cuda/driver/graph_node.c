// SPDX-License-Identifier: MIT
/* Nodes: each type's parameters as a gpu_work and back, and the calls that take them. */
#include "libgpu/cuda/driver/array.h"
#include "libgpu/cuda/driver/graph.h"

static CUresult kernel_work(const CUDA_KERNEL_NODE_PARAMS_v1 *params, gpu_work *work)
{
	CUcontext context;

	TRY(context_get(&context));
	/* libgpu would take these zeros for ones. */
	if (!params || !params->gridDimY || !params->gridDimZ || !params->blockDimY ||
	    !params->blockDimZ)
		return CUDA_ERROR_INVALID_VALUE;
	*work = (gpu_work){
		GPU_WORK_LAUNCH,
		.launch = { context->gpu,
			    (gpu_kernel *)params->func,
			    { .grid = { params->gridDimX, params->gridDimY, params->gridDimZ },
			      .block = { params->blockDimX, params->blockDimY, params->blockDimZ },
			      .dynamic_shared = params->sharedMemBytes },
			    .args = params->kernelParams }
	};
	return launch_read_extra(params->kernelParams, params->extra, &work->launch.params,
				 &work->launch.params_size);
}

/* Each version of the parameters starts with the one before. */
static CUresult kernel_work_v2(const CUDA_KERNEL_NODE_PARAMS_v2 *params, gpu_work *work)
{
	TRY(kernel_work((const CUDA_KERNEL_NODE_PARAMS_v1 *)params, work));
	if (params->func)
		return CUDA_SUCCESS;
	work->launch.kernel = (gpu_kernel *)params->kern;
	if (params->ctx) {
		TRY(context_check(params->ctx));
		work->launch.context = params->ctx->gpu;
	}
	return CUDA_SUCCESS;
}

static CUDA_KERNEL_NODE_PARAMS_v2 kernel_params_v2(const gpu_work *work)
{
	const gpu_shape *shape = &work->launch.shape;

	return (CUDA_KERNEL_NODE_PARAMS_v2){
		(CUfunction)work->launch.kernel,
		shape->grid[0],
		shape->grid[1],
		shape->grid[2],
		shape->block[0],
		shape->block[1],
		shape->block[2],
		shape->dynamic_shared,
		(void **)work->launch.args,
		.kern = (CUkernel)work->launch.kernel,
		.ctx = context_of(work->launch.context),
	};
}

static CUDA_KERNEL_NODE_PARAMS_v1 kernel_params(const gpu_work *work)
{
	CUDA_KERNEL_NODE_PARAMS_v2 newer = kernel_params_v2(work);
	CUDA_KERNEL_NODE_PARAMS_v1 params;

	memcpy(&params, &newer, sizeof(params));
	return params;
}

static CUresult check_end(CUmemorytype type, const gpu_box *box)
{
	gpu_memory_info info;

	return type == CU_MEMORYTYPE_DEVICE ? result_of(gpu_memory_describe(box->pointer, &info)) :
					      CUDA_SUCCESS;
}

static CUresult copy_work(const CUDA_MEMCPY3D *params, gpu_work *work)
{
	TRY(copy_boxes(params, &work->copy.to, &work->copy.from));
	if (!params->WidthInBytes || !params->Height || !params->Depth)
		return CUDA_ERROR_INVALID_VALUE;
	work->type = GPU_WORK_COPY;
	work->copy.extent = (gpu_extent){ params->WidthInBytes, params->Height, params->Depth };
	TRY(check_end(params->dstMemoryType, &work->copy.to));
	return check_end(params->srcMemoryType, &work->copy.from);
}

static CUmemorytype memory_type(const void *pointer)
{
	gpu_memory_info info;

	if (gpu_memory_describe(pointer, &info) || info.kind != GPU_MEMORY_DEVICE)
		return CU_MEMORYTYPE_HOST;
	return CU_MEMORYTYPE_DEVICE;
}

/* The offsets have become part of the pointer. */
#define BOX_PARAMS(side, box)                                                        \
	.side##MemoryType = memory_type((box).pointer), .side##Host = (box).pointer, \
	.side##Device = (CUdeviceptr)(box).pointer, .side##Pitch = (box).row_pitch,  \
	.side##Height = (box).plane_pitch / ((box).row_pitch ?: 1)

static CUDA_MEMCPY3D copy_params(const gpu_work *work)
{
	CUDA_MEMCPY3D params = {
		BOX_PARAMS(src, work->copy.from),	 BOX_PARAMS(dst, work->copy.to),
		.WidthInBytes = work->copy.extent.width, .Height = work->copy.extent.rows,
		.Depth = work->copy.extent.planes,
	};

	array_restore_params(&work->copy.to, &work->copy.from, &params);
	return params;
}

static CUresult fill_work(const CUDA_MEMSET_NODE_PARAMS *params, gpu_work *work)
{
	size_t bytes;

	if (!params || params->elementSize > sizeof(params->value) || !params->height ||
	    __builtin_mul_overflow(params->width, params->elementSize, &bytes) || !bytes)
		return CUDA_ERROR_INVALID_VALUE;
	*work = (gpu_work){ GPU_WORK_FILL, .fill = { { (void *)params->dst, params->pitch, 0 },
						     params->value,
						     params->elementSize,
						     { bytes, params->height, 1 } } };
	return CUDA_SUCCESS;
}

/* A captured fill of several planes is described by its first. */
static CUDA_MEMSET_NODE_PARAMS fill_params(const gpu_work *work)
{
	return (CUDA_MEMSET_NODE_PARAMS){ .dst = (CUdeviceptr)work->fill.to.pointer,
					  .pitch = work->fill.to.row_pitch,
					  .value = work->fill.value,
					  .elementSize = work->fill.width,
					  .width =
						  work->fill.extent.width / (work->fill.width ?: 1),
					  .height = work->fill.extent.rows };
}

static CUresult call_work(const CUDA_HOST_NODE_PARAMS *params, gpu_work *work)
{
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	*work = (gpu_work){ GPU_WORK_CALL, .call = { params->fn, params->userData } };
	return CUDA_SUCCESS;
}

static CUDA_HOST_NODE_PARAMS call_params(const gpu_work *work)
{
	return (CUDA_HOST_NODE_PARAMS){ work->call.function, work->call.data };
}

static CUresult event_work(gpu_work_type type, CUevent event, gpu_work *work)
{
	*work = (gpu_work){ type, .event = (gpu_event *)event };
	return CUDA_SUCCESS;
}

static CUresult child_work(CUgraph graph, gpu_work *work)
{
	*work = (gpu_work){ GPU_WORK_GRAPH, .graph = GRAPH(graph) };
	return CUDA_SUCCESS;
}

static CUresult branch_work(const CUDA_CONDITIONAL_NODE_PARAMS *params, gpu_work *work)
{
	static_assert((int)GPU_BRANCH_WHILE == CU_GRAPH_COND_TYPE_WHILE &&
			      (int)GPU_BRANCH_SWITCH == CU_GRAPH_COND_TYPE_SWITCH,
		      "the kind is passed on as it is");

	*work = (gpu_work){ GPU_WORK_BRANCH,
			    .branch = { (u32 *)params->handle, (gpu_branch_kind)params->type,
					params->size, NULL } };
	return CUDA_SUCCESS;
}

static CUresult any_work(const CUgraphNodeParams *params, struct node_work *room)
{
	gpu_work *work = &room->what;

	work->type = GPU_WORK_EMPTY;
	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	switch (params->type) {
	case CU_GRAPH_NODE_TYPE_KERNEL:
		return kernel_work_v2((const CUDA_KERNEL_NODE_PARAMS_v2 *)&params->kernel, work);
	case CU_GRAPH_NODE_TYPE_MEMCPY:
		return copy_work(&params->memcpy.copyParams, work);
	case CU_GRAPH_NODE_TYPE_MEMSET:
		return fill_work((const CUDA_MEMSET_NODE_PARAMS *)&params->memset, work);
	case CU_GRAPH_NODE_TYPE_HOST:
		return call_work((const CUDA_HOST_NODE_PARAMS *)&params->host, work);
	case CU_GRAPH_NODE_TYPE_GRAPH:
		if (params->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE)
			return answer(work, ((gpu_work){ GPU_WORK_OWN_GRAPH,
							 .graph = GRAPH(params->graph.graph) }));
		return child_work(params->graph.graph, work);
	case CU_GRAPH_NODE_TYPE_EMPTY:
		return CUDA_SUCCESS;
	case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
		return event_work(GPU_WORK_AFTER, params->eventWait.event, work);
	case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		return event_work(GPU_WORK_RECORD, params->eventRecord.event, work);
	case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
		return graph_alloc_work((const CUDA_MEM_ALLOC_NODE_PARAMS *)&params->alloc, work);
	case CU_GRAPH_NODE_TYPE_MEM_FREE:
		return answer(work, ((gpu_work){ GPU_WORK_FREE,
						 .memory.pointer = (void *)params->free.dptr }));
	case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
		return graph_words_work((const CUDA_BATCH_MEM_OP_NODE_PARAMS *)&params->memOp,
					room);
	case CU_GRAPH_NODE_TYPE_CONDITIONAL:
		return branch_work(&params->conditional, work);
	case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
	case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
		return heddle_unsupported("an external semaphore's node");
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult graph_node_work(CUgraphNode node, gpu_work_type type, gpu_work *work)
{
	gpu_node_info info;

	TRY(graph_result(gpu_node_describe(NODE(node), &info)));
	*work = info.work;
	return work->type == type ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/*
 * New parameters leave a kernel node's attributes as they are. A cluster that the kernel was
 * compiled with is no attribute, so it does not pass to another kernel.
 */
static gpu_work *keep_attributes(CUgraphNode node, gpu_work *work)
{
	gpu_kernel_info info;
	gpu_work old;

	if (work->type != GPU_WORK_LAUNCH || graph_node_work(node, GPU_WORK_LAUNCH, &old))
		return work;
	if (*old.launch.shape.cluster && old.launch.kernel != work->launch.kernel &&
	    !gpu_kernel_describe(old.launch.kernel, old.launch.context, &info) && *info.cluster)
		memset(old.launch.shape.cluster, 0, sizeof(old.launch.shape.cluster));
	graph_copy_shape_attributes(&work->launch.shape, &old.launch.shape);
	return work;
}

static CUresult add(CUgraphNode *node, CUgraph graph, gpu_nodes after, const gpu_work *work)
{
	if (!node)
		return CUDA_ERROR_INVALID_VALUE;
	return graph_result(gpu_graph_add(GRAPH(graph), work, after, (gpu_node **)node));
}

static CUresult set_in_exec(CUgraphExec exec, CUgraphNode node, gpu_work *work)
{
	gpu_status status = gpu_exec_set(EXEC(exec), NODE(node), keep_attributes(node, work));

	return status == GPU_ERROR_MISMATCH ? CUDA_ERROR_INVALID_VALUE : graph_result(status);
}

/* Each takes an expression that fills in "work", and the parameters that it reads. */
#define ADD(name, translate, ...)                                                               \
	CUresult name(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, \
		      __VA_ARGS__)                                                              \
	{                                                                                       \
		struct node_work work;                                                          \
		return translate ?: add(node, graph, NODES(after, count), &work.what);          \
	}
#define SET(name, translate, ...)                                                                 \
	CUresult name(CUgraphNode node, __VA_ARGS__)                                              \
	{                                                                                         \
		struct node_work work;                                                            \
		return translate ?:                                                               \
				   graph_result(gpu_node_set(NODE(node),                          \
							     keep_attributes(node, &work.what))); \
	}
#define SET_IN_EXEC(name, translate, ...)                                \
	CUresult name(CUgraphExec exec, CUgraphNode node, __VA_ARGS__)   \
	{                                                                \
		struct node_work work;                                   \
		return translate ?: set_in_exec(exec, node, &work.what); \
	}
/* Takes an expression that reads "work". */
#define GET(name, work_type, type, value)                                            \
	CUresult name(CUgraphNode node, type *to)                                    \
	{                                                                            \
		gpu_work work;                                                       \
		return graph_node_work(node, work_type, &work) ?: answer(to, value); \
	}

/* For some types, the calls that add a node or change an exec's also take a context. */
#define PARAMS_NODE(kind, version, work_type, type, to_work, to_params, ...)                  \
	ADD(cuGraphAdd##kind##Node##version, to_work(params, &work.what), const type *params, \
	    ##__VA_ARGS__)                                                                    \
	SET(cuGraph##kind##NodeSetParams##version, to_work(params, &work.what),               \
	    const type *params)                                                               \
	SET_IN_EXEC(cuGraphExec##kind##NodeSetParams##version, to_work(params, &work.what),   \
		    const type *params, ##__VA_ARGS__)                                        \
	GET(cuGraph##kind##NodeGetParams##version, work_type, type, to_params(&work))

#define EVENT_NODE(kind, work_type)                                                               \
	ADD(cuGraphAdd##kind##Node, event_work(work_type, event, &work.what), CUevent event)      \
	SET(cuGraph##kind##NodeSetEvent, event_work(work_type, event, &work.what), CUevent event) \
	SET_IN_EXEC(cuGraphExec##kind##NodeSetEvent, event_work(work_type, event, &work.what),    \
		    CUevent event)                                                                \
	GET(cuGraph##kind##NodeGetEvent, work_type, CUevent, (CUevent)work.event)

PARAMS_NODE(Kernel, , GPU_WORK_LAUNCH, CUDA_KERNEL_NODE_PARAMS_v1, kernel_work, kernel_params)
PARAMS_NODE(Kernel, _v2, GPU_WORK_LAUNCH, CUDA_KERNEL_NODE_PARAMS_v2, kernel_work_v2,
	    kernel_params_v2)
PARAMS_NODE(Memcpy, , GPU_WORK_COPY, CUDA_MEMCPY3D, copy_work, copy_params,
	    __unused CUcontext context)
PARAMS_NODE(Memset, , GPU_WORK_FILL, CUDA_MEMSET_NODE_PARAMS, fill_work, fill_params,
	    __unused CUcontext context)
PARAMS_NODE(Host, , GPU_WORK_CALL, CUDA_HOST_NODE_PARAMS, call_work, call_params)
EVENT_NODE(EventRecord, GPU_WORK_RECORD)
EVENT_NODE(EventWait, GPU_WORK_AFTER)
ADD(cuGraphAddChildGraphNode, child_work(child, &work.what), CUgraph child)
SET_IN_EXEC(cuGraphExecChildGraphNodeSetParams, child_work(child, &work.what), CUgraph child)
GET(cuGraphChildGraphNodeGetGraph, GPU_WORK_GRAPH, CUgraph, (CUgraph)work.graph)
ADD(cuGraphAddBatchMemOpNode, graph_words_work(params, &work),
    const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
SET(cuGraphBatchMemOpNodeSetParams, graph_words_work(params, &work),
    const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
SET_IN_EXEC(cuGraphExecBatchMemOpNodeSetParams, graph_words_work(params, &work),
	    const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
SET(cuGraphNodeSetParams, any_work(params, &work), CUgraphNodeParams *params)
SET_IN_EXEC(cuGraphExecNodeSetParams, any_work(params, &work), CUgraphNodeParams *params)

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
			CUgraphNodeParams *params)
{
	struct node_work work;
	gpu_node_info info;

	TRY(any_work(params, &work) ?: add(node, graph, NODES(after, count), &work.what));
	TRY(graph_result(gpu_node_describe(NODE(*node), &info)));
	if (info.work.type == GPU_WORK_ALLOC)
		params->alloc.dptr = (CUdeviceptr)info.work.memory.pointer;
	else if (info.work.type == GPU_WORK_BRANCH)
		params->conditional.phGraph_out = (CUgraph *)info.work.branch.bodies;
	return CUDA_SUCCESS;
}

/* @node may be among those that it follows. */
CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
			   const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
	gpu_node_info info;

	TRY(graph_check_edges(after, edges, count) ?:
		    cuGraphAddNode(node, graph, after, count, params));
	if (!edges)
		return CUDA_SUCCESS;
	TRY(graph_result(gpu_node_describe(NODE(*node), &info)));
	return graph_tag_edges((const CUgraphNode *)info.after.at, node, 0, edges, count);
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
			     size_t count)
{
	return add(node, graph, NODES(after, count), &(gpu_work){ GPU_WORK_EMPTY });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
	static const CUgraphNodeType types[] = {
		[GPU_WORK_EMPTY] = CU_GRAPH_NODE_TYPE_EMPTY,
		[GPU_WORK_LAUNCH] = CU_GRAPH_NODE_TYPE_KERNEL,
		[GPU_WORK_COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
		[GPU_WORK_FILL] = CU_GRAPH_NODE_TYPE_MEMSET,
		[GPU_WORK_CALL] = CU_GRAPH_NODE_TYPE_HOST,
		[GPU_WORK_RECORD] = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
		[GPU_WORK_AFTER] = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
		[GPU_WORK_GRAPH] = CU_GRAPH_NODE_TYPE_GRAPH,
		[GPU_WORK_ALLOC] = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
		[GPU_WORK_FREE] = CU_GRAPH_NODE_TYPE_MEM_FREE,
		[GPU_WORK_BRANCH] = CU_GRAPH_NODE_TYPE_CONDITIONAL,
		[GPU_WORK_WORDS] = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
	};
	gpu_node_info info;

	TRY(graph_result(gpu_node_describe(NODE(node), &info)));
	return answer(type, types[info.work.type]);
}
