/* SPDX-License-Identifier: MIT */
/*
 * Between the cpu backend and the software GPU, which is a program that serves one address space.
 * The two are built together, so this is not a stable ABI.
 *
 * Its standard input is a packet socket. Each struct cpu_request gets one struct cpu_reply, and a
 * shutdown of the socket ends the program. Work is submitted through shared pages.
 *
 * The program runs its owner's kernels, so the backend trusts neither its replies nor those pages.
 */
#ifndef LIBGPU_BACKEND_CPU_PROTOCOL_H
#define LIBGPU_BACKEND_CPU_PROTOCOL_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libgpu/backend/backend.h"

#define CPU_PROGRAM "heddle-cpu"

/*
 * Memory can be bound between these addresses, except where the program keeps its kernels' shared,
 * local and heap memory. Addresses that differ by CPU_ARENA_SIZE are the same, so only one of the
 * two can be bound. No address that mmap() picks meets either limit.
 */
#define CPU_BIND_START (56 * GiB)
#define CPU_BIND_END (UINT64_C(1) << 47)
#define CPU_ARENA_SIZE (UINT64_C(1) << 46)
#define CPU_PRIVATE_START (11 * 1024 * GiB)
#define CPU_PRIVATE_SIZE (2 * 1024 * GiB)

static inline bool cpu_range_is_bindable(u64 address, u64 size)
{
	u64 offset = address % CPU_ARENA_SIZE;

	return address < CPU_BIND_END && offset >= CPU_BIND_START &&
	       range_fits(offset, size, CPU_ARENA_SIZE) &&
	       (offset + size <= CPU_PRIVATE_START ||
		offset >= CPU_PRIVATE_START + CPU_PRIVATE_SIZE);
}

#define CPU_MAX_CORES 1024
#define CPU_MAX_GROUPS 256
#define CPU_MAX_CHANNELS 128
#define CPU_RING_SLOTS (BACKEND_RING_ENTRIES + 1)
#define CPU_LINE 128 /* keeps what two cores write apart, prefetched neighbours included */

enum cpu_verb {
	CPU_START, /* @cores; the memfd of a struct cpu_doorbell, and the owner's pidfd */
	CPU_BIND, /* @address, @offset, @size, @flags; a memfd */
	CPU_UNBIND, /* @address, @size */
	CPU_GROUP_OPEN, /* @group; the memfd of a struct cpu_group_page, and an eventfd */
	CPU_GROUP_CLOSE, /* @group */
};

#define CPU_REQUEST_FDS 2

struct cpu_request {
	u32 verb;
	u32 cores;
	u64 group; /* a name that the backend picks */
	u64 address, offset, size, flags;
};

struct cpu_reply {
	s32 error; /* 0 or a negative errno */
	char text[124];
};

/*
 * A kick adds to @kicks, which a worker that is awake watches, and then reads @armed. The last
 * worker to sleep sets @armed and then reads @kicks, so one of the two sees the other.
 */
struct cpu_doorbell {
	alignas(CPU_LINE) _Atomic u32 kicks;
	_Atomic int cpu; /* where the last kick was made */
	alignas(CPU_LINE) _Atomic u32 armed;
	_Atomic u32 futex;
};

static inline void cpu_doorbell_wake(struct cpu_doorbell *doorbell, int workers)
{
	doorbell->futex++;
	syscall(SYS_futex, &doorbell->futex, FUTEX_WAKE, workers);
}

struct cpu_ring {
	alignas(CPU_LINE) _Atomic u32 put; /* entries ever written */
	u32 engine;
	u64 entries[CPU_RING_SLOTS];
};

struct cpu_group_page {
	alignas(CPU_LINE) _Atomic u32 faulted; /* set once, after @fault */
	_Atomic u32 channel_count; /* raised after the new ring's engine is written */
	struct backend_fault fault;
	alignas(CPU_LINE) _Atomic u32 armed; /* the next interrupt signals the eventfd */
	struct cpu_ring rings[CPU_MAX_CHANNELS];
};

#endif
