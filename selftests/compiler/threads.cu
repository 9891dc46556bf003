// SPDX-License-Identifier: MIT
/* Control flow, calls and addresses, in threads that do not communicate. */
#include <alloca.h>

#include "selftests/compiler/support.h"

THREAD_TEST(lanes_leave_nested_loops_at_different_times)
{
	unsigned sum = 0, i;

	for (i = 0; i < data[id] % 23; i++) {
		if (data[id + i] % 5 == 0)
			continue;
		for (unsigned j = 0; j < data[i] % 7; j++) {
			if (data[id + j] % 31 == i)
				return sum + j;
			if (data[id * j] % 4 == 0)
				break;
			sum = sum * 3 + j;
		}
	}
	return sum ^ i;
}

THREAD_TEST(a_uniform_counter_varies_after_a_divergent_exit)
{
	unsigned i = 0;

#pragma unroll 1
	while (data[i] % 64 != id % 64 && i < 100)
		i++;
	return data[i + 1] + i;
}

THREAD_TEST(a_loop_with_two_entries)
{
	unsigned x = data[id], turns = 0;

	if (x & 1)
		goto second;
first:
	x = data[x % DATA_WORDS] + turns++;
	if (x % 11 == 0)
		return x;
second:
	x = data[(x >> 7) % DATA_WORDS] * 5 + data[turns++];
	if (turns < 40 && x % 3)
		goto first;
	if (turns < 50)
		goto second;
	return x + turns;
}

static BOTH __noinline__ unsigned fibonacci(unsigned n, const unsigned *data)
{
	return n < 2 ? data[n] : fibonacci(n - 1, data) * 3 + (fibonacci(n - 2, data) ^ n);
}

THREAD_TEST(recursion_to_different_depths)
{
	return fibonacci(id % 12, data);
}

static BOTH __noinline__ unsigned pong(unsigned n, unsigned *callers);

static BOTH __noinline__ unsigned ping(unsigned n, unsigned *callers)
{
	unsigned own[5] = { n, n + 1, n + 2, n + 3, n + 4 };

	callers[n % 5] += 7;
	return n ? pong(n - 1, own) * 5 + own[n * n % 5] : 1;
}

static BOTH __noinline__ unsigned pong(unsigned n, unsigned *callers)
{
	return (n & 1 ? ping(n, callers) : ping(n / 2, callers) + 9) ^ callers[1];
}

THREAD_TEST(mutual_recursion_through_pointers_to_frames)
{
	unsigned own[5] = {};

	return ping(data[id] % 9, own) + own[id % 5];
}

static BOTH unsigned sum_of_squares(unsigned count, const unsigned *data)
{
	unsigned *squares = (unsigned *)alloca(count * sizeof(*squares)), sum = 0;

	for (unsigned i = 0; i < count; i++)
		squares[i] = data[i] * data[i];
	for (unsigned i = 0; i < count; i++)
		sum += squares[data[i] % count];
	return sum;
}

static BOTH __noinline__ unsigned pile_up(unsigned n, const unsigned *data)
{
	unsigned char *bytes = (unsigned char *)alloca(n + 1);

	for (unsigned i = 0; i <= n; i++)
		bytes[i] = data[i];
	return n ? pile_up(n - 1, data + 1) * 3 + bytes[data[n] % n] : 1;
}

/* The turns would overflow the stack, unless each gave its memory back. */
THREAD_TEST(alloca_in_a_loop_and_in_recursion)
{
	unsigned sum = 0;

#pragma unroll 1
	for (unsigned turn = 0; turn < 400; turn++)
		sum += sum_of_squares(id % 7 ? id % 7 : 400, data + turn);
	return sum + pile_up(id % 21, data);
}

struct odd_struct {
	char tag;
	double weight;
	short parts[5];
};

static BOTH __noinline__ odd_struct reshape(odd_struct in, signed char by)
{
	in.parts[in.tag % 5] += by;
	in.weight += by;
	return in;
}

THREAD_TEST(structures_pass_by_value)
{
	odd_struct in = { (char)(id % 100), 1000, { 1, 2, 3, 4, (short)id } };
	odd_struct out = reshape(reshape(in, data[id]), -3);

	return out.parts[data[id] % 5] + (unsigned)out.weight * 7 + in.parts[id % 5];
}

struct animal {
	unsigned legs;
	BOTH virtual unsigned speak(unsigned x) const = 0;
};

template <unsigned kind> struct species : animal {
	BOTH unsigned speak(unsigned x) const override
	{
		return x * kind + legs;
	}
};

static BOTH __noinline__ unsigned listen(const animal *a, const animal *b, unsigned x)
{
	return a->speak(b->speak(x));
}

THREAD_TEST(virtual_calls_diverge)
{
	species<3> a;
	species<5> b;
	species<7> c;
	animal *all[] = { &a, &b, &c };

	for (unsigned i = 0; i < 3; i++)
		all[i]->legs = data[id + i];
	return listen(all[data[id] % 3], all[id % 3], id);
}

THREAD_TEST(local_arrays_with_uniform_and_varying_indices)
{
	unsigned table[37], sum = 0;

#pragma unroll 1
	for (unsigned i = 0; i < 37; i++)
		table[i] = data[id + i];
	for (unsigned i = 0; i < 9; i++)
		sum += table[(data[id] + sum) % 37]++ ^ table[data[i] % 37];
	return sum;
}

THREAD_TEST(indices_that_wrap_in_inactive_lanes)
{
	unsigned below = id - 3;
	int signed_below = (int)id - 40;

	return (id >= 3 ? data[below] : 1) + (signed_below >= 0 ? data[signed_below] : 2) +
	       (unsigned)((unsigned long long)below * 3 >> 32);
}

THREAD_TEST(addresses_in_many_patterns)
{
	unsigned n = data[0] % 50 + 3;

	return data[3 * id] + data[id / 2] * 2 + data[id ^ 5] * 3 + data[id % 16 * 33] * 4 +
	       data[1000 - id] * 5 + data[id / 16 * n + id % 16] * 6 + data[id / n] * 7 +
	       data[id * n] * 8 + data[(id + n) % 500] * 9 + data[(int)(id - 70) / 32 + 9] * 10 +
	       data[id << 6 | n] * 11;
}

THREAD_TEST(loads_of_every_width)
{
	const uint4 wide = ((const uint4 *)data)[id], far = ((const uint4 *)data)[data[id] % 999];
	unsigned sum = wide.x + wide.y * 3 + wide.z * 5 + wide.w * 7 + far.y + far.w;

	if (data[id] & 1)
		sum += ((const signed char *)data)[id] + ((const short *)data)[data[id] % 999] +
		       ((const uchar4 *)data)[id].z;
	else
		sum += ((const unsigned long long *)data)[id] >> 20;
	return sum;
}

__constant__ unsigned constants[8] = { 2, 3, 5, 7, 11, 13, 17, 19 };
__device__ unsigned globals[8] = { 1, 4, 9 };
__device__ unsigned *global_pointer = &globals[2];

struct parameter {
	unsigned table[8];
};

static __device__ __noinline__ unsigned fetch(const unsigned *generic)
{
	return *generic + 1000 * __isShared(generic) + 2000 * __isLocal(generic);
}

__global__ void read_spaces(const __grid_constant__ parameter given, unsigned *out)
{
	extern __shared__ unsigned dynamic[];
	__shared__ unsigned fixed[64];
	unsigned t = threadIdx.x, own = 300 + t;
	const unsigned *places[] = { &constants[t % 8], global_pointer,	  &given.table[t % 8],
				     &fixed[63 - t],	&dynamic[63 - t], &own };

	fixed[t] = 100 + t;
	dynamic[t] = 200 + t;
	__syncthreads();
	out[t] = fetch(places[t % 6]);
}

TEST(generic_addresses_reach_every_space)
{
	static const unsigned primes[] = { 2, 3, 5, 7, 11, 13, 17, 19 };
	unsigned *out = zeros<unsigned>(64);

	read_spaces<<<1, 64, 64 * sizeof(*out)>>>({ { 50, 51, 52, 53, 54, 55, 56, 57 } }, out);
	finish();
	for (unsigned t = 0; t < 64; t++) {
		unsigned want[] = { primes[t % 8], 9, 50 + t % 8, 1163 - t, 1263 - t, 2300 + t };

		CHECK_EQ(out[t], want[t % 6]);
	}
}

__global__ void copy_box(const unsigned *in, uint2 *out, int width, int height)
{
	int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;

	if (x < width && y < height)
		out[(threadIdx.z * height + y) * width + x] =
			make_uint2(in[y * width + x] + in[y * width] + in[x], thread_rank());
}

/* More shapes than are compiled apart, so the last ones share code. */
TEST(blocks_of_every_shape_cover_a_ragged_box)
{
	const unsigned width = 53, height = 19, *in = random_words(width * height);

	for (dim3 block : { dim3(16, 16), dim3(8, 8, 2), dim3(48, 4), dim3(7, 5, 3), dim3(1, 64),
			    dim3(4, 2, 8), dim3(128, 2), dim3(1), dim3(33, 3), dim3(24, 8, 2) }) {
		uint2 *out = zeros<uint2>(width * height * block.z + 1), *at = out;

		copy_box<<<dim3(width / block.x + 1, height / block.y + 1), block>>>(in, out, width,
										     height);
		finish();
		for (unsigned i = 0; i < width * height * block.z; i++, at++) {
			unsigned x = i % width, y = i / width % height, z = i / width / height;

			CHECK_EQ(at->x, in[y * width + x] + in[y * width] + in[x]);
			CHECK_EQ(at->y, (z * block.y + y % block.y) * block.x + x % block.x);
		}
		CHECK_EQ(at->x, 0);
	}
}

__global__ void branch_table(unsigned *out, unsigned modulus)
{
	asm volatile("{ table: .branchtargets A, B, C;\n"
		     "brx.idx %1, table;\n"
		     "A: mov.u32 %0, 10; bra END;\n"
		     "B: mov.u32 %0, 20; bra END;\n"
		     "C: mov.u32 %0, 30;\n"
		     "END: }"
		     : "=r"(out[threadIdx.x])
		     : "r"(threadIdx.x % modulus));
}

TEST(a_branch_table_faults_beyond_its_end)
{
	unsigned *out = zeros<unsigned>(40);

	branch_table<<<1, 40>>>(out, 3);
	finish();
	for (unsigned t = 0; t < 40; t++)
		CHECK_EQ(out[t], 10 + t % 3 * 10);
	branch_table<<<1, 40>>>(out, 4);
	CHECK(cudaDeviceSynchronize() != cudaSuccess);
}

__global__ void call_pointer(void (*function)(void))
{
	function();
}

TEST(a_call_to_a_host_address_faults)
{
	call_pointer<<<1, 1>>>(finish);
	CHECK(cudaDeviceSynchronize() != cudaSuccess);
}

__global__ void store_shared(int index)
{
	__shared__ volatile int words[4];

	words[index] = 1;
}

TEST(a_far_shared_index_faults)
{
	store_shared<<<1, 32>>>(1 << 24);
	CHECK_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

THREAD_TEST(an_index_that_wrapped_is_brought_back_by_a_subtraction)
{
	size_t wrapped = id - 20;

	return data[wrapped - wrapped / 4096 * 4096];
}

THREAD_TEST(each_lane_walks_its_own_row)
{
	unsigned length = data[0] % 8 + 20, sum = 0;

	for (unsigned k = 0; k < length && id % 7; k++)
		sum = sum * 3 + data[(int)(id * length) + (long)k];
	return sum;
}

THREAD_TEST(rows_of_loaded_lengths)
{
	unsigned first = data[id] % 1000, end = first + data[id + 1] % 30, sum = 0;

	for (unsigned j = first; j < end; j++)
		sum += data[data[j] % DATA_WORDS];
	return sum;
}

__global__ void divide_zeros(float zero, const float *zeros, unsigned *out)
{
	out[threadIdx.x] = __float_as_uint(zero / zero) + 1;
	out[32 + threadIdx.x] =
		__float_as_uint(threadIdx.x % 2 ? zeros[threadIdx.x] / zero : zeros[32]);
}

/* The CPU's own NaN is another, and one that is only copied keeps its bits. */
TEST(a_computed_nan_is_the_cards)
{
	unsigned *in = zeros<unsigned>(33), *out = zeros<unsigned>(64);

	in[32] = 0xffc01234;
	divide_zeros<<<1, 32>>>(0, (float *)in, out);
	finish();
	for (unsigned t = 0; t < 32; t++) {
		CHECK_EQ(out[t], 0x80000000);
		CHECK_EQ(out[32 + t], t % 2 ? 0x7fffffff : in[32]);
	}
}

__global__ void mark_bytes(unsigned char *bytes, unsigned first)
{
	bytes[first + threadIdx.x] = threadIdx.x + 1;
}

TEST(an_index_wraps_within_a_warp_in_a_huge_allocation)
{
	const size_t size = 1ul << 32, before = 11;
	unsigned char *bytes, got[64];

	setenv("HEDDLE_CPU_VRAM", "8G", 1);
	OK(cudaMalloc(&bytes, size));
	mark_bytes<<<1, sizeof(got)>>>(bytes, size - before);
	finish();
	OK(cudaMemcpy(got, bytes + size - before, before, cudaMemcpyDeviceToHost));
	OK(cudaMemcpy(got + before, bytes, sizeof(got) - before, cudaMemcpyDeviceToHost));
	for (unsigned t = 0; t < sizeof(got); t++)
		CHECK_EQ(got[t], t + 1);
}
