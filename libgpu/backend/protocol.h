/* SPDX-License-Identifier: MIT */
/*
 * Between the backend interface and the PCI device's types. The firmware converts one way and the
 * drm backend the other.
 */
#ifndef LIBGPU_BACKEND_PROTOCOL_H
#define LIBGPU_BACKEND_PROTOCOL_H

#include "libgpu/backend/backend.h"
#include "uapi/heddle_types.h"

/* These are passed on as they are. */
#define PROTOCOL_SAME(ours, theirs) \
	static_assert((u64)BACKEND_##ours == (u64)HEDDLE_##theirs, #ours " is not " #theirs)

PROTOCOL_SAME(HOST_PAGE, SYSTEM_PAGE);
PROTOCOL_SAME(VRAM_PAGE, VRAM_PAGE);
PROTOCOL_SAME(CODE_CUBIN, CODE_CUBIN);
PROTOCOL_SAME(CODE_PTX, CODE_PTX);
PROTOCOL_SAME(COMPUTE, ENGINE_COMPUTE);
PROTOCOL_SAME(COPY_IN, ENGINE_COPY_IN);
PROTOCOL_SAME(COPY_OUT, ENGINE_COPY_OUT);
PROTOCOL_SAME(FAULT_ADDRESS, FAULT_ADDRESS);
PROTOCOL_SAME(FAULT_MISALIGNED, FAULT_MISALIGNED);
PROTOCOL_SAME(FAULT_INSTRUCTION, FAULT_INSTRUCTION);
PROTOCOL_SAME(FAULT_ASSERT, FAULT_ASSERT);
PROTOCOL_SAME(FAULT_COMMAND, FAULT_COMMAND);
PROTOCOL_SAME(FAULT_TIMEOUT, FAULT_TIMEOUT);
PROTOCOL_SAME(FAULT_LOST, FAULT_LOST);

/* Initialisers for what struct backend_info and struct heddle_gpu_info have in common. */
#define PROTOCOL_INFO(from)                                                                       \
	.code_format = (u32)(from)->code_format, .sm_version = (from)->sm_version,                \
	.sm_count = (from)->sm_count, .local_tpcs = (from)->local_tpcs,                           \
	.copy_engines = (from)->copy_engines, .clock_khz = (from)->clock_khz,                     \
	.memory_clock_khz = (from)->memory_clock_khz, .memory_bus_bits = (from)->memory_bus_bits, \
	.l2_size = (from)->l2_size, .spin_ns = (from)->spin_ns

/* The same for struct backend_fault and struct heddle_fault. */
#define PROTOCOL_FAULT(from)                                                         \
	.kind = (u32)(from)->kind, .code = (from)->code, .address = (from)->address, \
	.program = (from)->program

#endif
