/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_FAULT_H
#define LIBGPU_CORE_FAULT_H

#include <gpu/gpu.h>

/* With the lock held, outside submit(): ask the device, and return the fault or GPU_OK. */
gpu_status fault_check(gpu_context *context);

/* With the lock held: work was lost, for the reason in diag_get(). The next check acts on it. */
void fault_note_loss(gpu_context *context);

/* With the lock held: the group was closed, and for the reason in diag_get() cannot be opened. */
gpu_status fault_note_no_group(gpu_context *context);

/* Both, for a caller without the lock. */
void fault_raise(gpu_context *context);

#endif
