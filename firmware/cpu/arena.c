// SPDX-License-Identifier: MIT
#include "firmware/cpu/arena.h"

#include <errno.h>
#include <sys/mman.h>

#include "firmware/cpu/guard.h"
#include "firmware/cpu/ptx/runtime/run.h"
#include "libgpu/util/diag.h"

/* NOLINTNEXTLINE(misc-redundant-expression) */
static_assert(CPU_ARENA_SIZE == PTX_ARENA_SIZE, "the backend and compiled code must agree");

#define RESERVED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
/* User memory comes from one reservation, which is smaller than this. */
#define NEARBY (4096 * GiB)

u8 *arena_base;
static _Atomic u64 last_high_binding, largest_run;

int arena_create(void)
{
	u64 size = CPU_ARENA_SIZE + 2 * PTX_ARENA_GUARD + BACKEND_VRAM_PAGE;
	void *start = mmap(NULL, size, PROT_NONE, RESERVED, -1, 0);

	if (start == MAP_FAILED)
		return diag(-ENOMEM, "cannot reserve 64 TiB of addresses (see ulimit -v): %m");
	arena_base = (u8 *)align_up((uintptr_t)start + PTX_ARENA_GUARD, BACKEND_VRAM_PAGE);
	return 0;
}

int arena_bind(u64 address, u64 size, int fd, u64 offset, bool writable)
{
	static u64 run_start, run_end;

	if (!cpu_range_is_bindable(address, size))
		return diag(-EINVAL, "address %#lx cannot be bound", address);
	if (mmap(arena_pointer(address), size, PROT_READ | (writable ? PROT_WRITE : 0),
		 MAP_SHARED | MAP_FIXED, fd, offset) == MAP_FAILED) {
		int error = diag(-errno, "cannot bind memory: %m");

		arena_unbind(address, size);
		return error;
	}
	madvise(arena_pointer(address), size, MADV_HUGEPAGE);
	if (address >= CPU_ARENA_SIZE)
		last_high_binding = address;
	/* A guest's object arrives in pieces, in order. */
	if (address != run_end)
		run_start = address;
	run_end = address + size;
	largest_run = max_u64(largest_run, run_end - run_start);
	return 0;
}

int arena_unbind(u64 address, u64 size)
{
	if (!cpu_range_is_bindable(address, size))
		return diag(-EINVAL, "address %#lx cannot be bound", address);
	if (mmap(arena_pointer(address), size, PROT_NONE, RESERVED | MAP_FIXED, -1, 0) ==
	    MAP_FAILED)
		return diag(-errno, "cannot unbind memory: %m");
	return 0;
}

void *sparse_alloc(u64 size)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, RESERVED, -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	madvise(start, size, MADV_NOHUGEPAGE);
	return start;
}

u64 arena_largest_run(void)
{
	return largest_run;
}

void *arena_range(u64 address, u64 size)
{
	if (!cpu_range_is_bindable(address, size))
		guard_raise(BACKEND_FAULT_ADDRESS, address);
	return arena_pointer(address);
}

u64 arena_address(const void *pointer)
{
	u64 offset = (uintptr_t)pointer - (uintptr_t)arena_base, high = last_high_binding;

	if (offset + PTX_ARENA_GUARD >= CPU_ARENA_SIZE + 2 * PTX_ARENA_GUARD)
		return 0;
	/* The top bit was dropped on the way in. Take the address that is near bound memory. */
	if (high && offset + CPU_ARENA_SIZE - (high - NEARBY) < 2 * NEARBY)
		return offset + CPU_ARENA_SIZE;
	return offset;
}
