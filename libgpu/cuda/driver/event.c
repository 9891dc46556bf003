// SPDX-License-Identifier: MIT
/* Events. */
#include "libgpu/cuda/driver/driver.h"

CUresult cuEventCreate(CUevent *event, unsigned int flags)
{
	bool timed = !(flags & CU_EVENT_DISABLE_TIMING);
	CUcontext context;

	TRY(context_get(&context));
	if (!event ||
	    flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
		return CUDA_ERROR_INVALID_VALUE;
	flags = (timed ? GPU_EVENT_TIMED : 0) |
		(flags & CU_EVENT_INTERPROCESS ? GPU_EVENT_SHARED : 0) |
		(flags & CU_EVENT_BLOCKING_SYNC ? GPU_EVENT_NO_SPIN : 0);
	return result_of(gpu_event_create(context->gpu, flags, (gpu_event **)event));
}

CUresult cuEventDestroy_v2(CUevent event)
{
	return result_of(gpu_event_destroy((gpu_event *)event));
}
OLDER_NAME(cuEventDestroy, cuEventDestroy_v2);

/* The one flag of these two calls makes a node of their own, so it is valid only in a capture. */
static CUresult add_node(gpu_stream *stream, gpu_work_type type, CUevent event)
{
	if (!stream_is_captured(stream))
		return CUDA_ERROR_ILLEGAL_STATE;
	return result_of(gpu_stream_add(stream, &(gpu_work){ type, .event = (gpu_event *)event }));
}

static CUresult record(CUevent event, CUstream handle, unsigned int flags)
{
	gpu_stream *stream;

	TRY(stream_get(handle, &stream));
	if (flags)
		return flags == CU_EVENT_RECORD_EXTERNAL ?
			       add_node(stream, GPU_WORK_RECORD, event) :
			       CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_event_record((gpu_event *)event, stream));
}

static CUresult wait_in_stream(CUevent event, CUstream handle, unsigned int flags)
{
	gpu_stream *stream;

	TRY(stream_get(handle, &stream));
	if (flags)
		return flags == CU_EVENT_WAIT_EXTERNAL ? add_node(stream, GPU_WORK_AFTER, event) :
							 CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_stream_after(stream, (gpu_event *)event));
}

DRIVER_TWINS(cuEventRecord, _ptsz, (CUevent event, CUstream stream),
	     record(event, or_default(stream), 0))
DRIVER_TWINS(cuEventRecordWithFlags, _ptsz, (CUevent event, CUstream stream, unsigned int flags),
	     record(event, or_default(stream), flags))
DRIVER_TWINS(cuStreamWaitEvent, _ptsz, (CUstream stream, CUevent event, unsigned int flags),
	     wait_in_stream(event, or_default(stream), flags))

CUresult cuEventQuery(CUevent event)
{
	return result_of(gpu_capture_guard(NULL) ?: gpu_event_query((gpu_event *)event));
}

CUresult cuEventSynchronize(CUevent event)
{
	return result_of(gpu_capture_guard(NULL) ?: gpu_event_wait((gpu_event *)event));
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end)
{
	s64 nanoseconds;

	TRY(result_of(gpu_event_elapsed((gpu_event *)start, (gpu_event *)end, &nanoseconds)));
	return answer(milliseconds, nanoseconds / 1e6);
}
OLDER_NAME(cuEventElapsedTime, cuEventElapsedTime_v2);
