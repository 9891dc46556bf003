/* SPDX-License-Identifier: MIT */
/*
 * Races in shared memory: two accesses to a byte with no order between them, of which one writes,
 * and of which one is neither atomic nor volatile.
 *
 * Each word remembers two writes and two reads: the last, and one that the last does not stand for.
 * So a race that is found is real, though among three or more parties one may be missed. A word
 * that is accessed in part is split into bytes, until the block's next barrier.
 */
#ifndef FIRMWARE_CPU_CHECK_RACE_H
#define FIRMWARE_CPU_CHECK_RACE_H

#include "firmware/cpu/check/order.h"

struct record {
	u32 time;
	u32 thread : 10, strong : 1, site : PTX_SITE_BITS;
};

struct cell {
	struct record writes[2], reads[2];
};

struct shadow {
	struct cell words[PTX_SHARED_SIZE / sizeof(u32)], bytes[PTX_SHARED_SIZE];
	u32 split_times[PTX_SHARED_SIZE / sizeof(u32)];
};

enum touch {
	TOUCH_READ,
	TOUCH_WRITE,
	/* A write of what is there already, which makes no difference to another write. */
	TOUCH_REWRITE,
};

/* The earlier access of a race. */
struct conflict {
	struct record record;
	bool wrote;
};

/* Note an access within PTX_SHARED_SIZE. Returns whether it races, and if so sets @conflict. */
bool shadow_touch(struct shadow *shadow, const struct order *order, u32 offset, u32 size,
		  enum touch touch, struct record record, struct conflict *conflict);

#endif
