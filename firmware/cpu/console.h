/* SPDX-License-Identifier: MIT */
/* Text from kernels, for the struct heddle_console at @console. All calls are guarded. */
#ifndef FIRMWARE_CPU_CONSOLE_H
#define FIRMWARE_CPU_CONSOLE_H

#include "firmware/cpu/ptx/runtime/run.h"
#include "uapi/heddle_code.h"

/* The size that the owner has set for the heap of malloc(). */
u64 console_heap_size(u64 console);

void console_write(u64 console, enum heddle_console_stream stream, const char *text, u32 size);

/* These take GPU addresses. The first returns the arguments that it used, as CUDA's printf does. */
int console_printf(u64 console, u64 format, u64 arguments);
void console_assert(u64 console, u64 expression, u64 file, u32 line, u64 function,
		    const struct ptx_thread *thread);

#endif
