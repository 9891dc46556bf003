/* SPDX-License-Identifier: MIT */
/* Which drivers and GPUs the backend knows, and all that differs between them. */
#ifndef LIBGPU_BACKEND_NVIDIA_SUPPORT_H
#define LIBGPU_BACKEND_NVIDIA_SUPPORT_H

#include "libgpu/util/util.h"

struct nv_branch {
	unsigned int number;
	u32 bind_tail; /* the index of struct rm_bind_tail in rm_bind.tail */
	u32 fb_facts; /* the length of rm_fb_info.facts */
	u32 name_size; /* of rm_name.text */
	u32 schedule_size; /* of struct rm_schedule */
	bool brief_uvm; /* UVM frees with no size, and removes a channel with no UUID */
};

struct nv_generation {
	u32 architecture;
	const char *name;
	/* The rest is zero for a generation that is known only by name. */
	u32 sm_version, sms_per_tpc;
	u32 channel_class, compute_class, copy_class, doorbell_class;
	u32 first_async_copy; /* the copy engines before it serve compute channels */
	u32 doorbell_size, doorbell_offset;
	u32 userd_put_offset;
	/* The open interface has no question for the top SM clock. The last row has ID 0. */
	struct {
		u16 device_id, mhz;
	} clocks[8];
};

/* Both give NULL, with a message, for one that is not supported. */
const struct nv_branch *nv_branch_find(const char *version);
const struct nv_generation *nv_generation_find(u32 architecture, const char *gpu_name);
u32 nv_generation_clock_khz(const struct nv_generation *generation, u16 device_id);

#endif
