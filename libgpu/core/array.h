/* SPDX-License-Identifier: MIT */
/* An array is an allocation of VRAM with a layout. It never changes, so it is read with no lock. */
#ifndef LIBGPU_CORE_ARRAY_H
#define LIBGPU_CORE_ARRAY_H

#include <gpu/texture.h>

#include "libgpu/core/handle.h"
#include "libgpu/core/memory.h"
#include "uapi/hopper_texture.h"

struct gpu_array {
	struct handle handle;
	gpu_array_info info;
	struct hopper_image image; /* of its first level */
	struct place place;
	u32 level; /* which one of info.whole it is */
	gpu_array *next_level;
	struct list link; /* unless it is a level: in the context's list, under its lock */
};

extern struct handle_pool array_pool;

/* Also true if the array has been destroyed. */
static inline bool box_is_array(const gpu_box *box)
{
	return handle_index(&array_pool, box->pointer) < array_pool.used;
}

/* The value of TEX_COMPONENTS. */
gpu_status format_encode(gpu_format format, u32 *components);

/* As box_locate(). The place is the array's start. */
gpu_status array_locate(const gpu_box *box, gpu_extent extent, struct place *place);

/* The context frees their memory itself. */
void arrays_free_all_locked(gpu_context *context);

/* From array_copy.c: copy between boxes that have been located, of which one or both are arrays. */
gpu_status array_copy(gpu_stream *stream, const gpu_box *to_box, struct place to,
		      const gpu_box *from_box, struct place from, gpu_extent extent);

/* From array_copy.c: the methods for a tiled copy's data. Returns the ends that have a pitch. */
struct push;
u32 array_push_tiling(struct push *push, const void *data);

#endif
