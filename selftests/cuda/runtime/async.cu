// SPDX-License-Identifier: MIT
/* Asynchronous copies to and from shared memory, and the barriers that go with them. */
#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>

#include "selftests/cuda/runtime/patience.cuh"
#include "selftests/cuda/support.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

using barrier = cuda::barrier<cuda::thread_scope_block>;

enum {
	THREADS = 96,
	TILE = THREADS * 16,
	TILES = 7
};

static unsigned char *random_bytes(size_t size, uint64_t seed)
{
	unsigned char *bytes;

	OK(cudaMallocHost(&bytes, size));
	fill_random(bytes, size, seed);
	return bytes;
}

/* Of each 48 bytes, copy 4, skip 4, copy 8, copy a part of 16, and copy 16 or not by two means. */
__global__ void copy_pieces(unsigned char *out, const unsigned char *in)
{
	__shared__ alignas(16) unsigned char tile[THREADS][48];
	unsigned int id = threadIdx.x, to = __cvta_generic_to_shared(tile[id]);

	in += id * 48;
	memset(tile[id], 0xee, 48);
	__pipeline_memcpy_async(tile[id], in, 4);
	__pipeline_memcpy_async(tile[id] + 8, in + 8, 8);
	asm volatile(
		"cp.async.cg.shared.global.L2::128B [%0+16], [%1+16], 16, %2;"
		"{ .reg .pred ignore, skip; setp.eq.u32 ignore, %3, 1; setp.eq.u32 skip, %3, 2;"
		"@!skip cp.async.ca.shared::cta.global [%0+32], [%1+32], 16, ignore; }" ::"r"(to),
		"l"(in), "r"(id % 17), "r"(id % 3)
		: "memory");
	__pipeline_commit();
	__pipeline_wait_prior(0);
	memcpy(out + id * 48, tile[id], 48);
}

TEST(copies_fill_what_they_do_not_read_with_zeros)
{
	unsigned char *in = random_bytes(THREADS * 48, 1), *out = random_bytes(THREADS * 48, 2);

	copy_pieces<<<1, THREADS>>>(out, in);
	OK(cudaDeviceSynchronize());
	for (int i = 0; i < THREADS * 48; i++) {
		int id = i / 48, at = i % 48, want = in[i];

		if (at / 4 == 1 || (at >= 32 && id % 3 == 2))
			want = 0xee;
		else if (at >= 32 ? id % 3 == 1 : at >= 16 + id % 17)
			want = 0;
		CHECK_EQ(out[i], want);
	}
}

static __device__ void pass(barrier *gate, unsigned int parity)
{
	(void)gate->arrive();
	spin_until([=] {
		return cuda::ptx::mbarrier_try_wait_parity(
			cuda::device::barrier_native_handle(*gate), parity);
	});
}

/* The last thread fetches tiles in bulk, all reverse them, and it sends them back in bulk. */
__global__ void reverse_tiles(unsigned char *out, const unsigned char *in)
{
	__shared__ alignas(16) unsigned char tile[TILE], reversed[TILE];
	bool leads = threadIdx.x == THREADS - 1;
	__shared__ barrier fetched, done;

	if (leads) {
		init(&fetched, THREADS);
		init(&done, THREADS);
	}
	__syncthreads();
	for (int at = 0; at < TILES * TILE; at += TILE) {
		if (leads)
			cuda::memcpy_async(tile, in + at, cuda::aligned_size_t<16>(TILE), fetched);
		pass(&fetched, at / TILE % 2);
		for (int i = threadIdx.x; i < TILE; i += THREADS)
			reversed[i] = tile[TILE - 1 - i];
		asm volatile("fence.proxy.async;" ::: "memory");
		pass(&done, at / TILE % 2);
		if (leads)
			asm volatile(
				"cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
				"cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(
					out + at),
				"r"((unsigned int)__cvta_generic_to_shared(reversed)), "n"(+TILE)
				: "memory");
	}
}

TEST(bulk_copies_complete_a_barrier)
{
	unsigned char *in = random_bytes(TILES * TILE, 1), *out = random_bytes(TILES * TILE, 2);

	reverse_tiles<<<1, THREADS>>>(out, in);
	OK(cudaDeviceSynchronize());
	for (int i = 0; i < TILES * TILE; i++)
		CHECK_EQ(out[i], in[i / TILE * TILE + TILE - 1 - i % TILE]);
}

/* One thread takes a barrier through its states, and notes after each step if the phase is over. */
__global__ void step_through(unsigned int *over, unsigned int *pending)
{
	__shared__ __mbarrier_t state;
	unsigned int at = __cvta_generic_to_shared(&state);
	__mbarrier_token_t token;

#define STEP(code)                               \
	asm volatile(code ::"r"(at) : "memory"); \
	*over = *over << 1 | __mbarrier_test_wait(&state, token)

	__mbarrier_init(&state, 5);
	asm volatile("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 2;"
		     : "=l"(token)
		     : "r"(at)
		     : "memory");
	asm volatile("mbarrier.pending_count.b64 %0, %1;" : "=r"(*pending) : "l"(token));
	*over = 1;
	STEP("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 48;");
	STEP("mbarrier.arrive_drop.shared.b64 _, [%0], 2;");
	STEP("mbarrier.complete_tx.relaxed.cta.shared.b64 [%0], 32;");
	STEP("mbarrier.complete_tx.relaxed.cta.shared.b64 [%0], 16;");
	token = __mbarrier_arrive(&state);
	STEP("mbarrier.arrive.shared.b64 _, [%0];");
	STEP("mbarrier.arrive.shared.b64 _, [%0];");
	__mbarrier_inval(&state);
}

TEST(a_phase_ends_when_no_arrival_and_no_byte_is_pending)
{
	unsigned int *out = (unsigned int *)random_bytes(8, 1);

	step_through<<<1, 1>>>(out, out + 1);
	OK(cudaDeviceSynchronize());
	EXPECT(out[0], 0b1000101);
	EXPECT(out[1], 5);
}
