/* SPDX-License-Identifier: MIT */
/*
 * Hopper's commands as text, from the tables in uapi. The input may be anything at all.
 *
 * A pushbuffer only points to its QMDs. So a decoder remembers what was written where a QMD could
 * be, by the CPU or by an upload, and shows the chain when a method schedules it.
 */
#ifndef LIBGPU_UTIL_DECODE_H
#define LIBGPU_UTIL_DECODE_H

#include <stdio.h>

#include "libgpu/util/util.h"

#define CAPTURE_MAGIC 0x31504148 /* "HAP1" */
#define CAPTURE_MAX_SIZE (8 * MiB) /* what a GPFIFO entry can name */

enum capture_type {
	CAPTURE_PUSHBUFFER = 1,
	CAPTURE_WRITE, /* by the CPU, to a launch's QMD or constant bank */
	CAPTURE_NAME, /* of the kernel whose code is at the address */
};

/* A capture file is any number of these, each followed by its data. */
struct capture_record {
	u32 magic, type, size;
	u32 pid;
	u64 context; /* with the pid, names an address space */
	u64 address;
	u32 stream, engine;
};

/* All zeros but for @to at first. */
struct decoder {
	FILE *to;
	void *memory; /* for tsearch() */
	u64 space[2];
	bool flawed; /* something has been shown as malformed */
};

/* False for a type that does not exist. */
bool decode_record(struct decoder *decoder, const struct capture_record *record, const void *data);
void decode_pushbuffer(struct decoder *decoder, const u32 *words, size_t count);
void decode_entry(struct decoder *decoder, u64 entry);
void decoder_free(struct decoder *decoder);

#endif
