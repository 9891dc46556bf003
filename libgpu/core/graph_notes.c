// SPDX-License-Identifier: MIT
/* What the caller keeps with nodes and edges. Few have any, so the rest pay a pointer for each. */
#include <search.h>
#include <stdlib.h>

#include "libgpu/core/graph.h"

struct note {
	size_t size;
	alignas(max_align_t) char bytes[];
};

/* In a tree that the node at the edge's end has. */
struct edge_tag {
	const gpu_node *from;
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

static int compare_tags(const void *left, const void *right)
{
	const struct edge_tag *a = left, *b = right;

	return (a->from > b->from) - (a->from < b->from);
}

static struct edge_tag *find_tag(const gpu_node *from, const gpu_node *to)
{
	struct edge_tag **found =
		tfind(&(struct edge_tag){ .from = from }, &to->tags, compare_tags);

	return found ? *found : NULL;
}

static gpu_status set_tag(gpu_node *from, gpu_node *to, unsigned int tag)
{
	struct edge_tag *edge = find_tag(from, to) ?: malloc(sizeof(*edge));

	if (edge)
		*edge = (struct edge_tag){ from, tag };
	if (edge && tsearch(edge, &to->tags, compare_tags))
		return GPU_OK;
	free(edge);
	return status_no_memory();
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
	found = handle_check(&node_pool, to) ? NULL : find_tag(from, to);
	tag = found ? found->tag : 0;
	graphs_unlock(GPU_OK);
	return tag;
}

void notes_forget_edge(const gpu_node *from, gpu_node *to)
{
	struct edge_tag *found = find_tag(from, to);

	if (found)
		tdelete(found, &to->tags, compare_tags);
	free(found);
}

void notes_free(gpu_node *node)
{
	tdestroy(node->tags, free);
	free(node->note);
}

gpu_status notes_copy_to_partner(const gpu_node *node)
{
	gpu_status status =
		node->note ? set_note(node->partner, node->note->bytes, node->note->size) : GPU_OK;

	for (u32 i = 0; node->tags && i < node->after.count && !status; i++) {
		const struct edge_tag *edge = find_tag(node->after.at[i], node);

		if (edge)
			status = set_tag(edge->from->partner, node->partner, edge->tag);
	}
	return status;
}
