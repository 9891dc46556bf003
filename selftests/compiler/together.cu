// SPDX-License-Identifier: MIT
/* Barriers, atomics and warp instructions, and the progress that threads are promised. */
#include <cuda_fp16.h>

#include "selftests/compiler/support.h"

#define ALL 0xffffffffu

__global__ void rotate_survivors(unsigned *out, unsigned survivors, unsigned turns)
{
	__shared__ unsigned ring[256];
	unsigned t = threadIdx.x, value = t * t;

	if (t >= survivors) {
		out[t] = 7;
		return;
	}
	for (unsigned turn = 0; turn < turns; turn++) {
		ring[t] = value;
		__syncthreads();
		value = ring[(t + 1) % survivors] + turn;
		__syncthreads();
	}
	out[t] = value + __syncthreads_count(t % 3 == 0) * 100000 +
		 __syncthreads_and(t < survivors) * 1000000 +
		 __syncthreads_or(t == survivors) * 2000000;
}

TEST(threads_that_exit_release_a_barrier)
{
	unsigned *out = zeros<unsigned>(256);

	rotate_survivors<<<1, 256>>>(out, 75, 5);
	finish();
	for (unsigned t = 0; t < 256; t++)
		CHECK_EQ(out[t], t < 75 ? (t + 5) % 75 * ((t + 5) % 75) + 10 + 3500000 : 7);
}

/* Odd and even threads, or warps, wait at different instructions. */
__global__ void trade_in_branches(unsigned *out, unsigned bit)
{
	__shared__ unsigned posted[128];
	unsigned t = threadIdx.x;

	if (t & bit) {
		posted[t] = t * 3;
		asm volatile("barrier.sync 0; // odd" ::: "memory");
		out[t] = posted[t ^ bit] + 1;
	} else {
		posted[t] = t * 5;
		asm volatile("barrier.sync 0; // even" ::: "memory");
		out[t] = posted[t ^ bit] * 2;
	}
}

TEST(a_barrier_is_reached_by_two_paths)
{
	unsigned *out = zeros<unsigned>(128);

	for (unsigned bit : { 1, 32 }) {
		trade_in_branches<<<3, 128>>>(out, bit);
		finish();
		for (unsigned t = 0; t < 128; t++)
			CHECK_EQ(out[t], t & bit ? (t ^ bit) * 5 + 1 : (t ^ bit) * 6);
	}
}

/* Warp 2 feeds warp 0, while warp 1 waits at the end. */
__global__ void pipeline(unsigned *out)
{
	__shared__ unsigned box[32];
	unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, sum = 0;

	for (unsigned i = 1; i <= 4 && warp != 1; i++) {
		if (warp) {
			box[lane] = i * lane;
			asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
		} else {
			asm volatile("bar.sync 1, 64;" ::: "memory");
			sum = sum * 10 + box[31 - lane];
			asm volatile("bar.arrive 2, 64;" ::: "memory");
		}
	}
	__syncthreads();
	out[threadIdx.x] = sum;
}

TEST(named_barriers_hand_data_between_warps)
{
	unsigned *out = zeros<unsigned>(96);

	pipeline<<<2, 96>>>(out);
	finish();
	for (unsigned t = 0; t < 96; t++)
		CHECK_EQ(out[t], t < 32 ? 1234 * (31 - t) : 0);
}

__global__ void count_under_lock(int *lock, volatile unsigned *count, unsigned *out)
{
	for (unsigned turn = 0; turn < 3; turn++) {
		while (atomicCAS(lock, 0, 1))
			;
		*count = *count + 1;
		__threadfence();
		atomicExch(lock, 0);
	}
	out[threadIdx.x] = __shfl_xor_sync(ALL, threadIdx.x, 7) + __syncthreads_count(1) +
			   __popc(__ballot_sync(ALL, threadIdx.x & 1));
}

TEST(a_warp_contends_for_a_lock_and_then_works_as_one)
{
	unsigned *count = zeros<unsigned>(1), *out = zeros<unsigned>(96);

	count_under_lock<<<6, 96>>>(zeros<int>(1), count, out);
	finish();
	CHECK_EQ(*count, 6 * 96 * 3);
	for (unsigned t = 0; t < 96; t++)
		CHECK_EQ(out[t], (t ^ 7) + 96 + 16);
}

static __device__ bool lock_by_counting(unsigned *lock)
{
	return !atomicAdd(lock, 1);
}

static __device__ __noinline__ void swap_into(unsigned *lock, unsigned *old)
{
	*old = atomicCAS(lock, 0, 1);
}

static __device__ bool lock_through_memory(unsigned *lock)
{
	unsigned old;

	swap_into(lock, &old);
	return !old;
}

template <bool try_lock(unsigned *)> __global__ void count_after_trying(unsigned *words)
{
	while (!try_lock(words))
		;
	__threadfence();
	words[1]++;
	__threadfence();
	atomicExch(words, 0);
}

TEST(a_warp_contends_for_other_kinds_of_lock)
{
	for (auto kernel :
	     { count_after_trying<lock_by_counting>, count_after_trying<lock_through_memory> }) {
		unsigned *words = zeros<unsigned>(2);

		kernel<<<3, 64>>>(words);
		finish();
		CHECK_EQ(words[1], 3 * 64);
	}
}

/* One thread looks, and the whole block loops. */
__global__ void wait_for_all_blocks(unsigned *arrived, unsigned *out)
{
	__shared__ unsigned seen;

	if (!threadIdx.x)
		atomicAdd(arrived, 1);
	do {
		__syncthreads();
		if (!threadIdx.x)
			seen = *(volatile unsigned *)arrived;
		__syncthreads();
	} while (seen < gridDim.x);
	out[blockIdx.x] = seen;
}

TEST(blocks_wait_for_later_ones_through_shared_memory)
{
	unsigned *out = zeros<unsigned>(16);

	wait_for_all_blocks<<<16, 64>>>(zeros<unsigned>(1), out);
	finish();
	for (unsigned i = 0; i < 16; i++)
		CHECK_EQ(out[i], 16);
}

/* The last thread goes first. */
__global__ void take_turns(unsigned *out)
{
	__shared__ volatile unsigned turn;

	turn = blockDim.x - 1;
	__syncthreads();
	while (turn != threadIdx.x)
		;
	out[0] = out[0] * 3 + threadIdx.x;
	__threadfence_block();
	turn = threadIdx.x - 1;
}

TEST(threads_wait_for_later_ones)
{
	unsigned *out = zeros<unsigned>(1), want = 0;

	take_turns<<<1, 70>>>(out);
	finish();
	for (unsigned t = 70; t--;)
		want = want * 3 + t;
	CHECK_EQ(*out, want);
}

__global__ void chain_blocks(volatile unsigned *totals)
{
	__shared__ unsigned before;

	if (!threadIdx.x)
		while (!(before = totals[blockIdx.x]))
			;
	__syncthreads();
	if (threadIdx.x == 63)
		totals[blockIdx.x + 1] = before + blockIdx.x;
}

TEST(blocks_wait_for_earlier_blocks)
{
	unsigned *totals = zeros<unsigned>(501);

	totals[0] = 1;
	chain_blocks<<<500, 64>>>(totals);
	finish();
	CHECK_EQ(totals[500], 1 + 499 * 500 / 2);
}

__global__ void shuffle_in_branches(unsigned *out)
{
	unsigned t = threadIdx.x, value;

	if (t % 3)
		asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1;" : "=r"(value) : "r"(t * 10));
	else
		asm volatile("shfl.sync.bfly.b32 %0, %1, 2, 31, -1;"
			     : "=r"(value)
			     : "r"(t * 10 + 1));
	out[t] = value;
}

TEST(a_shuffle_meets_one_in_another_branch)
{
	unsigned *out = zeros<unsigned>(64);

	shuffle_in_branches<<<1, 64>>>(out);
	finish();
	for (unsigned t = 0; t < 64; t++) {
		unsigned from = t ^ (t % 3 ? 1 : 2);

		CHECK_EQ(out[t], from * 10 + !(from % 3));
	}
}

struct group_results {
	unsigned members, ballot, sum, least, first, same, up, down;
	int all, any, agree;
};

/* The lanes with the same key form a group. */
__global__ void work_in_groups(const unsigned *data, group_results *out)
{
	unsigned value = data[threadIdx.x],
		 members = __match_any_sync(ALL, (unsigned long long)(value % 5) << 40);
	group_results *own = &out[threadIdx.x];

	own->members = members;
	own->ballot = __ballot_sync(members, value & 64);
	own->sum = __reduce_add_sync(members, value);
	own->least = __reduce_min_sync(ALL, (int)value);
	own->first = __shfl_sync(members, value, __ffs(members) - 1);
	own->same = __match_all_sync(members, value & 64, &own->agree);
	own->all = __all_sync(members, value & 64);
	own->any = __any_sync(members, value & 64);
	own->up = __shfl_up_sync(ALL, value, 3, 8);
	own->down = __shfl_down_sync(ALL, value, value % 4, 16);
}

TEST(warp_instructions_take_any_mask)
{
	group_results *out = zeros<group_results>(96);
	const unsigned *data = random_words(96);

	work_in_groups<<<1, 96>>>(data, out);
	finish();
	for (unsigned t = 0; t < 96; t++) {
		const unsigned *warp = &data[t & ~31u];
		unsigned members = 0, ballot = 0, sum = 0;
		int least = INT32_MAX;

		for (unsigned lane = 0; lane < 32; lane++) {
			least = (int)warp[lane] < least ? warp[lane] : least;
			if (warp[lane] % 5 != data[t] % 5)
				continue;
			members |= 1u << lane;
			ballot |= (warp[lane] >> 6 & 1) << lane;
			sum += warp[lane];
		}
		CHECK_EQ(out[t].members, members);
		CHECK_EQ(out[t].ballot, ballot);
		CHECK_EQ(out[t].sum, sum);
		CHECK_EQ((int)out[t].least, least);
		CHECK_EQ(out[t].first, warp[__builtin_ctz(members)]);
		CHECK_EQ(out[t].agree, !ballot || ballot == members);
		CHECK_EQ(out[t].same, out[t].agree ? members : 0);
		CHECK_EQ(out[t].all, ballot == members);
		CHECK_EQ(out[t].any, ballot != 0);
		CHECK_EQ(out[t].up, data[t % 8 >= 3 ? t - 3 : t]);
		CHECK_EQ(out[t].down, data[t % 16 + data[t] % 4 < 16 ? t + data[t] % 4 : t]);
	}
}

__global__ void vote_without_the_departed(unsigned *out)
{
	if (threadIdx.x % 4 == 1)
		return;
	out[threadIdx.x] = __ballot_sync(ALL, 1) & __activemask();
}

TEST(lanes_that_exited_or_never_were_do_not_vote)
{
	unsigned *out = zeros<unsigned>(40);

	vote_without_the_departed<<<1, 40>>>(out);
	finish();
	CHECK_EQ(out[0], 0xdddddddd);
	CHECK_EQ(out[39], 0xdd);
}

struct tallies {
	unsigned tickets, greatest, bits, wrapped_up, wrapped_down, bins[7];
	int least;
	unsigned long long wide;
	float single;
	double twice;
	__half2 halves;
};

static __device__ unsigned tally(tallies *to, unsigned value)
{
	atomicMax(&to->greatest, value);
	atomicMin(&to->least, value);
	atomicXor(&to->bits, value);
	atomicInc(&to->wrapped_up, 16);
	atomicDec(&to->wrapped_down, 16);
	atomicAdd(&to->bins[value % 7], 1);
	atomicAdd(&to->wide, value);
	atomicAdd(&to->single, value % 8);
	atomicAdd(&to->twice, value);
	atomicAdd(&to->halves, __floats2half2_rn(value % 64 == 1, value % 64 == 2));
	return atomicAdd(&to->tickets, 1);
}

__global__ void tally_in_global(const unsigned *data, tallies *to, unsigned *tickets)
{
	unsigned value = data[blockIdx.x * blockDim.x + threadIdx.x];

	if (value % 3)
		tickets[tally(to, value)]++;
}

__global__ void tally_in_shared(const unsigned *data, tallies *to, unsigned *tickets)
{
	__shared__ tallies own;

	if (!threadIdx.x)
		own = *to;
	__syncthreads();
	for (unsigned i = threadIdx.x; i < 20000; i += blockDim.x)
		if (data[i] % 3)
			tickets[tally(&own, data[i])]++;
	__syncthreads();
	if (!threadIdx.x)
		*to = own;
}

static void check_tallies(void (*kernel)(const unsigned *, tallies *, unsigned *), unsigned blocks)
{
	unsigned *data = random_words(20000), *tickets = zeros<unsigned>(20000), ones = 0;
	tallies *got = zeros<tallies>(1), want = {};

	kernel<<<blocks, 200>>>(data, got, tickets);
	finish();
	for (unsigned i = 0; i < 20000; i++) {
		if (data[i] % 3 == 0)
			continue;
		CHECK_EQ(tickets[want.tickets++], 1);
		want.greatest = data[i] > want.greatest ? data[i] : want.greatest;
		want.least = (int)data[i] < want.least ? data[i] : want.least;
		want.bits ^= data[i];
		want.bins[data[i] % 7]++;
		want.wide += data[i];
		want.single += data[i] % 8;
		ones += data[i] % 64 == 1;
	}
	want.wrapped_up = want.tickets % 17;
	want.wrapped_down = (17 - want.wrapped_up) % 17;
	CHECK(!memcmp(got, &want, offsetof(tallies, least)));
	CHECK_EQ(got->least, want.least);
	CHECK_EQ(got->wide, want.wide);
	CHECK(got->single == want.single && got->twice == want.wide);
	CHECK_EQ(__low2float(got->halves), ones);
}

TEST(atomics_in_global_memory)
{
	check_tallies(tally_in_global, 100);
}

TEST(atomics_in_shared_memory)
{
	check_tallies(tally_in_shared, 1);
}

__global__ void count_keys(const unsigned *data, unsigned *bins, unsigned *total)
{
	unsigned id = blockIdx.x * blockDim.x + threadIdx.x;

	atomicAdd(&bins[data[id] % 10000], id);
	atomicAdd(total, 2);
}

__global__ void count_and_look(unsigned *counts, unsigned *seen)
{
	atomicAdd(&counts[threadIdx.x % 3], 1);
	__syncthreads();
	seen[threadIdx.x] = counts[threadIdx.x % 3];
}

/* The two barriers differ in their text, so that nvcc keeps them apart. */
template <bool first_counts> __global__ void count_for_the_other_warp(unsigned *words)
{
	if ((threadIdx.x < 32) == first_counts) {
		atomicAdd(&words[0], 1);
		asm volatile("barrier.sync 0; // counted" ::: "memory");
	} else {
		asm volatile("barrier.sync 0;" ::: "memory");
		words[1] = words[0];
	}
}

TEST(sums_are_complete_after_a_barrier_in_another_branch)
{
	for (auto kernel : { count_for_the_other_warp<true>, count_for_the_other_warp<false> }) {
		unsigned *words = zeros<unsigned>(2);

		kernel<<<1, 64>>>(words);
		finish();
		CHECK_EQ(words[1], 32);
	}
}

/* There are more bins than a core sums privately. */
TEST(sums_with_no_result_are_complete_when_anything_looks)
{
	unsigned *data = random_words(DATA_WORDS), *bins = zeros<unsigned>(10001);
	unsigned *seen = zeros<unsigned>(96);

	count_keys<<<DATA_WORDS / 256, 256>>>(data, bins, &bins[10000]);
	count_and_look<<<1, 96>>>(zeros<unsigned>(3), seen);
	finish();
	for (unsigned id = 0; id < DATA_WORDS; id++)
		bins[data[id] % 10000] -= id;
	for (unsigned bin = 0; bin <= 10000; bin++)
		CHECK_EQ(bins[bin], bin < 10000 ? 0 : 2 * DATA_WORDS);
	for (unsigned t = 0; t < 96; t++)
		CHECK_EQ(seen[t], 32);
}
