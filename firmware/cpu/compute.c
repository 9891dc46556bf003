// SPDX-License-Identifier: MIT
/* The compute class: inline uploads, launches, and the compile method. */
#include <string.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/channel.h"
#include "firmware/cpu/grid.h"
#include "firmware/cpu/module.h"

/* A channel waits while it has this many grids running, which is the card's limit too. */
#define MAX_GRIDS 128

static void begin_upload(struct channel *channel)
{
	command_require(HOPPER_GET(UPLOAD_PITCH_LAYOUT, channel->regs[REG_UPLOAD_LAUNCH]) &&
			channel->regs[REG_UPLOAD_LINE_COUNT] == 1);
	channel->upload_address = CHANNEL_PAIR(channel, UPLOAD_ADDRESS);
	channel->upload_left = channel->regs[REG_UPLOAD_LINE_LENGTH];
}

u32 compute_upload(struct channel *channel, const u32 *words, u32 count)
{
	u64 size = min_u64(channel->upload_left, sizeof(*words) * count);

	command_require(div_round_up(size, sizeof(*words)) == count);
	memmove(arena_range(channel->upload_address, size), words, size);
	channel->upload_address += size;
	channel->upload_left -= size;
	return count;
}

u32 compute_inline_qmd(struct channel *channel, u32 first, const u32 *words, u32 count)
{
	u32 high = channel->regs[REG_INLINE_QMD_ADDRESS_HIGH];
	u64 address = HOPPER_GET(INLINE_QMD_ADDRESS_SHIFTED40, high) << 40 |
		      (u64)channel->regs[REG_INLINE_QMD_ADDRESS_SHIFTED8] << 8;

	command_require(!channel->upload_left && HOPPER_GET(INLINE_QMD_384_BYTES, high));
	if (channel->grids >= MAX_GRIDS)
		return 0;
	count = min_u64(count, HOPPER_QMD_WORDS - first);
	memcpy((u32 *)&channel->inline_qmd + first, words, sizeof(*words) * count);
	if (first + count == HOPPER_QMD_WORDS) {
		/* The card stores it at its address, and launches it from there. */
		memcpy(arena_range(address, sizeof(struct hopper_qmd)), &channel->inline_qmd,
		       sizeof(struct hopper_qmd));
		grid_schedule(channel, &channel->inline_qmd);
	}
	return count;
}

bool compute_execute(struct channel *channel, enum channel_register method)
{
	command_require(!channel->upload_left);
	switch (method) {
	case REG_WAIT_FOR_IDLE:
		return !channel->grids;
	case REG_UPLOAD_LAUNCH:
		begin_upload(channel);
		return true;
	case REG_PCAS_SIGNAL:
		command_require(channel->regs[method] == HOPPER_PCAS_FETCH_AND_SCHEDULE);
		if (channel->grids >= MAX_GRIDS)
			return false;
		grid_schedule_at(channel, (u64)channel->regs[REG_PCAS_ADDRESS_SHIFTED8] << 8);
		return true;
	case REG_COMPILE_ADDRESS_LOW:
		module_describe(channel, CHANNEL_PAIR(channel, COMPILE_ADDRESS));
		return true;
	default:
		return true;
	}
}
