// SPDX-License-Identifier: MIT
/* Submission, interrupts, faults and time limits. */
#include "selftests/firmware/guest.h"

static struct guest guest;
static struct context context, neighbour;

static void start(u32 timeout_ms)
{
	guest_boot(&guest);
	context_open(&context, &guest, 0, timeout_ms);
	context_open(&neighbour, &guest, 1, 0);
}

static void check_neighbour_and_quit(void)
{
	context_semaphore(&neighbour, HOPPER_SEM_RELEASE, DATA_VA(0), 77);
	CHECK_EQ(context_finish(&neighbour), HEDDLE_FAULT_NONE);
	CHECK_EQ(neighbour.buffer->data[0], 77);
	CHECK_EQ(guest_quit(&guest), 0);
}

static void wait_for_cpu(u64 value)
{
	context_semaphore(&context, HOPPER_SEM_ACQUIRE_GEQ, DATA_VA(0), value);
}

/* The first entry holds the rest up, so both rings fill. */
TEST(every_entry_runs_through_full_rings)
{
	const u64 count = ARRAY_SIZE(context.buffer->data) - 1;

	start(0);
	wait_for_cpu(1);
	for (u64 i = 1; i <= count; i++) {
		context_semaphore(&context, HOPPER_SEM_RELEASE, DATA_VA(i), i);
		context_submit(&context);
		if (i == HEDDLE_RING_ENTRIES + 400) {
			CHECK(context.ring->get < BACKEND_RING_ENTRIES);
			CHECK_EQ(context.ring->finished, 0);
			context.buffer->data[0] = 1;
		}
	}
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	for (u64 i = 1; i <= count; i++)
		CHECK_EQ(context.buffer->data[i], i);
	CHECK(context.ring->get == count && context.ring->busy_ns);
	check_neighbour_and_quit();
}

TEST(the_vector_is_raised_only_while_armed)
{
	start(0);
	EMIT(&context, NON_STALL_INTERRUPT, 0);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	CHECK(!guest_interrupted(&guest, HEDDLE_VECTOR_GROUP, 50));

	/* The channel stays busy, and the device sleeps: arming rings no doorbell. */
	wait_for_cpu(1);
	EMIT(&context, NON_STALL_INTERRUPT, 0);
	wait_for_cpu(2);
	context_submit(&context);
	AWAIT(context.ring->get == context.ring->put && guest.control->asleep);
	__atomic_add_fetch(&context.block->armed, 1, __ATOMIC_SEQ_CST);
	context.buffer->data[0] = 1;
	CHECK(guest_interrupted(&guest, HEDDLE_VECTOR_GROUP, 60000));
	CHECK_EQ(context.block->fired, 1);

	context.buffer->data[0] = 2;
	EMIT(&context, NON_STALL_INTERRUPT, 0);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	CHECK(!guest_interrupted(&guest, HEDDLE_VECTOR_GROUP, 50));
	check_neighbour_and_quit();
}

TEST(a_device_with_no_groups_sleeps_until_the_doorbell)
{
	u32 nap;

	guest_boot(&guest);
	/* A doorbell from before may end one more nap. */
	do {
		nap = guest.control->asleep;
		usleep(100000);
	} while (!nap || nap != guest.control->asleep);
	context_open(&neighbour, &guest, 1, 0);
	check_neighbour_and_quit();
}

TEST(a_time_limit_ends_its_own_group_only)
{
	start(50);
	wait_for_cpu(1);
	context_semaphore(&context, HOPPER_SEM_RELEASE, DATA_VA(1), 1);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_TIMEOUT);
	CHECK(guest_interrupted(&guest, HEDDLE_VECTOR_GROUP, 60000));
	context.buffer->data[0] = 1;
	usleep(50000);
	CHECK_EQ(context.buffer->data[1], 0);
	CHECK_RESULT(ASK(&guest, CHANNEL_CREATE, .channel = 1, .address = RAM_BASE + 8 * MiB),
		     FAILED);
	check_neighbour_and_quit();
}

/* Otherwise many short entries that arrive together would run out of time as one long one. */
TEST(a_time_limit_starts_again_with_each_entry)
{
	const u64 count = 3;

	start(UINT32_MAX);
	for (u64 i = 0; i < count; i++) {
		wait_for_cpu(i + 1);
		context.ring->entries[i] = context_entry(&context);
	}
	__atomic_store_n(&context.ring->put, count, __ATOMIC_RELEASE);
	guest_wake(&guest);
	for (u64 i = 1; i <= count; i++) {
		context.buffer->data[0] = i;
		AWAIT(context.ring->finished == i);
	}
	check_neighbour_and_quit();
}

TEST(a_fault_names_its_address)
{
	start(0);
	context_copy(&context, 3 * VA, DATA_VA(0), 8);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_ADDRESS);
	CHECK_EQ(context.block->fault.address, 3 * VA);
	CHECK(guest_interrupted(&guest, HEDDLE_VECTOR_GROUP, 60000));
	check_neighbour_and_quit();
}

TEST(only_plain_entries_reach_the_gpu)
{
	const u64 plain = VA | HOPPER_PUT(ENTRY_WORDS, 1);
	const u64 entries[] = { VA, plain | 1, plain | UINT64_C(1) << 40,
				plain | UINT64_C(1) << 63 };

	guest_boot(&guest);
	for (u32 i = 0; i < ARRAY_SIZE(entries); i++) {
		context_open(&context, &guest, i, 0);
		context_put(&context, entries[i]);
		AWAIT(context.block->fault.kind);
		CHECK_EQ(context.block->fault.kind, HEDDLE_FAULT_COMMAND);
		CHECK_EQ(context.ring->get, 0);
	}
	CHECK_EQ(guest_quit(&guest), 0);
}

TEST(a_put_that_goes_back_is_a_fault)
{
	start(0);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	context.ring->put--;
	guest_wake(&guest);
	AWAIT(context.block->fault.kind);
	CHECK_EQ(context.block->fault.kind, HEDDLE_FAULT_COMMAND);
	check_neighbour_and_quit();
}

/* The first channel's count of finished batches is the first word of the firmware's addresses. */
TEST(forged_counts_are_not_believed)
{
	start(0);
	context_semaphore(&context, HOPPER_SEM_RELEASE, BACKEND_FIRMWARE_BASE, 1000);
	context_semaphore(&context, HOPPER_SEM_RELEASE, DATA_VA(1), 1);
	wait_for_cpu(1);
	context_submit(&context);
	AWAIT(context.buffer->data[1]);
	CHECK_RESULT(ASK(&guest, SPACE_CREATE, .space = 2), OK);
	CHECK_RESULT(ASK(&guest, SPACE_DESTROY, .space = 2), OK);
	CHECK_EQ(context.ring->finished, 0);

	context.ring->get = context.ring->finished = 500;
	context.buffer->data[0] = 1;
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	CHECK_EQ(context.ring->finished, 1);
	check_neighbour_and_quit();
}

/* One channel is held up while a second says that each of its batches has finished. */
TEST(a_forger_can_overrun_only_its_own_ring)
{
	struct context forger;

	start(0);
	forger = context;
	forger.ring = guest_alloc(&guest, sizeof(*forger.ring));
	forger.begun = forger.cursor = ARRAY_SIZE(forger.buffer->words) / 2;
	CHECK_RESULT(ASK(&guest, CHANNEL_CREATE, .channel = 1,
			 .address = guest_dma(&guest, forger.ring)),
		     OK);
	for (u64 batch = 1; batch <= BACKEND_RING_ENTRIES && !context.block->fault.kind; batch++) {
		wait_for_cpu(1);
		context_submit(&context);
		AWAIT(context.ring->get == batch || context.block->fault.kind);
		context_semaphore(&forger, HOPPER_SEM_RELEASE, BACKEND_FIRMWARE_BASE, batch);
		context_finish(&forger);
	}
	CHECK(context.ring->finished > BACKEND_RING_ENTRIES / 2 - 2);
	context.buffer->data[0] = 1;
	check_neighbour_and_quit();
}
