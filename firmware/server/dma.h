/* SPDX-License-Identifier: MIT */
/*
 * The guest's memory: which part of which file lies at each DMA address. Nothing is mapped or
 * pinned until the guest names it. Any thread may make any call.
 */
#ifndef FIRMWARE_SERVER_DMA_H
#define FIRMWARE_SERVER_DMA_H

#include <pthread.h>

#include "firmware/server/range.h"
#include "libgpu/util/list.h"
#include "uapi/heddle_pci.h"

struct dma {
	pthread_mutex_t lock;
	struct range_set regions;
	struct list files;
};

/* A run of guest memory that is contiguous in one file, and a hold on it. */
struct dma_piece {
	struct dma_region *region;
	int fd;
	u64 offset, size;
};

/* One of the protocol's structures, mapped into this process. */
struct dma_window {
	void *cpu;
	u64 size;
	unsigned int count;
	struct dma_piece pieces[sizeof(struct heddle_pci_ring) / HEDDLE_SYSTEM_PAGE + 1];
};

void dma_init(struct dma *dma);
/* The caller keeps @fd. */
int dma_add(struct dma *dma, u64 address, u64 size, int fd, u64 offset);
/* Forget every region that this range touches. True if one of them is still held. */
bool dma_remove(struct dma *dma, u64 address, u64 size);

/* Hold as much of the start of this range as one piece can; -EINVAL if it is not memory. */
int dma_hold(struct dma *dma, u64 address, u64 size, struct dma_piece *piece);
void dma_release(struct dma *dma, const struct dma_piece *piece);

int dma_window_open(struct dma *dma, u64 address, size_t size, struct dma_window *window);
/* Does nothing to a window that is zeros, or closed. */
void dma_window_close(struct dma *dma, struct dma_window *window);

/* Each access to a window is one of these, so that a value is fetched once and stored whole. */
#define guest_read(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define guest_write(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
/* @size is a multiple of 8. */
void guest_copy(void *to, const void *from, size_t size);

static inline void guest_barrier(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

#endif
