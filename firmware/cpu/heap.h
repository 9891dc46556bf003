/* SPDX-License-Identifier: MIT */
/* A kernel's malloc() and free(). As on the card, only kernels can reach this memory. */
#ifndef FIRMWARE_CPU_HEAP_H
#define FIRMWARE_CPU_HEAP_H

#include "libgpu/backend/cpu/protocol.h"

#define HEAP_ORDER 30
#define HEAP_SIZE (UINT64_C(1) << HEAP_ORDER)
#define HEAP_START (CPU_PRIVATE_START + CPU_PRIVATE_SIZE - HEAP_SIZE)

/* Returns a GPU address, or 0. */
u64 heap_alloc(u64 size);
/* Returns false for an address that is neither 0 nor that of a live allocation. */
bool heap_free(u64 address);

#endif
