// SPDX-License-Identifier: MIT
/*
 * One core copies memory at a fraction of the bus's speed, so a large copy is cut into chunks that
 * several threads take in turn. Each has two pinned buffers, and fills or empties one while the
 * copy engine works on the other. They all record on the caller's stream, in any order.
 */
#include "libgpu/core/staging.h"

#include <emmintrin.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include "libgpu/core/copy.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/wait.h"

enum {
	MAX_THREADS = 12,
	BYTES_PER_THREAD = 1 * MiB,
	MIN_CHUNK = 128 * KiB,
	MAX_CHUNK = 2 * MiB,
	CHUNKS_PER_THREAD = 4,
	BURST = 16, /* vectors */
};

struct transfer {
	gpu_stream *stream;
	struct place device;
	char *host;
	size_t size, chunk;
	enum staging_direction direction;
	bool streaming;
	trace_ref caller;
	atomic_size_t next;
	_Atomic gpu_status status;
	char message[256]; /* written by the thread that sets the status */
	sem_t helper_done;
};

struct helper {
	struct job job;
	struct transfer *transfer;
};

struct stage {
	struct block block;
	struct ticket ticket; /* of the copy engine's part, while that is under way */
	size_t offset, length;
};

/*
 * A copy that is large enough for several threads would only evict other data from the caches,
 * and ordinary stores have to read each line before they write it.
 */
static void move(const struct transfer *transfer, char *to, const char *from, size_t size)
{
	size_t done = transfer->streaming ? min_u64(-(u64)to % CACHE_LINE, size) : size;

	copy_bytes(to, from, done);
	/* Loads go first, since they stall behind such a store to the same place in any page. */
	for (__m128i lines[BURST]; size - done >= sizeof(lines); done += sizeof(lines)) {
#pragma GCC unroll BURST
		for (int i = 0; i < BURST; i++)
			lines[i] = _mm_loadu_si128((__m128i *)(from + done) + i);
#pragma GCC unroll BURST
		for (int i = 0; i < BURST; i++)
			_mm_stream_si128((__m128i *)(to + done) + i, lines[i]);
	}
	memcpy(to + done, from + done, size - done);
	device_write_barrier();
}

static gpu_status finish(struct transfer *transfer, struct stage *stage)
{
	gpu_status status;

	if (!stage->ticket.stream)
		return GPU_OK;
	context_lock(transfer->stream->context);
	status = wait_and_unlock(stage->ticket, WAIT_SPIN);
	stage->ticket.stream = NULL;
	if (!status && transfer->direction == STAGING_TO_HOST)
		move(transfer, transfer->host + stage->offset, stage->block.cpu, stage->length);
	return status;
}

gpu_status staging_get_block(gpu_stream *stream, size_t size, struct block *block)
{
	gpu_status status = stream_enter(stream);

	if (status)
		return status;
	garbage_collect_stream(stream);
	status = heap_alloc(stream->context, BUFFER_HOST, size, block);
	context_unlock(stream->context);
	return status;
}

/* A thread's first chunk has waited for the stream's earlier copies, so its others need not. */
static gpu_status start(struct transfer *transfer, struct stage *stage, size_t offset, bool again)
{
	struct place device = place_at(transfer->device, offset), pinned;
	bool to_device = transfer->direction == STAGING_TO_DEVICE;
	gpu_stream *stream = transfer->stream;
	gpu_status status = stage->block.buffer ?
				    GPU_OK :
				    staging_get_block(stream, transfer->chunk, &stage->block);

	if (status)
		return status;
	pinned = (struct place){ stream->context, stage->block.buffer, stage->block.address,
				 stage->block.cpu };
	stage->offset = offset;
	stage->length = min_u64(transfer->size - offset, transfer->chunk);
	if (to_device)
		move(transfer, pinned.cpu, transfer->host + offset, stage->length);
	status = stream_enter(stream);
	if (status)
		return status;
	status = copy_record(stream, to_device ? device : pinned, to_device ? pinned : device,
			     stage->length, again);
	stage->ticket = stream_ticket(stream);
	return stream_leave(stream, status);
}

static void take_chunks(struct transfer *transfer)
{
	gpu_context *context = transfer->stream->context;
	gpu_status status = GPU_OK, none = GPU_OK;
	struct stage stages[2] = { 0 };
	unsigned int turn = 0;

	for (; !status && !transfer->status; turn ^= 1) {
		size_t offset = atomic_fetch_add(&transfer->next, transfer->chunk);

		if (offset >= transfer->size)
			break;
		status = finish(transfer, &stages[turn]) ?:
				 start(transfer, &stages[turn], offset, stages[turn ^ 1].length);
	}
	if (!status && transfer->direction == STAGING_TO_HOST)
		status = finish(transfer, &stages[turn]) ?: finish(transfer, &stages[turn ^ 1]);
	if (status && atomic_compare_exchange_strong(&transfer->status, &none, status))
		snprintf(transfer->message, sizeof(transfer->message), "%s", diag_get());

	context_lock(context);
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		garbage_add_block(context, transfer->stream, &stages[i].block);
	context_unlock(context);
}

static void help(struct job *job)
{
	struct transfer *transfer = container_of(job, struct helper, job)->transfer;

	trace_set_caller(transfer->caller);
	take_chunks(transfer);
	sem_post(&transfer->helper_done);
}

static unsigned int threads_for(size_t size)
{
	cpu_set_t cpus;

	if (size < 2 * BYTES_PER_THREAD || sched_getaffinity(0, sizeof(cpus), &cpus))
		return 1;
	return min_u64(min_u64(size / BYTES_PER_THREAD, MAX_THREADS), CPU_COUNT(&cpus));
}

gpu_status staging_copy(gpu_stream *stream, struct place device, const void *host, size_t size,
			enum staging_direction direction)
{
	unsigned int threads = threads_for(size), helping = 0;
	size_t chunk = align_up(size / threads / CHUNKS_PER_THREAD, MIN_CHUNK);
	struct transfer transfer = {
		.stream = stream,
		.device = device,
		.host = (char *)host,
		.size = size,
		.chunk = min_u64(size, min_u64(chunk ?: MIN_CHUNK, MAX_CHUNK)),
		.direction = direction,
		.caller = trace_caller(),
		.streaming = threads > 1,
	};
	struct helper helpers[MAX_THREADS - 1];
	unsigned int faults = stream->context->faults;
	gpu_status status = context_may_wait();

	if (status)
		return status;
	sem_init(&transfer.helper_done, 0, 0);
	for (; helping < threads - 1; helping++) {
		helpers[helping] = (struct helper){ .job.run = help, .transfer = &transfer };
		if (!workers_submit(&helpers[helping].job))
			break;
	}
	take_chunks(&transfer);
	while (helping--)
		if (!workers_cancel(&helpers[helping].job))
			while (sem_wait(&transfer.helper_done))
				;
	sem_destroy(&transfer.helper_done);
	status = transfer.status ? diag(transfer.status, "%s", transfer.message) : GPU_OK;
	return context_status_since(stream->context, faults) ?: status;
}
