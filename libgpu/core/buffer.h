/* SPDX-License-Identifier: MIT */
/*
 * A buffer is one backend memory object, bound whole in one context. The context lists them all:
 * that is its table of bindings. The caller holds the context's lock.
 */
#ifndef LIBGPU_CORE_BUFFER_H
#define LIBGPU_CORE_BUFFER_H

#include <gpu/gpu.h>

#include "libgpu/core/loan.h"
#include "libgpu/util/list.h"
#include "libgpu/util/range.h"

enum buffer_kind {
	BUFFER_DEVICE, /* the user's VRAM */
	BUFFER_HOST, /* the user's pinned memory, and staging: one address for CPU and GPU */
	BUFFER_LOW_DEVICE, /* code, QMDs and rings: mapped for the CPU if the device can */
	BUFFER_LOW_HOST, /* semaphores */
	BUFFER_PAGED, /* managed memory that the device pages: it has no memory object */
	BUFFER_KINDS,
	BUFFER_MAPPED = BUFFER_KINDS, /* a stand-in for virtual memory, which is in no heap */
};

struct buffer {
	struct list link;
	enum buffer_kind kind;
	struct backend_memory *memory;
	u64 address, size;
	char *cpu; /* where all of it is mapped, or NULL */
	struct range *gpu_range, *cpu_range; /* either may be NULL */
	u8 *page_uses; /* for BUFFER_DEVICE: see buffer_window() */
	struct loan loan;
	u64 id; /* that of the first allocation in it */
	bool shared; /* another process may have it, so it is never reused */
	int file; /* of host memory that this process may export; otherwise 0 */

	/* While a heap keeps it for reuse. */
	struct list cache_link;
	u64 cached_at;
};

gpu_status buffer_create(gpu_context *context, enum buffer_kind kind, u64 size,
			 struct buffer **buffer);

/* Pin the caller's pages. They are bound at their own address if @in_place, or at a new one. */
gpu_status buffer_pin(gpu_context *context, void *pages, u64 size, bool in_place,
		      struct buffer **buffer);

/* Part of a memfd, at a low address. The caller keeps @fd, and maps it if it wants to. */
gpu_status buffer_import(gpu_context *context, int fd, u64 offset, u64 size,
			 struct buffer **buffer);

/* VRAM that memory_export() gave @fd for. The caller keeps that. */
gpu_status buffer_attach(gpu_context *context, int fd, struct buffer **buffer);

/* Host memory in a new file that can be exported; or in another process's, if @fd is not -1. */
gpu_status buffer_share_host(gpu_context *context, int fd, u64 size, struct buffer **buffer);

/* Let other contexts reach host memory. VRAM is lent to peers from the start. */
gpu_status buffer_lend(gpu_context *context, struct buffer *buffer);

void buffer_destroy(gpu_context *context, struct buffer *buffer);

/*
 * A CPU pointer to a few bytes of the user's VRAM, or NULL. Mapping costs as much as several
 * small copies, so a page is mapped only once it has been asked for that often.
 */
void *buffer_window(gpu_context *context, struct buffer *buffer, u64 address, u64 size);

#endif
