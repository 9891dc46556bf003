/* SPDX-License-Identifier: MIT */
/*
 * The arena: the address space that the sandbox serves, as one reservation with nothing else in it.
 * Where no memory is bound it is PROT_NONE, so the CPU's MMU checks each access, and code that
 * uses these pointers runs under guard_run().
 */
#ifndef FIRMWARE_CPU_ARENA_H
#define FIRMWARE_CPU_ARENA_H

#include "libgpu/backend/cpu/protocol.h"

extern u8 *arena_base;

int arena_create(void);
int arena_bind(u64 address, u64 size, int fd, u64 offset, bool writable);
int arena_unbind(u64 address, u64 size);
/* The size of the longest run of adjacent bindings that there has been. */
u64 arena_largest_run(void);

/* For memory that commands name. Raises a fault for a range that could not be bound. */
void *arena_range(u64 address, u64 size);
/* The GPU address of @pointer, or 0 if it is not near the arena. */
u64 arena_address(const void *pointer);

/* Zeros outside the arena, of which only the pages that are touched take memory; or NULL. */
void *sparse_alloc(u64 size);

/* For any address at all, as a kernel would reach it. */
static inline void *arena_pointer(u64 address)
{
	return arena_base + address % CPU_ARENA_SIZE;
}

#endif
