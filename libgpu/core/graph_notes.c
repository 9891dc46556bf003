// SPDX-License-Identifier: MIT
/* What the caller keeps with nodes and edges. Few have any, so the rest pay a pointer for each. */
#include <stdlib.h>

#include "libgpu/core/graph.h"

struct note {
	size_t size;
	_Alignas(max_align_t) char bytes[];
};

/* In a list that the node at the edge's end has. */
struct edge_tag {
	struct edge_tag *next;
	gpu_node *from;
	unsigned int tag;
};

/* @bytes may be the old note's. */
static gpu_status set_note(gpu_node *node, const void *bytes, size_t size)
{
	struct note *note = size < INT32_MAX ? malloc(sizeof(*note) + size) : NULL;

	if (!note)
		return status_no_memory();
	note->size = size;
	memcpy(note->bytes, bytes, size);
	free(node->note);
	node->note = note;
	return GPU_OK;
}

gpu_status gpu_node_set_note(gpu_node *node, const void *bytes, size_t size)
{
	if (!bytes)
		return status_null("bytes");
	graphs_lock();
	return graphs_unlock(handle_check(&node_pool, node) ?: set_note(node, bytes, size));
}

gpu_status gpu_node_note(gpu_node *node, const void **bytes, size_t *size)
{
	gpu_status status;

	graphs_lock();
	status = bytes && size ? handle_check(&node_pool, node) : status_null("a result's pointer");
	if (!status) {
		*bytes = node->note ? node->note->bytes : NULL;
		*size = node->note ? node->note->size : 0;
	}
	return graphs_unlock(status);
}

/* Where the edge's tag is in the list, or else the list's end. */
static struct edge_tag **find_tag(const gpu_node *from, gpu_node *to)
{
	struct edge_tag **at = &to->tags;

	while (*at && (*at)->from != from)
		at = &(*at)->next;
	return at;
}

static gpu_status set_tag(gpu_node *from, gpu_node *to, unsigned int tag)
{
	struct edge_tag **at = find_tag(from, to);

	*at = *at ?: calloc(1, sizeof(**at));
	if (!*at)
		return status_no_memory();
	(*at)->from = from;
	(*at)->tag = tag;
	return GPU_OK;
}

gpu_status gpu_edge_set_tag(gpu_node *from, gpu_node *to, unsigned int tag)
{
	gpu_status status;

	graphs_lock();
	status = handle_check(&node_pool, from) ?: handle_check(&node_pool, to);
	if (!status && !graph_has_edge(from, to))
		status = diag(GPU_ERROR_INVALID_VALUE, "there is no such edge");
	return graphs_unlock(status ?: set_tag(from, to, tag));
}

unsigned int gpu_edge_tag(gpu_node *from, gpu_node *to)
{
	const struct edge_tag *found;
	unsigned int tag;

	graphs_lock();
	found = handle_check(&node_pool, to) ? NULL : *find_tag(from, to);
	tag = found ? found->tag : 0;
	graphs_unlock(GPU_OK);
	return tag;
}

void notes_forget_edge(const gpu_node *from, gpu_node *to)
{
	struct edge_tag **at = find_tag(from, to), *found = *at;

	if (found)
		*at = found->next;
	free(found);
}

void notes_free(gpu_node *node)
{
	while (node->tags)
		notes_forget_edge(node->tags->from, node);
	free(node->note);
}

gpu_status notes_copy_to_partner(const gpu_node *node)
{
	gpu_status status =
		node->note ? set_note(node->partner, node->note->bytes, node->note->size) : GPU_OK;

	for (const struct edge_tag *edge = node->tags; edge && !status; edge = edge->next)
		status = set_tag(edge->from->partner, node->partner, edge->tag);
	return status;
}
