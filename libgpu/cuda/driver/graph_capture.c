// SPDX-License-Identifier: MIT
/* Stream capture. libgpu's modes and states have CUDA's numbers. */
#include "libgpu/cuda/driver/graph.h"

static_assert((int)GPU_CAPTURE_THREAD == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL &&
		      (int)GPU_CAPTURE_RELAXED == CU_STREAM_CAPTURE_MODE_RELAXED &&
		      (int)GPU_CAPTURE_ACTIVE == CU_STREAM_CAPTURE_STATUS_ACTIVE &&
		      (int)GPU_CAPTURE_INVALIDATED == CU_STREAM_CAPTURE_STATUS_INVALIDATED,
	      "they are passed on as they are");

static CUresult begin(CUstream handle, CUstreamCaptureMode mode, CUgraph graph)
{
	gpu_stream *stream;

	TRY(stream_get(handle, &stream));
	return result_of(gpu_capture_begin(stream, (gpu_capture_mode)mode, GRAPH(graph)));
}

static CUresult end(CUstream handle, CUgraph *graph)
{
	gpu_stream *stream;

	return stream_get(handle, &stream) ?:
					     result_of(gpu_capture_end(stream, (gpu_graph **)graph));
}

static CUresult depend(CUstream handle, const CUgraphNode *nodes, const CUgraphEdgeData *edges,
		       size_t count, unsigned int flags)
{
	gpu_stream *stream;

	TRY(stream_get(handle, &stream) ?: graph_check_edges(nodes, edges, count));
	if (flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES)
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_capture_after(stream, NODES(nodes, count), flags));
}

static CUresult begin_in(CUstream handle, CUgraph graph, const CUgraphNode *nodes,
			 const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode)
{
	CUresult result;

	TRY(graph ? begin(handle, mode, graph) : CUDA_ERROR_INVALID_VALUE);
	result = depend(handle, nodes, edges, count, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
	if (result)
		end(handle, NULL);
	return result;
}

#define store_if_wanted(to, value) ((void)((to) && (*(to) = (value))))

static CUresult describe(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
			 CUgraph *graph, const CUgraphNode **nodes, const CUgraphEdgeData **edges,
			 size_t *count)
{
	/* Not const, so that it takes no room in the file. */
	static CUgraphEdgeData plain_edges[1 << 16];
	gpu_capture_info info;
	gpu_stream *stream;

	TRY(stream_get(handle, &stream) ?: result_of(gpu_capture_describe(stream, &info)));
	if (edges && info.after.count > ARRAY_SIZE(plain_edges))
		return heddle_unsupported("edge data for so many dependencies");
	store_if_wanted(id, info.id);
	store_if_wanted(graph, (CUgraph)info.graph);
	store_if_wanted(nodes, (const CUgraphNode *)info.after.at);
	store_if_wanted(edges, plain_edges);
	store_if_wanted(count, info.after.count);
	return answer(status, (CUstreamCaptureStatus)info.state);
}

DRIVER_TWINS(cuStreamBeginCapture, _ptsz, (CUstream stream),
	     begin(or_default(stream), CU_STREAM_CAPTURE_MODE_GLOBAL, NULL))
DRIVER_TWINS(cuStreamBeginCapture_v2, _ptsz, (CUstream stream, CUstreamCaptureMode mode),
	     begin(or_default(stream), mode, NULL))
DRIVER_TWINS(cuStreamBeginCaptureToGraph, _ptsz,
	     (CUstream stream, CUgraph graph, const CUgraphNode *nodes,
	      const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode),
	     begin_in(or_default(stream), graph, nodes, edges, count, mode))
DRIVER_TWINS(cuStreamEndCapture, _ptsz, (CUstream stream, CUgraph *graph),
	     end(or_default(stream), graph))
DRIVER_TWINS(cuStreamUpdateCaptureDependencies, _ptsz,
	     (CUstream stream, CUgraphNode *nodes, size_t count, unsigned int flags),
	     depend(or_default(stream), nodes, NULL, count, flags))
DRIVER_TWINS(cuStreamUpdateCaptureDependencies_v2, _ptsz,
	     (CUstream stream, CUgraphNode *nodes, const CUgraphEdgeData *edges, size_t count,
	      unsigned int flags),
	     depend(or_default(stream), nodes, edges, count, flags))
DRIVER_TWINS(cuStreamIsCapturing, _ptsz, (CUstream stream, CUstreamCaptureStatus *status),
	     describe(or_default(stream), status, NULL, NULL, NULL, NULL, NULL))
DRIVER_TWINS(cuStreamGetCaptureInfo, _ptsz,
	     (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id),
	     describe(or_default(stream), status, id, NULL, NULL, NULL, NULL))
DRIVER_TWINS(cuStreamGetCaptureInfo_v2, _ptsz,
	     (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
	      const CUgraphNode **nodes, size_t *count),
	     describe(or_default(stream), status, id, graph, nodes, NULL, count))
DRIVER_TWINS(cuStreamGetCaptureInfo_v3, _ptsz,
	     (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
	      const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count),
	     describe(or_default(stream), status, id, graph, nodes, edges, count))

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
	return result_of(gpu_capture_exchange_mode((gpu_capture_mode *)mode));
}
