// SPDX-License-Identifier: MIT
#include "firmware/cpu/check/race.h"

#define WORD sizeof(u32)

static inline bool precedes(const struct order *order, struct record earlier, struct record now)
{
	return order_precedes(order, earlier.thread, earlier.time, now.thread);
}

static inline bool find(const struct order *order, const struct record pair[2], struct record now,
			struct record *found)
{
	for (u32 i = 0; i < 2; i++) {
		if (!precedes(order, pair[i], now) && !(pair[i].strong && now.strong)) {
			*found = pair[i];
			return true;
		}
	}
	return false;
}

/* How much @old can still show that @now cannot. The further apart, the later they are ordered. */
static inline u32 worth(const struct order *order, struct record old, struct record now)
{
	if (old.time < order->block_time)
		return 0;
	if (!old.strong && now.strong)
		return 3;
	if (precedes(order, old, now))
		return 0;
	return 1 + (old.thread / PTX_WARP != now.thread / PTX_WARP);
}

static inline void remember(const struct order *order, struct record pair[2], struct record now)
{
	if (worth(order, pair[0], now) > worth(order, pair[1], now))
		pair[1] = pair[0];
	pair[0] = now;
}

static inline bool touch_cell(struct cell *cell, const struct order *order, enum touch touch,
			      struct record now, struct conflict *conflict)
{
	bool wrote = touch != TOUCH_REWRITE && find(order, cell->writes, now, &conflict->record);
	bool races =
		wrote || (touch != TOUCH_READ && find(order, cell->reads, now, &conflict->record));

	if (races)
		conflict->wrote = wrote;
	remember(order, touch == TOUCH_READ ? cell->reads : cell->writes, now);
	return races;
}

bool shadow_touch(struct shadow *shadow, const struct order *order, u32 offset, u32 size,
		  enum touch touch, struct record record, struct conflict *conflict)
{
	bool races = false;

	for (u32 tile = offset / SHADOW_TILE;
	     touch != TOUCH_READ && tile * SHADOW_TILE < offset + size; tile++) {
		if (shadow->log_times[tile] == order->block_time) {
			shadow->log_times[tile] = 0;
			shadow_settle(shadow, order);
		}
		shadow->write_times[tile] = order->block_time;
	}
	for (u32 end = offset + size; offset < end;) {
		u32 word = offset / WORD;
		bool split = shadow->split_times[word] == order->block_time;
		bool whole = !split && offset % WORD == 0 && end - offset >= WORD;

		if (!whole && !split) {
			shadow->split_times[word] = order->block_time;
			for (u32 i = 0; i < WORD; i++)
				shadow->bytes[word * WORD + i] = shadow->words[word];
		}
		races |= touch_cell(whole ? &shadow->words[word] : &shadow->bytes[offset], order,
				    touch, record, conflict);
		offset += whole ? WORD : 1;
	}
	return races;
}

static void enter_read(struct shadow *shadow, const struct order *order,
		       const struct warp_read *read)
{
	struct conflict none;

	for (u32 mask = read->mask; mask; mask &= mask - 1) {
		u32 lane = __builtin_ctz(mask);
		struct record record = read->record;

		record.thread += lane;
		for (u32 used = read->used; used; used &= used - 1)
			shadow_touch(shadow, order,
				     read->offsets[lane] + __builtin_ctz(used) * read->element_size,
				     read->element_size, TOUCH_READ, record, &none);
	}
}

void shadow_settle(struct shadow *shadow, const struct order *order)
{
	for (u32 i = 0; i < shadow->log_count && shadow->log_time == order->block_time; i++)
		enter_read(shadow, order, &shadow->log[i]);
	shadow->log_count = 0;
}

struct warp_read *shadow_log_read(struct shadow *shadow, const struct order *order, u32 start,
				  u32 end)
{
	if (shadow->log_time != order->block_time || shadow->log_count == SHADOW_LOG_SIZE)
		shadow_settle(shadow, order);
	shadow->log_time = order->block_time;
	for (u32 tile = start / SHADOW_TILE; tile * SHADOW_TILE < end; tile++) {
		if (shadow->write_times[tile] == order->block_time)
			return NULL;
		shadow->log_times[tile] = order->block_time;
	}
	return &shadow->log[shadow->log_count++];
}
