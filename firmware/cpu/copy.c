// SPDX-License-Identifier: MIT
/*
 * The copy class: copies and fills, of one line or many. The bytes of all the lines are numbered
 * in a row, and a transfer of more than one piece is a job that all cores share.
 */
#include <stdlib.h>
#include <string.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/channel.h"
#include "firmware/cpu/guard.h"
#include "firmware/cpu/scheduler.h"
#include "firmware/cpu/tiles.h"

#define PIECE (64 * KiB)
#define PIECE_CYCLES 16000
#define MAX_ELEMENT 16
/* A multiple of every size that an element can have. */
#define PATTERN_PERIOD 9216

struct transfer {
	u8 *target;
	const u8 *source; /* NULL for a fill */
	u64 line_size, size, target_pitch, source_pitch;
	struct tiles target_tiles, source_tiles;
	u8 element[MAX_ELEMENT];
	u32 element_size;
	bool releases;
	struct release release;
};

struct copy {
	struct job job;
	struct transfer transfer;
};

static void fill(const struct transfer *transfer, u8 *target, u64 offset, u64 size)
{
	u32 element_size = transfer->element_size;
	u8 pattern[PATTERN_PERIOD];

	if (!offset && size == element_size && store_word(target, transfer->element, size))
		return;
	if (!memcmp(transfer->element, transfer->element + 1, element_size - 1)) {
		memset(target, transfer->element[0], size);
		return;
	}
	for (u32 i = 0; i < element_size; i++)
		pattern[i] = transfer->element[(offset + i) % element_size];
	for (u64 have = element_size; have < min_u64(size, sizeof(pattern)); have *= 2)
		memcpy(pattern + have, pattern, min_u64(have, sizeof(pattern) - have));
	for (u64 done = 0; done < size; done += sizeof(pattern))
		memcpy(target + done, pattern, min_u64(size - done, sizeof(pattern)));
}

static void move_bytes(const struct transfer *transfer, u64 start, u64 end)
{
	while (start < end) {
		u64 line = start / transfer->line_size, offset = start % transfer->line_size;
		u64 size = min_u64(end - start, transfer->line_size - offset);
		u8 *target = transfer->target + line * transfer->target_pitch + offset;

		if (transfer->target_tiles.image.tiled || transfer->source_tiles.image.tiled)
			tiles_move(&transfer->target_tiles, &transfer->source_tiles, offset, line,
				   size);
		else if (transfer->source)
			copy_bytes(target,
				   transfer->source + line * transfer->source_pitch + offset, size);
		else
			fill(transfer, target, offset, size);
		start += size;
	}
}

static void run_copy(struct job *job, u64 first, u64 count)
{
	const struct transfer *transfer = &container_of(job, struct copy, job)->transfer;

	guard_set_interruptible(true);
	move_bytes(transfer, first * PIECE, min_u64((first + count) * PIECE, transfer->size));
	guard_set_interruptible(false);
}

static void finish_transfer(const struct transfer *transfer)
{
	if (transfer->releases)
		semaphore_release(&transfer->release);
}

static void finish_copy(struct job *job)
{
	finish_transfer(&container_of(job, struct copy, job)->transfer);
}

static void free_copy(struct job *job)
{
	job->channel->copies--;
	free(container_of(job, struct copy, job));
}

static const struct job_ops copy_ops = { run_copy, finish_copy, free_copy };

static void read_element(const struct channel *channel, struct transfer *transfer)
{
	u32 word = channel->regs[REG_COPY_REMAP_COMPONENTS];
	u32 size = HOPPER_GET(REMAP_COMPONENT_SIZE_MINUS_1, word) + 1;
	u32 count = HOPPER_GET(REMAP_TARGET_COMPONENTS_MINUS_1, word) + 1;
	const u32 sources[] = { HOPPER_GET(REMAP_X, word), HOPPER_GET(REMAP_Y, word),
				HOPPER_GET(REMAP_Z, word), HOPPER_GET(REMAP_W, word) };

	for (u32 i = 0; i < count; i++) {
		bool is_a = sources[i] == HOPPER_REMAP_CONSTANT_A;

		command_require(is_a || sources[i] == HOPPER_REMAP_CONSTANT_B);
		memcpy(transfer->element + i * size,
		       &channel->regs[is_a ? REG_COPY_REMAP_CONSTANT_A : REG_COPY_REMAP_CONSTANT_B],
		       size);
	}
	transfer->element_size = size * count;
}

static void read_transfer(const struct channel *channel, struct transfer *transfer)
{
	const u32 *regs = channel->regs;
	u32 word = regs[REG_COPY_LAUNCH];
	u64 lines = HOPPER_GET(COPY_MULTI_LINE, word) ? regs[REG_COPY_LINE_COUNT] : 1;
	bool fills = HOPPER_GET(COPY_REMAP, word);

	command_require(HOPPER_GET(COPY_TRANSFER, word) <= HOPPER_COPY_IN_ORDER &&
			(!fills || HOPPER_GET(COPY_TARGET_PITCH_LAYOUT, word)));
	transfer->line_size = regs[REG_COPY_LINE_LENGTH];
	if (fills) {
		read_element(channel, transfer);
		transfer->line_size *= transfer->element_size;
	}
	command_require(!lines || transfer->line_size <= CPU_ARENA_SIZE / lines);
	transfer->size = transfer->line_size * lines;
	if (!transfer->size)
		return;
	transfer->target_pitch = regs[REG_COPY_TARGET_PITCH];
	transfer->source_pitch = regs[REG_COPY_SOURCE_PITCH];
	/* The card's pitches are signed, so neither sum below can wrap. */
	command_require(lines == 1 || (transfer->target_pitch <= INT32_MAX &&
				       (fills || transfer->source_pitch <= INT32_MAX)));
	if (!fills && tiles_read(channel, lines, &transfer->target_tiles, &transfer->source_tiles))
		return;
	transfer->target = arena_range(CHANNEL_PAIR(channel, COPY_TARGET),
				       (lines - 1) * transfer->target_pitch + transfer->line_size);
	if (!fills)
		transfer->source =
			arena_range(CHANNEL_PAIR(channel, COPY_SOURCE),
				    (lines - 1) * transfer->source_pitch + transfer->line_size);
}

static void launch(struct channel *channel)
{
	u32 word = channel->regs[REG_COPY_LAUNCH];
	u32 semaphore = HOPPER_GET(COPY_SEMAPHORE, word);
	struct transfer transfer = {
		.releases = semaphore,
		.release = {
			.address = CHANNEL_PAIR(channel, COPY_SEM_ADDRESS),
			.payload = CHANNEL_PAIR(channel, COPY_SEM_PAYLOAD),
			.wide = HOPPER_GET(COPY_PAYLOAD_64, word),
			.timestamp = semaphore == HOPPER_COPY_RELEASE_TIMESTAMP,
		},
	};
	struct copy *copy;

	command_require(semaphore <= HOPPER_COPY_RELEASE_TIMESTAMP);
	if (HOPPER_GET(COPY_TRANSFER, word) != HOPPER_COPY_NOTHING)
		read_transfer(channel, &transfer);
	if (transfer.size <= PIECE) {
		move_bytes(&transfer, 0, transfer.size);
		finish_transfer(&transfer);
		return;
	}
	copy = job_alloc(sizeof(*copy), &copy_ops, channel);
	copy->transfer = transfer;
	copy->job.count = div_round_up(transfer.size, PIECE);
	copy->job.part_cycles = PIECE_CYCLES;
	channel->copies++;
	scheduler_add_locked(&copy->job);
}

bool copy_execute(struct channel *channel, enum channel_register method)
{
	if (method == REG_COPY_LAUNCH)
		launch(channel);
	return true;
}
