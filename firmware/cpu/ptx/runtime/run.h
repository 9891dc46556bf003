/* SPDX-License-Identifier: MIT */
/*
 * Running compiled kernels. Nothing in this folder needs LLVM, and while a kernel runs it takes no
 * lock and allocates nothing, so a signal handler may leave it by siglongjmp(). The worker can then
 * be used again. Kernels run on stacks of their own, so handlers need sigaltstack().
 *
 * The arena. GPU address A is at arena + (A & PTX_ARENA_MASK), and compiled code reaches memory in
 * no other way, give or take PTX_ARENA_GUARD. So the caller reserves that whole range, with the
 * guard on both sides, and maps only GPU memory in it. Shared and local memory, parameters and
 * constants are all GPU memory, and their generic addresses are ordinary ones.
 */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_RUN_H
#define FIRMWARE_CPU_PTX_RUNTIME_RUN_H

#include "libgpu/util/util.h"

#define PTX_ARENA_SIZE (UINT64_C(1) << 46)
#define PTX_ARENA_MASK (PTX_ARENA_SIZE - 1)
#define PTX_ARENA_GUARD (64 * GiB)

/* Each worker has this much of the arena to itself, reserved and with nothing else mapped. */
#define PTX_WORKER_SPAN GiB

enum ptx_fault {
	PTX_FAULT_TRAP, /* trap or brkpt */
	PTX_FAULT_STACK, /* a thread's calls outgrew its local memory */
	PTX_FAULT_CALL, /* a call or a branch through a bad pointer or index */
	PTX_FAULT_DEADLOCK, /* all of a block's threads wait for each other */
	PTX_FAULT_TEXTURE, /* a handle with no valid header */
	PTX_FAULT_SURFACE, /* an access that is misaligned, or out of range with .trap */
};

/* What a kernel may call outside its module, one thread at a time. */
enum ptx_service {
	PTX_SERVICE_VPRINTF, /* format, arguments */
	PTX_SERVICE_ASSERTFAIL, /* message, file, line, function, character size; then it exits */
	PTX_SERVICE_MALLOC, /* size */
	PTX_SERVICE_FREE, /* pointer */
	PTX_SERVICE_SET_CONDITION, /* a graph condition's address, value */
};

struct ptx_thread {
	u32 block[3], thread[3];
};

/* The GPU addresses of the tables in uapi/hopper_texture.h, and how many entries they have. */
struct ptx_textures {
	u64 headers, samplers, facts;
	u64 count;
};

struct ptx_launch {
	const void *entry; /* PTX_ENTRY_SYMBOL */
	const u64 *variables; /* the GPU address of each of the module's variables */
	u64 params; /* the GPU address of the kernel's parameters */
	u32 grid[3], block[3]; /* within Hopper's limits, and not zero */
	u32 dynamic_shared;
	u32 sm_count;
	u64 grid_id;
	u32 envreg[3]; /* %envreg0 to %envreg2; the others are zero */
	struct ptx_textures textures;
};

struct ptx_context;
struct ptx_event;

struct ptx_host {
	u8 *arena;
	/* Pointers among @args are untrusted GPU addresses. It need not return. */
	u64 (*service)(struct ptx_host *host, enum ptx_service service, const u64 *args,
		       const struct ptx_thread *thread);
	/* Does not return. */
	void (*fault)(struct ptx_host *host, enum ptx_fault fault, const struct ptx_thread *thread);
	/* All of the block's threads spin, perhaps for another block: a time to yield the CPU. */
	void (*relax)(struct ptx_host *host);
	/* See watch.h. */
	void (*watch)(const struct ptx_context *context, const struct ptx_event *event);
};

/* What one host thread needs to run blocks. */
struct ptx_worker;

/* Maps memory within the PTX_WORKER_SPAN bytes at GPU address @span. NULL on failure. */
struct ptx_worker *ptx_worker_create(struct ptx_host *host, u32 sm_id, u64 span);

/* Run @count blocks from number @first (x varies fastest), each to its end before the next. */
void ptx_run(struct ptx_worker *worker, const struct ptx_launch *launch, u64 first, u64 count);

/* The address of a function that compiled code imports, or NULL. */
const void *ptx_runtime_symbol(const char *name);

#endif
