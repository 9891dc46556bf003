// SPDX-License-Identifier: MIT
/* What each thread has of its own: a stack of contexts, and a default stream in each context. */
#include <pthread.h>
#include <stdlib.h>

#include "libgpu/cuda/driver/driver.h"

struct entry {
	struct entry *next;
	CUcontext context;
	u64 context_id; /* a stream is gone once this differs from the context's */
	gpu_stream *stream;
};

__fast_thread CUcontext current_context;
static __fast_thread struct entry *covered; /* the stack below the current context */
static __fast_thread struct entry *streams;
static pthread_key_t exit_key;

static struct entry *push(struct entry **list, CUcontext context)
{
	struct entry *entry = malloc(sizeof(*entry));

	if (!entry)
		return NULL;
	*entry = (struct entry){ .next = *list, .context = context };
	*list = entry;
	pthread_setspecific(exit_key, entry);
	return entry;
}

static CUcontext pop(struct entry **list)
{
	struct entry *entry = *list;
	CUcontext context = entry->context;

	*list = entry->next;
	free(entry);
	return context;
}

void thread_forget_contexts(void)
{
	current_context = NULL;
	while (covered)
		pop(&covered);
	while (streams)
		pop(&streams);
}

static void end_thread(__unused void *value)
{
	for (struct entry *entry = streams; entry; entry = entry->next)
		context_destroy_stream(entry->context, entry->context_id, entry->stream);
	thread_forget_contexts();
}

__attribute__((constructor)) static void watch_threads(void)
{
	pthread_key_create(&exit_key, end_thread);
}

CUresult thread_stream(CUcontext context, gpu_stream **stream)
{
	struct entry *entry = streams;

	while (entry && entry->context != context)
		entry = entry->next;
	entry = entry ?: push(&streams, context);
	if (!entry)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (entry->context_id != context->id) {
		TRY(result_of(
			gpu_stream_create(context->gpu, GPU_STREAM_JOINS_DEFAULT, &entry->stream)));
		entry->context_id = context->id;
	}
	*stream = entry->stream;
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
	if (!context)
		return check_initialized() ?: CUDA_ERROR_INVALID_VALUE;
	TRY(context_check(context));
	if (current_context && !push(&covered, current_context))
		return CUDA_ERROR_OUT_OF_MEMORY;
	current_context = context;
	return CUDA_SUCCESS;
}
OLDER_NAME(cuCtxPushCurrent, cuCtxPushCurrent_v2);

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
	TRY(check_initialized());
	if (!current_context)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (context)
		*context = current_context;
	current_context = covered ? pop(&covered) : NULL;
	return CUDA_SUCCESS;
}
OLDER_NAME(cuCtxPopCurrent, cuCtxPopCurrent_v2);

CUresult cuCtxSetCurrent(CUcontext context)
{
	if (!context)
		return current_context ? cuCtxPopCurrent_v2(NULL) : check_initialized();
	TRY(context_check(context));
	current_context = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
	return check_initialized() ?: answer(context, current_context);
}
