/* SPDX-License-Identifier: MIT */
/*
 * A context has a few channels for each engine, opened as streams need them. A wait blocks its
 * whole channel, so a stream leases one for as long as it has work there. When all are taken,
 * streams use the engine's shared channel, which never gets a wait: only commands that are ready.
 *
 * The caller holds the context's lock.
 */
#ifndef LIBGPU_CORE_CHANNEL_H
#define LIBGPU_CORE_CHANNEL_H

#include <pthread.h>

#include "libgpu/core/command.h"
#include "libgpu/core/heap.h"

enum {
	CHANNELS_PER_ENGINE = 8,
	/* Each submission may be followed by one alarm. */
	MAX_SUBMISSIONS = BACKEND_RING_ENTRIES / 2 - 1,
	SLOT_SIZE = 1024,
	SLOTS = 2048,
};

/* Positions only rise. Everything from @tail up to @head may be in use. */
struct ring {
	struct block block;
	u64 size, head, tail;
};

/* A launch's QMD and constant bank 0 take one slot or more. */
struct slot {
	const struct loaded_kernel *kernel;
	const struct replay *replay;
	struct ticket ticket;
	u64 after; /* it cannot start until its stream is known to have got this far */
	bool primed; /* the parts that no launch changes are in place */
};

struct channel {
	struct backend_channel *backend;
	enum backend_engine engine;
	bool shared, started;
	u64 code_version, texture_version;
	u32 local_size;
	struct ticket last; /* the lease lasts until this */
	struct block chain_semaphore; /* in VRAM: counts the chains that lessees have finished */
	u64 chains;
	struct ring words, slots;
	u64 submitted, retired;
	struct submission {
		struct ticket ticket;
		u64 words_end, slots_end;
	} submissions[MAX_SUBMISSIONS];
	struct slot slot_table[]; /* for a compute channel */
};

struct opening {
	pthread_mutex_t lock; /* held by the thread that opens it */
	struct channel *channel;
	int error;
};

/*
 * Open a compute channel to lease, and the shared one, which cannot be opened later while it is
 * needed. Others are a matter of speed, so they are allowed to fail.
 */
gpu_status channels_open(gpu_context *context);

/*
 * There should be a compute channel for each stream, up to the limit. The device makes opening one
 * wait for running blocks, which may themselves be waiting for the stream, so it is put off while
 * there are any. It takes milliseconds, so the context's thread does it with the lock dropped, one
 * at a time. What is still missing when work comes is opened then.
 */
bool channels_are_short(const gpu_context *context);
/* False if it had nothing to do. */
bool channels_grow_unlocked(gpu_context *context);
/* Wait for the channel that is being opened, if any, and take it in. */
void channels_settle(gpu_context *context);

/* Once the group is closed. */
void channels_free(gpu_context *context);

/* NULL if all are taken. */
struct channel *channel_lease(gpu_stream *stream, enum backend_engine engine);
struct channel *channel_shared(gpu_context *context, enum backend_engine engine);

/* Make @size bytes at the ring's head free and contiguous, if finished work allows it. */
bool channel_make_room(struct channel *channel, struct ring *ring, u64 size);
bool channel_can_submit(struct channel *channel);
bool channel_is_idle(struct channel *channel);

/* What the rings hold so far is in use until @ticket. */
void channel_note_submission(struct channel *channel, struct ticket ticket);

static inline u64 ring_offset(const struct ring *ring)
{
	return ring->head & (ring->size - 1);
}

#endif
