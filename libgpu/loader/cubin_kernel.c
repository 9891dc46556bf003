// SPDX-License-Identifier: MIT
/*
 * What a launch must know of each kernel. Most of it is in attributes: .nv.info has those that name
 * their function by a symbol, and .nv.info.NAME those of one function. What no attribute tells is
 * read from the instructions.
 */
#include <stdlib.h>
#include <string.h>

#include "libgpu/loader/cubin.h"

enum {
	SHT_CUDA_INFO = SHT_LOPROC,
	STO_CUDA_ENTRY = 0x10,
	MAX_REGISTERS = 255,
	MAX_BARRIERS = 16,
	FORMAT_SIZED = 4, /* in the other formats, the 16 bits of the size are the value itself */
};

/* As cuobjdump names them, without EIATTR_. */
enum attribute_kind {
	MAX_THREADS = 0x05,
	PARAM_CBANK = 0x0a,
	EXTERNS = 0x0f,
	REQNTID = 0x10,
	FRAME_SIZE = 0x11,
	MIN_STACK_SIZE = 0x12,
	KPARAM_INFO = 0x17,
	CBANK_PARAM_SIZE = 0x19,
	REGCOUNT = 0x2f,
	CTA_PER_CLUSTER = 0x3d,
	EXPLICIT_CLUSTER = 0x3e,
	MAX_CLUSTER_RANK = 0x3f,
	KPARAM_INFO_V2 = 0x45,
	NUM_BARRIERS = 0x4c,
};

struct attribute {
	u8 format, kind;
	u16 size;
	const u8 *content;
	u32 words[3]; /* the value's first ones, or zeros */
};

static bool next_attribute(const struct cubin_section *section, u64 *at, struct attribute *next)
{
	const u64 head = offsetof(struct attribute, size) + sizeof(next->size);

	*next = (struct attribute){ 0 };
	if (!range_fits(*at, head, section->header.sh_size))
		return false;
	memcpy(next, section->bytes + *at, head);
	if (next->format != FORMAT_SIZED) {
		next->words[0] = next->size;
		next->size = 0;
	}
	if (!range_fits(*at + head, next->size, section->header.sh_size))
		return false;
	next->content = section->bytes + *at + head;
	memcpy(next->words, next->content, min_u64(next->size, sizeof(next->words)));
	*at += head + next->size;
	return true;
}

static void read_module_attribute(const struct cubin *cubin, const struct attribute *attribute)
{
	u32 index = attribute->words[0], value = attribute->words[1];
	const struct cubin_section *function;
	struct program_kernel *kernel;

	function = index < cubin->symbol_count ? cubin->symbols[index].section : NULL;
	kernel = function ? function->kernel : NULL;
	if (!kernel)
		return;
	if (attribute->kind == REGCOUNT)
		kernel->registers = max_u64(kernel->registers, value);
	else if (attribute->kind == MIN_STACK_SIZE && value == UINT32_MAX)
		kernel->unbounded_stack = true;
	else if (attribute->kind == MIN_STACK_SIZE || attribute->kind == FRAME_SIZE)
		kernel->local_size = max_u64(kernel->local_size, value);
}

static gpu_status read_externs(struct cubin *cubin, struct cubin_section *function,
			       const struct attribute *attribute)
{
	gpu_status status = GPU_OK;
	u32 index;

	for (u32 at = 0; at + sizeof(index) <= attribute->size && !status; at += sizeof(index)) {
		memcpy(&index, attribute->content + at, sizeof(index));
		if (index < cubin->symbol_count)
			status = cubin_need(cubin, function, &cubin->symbols[index]);
	}
	return status;
}

static bool is_param(const struct attribute *attribute)
{
	return attribute->kind == KPARAM_INFO || attribute->kind == KPARAM_INFO_V2;
}

/* The first form has 14 bits for a size. The second came with parameters beyond 4 KiB. */
static gpu_status read_params(struct cubin *cubin, const struct cubin_section *section,
			      struct program_kernel *kernel)
{
	struct program_param *params;
	struct attribute attribute;
	u32 count = 0;

	for (u64 at = 0; next_attribute(section, &at, &attribute);)
		count += is_param(&attribute);
	params = program_alloc(cubin->program, count, sizeof(*params));
	if (!params)
		return GPU_ERROR_OUT_OF_MEMORY;
	for (u64 at = 0; next_attribute(section, &at, &attribute);) {
		u16 ordinal = attribute.words[1], offset = attribute.words[1] >> 16;
		u16 size = attribute.words[2] >> (attribute.kind == KPARAM_INFO ? 18 : 0);

		if (!is_param(&attribute))
			continue;
		if (ordinal >= count)
			return cubin_damaged("kernel %s has a gap in its parameters", kernel->name);
		params[ordinal] = (struct program_param){ offset, size };
	}
	kernel->params = params;
	kernel->param_count = count;
	return GPU_OK;
}

static u32 shape_size(const u32 shape[3])
{
	return min_u64(min_u64((u64)shape[0] * shape[1], UINT32_MAX) * shape[2], UINT32_MAX);
}

static gpu_status read_kernel_attribute(struct cubin_section *function,
					const struct attribute *attribute)
{
	struct program_kernel *kernel = function->kernel;
	const u32 *words = attribute->words;

	switch (attribute->kind) {
	case MAX_THREADS:
		kernel->max_threads = shape_size(words);
		break;
	case REQNTID:
		memcpy(kernel->required_block, words, sizeof(kernel->required_block));
		break;
	case CBANK_PARAM_SIZE:
		kernel->params_size = words[0];
		break;
	case PARAM_CBANK:
		if ((u16)words[1] != sizeof(struct hopper_bank0))
			return cubin_damaged("kernel %s expects its parameters at %#x",
					     kernel->name, (u16)words[1]);
		break;
	case NUM_BARRIERS:
		kernel->barriers = (u8)words[0];
		break;
	case CTA_PER_CLUSTER:
		memcpy(kernel->required_cluster, words, sizeof(kernel->required_cluster));
		break;
	case EXPLICIT_CLUSTER:
		kernel->needs_cluster = true;
		break;
	case MAX_CLUSTER_RANK:
		kernel->max_cluster_blocks = words[0];
		break;
	}
	return GPU_OK;
}

static gpu_status read_attributes(struct cubin *cubin, const struct cubin_section *section)
{
	struct cubin_section *function = cubin_owner(cubin, section);
	struct attribute attribute;
	gpu_status status = GPU_OK;
	u64 at = 0;

	while (!status && next_attribute(section, &at, &attribute)) {
		if (!function)
			read_module_attribute(cubin, &attribute);
		else if (attribute.kind == EXTERNS)
			status = read_externs(cubin, function, &attribute);
		else if (function->kernel)
			status = read_kernel_attribute(function, &attribute);
	}
	if (!status && at != section->header.sh_size)
		return cubin_damaged("%s ends in the middle of an attribute", section->name);
	if (!status && function && function->kernel)
		status = read_params(cubin, section, function->kernel);
	return status;
}

enum opcode {
	/* UTMALDG, UTMASTG, UTMAREDG, UTMAPF and UTMACCTL, without the form of their operands. */
	OP_FIRST_TENSOR = 0x1b4,
	OP_LAST_TENSOR = 0x1b9,
	OP_CALL_ABSOLUTE_REGISTER = 0x343,
	OP_CALL_RELATIVE_REGISTER = 0x344,
	OP_LOP3_IMMEDIATE = 0x812,
	OP_CALL_RELATIVE = 0x944,
	/* TEX, TLD4, TLD, TXD and TXQ; and then SULD, SUST and SURED. */
	OP_FIRST_TEXTURE = 0xf60,
	OP_LAST_TEXTURE = 0xf6f,
	OP_FIRST_SURFACE = 0xf93,
	OP_LAST_SURFACE = 0xf9f,
};

#define OPCODE(words) ((words)[0] & 0xfff)
#define OPERATION(words) ((words)[0] & 0x1ff)
#define DESTINATION(words) ((words)[0] >> 16 & 0xff)
#define JUMPS_BACKWARD(words) ((words)[1] >> 17 & 1)
#define STACK_POINTER 1

/* Other instructions have other things in these bits, but a false alarm only costs time. */
static bool may_read_cluster(const u64 words[2])
{
	u64 bank_and_offset = words[0] >> 38 & 0x1fffff;

	return bank_and_offset - offsetof(struct hopper_bank0, cluster) <
	       sizeof(struct hopper_cluster);
}

/*
 * CUDA 13 gives a kernel's stack a size even where it has none: for recursion among the functions
 * that it copies into the kernel's section, and for alloca() in a linked program. Every cycle has a
 * call that goes backward or by pointer, and alloca() aligns the stack pointer.
 */
static void read_instructions(struct cubin_section *function)
{
	for (u64 at = 0; at < function->header.sh_size; at += INSTRUCTION_SIZE) {
		u64 words[2];

		memcpy(words, function->bytes + at, sizeof(words));
		if (may_read_cluster(words))
			function->traits |= TRAIT_READS_CLUSTER;
		if (OPERATION(words) >= OP_FIRST_TENSOR && OPERATION(words) <= OP_LAST_TENSOR)
			function->traits |= TRAIT_USES_TENSOR_MAPS;
		switch (OPCODE(words)) {
		case OP_CALL_ABSOLUTE_REGISTER:
			function->traits |= TRAIT_CALLS_BY_POINTER;
			break;
		case OP_CALL_RELATIVE_REGISTER:
			function->traits |= TRAIT_UNBOUNDED_STACK;
			break;
		case OP_CALL_RELATIVE:
			if (JUMPS_BACKWARD(words))
				function->traits |= TRAIT_UNBOUNDED_STACK;
			break;
		case OP_FIRST_TEXTURE ... OP_LAST_TEXTURE:
		case OP_FIRST_SURFACE ... OP_LAST_SURFACE:
			function->traits |= TRAIT_USES_TEXTURES;
			break;
		case OP_LOP3_IMMEDIATE:
			if (DESTINATION(words) == STACK_POINTER)
				function->traits |= TRAIT_UNBOUNDED_STACK;
			break;
		}
	}
}

/* Callers inherit what a function lacks and its traits. Each can happen only once. */
static gpu_status pass_to_callers(struct cubin *cubin)
{
	struct cubin_section **pending =
		calloc((TRAIT_COUNT + 2) * cubin->section_count, sizeof(*pending));
	size_t count = 0;

	if (!pending)
		return out_of_memory();
	cubin_for_each_section(section, cubin)
		if (section->lack || section->traits)
			pending[count++] = section;
	while (count) {
		const struct cubin_section *callee = pending[--count];

		for (u32 call = callee->callers; call; call = cubin->calls[call].next) {
			struct cubin_section *caller = &cubin->sections[cubin->calls[call].caller];

			if ((callee->lack && !caller->lack) || callee->traits & ~caller->traits)
				pending[count++] = caller;
			caller->lack = caller->lack ?: callee->lack;
			caller->traits |= callee->traits;
		}
	}
	free(pending);
	return GPU_OK;
}

static void set_bank(struct program_kernel *kernel, const struct cubin_section *bank)
{
	kernel->banks[bank->bank].address = cubin_address(bank);
	kernel->banks[bank->bank].size = align_up(bank->header.sh_size, 16);
}

static bool is_kernel(const struct cubin_symbol *symbol)
{
	return symbol->type == STT_FUNC && symbol->other & STO_CUDA_ENTRY && symbol->section;
}

static gpu_status list_kernels(struct cubin *cubin)
{
	struct program_kernel common = { .ptx_version = cubin->virtual_sm_version };
	struct program *program = cubin->program;
	size_t count = 0;

	cubin_for_each_section(section, cubin)
		if (section->bank > 0 && !cubin_owner(cubin, section))
			set_bank(&common, section);
	for (size_t i = 0; i < cubin->symbol_count; i++)
		count += is_kernel(&cubin->symbols[i]);
	program->kernels = program_alloc(program, count, sizeof(*program->kernels));
	if (!program->kernels)
		return GPU_ERROR_OUT_OF_MEMORY;

	for (size_t i = 0; i < cubin->symbol_count; i++) {
		const struct cubin_symbol *symbol = &cubin->symbols[i];
		struct cubin_section *function = symbol->section;
		struct program_kernel *kernel = &program->kernels[program->kernel_count];

		if (!is_kernel(symbol))
			continue;
		if (!cubin_is_function(function) || function->kernel || symbol->value ||
		    !function->header.sh_size)
			return cubin_damaged("kernel %s has no code of its own", symbol->name);
		*kernel = common;
		kernel->name = symbol->name;
		kernel->address = cubin_address(function);
		kernel->code_size = function->header.sh_size;
		/* Where CUDA 12 keeps them. Later toolkits leave zeros here, and use attributes. */
		kernel->registers = function->header.sh_info >> 24;
		kernel->barriers = function->header.sh_flags >> 20 & 0x1f;
		function->kernel = kernel;
		program->kernel_count++;
	}
	return GPU_OK;
}

static gpu_status read_section(struct cubin *cubin, struct cubin_section *section)
{
	const struct cubin_section *owner = cubin_owner(cubin, section);
	u64 size = min_u64(section->header.sh_size, UINT32_MAX);

	if (cubin_is_function(section))
		read_instructions(section);
	else if (section->header.sh_type == SHT_CUDA_INFO)
		return read_attributes(cubin, section);
	else if (owner && owner->kernel && section->bank > 0)
		set_bank(owner->kernel, section);
	else if (owner && owner->kernel && has_prefix(section->name, ".nv.shared."))
		owner->kernel->shared_size = size - min_u64(size, HOPPER_SHARED_RESERVED);
	return GPU_OK;
}

/* The core puts these numbers into QMDs, and copies parameters by them, without a second look. */
static gpu_status finish_kernel(const struct cubin *cubin, const struct cubin_section *function,
				u32 callable_traits)
{
	struct program_kernel *kernel = function->kernel;
	u32 traits = function->traits;

	kernel->unsupported = function->lack;
	kernel->unbounded_stack |= traits & TRAIT_UNBOUNDED_STACK;
	if (traits & TRAIT_CALLS_BY_POINTER)
		traits |= callable_traits;
	kernel->reads_cluster = traits & TRAIT_READS_CLUSTER;
	kernel->uses_tensor_maps = traits & TRAIT_USES_TENSOR_MAPS;
	kernel->uses_textures = traits & TRAIT_USES_TEXTURES;
	cubin_fit_routines(cubin, kernel, traits);
	if (!kernel->registers || kernel->registers > MAX_REGISTERS ||
	    kernel->barriers > MAX_BARRIERS || kernel->params_size > HOPPER_MAX_PARAMS ||
	    kernel->shared_size > HOPPER_SM_SHARED - HOPPER_SHARED_RESERVED)
		return cubin_damaged("kernel %s asks for what no GPU has", kernel->name);
	if (kernel->local_size > HOPPER_MAX_LOCAL)
		kernel->unsupported = "it needs more than 512 KiB of stack for each thread";
	for (u32 i = 0; i < kernel->param_count; i++)
		if (!range_fits(kernel->params[i].offset, kernel->params[i].size,
				kernel->params_size))
			return cubin_damaged("parameter %u of kernel %s is out of range", i,
					     kernel->name);
	return GPU_OK;
}

gpu_status cubin_describe_kernels(struct cubin *cubin)
{
	gpu_status status = list_kernels(cubin);
	u32 callable_traits = 0;

	cubin_for_each_section(section, cubin)
		status = status ?: read_section(cubin, section);
	status = status ?: pass_to_callers(cubin);
	cubin_for_each_section(section, cubin)
		if (!section->kernel)
			callable_traits |= section->traits;
	cubin_for_each_section(section, cubin)
		if (!status && section->kernel)
			status = finish_kernel(cubin, section, callable_traits);
	return status;
}
