/* SPDX-License-Identifier: MIT */
/* Bad accesses, for bugs.cu. A report is a pattern for the shell. */

#define PAST(size) "0 bytes past the end of the " #size " bytes"

CASE(global_load, "out-of-bounds*4-byte load in global*" PAST(1024) " allocated")
{
	data[0] = data[WORDS - 1 + BUG]; /* global_load */
}

CASE(global_store, "out-of-bounds*4-byte store in global*4 bytes before the 1024 bytes")
{
	data[-BUG] = 1; /* global_store */
}

CASE(global_atomic, "out-of-bounds*4-byte atomic in global*inlined at*" PAST(1024))
{
	atomicAdd(&data[WORDS - 1 + BUG], 1); /* global_atomic */
}

CASE(global_wild, "out-of-bounds*store in global*past the end of the")
{
	data[(size_t)BUG << 36] = 1; /* global_wild */
}

CASE(global_misaligned, "misaligned*16-byte load in global*multiple of 16*4 bytes into the 1024")
{
	int4 all = *(int4 *)(data + BUG); /* global_misaligned */

	data[8] = all.x + all.y + all.z + all.w;
}

CASE(atomic_misaligned, "misaligned*8-byte atomic in global")
{
	atomicAdd((unsigned long long *)(data + BUG), 1); /* atomic_misaligned */
}

__device__ int first_table[5], second_table[5];
__constant__ int first_constants[5], second_constants[5];

CASE(global_variable, "out-of-bounds*store in global*" PAST(20) " of first_table")
{
	first_table[4 + BUG] = second_table[BUG]; /* global_variable */
}

CASE(constant_load, "out-of-bounds*load in constant*" PAST(20) " of first_constants")
{
	data[0] = first_constants[4 + BUG] + second_constants[BUG]; /* constant_load */
}

CASE(constant_misaligned, "misaligned*load in constant*2 bytes into*first_constants")
{
	data[0] = *(int *)((char *)first_constants + 2 * BUG); /* constant_misaligned */
}

CASE(shared_store, "out-of-bounds*store in shared*" PAST(512) " of shared_store(int\\*, int)::a")
{
	__shared__ int a[THREADS], b[THREADS];

	a[BUG ? THREADS : TID] = b[TID] = TID; /* shared_store */
	__syncthreads();
	data[TID] = a[TID ^ 1] + b[TID ^ 1];
}

CASE(shared_atomic, "out-of-bounds*atomic in shared*4 bytes before the 16 bytes")
{
	__shared__ int a[4];

	data[0] = atomicAdd(&a[-BUG], 1); /* shared_atomic */
}

extern __shared__ __align__(16) int dynamic[];

CASE(shared_dynamic, "out-of-bounds*load in shared*" PAST(512) " of dynamic")
{
	data[0] = dynamic[127 + BUG]; /* shared_dynamic */
}

CASE(shared_misaligned, "misaligned*8-byte load in shared")
{
	data[0] = (int)*(double *)(dynamic + BUG); /* shared_misaligned */
}

CASE(local_store, "out-of-bounds*store in local*" PAST(32))
{
	int own[8] = {};

	own[data[1] + 7 + BUG] = 1; /* local_store */
	data[0] = own[data[2]];
}

CASE(local_misaligned, "misaligned*load in local")
{
	int own[8] = {};

	own[data[1]] = 1;
	data[0] = *(int *)((char *)own + data[2] + BUG); /* local_misaligned */
}

struct numbers {
	int at[6];
};

__global__ void param_load(const __grid_constant__ numbers given, int *data, int bug, int step)
{
	data[0] = *(int *)((char *)&given.at[4] + step * BUG); /* param_load param_misaligned */
}

HOST_CASE(param_load, "out-of-bounds*load in parameter*" PAST(24))
{
	param_load<<<BLOCKS, THREADS>>>({}, data, bug, 8);
}

HOST_CASE(param_misaligned, "misaligned*load in parameter")
{
	param_load<<<BLOCKS, THREADS>>>({}, data, bug, 1);
}

__global__ void generic_param(int *data, int bug, const __grid_constant__ numbers given)
{
	data[0] = opaque(given.at)[5 + BUG]; /* generic_param */
}

HOST_CASE(generic_param, "out-of-bounds*load in parameter memory, by a generic*" PAST(24))
{
	generic_param<<<BLOCKS, THREADS>>>(data, bug, {});
}

CASE(generic_global, "out-of-bounds*store in global memory, by a generic*" PAST(1024))
{
	opaque(data)[WORDS - 1 + BUG] = 1; /* generic_global */
}

CASE(generic_shared, "out-of-bounds*load in shared memory, by a generic*" PAST(512))
{
	data[0] = opaque(dynamic)[127 + BUG]; /* generic_shared */
}

CASE(generic_local, "out-of-bounds*store in local memory, by a generic*4 bytes before the 32")
{
	int own[8];

	opaque(own)[-BUG] = 1; /* generic_local */
}

__device__ __noinline__ void put(int *to)
{
	*to = 1; /* callee */
}

CASE(callee, "out-of-bounds*store in global")
{
	put(data + WORDS - 1 + BUG); /* callee */
}

__device__ __noinline__ int descend(int depth, int *outer, int index)
{
	int own[4] = { depth };

	if (depth)
		return descend(depth - 1, outer, index) + opaque(own)[0];
	return outer[index]; /* recursion */
}

CASE(recursion, "out-of-bounds*load in local*past the end")
{
	int own[8] = {};

	data[0] = descend(3 + data[1], opaque(own), 7 + BUG);
}

/* Each lane gives the address of a row of 16 bytes. */
__device__ void load_matrices(int *data, int offset)
{
	int a, b, c, d;

	asm volatile(
		"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" /* ldmatrix_bounds
										      ldmatrix_misaligned
										    */
		: "=r"(a), "=r"(b), "=r"(c), "=r"(d)
		: "r"((int)__cvta_generic_to_shared(dynamic) + TID % 32 * 16 + offset));
	data[0] = a + b + c + d;
}

CASE(ldmatrix_bounds, "out-of-bounds*16-byte matrix load in shared*80 bytes past the end")
{
	load_matrices(data, 512 * BUG);
}

CASE(ldmatrix_misaligned, "misaligned*matrix load in shared*multiple of 16")
{
	load_matrices(data, 8 * BUG);
}

typedef nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums;

CASE(wmma_bounds, "out-of-bounds*matrix load in global*" PAST(1024))
{
	float *from = (float *)data + 16 * bug;
	sums tile;

	load_matrix_sync(tile, from, 16, nvcuda::wmma::mem_row_major); /* wmma_bounds */
	store_matrix_sync((float *)data, tile, 16, nvcuda::wmma::mem_col_major);
}

__global__ void touch(char *byte, int bug)
{
	if (BUG)
		*byte = 1; /* odd_size freed freed_host freed_async */
}

HOST_CASE(odd_size, "out-of-bounds*1-byte store*" PAST(1021))
{
	char *bytes;

	cudaMallocManaged(&bytes, 1021);
	touch<<<BLOCKS, THREADS>>>(bytes + 1020 + bug, 1);
}

/* Without a quarantine, the next allocation would take its place. */
HOST_CASE(freed, "use after free*8 bytes into the 100 bytes allocated at 0x*, which were freed")
{
	char *stale, *fresh;

	cudaMalloc(&stale, 100);
	touch<<<BLOCKS, THREADS>>>(stale + 8, 1);
	cudaFree(stale);
	cudaMalloc(&fresh, 100);
	touch<<<BLOCKS, THREADS>>>((bug ? stale : fresh) + 8, 1);
}

HOST_CASE(freed_host, "use after free*the 8000000 bytes")
{
	char *stale, *fresh;

	cudaMallocHost(&stale, 8000000);
	cudaFreeHost(stale);
	cudaMallocHost(&fresh, 8000000);
	touch<<<BLOCKS, THREADS>>>(bug ? stale : fresh, 1);
}

HOST_CASE(freed_async, "use after free")
{
	char *bytes;

	cudaMallocAsync(&bytes, 100, 0);
	touch<<<BLOCKS, THREADS>>>(bytes, 1);
	cudaFreeAsync(bytes, 0);
	touch<<<BLOCKS, THREADS>>>(bytes, bug);
}

CASE(malloc_bounds, "out-of-bounds*store in global*" PAST(12) " from malloc()")
{
	int *own = (int *)malloc(12);

	opaque(own)[2 + BUG] = 1; /* malloc_bounds */
	free(own);
}

CASE(malloc_freed, "use after free*from malloc()*which were freed")
{
	int *stale = opaque((int *)malloc(12)), *fresh;

	free(stale);
	fresh = (int *)malloc(12);
	*opaque(BUG ? stale : fresh) = 1; /* malloc_freed */
	free(fresh);
}

CASE(double_free, "double free()")
{
	int *own = opaque((int *)malloc(12));

	free(own);
	free(opaque(BUG ? own : NULL)); /* double_free */
}

HOST_CASE(never_waited_for, "out-of-bounds")
{
	touch<<<BLOCKS, THREADS>>>((char *)(data + WORDS) - 1 + bug, 1);
	puts("cudaSuccess");
	exit(0);
}

/* Far more than the quarantine holds, and in all more than the device has. */
HOST_CASE(many_frees, "use after free")
{
	char *bytes;

	for (int i = 0; i < 20000; i++)
		if (cudaMalloc(&bytes, i % 1000 ? 100 : 100 << 20) || cudaFree(bytes))
			exit(2);
	touch<<<BLOCKS, THREADS>>>(bytes, bug);
}
