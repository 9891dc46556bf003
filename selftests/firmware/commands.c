// SPDX-License-Identifier: MIT
/* The mailbox's commands, and memory. */
#include "selftests/firmware/guest.h"

static struct guest guest, *const g = &guest;

TEST(malformed_commands_are_refused)
{
	guest_boot(g);
	CHECK_RESULT(guest_ask(g, (struct heddle_pci_command){ .opcode = 0 }), UNKNOWN);
	CHECK_RESULT(guest_ask(g, (struct heddle_pci_command){ .opcode = -1 }), UNKNOWN);
	CHECK_RESULT(ASK(g, SPACE_CREATE, .space = GUEST_GROUPS), INVALID);
	CHECK_RESULT(ASK(g, SPACE_CREATE, .size = 1), INVALID);
	CHECK_RESULT(ASK(g, SPACE_CREATE, .reserved[1] = 1), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, .extent_count = HEDDLE_PCI_MAX_EXTENTS + 1), INVALID);
	CHECK_RESULT(ASK(g, SPACE_DESTROY), INVALID);
	CHECK_RESULT(ASK(g, GROUP_DESTROY), INVALID);
	CHECK_RESULT(ASK(g, GROUP_CREATE, .address = RAM_BASE + MiB), INVALID);
	CHECK_RESULT(ASK(g, CHANNEL_CREATE, .address = RAM_BASE + MiB), INVALID);

	CHECK_RESULT(ASK(g, SPACE_CREATE), OK);
	CHECK_RESULT(ASK(g, SPACE_CREATE), INVALID);
	CHECK_RESULT(ASK(g, GROUP_CREATE, .address = 0), INVALID);
	CHECK_RESULT(ASK(g, GROUP_CREATE, .address = RAM_BASE + MiB, .group = GUEST_GROUPS),
		     INVALID);
	CHECK_RESULT(ASK(g, GROUP_CREATE, .address = RAM_BASE + MiB, .priority = HEDDLE_PRIORITIES),
		     INVALID);
	CHECK_RESULT(ASK(g, GROUP_CREATE, .address = RAM_BASE + MiB), OK);
	CHECK_RESULT(ASK(g, GROUP_CREATE, .address = RAM_BASE + MiB), INVALID);
	CHECK_RESULT(ASK(g, SPACE_DESTROY), INVALID);

	CHECK_RESULT(ASK(g, CHANNEL_CREATE, .address = RAM_BASE + RAM_SIZE - PAGE), INVALID);
	CHECK_RESULT(
		ASK(g, CHANNEL_CREATE, .address = RAM_BASE + 2 * MiB, .engine = HEDDLE_ENGINES),
		INVALID);
	CHECK_RESULT(ASK(g, CHANNEL_CREATE, .address = RAM_BASE + 2 * MiB,
			 .channel = g->control->info.max_channels),
		     INVALID);
	CHECK_RESULT(ASK(g, CHANNEL_CREATE, .address = RAM_BASE + 2 * MiB), OK);
	CHECK_RESULT(ASK(g, CHANNEL_CREATE, .address = RAM_BASE + 2 * MiB), INVALID);
	CHECK_RESULT(ASK(g, GROUP_DESTROY), OK);
	CHECK_RESULT(ASK(g, SPACE_DESTROY), OK);
	CHECK_EQ(guest_quit(g), 0);
}

TEST(vram_is_acquired_and_released_whole_or_not_at_all)
{
	guest_boot(g);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, GUEST_VRAM + VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, -VPAGE, 2 * VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, PAGE)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, 0)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, 2 * VPAGE, VPAGE, VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, 2 * VPAGE, 2 * VPAGE, VPAGE)), OK);

	CHECK_RESULT(ASK(g, VRAM_RELEASE, EXTENTS(g, 0, VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_RELEASE, EXTENTS(g, 0, 3 * VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_RELEASE, EXTENTS(g, 0, 2 * VPAGE, 0, 2 * VPAGE)), INVALID);

	CHECK_RESULT(ASK(g, SPACE_CREATE), OK);
	CHECK_RESULT(ASK(g, BIND_VRAM, .address = VA, EXTENTS(g, VPAGE, VPAGE)), OK);
	CHECK_RESULT(ASK(g, VRAM_RELEASE, EXTENTS(g, 2 * VPAGE, VPAGE, 0, 2 * VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, SPACE_DESTROY), OK);
	CHECK_RESULT(ASK(g, VRAM_RELEASE, EXTENTS(g, 2 * VPAGE, VPAGE, 0, 2 * VPAGE)), OK);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, GUEST_VRAM)), OK);
	CHECK_EQ(guest_quit(g), 0);
}

static u32 bind_page(u64 address, u64 dma)
{
	return ASK(g, BIND_SYSTEM, .address = address, EXTENTS(g, dma, PAGE));
}

TEST(binds_stay_within_what_the_guest_has)
{
	guest_boot(g);
	CHECK_RESULT(bind_page(VA, RAM_BASE), INVALID);
	CHECK_RESULT(ASK(g, SPACE_CREATE), OK);
	CHECK_RESULT(bind_page(g->control->info.va_start - PAGE, RAM_BASE), INVALID);
	CHECK_RESULT(bind_page(g->control->info.va_end, RAM_BASE), INVALID);
	CHECK_RESULT(bind_page(VA + 8, RAM_BASE), INVALID);
	CHECK_RESULT(bind_page(VA, RAM_BASE + 8), INVALID);
	CHECK_RESULT(bind_page(VA, RAM_BASE - PAGE), INVALID);
	CHECK_RESULT(ASK(g, BIND_SYSTEM, .address = VA, EXTENTS(g, RAM_BASE, -VA)), INVALID);
	CHECK_RESULT(ASK(g, BIND_SYSTEM, .address = VA,
			 EXTENTS(g, RAM_BASE, PAGE, RAM_BASE + RAM_SIZE - PAGE, 2 * PAGE)),
		     INVALID);

	CHECK_RESULT(ASK(g, BIND_VRAM, .address = VA, EXTENTS(g, 0, VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, VPAGE, VPAGE, VPAGE)), OK);
	CHECK_RESULT(ASK(g, BIND_VRAM, .address = VA, EXTENTS(g, 0, 2 * VPAGE)), INVALID);
	CHECK_RESULT(ASK(g, BIND_VRAM, .address = VA + PAGE, EXTENTS(g, 0, VPAGE)), INVALID);
	/* None of the refused binds has left anything here. */
	CHECK_RESULT(ASK(g, BIND_VRAM, .address = VA, EXTENTS(g, VPAGE, VPAGE, 0, VPAGE)), OK);
	CHECK_RESULT(bind_page(VA + VPAGE, RAM_BASE), INVALID);

	CHECK_RESULT(ASK(g, UNBIND, .address = VA, .size = PAGE), INVALID);
	CHECK_RESULT(ASK(g, UNBIND, .address = VA + PAGE, .size = VPAGE), INVALID);
	CHECK_RESULT(ASK(g, UNBIND, .address = VA, .size = 3 * VPAGE), INVALID);
	CHECK_RESULT(ASK(g, UNBIND, .address = BACKEND_FIRMWARE_BASE, .size = 3 * PAGE), INVALID);
	CHECK_RESULT(ASK(g, UNBIND, .address = VA, .size = 2 * VPAGE), OK);
	CHECK_RESULT(ASK(g, UNBIND, .address = VA, .size = 2 * VPAGE), INVALID);
	CHECK_EQ(guest_quit(g), 0);
}

TEST(pinned_memory_is_capped_and_returned)
{
	guest_boot(g);
	CHECK_RESULT(ASK(g, SPACE_CREATE), OK);
	CHECK_RESULT(ASK(g, BIND_SYSTEM, .address = VA,
			 EXTENTS(g, RAM_BASE, GUEST_PINNED, RAM_BASE, PAGE)),
		     NO_MEMORY);
	CHECK_RESULT(ASK(g, BIND_SYSTEM, .address = VA, EXTENTS(g, RAM_BASE, GUEST_PINNED)), OK);
	CHECK_RESULT(bind_page(2 * VA, RAM_BASE), NO_MEMORY);
	CHECK_RESULT(ASK(g, UNBIND, .address = VA, .size = GUEST_PINNED), OK);
	CHECK_RESULT(bind_page(2 * VA, RAM_BASE), OK);
	CHECK_EQ(guest_quit(g), 0);
}

static void bind_first_vram_page(struct guest *owner)
{
	CHECK_RESULT(ASK(owner, VRAM_ACQUIRE, EXTENTS(owner, 0, VPAGE)), OK);
	CHECK_RESULT(ASK(owner, BIND_VRAM, .address = 2 * VA, EXTENTS(owner, 0, VPAGE)), OK);
}

/* Read the last word of that page, and leave @value there. */
static u64 exchange(struct context *context, u64 value)
{
	const u64 word = 2 * VA + VPAGE - sizeof(u64);

	context->buffer->data[0] = -1;
	context->buffer->data[1] = value;
	context_copy(context, DATA_VA(0), word, sizeof(u64));
	context_copy(context, word, DATA_VA(1), sizeof(u64));
	CHECK_EQ(context_finish(context), HEDDLE_FAULT_NONE);
	return context->buffer->data[0];
}

TEST(vram_is_zero_again_and_not_shared_between_guests)
{
	struct context mine, theirs;
	struct guest other;

	guest_boot(g);
	guest_boot(&other);
	context_open(&mine, g, 0, 0);
	context_open(&theirs, &other, 0, 0);
	bind_first_vram_page(g);
	bind_first_vram_page(&other);
	CHECK_EQ(exchange(&mine, 11), 0);
	CHECK_EQ(exchange(&theirs, 22), 0);
	CHECK_EQ(exchange(&mine, 33), 11);

	CHECK_RESULT(ASK(g, UNBIND, .address = 2 * VA, .size = VPAGE), OK);
	CHECK_RESULT(ASK(g, VRAM_RELEASE, EXTENTS(g, 0, VPAGE)), OK);
	bind_first_vram_page(g);
	CHECK_EQ(exchange(&mine, 44), 0);
	CHECK_EQ(guest_quit(g), 0);
	CHECK_EQ(exchange(&theirs, 55), 22);
	CHECK_EQ(guest_quit(&other), 0);
}

TEST(unbound_memory_is_out_of_reach)
{
	struct context context;
	u64 *page;

	guest_boot(g);
	context_open(&context, g, 0, 0);
	page = guest_alloc(g, PAGE);
	CHECK_RESULT(bind_page(2 * VA, guest_dma(g, page)), OK);
	context_semaphore(&context, HOPPER_SEM_RELEASE, 2 * VA, 1);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	CHECK_RESULT(ASK(g, UNBIND, .address = 2 * VA, .size = PAGE), OK);
	context_semaphore(&context, HOPPER_SEM_RELEASE, 2 * VA, 2);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_ADDRESS);
	CHECK_EQ(*page, 1);
	CHECK_EQ(guest_quit(g), 0);
}
