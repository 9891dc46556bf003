// SPDX-License-Identifier: MIT
#include "libgpu/core/channel.h"

#include <stdlib.h>

#include "libgpu/core/stream.h"

#define WORDS_SIZE (512 * KiB)

/* The one after these is the shared one. */
static const unsigned int leased_channels[BACKEND_ENGINES] = {
	[BACKEND_COMPUTE] = CHANNELS_PER_ENGINE - 1,
	[BACKEND_COPY_IN] = 3,
	[BACKEND_COPY_OUT] = 3,
};

static gpu_status ring_create(gpu_context *context, struct ring *ring, enum buffer_kind kind,
			      u64 size)
{
	ring->size = size;
	return heap_alloc(context, kind, size, &ring->block);
}

static void destroy(gpu_context *context, struct channel *channel)
{
	heap_free(context, &channel->words.block);
	heap_free(context, &channel->slots.block);
	heap_free(context, &channel->chain_semaphore);
	free(channel);
}

/* All but the device's side. */
static gpu_status prepare(gpu_context *context, enum backend_engine engine, unsigned int index,
			  struct channel **result)
{
	size_t slots = engine == BACKEND_COMPUTE ? SLOTS : 0;
	struct channel *channel = calloc(1, sizeof(*channel) + slots * sizeof(struct slot));
	gpu_status status;

	if (!channel)
		return status_no_memory();
	channel->engine = engine;
	channel->shared = index == leased_channels[engine];
	/* The GPU reads commands sooner from VRAM. */
	status = ring_create(context, &channel->words,
			     context_can(context, BACKEND_MAPS_VRAM) ? BUFFER_LOW_DEVICE :
								       BUFFER_LOW_HOST,
			     WORDS_SIZE);
	if (!status && slots)
		status =
			ring_create(context, &channel->slots, BUFFER_LOW_DEVICE, slots * SLOT_SIZE) ?:
				heap_alloc(context, BUFFER_LOW_DEVICE, sizeof(u64),
					   &channel->chain_semaphore);
	if (status)
		destroy(context, channel);
	else
		*result = channel;
	return status;
}

static gpu_status install(gpu_context *context, struct channel *channel, unsigned int index,
			  int error)
{
	if (error)
		destroy(context, channel);
	else
		context->channels[channel->engine][index] = channel;
	return status_from_errno(error);
}

static int open_on_device(gpu_context *context, struct channel *channel)
{
	return context->ops->channel_open(context->group, channel->engine, &channel->backend);
}

static gpu_status create(gpu_context *context, enum backend_engine engine, unsigned int index)
{
	struct channel *channel = NULL;

	channels_settle(context);
	return prepare(context, engine, index, &channel) ?:
		       install(context, channel, index, open_on_device(context, channel));
}

gpu_status channels_open(gpu_context *context)
{
	context->channels_refused = false;
	context->compute_channels = 1;
	return create(context, BACKEND_COMPUTE, 0) ?:
		       create(context, BACKEND_COMPUTE, leased_channels[BACKEND_COMPUTE]);
}

void channels_free(gpu_context *context)
{
	struct list *lists[] = { &context->streams, &context->spare_streams };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_for_each(gpu_stream, stream, lists[i], link)
			stream->channel = NULL;
	for (int engine = 0; engine < BACKEND_ENGINES; engine++) {
		for (int i = 0; i < CHANNELS_PER_ENGINE; i++) {
			if (context->channels[engine][i])
				destroy(context, context->channels[engine][i]);
			context->channels[engine][i] = NULL;
		}
	}
}

static struct channel *get(gpu_context *context, enum backend_engine engine, unsigned int index)
{
	if (!context->channels[engine][index] && !context->channels_refused)
		context->channels_refused = create(context, engine, index) != GPU_OK;
	return context->channels[engine][index];
}

bool channels_are_short(const gpu_context *context)
{
	return context->compute_channels <
		       min_u64(context->user_streams + 1, leased_channels[BACKEND_COMPUTE]) &&
	       !context->channels_refused;
}

static bool may_grow(gpu_context *context)
{
	struct channel **pool = context->channels[BACKEND_COMPUTE];

	if (!channels_are_short(context) || !context->group)
		return false;
	for (unsigned int i = 0; i < CHANNELS_PER_ENGINE; i++)
		if (pool[i] && !channel_is_idle(pool[i]))
			return false;
	return true;
}

void channels_settle(gpu_context *context)
{
	struct opening *opening = &context->opening;

	if (!opening->channel)
		return;
	pthread_mutex_lock(&opening->lock);
	if (install(context, opening->channel, context->compute_channels, opening->error))
		context->channels_refused = true;
	else
		context->compute_channels++;
	opening->channel = NULL;
	pthread_mutex_unlock(&opening->lock);
}

bool channels_grow_unlocked(gpu_context *context)
{
	struct opening *opening = &context->opening;

	if (!may_grow(context) ||
	    prepare(context, BACKEND_COMPUTE, context->compute_channels, &opening->channel))
		return false;
	pthread_mutex_lock(&opening->lock);
	context_unlock(context);
	opening->error = open_on_device(context, opening->channel);
	pthread_mutex_unlock(&opening->lock);
	context_lock(context);
	channels_settle(context);
	return true;
}

static void grow(gpu_context *context)
{
	channels_settle(context);
	while (may_grow(context) && get(context, BACKEND_COMPUTE, context->compute_channels))
		context->compute_channels++;
}

struct channel *channel_lease(gpu_stream *stream, enum backend_engine engine)
{
	struct channel **pool = stream->context->channels[engine], *vacant = NULL;
	unsigned int i;

	if (engine == BACKEND_COMPUTE)
		grow(stream->context);
	for (i = 0; i < leased_channels[engine] && pool[i]; i++) {
		if (pool[i]->last.stream == stream)
			return pool[i];
		if (!vacant && ticket_is_done(pool[i]->last))
			vacant = pool[i];
	}
	if (vacant || i == leased_channels[engine] || engine == BACKEND_COMPUTE)
		return vacant;
	return get(stream->context, engine, i);
}

struct channel *channel_shared(gpu_context *context, enum backend_engine engine)
{
	channels_settle(context);
	return get(context, engine, leased_channels[engine]) ?:
		       context->channels[BACKEND_COMPUTE][leased_channels[BACKEND_COMPUTE]];
}

static void retire(struct channel *channel)
{
	for (; channel->retired < channel->submitted; channel->retired++) {
		const struct submission *oldest =
			&channel->submissions[channel->retired % MAX_SUBMISSIONS];

		if (!ticket_is_done(oldest->ticket))
			break;
		channel->words.tail = oldest->words_end;
		channel->slots.tail = oldest->slots_end;
	}
}

bool channel_make_room(struct channel *channel, struct ring *ring, u64 size)
{
	u64 start = ring_offset(ring) + size > ring->size ? align_up(ring->head, ring->size) :
							    ring->head;

	if (start + size - ring->tail > ring->size)
		retire(channel);
	if (start + size - ring->tail > ring->size)
		return false;
	ring->head = start;
	return true;
}

bool channel_can_submit(struct channel *channel)
{
	if (channel->submitted - channel->retired == MAX_SUBMISSIONS)
		retire(channel);
	return channel->submitted - channel->retired < MAX_SUBMISSIONS;
}

bool channel_is_idle(struct channel *channel)
{
	retire(channel);
	return channel->retired == channel->submitted;
}

void channel_note_submission(struct channel *channel, struct ticket ticket)
{
	channel->submissions[channel->submitted++ % MAX_SUBMISSIONS] =
		(struct submission){ ticket, channel->words.head, channel->slots.head };
}
