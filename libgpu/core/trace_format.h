/* SPDX-License-Identifier: MIT */
/*
 * The memory in which programs record for `heddle trace`. The tool makes it, and names it in
 * HEDDLE_TRACE. Every process maps all of it, and the GPU writes its timestamps straight into it,
 * so nothing is ever flushed, and a crash loses nothing.
 *
 * After the header's page come runs of pages, claimed by raising @used. A run is either one
 * thread's chunk of records, or a context's timestamps, as struct hopper_semaphore. A record's
 * type is written last, and a type of 0 ends the chunk. CPU times are CLOCK_MONOTONIC.
 */
#ifndef LIBGPU_CORE_TRACE_FORMAT_H
#define LIBGPU_CORE_TRACE_FORMAT_H

#include <stdatomic.h>

#include "libgpu/util/util.h"

#define TRACE_VARIABLE "HEDDLE_TRACE"
#define TRACE_MAGIC UINT64_C(0x3143525444444548) /* "HEDDTRC1" */
#define TRACE_CHUNK_MAGIC UINT64_C(0x314b484344444548) /* "HEDDCHK1" */
#define TRACE_PAGE (4 * KiB)
#define TRACE_UNIT 16
#define TRACE_MAX_SIZE (TRACE_UNIT * (UINT64_C(1) << 32))
#define TRACE_MAX_NAME (64 * KiB)

/* An offset in units, or 0 for none. */
typedef u32 trace_ref;

struct trace_header {
	u64 magic, size;
	_Atomic u64 used; /* beyond @size if records were lost */
	_Atomic u32 processes;
};

struct trace_chunk {
	_Atomic u64 magic;
	u32 size;
	u32 process; /* unlike the pid, it changes with exec() */
	u32 pid, tid;
	char program[40], thread[16];
};

enum trace_type {
	TRACE_NAME = 1,
	TRACE_CALL,
	TRACE_KERNEL,
	TRACE_COPY_IN,
	TRACE_COPY_OUT,
	TRACE_COPY_DEVICE,
	TRACE_COPY_HOST,
	TRACE_FILL,
	TRACE_CALLBACK,
	TRACE_TYPES
};

struct trace_record {
	_Atomic u16 type;
	u16 units;
};

struct trace_name {
	struct trace_record head;
	u32 length;
	char text[];
};

struct trace_call {
	struct trace_record head;
	trace_ref name;
	u64 start, end; /* @end is 0 until it returns */
	s32 result;
	u32 repeats; /* of a call that kept failing alike, as a query in a loop does */
};

enum trace_work_flags {
	TRACE_ON_CPU = 1 << 0,
	TRACE_CHAINED = 1 << 1, /* it starts when the one before it ends, and has one stamp */
	TRACE_DEFAULT_STREAM = 1 << 2,
};

/* Every type from TRACE_KERNEL on. */
struct trace_work {
	struct trace_record head;
	trace_ref name; /* of a kernel */
	trace_ref call; /* that asked for it */
	trace_ref stamps; /* its start and its end; 0 if the device could be given none */
	u32 stream;
	u16 device, flags;
	u64 value; /* on the stream's timeline */
	u64 time; /* at which it was encoded, unless it is chained, or the CPU began it */
	union {
		struct {
			u32 grid[3], dynamic_shared;
			u16 block[3];
		};
		struct {
			u64 bytes;
			u64 cpu_end;
		};
	};
};

#endif
