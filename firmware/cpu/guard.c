// SPDX-License-Identifier: MIT
/* Kernels run on stacks of their own, and the fortified longjmp() refuses to leave those. */
#undef _FORTIFY_SOURCE

#include "firmware/cpu/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "firmware/cpu/arena.h"

#define INTERRUPT_SIGNAL SIGUSR1
#define SIGNAL_STACK_SIZE (64 * KiB)

struct guard {
	sigjmp_buf exit;
	const _Atomic bool *stopped;
	struct backend_fault *fault;
	volatile bool interruptible;
};

static thread_local struct guard *volatile current;

_Noreturn static void leave(void)
{
	struct guard *guard = current;

	current = NULL;
	siglongjmp(guard->exit, 1);
}

_Noreturn void guard_raise(enum backend_fault_kind kind, u64 address)
{
	current->fault->kind = kind;
	current->fault->address = address;
	leave();
}

static void on_signal(int number, siginfo_t *info, void *context __unused)
{
	if (number == INTERRUPT_SIGNAL) {
		if (current && current->interruptible && *current->stopped)
			leave();
		return;
	}
	if (!current)
		_exit(EXIT_FAILURE);
	current->fault->code = number;
	if (number == SIGSEGV || number == SIGBUS)
		guard_raise(BACKEND_FAULT_ADDRESS, arena_address(info->si_addr));
	guard_raise(BACKEND_FAULT_INSTRUCTION, 0);
}

void guard_init(void)
{
	static const int numbers[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, INTERRUPT_SIGNAL };
	/* With no signal blocked in a handler, leaving one needs no system call to unblock it. */
	struct sigaction action = {
		.sa_sigaction = on_signal,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART,
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

bool guard_init_thread(void)
{
	static thread_local u8 *memory;

	memory = malloc(SIGNAL_STACK_SIZE);
	return memory &&
	       !sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = SIGNAL_STACK_SIZE }, NULL);
}

bool guard_run(void (*run)(void *argument), void *argument, const _Atomic bool *stopped,
	       struct backend_fault *fault)
{
	struct guard guard;

	guard.stopped = stopped;
	guard.fault = fault;
	guard.interruptible = false;
	*fault = (struct backend_fault){};
	if (sigsetjmp(guard.exit, false))
		return false; /* NOLINT(clang-analyzer-core.StackAddressEscape): leave() cleared it
			       */
	atomic_signal_fence(memory_order_seq_cst);
	current = &guard;
	run(argument);
	current = NULL;
	return true;
}

void guard_blame(u64 program)
{
	current->fault->program = program;
	atomic_signal_fence(memory_order_seq_cst);
}

void guard_set_interruptible(bool interruptible)
{
	atomic_signal_fence(memory_order_seq_cst);
	current->interruptible = interruptible;
	atomic_signal_fence(memory_order_seq_cst);
	/* The signal may have come and gone. */
	if (interruptible && *current->stopped)
		leave();
}

void guard_interrupt(pthread_t thread)
{
	pthread_kill(thread, INTERRUPT_SIGNAL);
}
