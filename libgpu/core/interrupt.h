/* SPDX-License-Identifier: MIT */
/*
 * Ctrl-C during a wait. By default the signal ends the process. A program that handles it, as
 * Python does, usually acts only when the call returns, so the wait has to end.
 */
#ifndef LIBGPU_CORE_INTERRUPT_H
#define LIBGPU_CORE_INTERRUPT_H

#include "libgpu/util/util.h"

/* While any thread watches, the program's handler for SIGINT is called through libgpu's. */
void interrupt_watch(void);
void interrupt_unwatch(void);

/* Whether a wait that began at @start should give up. */
bool interrupt_is_due(u64 start);

void interrupts_disown(void);

#endif
