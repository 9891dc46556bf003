// SPDX-License-Identifier: MIT
/* A guest's seeded random input. Afterwards the firmware must still work, and end cleanly. */
#include <pthread.h>
#include <string.h>

#include "selftests/firmware/guest.h"

static struct guest guest;
static u64 seed;

static u64 below(u64 limit)
{
	return test_random(&seed) % limit;
}

/* Mostly a small multiple of @unit above @base; at times an edge, or anything. */
static u64 near(u64 base, u64 unit, u64 count)
{
	switch (below(24)) {
	case 0:
		return test_random(&seed);
	case 1:
		return -unit * below(3);
	case 2:
		return UINT64_C(1) << below(64);
	default:
		return base + unit * below(count);
	}
}

static void check_whole_share_and_quit(void)
{
	struct context context;

	CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_STOPPED, 0), HEDDLE_STATE_STOPPED);
	CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_RUNNING, RAM_BASE), HEDDLE_STATE_RUNNING);
	context_open(&context, &guest, 0, 0);
	CHECK_RESULT(ASK(&guest, VRAM_ACQUIRE, EXTENTS(&guest, 0, GUEST_VRAM)), OK);
	CHECK_RESULT(ASK(&guest, BIND_SYSTEM, .address = 2 * VA,
			 EXTENTS(&guest, RAM_BASE, GUEST_PINNED - sizeof(struct buffer))),
		     OK);
	context_semaphore(&context, HOPPER_SEM_RELEASE, DATA_VA(0), 5);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	CHECK_EQ(context.buffer->data[0], 5);
	CHECK_EQ(guest_quit(&guest), 0);
}

static struct heddle_pci_command random_command(void)
{
	struct heddle_pci_command command = { .opcode = below(HEDDLE_OP_CHANNEL_CREATE + 2) };
	bool system = command.opcode == HEDDLE_OP_BIND_SYSTEM;
	u32 id = near(0, 1, 2);

	for (size_t i = 0; i < 3; i++)
		guest.control->extents[i] =
			(struct heddle_pci_extent){ system ? near(RAM_BASE, VPAGE, 17) :
							     near(0, VPAGE, 17),
						    near(VPAGE, VPAGE, 2) };
	if (command.opcode <= HEDDLE_OP_VRAM_RELEASE) {
		command.extent_count = near(1, 1, 2);
	} else if (command.opcode <= HEDDLE_OP_UNBIND) {
		command.space = id;
		if (command.opcode >= HEDDLE_OP_BIND_VRAM)
			command.address = near(VA, VPAGE, 8);
		if (command.opcode == HEDDLE_OP_UNBIND)
			command.size = near(VPAGE, VPAGE, 3);
		else if (command.address)
			command.extent_count = near(1, 1, 3);
	} else {
		command.group = id;
		/* Blocks and rings overlap each other, but not the control block. */
		if (command.opcode != HEDDLE_OP_GROUP_DESTROY)
			command.address = near(RAM_BASE, PAGE, 4) | MiB;
		if (command.opcode == HEDDLE_OP_GROUP_CREATE)
			command.space = near(0, 1, 2);
		if (command.opcode == HEDDLE_OP_CHANNEL_CREATE)
			command.channel = near(0, 1, 4);
	}
	if (command.opcode > HEDDLE_OP_CHANNEL_CREATE)
		command.opcode = HEDDLE_OP_BIND_SYSTEM_READ_ONLY + 1;
	else if ((system || command.opcode == HEDDLE_OP_BIND_VRAM) && below(2))
		command.opcode =
			system ? HEDDLE_OP_BIND_SYSTEM_READ_ONLY : HEDDLE_OP_BIND_VRAM_READ_ONLY;
	if (!below(16))
		((u8 *)&command)[below(sizeof(command))] ^= 1 << below(8);
	return command;
}

TEST(random_commands)
{
	unsigned int accepted[HEDDLE_OP_BIND_SYSTEM_READ_ONLY + 1] = { 0 };

	seed = 2;
	guest_boot(&guest);
	for (int i = 0; i < 5000; i++) {
		struct heddle_pci_command command = random_command();

		if (guest_ask(&guest, command) == HEDDLE_RESULT_OK)
			accepted[command.opcode]++;
		if (!below(8))
			((u64 *)(guest.ram + MiB))[below(4) * PAGE / 8 + below(16)] = near(0, 1, 2);
	}
	for (u32 opcode = HEDDLE_OP_VRAM_ACQUIRE; opcode < ARRAY_SIZE(accepted); opcode++)
		CHECK(accepted[opcode] > 5);
	check_whole_share_and_quit();
}

static bool racing = true;

/* Flip the command's counts and sizes between good and wild values while the device reads them. */
static void *race(void *unused __unused)
{
	volatile struct heddle_pci_control *control = guest.control;

	for (bool wild = false; __atomic_load_n(&racing, __ATOMIC_RELAXED); wild = !wild) {
		control->command.extent_count = wild ? UINT32_MAX : 1;
		control->command.space = wild ? UINT32_MAX : 0;
		control->extents[0].size = wild ? 2 * RAM_SIZE : PAGE;
	}
	return NULL;
}

TEST(a_command_that_changes_as_it_is_read)
{
	pthread_t thread;

	guest_boot(&guest);
	CHECK_RESULT(ASK(&guest, SPACE_CREATE), OK);
	CHECK(!pthread_create(&thread, NULL, race, NULL));
	for (u64 i = 0; i < 300; i++) {
		u32 result = ASK(&guest, BIND_SYSTEM, .address = VA + i * 2 * RAM_SIZE,
				 EXTENTS(&guest, RAM_BASE, PAGE));

		CHECK(result == HEDDLE_RESULT_OK || result == HEDDLE_RESULT_INVALID ||
		      result == HEDDLE_RESULT_NO_MEMORY);
	}
	__atomic_store_n(&racing, false, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	check_whole_share_and_quit();
}

#define METHOD_ROW(unit, name, offset) HOPPER_##name,
#define NOTHING(...)

static void emit_random_method(struct context *context)
{
	static const u32 methods[] = { HOPPER_METHODS(METHOD_ROW, NOTHING, NOTHING) };
	const u32 values[] = { VA >> 32,
			       BACKEND_FIRMWARE_BASE >> 32,
			       (u32)BACKEND_FIRMWARE_BASE,
			       VA >> 8,
			       near(0, 8, 512),
			       near(0, 1, 16) };
	u32 data[4];

	for (size_t i = 0; i < ARRAY_SIZE(data); i++)
		data[i] = values[below(ARRAY_SIZE(values))];
	switch (below(6)) {
	case 0:
		context_copy(context, near(VA, 8, 2048), near(VA, 8, 2048), near(0, 1, 4096));
		break;
	case 1:
		context_semaphore(context, HOPPER_SEM_RELEASE, near(BACKEND_FIRMWARE_BASE, 8, 16),
				  near(0, 1, 8));
		break;
	case 2:
		context_copy(context, near(BACKEND_FIRMWARE_BASE, 4, 64), VA, near(0, 4, 16));
		break;
	default:
		context_emit(context, methods[below(ARRAY_SIZE(methods))], data,
			     (below(4) ? 1 : below(5)) * sizeof(u32));
	}
	if (!below(20))
		context->buffer->words[below(context->cursor)] ^= 1u << below(32);
}

TEST(random_pushbuffers)
{
	unsigned int outcomes[HEDDLE_FAULT_KINDS] = { 0 };
	struct context context, neighbour;
	u64 ram_used;

	seed = 3;
	guest_boot(&guest);
	context_open(&neighbour, &guest, 1, 0);
	neighbour.buffer->data[0] = 77;
	ram_used = guest.ram_used;
	for (int round = 0; round < 200; round++) {
		guest.ram_used = ram_used;
		context_open(&context, &guest, 0, 50);
		for (size_t i = 0; i < ARRAY_SIZE(context.buffer->data); i++)
			context.buffer->data[i] = near(VA, 256, 64);
		for (u64 left = 1 + below(12); left; left--) {
			emit_random_method(&context);
			if (!below(3))
				context_submit(&context);
		}
		outcomes[context_finish(&context)]++;
		CHECK_RESULT(ASK(&guest, GROUP_DESTROY), OK);
		CHECK_RESULT(ASK(&guest, SPACE_DESTROY), OK);
	}
	CHECK(outcomes[HEDDLE_FAULT_NONE] && outcomes[HEDDLE_FAULT_ADDRESS] &&
	      outcomes[HEDDLE_FAULT_COMMAND]);
	context_copy(&neighbour, DATA_VA(1), DATA_VA(0), sizeof(u64));
	CHECK_EQ(context_finish(&neighbour), HEDDLE_FAULT_NONE);
	CHECK_EQ(neighbour.buffer->data[1], 77);
	check_whole_share_and_quit();
}
