/* SPDX-License-Identifier: MIT */
/* The variables of routines.cu, which routines.c sets. */
#ifndef LIBGPU_CORE_ROUTINES_STATE_H
#define LIBGPU_CORE_ROUTINES_STATE_H

#include <linux/types.h>

/* The counts are of bytes. They are in VRAM because atomics on host memory are slow. */
struct routines_console {
	__u64 address; /* of a struct heddle_console */
	__u64 ring_address, ring_size; /* as in that */
	__u64 promised, claimed, written;
};

#define HEAP_UNIT 16
#define HEAP_WORD_UNITS 32
#define HEAP_MAX_UNITS (1u << 31)

struct routines_heap {
	__u64 address;
	__u64 bitmap; /* the address of a bit for each unit, which is set while it is in use */
	__u64 used, cursor;
	__u32 units;
};

#endif
