// SPDX-License-Identifier: MIT
/*
 * A checked kernel's malloc(). Each block of the heap has a red zone on both sides of what was
 * asked for, and stays in quarantine for a while after free(). Sizes are kept outside the arena, in
 * an array by address, which is read without the lock.
 */
#include <pthread.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/check/checker.h"
#include "firmware/cpu/heap.h"

#define RED_ZONE UINT64_C(64)
#define GRAIN (2 * RED_ZONE)
/* Red zones make a block at most this many times as large. */
#define GROWTH (2 * GRAIN >> HEAP_MIN_ORDER)
#define QUARANTINE_BLOCKS 65536
#define QUARANTINE_BYTES (64 * MiB)
#define FREED (UINT64_C(1) << 63)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* With the red zones, at a block's first grain. */
static _Atomic u64 *_Atomic sizes;
static u64 quarantine[QUARANTINE_BLOCKS], oldest, newest, quarantined_bytes;

static _Atomic u64 *size_at(u64 block)
{
	return &sizes[(block - HEAP_START) / GRAIN];
}

static void evict_locked(void)
{
	u64 block = quarantine[oldest++ % QUARANTINE_BLOCKS];

	quarantined_bytes -= atomic_exchange(size_at(block), 0) & ~FREED;
	heap_free(block);
}

u64 check_malloc(u64 size, u64 budget)
{
	u64 block = 0;

	if (size > budget)
		return 0;
	size += 2 * RED_ZONE;
	pthread_mutex_lock(&lock);
	if (!sizes)
		sizes = sparse_alloc(HEAP_SIZE / GRAIN * sizeof(*sizes));
	while (sizes && !(block = heap_alloc(size, budget * GROWTH)) && oldest != newest)
		evict_locked();
	if (block)
		*size_at(block) = size;
	pthread_mutex_unlock(&lock);
	return block ? block + RED_ZONE : 0;
}

struct region malloc_find(u64 address)
{
	if (address - HEAP_START >= HEAP_SIZE || !sizes)
		return (struct region){};
	/* Blocks are aligned to their size. One that ends before the address is still the nearest.
	 */
	for (u64 alignment = GRAIN; alignment <= HEAP_SIZE; alignment *= 2) {
		u64 block = align_down(address, alignment), size = *size_at(block);

		if (size)
			return (struct region){ block + RED_ZONE, (size & ~FREED) - 2 * RED_ZONE,
						REGION_MALLOC, size & FREED, NULL };
	}
	return (struct region){};
}

bool malloc_release(u64 address)
{
	struct region region;
	bool live;

	pthread_mutex_lock(&lock);
	region = malloc_find(address);
	live = region.kind && region.start == address && !region.freed;
	if (live) {
		while (newest - oldest == QUARANTINE_BLOCKS || quarantined_bytes > QUARANTINE_BYTES)
			evict_locked();
		quarantine[newest++ % QUARANTINE_BLOCKS] = address - RED_ZONE;
		quarantined_bytes += atomic_fetch_or(size_at(address - RED_ZONE), FREED);
	}
	pthread_mutex_unlock(&lock);
	return live;
}
