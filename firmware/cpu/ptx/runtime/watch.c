// SPDX-License-Identifier: MIT
#include "firmware/cpu/ptx/runtime/watch.h"

#include "firmware/cpu/ptx/runtime/worker.h"

void ptx_rt_watch(struct ptx_context *context, const struct ptx_watched *kernel, u64 site_and_mask,
		  u64 warp, u64 local, const u64 *values, const u8 *data)
{
	struct ptx_event event = { kernel, site_and_mask, warp, site_and_mask >> 32,
				   local,  values,	  data };

	worker_of(context)->host->watch(context, &event);
}
