/* SPDX-License-Identifier: MIT */
/*
 * What code compiled with PTX_VARIANT_WATCHED tells its host: each access to memory, and each
 * instruction that orders accesses, just before a warp executes it. Threads only wait within the
 * latter, so one that is heard from again has got through.
 */
#ifndef FIRMWARE_CPU_PTX_RUNTIME_WATCH_H
#define FIRMWARE_CPU_PTX_RUNTIME_WATCH_H

#include "firmware/cpu/ptx/runtime/abi.h"

#define PTX_WARP 32
#define PTX_SITE_BITS 21

enum ptx_action {
	PTX_DO_LOAD,
	PTX_DO_STORE,
	PTX_DO_ATOMIC,
	PTX_DO_MATRIX, /* the event's @data is a struct matrix_move_form */
	PTX_DO_FENCE,
	PTX_DO_MEET, /* its @values are member masks */
	PTX_DO_BARRIER, /* its @values are the barrier's number, with the count of threads above */
	PTX_DO_ARRIVE, /* the same, with no wait */
	PTX_DO_FREE, /* a call of free() follows */
};

enum ptx_space {
	PTX_IN_GENERIC,
	PTX_IN_GLOBAL,
	PTX_IN_CONST,
	PTX_IN_SHARED,
	PTX_IN_LOCAL,
	PTX_IN_PARAM,
	PTX_SPACES,
};

/* One instruction. Strings are offsets from the struct ptx_watched. */
struct ptx_site {
	u8 action, space;
	u8 element_size, elements;
	u8 used; /* a bit for each element: compilers widen loads, and then ignore the rest */
	bool strong; /* atomic or volatile */
	bool releases;
	u32 param; /* the one that its address is derived from, plus one; or 0 if that is unknown */
	u32 place; /* a string: where it is in the source */
	u32 hash; /* of that and the kernel's name */
};

/* A variable in shared, local or parameter memory. One in dynamic shared memory has no size. */
struct ptx_extent {
	u32 start, size, name;
};

/* A constant of the compiled code. Each span is in rising order. */
struct ptx_watched {
	u32 name;
	struct ptx_span {
		u32 offset, count;
	} sites, extents[PTX_SPACES];
	u32 local_stride; /* from one lane's local memory to the next one's */
	u32 frame_start; /* where the kernel's own frame is in that. Below it lies the stack. */
};

struct ptx_event {
	const struct ptx_watched *kernel;
	u32 site, warp, mask;
	u64 local; /* the generic address of the warp's local memory */
	const u64 *values; /* each lane's address, unless the action says otherwise */
	const u8 *data; /* for a store that may reach shared memory: each element, for all lanes */
};

static inline const void *watched_at(const struct ptx_watched *kernel, u32 offset)
{
	return (const u8 *)kernel + offset;
}

static inline const struct ptx_site *watched_site(const struct ptx_watched *kernel, u32 index)
{
	return (const struct ptx_site *)watched_at(kernel, kernel->sites.offset) + index;
}

/* @site_and_mask has the mask in its upper half. */
void ptx_rt_watch(struct ptx_context *context, const struct ptx_watched *kernel, u64 site_and_mask,
		  u64 warp, u64 local, const u64 *values, const u8 *data);

#endif
