// SPDX-License-Identifier: MIT
/*
 * Loading PTX on the software GPU, by the steps in uapi/heddle_code.h. The report comes from a
 * compiler that has read untrusted PTX, so every span in it is checked.
 */
#include <string.h>
#include <sys/random.h>

#include "libgpu/loader/format.h"
#include "libgpu/util/diag.h"
#include "uapi/heddle_code.h"

/* Kernels have no registers here. This many leaves every shape of block at full occupancy. */
#define NOMINAL_REGISTERS 32
#define RED_ZONE (4 * KiB)
#define MAX_DATA (1024 * GiB)

struct load {
	struct program_host *host;
	struct program *program;
	u64 address;
	struct heddle_code code;
	struct heddle_code_report *report; /* the program's names point into it */
	const struct heddle_code_kernel *kernels;
	const struct heddle_code_variable *variables;
	bool damaged;
};

/* The items of a span. One that is not in the report marks the load as damaged, and is empty. */
static const void *items(struct load *load, struct heddle_code_span span, size_t item_size,
			 u32 *count)
{
	if (!range_fits(span.offset, span.size, load->report->size) || span.offset % sizeof(u64) ||
	    span.size % item_size) {
		load->damaged = true;
		span = (struct heddle_code_span){};
	}
	*count = span.size / item_size;
	return (const char *)load->report + span.offset;
}

static const char *string(struct load *load, struct heddle_code_span span)
{
	u32 size;
	const char *text = items(load, span, 1, &size);

	if (size && !text[size - 1])
		return text;
	load->damaged = true;
	return "";
}

static gpu_status check_damage(const struct load *load)
{
	return load->damaged ? diag(GPU_ERROR_SYSTEM, "the PTX compiler's report is damaged") :
			       GPU_OK;
}

static gpu_status write_source(struct load *load, const struct ptx_unit *units, unsigned int count)
{
	struct program_host *host = load->host;
	u64 size = 0, at = sizeof(load->code);
	gpu_status status;

	for (unsigned int i = 0; i < count; i++)
		size += units[i].size + 1;
	if (size > HEDDLE_CODE_MAX_SOURCE)
		return diag(GPU_ERROR_NOT_SUPPORTED, "the software GPU takes at most %d MiB of PTX",
			    HEDDLE_CODE_MAX_SOURCE >> 20);
	if (getrandom(&load->code.id, sizeof(load->code.id), GRND_INSECURE) < 0)
		return diag(GPU_ERROR_SYSTEM, "getrandom: %m");
	load->code.id |= 1;
	load->code.magic = HEDDLE_CODE_MAGIC;
	load->code.source_size = size;
	status = host->alloc(host, PROGRAM_CODE, at + size, &load->address);
	for (unsigned int i = 0; i < count && !status; at += units[i++].size + 1)
		status = host->write(host, load->address + at, units[i].text, units[i].size + 1);
	return status;
}

static gpu_status compile(struct load *load, u64 capacity, struct heddle_code_report *header)
{
	struct program_host *host = load->host;
	u64 address;
	gpu_status status = host->alloc(host, PROGRAM_CODE, capacity, &address);

	if (status)
		return status;
	load->code.report_address = address;
	load->code.report_capacity = capacity;
	status = host->write(host, load->address, &load->code, sizeof(load->code));
	status = status ?: host->compile(host, load->address);
	return status ?: host->read(host, header, address, sizeof(*header));
}

static gpu_status read_report(struct load *load)
{
	static const gpu_status errors[] = {
		[HEDDLE_CODE_INVALID] = GPU_ERROR_INVALID_PTX,
		[HEDDLE_CODE_UNSUPPORTED] = GPU_ERROR_NOT_SUPPORTED,
		[HEDDLE_CODE_NO_MEMORY] = GPU_ERROR_OUT_OF_MEMORY,
		[HEDDLE_CODE_COMPILER_FAILED] = GPU_ERROR_NO_COMPILER,
	};
	struct heddle_code_report header = {};
	gpu_status status =
		compile(load, HEDDLE_CODE_MIN_REPORT + load->code.source_size / 8, &header);

	if (!status && header.status == HEDDLE_CODE_TOO_BIG)
		status = compile(load, max_u64(header.size, HEDDLE_CODE_MIN_REPORT), &header);
	if (status)
		return status;
	load->damaged = header.size < sizeof(header) || header.size > load->code.report_capacity ||
			header.status >= ARRAY_SIZE(errors) ||
			(header.status != HEDDLE_CODE_OK && !errors[header.status]);
	if (load->damaged)
		return check_damage(load);
	load->report = program_alloc(load->program, 1, header.size);
	if (!load->report)
		return GPU_ERROR_OUT_OF_MEMORY;
	status = load->host->read(load->host, load->report, load->code.report_address, header.size);
	if (status)
		return status;
	*load->report = header;
	if (header.status != HEDDLE_CODE_OK)
		return diag(errors[header.status], "%s", string(load, header.log));
	load->kernels =
		items(load, header.kernels, sizeof(*load->kernels), &load->program->kernel_count);
	load->variables = items(load, header.variables, sizeof(*load->variables),
				&load->program->variable_count);
	return check_damage(load);
}

static bool is_elsewhere(const struct load *load, u32 index)
{
	return load->host->managed_at && load->variables[index].flags & HEDDLE_CODE_MANAGED;
}

/* All share one allocation. */
static gpu_status place_variables(struct load *load)
{
	struct program *program = load->program;
	enum program_memory kind = PROGRAM_DATA;
	u64 gap = load->host->check ? RED_ZONE : 0, size = gap, align = 1, base;
	gpu_status status;

	for (u32 i = 0; i < program->variable_count; i++) {
		const struct heddle_code_variable *from = &load->variables[i];
		struct program_variable *variable = &program->variables[i];

		load->damaged |= __builtin_popcountll(from->align) != 1 || from->align > MAX_DATA;
		*variable = (struct program_variable){
			.name = string(load, from->name),
			.address = align_up(size, from->align),
			.size = from->size,
		};
		if (load->damaged)
			return check_damage(load);
		if (!range_fits(variable->address, from->size, MAX_DATA))
			return diag(GPU_ERROR_OUT_OF_MEMORY, "%s is too large", variable->name);
		size = variable->address + from->size + gap;
		align = max_u64(align, from->align);
		if (from->flags & HEDDLE_CODE_MANAGED)
			kind = PROGRAM_MANAGED;
	}
	if (!program->variable_count)
		return GPU_OK;
	status = load->host->alloc(load->host, kind, size + align, &base);
	for (u32 i = 0; i < program->variable_count && !status; i++)
		program->variables[i].address +=
			align_up(is_elsewhere(load, i) ? load->host->managed_at : base, align);
	return status;
}

static gpu_status initialise_variable(struct load *load, u32 index)
{
	const struct heddle_code_variable *from = &load->variables[index];
	const struct program *program = load->program;
	u64 address = program->variables[index].address;
	struct program_host *host = load->host;
	u32 size, fixup_count;
	const struct heddle_code_fixup *fixups =
		items(load, from->fixups, sizeof(*fixups), &fixup_count);
	const void *data = items(load, from->data, 1, &size);
	gpu_status status;

	load->damaged |= size > from->size;
	status = check_damage(load);
	if (!status && host->check && from->size)
		status = host->declare(host, address, from->size,
				       load->code.report_address + from->name.offset);
	if (is_elsewhere(load, index))
		return status;
	if (!status && size)
		status = host->write(host, address, data, size);
	for (u32 i = 0; i < fixup_count && !status; i++) {
		struct heddle_code_fixup fixup = fixups[i];
		u64 value;

		load->damaged = fixup.variable >= program->variable_count ||
				!range_fits(fixup.offset, sizeof(value), from->size);
		if (load->damaged)
			return check_damage(load);
		value = program->variables[fixup.variable].address + fixup.addend;
		status = host->write(host, address + fixup.offset, &value, sizeof(value));
	}
	return status;
}

static void describe_kernel(struct load *load, const struct heddle_code_kernel *from,
			    struct program_kernel *kernel)
{
	static_assert(sizeof(struct program_param) == sizeof(struct heddle_code_param),
		      "a kernel's parameters are used where they lie in the report");

	*kernel = (struct program_kernel){
		.name = string(load, from->name),
		.code_size = sizeof(struct heddle_code_entry),
		.registers = NOMINAL_REGISTERS,
		.barriers = 1,
		.shared_size = from->shared_size,
		.local_size = from->local_size,
		.unbounded_stack = from->flags & HEDDLE_CODE_UNBOUNDED_STACK,
		.uses_textures = true,
		.max_threads = from->max_threads,
		.ptx_version = from->target,
		.params_size = from->params_size,
	};
	if (from->unsupported.size)
		kernel->unsupported = string(load, from->unsupported);
	memcpy(kernel->required_block, from->required_block, sizeof(kernel->required_block));
	kernel->params = items(load, from->params, sizeof(*kernel->params), &kernel->param_count);
	load->damaged |= kernel->params_size > HOPPER_MAX_PARAMS;
	for (u32 i = 0; i < kernel->param_count; i++)
		load->damaged |= !range_fits(kernel->params[i].offset, kernel->params[i].size,
					     kernel->params_size);
}

/* The kernels' entries, and then the variables' addresses. */
static gpu_status write_entries(struct load *load)
{
	struct program *program = load->program;
	struct program_host *host = load->host;
	u64 entries_size = program->kernel_count * sizeof(struct heddle_code_entry);
	u64 size = entries_size + program->variable_count * sizeof(u64), address, console = 0;
	struct heddle_code_entry *entries = program_alloc(program, 1, size);
	gpu_status status;

	if (!entries)
		return GPU_ERROR_OUT_OF_MEMORY;
	status = host->console ? host->console(host, &console) : GPU_OK;
	status = status ?: host->alloc(host, PROGRAM_CODE, size, &address);
	if (status)
		return status;
	for (u32 i = 0; i < program->kernel_count; i++) {
		struct program_kernel *kernel = &program->kernels[i];

		describe_kernel(load, &load->kernels[i], kernel);
		kernel->address = address + i * sizeof(*entries);
		entries[i] = (struct heddle_code_entry){
			.magic = HEDDLE_CODE_ENTRY_MAGIC,
			.kernel = i,
			.code_address = load->address,
			.code_id = load->code.id,
			.variables_address = address + entries_size,
			.console_address = console,
			.params_size = kernel->params_size,
			.shared_size = kernel->shared_size,
			.local_size = kernel->local_size,
			.check_address = host->check,
		};
	}
	for (u32 i = 0; i < program->variable_count; i++)
		((u64 *)(entries + program->kernel_count))[i] = program->variables[i].address;
	return check_damage(load) ?: host->write(host, address, entries, size);
}

gpu_status code_object_load(struct program_host *host, const struct ptx_unit *units,
			    unsigned int unit_count, struct program *program)
{
	struct load load = { .host = host, .program = program };
	gpu_status status = write_source(&load, units, unit_count) ?: read_report(&load);

	if (status)
		return status;
	program->kernels = program_alloc(program, program->kernel_count, sizeof(*program->kernels));
	program->variables =
		program_alloc(program, program->variable_count, sizeof(*program->variables));
	if (!program->kernels || !program->variables)
		return GPU_ERROR_OUT_OF_MEMORY;
	status = place_variables(&load);
	for (u32 i = 0; i < program->variable_count && !status; i++)
		status = initialise_variable(&load, i);
	return status || !program->kernel_count ? status : write_entries(&load);
}
