/* SPDX-License-Identifier: MIT */
/*
 * A mock hypervisor and guest driver, each with a heddle-firmware of its own. That always runs on
 * the software GPU, since these tests send what no real one should be given.
 */
#ifndef SELFTESTS_FIRMWARE_GUEST_H
#define SELFTESTS_FIRMWARE_GUEST_H

#include <unistd.h>

#include "firmware/server/vfio_user.h"
#include "libgpu/backend/backend.h"
#include "selftests/harness.h"
#include "uapi/heddle_pci.h"
#include "uapi/hopper_methods.h"

#define PAGE HEDDLE_SYSTEM_PAGE
#define VPAGE HEDDLE_VRAM_PAGE
#define GUEST_VRAM (32 * MiB)
#define GUEST_PINNED (8 * MiB)
#define GUEST_GROUPS 4

/* RAM's DMA address, which is not its offset in its file. The control block is its first page. */
#define RAM_BASE (4 * GiB)
#define RAM_SIZE (32 * MiB)
#define VA (128 * GiB)

struct guest {
	pid_t firmware;
	int socket, file;
	int vectors[HEDDLE_VECTORS];
	char *ram;
	u64 ram_used;
	struct heddle_pci_control *control;
	u32 rung;
	u8 reply[4096 + 64]; /* the last one's body */
};

/* A space, a group and a channel, all with one ID, and a buffer bound at VA. */
struct context {
	struct guest *guest;
	struct heddle_pci_group *block;
	struct heddle_pci_ring *ring;
	struct buffer {
		u64 data[4096];
		u32 words[32768]; /* for pushbuffers */
	} *buffer;
	u32 begun, cursor; /* in words */
};

#define DATA_VA(index) (VA + (index) * sizeof(u64))

/* Each of these three does the ones before it. */
void guest_connect(struct guest *guest);
void guest_attach(struct guest *guest); /* agree on a version, and plug */
void guest_boot(struct guest *guest);
/* Give the device RAM and its vectors, and let it be a bus master. */
void guest_plug(struct guest *guest);
/* Hang up, and give the firmware's exit status. */
int guest_quit(struct guest *guest);

/* Send a message, with @fd unless it is -1, and give the reply's errno. */
int guest_send(struct guest *guest, u16 command, const void *body, size_t size, int fd);
#define SEND(guest, command, type, fd, ...) \
	guest_send(guest, VFIO_USER_##command, &(type){ __VA_ARGS__ }, sizeof(type), fd)
u32 guest_read32(struct guest *guest, u32 region, u64 offset);
void guest_write32(struct guest *guest, u32 region, u64 offset, u32 value);
/* Ask for a state, with the control block at @control, and give the one that came of it. */
u32 guest_change_state(struct guest *guest, u32 state, u64 control);
u32 guest_state(struct guest *guest);
/* Whether the vector has been raised since the last call, or is within @timeout_ms. */
bool guest_interrupted(struct guest *guest, enum heddle_pci_vector vector, int timeout_ms);
void guest_wake(struct guest *guest);

/* New pages of RAM, and their DMA address. */
void *guest_alloc(struct guest *guest, u64 size);
u64 guest_dma(const struct guest *guest, const void *pages);

/* Run a command and give its result. The extents are those of the last EXTENTS(). */
u32 guest_ask(struct guest *guest, struct heddle_pci_command command);
#define ASK(guest, op, ...) \
	guest_ask(guest, (struct heddle_pci_command){ .opcode = HEDDLE_OP_##op, __VA_ARGS__ })
u32 guest_set_extents(struct guest *guest, const u64 *pairs, size_t size);
#define EXTENTS(guest, ...) \
	.extent_count =     \
		guest_set_extents(guest, (u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

#define CHECK_RESULT(call, result) CHECK_EQ(call, HEDDLE_RESULT_##result)

/* Wait for what another process does. The harness's time limit ends a wait that is in vain. */
#define AWAIT(condition)                                              \
	while (__atomic_thread_fence(__ATOMIC_SEQ_CST), !(condition)) \
	usleep(100)

void context_open(struct context *context, struct guest *guest, u32 id, u32 timeout_ms);
void context_emit(struct context *context, u32 method, const u32 *data, size_t size);
#define EMIT(context, method, ...)                                     \
	context_emit(context, HOPPER_##method, (u32[]){ __VA_ARGS__ }, \
		     sizeof((u32[]){ __VA_ARGS__ }))
void context_semaphore(struct context *context, u32 operation, u64 address, u64 value);
void context_copy(struct context *context, u64 to, u64 from, u32 size);
void context_put(struct context *context, u64 entry);
/* Make an entry of what has been emitted, or submit one. */
u64 context_entry(struct context *context);
void context_submit(struct context *context);
/* Wait until all has finished, or the group has faulted, and give the fault's kind. */
u32 context_finish(struct context *context);

#endif
