/* SPDX-License-Identifier: MIT */
/*
 * The PTX compiler, as the rest of the software GPU sees it. Its model is in compiler.h, and what
 * runs its output, without LLVM, is in runtime/run.h.
 *
 * Work comes in two steps. ptx_module_create() parses, links and checks a module, which is quick
 * and gives all that a loader needs. ptx_compile() makes machine code for one kernel and one shape
 * of block, when that pair is first launched. Neither depends on any address, so both results can
 * be cached. PTX is untrusted. Calls return 0 or -errno, with the cause in diag_set().
 */
#ifndef FIRMWARE_CPU_PTX_PTX_H
#define FIRMWARE_CPU_PTX_PTX_H

#include "libgpu/util/util.h"

struct ptx_unit {
	const char *text;
	size_t size;
};

struct ptx_param {
	u32 offset, size;
};

struct ptx_kernel {
	const char *name;
	/* Why it cannot be launched, such as a call to a function that no unit defines; or NULL. */
	const char *unsupported;
	u32 shared_size; /* static bytes, without HOPPER_SHARED_RESERVED */
	u32 local_size; /* bytes per thread, with those of all that it calls */
	bool unbounded_stack; /* local_size is only a floor, as with recursion or alloca */
	u32 max_threads; /* from .maxntid, or 0 */
	u32 required_block[3]; /* from .reqntid, or zeros */
	u32 target; /* such as 75, from .target sm_75 */
	u32 params_size, param_count;
	const struct ptx_param *params;
};

/* The 8 bytes at @offset are to hold the address of @variable, plus @addend. */
struct ptx_fixup {
	u64 offset;
	u32 variable;
	s64 addend;
};

/* A .global or .const variable. Both kinds are ordinary GPU memory. */
struct ptx_variable {
	const char *name;
	u64 size;
	u32 align;
	bool constant, managed;
	const u8 *data; /* the first @data_size bytes; the rest are zero */
	u64 data_size;
	u32 fixup_count;
	const struct ptx_fixup *fixups;
};

/* Owns all that it points to, and does not refer to the units. */
struct ptx_module {
	u32 kernel_count, variable_count;
	const struct ptx_kernel *kernels;
	const struct ptx_variable *variables;
};

/* -EINVAL for bad PTX, and -ENOTSUP for an instruction that is not supported. */
int ptx_module_create(const struct ptx_unit *units, u32 count, struct ptx_module **module);
void ptx_module_free(struct ptx_module *module);

/* All that a kernel's code depends on, besides the module and the CPU. It has no padding. */
struct ptx_variant {
	u32 kernel; /* its index in the module */
	u32 block[3]; /* zeros give slower code that serves every shape */
	u32 flags;
};

/*
 * Required once the address space holds a mapping of PTX_HUGE_SIZE or more, and for a grid whose
 * size times the block's, in x, exceeds INT32_MAX. Below those sizes, no access within an object
 * can come from a 32-bit index that wraps in the middle of a warp.
 */
#define PTX_VARIANT_HUGE 1u
#define PTX_HUGE_SIZE (2 * GiB - MiB)
/* Use AVX2 at most, as on a CPU without AVX-512. */
#define PTX_VARIANT_AVX2 2u
/* Tell the host of every access: see runtime/watch.h. */
#define PTX_VARIANT_WATCHED 4u

#define PTX_ENTRY_SYMBOL "ptx_entry"

/*
 * Gives a position-independent ELF relocatable object for this CPU, to be freed by the caller. It
 * has code and constants only, defines PTX_ENTRY_SYMBOL, and imports what ptx_runtime_symbol() has.
 */
int ptx_compile(const struct ptx_module *module, const struct ptx_variant *variant, void **object,
		size_t *size);

#endif
