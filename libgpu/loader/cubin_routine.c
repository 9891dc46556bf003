// SPDX-License-Identifier: MIT
/* The functions that the driver supplies. The linker knows nothing of their registers and stack. */
#include <string.h>

#include "libgpu/loader/cubin.h"

static const char *const names[PROGRAM_ROUTINES] = {
	[PROGRAM_VPRINTF] = "vprintf",
	[PROGRAM_ASSERTFAIL] = "__assertfail",
	[PROGRAM_MALLOC] = "malloc",
	[PROGRAM_FREE] = "free",
	[PROGRAM_SET_CONDITION] = "cudaGraphSetConditional",
	[PROGRAM_THIS_GRID] = "cudaCGGetIntrinsicHandle",
	[PROGRAM_GRID_SYNC] = "cudaCGSynchronize",
};

static enum program_routine_id find(const char *name, const char *prefix)
{
	enum program_routine_id id = has_prefix(name, prefix) ? 0 : PROGRAM_ROUTINES;

	while (id < PROGRAM_ROUTINES && strcmp(name + strlen(prefix), names[id]) != 0)
		id++;
	return id;
}

enum program_routine_id cubin_routine_of(const struct cubin_symbol *symbol)
{
	enum program_routine_id id = find(symbol->name, "");

	return symbol->section && id < PROGRAM_THIS_GRID ? PROGRAM_ROUTINES : id;
}

gpu_status cubin_import_routines(struct cubin *cubin, struct program_host *host)
{
	gpu_status status = GPU_OK;

	for (size_t i = 0; i < cubin->symbol_count && !status; i++) {
		enum program_routine_id id = cubin_routine_of(&cubin->symbols[i]);

		if (id < PROGRAM_ROUTINES && !cubin->routines[id].address)
			status = host->routine(host, id, &cubin->routines[id]);
	}
	return status;
}

void cubin_fit_routines(const struct cubin *cubin, struct program_kernel *kernel, u32 traits)
{
	u32 stack_size = 0;

	for (int id = 0; id < PROGRAM_ROUTINES; id++) {
		if (!(traits >> id & 1))
			continue;
		stack_size = max_u64(stack_size, cubin->routines[id].stack_size);
		kernel->registers = max_u64(kernel->registers, cubin->routines[id].registers);
		kernel->uses_heap |= id == PROGRAM_MALLOC || id == PROGRAM_FREE;
		kernel->barriers = max_u64(kernel->barriers, id == PROGRAM_GRID_SYNC);
	}
	kernel->local_size = min_u64((u64)kernel->local_size + stack_size, UINT32_MAX);
}

void cubin_export_routines(struct cubin *cubin)
{
	struct program_routine *exports = cubin->program->exports;

	for (size_t i = 0; i < cubin->symbol_count; i++) {
		const struct cubin_symbol *symbol = &cubin->symbols[i];
		const struct cubin_section *function = symbol->section;
		enum program_routine_id id;

		if (!cubin_is_function(function))
			continue;
		id = find(symbol->name, function->kernel ? "calls_" : "heddle_");
		if (id < PROGRAM_ROUTINES && function->kernel) {
			exports[id].registers = function->kernel->registers;
			exports[id].stack_size = function->kernel->local_size;
		} else if (id < PROGRAM_ROUTINES) {
			exports[id].address = cubin_address(function) + symbol->value;
		}
	}
}

struct program_routine program_exported_routine(const struct program *program,
						enum program_routine_id id)
{
	return program->exports[id];
}
