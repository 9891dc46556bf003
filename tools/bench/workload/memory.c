// SPDX-License-Identifier: MIT
/* Rows that allocate, copy and fill. */
#include <math.h>

#include "tools/bench/workload/workload.h"

#define SMALL_WORDS 16

/* w->scratch stays allocated, so neither stack gives back its block of small allocations. */
double row_alloc(struct workload *w, u64 size)
{
	struct line line = line_new(w);
	u32 words = size / sizeof(u32), checked = min_u64(words, w->device_words), *memory;
	double time;

	if (size > w->device.free_memory / 2)
		return NAN;
	time = TIME(size < MiB ? w->short_samples : 51, api.free(api.alloc(size)));
	memory = api.alloc(size);
	line_write(w, memory + words - checked, checked, line);
	line_check(w, memory + words - checked, checked, line);
	api.free(memory);
	return time / US;
}

static double time_copy(struct workload *w, u64 how, u32 *device, u32 words, u32 samples, bool wait)
{
	u32 *host = workload_host(w, how & PINNED);
	struct line line = line_new(w);
	size_t size = words * sizeof(u32);
	double time;

	if (how & IN) {
		line_write_host(host, words, line);
		time = TIME(samples, api.copy(device, host, size, TO_DEVICE),
			    wait ? api.wait_all() : (void)0);
		line_check(w, device, words, line);
	} else {
		line_write(w, device, words, line);
		time = TIME(samples, api.copy(host, device, size, TO_HOST));
		line_check_host(host, words, line);
	}
	return time;
}

double row_small_copy(struct workload *w, u64 how)
{
	return time_copy(w, how, w->scratch, SMALL_WORDS, w->short_samples, false) / US;
}

/* A copy from pageable memory may return before its last part has arrived, hence the wait. */
double row_large_copy(struct workload *w, u64 how)
{
	return time_copy(w, how, w->x, w->host_words, how & PINNED ? w->long_samples : 3, true) /
	       MS;
}

double row_both_ways(struct workload *w, __unused u64 how)
{
	u32 words = w->host_words / 2, *from = workload_host(w, true), *to = from + words;
	struct line in = line_new(w), out = line_new(w);
	size_t size = words * sizeof(u32);
	double time;

	line_write_host(from, words, in);
	line_write(w, w->y, words, out);
	time = TIME(w->long_samples, api.copy_async(w->x, from, size, TO_DEVICE, w->streams[0]),
		    api.copy_async(to, w->y, size, TO_HOST, w->streams[1]), api.wait_all());
	line_check(w, w->x, words, in);
	line_check_host(to, words, out);
	return time / MS;
}

double row_device_copy(struct workload *w, __unused u64 how)
{
	size_t size = w->device_words * sizeof(u32);
	struct line line = line_new(w);
	double time;

	line_write(w, w->x, w->device_words, line);
	time = TIME(w->long_samples, api.copy_async(w->y, w->x, size, ON_DEVICE, w->stream),
		    api.wait(w->stream));
	line_check(w, w->y, w->device_words, line);
	return time / MS;
}

double row_device_memset(struct workload *w, __unused u64 how)
{
	size_t size = w->device_words * sizeof(u32);
	u8 byte = line_new(w).a;
	double time = TIME(w->long_samples, api.memset_async(w->x, byte, size, w->stream),
			   api.wait(w->stream));

	line_check(w, w->x, w->device_words, (struct line){ 0, byte * 0x01010101u });
	return time / MS;
}
