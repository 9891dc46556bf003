// SPDX-License-Identifier: MIT
#include "firmware/cpu/kernel.h"

#include <stdarg.h>
#include <stdio.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/check/check.h"
#include "firmware/cpu/console.h"
#include "firmware/cpu/guard.h"
#include "firmware/cpu/heap.h"
#include "firmware/cpu/scheduler.h"

/* About as many as a large card would have had running. */
#define BLOCKS_AFTER_ASSERT 256

static_assert(SCHEDULER_MAX_WORKERS * PTX_WORKER_SPAN <= HEAP_START - CPU_PRIVATE_START,
	      "the workers' spans must lie below the heap");

struct runner {
	struct ptx_host host;
	struct ptx_worker *worker;
	struct kernel_launch *launch;
};

static thread_local struct runner runner;

void kernel_finish(struct kernel_launch *launch)
{
	if (launch->blocks_since_assert)
		guard_raise(BACKEND_FAULT_ASSERT, 0);
}

_Noreturn void kernel_fail(struct kernel_launch *launch, const char *format, ...)
{
	char text[1024];
	va_list args;
	int size;

	guard_set_interruptible(false);
	/* Threads that failed an assertion have left, which may be why the others cannot go on. */
	kernel_finish(launch);
	va_start(args, format);
	size = vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	console_write(launch->console, HEDDLE_CONSOLE_FAULT, text, min_u64(size, sizeof(text) - 1));
	guard_raise(BACKEND_FAULT_INSTRUCTION, 0);
}

static void on_fault(struct ptx_host *host __unused, enum ptx_fault fault,
		     const struct ptx_thread *thread)
{
	static const char *const causes[] = {
		[PTX_FAULT_TRAP] = "a trap",
		[PTX_FAULT_STACK] = "a stack overflow",
		[PTX_FAULT_CALL] = "a call or branch to a bad target",
		[PTX_FAULT_DEADLOCK] = "a deadlock",
		[PTX_FAULT_TEXTURE] = "an access to a texture or surface that does not exist",
		[PTX_FAULT_SURFACE] = "a surface access that is out of range or misaligned",
	};

	kernel_fail(runner.launch, "%s in block [%u,%u,%u], thread [%u,%u,%u]", causes[fault],
		    thread->block[0], thread->block[1], thread->block[2], thread->thread[0],
		    thread->thread[1], thread->thread[2]);
}

static u64 on_service(struct ptx_host *host __unused, enum ptx_service service, const u64 *args,
		      const struct ptx_thread *thread)
{
	struct kernel_launch *launch = runner.launch;
	u64 result = 0;

	guard_set_interruptible(false);
	switch (service) {
	case PTX_SERVICE_VPRINTF:
		result = console_printf(launch->console, args[0], args[1]);
		break;
	case PTX_SERVICE_ASSERTFAIL:
		console_assert(launch->console, args[0], args[1], args[2], args[3], thread);
		launch->blocks_since_assert |= 1;
		break;
	case PTX_SERVICE_MALLOC:
		/* Blocks are rounded up to less than twice their size. */
		result = (launch->check ? check_malloc : heap_alloc)(
			args[0], 2 * console_heap_size(launch->console));
		break;
	case PTX_SERVICE_FREE:
		if (launch->check ? !check_free(args[0], thread) : !heap_free(args[0]))
			kernel_fail(launch, "free(%#lx), which malloc() did not return", args[0]);
		break;
	case PTX_SERVICE_SET_CONDITION:
		*(volatile u32 *)arena_pointer(align_down(args[0], sizeof(u32))) = args[1];
		break;
	}
	guard_set_interruptible(true);
	return result;
}

static void on_relax(struct ptx_host *host __unused)
{
	kernel_finish(runner.launch);
	scheduler_relax();
}

void kernel_run(struct kernel_launch *launch, u64 first, u64 count)
{
	if (!runner.worker) {
		unsigned int index = scheduler_worker_index();

		runner.host = (struct ptx_host){ arena_base, on_service, on_fault, on_relax,
						 check_event };
		runner.worker = ptx_worker_create(&runner.host, index % scheduler_cores(),
						  CPU_PRIVATE_START + index * PTX_WORKER_SPAN);
		if (!runner.worker)
			kernel_fail(launch, "the software GPU ran out of memory for a block");
	}
	runner.launch = launch;
	if (launch->check)
		check_begin(launch);
	guard_set_interruptible(true);
	ptx_run(runner.worker, &launch->ptx, first, count);
	guard_set_interruptible(false);
	if (launch->blocks_since_assert &&
	    atomic_fetch_add(&launch->blocks_since_assert, count) > BLOCKS_AFTER_ASSERT)
		kernel_finish(launch);
}
