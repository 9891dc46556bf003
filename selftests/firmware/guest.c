// SPDX-License-Identifier: MIT
#include "selftests/firmware/guest.h"

#include <linux/pci_regs.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/util/install.h"
#include "libgpu/util/io.h"
#include "libgpu/util/message.h"

/* RAM starts this far into its file. */
#define RAM_OFFSET MiB

static void run_firmware(const char *socket_path)
{
	char program[PATH_MAX], vram[32], pinned[32], groups[32];

	CHECK(!install_path("../../bin/heddle-firmware", program));
	snprintf(vram, sizeof(vram), "--vram=%lu", GUEST_VRAM);
	snprintf(pinned, sizeof(pinned), "--pinned=%luM", GUEST_PINNED / MiB);
	snprintf(groups, sizeof(groups), "--groups=%d", GUEST_GROUPS);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execl(program, program, "--device=cpu", vram, pinned, groups, "--socket-path", socket_path,
	      NULL);
	FAIL("%s: %m", program);
}

void guest_connect(struct guest *guest)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char folder[] = P_tmpdir "/heddle test.XXXXXX";

	CHECK(mkdtemp(folder));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", folder);
	*guest = (struct guest){ .socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) };
	guest->firmware = fork();
	if (!guest->firmware)
		run_firmware(address.sun_path);
	while (connect(guest->socket, (struct sockaddr *)&address, sizeof(address))) {
		CHECK(!waitpid(guest->firmware, NULL, WNOHANG));
		usleep(1000);
	}
	/* The firmware removes its socket once it has a client. */
	AWAIT(!rmdir(folder));
}

void guest_plug(struct guest *guest)
{
	CHECK_EQ(SEND(guest, DMA_MAP, struct vfio_user_dma_map, guest->file,
		      .flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
		      .offset = RAM_OFFSET, .address = RAM_BASE, .size = RAM_SIZE),
		 0);
	for (u32 i = 0; i < HEDDLE_VECTORS; i++)
		CHECK_EQ(SEND(guest, SET_IRQS, struct vfio_user_set_irqs, guest->vectors[i],
			      .flags = VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD,
			      .index = VFIO_PCI_MSIX_IRQ_INDEX, .start = i, .count = 1),
			 0);
	guest_write32(guest, VFIO_PCI_CONFIG_REGION_INDEX, PCI_COMMAND,
		      PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
}

void guest_attach(struct guest *guest)
{
	guest_connect(guest);
	CHECK_EQ(SEND(guest, VERSION, struct vfio_user_version, -1, VFIO_USER_MAJOR, 1), 0);

	guest->file = memfd_create("ram", MFD_CLOEXEC);
	CHECK(!ftruncate(guest->file, RAM_OFFSET + RAM_SIZE));
	guest->ram =
		mmap(NULL, RAM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, guest->file, RAM_OFFSET);
	CHECK(guest->ram != MAP_FAILED);
	guest->control = guest_alloc(guest, sizeof(*guest->control));
	for (u32 i = 0; i < HEDDLE_VECTORS; i++)
		guest->vectors[i] = eventfd(0, EFD_CLOEXEC);
	guest_plug(guest);
}

void guest_boot(struct guest *guest)
{
	guest_attach(guest);
	CHECK_EQ(guest_change_state(guest, HEDDLE_STATE_RUNNING, RAM_BASE), HEDDLE_STATE_RUNNING);
}

int guest_quit(struct guest *guest)
{
	int status;

	close(guest->socket);
	CHECK_EQ(waitpid(guest->firmware, &status, 0), guest->firmware);
	if (!WIFEXITED(status))
		FAIL("the firmware died: %s", strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status);
}

int guest_send(struct guest *guest, u16 command, const void *body, size_t size, int fd)
{
	static u16 id;
	struct vfio_user_header header = { ++id, command, sizeof(header) + size, 0, 0 };

	CHECK(!message_send(guest->socket, &header, sizeof(header), &fd, fd >= 0));
	CHECK(write_all(guest->socket, body, size));
	CHECK(read_all(guest->socket, &header, sizeof(header)));
	CHECK(header.id == id && header.command == command);
	CHECK_EQ(header.flags, VFIO_USER_REPLY | (header.error ? VFIO_USER_ERROR : 0));
	CHECK(header.size - sizeof(header) <= sizeof(guest->reply));
	CHECK(read_all(guest->socket, guest->reply, header.size - sizeof(header)));
	return header.error;
}

u32 guest_read32(struct guest *guest, u32 region, u64 offset)
{
	CHECK_EQ(SEND(guest, REGION_READ, struct vfio_user_access, -1, offset, region, 4), 0);
	return *(u32 *)(guest->reply + sizeof(struct vfio_user_access));
}

void guest_write32(struct guest *guest, u32 region, u64 offset, u32 value)
{
	const struct {
		struct vfio_user_access access;
		u32 value;
	} body = { { offset, region, sizeof(value) }, value };

	CHECK_EQ(guest_send(guest, VFIO_USER_REGION_WRITE, &body, sizeof(body.access) + 4, -1), 0);
}

u32 guest_state(struct guest *guest)
{
	u32 state;

	AWAIT((state = guest_read32(guest, HEDDLE_PCI_BAR, HEDDLE_REG_STATE)) !=
	      HEDDLE_STATE_CHANGING);
	return state;
}

u32 guest_change_state(struct guest *guest, u32 state, u64 control)
{
	if (state == HEDDLE_STATE_RUNNING)
		memset(guest->control, 0, sizeof(*guest->control));
	guest_write32(guest, HEDDLE_PCI_BAR, HEDDLE_REG_CONTROL_LOW, control);
	guest_write32(guest, HEDDLE_PCI_BAR, HEDDLE_REG_CONTROL_HIGH, control >> 32);
	guest_write32(guest, HEDDLE_PCI_BAR, HEDDLE_REG_STATE, state);
	return guest_state(guest);
}

bool guest_interrupted(struct guest *guest, enum heddle_pci_vector vector, int timeout_ms)
{
	struct pollfd event = { .fd = guest->vectors[vector], .events = POLLIN };

	return poll(&event, 1, timeout_ms) == 1 && !eventfd_read(event.fd, &(eventfd_t){ 0 });
}

void guest_wake(struct guest *guest)
{
	u32 asleep;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	asleep = guest->control->asleep;
	if (asleep && asleep != guest->rung) {
		guest->rung = asleep;
		guest_write32(guest, HEDDLE_PCI_BAR, HEDDLE_REG_DOORBELL, 1);
	}
}

void *guest_alloc(struct guest *guest, u64 size)
{
	void *pages = guest->ram + guest->ram_used;

	guest->ram_used += align_up(size, PAGE);
	CHECK(guest->ram_used <= RAM_SIZE);
	return memset(pages, 0, size);
}

u64 guest_dma(const struct guest *guest, const void *pages)
{
	return RAM_BASE + ((const char *)pages - guest->ram);
}

u32 guest_set_extents(struct guest *guest, const u64 *pairs, size_t size)
{
	memcpy(guest->control->extents, pairs, size);
	return size / sizeof(struct heddle_pci_extent);
}

u32 guest_ask(struct guest *guest, struct heddle_pci_command command)
{
	struct heddle_pci_control *control = guest->control;

	control->command = command;
	__atomic_add_fetch(&control->asked, 1, __ATOMIC_RELEASE);
	guest_wake(guest);
	do {
		CHECK(guest_interrupted(guest, HEDDLE_VECTOR_COMMAND, 60000));
	} while (__atomic_load_n(&control->answered, __ATOMIC_ACQUIRE) != control->asked);
	return control->result;
}

void context_open(struct context *context, struct guest *guest, u32 id, u32 timeout_ms)
{
	*context = (struct context){ .guest = guest,
				     .block = guest_alloc(guest, sizeof(*context->block)),
				     .ring = guest_alloc(guest, sizeof(*context->ring)),
				     .buffer = guest_alloc(guest, sizeof(*context->buffer)) };
	CHECK_RESULT(ASK(guest, SPACE_CREATE, .space = id), OK);
	CHECK_RESULT(ASK(guest, BIND_SYSTEM, .space = id, .address = VA,
			 EXTENTS(guest, guest_dma(guest, context->buffer), sizeof(struct buffer))),
		     OK);
	CHECK_RESULT(ASK(guest, GROUP_CREATE, .group = id, .space = id, .timeout_ms = timeout_ms,
			 .address = guest_dma(guest, context->block)),
		     OK);
	CHECK_RESULT(
		ASK(guest, CHANNEL_CREATE, .group = id, .address = guest_dma(guest, context->ring)),
		OK);
	EMIT(context, COMPUTE_SET_OBJECT, HOPPER_COMPUTE_CLASS);
	EMIT(context, COPY_SET_OBJECT, HOPPER_COPY_CLASS);
}

void context_emit(struct context *context, u32 method, const u32 *data, size_t size)
{
	u32 *at = context->buffer->words + context->cursor, count = size / sizeof(u32);

	context->cursor += 1 + count;
	CHECK(context->cursor <= ARRAY_SIZE(context->buffer->words));
	*at = HOPPER_PUT(HEADER_MODE, HOPPER_MODE_INCREMENT) | HOPPER_PUT(HEADER_COUNT, count) |
	      HOPPER_PUT(HEADER_SUBCHANNEL, HOPPER_METHOD_SUBCHANNEL(method)) |
	      HOPPER_PUT(HEADER_OFFSET_WORDS, HOPPER_METHOD_OFFSET(method) / sizeof(u32));
	memcpy(at + 1, data, size);
}

void context_semaphore(struct context *context, u32 operation, u64 address, u64 value)
{
	EMIT(context, SEM_ADDRESS_LOW, address, address >> 32, value, value >> 32,
	     operation | HOPPER_PUT(SEM_PAYLOAD_64, 1));
}

void context_copy(struct context *context, u64 to, u64 from, u32 size)
{
	EMIT(context, COPY_SOURCE_HIGH, from >> 32, from, to >> 32, to);
	EMIT(context, COPY_LINE_LENGTH, size);
	EMIT(context, COPY_LAUNCH,
	     HOPPER_COPY_IN_ORDER | HOPPER_PUT(COPY_FLUSH, 1) |
		     HOPPER_PUT(COPY_SOURCE_PITCH_LAYOUT, 1) |
		     HOPPER_PUT(COPY_TARGET_PITCH_LAYOUT, 1));
}

void context_put(struct context *context, u64 entry)
{
	struct heddle_pci_ring *ring = context->ring;

	AWAIT(ring->put - ring->get < HEDDLE_RING_ENTRIES || context->block->fault.kind);
	ring->entries[ring->put % HEDDLE_RING_ENTRIES] = entry;
	__atomic_add_fetch(&ring->put, 1, __ATOMIC_RELEASE);
	guest_wake(context->guest);
}

u64 context_entry(struct context *context)
{
	u32 first = context->begun;

	context->begun = context->cursor;
	return (VA + offsetof(struct buffer, words[first])) |
	       HOPPER_PUT(ENTRY_WORDS, context->cursor - first);
}

void context_submit(struct context *context)
{
	context_put(context, context_entry(context));
}

u32 context_finish(struct context *context)
{
	if (context->begun != context->cursor)
		context_submit(context);
	AWAIT(context->ring->finished == context->ring->put || context->block->fault.kind);
	return context->block->fault.kind;
}
