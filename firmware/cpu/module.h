/* SPDX-License-Identifier: MIT */
#ifndef FIRMWARE_CPU_MODULE_H
#define FIRMWARE_CPU_MODULE_H

#include "firmware/cpu/channel.h"

void module_describe(struct channel *channel, u64 address);
void modules_unload_locked(u64 address, u64 size);

#endif
