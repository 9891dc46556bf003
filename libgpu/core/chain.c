// SPDX-License-Identifier: MIT
/*
 * Launches that follow each other become a chain of QMDs, each of which schedules the next. The
 * pushbuffer starts only the first, and only the last signals. A memory barrier at the end of
 * each grid, and an invalidation at the start of the next, pass its writes on.
 */
#include "libgpu/core/address.h"
#include "libgpu/core/batch.h"
#include "libgpu/core/capture.h"
#include "libgpu/core/gang.h"
#include "libgpu/core/local.h"
#include "libgpu/core/replay.h"

enum {
	BANK_OFFSET = sizeof(struct hopper_qmd),
	/* No launch changes the rest of the QMD, or bank 0 between its head and the data,
	 * except for a kernel with __constant__ variables, for textures, and for gang.c. */
	QMD_HEAD = 256,
	BANK_HEAD = 64,
};

/* Write to the slots: directly if the CPU can, and otherwise through the pushbuffer. */
static void put(struct batch *batch, u64 offset, const void *from, size_t size)
{
	const struct block *slots = &batch->channel->slots.block;

	if (capturing && slots->cpu)
		capture(batch->stream, CAPTURE_WRITE, slots->address + offset, from, size);
	if (slots->cpu)
		memcpy(slots->cpu + offset, from, size);
	else
		batch_upload(batch, slots->address + offset, from, size);
}

static void put_last_qmd(struct batch *batch)
{
	if (batch->last_primed)
		put(batch, batch->last_slot, &batch->last_qmd, QMD_HEAD);
	else
		put(batch, batch->last_slot, &batch->last_qmd, sizeof(batch->last_qmd));
}

static void describe_bank(gpu_context *context, const struct launch *launch, u64 address,
			  struct hopper_bank0 *bank, bool primed)
{
	const gpu_shape *shape = &launch->shape;

	if (primed) {
		memset(bank, 0, BANK_HEAD);
	} else {
		memset(bank, 0, sizeof(*bank));
		bank->sm_id_limit = context->device->info.sm_count;
		bank->reserved_shared = HOPPER_SHARED_RESERVED;
		bank->cluster_blocks = 1;
		bank->constants_address = launch->kernel->facts->banks[HOPPER_USER_BANK].address;
		bank->texture_facts = bank->surface_facts = context->textures.facts_address;
		bank->params_address = address + sizeof(*bank);
	}
	memcpy(bank->block, shape->block, sizeof(bank->block));
	memcpy(bank->grid, shape->grid, sizeof(bank->grid));
	bank->shared_window = address_shared_window();
	bank->local_window = address_local_window();
	bank->stack_pointer = HOPPER_WINDOW_SIZE - HOPPER_STACK_RESERVED;
	bank->dynamic_shared = shape->dynamic_shared;
	bank->grid_id = ++context->launches;
}

static void put_bank(struct batch *batch, const struct command *command, u64 address)
{
	u64 offset = batch->last_slot + BANK_OFFSET;
	u64 constants = command->launch.kernel->facts->banks[HOPPER_USER_BANK].address;
	bool gang = gang_applies(command->launch.kernel, &command->launch.shape);
	bool primed = batch->last_primed && !constants && !gang &&
		      !batch->stream->context->textures.facts_address;
	struct hopper_bank0 bank;

	describe_bank(batch->stream->context, &command->launch, address, &bank, primed);
	if (gang) {
		gang_describe(&command->launch, address, &batch->last_qmd, &bank);
		batch->channel->slot_table[batch->last_slot / SLOT_SIZE].primed = false;
		batch->last_primed = false;
	}
	if (primed)
		put(batch, offset, &bank, BANK_HEAD);
	else
		put(batch, offset, &bank, LAUNCH_DATA_OFFSET);
	put(batch, offset + LAUNCH_DATA_OFFSET, command->data, command->launch.kernel->data_size);
}

static void describe_grid(struct hopper_qmd *qmd, const gpu_stream *stream,
			  const struct launch *launch, u64 bank)
{
	const struct loaded_kernel *kernel = launch->kernel;
	const gpu_shape *shape = &launch->shape;

	*qmd = kernel->qmd;
	QMD_SET(qmd, GROUP_ID, HOPPER_QMD_LAST_GROUP - stream->priority);
	QMD_SET(qmd, GRID_X, shape->grid[0]);
	QMD_SET(qmd, GRID_Y, shape->grid[1]);
	QMD_SET(qmd, GRID_Z, shape->grid[2]);
	QMD_SET(qmd, BLOCK_X, shape->block[0]);
	QMD_SET(qmd, BLOCK_Y, shape->block[1]);
	QMD_SET(qmd, BLOCK_Z, shape->block[2]);
	QMD_SET(qmd, SHARED_SIZE, kernel_block_shared(kernel, shape->dynamic_shared));
	QMD_SET(qmd, CARVEOUT_MIN, launch->carveout_min);
	QMD_SET(qmd, CARVEOUT_TARGET, launch->carveout_target);
	QMD_SET(qmd, BANK_ADDRESS_SHIFTED6, bank >> 6);
}

void chain_describe(gpu_stream *stream, const struct launch *launch, u64 address,
		    struct hopper_qmd *qmd, struct hopper_bank0 *bank)
{
	describe_grid(qmd, stream, launch, address);
	describe_bank(stream->context, launch, address, bank, false);
	if (gang_applies(launch->kernel, &launch->shape))
		gang_describe(launch, address, qmd, bank);
}

/* The channel's grids all use its one setting, so that changes only while it has none. */
static bool update_local_memory(struct batch *batch)
{
	gpu_context *context = batch->stream->context;
	u64 address = context->local_memory.address, size = local_tpc_size(context->local_size);

	if (batch->channel->local_size == context->local_size)
		return true;
	if (batch->value >= batch->first_value || !channel_is_idle(batch->channel))
		return false;
	PUSH(&batch->push, LOCAL_ADDRESS_HIGH, HIGH(address), LOW(address));
	PUSH(&batch->push, LOCAL_TPC_SIZE_HIGH, HIGH(size), LOW(size), LOCAL_ALL_SMS);
	batch->channel->local_size = context->local_size;
	return true;
}

static void set_release(struct hopper_qmd *qmd, int index, u64 address, u64 value)
{
	QMD_SET_AT(qmd, RELEASE_ENABLE, index, 1);
	QMD_SET_AT(qmd, RELEASE_FORMAT, index, HOPPER_QMD_RELEASE_TWO_WORDS);
	QMD_SET_AT(qmd, RELEASE_PAYLOAD_64, index, 1);
	QMD_SET_AT(qmd, RELEASE_ADDRESS, index, address);
	QMD_SET_AT(qmd, RELEASE_PAYLOAD, index, value);
}

void chain_link(struct hopper_qmd *qmd, u64 next, u64 progress, u64 value)
{
	QMD_SET(qmd, DEPENDENT_ENABLE, 1);
	QMD_SET(qmd, DEPENDENT_ACTION, HOPPER_QMD_SCHEDULE);
	QMD_SET(qmd, DEPENDENT_PREFETCH, 1);
	QMD_SET(qmd, DEPENDENT_SHIFTED8, next >> 8);
	set_release(qmd, 1, progress, value);
}

/* The QMD's last release is left for the trace. */
static void observe(struct batch *batch, const struct command *command)
{
	const struct program_kernel *facts = command->launch.kernel->facts;
	struct trace_span span = { 0 };

	if (capturing)
		capture(batch->stream, CAPTURE_NAME, facts->address, facts->name,
			strlen(facts->name));
	if (tracing)
		span = trace_gpu_work(batch->stream, command, batch->chain_length > 1);
	if (span.start)
		batch->chain_stamp = span.start;
	if (span.end) {
		set_release(&batch->last_qmd, HOPPER_QMD_RELEASES - 1, span.end, batch->value + 1);
		QMD_SET_AT(&batch->last_qmd, RELEASE_FORMAT, HOPPER_QMD_RELEASES - 1,
			   HOPPER_QMD_RELEASE_TIMESTAMP);
	}
}

bool chain_add(struct batch *batch, const struct command *command)
{
	const struct loaded_kernel *kernel = command->launch.kernel;
	const struct replay *replay = command->launch.replay;
	u64 size = align_up(BANK_OFFSET + LAUNCH_DATA_OFFSET + kernel->data_size, SLOT_SIZE);
	struct channel *channel = batch->channel;
	struct slot *slot;
	u64 offset, address;

	if (!channel_make_room(channel, &channel->slots, size) ||
	    (kernel_uses_local(kernel) && !update_local_memory(batch)))
		return false;
	offset = ring_offset(&channel->slots);
	address = channel->slots.block.address + offset;
	channel->slots.head += size;

	if (batch->chain_length++) {
		chain_link(&batch->last_qmd, address,
			   batch->stream->semaphore.address +
				   offsetof(struct stream_signals, progress),
			   batch->value);
		put_last_qmd(batch);
	} else {
		batch->chain_head = replay ? replay_link(batch, replay, address) : address;
		batch->chain_stamp = 0;
	}

	slot = &channel->slot_table[offset / SLOT_SIZE];
	batch->last_slot = offset;
	batch->last_primed = slot->primed;
	*slot = (struct slot){ kernel,
			       replay,
			       { batch->stream, batch->value + 1 },
			       batch->chain_length > 1 ? batch->value : batch->signalled,
			       true };
	for (u64 i = 1; i < size / SLOT_SIZE; i++)
		slot[i] = (struct slot){ 0 };

	describe_grid(&batch->last_qmd, batch->stream, &command->launch, address + BANK_OFFSET);
	if (kernel_uses_local(kernel))
		QMD_SET(&batch->last_qmd, LOCAL_SIZE, channel->local_size);
	put_bank(batch, command, address + BANK_OFFSET);
	if (tracing || capturing)
		observe(batch, command);
	return true;
}

void chain_end(struct batch *batch)
{
	struct channel *channel = batch->channel;
	gpu_stream *stream = batch->stream;

	if (!batch->chain_length)
		return;
	batch_order(batch, TAIL_GRID);
	set_release(&batch->last_qmd, 0, stream->semaphore.address, batch->value);
	/* It takes a round trip over the bus, so it is left out if kernels can reach only VRAM. */
	if (stream->context->host_allocations)
		QMD_SET(&batch->last_qmd, MEMBAR, HOPPER_QMD_MEMBAR_SYSTEM);
	if (batch->leased)
		set_release(&batch->last_qmd, 1, channel->chain_semaphore.address,
			    ++channel->chains);
	put_last_qmd(batch);

	if (channel->code_version != stream->context->code_version) {
		PUSH(&batch->push, INVALIDATE_CACHES,
		     FIELD(INVALIDATE_INSTRUCTIONS, 1) | FIELD(INVALIDATE_DATA, 1) |
			     FIELD(INVALIDATE_CONSTANTS, 1));
		channel->code_version = stream->context->code_version;
	}
	if (channel->texture_version != stream->context->textures.version)
		textures_push(&stream->context->textures, &batch->push, &channel->texture_version);
	if (batch->chain_stamp)
		batch_stamp(batch, batch->chain_stamp);
	PUSH(&batch->push, PCAS_ADDRESS_SHIFTED8, batch->chain_head >> 8);
	PUSH(&batch->push, PCAS_SIGNAL, FIELD(PCAS_ACTION, HOPPER_PCAS_FETCH_AND_SCHEDULE));
	batch->signalled = batch->value;
	batch->chain_length = 0;
}
