/* SPDX-License-Identifier: MIT */
/*
 * The disk cache for compiled code, in $XDG_CACHE_HOME/heddle or ~/.cache/heddle.
 *
 * Any number of threads and processes may use it at once. It never fails: an entry that is
 * damaged, or a folder that cannot be used or that other users could write, is a miss.
 */
#ifndef LIBGPU_UTIL_CACHE_H
#define LIBGPU_UTIL_CACHE_H

#include "libgpu/util/util.h"

/* Beyond either limit, give or take a 64th, the entries used longest ago are removed. */
#define CACHE_MAX_BYTES GiB
#define CACHE_MAX_ENTRIES 4096

/* Starts as zeros. Add a name for the kind of entry, then all that the entry depends on. */
struct cache_key {
	u8 bytes[32];
};

/* The boundaries between parts count: "ab", "c" and "a", "bc" give different keys. */
void cache_key_add(struct cache_key *key, const void *part, size_t size);

/* The entry's bytes, for the caller to free(); or NULL. */
void *cache_get(const struct cache_key *key, size_t *size);
void cache_put(const struct cache_key *key, const void *data, size_t size);

#endif
