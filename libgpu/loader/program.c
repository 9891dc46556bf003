// SPDX-License-Identifier: MIT
/* The program object: its memory, and the index of its names. */
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/loader/format.h"
#include "libgpu/loader/image.h"
#include "libgpu/util/hash.h"

struct program_chunk {
	struct program_chunk *next;
	alignas(max_align_t) char bytes[];
};

/* In one open-addressed table, at most half full. A kernel and a variable may share a name. */
struct program_slot {
	const char *name;
	u32 index;
	bool is_kernel;
};

void *program_alloc(struct program *program, size_t count, size_t size)
{
	struct program_chunk *chunk = NULL;
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes) && bytes <= PTRDIFF_MAX)
		chunk = calloc(1, sizeof(*chunk) + bytes);
	if (!chunk) {
		out_of_memory();
		return NULL;
	}
	chunk->next = program->chunks;
	program->chunks = chunk;
	return chunk->bytes;
}

char *program_printf(struct program *program, const char *format, ...)
{
	va_list args;
	size_t size;
	char *text;

	va_start(args, format);
	size = (unsigned int)vsnprintf(NULL, 0, format, args) + (size_t)1;
	va_end(args);
	text = program_alloc(program, size, 1);
	if (!text)
		return NULL;
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

/* The slot that holds the name, or else the empty one where it belongs. */
static struct program_slot *find_slot(const struct program *program, const char *name,
				      bool is_kernel)
{
	for (u64 at = hash_string(name);; at++) {
		struct program_slot *slot = &program->slots[at & program->slot_mask];

		if (!slot->name || (slot->is_kernel == is_kernel && !strcmp(slot->name, name)))
			return slot;
	}
}

/* Of two with one name, the later is kept: in ELF, global symbols follow local ones. */
static void index_name(struct program *program, const char *name, bool is_kernel, u32 index)
{
	*find_slot(program, name, is_kernel) = (struct program_slot){ name, index, is_kernel };
}

static gpu_status build_index(struct program *program)
{
	size_t count = 1;

	while (count <= 2 * ((size_t)program->kernel_count + program->variable_count))
		count *= 2;
	program->slots = program_alloc(program, count, sizeof(*program->slots));
	if (!program->slots)
		return GPU_ERROR_OUT_OF_MEMORY;
	program->slot_mask = count - 1;
	for (u32 i = 0; i < program->kernel_count; i++)
		index_name(program, program->kernels[i].name, true, i);
	for (u32 i = 0; i < program->variable_count; i++)
		index_name(program, program->variables[i].name, false, i);
	return GPU_OK;
}

gpu_status program_load(struct program_host *host, const void *image, size_t size,
			struct program **loaded)
{
	struct program *program = calloc(1, sizeof(*program));
	gpu_status status;

	if (!program)
		return out_of_memory();
	status = image_load(host, image, size, program);
	if (!status)
		status = build_index(program);
	if (status) {
		program_free(program);
		return status;
	}
	*loaded = program;
	return GPU_OK;
}

void program_free(struct program *program)
{
	while (program && program->chunks) {
		struct program_chunk *chunk = program->chunks;

		program->chunks = chunk->next;
		free(chunk);
	}
	free(program);
}

const struct program_kernel *program_kernels(const struct program *program, u32 *count)
{
	*count = program->kernel_count;
	return program->kernels;
}

const struct program_kernel *program_find_kernel(const struct program *program, const char *name)
{
	const struct program_slot *slot = find_slot(program, name, true);

	return slot->name ? &program->kernels[slot->index] : NULL;
}

const struct program_variable *program_find_variable(const struct program *program,
						     const char *name)
{
	const struct program_slot *slot = find_slot(program, name, false);

	return slot->name ? &program->variables[slot->index] : NULL;
}
