// SPDX-License-Identifier: MIT
/*
 * A buddy allocator. Its state is a binary tree in an array, outside the arena, so a kernel that
 * overruns an allocation cannot damage it. Node 1 is the whole heap, and node N has the halves 2N
 * and 2N + 1. Each holds how many orders its largest free block falls short of its own size, so
 * untouched pages of zeros say "all free".
 */
#include "firmware/cpu/heap.h"

#include <pthread.h>
#include <sys/mman.h>

#include "firmware/cpu/arena.h"

#define NODES (UINT64_C(2) << (HEAP_ORDER - HEAP_MIN_ORDER))
/* Both are more than any real shortfall. */
#define FULL 0x7f
#define ALLOCATED 0xff

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static u8 *shortfall;
static u64 used;

static bool create_locked(void)
{
	if (!shortfall && !mprotect(arena_pointer(HEAP_START), HEAP_SIZE, PROT_READ | PROT_WRITE))
		shortfall = sparse_alloc(NODES);
	return shortfall;
}

static void set_locked(u64 node, u8 value)
{
	shortfall[node] = value;
	while (node /= 2) {
		u8 left = shortfall[2 * node], right = shortfall[2 * node + 1];

		shortfall[node] = left || right ? min_u64(min_u64(left, right) + 1, FULL) : 0;
	}
}

u64 heap_alloc(u64 size, u64 budget)
{
	u32 order = heap_order(size);
	u64 node = 1, address = 0;

	pthread_mutex_lock(&lock);
	if (create_locked() && order + shortfall[node] <= HEAP_ORDER &&
	    range_fits(used, UINT64_C(1) << order, budget)) {
		for (u32 half = HEAP_ORDER - 1; half >= order; half--)
			node = 2 * node + (order + shortfall[2 * node] > half);
		set_locked(node, ALLOCATED);
		used += UINT64_C(1) << order;
		address = HEAP_START + (node << order) - HEAP_SIZE;
	}
	pthread_mutex_unlock(&lock);
	return address;
}

bool heap_free(u64 address)
{
	u64 offset = address - HEAP_START, node = (HEAP_SIZE + offset) >> HEAP_MIN_ORDER;
	bool found = false;

	if (offset >= HEAP_SIZE || offset % (1 << HEAP_MIN_ORDER))
		return !address;
	pthread_mutex_lock(&lock);
	if (shortfall) {
		/* Only a left half starts where its parent does. */
		while (shortfall[node] != ALLOCATED && node % 2 == 0)
			node /= 2;
		found = shortfall[node] == ALLOCATED;
	}
	if (found) {
		set_locked(node, 0);
		used -= HEAP_SIZE >> (63 - __builtin_clzll(node));
	}
	pthread_mutex_unlock(&lock);
	return found;
}
