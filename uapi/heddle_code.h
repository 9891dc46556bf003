/* SPDX-License-Identifier: MIT */
/*
 * Code for the software GPU. It is data in GPU memory, as is all that comes back from it, so it
 * reaches a guest's device with no side channel. A loader goes through these steps:
 *
 *   1. Write a code object: a struct heddle_code and its PTX.
 *   2. Execute the COMPILE_ADDRESS method on it. The channel waits until the device has checked
 *      the PTX and written a report, which lists the kernels and variables or gives the error.
 *   3. Allocate and initialise the variables, and write a table of their addresses.
 *   4. Write a struct heddle_code_entry for each kernel. Its address is QMD_PROGRAM_ADDRESS.
 *
 * The device makes machine code when a kernel is first launched. All that it keeps is a cache of
 * these structures, which must stay as they are while their kernels may be launched. They work
 * in any address space that has the same memory at the same addresses.
 */
#ifndef UAPI_HEDDLE_CODE_H
#define UAPI_HEDDLE_CODE_H

#include <linux/types.h>

/* Each names a layout. One that changes gets a new number. */
#define HEDDLE_CODE_MAGIC 0x31444f43 /* "COD1" */
#define HEDDLE_CODE_ENTRY_MAGIC 0x31544e45 /* "ENT1" */

#define HEDDLE_CODE_MAX_SOURCE (256 << 20)
#define HEDDLE_CODE_MIN_REPORT 4096
/* Blocks that wait for each other take a host thread each. */
#define HEDDLE_CODE_MAX_RESIDENT 1000

struct heddle_code {
	__u32 magic;
	/* The PTX follows: units that are linked together, each ending in a NUL. */
	__u32 source_size;
	/* Not zero, and not that of any other code that has been at this address. */
	__u64 id;
	__u64 report_address;
	__u64 report_capacity; /* at least HEDDLE_CODE_MIN_REPORT */
};

enum heddle_code_status {
	HEDDLE_CODE_PENDING, /* the device has not written the report */
	HEDDLE_CODE_OK,
	HEDDLE_CODE_TOO_BIG, /* only @size is valid: try again with that capacity */
	HEDDLE_CODE_INVALID,
	HEDDLE_CODE_UNSUPPORTED,
	HEDDLE_CODE_NO_MEMORY,
	HEDDLE_CODE_COMPILER_FAILED,
};

/* Bytes of the report, from its start. A string's @size includes its NUL. */
struct heddle_code_span {
	__u32 offset;
	__u32 size;
};

struct heddle_code_report {
	__u32 status;
	__u32 size; /* with all that its spans refer to */
	struct heddle_code_span log; /* a string, if it failed */
	struct heddle_code_span kernels; /* of struct heddle_code_kernel */
	struct heddle_code_span variables; /* of struct heddle_code_variable */
};

#define HEDDLE_CODE_UNBOUNDED_STACK 1

struct heddle_code_kernel {
	struct heddle_code_span name;
	struct heddle_code_span unsupported; /* why it cannot be launched, or empty */
	struct heddle_code_span params; /* of struct heddle_code_param */
	__u32 params_size;
	__u32 shared_size; /* static bytes, without HOPPER_SHARED_RESERVED */
	__u32 local_size; /* only a floor, with HEDDLE_CODE_UNBOUNDED_STACK */
	__u32 flags;
	__u32 max_threads; /* or 0 */
	__u32 required_block[3]; /* or zeros */
	__u32 target; /* such as 75, for sm_75 */
	__u32 pad;
};

struct heddle_code_param {
	__u32 offset;
	__u32 size;
};

#define HEDDLE_CODE_MANAGED 1

struct heddle_code_variable {
	struct heddle_code_span name;
	struct heddle_code_span data; /* its first bytes; the rest are zero */
	struct heddle_code_span fixups; /* of struct heddle_code_fixup */
	__u64 size;
	__u64 align;
	__u64 flags;
};

/* The 8 bytes at @offset are to hold the address of the variable with that index, plus @addend. */
struct heddle_code_fixup {
	__u64 offset;
	__u64 variable;
	__s64 addend;
};

struct heddle_code_entry {
	__u32 magic;
	__u32 kernel; /* its index in the report */
	__u64 code_address;
	__u64 code_id;
	__u64 variables_address; /* a __u64 for each of the report's variables */
	__u64 console_address; /* or 0, to discard what the kernel prints */
	/* From the report. A QMD that provides less is refused. */
	__u32 params_size;
	__u32 shared_size;
	__u32 local_size;
	__u32 pad;
	__u64 check_address; /* a struct heddle_check, to have its accesses checked; or 0 */
};

enum heddle_region_kind {
	HEDDLE_REGION_ALLOCATION,
	HEDDLE_REGION_FREED,
	HEDDLE_REGION_VARIABLE,
};

struct heddle_region {
	__u64 start;
	__u64 size;
	__u64 name_address; /* a variable's, as a string */
	__u32 kind;
	__u32 pad;
};

#define HEDDLE_CHECK_MAX_REGIONS ((1 << 18) - 1)

/*
 * The memory that checked kernels may use, in rising order. The host changes it while they run:
 * @version is odd during a change, and a reader that finds it changed starts again.
 */
struct heddle_check {
	__u64 version;
	__u64 count;
	__u64 pad[2];
	struct heddle_region regions[HEDDLE_CHECK_MAX_REGIONS];
};

/*
 * What kernels print, in memory that the host can read. It is a ring of records, each a struct
 * heddle_console_record and its content, padded to the size of that struct. The device claims a
 * record, writes its content, and then its header. The host reads a record whose header is not
 * zero, zeroes all of it, and moves @tail. A record that does not fit is dropped. Numbers in a
 * record are not aligned, and strings end in a NUL.
 */
#define HEDDLE_CONSOLE_MIN_RING (512 << 10)
#define HEDDLE_CONSOLE_MAX_TEXT (64 << 10)
#define HEDDLE_CONSOLE_MAX_FIELD 4096
/* However much was printed, there is room to say what went wrong. */
#define HEDDLE_CONSOLE_PRINTF_MARGIN (2 * HEDDLE_CONSOLE_MAX_TEXT)
#define HEDDLE_CONSOLE_ERROR_MARGIN HEDDLE_CONSOLE_MAX_FIELD

enum heddle_console_stream {
	/* The format, with each argument right after the letter that takes it. */
	HEDDLE_CONSOLE_PRINTF = 1,
	HEDDLE_CONSOLE_FAULT, /* the cause of the fault that follows, for its report */
	HEDDLE_CONSOLE_FINDING, /* one problem that checking found */
	/* __u32 line, the file, function, condition, __u32 block[3] and __u32 thread[3]. */
	HEDDLE_CONSOLE_ASSERT,
};

/* In a finding, this byte comes before each name, which may be mangled. */
#define HEDDLE_FINDING_NAME "\1"
#define HEDDLE_FINDING_MAX_TEXT 4095
/* An address space makes this many at most, each for another place in the source. */
#define HEDDLE_MAX_FINDINGS 101

struct heddle_console_record {
	__u32 stream;
	__u32 size;
};

#define HEDDLE_DEFAULT_HEAP (512ULL << 20)
#define HEDDLE_MAX_HEAP (8ULL << 30)

struct heddle_console {
	__u64 head; /* bytes ever claimed, unless the device counts them elsewhere */
	__u64 tail; /* bytes ever read */
	__u64 dropped; /* records */
	__u64 news; /* gets a value that it never had after each header */
	/* Multiples of the size of a record, which change only while no kernel runs. */
	__u64 ring_address;
	__u64 ring_size;
	__u64 heap_size; /* what malloc() must be able to give */
	__u64 pad;
};

#endif
