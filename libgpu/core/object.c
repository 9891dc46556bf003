// SPDX-License-Identifier: MIT
#include "libgpu/core/object.h"

#include <stdlib.h>

#include "libgpu/core/graph.h"
#include "libgpu/util/workers.h"

enum {
	MAX_OBJECTS = 1 << 22
};

/* @owner and @back are good only in a graph's list, since the others move. */
struct holding {
	struct holding *next, **back, **owner;
	gpu_object *object;
	u64 references;
	struct list link; /* in the object's */
};

struct gpu_object {
	struct handle handle;
	u64 callers; /* their references */
	struct list holdings;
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
	if (object->callers || !list_empty(&object->holdings))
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
	*holding =
		(struct holding){ *holdings, holdings, holdings, object, .references = references };
	if (holding->next)
		holding->next->back = &holding->next;
	*holdings = holding;
	list_append(&object->holdings, &holding->link);
	return GPU_OK;
}

static void let_go(struct holding *holding)
{
	list_remove(&holding->link);
	destroy_if_unused(holding->object);
	free(holding);
}

static gpu_object *new_object(void (*function)(void *data), void *data)
{
	gpu_object *object = handle_new(&object_pool);

	if (object) {
		list_init(&object->holdings);
		object->destroy = function;
		object->data = data;
	}
	return object;
}

gpu_status holdings_add(struct holding **holdings, void (*release)(void *data), void *data)
{
	gpu_object *object = new_object(release, data);
	gpu_status status = object ? hold(holdings, object, 1) : GPU_ERROR_OUT_OF_MEMORY;

	if (status && object)
		handle_delete(&object_pool, &object->handle);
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
	for (struct holding *next; holdings; holdings = next) {
		next = holdings->next;
		let_go(holdings);
	}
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
	object = new_object(function, data);
	if (!object)
		return GPU_ERROR_OUT_OF_MEMORY;
	object->callers = references;
	object->is_users = true;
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

/* A graph has one holding for each user object. */
static struct holding *find_holding(gpu_graph *graph, gpu_object *object)
{
	list_for_each(struct holding, holding, &object->holdings, link)
		if (holding->owner == &graph->holdings)
			return holding;
	return NULL;
}

gpu_status gpu_graph_adopt(gpu_graph *graph, gpu_object *object, unsigned int references)
{
	struct holding *holding;
	gpu_status status;

	graphs_lock();
	status = handle_check(&graph_pool, graph) ?: handle_check(&object_pool, object);
	status = status ?: check_count(references, object->callers);
	if (status)
		return graphs_unlock(status);
	holding = find_holding(graph, object);
	if (holding)
		holding->references += references;
	else
		status = hold(&graph->holdings, object, references);
	if (!status)
		object->callers -= references;
	return graphs_unlock(status);
}

gpu_status gpu_graph_release(gpu_graph *graph, gpu_object *object, unsigned int references)
{
	struct holding *holding;
	gpu_status status;

	graphs_lock();
	status = handle_check(&graph_pool, graph) ?: handle_check(&object_pool, object);
	if (status)
		return graphs_unlock(status);
	holding = find_holding(graph, object);
	status = check_count(references, holding ? holding->references : 0);
	if (status || !holding)
		return graphs_unlock(status);
	holding->references -= references;
	if (!holding->references) {
		*holding->back = holding->next;
		if (holding->next)
			holding->next->back = holding->back;
		let_go(holding);
	}
	return graphs_unlock(GPU_OK);
}
