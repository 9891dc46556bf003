// SPDX-License-Identifier: MIT
#include "firmware/cpu/ptx/pool.h"

#include <stdlib.h>

#define POOL_LIMIT (2 * GiB)
/* With a chunk for each object, AddressSanitizer sees where the object ends. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define CHUNK_SIZE 0
#else
#define CHUNK_SIZE (64 * KiB)
#endif

struct chunk {
	struct chunk *next;
	alignas(16) u8 data[];
};

struct map_entry {
	u64 number;
	const char *text;
	u32 length, hash;
	void *value;
};

void pool_escape(struct pool *pool, int error)
{
	pool->error = error;
	longjmp(pool->escape, 1);
}

void *pool_alloc(struct pool *pool, size_t size)
{
	struct chunk *chunk;
	size_t room;

	if (size > POOL_LIMIT || pool->total > POOL_LIMIT)
		pool_fail(pool, -ENOMEM, "the PTX is too large to compile in %d GiB",
			  (int)(POOL_LIMIT / GiB));
	size = align_up(size, 8);
	if (size < pool->room) {
		pool->room -= size;
		pool->next += size;
		return pool->next - size;
	}
	room = max_u64(size, CHUNK_SIZE);
	chunk = calloc(1, sizeof(*chunk) + room);
	if (!chunk)
		pool_fail(pool, -ENOMEM, "out of memory while compiling PTX");
	chunk->next = pool->chunks;
	pool->chunks = chunk;
	pool->total += room;
	if (room - size > pool->room) {
		pool->next = chunk->data + size;
		pool->room = room - size;
	}
	return chunk->data;
}

void *pool_copy(struct pool *pool, const void *from, size_t size)
{
	return size ? memcpy(pool_alloc(pool, size), from, size) : NULL;
}

char *pool_string(struct pool *pool, const char *text, size_t length)
{
	return memcpy(pool_alloc(pool, length + 1), text, length);
}

void pool_free(struct pool *pool)
{
	while (pool->chunks) {
		struct chunk *next = pool->chunks->next;

		free(pool->chunks);
		pool->chunks = next;
	}
}

void *vec_grow(struct pool *pool, void *items, u32 *room, size_t size)
{
	u32 old = *room;
	void *grown = pool_alloc(pool, (old ? (size_t)old * 2 : 4) * size);

	*room = old ? old * 2 : 4;
	return old ? memcpy(grown, items, old * size) : grown;
}

static u32 hash_key(u64 number, const char *text, u32 length)
{
	u64 hash = number * 0x9e3779b97f4a7c15;

	for (u32 i = 0; i < length; i++)
		hash = (hash ^ (u8)text[i]) * 0x100000001b3;
	return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

static struct map_entry *map_find(const struct map *map, const struct map_entry *key)
{
	for (u32 i = key->hash;; i++) {
		struct map_entry *entry = &map->entries[i & (map->room - 1)];

		if (!entry->value ||
		    (entry->hash == key->hash && entry->number == key->number &&
		     entry->length == key->length &&
		     (!key->length || !memcmp(entry->text, key->text, key->length))))
			return entry;
	}
}

void *map_get(const struct map *map, u64 number, const char *text, u32 length)
{
	struct map_entry key = { number, text, length, hash_key(number, text, length), NULL };

	return map->room ? map_find(map, &key)->value : NULL;
}

void map_put(struct pool *pool, struct map *map, u64 number, const char *text, u32 length,
	     void *value)
{
	struct map_entry key = { number, text, length, hash_key(number, text, length), value };
	struct map_entry *entry;

	if (map->count * 2 >= map->room) {
		struct map grown = { .count = map->count, .room = map->room ? map->room * 4 : 64 };

		grown.entries = pool_new(pool, struct map_entry, grown.room);
		for (u32 i = 0; i < map->room; i++)
			if (map->entries[i].value)
				*map_find(&grown, &map->entries[i]) = map->entries[i];
		*map = grown;
	}
	entry = map_find(map, &key);
	map->count += !entry->value;
	*entry = key;
}
