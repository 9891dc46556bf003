// SPDX-License-Identifier: MIT
/* Relocations. Their names are those that cuobjdump prints, without R_CUDA_. */
#include <stdlib.h>
#include <string.h>

#include "libgpu/loader/cubin.h"
#include "uapi/hopper_texture.h"

enum reloc_kind {
	UNKNOWN,
	OWN_SPACE, /* the address in the symbol's state space: for a constant, within its bank */
	GENERIC,
	KERNEL_HANDLE, /* only a launch from the device looks inside one, so any address serves */
};

/* The address's bits from @from on go into up to two fields, low bits first. */
struct reloc_type {
	enum reloc_kind kind;
	u8 from;
	struct {
		u8 at, width;
	} fields[2];
};

/* clang-format off */
#define EACH_BYTE(first, kind)								\
	[first + 0] = { kind,  0, { { 0, 8 } } }, [first + 1] = { kind,  8, { { 0, 8 } } },	\
	[first + 2] = { kind, 16, { { 0, 8 } } }, [first + 3] = { kind, 24, { { 0, 8 } } },	\
	[first + 4] = { kind, 32, { { 0, 8 } } }, [first + 5] = { kind, 40, { { 0, 8 } } },	\
	[first + 6] = { kind, 48, { { 0, 8 } } }, [first + 7] = { kind, 56, { { 0, 8 } } }

static const struct reloc_type reloc_types[] = {
	[1]   = { OWN_SPACE,      0, { {  0, 32 } } },			/* 32 */
	[2]   = { OWN_SPACE,      0, { {  0, 64 } } },			/* 64 */
	[4]   = { GENERIC,        0, { {  0, 64 } } },			/* G64 */
	[35]  = { KERNEL_HANDLE,  0, { {  0, 64 } } },			/* FUNC_DESC_64 */
	[55]  = { OWN_SPACE,      0, { { 32, 32 } } },			/* ABS32_32 */
	[56]  = { OWN_SPACE,      0, { { 32, 32 } } },			/* ABS32_LO_32 */
	[57]  = { OWN_SPACE,     32, { { 32, 32 } } },			/* ABS32_HI_32 */
	[62]  = { KERNEL_HANDLE,  0, { { 32, 32 } } },			/* FUNC_DESC32_LO_32 */
	[63]  = { KERNEL_HANDLE, 32, { { 32, 32 } } },			/* FUNC_DESC32_HI_32 */
	[70]  = { OWN_SPACE,      0, { {  0, 32 } } },			/* 32_LO */
	[71]  = { OWN_SPACE,     32, { {  0, 32 } } },			/* 32_HI */
	[75]  = { OWN_SPACE,      2, { { 16,  8 }, { 34, 47 } } },	/* ABS55_16_34 */
	EACH_BYTE(76, OWN_SPACE),					/* 8_0 to 8_56 */
	EACH_BYTE(84, GENERIC),						/* G8_0 to G8_56 */
	EACH_BYTE(92, KERNEL_HANDLE),					/* FUNC_DESC_8_0 to 56 */
	[114] = { OWN_SPACE,      2, { { 16,  8 }, { 34, 48 } } },	/* ABS56_16_34 */
};
/* clang-format on */

typedef unsigned __int128 u128;

static size_t patched_size(const struct reloc_type *type)
{
	unsigned int last = type->fields[1].width ? 1 : 0;

	return div_round_up(type->fields[last].at + type->fields[last].width, 8);
}

/* SHT_REL keeps the addend in the fields themselves. */
static void patch(u8 *place, const struct reloc_type *type, u64 value, bool addend_in_place)
{
	unsigned int from = type->from;
	u128 bits = 0;

	memcpy(&bits, place, patched_size(type));
	for (size_t i = 0; addend_in_place && i < 2 && type->fields[i].width; i++) {
		u128 mask = ((u128)1 << type->fields[i].width) - 1;

		value += (u64)(bits >> type->fields[i].at & mask) << from;
		from += type->fields[i].width;
	}
	from = type->from;
	for (size_t i = 0; i < 2 && type->fields[i].width; i++) {
		u128 mask = ((u128)1 << type->fields[i].width) - 1;

		bits &= ~(mask << type->fields[i].at);
		bits |= (value >> from & mask) << type->fields[i].at;
		from += type->fields[i].width;
	}
	memcpy(place, &bits, patched_size(type));
}

static u64 symbol_address(const struct cubin *cubin, const struct cubin_symbol *symbol,
			  enum reloc_kind kind)
{
	const struct cubin_section *section = symbol->section;

	if (cubin_routine_of(symbol) < PROGRAM_ROUTINES)
		return cubin->routines[cubin_routine_of(symbol)].address;
	if (!strcmp(symbol->name, ".nv.unified.texrefDescSize") ||
	    !strcmp(symbol->name, ".nv.surfrefDescSize"))
		return sizeof(union hopper_texture_facts);
	if (!section || !section->region || (section->bank >= 0 && kind == OWN_SPACE))
		return symbol->value;
	return cubin_symbol_address(cubin, symbol);
}

/* What the functions call that PROGRAM_THIS_GRID and PROGRAM_GRID_SYNC replace. */
static bool is_never_called(const char *name)
{
	return !strcmp(name, "__cuda_syscall_CGS_get_intrinsic_handle") ||
	       !strcmp(name, "__cuda_syscall_CGS_sync");
}

gpu_status cubin_need(struct cubin *cubin, struct cubin_section *function,
		      const struct cubin_symbol *symbol)
{
	const char *name = symbol->name;

	if (cubin_routine_of(symbol) < PROGRAM_ROUTINES) {
		function->traits |= 1 << cubin_routine_of(symbol);
		return GPU_OK;
	}
	if (symbol->section || !*name || function->lack || symbol->binding == STB_WEAK ||
	    has_prefix(name, ".nv.reservedSmem.") || is_never_called(name))
		return GPU_OK;
	function->lack = program_printf(
		cubin->program, "it %s %.200s, which Heddle does not yet supply on a real GPU",
		symbol->type == STT_FUNC ? "calls" : "uses", name);
	return function->lack ? GPU_OK : GPU_ERROR_OUT_OF_MEMORY;
}

/* To take a function's address counts as calling it. */
static gpu_status note_reference(struct cubin *cubin, struct cubin_section *function,
				 const struct cubin_symbol *symbol)
{
	struct cubin_section *callee = symbol->section;

	if (cubin_is_function(callee) && callee != function) {
		cubin->calls[++cubin->call_count] =
			(struct cubin_call){ function - cubin->sections, callee->callers };
		callee->callers = cubin->call_count;
	}
	return cubin_need(cubin, function, symbol);
}

static gpu_status apply(struct cubin *cubin, struct cubin_section *target, const Elf64_Rela *reloc,
			bool addend_in_place)
{
	u32 number = ELF64_R_TYPE(reloc->r_info), index = ELF64_R_SYM(reloc->r_info);
	const struct cubin_symbol *symbol;
	const struct reloc_type *type;

	if (!number)
		return GPU_OK;
	if (number >= ARRAY_SIZE(reloc_types) || reloc_types[number].kind == UNKNOWN)
		return diag(GPU_ERROR_INVALID_IMAGE,
			    "the cubin has a relocation of unknown type %u in %s", number,
			    target->name);
	type = &reloc_types[number];
	if (index >= cubin->symbol_count || !target->bytes ||
	    !range_fits(reloc->r_offset, patched_size(type), target->header.sh_size))
		return cubin_damaged("a relocation of %s is out of range", target->name);
	symbol = &cubin->symbols[index];
	patch(target->region->bytes + target->offset + reloc->r_offset, type,
	      symbol_address(cubin, symbol, type->kind) + reloc->r_addend, addend_in_place);
	if (!cubin_is_function(target) || type->kind == KERNEL_HANDLE)
		return GPU_OK;
	return note_reference(cubin, target, symbol);
}

static size_t entry_size(const struct cubin_section *section)
{
	if (section->header.sh_type == SHT_REL)
		return sizeof(Elf64_Rel);
	return section->header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : 0;
}

static gpu_status apply_section(struct cubin *cubin, const struct cubin_section *section)
{
	size_t size = entry_size(section), count = section->header.sh_size / size;
	struct cubin_section *target, *owner;
	gpu_status status = GPU_OK;

	if (section->header.sh_info >= cubin->section_count)
		return cubin_damaged("%s relocates no section", section->name);
	target = &cubin->sections[section->header.sh_info];
	owner = cubin_owner(cubin, target);
	/* That is where the driver is asked for the handles of .texref and .surfref variables. */
	if (count && target->bank == 0 && owner)
		owner->lack = LACK_TEXTURES;
	for (size_t i = 0; target->region && i < count && !status; i++) {
		Elf64_Rela reloc = { 0 };

		memcpy(&reloc, section->bytes + i * size, size);
		status = apply(cubin, target, &reloc, section->header.sh_type == SHT_REL);
	}
	return status;
}

gpu_status cubin_relocate(struct cubin *cubin)
{
	gpu_status status = GPU_OK;
	size_t count = 1;

	cubin_for_each_section(section, cubin)
		if (entry_size(section))
			count += section->header.sh_size / entry_size(section);
	cubin->calls = calloc(count, sizeof(*cubin->calls));
	if (!cubin->calls)
		return out_of_memory();
	cubin_for_each_section(section, cubin)
		if (!status && entry_size(section))
			status = apply_section(cubin, section);
	return status;
}
