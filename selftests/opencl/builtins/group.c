// SPDX-License-Identifier: MIT
/* Sub-group and work-group functions, in groups whose last sub-group is short. */
#include "selftests/opencl/builtins/builtins.h"

enum {
	ITEMS = 500
};

enum result {
	SUM,
	LEAST,
	MOST_SO_FAR,
	SUM_BEFORE,
	FIRST,
	ANY,
	ALL,
	RESULTS = 8
};

static const char collectives[] =
	SOURCE(kernel void test(global int *values, global long8 *out, global uint *places) {
		size_t i = get_global_id(0);
		T x = values[i];

		out[i] = (long8)(OF(reduce_add)(x), OF(reduce_min)(x), OF(scan_inclusive_max)(x),
				 OF(scan_exclusive_add)(x), OF(broadcast)(x, 0u),
				 !!OF(any)(x > 990), !!OF(all)(x > -990), 0);
		places[i] = ID;
	});

/* Each group begins with the item whose place in it is 0. */
static void check_groups(const int *values, s64 (*out)[RESULTS], const u32 *places, size_t most)
{
	for (size_t first = 0, end; first < ITEMS; first = end) {
		s64 sum = 0, least = INT64_MAX, highest = INT64_MIN;

		for (end = first; end < ITEMS && places[end] == end - first; end++) {
			CHECK_EQ(out[end][SUM_BEFORE], sum);
			sum += values[end];
			least = values[end] < least ? values[end] : least;
			highest = values[end] > highest ? values[end] : highest;
			CHECK_EQ(out[end][MOST_SO_FAR], highest);
		}
		CHECK(end > first && (first || end == most));
		for (size_t i = first; i < end; i++) {
			CHECK_EQ(out[i][SUM], sum);
			CHECK_EQ(out[i][LEAST], least);
			CHECK_EQ(out[i][FIRST], values[first]);
			CHECK_EQ(out[i][ANY], highest > 990);
			CHECK_EQ(out[i][ALL], least > -990);
		}
	}
}

static void check_collectives(const char *level, const char *id, size_t limit)
{
	static const char *const types[] = { "int", "long", "float", "double" };
	static const size_t sizes[] = { 1, 7, 64, 77, 256 };
	static s64 out[ITEMS][RESULTS];
	static int values[ITEMS];
	static u32 places[ITEMS];
	u64 seed = 1;

	for (size_t i = 0; i < ITEMS; i++)
		values[i] = (int)(test_random(&seed) % 2000) - 1000;
	start();
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		cl_program program = build_program(
			collectives,
			format(VERSION_3 " -DT=%s -DOF(f)=%s_##f -DID=%s", types[i], level, id));

		for (size_t j = 0; j < ARRAY_SIZE(sizes); j++) {
			memset(places, 0xff, sizeof(places));
			RUN(program, "test", ITEMS, sizes[j], DATA(values), DATA(out),
			    DATA(places));
			check_groups(values, out, places, min_u64(sizes[j], limit));
		}
	}
}

TEST(sub_group_functions)
{
	check_collectives("sub_group", "get_sub_group_local_id()", 32);
}

TEST(work_group_functions)
{
	check_collectives("work_group", "get_local_id(0)", ITEMS);
}

static const char queries[] = SOURCE(kernel void test(global uint4 *out) {
	out[get_global_id(0)] = (uint4)(get_sub_group_id(), get_sub_group_size(),
					get_num_sub_groups(), get_enqueued_num_sub_groups());
});

TEST(sub_groups_of_a_short_work_group)
{
	static u32 out[110][4];

	start();
	RUN(build_program(queries, VERSION_3), "test", ARRAY_SIZE(out), 70, DATA(out));
	for (u32 i = 0; i < ARRAY_SIZE(out); i++) {
		u32 size = i < 70 ? 70 : 40, id = i % 70 / 32;

		CHECK_EQ(out[i][0], id);
		CHECK_EQ(out[i][1], min_u64(size - 32 * id, 32));
		CHECK_EQ(out[i][2], div_round_up(size, 32));
		CHECK_EQ(out[i][3], 3);
	}
}

static const char copies[] = SOURCE(kernel void test(global int3 *in, global int3 *out) {
	local int3 stage[10];
	event_t event = async_work_group_strided_copy(stage, in, 10, 2, 0);

	wait_group_events(1, &event);
	event = async_work_group_copy(out, stage, 10, 0);
	wait_group_events(1, &event);
});

TEST(a_group_copies_vectors_of_three)
{
	int in[20][4], out[10][4] = {};

	for (int i = 0; i < 80; i++)
		in[i / 4][i % 4] = i;
	start();
	RUN(build_program(copies, ""), "test", 3, 3, DATA(in), DATA(out));
	for (int i = 0; i < 10; i++)
		CHECK(!memcmp(out[i], in[2 * i], 3 * sizeof(int)));
}
