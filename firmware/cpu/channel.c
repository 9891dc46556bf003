// SPDX-License-Identifier: MIT
/*
 * From a ring to methods. The owner can change a pushbuffer at any time, so each word is read once
 * for each attempt to execute it. A method that has to wait is left where it is.
 */
#include "firmware/cpu/channel.h"

#include "firmware/cpu/arena.h"
#include "firmware/cpu/guard.h"

#define STEPS_PER_TURN 256
#define FIELD_MASK(name, high, low) | HOPPER_PUT(name, HOPPER_FIELD_MAX(HOPPER_##name))

/* The bits that a method's fields cover, or 0 for one that takes a plain number. */
#define NEXT_MASK(unit, name, offset) , [REG_##name] = 0
static const u32 field_masks[] = { 0 HOPPER_METHODS(NEXT_MASK, FIELD_MASK, DEFINE_NOTHING) };

void command_require(bool condition)
{
	if (!condition)
		guard_raise(BACKEND_FAULT_COMMAND, 0);
}

static enum channel_register find_register(u32 method)
{
#define REGISTER_CASE(unit, name, offset) \
	case HOPPER_##name:               \
		return REG_##name;

	switch (method) {
		HOPPER_METHODS(REGISTER_CASE, DEFINE_NOTHING, DEFINE_NOTHING)
	default:
		guard_raise(BACKEND_FAULT_COMMAND, 0);
	}
}

/* The two classes share a channel by turns: a method for one waits until the other is idle. */
static bool compute_ready(const struct channel *channel)
{
	command_require(channel->engine == BACKEND_COMPUTE &&
			channel->regs[REG_COMPUTE_SET_OBJECT] == HOPPER_COMPUTE_CLASS);
	return !channel->copies;
}

static bool copy_ready(const struct channel *channel)
{
	command_require(channel->regs[REG_COPY_SET_OBJECT] == HOPPER_COPY_CLASS);
	return !channel->copies && !channel->grids;
}

static bool execute(struct channel *channel, u32 method, u32 data)
{
	u32 offset = HOPPER_METHOD_OFFSET(method);
	enum channel_register reg;

	if (offset && offset < HOPPER_HOST_METHOD_LIMIT)
		method = HOPPER_METHOD(HOPPER_SUBCHANNEL_HOST, offset);
	reg = find_register(method);
	command_require(!field_masks[reg] || !(data & ~field_masks[reg]));
	channel->regs[reg] = data;
	switch (HOPPER_METHOD_SUBCHANNEL(method)) {
	case HOPPER_SUBCHANNEL_COMPUTE:
		return compute_ready(channel) && compute_execute(channel, reg);
	case HOPPER_SUBCHANNEL_COPY:
		return copy_ready(channel) && copy_execute(channel, reg);
	default:
		return host_execute(channel, reg);
	}
}

/* Give the channel's current method up to @count words. Returns how many it took. */
static u32 feed(struct channel *channel, const u32 *words, u32 count)
{
	u32 method = channel->method, qmd_offset = method - HOPPER_INLINE_QMD_DATA;

	if (method == HOPPER_UPLOAD_DATA) {
		count = channel->mode == HOPPER_MODE_REPEAT ? count : 1;
		return compute_ready(channel) ? compute_upload(channel, words, count) : 0;
	}
	if (qmd_offset < sizeof(struct hopper_qmd)) {
		count = channel->mode == HOPPER_MODE_INCREMENT ? count : 1;
		return compute_ready(channel) ?
			       compute_inline_qmd(channel, qmd_offset / 4, words, count) :
			       0;
	}
	return execute(channel, method, *(const volatile u32 *)words);
}

static u32 take_data(struct channel *channel)
{
	u32 taken = feed(channel, channel->words, min_u64(channel->data_left, channel->words_left));

	channel->data_left -= taken;
	if (taken && channel->mode != HOPPER_MODE_REPEAT) {
		channel->method += 4 * taken;
		if (channel->mode == HOPPER_MODE_INCREMENT_ONCE)
			channel->mode = HOPPER_MODE_REPEAT;
	}
	return taken;
}

static u32 take_header(struct channel *channel)
{
	u32 header = *(const volatile u32 *)channel->words;
	u32 count = HOPPER_GET(HEADER_COUNT, header);

	channel->method = HOPPER_METHOD(HOPPER_GET(HEADER_SUBCHANNEL, header),
					4 * HOPPER_GET(HEADER_OFFSET_WORDS, header));
	channel->mode = HOPPER_GET(HEADER_MODE, header);
	switch (channel->mode) {
	case HOPPER_MODE_IMMEDIATE:
		return feed(channel, &count, 1);
	case HOPPER_MODE_INCREMENT:
	case HOPPER_MODE_INCREMENT_ONCE:
	case HOPPER_MODE_REPEAT:
		channel->data_left = count;
		return 1;
	default:
		/* A word of zeros is the card's padding. */
		command_require(!header);
		return 1;
	}
}

static bool fetch_entry(struct channel *channel)
{
	u32 pending = channel->ring->put - channel->get;
	u64 entry, address;

	if (!pending)
		return false;
	command_require(pending <= BACKEND_RING_ENTRIES);
	entry = channel->ring->entries[channel->get++ % CPU_RING_SLOTS];
	address = HOPPER_GET(ENTRY_ADDRESS, entry);
	channel->words_left = HOPPER_GET(ENTRY_WORDS, entry);
	command_require(entry == (address | HOPPER_PUT(ENTRY_WORDS, channel->words_left)));
	command_require(address % 4 == 0);
	if (channel->words_left)
		channel->words = arena_range(address, 4 * channel->words_left);
	return true;
}

static bool step(struct channel *channel)
{
	u32 taken;

	if (channel->compiles)
		return false;
	if (!channel->words_left)
		return fetch_entry(channel);
	taken = channel->data_left ? take_data(channel) : take_header(channel);
	channel->words += taken;
	channel->words_left -= taken;
	return taken;
}

bool channel_run(struct channel *channel)
{
	unsigned int steps = 0;

	while (steps < STEPS_PER_TURN && step(channel))
		steps++;
	return steps;
}
