/* SPDX-License-Identifier: MIT */
/* Launches. Both calls are the command processor's: guarded, and under the scheduler's lock. */
#ifndef FIRMWARE_CPU_GRID_H
#define FIRMWARE_CPU_GRID_H

#include "firmware/cpu/channel.h"

void grid_schedule(struct channel *channel, const struct hopper_qmd *qmd);
void grid_schedule_at(struct channel *channel, u64 qmd_address);

#endif
