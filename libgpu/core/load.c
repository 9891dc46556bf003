// SPDX-License-Identifier: MIT
/* A module in one context: the loader's program, the memory that holds it, and its kernels. */
#include <stdlib.h>
#include <string.h>

#include "libgpu/core/copy.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/module.h"
#include "libgpu/core/stream.h"

enum {
	SEGMENT_ALIGN = 1024,
	/* The GPU fetches instructions ahead, past the end of the code. */
	PREFETCH_MARGIN = 4096,
};

struct segment {
	struct segment *next;
	struct block code;
	void *data;
	struct place place;
	u64 size;
};

struct loaded_module {
	struct program_host host;
	gpu_context *context;
	gpu_module *module; /* until it is unloaded */
	struct claim claim;
	gpu_stream *stream; /* while it loads */
	struct program *program;
	struct segment *segments;
	struct loaded_kernel *kernels;
};

static struct loaded_module *loading(struct program_host *host)
{
	return container_of(host, struct loaded_module, host);
}

static gpu_status alloc_code(struct loaded_module *loaded, struct segment *segment)
{
	gpu_context *context = loaded->context;
	const struct block *block = &segment->code;
	gpu_status status = context_lock_healthy(context);

	if (status)
		return status;
	status = heap_alloc(context, BUFFER_LOW_DEVICE, segment->size + PREFETCH_MARGIN,
			    &segment->code);
	context_unlock(context);
	if (!status)
		segment->place = (struct place){ context, block->buffer, block->address, NULL };
	return status;
}

static gpu_status place_at_pointer(struct segment *segment, void *pointer)
{
	return memory_locate((void *)align_up((u64)pointer, SEGMENT_ALIGN), segment->size,
			     &segment->place);
}

static gpu_status alloc_data(struct loaded_module *loaded, struct segment *segment)
{
	return memory_alloc_owned(loaded->context, GPU_MEMORY_DEVICE, segment->size + SEGMENT_ALIGN, &segment->data) ?:
		       place_at_pointer(segment, segment->data);
}

static gpu_status alloc_managed(struct loaded_module *loaded, struct segment *segment)
{
	struct claim *claim = &loaded->claim;
	gpu_status status = variables_claim(&loaded->module->managed, loaded->context,
					    segment->size + SEGMENT_ALIGN, claim);

	if (status || claim->first)
		return status ?: place_at_pointer(segment, claim->memory);
	loaded->host.managed_at = claim->hole ? claim->hole->start : (u64)claim->memory;
	return alloc_data(loaded, segment);
}

static gpu_status host_alloc(struct program_host *host, enum program_memory kind, u64 size,
			     u64 *address)
{
	struct loaded_module *loaded = loading(host);
	struct segment *segment;
	gpu_status status;

	if (size > host->device->vram_size)
		return diag(GPU_ERROR_OUT_OF_MEMORY, "the module needs %zu bytes of VRAM", size);
	segment = calloc(1, sizeof(*segment));
	if (!segment)
		return status_no_memory();
	segment->size = size;
	segment->next = loaded->segments;
	loaded->segments = segment;
	status = kind == PROGRAM_CODE ? alloc_code(loaded, segment) :
		 kind == PROGRAM_DATA ? alloc_data(loaded, segment) :
					alloc_managed(loaded, segment);
	if (status)
		return status;
	*address = segment->place.address;
	if (!segment->code.cpu && !segment->place.cpu)
		return fill_by_engine(loaded->stream, segment->place.address, size, 0);
	memset(segment->code.cpu ?: segment->place.cpu, 0, size);
	return GPU_OK;
}

static const struct segment *find_segment(const struct loaded_module *loaded, u64 address, u64 size)
{
	for (const struct segment *segment = loaded->segments; segment; segment = segment->next)
		if (range_fits(address - segment->place.address, size, segment->size))
			return segment;
	return diag(NULL, "the module reaches outside its own memory");
}

static gpu_status host_write(struct program_host *host, u64 address, const void *from, u64 size)
{
	const struct segment *segment = find_segment(loading(host), address, size);
	u64 offset;

	if (!segment || !size)
		return segment ? GPU_OK : GPU_ERROR_INVALID_IMAGE;
	offset = address - segment->place.address;
	if (!segment->code.cpu)
		return copy_places(loading(host)->stream, place_at(segment->place, offset),
				   (struct place){ .cpu = (char *)from }, size);
	memcpy(segment->code.cpu + offset, from, size);
	device_write_barrier();
	return GPU_OK;
}

static gpu_status host_read(struct program_host *host, void *to, u64 address, u64 size)
{
	const struct segment *segment = find_segment(loading(host), address, size);

	if (!segment || !size)
		return segment ? GPU_OK : GPU_ERROR_INVALID_IMAGE;
	return copy_places(loading(host)->stream, (struct place){ .cpu = to },
			   place_at(segment->place, address - segment->place.address), size);
}

static gpu_status host_compile(struct program_host *host, u64 address)
{
	gpu_stream *stream = loading(host)->stream;
	gpu_status status = stream_enter(stream);
	struct command *command;

	if (status)
		return status;
	command = stream_record(stream, COMMAND_COMPILE, BACKEND_COMPUTE, 0);
	if (command)
		command->address = address;
	return stream_leave(stream, command ? GPU_OK : GPU_ERROR_OUT_OF_MEMORY) ?:
		       stream_drain(stream);
}

static gpu_status host_console(struct program_host *host, u64 *address)
{
	gpu_context *context = loading(host)->context;
	gpu_status status = context_lock_healthy(context);

	if (status)
		return status;
	status = console_open(context, address);
	context_unlock(context);
	return status;
}

static gpu_status host_declare(struct program_host *host, u64 address, u64 size, u64 name_address)
{
	gpu_context *context = loading(host)->context;
	gpu_status status = context_lock_healthy(context);

	if (status)
		return status;
	status = check_add(context, (struct heddle_region){ address, size, name_address,
							    HEDDLE_REGION_VARIABLE, 0 });
	context_unlock(context);
	return status;
}

static gpu_status host_routine(struct program_host *host, enum program_routine_id id,
			       struct program_routine *routine)
{
	return routines_get(loading(host)->context, id, routine);
}

static void release(gpu_context *context, void *data)
{
	struct loaded_module *loaded = data;

	while (loaded->segments) {
		struct segment *segment = loaded->segments;

		loaded->segments = segment->next;
		heap_free(context, &segment->code);
		if (segment->data)
			memory_free_owned_locked(segment->data);
		free(segment);
	}
	while (loaded->kernels) {
		struct loaded_kernel *kernel = loaded->kernels;

		loaded->kernels = kernel->next;
		free(kernel);
	}
	variables_release(&loaded->claim);
	if (loaded->program)
		program_free(loaded->program);
	free(loaded);
}

static gpu_status map_set(struct handle_map *map, size_t index, void *entry)
{
	if (index >= map->size) {
		size_t size = 2 * index + 16;
		void **entries = reallocarray(map->entries, size, sizeof(*entries));

		if (!entries)
			return status_no_memory();
		memset(entries + map->size, 0, (size - map->size) * sizeof(*entries));
		*map = (struct handle_map){ entries, size };
	}
	map->entries[index] = entry;
	return GPU_OK;
}

static struct loaded_module *find(gpu_context *context, gpu_module *module)
{
	return handle_map_get(&context->modules, handle_index(&module_pool, module));
}

static gpu_status run_loader(struct loaded_module *loaded, gpu_module *module)
{
	gpu_status status = stream_borrow(loaded->context, &loaded->stream);

	if (status)
		return status;
	status = program_load(&loaded->host, module->image, module->size, &loaded->program);
	status = stream_return(loaded->stream, status);
	loaded->stream = NULL;
	return status;
}

gpu_status module_load_locked(gpu_context *context, gpu_module *module)
{
	struct loaded_module *loaded = malloc(sizeof(*loaded));
	gpu_status status;

	if (!loaded)
		return status_no_memory();
	*loaded = (struct loaded_module){
		.host = { .device = &context->device->backend->info,
			  .alloc = host_alloc,
			  .write = host_write,
			  .read = host_read,
			  .compile = host_compile,
			  .console = host_console,
			  .routine = host_routine,
			  .check = context->check.table ? context->check.table->address : 0,
			  .declare = host_declare },
		.context = context,
		.module = module,
	};
	context_unlock(context);
	status = run_loader(loaded, module);
	context_lock(context);
	status = status ?: map_set(&context->modules, handle_index(&module_pool, module), loaded);
	if (status)
		variables_yield(&loaded->claim);
	variables_settle(&loaded->claim);
	if (status)
		garbage_add(context, release, loaded);
	context->code_version++;
	return status;
}

gpu_status module_get_program(gpu_context *context, gpu_module *module,
			      const struct program **program)
{
	gpu_status status = GPU_OK;

	if (!find(context, module)) {
		status = context_may_wait();
		if (status)
			return status;
		context_unlock(context);
		pthread_mutex_lock(&context->load_lock);
		context_lock(context);
		if (!find(context, module))
			status = module_load_locked(context, module);
		pthread_mutex_unlock(&context->load_lock);
	}
	*program = module_loaded_program(context, module);
	return status ?: context_status(context);
}

const struct program *module_loaded_program(gpu_context *context, gpu_module *module)
{
	const struct loaded_module *loaded = find(context, module);

	return loaded ? loaded->program : NULL;
}

gpu_status module_load_kernel(gpu_context *context, gpu_kernel *kernel,
			      struct loaded_kernel **result)
{
	size_t index = handle_index(&kernel_pool, kernel);
	const struct program_kernel *facts;
	const struct program *program;
	struct loaded_module *module;
	struct loaded_kernel *loaded;
	gpu_status status = module_get_program(context, kernel->module, &program);

	/* Another thread may have got here while the lock was dropped. */
	*result = handle_map_get(&context->kernels, index);
	if (status || *result)
		return status;
	facts = program_find_kernel(program, kernel->name);
	if (!facts)
		return diag(GPU_ERROR_NOT_FOUND, "the module has no kernel called %s",
			    kernel->name);
	loaded = calloc(1, sizeof(*loaded));
	status = loaded ? kernel_init(loaded, facts) ?: map_set(&context->kernels, index, loaded) :
			  status_no_memory();
	if (status) {
		free(loaded);
		return status;
	}
	module = find(context, kernel->module);
	loaded->index = index;
	loaded->next = module->kernels;
	*result = module->kernels = loaded;
	return GPU_OK;
}

static void unload(gpu_context *context, size_t index)
{
	struct loaded_module *loaded = handle_map_get(&context->modules, index);

	if (!loaded)
		return;
	context->modules.entries[index] = NULL;
	variables_yield(&loaded->claim);
	context->code_version++; /* which makes execs check their kernels */
	kernels_version++;
	for (const struct loaded_kernel *kernel = loaded->kernels; kernel; kernel = kernel->next)
		context->kernels.entries[kernel->index] = NULL;
	garbage_add(context, release, loaded);
}

void module_unload(gpu_context *context, gpu_module *module)
{
	unload(context, handle_index(&module_pool, module));
}

void modules_unload_all(gpu_context *context)
{
	for (size_t index = 0; index < context->modules.size; index++)
		unload(context, index);
	free(context->modules.entries);
	free(context->kernels.entries);
}
