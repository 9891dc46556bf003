/* SPDX-License-Identifier: MIT */
/*
 * Memory and failure. A module, and each compilation, takes all of its memory from one pool with a
 * fixed limit, which is what bounds the cost of hostile input. So any step can give up by leaving
 * through the pool's escape, and nothing needs undoing but the pool.
 */
#ifndef FIRMWARE_CPU_PTX_POOL_H
#define FIRMWARE_CPU_PTX_POOL_H

#include <errno.h>
#include <setjmp.h>
#include <string.h>

#include "libgpu/util/diag.h"

struct pool {
	jmp_buf escape;
	int error;
	struct chunk *chunks;
	u8 *next;
	size_t room, total;
};

__attribute__((noreturn)) void pool_escape(struct pool *pool, int error);
#define pool_fail(pool, error, ...) pool_escape(pool, diag(error, __VA_ARGS__))

/* Zeroed. */
__attribute__((returns_nonnull)) void *pool_alloc(struct pool *pool, size_t size);
void *pool_copy(struct pool *pool, const void *from, size_t size);
char *pool_string(struct pool *pool, const char *text, size_t length);
void pool_free(struct pool *pool);

#define pool_new(pool, type, count) ((type *)pool_alloc(pool, sizeof(type) * (size_t)(count)))

/* A growing array. Pushing may move it. */
#define VEC(type)                \
	struct {                 \
		type *at;        \
		u32 count, room; \
	}

void *vec_grow(struct pool *pool, void *items, u32 *room, size_t size);

#define vec_push(pool, vec, ...)                                                             \
	do {                                                                                 \
		typeof(vec) vec_ = (vec);                                                    \
		typeof(*vec_->at) item_ = __VA_ARGS__;                                       \
		if (vec_->count == vec_->room)                                               \
			vec_->at = vec_grow(pool, vec_->at, &vec_->room, sizeof(*vec_->at)); \
		vec_->at[vec_->count++] = item_;                                             \
	} while (0)

/* Declares @item as each pointer in a vector of them in turn, those pushed meanwhile included. */
#define vec_for_each(item, vec)                                                          \
	for (u32 item##_index = 0; !item##_index; item##_index = ~0u)                    \
		for (typeof(*(vec)->at) item;                                            \
		     item##_index < (vec)->count && (item = (vec)->at[item##_index], 1); \
		     item##_index++)

/* A hash table whose keys are a number and, optionally, a string that outlives it. */
struct map {
	struct map_entry *entries;
	u32 count, room;
};

void *map_get(const struct map *map, u64 number, const char *text, u32 length);
void map_put(struct pool *pool, struct map *map, u64 number, const char *text, u32 length,
	     void *value);

#endif
