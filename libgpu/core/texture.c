// SPDX-License-Identifier: MIT
/*
 * A texture's number is its index in three tables in VRAM: of headers, of samplers, and of answers
 * to queries. They are allocated at first use and never move, since running grids and graphs depend
 * on their addresses. A number is reused once earlier work has finished. The GPU caches entries, so
 * a channel drops those caches before its first launch after any was written.
 */
#include "libgpu/core/texture.h"

#include <stdlib.h>

#include "libgpu/core/copy.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/push.h"
#include "libgpu/core/stream.h"

enum {
	NUMBERS = 1 << 17,
	NUMBER_SIZE = RANGE_STEPS, /* in the pool of numbers, which has no smaller ranges */
};

/* The tables lie in the order of an entry's members. */
#define TABLE(member) (offsetof(struct texture_entry, member) * NUMBERS)
#define COLUMN(member) \
	{ offsetof(struct texture_entry, member), sizeof(((struct texture_entry *)0)->member) }

static const struct column {
	size_t offset, size;
} columns[] = { COLUMN(header), COLUMN(sampler), COLUMN(facts) };

/* What one call made. */
struct texture_set {
	struct range *numbers;
	void *note;
	size_t note_size;
};

void textures_push(const struct textures *textures, struct push *push, u64 *version)
{
	u64 headers = textures->tables.address + TABLE(header);
	u64 samplers = textures->tables.address + TABLE(sampler);

	if (!*version) {
		PUSH(push, TEXTURE_HEADER_VERSION, HOPPER_TEXTURE_VERSION);
		PUSH(push, TEXTURE_POOL_HIGH, HIGH(headers), LOW(headers), NUMBERS - 1);
		PUSH(push, SAMPLER_POOL_HIGH, HIGH(samplers), LOW(samplers), NUMBERS - 1);
	}
	PUSH(push, INVALIDATE_TEXTURE_HEADERS, 0);
	PUSH(push, INVALIDATE_SAMPLERS, 0);
	*version = textures->version;
}

static void release(gpu_context *context, void *data)
{
	struct texture_set *set = data;

	range_free(context->textures.numbers, set->numbers);
	free(set->note);
	free(set);
}

void textures_close(gpu_context *context)
{
	struct textures *textures = &context->textures;

	for (u32 i = 0; textures->sets && i < NUMBERS; i++)
		if (textures->sets[i])
			release(context, textures->sets[i]);
	if (textures->numbers)
		range_pool_clear(textures->numbers);
	heap_free(context, &textures->tables);
	free(textures->numbers);
	free(textures->sets);
	*textures = (struct textures){ 0 };
}

static gpu_status open_tables(gpu_context *context)
{
	struct textures *textures = &context->textures;
	gpu_status status;

	textures->numbers = calloc(1, sizeof(*textures->numbers));
	textures->sets = calloc(NUMBERS, sizeof(struct texture_set *));
	if (textures->numbers && textures->sets &&
	    range_add_span(textures->numbers, NUMBER_SIZE, (NUMBERS - 1) * NUMBER_SIZE, NULL))
		status = heap_alloc(context, BUFFER_LOW_DEVICE,
				    NUMBERS * sizeof(struct texture_entry), &textures->tables);
	else
		status = status_no_memory();
	if (status)
		textures_close(context);
	else
		textures->facts_address = textures->tables.address + TABLE(facts);
	return status;
}

static gpu_status take_numbers(gpu_context *context, unsigned int count, struct texture_set *set)
{
	gpu_status status = context_enter(context);

	if (status)
		return status;
	if (!context->textures.sets)
		status = open_tables(context);
	garbage_collect(context);
	if (!status)
		set->numbers = range_alloc(context->textures.numbers, (u64)count * NUMBER_SIZE);
	if (!status && !set->numbers)
		status = diag(GPU_ERROR_OUT_OF_MEMORY,
			      "a context has at most %d textures and surfaces", NUMBERS - 1);
	context_unlock(context);
	return status;
}

static void gather(char *to, const struct texture_entry *entries, unsigned int count,
		   struct column column)
{
	for (unsigned int i = 0; i < count; i++)
		memcpy(to + i * column.size, (const char *)&entries[i] + column.offset,
		       column.size);
}

/* For a device whose VRAM the CPU cannot see. */
static gpu_status upload(gpu_stream *stream, u64 first, const struct texture_entry *entries,
			 unsigned int count)
{
	const struct block *tables = &stream->context->textures.tables;
	struct place to = { stream->context, tables->buffer, tables->address, NULL };
	struct texture_entry *room = malloc(count * sizeof(*room));
	struct place from = { .cpu = (char *)room };
	gpu_status status = from.cpu ? GPU_OK : status_no_memory();

	for (size_t i = 0; i < ARRAY_SIZE(columns) && !status; i++) {
		gather(from.cpu, entries, count, columns[i]);
		status = copy_places(
			stream, place_at(to, columns[i].offset * NUMBERS + first * columns[i].size),
			from, count * columns[i].size);
	}
	free(from.cpu);
	return status;
}

static gpu_status write_entries(gpu_context *context, u64 first,
				const struct texture_entry *entries, unsigned int count)
{
	char *tables = context->textures.tables.cpu;
	gpu_stream *stream;

	if (!tables)
		return stream_borrow(context, &stream) ?:
			       stream_return(stream, upload(stream, first, entries, count));
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		gather(tables + columns[i].offset * NUMBERS + first * columns[i].size, entries,
		       count, columns[i]);
	device_write_barrier();
	return GPU_OK;
}

static gpu_status add(gpu_context *context, const struct texture_entry *entries, unsigned int count,
		      gpu_texture *result)
{
	struct texture_set *set = calloc(1, sizeof(*set));
	gpu_status status = set ? take_numbers(context, count, set) : status_no_memory();
	u64 first;

	if (status) {
		free(set);
		return status;
	}
	first = set->numbers->start / NUMBER_SIZE;
	status = write_entries(context, first, entries, count);
	context_lock(context);
	if (status) {
		garbage_add(context, release, set);
	} else {
		context->textures.sets[first] = set;
		context->textures.version++;
		*result = first;
	}
	context_unlock(context);
	return status;
}

gpu_status gpu_texture_create(gpu_context *context, const gpu_view *view,
			      const gpu_sampler *samplers, unsigned int count, gpu_texture *first)
{
	gpu_status status = handle_check(&context_pool, context);
	struct texture_entry *entries;

	if (!status && (!view || !samplers || !first || !count || count >= NUMBERS))
		status = diag(GPU_ERROR_INVALID_VALUE,
			      "a texture needs a view, a sampler and a place for its number");
	if (status)
		return status;
	entries = malloc(count * sizeof(*entries));
	if (!entries)
		return status_no_memory();
	for (unsigned int i = 0; i < count && !status; i++)
		status = texture_encode(context, view, &samplers[i], &entries[i]);
	status = status ?: add(context, entries, count, first);
	free(entries);
	return status;
}

gpu_status gpu_surface_create(gpu_context *context, const gpu_view *view, gpu_texture *surface)
{
	struct texture_entry entry;

	if (!view || !surface)
		return status_null("view or surface");
	return handle_check(&context_pool, context)		   ?:
		       texture_encode(context, view, NULL, &entry) ?:
								     add(context, &entry, 1, surface);
}

/* Takes the context's lock, unless it fails. It works after a fault too. */
static gpu_status find(gpu_context *context, gpu_texture first, struct texture_set **set)
{
	gpu_status status = handle_check(&context_pool, context);

	if (status)
		return status;
	context_lock(context);
	*set = context->textures.sets && first < NUMBERS ? context->textures.sets[first] : NULL;
	if (*set)
		return GPU_OK;
	context_unlock(context);
	return diag(GPU_ERROR_INVALID_HANDLE, "%lu is not a texture or a surface of the context",
		    first);
}

gpu_status gpu_texture_destroy(gpu_context *context, gpu_texture first)
{
	struct texture_set *set;
	gpu_status status = find(context, first, &set);

	if (status)
		return status;
	context->textures.sets[first] = NULL;
	garbage_add(context, release, set);
	context_unlock(context);
	return GPU_OK;
}

gpu_status gpu_texture_set_note(gpu_context *context, gpu_texture first, const void *note,
				size_t size)
{
	struct texture_set *set;
	gpu_status status = note ? find(context, first, &set) : status_null("note");
	void *copy;

	if (status)
		return status;
	copy = realloc(set->note, size ?: 1);
	if (copy) {
		set->note = memcpy(copy, note, size);
		set->note_size = size;
	}
	context_unlock(context);
	return copy ? GPU_OK : status_no_memory();
}

gpu_status gpu_texture_note(gpu_context *context, gpu_texture first, void *note, size_t size)
{
	struct texture_set *set;
	gpu_status status = note ? find(context, first, &set) : status_null("note");

	if (status)
		return status;
	if (set->note && size == set->note_size)
		memcpy(note, set->note, size);
	else
		status = diag(GPU_ERROR_INVALID_VALUE, "the note has %zu bytes", set->note_size);
	context_unlock(context);
	return status;
}
