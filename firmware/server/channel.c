// SPDX-License-Identifier: MIT
/*
 * A guest's channel. Entries are copied from its ring to the backend's in batches, and each batch
 * ends in a trailer: a pushbuffer of the firmware's that releases the batch's number. That gives
 * the count of finished entries, and the room in the backend's ring. A time limit is for one entry,
 * so under it each entry is a batch.
 *
 * On the card, a channel that waits for its grids to end stalls all compute channels of its group,
 * so streams would not overlap. A compute channel's trailer waits only if there is a time limit to
 * keep. Otherwise, grids may still run when their batch counts as finished, unless the guest has
 * put its own wait for them in the channel, as libgpu does before later work and before it sleeps.
 *
 * The trailers are in the guest's address space, so its kernels can rewrite them and forge the
 * number. A rewritten trailer has no more rights than their own pushbuffers. A number is taken only
 * if it names a batch in flight, and no memory is ever freed because of one. So a forger can garble
 * its own channel's ring, its own statistics and its own time limit, and nothing else.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "firmware/server/device.h"
#include "libgpu/backend/protocol.h"
#include "uapi/hopper_methods.h"

/* A batch takes at least two of the backend's entries. */
#define MAX_BATCHES (BACKEND_RING_ENTRIES / 2)

#define ENTRY_ADDRESS_BITS (HOPPER_FIELD_MAX(HOPPER_ENTRY_ADDRESS) & ~UINT64_C(3))
#define ENTRY_WORDS_BITS HOPPER_PUT(ENTRY_WORDS, HOPPER_FIELD_MAX(HOPPER_ENTRY_WORDS))

struct trailer {
	u32 header;
	u32 address_low, address_high, payload_low, payload_high, execute;
};

/* What the GPU sees. */
struct trailers {
	u64 released;
	struct trailer slots[MAX_BATCHES];
} __attribute__((aligned(BACKEND_HOST_PAGE)));

static_assert(sizeof(struct trailers) * DEVICE_MAX_CHANNELS * HEDDLE_PCI_MAX_GROUPS <=
		      BACKEND_RESERVED_LIMIT - BACKEND_FIRMWARE_BASE,
	      "every channel's trailers have addresses of their own");

struct channel {
	struct backend_channel *backend;
	struct dma_window ring;
	struct backend_memory *memory;
	struct trailers *trailers;
	u64 address; /* of the trailers */
	bool waits_for_idle;
	u64 batch_limit; /* in entries */

	u64 get, finished; /* entries */
	u64 batches, finished_batches;
	u64 batch_end[MAX_BATCHES]; /* @get after batch n, at n % MAX_BATCHES */
	u64 progress_at, counted_at, busy_ns;
};

int channel_create(struct device *device, struct group *group, const struct command *command)
{
	const u64 size = sizeof(struct trailers);
	struct channel *channel = calloc(1, sizeof(*channel));
	struct backend_space *space = group->space->backend;
	int error;

	if (!channel)
		return -ENOMEM;
	channel->address = BACKEND_FIRMWARE_BASE +
			   (group->id * DEVICE_MAX_CHANNELS + command->is.channel) * size;
	error = dma_window_open(&device->dma, command->is.address, sizeof(struct heddle_pci_ring),
				&channel->ring);
	if (error)
		goto free;
	channel->trailers = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (channel->trailers == MAP_FAILED) {
		error = -ENOMEM;
		goto close_ring;
	}
	error = device->ops->memory_alloc(device->gpu, BACKEND_HOST, size, channel->trailers,
					  &channel->memory);
	if (error)
		goto unmap;
	error = device->ops->bind(space, channel->address, channel->memory, 0, size, 0);
	if (error)
		goto free_memory;
	/* Last, since only closing the group undoes it. */
	error = device->ops->channel_open(group->backend, (enum backend_engine)command->is.engine,
					  &channel->backend);
	if (error)
		goto unbind;
	channel->waits_for_idle = group->timeout_ns || command->is.engine != HEDDLE_ENGINE_COMPUTE;
	channel->batch_limit = group->timeout_ns ? 1 : BACKEND_RING_ENTRIES;
	group->channels[command->is.channel] = channel;
	return 0;

unbind:
	device->ops->unbind(space, channel->address, channel->memory, size);
free_memory:
	device->ops->memory_free(channel->memory);
unmap:
	munmap(channel->trailers, size);
close_ring:
	dma_window_close(&device->dma, &channel->ring);
free:
	free(channel);
	return error;
}

void channel_destroy(struct device *device, struct group *group, struct channel *channel)
{
	device->ops->unbind(group->space->backend, channel->address, channel->memory,
			    sizeof(struct trailers));
	device->ops->memory_free(channel->memory);
	munmap(channel->trailers, sizeof(struct trailers));
	dma_window_close(&device->dma, &channel->ring);
	free(channel);
}

/* Account for the time and the batches that have passed. The channel has some in flight. */
static void retire(struct channel *channel, u64 now, struct channel_status *status)
{
	struct heddle_pci_ring *ring = channel->ring.cpu;
	u64 released = guest_read(channel->trailers->released);

	channel->busy_ns += now - channel->counted_at;
	channel->counted_at = now;
	guest_write(ring->busy_ns, channel->busy_ns);
	if (released <= channel->finished_batches || released > channel->batches)
		return;
	channel->finished_batches = released;
	channel->finished = channel->batch_end[released % MAX_BATCHES];
	channel->progress_at = now;
	guest_write(ring->finished, channel->finished);
	status->moved = true;
	status->drained |= released == channel->batches;
}

/* Close a batch, and give the entry for its trailer. */
static u64 end_batch(struct channel *channel)
{
	u64 batch = ++channel->batches, slot = batch % MAX_BATCHES;

	channel->batch_end[slot] = channel->get;
	channel->trailers->slots[slot] = (struct trailer){
		.header = HOPPER_PUT(HEADER_MODE, HOPPER_MODE_INCREMENT) |
			  HOPPER_PUT(HEADER_COUNT, sizeof(struct trailer) / sizeof(u32) - 1) |
			  HOPPER_PUT(HEADER_OFFSET_WORDS, HOPPER_SEM_ADDRESS_LOW / sizeof(u32)),
		.address_low = channel->address,
		.address_high = channel->address >> 32,
		.payload_low = batch,
		.payload_high = batch >> 32,
		.execute = HOPPER_PUT(SEM_OPERATION, HOPPER_SEM_RELEASE) |
			   HOPPER_PUT(SEM_RELEASE_WFI, channel->waits_for_idle) |
			   HOPPER_PUT(SEM_PAYLOAD_64, 1),
	};
	return (channel->address + offsetof(struct trailers, slots[slot])) |
	       HOPPER_PUT(ENTRY_WORDS, sizeof(struct trailer) / sizeof(u32));
}

/* The other bits, and an entry of no words, are orders to the GPU's host unit. */
static bool is_plain(u64 entry)
{
	return entry & ENTRY_WORDS_BITS && !(entry & ~(ENTRY_ADDRESS_BITS | ENTRY_WORDS_BITS));
}

static enum heddle_fault_kind fetch(struct device *device, struct channel *channel, u64 now,
				    struct channel_status *status)
{
	struct heddle_pci_ring *ring = channel->ring.cpu;
	u64 used = channel->get - channel->finished + channel->batches - channel->finished_batches;
	u64 count = guest_read(ring->put) - channel->get;
	u64 entries[BACKEND_RING_ENTRIES];

	if (count > HEDDLE_RING_ENTRIES)
		return HEDDLE_FAULT_COMMAND;
	if (!count || used + 2 > BACKEND_RING_ENTRIES)
		return HEDDLE_FAULT_NONE;
	count = min_u64(min_u64(count, channel->batch_limit), BACKEND_RING_ENTRIES - used - 1);
	for (u64 i = 0; i < count; i++) {
		entries[i] = guest_read(ring->entries[(channel->get + i) % HEDDLE_RING_ENTRIES]);
		if (!is_plain(entries[i]))
			return HEDDLE_FAULT_COMMAND;
	}

	if (!used)
		channel->progress_at = channel->counted_at = now;
	channel->get += count;
	guest_write(ring->get, channel->get);
	entries[count] = end_batch(channel);
	device->counts.entries += count;
	status->moved = true;
	return device->ops->kick(channel->backend, entries, count + 1) ? HEDDLE_FAULT_LOST :
									 HEDDLE_FAULT_NONE;
}

enum heddle_fault_kind channel_serve(struct device *device, struct channel *channel, u64 now,
				     struct channel_status *status)
{
	enum heddle_fault_kind kind;

	if (channel->finished != channel->get)
		retire(channel, now, status);
	kind = fetch(device, channel, now, status);
	if (channel->finished != channel->get) {
		status->busy = true;
		status->stalled_ns = max_u64(status->stalled_ns, now - channel->progress_at);
	}
	return kind;
}
