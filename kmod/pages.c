// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The pages of system objects and of pinned user memory.
 *
 * System objects do not use shmem: the GPU cannot fault pages in, so they could never be swapped,
 * and the page allocator gives the long runs that keep extent lists short.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>

#include "gem.h"

static_assert(PAGE_SIZE == HEDDLE_SYSTEM_PAGE);

/* The first page of each run keeps the run's order. */
static void heddle_pages_free(struct page **pages, unsigned long count)
{
	unsigned int order;

	for (unsigned long i = 0; i < count; i += 1ul << order) {
		order = page_private(pages[i]);
		set_page_private(pages[i], 0);
		__free_pages(pages[i], order);
		cond_resched();
	}
}

static int heddle_pages_alloc(struct page **pages, unsigned long count)
{
	unsigned int order = MAX_PAGE_ORDER;
	unsigned long done = 0;

	while (done < count) {
		gfp_t gfp = HEDDLE_GFP | __GFP_ZERO;
		struct page *run;

		order = min_t(unsigned int, order, ilog2(count - done));
		if (order)
			gfp = (gfp & ~__GFP_RETRY_MAYFAIL) | __GFP_NORETRY;
		if (fatal_signal_pending(current))
			break;
		run = alloc_pages(gfp, order);
		if (!run) {
			if (!order--)
				break;
			continue;
		}
		set_page_private(run, order);
		for (unsigned long i = 0; i < 1ul << order; i++)
			pages[done++] = run + i;
		cond_resched();
	}
	if (done == count)
		return 0;
	heddle_pages_free(pages, done);
	return -ENOMEM;
}

/* The user is charged, not the process, which could pass the file on and exit. */
static int heddle_pages_charge(struct heddle_bo *bo, unsigned long count)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	struct user_struct *user = current_user();
	long locked;

	if (capable(CAP_IPC_LOCK))
		return 0;
	locked = atomic_long_read(&user->locked_vm);
	do {
		if (locked + count > limit)
			return -ENOMEM;
	} while (!atomic_long_try_cmpxchg(&user->locked_vm, &locked, locked + count));
	bo->charged = get_uid(user);
	return 0;
}

static void heddle_pages_uncharge(struct heddle_bo *bo, unsigned long count)
{
	if (!bo->charged)
		return;
	atomic_long_sub(count, &bo->charged->locked_vm);
	free_uid(bo->charged);
}

static int heddle_pages_pin(struct heddle_bo *bo, unsigned long count, u64 pointer)
{
	unsigned long done = 0;
	int pinned, err;

	err = heddle_pages_charge(bo, count);
	if (err)
		return err;
	while (done < count) {
		pinned = pin_user_pages_fast(pointer + done * PAGE_SIZE, count - done,
					     FOLL_WRITE | FOLL_LONGTERM, bo->pages + done);
		if (pinned <= 0) {
			unpin_user_pages(bo->pages, done);
			heddle_pages_uncharge(bo, count);
			return pinned == -ENOMEM || pinned == -EINTR ? pinned : -EFAULT;
		}
		done += pinned;
	}
	return 0;
}

static void heddle_pages_release(struct heddle_bo *bo)
{
	unsigned long count = bo->base.size >> PAGE_SHIFT;

	if (bo->place == DRM_HEDDLE_PLACE_USER) {
		unpin_user_pages_dirty_lock(bo->pages, count, true);
		heddle_pages_uncharge(bo, count);
	} else {
		heddle_pages_free(bo->pages, count);
	}
}

int heddle_pages_get(struct heddle_bo *bo, u64 user_pointer)
{
	unsigned long count = bo->base.size >> PAGE_SHIFT;
	int err;

	if (count > totalram_pages())
		return -ENOMEM;
	bo->pages = kvmalloc_array(count, sizeof(*bo->pages), HEDDLE_GFP);
	if (!bo->pages)
		return -ENOMEM;
	if (bo->place == DRM_HEDDLE_PLACE_USER)
		err = heddle_pages_pin(bo, count, user_pointer);
	else
		err = heddle_pages_alloc(bo->pages, count);
	if (err)
		goto free_array;

	bo->extents = heddle_dma_map(to_heddle(bo->base.dev), &bo->dma, bo->pages, bo->base.size);
	if (IS_ERR(bo->extents)) {
		err = PTR_ERR(bo->extents);
		goto release_pages;
	}
	return 0;

release_pages:
	heddle_pages_release(bo);
free_array:
	kvfree(bo->pages);
	return err;
}

void heddle_pages_put(struct heddle_bo *bo)
{
	kvfree(bo->extents);
	heddle_dma_unmap(to_heddle(bo->base.dev), &bo->dma);
	heddle_pages_release(bo);
	kvfree(bo->pages);
}
