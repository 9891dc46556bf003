/* SPDX-License-Identifier: MIT */
/*
 * A batch is one stream's commands, encoded for one channel as one GPFIFO entry. It ends by
 * raising the stream's timeline. The caller holds the context's lock.
 */
#ifndef LIBGPU_CORE_BATCH_H
#define LIBGPU_CORE_BATCH_H

#include "libgpu/core/push.h"
#include "libgpu/core/stream.h"
#include "uapi/hopper_launch.h"

enum {
	MAX_CHAIN = 64
};

struct batch {
	gpu_stream *stream;
	struct channel *channel; /* NULL between batches */
	bool leased;
	struct push push;
	u64 first_value, value; /* of its first command, and of the last one added */
	u64 signalled;

	/* The open chain. Its last QMD is written once it is known what follows. */
	unsigned int chain_length;
	u64 chain_head, last_slot;
	u64 chain_stamp; /* where its start is traced, or 0 */
	bool last_primed;
	struct hopper_qmd last_qmd;
};

static inline void batch_init(struct batch *batch, gpu_stream *stream)
{
	batch->stream = stream;
	batch->channel = NULL;
}

/* False if the channel is full. It is from channel_lease(), or shared and the stream idle. */
bool batch_begin(struct batch *batch, struct channel *channel);

/* Add the stream's next command. False if it does not fit, or may not go to this channel. */
bool batch_add(struct batch *batch, const struct command *command);

/* Submit the batch, if one is open. */
void batch_end(struct batch *batch);

/* Ask for an interrupt when the stream's submitted work is done. False if there will be none. */
bool batch_alarm(gpu_stream *stream);

/* For chain.c. */
void batch_order(struct batch *batch, enum tail next);
void batch_stamp(struct batch *batch, u64 address);
void batch_upload(struct batch *batch, u64 to, const void *from, size_t size);

/* From chain.c. */
bool chain_add(struct batch *batch, const struct command *command);
void chain_end(struct batch *batch);

/* From chain.c, for replay.c: the QMD, and the bank 0 at @address, of a kernel with no stack. */
void chain_describe(gpu_stream *stream, const struct launch *launch, u64 address,
		    struct hopper_qmd *qmd, struct hopper_bank0 *bank);
/* At its end, @qmd writes @value to @progress, and schedules the one at @next. */
void chain_link(struct hopper_qmd *qmd, u64 next, u64 progress, u64 value);

#endif
