// SPDX-License-Identifier: MIT
#include "libgpu/core/work.h"

#include <stdlib.h>

#include "libgpu/core/array.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/event.h"
#include "libgpu/core/fault.h"
#include "libgpu/core/launch.h"
#include "libgpu/core/module.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/words.h"

static struct work *allocate(const gpu_work *what, size_t extra)
{
	struct work *work = calloc(1, sizeof(*work) + extra);

	if (work) {
		work->references = 1;
		work->what = *what;
		work->takes_graph = what->type == GPU_WORK_OWN_GRAPH;
		if (work->takes_graph)
			work->what.type = GPU_WORK_GRAPH;
	}
	return work;
}

/* The pointers to the arguments follow the data. */
static gpu_status create_launch_locked(const gpu_work *what, struct work **result)
{
	struct arguments arguments = { what->launch.args,
				       what->launch.args ? NULL : what->launch.params,
				       what->launch.params_size };
	struct launch launch = { .shape = what->launch.shape };
	gpu_status status =
		launch_prepare(what->launch.context, what->launch.kernel, &launch, arguments);
	const struct program_kernel *facts;
	struct work *work;
	void **args;

	if (status)
		return status;
	facts = launch.kernel->facts;
	work = allocate(what, launch.kernel->data_size + facts->param_count * sizeof(*args));
	if (!work)
		return status_no_memory();
	work->launch = launch;
	work->data_size = launch.kernel->data_size;
	launch_pack(launch.kernel, arguments, work->data);
	args = (void **)(work->data + work->data_size);
	for (u32 i = 0; i < facts->param_count; i++)
		args[i] = work->data + LAUNCH_PARAMS_OFFSET + facts->params[i].offset;
	work->what.launch.shape = launch.shape;
	work->what.launch.args = args;
	work->what.launch.params = work->data + LAUNCH_PARAMS_OFFSET;
	work->what.launch.params_size = facts->params_size;
	*result = work;
	return GPU_OK;
}

static gpu_status locate_copy(const gpu_work *what, struct place *to, struct place *from)
{
	return box_locate(&what->copy.to, what->copy.extent, to) ?:
		       box_locate(&what->copy.from, what->copy.extent, from);
}

static gpu_status check_branch(const gpu_work *what)
{
	static const u32 most[] = { [GPU_BRANCH_IF] = 2,
				    [GPU_BRANCH_WHILE] = 1,
				    [GPU_BRANCH_SWITCH] = UINT16_MAX };

	if (what->branch.kind < ARRAY_SIZE(most) && what->branch.count &&
	    what->branch.count <= most[what->branch.kind])
		return GPU_OK;
	return diag(GPU_ERROR_INVALID_VALUE, "a branch of kind %d cannot have %u bodies",
		    what->branch.kind, what->branch.count);
}

static gpu_status create_words(const gpu_work *what, struct work **result)
{
	size_t size = what->words.count * sizeof(gpu_word);
	struct work *work = *result = allocate(what, size);

	if (!work)
		return status_no_memory();
	if (size)
		work->what.words.at = memcpy(work->data, what->words.at, size);
	return GPU_OK;
}

static gpu_status check(const gpu_work *what)
{
	struct place place;

	switch (what->type) {
	case GPU_WORK_EMPTY:
	case GPU_WORK_GRAPH:
	case GPU_WORK_OWN_GRAPH:
	case GPU_WORK_FREE:
		return GPU_OK;
	case GPU_WORK_ALLOC:
		return what->memory.size ?
			       handle_check(&context_pool, what->memory.context) :
			       diag(GPU_ERROR_INVALID_VALUE, "an allocation needs a size");
	case GPU_WORK_BRANCH:
		return check_branch(what);
	case GPU_WORK_WORDS:
		return words_check(what->words.at, what->words.count);
	case GPU_WORK_COPY:
		return box_is_empty(what->copy.extent) ? GPU_OK : locate_copy(what, &place, &place);
	case GPU_WORK_FILL:
		if (box_is_empty(what->fill.extent))
			return GPU_OK;
		return box_locate_fill(&what->fill.to, what->fill.width, what->fill.extent, &place);
	case GPU_WORK_CALL:
		return what->call.function ? GPU_OK : status_null("function");
	case GPU_WORK_RECORD:
	case GPU_WORK_AFTER:
		return handle_check(&event_pool, what->event);
	default:
		return diag(GPU_ERROR_INVALID_VALUE, "%d is not a type of work", what->type);
	}
}

gpu_status work_create(const gpu_work *what, struct work **work)
{
	gpu_status status;

	if (!what)
		return status_null("work");
	if (what->type == GPU_WORK_WORDS)
		return check(what) ?: create_words(what, work);
	if (what->type != GPU_WORK_LAUNCH)
		return check(what) ?: (*work = allocate(what, 0)) ? GPU_OK : status_no_memory();
	status = context_enter(what->launch.context);
	if (status)
		return status;
	status = create_launch_locked(what, work);
	context_unlock(what->launch.context);
	return status;
}

void work_put(struct work *work)
{
	if (work && !--work->references)
		free(work);
}

gpu_status work_check_change(const struct work *old, const struct work *new)
{
	if (old->what.type != new->what.type)
		return diag(GPU_ERROR_INVALID_VALUE, "a node cannot change its type");
	return old->lot ? diag(GPU_ERROR_NOT_SUPPORTED,
			       "memory nodes and branches cannot be changed") :
			  GPU_OK;
}

bool work_is_same_launch(const struct work *a, const struct work *b)
{
	return a->data_size && a->data_size == b->data_size &&
	       a->launch.kernel == b->launch.kernel &&
	       a->launch.carveout_target == b->launch.carveout_target &&
	       !memcmp(&a->launch.shape, &b->launch.shape, sizeof(gpu_shape)) &&
	       !memcmp(a->data, b->data, a->data_size);
}

gpu_status work_check_kernel(const struct work *work)
{
	const struct loaded_kernel *kernel =
		handle_map_get(&work->what.launch.context->kernels,
			       handle_index(&kernel_pool, work->what.launch.kernel));

	if (kernel == work->launch.kernel && kernel->data_size == work->data_size)
		return GPU_OK;
	return diag(GPU_ERROR_INVALID_HANDLE, "a kernel in the graph has been unloaded");
}

/* Work that a host call does. */
struct errand {
	gpu_stream *stream;
	gpu_work what;
	trace_ref caller;
};

static void call(gpu_status status, void *data)
{
	struct errand *errand = data;

	if (!status)
		errand->what.call.function(errand->what.call.data);
	free(errand);
}

static gpu_status copy_box(gpu_stream *stream, const gpu_work *what)
{
	return gpu_copy_box(stream, &what->copy.to, &what->copy.from, what->copy.extent);
}

static gpu_status copy_and_wait(gpu_context *context, const gpu_work *what)
{
	gpu_stream *stream;

	return stream_borrow(context, &stream) ?: stream_return(stream, copy_box(stream, what));
}

static void copy(gpu_status status, void *data)
{
	struct errand *errand = data;
	const gpu_work *what = &errand->what;
	u64 start = trace_now();
	struct place to, from;

	if (!status && copy_and_wait(errand->stream->context, what))
		fault_raise(errand->stream->context);
	trace_set_caller(errand->caller);
	if (tracing && !status && !locate_copy(what, &to, &from))
		trace_cpu_copy(errand->stream, trace_copy_type(!to.cpu, !from.cpu),
			       box_bytes(what->copy.extent), start);
	free(errand);
}

static gpu_status add_errand(gpu_stream *stream, const gpu_work *what)
{
	struct errand *errand = malloc(sizeof(*errand));
	gpu_status status;

	if (!errand)
		return status_no_memory();
	*errand = (struct errand){ stream, *what, trace_caller() };
	if (what->type == GPU_WORK_COPY)
		return stream_call_owning(stream, copy, errand);
	status = gpu_stream_call(stream, call, errand);
	if (status)
		free(errand);
	return status;
}

/* gpu_copy() would do at once what involves memory that is not the context's. */
static gpu_status add_copy(gpu_stream *stream, const gpu_work *what)
{
	gpu_extent extent = what->copy.extent;
	gpu_context *context = stream->context;
	struct place to, from;
	gpu_status status;

	if (box_is_empty(extent) || !memcmp(&what->copy.to, &what->copy.from, sizeof(gpu_box)))
		return context_status(context);
	status = locate_copy(what, &to, &from);
	if (status || (to.context == context && from.context == context))
		return status ?: copy_box(stream, what);
	if (extent.rows > 1 || extent.planes > 1 || (to.context && to.context != context) ||
	    (from.context && from.context != context) || box_is_array(&what->copy.to) ||
	    box_is_array(&what->copy.from))
		return add_errand(stream, what);
	status = stream_enter(stream);
	if (!status)
		status = stream_leave(stream, copy_record_for_cpu(stream, to, from, extent.width));
	return status == GPU_NOT_READY ? copy_later(stream, to, from, extent.width) : status;
}

gpu_status gpu_stream_add(gpu_stream *stream, const gpu_work *what)
{
	gpu_status status = what ? handle_check(&stream_pool, stream) : status_null("work");

	if (status)
		return status;
	if (what->type == GPU_WORK_LAUNCH && what->launch.context != stream->context)
		return diag(GPU_ERROR_INVALID_HANDLE, "the launch is for another context");
	if (stream->diverted && (what->type < GPU_WORK_GRAPH || what->type == GPU_WORK_WORDS))
		return graph_capture_add(stream, what);
	switch (what->type) {
	case GPU_WORK_EMPTY:
		return context_status(stream->context);
	case GPU_WORK_LAUNCH:
		if (what->launch.args)
			return gpu_launch(stream, what->launch.kernel, &what->launch.shape,
					  what->launch.args);
		return gpu_launch_packed(stream, what->launch.kernel, &what->launch.shape,
					 what->launch.params, what->launch.params_size);
	case GPU_WORK_COPY:
		return add_copy(stream, what);
	case GPU_WORK_FILL:
		return gpu_fill_box(stream, &what->fill.to, what->fill.value, what->fill.width,
				    what->fill.extent);
	case GPU_WORK_CALL:
		return check(what) ?: add_errand(stream, what);
	case GPU_WORK_RECORD:
		return gpu_event_record(what->event, stream);
	case GPU_WORK_AFTER:
		return event_check_uncaptured(what->event) ?: gpu_stream_after(stream, what->event);
	case GPU_WORK_WORDS:
		return words_add(stream, what->words.at, what->words.count);
	default:
		return diag(GPU_ERROR_INVALID_VALUE, "a stream cannot take work of type %d",
			    what->type);
	}
}
