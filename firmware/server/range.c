// SPDX-License-Identifier: MIT
#include "firmware/server/range.h"

#include <errno.h>
#include <search.h>

static int compare(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return range_compare(a->start, a->size, b->start, b->size);
}

int range_insert(struct range_set *set, struct range *range)
{
	struct range **node = tsearch(range, &set->root, compare);

	if (!node)
		return -ENOMEM;
	if (*node != range)
		return -EEXIST;
	set->count++;
	return 0;
}

void range_remove(struct range_set *set, struct range *range)
{
	tdelete(range, &set->root, compare);
	set->count--;
}

struct range *range_find(const struct range_set *set, u64 start, u64 size)
{
	struct range **node = tfind(&(struct range){ start, size }, &set->root, compare);

	return node ? *node : NULL;
}
