/* SPDX-License-Identifier: MIT */
/* Races, for bugs.cu. Each clean twin orders the same accesses in one of the legal ways. */

#define RACE "race in shared memory"

CASE(read_after_write, RACE "*into the 512 bytes of dynamic")
{
	dynamic[TID] = TID; /* read_after_write */
	if (!bug)
		__syncthreads();
	data[TID] = dynamic[TID ^ 64]; /* read_after_write */
}

CASE(write_after_read, RACE "*load by*store by")
{
	dynamic[TID] = TID;
	__syncthreads();
	data[TID] = dynamic[0]; /* write_after_read */
	if (!bug)
		__syncthreads();
	if (TID == THREADS - 1)
		dynamic[0] = 5; /* write_after_read */
}

/* Only the later turns read the word, and those reads are only logged. */
CASE(write_after_many_reads, RACE "*load by*store by")
{
	dynamic[TID] = TID;
	__syncthreads();
#pragma unroll 1
	for (int turn = 0; turn < 3 && TID < 32; turn++)
		data[TID] += dynamic[32 * turn + TID]; /* write_after_many_reads */
	if (!bug)
		__syncthreads();
	if (TID == THREADS - 1)
		dynamic[70] = 5; /* write_after_many_reads */
}

/* Threads that all store one value do not race. */
CASE(write_after_write, RACE "*store by*store by")
{
	dynamic[0] = 1 + BUG; /* write_after_write */
}

CASE(within_warp, RACE)
{
	dynamic[TID] = TID; /* within_warp */
	if (!bug)
		__syncwarp();
	data[TID] = dynamic[TID ^ 1]; /* within_warp */
}

CASE(across_warps, RACE)
{
	dynamic[TID] = TID; /* across_warps */
	__syncwarp();
	data[TID] = dynamic[TID ^ (bug ? 32 : 31)]; /* across_warps */
}

CASE(across_tiles, RACE)
{
	dynamic[TID] = TID; /* across_tiles */
	cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block()).sync();
	data[TID] = dynamic[TID ^ (bug ? 8 : 7)]; /* across_tiles */
}

/* The halves of a warp meet from different places, and order is passed on through a third lane. */
CASE(diverged, RACE)
{
	int lane = TID % 32;

	if (lane == 0) {
		dynamic[TID] = 1; /* diverged */
		__syncwarp(3);
	} else if (lane == 1) {
		if (bug)
			__syncwarp(6);
		__syncwarp(3);
		if (!bug)
			__syncwarp(6);
	} else if (lane == 2) {
		__syncwarp(6);
		data[TID] = dynamic[TID - 2]; /* diverged */
	}
}

CASE(bytes, RACE)
{
	char *own = (char *)dynamic + TID;

	*own = (char)TID; /* bytes */
	data[TID] = bug ? *(short *)opaque(own - TID % 2) : *opaque(own); /* bytes */
}

CASE(atomics, RACE "*store by*atomic by")
{
	if (!TID)
		dynamic[0] = 0; /* atomics */
	if (!bug)
		__syncthreads();
	atomicAdd(dynamic, 1); /* atomics */
	__syncthreads();
	data[TID] = dynamic[0];
}

CASE(named_barrier, RACE)
{
	int pair = TID / 64;

	for (int turn = 0; turn < 3; turn++) {
		dynamic[TID] = turn; /* named_barrier */
		asm volatile("bar.sync %0, 64;" ::"r"(1 + pair) : "memory");
		data[TID] += dynamic[TID ^ (bug ? 64 : 32)]; /* named_barrier */
		asm volatile("bar.sync %0, 64;" ::"r"(1 + pair) : "memory");
	}
}

/* A thread that only arrives is not ordered after the others. */
CASE(arrival, RACE)
{
	dynamic[TID] = TID; /* arrival */
	if (TID < 64)
		asm volatile("bar.arrive 1, 128;" ::: "memory");
	else
		asm volatile("bar.sync 1, 128;" ::: "memory");
	if (bug || TID >= 64)
		data[TID] = dynamic[TID ^ 64]; /* arrival */
}

CASE(lock, RACE)
{
	__shared__ int held, sum;

	if (!TID)
		held = sum = 0;
	__syncthreads();
	if (!BUG)
		while (atomicCAS(&held, 0, 1))
			;
	__threadfence_block();
	sum += TID; /* lock */
	__threadfence_block();
	if (!BUG)
		atomicExch(&held, 0);
	__syncthreads();
	data[0] = sum;
}

CASE(flag, RACE)
{
	volatile int *ready = dynamic;

	if (!TID)
		*ready = 0;
	__syncthreads();
	if (TID == THREADS - 1) {
		dynamic[9] = 7; /* flag */
		if (!bug)
			__threadfence_block();
		*ready = 1;
	}
	while (!*ready)
		;
	__threadfence_block();
	data[TID] = dynamic[9]; /* flag */
}

CASE(early_exit, RACE)
{
	dynamic[TID] = TID; /* early_exit */
	if (TID >= 40)
		return;
	if (!bug)
		__syncthreads();
	data[TID] = dynamic[TID + 40]; /* early_exit */
}

CASE(matrix_race, RACE)
{
	dynamic[TID] = TID; /* matrix_race */
	if (!bug)
		__syncthreads();
	load_matrices(data, 0);
}
