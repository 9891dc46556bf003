// SPDX-License-Identifier: MIT
/* The software GPU's command processor: what each method does, and what it refuses. */
#include <poll.h>
#include <stdlib.h>

#include "selftests/unit/cpu_rig.h"

static void randomize(u64 address, u64 size, u64 seed)
{
	for (u64 i = 0; i < size; i += sizeof(u64))
		*(u64 *)at(address + i) = test_random(&seed);
}

TEST(releases_have_a_width_and_a_time)
{
	struct backend_channel *channel = rig_start(BACKEND_COMPUTE);
	u64 before = now_ns();

	memset(at(semaphore(1)), 0xff, 3 * sizeof(struct hopper_semaphore));
	PUSH(SEM_ADDRESS_LOW, LOW_HIGH(semaphore(1)), 7, 9, HOPPER_SEM_RELEASE);
	push_release(semaphore(2), 0x123456789, 0);
	push_release(semaphore(3), 5, HOPPER_PUT(SEM_TIMESTAMP, 1));
	finish(channel);
	CHECK_EQ(peek(semaphore(1)), 0xffffffff00000007);
	CHECK_EQ(peek(semaphore(2)), 0x123456789);
	CHECK_EQ(peek(semaphore(2) + 8), -1);
	CHECK_EQ(peek(semaphore(3)), 5);
	CHECK(peek(semaphore(3) + 8) >= before && peek(semaphore(3) + 8) <= now_ns());
}

TEST(an_acquire_blocks_only_its_channel)
{
	struct backend_channel *waiter = rig_start(BACKEND_COMPUTE);
	struct backend_channel *other = open_channel(rig.group, BACKEND_COPY_IN);

	push_acquire(semaphore(1), 1ull << 32);
	push_release(semaphore(2), 1, 0);
	push_acquire(semaphore(3), 1);
	push_release(semaphore(2), 2, 0);
	kick(waiter);
	push_release(semaphore(1), UINT32_MAX, 0);
	finish(other);
	finish(other);
	CHECK_EQ(peek(semaphore(2)), 0);
	push_release(semaphore(1), 1ull << 32, 0);
	kick(other);
	wait_for(semaphore(2), 1);

	/* The host can signal too, with no kick, after the device has gone to sleep. */
	usleep(20000);
	CHECK_EQ(peek(semaphore(2)), 1);
	poke(semaphore(3), 1);
	wait_for(semaphore(2), 2);
}

TEST(an_interrupt_follows_each_arming)
{
	struct backend_channel *channel = rig_start(BACKEND_COMPUTE);
	struct pollfd event = { .events = POLLIN };

	for (int i = 1; i <= 100; i++) {
		OK(rig.ops->group_arm(rig.group, &event.fd));
		CHECK_EQ(poll(&event, 1, 0), 0);
		push_release(semaphore(1), i, 0);
		PUSH(NON_STALL_INTERRUPT, 0);
		kick(channel);
		CHECK_EQ(poll(&event, 1, 60000), 1);
		CHECK_EQ(peek(semaphore(1)), i);
	}
}

TEST(no_kick_is_lost_as_the_ring_wraps_and_the_device_dozes)
{
	struct backend_channel *channel = rig_start(BACKEND_COMPUTE);
	u64 seed = 1, value = 0;

	for (int round = 0; round < 300; round++) {
		u64 count = round % 50 ? 1 : BACKEND_RING_ENTRIES - 1;

		while (count--) {
			push_release(semaphore(1), ++value, 0);
			kick(channel);
		}
		wait_for(semaphore(1), value);
		for (u64 end = now_ns() + test_random(&seed) % 150000; now_ns() < end;)
			;
	}
}

TEST(an_upload_may_span_entries_and_end_within_a_word)
{
	struct backend_channel *channel = rig_start(BACKEND_COMPUTE);

	memset(at(RIG_DATA), '.', 16);
	PUSH(UPLOAD_LINE_LENGTH, 10, 1, HIGH_LOW(RIG_DATA + 1));
	*rig.cursor++ = header(HOPPER_MODE_INCREMENT_ONCE, HOPPER_UPLOAD_LAUNCH, 4);
	*rig.cursor++ = HOPPER_PUT(UPLOAD_PITCH_LAYOUT, 1);
	memcpy(rig.cursor++, "0123", sizeof(u32));
	kick(channel);
	memcpy(rig.cursor, "456789ab", 2 * sizeof(u32));
	rig.cursor += 2;
	*rig.cursor++ = header(HOPPER_MODE_IMMEDIATE, HOPPER_WAIT_FOR_IDLE, 0);
	finish(channel);
	CHECK(!memcmp(at(RIG_DATA), ".0123456789.....", 16));
}

TEST(copies_and_fills_match_a_model)
{
	struct backend_channel *channel = rig_start(BACKEND_COPY_OUT);
	const u64 area = 4 * MiB, source = RIG_DATA + area;
	u8 *model = malloc(area);
	u64 seed = 2;

	randomize(RIG_DATA, 2 * area, 3);
	memcpy(model, at(RIG_DATA), area);
	for (int round = 0; round < 200; round++) {
		bool fills = test_random(&seed) % 2;
		u32 size = 1 + test_random(&seed) % 4, count = 1 + test_random(&seed) % 4;
		u32 element = fills ? size * count : 1, lines = 1 << test_random(&seed) % 10;
		u32 length = test_random(&seed) % ((MiB >> round % 8) / lines / element + 1);
		u32 pitch = length * element + test_random(&seed) % 9;
		u32 to = test_random(&seed) % MiB, from = test_random(&seed) % MiB;
		u32 constants[2] = { test_random(&seed), test_random(&seed) };
		u32 which = test_random(&seed) & 0x1111;

		PUSH(COPY_REMAP_CONSTANT_A, constants[0], constants[1],
		     (0x1111 * HOPPER_REMAP_CONSTANT_A + which) |
			     HOPPER_PUT(REMAP_COMPONENT_SIZE_MINUS_1, size - 1) |
			     HOPPER_PUT(REMAP_TARGET_COMPONENTS_MINUS_1, count - 1));
		PUSH(COPY_SOURCE_HIGH, HIGH_LOW(source + from), HIGH_LOW(RIG_DATA + to), pitch + 3,
		     pitch, length, lines);
		PUSH(COPY_LAUNCH, PITCHED | (lines > 1 ? HOPPER_PUT(COPY_MULTI_LINE, 1) : 0) |
					  (fills ? HOPPER_PUT(COPY_REMAP, 1) : 0));
		for (u32 line = 0; line < lines; line++) {
			const u8 *bytes = at(source + from + line * (pitch + 3));

			for (u32 i = 0; i < length * element; i++) {
				u32 constant = constants[which >> i / size % count * 4 & 1];

				model[to + line * pitch + i] =
					fills ? constant >> i % size * 8 : bytes[i];
			}
		}
		if (round % 4 == 3) {
			finish(channel);
			CHECK(!memcmp(at(RIG_DATA), model, area));
		}
	}
	free(model);
}

TEST(a_copy_releases_after_its_bytes_but_the_host_unit_does_not_wait)
{
	struct backend_channel *channel = rig_start(BACKEND_COPY_IN);
	const u64 size = 16 * MiB;

	randomize(RIG_DATA, size, 4);
	PUSH(COPY_SEM_ADDRESS_HIGH, HIGH_LOW(semaphore(1)), LOW_HIGH(1ull << 40));
	PUSH(COPY_SOURCE_HIGH, HIGH_LOW(RIG_DATA), HIGH_LOW(RIG_DATA + size), 0, 0, size);
	PUSH(COPY_LAUNCH, PITCHED | HOPPER_PUT(COPY_SEMAPHORE, HOPPER_COPY_RELEASE_TIMESTAMP) |
				  HOPPER_PUT(COPY_PAYLOAD_64, 1));
	push_release(semaphore(2), 1, HOPPER_PUT(SEM_TIMESTAMP, 1));
	kick(channel);
	wait_for(semaphore(1), 1ull << 40);
	CHECK(!memcmp(at(RIG_DATA), at(RIG_DATA + size), size));
	CHECK_EQ(peek(semaphore(2)), 1);
	CHECK(peek(semaphore(2) + 8) < peek(semaphore(1) + 8));
}

/* The commands must end a group of their own in that way, and leave @bystander's running. */
#define REFUSED(engine, fault_kind, fault_address, commands)      \
	do {                                                      \
		struct backend_channel *channel;                  \
		struct backend_group *group;                      \
		struct backend_fault fault;                       \
                                                                  \
		OK(rig.ops->group_open(rig.space, &group));       \
		channel = open_channel(group, BACKEND_##engine);  \
		commands;                                         \
		fault = outcome(channel);                         \
		CHECK_EQ(fault.kind, BACKEND_FAULT_##fault_kind); \
		CHECK_EQ(fault.address, fault_address);           \
		finish(bystander);                                \
		rig.ops->group_close(group);                      \
	} while (0)

TEST(a_bad_command_ends_only_its_group)
{
	struct backend_channel *bystander = rig_start(BACKEND_COMPUTE);
	static const u64 too_many[BACKEND_RING_ENTRIES + 1];
	const u64 end = RIG_BASE + RIG_SIZE, wild = RIG_UNBOUND | HOPPER_PUT(ENTRY_WORDS, 1);

	REFUSED(COMPUTE, COMMAND, 0, PUSH(WAIT_FOR_IDLE, 0, 0));
	REFUSED(COMPUTE, COMMAND, 0, *rig.cursor++ = header(7, HOPPER_NOP, 0));
	REFUSED(COMPUTE, COMMAND, 0, PUSH(COPY_SET_OBJECT, HOPPER_COMPUTE_CLASS));
	REFUSED(COPY_IN, COMMAND, 0, PUSH(COMPUTE_SET_OBJECT, HOPPER_COMPUTE_CLASS));
	REFUSED(COMPUTE, COMMAND, 0, PUSH(COPY_LAUNCH, 1u << 31));
	REFUSED(COMPUTE, COMMAND, 0, PUSH(UPLOAD_DATA, 0));
	REFUSED(COMPUTE, COMMAND, HOPPER_LOW_LIMIT, push_release(HOPPER_LOW_LIMIT, 1, 0));
	REFUSED(COMPUTE, MISALIGNED, RIG_DATA + 4, push_release(RIG_DATA + 4, 1, 0));
	REFUSED(COMPUTE, ADDRESS, RIG_UNBOUND, push_release(RIG_UNBOUND, 1, 0));
	REFUSED(COMPUTE, ADDRESS, RIG_UNBOUND, push_acquire(RIG_UNBOUND, 1));
	REFUSED(COPY_IN, ADDRESS, 4096, push_copy(4096, RIG_DATA, 1));
	REFUSED(COPY_IN, ADDRESS, -1, push_copy(RIG_DATA, -1, 2));
	REFUSED(COPY_IN, ADDRESS, end, push_copy(end - MiB, RIG_DATA, MiB + 1));
	REFUSED(COMPUTE, ADDRESS, RIG_UNBOUND, OK(rig.ops->kick(channel, &wild, 1)));
	REFUSED(COMPUTE, COMMAND, 0, OK(rig.ops->kick(channel, too_many, ARRAY_SIZE(too_many))));
	REFUSED(COMPUTE, COMMAND, 0, {
		OK(rig.ops->channel_open(group, BACKEND_COMPUTE, &channel));
		PUSH(WAIT_FOR_IDLE, 0);
	});
}

#define LIST_METHOD(unit, name, offset) HOPPER_##name,
#define LIST_NOTHING(...)
static const u32 methods[] = { HOPPER_METHODS(LIST_METHOD, LIST_NOTHING, LIST_NOTHING) };

/* Shows the rig's data, far from its commands and semaphores. */
#define PLAYGROUND (512 * GiB)

/* Mostly words that mean something, so that runs get past their first method. */
static u32 random_word(u64 *seed)
{
	u32 bits = test_random(seed);
	/* clang-format off */
	const u32 words[] = {
		0, 1, 2, HOPPER_PCAS_FETCH_AND_SCHEDULE, PLAYGROUND >> 32, PLAYGROUND >> 32,
		PLAYGROUND >> 8, bits % MiB & -16, bits % 4096, bits,
		PITCHED | (bits & 0x618), -1,
	};
	/* clang-format on */

	return words[test_random(seed) % ARRAY_SIZE(words)];
}

TEST(random_pushbuffers_harm_only_their_group)
{
	struct backend_channel *bystander = rig_start(BACKEND_COMPUTE);
	unsigned int outcomes[BACKEND_FAULT_LOST + 1] = {};
	u64 seed = 5;

	OK(rig.ops->bind(rig.space, PLAYGROUND, rig.memory, RIG_DATA - RIG_BASE, 2 * MiB, 0));
	for (u64 i = 0; i < 2 * MiB; i += sizeof(u32))
		*(u32 *)at(RIG_DATA + i) = random_word(&seed);
	for (int round = 0; round < 1500; round++) {
		struct backend_channel *channel;
		struct backend_fault fault = {};
		struct backend_group *group;

		OK(rig.ops->group_open(rig.space, &group));
		channel = open_channel(group, round % 8 ? BACKEND_COMPUTE : BACKEND_COPY_IN);
		push_copy(PLAYGROUND + MiB, PLAYGROUND, 4096);
		for (u64 count = test_random(&seed) % 12; count--;) {
			u32 method = methods[test_random(&seed) % ARRAY_SIZE(methods)];

			*rig.cursor++ = test_random(&seed) % 50 ?
						header(HOPPER_MODE_INCREMENT, method, 1) :
						test_random(&seed);
			*rig.cursor++ = random_word(&seed);
		}
		kick(channel);
		finish(bystander);
		rig.ops->group_fault(group, &fault);
		outcomes[fault.kind]++;
		rig.ops->group_close(group);
	}
	CHECK(outcomes[BACKEND_FAULT_NONE] && outcomes[BACKEND_FAULT_ADDRESS] &&
	      outcomes[BACKEND_FAULT_COMMAND]);
	CHECK_EQ(outcomes[BACKEND_FAULT_LOST], 0);
}
