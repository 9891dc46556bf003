// SPDX-License-Identifier: MIT
/* The host unit: semaphores and interrupts. Unless asked to, it waits for no other unit. */
#include "firmware/cpu/arena.h"
#include "firmware/cpu/channel.h"
#include "firmware/cpu/guard.h"

static void *semaphore_at(u64 address, u64 size)
{
	if (address % size)
		guard_raise(BACKEND_FAULT_MISALIGNED, address);
	return arena_range(address, size);
}

void semaphore_release(const struct release *release)
{
	if (release->timestamp) {
		struct hopper_semaphore *semaphore =
			semaphore_at(release->address, sizeof(*semaphore));

		semaphore->nanoseconds = now_ns();
		atomic_store_explicit((_Atomic u64 *)&semaphore->value,
				      release->wide ? release->payload : (u32)release->payload,
				      memory_order_release);
	} else if (release->wide) {
		atomic_store_explicit((_Atomic u64 *)semaphore_at(release->address, sizeof(u64)),
				      release->payload, memory_order_release);
	} else {
		atomic_store_explicit((_Atomic u32 *)semaphore_at(release->address, sizeof(u32)),
				      release->payload, memory_order_release);
	}
}

static bool has_reached(const struct release *wanted)
{
	if (wanted->wide)
		return *(_Atomic u64 *)semaphore_at(wanted->address, sizeof(u64)) >=
		       wanted->payload;
	return *(_Atomic u32 *)semaphore_at(wanted->address, sizeof(u32)) >= (u32)wanted->payload;
}

static bool execute_semaphore(struct channel *channel)
{
	u32 word = channel->regs[REG_SEM_EXECUTE];
	struct release semaphore = {
		.address = CHANNEL_PAIR(channel, SEM_ADDRESS),
		.payload = CHANNEL_PAIR(channel, SEM_PAYLOAD),
		.wide = HOPPER_GET(SEM_PAYLOAD_64, word),
		.timestamp = HOPPER_GET(SEM_TIMESTAMP, word),
	};

	if (semaphore.address >= HOPPER_LOW_LIMIT)
		guard_raise(BACKEND_FAULT_COMMAND, semaphore.address);
	if (HOPPER_GET(SEM_OPERATION, word) == HOPPER_SEM_ACQUIRE_GEQ) {
		bool reached = has_reached(&semaphore);

		channel->group->acquiring |= !reached;
		return reached;
	}
	command_require(HOPPER_GET(SEM_OPERATION, word) == HOPPER_SEM_RELEASE);
	if (HOPPER_GET(SEM_RELEASE_WFI, word) && (channel->grids || channel->copies))
		return false;
	semaphore_release(&semaphore);
	return true;
}

bool host_execute(struct channel *channel, enum channel_register method)
{
	if (method == REG_SEM_EXECUTE)
		return execute_semaphore(channel);
	if (method == REG_NON_STALL_INTERRUPT)
		group_interrupt(channel->group);
	return true;
}
