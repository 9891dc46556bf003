/* SPDX-License-Identifier: MIT */
#ifndef FIRMWARE_CPU_COMPILER_REPORT_H
#define FIRMWARE_CPU_COMPILER_REPORT_H

#include "firmware/cpu/ptx/ptx.h"

/* A module as a struct heddle_code_report, for free(). Returns 0 or -ENOMEM. */
int report_create(const struct ptx_module *module, void **report, size_t *size);

#endif
