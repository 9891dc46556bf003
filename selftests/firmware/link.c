// SPDX-License-Identifier: MIT
/* The process, the vfio-user link, and the PCI function. */
#include <errno.h>
#include <linux/pci_regs.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "libgpu/util/io.h"
#include "selftests/firmware/guest.h"

#define CONFIG VFIO_PCI_CONFIG_REGION_INDEX
#define READ_WRITE (VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE)

static struct guest guest;

static int map(int fd, u32 flags, u64 offset, u64 address, u64 size)
{
	return SEND(&guest, DMA_MAP, struct vfio_user_dma_map, fd, .flags = flags, .offset = offset,
		    .address = address, .size = size);
}

static int unmap(u32 flags, u64 address, u64 size)
{
	return SEND(&guest, DMA_UNMAP, struct vfio_user_dma_unmap, -1, .flags = flags,
		    .address = address, .size = size);
}

TEST(firmware_has_no_capabilities)
{
	char path[64], status[8192] = "";
	FILE *file;

	guest_connect(&guest);
	snprintf(path, sizeof(path), "/proc/%d/status", guest.firmware);
	file = fopen(path, "r");
	CHECK(file && fread(status, 1, sizeof(status) - 1, file));
	CHECK(strstr(status, "CapPrm:\t0000000000000000\n"));
	CHECK(strstr(status, "CapEff:\t0000000000000000\n"));
	CHECK(strstr(status, "NoNewPrivs:\t1\n"));
	fclose(file);
	CHECK_EQ(guest_quit(&guest), 0);
}

TEST(version_comes_first_and_once)
{
	guest_connect(&guest);
	CHECK_EQ(SEND(&guest, GET_INFO, struct vfio_user_info, -1, 0), EINVAL);
	CHECK_EQ(SEND(&guest, VERSION, struct vfio_user_version, -1, 7, 0), EINVAL);
	CHECK_EQ(SEND(&guest, VERSION, struct vfio_user_version, -1, 0, 9), 0);
	CHECK_EQ(((struct vfio_user_version *)guest.reply)->minor, VFIO_USER_MINOR);
	CHECK_EQ(SEND(&guest, VERSION, struct vfio_user_version, -1, 0, 0), EINVAL);
	CHECK_EQ(SEND(&guest, GET_INFO, struct vfio_user_info, -1, 0), 0);
	CHECK_EQ(guest_quit(&guest), 0);
}

TEST(bad_messages_are_refused)
{
	const u32 eventfds = VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD;

	guest_boot(&guest);
	CHECK_EQ(guest_send(&guest, 99, NULL, 0, -1), EOPNOTSUPP);
	CHECK_EQ(guest_send(&guest, VFIO_USER_DMA_MAP, "abc", 4, -1), EINVAL);
	CHECK_EQ(SEND(&guest, REGION_READ, struct vfio_user_access, -1, 254, CONFIG, 4), EINVAL);
	CHECK_EQ(SEND(&guest, REGION_READ, struct vfio_user_access, -1, -2, CONFIG, 4), EINVAL);
	CHECK_EQ(SEND(&guest, REGION_READ, struct vfio_user_access, -1, 0, 1, 4), EINVAL);
	CHECK_EQ(SEND(&guest, REGION_READ, struct vfio_user_access, -1, 0, 0, 8192), EINVAL);
	CHECK_EQ(SEND(&guest, REGION_WRITE, struct vfio_user_access, -1, 0, CONFIG, 4), EINVAL);
	CHECK_EQ(SEND(&guest, SET_IRQS, struct vfio_user_set_irqs, -1, 0, eventfds,
		      VFIO_PCI_MSIX_IRQ_INDEX, HEDDLE_VECTORS, 1),
		 EINVAL);
	CHECK_EQ(SEND(&guest, SET_IRQS, struct vfio_user_set_irqs, guest.vectors[0], 0, eventfds,
		      VFIO_PCI_MSIX_IRQ_INDEX, 0, 2),
		 EINVAL);

	CHECK_EQ(map(guest.file, READ_WRITE, 0, RAM_BASE + PAGE, PAGE), EEXIST);
	CHECK_EQ(map(guest.file, READ_WRITE, 0, 0, 2 * RAM_SIZE), EINVAL);
	CHECK_EQ(map(guest.file, READ_WRITE, 0, -PAGE, 2 * PAGE), EINVAL);
	CHECK_EQ(map(guest.file, READ_WRITE, 1, 0, PAGE), EINVAL);
	CHECK_EQ(map(guest.vectors[0], READ_WRITE, 0, 0, PAGE), EINVAL);
	CHECK_EQ(unmap(VFIO_DMA_UNMAP_FLAG_GET_DIRTY_BITMAP, RAM_BASE, RAM_SIZE), EINVAL);
	CHECK_RESULT(ASK(&guest, SPACE_CREATE), OK);
	CHECK_EQ(guest_quit(&guest), 0);
}

TEST(a_message_with_no_end_closes_the_link)
{
	struct vfio_user_header header = { .command = VFIO_USER_VERSION, .size = UINT32_MAX };

	guest_connect(&guest);
	CHECK(write_all(guest.socket, &header, sizeof(header)));
	CHECK(!read_all(guest.socket, &header, 1));
	CHECK_EQ(guest_quit(&guest), 1);
}

/* QEMU aborts if the link is reset, which closing it with a message unread would do. */
TEST(a_dead_firmware_refuses_what_was_sent_and_hangs_up)
{
	struct vfio_user_header header = { 999, VFIO_USER_RESET, sizeof(header), 0, 0 };
	ssize_t got;

	guest_boot(&guest);
	CHECK(!kill(guest.firmware, SIGSTOP));
	CHECK_EQ(waitpid(guest.firmware, NULL, WUNTRACED), guest.firmware);
	CHECK(write_all(guest.socket, &header, sizeof(header)));
	CHECK(!kill(guest.firmware, SIGKILL));
	CHECK(read_all(guest.socket, &header, sizeof(header)));
	CHECK(header.id == 999 && header.error == ENODEV);
	while ((got = read(guest.socket, &header, sizeof(header))) > 0)
		;
	CHECK_EQ(got, 0);
}

TEST(only_writable_configuration_bits_change)
{
	guest_attach(&guest);
	for (u32 offset = 0; offset < PCI_CFG_SPACE_SIZE; offset += 4)
		guest_write32(&guest, CONFIG, offset, UINT32_MAX);
	CHECK_EQ(guest_read32(&guest, CONFIG, 0), HEDDLE_PCI_DEVICE << 16 | HEDDLE_PCI_VENDOR);
	CHECK_EQ(guest_read32(&guest, CONFIG, PCI_BASE_ADDRESS_0), 0xffffc000);
	CHECK_EQ(guest_read32(&guest, CONFIG, PCI_BASE_ADDRESS_1), 0);
	CHECK_EQ(guest_read32(&guest, CONFIG, guest_read32(&guest, CONFIG, PCI_CAPABILITY_LIST)),
		 0xc0010000 | PCI_CAP_ID_MSIX);
	CHECK_EQ(guest_read32(&guest, HEDDLE_PCI_BAR, HEDDLE_REG_MAGIC), HEDDLE_PCI_MAGIC);
	CHECK_EQ(guest_quit(&guest), 0);
}

TEST(a_start_needs_writable_memory)
{
	const u64 bad[] = { 0, PAGE, RAM_BASE + 8, RAM_BASE + RAM_SIZE, -PAGE };

	guest_attach(&guest);
	CHECK_EQ(map(guest.file, VFIO_DMA_MAP_FLAG_READ, 0, 0, PAGE), 0);
	CHECK_EQ(map(-1, READ_WRITE, 0, PAGE, PAGE), 0);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_RUNNING, bad[i]),
			 HEDDLE_STATE_FAILED);
		CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_RUNNING, RAM_BASE),
			 HEDDLE_STATE_FAILED);
		CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_STOPPED, 0), HEDDLE_STATE_STOPPED);
	}
	CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_RUNNING, RAM_BASE), HEDDLE_STATE_RUNNING);
	CHECK_EQ(guest.control->info.vram_size, GUEST_VRAM);
	CHECK_EQ(guest.control->info.max_groups, GUEST_GROUPS);
	CHECK_EQ(guest_quit(&guest), 0);
}

static void reset_device(void)
{
	CHECK_EQ(guest_send(&guest, VFIO_USER_RESET, NULL, 0, -1), 0);
	CHECK_EQ(guest_state(&guest), HEDDLE_STATE_STOPPED);
}

static void end_bus_mastering(void)
{
	guest_write32(&guest, CONFIG, PCI_COMMAND, PCI_COMMAND_MEMORY);
	CHECK_EQ(guest_state(&guest), HEDDLE_STATE_FAILED);
}

static void take_memory_away(void)
{
	CHECK_EQ(unmap(0, RAM_BASE, RAM_SIZE), 0);
	CHECK_EQ(guest_state(&guest), HEDDLE_STATE_FAILED);
	CHECK_EQ(map(guest.file, READ_WRITE, MiB, RAM_BASE, RAM_SIZE), 0);
}

/* Each boot takes the whole of every cap, and leaves work that waits to write to memory. */
TEST(every_way_to_stop_frees_the_share_and_ends_the_work)
{
	void (*const ways[])(void) = { reset_device, end_bus_mastering, take_memory_away,
				       reset_device };
	struct context context;

	guest_boot(&guest);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		context_open(&context, &guest, 0, 0);
		CHECK_RESULT(ASK(&guest, VRAM_ACQUIRE, EXTENTS(&guest, 0, GUEST_VRAM)), OK);
		CHECK_RESULT(ASK(&guest, BIND_SYSTEM, .address = 2 * VA,
				 EXTENTS(&guest, RAM_BASE, GUEST_PINNED - sizeof(struct buffer))),
			     OK);
		context_semaphore(&context, HOPPER_SEM_RELEASE, DATA_VA(2), 1);
		context_semaphore(&context, HOPPER_SEM_ACQUIRE_GEQ, DATA_VA(0), 1);
		context_semaphore(&context, HOPPER_SEM_RELEASE, DATA_VA(1), 1);
		context_submit(&context);
		AWAIT(context.buffer->data[2]);

		ways[i]();
		context.buffer->data[0] = 1;
		usleep(50000);
		CHECK_EQ(context.buffer->data[1], 0);

		guest_write32(&guest, CONFIG, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
		CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_STOPPED, 0), HEDDLE_STATE_STOPPED);
		CHECK_EQ(guest_change_state(&guest, HEDDLE_STATE_RUNNING, RAM_BASE),
			 HEDDLE_STATE_RUNNING);
	}
	CHECK_EQ(guest_quit(&guest), 0);
}

/* As behind a virtual IOMMU: pages that are neighbours for DMA lie backwards in the file. */
TEST(scattered_regions_are_joined_and_let_go)
{
	struct context context;
	u64 *pages;

	guest_boot(&guest);
	context_open(&context, &guest, 0, 0);
	pages = guest_alloc(&guest, 2 * PAGE);
	for (u64 i = 0; i < 2; i++)
		CHECK_EQ(map(guest.file, READ_WRITE, MiB + guest.ram_used - (i + 1) * PAGE,
			     i * PAGE, PAGE),
			 0);
	CHECK_RESULT(ASK(&guest, BIND_SYSTEM, .address = 2 * VA, EXTENTS(&guest, 0, 2 * PAGE)), OK);
	context_semaphore(&context, HOPPER_SEM_RELEASE, 2 * VA, 11);
	context_semaphore(&context, HOPPER_SEM_RELEASE, 2 * VA + PAGE, 22);
	CHECK_EQ(context_finish(&context), HEDDLE_FAULT_NONE);
	CHECK(pages[0] == 22 && pages[PAGE / sizeof(u64)] == 11);

	CHECK_RESULT(ASK(&guest, UNBIND, .address = 2 * VA, .size = 2 * PAGE), OK);
	CHECK_EQ(unmap(0, 0, 2 * PAGE), 0);
	CHECK_EQ(guest_state(&guest), HEDDLE_STATE_RUNNING);
	CHECK_RESULT(ASK(&guest, BIND_SYSTEM, .address = 2 * VA, EXTENTS(&guest, 0, PAGE)),
		     INVALID);
	CHECK_EQ(guest_quit(&guest), 0);
}
