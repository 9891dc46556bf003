// SPDX-License-Identifier: MIT
/*
 * The vfio-user server. A handler turns the message into its reply in place, and gives the size of
 * the reply's body or a negative errno. The server never sends a command or a descriptor, so none
 * of the client's capabilities matters to it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "firmware/server/keeper.h"
#include "firmware/server/pci.h"
#include "firmware/server/vfio_user.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/io.h"
#include "libgpu/util/message.h"

#define MAX_DATA 4096

struct message {
	struct vfio_user_header header;
	union {
		struct {
			struct vfio_user_version version;
			char capabilities[MAX_DATA];
		};
		struct vfio_user_dma_map map;
		struct vfio_user_dma_unmap unmap;
		struct vfio_user_info info;
		struct vfio_region_info region;
		struct vfio_irq_info irq;
		struct vfio_user_set_irqs irqs;
		struct {
			struct vfio_user_access access;
			u8 data[MAX_DATA];
		};
	};
};

struct link {
	struct pci *pci;
	int socket;
	bool agreed; /* on a version */
	struct message message;
	size_t body_size;
	int fds[MESSAGE_MAX_FDS]; /* a handler that keeps one leaves -1 */
	unsigned int fd_count;
};

static int agree_version(struct link *link, struct message *message)
{
	if (link->agreed || message->version.major != VFIO_USER_MAJOR)
		return -EINVAL;
	link->agreed = true;
	message->version.minor = VFIO_USER_MINOR;
	return sizeof(message->version) + 1 +
	       sprintf(message->capabilities,
		       "{\"capabilities\":{\"max_msg_fds\":%d,\"max_data_xfer_size\":%d}}",
		       MESSAGE_MAX_FDS, MAX_DATA);
}

static int map_memory(struct link *link, struct message *message)
{
	const struct vfio_user_dma_map *map = &message->map;

	if (link->fd_count > 1)
		return -EINVAL;
	/* ROMs and other devices' registers: the GPU cannot be given those. */
	if (!link->fd_count || !(map->flags & VFIO_DMA_MAP_FLAG_WRITE))
		return 0;
	return dma_add(&link->pci->device->dma, map->address, map->size, link->fds[0], map->offset);
}

static int unmap_memory(struct link *link, struct message *message)
{
	struct vfio_user_dma_unmap unmap = message->unmap;
	struct device *device = link->pci->device;

	if (unmap.flags == VFIO_DMA_UNMAP_FLAG_ALL && !unmap.address && !unmap.size)
		unmap.size = UINT64_MAX;
	else if (unmap.flags || !unmap.size || !range_fits(unmap.address, unmap.size, UINT64_MAX))
		return -EINVAL;
	/* The reply promises that the memory is let go, and a device cannot run without it. */
	if (dma_remove(&device->dma, unmap.address, unmap.size)) {
		device_request(device, DEVICE_FAIL, 0);
		device_settle(device);
	}
	return sizeof(unmap);
}

static int describe_device(struct link *link __unused, struct message *message)
{
	message->info = (struct vfio_user_info){
		.argsz = sizeof(message->info),
		.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
		.regions = VFIO_PCI_NUM_REGIONS,
		.irqs = VFIO_PCI_NUM_IRQS,
	};
	return sizeof(message->info);
}

static int describe_region(struct link *link __unused, struct message *message)
{
	u32 index = message->region.index;
	u64 size = pci_region_size(index);

	if (index >= VFIO_PCI_NUM_REGIONS)
		return -EINVAL;
	message->region = (struct vfio_region_info){
		.argsz = sizeof(message->region),
		.flags = size ? VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE : 0,
		.index = index,
		.size = size,
	};
	return sizeof(message->region);
}

static u32 vector_count(u32 index)
{
	return index == VFIO_PCI_MSIX_IRQ_INDEX ? HEDDLE_VECTORS : 0;
}

static int describe_irq(struct link *link __unused, struct message *message)
{
	u32 index = message->irq.index;

	if (index >= VFIO_PCI_NUM_IRQS)
		return -EINVAL;
	message->irq = (struct vfio_irq_info){
		.argsz = sizeof(message->irq),
		.flags = VFIO_IRQ_INFO_EVENTFD,
		.index = index,
		.count = vector_count(index),
	};
	return sizeof(message->irq);
}

static int set_irqs(struct link *link, struct message *message)
{
	struct vfio_user_set_irqs irqs = message->irqs;

	if (irqs.flags == (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE) && !irqs.count)
		irqs.count = vector_count(irqs.index); /* all off */
	else if (irqs.flags != (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD))
		return -EINVAL;
	if (!range_fits(irqs.start, irqs.count, vector_count(irqs.index)) ||
	    (link->fd_count && link->fd_count != irqs.count))
		return -EINVAL;

	for (u32 i = 0; i < irqs.count; i++) {
		int fd = link->fd_count ? link->fds[i] : -1;

		/* Raising a vector must not wait for the client. */
		if (fd >= 0)
			fcntl(fd, F_SETFL, O_NONBLOCK);
		device_set_vector(link->pci->device, irqs.start + i, fd);
		link->fds[i] = -1;
	}
	return 0;
}

static int read_region(struct link *link, struct message *message)
{
	const struct vfio_user_access *access = &message->access;

	if (access->count > MAX_DATA ||
	    pci_read(link->pci, access->region, access->offset, message->data, access->count))
		return -EINVAL;
	return sizeof(*access) + access->count;
}

static int write_region(struct link *link, struct message *message)
{
	const struct vfio_user_access *access = &message->access;

	if (access->count != link->body_size - sizeof(*access) ||
	    pci_write(link->pci, access->region, access->offset, message->data, access->count))
		return -EINVAL;
	return sizeof(*access);
}

static int reset(struct link *link, struct message *message __unused)
{
	pci_reset(link->pci);
	return 0;
}

static const struct handler {
	int (*run)(struct link *link, struct message *message);
	size_t body_size; /* at least */
} handlers[] = {
	[VFIO_USER_VERSION] = { agree_version, sizeof(struct vfio_user_version) },
	[VFIO_USER_DMA_MAP] = { map_memory, sizeof(struct vfio_user_dma_map) },
	[VFIO_USER_DMA_UNMAP] = { unmap_memory, sizeof(struct vfio_user_dma_unmap) },
	[VFIO_USER_GET_INFO] = { describe_device, sizeof(struct vfio_user_info) },
	[VFIO_USER_GET_REGION_INFO] = { describe_region, sizeof(struct vfio_region_info) },
	[VFIO_USER_GET_IRQ_INFO] = { describe_irq, sizeof(struct vfio_irq_info) },
	[VFIO_USER_SET_IRQS] = { set_irqs, sizeof(struct vfio_user_set_irqs) },
	[VFIO_USER_REGION_READ] = { read_region, sizeof(struct vfio_user_access) },
	[VFIO_USER_REGION_WRITE] = { write_region, sizeof(struct vfio_user_access) },
	[VFIO_USER_RESET] = { reset, 0 },
};

static int dispatch(struct link *link)
{
	u16 command = link->message.header.command;

	if (command >= ARRAY_SIZE(handlers) || !handlers[command].run)
		return -EOPNOTSUPP;
	if (link->body_size < handlers[command].body_size ||
	    (!link->agreed && command != VFIO_USER_VERSION))
		return -EINVAL;
	return handlers[command].run(link, &link->message);
}

static bool is_command(const struct vfio_user_header *header)
{
	return !(header->flags & VFIO_USER_TYPE_MASK) && header->size >= sizeof(*header) &&
	       header->size <= sizeof(struct message);
}

/* Gives 1 for a message, and otherwise what link_serve() does. */
static int receive(struct link *link)
{
	struct vfio_user_header *header = &link->message.header, next = { 0 };
	char *bytes = (char *)&link->message;
	ssize_t got;

	/* For the keeper, take all that has come of the message at once. */
	got = TEMP_FAILURE_RETRY(recv(link->socket, &next, sizeof(next), MSG_PEEK));
	got = message_receive(link->socket, bytes,
			      got == sizeof(next) && is_command(&next) ? next.size : sizeof(next),
			      link->fds, MESSAGE_MAX_FDS);
	link->fd_count = 0;
	while (link->fd_count < MESSAGE_MAX_FDS && link->fds[link->fd_count] >= 0)
		link->fd_count++;
	if (got <= 0)
		return 0;
	if (got < (ssize_t)sizeof(*header)) {
		if (!read_all(link->socket, bytes + got, sizeof(*header) - got))
			return 0;
		got = sizeof(*header);
	}
	if (!is_command(header) || got > header->size)
		return diag(-EPROTO, "the client does not speak vfio-user");
	link->body_size = header->size - sizeof(*header);
	return read_all(link->socket, bytes + got, header->size - got);
}

static void close_descriptors(struct link *link)
{
	while (link->fd_count)
		if (link->fds[--link->fd_count] >= 0)
			close(link->fds[link->fd_count]);
}

static int answer_all(struct link *link)
{
	struct vfio_user_header *header = &link->message.header;
	int result;

	while ((result = receive(link)) > 0) {
		result = dispatch(link);
		close_descriptors(link);
		if (header->flags & VFIO_USER_NO_REPLY)
			continue;
		header->flags = VFIO_USER_REPLY | (result < 0 ? VFIO_USER_ERROR : 0);
		header->error = result < 0 ? -result : 0;
		header->size = sizeof(*header) + (result < 0 ? 0 : result);
		if (message_send(link->socket, &link->message, header->size, NULL, 0))
			return 0;
	}
	return result;
}

int link_serve(struct pci *pci, int socket)
{
	struct link *link = mmap(NULL, sizeof(*link), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t keeper = link == MAP_FAILED ? -1 : keeper_start(socket, &link->message.header);
	int result;

	if (keeper < 0)
		return diag(-errno, "cannot serve the client: %m");
	link->pci = pci;
	link->socket = socket;
	result = answer_all(link);
	close_descriptors(link);
	keeper_stop(keeper);
	munmap(link, sizeof(*link));
	return result;
}
