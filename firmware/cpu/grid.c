// SPDX-License-Identifier: MIT
/* No code can be loaded, so a launch and the compile method are faults. */
#include "firmware/cpu/grid.h"

#include "firmware/cpu/module.h"

void grid_schedule(struct channel *channel __unused, const struct hopper_qmd *qmd __unused)
{
	command_require(false);
}

void grid_schedule_at(struct channel *channel __unused, u64 qmd_address __unused)
{
	command_require(false);
}

void module_describe(struct channel *channel __unused, u64 address __unused)
{
	command_require(false);
}

void modules_unload_locked(u64 address __unused, u64 size __unused)
{
}
