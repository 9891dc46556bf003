/* SPDX-License-Identifier: MIT */
/*
 * Races in shared memory: two accesses to a byte with no order between them, of which one writes,
 * and of which one is neither atomic nor volatile.
 *
 * Each word remembers two writes and two reads: the last, and one that the last does not stand for.
 * So a race that is found is real, though among three or more parties one may be missed. A word
 * that is accessed in part is split into bytes, until the block's next barrier.
 *
 * Most reads are of tiles that no one writes before the next barrier. So a warp's read of memory
 * that has not been written since the last one is only logged. The log is entered in the words when
 * one of its tiles is written or threads synchronise in another way, and a barrier discards it.
 */
#ifndef FIRMWARE_CPU_CHECK_RACE_H
#define FIRMWARE_CPU_CHECK_RACE_H

#include "firmware/cpu/check/order.h"

#define SHADOW_TILE 256
#define SHADOW_TILES (PTX_SHARED_SIZE / SHADOW_TILE)
#define SHADOW_LOG_SIZE 8192

struct record {
	u32 time;
	u32 thread : 10, strong : 1, site : PTX_SITE_BITS;
};

struct cell {
	struct record writes[2], reads[2];
};

struct warp_read {
	struct record record; /* of lane 0 */
	u32 mask;
	u8 element_size, used; /* as in its site */
	u32 offsets[PTX_WARP];
};

/* Each of its times is the last @block_time at which that thing happened. */
struct shadow {
	struct cell words[PTX_SHARED_SIZE / sizeof(u32)], bytes[PTX_SHARED_SIZE];
	u32 split_times[PTX_SHARED_SIZE / sizeof(u32)];
	u32 write_times[SHADOW_TILES], log_times[SHADOW_TILES];
	u32 log_time, log_count;
	struct warp_read log[SHADOW_LOG_SIZE];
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

/* Room in the log for a read from @start to @end, which the caller fills; or NULL if it may race.
 */
struct warp_read *shadow_log_read(struct shadow *shadow, const struct order *order, u32 start,
				  u32 end);
void shadow_settle(struct shadow *shadow, const struct order *order);

#endif
