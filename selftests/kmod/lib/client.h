/* SPDX-License-Identifier: MIT */
/*
 * A small client of heddle.ko that uses nothing but its ioctls.
 *
 * A function that returns int gives 0 or a positive errno. Any other ends the test if it fails.
 */
#ifndef SELFTESTS_KMOD_LIB_CLIENT_H
#define SELFTESTS_KMOD_LIB_CLIENT_H

#include <errno.h>

#include "selftests/kmod/lib/guest.h"
#include "uapi/heddle_drm.h"

/* CALL(fd, VM_DESTROY, vm_destroy, .vm = 1): an ioctl whose output is of no interest. */
#define CALL(fd, id, type, ...) \
	call(fd, DRM_IOCTL_HEDDLE_##id, &(struct drm_heddle_##type){ __VA_ARGS__ })

#define CLIENT_SEMAPHORES 64

/* What a client shares with the GPU and the kernel. */
struct board {
	struct heddle_fault fault;
	u64 done; /* counts client_finish() */
	u64 semaphores[CLIENT_SEMAPHORES];
	u32 words[16 * KiB];
};

struct buffer {
	u32 handle;
	u64 size;
	u64 address; /* once bound */
	void *cpu; /* unless in VRAM */
};

/* An open file with one address space, one group and one compute channel. */
struct client {
	int fd, eventfd;
	struct heddle_gpu_info info;
	u32 vm, group, channel;
	u64 next_address;
	struct buffer board_buffer;
	struct board *board;
	u32 first_word, next_word; /* the commands that are not yet in an entry */
	u64 finishes;
	struct buffer mappings[8]; /* each keeps the file open */
	unsigned int mapping_count;
};

int call(int fd, unsigned long request, void *argument);
int node_open(unsigned int device);
int handle_close(int fd, u32 handle);
int handle_export(int fd, u32 handle, int *dma_buf);
int handle_import(int fd, int dma_buf, u32 *handle);

void client_open(struct client *client, unsigned int device, u32 timeout_ms);
/* Replace the group, which stays open, by a new one in the same address space. */
void client_new_group(struct client *client, u32 timeout_ms);
void client_close(struct client *client);
struct heddle_fault client_fault(struct client *client);

/* Each of these is bound at a new address. */
struct buffer client_alloc(struct client *client, enum drm_heddle_place place, u64 size);
struct buffer client_pin(struct client *client, void *pages, u64 size);
struct buffer client_adopt(struct client *client, u32 handle);
void client_free(struct client *client, struct buffer *buffer);

/* The GPU's address of something in the board. */
u64 client_address(struct client *client, const void *field);

void push_word(struct client *client, u32 word);
void push_acquire(struct client *client, const u64 *semaphore, u64 value);
void push_release(struct client *client, const u64 *semaphore, u64 value);
void push_copy(struct client *client, u64 to, u64 from, u32 size);
/* The GPFIFO entry for what was pushed since the last one. */
u64 push_end(struct client *client);

int client_submit(struct client *client, const u64 *entries, u32 count);
int client_kick(struct client *client);
int client_wait(struct client *client, const u64 *semaphore, u64 value, s64 deadline_ns);
/* Run what was pushed, and wait for it. */
int client_finish(struct client *client);
/* Submit work that waits until the first semaphore is 1, and then sets the second to 1. */
void client_stall(struct client *client);
/* Whether data makes it to VRAM and back. */
bool client_works(struct client *client);

#endif
