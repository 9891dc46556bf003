// SPDX-License-Identifier: MIT
/*
 * Branches. The host takes them: a call in the stream reads the condition, launches a body on a
 * stream of its own, and waits for that. Each body is an exec, made from its part of the plan. A
 * change to the exec makes new ones, so that the launches in flight keep what they had.
 */
#include <stdlib.h>

#include "libgpu/core/exec.h"
#include "libgpu/core/fault.h"
#include "libgpu/core/graph_memory.h"
#include "libgpu/core/stream.h"

struct branch {
	atomic_uint references;
	gpu_context *context;
	const volatile u32 *condition;
	gpu_branch_kind kind;
	u32 count;
	gpu_exec *bodies[];
};

static void put(struct branch *branch)
{
	if (!branch || --branch->references)
		return;
	for (u32 i = 0; i < branch->count; i++)
		gpu_exec_destroy(branch->bodies[i]);
	free(branch);
}

static gpu_status create(const gpu_exec *exec, struct step *step)
{
	const gpu_work *what = &step->work->what;
	struct branch *branch = calloc(1, sizeof(*branch) + what->branch.count * sizeof(void *));
	gpu_status status = GPU_OK;

	if (!branch)
		return status_no_memory();
	*branch = (struct branch){ 1, exec->context, what->branch.condition, what->branch.kind, 0 };
	for (const struct step *entry = step + 1; !status && branch->count < what->branch.count;
	     entry += entry->length + 1) {
		status = exec_create_body(exec, entry, &branch->bodies[branch->count]);
		branch->count += !status;
	}
	if (status)
		put(branch);
	else
		step->branch = branch;
	return status;
}

void exec_drop_branches(gpu_exec *exec)
{
	for (u32 i = 0; exec->has_bodies && i < exec->plan.step_count; i++) {
		put(exec->plan.steps[i].branch);
		exec->plan.steps[i].branch = NULL;
	}
	exec->has_bodies = false;
}

/* NULL for none. */
static gpu_exec *choose(const struct branch *branch)
{
	u32 value = *branch->condition;
	u32 index = branch->kind == GPU_BRANCH_SWITCH ? value : !value;

	return index < branch->count ? branch->bodies[index] : NULL;
}

/* On a stream that has no other work. */
static gpu_status take(const struct branch *branch, gpu_stream *stream)
{
	gpu_status status = GPU_OK;

	for (gpu_exec *body; !status && (body = choose(branch));) {
		status = context_status_since(branch->context, call_faults) ?:
				 gpu_exec_launch(body, stream)		    ?:
									      stream_drain(stream);
		if (branch->kind != GPU_BRANCH_WHILE)
			break;
	}
	return status;
}

static void take_in_call(gpu_status status, void *data)
{
	struct branch *branch = data;
	gpu_context *context = branch->context;
	unsigned int faults = call_faults;
	gpu_stream *stream;

	if (!status && choose(branch)) {
		workers_note_blocking(true);
		status = stream_borrow(context, &stream) ?:
				 stream_return(stream, take(branch, stream));
		workers_note_blocking(false);
		if (status && context->faults == faults)
			fault_raise(context);
	}
	put(branch);
}

gpu_status exec_record_branch(gpu_exec *exec, struct step *step, gpu_stream *stream)
{
	gpu_status status = step->branch ? GPU_OK : create(exec, step);

	if (status)
		return status;
	exec->has_bodies = true;
	/* A body is launched by a thread that is about to wait for it anyway. */
	if (exec->is_body)
		return stream_drain(stream) ?: take(step->branch, stream);
	step->branch->references++;
	return stream_call_owning(stream, take_in_call, step->branch);
}

gpu_status exec_reset_conditions(const gpu_exec *exec, gpu_stream *stream)
{
	gpu_status status = GPU_OK;

	for (u32 i = 0; i < exec->plan.step_count && !status; i++) {
		const struct step *step = &exec->plan.steps[i];
		const struct lot *lot = step->work ? step->work->lot : NULL;

		if (!lot || !lot->is_condition)
			continue;
		if (lot->context != exec->context)
			status =
				diag(GPU_ERROR_INVALID_HANDLE, "a condition is of another context");
		else if (lot->has_initial)
			status = gpu_fill(stream, lot->base, lot->initial, sizeof(u32), 1);
	}
	return status;
}
