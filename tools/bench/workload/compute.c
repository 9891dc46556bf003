// SPDX-License-Identifier: MIT
/* Rows that the device's own speed decides. A driver can only get in their way. */
#include "tools/bench/workload/workload.h"

/* Time a kernel in which thread i writes word i of w->y, and check what it leaves. */
static double time_kernel(struct workload *w, struct launch launch, struct line result)
{
	double time;

	launch.out = w->y;
	time = TIME(w->long_samples, api.launch(&launch, w->stream), api.wait(w->stream));
	line_check(w, w->y, launch.grid * launch.block, result);
	return time / MS;
}

/* So that a kernel cannot pass on what the same one left behind for the other API. */
static struct line overwrite(struct workload *w, u32 *words)
{
	struct line line = line_new(w);

	line_write(w, words, w->device_words, line);
	return line;
}

double row_bandwidth(struct workload *w, __unused u64 how)
{
	struct launch launch = { KERNEL_axpy, w->device_words / BLOCK, BLOCK, .in = w->x, .a = 3 };
	struct line x = overwrite(w, w->x), y = overwrite(w, w->y);
	u32 factor = launch.a * (w->long_samples + 1);

	return time_kernel(w, launch, (struct line){ factor * x.a + y.a, factor * x.b + y.b });
}

double row_occupancy(struct workload *w, __unused u64 how)
{
	/* The table fits L2 and not L1. Steps of whole warps keep the loads coalesced. */
	const u32 table_words = 4 * MiB / sizeof(u32), step = 32 * 4099;
	struct launch launch = {
		.kernel = KERNEL_chase,
		.grid = w->small ? 256 : 32768,
		.block = 128,
		.shared = 4 * KiB,
		.in = w->x,
		.n = table_words,
		.a = w->small ? 16 : 256,
	};

	overwrite(w, w->y);
	line_write(w, w->x, table_words, (struct line){ 1, step });
	return time_kernel(w, launch, (struct line){ 1, launch.a * step });
}

double row_local(struct workload *w, __unused u64 how)
{
	struct launch launch = { KERNEL_spill, w->small ? 32 : 8192, BLOCK, .a = 5, .b = 7 };

	overwrite(w, w->y);
	return time_kernel(w, launch,
			   (struct line){ SPILL_WORDS, SPILL_WORDS * (SPILL_WORDS - 1) / 2 });
}

double row_shared(struct workload *w, __unused u64 how)
{
	struct launch launch = {
		.kernel = KERNEL_relay,
		.grid = w->small ? 32 : 16384,
		.block = BLOCK,
		.shared = sizeof(u32[RELAY_ROWS][BLOCK]),
		.n = w->small ? 2 * RELAY_ROWS : 10 * RELAY_ROWS,
	};

	overwrite(w, w->y);
	return time_kernel(w, launch, (struct line){ 1, launch.n });
}

/* Each stream gets a few dependent kernels, all before the next stream gets any. */
#define KERNELS_PER_STREAM 4

static void fill_streams(struct workload *w, struct launch launch)
{
	for (int i = 0; i < STREAMS * KERNELS_PER_STREAM; i++) {
		launch.out = w->scratch + i / KERNELS_PER_STREAM;
		api.launch(&launch, w->streams[i / KERNELS_PER_STREAM]);
	}
	api.wait_all();
}

double row_streams(struct workload *w, __unused u64 how)
{
	struct launch launch = { KERNEL_iterate, 1, 1, .n = 40000, .a = 5, .b = 1 };
	struct line line = line_new(w);
	double time;

	line_write(w, w->scratch, STREAMS, line);
	time = TIME(w->long_samples, fill_streams(w, launch));
	for (u32 i = 0; i < (w->long_samples + 1) * KERNELS_PER_STREAM * launch.n; i++)
		line = (struct line){ line.a * launch.a, line.b * launch.a + launch.b };
	line_check(w, w->scratch, STREAMS, line);
	return time / MS;
}

double row_managed(struct workload *w, u64 how)
{
	u32 *plain = w->y;
	double time;

	w->y = api.alloc_managed(w->device_words * sizeof(u32));
	time = row_bandwidth(w, how);
	api.free(w->y);
	w->y = plain;
	return time;
}
