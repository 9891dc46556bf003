// SPDX-License-Identifier: MIT
#include "tools/bench/workload/workload.h"

#include <err.h>

void workload_prepare(struct workload *w)
{
	api.open(KERNEL_advance);
	if (w->stream)
		return;
	api.describe(&w->device);
	w->short_samples = w->small ? 51 : MAX_SAMPLES;
	w->long_samples = w->small ? 3 : 7;
	w->device_words = (w->small ? 4 * MiB : GiB) / sizeof(u32);
	w->host_words = (w->small ? 4 * MiB : 256 * MiB) / sizeof(u32);
	for (int i = 0; i < STREAMS; i++)
		w->streams[i] = api.stream_create();
	w->stream = w->streams[0];
	w->scratch = api.alloc(SCRATCH_WORDS * sizeof(u32));
	w->counter = api.alloc(sizeof(u32));
	w->x = api.alloc(w->device_words * sizeof(u32));
	w->y = api.alloc(w->device_words * sizeof(u32));
}

u32 *workload_host(struct workload *w, bool pinned)
{
	size_t size = w->host_words * sizeof(u32);

	if (!w->host[pinned])
		w->host[pinned] = pinned ? api.alloc_pinned(size) : malloc(size);
	if (!w->host[pinned])
		err(1, "malloc");
	return w->host[pinned];
}

void expect(u32 got, u32 want)
{
	if (got != want)
		errx(1, "wrong result: %#x, not %#x", got, want);
}

u32 word_read(const u32 *word)
{
	u32 value;

	api.wait_all();
	api.copy(&value, word, sizeof(value), TO_HOST);
	return value;
}

void word_write(u32 *word, u32 value)
{
	api.wait_all();
	api.copy(word, &value, sizeof(value), TO_DEVICE);
	api.wait_all();
}

struct line line_new(struct workload *w)
{
	w->seed += 0x9e3779b9;
	return (struct line){ w->seed | 1, w->seed >> 8 };
}

static void launch_on_line(struct workload *w, struct launch launch, u32 count, struct line line)
{
	launch.grid = w->device.sm_count * 8;
	launch.block = BLOCK;
	launch.n = count;
	launch.a = line.a;
	launch.b = line.b;
	api.launch(&launch, w->stream);
	api.wait_all();
}

void line_write(struct workload *w, u32 *words, u32 count, struct line line)
{
	launch_on_line(w, (struct launch){ KERNEL_write_line, .out = words }, count, line);
}

void line_check(struct workload *w, const u32 *words, u32 count, struct line line)
{
	u32 right;

	word_write(w->counter, 0);
	launch_on_line(w, (struct launch){ KERNEL_count_line, .out = w->counter, .in = words },
		       count, line);
	right = word_read(w->counter);
	if (right != count)
		errx(1, "wrong result: %u of %u words are right", right, count);
}

void line_write_host(u32 *words, u32 count, struct line line)
{
	for (u32 i = 0; i < count; i++)
		words[i] = line.a * i + line.b;
}

void line_check_host(const u32 *words, u32 count, struct line line)
{
	for (u32 i = 0; i < count; i++)
		expect(words[i], line.a * i + line.b);
}
