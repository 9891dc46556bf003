// SPDX-License-Identifier: MIT
#include "libgpu/loader/format.h"
#include "libgpu/util/diag.h"

gpu_status code_object_load(struct program_host *host __unused,
			    const struct ptx_unit *units __unused, unsigned int unit_count __unused,
			    struct program *program __unused)
{
	return diag(GPU_ERROR_NOT_SUPPORTED, "the software GPU cannot load modules");
}
