// SPDX-License-Identifier: MIT
/*
 * Threads give random work on their own buffers to hundreds of streams that they all share, and
 * order it by events alone. Each buffer has a model on the host. HEDDLE_STRESS_LAUNCHES sets the
 * length, and HEDDLE_STRESS_SEED the choices.
 */
#include <pthread.h>
#include <stdio.h>

#include "selftests/api/fixture.h"

enum {
	THREADS = 8,
	SHARED_STREAMS = 256,
	BUFFERS = 6,
	STEP_WORDS = 64,
	MAX_WORDS = 40000,
	MAX_BURST = 100,
};

struct buffer {
	u32 *data, words;
	u32 model[MAX_WORDS];
	gpu_event *last_use;
};

struct worker {
	pthread_t thread;
	u64 seed, launches, checks;
	struct buffer buffers[BUFFERS];
	u32 scratch[MAX_WORDS];
};

static gpu_stream *streams[SHARED_STREAMS];
static gpu_kernel *step_kernel;
static u64 launches_each;

static u32 below(struct worker *worker, u32 limit)
{
	return test_random(&worker->seed) % limit;
}

/* Half of them are small, since those take other ways. */
static u32 some_words(struct worker *worker, u32 most)
{
	return 1 + below(worker, below(worker, 2) ? most : min_u64(most, 100));
}

static void launch_burst(struct worker *worker, gpu_stream *on, struct buffer *buffer)
{
	for (u32 left = 1 + below(worker, MAX_BURST); left; left--, worker->launches++) {
		OK(gpu_launch(on, step_kernel, SHAPE(2, STEP_WORDS / 2),
			      (void *[]){ &buffer->data, &left }));
		for (u32 i = 0; i < STEP_WORDS; i++)
			buffer->model[i] = stepped(buffer->model[i], left);
	}
}

static void upload(struct worker *worker, gpu_stream *on, struct buffer *buffer)
{
	u32 words = some_words(worker, buffer->words),
	    at = below(worker, buffer->words - words + 1);
	u32 first = below(worker, UINT32_MAX);

	for (u32 i = 0; i < words; i++)
		buffer->model[at + i] = first + i;
	OK(gpu_copy(on, buffer->data + at, buffer->model + at, words * sizeof(u32)));
}

static void copy_from_another(struct worker *worker, gpu_stream *on, struct buffer *buffer)
{
	struct buffer *from = &worker->buffers[below(worker, BUFFERS)];
	size_t size = some_words(worker, min_u64(buffer->words, from->words)) * sizeof(u32);

	if (from == buffer)
		return;
	OK(gpu_stream_after(on, from->last_use));
	OK(gpu_copy(on, buffer->data, from->data, size));
	OK(gpu_event_record(from->last_use, on));
	memcpy(buffer->model, from->model, size);
}

/* The old memory is freed while the copy from it is still queued. */
static void reallocate(struct worker *worker, gpu_stream *on, struct buffer *buffer)
{
	u32 words = STEP_WORDS + some_words(worker, MAX_WORDS - STEP_WORDS), *data;
	u32 kept = min_u64(words, buffer->words), filler = below(worker, UINT32_MAX);

	OK(gpu_alloc(context, below(worker, 4) ? GPU_MEMORY_DEVICE : GPU_MEMORY_HOST,
		     words * sizeof(u32), (void **)&data));
	OK(gpu_fill(on, data, filler, sizeof(u32), words));
	OK(gpu_copy(on, data, buffer->data, kept * sizeof(u32)));
	OK(gpu_free(buffer->data));
	for (u32 i = kept; i < words; i++)
		buffer->model[i] = filler;
	buffer->data = data;
	buffer->words = words;
}

static void invert(gpu_status status, void *word)
{
	CHECK_EQ(status, GPU_OK);
	*(u32 *)word = ~*(u32 *)word;
}

static void pass_through_host(__unused struct worker *worker, gpu_stream *on, struct buffer *buffer)
{
	void *word;

	OK(gpu_alloc(context, GPU_MEMORY_HOST, sizeof(u32), &word));
	OK(gpu_copy(on, word, buffer->data, sizeof(u32)));
	OK(gpu_stream_call(on, invert, word));
	OK(gpu_copy(on, buffer->data, word, sizeof(u32)));
	OK(gpu_free(word));
	buffer->model[0] = ~buffer->model[0];
}

static void check_words(struct worker *worker, gpu_stream *on, struct buffer *buffer, u32 words)
{
	OK(gpu_copy(on, worker->scratch, buffer->data, words * sizeof(u32)));
	CHECK(!memcmp(worker->scratch, buffer->model, words * sizeof(u32)));
	worker->checks++;
}

static void check_some(struct worker *worker, gpu_stream *on, struct buffer *buffer)
{
	check_words(worker, on, buffer, some_words(worker, buffer->words));
}

static void wait_somehow(struct worker *worker, gpu_stream *on, struct buffer *buffer)
{
	u32 how = below(worker, 16);

	OK(!how	   ? gpu_context_wait(context) :
	   how % 2 ? gpu_stream_wait(on) :
		     gpu_event_wait(buffer->last_use));
	OK(gpu_event_query(buffer->last_use));
}

static void (*const actions[])(struct worker *, gpu_stream *, struct buffer *) = {
	launch_burst, launch_burst,	 launch_burst, upload,	     copy_from_another,
	reallocate,   pass_through_host, check_some,   wait_somehow,
};

static void *work(void *data)
{
	struct worker *worker = data;

	for (int i = 0; i < BUFFERS; i++) {
		worker->buffers[i].last_use = new_event(i % 3 ? 0 : GPU_EVENT_TIMED);
		reallocate(worker, stream, &worker->buffers[i]);
		OK(gpu_event_record(worker->buffers[i].last_use, stream));
	}
	while (worker->launches < launches_each) {
		struct buffer *buffer = &worker->buffers[below(worker, BUFFERS)];
		bool brief = !below(worker, 16);
		gpu_stream *on = brief ? new_stream(0) : streams[below(worker, SHARED_STREAMS)];

		OK(gpu_stream_after(on, buffer->last_use));
		actions[below(worker, ARRAY_SIZE(actions))](worker, on, buffer);
		OK(gpu_event_record(buffer->last_use, on));
		if (brief)
			OK(gpu_stream_destroy(on));
	}
	for (int i = 0; i < BUFFERS; i++) {
		OK(gpu_stream_after(stream, worker->buffers[i].last_use));
		check_words(worker, stream, &worker->buffers[i], worker->buffers[i].words);
	}
	return NULL;
}

static u64 setting(const char *name, u64 otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : otherwise;
}

TEST(random_work_matches_the_model)
{
	static struct worker workers[THREADS];
	u64 launches = 0, checks = 0;

	start();
	step_kernel = kernel("step");
	launches_each = setting("HEDDLE_STRESS_LAUNCHES", 200000) / THREADS;
	streams[0] = stream;
	for (int i = 1; i < SHARED_STREAMS; i++)
		streams[i] = new_stream(i % 8 ? 0 : GPU_STREAM_JOINS_DEFAULT);
	for (int i = 0; i < THREADS; i++) {
		workers[i].seed = setting("HEDDLE_STRESS_SEED", 1) * THREADS + i;
		CHECK(!pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		launches += workers[i].launches;
		checks += workers[i].checks;
	}
	printf("# %zu launches, %zu checks\n", launches, checks);
	OK(gpu_module_destroy(module));
	OK(gpu_context_destroy(context));
}
