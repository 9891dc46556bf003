// SPDX-License-Identifier: MIT
/*
 * The firmware's link, on a socket pair. An input is the bytes that a hypervisor sends. A command's
 * error field has no meaning, so here it says which descriptors go with it, and where it is split.
 * Every reply must be well formed, and no descriptor may be left open.
 */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "firmware/server/keeper.h"
#include "firmware/server/pci.h"
#include "libgpu/util/io.h"
#include "libgpu/util/message.h"
#include "selftests/fuzz/fuzz.h"

#define RAM_SIZE MiB
#define MAX_MESSAGES 16 /* so that the socket holds them all, and their replies */

enum attachment {
	RAM,
	EVENT,
	OTHER_RAM,
	NOT_A_FILE,
	ATTACHMENTS
};

struct delivery {
	u8 attachment, count;
	u16 split;
};

typeof(device_request) __real_device_request, __wrap_device_request;

static struct device device;
static struct pci pci = { .device = &device };
static int attachments[ATTACHMENTS];

/* The keeper is a process, and acts only when the firmware dies. */
pid_t keeper_start(int socket __unused, const struct vfio_user_header *taken __unused)
{
	return 0;
}

void keeper_stop(pid_t keeper __unused)
{
}

/* So that the device thread's pace changes no reply. */
void __wrap_device_request(struct device *to, enum device_request request, u64 control_address)
{
	__real_device_request(to, request, control_address);
	device_settle(to);
}

static void start(void)
{
	const struct device_options options = { .vram = RAM_SIZE, .pinned = RAM_SIZE, .groups = 2 };
	struct backend_device *gpu;

	CHECK(!backend_choose("cpu")->open(0, &gpu) && !device_start(&device, gpu, &options));
	attachments[RAM] = memfd_create("ram", 0);
	attachments[EVENT] = eventfd(0, 0);
	attachments[OTHER_RAM] = memfd_create("ram", 0);
	attachments[NOT_A_FILE] = open("/dev/null", O_RDONLY);
	pci_reset(&pci);
}

static void send_messages(int socket, const u8 *data, size_t size)
{
	for (int sent = 0; size && sent < MAX_MESSAGES; sent++) {
		struct vfio_user_header header = { 0 };
		int fds[MESSAGE_MAX_FDS];
		struct delivery how;
		size_t length, split;

		memcpy(&header, data, min_u64(size, sizeof(header)));
		memcpy(&how, &header.error, sizeof(how));
		length = min_u64(max_u64(header.size, sizeof(header)), size);
		split = how.split && how.split < length ? how.split : length;
		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			fds[i] = attachments[how.attachment % ATTACHMENTS];
		CHECK(!message_send(socket, data, split, fds, how.count % (MESSAGE_MAX_FDS + 1)));
		CHECK(write_all(socket, data + split, length - split));
		data += length;
		size -= length;
	}
	shutdown(socket, SHUT_WR);
}

static void check_replies(int socket)
{
	struct vfio_user_header header;
	static u8 body[8 * KiB];

	while (read_all(socket, &header, sizeof(header))) {
		CHECK_EQ(header.flags, VFIO_USER_REPLY | (header.error ? VFIO_USER_ERROR : 0));
		CHECK(header.size - sizeof(header) <= (header.error ? 0 : sizeof(body)));
		CHECK(read_all(socket, body, header.size - sizeof(header)));
	}
}

static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < 32; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

void fuzz_one(const u8 *data, size_t size)
{
	int ends[2], descriptors;

	if (!device.gpu)
		start();
	descriptors = count_descriptors();
	for (int ram = RAM; ram <= OTHER_RAM; ram += OTHER_RAM)
		CHECK(!ftruncate(attachments[ram], 0) && !ftruncate(attachments[ram], RAM_SIZE));
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	send_messages(ends[0], data, size);
	link_serve(&pci, ends[1]);
	close(ends[1]);
	check_replies(ends[0]);
	close(ends[0]);

	pci_reset(&pci);
	CHECK(!dma_remove(&device.dma, 0, UINT64_MAX));
	for (int vector = 0; vector < HEDDLE_VECTORS; vector++)
		device_set_vector(&device, vector, -1);
	CHECK_EQ(count_descriptors(), descriptors);
}

static u8 *add(u8 *to, u16 command, struct delivery how, const void *body, size_t size)
{
	struct vfio_user_header header = { .command = command, .size = sizeof(header) + size };

	memcpy(&header.error, &how, sizeof(how));
	return mempcpy(mempcpy(to, &header, sizeof(header)), body, size);
}

#define ADD(to, command, attachment, count, type, ...)                          \
	add(to, VFIO_USER_##command, (struct delivery){ attachment, count, 0 }, \
	    &(type){ __VA_ARGS__ }, sizeof(type))

static u8 *add_write(u8 *to, u32 region, u64 offset, u32 value)
{
	struct write {
		struct vfio_user_access access;
		u32 value;
	} __attribute__((packed));

	return ADD(to, REGION_WRITE, 0, 0, struct write, { offset, region, sizeof(value) }, value);
}

void fuzz_seeds(void)
{
	u8 bytes[1024], *agreed = ADD(bytes, VERSION, 0, 0, struct vfio_user_version, 0, 1), *end;

	end = ADD(agreed, GET_INFO, 0, 0, struct vfio_user_info, 0);
	end = ADD(end, GET_REGION_INFO, 0, 0, struct vfio_region_info, 0);
	end = ADD(end, GET_IRQ_INFO, 0, 0, struct vfio_irq_info, 0);
	end = ADD(end, RESET, 0, 0, u32, 0);
	fuzz_add_seed(bytes, end - bytes);

	end = ADD(agreed, DMA_MAP, RAM, 1, struct vfio_user_dma_map,
		  .flags = VFIO_DMA_MAP_FLAG_WRITE, .size = RAM_SIZE);
	end = ADD(end, SET_IRQS, EVENT, HEDDLE_VECTORS, struct vfio_user_set_irqs,
		  .flags = VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD,
		  .index = VFIO_PCI_MSIX_IRQ_INDEX, .count = HEDDLE_VECTORS);
	end = add_write(end, VFIO_PCI_CONFIG_REGION_INDEX, PCI_COMMAND, PCI_COMMAND_MASTER);
	end = add_write(end, HEDDLE_PCI_BAR, HEDDLE_REG_STATE, HEDDLE_STATE_RUNNING);
	end = ADD(end, REGION_READ, 0, 0, struct vfio_user_access, HEDDLE_REG_STATE, HEDDLE_PCI_BAR,
		  sizeof(u32));
	end = ADD(end, DMA_UNMAP, 0, 0, struct vfio_user_dma_unmap, .size = RAM_SIZE);
	fuzz_add_seed(bytes, end - bytes);
}
