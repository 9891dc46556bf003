/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_UTIL_HASH_H
#define LIBGPU_UTIL_HASH_H

#include "libgpu/util/util.h"

/* FNV-1a, folded so that the low bits alone make a good index. */
static inline u64 hash_string(const char *text)
{
	u64 hash = 0xcbf29ce484222325;

	while (*text)
		hash = (hash ^ (u8)*text++) * 0x100000001b3;
	return hash ^ hash >> 32;
}

#endif
