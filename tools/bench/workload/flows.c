// SPDX-License-Identifier: MIT
/* The corners that give the GPU work. */
#include "tools/bench/workload/flows.h"

#include <err.h>
#include <stdatomic.h>

#define ROW_BYTES 1000
#define PIPE_ROUNDS 10

/* Copies and fills move a line, which every lane shares, from one end to the other. */
static struct line line;

struct ends {
	void *to, *from;
	enum direction direction;
};

static struct ends ends_of(const struct lane *lane, u32 how)
{
	u32 *host = lane->host[how & PINNED];

	if (how & IN)
		return (struct ends){ lane->device[0], host, TO_DEVICE };
	if (how & OUT)
		return (struct ends){ host, lane->device[0], TO_HOST };
	return (struct ends){ lane->device[1], lane->device[0], ON_DEVICE };
}

static void write_source(struct workload *w, struct lane *lane, u32 how, u32 size)
{
	u32 words = 2 * size / sizeof(u32);

	line = (struct line){ size | 1, how };
	if (how & IN)
		line_write_host(ends_of(lane, how).from, words, line);
	else
		line_write(w, ends_of(lane, how).from, words, line);
}

static const u32 *read_target(struct lane *lane, u32 how, u32 size)
{
	if (how & OUT)
		return ends_of(lane, how).to;
	api.copy(lane->host[true], ends_of(lane, how).to, size, TO_HOST);
	return lane->host[true];
}

static void check_copy(__unused struct workload *w, struct lane *lane, u32 how, u32 size)
{
	line_check_host(read_target(lane, how, size), size / sizeof(u32), line);
}

static void run_copy(struct lane *lane, u32 how, u32 size)
{
	struct ends ends = ends_of(lane, how);

	api.copy_async(ends.to, ends.from, size, ends.direction, lane->streams[0]);
	api.wait(lane->streams[0]);
}

const struct flow flow_copy = { write_source, run_copy, check_copy };

static void run_fill(struct lane *lane, __unused u32 how, u32 size)
{
	api.memset_async(lane->device[1], size % 251, size, lane->streams[0]);
	api.wait(lane->streams[0]);
}

static void check_fill(struct workload *w, struct lane *lane, __unused u32 how, u32 size)
{
	line_check(w, lane->device[1], size / sizeof(u32),
		   (struct line){ 0, size % 251 * 0x01010101u });
}

const struct flow flow_fill = { write_source, run_fill, check_fill };

/* Every other row of the source. */
static void run_box(struct lane *lane, u32 how, u32 size)
{
	const struct box box = { ROW_BYTES, size / ROW_BYTES, ROW_BYTES, (size_t)2 * ROW_BYTES };
	struct ends ends = ends_of(lane, how);

	api.copy_box(ends.to, ends.from, box, ends.direction, lane->streams[0]);
	api.wait(lane->streams[0]);
}

static void check_box(__unused struct workload *w, struct lane *lane, u32 how, u32 size)
{
	const u32 *words = read_target(lane, how, size), width = ROW_BYTES / sizeof(u32);

	for (u32 row = 0; row < size / ROW_BYTES; row++, words += width)
		line_check_host(words, width,
				(struct line){ line.a, line.b + line.a * 2 * row * width });
}

const struct flow flow_box = { write_source, run_box, check_box };

/* The others advance the lane's word, which comes out right only if every launch ran in order. */
static void reset_word(__unused struct workload *w, struct lane *lane, __unused u32 how,
		       __unused u32 size)
{
	lane->expected = 1;
	word_write(lane->word, lane->expected);
}

static void check_word(__unused struct workload *w, struct lane *lane, __unused u32 how,
		       __unused u32 size)
{
	expect(word_read(lane->word), lane->expected);
}

static void count_advance(struct lane *lane, u32 by)
{
	lane->expected = lane->expected * 3 + by;
}

static void advance(struct lane *lane, int stream, u32 by)
{
	api.launch(&(struct launch){ KERNEL_advance, 1, 1, .out = lane->word, .a = 3, .b = by },
		   lane->streams[stream]);
	count_advance(lane, by);
}

#define WORD_FLOW(name)                                                         \
	static void run_##name(struct lane *lane, u32 how, u32 size);           \
	const struct flow flow_##name = { reset_word, run_##name, check_word }; \
	static void run_##name(struct lane *lane, __unused u32 how, __unused u32 size)

WORD_FLOW(pipe)
{
	for (u32 i = 0; i < PIPE_ROUNDS; i++) {
		api.copy_async(lane->device[0], lane->host[true], size, TO_DEVICE,
			       lane->streams[0]);
		advance(lane, 0, i);
		api.copy_async(lane->host[true], lane->device[0], size, TO_HOST, lane->streams[0]);
	}
	api.wait(lane->streams[0]);
}

WORD_FLOW(launches)
{
	for (u32 i = 0; i < size; i++)
		advance(lane, 0, i);
	api.wait(lane->streams[0]);
}

WORD_FLOW(marked)
{
	for (u32 i = 0; i < size; i++) {
		advance(lane, 0, i);
		api.event_record(lane->events[0], lane->streams[0]);
	}
	api.wait(lane->streams[0]);
}

WORD_FLOW(timed)
{
	api.event_record(lane->timers[0], lane->streams[0]);
	advance(lane, 0, 1);
	api.event_record(lane->timers[1], lane->streams[0]);
	if (api.event_elapsed(lane->timers[0], lane->timers[1]) <= 0)
		errx(1, "wrong result: a kernel took no time");
}

WORD_FLOW(across)
{
	for (u32 i = 0; i < 2 * size; i++) {
		advance(lane, i % 2, i);
		api.event_record(lane->events[i % 2], lane->streams[i % 2]);
		api.stream_after(lane->streams[!(i % 2)], lane->events[i % 2]);
	}
	api.wait(lane->streams[0]);
}

static void raise_flag(void *flag)
{
	*(atomic_bool *)flag = true;
}

WORD_FLOW(host_call)
{
	atomic_bool called = false;

	advance(lane, 0, 1);
	api.host_call(raise_flag, &called, lane->streams[0]);
	advance(lane, 0, 2);
	api.wait(lane->streams[0]);
	expect(called, true);
}

WORD_FLOW(pooled)
{
	for (u32 i = 0; i < size; i++) {
		void *memory = api.stream_alloc(CALL_SIZE, lane->streams[0]);

		api.memset_async(memory, i, sizeof(u32), lane->streams[0]);
		if (i == size - 1)
			api.copy_async(lane->word, memory, sizeof(u32), ON_DEVICE,
				       lane->streams[0]);
		api.stream_free(memory, lane->streams[0]);
	}
	lane->expected = (size - 1) * 0x01010101u;
	api.wait(lane->streams[0]);
}

static void capture(struct workload *w, struct lane *lane, u32 how, u32 size)
{
	void *graph;

	api.capture_begin(lane->streams[0]);
	for (u32 i = 0; i < size; i++)
		advance(lane, 0, i);
	graph = api.capture_end(lane->streams[0]);
	lane->exec = api.instantiate(graph);
	api.graph_destroy(graph);
	reset_word(w, lane, how, size);
}

static void run_replay(struct lane *lane, __unused u32 how, u32 size)
{
	api.exec_launch(lane->exec, lane->streams[0]);
	for (u32 i = 0; i < size; i++)
		count_advance(lane, i);
	api.wait(lane->streams[0]);
}

static void check_replay(struct workload *w, struct lane *lane, u32 how, u32 size)
{
	check_word(w, lane, how, size);
	api.exec_destroy(lane->exec);
}

const struct flow flow_replay = { capture, run_replay, check_replay };
