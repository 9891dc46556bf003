/* SPDX-License-Identifier: MIT */
/*
 * Running code on behalf of a group, which a fault can end at any access to the arena. It is left
 * by siglongjmp(), so across such an access it holds no lock that its caller does not release, and
 * no memory that only it knows of.
 */
#ifndef FIRMWARE_CPU_GUARD_H
#define FIRMWARE_CPU_GUARD_H

#include <pthread.h>

#include "libgpu/backend/cpu/protocol.h"

void guard_init(void);
/* Each thread calls this once. */
bool guard_init_thread(void);

/*
 * Call @run. Returns false if it was cut short: by a fault, which @fault then describes, or by
 * guard_interrupt() once *@stopped is set.
 */
bool guard_run(void (*run)(void *argument), void *argument, const _Atomic bool *stopped,
	       struct backend_fault *fault);
_Noreturn void guard_raise(enum backend_fault_kind kind, u64 address);
/* Name the kernel for any fault from here on. */
void guard_blame(u64 program);

/* Whether guard_interrupt() may end the calling thread's run. Each run begins with it off. */
void guard_set_interruptible(bool interruptible);
void guard_interrupt(pthread_t thread);

#endif
