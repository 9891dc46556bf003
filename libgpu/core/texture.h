/* SPDX-License-Identifier: MIT */
/* A context's textures and surfaces. The caller holds its lock. */
#ifndef LIBGPU_CORE_TEXTURE_H
#define LIBGPU_CORE_TEXTURE_H

#include <gpu/texture.h>

#include "libgpu/core/heap.h"
#include "uapi/hopper_texture.h"

/* All zeros until the first one is made. */
struct textures {
	struct block tables;
	u64 facts_address; /* for constant bank 0 */
	u64 version; /* each channel catches up with it before it launches */
	struct range_pool *numbers;
	struct texture_set **sets; /* by their first number */
};

/* One number's entry in each of the tables. */
struct texture_entry {
	struct hopper_texture header;
	struct hopper_sampler sampler;
	union hopper_texture_facts facts;
};

struct push;

/* Bring a channel that has seen @version up to date. */
void textures_push(const struct textures *textures, struct push *push, u64 *version);

/* For a context with no work and no garbage. */
void textures_close(gpu_context *context);

/* From texture_entry.c, with no lock. Without a @sampler, it is a surface. */
gpu_status texture_encode(gpu_context *context, const gpu_view *view, const gpu_sampler *sampler,
			  struct texture_entry *entry);

#endif
