// SPDX-License-Identifier: MIT
/*
 * A channel that waits for its own grids to end, as it does for WAIT_FOR_IDLE and before a copy
 * method, stalls every compute channel of the group. One that waits for a semaphore stalls only
 * itself. So whatever follows a grid is ordered by a semaphore that the grid's QMD releases.
 */
#include "libgpu/core/batch.h"

#include "libgpu/core/address.h"
#include "libgpu/core/array.h"
#include "libgpu/core/capture.h"
#include "libgpu/core/fault.h"

enum {
	/* Room for any command less its data, and for ending the batch after it. */
	COMMAND_WORDS_SIZE = 4096,
	BATCH_SIZE = 64 * KiB,
	ALARM_SIZE = 64,
	MAX_UPLOAD = 16 * KiB,
};

static_assert(BATCH_SIZE > COMMAND_MAX_DATA + 2 * COMMAND_WORDS_SIZE, "any command must fit");

static void semaphore(struct push *push, u64 address, u64 value, u32 operation)
{
	PUSH(push, SEM_ADDRESS_LOW, LOW(address), HIGH(address), LOW(value), HIGH(value),
	     operation | FIELD(SEM_PAYLOAD_64, 1));
}

static void acquire(struct push *push, u64 address, u64 value)
{
	semaphore(push, address, value, FIELD(SEM_OPERATION, HOPPER_SEM_ACQUIRE_GEQ));
}

static void acquire_ticket(struct push *push, struct ticket ticket)
{
	acquire(push, ticket.stream->semaphore.address, ticket.value);
}

/* Quicker than the timeline, but the timeline may not have risen yet. */
static void acquire_chain(struct batch *batch)
{
	acquire(&batch->push, batch->channel->chain_semaphore.address, batch->channel->chains);
}

static void release(struct push *push, u64 address, u64 value, u32 flags)
{
	semaphore(push, address, value, FIELD(SEM_OPERATION, HOPPER_SEM_RELEASE) | flags);
}

/* The time at which the channel gets here. It waits for nothing. */
void batch_stamp(struct batch *batch, u64 address)
{
	release(&batch->push, address, batch->value, FIELD(SEM_TIMESTAMP, 1));
}

/* Stamp the start of a copy or a fill, if it is traced. Returns where its end goes, or 0. */
static u64 trace_start(struct batch *batch, const struct command *command)
{
	struct trace_span span;

	if (!tracing)
		return 0;
	span = trace_gpu_work(batch->stream, command, false);
	if (span.start)
		batch_stamp(batch, span.start);
	return span.end;
}

/* Make what comes next start after the stream's earlier work. */
void batch_order(struct batch *batch, enum tail next)
{
	gpu_stream *stream = batch->stream;
	enum tail tail = stream->tail;

	if (tail == TAIL_GRID && (next == TAIL_GRID || next == TAIL_UPLOAD))
		acquire_chain(batch);
	else if (tail == TAIL_GRID || tail == TAIL_ELSEWHERE || (tail == TAIL_COPY && next != tail))
		acquire_ticket(&batch->push, (struct ticket){ stream, batch->signalled });
	stream->tail = next;
}

static void release_in_order(struct batch *batch, u64 address, u32 flags)
{
	flags |= FIELD(SEM_RELEASE_WFI, batch->stream->tail == TAIL_UPLOAD);
	batch_order(batch, TAIL_NONE);
	release(&batch->push, address, batch->value, flags);
}

static void timestamp(struct batch *batch, u64 address)
{
	if (batch->stream->tail == TAIL_GRID) {
		acquire_chain(batch);
		release(&batch->push, address, batch->value, FIELD(SEM_TIMESTAMP, 1));
	} else {
		release_in_order(batch, address, FIELD(SEM_TIMESTAMP, 1));
	}
}

static void signal(struct batch *batch)
{
	chain_end(batch);
	if (batch->signalled != batch->value)
		release_in_order(batch, batch->stream->semaphore.address, 0);
	batch->signalled = batch->value;
}

void batch_upload(struct batch *batch, u64 to, const void *from, size_t size)
{
	for (size_t done = 0; done < size; done += MAX_UPLOAD) {
		u32 length = min_u64(size - done, MAX_UPLOAD);

		PUSH(&batch->push, UPLOAD_LINE_LENGTH, length, 1, HIGH(to + done), LOW(to + done));
		PUSH(&batch->push, UPLOAD_LAUNCH,
		     FIELD(UPLOAD_PITCH_LAYOUT, 1) | FIELD(UPLOAD_NO_SYSMEMBAR, 1));
		push_method(&batch->push, HOPPER_MODE_REPEAT, HOPPER_UPLOAD_DATA,
			    (const char *)from + done, length);
	}
}

static u32 copy_order(bool pipelined)
{
	return FIELD(COPY_TRANSFER, pipelined ? HOPPER_COPY_PIPELINED : HOPPER_COPY_IN_ORDER);
}

static void launch_copy(struct batch *batch, u64 semaphore, u32 kind, u32 flags)
{
	PUSH(&batch->push, COPY_SEM_ADDRESS_HIGH, HIGH(semaphore), LOW(semaphore),
	     LOW(batch->value), HIGH(batch->value));
	PUSH(&batch->push, COPY_LAUNCH,
	     FIELD(COPY_FLUSH, 1) | FIELD(COPY_SEMAPHORE, kind) | FIELD(COPY_PAYLOAD_64, 1) |
		     flags);
}

/* Start the copy engine on @length elements. It signals when it is done. */
static void transfer(struct batch *batch, const struct command *command, u64 to, u64 from,
		     u32 length, u32 flags)
{
	struct push *push = &batch->push;
	u32 pitched = FIELD(COPY_SOURCE_PITCH_LAYOUT, 1) | FIELD(COPY_TARGET_PITCH_LAYOUT, 1);
	bool tiled = command->type == COMMAND_COPY && command->copy.tiled;
	u64 end_stamp;

	batch_order(batch, TAIL_COPY);
	end_stamp = trace_start(batch, command);
	PUSH(push, COPY_SOURCE_HIGH, HIGH(from), LOW(from), HIGH(to), LOW(to));
	PUSH(push, COPY_LINE_LENGTH, length);
	flags |= tiled ? array_push_tiling(push, command->data) : pitched;
	if (command->rows.count > 1 || tiled) {
		PUSH(push, COPY_SOURCE_PITCH, command->rows.from_pitch, command->rows.to_pitch);
		PUSH(push, COPY_LINE_COUNT, command->rows.count);
		flags |= FIELD(COPY_MULTI_LINE, 1);
	}
	/* A launch has one release. The stamp goes first, or the program might exit before it. */
	if (end_stamp) {
		launch_copy(batch, end_stamp, HOPPER_COPY_RELEASE_TIMESTAMP, flags);
		flags = FIELD(COPY_TRANSFER, HOPPER_COPY_NOTHING) | pitched;
	}
	launch_copy(batch, batch->stream->semaphore.address, HOPPER_COPY_RELEASE, flags);
	batch->signalled = batch->value;
}

static void fill(struct batch *batch, const struct command *command)
{
	const struct fill *fill = &command->fill;
	u32 component = min_u64(fill->width, sizeof(u32));

	PUSH(&batch->push, COPY_REMAP_CONSTANT_A, LOW(fill->pattern), HIGH(fill->pattern),
	     FIELD(REMAP_X, HOPPER_REMAP_CONSTANT_A) | FIELD(REMAP_Y, HOPPER_REMAP_CONSTANT_B) |
		     FIELD(REMAP_Z, HOPPER_REMAP_CONSTANT_A) |
		     FIELD(REMAP_W, HOPPER_REMAP_CONSTANT_B) |
		     FIELD(REMAP_COMPONENT_SIZE_MINUS_1, component - 1) |
		     FIELD(REMAP_TARGET_COMPONENTS_MINUS_1, fill->width / component - 1));
	transfer(batch, command, fill->to, 0, fill->count,
		 copy_order(false) | FIELD(COPY_REMAP, 1));
}

static void upload(struct batch *batch, const struct command *command)
{
	const struct block *ring = &batch->channel->words.block;
	const struct copy *copy = &command->copy;
	u64 from = ring->address + ((char *)(batch->push.at + 1) - ring->cpu);

	if (batch->leased && batch->channel->engine == BACKEND_COMPUTE) {
		u64 end_stamp;

		batch_order(batch, TAIL_UPLOAD);
		end_stamp = trace_start(batch, command);
		batch_upload(batch, copy->to, command->data, copy->size);
		if (end_stamp)
			batch_stamp(batch, end_stamp);
		return;
	}
	/* The copy engine has no inline data, but it can read the pushbuffer. */
	push_method(&batch->push, HOPPER_MODE_REPEAT, HOPPER_NOP, command->data, copy->size);
	transfer(batch, command, copy->to, from, copy->size, copy_order(false));
}

bool batch_add(struct batch *batch, const struct command *command)
{
	bool chained = command->type == COMMAND_LAUNCH && batch->chain_length &&
		       batch->chain_length < MAX_CHAIN && !command->launch.replay;

	if (push_room(&batch->push) < command->size + COMMAND_WORDS_SIZE)
		return false;
	if (!batch->leased && !chained && batch->value != stream_completed(batch->stream))
		return false;
	if (!chained)
		chain_end(batch);
	if (command->type == COMMAND_LAUNCH && !chain_add(batch, command))
		return false;
	batch->value++;

	switch (command->type) {
	case COMMAND_COPY:
		transfer(batch, command, command->copy.to, command->copy.from, command->copy.size,
			 copy_order(command->copy.pipelined));
		break;
	case COMMAND_UPLOAD:
		upload(batch, command);
		break;
	case COMMAND_FILL:
		fill(batch, command);
		break;
	case COMMAND_TIMESTAMP:
		timestamp(batch, command->address);
		break;
	case COMMAND_COMPILE:
		batch_order(batch, TAIL_UPLOAD);
		PUSH(&batch->push, COMPILE_ADDRESS_HIGH, HIGH(command->address),
		     LOW(command->address));
		break;
	case COMMAND_WAIT:
		acquire_ticket(&batch->push, command->wait);
		break;
	default:
		break;
	}
	if (command->awaited)
		signal(batch);
	return true;
}

static bool open_push(struct push *push, struct channel *channel, size_t size)
{
	if (!channel_make_room(channel, &channel->words, size))
		return false;
	push->start = push->at = (u32 *)(channel->words.block.cpu + ring_offset(&channel->words));
	push->end = push->start + size / sizeof(u32);
	return true;
}

static void kick(gpu_stream *stream, struct channel *channel, const struct push *push)
{
	gpu_context *context = stream->context;
	u64 words = push->at - push->start;
	u64 entry = HOPPER_PUT(ENTRY_ADDRESS,
			       channel->words.block.address + ring_offset(&channel->words)) |
		    HOPPER_PUT(ENTRY_WORDS, words);

	if (capturing)
		capture(stream, CAPTURE_PUSHBUFFER, HOPPER_GET(ENTRY_ADDRESS, entry), push->start,
			words * sizeof(u32));
	channel->words.head += align_up(words * sizeof(u32), CACHE_LINE);
	if (context->ops->kick(channel->backend, &entry, 1))
		fault_note_loss(context);
}

static void start_channel(struct batch *batch)
{
	u64 shared = address_shared_window(), local = address_local_window();
	struct push *push = &batch->push;

	PUSH(push, COPY_SET_OBJECT, HOPPER_COPY_CLASS);
	if (batch->channel->engine == BACKEND_COMPUTE) {
		PUSH(push, COMPUTE_SET_OBJECT, HOPPER_COMPUTE_CLASS);
		PUSH(push, SHARED_WINDOW_HIGH, HIGH(shared), LOW(shared));
		PUSH(push, LOCAL_WINDOW_HIGH, HIGH(local), LOW(local));
		release(push, batch->channel->chain_semaphore.address, 0, 0);
	}
}

bool batch_begin(struct batch *batch, struct channel *channel)
{
	gpu_stream *stream = batch->stream;

	if (!channel_can_submit(channel) || !open_push(&batch->push, channel, BATCH_SIZE))
		return false;
	batch->channel = channel;
	batch->leased = !channel->shared;
	batch->value = batch->signalled = stream->submitted;
	batch->chain_length = 0;
	if (stream_completed(stream) == stream->submitted)
		stream->tail = TAIL_NONE;
	else if (channel != stream->channel)
		stream->tail = TAIL_ELSEWHERE;
	stream->channel = channel;
	if (!channel->started)
		start_channel(batch);
	batch->first_value = batch->value + 1;
	return true;
}

void batch_end(struct batch *batch)
{
	struct ticket ticket = { batch->stream, 0 };
	struct channel *channel = batch->channel;

	if (!channel)
		return;
	ticket.value = batch->value;
	if (batch->value >= batch->first_value) {
		signal(batch);
		kick(batch->stream, channel, &batch->push);
		channel_note_submission(channel, ticket);
		channel->started = true;
		if (batch->leased)
			channel->last = ticket;
		else
			batch->stream->tail = TAIL_ELSEWHERE;
	}
	batch->channel = NULL;
}

/* It has no ticket of its own: the channel's next submission covers its part of the ring. */
bool batch_alarm(gpu_stream *stream)
{
	struct ticket ticket = { stream, stream->submitted };
	struct channel *channel = stream->channel;
	struct push push;

	if (stream->alarm == ticket.value)
		return true;
	if (!channel || channel->last.stream != stream || channel->last.value != ticket.value ||
	    !open_push(&push, channel, ALARM_SIZE))
		return false;
	acquire_ticket(&push, ticket);
	PUSH(&push, NON_STALL_INTERRUPT, 0);
	kick(stream, channel, &push);
	stream->alarm = ticket.value;
	return true;
}
