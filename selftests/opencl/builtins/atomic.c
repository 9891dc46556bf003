// SPDX-License-Identifier: MIT
/* Atomics, fences and the generic address space. */
#include "selftests/opencl/builtins/builtins.h"

enum {
	ITEMS = 1024,
	GROUP = 128
};

static const char updates[] = SOURCE(
	kernel void test(global atomic_long *shared, global long *plain, global atomic_float *sum) {
		long i = get_global_id(0), wide = i << 32;
		local atomic_uint count;
		float seen;

		if (!get_local_id(0))
			atomic_init(&count, 0);
		work_group_barrier(CLK_LOCAL_MEM_FENCE, SCOPE);
		atomic_fetch_add_explicit(&count, 1, ORDER, SCOPE);
		atomic_fetch_add_explicit(&shared[0], wide, ORDER, SCOPE);
		atomic_fetch_sub_explicit(&shared[1], i, ORDER, SCOPE);
		atomic_fetch_min_explicit(&shared[2], 5 - wide, ORDER, SCOPE);
		atomic_fetch_max_explicit((global atomic_ulong *)&shared[3], -wide, ORDER, SCOPE);
		atomic_fetch_or_explicit(&shared[4], 1l << i % 63, ORDER, SCOPE);
		atomic_fetch_xor_explicit(&shared[5], i + 1, ORDER, SCOPE);
		atom_add(&plain[0], atomic_exchange_explicit(&shared[6], i, ORDER, SCOPE));
		seen = atomic_load(sum);
		while (!atomic_compare_exchange_weak_explicit(sum, &seen, seen + 1, ORDER,
							      memory_order_relaxed, SCOPE))
			;
		barrier(CLK_LOCAL_MEM_FENCE);
		atom_max(&plain[1], atomic_load_explicit(&count, memory_order_acquire, SCOPE));
		if (!atomic_flag_test_and_set((global atomic_flag *)&shared[7]))
			atom_inc(&plain[2]);
	});

TEST(atomics_in_each_order_and_scope)
{
	static const char *const choices[][2] = { { "relaxed", "device" },
						  { "acq_rel", "all_devices" },
						  { "seq_cst", "device" } };
	const s64 total = ITEMS * (ITEMS - 1) / 2;

	start();
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		s64 shared[8] = {}, plain[3] = {};
		float sum = 0;

		RUN(build_program(updates,
				  format(VERSION_3
					 " -DORDER=memory_order_%s -DSCOPE=memory_scope_%s",
					 choices[i][0], choices[i][1])),
		    "test", ITEMS, GROUP, DATA(shared), DATA(plain), DATA(sum));
		CHECK_EQ(shared[0], total << 32);
		CHECK_EQ(shared[1], -total);
		CHECK_EQ(shared[2], 5 - ((s64)(ITEMS - 1) << 32));
		CHECK_EQ(shared[3], -(INT64_C(1) << 32));
		CHECK_EQ(shared[4], INT64_MAX);
		CHECK_EQ(shared[5], ITEMS);
		CHECK_EQ(shared[6] + plain[0], total);
		CHECK_EQ(plain[1], GROUP);
		CHECK_EQ(plain[2], 1);
		CHECK_EQ(sum, ITEMS);
	}
}

static const char last_group[] =
	SOURCE(kernel void test(volatile global int *parts, global int *done, global int *sum) {
		int groups = get_num_groups(0);

		parts[get_group_id(0)] = get_group_id(0) + 1;
		mem_fence(CLK_GLOBAL_MEM_FENCE);
		if (atomic_inc(done) == groups - 1)
			for (int i = 0; i < groups; i++)
				*sum += parts[i];
	});

/* The way that programs from before OpenCL 2.0 finish a reduction. */
TEST(the_last_group_sees_what_the_others_fenced)
{
	static int parts[ITEMS];
	int done = 0, sum = 0;

	start();
	RUN(build_program(last_group, ""), "test", ITEMS, 1, DATA(parts), DATA(done), DATA(sum));
	CHECK_EQ(sum, ITEMS * (ITEMS + 1) / 2);
}

static const char spaces[] = SOURCE(kernel void test(global int4 *out) {
	local int in_local;
	int i = get_global_id(0), in_private = 3;
	int *choices[] = { (global int *)&out[i], &in_local, &in_private, 0 }, *p = choices[i];

	*(global int *)&out[i] = 1;
	in_local = 2;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[i] = (int4)(to_global(p) ? *to_global(p) : -1, to_local(p) ? *to_local(p) : -1,
			to_private(p) ? *to_private(p) : -1, get_fence(p) == CLK_LOCAL_MEM_FENCE);
});

TEST(a_generic_pointer_knows_its_space)
{
	int out[4][4] = {};

	start();
	RUN(build_program(spaces, VERSION_3), "test", 4, 4, DATA(out));
	for (int i = 0; i < 4; i++) {
		for (int space = 0; space < 3; space++)
			CHECK_EQ(out[i][space], i == space ? i + 1 : -1);
		CHECK_EQ(out[i][3], i == 1);
	}
}
