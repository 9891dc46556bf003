// SPDX-License-Identifier: MIT
#include "libgpu/core/replay.h"

#include <stdlib.h>

#include "libgpu/core/capture.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/kernel.h"

/* A kernel's part of the chain. */
struct link {
	struct hopper_qmd qmd;
	u8 bank[LAUNCH_DATA_OFFSET];
	u8 data[];
};

/*
 * A QMD's size of local memory must be the channel's, which may grow. A trace needs new timestamps
 * for each run, and a capture needs to see the QMDs. A cooperative grid waits for its turn.
 */
bool replay_can_hold(const struct launch *launch)
{
	return !kernel_uses_local(launch->kernel) && !tracing && !capturing &&
	       !(launch->shape.flags & GPU_LAUNCH_COOPERATIVE);
}

static u64 link_size(const struct work *work)
{
	return align_up(sizeof(struct link) + work->data_size, HOPPER_QMD_ALIGN);
}

/* @to may be write-combined, so each part is put together elsewhere, and written once. */
static void write_chain(gpu_stream *stream, struct replay *replay,
			const struct work *const *launches, char *to)
{
	u64 address = replay->qmds.address;

	for (u32 i = 0; i < replay->count; i++) {
		const struct work *work = launches[i];
		struct link *link = (struct link *)(to + (address - replay->qmds.address));
		struct hopper_bank0 bank;
		struct hopper_qmd qmd;

		replay->kernels[i] = work->launch.kernel;
		replay->last_qmd = address;
		chain_describe(stream, &work->launch, address + offsetof(struct link, bank), &qmd,
			       &bank);
		address += link_size(work);
		chain_link(&qmd, address, replay->progress.address, i + 1);
		link->qmd = qmd;
		memcpy(link->bank, &bank, sizeof(link->bank));
		memcpy(link->data, work->data, work->data_size);
	}
	device_write_barrier();
}

static gpu_status upload(gpu_stream *stream, struct replay *replay,
			 const struct work *const *launches, u64 size)
{
	gpu_context *context = stream->context;
	struct block staging;
	gpu_status status;

	if (replay->qmds.cpu) {
		write_chain(stream, replay, launches, replay->qmds.cpu);
		return GPU_OK;
	}
	status = heap_alloc(context, BUFFER_HOST, size, &staging);
	if (status)
		return status;
	write_chain(stream, replay, launches, staging.cpu);
	status = copy_record(
		stream, (struct place){ context, replay->qmds.buffer, replay->qmds.address, NULL },
		(struct place){ context, staging.buffer, staging.address, staging.cpu }, size,
		false);
	garbage_add_block(context, stream, &staging);
	return status;
}

static void release(gpu_context *context, void *data)
{
	struct replay *replay = data;

	heap_free(context, &replay->qmds);
	heap_free(context, &replay->progress);
	free(replay);
}

struct replay *replay_create(gpu_stream *stream, const struct work *const *launches, u32 count)
{
	struct replay *replay = calloc(1, sizeof(*replay) + count * sizeof(void *));
	gpu_context *context = stream->context;
	u64 size = 0;

	if (!replay)
		return NULL;
	replay->count = count;
	for (u32 i = 0; i < count; i++)
		size += link_size(launches[i]);
	if (heap_alloc(context, BUFFER_LOW_DEVICE, size, &replay->qmds) ||
	    heap_alloc(context, BUFFER_LOW_HOST, sizeof(u64), &replay->progress) ||
	    upload(stream, replay, launches, size)) {
		release(context, replay);
		return NULL;
	}
	return replay;
}

void replay_destroy(gpu_context *context, struct replay *replay)
{
	garbage_add(context, release, replay);
}

u64 replay_link(struct batch *batch, const struct replay *replay, u64 address)
{
	u64 field = replay->last_qmd + HOPPER_FIELD_LOW(HOPPER_QMD_DEPENDENT_SHIFTED8) / 8;

	batch_order(batch, TAIL_UPLOAD);
	batch_upload(batch, field, &(u32){ address >> 8 }, sizeof(u32));
	batch_upload(batch, replay->progress.address, &(u64){ 0 }, sizeof(u64));
	return replay->qmds.address;
}

const struct loaded_kernel *replay_running(const struct replay *replay)
{
	u64 finished = *(volatile u64 *)replay->progress.cpu;

	return finished < replay->count ? replay->kernels[finished] : NULL;
}
