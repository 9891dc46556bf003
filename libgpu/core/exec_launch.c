// SPDX-License-Identifier: MIT
/*
 * Launching an exec. Kernels that follow each other on a lane become a replay once they have run
 * unchanged, so an exec that runs once, or a node that changes every time, never pays for one.
 * All the steps of such a run point to its replay, which holds all but the last.
 */
#include "libgpu/core/exec.h"
#include "libgpu/core/gang.h"
#include "libgpu/core/graph_memory.h"
#include "libgpu/core/replay.h"
#include "libgpu/core/submit.h"

enum {
	MIN_RUN = 8,
	MAX_RUN = 1024,
	/* The GPU starts on this many kernels while the rest are recorded. */
	LAUNCHES_PER_SUBMIT = 32,
};

void exec_drop_replay(gpu_exec *exec, struct step *step)
{
	struct replay *replay = step->replay;

	if (!replay)
		return;
	while (step[-1].replay == replay)
		step--;
	while (step->replay == replay)
		step++->replay = NULL;
	replay_destroy(exec->context, replay);
}

void exec_drop_replays(gpu_exec *exec)
{
	for (u32 i = 0; i < exec->plan.step_count; i++)
		exec_drop_replay(exec, &exec->plan.steps[i]);
}

static bool can_replay(const struct step *step, u64 changed_before)
{
	return step_type(step) == GPU_WORK_LAUNCH && !step->disabled && !step->replay &&
	       step->changed_at < changed_before && replay_can_hold(&step->work->launch);
}

/* If that fails, the steps are launched one by one. */
static void try_replay(struct step *first, gpu_stream *stream, u64 changed_before)
{
	const struct work *works[MAX_RUN];
	struct replay *replay;
	u32 count = 0;

	while (count < MAX_RUN && can_replay(&first[count], changed_before) &&
	       (!count || (first[count].lane == first->lane && !first[count].waits &&
			   !first[count - 1].awaited))) {
		works[count] = first[count].work;
		count++;
	}
	if (count < MIN_RUN)
		return;
	replay = replay_create(stream, works, count - 1);
	/* A failure is not tried again from each of the other steps. */
	for (u32 i = 0; i < count; i++) {
		first[i].replay = replay;
		if (!replay)
			first[i].changed_at = changed_before;
	}
}

static gpu_status check_kernels(gpu_exec *exec)
{
	gpu_status status = GPU_OK;

	if (exec->kernels_checked && exec->code_version == exec->context->code_version)
		return GPU_OK;
	for (u32 i = 0; i < exec->plan.step_count && !status; i++)
		if (step_type(&exec->plan.steps[i]) == GPU_WORK_LAUNCH)
			status = work_check_kernel(exec->plan.steps[i].work);
	exec->kernels_checked = !status;
	exec->code_version = exec->context->code_version;
	return status;
}

static void adopt_priority(gpu_exec *exec, unsigned int priority)
{
	exec_drop_replays(exec);
	for (u32 lane = 1; lane < MAX_LANES && exec->lanes[lane]; lane++)
		exec->lanes[lane]->priority = priority;
	exec->priority = priority;
}

/* With the stream entered. */
static gpu_status begin(gpu_exec *exec, gpu_stream *stream)
{
	if (stream->context != exec->context)
		return diag(GPU_ERROR_INVALID_HANDLE, "the stream is of another context");
	/* A fault may have stopped a replay on its way to VRAM, or while the GPU had it in hand. */
	if (exec->last.stream && exec->last.stream->dropped >= exec->last.value)
		exec_drop_replays(exec);
	if (exec->texture_facts != exec->context->textures.facts_address) {
		exec->texture_facts = exec->context->textures.facts_address;
		exec_drop_replays(exec);
	}
	exec->lanes[0] = stream;
	if (exec->priority != stream->priority)
		adopt_priority(exec, stream->priority);
	return check_kernels(exec) ?: stream_join(stream) ?: stream_record_wait(stream, exec->last);
}

struct progress {
	gpu_exec *exec;
	gpu_stream *stream; /* the only lane that may have commands which submit.c has not seen */
	u32 launches; /* since it last did */
	u64 known[MAX_LANES][MAX_LANES]; /* how far the first lane waits for the second already */
};

static void flush(struct progress *progress)
{
	submit_or_defer(progress->stream);
	progress->launches = 0;
}

static gpu_status wait_for_parents(struct progress *progress, const struct step *step)
{
	const gpu_exec *exec = progress->exec;
	u64 *known = progress->known[step->lane];
	gpu_status status = GPU_OK;

	/* Later parents tend to cover earlier ones. */
	for (u32 i = step->edge_count; i-- && !status;) {
		const struct step *parent = step_parent(&exec->plan, step, i);

		if (parent->lane == step->lane || parent->value <= known[parent->lane])
			continue;
		known[parent->lane] = parent->value;
		status = stream_record_wait(
			progress->stream,
			(struct ticket){ exec->lanes[parent->lane], parent->value });
	}
	return status;
}

static gpu_status record_launch(struct progress *progress, const struct step *step)
{
	const struct work *work = step->work;
	struct command *command =
		gang_record(progress->stream, &work->launch.shape, work->data_size);

	if (!command)
		return GPU_ERROR_OUT_OF_MEMORY;
	command->launch = work->launch;
	command->launch.replay = step->replay;
	memcpy(command->data, work->data, work->data_size);
	progress->launches++;
	return GPU_OK;
}

/* May move *@at on to the last step of a run. Drops the context's lock for some work. */
static gpu_status record_work(struct progress *progress, struct step **at)
{
	gpu_exec *exec = progress->exec;
	struct step *step = *at;
	gpu_status status;

	if (step->disabled || step_type(step) == GPU_WORK_EMPTY ||
	    step_type(step) == GPU_WORK_GRAPH || step_type(step) == GPU_WORK_ALLOC ||
	    step_type(step) == GPU_WORK_FREE)
		return GPU_OK;
	if (step_type(step) == GPU_WORK_LAUNCH) {
		if (!step->replay)
			try_replay(step, progress->stream, exec->launches);
		*at += step->replay ? step->replay->count : 0;
		return record_launch(progress, *at);
	}
	flush(progress);
	context_unlock(exec->context);
	if (step_type(step) == GPU_WORK_BRANCH)
		status = exec_record_branch(exec, step, progress->stream);
	else
		status = gpu_stream_add(progress->stream, &step->work->what);
	context_lock(exec->context);
	return status;
}

/* Drops the context's lock for a while. */
static gpu_status prepare_lots(gpu_exec *exec, gpu_stream *stream)
{
	gpu_status status;

	submit_or_defer(stream);
	context_unlock(exec->context);
	status = exec_reset_conditions(exec, stream) ?:
			 graph_memory_launch(&exec->plan, exec->frees_at_launch);
	context_lock(exec->context);
	return status;
}

/* After an error only the waits go on, so that the launch still ends behind all its lanes. */
static gpu_status record_steps(gpu_exec *exec, gpu_stream *stream)
{
	struct progress progress = { .exec = exec, .stream = stream };
	struct step *end = exec->plan.steps + exec->plan.step_count;
	gpu_status status = exec->plan.is_exclusive ? prepare_lots(exec, stream) : GPU_OK;

	for (struct step *step = exec->plan.steps; step < end && !exec->context->fault; step++) {
		if (exec->lanes[step->lane] != progress.stream ||
		    progress.launches == LAUNCHES_PER_SUBMIT) {
			flush(&progress);
			progress.stream = exec->lanes[step->lane];
		}
		if (step->waits)
			status = wait_for_parents(&progress, step) ?: status;
		status = status ?: record_work(&progress, &step);
		step += step_hidden(step);
		if (step->awaited)
			step->value = stream_ticket(progress.stream).value;
	}
	exec->launches++;
	return status ?: context_status(exec->context);
}

static gpu_status record_upload(gpu_exec *exec, gpu_stream *stream)
{
	for (u32 i = 0; i < exec->plan.step_count; i += 1 + step_hidden(&exec->plan.steps[i]))
		try_replay(&exec->plan.steps[i], stream, exec->launches + 1);
	return GPU_OK;
}

static gpu_status run(gpu_exec *exec, gpu_stream *stream,
		      gpu_status (*record)(gpu_exec *exec, gpu_stream *stream))
{
	gpu_status status = exec_enter(exec);

	if (status)
		return status;
	status = stream_enter(stream);
	if (status)
		return exec_leave(exec, status);
	status = begin(exec, stream);
	if (!status) {
		status = record(exec, stream);
		exec->last = stream_ticket(stream);
	}
	/* Leaving the stream may wait for the GPU, which other users of the exec need not do. */
	exec_leave(exec, status);
	return stream_leave(stream, status);
}

gpu_status gpu_exec_launch(gpu_exec *exec, gpu_stream *stream)
{
	return run(exec, stream, record_steps);
}

gpu_status gpu_exec_upload(gpu_exec *exec, gpu_stream *stream)
{
	return run(exec, stream, record_upload);
}
