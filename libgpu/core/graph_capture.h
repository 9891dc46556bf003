/* SPDX-License-Identifier: MIT */
/*
 * What streams and events call instead of their own work, when a stream is diverted or an event
 * has a mark. The caller may hold a context's lock, except for the first two.
 */
#ifndef LIBGPU_CORE_GRAPH_CAPTURE_H
#define LIBGPU_CORE_GRAPH_CAPTURE_H

#include <gpu/graph.h>

/* A stream's part in a capture, and the point in one that an event stands for. */
struct strand;
struct mark;

gpu_status graph_capture_add(gpu_stream *stream, const gpu_work *work);
gpu_status graph_capture_alloc(gpu_stream *stream, size_t size, void **pointer);
gpu_status graph_capture_record(gpu_stream *stream, struct mark *_Atomic *mark);
/* An event that is outside any capture matters only if it was @recorded. */
gpu_status graph_capture_after(gpu_stream *stream, struct mark *_Atomic *mark, bool recorded);

/* For what cannot be captured. These always fail. */
gpu_status graph_capture_refuse(gpu_stream *stream);
gpu_status graph_capture_refuse_event(struct mark *_Atomic *mark);

void graph_capture_forget_stream(gpu_stream *stream);
void graph_capture_forget_event(struct mark *_Atomic *mark);
void graph_captures_disown(void);

#endif
