// SPDX-License-Identifier: MIT
/* A worker's memory and stacks, and the calls that kernels make to the outside. */
#include "firmware/cpu/ptx/runtime/worker.h"

#include <sys/mman.h>
#include <xmmintrin.h>

#include "uapi/hopper_launch.h"

#define MAIN_STACK (PTX_SAVE_LIMIT + 8 * MiB)
#define GUARD (64 * KiB)
#define HEAD_SIZE \
	(align_up(sizeof(struct ptx_worker), GUARD) + MAX_FIBERS * (ROWS_SIZE + FIBER_STACK))
#define WORKER_SIZE (HEAD_SIZE + GUARD + MAIN_STACK + PTX_MAX_WARPS * (GUARD + FIBER_STACK))

/* Within the worker's span, far enough apart for a stray index to fault. */
#define SHARED_AT (128 * MiB)
#define LOCAL_AT (384 * MiB)
#define LOCAL_SIZE (HOPPER_MAX_BLOCK_THREADS * PTX_LOCAL_STRIDE)
/* A call writes its arguments and saves registers before it finds that the stack is full. */
#define LOCAL_MARGIN MiB

__asm__(".text\n"
	".globl ptx_stack_switch\n"
	".hidden ptx_stack_switch\n"
	".type ptx_stack_switch, @function\n"
	"ptx_stack_switch:\n"
	"	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"	mov %rsp, (%rdi)\n"
	"	mov %rsi, %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
	"	mov %rdx, %rdi\n"
	"	ret\n"
	".size ptx_stack_switch, . - ptx_stack_switch\n");

void *ptx_stack_start(u8 *top, void (*function)(struct ptx_worker *worker))
{
	void **sp = (void **)top;

	*--sp = NULL;
	*--sp = (void *)function;
	return sp - 6;
}

static bool map_at(u8 *at, u64 size, int protection)
{
	return mmap(at, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
		    -1, 0) != MAP_FAILED;
}

static bool map_span(const struct ptx_context *context, int protection)
{
	return map_at(context->arena + (context->shared & PTX_ARENA_MASK) - PTX_SHARED_MARGIN,
		      PTX_SHARED_SIZE + 2 * PTX_SHARED_MARGIN, protection) &&
	       map_at(context->arena + (context->local & PTX_ARENA_MASK) - LOCAL_MARGIN,
		      LOCAL_MARGIN + LOCAL_SIZE, protection);
}

struct ptx_worker *ptx_worker_create(struct ptx_host *host, u32 sm_id, u64 span)
{
	u8 *at = mmap(NULL, WORKER_SIZE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct ptx_worker *worker = (struct ptx_worker *)at;
	bool ok;

	if (at == MAP_FAILED)
		return NULL;
	/* Most of it is never touched, and a huge page would be cleared for each corner that is. */
	madvise(at, WORKER_SIZE, MADV_NOHUGEPAGE);
	worker->host = host;
	worker->context = (struct ptx_context){ .arena = host->arena,
						.shared = span + SHARED_AT,
						.local = span + LOCAL_AT,
						.sm_id = sm_id };
	at += HEAD_SIZE;
	ok = map_span(&worker->context, PROT_READ | PROT_WRITE) && !mprotect(at, GUARD, PROT_NONE);
	worker->stack_top = at += GUARD + MAIN_STACK;
	for (u32 i = 0; i < PTX_MAX_WARPS; i++) {
		ok = ok && !mprotect(at, GUARD, PROT_NONE);
		at += GUARD + FIBER_STACK;
		/* Staggered, so that the warps' frames do not compete for the same cache sets. */
		worker->warps[i].stack_top = at - i * 1088;
	}
	worker->rows = (u8 *)worker + align_up(sizeof(*worker), GUARD);
	worker->swap = worker->rows + MAX_FIBERS * ROWS_SIZE;
	if (ok)
		return worker;
	map_span(&worker->context, PROT_NONE);
	munmap(worker, WORKER_SIZE);
	return NULL;
}

void ptx_rt_add_later(struct ptx_context *context, u64 mask, u32 *const *words, const u32 *values)
{
	struct sums *sums = &worker_of(context)->sums;

	for (; mask; mask &= mask - 1) {
		u32 lane = __builtin_ctzll(mask), at = (uintptr_t)words[lane] / sizeof(u32) % SUMS;

		if (__builtin_expect(sums->words[at] != words[lane], 0)) {
			if (sums->words[at])
				__atomic_fetch_add(sums->words[at], sums->values[at],
						   __ATOMIC_RELAXED);
			else
				sums->used[sums->used_count++] = at;
			sums->words[at] = words[lane];
			sums->values[at] = 0;
		}
		sums->values[at] += values[lane];
	}
}

/* Those that a fault left behind are dropped. */
static void settle_sums(struct sums *sums, bool drop)
{
	for (; sums->used_count; sums->used_count--) {
		u32 at = sums->used[sums->used_count - 1];

		if (!drop)
			__atomic_fetch_add(sums->words[at], sums->values[at], __ATOMIC_RELAXED);
		sums->words[at] = NULL;
	}
}

static void run_entry(struct ptx_worker *worker)
{
	void *unused;

	((ptx_entry_fn *)worker->context.launch.entry)(&worker->context, worker->count);
	ptx_stack_switch(&unused, worker->caller_sp, worker);
}

static void split_index(u64 index, const u32 shape[3], u32 id[3])
{
	id[0] = index % shape[0];
	id[1] = index / shape[0] % shape[1];
	id[2] = index / shape[0] / shape[1];
}

void ptx_run(struct ptx_worker *worker, const struct ptx_launch *launch, u64 first, u64 count)
{
	if (!count)
		return;
	/* A kernel that faulted may have left another rounding or flushing mode behind. */
	_mm_setcsr(_MM_MASK_MASK | _MM_EXCEPT_MASK);
	worker->context.launch = *launch;
	worker->count = count;
	split_index(first, launch->grid, worker->context.block_id);
	settle_sums(&worker->sums, true);
	ptx_stack_switch(&worker->caller_sp, ptx_stack_start(worker->stack_top, run_entry), worker);
	settle_sums(&worker->sums, false);
}

static struct ptx_thread thread_at(const struct ptx_context *context, u64 index)
{
	struct ptx_thread thread;

	for (u32 i = 0; i < 3; i++)
		thread.block[i] = context->block_id[i];
	split_index(index, context->launch.block, thread.thread);
	return thread;
}

void ptx_rt_fault(struct ptx_context *context, u64 fault, u64 thread)
{
	struct ptx_host *host = worker_of(context)->host;
	struct ptx_thread where = thread_at(context, thread);

	host->fault(host, fault, &where);
	__builtin_trap();
}

void ptx_rt_service(struct ptx_context *context, u64 service, u64 first_thread, u64 mask, u64 *rows,
		    u64 lanes)
{
	struct ptx_host *host = worker_of(context)->host;

	for (; mask; mask &= mask - 1) {
		u32 lane = __builtin_ctzll(mask);
		struct ptx_thread where = thread_at(context, first_thread + lane);
		u64 args[PTX_SERVICE_ARGS];

		for (u32 i = 0; i < PTX_SERVICE_ARGS; i++)
			args[i] = rows[i * lanes + lane];
		rows[lane] = host->service(host, service, args, &where);
	}
}

u64 ptx_rt_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
