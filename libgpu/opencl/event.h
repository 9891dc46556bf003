/* SPDX-License-Identifier: MIT */
/*
 * A command's event is CL_QUEUED while the command is held, and CL_SUBMITTED once it is on the
 * stream. Nothing follows it after that: its native event is asked when someone wants to know.
 */
#ifndef LIBGPU_OPENCL_EVENT_H
#define LIBGPU_OPENCL_EVENT_H

#include "libgpu/opencl/opencl.h"

struct _cl_event {
	struct object object;
	cl_context context;
	cl_command_queue queue; /* NULL for a user event */
	cl_command_type type;
	_Atomic cl_int status;
	u64 order; /* among the queue's issued commands */
	gpu_event *start, *end; /* the first only for profiling */
	u64 queued_ns, submitted_ns;
	_Atomic u64 epoch_ns; /* the member's, when the times were first asked for */
	cl_event next_spare;

	/* Under the context's lock. */
	struct list callbacks, watch_link;
};

/* Whether it may need the program to set a user event. */
static inline bool event_is_pending(cl_event event)
{
	return event->status == (event->queue ? CL_QUEUED : CL_SUBMITTED);
}

/* Under the queue's lock. */
gpu_status event_new(cl_command_queue queue, cl_command_type type, cl_event *event);
void events_free_spare(cl_command_queue queue);

/* Wait until it is complete or has failed, as its status then says. An error is libgpu's. */
gpu_status event_wait(cl_event event);

/* Run the callbacks that its status calls for, and see to it that the others will run. */
void event_notify(cl_event event);
void event_forget_callbacks(cl_event event);

/* Issue, or fail, the held commands that no longer wait for a user event. */
void release_held(cl_context context);

#endif
