// SPDX-License-Identifier: MIT
/* Kernels in the manner of an unrolled matrix product: long, straight, and full of barriers. */
#include <mma.h>

#include "selftests/compiler/support.h"

using namespace nvcuda::wmma;

constexpr unsigned TILE = 16, AREA = TILE * TILE, STEPS = 14, TURNS = 70;

/* It makes more fragments than the compiler keeps in memory, and goes back to the first. */
__global__ void multiply_tiles(const half *tiles, float *out)
{
	fragment<matrix_a, TILE, TILE, TILE, half, row_major> first, a;
	fragment<matrix_b, TILE, TILE, TILE, half, col_major> b;
	fragment<accumulator, TILE, TILE, TILE, float> sum;

	fill_fragment(sum, 0);
	load_matrix_sync(first, tiles, TILE);
#pragma unroll
	for (unsigned step = 0; step < STEPS; step++) {
		load_matrix_sync(a, tiles + step * AREA, TILE);
		load_matrix_sync(b, tiles + (step + 1) * AREA, TILE);
		mma_sync(sum, a, b, sum);
		if (step % 4 == 0)
			__syncthreads();
	}
	for (float &element : sum.x)
		element *= 2;
	mma_sync(sum, first, b, sum);
	store_matrix_sync(out + threadIdx.x / 32 * AREA, sum, TILE, mem_row_major);
}

static float dot(const half *tiles, unsigned a, unsigned b, unsigned element)
{
	float sum = 0;

	for (unsigned k = 0; k < TILE; k++)
		sum += (float)tiles[a * AREA + element / TILE * TILE + k] *
		       (float)tiles[b * AREA + element % TILE * TILE + k];
	return sum;
}

TEST(a_chain_of_matrix_products)
{
	const unsigned *words = random_words((STEPS + 1) * AREA);
	half *tiles = zeros<half>((STEPS + 1) * AREA);
	float *out = zeros<float>(2 * AREA);

	for (unsigned i = 0; i < (STEPS + 1) * AREA; i++)
		tiles[i] = words[i] % 9 - 4.0f;
	multiply_tiles<<<1, 64>>>(tiles, out);
	finish();
	for (unsigned i = 0; i < 2 * AREA; i++) {
		float sum = dot(tiles, 0, STEPS, i % AREA);

		for (unsigned step = 0; step < STEPS; step++)
			sum += 2 * dot(tiles, step, step + 1, i % AREA);
		CHECK_EQ(out[i], sum);
	}
}

/* Each turn moves the vectors one place, and mixes a word from a neighbour into a sum. */
__global__ void rotate_vectors(const uint4 *in, uint4 *out, unsigned *sums)
{
	__shared__ uint4 rows[2][64];
	unsigned id = threadIdx.x, sum = 0;

	rows[0][id] = in[id];
#pragma unroll
	for (unsigned turn = 0; turn < TURNS; turn++) {
		__syncthreads();
		rows[~turn % 2][id] = rows[turn % 2][turn % 10 ? id : (id + 1) % 64];
		sum = 3 * __shfl_xor_sync(~0u, sum, 1) + id;
	}
	out[id] = rows[TURNS % 2][id];
	sums[id] = sum;
}

TEST(more_barriers_than_regions)
{
	const uint4 *in = (const uint4 *)random_words(4 * 64);
	unsigned *sums = zeros<unsigned>(64);
	uint4 *out = zeros<uint4>(64);

	rotate_vectors<<<1, 64>>>(in, out, sums);
	finish();
	for (unsigned id = 0; id < 64; id++) {
		unsigned sum = 0;

		for (unsigned turn = TURNS; turn--;)
			sum = 3 * sum + (id ^ turn % 2);
		CHECK_EQ(sums[id], sum);
		CHECK(!memcmp(&out[id], &in[(id + TURNS / 10) % 64], sizeof(uint4)));
	}
}
