// SPDX-License-Identifier: MIT
#include "libgpu/util/range.h"

#include "selftests/harness.h"

enum {
	UNIT = 64,
	UNITS = 4096
};

static void mark(bool *taken, const struct range *range, bool value)
{
	for (u64 unit = range->start / UNIT; unit < (range->start + range->size) / UNIT; unit++) {
		CHECK(unit < UNITS && taken[unit] != value);
		taken[unit] = value;
	}
}

TEST(pieces_never_overlap_and_merge_back)
{
	static struct range_pool pool;
	static struct range *live[64];
	static bool taken[UNITS];
	struct range *span = NULL;
	u64 seed = 1;

	CHECK(range_add_span(&pool, 0, UNIT * UNITS, &pool));
	for (int round = 0; round < 100000; round++) {
		struct range **at = &live[test_random(&seed) % ARRAY_SIZE(live)];
		u64 size = (1 + test_random(&seed) % 150) * UNIT;

		if (*at) {
			mark(taken, *at, false);
			range_free(&pool, *at);
		}
		*at = range_alloc(&pool, size);
		if (*at) {
			CHECK((*at)->size == size && (*at)->owner == &pool);
			mark(taken, *at, true);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(live); i++) {
		CHECK(!span || !live[i]);
		if (live[i])
			span = range_free(&pool, live[i]);
	}
	CHECK(span && span->size == UNIT * UNITS);
	range_remove_span(&pool, span);
	CHECK(!range_alloc(&pool, UNIT));
}
