// SPDX-License-Identifier: MIT
#include "libgpu/core/address.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "libgpu/backend/backend.h"
#include "libgpu/core/process.h"
#include "libgpu/util/diag.h"
#include "uapi/hopper_launch.h"

/* Sanitizers and ulimit -v leave less room than the first size. */
#define LARGEST (2048 * GiB)
#define SMALLEST (16 * GiB)

static struct range_pool pool;
static _Atomic u64 start, end;

static void *reserve(u64 at, u64 size)
{
	return mmap((void *)at, size, PROT_NONE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

static bool start_locked(void)
{
	for (u64 size = LARGEST; size >= SMALLEST; size /= 2) {
		char *base = reserve(0, size);
		u64 first = align_up((u64)base, HOPPER_WINDOW_ALIGN) + 2 * HOPPER_WINDOW_ALIGN;
		u64 last = align_down((u64)base + size, BACKEND_VRAM_PAGE);

		if (base == MAP_FAILED)
			continue;
		if ((u64)base >= HOPPER_LOW_LIMIT &&
		    range_add_span(&pool, first, last - first, NULL)) {
			start = (u64)base;
			end = last;
			return true;
		}
		munmap(base, size);
	}
	return diag(false, "cannot reserve %d GiB of addresses above 1 TiB: is ulimit -v set?",
		    (int)(SMALLEST / GiB));
}

struct range *address_alloc(u64 size)
{
	struct range *range = NULL;

	process_lock(LOCK_ADDRESSES);
	if (end || start_locked()) {
		if (size < LARGEST)
			range = range_alloc(&pool, align_up(size, BACKEND_VRAM_PAGE));
		if (!range)
			diag_set("no room for %zu bytes among the process's GPU addresses", size);
	}
	process_unlock(LOCK_ADDRESSES);
	return range;
}

void address_free(struct range *range, bool mapped)
{
	/* Addresses that may still show old memory are never used again. */
	if (mapped && reserve(range->start, range->size) == MAP_FAILED)
		return;
	process_lock(LOCK_ADDRESSES);
	range_free(&pool, range);
	process_unlock(LOCK_ADDRESSES);
}

bool address_is_reserved(const void *pointer)
{
	return (u64)pointer < end && (u64)pointer >= start;
}

u64 address_shared_window(void)
{
	return align_up(start, HOPPER_WINDOW_ALIGN);
}

u64 address_local_window(void)
{
	return address_shared_window() + HOPPER_WINDOW_ALIGN;
}

/* Close the holes that MADV_DONTFORK left. The parent's ranges stay taken, so they stay invalid. */
void addresses_disown(void)
{
	if (end)
		reserve(start, end - start);
}
