// SPDX-License-Identifier: MIT
#include "libgpu/util/range.h"

#include <stdlib.h>

static unsigned int level_of(u64 size)
{
	return 63 - __builtin_clzll(size);
}

/* Sizes in one bin differ by less than this. */
static u64 step_size(u64 size)
{
	return (UINT64_C(1) << level_of(size)) / RANGE_STEPS;
}

static unsigned int step_of(u64 size)
{
	return (size >> __builtin_ctzll(step_size(size))) % RANGE_STEPS;
}

static void bin(struct range_pool *pool, struct range *range)
{
	unsigned int level = level_of(range->size), step = step_of(range->size);

	range->free = true;
	range->link = &pool->bins[level][step];
	range->next = *range->link;
	if (range->next)
		range->next->link = &range->next;
	*range->link = range;
	pool->steps[level] |= 1u << step;
	pool->levels |= UINT64_C(1) << level;
}

static void unbin(struct range_pool *pool, struct range *range)
{
	unsigned int level = level_of(range->size), step = step_of(range->size);

	range->free = false;
	*range->link = range->next;
	if (range->next)
		range->next->link = range->link;
	if (!pool->bins[level][step])
		pool->steps[level] &= ~(1u << step);
	if (!pool->steps[level])
		pool->levels &= ~(UINT64_C(1) << level);
}

bool range_add_span(struct range_pool *pool, u64 start, u64 size, void *owner)
{
	struct range *span = malloc(sizeof(*span));

	if (!span)
		return false;
	*span = (struct range){ .start = start, .size = size, .owner = owner };
	bin(pool, span);
	return true;
}

/* From the smallest bin in which every piece is large enough. */
static struct range *find(const struct range_pool *pool, u64 size)
{
	u64 enough = align_up(size, step_size(size));
	unsigned int level = level_of(enough);
	unsigned int steps = pool->steps[level] & ~0u << step_of(enough);

	if (!steps) {
		u64 levels = pool->levels & ~UINT64_C(1) << level;

		if (!levels)
			return NULL;
		level = __builtin_ctzll(levels);
		steps = pool->steps[level];
	}
	return pool->bins[level][__builtin_ctz(steps)];
}

struct range *range_alloc(struct range_pool *pool, u64 size)
{
	struct range *range = find(pool, size), *rest = NULL;

	if (!range)
		return NULL;
	if (range->size - size >= RANGE_STEPS) {
		rest = malloc(sizeof(*rest));
		if (!rest)
			return NULL;
	}
	unbin(pool, range);
	if (rest) {
		*rest = (struct range){ .start = range->start + size,
					.size = range->size - size,
					.owner = range->owner,
					.below = range,
					.above = range->above };
		if (rest->above)
			rest->above->below = rest;
		range->above = rest;
		range->size = size;
		bin(pool, rest);
	}
	return range;
}

static void absorb_above(struct range *range)
{
	struct range *above = range->above;

	range->size += above->size;
	range->above = above->above;
	if (range->above)
		range->above->below = range;
	free(above);
}

struct range *range_free(struct range_pool *pool, struct range *range)
{
	if (range->above && range->above->free) {
		unbin(pool, range->above);
		absorb_above(range);
	}
	if (range->below && range->below->free) {
		range = range->below;
		unbin(pool, range);
		absorb_above(range);
	}
	bin(pool, range);
	return range->below || range->above ? NULL : range;
}

bool range_is_alone(const struct range *range)
{
	const struct range *below = range->below, *above = range->above;

	return (!below || (below->free && !below->below)) &&
	       (!above || (above->free && !above->above));
}

void range_remove_span(struct range_pool *pool, struct range *span)
{
	unbin(pool, span);
	free(span);
}

void range_pool_clear(struct range_pool *pool)
{
	while (pool->levels)
		range_remove_span(pool, find(pool, RANGE_STEPS));
}
