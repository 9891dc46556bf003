/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_UTIL_NUMBER_H
#define LIBGPU_UTIL_NUMBER_H

#include "libgpu/util/util.h"

/*
 * Read all of @text as a decimal number, with K, M or G after it if @sized. Returns false, and
 * leaves @value alone, unless it is one and lies from @least to @most.
 */
bool number_parse(const char *text, bool sized, u64 least, u64 most, u64 *value);

#endif
