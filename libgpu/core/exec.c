// SPDX-License-Identifier: MIT
/* Making, changing and destroying execs. */
#include "libgpu/core/exec.h"

#include <stdlib.h>

#include "libgpu/core/garbage.h"
#include "libgpu/core/graph_memory.h"
#include "libgpu/core/stream.h"

enum {
	MAX_EXECS = 1 << 20
};

struct handle_pool exec_pool = HANDLE_POOL(gpu_exec, "executable graph", MAX_EXECS);

gpu_status exec_enter(gpu_exec *exec)
{
	gpu_status status = handle_check(&exec_pool, exec);

	if (status)
		return status;
	if (!exec->context)
		return diag(GPU_ERROR_INVALID_HANDLE, "the graph's context has been destroyed");
	pthread_mutex_lock(&exec->lock);
	return GPU_OK;
}

static void release_locked(__unused gpu_context *context, void *holdings)
{
	graphs_lock();
	holdings_release(holdings);
	graphs_unlock(GPU_OK);
}

static void release_in_call(__unused gpu_status status, void *holdings)
{
	release_locked(NULL, holdings);
}

static gpu_status record_release(gpu_stream *stream, struct ticket after, struct holding *holdings)
{
	struct command *command = NULL;

	if (service_start(stream->context) && !stream_record_wait(stream, after))
		command = stream_record(stream, COMMAND_CALL, ANY_ENGINE, 0);
	if (!command)
		return GPU_ERROR_OUT_OF_MEMORY;
	command->call = (struct call){ release_in_call, holdings, .users = false };
	return GPU_OK;
}

/* Garbage alone would do, but it is looked at only once a second. */
static void release_after_launches(gpu_exec *exec, struct holding *holdings)
{
	gpu_context *context = exec->context;
	gpu_status status;
	gpu_stream *stream;

	if (!holdings || !context || ticket_is_done(exec->last)) {
		release_locked(NULL, holdings);
		return;
	}
	status = stream_borrow(context, &stream);
	if (!status) {
		status = stream_enter(stream) ?:
				 stream_leave(stream, record_release(stream, exec->last, holdings));
		stream_abandon(stream);
	}
	if (status) {
		context_lock(context);
		garbage_add(context, release_locked, holdings);
		context_unlock(context);
	}
}

static void free_plan(struct plan *plan)
{
	graphs_lock();
	plan_free(plan);
	graphs_unlock(GPU_OK);
}

/* However far its making got. */
static void destroy(gpu_exec *exec)
{
	exec_drop_branches(exec);
	if (exec->context) {
		for (u32 lane = 1; lane < MAX_LANES && exec->lanes[lane]; lane++)
			gpu_stream_destroy(exec->lanes[lane]);
		context_lock(exec->context);
		exec_drop_replays(exec);
		list_remove(&exec->link);
		context_unlock(exec->context);
	}
	release_after_launches(exec, exec->plan.holdings);
	exec->plan.holdings = NULL;
	free_plan(&exec->plan);
	free(exec->by_node);
	pthread_mutex_destroy(&exec->lock);
	handle_delete(&exec_pool, &exec->handle);
}

static gpu_status find_context(const struct plan *plan, gpu_context **result)
{
	gpu_context *found = NULL;

	for (u32 i = 0; i < plan->step_count; i++) {
		const struct step *step = &plan->steps[i];

		if (step_type(step) != GPU_WORK_LAUNCH)
			continue;
		if (found && found != step->work->what.launch.context)
			return diag(GPU_ERROR_NOT_SUPPORTED,
				    "a graph cannot have kernels in several contexts");
		*result = found = step->work->what.launch.context;
	}
	return GPU_OK;
}

static gpu_status plan_for(gpu_exec *exec, gpu_graph *graph)
{
	gpu_status status = plan_create(&exec->plan, graph);

	free(exec->plan.nodes);
	exec->plan.nodes = NULL;
	if (status)
		return status;
	if (exec->plan.is_exclusive && graph->exec && !handle_check(&exec_pool, graph->exec) &&
	    graph->exec->graph_id == graph->id)
		return diag(
			GPU_ERROR_NOT_SUPPORTED,
			"a graph with memory nodes or conditions can have only one exec at a time");
	graph->exec = exec;
	exec->graph_id = graph->id;
	return GPU_OK;
}

/* @status is that of making its plan. */
static gpu_status start(gpu_exec *exec, gpu_status status, gpu_context *context)
{
	status = status ?: plan_assign_lanes(&exec->plan) ?: find_context(&exec->plan, &context);
	status = status ?: context_enter(context);
	if (status)
		return status;
	exec->context = context;
	list_append(&context->execs, &exec->link);
	context_unlock(context);
	for (u32 lane = 1; lane < exec->plan.lane_count && !status; lane++)
		status = gpu_stream_create(context, 0, &exec->lanes[lane]);
	return status;
}

static gpu_exec *new_exec(void)
{
	gpu_exec *exec = handle_new(&exec_pool);

	if (exec)
		pthread_mutex_init(&exec->lock, NULL);
	return exec;
}

static gpu_status publish(gpu_exec *exec, gpu_status status, gpu_exec **result)
{
	if (status) {
		destroy(exec);
		return status;
	}
	handle_set_live(&exec->handle, true);
	*result = exec;
	return GPU_OK;
}

gpu_status gpu_exec_create(gpu_graph *graph, gpu_context *context, unsigned int tag,
			   gpu_exec **result)
{
	gpu_exec *exec = result ? new_exec() : NULL;

	if (!exec)
		return result ? GPU_ERROR_OUT_OF_MEMORY : status_null("exec");
	exec->tag = tag;
	graphs_lock();
	return publish(exec, start(exec, graphs_unlock(plan_for(exec, graph)), context), result);
}

gpu_status exec_create_body(const gpu_exec *exec, const struct step *entry, gpu_exec **result)
{
	gpu_exec *body = new_exec();

	if (!body)
		return GPU_ERROR_OUT_OF_MEMORY;
	body->is_body = true;
	return publish(body,
		       start(body, plan_slice(&body->plan, &exec->plan, entry), exec->context),
		       result);
}

gpu_status gpu_exec_free_at_launch(gpu_exec *exec)
{
	gpu_status status = exec_enter(exec);

	if (status)
		return status;
	exec->frees_at_launch = true;
	return exec_leave(exec, GPU_OK);
}

gpu_status gpu_exec_tag(gpu_exec *exec, unsigned int *tag)
{
	gpu_status status = tag ? handle_check(&exec_pool, exec) : status_null("tag");

	if (!status)
		*tag = exec->tag;
	return status;
}

gpu_status gpu_exec_destroy(gpu_exec *exec)
{
	gpu_status status = handle_check(&exec_pool, exec);

	if (!status)
		destroy(exec);
	return status;
}

void execs_orphan_all(gpu_context *context)
{
	list_for_each(gpu_exec, exec, &context->execs, link) {
		exec_drop_replays(exec);
		list_remove(&exec->link);
		exec->context = NULL;
	}
	graph_memory_orphan(context);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct step *const *a = left, *const *b = right;

	return ((*a)->node_id > (*b)->node_id) - ((*a)->node_id < (*b)->node_id);
}

static gpu_status find_step(gpu_exec *exec, gpu_node *node, struct step **result)
{
	gpu_status status = handle_check(&node_pool, node);
	u32 count = exec->plan.step_count;
	struct step **found;

	if (status)
		return status;
	if (!exec->by_node) {
		exec->by_node = reallocarray(NULL, count, sizeof(void *));
		if (!exec->by_node)
			return status_no_memory();
		for (u32 i = 0; i < count; i++)
			exec->by_node[i] = &exec->plan.steps[i];
		qsort(exec->by_node, count, sizeof(void *), compare_nodes);
	}
	found = bsearch(&(struct step *){ &(struct step){ .node_id = node->id } }, exec->by_node,
			count, sizeof(void *), compare_nodes);
	if (!found)
		return diag(GPU_ERROR_INVALID_VALUE, "the exec was not made from that node");
	*result = *found;
	return GPU_OK;
}

static void note_change(gpu_exec *exec, struct step *step)
{
	step->changed_at = exec->launches;
	exec_drop_branches(exec);
	if (step->replay) {
		context_lock(exec->context);
		exec_drop_replay(exec, step);
		context_unlock(exec->context);
	}
}

static void set_work(gpu_exec *exec, struct step *step, struct work *work)
{
	if (!work_is_same_launch(step->work, work))
		note_change(exec, step);
	work_put(step->work);
	step->work = work_get(work);
	exec->kernels_checked &= step_type(step) != GPU_WORK_LAUNCH;
}

/* Take the work of the graph that @first enters from @graph. */
static gpu_status update(gpu_exec *exec, struct step *first, gpu_graph *graph,
			 gpu_mismatch *mismatch)
{
	static const char *const differences[] = {
		[GPU_MISMATCH_SHAPE] = "nodes or edges",
		[GPU_MISMATCH_TYPE] = "types of node",
		[GPU_MISMATCH_CONTEXT] = "contexts",
	};
	bool whole = first == exec->plan.steps;
	struct plan plan;
	gpu_status status;

	graphs_lock();
	status = plan_create(&plan, graph);
	if (!status)
		*mismatch = plan_compare(&exec->plan, first, &plan);
	if (mismatch->kind)
		status = diag(GPU_ERROR_MISMATCH, "the graphs differ in their %s",
			      differences[mismatch->kind]);
	exec->plan.is_exclusive |= !status && plan.is_exclusive;
	if (!status && !whole)
		status = holdings_share(&exec->plan.holdings, plan.holdings);
	graphs_unlock(status);

	for (u32 i = 1; i < plan.step_count && !status; i++)
		if (first[i].work)
			set_work(exec, &first[i], plan.steps[i].work);
	if (!status && whole) {
		release_after_launches(exec, exec->plan.holdings);
		exec->plan.holdings = plan.holdings;
		plan.holdings = NULL;
	}
	free_plan(&plan);
	return status;
}

gpu_status gpu_exec_update(gpu_exec *exec, gpu_graph *graph, gpu_mismatch *result)
{
	gpu_mismatch mismatch = { GPU_MISMATCH_NONE, NULL };
	gpu_status status =
		exec_enter(exec) ?:
				   exec_leave(exec, update(exec, exec->plan.steps, graph, &mismatch));

	if (result)
		*result = mismatch;
	return status;
}

static gpu_status set(gpu_exec *exec, struct step *step, struct work *work)
{
	gpu_status status = work_check_change(step->work, work);
	const gpu_work *what = &work->what;

	if (status)
		return status;
	if (work->takes_graph ||
	    (what->type == GPU_WORK_LAUNCH && what->launch.context != exec->context))
		return diag(GPU_ERROR_INVALID_VALUE,
			    "an exec's node cannot take a graph, or change its context");
	if (what->type == GPU_WORK_GRAPH)
		return update(exec, step, what->graph, &(gpu_mismatch){ GPU_MISMATCH_NONE, NULL });
	set_work(exec, step, work);
	return GPU_OK;
}

gpu_status gpu_exec_set(gpu_exec *exec, gpu_node *node, const gpu_work *what)
{
	struct work *work = NULL;
	gpu_status status = work_create(what, &work) ?: exec_enter(exec);
	struct step *step;

	if (!status)
		status = exec_leave(exec, find_step(exec, node, &step) ?: set(exec, step, work));
	work_put(work);
	return status;
}

/* Takes the exec's lock, unless it fails. */
static gpu_status enter_switchable(gpu_exec *exec, gpu_node *node, struct step **step)
{
	gpu_status status = exec_enter(exec);

	if (status)
		return status;
	status = find_step(exec, node, step);
	if (!status && step_type(*step) != GPU_WORK_LAUNCH && step_type(*step) != GPU_WORK_COPY &&
	    step_type(*step) != GPU_WORK_FILL)
		status = diag(GPU_ERROR_INVALID_VALUE, "the node is not a launch, copy or fill");
	return status ? exec_leave(exec, status) : GPU_OK;
}

gpu_status gpu_exec_enable(gpu_exec *exec, gpu_node *node, bool enabled)
{
	struct step *step;
	gpu_status status = enter_switchable(exec, node, &step);

	if (status)
		return status;
	if (step->disabled == enabled)
		note_change(exec, step);
	step->disabled = !enabled;
	return exec_leave(exec, GPU_OK);
}

gpu_status gpu_exec_is_enabled(gpu_exec *exec, gpu_node *node, bool *enabled)
{
	struct step *step;
	gpu_status status = enabled ? enter_switchable(exec, node, &step) : status_null("enabled");

	if (status)
		return status;
	*enabled = !step->disabled;
	return exec_leave(exec, GPU_OK);
}
