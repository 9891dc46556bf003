/* SPDX-License-Identifier: MIT */
/* A kernel's malloc() and free(). As on the card, only kernels can reach this memory. */
#ifndef FIRMWARE_CPU_HEAP_H
#define FIRMWARE_CPU_HEAP_H

#include "libgpu/backend/cpu/protocol.h"

#define HEAP_MIN_ORDER 4
#define HEAP_ORDER 34
#define HEAP_SIZE (UINT64_C(1) << HEAP_ORDER)
#define HEAP_START (CPU_PRIVATE_START + CPU_PRIVATE_SIZE - HEAP_SIZE)

/* A block's size is a power of two, and so is its alignment. */
static inline u32 heap_order(u64 size)
{
	return size <= 1 << HEAP_MIN_ORDER ? HEAP_MIN_ORDER : 64 - __builtin_clzll(size - 1);
}

/* Returns a GPU address, or 0 if the live blocks would come to more than @budget bytes. */
u64 heap_alloc(u64 size, u64 budget);
/* Returns false for an address that is neither 0 nor that of a live allocation. */
bool heap_free(u64 address);

#endif
