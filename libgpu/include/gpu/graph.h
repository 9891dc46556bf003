/* SPDX-License-Identifier: MIT */
/*
 * Graphs: work that is described once, and launched many times with one call.
 *
 *	gpu_capture_begin(stream, GPU_CAPTURE_RELAXED, NULL);
 *	... launches, copies and fills on the stream, which only become nodes ...
 *	gpu_capture_end(stream, &graph);
 *	gpu_exec_create(graph, context, 0, &exec);
 *	gpu_graph_destroy(graph);
 *	for (int i = 0; i < steps; i++)
 *		gpu_exec_launch(exec, stream);
 *
 * A graph is nodes, each with one piece of work, and edges that order them. An exec is a snapshot
 * of a graph that can run. Graphs and execs stay with the parent of a fork().
 */
#ifndef GPU_GRAPH_H
#define GPU_GRAPH_H

#include <gpu/gpu.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct gpu_graph gpu_graph;
typedef struct gpu_node gpu_node;
typedef struct gpu_exec gpu_exec;
typedef struct gpu_object gpu_object;

/* Work */

typedef enum gpu_work_type {
	GPU_WORK_EMPTY,
	GPU_WORK_LAUNCH,
	GPU_WORK_COPY,
	GPU_WORK_FILL,
	GPU_WORK_CALL,
	GPU_WORK_RECORD, /* as gpu_event_record() */
	GPU_WORK_AFTER, /* as gpu_stream_after() */
	GPU_WORK_GRAPH,
	GPU_WORK_OWN_GRAPH, /* makes a GPU_WORK_GRAPH node that takes the graph itself */
	GPU_WORK_ALLOC,
	GPU_WORK_FREE,
	GPU_WORK_BRANCH,
	GPU_WORK_WORDS,
} gpu_work_type;

typedef enum gpu_branch_kind {
	GPU_BRANCH_IF, /* the first body if the condition is not 0, or else the second, if any */
	GPU_BRANCH_WHILE, /* the one body, for as long as the condition is not 0 */
	GPU_BRANCH_SWITCH, /* the body that has the condition as its index, if any */
} gpu_branch_kind;

/* A write to a word of memory, or a wait until the word compares so with @value. */
typedef struct gpu_word {
	enum gpu_word_action {
		GPU_WORD_WRITE,
		GPU_WORD_AT_LEAST, /* the difference is not negative, so the word may wrap round */
		GPU_WORD_EQUAL,
		GPU_WORD_ANY_SET, /* of the bits that are set in @value */
		GPU_WORD_ANY_CLEAR, /* of the bits that are clear in @value */
	} action;
	unsigned int width; /* 4 or 8 bytes */
	void *pointer;
	uint64_t value;
} gpu_word;

/* The members are the arguments of the like-named calls in <gpu/gpu.h>. */
typedef struct gpu_work {
	gpu_work_type type;
	union {
		/* The arguments are copied: from @args, or if that is NULL, from @params. */
		struct {
			gpu_context *context;
			gpu_kernel *kernel;
			gpu_shape shape;
			void *const *args;
			const void *params;
			size_t params_size;
		} launch;
		/* Memory of every kind is read and written when the work runs. */
		struct {
			gpu_box to, from;
			gpu_extent extent;
		} copy;
		struct {
			gpu_box to;
			uint64_t value;
			unsigned int width;
			gpu_extent extent;
		} fill;
		/* It runs on another thread, must not wait for the GPU, and is skipped after a
		 * fault. */
		struct {
			void (*function)(void *data);
			void *data;
		} call;
		gpu_event *event;
		gpu_graph *graph; /* the node gets a clone of its own */
		/* To allocate, give all but @pointer, which the node then has. To free, give that.
		 */
		struct {
			gpu_context *context;
			gpu_memory_kind kind;
			size_t size;
			void *pointer;
		} memory;
		/* The node gets @count empty @bodies, for the caller to fill. */
		struct {
			uint32_t *condition; /* from gpu_graph_add_condition() */
			gpu_branch_kind kind;
			unsigned int count;
			gpu_graph *const *bodies;
		} branch;
		/* One after the other. The list is copied. */
		struct {
			const gpu_word *at;
			size_t count;
		} words;
	};
} gpu_work;

/* The work of gpu_copy() and of gpu_fill(), which is a box of one row. */
#define GPU_COPY_WORK(to, from, size) \
	((gpu_work){ GPU_WORK_COPY,   \
		     .copy = { { to, 0, 0 }, { (void *)(from), 0, 0 }, { size, 1, 1 } } })
#define GPU_FILL_WORK(to, value, width, count) \
	((gpu_work){                           \
		GPU_WORK_FILL,                 \
		.fill = { { to, 0, 0 }, value, width, { (size_t)(width) * (count), 1, 1 } } })

/*
 * Give a stream any work but a graph, a branch or memory. In a capture it becomes a node. That is
 * the way to capture a call, or an event that is to be used outside the graph.
 */
gpu_status gpu_stream_add(gpu_stream *stream, const gpu_work *work);

/* Graphs */

/* A list that libgpu returns is good until the graph or the capture that it came from changes. */
typedef struct gpu_nodes {
	gpu_node *const *at;
	size_t count;
} gpu_nodes;

/* For gpu_graph_add(graph, &work, GPU_NODES(a, b), &node). */
#define GPU_NODES(...)                               \
	((gpu_nodes){ (gpu_node *[]){ __VA_ARGS__ }, \
		      sizeof((gpu_node *[]){ __VA_ARGS__ }) / sizeof(void *) })

typedef struct gpu_node_info {
	gpu_graph *graph;
	gpu_work work; /* what it points to is the node's, and good until the node changes */
	gpu_nodes after, before; /* the nodes that it waits for, and those that wait for it */
} gpu_node_info;

/* Create an empty graph. */
gpu_status gpu_graph_create(gpu_graph **graph);

/* Create a copy of a graph that shares nothing with it. */
gpu_status gpu_graph_clone(gpu_graph *graph, gpu_graph **clone);

/* Destroy a graph and its nodes. Execs that were made from it still work. */
gpu_status gpu_graph_destroy(gpu_graph *graph);

/* Add a node that does @work once the nodes in @after have finished. @node may be NULL. */
gpu_status gpu_graph_add(gpu_graph *graph, const gpu_work *work, gpu_nodes after, gpu_node **node);

/* Add or remove an edge from each node in @from to its partner in @to: all of them, or none. */
gpu_status gpu_graph_link(gpu_graph *graph, gpu_nodes from, gpu_nodes to);
gpu_status gpu_graph_unlink(gpu_graph *graph, gpu_nodes from, gpu_nodes to);

/* List the nodes, oldest first. */
gpu_status gpu_graph_nodes(gpu_graph *graph, gpu_nodes *nodes);

/* Find the node of @clone that was copied from @original. */
gpu_status gpu_graph_find(gpu_graph *clone, gpu_node *original, gpu_node **node);

/* Write the graph to a file in Graphviz's DOT language. */
gpu_status gpu_graph_write_dot(gpu_graph *graph, const char *path);

/* Describe a node. */
gpu_status gpu_node_describe(gpu_node *node, gpu_node_info *info);

/* Give a node other work of the same type. */
gpu_status gpu_node_set(gpu_node *node, const gpu_work *work);

/* Remove a node and its edges. */
gpu_status gpu_node_destroy(gpu_node *node);

/* Keep a copy of some bytes with a node and its clones. A node starts with none, and NULL. */
gpu_status gpu_node_set_note(gpu_node *node, const void *bytes, size_t size);
gpu_status gpu_node_note(gpu_node *node, const void **bytes, size_t *size);

/* The same for a number and an edge. It is 0 at first, and where there is no edge. */
gpu_status gpu_edge_set_tag(gpu_node *from, gpu_node *to, unsigned int tag);
unsigned int gpu_edge_tag(gpu_node *from, gpu_node *to);

/*
 * Memory and branches
 *
 * An allocation keeps its address in every launch, and may reuse memory that the graph has freed
 * before it. If the graph does not free it, then gpu_free(), gpu_stream_free() or another graph
 * must, before the next launch. gpu_stream_alloc() and gpu_stream_free() make such nodes in a
 * capture.
 *
 * These nodes cannot be changed. A graph with them or with a condition cannot be cloned, and has
 * one exec at a time. One with memory nodes loses no node or edge.
 */

/*
 * Make a word of host memory for the branches in @graph and the graphs inside it. Kernels store to
 * it. With an @initial value, each launch begins by setting it to that.
 */
gpu_status gpu_graph_add_condition(gpu_graph *graph, gpu_context *context, const uint32_t *initial,
				   uint32_t **condition);

typedef struct gpu_graph_usage {
	size_t current, peak;
} gpu_graph_usage;

/* What graphs have allocated on a device. gpu_memory_trim() frees what none can use any more. */
gpu_status gpu_graph_memory_usage(unsigned int device, bool reset_peak, gpu_graph_usage *usage);

/* Execs */

/*
 * Make an exec for the context of the graph's launches, or for @context if it has none.
 * @tag is a number of the caller's, for gpu_exec_tag().
 */
gpu_status gpu_exec_create(gpu_graph *graph, gpu_context *context, unsigned int tag,
			   gpu_exec **exec);
gpu_status gpu_exec_tag(gpu_exec *exec, unsigned int *tag);

/* Make each launch begin by freeing what the last one left allocated. */
gpu_status gpu_exec_free_at_launch(gpu_exec *exec);

/* Destroy an exec. Returns at once: its launches still run. */
gpu_status gpu_exec_destroy(gpu_exec *exec);

/* Run the exec in stream order, and after its own earlier launches on any stream. */
gpu_status gpu_exec_launch(gpu_exec *exec, gpu_stream *stream);

/* Put the exec's kernels in VRAM now, which its second launch would otherwise do. */
gpu_status gpu_exec_upload(gpu_exec *exec, gpu_stream *stream);

/*
 * Changes to an exec apply to its later launches only, and not to its graph. @node is one that the
 * exec was created from. Work must keep its type, and a graph its shape.
 */
gpu_status gpu_exec_set(gpu_exec *exec, gpu_node *node, const gpu_work *work);

/* A launch, copy or fill that is not enabled counts as an empty node. */
gpu_status gpu_exec_enable(gpu_exec *exec, gpu_node *node, bool enabled);
gpu_status gpu_exec_is_enabled(gpu_exec *exec, gpu_node *node, bool *enabled);

typedef struct gpu_mismatch {
	enum gpu_mismatch_kind {
		GPU_MISMATCH_NONE,
		GPU_MISMATCH_SHAPE,
		GPU_MISMATCH_TYPE,
		GPU_MISMATCH_CONTEXT,
	} kind;
	gpu_node *node; /* of the new graph; NULL if no one node is at fault */
} gpu_mismatch;

/*
 * Take all the work from @graph. Nodes are paired by following edges back, in the order in which
 * they were added, from the nodes that nothing waits for, oldest first. If the graphs differ, this
 * changes nothing, and returns GPU_ERROR_MISMATCH. @mismatch may be NULL.
 */
gpu_status gpu_exec_update(gpu_exec *exec, gpu_graph *graph, gpu_mismatch *mismatch);

/* Capture */

/*
 * While a stream is in a capture, its work and its allocations become nodes. Another stream
 * enters the capture by gpu_stream_after() on an event recorded in it, and must be joined back the
 * same way. Anything else that would run or wait on the stream fails, and invalidates the capture.
 * So does use of the default stream, if the stream has GPU_STREAM_JOINS_DEFAULT.
 *
 * The mode says whose calls to gpu_capture_guard() fail, and who may end the capture.
 */
typedef enum gpu_capture_mode {
	GPU_CAPTURE_GLOBAL, /* every thread's; the one that began it */
	GPU_CAPTURE_THREAD, /* those of the thread that began it; that thread */
	GPU_CAPTURE_RELAXED, /* none; any thread */
} gpu_capture_mode;

typedef struct gpu_capture_info {
	enum gpu_capture_state {
		GPU_CAPTURE_NONE,
		GPU_CAPTURE_ACTIVE,
		GPU_CAPTURE_INVALIDATED,
	} state;
	uint64_t id; /* unique in the process */
	gpu_graph *graph; /* while it is active */
	gpu_nodes after; /* what the stream's next node will wait for */
} gpu_capture_info;

/* Begin to capture into @graph, or into a new one if that is NULL. Not for the default stream. */
gpu_status gpu_capture_begin(gpu_stream *stream, gpu_capture_mode mode, gpu_graph *graph);

/* End the capture that began on @stream. @graph is NULL after an error, and may be NULL itself. */
gpu_status gpu_capture_end(gpu_stream *stream, gpu_graph **graph);

/* Describe the capture that a stream is in, if any. */
gpu_status gpu_capture_describe(gpu_stream *stream, gpu_capture_info *info);

/* Make the stream's next node wait for @nodes too, or with @only, for nothing else. */
gpu_status gpu_capture_after(gpu_stream *stream, gpu_nodes nodes, bool only);

/*
 * For a library to call before something whose effect no graph would repeat, such as an allocation.
 * If a capture's mode forbids that, it is invalidated, and this fails. With a @context, every
 * capture on its streams forbids it, and no other does.
 */
gpu_status gpu_capture_guard(gpu_context *context);

/*
 * Exchange the calling thread's own mode, which starts as GPU_CAPTURE_GLOBAL. A thread with
 * GPU_CAPTURE_THREAD ignores other threads' captures, and one with GPU_CAPTURE_RELAXED all.
 */
gpu_status gpu_capture_exchange_mode(gpu_capture_mode *mode);

/* Objects: references that keep something of the caller's alive for as long as a graph needs it */

/* @destroy is called on another thread, once all @references and any later ones are released. */
gpu_status gpu_object_create(void (*destroy)(void *data), void *data, unsigned int references,
			     gpu_object **object);
gpu_status gpu_object_retain(gpu_object *object, unsigned int references);
gpu_status gpu_object_release(gpu_object *object, unsigned int references);

/*
 * Hand references over to a graph, or release some that it has. Its clones get their own, and so do
 * its execs, which keep them until their launches have finished.
 */
gpu_status gpu_graph_adopt(gpu_graph *graph, gpu_object *object, unsigned int references);
gpu_status gpu_graph_release(gpu_graph *graph, gpu_object *object, unsigned int references);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
