/* SPDX-License-Identifier: MIT */
/*
 * A program binary: what the compiler makes, the cache holds, and users store. It is a header, the
 * kernels, all their arguments, strings, and the code. An executable's code is PTX and a NUL; that
 * of an object or a library is LLVM bitcode. Any change here or in the ABI needs a new version.
 *
 * The kernel ABI. A PTX entry has the kernel's name, and a parameter for each of its arguments:
 *
 *	a value			itself, as OpenCL C lays it out
 *	global or constant *	a 64-bit address
 *	local *			a 64-bit offset in the launch's dynamic shared memory
 *	image, sampler		64 bits that only the builtins interpret
 *
 * An empty struct is one byte. An entry whose name PTX cannot take has KERNEL_ALIAS instead.
 *
 * One NDRange may take several launches, since a grid is limited in size and its blocks are all
 * alike. A block is a work-group. The work-item functions add corrections to what the hardware
 * says, and each one that a kernel's code uses is a further 64-bit parameter. In a plain launch,
 * a whole NDRange with no offset and no size beyond 32 bits, all of them but the number of
 * dimensions are zero. Code that knows this is faster, so the PTX marks the values that are then
 * zero, and the driver loads it for plain launches with a 0 in their place.
 */
#ifndef LIBGPU_OPENCL_BINARY_H
#define LIBGPU_OPENCL_BINARY_H

#include "libgpu/opencl/correction.h"
#include "libgpu/util/cache.h"

#define BINARY_MAGIC "HeddleCL"
#define BINARY_VERSION 1
#define KERNEL_ALIAS "__heddle_kernel_%u" /* with its place among the kernels */
#define PLAIN_ZERO "/*plain: 0*/" /* the mark, which a register and a semicolon follow */

enum {
	MAX_PARAMS_SIZE = 3840, /* of the arguments, which leaves room for every correction */
	LOCAL_ALIGNMENT = 128, /* of dynamic shared memory */
};

enum arg_kind {
	ARG_VALUE,
	ARG_GLOBAL,
	ARG_CONSTANT,
	ARG_LOCAL,
	ARG_IMAGE,
	ARG_SAMPLER,
	ARG_KINDS,
};

/* Strings are offsets from the start of the binary. */
struct binary_arg {
	u32 kind;
	u32 offset, size; /* in the block that entry_launch() takes */
	u32 name, type_name;
	u32 address_qualifier, access_qualifier, type_qualifier; /* OpenCL's values */
};

enum binary_kernel_flags {
	KERNEL_UNIFORM = 1 << 0, /* the local size must divide the global size */
	KERNEL_ARG_INFO = 1 << 1, /* its arguments' names, types and qualifiers are known */
};

struct binary_kernel {
	u32 name, attributes;
	u32 flags;
	u32 first_arg, arg_count;
	u32 params_size; /* of the arguments alone */
	u32 corrections; /* a bit for each that it takes, in this order */
	u32 required_size[3]; /* or zeros */
};

struct binary {
	char magic[8] __attribute__((nonstring));
	u32 version;
	u32 type; /* a cl_program_binary_type */
	struct cache_key checksum; /* of all that follows it, and the type */
	u32 size;
	u32 kernel_count, arg_count;
	u32 code; /* it runs to the end */
	u64 variables_size; /* of those at program scope that kernels can write */
	struct binary_kernel kernels[];
};

static inline const struct binary_arg *binary_args(const struct binary *binary)
{
	return (const struct binary_arg *)&binary->kernels[binary->kernel_count];
}

static inline const char *binary_at(const struct binary *binary, u32 offset)
{
	return (const char *)binary + offset;
}

static inline struct cache_key binary_checksum(const struct binary *binary)
{
	struct cache_key sum = { { binary->type } };

	cache_key_add(&sum, &binary->size, binary->size - offsetof(struct binary, size));
	return sum;
}

#endif
