/* SPDX-License-Identifier: MIT */
/*
 * Memory beyond one context's allocations: virtual memory, peers, and sharing between processes.
 * The rules at the head of <gpu/gpu.h> hold here too.
 */
#ifndef GPU_MEMORY_H
#define GPU_MEMORY_H

#include <gpu/gpu.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Allocations */

enum gpu_alloc_flags {
	/* Device or host memory on pages of its own, which gpu_memory_export() never refuses. */
	GPU_ALLOC_EXPORTABLE = 1 << 0,
	/* Managed memory that all present contexts reach: with several, it stays in the host. */
	GPU_ALLOC_PORTABLE = 1 << 1,
};

/* As gpu_alloc(). A flag that is for another kind of memory has no effect. */
gpu_status gpu_alloc_with(gpu_context *context, gpu_memory_kind kind, size_t size,
			  unsigned int flags, void **pointer);

typedef enum gpu_access {
	GPU_ACCESS_NONE = 0,
	GPU_ACCESS_READ = 1,
	GPU_ACCESS_READ_WRITE = 3,
} gpu_access;

typedef struct gpu_memory_details {
	uint64_t id; /* of the allocation or mapping: never used again in the process */
	uint64_t pages_id; /* the same for the pages under it, which others may share */
	void *pages_base; /* where those are */
	size_t pages_size;
	void *range_base; /* the allocation, or a mapping's reservation */
	size_t range_size;
	unsigned int device;
	gpu_access access; /* what the kernels of the context that asks may do */
	bool imported, exportable;
	uint64_t reserved[4];
} gpu_memory_details;

/* Say more than gpu_memory_describe() does. @context may be NULL. */
gpu_status gpu_memory_inspect(const void *pointer, gpu_context *context,
			      gpu_memory_details *details);

typedef enum gpu_advice {
	GPU_ADVICE_READ_MOSTLY, /* the CPU and the GPU each keep a copy until one writes */
	GPU_ADVICE_PREFER_DEVICE, /* setting or clearing one preference replaces the other */
	GPU_ADVICE_PREFER_HOST,
	GPU_ADVICE_KEEP_MAPPED, /* kernels use it where it is, without moving it */
} gpu_advice;

/* Give or withdraw advice on how the pages of managed memory should move. It changes only speed. */
gpu_status gpu_advise(const void *pointer, size_t size, gpu_advice advice, bool on);

/*
 * Virtual memory
 *
 * Reservations, pages and mappings belong to the process. gpu_memory_describe() gives a mapping as
 * device memory with no context. Copies and fills may span mappings that touch.
 */

/* Pages, and the addresses, offsets and sizes of mappings, are multiples of this. */
#define GPU_PAGE_SIZE ((size_t)2 << 20)

typedef struct gpu_pages gpu_pages;

/*
 * Reserve addresses, at @hint if they are free there. @size and @hint are multiples of 4 KiB.
 * @alignment is 0 or a power of two; the result is on a page at least, unless it is at @hint.
 */
gpu_status gpu_address_reserve(size_t size, size_t alignment, void *hint, void **pointer);

/* Free one reservation, or several that touch, with nothing mapped. */
gpu_status gpu_address_free(void *pointer, size_t size);

typedef struct gpu_pages_info {
	unsigned int device;
	size_t size;
	bool exportable;
} gpu_pages_info;

/* Allocate VRAM with no address. Its contents are undefined. @flags: GPU_ALLOC_EXPORTABLE or 0. */
gpu_status gpu_pages_create(unsigned int device, size_t size, unsigned int flags,
			    gpu_pages **pages);

/* Drop a reference. The pages last while a reference, a mapping or a descriptor has them. */
gpu_status gpu_pages_release(gpu_pages *pages);

/* Take a new reference to the pages that are mapped at @pointer. */
gpu_status gpu_pages_at(const void *pointer, gpu_pages **pages);

gpu_status gpu_pages_describe(gpu_pages *pages, gpu_pages_info *info);

/*
 * Make a close-on-exec descriptor for exportable pages, and pages from one, which the caller keeps.
 * Any process that gets the descriptor can read and write all of the pages, and nothing else.
 */
gpu_status gpu_pages_export(gpu_pages *pages, int *fd);
gpu_status gpu_pages_import(unsigned int device, int fd, gpu_pages **pages);

/* Put part of @pages in a free part of a reservation. No device has access yet. */
gpu_status gpu_map(void *pointer, size_t size, gpu_pages *pages, size_t offset);

/* Wait for the contexts that have access, then remove the whole mappings that fill the range. */
gpu_status gpu_unmap(void *pointer, size_t size);

/*
 * Set what all contexts on @device, present and future, may do with the whole mappings that fill
 * the range. To change access that they have already, this waits for their work.
 */
gpu_status gpu_set_access(void *pointer, size_t size, unsigned int device, gpu_access access);
gpu_status gpu_get_access(const void *pointer, unsigned int device, gpu_access *access);

/*
 * Peers
 *
 * Kernels reach the host and registered memory of all contexts, and the device memory of their own
 * and of its peers. gpu_free() allows only for the work of the memory's own context.
 */

/* Whether contexts on @device can reach the VRAM of @peer. They always can that of their own. */
gpu_status gpu_device_can_reach(unsigned int device, unsigned int peer, bool *can);

/*
 * Let the kernels of @context reach all device memory of @peer, present and future, or end that
 * after waiting for them. GPU_ERROR_STATE if that is so already.
 */
gpu_status gpu_context_reach(gpu_context *context, gpu_context *peer, bool on);

/* The same for all contexts on two devices. Each call with @on is undone by one without. */
gpu_status gpu_device_reach(unsigned int device, unsigned int peer, bool on);

/* Wait for the work of the other contexts that reach the allocation, as before freeing it. */
gpu_status gpu_memory_wait_for_peers(const void *pointer);

/*
 * Passes
 *
 * A pass is plain bytes that let other processes open one allocation or event. It holds a secret,
 * works only for the same user in the same network namespace, and ends when the exporter frees the
 * object or exits. What was opened by then stays valid.
 */

typedef struct gpu_pass {
	uint8_t opaque[64];
} gpu_pass;

/*
 * Get the pass of the allocation that holds @pointer: device memory, or host memory that was made
 * with GPU_ALLOC_EXPORTABLE. Pages are shared whole, so this gives GPU_ERROR_NOT_SUPPORTED for a
 * small allocation that has neighbours.
 */
gpu_status gpu_memory_export(const void *pointer, gpu_pass *pass);

/* Opening a pass again in one context gives the same pointer, which needs another close. */
gpu_status gpu_memory_import(gpu_context *context, const gpu_pass *pass, void **pointer);

/* Returns at once: work already given to streams may use it. */
gpu_status gpu_memory_close(void *pointer);

/*
 * The same for an event with GPU_EVENT_SHARED; gpu_event_destroy() closes one. Any process may
 * record it. Waiting for a record whose process died or had a fault gives GPU_ERROR_SYSTEM.
 */
gpu_status gpu_event_export(gpu_event *event, gpu_pass *pass);
gpu_status gpu_event_import(gpu_context *context, const gpu_pass *pass, gpu_event **event);

/* Whether this process made the pass. */
bool gpu_pass_is_own(const gpu_pass *pass);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
