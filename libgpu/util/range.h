/* SPDX-License-Identifier: MIT */
/*
 * A sub-allocator of address ranges, in constant time (two-level segregated fit). A pool hands out
 * pieces of the spans that it is given, and never touches the memory. Pieces are as aligned as
 * all the starts and sizes that it has seen. The caller locks.
 */
#ifndef LIBGPU_UTIL_RANGE_H
#define LIBGPU_UTIL_RANGE_H

#include "libgpu/util/util.h"

enum {
	RANGE_LEVELS = 64,
	RANGE_STEPS = 8
};

struct range {
	u64 start, size;
	void *owner; /* the span's */
	bool free;
	struct range *below, *above; /* neighbours in the span */
	struct range *next, **link; /* in a bin, while free */
};

/* All zeros is an empty pool. */
struct range_pool {
	u64 levels;
	u8 steps[RANGE_LEVELS];
	struct range *bins[RANGE_LEVELS][RANGE_STEPS];
};

/* Sizes are at least RANGE_STEPS and below 2^62. False if the process is out of memory. */
bool range_add_span(struct range_pool *pool, u64 start, u64 size, void *owner);

/* NULL if there is no room. A free piece that is an eighth larger than @size is always found. */
struct range *range_alloc(struct range_pool *pool, u64 size);

/* Returns the whole span if all of it is now free, and NULL otherwise. */
struct range *range_free(struct range_pool *pool, struct range *range);

/* Whether the rest of its span is free. */
bool range_is_alone(const struct range *range);

/* Take a span that is all free out of the pool. */
void range_remove_span(struct range_pool *pool, struct range *span);

/* Take out every span. They must all be free. */
void range_pool_clear(struct range_pool *pool);

#endif
