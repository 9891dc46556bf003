// SPDX-License-Identifier: MIT
/*
 * The routines are a module, which a context loads along with the first one that calls them. The
 * console and the heap are each set up only when a routine that uses them is asked for.
 */
#include "libgpu/core/routines.h"

#include "libgpu/core/builtin.h"
#include "libgpu/core/copy.h"
#include "libgpu/core/module.h"
#include "libgpu/core/routines_state.h"
#include "libgpu/core/stream.h"

#define DEFAULT_HEAP_SIZE (8 * MiB)
#define HEAP_STEP (64 * KiB)
#define MAX_HEAP_SIZE ((u64)HEAP_MAX_UNITS * HEAP_UNIT)

BUILTIN_IMAGE(routines_cubin, ROUTINES_CUBIN);

static gpu_module *module;

static void register_module(void)
{
	gpu_module_register(routines_cubin, 0, &module);
}

static gpu_status load(gpu_context *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	gpu_status status;

	pthread_once(&once, register_module);
	status = module ? context_lock_healthy(context) : status_no_memory();
	if (status)
		return status;
	status = module_load_locked(context, module);
	context->routines.program = module_loaded_program(context, module);
	context_unlock(context);
	return status;
}

static gpu_status set_variable(gpu_context *context, const char *name, void *value, size_t size)
{
	u64 address = program_find_variable(context->routines.program, name)->address;
	struct place place;

	return memory_locate((void *)address, size, &place) ?:
		       copy_now(context, place, (struct place){ .cpu = value }, size);
}

static gpu_status set_console(gpu_context *context)
{
	gpu_status status = context_lock_healthy(context);
	struct routines_console state = { 0 };
	u64 address;

	if (status)
		return status;
	context->routines.faults = context->faults;
	status = console_open(context, &address);
	if (!status)
		state = (struct routines_console){ .address = address,
						   .ring_address =
							   context->console.shared->ring_address,
						   .ring_size = context->console.ring_size };
	context_unlock(context);
	status = status ?: set_variable(context, "heddle_console_state", &state, sizeof(state));
	context->routines.console_set |= !status;
	return status;
}

static gpu_status start_heap(gpu_context *context, u64 address, u64 size)
{
	struct routines_heap state = { .address = address,
				       .bitmap = address + size,
				       .units = size / HEAP_UNIT };
	gpu_stream *stream;
	gpu_status status = stream_borrow(context, &stream);

	if (status)
		return status;
	return stream_return(stream, fill_by_engine(stream, state.bitmap, state.units / 8, 0)) ?:
		       set_variable(context, "heddle_heap_state", &state, sizeof(state));
}

/* If this fails, the heap stays as it was. */
static gpu_status set_heap(gpu_context *context, u64 size)
{
	gpu_status status = context_lock_healthy(context);
	struct block block;

	if (status)
		return status;
	status = heap_alloc(context, BUFFER_DEVICE, size + size / HEAP_UNIT / 8, &block);
	context_unlock(context);
	if (status)
		return status;
	status = start_heap(context, block.address, size);
	context_lock(context);
	heap_free(context, status ? &block : &context->routines.heap);
	if (!status)
		context->routines.heap = block;
	context_unlock(context);
	return status;
}

size_t routines_heap_size(const gpu_context *context)
{
	return context->routines.heap_size ?: DEFAULT_HEAP_SIZE;
}

gpu_status routines_get(gpu_context *context, enum program_routine_id id,
			struct program_routine *routine)
{
	struct routines *routines = &context->routines;
	gpu_status status = routines->program ? GPU_OK : load(context);

	if (status)
		return status;
	*routine = program_exported_routine(routines->program, id);
	if (id >= PROGRAM_SET_CONDITION)
		return GPU_OK;
	if (id == PROGRAM_MALLOC || id == PROGRAM_FREE)
		return routines->heap.buffer ? GPU_OK :
					       set_heap(context, routines_heap_size(context));
	return routines->console_set ? GPU_OK : set_console(context);
}

/* The device's counts start again, so the ring must too. */
static gpu_status restart_console(gpu_context *context)
{
	if (!context->routines.console_set)
		return GPU_OK;
	console_clear(&context->console);
	return set_console(context);
}

gpu_status routines_recover(gpu_context *context)
{
	gpu_status status = GPU_OK;

	pthread_mutex_lock(&context->load_lock);
	if (context->routines.faults != context->faults)
		status = restart_console(context);
	pthread_mutex_unlock(&context->load_lock);
	return status;
}

gpu_status routines_follow_ring(gpu_context *context)
{
	gpu_status status;

	pthread_mutex_lock(&context->load_lock);
	status = restart_console(context);
	pthread_mutex_unlock(&context->load_lock);
	return status;
}

gpu_status routines_resize_heap(gpu_context *context, size_t size)
{
	gpu_status status = GPU_OK;

	if (size > min_u64(MAX_HEAP_SIZE, context->device->info.memory_size))
		return diag(GPU_ERROR_OUT_OF_MEMORY, "the kernels' heap cannot have %zu bytes",
			    size);
	size = align_up(size ?: 1, HEAP_STEP);
	pthread_mutex_lock(&context->load_lock);
	if (context->routines.heap_used && size != routines_heap_size(context))
		status = diag(GPU_ERROR_INVALID_VALUE, "a kernel has already used the heap");
	else if (context->routines.heap.buffer && size != routines_heap_size(context))
		status = set_heap(context, size);
	if (!status)
		context->routines.heap_size = size;
	pthread_mutex_unlock(&context->load_lock);
	return status;
}
