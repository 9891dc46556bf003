// SPDX-License-Identifier: MIT
#include "libgpu/core/object.h"

#include <stdlib.h>

#include "libgpu/core/graph.h"
#include "libgpu/core/workers.h"

enum {
	MAX_OBJECTS = 1 << 22
};

struct gpu_object {
	struct handle handle;
	u64 callers, holders; /* the references of each */
	void (*destroy)(void *data);
	void *data;
	struct job job;
	bool is_users;
};

struct handle_pool object_pool = HANDLE_POOL(gpu_object, "user object", MAX_OBJECTS);

static void destroy(struct job *job)
{
	gpu_object *object = container_of(job, gpu_object, job);

	object->destroy(object->data);
	handle_delete(&object_pool, &object->handle);
}

/* With no thread to be had it leaks: the user's function must not run under a lock. */
static void destroy_if_unused(gpu_object *object)
{
	if (object->callers || object->holders)
		return;
	handle_set_live(&object->handle, false);
	object->job.run = destroy;
	if (object->is_users)
		workers_submit(&object->job);
	else
		destroy(&object->job);
}

static gpu_status hold(struct holding **holdings, gpu_object *object, u64 references)
{
	struct holding *holding = malloc(sizeof(*holding));

	if (!holding)
		return status_no_memory();
	*holding = (struct holding){ *holdings, object, references };
	*holdings = holding;
	object->holders += references;
	return GPU_OK;
}

/* Returns the references that are left to release, and frees a holding that falls empty. */
static u64 let_go(struct holding **at, u64 references)
{
	struct holding *holding = *at;
	u64 count = min_u64(references, holding->references);

	holding->references -= count;
	holding->object->holders -= count;
	destroy_if_unused(holding->object);
	if (!holding->references) {
		*at = holding->next;
		free(holding);
	}
	return references - count;
}

gpu_status holdings_add(struct holding **holdings, void (*release)(void *data), void *data)
{
	gpu_object *object = handle_new(&object_pool);
	gpu_status status = object ? hold(holdings, object, 1) : GPU_ERROR_OUT_OF_MEMORY;

	if (!status) {
		object->destroy = release;
		object->data = data;
	} else if (object) {
		handle_delete(&object_pool, &object->handle);
	}
	return status;
}

gpu_status holdings_share(struct holding **to, const struct holding *from)
{
	gpu_status status = GPU_OK;

	for (; from && !status; from = from->next)
		status = hold(to, from->object, from->references);
	return status;
}

void holdings_release(struct holding *holdings)
{
	while (holdings)
		let_go(&holdings, UINT64_MAX);
}

static gpu_status check_count(unsigned int references, u64 most)
{
	if (references && references <= most)
		return GPU_OK;
	return diag(GPU_ERROR_INVALID_VALUE, "%u references are not from 1 to %zu", references,
		    most);
}

gpu_status gpu_object_create(void (*function)(void *data), void *data, unsigned int references,
			     gpu_object **result)
{
	gpu_status status = check_count(references, INT32_MAX);
	gpu_object *object;

	if (status || !function || !result)
		return status ?: status_null(function ? "object" : "destroy");
	object = handle_new(&object_pool);
	if (!object)
		return GPU_ERROR_OUT_OF_MEMORY;
	object->callers = references;
	object->is_users = true;
	object->destroy = function;
	object->data = data;
	handle_set_live(&object->handle, true);
	*result = object;
	return GPU_OK;
}

gpu_status gpu_object_retain(gpu_object *object, unsigned int references)
{
	gpu_status status;

	graphs_lock();
	status = handle_check(&object_pool, object) ?: check_count(references, INT32_MAX);
	if (!status)
		object->callers += references;
	return graphs_unlock(status);
}

gpu_status gpu_object_release(gpu_object *object, unsigned int references)
{
	gpu_status status;

	graphs_lock();
	status = handle_check(&object_pool, object) ?: check_count(references, object->callers);
	if (!status) {
		object->callers -= references;
		destroy_if_unused(object);
	}
	return graphs_unlock(status);
}

gpu_status gpu_graph_adopt(gpu_graph *graph, gpu_object *object, unsigned int references)
{
	gpu_status status;

	graphs_lock();
	status = handle_check(&graph_pool, graph) ?: handle_check(&object_pool, object);
	status = status ?: check_count(references, object->callers);
	status = status ?: hold(&graph->holdings, object, references);
	if (!status)
		object->callers -= references;
	return graphs_unlock(status);
}

gpu_status gpu_graph_release(gpu_graph *graph, gpu_object *object, unsigned int references)
{
	gpu_status status;
	u64 held = 0;

	graphs_lock();
	status = handle_check(&graph_pool, graph) ?: handle_check(&object_pool, object);
	if (status)
		return graphs_unlock(status);
	for (const struct holding *holding = graph->holdings; holding; holding = holding->next)
		held += holding->object == object ? holding->references : 0;
	status = check_count(references, held);
	for (struct holding **at = &graph->holdings; !status && references && *at;) {
		if ((*at)->object == object)
			references = let_go(at, references);
		else
			at = &(*at)->next;
	}
	return graphs_unlock(status);
}
