// SPDX-License-Identifier: MIT
#include "libgpu/core/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

#include "libgpu/core/process.h"

/* A program that takes Ctrl-C to mean "finish this step and save" gets this long to do so. */
#define GRACE_NS 500000000

static struct sigaction programs;
static unsigned int watchers;
static _Atomic u64 interrupted_at;

static void note_and_pass_on(int number, siginfo_t *info, void *machine)
{
	u64 now = now_ns();

	/* Impatience must not put the end off. */
	if (now - interrupted_at > 2 * GRACE_NS)
		interrupted_at = now;
	if (programs.sa_flags & SA_SIGINFO)
		programs.sa_sigaction(number, info, machine);
	else
		programs.sa_handler(number);
}

void interrupt_watch(void)
{
	struct sigaction action;

	process_lock(LOCK_SIGNALS);
	if (!watchers++ && !sigaction(SIGINT, NULL, &action) && action.sa_handler != SIG_DFL &&
	    action.sa_handler != SIG_IGN && action.sa_sigaction != note_and_pass_on) {
		programs = action;
		interrupted_at = 0;
		action.sa_sigaction = note_and_pass_on;
		action.sa_flags |= SA_SIGINFO;
		sigaction(SIGINT, &action, NULL);
	}
	process_unlock(LOCK_SIGNALS);
}

/* Unless the program has changed its mind meanwhile. */
static void restore(void)
{
	struct sigaction action;

	if (!sigaction(SIGINT, NULL, &action) && action.sa_sigaction == note_and_pass_on)
		sigaction(SIGINT, &programs, NULL);
}

void interrupt_unwatch(void)
{
	process_lock(LOCK_SIGNALS);
	if (!--watchers)
		restore();
	process_unlock(LOCK_SIGNALS);
}

bool interrupt_is_due(u64 start)
{
	u64 time = interrupted_at;

	return time >= start && now_ns() - time > GRACE_NS;
}

void interrupts_disown(void)
{
	if (watchers)
		restore();
	watchers = 0;
}
