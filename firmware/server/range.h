/* SPDX-License-Identifier: MIT */
/* Sets of ranges that do not overlap. A range is embedded in what it describes. */
#ifndef FIRMWARE_SERVER_RANGE_H
#define FIRMWARE_SERVER_RANGE_H

#include "libgpu/util/util.h"

/* The caller has checked that @size is not 0 and that the end does not wrap. */
struct range {
	u64 start, size;
};

/* Starts as zeros. */
struct range_set {
	void *root;
	size_t count;
};

/* Whether this is one or more whole pages below @limit, for any values at all. */
static inline bool range_is_pages(u64 start, u64 size, u64 page, u64 limit)
{
	return size && !((start | size) % page) && range_fits(start, size, limit);
}

/* Gives 0, -EEXIST or -ENOMEM. */
int range_insert(struct range_set *set, struct range *range);
void range_remove(struct range_set *set, struct range *range);
/* Any range that overlaps this one, or NULL. */
struct range *range_find(const struct range_set *set, u64 start, u64 size);

static inline struct range *range_any(const struct range_set *set)
{
	return range_find(set, 0, UINT64_MAX);
}

#endif
