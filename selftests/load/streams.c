// SPDX-License-Identifier: MIT
/* Ten thousand streams and events, all with work that cannot start yet. */
#include <sys/resource.h>

#include "selftests/api/fixture.h"

#define COUNT 10000
/* Far less than anything that grows with the square of the count would take. */
#define MAX_RESIDENT_KIB (256 * 1024)

static gpu_stream *streams[COUNT];
static u32 *word;

static sem_t *start_blocked(void)
{
	start();
	word = new_memory(GPU_MEMORY_DEVICE, sizeof(*word));
	kernel("step");
	for (int i = 0; i < COUNT; i++)
		streams[i] = new_stream(GPU_STREAM_JOINS_DEFAULT);
	return block(stream);
}

static void finish(sem_t *gate, u32 want)
{
	struct rusage usage;

	sem_post(gate);
	CHECK_EQ(read_word(stream, word), want);
	getrusage(RUSAGE_SELF, &usage);
	CHECK(usage.ru_maxrss < MAX_RESIDENT_KIB);
}

TEST(a_value_is_relayed_through_all)
{
	sem_t *gate = start_blocked();
	gpu_event *last = new_event(0);
	u32 want = 0;

	for (int i = 0; i < COUNT; want = stepped(want, i++)) {
		OK(gpu_stream_after(streams[i], last));
		step(streams[i], word, i);
		last = new_event(GPU_EVENT_TIMED);
		OK(gpu_event_record(last, streams[i]));
	}
	finish(gate, want);
}

TEST(the_default_stream_goes_between_all)
{
	sem_t *gate = start_blocked();
	u32 want = 0;

	for (int i = 0; i < COUNT; want = stepped(want, i++))
		step(i % 2 ? stream : streams[i / 2], word, i);
	finish(gate, want);
}

/* An address that came back early would be filled by another stream in between. */
TEST(memory_that_is_freed_waits_for_all)
{
	static u32 *freed[COUNT];
	sem_t *gate = start_blocked();
	u32 *copies;

	OK(gpu_alloc(context, GPU_MEMORY_HOST, COUNT * sizeof(u32), (void **)&copies));
	for (int i = 0; i < COUNT; i++) {
		OK(gpu_alloc(context, GPU_MEMORY_DEVICE, sizeof(u32), (void **)&freed[i]));
		CHECK(!i || (freed[i] != freed[i - 1] && freed[i] != freed[0]));
		OK(gpu_fill(streams[i], freed[i], i + 1, sizeof(u32), 1));
		OK(gpu_copy(streams[i], &copies[i], freed[i], sizeof(u32)));
		OK(gpu_free(freed[i]));
	}
	finish(gate, 0);
	for (int i = 0; i < COUNT; i++)
		CHECK_EQ(copies[i], i + 1);
}
