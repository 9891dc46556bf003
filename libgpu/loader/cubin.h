/* SPDX-License-Identifier: MIT */
/*
 * Inside the loader: a linked cubin, while it is loaded.
 *
 * Each function has a section .text.NAME. Sections that belong to one function name it in sh_info:
 * its attributes, its shared memory, its own constant banks. The linker has already added to a
 * kernel's registers, barriers, shared memory and stack those of all that it calls.
 *
 * Sections are packed into regions, each built in host memory, relocated there, and then
 * written in one piece:
 *
 *	code	functions; constant banks that only the compiler knows of
 *	data	initialised variables and __constant__ ones; then those that start as zeros
 *
 * cubin.c reads sections and symbols and fills the regions, cubin_reloc.c relocates them and finds
 * who calls whom, cubin_kernel.c describes the kernels, and cubin_routine.c connects them to
 * the functions that the driver supplies.
 */
#ifndef LIBGPU_LOADER_CUBIN_H
#define LIBGPU_LOADER_CUBIN_H

#include <gelf.h>

#include "libgpu/loader/image.h"

#define INSTRUCTION_SIZE 16
#define STO_CUDA_MANAGED 4
#define LACK_TEXTURES "it uses texture or surface references, and Heddle supports only objects"

/* The low bits are the routines that a function calls, by enum program_routine_id. */
enum cubin_trait {
	TRAIT_UNBOUNDED_STACK = 1 << PROGRAM_ROUTINES,
	TRAIT_CALLS_BY_POINTER = 2 << PROGRAM_ROUTINES,
	TRAIT_READS_CLUSTER = 4 << PROGRAM_ROUTINES,
	TRAIT_USES_TENSOR_MAPS = 8 << PROGRAM_ROUTINES,
	TRAIT_USES_TEXTURES = 16 << PROGRAM_ROUTINES,
	TRAIT_COUNT = PROGRAM_ROUTINES + 5,
};

struct cubin_region {
	u64 address, alignment;
	u64 size, filled; /* all that lies beyond the bytes that are filled is zero */
	u8 *bytes;
};

struct cubin_section {
	GElf_Shdr header;
	const char *name;
	const u8 *bytes; /* in the image; NULL for SHT_NOBITS */
	struct cubin_region *region; /* NULL if it is not loaded */
	u64 offset; /* in the region */
	bool managed; /* it holds a __managed__ variable */
	int bank; /* which constant bank it is, or -1 */

	/* For a function. */
	struct program_kernel *kernel; /* if it is one */
	const char *lack; /* what it needs that Heddle lacks, as in "it uses textures"; or NULL */
	u32 traits; /* with those of all that it calls */
	u32 callers; /* the first of a list in cubin.calls, or 0 */
};

struct cubin_symbol {
	const char *name; /* the program's own copy */
	struct cubin_section *section; /* NULL if it is undefined */
	u64 value, size;
	u8 type, binding, other;
};

struct cubin_call {
	u32 caller; /* a section */
	u32 next;
};

struct cubin {
	struct program *program;
	Elf *elf;
	u32 virtual_sm_version;
	struct cubin_section *sections;
	struct cubin_symbol *symbols;
	size_t section_count, symbol_count;
	struct cubin_region regions[PROGRAM_MANAGED + 1]; /* by enum program_memory */
	u64 managed_address; /* what stands for that region, for __managed__ variables */
	struct program_routine routines[PROGRAM_ROUTINES]; /* zeros if it has no need of one */
	struct cubin_call *calls; /* element 0 is not used */
	u32 call_count;
};

#define cubin_damaged(format, ...) \
	diag(GPU_ERROR_INVALID_IMAGE, "the cubin is damaged: " format, ##__VA_ARGS__)

#define cubin_for_each_section(section, cubin)                  \
	for (struct cubin_section *section = (cubin)->sections; \
	     section < (cubin)->sections + (cubin)->section_count; section++)

static inline bool cubin_is_function(const struct cubin_section *section)
{
	return section && section->region && section->header.sh_flags & SHF_EXECINSTR;
}

static inline u64 cubin_address(const struct cubin_section *section)
{
	return section->region->address + section->offset;
}

static inline bool cubin_is_managed(const struct cubin_symbol *symbol)
{
	return symbol->type == STT_OBJECT && symbol->other & STO_CUDA_MANAGED;
}

/* Of a symbol in a section that is loaded. */
static inline u64 cubin_symbol_address(const struct cubin *cubin, const struct cubin_symbol *symbol)
{
	const struct cubin_section *section = symbol->section;

	if (section->region == &cubin->regions[PROGRAM_MANAGED] && cubin_is_managed(symbol))
		return cubin->managed_address + section->offset + symbol->value;
	return cubin_address(section) + symbol->value;
}

/* The function that a section belongs to, or NULL. */
static inline struct cubin_section *cubin_owner(const struct cubin *cubin,
						const struct cubin_section *section)
{
	u32 index = section->header.sh_info;

	if (index >= cubin->section_count || !cubin_is_function(&cubin->sections[index]))
		return NULL;
	return &cubin->sections[index];
}

/* Note that @function refers to @symbol, in case nothing defines it. */
gpu_status cubin_need(struct cubin *cubin, struct cubin_section *function,
		      const struct cubin_symbol *symbol);
gpu_status cubin_relocate(struct cubin *cubin);
gpu_status cubin_describe_kernels(struct cubin *cubin);

/* Which routine an undefined symbol stands for, or PROGRAM_ROUTINES. */
enum program_routine_id cubin_routine_of(const struct cubin_symbol *symbol);
gpu_status cubin_import_routines(struct cubin *cubin, struct program_host *host);
/* Give a kernel with these traits what its routines need. */
void cubin_fit_routines(const struct cubin *cubin, struct program_kernel *kernel, u32 traits);
void cubin_export_routines(struct cubin *cubin);

#endif
