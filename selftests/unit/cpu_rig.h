/* SPDX-License-Identifier: MIT */
/* A software GPU with one address space and some memory, driven through backend.h alone. */
#ifndef SELFTESTS_UNIT_CPU_RIG_H
#define SELFTESTS_UNIT_CPU_RIG_H

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/diag.h"
#include "selftests/harness.h"
#include "uapi/hopper_launch.h"

#define OK(call)                                           \
	do {                                               \
		if (call)                                  \
			FAIL("%s: %s", #call, diag_get()); \
	} while (0)

/* One object, bound low. Its parts: */
#define RIG_BASE BACKEND_RESERVED_LIMIT
#define RIG_SEMAPHORES RIG_BASE
#define RIG_COMMANDS (RIG_BASE + 4 * KiB)
#define RIG_DATA (RIG_BASE + 8 * MiB)
#define RIG_SIZE (64 * MiB)
#define RIG_UNBOUND (RIG_BASE + GiB)
#define RIG_WAIT_NS 60000000000

static struct {
	const struct backend *ops;
	struct backend_device *device;
	struct backend_space *space;
	struct backend_memory *memory;
	struct backend_group *group;
	u8 *cpu;
	u32 *start, *cursor; /* the commands that have not been kicked */
	u64 fences;
} rig;

static inline void *at(u64 address)
{
	return rig.cpu + (address - RIG_BASE);
}

static inline u64 semaphore(unsigned int index)
{
	return RIG_SEMAPHORES + index * sizeof(struct hopper_semaphore);
}

static inline u64 peek(u64 address)
{
	return __atomic_load_n((u64 *)at(address), __ATOMIC_ACQUIRE);
}

static inline void poke(u64 address, u64 value)
{
	__atomic_store_n((u64 *)at(address), value, __ATOMIC_RELEASE);
}

static inline void *reserve(u64 size)
{
	void *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

static inline void rig_open(void)
{
	rig.ops = backend_choose("cpu");
	CHECK(rig.ops);
	rig.cpu = reserve(RIG_SIZE);
	OK(rig.ops->open(0, &rig.device));
	OK(rig.ops->space_create(rig.device, &rig.space));
	OK(rig.ops->memory_alloc(rig.device, BACKEND_HOST, RIG_SIZE, rig.cpu, &rig.memory));
	OK(rig.ops->bind(rig.space, RIG_BASE, rig.memory, 0, RIG_SIZE, 0));
	OK(rig.ops->group_open(rig.space, &rig.group));
	rig.start = rig.cursor = at(RIG_COMMANDS);
}

static inline void rig_close(void)
{
	rig.ops->group_close(rig.group);
	OK(rig.ops->unbind(rig.space, RIG_BASE, rig.memory, RIG_SIZE));
	rig.ops->memory_free(rig.memory);
	rig.ops->space_destroy(rig.space);
	rig.ops->close(rig.device);
	munmap(rig.cpu, RIG_SIZE);
}

static inline u32 header(u32 mode, u32 method, u32 count)
{
	return HOPPER_PUT(HEADER_MODE, mode) | HOPPER_PUT(HEADER_COUNT, count) |
	       HOPPER_PUT(HEADER_SUBCHANNEL, HOPPER_METHOD_SUBCHANNEL(method)) |
	       HOPPER_PUT(HEADER_OFFSET_WORDS, HOPPER_METHOD_OFFSET(method) / 4);
}

static inline void push_words(u32 mode, u32 method, const void *words, u32 count)
{
	*rig.cursor++ = header(mode, method, count);
	memcpy(rig.cursor, words, count * sizeof(u32));
	rig.cursor += count;
}

#define PUSH(method, ...)                                                          \
	push_words(HOPPER_MODE_INCREMENT, HOPPER_##method, (u32[]){ __VA_ARGS__ }, \
		   ARRAY_SIZE(((u32[]){ __VA_ARGS__ })))
#define HIGH_LOW(value) (u32)((u64)(value) >> 32), (u32)(value)
#define LOW_HIGH(value) (u32)(value), (u32)((u64)(value) >> 32)

/* The entry for all that was pushed since the last one. */
static inline u64 cut(void)
{
	u64 entry = (RIG_BASE + ((u8 *)rig.start - rig.cpu)) |
		    HOPPER_PUT(ENTRY_WORDS, rig.cursor - rig.start);

	if ((u8 *)rig.cursor > (u8 *)at(RIG_DATA - MiB))
		rig.cursor = at(RIG_COMMANDS);
	rig.start = rig.cursor;
	return entry;
}

static inline void kick(struct backend_channel *channel)
{
	OK(rig.ops->kick(channel, (u64[]){ cut() }, 1));
}

static inline struct backend_channel *open_channel(struct backend_group *group,
						   enum backend_engine engine)
{
	struct backend_channel *channel;

	OK(rig.ops->channel_open(group, engine, &channel));
	if (engine == BACKEND_COMPUTE)
		PUSH(COMPUTE_SET_OBJECT, HOPPER_COMPUTE_CLASS);
	PUSH(COPY_SET_OBJECT, HOPPER_COPY_CLASS);
	kick(channel);
	return channel;
}

static inline struct backend_channel *rig_start(enum backend_engine engine)
{
	rig_open();
	return open_channel(rig.group, engine);
}

#define WFI HOPPER_PUT(SEM_RELEASE_WFI, 1)

static inline void push_release(u64 address, u64 value, u32 flags)
{
	PUSH(SEM_ADDRESS_LOW, LOW_HIGH(address), LOW_HIGH(value),
	     HOPPER_SEM_RELEASE | HOPPER_PUT(SEM_PAYLOAD_64, 1) | flags);
}

static inline void push_acquire(u64 address, u64 value)
{
	PUSH(SEM_ADDRESS_LOW, LOW_HIGH(address), LOW_HIGH(value),
	     HOPPER_SEM_ACQUIRE_GEQ | HOPPER_PUT(SEM_PAYLOAD_64, 1));
}

#define PITCHED                                            \
	(HOPPER_PUT(COPY_TRANSFER, HOPPER_COPY_IN_ORDER) | \
	 HOPPER_PUT(COPY_SOURCE_PITCH_LAYOUT, 1) | HOPPER_PUT(COPY_TARGET_PITCH_LAYOUT, 1))

static inline void push_copy(u64 to, u64 from, u32 size)
{
	PUSH(COPY_SOURCE_HIGH, HIGH_LOW(from), HIGH_LOW(to), 0, 0, size);
	PUSH(COPY_LAUNCH, PITCHED);
}

/* Returns false if the group faults first. */
static inline bool reaches(struct backend_group *group, u64 address, u64 value,
			   struct backend_fault *fault)
{
	u64 deadline = now_ns() + RIG_WAIT_NS;

	while (peek(address) < value) {
		if (rig.ops->group_fault(group, fault))
			return false;
		CHECK(now_ns() < deadline);
		usleep(20);
	}
	return true;
}

static inline void wait_for(u64 address, u64 value)
{
	struct backend_fault fault;

	if (!reaches(rig.group, address, value, &fault))
		FAIL("fault of kind %d at %#lx", fault.kind, fault.address);
}

/* Kick, wait until the channel is idle or has faulted, and return the fault if there is one. */
static inline struct backend_fault outcome(struct backend_channel *channel)
{
	struct backend_fault fault;

	push_release(semaphore(0), ++rig.fences, WFI);
	kick(channel);
	if (reaches(channel->group, semaphore(0), rig.fences, &fault))
		return (struct backend_fault){};
	return fault;
}

static inline void finish(struct backend_channel *channel)
{
	struct backend_fault fault = outcome(channel);

	if (fault.kind)
		FAIL("fault of kind %d at %#lx", fault.kind, fault.address);
}

#endif
