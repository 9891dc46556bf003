// SPDX-License-Identifier: MIT
/* Graphs, their execs and their capture, which are the driver's. */
#include "libgpu/cuda/runtime/runtime.h"

SAME_LAYOUT(cudaGraphEdgeData, CUgraphEdgeData);
SAME_LAYOUT(cudaGraphInstantiateParams, CUDA_GRAPH_INSTANTIATE_PARAMS);
SAME_LAYOUT(cudaGraphExecUpdateResultInfo, CUgraphExecUpdateResultInfo);

#define EDGES(edges) ((CUgraphEdgeData *)(edges))

FORWARD(cudaGraphCreate, (cudaGraph_t * graph, unsigned int flags), cuGraphCreate(graph, flags))
FORWARD(cudaGraphClone, (cudaGraph_t * clone, cudaGraph_t graph), cuGraphClone(clone, graph))
FORWARD(cudaGraphDestroy, (cudaGraph_t graph), cuGraphDestroy(graph))
FORWARD(cudaGraphDestroyNode, (cudaGraphNode_t node), cuGraphDestroyNode(node))
FORWARD(cudaGraphDebugDotPrint, (cudaGraph_t graph, const char *path, unsigned int flags),
	cuGraphDebugDotPrint(graph, path, flags))
FORWARD(cudaGraphNodeFindInClone,
	(cudaGraphNode_t * node, cudaGraphNode_t original, cudaGraph_t clone),
	cuGraphNodeFindInClone(node, original, clone))
FORWARD(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *type),
	cuGraphNodeGetType(node, (CUgraphNodeType *)type))
FORWARD(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
	cuGraphGetNodes(graph, nodes, count))
FORWARD(cudaGraphGetRootNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
	cuGraphGetRootNodes(graph, nodes, count))

FORWARD(cudaGraphGetEdges,
	(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *edges,
	 size_t *count),
	cuGraphGetEdges_v2(graph, from, to, EDGES(edges), count))
FORWARD(cudaGraphNodeGetDependencies,
	(cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges, size_t *count),
	cuGraphNodeGetDependencies_v2(node, nodes, EDGES(edges), count))
FORWARD(cudaGraphNodeGetDependentNodes,
	(cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges, size_t *count),
	cuGraphNodeGetDependentNodes_v2(node, nodes, EDGES(edges), count))
FORWARD(cudaGraphAddDependencies,
	(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
	 const cudaGraphEdgeData *edges, size_t count),
	cuGraphAddDependencies_v2(graph, from, to, EDGES(edges), count))
FORWARD(cudaGraphRemoveDependencies,
	(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
	 const cudaGraphEdgeData *edges, size_t count),
	cuGraphRemoveDependencies_v2(graph, from, to, EDGES(edges), count))
FORWARD_TWINS(cudaStreamGetCaptureInfo, _ptsz,
	      (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
	       cudaGraph_t *graph, const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges,
	       size_t *count),
	      cuStreamGetCaptureInfo_v3(or_default(stream), (CUstreamCaptureStatus *)status,
					(cuuint64_t *)id, graph, nodes,
					(const CUgraphEdgeData **)edges, count))
FORWARD_TWINS(cudaStreamUpdateCaptureDependencies, _ptsz,
	      (cudaStream_t stream, cudaGraphNode_t *nodes, const cudaGraphEdgeData *edges,
	       size_t count, unsigned int flags),
	      cuStreamUpdateCaptureDependencies_v2(or_default(stream), nodes, EDGES(edges), count,
						   flags))

FORWARD_TWINS(cudaStreamBeginCapture, _ptsz, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
	      cuStreamBeginCapture_v2(or_default(stream), (CUstreamCaptureMode)mode))
FORWARD_TWINS(cudaStreamBeginCaptureToGraph, _ptsz,
	      (cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t *nodes,
	       const cudaGraphEdgeData *edges, size_t count, enum cudaStreamCaptureMode mode),
	      cuStreamBeginCaptureToGraph(or_default(stream), graph, nodes, EDGES(edges), count,
					  (CUstreamCaptureMode)mode))
FORWARD_TWINS(cudaStreamEndCapture, _ptsz, (cudaStream_t stream, cudaGraph_t *graph),
	      cuStreamEndCapture(or_default(stream), graph))
FORWARD(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode * mode),
	cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode))

FORWARD(cudaGraphInstantiate, (cudaGraphExec_t * exec, cudaGraph_t graph, unsigned long long flags),
	cuGraphInstantiateWithFlags(exec, graph, flags))
FORWARD(cudaGraphInstantiateWithFlags,
	(cudaGraphExec_t * exec, cudaGraph_t graph, unsigned long long flags),
	cuGraphInstantiateWithFlags(exec, graph, flags))
FORWARD_TWINS(cudaGraphInstantiateWithParams, _ptsz,
	      (cudaGraphExec_t * exec, cudaGraph_t graph, cudaGraphInstantiateParams *params),
	      (default_stream == CU_STREAM_LEGACY ?
		       cuGraphInstantiateWithParams :
		       cuGraphInstantiateWithParams_ptsz)(exec, graph,
							  (CUDA_GRAPH_INSTANTIATE_PARAMS *)params))
FORWARD(cudaGraphExecGetFlags, (cudaGraphExec_t exec, unsigned long long *flags),
	cuGraphExecGetFlags(exec, (cuuint64_t *)flags))
FORWARD(cudaGraphExecUpdate,
	(cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *info),
	cuGraphExecUpdate_v2(exec, graph, (CUgraphExecUpdateResultInfo *)info))
FORWARD(cudaGraphNodeSetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node, unsigned int enabled),
	cuGraphNodeSetEnabled(exec, node, enabled))
FORWARD(cudaGraphNodeGetEnabled,
	(cudaGraphExec_t exec, cudaGraphNode_t node, unsigned int *enabled),
	cuGraphNodeGetEnabled(exec, node, enabled))
FORWARD_TWINS(cudaGraphLaunch, _ptsz, (cudaGraphExec_t exec, cudaStream_t stream),
	      cuGraphLaunch(exec, or_default(stream)))
FORWARD_TWINS(cudaGraphUpload, _ptsz, (cudaGraphExec_t exec, cudaStream_t stream),
	      cuGraphUpload(exec, or_default(stream)))
FORWARD(cudaGraphExecDestroy, (cudaGraphExec_t exec), cuGraphExecDestroy(exec))

FORWARD(cudaUserObjectCreate,
	(cudaUserObject_t * object, void *data, cudaHostFn_t destroy, unsigned int count,
	 unsigned int flags),
	cuUserObjectCreate(object, data, destroy, count, flags))
FORWARD(cudaUserObjectRetain, (cudaUserObject_t object, unsigned int count),
	cuUserObjectRetain(object, count))
FORWARD(cudaUserObjectRelease, (cudaUserObject_t object, unsigned int count),
	cuUserObjectRelease(object, count))
FORWARD(cudaGraphRetainUserObject,
	(cudaGraph_t graph, cudaUserObject_t object, unsigned int count, unsigned int flags),
	cuGraphRetainUserObject(graph, object, count, flags))
FORWARD(cudaGraphReleaseUserObject,
	(cudaGraph_t graph, cudaUserObject_t object, unsigned int count),
	cuGraphReleaseUserObject(graph, object, count))

FORWARD(cudaGraphConditionalHandleCreate,
	(cudaGraphConditionalHandle * handle, cudaGraph_t graph, unsigned int initial,
	 unsigned int flags),
	cuGraphConditionalHandleCreate((CUgraphConditionalHandle *)handle, graph, NULL, initial,
				       flags))
FORWARD(cudaDeviceGetGraphMemAttribute,
	(int device, enum cudaGraphMemAttributeType attribute, void *value),
	cuDeviceGetGraphMemAttribute(device, (CUgraphMem_attribute)attribute, value))
FORWARD(cudaDeviceSetGraphMemAttribute,
	(int device, enum cudaGraphMemAttributeType attribute, void *value),
	cuDeviceSetGraphMemAttribute(device, (CUgraphMem_attribute)attribute, value))
FORWARD(cudaDeviceGraphMemTrim, (int device), cuDeviceGraphMemTrim(device))
