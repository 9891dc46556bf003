// SPDX-License-Identifier: MIT
/* A graph in Graphviz's language. It is put together in memory, so that no lock waits for a disk.
 */
#include <stdio.h>
#include <stdlib.h>

#include "libgpu/core/copy.h"
#include "libgpu/core/graph.h"
#include "libgpu/core/module.h"

static void write_launch(FILE *file, const gpu_work *what)
{
	const gpu_kernel *kernel = what->launch.kernel;
	const u32 *grid = what->launch.shape.grid, *block = what->launch.shape.block;

	for (const char *name = handle_check(&kernel_pool, kernel) ? "unloaded" : kernel->name;
	     *name; name++)
		fprintf(file, "%s%c", strchr("\"\\", *name) ? "\\" : "", *name);
	fprintf(file, "\\n%u x %u x %u blocks of %u x %u x %u", grid[0], grid[1], grid[2], block[0],
		block[1], block[2]);
}

static void write_label(FILE *file, const gpu_work *what)
{
	static const char *const names[] = {
		[GPU_WORK_EMPTY] = "empty",
		[GPU_WORK_CALL] = "host call",
		[GPU_WORK_RECORD] = "record event",
		[GPU_WORK_AFTER] = "wait for event",
		[GPU_WORK_GRAPH] = "child graph",
		[GPU_WORK_BRANCH] = "branch",
		[GPU_WORK_WORDS] = "write or wait for words",
	};

	if (what->type == GPU_WORK_LAUNCH)
		write_launch(file, what);
	else if (what->type == GPU_WORK_COPY)
		fprintf(file, "copy %zu bytes\\nfrom %p to %p", box_bytes(what->copy.extent),
			what->copy.from.pointer, what->copy.to.pointer);
	else if (what->type == GPU_WORK_FILL)
		fprintf(file, "fill %zu bytes\\nat %p with %#zx", box_bytes(what->fill.extent),
			what->fill.to.pointer, what->fill.value);
	else if (what->type == GPU_WORK_ALLOC)
		fprintf(file, "allocate %zu bytes\\nat %p", what->memory.size,
			what->memory.pointer);
	else if (what->type == GPU_WORK_FREE)
		fprintf(file, "free %p", what->memory.pointer);
	else
		fputs(names[what->type], file);
}

/* A node is in one box with its child graph or its bodies. */
static void write_nodes(FILE *file, gpu_graph *graph)
{
	for (u32 i = 0; i < graph_nodes(graph)->count; i++) {
		const gpu_node *node = graph->nodes.at[i];

		if (node->child_count)
			fprintf(file, "subgraph cluster%zu {\n", node->id);
		fprintf(file, "n%zu [label=\"", node->id);
		write_label(file, &node->work->what);
		fputs("\"];\n", file);
		for (u32 j = 0; j < node->child_count; j++) {
			fprintf(file, "subgraph cluster%zu_%u {\nlabel=%u;\n", node->id, j, j);
			write_nodes(file, node->children[j]);
			fputs("}\n", file);
		}
		if (node->child_count)
			fputs("}\n", file);
		for (u32 j = 0; j < node->after.count; j++)
			fprintf(file, "n%zu -> n%zu;\n", node->after.at[j]->id, node->id);
	}
}

static gpu_status save(const char *path, const char *nodes)
{
	FILE *file = fopen(path, "we");
	bool written = file && fprintf(file, "digraph {\nnode [shape=box];\n%s}\n", nodes) > 0;

	if (!file || fclose(file) || !written)
		return diag(GPU_ERROR_SYSTEM, "cannot write %s: %m", path);
	return GPU_OK;
}

gpu_status gpu_graph_write_dot(gpu_graph *graph, const char *path)
{
	char *text = NULL;
	gpu_status status;
	FILE *memory;
	size_t size;

	if (!path)
		return status_null("path");
	memory = open_memstream(&text, &size);
	if (!memory)
		return status_no_memory();
	graphs_lock();
	status = handle_check(&graph_pool, graph);
	if (!status)
		write_nodes(memory, graph);
	graphs_unlock(status);
	if (fclose(memory) && !status)
		status = status_no_memory();
	status = status ?: save(path, text);
	free(text);
	return status;
}
