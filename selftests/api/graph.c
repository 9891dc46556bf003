// SPDX-License-Identifier: MIT
#include <gpu/graph.h>
#include <pthread.h>
#include <sys/wait.h>

#include "selftests/api/fixture.h"

#define NO_NODES ((gpu_nodes){ 0 })
#define KERNEL_WORK(name, shape, ...)                                               \
	(&(gpu_work){ GPU_WORK_LAUNCH, .launch = { context, kernel(name), *(shape), \
						   .args = (void *[]){ __VA_ARGS__ } } })
#define STEP_WORK(data, add) KERNEL_WORK("step", SHAPE(1, 1), &(u32 *){ data }, &(u32){ add })
#define CALL_WORK(function, data) (&(gpu_work){ GPU_WORK_CALL, .call = { function, data } })

/* Longer than a replay can be, so a chain has several, and a few kernels left over. */
#define LONG_CHAIN 2051

static gpu_graph *new_graph(void)
{
	gpu_graph *graph;

	OK(gpu_graph_create(&graph));
	return graph;
}

static gpu_node *add(gpu_graph *graph, const gpu_work *work, gpu_nodes after)
{
	gpu_node *node;

	OK(gpu_graph_add(graph, work, after, &node));
	return node;
}

static gpu_exec *new_exec(gpu_graph *graph)
{
	gpu_exec *exec;

	OK(gpu_exec_create(graph, context, 0, &exec));
	return exec;
}

static gpu_stream *begin(void)
{
	gpu_stream *on = new_stream(0);

	OK(gpu_capture_begin(on, GPU_CAPTURE_RELAXED, NULL));
	return on;
}

static gpu_graph *end(gpu_stream *on)
{
	gpu_graph *graph;

	OK(gpu_capture_end(on, &graph));
	OK(gpu_stream_destroy(on));
	return graph;
}

/* Step i adds @first + i. */
static gpu_graph *chain(u32 *data, u32 length, u32 first)
{
	gpu_stream *on = begin();

	for (u32 i = 0; i < length; i++)
		step(on, data, first + i);
	return end(on);
}

static u32 after_chain(u32 value, u32 length, u32 first)
{
	for (u32 i = 0; i < length; i++)
		value = stepped(value, first + i);
	return value;
}

static gpu_node *node_at(gpu_graph *graph, size_t index)
{
	gpu_nodes nodes;

	OK(gpu_graph_nodes(graph, &nodes));
	CHECK(index < nodes.count);
	return nodes.at[index];
}

TEST(launches_of_a_chain_are_in_order_on_any_stream)
{
	static const u32 lengths[] = { 0, 1, 7, 8, 9, 100, LONG_CHAIN };
	gpu_stream *streams[2];
	u32 *data, want = 0;

	start();
	streams[0] = stream;
	streams[1] = new_stream(0);
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		gpu_graph *graph = chain(data, lengths[i], 5);
		gpu_exec *exec = new_exec(graph);

		OK(gpu_graph_destroy(graph));
		CHECK_EQ(read_word(stream, data), want);
		for (int run = 0; run < 7; run++) {
			OK(gpu_exec_launch(exec, streams[run % 3 == 2]));
			want = after_chain(want, lengths[i], 5);
		}
		step(stream, data, 1);
		want = stepped(want, 1);
		OK(gpu_exec_destroy(exec));
	}
	CHECK_EQ(read_word(stream, data), want);
}

TEST(each_grid_of_a_replay_sees_all_that_the_one_before_wrote)
{
	u32 *buffers[2], *host, count, by, rounds = 100, runs = 5;
	gpu_stream *on;
	gpu_exec *exec;

	start();
	count = device->sm_count * device->sm_threads;
	by = count / 3 + 257;
	host = new_memory(GPU_MEMORY_HOST, count * 4);
	for (u32 i = 0; i < count; i++)
		host[i] = i * 8192;
	for (int i = 0; i < 2; i++)
		buffers[i] = new_memory(GPU_MEMORY_DEVICE, count * 4);
	on = begin();
	OK(gpu_copy(on, buffers[0], host, count * 4));
	for (u32 round = 0; round < rounds; round++)
		OK(LAUNCH(on, "rotate", SHAPE(count / 256, 256), &buffers[!(round % 2)],
			  &buffers[round % 2], &count, &by));
	OK(gpu_copy(on, host, buffers[0], count * 4));
	exec = new_exec(end(on));
	OK(gpu_exec_upload(exec, stream));
	for (u32 run = 0; run < runs; run++)
		OK(gpu_exec_launch(exec, stream));
	OK(gpu_stream_wait(stream));
	for (u32 i = 0; i < count; i++)
		CHECK_EQ(host[i], (i + (u64)by * rounds * runs) % count * 8192 + rounds * runs);
}

TEST(a_replay_has_variables_stacks_and_large_parameters)
{
	static u32 words[8000];
	u32 *out, *stacks, *table, index = 2;
	gpu_stream *on;
	gpu_exec *exec;
	char small = 1;

	start();
	out = new_memory(GPU_MEMORY_HOST, 8);
	stacks = new_memory(GPU_MEMORY_HOST, 8);
	words[0] = 77;
	on = begin();
	for (int i = 0; i < 30; i++) {
		OK(LAUNCH(on, "use_variables", SHAPE(1, 1), &(u32 *){ out + 1 }, &index));
		OK(LAUNCH(on, "many_params", SHAPE(1, 1), &out, &small, words));
		if (i == 15)
			OK(LAUNCH(on, "small_stack", SHAPE(1, 2), &stacks));
	}
	exec = new_exec(end(on));
	OK(gpu_module_variable(module, context, "table", (void **)&table, NULL));
	for (u32 run = 1; run <= 4; run++) {
		out[0] = stacks[1] = 0;
		OK(gpu_copy(stream, table + index, &run, 4));
		OK(gpu_exec_launch(exec, stream));
		OK(gpu_stream_wait(stream));
		CHECK_EQ(out[0], 78);
		CHECK_EQ(out[1], (40 + 30 * run) * run);
		CHECK_EQ(stacks[1], 1);
		OK(LAUNCH(stream, "large_stack", SHAPE(1, 1), &stacks));
		OK(gpu_stream_wait(stream));
	}
}

struct visit {
	u32 *word, seen;
};

static void read_and_double(void *data)
{
	struct visit *visit = data;

	visit->seen = *visit->word;
	*visit->word *= 2;
}

TEST(every_type_of_node_uses_memory_when_it_runs)
{
	gpu_event *timed, *outside;
	u32 *data, input = 0, output = 0, middle = 0;
	struct visit visit = { &middle, 0 };
	gpu_stream *other;
	gpu_graph *graph;
	gpu_node *node;
	gpu_exec *exec;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 12);
	timed = new_event(GPU_EVENT_TIMED);
	outside = new_event(0);
	other = new_stream(0);
	graph = new_graph();
	node = add(graph, &(gpu_work){ GPU_WORK_AFTER, .event = outside }, NO_NODES);
	node = add(graph, &GPU_COPY_WORK(data, &input, 4), GPU_NODES(node));
	node = add(graph, &(gpu_work){ GPU_WORK_GRAPH, .graph = chain(data, 3, 1) },
		   GPU_NODES(node));
	node = add(graph, &GPU_COPY_WORK(&middle, data, 4), GPU_NODES(node));
	node = add(graph, CALL_WORK(read_and_double, &visit), GPU_NODES(node));
	node = add(graph, &(gpu_work){ GPU_WORK_EMPTY }, GPU_NODES(node));
	node = add(graph, &GPU_COPY_WORK(&output, &middle, 4), GPU_NODES(node));
	add(graph, &(gpu_work){ GPU_WORK_RECORD, .event = timed }, GPU_NODES(node));
	add(graph, &GPU_FILL_WORK(data + 1, 0x1234, 2, 4), NO_NODES);
	exec = new_exec(graph);
	/* The CPU copies through a window once the page has been asked for often enough. */
	for (u32 run = 0; run < 30; run++) {
		sem_t *gate = block(other);

		OK(gpu_event_record(outside, other));
		OK(gpu_exec_launch(exec, stream));
		EXPECT(gpu_event_query(timed), GPU_NOT_READY);
		input = 100 + run;
		sem_post(gate);
		OK(gpu_event_wait(timed));
		CHECK_EQ(visit.seen, after_chain(input, 3, 1));
		CHECK_EQ(output, 2 * visit.seen);
	}
	CHECK_EQ(read_word(stream, data + 2), 0x12341234);
}

/* Each branch's kernel ends in time only if a later branch runs beside it. */
TEST(branches_overlap)
{
	u32 *flags, *seen;
	gpu_graph *graph;
	gpu_exec *exec;
	gpu_node *root;

	start();
	flags = new_memory(GPU_MEMORY_HOST, 4);
	seen = new_memory(GPU_MEMORY_HOST, 8);
	graph = new_graph();
	root = add(graph, STEP_WORK(seen + 1, 0), NO_NODES);
	add(graph, KERNEL_WORK("await", SHAPE(1, 1), &flags, &seen), GPU_NODES(root));
	add(graph, STEP_WORK(flags, 9), GPU_NODES(root));
	exec = new_exec(graph);
	for (int run = 0; run < 3; run++) {
		*flags = *seen = 0;
		OK(gpu_exec_launch(exec, stream));
		OK(gpu_stream_wait(stream));
		/* The software GPU compiles the kernels during the first run. */
		CHECK(*seen == 9 || !run);
	}
}

/*
 * A node waits for the last one that wrote each of its two words, and for those that have read the
 * one that it writes. So the graph has one right result, which is that of the order of adding.
 */
TEST(random_graphs_keep_every_edge)
{
	enum {
		NODES = 300,
		WORDS = 12
	};
	u32 *data, want[WORDS] = { 0 }, one = 1, zero = 0;
	u64 seed = 6;

	start();
	data = new_memory(GPU_MEMORY_HOST, sizeof(want));
	for (int round = 0; round < 6; round++) {
		struct {
			u32 to, from;
			gpu_node *node;
		} ops[NODES];
		gpu_graph *graph = new_graph();
		gpu_exec *exec;

		for (int i = 0; i < NODES; i++) {
			bool repeat = i && test_random(&seed) % 16 < 3u * round;
			u32 to = repeat ? ops[i - 1].to : test_random(&seed) % WORDS;
			u32 from = repeat ? to : test_random(&seed) % WORDS;
			gpu_node *after[NODES];
			size_t count = 0;

			for (int j = i, need_to = 1, need_from = to != from; j--;) {
				if ((need_to && (ops[j].to == to || ops[j].from == to)) ||
				    (need_from && ops[j].to == from))
					after[count++] = ops[j].node;
				need_to &= ops[j].to != to;
				need_from &= ops[j].to != from;
			}
			ops[i].to = to;
			ops[i].from = from;
			ops[i].node =
				add(graph,
				    to == from ? STEP_WORK(data + to, i) :
						 KERNEL_WORK("rotate", SHAPE(1, 1),
							     &(u32 *){ data + to },
							     &(u32 *){ data + from }, &one, &zero),
				    (gpu_nodes){ after, count });
		}
		exec = new_exec(graph);
		for (int i = 0; i < 3 * NODES; i++) {
			u32 to = ops[i % NODES].to, from = ops[i % NODES].from;

			if (i % NODES == 0)
				OK(gpu_exec_launch(exec, stream));
			want[to] = to == from ? stepped(want[to], i % NODES) : want[from] + 1;
		}
		OK(gpu_exec_destroy(exec));
		OK(gpu_stream_wait(stream));
		for (int i = 0; i < WORDS; i++)
			CHECK_EQ(data[i], want[i]);
	}
}

TEST(changes_and_destruction_leave_launches_in_flight_alone)
{
	gpu_mismatch mismatch;
	u32 *data, want = 0;
	gpu_graph *graph;
	gpu_exec *exec;
	sem_t *gate;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	graph = chain(data, 40, 0);
	exec = new_exec(graph);
	gate = block(stream);
	for (u32 run = 0; run < 20; run++) {
		u32 first = run < 12 ? 0 : 1000;

		if (run >= 3 && run < 7)
			OK(gpu_exec_set(exec, node_at(graph, 20), STEP_WORK(data, 500 + run)));
		if (run == 9 || run == 17)
			OK(gpu_exec_enable(exec, node_at(graph, 39), run == 17));
		if (run == 12)
			OK(gpu_exec_update(exec, chain(data, 40, first), NULL));
		OK(gpu_exec_launch(exec, stream));
		for (u32 i = 0; i < 40 - (run >= 9 && run < 17); i++)
			want = stepped(want, i == 20 && run >= 3 && run < 12 ?
						     500 + min_u64(run, 6) :
						     first + i);
	}
	EXPECT(gpu_exec_update(exec, chain(data, 41, 0), &mismatch), GPU_ERROR_MISMATCH);
	CHECK_EQ(mismatch.kind, GPU_MISMATCH_SHAPE);
	OK(gpu_exec_destroy(exec));
	EXPECT(gpu_exec_launch(exec, stream), GPU_ERROR_INVALID_HANDLE);
	/* This would take the memory of the replays, if that had been freed. */
	OK(gpu_exec_upload(new_exec(chain(data, 400, 7)), new_stream(0)));
	sem_post(gate);
	CHECK_EQ(read_word(stream, data), want);
}

TEST(a_child_graph_can_be_replaced_in_an_exec)
{
	gpu_work child = { .type = GPU_WORK_GRAPH };
	gpu_graph *graph;
	gpu_node *node;
	gpu_exec *exec;
	u32 *data;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	graph = chain(data, 1, 9);
	child.graph = chain(data, 10, 0);
	node = add(graph, &child, GPU_NODES(node_at(graph, 0)));
	add(graph, STEP_WORK(data, 4), GPU_NODES(node));
	exec = new_exec(graph);
	child.graph = chain(data, 9, 0);
	EXPECT(gpu_exec_set(exec, node, &child), GPU_ERROR_MISMATCH);
	EXPECT(gpu_exec_set(exec, node, STEP_WORK(data, 0)), GPU_ERROR_INVALID_VALUE);
	child.graph = chain(data, 10, 50);
	OK(gpu_exec_set(exec, node, &child));
	OK(gpu_exec_launch(exec, stream));
	CHECK_EQ(read_word(stream, data), stepped(after_chain(9, 10, 50), 4));
}

TEST(bad_edits_change_nothing)
{
	gpu_work empty = { .type = GPU_WORK_EMPTY };
	gpu_node *a, *b, *c, *stranger;
	gpu_node_info info;
	gpu_graph *graph;
	gpu_exec *exec;

	start();
	graph = new_graph();
	stranger = add(new_graph(), &empty, NO_NODES);
	a = add(graph, &empty, NO_NODES);
	b = add(graph, &empty, GPU_NODES(a));
	c = add(graph, &empty, NO_NODES);
	EXPECT(gpu_graph_add(graph, &empty, GPU_NODES(a, a), NULL), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_graph_add(graph, &empty, GPU_NODES(stranger), NULL), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_graph_add(graph, KERNEL_WORK("step", SHAPE(1, 2000), &a, &b), NO_NODES, NULL),
	       GPU_ERROR_INVALID_SHAPE);
	EXPECT(gpu_graph_link(graph, GPU_NODES(a, a), GPU_NODES(c, c)), GPU_ERROR_INVALID_VALUE);
	EXPECT(gpu_graph_unlink(graph, GPU_NODES(a, a), GPU_NODES(b, c)), GPU_ERROR_INVALID_VALUE);
	OK(gpu_node_describe(a, &info));
	CHECK(info.before.count == 1 && info.before.at[0] == b);

	/* A cycle that nothing leads out of, and then one that something does. */
	OK(gpu_graph_link(graph, GPU_NODES(b), GPU_NODES(a)));
	EXPECT(gpu_exec_create(graph, context, 0, &exec), GPU_ERROR_INVALID_VALUE);
	OK(gpu_graph_link(graph, GPU_NODES(b), GPU_NODES(c)));
	EXPECT(gpu_exec_create(graph, context, 0, &exec), GPU_ERROR_INVALID_VALUE);
	OK(gpu_node_destroy(a));
	EXPECT(gpu_node_describe(a, &info), GPU_ERROR_INVALID_HANDLE);
	OK(gpu_exec_launch(new_exec(graph), stream));
}

TEST(an_exec_outlives_what_it_uses_only_to_say_so)
{
	gpu_graph *graph;
	gpu_exec *exec;
	gpu_stream *on;
	u32 *data;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	graph = chain(data, 20, 0);
	exec = new_exec(graph);
	for (int run = 0; run < 2; run++)
		OK(gpu_exec_launch(exec, stream));
	OK(gpu_module_destroy(module));
	EXPECT(gpu_exec_launch(exec, stream), GPU_ERROR_INVALID_HANDLE);
	CHECK_EQ(read_word(stream, data), after_chain(after_chain(0, 20, 0), 20, 0));

	on = begin();
	OK(gpu_fill(on, data, 0, 4, 1));
	OK(gpu_context_destroy(context));
	OK(gpu_capture_guard(NULL));
	start();
	EXPECT(gpu_exec_launch(exec, stream), GPU_ERROR_INVALID_HANDLE);
	OK(gpu_exec_destroy(exec));
	OK(gpu_graph_destroy(graph));
}

TEST(a_fault_in_a_replay_names_its_kernel_and_the_exec_recovers)
{
	u32 *data, *nowhere = (u32 *)0x7000;
	gpu_graph *graph;
	gpu_stream *on;
	gpu_exec *exec;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 8);
	on = begin();
	for (u32 i = 0; i < 20; i++) {
		step(on, data, i);
		if (i == 10)
			OK(LAUNCH(on, "bounded", SHAPE(1, 1), &nowhere));
	}
	graph = end(on);
	exec = new_exec(graph);
	OK(gpu_exec_upload(exec, stream));
	OK(gpu_exec_launch(exec, stream));
	EXPECT(gpu_stream_wait(stream), GPU_FAULT_ADDRESS);
	CHECK(strstr(gpu_error_message(), "in kernel bounded") &&
	      !strstr(gpu_error_message(), "step"));
	OK(gpu_context_recover(context));
	OK(gpu_exec_enable(exec, node_at(graph, 11), false));
	OK(gpu_fill(stream, data, 0, 4, 1));
	for (int run = 0; run < 2; run++)
		OK(gpu_exec_launch(exec, stream));
	CHECK_EQ(read_word(stream, data), after_chain(after_chain(0, 20, 0), 20, 0));
}

TEST(a_wait_node_does_not_enter_a_capture)
{
	gpu_stream *on, *other;
	gpu_capture_info info;
	gpu_graph *graph;
	gpu_event *event;

	start();
	event = new_event(0);
	other = new_stream(0);
	graph = new_graph();
	add(graph, &(gpu_work){ GPU_WORK_AFTER, .event = event }, NO_NODES);
	on = begin();
	OK(gpu_event_record(event, on));
	EXPECT(gpu_exec_launch(new_exec(graph), other), GPU_CAPTURE_ERROR_EVENT);
	OK(gpu_capture_describe(other, &info));
	CHECK_EQ(info.state, GPU_CAPTURE_NONE);
	EXPECT(gpu_capture_end(on, &graph), GPU_CAPTURE_ERROR_INVALIDATED);
}

static void *launch_often(void *exec)
{
	gpu_stream *on = new_stream(0);

	for (int run = 0; run < 50; run++)
		OK(gpu_exec_launch(exec, on));
	OK(gpu_stream_wait(on));
	return NULL;
}

/* There are more streams than channels. */
TEST(threads_share_an_exec)
{
	pthread_t threads[10];
	u32 *data, want = 0;
	gpu_exec *exec;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	exec = new_exec(chain(data, 12, 3));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, launch_often, exec));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
	for (size_t i = 0; i < 50 * ARRAY_SIZE(threads); i++)
		want = after_chain(want, 12, 3);
	CHECK_EQ(read_word(stream, data), want);
}

TEST(graphs_and_captures_stay_with_the_parent_of_a_fork)
{
	gpu_stream *on;
	gpu_graph *graph;
	gpu_exec *exec;
	int status;

	start();
	graph = new_graph();
	exec = new_exec(graph);
	on = new_stream(0);
	OK(gpu_capture_begin(on, GPU_CAPTURE_GLOBAL, NULL));
	if (!fork()) {
		OK(gpu_capture_guard(NULL));
		EXPECT(gpu_exec_destroy(exec), GPU_ERROR_INVALID_HANDLE);
		EXPECT(gpu_graph_destroy(graph), GPU_ERROR_INVALID_HANDLE);
		start();
		OK(gpu_exec_launch(new_exec(new_graph()), stream));
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	OK(gpu_graph_destroy(end(on)));
}

/* A step that took time in proportion to the graph would make this take minutes. */
TEST(a_large_graph_is_built_searched_run_and_taken_apart)
{
	const u32 count = 100000;
	gpu_node **nodes = calloc(count, sizeof(void *)), *sink, *copy;
	gpu_graph *graph = new_graph(), *clone;
	gpu_node_info info;
	gpu_nodes left;
	u32 *data;

	start();
	data = new_memory(GPU_MEMORY_DEVICE, 4);
	sink = add(graph, STEP_WORK(data, 5), NO_NODES);
	for (u32 i = 0; i < count; i++) {
		nodes[i] = add(graph, &(gpu_work){ GPU_WORK_EMPTY }, NO_NODES);
		OK(gpu_graph_link(graph, GPU_NODES(nodes[i]), GPU_NODES(sink)));
	}
	OK(gpu_graph_clone(graph, &clone));
	for (u32 i = 0; i < count; i++) {
		OK(gpu_graph_find(clone, nodes[i], &copy));
		OK(gpu_node_describe(copy, &info));
		CHECK(info.graph == clone && info.before.count == 1);
	}
	OK(gpu_fill(stream, data, 0, 4, 1));
	OK(gpu_exec_launch(new_exec(clone), stream));
	CHECK_EQ(read_word(stream, data), stepped(0, 5));

	OK(gpu_node_destroy(sink));
	for (u32 i = 0; i < count - 1; i++)
		OK(gpu_node_destroy(nodes[i]));
	OK(gpu_graph_nodes(graph, &left));
	CHECK(left.count == 1 && left.at[0] == nodes[count - 1]);
	free(nodes);
}

TEST(edges_keep_their_order_and_tags_as_others_come_and_go)
{
	gpu_graph *graph = new_graph();
	gpu_node *sink = add(graph, &(gpu_work){ GPU_WORK_EMPTY }, NO_NODES), *model[2000];
	gpu_node_info info;
	u32 count = 0;
	u64 seed = 1;

	for (u32 round = 0; round < ARRAY_SIZE(model); round++) {
		u32 at = test_random(&seed) % (2 * count + 8);

		if (at < count) {
			OK(gpu_node_destroy(model[at]));
			memmove(&model[at], &model[at + 1], (--count - at) * sizeof(void *));
		} else {
			model[count] = add(graph, &(gpu_work){ GPU_WORK_EMPTY }, NO_NODES);
			OK(gpu_graph_link(graph, GPU_NODES(model[count]), GPU_NODES(sink)));
			OK(gpu_edge_set_tag(model[count], sink, (uintptr_t)model[count]));
			count++;
		}
		OK(gpu_node_describe(sink, &info));
		CHECK_EQ(info.after.count, count);
		for (u32 i = 0; i < count; i++)
			CHECK(info.after.at[i] == model[i] &&
			      gpu_edge_tag(model[i], sink) == (u32)(uintptr_t)model[i]);
	}
}

static gpu_graph *add_loop(gpu_graph *graph, u32 initial)
{
	gpu_work work = { GPU_WORK_BRANCH, .branch = { .kind = GPU_BRANCH_WHILE, .count = 1 } };
	gpu_node_info info;

	OK(gpu_graph_add_condition(graph, context, &initial, &work.branch.condition));
	OK(gpu_node_describe(add(graph, &work, NO_NODES), &info));
	return *info.work.branch.bodies;
}

TEST(cancelling_ends_a_loop_and_a_wait_for_a_word)
{
	gpu_graph *graph = new_graph();
	gpu_word word = { GPU_WORD_EQUAL, 4, NULL, 1 };
	volatile u32 *data;

	start();
	data = new_memory(GPU_MEMORY_HOST, 8);
	data[0] = data[1] = 0;
	word.pointer = (u32 *)&data[1];
	add(add_loop(graph, 1), &GPU_FILL_WORK((u32 *)data, 1, 4, 1), NO_NODES);
	add(graph, &(gpu_work){ GPU_WORK_WORDS, .words = { &word, 1 } }, NO_NODES);
	OK(gpu_exec_launch(new_exec(graph), stream));
	while (!data[0])
		sched_yield();
	EXPECT(gpu_stream_query(stream), GPU_NOT_READY);
	OK(gpu_context_cancel(context));
	OK(gpu_context_recover(context));
	OK(gpu_context_wait(context));
}

static void raise_flag(__unused gpu_status status, void *flag)
{
	*(_Atomic u32 *)flag = 1;
}

TEST(waits_for_words_leave_threads_for_callbacks)
{
	gpu_word word = { GPU_WORD_EQUAL, 4, NULL, 1 };

	start();
	word.pointer = memset(new_memory(GPU_MEMORY_HOST, 4), 0, 4);
	for (int i = 0; i < 80; i++)
		OK(gpu_stream_add(new_stream(0),
				  &(gpu_work){ GPU_WORK_WORDS, .words = { &word, 1 } }));
	OK(gpu_stream_call(stream, raise_flag, word.pointer));
	OK(gpu_context_wait(context));
}

TEST(a_body_that_is_being_captured_outlives_its_graph)
{
	gpu_graph *graph = new_graph(), *body;
	gpu_nodes nodes;
	gpu_stream *on;

	start();
	body = add_loop(graph, 0);
	on = new_stream(0);
	OK(gpu_capture_begin(on, GPU_CAPTURE_RELAXED, body));
	OK(gpu_graph_destroy(graph));
	step(on, new_memory(GPU_MEMORY_DEVICE, 4), 1);
	OK(gpu_capture_end(on, NULL));
	EXPECT(gpu_graph_nodes(body, &nodes), GPU_ERROR_INVALID_HANDLE);
}
